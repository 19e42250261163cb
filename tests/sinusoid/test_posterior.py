"""A sinusoid's exact posterior against dense matrices and known bounds."""

import numpy as np
import pytest

import tszoo as tz
from tests.common import (
    close,
    dense_regression,
    every_prior,
    mixed,
    noise,
    quick,
)
from tszoo.priors import Uniform


def test_narrow_peaks_are_resolved_and_weighted_by_their_integrals():
    t = np.arange(1, 2001)
    frequency = (
        tz.Sinusoid(ar=0)
        .exact(3 * np.cos(2 * np.pi * 0.0537 * t) + noise(2000))
        .marginal("frequency")
    )
    close(frequency.std(), 24**0.5 / (2 * np.pi * 3 * 2000**1.5), 0.06)
    close(frequency.mean(), 0.0537, 0, 4 * frequency.std())

    y = np.cos(2 * np.pi * 0.1 * t) + np.cos(2 * np.pi * 0.27 * t) + 0.01 * noise(2000)
    modes, masses = quick(tz.Sinusoid(ar=0), y).frequency_modes().sort_values("frequency"), []
    for centre in (0.1, 0.27):
        near = centre + np.linspace(-6e-5, 6e-5, 61)
        masses.append(np.logaddexp.reduce([tz.Sinusoid(f).exact(y).log_evidence for f in near]))
    close(modes["frequency"], [0.1, 0.27], 1e-4)
    close(modes["mass"], np.exp(masses - np.logaddexp(*masses)), 1e-4)


@pytest.mark.parametrize("phase", [0, np.pi])
def test_the_phase_is_an_angle(phase):
    y = 2 * np.cos(2 * np.pi * np.arange(1, 241) / 12 - phase) + noise(240)
    wave = quick(tz.Sinusoid(period=12), y).waves().loc[1]
    assert 0 < wave["phase 97.5%"] - wave["phase 2.5%"] < 0.25
    assert np.cos(wave["phase"] - phase) > 0.99


def test_the_nyquist_wave_has_no_sine():
    labels = tz.Sinusoid(period=4, harmonics=2).exact(noise(50)).labels
    assert labels == ["intercept", "a[1]", "a[2]", "b[1]", "v"]
    with pytest.raises(ValueError, match="wave 3 is redundant"):
        tz.Sinusoid(period=[12, 6], harmonics=2)


@every_prior
@pytest.mark.parametrize("gaps", [False, True])
def test_unknown_frequency(prior, gaps):
    t, bounds = np.arange(1, 31), Uniform(0.04, 0.22)
    y = 0.7 * np.cos(2 * np.pi * 0.11 * t) + noise(30)
    y[[4, 5, 17]] = np.nan if gaps else y[[4, 5, 17]]
    t, grid = t[~np.isnan(y)], 0.04 + 0.18 * (np.arange(300) + 0.5) / 300
    angles = 2 * np.pi * grid[:, None, None] * np.outer(t, [1, 2])
    designs = np.dstack([np.ones((300, len(t), 1)), np.cos(angles), np.sin(angles)])
    evidence, weights, means = mixed([dense_regression(d, y[t - 1], prior) for d in designs])
    posterior = tz.Sinusoid(bounds, ar=0, harmonics=2, prior=prior).exact(y)
    close(posterior.log_evidence, evidence - np.log(300), 0, 1e-4)
    close(posterior.summary()["mean"].drop("frequency"), means, 0, 1e-4)
    close(posterior.marginal("frequency").cdf(0.13), weights[:150].sum(), 0, 1e-4)


def test_the_default_range_makes_no_false_mode_at_its_ends():
    ends = []
    for seed in range(30):
        frequency = tz.Sinusoid(ar=0).exact(noise(100, seed)).marginal("frequency")
        ends.append(frequency.cdf(0.02) + frequency.sf(0.49))
    assert np.mean(ends) < 3 * 0.015 / 0.485


def test_a_nearly_noiseless_tone_keeps_its_accuracy():
    t = np.arange(1, 301)
    frequency = (
        tz.Sinusoid(ar=0)
        .exact(np.cos(2 * np.pi * 0.123 * t) + 1e-7 * noise(300))
        .marginal("frequency")
    )
    bound = 1e-7 * 24**0.5 / (2 * np.pi * 300**1.5)  # Cramér–Rao
    close(frequency.std(), bound, 0.15)
    close(frequency.mean(), 0.123, 0, 4 * bound)


def test_a_trend_is_not_reported_as_a_cycle():
    y = np.arange(200) / 10 + noise(200)
    with pytest.warns(tz.ModelWarning, match="presses on its bound"):
        tz.Sinusoid(ar=0).exact(y)
    with pytest.warns(tz.ModelWarning, match="presses on its bound"):
        mle = tz.Sinusoid(ar=0).mle(y)
    close(mle.se["v"], mle.params["v"] * 0.1)


def test_the_cells_that_a_vast_grid_sets_aside_keep_their_mass():
    """Two halves of the range are each small enough to be refined in full."""
    y, halves = noise(150_000), [Uniform(0.01, 0.25), Uniform(0.25, 0.49)]
    each = [tz.Sinusoid(half, ar=0).exact(y).log_evidence for half in halves]
    whole = tz.Sinusoid(Uniform(0.01, 0.49), ar=0).exact(y)
    close(whole.log_evidence, np.logaddexp(*each) - np.log(2), 0, 0.005)
    close(whole.marginal("frequency").cdf(0.25), np.exp(each[0] - np.logaddexp(*each)), 0, 0.005)
