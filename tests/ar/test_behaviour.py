"""An AR's conventions, likelihoods, gaps, forecasts and dynamics."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import signal, stats
from statsmodels.stats.diagnostic import acorr_ljungbox

import tszoo as tz
from tests.common import (
    PRIORS,
    REFERENCES,
    ar_series,
    arma_covariance,
    close,
    noise,
    overwhelming,
    quick,
)
from tszoo.analytic import is_stationary
from tszoo.priors import Conjugate

Y = pd.Series(ar_series([0.4], 80), pd.period_range("2001", periods=80, freq="M"))


PROPER = tz.priors.Independent(0, 0.3, tz.priors.InverseGamma(4, 3))


def test_the_intercept_is_not_the_mean():
    fit = quick(tz.AR(1), ar_series([0.8], 2000, intercept=2))
    close(fit.summary().loc[["intercept", "mean"], "mean"], [2, 10], 0, 0.4)
    close(fit.exact.marginal("mean").median(), 10, 0, 0.4)
    close(fit.forecast(100).summary()["mean"].iloc[-1], 10, 0, 0.4)
    walk = quick(tz.AR(1), tz.datasets.load("simulated_random_walk"))
    assert (np.isnan(walk.process_mean()) == (walk.draws["phi[1]"] >= 1)).all()
    assert np.isnan(walk.process_mean()).any()


@overwhelming
def test_the_first_coefficient_goes_with_the_latest_value():
    model, phi = tz.AR(2, intercept=False), [0.7, -0.2]
    close(model.simulate(1, seed=0, phi=phi, v=1e-20, initial=[1, 3]), 1.9)
    close(model.loglik([1, 3, 1.9], phi=phi), stats.norm.logpdf(0))
    sure = tz.AR(2, intercept=False, prior=Conjugate(phi, 1e-12, 4, 4))
    close(quick(sure, [*noise(50), 1, 3]).forecast(1).summary()["mean"], 1.9, 0, 0.1)


def test_simulating_from_an_estimate_keeps_the_sign():
    y = tz.AR(1).simulate(3000, seed=1, phi=0.8)
    again = tz.AR(1).simulate(3000, seed=2, phi=tz.AR(1).mle(y).params["phi[1]"])
    close([y.autocorr(), again.autocorr()], 0.8, 0, 0.05)


def test_the_exact_likelihood_is_the_dense_normals():
    y = np.r_[6, noise(29)]
    want = stats.multivariate_normal(cov=arma_covariance([0.95], [], 30)).logpdf(y)
    close(tz.AR(1, likelihood="exact").loglik(y, phi=0.95), want)


def test_likelihoods_keep_their_constants():
    found = [tz.AR(1, likelihood=kind).loglik([0, 0], phi=0) for kind in ("exact", "conditional")]
    close(found, [-1.8379, -0.9189], 0, 5e-5)


def test_the_exact_likelihood_at_the_boundary():
    y, phi = noise(20), 1 - 1e-10
    found = [tz.AR(1, likelihood="exact").loglik(y, phi=each) for each in (phi, 1, 1.01)]
    first = stats.norm.logpdf(y[0], 0, (1 - phi**2) ** -0.5)
    close(found, [first + stats.norm.logpdf(y[1:], phi * y[:-1]).sum(), -np.inf, -np.inf], 1e-6)


@pytest.mark.parametrize("likelihood", ["conditional", "exact"])
def test_no_spike_at_the_unit_root(likelihood):
    y = 11 + 0.1 * ar_series([0.5], 16)
    phi = tz.AR(1, stationary=True, likelihood=likelihood).exact(y).marginal("phi[1]")
    density = phi.pdf(np.linspace(-0.9999, 0.9999, 400))
    assert len(signal.find_peaks(np.r_[0, density, 0], prominence=1e-3)[0]) == 1
    assert phi.mode() < 0.9


def test_an_explosive_series():
    y = signal.lfilter([1], [1, -1.03], noise(150))
    fit = quick(tz.AR(1), y)
    assert fit.prob_nonstationary() > 0.99
    assert f"P(non-stationary) = {fit.prob_nonstationary():.4f}" in str(fit)
    with pytest.warns(tz.ModelWarning, match="press on the stationarity constraint"):
        assert quick(tz.AR(1, stationary=True), y).draws["phi[1]"].max() < 1


@pytest.mark.parametrize("likelihood", ["conditional", "exact"])
def test_gaps_are_not_closed_up(likelihood):
    y = ar_series([-0.8], 400)
    y[2::3] = np.nan
    fit = quick(tz.AR(1, likelihood=likelihood), y)
    close(fit.summary().loc["phi[1]", "mean"], -0.8, 0, 0.1)
    assert f"{133 if likelihood == 'conditional' else 267} rows used of 400" in str(fit)


def test_a_gap_among_the_last_values():
    y = pd.Series(ar_series([0.5, 0.3], 200), range(1801, 2001))
    whole, y[2001] = quick(tz.AR(2), y).forecast(3, seed=1).summary(), np.nan
    close(quick(tz.AR(2), y).forecast(2, seed=1).summary(), whole[1:])
    y[2002] = 1.0
    assert quick(tz.AR(2), y).forecast(1).summary().index[0] == 2003
    assert quick(tz.AR(2, likelihood="exact"), y).forecast(1).summary().index[0] == 2003


def test_one_log_likelihood_for_each_row():
    y = ar_series([0.5, 0.2], 100)
    fit = quick(tz.AR(2, prior=PRIORS["conjugate"]), y)
    assert "log_likelihood" not in fit.idata
    pointwise, first = (
        fit.add_groups()["log_likelihood"]["y"],
        {k: v[0] for k, v in fit.draws.items()},
    )
    assert pointwise.shape == (4, 1000, 98)
    mean = first["intercept"] + first["phi[1]"] * y[1:-1] + first["phi[2]"] * y[:-2]
    close(pointwise[0, 0], stats.norm.logpdf(y[2:], mean, first["v"] ** 0.5))


def test_orders_share_their_rows_and_ignore_units():
    y = ar_series([0.5, -0.4], 250)
    before, after = tz.select_order(y, 8), tz.select_order(1000 * y, 8)
    assert (before["rows"] == 242).all()
    close(after["probability"], before["probability"])
    close(after["aic"].diff()[1:], before["aic"].diff()[1:])


def test_a_short_series_of_white_noise_has_order_zero():
    tables = [tz.select_order(noise(20, seed), 9)["probability"] for seed in range(100)]
    assert np.mean([table.idxmax() == 0 for table in tables]) >= 0.8
    assert max(table[9] for table in tables) < 0.5


def test_order_selection_sees_past_a_trend():
    assert tz.select_order(ar_series([0.4], 200, intercept=1).cumsum(), 8)["probability"][2] > 0.5
    assert tz.select_order(tz.datasets.load("sunspots"), 20)["probability"].idxmax() == 9


def test_the_stationary_region_at_order_two_is_the_triangle():
    phi = np.random.default_rng(0).uniform(-2.2, 2.2, (5000, 2))
    a, b = phi.T
    assert (tz.analytic.is_stationary(phi) == ((b > -1) & (a + b < 1) & (b - a < 1))).all()


def test_simulation_starts_from_the_stationary_law():
    first = [tz.AR(1).simulate(1, seed=s, phi=0.9, intercept=1, v=2)[0] for s in range(1500)]
    assert stats.kstest(first, stats.norm(10, (2 / 0.19) ** 0.5).cdf).pvalue > 0.001


def test_a_random_walk_with_drift():
    steps = np.diff(tz.AR(1).simulate(3000, seed=1, phi=1, intercept=0.3), prepend=0)
    assert stats.kstest(steps, stats.norm(0.3).cdf).pvalue > 0.001


def test_components_are_those_of_the_companion_matrix_and_sum_to_the_series():
    y = ar_series([0.9, -0.5, 0.45], 20_000, intercept=1)
    fit = quick(tz.AR(3), y)
    means, phi = fit.components()["mean"], fit.exact.summary()["mean"].to_numpy()[1:4]
    close(means.sum(axis=1), y[2:])
    roots, vectors = np.linalg.eig(np.vstack([phi, np.eye(2, 3)]))
    parts = vectors[0, :, None] * np.linalg.solve(
        vectors, np.array([y[2:], y[1:-1], y[:-2]]) - y.mean()
    )
    close(means["root 1"], parts[np.abs(roots).argmax()].real, 0, 0.01)
    close(fit.roots()["modulus"], np.unique(np.abs(roots).round(9))[::-1], 0.002)
    assert list(fit.roots()["kind"]) == ["real", "complex"]


def test_the_spectral_band_holds_the_true_spectrum():
    band = quick(tz.AR(1), ar_series([0.6], 2000)).spectrum(prob=0.999)
    true = 1 / (1.36 - 1.2 * np.cos(2 * np.pi * band.index))
    assert ((band.iloc[:, 1] < true) & (true < band.iloc[:, 2])).all()
    assert (band.iloc[:, 2] / band.iloc[:, 1]).max() < 2.2


def test_the_pacf_of_a_persistent_series_with_gaps():
    y = ar_series([0.98], 2000)
    y[np.random.default_rng(0).choice(2000, 60)] = np.nan
    close(tz.analytic.sample_pacf(y, 10), np.r_[0.98, np.zeros(9)], 0, 0.09)


def test_a_level_beside_a_unit_root_has_no_moments():
    assert (
        tz.AR(1).exact(tz.datasets.load("simulated_random_walk")).marginal("mean").std() == np.inf
    )


def test_a_conjugate_one_step_forecast_is_student_t():
    y, prior = ar_series([0.5], 12), PRIORS["conjugate"]
    design, last = np.column_stack([np.ones(11), y[:-1]]), np.array([1, y[-1]])
    scale = np.linalg.inv(design.T @ design + np.eye(2) / 2)
    mean = scale @ (design.T @ y[1:] + 0.1 / 2)
    d = 4 + ((y[1:] - design @ mean) ** 2).sum() + ((mean - 0.1) ** 2).sum() / 2
    law = stats.t(16, last @ mean, (d / 16 * (1 + last @ scale @ last)) ** 0.5)
    paths = quick(tz.AR(1, prior=prior), y, draws=20_000).forecast(1).draws
    assert paths.dims == ("chain", "draw", "time")
    assert stats.kstest(paths.values.ravel(), law.cdf).pvalue > 0.001


def test_forecasts_with_gaps_are_close_to_rs():
    want = REFERENCES["presidents_ar1_ml"]["values"]["forecast"]
    forecast = (
        quick(tz.AR(1, likelihood="exact"), tz.datasets.load("presidents")).forecast(8).summary()
    )
    close(forecast["mean"], want["mean"], 0.03)
    assert (
        1 < (forecast["sd"] / want["se"]).mean() < 1.1
    )  # R leaves out the parameters' uncertainty


def test_forecast_paths_are_joint():
    paths = quick(tz.AR(1), ar_series([0.9], 3000)).forecast(2).draws.values.reshape(-1, 2)
    close(np.corrcoef(paths.T)[0, 1], 0.9 / 1.81**0.5, 0.04)


def test_residuals_and_ljung_box():
    y = ar_series([0.5, 0.3], 400)
    right, wrong = quick(tz.AR(2), y), quick(tz.AR(1), y)
    design = np.column_stack([np.ones(398), y[1:-1], y[:-2]])
    close(right.fitted()["mean"], design @ np.linalg.lstsq(design, y[2:])[0], 0, 0.02)
    close(right.residuals().std(), 1, 0.02)
    want = acorr_ljungbox(right.residuals(), [12], model_df=2).iloc[0]
    close(right.ljung_box()[["statistic", "p_value"]], want)
    assert wrong.ljung_box()["p_value"] < 0.01


def test_the_prior_predictive_has_the_priors_variance():
    series = quick(tz.AR(0, prior=PROPER), Y).prior_predictive(4000)
    close(series.stack().var(), 0.3**2 + 1, 0.05)
    with pytest.raises(ValueError, match="improper"):
        quick(tz.AR(1), Y).prior_predictive()


def test_every_prior_draw_is_stationary_at_order_five():
    y = ar_series([0.5], 50)
    phi = pm.draw(
        tz.AR(5, stationary=True).build(y)["phi"], 300, random_seed=1, mode="FAST_COMPILE"
    )
    fit = tz.AR(5, stationary=True, prior=PRIORS["half-normal"]).bind(y).analysis
    for each in (phi, fit.prior.draw(300, np.random.default_rng(0))["phi"]):
        assert all(np.abs(np.roots([1, *-row])).max() < 1 for row in each)
        assert is_stationary(each).all()
        assert each[:, 0].max() > 1
