"""Forecasts, one-step predictions and simulated series, from any family's process."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

from tszoo.analytic.data.arguments import (
    MAX_LENGTH,
    Array,
    Parameters,
    warn,
    whole,
    within_memory,
)
from tszoo.analytic.data.layout import count, spaced, subset, vectors
from tszoo.analytic.data.regressors import future_regressors
from tszoo.analytic.data.series import Series
from tszoo.analytic.display import Displayed
from tszoo.analytic.process.base import Distribution, GapError, is_discrete, log_density
from tszoo.models.base import Bound
from tszoo.path_summary import describe
from tszoo.trees import over_time

_BLOCK = 2_000_000  # values held at once
RUNAWAY = 2
"""A draw runs away if, over the forecast, it would grow this many times more than the data do."""


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Displayed):
    """Joint paths, with parameter uncertainty: `draws` has dimensions chain, draw and time."""

    draws: xr.DataArray
    set_aside: float = 0.0
    """The share of the posterior that would have run away, and that the paths leave out."""
    heavy: bool = False
    """Whether the tails may be too heavy for a mean or an sd to exist."""
    jumps: bool = False
    """Whether a few paths are meant to leave the rest, as at a new break."""

    @property
    def paths(self) -> Array:
        """The draws, with a row for each path."""
        return self.draws.values.reshape(-1, self.draws.sizes["time"])

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """Each step's mean, standard deviation, median and central interval.

        If the forecast is `heavy`, then at any step where its extremes would rule the mean and sd,
        those are of the paths clipped to their central 99%. If even that leaves them unstable,
        they are NaN.
        """
        columns, _, wild = describe(self.paths, prob, self.heavy, self.jumps)
        if share := np.isinf(self.paths).any(axis=1).mean():
            warn(
                f"{share:.1%} of the paths pass every finite value, as a negative power allows, "
                "and count as inf. Try transform='log'"
            )
        elif wild.any():
            left = f", so at {wild.sum()} steps they are NaN. Use the median" * self.heavy
            warn(
                f"from step {wild.argmax() + 1}, a few extreme paths dominate the forecast's "
                f"mean and sd{left}"
            )
        return pd.DataFrame(columns, self.draws.indexes["time"])

    def prob(self, event: Callable[[Array], Any]) -> float:
        """The share of the paths for which `event(path)` is true.

        A path is a NumPy array with a value for each step. Two negative values in a row are
        `lambda y: ((y[1:] < 0) & (y[:-1] < 0)).any()`.
        """
        if not callable(event):
            raise ValueError(f"event must be a function of one path, got {event!r:.60}")
        paths, happened = self.paths.copy(), 0
        for path in paths:
            if (answer := np.asarray(event(path))).dtype != bool or answer.size != 1:
                raise ValueError(
                    f"event must return one True or False for a path, got {answer!r:.60}. Use "
                    ".any() or .all() to combine the steps"
                )
            happened += answer.item()
        return happened / len(paths)

    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        table = self.summary()
        more = [f"The first 24 of {len(table):,} steps; summary() has all."] * (len(table) > 24)
        if steps := describe(self.paths, 0.95, self.heavy, self.jumps)[1].sum():
            more.append(
                f"The tails are heavy: at {steps} of the {len(table)} steps, the mean and sd are "
                "of the paths clipped to their central 99%."
            )
        if self.set_aside:
            more.append(
                f"This assumes that the series does not run away: {self.set_aside:.2%} of the "
                "draws would, and were set aside (keep_explosive=True keeps them)."
            )
        return f"Forecast of {self.draws.name}", table.head(24), more


def _paths(
    bound: Bound,
    parameters: Parameters,
    history: Array,
    x: Array | None,
    steps: int,
    rng: np.random.Generator,
) -> Array:
    shocks = bound.process.shocks(parameters, steps, rng)
    with np.errstate(over="ignore", invalid="ignore"):
        with suppress(GapError):
            return bound.process.paths(parameters, history, x, shocks)
        last = bound.process.bridge(parameters, history, x, rng)
        return bound.process.resume(parameters, last, x, len(history), shocks)


def _with_future(bound: Bound, x: Any, future: pd.Index, start: int) -> Array | None:
    """The model's x, continued by the user's as far as paths from `start` need it."""
    past, process = bound.data.regressors, bound.process
    if past is None:
        if x is not None:
            raise ValueError(f"{bound.model!r} was fitted without x, so its forecast takes no x")
        return None
    if process.lags or max(process.x_lags):  # the paths run through any missing values at the end
        needed = np.arange(len(past.values)) >= start - max(process.x_lags)
        past.require_complete(needed & bound.data.series.observed, bound.data.series.index)
        # On a day that was skipped, x is taken to have stayed as it was.
        past = replace(past, values=pd.DataFrame(past.values).ffill().bfill().to_numpy())
    if x is None and len(future) <= min(process.x_lags):
        return past.values
    return np.vstack([past.values, future_regressors(x, past, bound.data.series, future)])


def runs_away(bound: Bound, parameters: Parameters, steps: int) -> Array:
    """Which draws would run away within some steps.

    The data's own growth is what three draws in four reach, so a series that is itself explosive
    is followed. At a unit root or near one, and at short horizons, hardly any draw is affected.
    """
    growth = bound.process.growth(parameters, bound.data, steps)
    excess = (growth - np.maximum(np.quantile(growth, 0.25, axis=0), 0)).max(axis=1, initial=0)
    return excess > max(np.log(RUNAWAY), np.quantile(excess, 0.25))


def _ran_away(bound: Bound, paths: Array) -> Array:
    """The same, judged by the paths themselves. The data's reach is doubled, for the noise."""
    y = bound.data.y
    with np.errstate(all="ignore"):
        if bound.transform:
            y, paths = bound.transform.forward(y), bound.transform.forward(paths)
        reach = np.fmin(np.abs(paths - np.nanmean(y)).max(axis=1), 1e300)
    own = np.nanmax(np.abs(y - np.nanmean(y)))
    return reach / RUNAWAY > max(RUNAWAY * own, np.quantile(reach, 0.25))


def _replace(paths: Array, lost: Array, rng: np.random.Generator) -> None:
    paths[lost] = paths[np.resize(rng.permutation(np.flatnonzero(~lost)), lost.sum())]


def forecast(
    bound: Bound,
    parameters: Parameters,
    shape: tuple[int, ...],
    steps: int,
    x: Any,
    keep_explosive: bool,
    rng: np.random.Generator,
) -> Forecast:
    steps, series = whole("steps", steps, 1, MAX_LENGTH), bound.data.series
    length = len(series) - _start(bound) + steps
    within_memory("the forecast", 4 * length * count(parameters), "use fewer steps or draws")
    index = future_index(series, steps)
    x = _with_future(bound, x, index, _start(bound))
    paths, set_aside = future_paths(bound, parameters, steps, x, keep_explosive, rng)
    heavy = not bound.gaussian or bound.process.heavy
    return Forecast(
        over_time(paths, shape, index, series.name), set_aside, heavy, bound.process.jumps
    )


def future_index(series: Series, steps: int) -> pd.Index:
    try:
        return series.timeline.future(steps)
    except OverflowError, pd.errors.OutOfBoundsDatetime, pd.errors.OutOfBoundsTimedelta:
        raise ValueError(f"{steps:,} steps pass the last date that pandas can hold") from None


def _start(bound: Bound) -> int:
    """Missing values at the very end are forecast too, and then left out."""
    return int(np.flatnonzero(bound.data.series.observed)[-1]) + 1


def future_paths(
    bound: Bound,
    parameters: Parameters,
    steps: int,
    x: Array | None,
    keep_explosive: bool,
    rng: np.random.Generator,
) -> tuple[Array, float]:
    """And the share of the draws that were set aside. x covers the past and the future."""
    start, y = _start(bound), bound.data.y
    length, wild, chosen = len(y) - start + steps, np.zeros(1, bool), np.arange(count(parameters))
    if not keep_explosive and (wild := runs_away(bound, parameters, length)).any():
        chosen[wild] = np.resize(rng.permutation(chosen[~wild]), wild.sum())
        parameters = subset(parameters, chosen)
    parameters = bound.process.with_future(parameters, range(start, start + length), rng)
    paths = _paths(bound, parameters, y[:start], x, length, rng)[:, -steps:]
    if bound.process.drifts and not keep_explosive:
        _replace(paths, wild := _ran_away(bound, paths), rng)
    # Under a negative power a path can pass every finite value. To drop many would bias the rest.
    beyond = np.isposinf(paths) & bool(bound.transform)
    if not keep_explosive and 0 < (lost := beyond.any(axis=1)).mean() <= 0.005:
        _replace(paths, lost, rng)
        wild = wild | lost
    if not (usable := ((np.abs(paths) < 1e150) | beyond).all(axis=0)).all():
        raise ValueError(
            f"some draws are explosive, and their paths overflow at step {usable.argmin() + 1}; "
            "forecast fewer steps, or fit a stationary model"
        )
    return paths, float(wild.mean())


def _one_step(
    bound: Bound, parameters: Parameters, times: Array
) -> Iterator[tuple[tuple[slice, slice], Distribution]]:
    """Blocks of the table of draws by times, each with its predictive distribution."""
    process, y, x = bound.process, bound.data.y, bound.data.x
    # A filter runs through the whole series, so it takes a few draws at a time.
    each = max(count(parameters), vectors(subset(parameters, np.s_[:1]), *parameters).size)
    width = len(times) if process.filters else max(_BLOCK // each, 1)
    height = max(_BLOCK // width, 1)
    for top, left in product(range(0, count(parameters), height), range(0, len(times), width)):
        block = np.s_[top : top + height, left : left + width]
        yield block, process.one_step(subset(parameters, block[0]), y, x, times[block[1]])


def _enough(bound: Bound, parameters: Parameters) -> Parameters:
    """A long series uses fewer draws, down to 100: its parameters are then all but known."""
    work = (
        len(bound.data.y) * max(bound.process.state_size // 8, 1) * (1 + 4 * bool(bound.transform))
    )
    return spaced(parameters, max(5 * _BLOCK // work, 100))


def _averaged(bound: Bound, parameters: Parameters, of: Callable[[Any, Array], Array]) -> Array:
    """Over the draws, some function of each time's one-step distribution and its value."""
    parameters, y = _enough(bound, parameters), bound.data.y[bound.times]
    total = np.zeros(len(y))
    for (_, at), predicted in _one_step(bound, parameters, bound.times):
        total[at] += of(predicted, y[at]).sum(axis=0)
    return total / count(parameters)


def weights(bound: Bound, parameters: Parameters) -> pd.Series:
    found = _averaged(bound, parameters, lambda predicted, y: predicted.weight(y))
    return pd.Series(found, bound.data.series.index[bound.times], name="weight")


def quantile(bound: Bound, parameters: Parameters, level: float) -> Array:
    """Of the one-step predictions, averaged over the draws."""
    return _averaged(bound, spaced(parameters, 200), lambda predicted, y: predicted.ppf(level))


def fitted(bound: Bound, parameters: Parameters) -> pd.DataFrame:
    """The mean and sd of each time's one-step predictive distribution."""
    parameters = bound.process.noise.typical(_enough(bound, parameters))
    y = bound.data.y[bound.times]
    first, second, used = np.zeros((3, len(y)))
    for (_, at), predicted in _one_step(bound, parameters, bound.times):
        error, sd = np.broadcast_arrays(predicted.mean() - y[at], predicted.std())
        used[at] += len(sd)
        if bound.transform:  # under which a few draws can have no moments, or wild ones
            tame = np.maximum(sd, np.abs(error)) < 10 * np.ptp(y)
            error, sd = np.where(tame, error, 0), np.where(tame, sd, 0)
            used[at] -= (~tame).sum(axis=0)
        first[at] += error.sum(axis=0)
        second[at] += np.einsum("st,st->t", error, error) + np.einsum("st,st->t", sd, sd)
    used[used < 0.9 * count(parameters)] = np.nan
    first, second = first / used, second / used
    columns = {"observed": y, "mean": y + first, "sd": np.sqrt(second - first**2)}
    if bound.transform:
        columns["median"] = quantile(bound, parameters, 0.5)
    return pd.DataFrame(columns, bound.data.series.index[bound.times])


def normal_scores(bound: Bound, parameters: Parameters, times: Array) -> tuple[Array, Array]:
    """Φ⁻¹ of the one-step predictive cdf at each value, for some draws, and the mean prediction."""
    parameters = spaced(parameters, int(np.clip(_BLOCK // len(bound.data.y), 1, 100)))
    y = bound.data.y[times]
    below, mean = np.empty((2, count(parameters), len(y)))
    for block, predicted in _one_step(bound, parameters, times):
        below[block] = predicted.cdf(seen := y[block[1]])
        mean[block] = np.nan if bound.transform else predicted.mean()
        if np.isnan(mean[block]).any():  # the tails may be too heavy for it
            mean[block] = predicted.ppf(np.array(0.5))
        if is_discrete(predicted):  # spread each count over its share of (0, 1)
            within = np.random.default_rng(0).random(len(y))[block[1]]
            below[block] -= within * np.exp(log_density(predicted, seen))
    return ndtri(np.clip(below, 1e-15, 1 - 1e-15)), mean.mean(axis=0)


def pointwise(bound: Bound, parameters: Parameters, times: Array) -> Array:
    """log p(y[t] | its past, each draw)."""
    table = np.empty((count(parameters), len(times)))
    for block, predicted in _one_step(bound, parameters, times):
        table[block] = log_density(predicted, bound.data.y[times[block[1]]])
    return table


def one_step_draws(bound: Bound, parameters: Parameters, rng: np.random.Generator) -> Array:
    table = rng.random((count(parameters), len(bound.times)))
    for block, predicted in _one_step(bound, parameters, bound.times):
        table[block] = predicted.ppf(table[block])
    return table


def replicates(bound: Bound, parameters: Parameters, rng: np.random.Generator) -> pd.DataFrame:
    """A new series for each draw, as columns. They share the data's gaps, and the values before
    the first that the likelihood covers.
    """
    series, start, x = bound.data.series, bound.times[0], bound.data.x
    within_memory("the series", 4 * count(parameters) * len(series), "ask for fewer")
    history = series.values[:start]
    if bound.process.needs(x):
        history = np.nan_to_num(history, nan=np.nanmean(series.values))
    x = None if x is None else pd.DataFrame(x).ffill().to_numpy()
    paths = _paths(bound, parameters, history, x, len(series) - start, rng)
    paths = np.hstack([np.tile(history, (len(paths), 1)), paths])
    if exploded := int((~np.isfinite(paths[:, series.observed])).any(axis=1).sum()):
        warn(f"{exploded} of the {len(paths)} series are explosive and overflow to inf or NaN")
    paths[:, ~series.observed] = np.nan
    return pd.DataFrame(paths.T, series.index).rename_axis(columns="draw")
