"""Small inputs on which other tools go wrong. Those that need NUTS are with the NUTS tests."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

import tszoo as tz
from tests.common import (
    BOOK_TAR,
    PRIORS,
    ar_series,
    arma_covariance,
    close,
    flu,
    lynx,
    noise,
    overwhelming,
    quick,
    table,
)
from tszoo.priors import Conjugate


def test_1_the_intercept_is_not_the_mean():
    fit = quick(tz.AR(1), ar_series([0.8], 2000, intercept=2))
    close(fit.summary().loc[["intercept", "mean"], "mean"], [2, 10], 0, 0.4)
    close(fit.exact.marginal("mean").median(), 10, 0, 0.4)
    close(fit.forecast(100).summary()["mean"].iloc[-1], 10, 0, 0.4)
    walk = quick(tz.AR(1), tz.datasets.load("simulated_random_walk"))
    assert (np.isnan(walk.process_mean()) == (walk.draws["phi[1]"] >= 1)).all()
    assert np.isnan(walk.process_mean()).any()
    assert np.isfinite(walk.summary()).all(axis=None)


@overwhelming
def test_2_the_first_coefficient_goes_with_the_latest_value():
    model, phi = tz.AR(2, intercept=False), [0.7, -0.2]
    close(model.simulate(1, seed=0, phi=phi, v=1e-20, initial=[1, 3]), 1.9)
    close(model.loglik([1, 3, 1.9], phi=phi), stats.norm.logpdf(0))
    sure = tz.AR(2, intercept=False, prior=Conjugate(phi, 1e-12, 4, 4))
    close(quick(sure, [*noise(50), 1, 3]).forecast(1).summary()["mean"], 1.9, 0, 0.1)


def test_3_simulating_from_an_estimate_keeps_the_sign():
    y = tz.AR(1).simulate(3000, seed=1, phi=0.8)
    again = tz.AR(1).simulate(3000, seed=2, phi=tz.AR(1).mle(y).params["phi[1]"])
    close([y.autocorr(), again.autocorr()], 0.8, 0, 0.05)


def test_4_5_33_regression_errors_are_not_lagged_responses():
    x = np.arange(3000) >= 1500
    y = 2 * x + ar_series([0.9], 3000)
    y[-1] = 6
    fit = quick(tz.Regression(ar=1), y, x)
    close(fit.summary().loc[["beta[x1]", "v"], "mean"], [2, 1], 0.25)
    phi, beta, level = fit.summary().loc[["phi[1]", "beta[x1]", "intercept"], "mean"]
    close(fit.fitted()["mean"][1500] - level - phi * (y[1499] - level), beta, 0, 0.02)
    forecast = fit.forecast(60, np.ones(60)).summary()
    close(forecast["mean"].iloc[0], 2 + 0.9 * 4, 0, 0.15)
    close(forecast["sd"].iloc[[0, -1]], [1, 2.29], 0.08)


def test_6_the_exact_likelihood_is_the_dense_normals():
    y = np.r_[6, noise(29)]
    want = stats.multivariate_normal(cov=arma_covariance([0.95], [], 30)).logpdf(y)
    close(tz.AR(1, likelihood="exact").loglik(y, phi=0.95), want)


def test_7_likelihoods_keep_their_constants():
    found = [tz.AR(1, likelihood=kind).loglik([0, 0], phi=0) for kind in ("exact", "conditional")]
    close(found, [-1.8379, -0.9189], 0, 5e-5)


def test_8_the_exact_likelihood_at_the_boundary():
    y, phi = noise(20), 1 - 1e-10
    found = [tz.AR(1, likelihood="exact").loglik(y, phi=each) for each in (phi, 1, 1.01)]
    first = stats.norm.logpdf(y[0], 0, (1 - phi**2) ** -0.5)
    close(found, [first + stats.norm.logpdf(y[1:], phi * y[:-1]).sum(), -np.inf, -np.inf], 1e-6)


@pytest.mark.parametrize("likelihood", ["conditional", "exact"])
def test_12_no_spike_at_the_unit_root(likelihood):
    y = 11 + 0.1 * ar_series([0.5], 16)
    phi = tz.AR(1, stationary=True, likelihood=likelihood).exact(y).marginal("phi[1]")
    density = phi.pdf(np.linspace(-0.9999, 0.9999, 400))
    assert len(signal.find_peaks(np.r_[0, density, 0], prominence=1e-3)[0]) == 1
    assert phi.mode() < 0.9


def test_13_an_explosive_series():
    y = signal.lfilter([1], [1, -1.03], noise(150))
    fit = quick(tz.AR(1), y)
    assert fit.prob_nonstationary() > 0.99
    assert f"P(non-stationary) = {fit.prob_nonstationary():.4f}" in str(fit)
    with pytest.warns(tz.ModelWarning, match="press on the stationarity constraint"):
        assert quick(tz.AR(1, stationary=True), y).draws["phi[1]"].max() < 1


@pytest.mark.parametrize("model", [BOOK_TAR, tz.TAR(1)], ids=["book", "default"])
def test_17_equal_slopes_give_a_diffuse_threshold(model):
    y = ar_series([0.5], 1000)
    assert np.ptp(model.exact(y).marginal("threshold").interval(0.95)) > y.std()


def test_18_the_default_range_holds_lopsided_thresholds():
    negative = tz.TAR(1, intercept=False).exact(table("seed_tar_negative_threshold.csv")["y"])
    close(negative.marginal("threshold").median(), -1.5, 0, 0.1)
    best = tz.TAR(4, variance="shared").exact(flu()).splits().iloc[0]
    assert best["lower"] < 0.05 < best["upper"]


def test_19_splits_fall_between_distinct_values():
    y = np.round(2 * ar_series([0.5], 300))
    splits = tz.TAR(1).exact(y).splits()
    close(splits["upper"] - splits["lower"], 1)
    close(splits["rows[low]"], [(y[:-1] <= lower).sum() for lower in splits["lower"]])


def test_20_each_path_picks_its_own_regime():
    fit = quick(BOOK_TAR, [*tz.datasets.load("simulated_tar"), 1.7])
    paths = fit.forecast(5).draws.values.reshape(-1, 5)
    assert np.isfinite(paths).all()
    before, after = paths[:, :-1].ravel(), paths[:, 1:].ravel()
    slopes = [
        np.linalg.lstsq(before[at, None], after[at])[0][0] for at in (before <= 1.5, before > 1.5)
    ]
    close(slopes, [-0.28, 0.87], 0, 0.05)


def test_21_an_outside_variable_follows_the_same_rule():
    y = lynx()
    for delay, x in ((2, None), (2, y), (0, y.shift(2))):
        text = str(quick(tz.TAR(2, delay=delay, threshold=3.25), y, x))
        assert "<= 3.25 (75 rows)" in text
        assert "> 3.25 (37 rows)" in text


def test_22_both_delays_get_their_weight():
    y = 2 * (np.sqrt(1 + tz.datasets.load("sunspots")) - 1)
    for delay, threshold, sse in ((2, 7.42, 907.4), (3, 10.41, 902.6)):
        mle = tz.TAR(11, delay=delay, variance="shared").mle(y)
        close([mle.params["threshold"], mle.params["v"] * mle.n], [threshold, sse], 1e-3)
    model = tz.TAR(11, delay=[2, 3], variance="shared", threshold=tz.priors.Uniform(4, 19))
    weights = model.exact(y).marginal("delay").pmf([2, 3])
    two, three = (replace(model, delay=delay).exact(y).log_evidence for delay in (2, 3))
    close(np.log(weights[0] / weights[1]), two - three, 0, 0.01)
    assert weights.min() > 0.01


def test_24_narrow_peaks_are_resolved_and_weighted_by_their_integrals():
    t = np.arange(1, 2001)
    frequency = (
        tz.Sinusoid().exact(3 * np.cos(2 * np.pi * 0.0537 * t) + noise(2000)).marginal("frequency")
    )
    close(frequency.std(), 24**0.5 / (2 * np.pi * 3 * 2000**1.5), 0.06)
    close(frequency.mean(), 0.0537, 0, 4 * frequency.std())

    y = np.cos(2 * np.pi * 0.1 * t) + np.cos(2 * np.pi * 0.27 * t) + 0.01 * noise(2000)
    modes, masses = quick(tz.Sinusoid(), y).frequency_modes().sort_values("frequency"), []
    for centre in (0.1, 0.27):
        near = centre + np.linspace(-6e-5, 6e-5, 61)
        masses.append(np.logaddexp.reduce([tz.Sinusoid(f).exact(y).log_evidence for f in near]))
    close(modes["frequency"], [0.1, 0.27], 1e-4)
    close(modes["mass"], np.exp(masses - np.logaddexp(*masses)), 1e-4)


@pytest.mark.parametrize("phase", [0, np.pi])
def test_25_the_phase_is_an_angle(phase):
    y = 2 * np.cos(2 * np.pi * np.arange(1, 241) / 12 - phase) + noise(240)
    wave = quick(tz.Sinusoid(period=12), y).waves().loc[1]
    assert 0 < wave["phase 97.5%"] - wave["phase 2.5%"] < 0.25
    assert np.cos(wave["phase"] - phase) > 0.99


@pytest.mark.parametrize("ar", [0, 1])
def test_26_a_redundant_column_is_named(ar):
    x, model = pd.DataFrame({"rain": noise(50, 1)}), tz.Regression(ar=ar)
    with pytest.raises(ValueError, match=r"beta\[mm\] is redundant.*beta\[rain\]"):
        model.exact(noise(50), x.assign(mm=25.4 * x["rain"]))
    with pytest.raises(ValueError, match=r"beta\[one\] is redundant.*intercept"):
        model.exact(noise(50), x.assign(one=0.1))


def test_26_the_nyquist_wave_has_no_sine():
    labels = tz.Sinusoid(period=4, harmonics=2).exact(noise(50)).labels
    assert labels == ["intercept", "a[1]", "a[2]", "b[1]", "v"]
    with pytest.raises(ValueError, match="wave 3 is redundant"):
        tz.Sinusoid(period=[12, 6], harmonics=2)


@pytest.mark.parametrize("likelihood", ["conditional", "exact"])
def test_30_gaps_are_not_closed_up(likelihood):
    y = ar_series([-0.8], 400)
    y[2::3] = np.nan
    fit = quick(tz.AR(1, likelihood=likelihood), y)
    close(fit.summary().loc["phi[1]", "mean"], -0.8, 0, 0.1)
    assert f"{133 if likelihood == 'conditional' else 267} rows used of 400" in str(fit)


def test_32_a_gap_among_the_last_values():
    y = pd.Series(ar_series([0.5, 0.3], 200), range(1801, 2001))
    whole, y[2001] = quick(tz.AR(2), y).forecast(3, seed=1).summary(), np.nan
    close(quick(tz.AR(2), y).forecast(2, seed=1).summary(), whole[1:])
    y[2002] = 1.0
    with pytest.raises(ValueError, match="missing at 2001"):
        quick(tz.AR(2), y).forecast(1)
    assert quick(tz.AR(2, likelihood="exact"), y).forecast(1).summary().index[0] == 2003


def test_34_one_log_likelihood_for_each_row():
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


def test_35_orders_share_their_rows_and_ignore_units():
    y = ar_series([0.5, -0.4], 250)
    before, after = tz.select_order(y, 8), tz.select_order(1000 * y, 8)
    assert (before["rows"] == 242).all()
    close(after["probability"], before["probability"])
    close(after["aic"].diff()[1:], before["aic"].diff()[1:])
