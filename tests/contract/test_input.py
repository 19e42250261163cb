"""Data as people hold it."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

import tszoo as tz
from tests.common import ar_series, close, noise, quick
from tests.registry import EXACT

Y = np.round(8 * ar_series([0.6], 60))
MODELS = [case.model for case in EXACT.values()]
INDEXES = {
    "years": pd.Index(np.arange(1875, 1938), name="year"),
    "every fifth year": pd.Index(np.arange(1700, 2015, 5)),
    "decimal years": pd.Index(1950 + np.arange(63) / 12),
    "month starts": pd.date_range("2001-01", periods=63, freq="MS"),
    "month ends": pd.date_range("2001-01", periods=63, freq="ME"),
    "business month ends": pd.date_range("2001-01", periods=63, freq="BME"),
    "mid-months": pd.date_range("2001-01", periods=63, freq="MS") + pd.Timedelta(days=14),
    "year ends": pd.date_range("1901", periods=63, freq="YE"),
    "weeks": pd.date_range("2001-01-03", periods=63, freq="W-WED"),
    "working days": pd.bdate_range("2024-01-02", periods=63),
    "working-day periods": pd.bdate_range("2024-01-02", periods=63).to_period("D"),
    "before 1678": pd.date_range("1500", periods=63, freq="YS", unit="s"),
    "quarters": pd.period_range("1990Q1", periods=63, freq="Q"),
    "minutes over a clock change": pd.date_range(
        "2024-03-30 20:00", periods=63, freq="15min", tz="Europe/Paris"
    ),
    "days over a clock change": pd.date_range("2024-03-01", periods=63, tz="America/New_York"),
    "a dateutil zone": pd.date_range(
        "2024-10-26", periods=63, freq="h", tz="dateutil/Europe/London"
    ),
    "durations": pd.to_timedelta(np.arange(63) * 10, "s"),
}
every_index = pytest.mark.parametrize("index", INDEXES.values(), ids=list(INDEXES))


def same_draws(first, second):
    assert first.idata.posterior.equals(second.idata.posterior)


@pytest.mark.parametrize(
    "y",
    [
        list(Y),
        tuple(Y),
        Y.astype(int),
        Y.astype("float32"),
        Y[:, None],
        np.ma.array(Y),
        [Decimal(value) for value in Y],
        pd.DataFrame({"a": Y}),
        pd.Series(Y).astype("Int64"),
        pd.Series(Y, dtype=object),
        pd.Series(Y, dtype="float64[pyarrow]"),
        pl.Series("a", Y),
        pl.DataFrame({"a": Y}),
        xr.DataArray(Y, {"t": INDEXES["month starts"][:60]}),
    ],
    ids=lambda y: type(y).__name__,
)
def test_containers(y):
    same_draws(quick(tz.AR(2), y), quick(tz.AR(2), Y))


def test_each_way_to_mark_a_missing_value():
    missing = np.arange(60) == 20
    holes = [None if gap else int(value) for gap, value in zip(missing, Y)]
    want = quick(tz.AR(2), np.where(missing, np.nan, Y))
    for y in (
        holes,
        np.ma.array(Y, mask=missing),
        pd.Series(holes, dtype="Int64"),
        pl.Series(holes),
        pd.Series(holes).dropna(),
    ):
        same_draws(quick(tz.AR(2), y), want)


@every_index
@pytest.mark.parametrize("gaps", [[], [7, 30, 31]])
def test_an_index_labels_the_fit_and_continues_in_the_forecast(index, gaps, tmp_path):
    y = pd.Series(Y, index[:60], name="level")
    y = (
        y.iloc[np.delete(np.arange(60), gaps)]
        if gaps
        else y.set_axis(pd.Index(list(y.index), name=index.name))
    )
    fit = quick(tz.AR(2), y, draws=50)
    same_draws(fit, quick(tz.AR(2), np.where(np.isin(np.arange(60), gaps), np.nan, Y), draws=50))
    assert fit.fitted().index[0] == index[2]
    fit.save(tmp_path / "fit.nc")
    for each in (fit, tz.load(tmp_path / "fit.nc")):
        future = each.forecast(3).summary().index
        assert list(future) == (
            pytest.approx(list(index[60:])) if index.dtype.kind == "f" else list(index[60:])
        )
        pd.testing.assert_series_equal(each.y, fit.y)
        assert each.idata.identical(fit.idata)


def test_iso_strings_dates_and_newest_first():
    months = INDEXES["month starts"]
    want = quick(tz.AR(2), Y)
    for labels in (months.strftime("%Y-%m-%d"), months.strftime("%Y-%m"), months.date):
        for y in (pd.Series(Y, labels[:60]), pd.Series(Y, labels[:60])[::-1]):
            same_draws(fit := quick(tz.AR(2), y), want)
            assert list(fit.forecast(3).summary().index) == list(months[60:])


def test_a_custom_week_forecasts_the_same_dates_after_saving(tmp_path):
    days = pd.bdate_range("2020", periods=60, freq="C", weekmask="Sun Mon Tue Wed Thu")
    fit = quick(tz.AR(1), pd.Series(Y, days))
    fit.save(tmp_path / "fit.nc")
    assert tz.load(tmp_path / "fit.nc").forecast(7).draws.identical(fit.forecast(7).draws)


def test_a_holiday_is_a_gap_and_a_weekend_is_not():
    days = pd.bdate_range("2024-01-02", periods=60, freq="C", holidays=["2024-01-15"])
    assert "58 rows used of 61 (1 missing)" in str(quick(tz.AR(1), pd.Series(Y, days)))


@pytest.mark.parametrize(
    ("index", "message"),
    [
        (
            pd.to_datetime(["2001-01-01", *pd.date_range("2001", periods=59)]),
            "repeats 2001-01-01.*groupby",
        ),
        (
            pd.Timestamp("2001") + pd.to_timedelta(np.cumsum(np.arange(60) % 7 * 3 + 2), "D"),
            "no common step: see 2001",
        ),
        (np.r_[0:30, 40, 30:39, 41:61], "does not increase: 30 follows 40.*sort_index"),
        (np.arange(60)[::-1], "does not increase"),
        (
            [f"{day % 28 + 1:02}/02/{2000 + day}" for day in range(60)],
            "not numbers or ISO dates.*format",
        ),
        (pd.MultiIndex.from_product([range(5), range(12)]), "MultiIndex"),
        (np.r_[0:59, 10**12], "spans"),
        (200001 + np.arange(60) // 12 * 100 + np.arange(60) % 12, "from 200012 to 200101.*dates"),
        (np.r_[0:59, np.nan], "no label in row 59"),
    ],
)
def test_an_ambiguous_index_is_refused(index, message):
    with pytest.raises(ValueError, match=message):
        tz.fit(tz.AR(1), pd.Series(Y, index))


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.full(50, 3.3), "constant"),
        (Y[:2], "too few points"),
        ([], "too few points"),
        (np.full(50, np.nan), "missing"),
        ([*Y, np.inf], "infinite value, inf, at row 60"),
        ([*Y, -np.inf], "infinite"),
        (["1,5", *Y], "text.*'1,5'"),
        (pd.DataFrame({"a": Y, "b": Y}), "2 columns"),
        (Y + 1j, "real numbers"),
        (Y * 1e200, "rescale"),
        ("lynx", "must be an array"),
        (None, "must be an array"),
    ],
)
def test_a_bad_series_is_refused(model, y, message):
    with pytest.raises(ValueError, match=message):
        tz.fit(model, y)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (tz.AR(1), np.arange(50)),
        (tz.AR(2), 0.9 ** np.arange(50)),
        (tz.AR(1, likelihood="exact"), 0.9 ** np.arange(50)),
        (tz.Sinusoid(0.1), np.cos(0.2 * np.pi * np.arange(50))),
        (tz.Sinusoid(), np.cos(0.7 * np.arange(50))),
        (tz.Regression(ar=2), np.cos(0.7 * np.arange(50))),
        (tz.TAR(1), np.arange(80) * 0.618034 % 1),
    ],
    ids=lambda value: repr(value)[:28],
)
def test_a_perfect_fit_is_refused(model, y):
    with pytest.raises(ValueError, match="perfect fit"):
        tz.fit(model, y)


def test_regressors_are_matched_by_index_and_named_by_column():
    y = pd.Series(Y, INDEXES["month starts"][:60])
    x = pd.DataFrame({"rain": noise(60, 1), "sun, hours": noise(60, 2)}, y.index)
    fit = quick(tz.Regression(ar=1), y, x)
    assert list(fit.summary().index[1:3]) == ["beta[rain]", "beta[sun, hours]"]
    same_draws(quick(tz.Regression(ar=1), y, x.sample(frac=1, random_state=1)), fit)
    same_draws(quick(tz.Regression(ar=1), y[::-1], pl.from_pandas(x[::-1])), fit)
    future = pd.DataFrame(
        {"sun, hours": [1, 2, 3], "rain": [4, 5, 6]}, INDEXES["month starts"][60:]
    )
    close(fit.forecast(3, future[::-1]).draws, fit.forecast(3, [[4, 1], [5, 2], [6, 3]]).draws)
    for bad, message in [
        (x[1:], "mismatched rows: x has none for 2001-01-01"),
        (pd.concat([x, future]), "mismatched rows: y has none for 2006-01-01"),
        (x.to_numpy()[1:], "x has 59, y has 60"),
        (x.assign(rain=x["rain"].mask(x.index == "2002-03-01")), "NaN.*'rain' at 2002-03-01"),
        (x.assign(town="Leeds"), "'town' holds text"),
    ]:
        with pytest.raises(ValueError, match=message):
            tz.fit(tz.Regression(ar=1), y, bad)
    for bad, message in [
        (None, "needs future values of x"),
        (future[:2], "no row for 2006-03"),
        (future[["rain"]], "lacks"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit.forecast(3, bad)
