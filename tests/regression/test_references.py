"""Regression with correlated errors against R, and against dense matrices."""

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, stats

import tszoo as tz
from calibration.real_series import real_series
from tests.common import (
    ar_series,
    arma_covariance,
    close,
    noise,
    quick,
    references,
    regressors,
    series,
)
from tszoo.analytic.process.levinson import from_pacf


def betas(values):
    return [term if term == "intercept" else f"beta[{term}]" for term in values["terms"]]


@references("regression_ml")
def test_mle_matches_arima(case):
    want = case["values"]
    mle = tz.Regression(ar=case["spec"]["p"], ma=case["spec"]["q"]).mle(
        series(case), regressors(case)
    )
    for ours, theirs in (("phi[", "ar"), ("ma[", "ma")):
        close(mle.params.filter(like=ours), want.get(theirs, []), 0, 1e-5)
        close(mle.se.filter(like=ours), want.get(f"{theirs}_se", []), 0.01)
    close((mle.params[betas(want)] - want["coef"]) / want["se"], 0, 0, 1e-4)
    close(mle.se[betas(want)], want["se"], 0.01)
    close([mle.loglik, mle.aic / 2], [want["loglik"], want["aic"] / 2], 0, 1e-7)
    close(mle.params["v"], want["sigma2"], 1e-5)


@references("regression_gls")
def test_gls_matches_nlme(case):
    want, y, x = case["values"], series(case), regressors(case)
    covariance = arma_covariance(want["ar"], [], len(y))
    for given in (covariance, covariance[0]):
        fit = tz.analytic.gls(y, x, given)
        close(fit.params[betas(want)], want["coef"], 1e-7)
        close(fit.se[betas(want)], want["se"], 1e-7)
        close([fit.loglik, fit.params["v"]], [want["loglik"], want["sigma2"]], 1e-7)
    mle = tz.Regression(ar=case["spec"]["p"]).mle(y, x)
    close(mle.loglik, want["loglik"], 0, 1e-7)


@references("cochrane_orcutt")
@pytest.mark.parametrize("stage", ["one_step", "iterated"])
def test_cochrane_orcutt(case, stage):
    want = case["values"][stage]
    fit = tz.analytic.cochrane_orcutt(
        series(case), regressors(case), ar=case["spec"]["p"], iterate=stage == "iterated"
    )
    close(fit.phi, want["ar"])
    close(fit.params[betas(want)], want["coef"])
    close(fit.se[betas(want)], want["se"])
    close([fit.n, fit.loglik], [want["n"], want["loglik"]])


def dense_gls(design, y, covariance):
    inverse = np.linalg.inv(covariance)
    return np.linalg.solve(design.T @ inverse @ design, design.T @ inverse @ y)


def test_feasible_gls_plugs_in_the_residual_autocovariances():
    x = noise(120, 1)
    y, design = 2 * x + ar_series([0.6, -0.3], 120), np.column_stack([np.ones(120), x])
    u = y - design @ np.linalg.lstsq(design, y)[0]
    gamma = np.correlate(u, u, "full")[119:122]
    phi = linalg.solve_toeplitz(gamma[:2], gamma[1:])
    fit = tz.analytic.feasible_gls(y, x, ar=2)
    close(fit.phi, phi)
    close(fit.params[:2], dense_gls(design, y, arma_covariance(phi, [], 120)))


def test_gls_with_a_short_band_gaps_and_rows_newest_first():
    x, y, gamma = noise(60, 1), noise(60, 2), [1.25, 0.5]
    y[[5, 6, 30]] = np.nan
    seen, covariance = ~np.isnan(y), linalg.toeplitz(np.r_[gamma, np.zeros(58)])
    design = np.column_stack([np.ones(60), x])[seen]
    want = dense_gls(design, y[seen], covariance[np.ix_(seen, seen)])
    close(tz.analytic.gls(y, x, gamma).params[:2], want)
    uneven = covariance + np.diag(np.arange(60) / 10)
    dated = pd.Series(y, pd.date_range("2001", periods=60))[::-1]
    want = dense_gls(design, y[seen], uneven[np.ix_(seen, seen)])
    close(tz.analytic.gls(dated, x[::-1], uneven[::-1, ::-1]).params[:2], want)
    with pytest.raises(ValueError, match="not positive definite"):
        tz.analytic.gls(y, x, [1, 0.9])


@pytest.mark.parametrize("seed", range(24))
def test_likelihood_and_forecast_equal_the_dense_normal(seed):
    rng = np.random.default_rng(seed)
    p, q, n = rng.integers(0, 5), rng.integers(0, 4), 150
    p += p + q == 0
    phi, ma = from_pacf(rng.uniform(-0.8, 0.8, p)), -from_pacf(rng.uniform(-0.8, 0.8, q))
    x, y = rng.standard_normal((2, n))
    y[rng.choice(n, seed % 3 * 6, replace=False)] = np.nan
    y[-2] = np.nan if seed % 2 else y[-2]
    seen, covariance = np.flatnonzero(~np.isnan(y)), 1.7 * arma_covariance(phi, ma, n + 3)
    u, within = (y - 0.3 - 2 * x)[seen], covariance[np.ix_(seen, seen)]
    want = stats.multivariate_normal(cov=within).logpdf(u)

    bound = tz.Regression(ar=p, ma=q).bind(y, x)
    factor, log_det = bound.analysis.whitener.at(phi[None], ma[None])
    squares = (factor.residuals(np.array([0.3, 2])) ** 2).sum()
    close(-(len(u) * np.log(2 * np.pi * 1.7) + log_det[0] + squares / 1.7) / 2, want)
    point = bound.analysis.prior.layout.unpack(np.r_[0.3, 2, phi, ma, 1.7][None])
    close(bound.process.one_step(point, y, x[:, None], seen).logpdf(y[seen]).sum(), want)

    many = {name: values.repeat(4000, axis=0) for name, values in point.items()}
    shocks = rng.standard_normal((4000, 3))
    paths = bound.process.paths(many, y, np.r_[x, 0, 0, 0][:, None], shocks)
    gain = np.linalg.solve(within, covariance[seen, n:]).T
    spread = np.sqrt(np.diag(covariance[n:, n:] - gain @ covariance[seen, n:]))
    close((paths.mean(axis=0) - 0.3 - gain @ u) / spread, 0, 0, 4 / 4000**0.5)
    close(paths.std(axis=0), spread, 4 / 8000**0.5)


def test_slope_intervals_cover_and_least_squares_intervals_do_not():
    covered, runs = np.zeros(2), 300
    for seed in range(runs):
        x = ar_series([0.8], 100, 1000 + seed)
        y = 1 + 2 * x + ar_series([0.8], 100, seed)
        for i, model in enumerate([tz.Regression(ar=1), tz.Regression()]):
            covered[i] += 0.025 < model.exact(y, x).marginal("beta[x1]").cdf(2) < 0.975
    close(covered[0] / runs, 0.95, 0, 3 * (0.95 * 0.05 / runs) ** 0.5)
    assert covered[1] / runs < 0.8


def test_a_calendar_year_loses_no_accuracy():
    y, model = tz.datasets.load("lake_huron"), tz.Regression(ar=2)
    year = pd.DataFrame({"year": y.index * 1.0}, y.index)
    for result in (lambda x: model.mle(y, x).summary(), lambda x: model.exact(y, x).summary()):
        close(result(year).iloc[1:], result(year - 1920).iloc[1:], 1e-6)


def test_a_cycle_in_coloured_noise_needs_no_regressors():
    t = np.arange(1, 241)
    y = 3 * np.cos(2 * np.pi * t / 12) + ar_series([0.6], 240)
    waves = np.column_stack([np.cos(2 * np.pi * t / 12), np.sin(2 * np.pi * t / 12)])
    model = tz.Regression(ar=1, period=12)
    close(model.mle(y).params, tz.Regression(ar=1).mle(y, waves).params, 1e-6)
    close(quick(model, y).forecast(24).summary()["mean"].iloc[-1], 3, 0, 0.6)


@pytest.mark.parametrize("gaps", [[], [400, 401, 900]])
def test_a_long_series_with_ma_errors_has_the_dense_likelihood(gaps):
    y, phi, ma = (
        ar_series([0.6], 1200),
        np.array([[0.9], [0.2]]),
        np.array([[0.5, 0.2], [-0.99, 0]]),
    )
    y[gaps] = np.nan
    seen = ~np.isnan(y)
    factor, log_det = (
        tz.Regression(ar=1, ma=2, intercept=False).bind(y).analysis.whitener.at(phi, ma)
    )
    for i in range(2):
        covariance = arma_covariance(phi[i], ma[i], 1200)[np.ix_(seen, seen)]
        want = np.linalg.slogdet(covariance)[1], y[seen] @ np.linalg.solve(covariance, y[seen])
        close([log_det[i], factor.sse[i]], want)


# The best of R 4.6.1's `arima(method = "ML")` from its own start and 20 random ones.
AIRLINE = {(1, 1): 127.0334, (2, 1): 140.0756, (1, 2): 137.5948, (2, 2): 149.6404}
AIRLINE |= {(2, 3): 149.0361, (3, 3): 153.2716}


def test_mle_is_never_below_a_nested_model_or_arima_with_restarts():
    y = np.diff(np.log(real_series()["datasets AirPassengers"]))
    found = {(p, q): tz.Regression(ar=p, ma=q).mle(y) for p, q in AIRLINE}
    for (p, q), mle in found.items():
        nested = [other.loglik for (i, j), other in found.items() if i <= p and j <= q]
        assert mle.loglik > max(AIRLINE[p, q], *nested) - 1e-4
        phi, ma = (mle.params.filter(like=name) for name in ("phi", "ma"))
        covariance = mle.params["v"] * arma_covariance(phi, ma, len(y))
        close(
            mle.loglik,
            stats.multivariate_normal.logpdf(y - mle.params["intercept"], cov=covariance),
            1e-6,
        )
