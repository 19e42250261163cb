"""Saved and pickled fits."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from distributed import Client, LocalCluster

import tszoo as tz
from tests.common import BOOK_TAR, ROOT, ar_series, close, lynx, noise, nuts, quick
from tests.registry import CASES, every_case, fit_of, rising

SAVED = ROOT / "tests" / "saved"
EXPECTED = json.loads((SAVED / "expected.json").read_text(encoding="utf-8"))
Y = CASES["ar, some lags"].y


def results(fit):
    future = None if fit.bound.data.x is None else np.ones(3)
    return (
        fit.summary(),
        fit.check().table,
        fit.forecast(3, future, seed=1).summary(),
        fit.y.to_frame(),
    )


def same_results(first, second):
    for a, b in zip(first, second, strict=True):
        pd.testing.assert_frame_equal(a, b, check_exact=True)


def reopened(path):
    return tz.load(path, **({"partition": rising} if "partition" in path.name else {}))


@pytest.mark.slow
def test_a_new_process_gets_identical_results(tmp_path):
    fits = {name.replace(",", ""): fit_of(case) for name, case in CASES.items()}
    fits["nuts"] = nuts(tz.TAR(2, delay=2), lynx())
    fits["metropolis"] = quick(
        BOOK_TAR, tz.datasets.load("simulated_tar"), method="metropolis", draws=200
    )
    for name, fit in fits.items():
        fit.save(tmp_path / name)
    code = (
        f"import pathlib, pickle, sys; from {__name__} import reopened, results\n"
        "fits = {path.name: reopened(path) for path in pathlib.Path(sys.argv[1]).iterdir()}\n"
        "found = {k: (type(f), f.model, str(f), f.check().audit.spreads.keys() | set(), results(f))"
        " for k, f in fits.items()}\n"
        "sys.stdout.buffer.write(pickle.dumps(found))"
    )
    found = pickle.loads(subprocess.check_output([sys.executable, "-c", code, tmp_path], cwd=ROOT))
    for name, fit in fits.items():
        *about, tables = found[name]
        assert about == [type(fit), fit.model, str(fit), set(fit.check().audit.spreads)]
        same_results(tables, results(fit))


def test_added_groups_and_a_failed_verdict_are_saved_and_plain_arviz_opens_the_file(tmp_path):
    import arviz as az

    t = np.arange(200)
    fit = quick(
        tz.Sinusoid(ar=0), np.cos(0.2 * np.pi * t) + np.cos(0.6 * np.pi * t), method=None, draws=200
    )
    fit.add_groups()
    fit.save(path := tmp_path / "fit.nc")
    loaded = tz.load(path)
    assert loaded.idata.identical(fit.idata)
    assert str(loaded.rejected) == str(fit.rejected)
    assert not loaded.rejected.passed
    loaded.save(path)
    with az.from_netcdf(path) as plain:
        close(az.summary(plain)["mean"], fit.summary()["mean"])


def test_a_failed_save_leaves_the_earlier_file_whole(tmp_path):
    fit = quick(tz.AR(1), Y)
    fit.save(path := tmp_path / "fit.nc")
    before = path.read_bytes()
    fit.idata["notes"] = xr.Dataset({"unsavable": ("item", np.array([{}, 1], dtype=object))})
    with pytest.raises(ValueError, match="unsavable"):
        fit.save(path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_truncated_foreign_and_newer_files(tmp_path):
    fit = quick(tz.AR(1), noise(50))
    fit.save(path := tmp_path / "fit.nc")
    whole, tree = path.read_bytes(), xr.load_datatree(path)
    tree.attrs["tszoo_format"] += 1
    for write, message in [
        (lambda: path.write_bytes(whole[: len(whole) // 2]), "truncated"),
        (lambda: path.write_text("year,lynx"), "not a NetCDF file"),
        (lambda: fit.idata.to_netcdf(path), "not a tszoo fit"),
        (lambda: tree.to_netcdf(path), "newer tszoo"),
    ]:
        write()
        with pytest.raises(ValueError, match=message):
            tz.load(path)


def test_a_partition_is_recorded_and_can_be_given_again(tmp_path):
    fit = quick(tz.TAR(2, partition=rising), lynx())
    fit.save(path := tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(tz.load(path).check().table, fit.check().table)
    with pytest.raises(ValueError, match="partition=your_function"):
        tz.load(path).forecast(2)
    same_results(results(tz.load(path, partition=rising)), results(fit))
    with pytest.raises(ValueError, match="not the one"):
        tz.load(path, partition=lambda last: last[0] > 3)


def test_a_format_1_file_opens_whole():
    fit = tz.load(SAVED / "format1.nc")
    assert fit.model == tz.Regression(
        ar=1, prior=tz.priors.Independent(0, 1000, tz.priors.HalfNormal(2))
    )
    level = tz.datasets.load("lake_huron")
    close(fit.y, level.mask(level.index == 1900))
    assert (fit.method, fit.idata.posterior.sizes["draw"]) == ("nuts", 100)
    assert list(fit.summary().index) == ["intercept", "beta[trend]", "phi[1]", "v"]
    assert fit.check().passed
    assert list(fit.forecast(2, [53, 54]).summary().index.astype(str)) == ["1973", "1974"]


def test_a_format_2_file_keeps_its_calendar_and_levels():
    future = tz.load(SAVED / "format2_regression.nc").forecast(5, ["sale"] * 5).summary().index
    assert list(future) == list(
        pd.date_range("2024-03-25", "2024-03-31", tz="Asia/Jerusalem").delete([4, 5])
    )


def test_a_format_2_file_keeps_its_laws_and_its_noise():
    fit = tz.load(SAVED / "format2_laws.nc")
    prior = {"phi": pm.Truncated.dist(pm.Laplace.dist(0.5, 1), 0), "v": pm.HalfCauchy.dist(2) ** 2}
    assert fit.model == tz.Regression(ar=1, noise="t", prior=prior)
    assert "nu ~ Gamma(2, 0.1)" in fit.prior
    assert fit.check().passed


def test_a_format_2_file_keeps_its_seasons_and_its_transform():
    fit = tz.load(SAVED / "format2_arima.nc")
    assert fit.model == tz.ARIMA((0, 1, [1, 3]), seasonal=(0, 1, 1, 12), transform="log")
    assert 430 < fit.forecast(1).summary()["median"].item() < 470
    assert fit.check().passed


def test_saved_breaks_open():
    fit = tz.load(SAVED / "format2_breaks.nc")
    assert fit.model == tz.Breaks(1, changes="coefficients", transform="log")
    assert fit.break_probabilities().idxmax() == 1899
    assert fit.check().passed


def test_saved_cycles_open_with_their_uneven_times_and_errors():
    fit = tz.load(SAVED / "format2_cycles.nc")
    assert fit.y.equals(tz.datasets.load("ice_core").iloc[::16])
    assert (fit.bound.data.series.sd == 2).all()
    assert fit.prior.endswith("log(timescale) ~ N(log(11.29), 2.5²)")
    assert fit.check().passed


def test_a_sinusoid_that_was_saved_in_white_noise_keeps_it():
    fit = tz.load(SAVED / "format1_sinusoid.nc")
    assert fit.model.ar == 0
    assert "phi[1]" not in fit.update([fit.y.iloc[-1]], method="exact").draws


def test_a_saved_dlm_opens():
    fit = tz.load(SAVED / "format2_dlm.nc")
    assert fit.model.discount == (("trend", tz.priors.Uniform(0.8, 1)),)
    assert list(fit.components()["mean"]) == ["trend", "season", "petrol", "law", "noise"]
    assert fit.check().passed


@pytest.mark.parametrize("name", EXPECTED)
def test_a_saved_fit_keeps_the_defaults_that_it_was_made_under(name, tmp_path):
    """The expected values are what the release that wrote each file said of it."""
    tz.load(SAVED / name).save(tmp_path / name)
    for fit in (tz.load(SAVED / name), tz.load(tmp_path / name)):
        want, summary = EXPECTED[name], fit.exact.summary()
        assert fit.model.prior is None
        assert fit.prior == want["prior"]
        close([fit.exact.log_evidence, *summary["mean"]], [want["log_evidence"], *want["mean"]])
        close(summary["sd"], want["sd"], 1e-6)
        assert fit.check().passed


def test_changing_a_default_changes_no_saved_fit(tmp_path, monkeypatch):
    fits = [fit_of(CASES[name]) for name in ("ar", "tar", "sinusoid, unknown frequency")]
    for fit in fits:
        fit.save(tmp_path / "fit.nc")
        monkeypatch.setattr(type(fit.model), "resolve", lambda *_: 1 / 0)
        assert tz.load(tmp_path / "fit.nc").exact.summary().equals(fit.exact.summary())


@every_case
def test_fits_pickle(case):
    same_results(results(pickle.loads(pickle.dumps(fit_of(case)))), results(fit_of(case)))


@pytest.mark.slow
@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_many_series_on_a_local_dask_cluster():
    data = [ar_series([0.5, 0.2], 100, seed) for seed in range(3)]
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        fits = client.gather(client.map(tz.fit, [tz.AR(2)] * 3, data, seed=1, progressbar=False))
    for y, fit in zip(data, fits):
        assert fit.idata.identical(nuts(tz.AR(2), y).idata)
