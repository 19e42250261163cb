"""The states and a series' components through time, averaged over draws of the parameters.

Given a draw, each is normal. So its posterior is a mixture of normals, whose quantiles need only a
mean and a variance for each draw, and no draws of the states.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy.optimize.elementwise import find_root
from scipy.special import ndtr, ndtri

from tszoo.analytic.data.arguments import Array, tails, within_memory
from tszoo.analytic.process.differences import MISSING
from tszoo.analytic.process.state_space.filtering import COLUMN, CONSTANT, KIND, X
from tszoo.analytic.process.state_space.problem import Problem
from tszoo.analytic.process.state_space.smoothing import Smoother

type Bands = dict[str, Array]
"""By name: the mean, the sd and the interval's ends, on a first axis."""


def _mixed_at_once(means: Array, variances: Array, prob: float) -> Array:
    """Of the mixture over the first axis; NaN where it is diffuse."""
    variances = np.where(np.isfinite(variances), variances, np.nan)
    mean, sd = (
        (means + 0 * variances).mean(axis=0),
        np.sqrt(variances.mean(axis=0) + means.var(axis=0)),
    )
    found, sds = [mean, sd], (np.sqrt(variances) + 1e-9 * sd + 1e-300).reshape(len(means), -1)
    centred, live = (means - mean).reshape(sds.shape), np.flatnonzero(sd > 0)

    def excess(z: Array, at: Array, level: float) -> Array:
        """As a normal score, which is nearly straight in z."""
        below = ndtr((z * sd.flat[at] - centred[:, at]) / sds[:, at]).mean(axis=0)
        return ndtri(below.clip(1e-300, 1 - 1e-16)) - ndtri(level)

    for level in tails(prob):
        z, far = np.zeros(sd.size), min(level, 1 - level) ** -0.5  # Chebyshev's bound
        ends = (-far, 1.0) if level < 0.5 else (-1.0, far)
        options = {"args": (live,), "tolerances": {"fatol": 1e-4, "xatol": 1e-4}}
        z[live] = find_root(partial(excess, level=level), ends, **options).x
        found.append(mean + sd * z.reshape(sd.shape))
    return np.array(found)


def _mixed(means: Array, variances: Array, prob: float) -> Array:
    """A stretch of times at a time, since finding the quantiles takes many copies."""
    step = max(500_000 // means[:, 0].size, 1)
    parts = (np.s_[:, start : start + step] for start in range(0, means.shape[1], step))
    return np.concatenate([_mixed_at_once(means[t], variances[t], prob) for t in parts], axis=1)


def _moments(problem: Problem, packed: Array, weights: Callable[[slice], Array]) -> Array:
    """Axes: draw; filtered or smoothed; mean or variance; time; and the sums, followed by the log
    of the noise's variance.
    """
    size = len(packed) * len(problem.system.rows) * (weights(np.s_[:1]).shape[1] + 1)
    within_memory(
        "the states", 5 * size + 8 * len(packed) * len(problem.system.rows), "use fewer rows"
    )

    smoother, sums = Smoother(problem, packed), weights(np.s_[:1]).shape[1]
    found = np.empty((2, 2, len(problem.system.rows), len(packed), sums + 1))
    for own, smoothed in zip(found, (False, True)):  # as if log-normal
        mean, variance = smoother.precisions(smoothed)
        own[1, ..., -1] = np.log1p(variance / mean**2)
        own[0, ..., -1] = np.log(smoother.v / mean) + own[1, ..., -1] / 2
    del mean, variance
    smoother.moments(weights, found[..., :-1])
    return np.moveaxis(found, 3, 0)


def _named(names: Sequence[str], table: Array, first: int) -> Bands:
    padded = np.pad(table, [(0, 0), (first, 0), (0, 0)], constant_values=np.nan)
    return dict(zip(names, np.moveaxis(padded, -1, 0)))


def _members(problem: Problem) -> Array:
    """For each part, which states are its own."""
    sizes = [len(part.states) for part in problem.structure.parts]
    return np.repeat(np.eye(len(sizes)), sizes, axis=1)


def state_bands(problem: Problem, packed: Array, prob: float) -> dict[str, Bands]:
    """Filtered and smoothed. A season is given as the sum of its waves."""
    structure, rows = problem.structure, {}
    units = dict(zip((state.name for state in structure.states), np.eye(len(structure.states))))
    for part, own in zip(structure.parts, _members(problem)):
        if ", " in part.states[-1].name and part.states[0].column is None:
            rows[part.name] = own * problem.system.states[:, CONSTANT]
        else:
            rows |= {state.name: units[state.name] for state in part.states}
    sums, offsets = np.array(list(rows.values())), np.zeros(len(rows) + 1)
    if structure.level is not None:  # the filter has seen y less its centre
        offsets[0] = problem.centre[0]
        sums[0, 1:] -= offsets[0] * bool(structure.lags)
    moments, found = _moments(problem, packed, lambda times: sums[None]), {}
    drifts = structure.variance_discount != 1
    for name, (means, variances) in zip(["filtered", "smoothed"], np.moveaxis(moments, 0, 2)):
        kept = np.s_[..., : len(rows) + drifts]
        table = _mixed(np.add(means, offsets, out=means)[kept], variances[kept], prob)
        if drifts:
            first, second = (
                np.exp(k * means[..., -1] + k * k * variances[..., -1] / 2).mean(axis=0)
                for k in (1, 2)
            )
            table[:, :, -1] = first, np.sqrt((second - first**2).clip(0)), *np.exp(table[2:, :, -1])
        found[name] = _named([*rows, "variance"], table, problem.first)
    return found


def component_bands(
    problem: Problem, packed: Array, beta: Array, static: Sequence[str], prob: float
) -> Bands:
    """Smoothed: what each part and each static regressor adds to y, and the noise that is left.

    `beta` is all the draws, since its bands cost no smoothing.
    """
    states, rows = problem.system.states, problem.system.rows
    members = np.vstack([_members(problem), -np.ones(len(states))])

    def weights(times: slice) -> Array:
        drifting = rows[times][:, states[:, COLUMN].astype(int)]
        return members * np.where(states[:, COLUMN] > 0, drifting, states[:, CONSTANT])[:, None]

    means, variances = np.moveaxis(_moments(problem, packed, weights)[:, 1, ..., :-1], 1, 0)
    x = rows[:, X : X + len(static)]
    means[..., 0] += problem.centre[0]
    means[..., -1] += problem.y - packed[:, packed.shape[1] - len(static) :] @ x.T
    table = _mixed(means, variances, prob)
    ends = np.sort(np.quantile(beta, tails(prob), axis=0)[:, None] * x, axis=0)
    effects = np.array([beta.mean(axis=0) * x, beta.std(axis=0) * np.abs(x), *ends])
    table = np.concatenate([table[..., :-1], effects, table[..., -1:]], axis=-1)
    # The two sets of draws differ a little in β's mean, which the first part takes up.
    table[[0, 2, 3], :, 0] += np.nan_to_num(problem.y + problem.centre[0] - table[0].sum(axis=-1))
    table[:, rows[:, KIND] == MISSING, -1] = np.nan
    names = [*(part.name for part in problem.structure.parts), *static, "noise"]
    return _named(names, table, problem.first)
