"""Lags: which ones a model has, and the columns that they make."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tszoo.analytic.data.arguments import MAX_COEFFICIENTS, MAX_LAG, Array, whole
from tszoo.analytic.data.series import Series

type Lags = int | tuple[int, ...]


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


def complete_times(series: Series, lags: Sequence[int]) -> Array:
    """The times at which the value and all of its lags were seen."""
    reach = max(lags, default=0)
    if not series.has_gaps or reach >= len(series):
        return np.arange(reach, len(series))
    seen = [series.observed[reach - lag : len(series) - lag] for lag in (0, *lags)]
    return reach + np.flatnonzero(np.logical_and.reduce(seen))


def lagged(values: Array, times: Array | range, lags: Iterable[int]) -> list[Array]:
    """values[times − lag] for each lag: views, where the times are consecutive."""
    if len(times) and times[-1] - times[0] == len(times) - 1:
        return [values[..., times[0] - lag : times[-1] + 1 - lag] for lag in lags]
    return [values[..., np.asarray(times, dtype=int) - lag] for lag in lags]


def on_lags(phi: Array, y: Array, times: Array, lags: Sequence[int]) -> Array:
    """Σ φ[j]·y[t − lags[j]] for each row of φ. y may have a row for each too."""
    if y.ndim == 1:
        return phi @ with_ones(lagged(y, times, lags), False, len(times)).T
    terms = (own[:, None] * past for own, past in zip(phi.T, lagged(y, times, lags)))
    return sum(terms, np.zeros((len(phi), len(times))))


def spread_lags(phi: Array, lags: Sequence[int]) -> Array:
    """Coefficients for every lag from 1, with zeros at those left out."""
    full = np.zeros((*phi.shape[:-1], max(lags, default=0)))
    full[..., np.array(lags, dtype=int) - 1] = phi
    return full


def with_ones(columns: Sequence[Array], intercept: bool, length: int) -> Array:
    """The design matrix."""
    every = [np.ones(length)] * intercept + list(columns)
    return np.column_stack(every) if every else np.zeros((length, 0))
