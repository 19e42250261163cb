"""Impulse responses and half-lives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tszoo import prediction
from tszoo.analytic.data.arguments import (
    Array,
    Parameters,
    finite,
    percent_labels,
    tails,
    within_memory,
)
from tszoo.analytic.data.layout import count, subset
from tszoo.analytic.display import Displayed
from tszoo.analytic.process.dynamics import half_lives
from tszoo.models.base import Bound
from tszoo.trees import SAMPLE, sample_coords

HORIZON = 100
PASTS = 200
MOST_DRAWS = 1000
"""Of a generalised response, each of which is an average over `PASTS` pairs of paths."""

type Regimes = Callable[[Parameters], Mapping[str, Array]]
"""For each name, whether each draw has each of the likelihood's times in it."""


@dataclass(frozen=True, eq=False, repr=False)
class Response(Displayed):
    """`draws` has dimensions chain, draw and step, and between them any of regime and shock."""

    draws: xr.DataArray
    per_unit: bool = True

    def _table(self, dims: tuple[Any, ...]) -> tuple[Array, pd.Index]:
        """A row for each draw, and the labels of the columns."""
        labels = [self.draws.indexes[dim] for dim in dims] or [pd.Index([self.draws.name])]
        codes = np.indices(list(map(len, labels))).reshape(len(labels), -1)  # in the order given
        index = pd.MultiIndex(labels, codes, names=dims) if len(labels) > 1 else labels[0]
        return self.draws.values.reshape(-1, int(np.prod(self.draws.shape[2:]))), index

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """Each step's mean, standard deviation, median and central interval.

        The mean and sd are NaN where a few explosive draws would rule them.
        """
        (lower, upper), (values, index) = tails(prob), self._table(self.draws.dims[2:])
        with np.errstate(all="ignore"):  # an explosive draw may overflow
            columns = {"mean": np.nanmean(values, axis=0), "sd": np.nanstd(values, axis=0)}
            quantiles = np.nanquantile(values, [lower, 0.5, upper], axis=0)
            usual = np.ptp(np.nanquantile(values, [0.05, 0.95], axis=0), axis=0)
            wild = ~(columns["sd"] <= np.maximum(usual, np.nanmax(np.abs(self.draws[..., 0]))))
        columns = {name: np.where(wild, np.nan, each) for name, each in columns.items()}
        low, high = percent_labels(tails(prob))
        return pd.DataFrame(columns | dict(zip([low, "median", high], quantiles)), index)

    def half_life(self, prob: float = 0.95) -> pd.DataFrame:
        values, index = self._table(self.draws.dims[2:-1])
        paths = values.reshape(len(values), len(index), -1)
        return half_life_table(half_lives(paths / paths[..., :1]), index, prob)

    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        table = self.summary()
        more = [f"The first 24 of {len(table):,} rows; summary() has all."] * (len(table) > 24)
        unit = ", per unit of shock" * self.per_unit
        return f"Response of {self.draws.name}{unit}", table.head(24), more


def half_life_table(steps: Array, index: pd.Index, prob: float) -> pd.DataFrame:
    """A half-life has no mean, since a unit root makes it infinite."""
    ends = tails(prob)
    found = np.nanquantile(steps, [0.5, *ends], axis=0, method="inverted_cdf")
    columns = dict(zip(["median", *percent_labels(ends)], found))
    return pd.DataFrame(
        columns | {"never": np.isinf(steps).sum(0) / (steps == steps).sum(0)}, index
    )


def _sizes(shock: Any) -> Array:
    sizes = finite("shock", shock)
    if sizes.ndim > 1 or not sizes.all() or not 0 < len(np.unique(sizes)) == sizes.size:
        raise ValueError(f"shock must be one size or several different ones, not 0, got {shock!r}")
    return sizes


def _labelled(
    values: Array, shape: tuple[int, ...], bound: Bound, shock: Any, regimes: list[str]
) -> Response:
    """From values with axes draw, regime, shock and step."""
    coords: dict[str, Any] = {"regime": regimes} if regimes else {}
    coords |= {"shock": _sizes(shock)} if np.ndim(shock) else {}
    coords["step"] = np.arange(values.shape[-1])
    values = values.reshape(*shape, *map(len, coords.values()))
    dims, name = (*SAMPLE, *coords), bound.data.series.name
    return Response(xr.DataArray(values, sample_coords(shape) | coords, dims, name), shock is None)


def linear(bound: Bound, psi: Array, shape: tuple[int, ...], shock: Any) -> Response:
    sizes = np.reshape(1 if shock is None else _sizes(shock), (-1, 1))
    return _labelled(psi[:, None, None] * sizes, shape, bound, shock, [])


def generalised(
    bound: Bound,
    parameters: Parameters,
    shape: tuple[int, ...],
    steps: int,
    shock: Any,
    rng: np.random.Generator,
    regimes: Regimes | None = None,
    pasts: int = PASTS,
) -> Response:
    """Koop, Pesaran and Potter's (1996): from a past in the data, run on with the shock added and
    without, under the same noise, and average the difference. A regime takes the pasts that lead
    into it.
    """
    kept = np.unique(np.linspace(0, shape[1] - 1, max(MOST_DRAWS // shape[0], 1)).astype(int))
    parameters = subset(parameters, (np.arange(shape[0])[:, None] * shape[1] + kept).ravel())
    size, process, (y, x) = count(parameters), bound.process, (bound.data.y, bound.data.x)
    sizes = np.atleast_1d(_typical_shock(bound, parameters) if shock is None else _sizes(shock))
    within_memory("the responses", 20 * size * len(sizes) * (steps + 1), "ask for fewer steps")
    reach = max(process.needs(x), default=0)
    unbroken = np.convolve(np.isnan(y), np.ones(reach + 1))[bound.times] == 0
    if process.filters:
        raise ValueError(f"{bound.model!r} depends on its whole past, and has no impulse response")
    if not unbroken.any():
        raise ValueError(f"y has no run of {reach + 1} values without a gap, to start a response")
    if x is not None:  # it follows its own past, and starts again at the end
        x = np.resize(pd.DataFrame(x).ffill().bfill(), (len(x) + steps + 1, x.shape[1]))

    def difference(time: int) -> Array:
        noise = process.shocks(parameters, steps + 1, rng)
        past = np.tile(y[time - reach : time], (size, 1))
        first = process.resume(parameters, past, x, time, noise[:, :1])
        runs = []
        for added in (0, *sizes):
            last = np.hstack([past, first + added])[:, 1:]
            later = (
                process.resume(parameters, last, x, time + 1, noise[:, 1:])
                if steps
                else last[:, :0]
            )
            runs.append(np.hstack([np.full((size, 1), added), later]))
        return np.stack(runs[1:], axis=1) - runs[0][:, None]

    found = []
    for name, member in (regimes(parameters) if regimes else {"": unbroken[None]}).items():
        if not (chance := (member & unbroken).mean(axis=0)).any():
            raise ValueError(f"no time in the data lies in the {name} regime")
        # Times are picked by their chance of being in it, and each draw then weighs its own.
        picks = np.searchsorted(chance.cumsum(), (np.arange(pasts) + 0.5) / pasts * chance.sum())
        weights = (member[:, picks] / chance[picks])[..., None, None]
        with np.errstate(all="ignore"):
            total = sum(weights[:, j] * difference(t) for j, t in enumerate(bound.times[picks]))
            found.append((name, total / weights.sum(axis=1) / (sizes[0] if shock is None else 1)))
    names, values = zip(*found)
    shown = list(names) if regimes else []
    return _labelled(np.stack(values, axis=1), (shape[0], len(kept)), bound, shock, shown)


def _typical_shock(bound: Bound, parameters: Parameters) -> float:
    fitted = prediction.fitted(bound, parameters)
    return float((fitted["observed"] - fitted["mean"]).std())
