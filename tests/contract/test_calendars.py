"""Time labels: the calendar that they keep, its gaps, and its future."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tszoo as tz
from tests.common import ar_series, noise, quick, same_draws
from tszoo.analytic.data.series import as_series

Y = ar_series([0.6], 60)


def dates(start, freq, **options):
    return pd.date_range(start, periods=63, freq=freq, **options)


def week(days, start="2024-01-01"):
    return pd.bdate_range(start, periods=63, freq="C", weekmask=days)


MONTHS, WORKING = dates("2001-01", "MS"), dates("2024-01-02", "B")
INDEXES = {
    "years": (pd.Index(np.arange(1875, 1938), name="year"), "steps of 1"),
    "every fifth year": (pd.Index(np.arange(1700, 2015, 5)), "steps of 5"),
    "decimal years": (pd.Index(1950 + np.arange(63) / 12), "steps of 0.0833"),
    "month starts": (MONTHS, "months"),
    "month ends": (dates("2001-01", "ME"), "months"),
    "business month ends": (dates("2001-01", "BME"), "months"),
    "mid-months": (MONTHS + pd.Timedelta(days=14, hours=12), "months"),
    "the 30th": (pd.DatetimeIndex([m + pd.DateOffset(day=30) for m in MONTHS]), "months"),
    "third Fridays": (dates("2001-01", "WOM-3FRI"), "months"),
    "half-months": (dates("2001-01", "SMS"), "half-months"),
    "half-month ends": (dates("2001-01", "SME"), "half-months"),
    "fiscal quarters": (dates("2001-01", "QE-FEB"), "quarters"),
    "year ends": (dates("1901", "YE"), "years"),
    "before 1678": (dates("1500", "YS", unit="s"), "years"),
    "four weeks": (dates("2001-01-03", "28D"), "every 28 days"),
    "fortnights": (dates("2001-01-03", "14D"), "every 14 days"),
    "weeks": (dates("2001-01-03", "W-WED"), "weeks"),
    "working days": (WORKING, "working days (Mon to Fri)"),
    "Sunday to Thursday": (week("Sun Mon Tue Wed Thu"), "working days (Mon, Tue, Wed, Thu, Sun)"),
    "six days": (week("Mon Tue Wed Thu Fri Sat"), "working days (Mon, Tue, Wed, Thu, Fri, Sat)"),
    "twice a week": (week("Mon Thu"), "working days (Mon, Thu)"),
    "working-day periods": (WORKING.to_period("D"), "working days"),
    "quarters": (pd.period_range("1990Q1", periods=63, freq="Q"), "quarters"),
    "weekly periods": (pd.period_range("2001", periods=63, freq="W"), "weeks"),
    "two-hour periods": (pd.period_range("2001", periods=63, freq="2h"), "steps of 2:00"),
    "periods from 1659": (pd.period_range("1659-01", periods=63, freq="M"), "months"),
    "minutes over a clock change": (
        dates("2024-03-30 20:00", "15min", tz="Europe/Paris"),
        "steps of 0:15:00",
    ),
    "six hours by the clock": (dates("2024-03-25", "6h").tz_localize("Europe/Paris"), "steps of 6"),
    "days over a clock change": (dates("2024-03-01", "D", tz="America/New_York"), "days"),
    "days held in UTC": (dates("2024-03-01", "D", tz="Europe/London").tz_convert("UTC"), "days"),
    "working days held in UTC": (
        dates("2024-03-01", "B", tz="Europe/London").tz_convert("UTC"),
        "working days",
    ),
    "a midnight that never came": (
        dates("2023-07-06", "D").tz_localize("America/Santiago", nonexistent="shift_forward"),
        "days",
    ),
    "a dateutil zone": (dates("2024-10-26", "h", tz="dateutil/Europe/London"), "steps of 1:00"),
    "durations": (pd.to_timedelta(np.arange(63) * 10, "s"), "steps of 0:00:10"),
}


def undeclared(index):
    return pd.Index(list(index), index.dtype, name=index.name)


@pytest.mark.parametrize(("index", "name"), INDEXES.values(), ids=list(INDEXES))
@pytest.mark.parametrize("form", ["declared", "undeclared", "gaps"])
def test_an_index_labels_the_fit_and_continues_in_the_forecast(index, name, form, tmp_path):
    y = pd.Series(Y, index[:60] if form == "declared" else undeclared(index[:60]), name="level")
    y = y.drop(index[[7, 30, 31]]) if form == "gaps" else y
    fit = quick(tz.AR(2), y, draws=50)
    same_draws(fit, quick(tz.AR(2), y.reindex(index[:60]).to_numpy(), draws=50))
    assert fit.fitted().index[0] == index[2]
    fit.save(tmp_path / "fit.nc")
    for each in (fit, tz.load(tmp_path / "fit.nc")):
        assert f"\nCalendar: {name}" in str(each)
        future = list(each.forecast(3).summary().index)
        assert future == (pytest.approx if index.dtype.kind == "f" else list)(list(index[60:]))
        pd.testing.assert_series_equal(each.y, fit.y)
        assert each.idata.identical(fit.idata)


def moved(index, by, rows):
    return index + pd.Timedelta(by) * np.isin(np.arange(63), rows).astype(int)


HERTZ = pd.Timestamp("2024") + pd.to_timedelta(np.arange(63) / 30, "s")
LATE = {
    "month ends moved by holidays": (dates("2001", "BME"), "-2D", [3, 15, 59]),
    "a month end moved into the next": (dates("2001", "ME"), "2D", [0, 11, 40]),
    "a quarter a fortnight late": (dates("2001", "QS"), "15D", [0, 5]),
    "a year three weeks early": (dates("1901", "YS"), "-21D", [0, 30]),
    "a week moved by a day": (dates("2001", "W-MON"), "1D", [0, 20, 59]),
    "a Monday moved to Tuesday": (week("Mon Thu"), "1D", [10, 58]),
    "a stamp a second late": (dates("2001", "min"), "1s", [0, 9, 59]),
    "a day read late": (dates("2001-01-01 07:00", "D"), "3h", [4, 5, 59]),
    "an early close": (WORKING + pd.Timedelta("16h"), "-3h", [20, 59]),
}


@pytest.mark.parametrize(("clean", "by", "rows"), LATE.values(), ids=list(LATE))
def test_lateness_well_under_a_step_does_not_matter(clean, by, rows):
    index = undeclared(moved(clean, by, rows))
    series = as_series(pd.Series(Y, index[:60]).drop(index[25]))
    assert np.flatnonzero(~series.observed).tolist() == [25]
    assert list(series.index) == list(index[:60])
    assert list(series.timeline.future(3)) == list(clean[60:])


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_thirty_hertz(unit):
    series = as_series(
        pd.Series(Y, HERTZ[:60].round(unit).as_unit(unit)).drop(HERTZ.round(unit)[9])
    )
    assert np.flatnonzero(~series.observed).tolist() == [9]
    assert np.abs(series.timeline.future(3) - HERTZ[60:]).max() <= pd.Timedelta("1ms")


@given(
    st.sampled_from(["s", "5min", "h", "D", "W", "MS", "ME", "QS", "YS"]),
    st.floats(0, 0.12),
    st.sets(st.integers(1, 58), max_size=15),
    st.integers(0, 1000),
)
def test_any_jitter_and_gaps_leave_each_value_in_its_slot(freq, jitter, gaps, seed):
    clean = pd.date_range("1950-03-07", periods=60, freq=freq)
    late = (clean[1] - clean[0]) * np.random.default_rng(seed).uniform(-jitter, jitter, 60)
    y = pd.Series(Y, clean + pd.to_timedelta(late)).iloc[np.setdiff1d(range(60), list(gaps))]
    want = np.where(np.isin(range(60), list(gaps)), np.nan, Y)
    np.testing.assert_array_equal(as_series(y).values, want)


@pytest.mark.parametrize("kind", ["numbers", "dates", "durations"])
@pytest.mark.parametrize("seed", range(12))
def test_truly_uneven_times_are_refused_with_safe_advice(kind, seed):
    rng = np.random.default_rng(seed)
    apart = [rng.exponential(size=60), rng.uniform(0.5, 1.5, 60), rng.uniform(1, 3, 60)][seed % 3]
    times = apart.cumsum() * [1, 7, 30, 1 / 24][seed % 4]
    index = times if kind == "numbers" else pd.to_timedelta(times, "D")
    index = pd.Timestamp("2001") + index if kind == "dates" else index
    with pytest.raises(ValueError, match=r"no common step: see \d") as error:
        tz.fit(tz.AR(1), pd.Series(Y, index))
    assert "to_numpy" not in str(error.value)


@pytest.mark.parametrize("apart", [[12, 7, 14, 18], [22, 22, 15, 38, 16, 27, 16, 19, 39]])
def test_a_few_uneven_dates_get_no_invented_step(apart):
    index = pd.Timestamp("2020") + pd.to_timedelta(np.cumsum([0, *apart]), "D")
    with pytest.raises(ValueError, match="no common step"):
        as_series(pd.Series(noise(len(index)), index))


def test_thirds_of_a_month_are_continued_as_plain_dates():
    days = pd.date_range("2015", "2016-09-21")
    thirds = days[days.day.isin([1, 11, 21])]
    future = as_series(pd.Series(Y, thirds[:60])).timeline.future(3)
    assert future.is_normalized
    assert np.abs(future - thirds[60:]).max() <= pd.Timedelta(days=2)


def test_a_stray_stamp_is_the_one_named():
    index = dates("2024", "h")[:59].insert(31, pd.Timestamp("2024-01-02 06:30"))
    with pytest.raises(ValueError, match="2024-01-02 06:30"):
        tz.fit(tz.AR(1), pd.Series(Y, index))


def test_one_saturday_is_a_step_of_its_own():
    days = WORKING[:59].union([pd.Timestamp("2024-02-10")])
    fit = quick(tz.AR(3), pd.Series(Y, days))
    same_draws(fit, quick(tz.AR(3), Y))
    assert "Mon to Fri, and 1 on other days" in str(fit)
    assert list(fit.forecast(4).summary().index) == list(WORKING[59:])


def test_a_holiday_is_a_gap_unless_the_frequency_declares_it(tmp_path):
    days = pd.bdate_range("2024-01-02", periods=63, freq="C", holidays=["2024-01-15", "2024-03-28"])
    assert "(1 missing)" in str(quick(tz.AR(1), pd.Series(Y, undeclared(days[:60]))))
    quick(tz.AR(1), pd.Series(Y, days[:60])).save(tmp_path / "fit.nc")
    same_draws(fit := tz.load(tmp_path / "fit.nc"), quick(tz.AR(1), Y))
    assert list(fit.forecast(3).summary().index) == list(days[60:])


def test_a_chance_gap_does_not_take_a_day_out_of_the_week():
    days = dates("2024-01-01", "D")[:12].delete(3)
    assert len(as_series(pd.Series(noise(11), days))) == 12


def test_daily_sums_where_the_clocks_change_at_midnight():
    hours = pd.date_range("2023-08-01", "2023-09-09", freq="h", tz="America/Santiago")
    y = pd.Series(noise(len(hours)), hours).resample("D").sum()[:-6]
    future = quick(tz.AR(1), y).forecast(2).summary().index
    assert list(future.strftime("%d %H:%M")) == ["04 00:00", "05 00:00"]


DAYS, PARIS = dates("2020-01-01", "D"), dates("2024-03-01", "D", tz="Europe/Paris")
TEXT = {
    "ISO": (MONTHS.strftime("%Y-%m-%d"), MONTHS),
    "year and month": (MONTHS.strftime("%Y-%m"), MONTHS),
    "date objects": (MONTHS.date, MONTHS),
    "Jan 2020": (
        MONTHS[4:].append(dates("2006-04", "MS")[:4]).strftime("%b %Y"),
        dates("2001-05", "MS"),
    ),
    "1 Jan 2020": (DAYS.strftime("%d %b %Y").str.lstrip("0"), DAYS),
    "month first": (DAYS.strftime("%m/%d/%Y"), DAYS),
    "day first": (DAYS.strftime("%d.%m.%Y"), DAYS),
    "eight digits": (DAYS.strftime("%Y%m%d"), DAYS),
    "2020Q1": (INDEXES["quarters"][0].astype(str), INDEXES["quarters"][0]),
    "2020 Q1": (INDEXES["quarters"][0].strftime("%Y Q%q"), INDEXES["quarters"][0]),
    "offsets that change": (PARIS.astype(str), PARIS),
    "years": (np.arange(1950, 2013), np.arange(1950, 2013)),
}


@pytest.mark.parametrize(("labels", "meant"), TEXT.values(), ids=list(TEXT))
@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
def test_labels_that_have_one_reading(labels, meant, order):
    series = as_series(pd.Series(Y, labels[:60]).iloc[::order])
    np.testing.assert_array_equal(series.values, Y)
    assert list(series.timeline.future(3)) == list(meant[60:])


def packed(freq, code, start="2016-01-04"):
    return pd.date_range(start, periods=60, freq=freq).strftime(code).astype(int)


@pytest.mark.parametrize(
    "index",
    [
        packed("W", "%G%V"),
        packed("W", "%y%V"),
        packed("W", "%G%V") / 100,
        packed("W", "%G%V").astype(str),
        packed("W", "%Y%m%d"),
        packed("MS", "%Y%m"),
        packed("MS", "%Y%m%d"),
        packed("QS", "%Y%m"),
        packed("D", "%Y%m%d"),
        packed("B", "%m%d"),
        packed("D", "%Y%j", "2016-12-01"),
        packed("h", "%Y%m%d%H"),
        packed("h", "%d%H%M"),
        packed("min", "%H%M", "2016-01-04 09:30"),
        packed("10min", "%H%M"),
        packed("15min", "%H%M"),
        packed("30min", "%d%H%M"),
        packed("s", "%H%M%S", "2016-01-04 09:30:20"),
        20001 + np.arange(60) // 4 * 10 + np.arange(60) % 4,
    ],
    ids=lambda index: f"{index[0]} {index[1]}",
)
def test_packed_codes_never_become_gaps(index):
    with pytest.raises(ValueError, match=r"jumps from .* like packed dates"):
        tz.fit(tz.AR(1), pd.Series(Y, index))


@pytest.mark.parametrize(
    ("index", "message"),
    [
        (DAYS[:59].insert(0, DAYS[0]), "repeats 2020-01-01.*groupby"),
        (np.r_[0:30, 40, 30:39, 41:61], "does not increase: 30 follows 40.*sort_index"),
        (np.arange(60)[::-1], "does not increase"),
        (MONTHS[:60].strftime("%d/%m/%Y"), "'01/02/2001' could have its day or its month first"),
        ([*MONTHS[:59].strftime("%Y-%m"), "Total"], "'Total', in row 59"),
        ([*TEXT["2020Q1"][0][:59], "Total"], "'Total', in row 59"),
        ([*map(str, range(1901, 1960)), "Total"], "'Total', in row 59"),
        (MONTHS[:60].strftime("%b-%y"), "such as 'Jan-01'"),
        (dates("2020", "min")[:60].time, "cannot read y's labels, such as '00:00:00'"),
        ([f"{year}-{year % 100 + 1:02}" for year in range(1930, 1990)], "spans of two years"),
        (pd.to_datetime(MONTHS[:60].strftime("%d/%m/%Y")), "months do when they are read as days"),
        (MONTHS[:59].insert(9, pd.Timestamp("2071-08")), "2071-08-01 00:00:00 lies far from"),
        (MONTHS[:59].insert(59, pd.Timestamp("2005-11-19")), "no common step.*2005-11-19"),
        (pd.MultiIndex.from_product([range(5), range(12)]), "MultiIndex"),
        (np.r_[0:59, 10**12], "spans"),
        (np.r_[0:59, 580], "skips more steps than it holds"),
        (np.r_[0:59, np.nan], "no label in row 59"),
    ],
)
def test_an_ambiguous_index_is_refused(index, message):
    with pytest.raises(ValueError, match=message):
        tz.fit(tz.AR(1), pd.Series(Y, index))
