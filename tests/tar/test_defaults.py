"""Under its default prior a TAR is sane on data that say little about one regime."""

import numpy as np
import pytest
from scipy import stats

import tszoo as tz
from calibration.coverage import TRUTHS, coverage
from tests.common import ar_series, close, flu, lynx, noise, quick
from tszoo.models.declared import Declaration


def width(table):
    return table["97.5%"] - table["2.5%"]


def test_the_default_prior_is_as_the_manual_says():
    y = ar_series([1.5, -0.6], 300)
    lags = np.column_stack([y[1:-1], y[:-2]])
    beta, (sse,) = np.linalg.lstsq(np.c_[np.ones(298), lags], y[2:])[:2]
    s2 = sse / 295
    spread, axes = np.linalg.eigh(np.cov(lags.T, ddof=0))
    assert spread.min() / s2 < 4 < spread.max() / s2  # so that both limits are at work
    covariance = axes * np.minimum(0.25, s2 / spread) @ axes.T
    point = {"intercept": np.array([0.3, -1]), "phi": np.array([[1, -0.2], [1.7, -0.5]])}
    point |= {"v": np.array([0.5, 2]), "threshold": np.array(0.0)}
    want = (
        stats.multivariate_normal(beta[1:], covariance).logpdf(point["phi"])
        + stats.norm(y[2:].mean(), s2**0.5).logpdf(point["intercept"] + point["phi"] @ lags.mean(0))
        + stats.invgamma(2, scale=s2).logpdf(point["v"])
    ).sum() - np.log(np.ptp(y[1:-1]))
    built, one = tz.TAR(2).build(y, literal=True), {k: v[None] for k, v in point.items()}
    close(Declaration(built).log_densities(one).T @ [1, -1], [want])


def test_sunspots_are_forecast_within_their_range():
    y = tz.datasets.load("sunspots")
    tar, ar = (quick(model, y).forecast(10).summary() for model in (tz.TAR(2), tz.AR(2)))
    assert tar["mean"].between(y.min(), y.max()).all()
    assert (width(tar) < 2 * width(ar)).all()


def test_a_linear_series_is_forecast_much_as_a_linear_model_would():
    for seed in range(40):
        y = ar_series([0.7], 100, seed)
        tar, ar = (quick(model, y).forecast(20).summary() for model in (tz.TAR(2), tz.AR(1)))
        assert (tar["sd"] < 2 * ar["sd"]).all()
        assert (width(tar) < 2 * width(ar)).all()


@pytest.mark.parametrize(("rate", "zeros"), [(1, 0), (3, 0.7)])
@pytest.mark.parametrize("seed", range(5))
def test_counts_whose_low_regime_has_a_constant_lag(rate, zeros, seed):
    rng = np.random.default_rng(seed)
    y = rng.poisson(rate, 150) * (rng.random(150) >= zeros)
    last = quick(tz.TAR(1), y).forecast(10).summary().iloc[-1]
    close(last[["mean", "2.5%", "97.5%"]], y.mean() + y.std() * np.r_[0, -2, 2], 0, 0.6 * y.std())


@pytest.mark.parametrize("truth", TRUTHS[:2], ids=lambda truth: truth.n)
def test_a_threshold_that_few_values_pass_is_covered(truth):
    assert coverage(truth, 100)["threshold"] >= 0.9


def test_lynx_and_flu_keep_their_thresholds():
    close(tz.TAR(2, delay=2).exact(lynx()).marginal("threshold").median(), 3.3, 0, 0.06)
    close(tz.TAR(4).exact(flu()).marginal("threshold").interval(), 0.05, 0, 0.02)


@pytest.mark.parametrize("given", [True, False])
def test_a_regime_gains_nothing_by_interpolating_a_few_rows(given):
    y = ar_series([0.3], 150)
    for t in np.argsort(y[1:-1])[:4] + 2:  # the four lowest lags are followed by no noise at all
        y[t] = 0.2 + 0.5 * y[t - 1] - 0.3 * y[t - 2]
    threshold = tz.priors.Uniform(y.min() + 0.01, y.max() - 0.01) if given else None
    posterior = tz.TAR(2, threshold=threshold).exact(y)
    splits = posterior.splits()
    assert splits.loc[splits["rows[low]"] == 4, "probability"].sum() < 0.3
    assert posterior.marginal("v[low]").ppf(0.025) > 0.1


def test_a_series_too_short_for_least_squares_in_each_regime_is_fitted():
    assert np.isfinite(quick(tz.TAR(4), noise(14)).forecast(3).draws).all()
