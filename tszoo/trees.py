"""Parameters in and out of ArviZ's DataTree. Every method's draws take this one layout."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.labels import period_starts
from tszoo.analytic.data.layout import Layout
from tszoo.models.base import Bound

SAMPLE = ("chain", "draw")
_ARVIZ_NAMES = {"depth": "tree_depth", "maxdepth_reached": "reached_max_treedepth"}


def sample_coords(shape: tuple[int, ...]) -> dict[str, Any]:
    return {"chain": np.arange(shape[0]), "draw": np.arange(shape[1])}


def in_chains(parameters: Parameters, shape: tuple[int, ...]) -> Parameters:
    return {name: values.reshape(shape + values.shape[1:]) for name, values in parameters.items()}


def pooled(chains: Parameters) -> Parameters:
    return {name: values.reshape(-1, *values.shape[2:]) for name, values in chains.items()}


def plain_time(bound: Bound) -> pd.Index:
    """The times' labels for ArviZ and NetCDF, which take no periods or zones: starts, and UTC."""
    index = bound.data.series.index[bound.times].rename("time")
    if isinstance(index, pd.PeriodIndex):
        return period_starts(index)
    return index.tz_convert(None) if getattr(index, "tz", None) else index


def to_dataset(layout: Layout, chains: Parameters, method: str) -> xr.Dataset:
    variables = {name: ((*SAMPLE, *v.coords), chains[name]) for name, v in layout.variables.items()}
    attrs = {"inference_library": "tszoo", "method": method, "sample_dims": list(SAMPLE)}
    shape = next(iter(chains.values())).shape
    return xr.Dataset(variables, sample_coords(shape) | layout.coords, attrs)


def to_tree(
    layout: Layout, chains: Parameters, statistics: dict[str, Array], method: str
) -> xr.DataTree:
    sample = sample_coords(shape := next(iter(chains.values())).shape[:2])
    statistics = {_ARVIZ_NAMES.get(name, name): each for name, each in statistics.items()}
    statistics = {"diverging": np.zeros(shape, dtype=bool)} | statistics
    groups = {
        "posterior": to_dataset(layout, chains, method),
        "sample_stats": xr.Dataset({name: (SAMPLE, a) for name, a in statistics.items()}, sample),
    }
    return xr.DataTree(children={name: xr.DataTree(group) for name, group in groups.items()})


class WithData:
    """A fit's `idata`. The groups that grow with the series are added when it is first read."""

    def __set__(self, fit: Any, tree: xr.DataTree) -> None:
        fit._tree = tree

    def __get__(self, fit: Any, owner: type) -> xr.DataTree:
        tree, bound = fit._tree, fit.bound  # on the class this raises, so the field has no default
        if "observed_data" not in tree.children:
            time, x = xr.Coordinates({"time": plain_time(bound)}), bound.data.regressors
            tree["observed_data"] = xr.Dataset({"y": ("time", bound.data.y[bound.times])}, time)
            if x is not None:
                columns = {"x": (("time", "regressor"), x.values[bound.times])}
                tree["constant_data"] = xr.Dataset(columns, time.assign(regressor=list(x.names)))
        return tree


def over_time(values: Array, shape: tuple[int, ...], index: pd.Index, name: str) -> xr.DataArray:
    """Paths, a row for each draw, as (chain, draw, time)."""
    coords = sample_coords(shape) | {"time": index.rename("time")}
    return xr.DataArray(values.reshape(*shape, len(index)), coords, (*SAMPLE, "time"), name)
