"""Real NUTS draws for an AR on hard data."""

import numpy as np
import pytest

import tszoo as tz
from tests.common import (
    ar_series,
    close,
    every_prior,
    lynx,
    noise,
    nuts,
    sound,
)

T = np.arange(1, 201)


@every_prior
@pytest.mark.parametrize("n", [15, 200])
@pytest.mark.slow
def test_one_regression_under_every_prior(prior, n):
    sound(nuts(tz.AR(2, prior=prior), ar_series([0.5, 0.2], n)))
    sound(nuts(tz.Sinusoid(0.1, prior=prior), np.cos(0.2 * np.pi * T[:n]) + noise(n)))


def test_a_model_with_no_coefficients():
    sound(nuts(tz.AR(0, intercept=False), noise(30)))


@pytest.mark.parametrize(("scale", "shift"), [(1e6, 0), (1, 1e3), (1, 1e9), (1e-9, 0)])
def test_units_do_not_matter(scale, shift):
    table = sound(nuts(tz.AR(2), lynx() * scale + shift))
    close(table.loc[["phi[1]", "phi[2]"], "exact_mean"], [1.384, -0.748], 0, 5e-4)


def test_a_prior_that_overwhelms_the_data_gets_a_warning():
    model = tz.AR(2, prior=tz.priors.Independent(0, 10, tz.priors.HalfNormal(1)))
    with pytest.warns(tz.ModelWarning, match="overwhelms the data") as caught:
        table = sound(nuts(model, lynx() * 1e6))
    close(table.loc["phi[1]", "mean"], 1.5625, 0, 0.002)
    assert caught[0].filename.endswith("common.py")  # the caller's line, not ours


@every_prior
@pytest.mark.slow
def test_a_stationary_ar_under_every_prior(prior):
    for likelihood, n in (("exact", 15), ("conditional", 15), ("exact", 200)):
        sound(
            nuts(tz.AR(1, stationary=True, likelihood=likelihood, prior=prior), ar_series([0.5], n))
        )


def test_gaps_are_integrated_out():
    fit = nuts(tz.AR(2, likelihood="exact"), tz.datasets.load("presidents"))
    sound(fit)
    assert "114 rows used of 120 (6 missing)" in str(fit)


@pytest.mark.parametrize("seed", range(5))
def test_near_a_unit_root(seed):
    y = 5 + ar_series([0.98], 40, seed)
    sound(nuts(tz.AR(1, likelihood="exact"), y, seed=seed))


def test_a_stationary_phi_above_one_is_recovered():
    table = sound(nuts(tz.AR(2, likelihood="exact"), ar_series([1.6, -0.9], 500)))
    close(table.loc[["phi[1]", "phi[2]"], "mean"], [1.6, -0.9], 0, 0.06)
