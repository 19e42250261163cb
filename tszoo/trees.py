"""Draws by label, in and out of ArviZ's DataTree. Every method's draws take this one layout."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tszoo.analytic.data.arguments import Array, Draws
from tszoo.analytic.data.layout import Layout, stack
from tszoo.analytic.families.problem import Problem

SAMPLE = ("chain", "draw")


def sample_coords(shape: tuple[int, ...]) -> dict[str, Any]:
    return {"chain": np.arange(shape[0]), "draw": np.arange(shape[1])}


def plain_time(problem: Problem) -> pd.Index:
    """The rows' labels for ArviZ and NetCDF, which take no periods or zones: starts, and UTC."""
    index = problem.series.index[problem.rows].rename("time")
    if isinstance(index, pd.PeriodIndex):
        return index.to_timestamp()
    return index.tz_convert(None) if getattr(index, "tz", None) else index


def to_tree(problem: Problem, draws: Draws, statistics: Draws, method: str) -> xr.DataTree:
    """From (chain, draw) arrays."""
    layout, shape = problem.layout, next(iter(draws.values())).shape
    variables = {
        name: ((*SAMPLE, *v.coords), stack(draws, v.labels).reshape(*shape, *v.shape))
        for name, v in layout.variables.items()
    }
    attrs = {"inference_library": "tszoo", "method": method, "sample_dims": list(SAMPLE)}
    statistics = {"diverging": np.zeros(shape, dtype=bool)} | statistics
    sample = xr.Coordinates(sample_coords(shape))
    time = xr.Coordinates({"time": plain_time(problem)})
    groups = {
        "posterior": xr.Dataset(variables, sample.assign(layout.coords), attrs),
        "sample_stats": xr.Dataset({name: (SAMPLE, a) for name, a in statistics.items()}, sample),
        "observed_data": xr.Dataset({"y": ("time", problem.series.values[problem.rows])}, time),
    }
    if problem.x is not None:
        x = {"x": (("time", "regressor"), problem.x.values[problem.rows])}
        groups["constant_data"] = xr.Dataset(x, time.assign(regressor=list(problem.x.names)))
    return xr.DataTree(children={name: xr.DataTree(group) for name, group in groups.items()})


def flat_draws(layout: Layout, tree: xr.DataTree) -> Draws:
    """One flat array for each label."""
    return {label: values.ravel() for label, values in layout.flatten(tree["posterior"]).items()}


def over_time(values: Array, shape: tuple[int, ...], index: Any, name: str) -> xr.DataArray:
    """Paths, a row for each draw, as (chain, draw, time)."""
    coords = sample_coords(shape) | {"time": index.rename("time")}
    return xr.DataArray(values.reshape(*shape, len(index)), coords, (*SAMPLE, "time"), name)
