"""Waves in red noise, several waves, uneven times and known errors, against brute force."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from astropy.timeseries import LombScargle
from scipy import optimize, special, stats
from statsmodels.tsa.arima.model import ARIMA

import tszoo as tz
from tests.common import ar_series, close, dense_regression, mixed, noise, nuts, quick, sound
from tests.sinusoid.reference import (
    SD,
    UNEVEN,
    T,
    correlation,
    design,
    log_normal,
    log_student,
    middles,
)
from tszoo.analytic.families.sinusoid import fourier, regression, states
from tszoo.priors import Conjugate, HalfNormal, Independent, Reference, Uniform

PRIOR = Conjugate(0, 1.5, 4, 3)
STEPS = np.arange(1.0, 41)
EVEN = 0.8 * np.cos(2 * np.pi * 0.21 * STEPS) + ar_series([0.5], 40, 1)
GAPS = [3, 4, 17, 19, 39]


def agrees(posterior, log_joint, **axes):
    """With a grid's log p(y, cell): in the evidence, and in each axis's cdf, to 4 errors."""
    close(
        posterior.log_evidence,
        special.logsumexp(log_joint),
        0,
        4 * posterior.log_evidence_error + 0.003,
    )
    weights = special.softmax(log_joint)
    for axis, (label, grid) in enumerate(axes.items()):
        below = np.moveaxis(weights, axis, 0).reshape(len(grid), -1).sum(axis=1).cumsum()[:-1]
        edges = (
            (grid[1:] + grid[:-1]) / 2
            if grid.min() <= 0 or label == "frequency"
            else (grid[1:] * grid[:-1]) ** 0.5
        )
        close(posterior.marginal(label).cdf(edges), below, 0, 4 * 0.5 / 6000**0.5)


def scales(t, correlations, frequencies):
    """Under `PRIOR`, for each row of frequencies and each correlation."""
    waves = np.array([1.5 * design(t, *own) @ design(t, *own).T for own in frequencies])
    return waves[:, None] + np.array(correlations)


@pytest.mark.parametrize("even", [True, False])
def test_fourier_sums_are_direct_ones(even):
    t, values = STEPS if even else T, noise(40 if even else 36)
    lattice = fourier.Lattice.of(t, even)
    frequency = np.r_[np.random.default_rng(1).uniform(-1, 1, 200), 7 * lattice.step, 0, 1]
    direct = np.exp(2j * np.pi * np.outer(frequency, t)) @ values
    assert np.abs(fourier.FourierSums(lattice, values, 1)(frequency) - direct).max() < 1e-10


@pytest.mark.parametrize("gaps", [[], GAPS])
def test_a_wave_in_ar1_noise_against_quadrature(gaps):
    y = np.where(np.isin(range(40), gaps), np.nan, EVEN)
    t, grid, phi = STEPS[~np.isnan(y)], middles(0.03, 0.47, 220), middles(-1, 1, 60)
    each = scales(t, [correlation(t, own) for own in phi], grid[:, None])
    log_joint = log_student(y[~np.isnan(y)], each, 4, 3) - np.log(220 * 60)
    fit = quick(tz.Sinusoid(Uniform(0.03, 0.47), prior=PRIOR), y)
    agrees(fit.exact, log_joint, **{"frequency": grid, "phi[1]": phi})

    none = log_student(y[~np.isnan(y)], 1.5 + np.array([correlation(t, own) for own in phi]), 4, 3)
    factor = special.logsumexp(log_joint) - special.logsumexp(none, b=1 / 60)
    close(fit.evidence().log_bayes_factor, factor, 0, 4 * fit.evidence().error)
    close(fit.evidence().probability, special.expit(factor), 0, 0.01)


def test_the_default_priors_evidence_against_quadrature():
    """A huge variance stands for the intercept's flat prior, on both sides."""
    t, grid, phi = STEPS[:24], middles(1 / 24, 0.5 - 0.5 / 24, 90), middles(-1, 1, 30)
    y, v = EVEN[:24], np.geomspace(0.1, 8, 24)[:, None, None, None]
    none = 1e6 + v * np.array([correlation(t, own) for own in phi])
    waves = [y.var() * design(t, f)[:, 1:] @ design(t, f)[:, 1:].T for f in grid]
    some = special.logsumexp([log_normal(y, none + each) for each in waves], b=1 / 90)
    evidence = quick(tz.Sinusoid(), y).evidence()
    close(
        evidence.log_bayes_factor,
        some - special.logsumexp(log_normal(y, none)),
        0,
        4 * evidence.error,
    )


def test_the_number_of_waves_against_quadrature():
    y = EVEN[:24] + 0.9 * np.sin(2 * np.pi * 0.4 * STEPS[:24])
    t, grid = STEPS[:24], middles(0.1, 0.45, 110)
    pairs = np.array(np.meshgrid(grid, grid, indexing="ij")).reshape(2, -1).T
    sets = np.zeros((1, 0)), grid[:, None], pairs
    each = [log_student(y, scales(t, [np.eye(24)], own), 4, 3)[:, 0] for own in sets]
    evidences = np.array([special.logsumexp(own, b=1 / len(own)) for own in each])
    model = tz.Sinusoid(Uniform(0.1, 0.45), waves=[0, 1, 2], ar=0, prior=PRIOR)
    fit = quick(model, y)
    assert special.softmax(evidences).min() > 0.02
    close(fit.count_probabilities(), special.softmax(evidences), 0.04)
    close(fit.evidence().probability, 1 - special.softmax(evidences)[0], 0, 0.01)

    two = replace(model, waves=2).exact(y)
    close(two.log_evidence, evidences[2], 0, 4 * two.log_evidence_error)
    for label, values in (("frequency[1]", pairs.min(axis=1)), ("frequency[2]", pairs.max(axis=1))):
        edges = grid[:-1:5] + 0.35 / 220
        close(
            two.marginal(label).cdf(edges),
            (values < edges[:, None]) @ special.softmax(each[2]),
            0,
            0.026,
        )


@pytest.mark.parametrize("prior", [Reference(), PRIOR])
def test_uneven_times_in_white_noise_against_quadrature(prior):
    grid = middles(0.05, 1.05, 2000)
    found = [dense_regression(design(T, f), UNEVEN.to_numpy(), prior) for f in grid]
    evidence, weights, means = mixed(found)
    posterior = tz.Sinusoid(Uniform(0.05, 1.05), ar=0, prior=prior).exact(UNEVEN)
    close(posterior.log_evidence, evidence - np.log(2000), 0, 1e-4)
    close(posterior.summary()["mean"].drop("frequency"), means, 0, 2e-4)
    close(posterior.marginal("frequency").cdf(0.31), weights[:520].sum(), 0, 1e-3)


@pytest.mark.parametrize("ar", [0, 1])
def test_a_uniform_period_is_uniform_in_the_period(ar):
    periods, y = middles(2.2, 30, 1500), UNEVEN.to_numpy() if not ar else noise(36, 2)
    t, given = (T, UNEVEN) if not ar else (STEPS[:36], y)
    correlations = [correlation(t, own) for own in middles(-1, 1, 16)] if ar else [np.eye(36)]
    each = log_student(y, scales(t, correlations, 1 / periods[:, None]), 4, 3)
    posterior = tz.Sinusoid(period=Uniform(2.2, 30), ar=ar, prior=PRIOR).exact(given)
    close(
        posterior.log_evidence,
        special.logsumexp(each, b=1 / each.size),
        0,
        0.002 + 4 * posterior.log_evidence_error,
    )
    close(posterior.marginal("period").mean(), special.softmax(each).sum(axis=1) @ periods, 0.03)


def test_red_noise_and_known_errors_at_uneven_times_against_quadrature():
    t, y, sd, grid = T[:20], UNEVEN.iloc[:20], SD[:20], middles(0.1, 0.6, 70)
    z, root = middles(-4, 4, 24), middles(0, 3, 30)
    timescale = 0.7 * np.exp(2.5 * z)
    own = (
        root[:, None, None] ** 2
        * np.array([correlation(t, timescale=each) for each in timescale])[:, None]
    )
    each = [
        log_normal(y.to_numpy(), own + np.diag(sd**2) + 4 * design(t, f) @ design(t, f).T)
        for f in grid
    ]
    prior = (
        stats.norm.logpdf(z)[:, None] + stats.halfnorm.logpdf(root) + np.log(8 / 24 * 3 / 30 / 70)
    )
    model = tz.Sinusoid(Uniform(0.1, 0.6), timescale=0.7, prior=Independent(0, 2, HalfNormal(1)))
    posterior = model.exact(y, sd=sd)
    agrees(posterior, np.array(each) + prior, frequency=grid, timescale=timescale)
    close(
        posterior.marginal("v").mean(),
        special.softmax(np.array(each) + prior).sum(axis=(0, 1)) @ root**2,
        0.05,
    )


@pytest.mark.parametrize("sd", [None, SD])
def test_the_peak_is_astropys(sd):
    """Where known errors leave no room for more, v is 0 and the fit is weighted least squares."""
    y = UNEVEN if sd is None else pd.Series(np.cos(2 * np.pi * 0.31 * T) + 0.5 * SD * noise(36), T)
    grid = np.linspace(0.05, 2, 200_001)
    power = LombScargle(T, y.to_numpy(), sd).power(grid, method="cython")
    mle = tz.Sinusoid(Uniform(0.05, 2), ar=0).mle(y, sd=sd)
    close(mle.params["frequency"], grid[power.argmax()], 0, 1e-5)


@pytest.mark.parametrize("order", [1, 3])
def test_the_maximum_likelihood_is_statsmodels(order):
    t = np.arange(1, 151)
    y = 2 * np.cos(2 * np.pi * 0.13 * t) + ar_series([0.6, -0.3], 150, 2)
    y[[0, 30, 31, 33, 90]] = np.nan
    mle = tz.Sinusoid(ar=order).mle(y)

    def theirs(frequency):
        return ARIMA(y, design(t, frequency)[:, 1:], (order, 0, 0)).fit(cov_type="approx")

    best = optimize.minimize_scalar(
        lambda f: -theirs(f).llf, bounds=(0.128, 0.132), options={"xatol": 1e-7}
    )
    close(mle.loglik, -best.fun, 0, 1e-4)
    close(mle.params.drop("frequency"), theirs(best.x).params, 0, 2e-3)
    close(mle.se["phi[1]"], theirs(best.x).bse[3], 0.02)


def test_known_waves_in_ar_noise_are_the_regression():
    ours, same = (
        tz.Sinusoid(0.21, ar=2).exact(EVEN),
        tz.Regression(period=1 / 0.21, ar=2).exact(EVEN),
    )
    close(ours.summary(), same.summary())


def test_the_star_has_periods_of_29_and_24_days():
    fit = nuts(tz.Sinusoid(waves=2), tz.datasets.load("star"))
    sound(fit)
    close(fit.waves()["period"], [29, 24], 0, 0.005)
    close(fit.summary().loc["v", "mean"], 0.09, 0.05)
    assert (fit.waves()["period 2.5%"] < [29, 24]).all()
    assert (fit.waves()["period 97.5%"] > [29, 24]).all()


def test_a_pair_closer_than_the_periodogram_can_show_is_resolved():
    t, truth = np.arange(1, 201), np.array([0.1, 0.1025])
    y = np.cos(2 * np.pi * np.outer(t, truth) + [0, 1]).sum(axis=1) + 0.1 * noise(200)
    fit = quick(tz.Sinusoid(waves=[1, 2, 3]), y)
    assert fit.count_probabilities()[2] > 0.9
    table = fit.summary().loc[["frequency[1]", "frequency[2]"]]
    assert (np.abs(table["mean"] - truth) < 4 * table["sd"]).all()
    assert table["sd"].max() < np.ptp(truth) / 8
    assert "frequency[3]" not in str(fit)


@pytest.mark.parametrize("ar", [0, 1])
def test_aliases_are_modes_with_their_mass(ar):
    rng = np.random.default_rng(2)
    t = np.sort(rng.choice(200, 60, replace=False)) + rng.normal(0, 0.004, 60)
    y = pd.Series(2 * np.cos(2 * np.pi * 1.23 * t) + rng.standard_normal(60), t)
    modes = quick(tz.Sinusoid(Uniform(0.01, 1.9), ar=ar), y).frequency_modes(0.01)
    modes = modes.sort_values("frequency")
    close(modes["frequency"], [0.23, 0.77, 1.23, 1.77], 0, 2e-3)
    near = modes["frequency"].to_numpy()[:, None] + np.linspace(-1.5e-3, 1.5e-3, 31)
    each = [
        [dense_regression(design(t, f), y.to_numpy(), Reference())[0] for f in own] for own in near
    ]
    close(modes["mass"], special.softmax(special.logsumexp(each, axis=1)), 0, 0.06 if ar else 1e-3)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::tszoo.ModelWarning")
def test_red_noise_is_seldom_taken_for_a_wave_and_a_clear_wave_is_found():
    rng, t = np.random.default_rng(0), np.arange(200)
    sure = np.zeros(2)
    for seed in range(40):
        red, wave = (
            ar_series([0.8], 200, seed),
            1.5 * np.cos(2 * np.pi * (rng.uniform(0.08, 0.4) * t + rng.random())),
        )
        sure += [
            quick(tz.Sinusoid(), y, draws=1).evidence().probability > 0.95
            for y in (red, red + wave)
        ]
    assert sure[0] <= 2
    assert sure[1] >= 36


def test_a_nearly_noiseless_tone_keeps_its_accuracy_in_red_noise():
    y = np.cos(2 * np.pi * 0.123 * np.arange(100)) + 1e-7 * noise(100)
    frequency, bound = (
        tz.Sinusoid().exact(y).marginal("frequency"),
        1e-7 * 24**0.5 / (2 * np.pi * 1000),
    )
    close(frequency.std(), bound, 0.2)
    close(frequency.mean(), 0.123, 0, 4 * bound)


STRONG = UNEVEN + 3 * np.cos(2 * np.pi * 0.31 * T)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "sd"),
    [
        (tz.Sinusoid(), None),
        (tz.Sinusoid(period=Uniform(1, 9), ar=0), None),
        (tz.Sinusoid(Uniform(0.2, 1), trend="linear", harmonics=2), SD),
        (tz.Sinusoid([0.31, 0.5]), SD),
        (tz.Sinusoid(noise="t", nu=4, prior={"timescale": pm.LogNormal.dist(-1, 1)}), None),
    ],
    ids=["default", "white", "terms", "known", "t noise"],
)
def test_nuts_at_uneven_times(model, sd):
    check = nuts(model, STRONG, sd=sd).check()
    assert check.passed, check
    assert len(check.audit.spreads) == 3


@pytest.mark.parametrize(("y", "ar"), [(UNEVEN, 1), (EVEN[:36], 2)])
def test_the_declarations_gradient_is_that_of_its_density(y, ar):
    built = tz.Sinusoid(ar=ar).build(y, literal=True, sd=SD)
    point = {name: value + 0.3 for name, value in built.initial_point().items()}
    density, slopes = (
        built.compile_logp(mode="FAST_COMPILE"),
        built.compile_dlogp(mode="FAST_COMPILE"),
    )
    expected = []
    for name in (each.name for each in built.continuous_value_vars):
        for move in 1e-6 * np.eye(point[name].size).reshape(-1, *point[name].shape):
            ahead, behind = (density(point | {name: point[name] + s * move}) for s in (1, -1))
            expected.append((ahead - behind) / 2e-6)
    close(slopes(point), expected, 1e-5, 1e-5)


def _unsquared_errors(monkeypatch):
    real = regression.filter_rows
    monkeypatch.setattr(regression, "filter_rows", lambda t, sd: real(t, np.sqrt(sd)))


def _equal_steps(monkeypatch):
    real = regression.filter_rows
    monkeypatch.setattr(
        regression, "filter_rows", lambda t, sd: np.c_[0 * t + 1, real(t, sd)[:, 1:]]
    )


def _wider_timescale(monkeypatch):
    monkeypatch.setattr(states, "TIMESCALE_SD", 3)


@pytest.mark.parametrize("plant", [_unsquared_errors, _equal_steps, _wider_timescale])
def test_a_planted_fault_fails_the_audit(plant, monkeypatch):
    assert quick(tz.Sinusoid(), STRONG, sd=SD).check().passed
    plant(monkeypatch)
    assert "not the declared model's" in quick(tz.Sinusoid(), STRONG, sd=SD).check().failures[0]


def test_a_peak_on_the_edge_of_a_prior_is_sampled():
    bounded = {"phi": pm.Uniform.dist(-0.3, 0.2), "frequency": pm.Triangular.dist(0.1, 0.3, 0.2)}
    y = 2 * np.cos(2 * np.pi * 0.21 * STEPS) + ar_series([0.8], 40)
    for waves in (1, 2):
        fit = quick(tz.Sinusoid(waves=waves, prior=bounded), y)
        assert fit.check().passed
        assert 0.1 < np.median(fit.draws["phi[1]"]) < 0.2
