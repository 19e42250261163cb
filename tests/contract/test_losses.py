"""Nothing is lost: to a failed write, a damaged file or an interrupt."""

import datetime as dt
import os
import subprocess
import sys
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from dateutil import relativedelta
from dateutil import tz as zones
from hypothesis import given
from hypothesis import strategies as st

import tszoo as tz
from tests.common import ROOT, ar_series, noise, quick
from tests.registry import CASES, fit_of

unix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits and signals")


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *arguments]
    done = subprocess.run(command, capture_output=True, env=os.environ | environment, cwd=ROOT)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout.decode("cp1252")


ZONES = [
    None,
    "UTC",
    "Asia/Kolkata",
    "dateutil/America/Santiago",
    ZoneInfo("Australia/Lord_Howe"),
    zones.tzutc(),
    zones.tzlocal(),
    zones.tzoffset("Ship", -12_600),
    dt.timezone(dt.timedelta(hours=5), "Head office"),
    dt.timezone(-dt.timedelta(minutes=90)),
]
FREQUENCIES = [
    *["250ms", "h", "D", "B", "W-TUE", "SMS", "BME", "QS-FEB", "YE", "WOM-2WED", "bh", "-1D"],
    pd.offsets.CDay(weekmask="Sun Tue", holidays=["2021-03-14"]),
    pd.offsets.CustomBusinessHour(start="08:00", end="12:00", weekmask="Mon Sat"),
    pd.offsets.CBMonthEnd(holidays=["2021-03-31"]),
    pd.offsets.FY5253Quarter(weekday=5, startingMonth=1, variation="nearest"),
    pd.DateOffset(months=2),
    pd.DateOffset(months=1, day=1, weekday=relativedelta.MO(2)),
]
names = st.one_of(
    st.none(),
    st.text(max_size=8),
    st.integers(),
    st.tuples(st.text(max_size=3), st.tuples(st.integers())),
    st.sampled_from(["time", "chain", "type", "a/b", pd.Timestamp("2020")]),
)


@st.composite
def indexes(draw):
    if draw(st.integers(0, 3)):
        unit = draw(st.sampled_from(["ms", "us", "ns"]))
        start, freq = "2021-03-01 10:00", draw(st.sampled_from(FREQUENCIES))
        index = pd.date_range(
            start, periods=30, freq=freq, tz=draw(st.sampled_from(ZONES)), unit=unit
        )
    else:
        periods = [
            pd.period_range("1659", periods=30, freq=f) for f in ("Y", "Q-MAR", "2M", "W", "h")
        ]
        others = [
            pd.RangeIndex(5, 95, 3),
            pd.Index(np.arange(30) / 4),
            pd.timedelta_range(0, periods=30),
        ]
        index = draw(st.sampled_from([*periods, *others]))
    return index.rename(draw(names))


@given(
    st.sampled_from([tz.AR(2), tz.TAR(1, delay=[1, 2]), tz.Sinusoid(0.1), tz.Regression(ar=1)]),
    indexes(),
    names,
    st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1, max_size=6)
    | st.just("type"),
)
@pytest.mark.filterwarnings("ignore::tszoo.ModelWarning")
def test_whatever_saves_also_loads(tmp_path, model, index, name, column):
    y = pd.Series(ar_series([0.5], 30), index, name=name)
    x, future = None, None
    if isinstance(model, tz.Regression):
        x, future = pd.DataFrame({column: ["a", "b"] * 15}, index), ["b", "a"]
    fit = quick(model, y, x, draws=10)
    fit.idata["predictions"] = fit.forecast(2, future).draws.rename("y").to_dataset()
    fit.save(tmp_path / "fit.nc")
    loaded = tz.load(tmp_path / "fit.nc")
    pd.testing.assert_series_equal(loaded.y, fit.y, check_freq=False)
    pd.testing.assert_frame_equal(*(each.forecast(2, future).summary() for each in (loaded, fit)))
    assert loaded.idata.identical(fit.idata)
    assert (loaded.model, str(loaded)) == (fit.model, str(fit))


def test_a_calendar_that_could_not_be_loaded_is_not_saved(tmp_path):
    class Lunar(pd.DateOffset):
        pass

    fit = quick(
        tz.AR(1), pd.Series(noise(30), pd.date_range("2020", periods=30, freq=Lunar(days=29)))
    )
    with pytest.raises(ValueError, match="cannot save"):
        fit.save(tmp_path / "fit.nc")
    assert not list(tmp_path.iterdir())


def test_damage_anywhere_is_detected(tmp_path):
    fit_of(CASES["ar"]).save(path := tmp_path / "fit.nc")
    whole = path.read_bytes()
    zeroed = (
        whole[:at] + bytes(len(whole[at : at + 4096])) + whole[at + 4096 :]
        for at in range(0, len(whole), 4096)
    )
    flipped = (
        whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(0, len(whole), 997)
    )
    for damaged in (*zeroed, *flipped, whole[:-1]):
        if damaged != whole:
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match="damaged"):
                tz.load(path)


@unix
def test_a_write_that_fails_raises_and_spares_the_old_file(tmp_path):
    quick(tz.AR(1), noise(50), draws=10).save(path := tmp_path / "fit.nc")
    before = path.read_bytes()
    code = """
import resource, sys, tszoo as tz
fit = tz.fit(tz.AR(2), tz.datasets.load("lynx"), method="exact")
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
try:
    fit.save(sys.argv[1])
except OSError as error:
    print(error)
"""
    assert "too large" in python(code, path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


INTERRUPTED = """
import signal, sys, tszoo as tz

class Interrupter:
    def find_spec(self, name, *_):
        if name == "pytensor.link.numba.dispatch.blockwise":
            sys.meta_path.remove(self)
            for _ in range(int(sys.argv[1])):
                signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Interrupter())
for method in "nuts", "nuts", "exact":
    try:
        print(tz.fit(tz.AR(2), tz.datasets.load("lynx"), method=method, progressbar=False).method)
    except (KeyboardInterrupt, RuntimeError) as error:
        print(repr(error))
"""


@pytest.mark.parametrize(("presses", "then"), [("1", "nuts"), ("2", "Restart Python")])
def test_after_an_interrupted_import_a_refit_works_or_says_to_restart(presses, then):
    first, second, third = python(INTERRUPTED, presses).splitlines()
    assert (first, third) == ("KeyboardInterrupt()", "exact")
    assert then in second


@unix
def test_a_cache_that_cannot_be_written_names_its_setting(tmp_path):
    (home := tmp_path / "home").touch()  # a file, which not even root can write beneath
    code = """
import tszoo as tz
y = tz.datasets.load("lynx")
try:
    tz.fit(tz.AR(2), y)
except OSError as error:
    print(error)
"""
    found = python(code, HOME=str(home), PYTENSOR_FLAGS="", XDG_CACHE_HOME=str(tmp_path))
    assert "PYTENSOR_FLAGS=base_compiledir=" in found


def test_everything_prints_under_cp1252():
    code = """
import tszoo as tz
from tests.registry import EXACT
for case in EXACT.values():
    fit = case.fit(draws=50)
    print(fit.model.equation, fit, fit.exact, fit.check(), fit.adequacy())
    print(fit.forecast(1, case.future(1)), case.estimable and case.model.mle(case.y, case.x))
print(tz.TAR(2).evidence(tz.datasets.load("lynx")), tz.datasets.SOURCES)
"""
    assert "4 × 50 draws" in python(code, PYTHONIOENCODING="cp1252")
