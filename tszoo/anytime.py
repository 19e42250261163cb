"""A sinusoid's predictions at any times."""

from typing import Any

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import Array, Parameters, within_memory
from tszoo.analytic.data.labels import as_labels
from tszoo.analytic.data.layout import count, subset
from tszoo.analytic.data.regressors import future_regressors
from tszoo.analytic.data.uneven import times_of
from tszoo.analytic.process.between import draw_between, within_steps
from tszoo.analytic.process.transformed import Transformed
from tszoo.models.base import Bound
from tszoo.prediction import Forecast
from tszoo.trees import over_time

REACH = 500
"""The values, beyond the first and last of the times, that are allowed to bear on the noise."""
_BLOCK = 1_000_000


def predict(
    bound: Bound,
    parameters: Parameters,
    shape: tuple[int, ...],
    times: Any,
    x: Any,
    noise: bool,
    rng: np.random.Generator,
) -> Forecast:
    series, past = bound.data.series, bound.data.regressors
    if not np.size(times):
        raise ValueError("times is empty")
    labels = as_labels(pd.Index([times] if np.ndim(times) == 0 else times), "times")
    within_memory("the prediction", 4 * len(labels) * count(parameters), "use fewer times or draws")
    t = times_of(labels, series.timeline, "times")
    if past is None and x is not None:
        raise ValueError(f"{bound.model!r} was fitted without x, so its prediction takes no x")
    if past is not None and x is None:
        raise ValueError(f"pass x, with {list(past.given or past.names)} for each of the times")
    x = past and future_regressors(x, past, series, labels, name="x")
    process: Any = bound.process.inner if isinstance(bound.process, Transformed) else bound.process
    values = process.mean.at(parameters, t, x)
    if noise:
        values += _noise(bound, process, parameters, t, rng)
    if isinstance(bound.process, Transformed):
        values = bound.process.at(parameters, None)[0].inverse(values)
    return Forecast(over_time(values, shape, labels, series.name), heavy=not bound.gaussian)


def _noise(
    bound: Bound, process: Any, parameters: Parameters, t: Array, rng: np.random.Generator
) -> Array:
    """Under t noise it is normal, with a scale that each draw takes from the t's own mixture: that
    is exact only for white noise.
    """
    series, size = bound.data.series, count(parameters)
    if not process.orders and series.sd is None:
        return np.sqrt(parameters["v"])[:, None] * process.shocks(parameters, len(t), rng)
    if bound.resolved.noise == "t":
        half = process.noise.df(parameters) / 2
        parameters = parameters | {"v": parameters["v"] * half / rng.gamma(half)}
    rows, own = bound.times, series.timeline.times[bound.times]
    first, last = np.searchsorted(own, [t.min(), t.max()])
    rows, own = (each[max(first - REACH, 0) : last + REACH] for each in (rows, own))
    stepped = bool(process.orders) and not series.uneven
    within_memory("the noise", 50 * float(np.ptp(np.r_[own, t])) * stepped, "use nearer times")
    steps = np.arange(np.floor(min(own[0], t.min())), max(own[-1], t.max()) + 1) if stepped else own
    grid = np.union1d(steps, t)
    # Times that differ only by rounding would make the precision matrix singular.
    grid = grid[np.diff(grid, prepend=-np.inf) > (tiny := 1e-9 * np.ptp(own) / len(own))]
    seen, wanted = (np.searchsorted(grid, each + tiny, "right") - 1 for each in (steps, t))
    sd, found = 0 * own if series.sd is None else series.sd[rows], []
    for draws in np.array_split(np.arange(size), min(1 + size * len(grid) // _BLOCK, size)):
        some, y = subset(parameters, draws), series.values[rows]
        if isinstance(bound.process, Transformed):
            y = bound.process.at(some, None)[0].forward(y)
        u = y - process.mean(some, rows, bound.data.x)
        if stepped:
            u = draw_between(some, steps, np.searchsorted(steps, own), u, sd, rng)
            u = draw_between(within_steps(some), grid, seen, u, 0 * steps, rng)
        else:
            u = draw_between(some, grid, seen, u, sd, rng)
        found.append(u[:, wanted])
    return np.vstack(found)
