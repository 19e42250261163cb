"""Real NUTS draws for an unknown frequency."""

import numpy as np
import pytest

import tszoo as tz
from tests.common import (
    PRIORS,
    close,
    noise,
    nuts,
    quick,
    sound,
)

T = np.arange(1, 201)


def test_every_chain_finds_an_unknown_frequency():
    fit = nuts(tz.Sinusoid(ar=0), np.cos(2 * np.pi * 0.123 * T) + noise(200))
    close(fit.idata.posterior["frequency"].mean("draw"), 0.123, 0, 1e-3)


@pytest.mark.filterwarnings("ignore::tszoo.SamplingWarning")
def test_twenty_random_frequencies():
    rng, passed = np.random.default_rng(0), 0
    for frequency in rng.uniform(0.02, 0.48, 20):
        y = np.cos(2 * np.pi * (frequency * T + rng.random())) + rng.standard_normal(200)
        passed += nuts(tz.Sinusoid(ar=0), y).check().passed
    assert passed >= 19


@pytest.mark.parametrize("name", ["reference", "half-normal"])
def test_unknown_frequency_in_a_short_series(name):
    sound(nuts(tz.Sinusoid(ar=0, prior=PRIORS[name]), 2 * np.cos(T[:15]) + 0.3 * noise(15)))


def test_the_default_replaces_draws_that_miss_a_mode(caplog):
    y = np.cos(2 * np.pi * 0.1 * T) + np.cos(2 * np.pi * 0.3 * T) + 0.02 * noise(200)
    with pytest.warns(tz.SamplingWarning, match="failed their check"):
        assert not nuts(tz.Sinusoid(ar=0), y).check().passed
    fit = quick(tz.Sinusoid(ar=0), y, method=None)
    assert (fit.method, fit.rejected.passed) == ("exact", False)
    assert "holds exact draws, because" in caplog.text
    assert "holds exact draws, because" in str(fit)
    assert "FAILED" in str(fit.check())
    assert 0.2 < (fit.draws["frequency"] < 0.2).mean() < 0.8


def test_nuts_is_not_tried_where_sampled_weights_show_several_modes():
    fit = quick(tz.Sinusoid(), noise(200), method=None)
    assert (fit.method, fit.rejected) == ("exact", None)
    assert "the frequency has several modes" in fit.why_exact
