"""Maximising over partial autocorrelations, for functions that take many points at once."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from tszoo.analytic.batches import in_batches
from tszoo.analytic.data.arguments import Array
from tszoo.analytic.process.levinson import from_pacf, to_pacf

type Objective = Callable[[Array], Array]

EDGE = 1 - 1e-12
SEARCHED = 5
"""The highest order at which `summit` tries the other starts."""


def from_angles(angles: Array) -> Array:
    """pacf = sin(angle). In angles the standard errors are near 1/√n everywhere."""
    return np.clip(np.sin(angles), -EDGE, EDGE)


def _ascend(function: Objective, start: Array, n: int) -> tuple[float, Array]:
    """The height and place of the peak that BFGS reaches from a start."""
    from scipy.optimize import minimize

    d, unit = len(start), n**-0.5
    probes = 1e-3 * np.vstack([np.zeros(d), np.eye(d), -np.eye(d)])

    def descent(x: Array) -> tuple[float, Array]:
        values = -function(from_angles((x + probes) * unit))
        return values[0], (values[1 : d + 1] - values[d + 1 :]) / 2e-3

    options = {"gtol": 1e-6 + 1e-11 * n, "maxiter": 50 + 20 * d}
    found = minimize(descent, np.arcsin(start) / unit, jac=True, method="BFGS", options=options)
    return -found.fun, from_angles(found.x * unit)


def _highest(function: Objective, starts: Iterable[Array], n: int) -> tuple[float, Array]:
    return max((_ascend(function, start, n) for start in starts), key=lambda peak: peak[0])


def climb(function: Objective, start: Array, p: int, n: int) -> list[Array]:
    """Some high peaks of a log density of n rows, found quickly. The highest comes first."""
    starts = [start]
    if len(start) > p:  # MA terms can give several modes, mostly along the ridge where roots cancel
        for first, second in product([0.9, -0.9] if p else [0.0], [0.8, -0.8]):
            other = start.copy()
            other[0], other[p] = first, second
            starts += [other] * (first * second >= 0)
    peaks = sorted((_ascend(function, start, n) for start in starts), key=lambda peak: -peak[0])
    places = [place for height, place in peaks if height > peaks[0][0] - 20]
    return [a for i, a in enumerate(places) if all(abs(a - b).max() > 1e-3 for b in places[:i])]


def summit(function: Objective, start: Array, p: int, n: int) -> Array:
    """The highest peak that a search through every nested ARMA(i, j) finds.

    Each climbs from the peak of a model with one term fewer, so it never ends below a model that
    it holds. Low orders also climb from the other places where an ARMA likelihood has peaks.
    """
    if not (q := len(start) - p):
        return climb(function, start, p, n)[0]
    peaks = {(0, 0): (function(np.zeros((1, p + q)))[0], np.zeros(0))}
    for i, j in list(product(range(p + 1), range(q + 1)))[1:]:
        nested = partial(_with_zeros, function, np.r_[:i, p : p + j], p + q)
        smaller = [(*peaks[i - 1, j], i - 1)] if i else []
        smaller += [(*peaks[i, j - 1], i + j - 1)] if j else []
        smaller.sort(key=lambda peak: -peak[0])
        starts = [np.insert(place, new, 0) for _, place, new in smaller[:1]]
        starts.append(np.r_[start[:i], np.zeros(j)])
        if j and max(i, j) <= SEARCHED:
            starts += [np.insert(place, new, 0) for _, place, new in smaller[1:]]
            starts += _other_starts(nested, peaks, i, j, n)
        peaks[i, j] = _highest(nested, starts, n)
    return peaks[p, q][1]


def _with_zeros(function: Objective, used: Array, size: int, pacf: Array) -> Array:
    whole = np.zeros((len(pacf), size))
    whole[:, used] = pacf
    return function(whole)


def _other_starts(
    function: Objective, peaks: dict[tuple[int, int], tuple[float, Array]], i: int, j: int, n: int
) -> list[Array]:
    """A smaller model's peak, with new MA roots near the unit circle and AR roots beside them.

    Such roots nearly cancel, and make a narrow dip or spike in the spectrum. One may fit by chance
    at any frequency, so the pairs are tried at many and the most promising are kept.
    """

    def times(peak: Array, p: int, ar: Any, ma: Any) -> Array:
        both = zip(np.split(peak, [p]), (ar, ma))
        grown = (-np.convolve(np.r_[1, -from_pacf(own)], new)[1:] for own, new in both)
        return np.clip(np.nan_to_num(np.hstack([to_pacf(each) for each in grown])), -0.999, 0.999)

    def pair(radius: float, angle: float) -> list[float]:
        return [1, -2 * radius * np.cos(angle), radius**2]

    p = max(i - 1, 0)
    starts = [
        times(peaks[p, j - 1][1], p, [1, sign * ar][: i + 1], [1, sign * ma])
        for sign in (1, -1)
        for ar, ma in [(0.85, 0.98), (0.95, 0.8)][: i + 1]
    ]
    if min(i, j) >= 2:
        angles, peak = np.linspace(0, np.pi, min(2 * n, 200)), peaks[i - 2, j - 2][1]
        for ar, ma in (0.985, 0.998), (0.93, 0.99), (0.98, 0.9), (0.8, 0.95):
            tried = np.array([times(peak, i - 2, pair(ar, w), pair(ma, w)) for w in angles])
            height = np.pad(function(tried), 1, constant_values=-np.inf)
            tops = np.flatnonzero((height[1:-1] >= height[:-2]) & (height[1:-1] > height[2:]))
            starts += list(tried[tops[np.argsort(-height[1:-1][tops])[:2]]])
    return starts


def covariance_root(function: Objective, at: Array, steps: Array) -> Array:
    """W with WW' the inverse of minus the Hessian, by central differences.

    A direction with no curvature, as where AR and MA roots cancel, gets a spread of 1.
    """
    d = len(at)
    i, j = np.triu_indices(d)
    moves = np.diag(steps)
    corners = [at + a * moves[i] + b * moves[j] for a, b in product([1, -1], repeat=2)]
    values = in_batches(function, np.vstack(corners), 64).reshape(4, -1)
    hessian = np.zeros((d, d))
    hessian[j, i] = np.array([1, -1, -1, 1]) @ values / (4 * steps[i] * steps[j])
    curvature, axes = np.linalg.eigh(-hessian)
    return axes / np.sqrt(np.maximum(curvature, 1)) @ axes.T
