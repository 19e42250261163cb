"""What `tz.fit` promises, whatever the family."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import arviz as az
import numpy as np
import pytest

import tszoo as tz
from tests.common import (
    ar_series,
    close,
    lynx,
    noise,
    nuts,
    sound,
)

T = np.arange(1, 201)


def test_models_that_sit_badly_with_the_data_say_so():
    with pytest.warns(tz.ModelWarning, match="press on the stationarity"):
        tz.Regression(ar=1).exact(1.03 ** np.arange(150) + noise(150))
    with pytest.warns(tz.ModelWarning, match="low regime holds 0 rows"):
        tz.TAR(1, threshold=0).exact(lynx())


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


def test_arviz_finds_the_same_diagnostics():
    fit = nuts(tz.AR(2), lynx())
    theirs = az.summary(fit.idata, round_to="none")[["ess_bulk", "ess_tail", "r_hat"]]
    close(fit.summary().loc[theirs.index, list(theirs)], theirs)
    _, found = az.diagnose(fit.idata, return_diagnostics=True, show_diagnostics=False)
    assert found["treedepth"]["total_samples"] == 4000
