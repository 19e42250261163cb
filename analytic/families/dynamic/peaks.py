"""Where a posterior in u has its mass: its peaks, and the shelves beside them.

A shelf is where one variance is near zero, or one discount near 1, and the other parameters have
moved to make up for it. A proposal on the peaks alone would seldom reach it.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from tszoo.analytic.classical.climb import ascend, covariance_root
from tszoo.analytic.data.arguments import Array
from tszoo.analytic.posterior.importance import LogDensity
from tszoo.analytic.posterior.proposal import Proposal

HOPELESS = 12
"""How far below the best a place may lie, in log mass, and still be kept."""
OUT, WIDTH = 5.0, 2.5
"""How far from the peak a shelf is looked for, and its spread in that direction."""


class Place(NamedTuple):
    log_mass: float
    centre: Array
    root: Array


def _climb(density: LogDensity, starts: Array, strides: Array, rows: int) -> list[Place]:
    """Laplace's approximation at each peak, the highest first. One is 1/√rows strides wide."""

    def height(x: Array) -> Array:
        return density(x * strides).clip(-1e100)

    peaks, kept = ascend(height, starts / strides, rows, 1e-3), list[Place]()
    for top, at in peaks:
        known = (np.linalg.norm(np.linalg.solve(root, at * strides - u)) < 1 for _, u, root in kept)
        if top > max(peaks[0][0] - HOPELESS, -1e100) and not any(known):
            root = strides[:, None] * covariance_root(height, at, np.full(len(at), 0.3 / rows**0.5))
            kept.append(Place(top + np.linalg.slogdet(root)[1], at * strides, root))
    return kept


def _with_fixed(density: LogDensity, j: int, value: float, others: Array) -> Array:
    return density(np.insert(others, j, value, axis=1))


def survey(
    density: LogDensity, starts: Array, strides: Array, sides: Array, rows: int
) -> tuple[float, Proposal]:
    """The peaks' log mass, and a t on each place. `sides` is where each u may have a shelf."""
    if not (places := _climb(density, starts, strides, rows)):
        raise ValueError("the prior rules out every value that was tried; give a wider one")
    total, peak = float(logsumexp([each.log_mass for each in places])), places[0].centre
    for j in np.flatnonzero(sides * (len(peak) > 1)).tolist():
        edge = peak[j] + OUT * sides[j]
        held, others = partial(_with_fixed, density, j, edge), np.delete(np.arange(len(peak)), j)
        for mass, centre, own in _climb(held, peak[None, others], strides[others], rows):
            root = WIDTH * np.eye(len(peak))
            root[np.ix_(others, others)] = own
            if (mass := mass + np.log(WIDTH)) > total - HOPELESS:
                places.append(Place(mass, np.insert(centre, j, edge), root))
    masses, centres, roots = map(np.array, zip(*places))
    covariances = 1.3 * roots @ roots.mT * (1 + 1e-12 * np.eye(len(peak)))
    return total, Proposal.of(centres, covariances, softmax(masses) + 0.2 * softmax(masses / 4))
