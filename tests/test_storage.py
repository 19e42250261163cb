"""Saved and pickled fits."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client, LocalCluster

import tszoo as tz
from tests.common import BOOK_TAR, ar_series, close, lynx, noise, nuts, quick
from tests.test_workflow import FAMILIES, Y

X = pd.DataFrame({"a/b <i>$": noise(80, 1)}, Y.index)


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


def test_a_new_process_gets_identical_results(tmp_path):
    fits = [quick(model, Y, draws=50) for model in FAMILIES]
    fits += [quick(tz.Regression(ar=1), Y, X), quick(tz.TAR(1), Y, X), nuts(tz.AR(2), lynx())]
    fits.append(quick(BOOK_TAR, tz.datasets.load("simulated_tar"), method="metropolis", draws=200))
    for i, fit in enumerate(fits):
        fit.save(tmp_path / f"{i:02}.nc")
    code = (
        "import pathlib, pickle, sys, tszoo as tz; from tests.test_storage import results\n"
        "fits = map(tz.load, sorted(pathlib.Path(sys.argv[1]).iterdir()))\n"
        "sys.stdout.buffer.write(pickle.dumps([(f.model, str(f), results(f)) for f in fits]))"
    )
    root = Path(__file__).parent.parent
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path], cwd=root)
    for fit, (model, text, found) in zip(fits, pickle.loads(output), strict=True):
        assert (model, text) == (fit.model, str(fit))
        same_results(found, results(fit))


def test_added_groups_and_a_failed_verdict_are_saved_and_plain_arviz_opens_the_file(tmp_path):
    import arviz as az

    t = np.arange(200)
    fit = quick(
        tz.Sinusoid(), np.cos(0.2 * np.pi * t) + np.cos(0.6 * np.pi * t), method=None, draws=200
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
    def rising(last):
        return last[0] > last[1]

    fit = quick(tz.TAR(2, partition=rising), lynx())
    fit.save(path := tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(tz.load(path).check().table, fit.check().table)
    with pytest.raises(ValueError, match="partition=your_function"):
        tz.load(path).forecast(2)
    same_results(results(tz.load(path, partition=rising)), results(fit))
    with pytest.raises(ValueError, match="not the one"):
        tz.load(path, partition=lambda last: last[0] > 3)


def test_a_format_1_file_opens_whole():
    fit = tz.load(Path(__file__).parent / "saved" / "format1.nc")
    assert fit.model == tz.Regression(
        ar=1, prior=tz.priors.Independent(0, 1000, tz.priors.HalfNormal(2))
    )
    level = tz.datasets.load("lake_huron")
    close(fit.y, level.mask(level.index == 1900))
    assert (fit.method, fit.idata.posterior.sizes["draw"]) == ("nuts", 100)
    assert list(fit.summary().index) == ["intercept", "beta[trend]", "phi[1]", "v"]
    assert fit.check().passed
    assert list(fit.forecast(2, [53, 54]).summary().index.astype(str)) == ["1973", "1974"]


def test_fits_pickle():
    for model in FAMILIES:
        fit = quick(model, Y, draws=50)
        same_results(results(pickle.loads(pickle.dumps(fit))), results(fit))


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
