"""Real NUTS draws against the exact posterior: AR, the sinusoid and TAR."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import tszoo as tz
from tests.common import (
    BOOK_TAR,
    PRIORS,
    ar_series,
    close,
    every_prior,
    flu,
    lynx,
    noise,
    nuts,
    quick,
)

T = np.arange(1, 201)


def sound(fit):
    check = fit.check()
    assert fit.method == "nuts"
    assert check.passed, check
    assert check.divergences == 0
    assert check.table["r_hat"].max() < 1.01
    return check.table


@every_prior
@pytest.mark.parametrize("n", [15, 200])
def test_ar_and_sinusoid(prior, n):
    sound(nuts(tz.AR(2, prior=prior), ar_series([0.5, 0.2], n)))
    sound(nuts(tz.Sinusoid(0.1, prior=prior), np.cos(0.2 * np.pi * T[:n]) + noise(n)))


@every_prior
def test_tar(prior):
    model, y = replace(BOOK_TAR, threshold=None, prior=prior), tz.datasets.load("simulated_tar")
    sound(nuts(model, y[:15]))
    sound(nuts(model, y[:300]))


@pytest.mark.parametrize("scale", [1, 3])
def test_the_books_tar(scale):  # pitfall 16
    sound(nuts(BOOK_TAR, scale * tz.datasets.load("simulated_tar")))


def test_tar_on_lynx_and_flu():
    sound(nuts(tz.TAR(2, delay=2), lynx()))
    sound(nuts(tz.TAR(4), flu()))


def test_tar_with_an_unknown_delay_or_a_short_series():
    assert "delay" in sound(nuts(tz.TAR(2, delay=[1, 2, 3]), lynx())).index
    sound(nuts(tz.TAR(2), lynx()[:15]))


def test_a_model_with_no_coefficients():
    sound(nuts(tz.AR(0, intercept=False), noise(30)))


@pytest.mark.parametrize(("scale", "shift"), [(1e6, 0), (1, 1e3), (1, 1e9), (1e-9, 0)])
def test_units_do_not_matter(scale, shift):  # pitfalls 9 and 10
    table = sound(nuts(tz.AR(2), lynx() * scale + shift))
    close(table.loc[["phi[1]", "phi[2]"], "exact_mean"], [1.384, -0.748], 0, 5e-4)


def test_a_prior_that_overwhelms_the_data_gets_a_warning():  # pitfall 9
    model = tz.AR(2, prior=tz.priors.Independent(0, 10, tz.priors.HalfNormal(1)))
    with pytest.warns(tz.ModelWarning, match="overwhelms the data") as caught:
        table = sound(nuts(model, lynx() * 1e6))
    close(table.loc["phi[1]", "mean"], 1.5625, 0, 0.002)
    assert caught[0].filename.endswith("common.py")  # the caller's line, not ours


def test_every_chain_finds_an_unknown_frequency():  # pitfall 23
    fit = nuts(tz.Sinusoid(), np.cos(2 * np.pi * 0.123 * T) + noise(200))
    close(fit.idata.posterior["frequency"].mean("draw"), 0.123, 0, 1e-3)


@pytest.mark.filterwarnings("ignore::tszoo.SamplingWarning")
def test_twenty_random_frequencies():
    rng, passed = np.random.default_rng(0), 0
    for frequency in rng.uniform(0.02, 0.48, 20):
        y = np.cos(2 * np.pi * (frequency * T + rng.random())) + rng.standard_normal(200)
        passed += nuts(tz.Sinusoid(), y).check().passed
    assert passed >= 19


@pytest.mark.parametrize("name", ["reference", "half-normal"])
def test_unknown_frequency_in_a_short_series(name):
    sound(nuts(tz.Sinusoid(prior=PRIORS[name]), 2 * np.cos(T[:15]) + 0.3 * noise(15)))


def test_the_default_replaces_draws_that_miss_a_mode(caplog):
    y = np.cos(2 * np.pi * 0.1 * T) + np.cos(2 * np.pi * 0.3 * T) + 0.02 * noise(200)
    with pytest.warns(tz.SamplingWarning, match="failed their check"):
        assert not nuts(tz.Sinusoid(), y).check().passed
    fit = quick(tz.Sinusoid(), y, method=None)
    assert (fit.method, fit.rejected.passed) == ("exact", False)
    assert "holds exact draws, because" in caplog.text
    assert "holds exact draws, because" in str(fit)
    assert "FAILED" in str(fit.check())
    assert 0.2 < (fit.draws["frequency"] < 0.2).mean() < 0.8


def test_a_seed_fixes_the_draws_and_every_method_has_one_layout():
    y = tz.datasets.load("simulated_tar")[:300]
    first, again, other = (nuts(BOOK_TAR, y, seed=seed).idata for seed in (1, 1, 2))
    assert first.identical(again)
    assert not first.posterior.equals(other.posterior)
    for method in ("exact", "metropolis"):
        idata = quick(BOOK_TAR, y, method=method).idata
        assert idata.groups == first.groups
        assert (idata.posterior.to_dataset() * 0).equals(first.posterior.to_dataset() * 0)


def test_fits_never_leak_through_the_compiled_model():
    data = [ar_series([0.8 - 0.2 * i, 0], 50 + 30 * i, i) * 10**i for i in range(8)]
    alone = [nuts(tz.AR(2), y) for y in data]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda y: nuts(tz.AR(2), y), data))
    for y, first, second in zip(data, alone, together):
        assert first.idata.identical(second.idata)
        assert tz.check(second.idata, tz.AR(2).exact(y)).passed


def test_the_fit_after_an_interrupted_one_works():
    nuts(tz.Sinusoid(), np.cos(T) + noise(200))  # compiled, so that the interrupt meets the sampler
    long = np.cos(np.arange(20_000)) + noise(20_000)
    timer = threading.Timer(1.5, os.kill, [os.getpid(), signal.SIGINT])
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            nuts(tz.Sinusoid(), long, draws=50_000)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, before)
    sound(nuts(tz.Sinusoid(), np.cos(T) + noise(200)))


def test_the_defaults_with_a_progress_bar():
    assert tz.fit(tz.AR(2), lynx(), seed=3).method == "nuts"


def test_the_default_skips_nuts_where_it_would_be_slow():
    fit = quick(tz.TAR(2), noise(10_000), method=None)
    assert fit.method == "exact"
    assert "NUTS would be slow" in str(fit)
