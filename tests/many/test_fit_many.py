"""Many series in one call."""

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest

import tszoo as tz
from tests.common import ROOT, ar_series, close, noise

MONTHS = pd.date_range("2010", periods=60, freq="MS")
WIDE = pd.DataFrame({f"shop {j}": 30 + ar_series([0.6], 60, j) for j in range(5)}, MONTHS)
WIDE.iloc[:20, 1] = WIDE.iloc[-7:, 2] = WIDE.iloc[30, 3] = np.nan
LONG = WIDE.rename_axis(index="ds", columns="unique_id").melt(value_name="y", ignore_index=False)
LONG = LONG.dropna().reset_index()
every_model = pytest.mark.parametrize("model", [tz.Auto(), tz.AR(1)], ids=repr)


def many(model, table, **options):
    return tz.fit_many(model, table, **{"seed": 1, "progressbar": False} | options)


def forecasts(fits):
    return fits.forecast(3).summary().sort_index()


@every_model
@pytest.mark.parametrize(
    ("table", "names"),
    [
        (LONG.sample(frac=1, random_state=1), {}),
        (pl.from_pandas(LONG), {}),
        (pl.from_pandas(WIDE.reset_index()), {}),
        (WIDE.iloc[::-1, ::-1], {}),
        (LONG.set_index(["unique_id", "ds"])["y"], {}),
        (
            LONG.set_axis(["t", "k", "v"], axis=1).assign(note="?"),
            {"id": "k", "time": "t", "value": "v"},
        ),
        ({name: own.dropna() for name, own in WIDE.items()}, {}),
    ],
)
def test_any_layout_and_order_gives_the_same(model, table, names):
    found, expected = forecasts(many(model, table, **names)), forecasts(many(model, WIDE))
    assert found.index.tolist() == expected.index.tolist()
    close(found, expected)


def test_a_column_of_years_in_a_wide_table_is_no_series():
    fits = many(tz.AR(1), pd.DataFrame({"Year": range(1951, 2001), "sales": noise(50)}))
    assert fits.forecast(1).summary().index.tolist() == [("sales", 2001)]


def test_each_is_the_fit_of_its_own_series():
    fits = many(tz.AR(1), LONG)
    assert list(fits) == list(WIDE) and fits.failures.empty
    for name, y in WIDE.items():
        exact = tz.AR(1).exact(y.dropna()).marginal("phi[1]")
        found = fits.summary().loc[(name, "phi[1]"), "mean"]
        close(found, exact.mean(), 0, 4 * exact.std() / 1000**0.5)
    assert forecasts(fits).loc["shop 2"].index[0] == MONTHS[-7]
    assert fits["shop 1"].check().passed


def test_streams_differ_by_seed_and_by_series():
    fits = many(tz.Auto(), WIDE)
    assert not forecasts(fits).equals(forecasts(many(tz.Auto(), WIDE, seed=2)))
    first, second = (fits.forecast(1, seed=3)[name].paths[:, 0] for name in ("shop 0", "shop 4"))
    assert abs(np.corrcoef(first, second)[0, 1]) < 4 / 1000**0.5


@every_model
def test_a_bad_series_stops_nothing(model):
    with pytest.warns(tz.ModelWarning, match="2 series could not"):
        fits = many(model, WIDE.assign(empty=np.nan, text="n/a"))
    assert fits.failures.index.tolist() == ["empty", "text"] and "n/a" in fits.failures["text"]
    assert forecasts(fits).equals(forecasts(many(model, WIDE)))
    with pytest.raises(KeyError, match="could not be fitted"):
        fits["text"]


def test_regressors_come_from_named_columns():
    table = LONG.assign(price=noise(len(LONG)), y=lambda own: own["y"] / 10 + 5 * own["price"])
    last = table.groupby("unique_id").tail(2)
    fits = many(tz.Auto(), table.drop(last.index), x="price")
    with pytest.warns(tz.ModelWarning, match="1 series failed"):
        found = fits.forecast(2, last.iloc[2:].drop(columns="y"))
    assert found.failures.index.tolist() == ["shop 0"]
    close(found.summary()["median"], last["y"].iloc[2:], 0, 0.6)


@pytest.mark.slow
@every_model
def test_workers_change_nothing(model):
    assert forecasts(many(model, LONG, n_jobs=2)).equals(forecasts(many(model, LONG)))


@pytest.mark.slow
@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_a_dask_cluster_does_the_work():
    from distributed import Client

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with Client(n_workers=2, **options) as client, joblib.parallel_config(backend="dask"):
        found = forecasts(many(tz.Auto(), LONG, n_jobs=-1))
        assert any(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert found.equals(forecasts(many(tz.Auto(), LONG)))


@pytest.mark.filterwarnings("ignore::tszoo.ModelWarning")
@pytest.mark.parametrize("model", [tz.Auto(), tz.TAR(1), tz.DLM(), tz.Breaks()], ids=repr)
def test_they_are_saved(model, tmp_path):
    fits = many(model, {("a", 1): WIDE["shop 3"], 7: noise(40), "<b>": []}, draws=50)
    fits.save(tmp_path / "many.nc")
    loaded = tz.load(tmp_path / "many.nc")
    assert str(loaded) == str(fits) and loaded.failures.equals(fits.failures)
    assert loaded.summary().equals(fits.summary())
    assert loaded.forecast(2)["a", 1].draws.equals(fits.forecast(2)["a", 1].draws)
    assert "<b>'" not in loaded._repr_html_()


def test_a_file_of_format_2_opens():
    loaded = tz.load(ROOT / "tests" / "saved" / "format2_many.nc")
    assert list(loaded) == ["lynx", "nile"]
    assert loaded["nile"].y.equals(tz.datasets.load("nile").astype(float))
    assert loaded["nile"].check().passed


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (LONG.rename(columns={"y": "sales"}), {}, "no column 'y'"),
        (LONG.rename(columns={"unique_id": "shop"}), {}, "If it is long"),
        (LONG.drop(columns="ds"), {}, "time="),
        (WIDE, {"x": "price"}, "long table"),
        (WIDE, {"n_jobs": 0}, "n_jobs"),
        (WIDE["shop 0"], {}, "wide or long"),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(ValueError, match=message):
        many(tz.AR(1), table, **options)
