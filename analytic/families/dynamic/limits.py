"""The data that a dynamic linear model cannot be fitted to, or not under its usual prior."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tszoo.analytic.data.dataset import Data
from tszoo.analytic.gaussian.factor import PERFECT_FIT, Factor
from tszoo.analytic.gaussian.laws import Laws
from tszoo.analytic.process.state_space.parts import Structure
from tszoo.analytic.process.state_space.problem import Problem

FEWEST = 5
"""Predictions beyond those that β takes. With fewer, v has no posterior variance."""
MOST_ROWS, MOST_WORK = 1_000_000, 2_000_000_000


def within_limits(structure: Structure, data: Data) -> Problem:
    data.require_x()
    if len(data.y) > MOST_ROWS:
        raise ValueError(
            f"y has {len(data.y):,} values, over a dynamic model's limit of {MOST_ROWS:,}"
        )
    problem = Problem(structure, data.y, data.x)
    if problem.work > MOST_WORK:
        raise ValueError(
            f"{len(structure.states)} states over {len(data.y):,} steps are too many to filter: "
            f"{problem.work:,} operations, over the limit of {MOST_WORK:,}. Use fewer harmonics, "
            "lags or rows"
        )
    return problem


def require_estimable(problem: Problem, data: Data, slopes: Sequence[str]) -> None:
    states, rows = problem.structure.states, len(problem.times)
    if rows < FEWEST + len(slopes):
        start = sum(state.diffuse for state in states) + problem.structure.lags
        raise ValueError(
            f"too few points: the first {start} only fix where the states start, and "
            f"{FEWEST + len(slopes)} more are needed, but there are {rows}. Give more "
            "data or a smaller model"
        )
    errors = problem.whitened_at_rest[0]
    sizes = np.linalg.norm(problem.columns, axis=1)
    lost = np.linalg.norm(errors, axis=0) <= 1e-11 * sizes
    if lost[-1]:
        raise ValueError(PERFECT_FIT)
    if problem.unresolved.any() and problem.structure.lags:
        raise ValueError(
            "y's lags are collinear, as on a straight line, so their coefficients cannot be "
            "told apart. Give a lower order"
        )
    if problem.unresolved.any():
        names = [state.name for state, vague in zip(states, problem.unresolved) if vague]
        raise ValueError(
            f"the data cannot tell these states apart: {'; '.join(names[:4])}"
            f"{'; ...' * (len(names) > 4)}. One part may repeat another, or some time of the "
            "season is never seen. Drop a part, or use fewer harmonics"
        )
    if lost.any():
        raise ValueError(
            f"the column for {slopes[int(lost.argmax())]} is redundant: the trend and seasons "
            "already give it. Drop it"
        )
    Factor.of(list(errors.T[:-1]), errors[:, -1], False).require_estimable(slopes, False)
    waited = np.searchsorted(problem.times, problem.first + problem.discounted_from)
    if problem.structure.discounts and waited > max(3 * len(states), rows / 4):
        raise ValueError(
            "a discount cannot start until the data tell the states apart, which is only at "
            f"{data.series.index[problem.first + problem.discounted_from - 1]}. Use "
            "unknown variances, or drop the part or the rows that cause it"
        )


class Ties(NamedTuple):
    """Some exact predictions at the start, and the time and size of the first error after them."""

    length: int
    end: int
    error: float


def opening_ties(problem: Problem, laws: Laws) -> Ties | None:
    """Those of a drifting variance, if they are so many that its start would be put at zero.

    As v falls, k errors of zero raise the likelihood like v^(−k/2). The first other error lowers it
    only like v^(nu/2). So from k = nu on it has no maximum, and under 1/v no posterior.
    """
    kept = problem.structure.variance_discount
    if isinstance(kept, str):
        lowest = (
            laws[kept].support()[0].item() if kept in laws else problem.structure.ranges[kept][0]
        )
        kept = max(lowest, 0)
    if kept == 1 or not len(problem.times):
        return None
    errors = np.abs(problem.whitened_at_rest[0][:, -1])
    sizes = np.maximum.accumulate(np.abs(problem.y))[problem.times - problem.first]
    k = int((errors > 1e-9 * sizes).argmax())
    many = k > max(kept / (1 - kept) - 1e-9, 0)
    return Ties(k, int(problem.times[k]), float(errors[k])) if many else None
