"""The check passes correct draws and fails planted faults."""

import arviz as az
import numpy as np
import pytest
from scipy import signal, stats

import tszoo as tz
from tests.common import PRIORS, ar_series, noise, quick
from tests.registry import CASES, Case
from tszoo.priors import Conjugate

FITS = {
    name: CASES[name]
    for name in (
        "ar",
        "sinusoid, unknown frequency",
        "tar",
        "regression, arma(1, 1)",
        "regression, arma(2, 1)",
        "ar, t noise",
        "ar, priors by variable",
    )
}
FITS["short"] = Case(tz.AR(2, prior=PRIORS["half-cauchy"]), ar_series([0.5], 15))


@pytest.fixture(scope="module", params=FITS)
def fit(request):
    return FITS[request.param].fit()


def altered(fit, name, change):
    idata = fit.idata.copy(deep=True)
    draws = idata.posterior[name]
    idata.posterior[name] = change(
        draws, draws.mean(["chain", "draw"]), draws.std(["chain", "draw"])
    )
    return tz.check(idata, fit.exact)


@pytest.mark.parametrize(
    "change",
    [
        lambda x, mean, sd: x + sd / 4,
        lambda x, mean, sd: x - sd / 4,
        lambda x, mean, sd: mean + 1.15 * (x - mean),
        lambda x, mean, sd: mean + 0.85 * (x - mean),
        lambda x, mean, sd: x + sd * (x.chain - 1.5) / 4,
        lambda x, mean, sd: x.copy(data=np.sort(x.values, axis=1)),
    ],
    ids=["shifted up", "shifted down", "wide", "narrow", "chains apart", "drifting"],
)
def test_planted_faults_fail(fit, change):
    assert fit.check().passed
    for name in fit.idata.posterior.data_vars:
        check = altered(fit, name, change)
        assert not check.passed, name
        assert all(failure.startswith(name) for failure in check.failures)


def test_draws_from_another_prior_fail():
    y = ar_series([0.5], 30)
    wrong = quick(tz.AR(1, prior=Conjugate(0, 1, 10, 10)), y)
    assert not tz.check(wrong.idata, tz.AR(1, prior=Conjugate(0, 1, 20, 10)).exact(y)).passed


@pytest.mark.parametrize(
    ("rho", "chains", "draws"), [(0, 4, 1000), (0.7, 4, 1000), (0, 4, 100), (0.3, 1, 1000)]
)
def test_correct_draws_rarely_fail(rho, chains, draws):
    """Autocorrelated chains with the right marginals, made by SciPy."""
    y, rng, failures = noise(12), np.random.default_rng(0), 0
    exact = tz.AR(0).exact(y)
    truth = {
        "intercept": stats.t(11, y.mean(), stats.sem(y)),
        "v": stats.invgamma(5.5, scale=6 * y.var()),
    }
    grid = np.linspace(-6, 6, 4001)
    tables = {name: law.ppf(stats.norm.cdf(grid)) for name, law in truth.items()}
    for _ in range(200):
        z = signal.lfilter(
            [(1 - rho**2) ** 0.5], [1, -rho], rng.standard_normal((2, chains, draws + 50))
        )
        posterior = {
            name: np.interp(own[:, 50:], grid, tables[name]) for name, own in zip(truth, z)
        }
        failures += not tz.check(az.from_dict({"posterior": posterior}), exact).passed
    assert failures <= 2


def test_a_wrong_delay_distribution_fails():
    fit = quick(tz.TAR(1, delay=[1, 2]), noise(60))
    assert fit.check().passed
    assert not altered(fit, "delay", lambda x, mean, sd: x * 0 + 1).passed


def test_a_check_of_exact_draws_says_that_it_rests_on_the_audit(fit):
    assert "the audit is their only proof" in str(fit.check())


def test_unusable_draws_are_named(fit):
    with pytest.raises(ValueError, match=r"v.* hold NaN"):
        altered(fit, "v", lambda x, mean, sd: x.where(x.draw > 0))
    with pytest.raises(ValueError, match="lack 'intercept'"):
        tz.check(az.from_dict({"posterior": {"other": np.zeros((2, 50))}}), fit.exact)
