"""Lagged copies of a series, and recursions that run on a series' own past."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from tszoo.analytic.data.arguments import MAX_COEFFICIENTS, MAX_LAG, Array, whole
from tszoo.analytic.data.series import Series

type Lags = int | tuple[int, ...]
type Recursion = Callable[[Array, int, int], Array]
"""(the last values, the place of the next, how many steps) -> a path for each draw."""


def is_many(value: Any) -> bool:
    return (
        isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", 1) > 0
    )


def distinct(name: str, values: Any, lowest: int) -> tuple[int, ...]:
    """Some whole numbers, each given once, in order."""
    found = [whole(f"each {name}", value, lowest, MAX_LAG) for value in values]
    if not found or len(set(found)) < len(found) or len(found) > MAX_COEFFICIENTS:
        raise ValueError(f"give 1 to {MAX_COEFFICIENTS} different {name}s, got {found}")
    return tuple(sorted(found))


def as_order(order: Any) -> Lags:
    """An order, or the lags to keep."""
    if not is_many(order):
        return whole("order", order, 0, MAX_COEFFICIENTS)
    lags = distinct("lag", order, 1)
    return len(lags) if lags[-1] == len(lags) else lags


def lags_of(order: Lags) -> tuple[int, ...]:
    return tuple(range(1, order + 1)) if isinstance(order, int) else order


def complete_rows(series: Series, lags: Sequence[int]) -> Array:
    """The places where the value and all of its lags were seen."""
    reach = max(lags, default=0)
    if not series.has_gaps or reach >= len(series):
        return np.arange(reach, len(series))
    seen = [series.observed[reach - lag : len(series) - lag] for lag in (0, *lags)]
    return reach + np.flatnonzero(np.logical_and.reduce(seen))


def lagged(values: Array, rows: Array | range, lags: Iterable[int]) -> list[Array]:
    """values[rows − lag] for each lag: views, where the rows are consecutive."""
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1:
        return [values[rows[0] - lag : rows[-1] + 1 - lag] for lag in lags]
    return [values[np.asarray(rows, dtype=int) - lag] for lag in lags]


def spread_lags(phi: Array, lags: Sequence[int], reach: int | None = None) -> Array:
    """Coefficients for every lag from 1, with zeros at those left out."""
    full = np.zeros((*phi.shape[:-1], max(lags, default=0) if reach is None else reach))
    full[..., np.array(lags, dtype=int) - 1] = phi
    return full


def continue_series(series: Series, reach: int, steps: int, run: Recursion) -> Array:
    """Forecast paths. Missing values at the very end are forecast too, and then left out."""
    end = int(np.flatnonzero(series.observed)[-1]) + 1
    if (missing := np.flatnonzero(~series.observed[end - reach : end])).size:
        raise ValueError(
            f"the forecast starts from the last {reach} values, but y is missing at "
            f"{series.index[end - reach + missing[-1]]}. Fit the series up to there, or use "
            "AR(p, likelihood='exact'), which integrates gaps out"
        )
    return run(series.values[end - reach : end], end, len(series) - end + steps)[:, -steps:]


def rerun_series(series: Series, reach: int, first_row: int, run: Recursion) -> Array:
    """New series that share the observed values before the first row of the likelihood."""
    start = np.nan_to_num(
        series.values[first_row - reach : first_row], nan=np.nanmean(series.values)
    )
    paths = run(start, first_row, len(series) - first_row)
    return np.hstack([np.tile(series.values[:first_row], (len(paths), 1)), paths])
