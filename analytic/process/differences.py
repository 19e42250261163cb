"""Differences of a series that has gaps, and what the filter must do at each of its rows.

With d differences in all, a series is its first d values and a sum of ARMA terms. Nothing is
assumed of those first values, so the likelihood is that of the others given them. If one is
missing, the first later value that reveals it takes its place.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tszoo.analytic.data.arguments import Array

COUNTED, GIVEN, DRAWN, MISSING, DIFFUSE = 0.0, 1.0, 2.0, 3.0, 4.0
"""A row is in the likelihood; only its history; simulated; a gap; or in place of a first value."""
SHORT_STATE = 6
"""Up to this length the filter keeps the state's whole covariance."""


def polynomial(lags: Sequence[int]) -> Array:
    """Π(1 − B^lag)."""
    delta = np.ones(1)
    for lag in lags:
        delta = np.convolve(delta, np.r_[1, np.zeros(lag - 1), -1])
    return delta


def difference(values: Array, lags: Sequence[int], axis: int = 0) -> Array:
    """Shorter by the sum of the lags."""
    values = np.moveaxis(values, axis, 0)
    for lag in lags:
        values = values[lag:] - values[:-lag]
    return np.moveaxis(values, 0, axis)


class Plan(NamedTuple):
    start: int
    """The time of the first difference."""
    guesses: Array
    """From the first value on, the time whose value stands for each: the last that was seen."""
    kinds: Array
    directions: Array
    """For each diffuse row, what its missing first value adds to the next differences."""
    unknown: Array
    """The times of missing first values that nothing reveals."""

    @property
    def times(self) -> Array:
        return self.start + np.flatnonzero(self.kinds == COUNTED)


def plan(seen: Array, lags: Sequence[int]) -> Plan:
    delta, first = polynomial(lags), int(seen.argmax()) if len(seen) else 0
    d, times = len(delta) - 1, np.arange(first, len(seen))
    kinds, directions = np.where(seen[first + d :], COUNTED, MISSING), []

    # Each column is how the last d values move with one unknown, newest first.
    unknown = np.flatnonzero(~seen[first : first + d])
    moves = np.eye(d)[::-1, unknown]
    for row in range(len(kinds)):
        if not unknown.size:
            break
        now = -delta[1:] @ moves
        if kinds[row] == COUNTED and abs(now[j := np.abs(now).argmax()]) > 1e-8:
            kinds[row], own = DIFFUSE, moves[:, j] / now[j]
            directions.append(-np.convolve(delta, own[::-1])[d:])
            moves, now = np.delete(moves - np.outer(own, now), j, 1), np.zeros(len(now) - 1)
            unknown = np.delete(unknown, j)
        moves = np.vstack([now, moves[:-1]])
    guesses = np.maximum.accumulate(times * seen[first:])
    table = np.reshape(directions, (len(directions), d))
    return Plan(first + d, guesses, kinds, np.pad(table, [(0, 0), (0, 1)]), first + unknown)
