"""Real NUTS draws for a TAR."""

from dataclasses import replace

import pymc as pm
import pytest

import tszoo as tz
from tests.common import (
    BOOK_TAR,
    every_prior,
    flu,
    lynx,
    noise,
    nuts,
    quick,
    sound,
)


@every_prior
@pytest.mark.slow
def test_short_and_long_series_under_every_prior(prior):
    model, y = replace(BOOK_TAR, threshold=None, prior=prior), tz.datasets.load("simulated_tar")
    sound(nuts(model, y[:15]))
    sound(nuts(model, y[:300]))


@pytest.mark.parametrize("scale", [1, 3])
def test_the_books_tar(scale):
    sound(nuts(BOOK_TAR, scale * tz.datasets.load("simulated_tar")))


@pytest.mark.slow
def test_tar_on_lynx_and_flu():
    sound(nuts(tz.TAR(2, delay=2), lynx()))
    sound(nuts(tz.TAR(4), flu()))


def test_tar_with_an_unknown_delay_or_a_short_series():
    assert "delay" in sound(nuts(tz.TAR(2, delay=[1, 2, 3]), lynx())).index
    sound(nuts(tz.TAR(2), lynx()[:15]))


def test_a_seed_fixes_the_draws_and_every_method_has_one_layout():
    y = tz.datasets.load("simulated_tar")[:300]
    first, again, other = (nuts(BOOK_TAR, y, seed=seed).idata for seed in (1, 1, 2))
    assert first.identical(again)
    assert not first.posterior.equals(other.posterior)
    for method in ("exact", "metropolis"):
        idata = quick(BOOK_TAR, y, method=method).idata
        assert idata.groups == first.groups
        assert (idata.posterior.to_dataset() * 0).equals(first.posterior.to_dataset() * 0)


def test_the_default_skips_nuts_where_it_would_be_slow():
    fit = quick(tz.TAR(2), noise(10_000), method=None)
    assert fit.method == "exact"
    assert "NUTS would be slow" in str(fit)


@pytest.mark.slow
def test_pm_sample_starts_on_two_literal_thresholds():
    built = tz.TAR(1, regimes=3).build(lynx()[:40], literal=True)
    idata = pm.sample(20, tune=20, chains=1, model=built, random_seed=1, quiet=True)
    assert (idata.posterior["threshold"].diff("cut") > 0).all()
