"""The tests of whether a model describes its data."""

import numpy as np
import pytest
from scipy import signal, stats

import tszoo as tz
from tests.common import ar_series, close, lynx, noise, overwhelming, quick
from tests.registry import every_case, fit_of


def failed(model, make, runs):
    """For each run and test."""
    fits = (quick(model, make(seed), draws=25) for seed in range(runs))
    return ~np.array([fit.adequacy().table["passed"] for fit in fits])


def gappy(seed):
    return np.where(noise(150, seed + 1000) > 1.3, np.nan, ar_series([0.6], 150, seed))


RIGHT = {
    "short": (tz.AR(2), lambda seed: ar_series([0.9, -0.3], 25, seed)),
    "long": (tz.AR(2), lambda seed: ar_series([0.9, -0.3], 1000, seed)),
    "gaps": (tz.AR(1), gappy),
    "many waves": (tz.Sinusoid(period=12, harmonics=6), lambda seed: noise(48, seed)),
    "tar": (tz.TAR(1), lambda seed: ar_series([0.5], 100, seed)),
    "ma": (tz.Regression(ma=1), lambda seed: np.convolve(noise(61, seed), [1, 0.5], "valid")),
}


@overwhelming
@pytest.mark.parametrize(("model", "make"), RIGHT.values(), ids=list(RIGHT))
def test_a_right_model_seldom_fails(model, make):
    assert failed(model, make, 300).any(axis=1).mean() <= 0.05


def in_spells(seed):
    return noise(400, seed) * np.exp(ar_series([0.9], 400, seed + 1000) / 4)


def heavy(seed):
    return signal.lfilter([1], [1, -0.5], np.random.default_rng(seed).standard_t(3, 300))


WRONG = {
    "a lag short": (lambda seed: ar_series([0.9, -0.5], 200, seed), 0, "select_order"),
    "a season": (lambda seed: ar_series([0.3, *[0] * 10, 0.5], 300, seed), 0, "AR([1, 12, 13])"),
    "a break": (lambda seed: noise(200, seed) * np.repeat([1, 2.5], 100), 1, "the values after"),
    "spells": (in_spells, 1, "tz.TAR"),
    "growing spread": (lambda seed: np.exp(ar_series([0.7], 300, seed) / 2), 1, "transform='log'"),
    "t(3)": (heavy, 2, "noise='t'"),
}


@pytest.mark.parametrize(("make", "test", "advice"), WRONG.values(), ids=list(WRONG))
def test_a_wrong_model_fails_the_right_test(make, test, advice):
    assert failed(tz.AR(1), make, 30)[:, test].mean() >= 0.9
    fit = quick(tz.AR(1), make(0))
    assert not fit.adequacy().passed
    assert advice in fit.adequacy().table["advice"].iloc[test]


def test_heavy_tails_are_blamed_on_nothing_else():
    assert failed(tz.AR(1), heavy, 100)[:, :2].mean() < 0.05


def test_a_printed_fit_says_what_to_try():
    last = str(quick(tz.Sinusoid(), tz.datasets.load("sunspots"))).splitlines()[-1]
    assert last.startswith("Adequacy: the residuals show autocorrelation")
    assert "Try ar=2, or waves=2" in last


def test_the_tails_are_tested_as_scipy_would_on_least_squares():
    y = ar_series([0.5], 500)
    errors = y[1:] - np.polyval(np.polyfit(y[:-1], y[1:], 1), y[:-1])
    found = quick(tz.AR(1), y).adequacy().table.loc["heavy tails", "p_value"]
    close(found, stats.kurtosistest(errors, alternative="greater").pvalue, 0, 0.01)


def test_a_short_series_is_not_tested():
    fit = quick(tz.AR(1), noise(12))
    assert fit.adequacy().passed
    assert "not tested" in str(fit)


@every_case
def test_every_family_is_tested(case):
    adequacy = fit_of(case).adequacy()
    assert adequacy.table["p_value"].between(0, 1).tolist() == [True] * 3
    assert adequacy.line in str(fit_of(case))


def test_the_advice_for_a_tar_can_be_followed():
    assert "Try other delays" in str(quick(tz.TAR(2, delay=2), lynx()))
    assert quick(tz.TAR(2, delay=[1, 2, 3]), lynx()).adequacy().passed
