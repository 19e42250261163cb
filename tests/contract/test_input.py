"""Data as people hold it."""

import io
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

import tszoo as tz
from tests.common import ar_series, close, noise, quick, same_draws
from tests.registry import EXACT

Y = np.round(8 * ar_series([0.6], 60))
MODELS = [case.model for case in EXACT.values()]
MONTHS = pd.date_range("2001-01", periods=63, freq="MS")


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
        xr.DataArray(Y, {"t": MONTHS[:60]}),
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
    exact = getattr(model, "likelihood", None) == "exact"
    if message == "too few points" and exact and model.prior:  # two rows are enough for its laws
        model = replace(model, prior=None)
    # Smoothing's default prior is proper, so two rows have a posterior, but no estimate.
    short = message == "too few points" and isinstance(model, tz.ETS)
    with pytest.raises(ValueError, match=message):
        model.mle(y) if short else tz.fit(model, y)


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
    y = pd.Series(Y, MONTHS[:60])
    x = pd.DataFrame({"rain": noise(60, 1), "sun, hours": noise(60, 2)}, y.index)
    fit = quick(tz.Regression(ar=1), y, x)
    assert list(fit.summary().index[1:3]) == ["beta[rain]", "beta[sun, hours]"]
    same_draws(quick(tz.Regression(ar=1), y, x.sample(frac=1, random_state=1)), fit)
    same_draws(quick(tz.Regression(ar=1), y[::-1], pl.from_pandas(x[::-1])), fit)
    future = pd.DataFrame({"sun, hours": [1, 2, 3], "rain": [4, 5, 6]}, MONTHS[60:])
    close(fit.forecast(3, future[::-1]).draws, fit.forecast(3, [[4, 1], [5, 2], [6, 3]]).draws)
    for bad, message in [
        (x[1:], "mismatched rows: x has none for 2001-01-01"),
        (pd.concat([x, future]), "mismatched rows: y has none for 2006-01-01"),
        (x.to_numpy()[1:], "x has 59, y has 60"),
        (x.assign(rain=x["rain"].mask(x.index == "2002-03-01")), "NaN.*'rain' at 2002-03-01"),
        (x.assign(town="Leeds"), "'town' holds text or categories with 1 level"),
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


def csv(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


DATED = "".join(f"{month:%Y-%m-%d},{value}\n" for month, value in zip(MONTHS, Y))
UNDATED = "".join(f"{value},\n" for value in Y)
TABLES = {
    "pandas": lambda: csv("month,level\n" + DATED),
    "parsed": lambda: csv("month,level\n" + DATED, parse_dates=["month"]),
    "value first, newest first": lambda: csv("month,level\n" + DATED).iloc[::-1, ::-1],
    "periods": lambda: pd.DataFrame({"month": MONTHS[:60].to_period(), "level": Y}),
    "arrow": lambda: csv("month,level\n" + DATED, engine="pyarrow", dtype_backend="pyarrow"),
    "polars": lambda: pl.read_csv(io.StringIO("month,level\n" + DATED)),
    "polars dates": lambda: pl.read_csv(io.StringIO("month,level\n" + DATED), try_parse_dates=True),
    "blank rows": lambda: csv("month,level\n" + DATED + ",\n" * 12),
    "blank rows, indexed": lambda: csv("month,level\n" + DATED + ",\n" * 12, index_col=0),
    "blank rows, polars": lambda: pl.read_csv(io.StringIO("month,level\n" + DATED + ",\n" * 12)),
    "a blank column": lambda: csv("month,level,\n" + DATED.replace("\n", ",\n")),
}


@pytest.mark.parametrize("table", TABLES.values(), ids=list(TABLES))
def test_a_date_column_and_a_value_column_are_a_dated_series(table):
    fit = quick(tz.AR(2), table())
    same_draws(fit, quick(tz.AR(2), Y))
    assert (fit.y.name, fit.y.index.name) == ("level", "month")
    assert str(fit.forecast(1).summary().index[0]).startswith("2006-01")


def test_a_column_of_years_dates_a_table():
    table = pd.DataFrame({"Year": np.r_[1901:1961, [np.nan] * 3], "n": np.r_[Y, [np.nan] * 3]})
    assert list(quick(tz.AR(1), table).forecast(1).summary().index) == [1961]


def test_blank_rows_at_the_end_are_no_gap_but_dated_ones_are():
    fit, want = quick(tz.AR(2), csv("level,\n" + UNDATED + ",\n" * 12)), quick(tz.AR(2), Y)
    close(fit.forecast(2).draws, want.forecast(2).draws)
    assert "12 blank rows left out" in str(fit)
    for y in (csv("month,level\n" + DATED + "2006-01-01,\n"), np.r_[Y, np.nan]):
        close(quick(tz.AR(2), y).forecast(1).draws[..., 0], want.forecast(2).draws[..., 1])


def test_a_date_column_in_x_aligns_it():
    table = pd.DataFrame({"month": MONTHS[:60], "level": Y, "rain": noise(60, 1)})
    model, future = tz.Regression(), pd.DataFrame({"month": MONTHS[:59:-1], "rain": [3, 2, 1]})
    want, shuffled = (
        quick(model, Y, table[["rain"]].to_numpy()),
        table.sample(frac=1, random_state=0),
    )
    blanks = pd.concat([table, table[:3].mask(table[:3].notna())], ignore_index=True)
    for y, x in [
        (table[["month", "level"]], shuffled[["month", "rain"]].reset_index(drop=True)),
        (table.set_index("month")["level"], pl.from_pandas(shuffled[["rain", "month"]])),
        (shuffled[["month", "level"]], table[["rain"]]),
        (shuffled["level"], shuffled[["month", "rain"]]),
        (Y[::-1], table[["month", "rain"]][::-1].astype({"month": str})),
        (blanks[["month", "level"]], blanks[["rain"]]),
        (blanks["level"], blanks[["month", "rain"]]),
        (table.set_index("month")["level"].to_period(), table[["month", "rain"]]),
        (table[["month", "level"]], table.set_index(MONTHS[:60] + pd.offsets.MonthEnd())["rain"]),
    ]:
        fit = quick(model, y, x)
        close(fit.draws["beta[rain]"], want.draws["beta[x1]"])
        close(fit.forecast(3, future).draws, want.forecast(3, [1, 2, 3]).draws)


QUARTER = np.arange(60) % 4 + 1


@pytest.mark.parametrize(
    "column",
    [
        pd.Categorical(QUARTER),
        [f"Q{q}" for q in QUARTER],
        pl.Series(map(str, QUARTER)).cast(pl.Categorical),
    ],
    ids=["categorical", "text", "polars"],
)
def test_categories_become_dummies(column, tmp_path):
    y, table = (
        np.array([0, 6, -3, 2])[QUARTER - 1] + noise(60),
        pl if hasattr(column, "cast") else pd,
    )
    fit = quick(tz.Regression(), y, table.DataFrame({"quarter": column, "rain": noise(60, 1)}))
    same = quick(tz.Regression(), y, np.c_[QUARTER[:, None] == [2, 3, 4], noise(60, 1)])
    assert list(fit.draws)[1:-1] == [*(f"beta[quarter={q}]" for q in column[1:4]), "beta[rain]"]
    fit.save(tmp_path / "fit.nc")
    for each in (fit, tz.load(tmp_path / "fit.nc")):
        found = each.forecast(2, pd.DataFrame({"rain": 1, "quarter": [column[2], column[0]]}))
        close(found.draws, same.forecast(2, [[0, 1, 0, 1], [0, 0, 0, 1]]).draws)
        with pytest.raises(ValueError, match="new level 'Q5' in 'quarter'"):
            each.forecast(1, pd.DataFrame({"rain": [1], "quarter": "Q5"}))


def test_with_no_intercept_a_category_keeps_every_level():
    x = pd.DataFrame({"type": pd.Categorical(QUARTER, [9, 4, 3, 2, 1])})
    close(tz.Regression(intercept=False).mle(Y, x).params[:4], Y.reshape(-1, 4).mean(0)[::-1])


@pytest.mark.parametrize("odd", ["1,5", "n/a", "-"])
def test_a_miswritten_number_does_not_make_a_category(odd):
    with pytest.raises(ValueError, match=f"not a number: '{odd}' at 59"):
        tz.fit(tz.Regression(), Y, pd.DataFrame({"rain": [*map(str, QUARTER[1:]), odd]}))


def test_a_future_table_is_read_by_name_after_a_fit_to_an_array():
    fit = quick(tz.Regression(), Y, np.c_[noise(60, 1), noise(60, 2)])
    found = fit.forecast(1, pd.DataFrame({"x2": [7], "x1": [3]}))
    close(found.draws, fit.forecast(1, [[3, 7]]).draws)


@pytest.mark.parametrize("model", [tz.AR(1), tz.TAR(1)], ids=repr)
def test_a_constant_lag_is_blamed_on_y(model):
    with pytest.raises(ValueError, match=r"^y varies too little.*constant"):
        tz.fit(model, np.r_[np.ones(24), 5])
    with pytest.raises(ValueError, match=r"^y varies too little.*zero throughout"):
        tz.fit(model, np.r_[np.zeros(24), 5])


def test_a_column_of_years_aligns_x_too():
    y = pd.DataFrame({"year": range(1901, 1961), "level": Y})
    x = pd.DataFrame({"year": range(1960, 1900, -1), "rain": noise(60, 1)[::-1]})
    fit, want = quick(tz.Regression(), y, x), quick(tz.Regression(), Y, noise(60, 1))
    future = pd.DataFrame({"year": [1962, 1961], "rain": [10, 0]})
    close(fit.forecast(2, future).draws, want.forecast(2, [0, 10]).draws)
    close(tz.Regression().mle(y, x[["year"]]).params["beta[year]"], np.polyfit(y["year"], Y, 1)[0])
    with pytest.raises(ValueError, match="x has none for 1901"):
        tz.fit(tz.Regression(), y, x.assign(year=x["year"] + 5))


def test_the_rest_of_a_table_is_the_future_of_its_start():
    table = pd.DataFrame({"month": MONTHS[:60], "level": Y, "rain": noise(60, 1)})
    fit = quick(tz.Regression(), table[["month", "level"]][:57], table[["rain"]][:57])
    close(fit.forecast(3, table[["rain"]][57:]).draws, fit.forecast(3, noise(60, 1)[57:]).draws)


def test_numbers_with_units_do_not_make_a_category():
    with pytest.raises(ValueError, match=r"not a number: '1\.5 kg'"):
        tz.fit(tz.Regression(), Y, pd.DataFrame({"load": [f"{q}.5 kg" for q in QUARTER]}))


def test_times_that_count_from_zero_are_not_taken_for_row_numbers():
    table = pd.DataFrame({"t": range(60), "level": Y, "rain": noise(60, 1)})
    table = table.sample(frac=1, random_state=0).reset_index(drop=True).sort_values("t")
    found = tz.Regression().mle(table[["t", "level"]], table[["t", "rain"]])
    close(found.params["beta[rain]"], np.polyfit(noise(60, 1), Y, 1)[0])
