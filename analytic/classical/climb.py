"""Maximising over partial autocorrelations, for functions that take many points at once."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from tszoo.analytic.batches import in_batches
from tszoo.analytic.data.arguments import Array
from tszoo.analytic.process.levinson import from_pacf, to_pacf
from tszoo.analytic.process.orders import Orders

type Objective = Callable[[Array], Array]

EDGE = 1 - 1e-12
SEARCHED = 5
"""The highest order at which `summit` tries the other starts."""


def from_angles(angles: Array) -> Array:
    """pacf = sin(angle). In angles the standard errors are near 1/√n everywhere."""
    return np.sin(angles).clip(-EDGE, EDGE)


def _ascend(function: Objective, starts: Sequence[Array], n: int) -> list[tuple[float, Array]]:
    peaks = ascend(lambda x: function(from_angles(x)), np.arcsin(np.unique(starts, axis=0)), n)
    return [(height, from_angles(at)) for height, at in peaks]


def ascend(
    function: Objective, starts: Array, n: float, enough: float = 0.0
) -> list[tuple[float, Array]]:
    """The height and place of the peak that BFGS reaches from each start, highest first.

    The peaks are about 1/√n wide, and no step is over ½. The starts climb side by side, since a
    call of the function costs more than a point in it. Each stops when `enough` is all it can gain.
    """
    unit = n**-0.5
    x = starts / unit
    eye = np.eye(d := x.shape[1])
    probes = 1e-3 * np.vstack([np.zeros(d), eye, -eye])

    def at(x: Array) -> tuple[Array, Array]:
        values = function((x[:, None] + probes).reshape(-1, d) * unit)
        values = np.fmax(values, -1e100).reshape(len(x), -1)
        return values[:, 0], (values[:, 1 : d + 1] - values[:, d + 1 :]) / 2e-3

    (height, slope), inverse, step = at(x), np.tile(eye, (len(x), 1, 1)), np.ones(len(x))
    for _ in range(100 + 40 * d):
        move = np.matvec(inverse, slope)
        step = np.minimum(step, 0.5 / (unit * np.abs(move).max(axis=1) + 1e-100))
        rise = step * np.vecdot(move, slope)
        if not (i := np.flatnonzero(rise > enough + 1e-11 + 1e-15 * n)).size:
            break
        move = move[i] * step[i, None]
        reached, new = at(x[i] + move)
        better, change = reached > height[i] + 1e-4 * rise[i], slope[i] - new
        curved = better & ((curvature := np.vecdot(move, change)) > 1e-3 * rise[i])
        scaled = (move * (curved / np.where(curved, curvature, 1))[:, None])[:, :, None]
        turn = eye - scaled * change[:, None]
        inverse[i] = turn @ inverse[i] @ turn.mT + scaled * move[:, None]
        step[i] = np.where(curved, 1, step[i] * np.where(better, 4, 0.25))
        i = i[better]
        x[i], height[i], slope[i] = x[i] + move[better], reached[better], new[better]
    return [(height[i], x[i] * unit) for i in np.argsort(-height)]


def _within(function: Objective, orders: Orders, n: int) -> Objective:
    """Beyond a subset's region, the function's value at the edge, less a penalty."""

    def extended(pacf: Array) -> Array:
        inside, away = orders.shrunk(pacf)
        return function(inside) - n * away**2

    return extended if orders.has_subset else function


def _corners(start: Array, orders: Orders, seasonal_only: bool = False) -> list[Array]:
    """MA terms can give several modes, mostly along the ridge where roots cancel."""
    first = {each.name: own[0] for each, own in orders.split(np.arange(orders.size))}
    starts = []
    for ar, ma in [("phi", "ma"), ("seasonal_phi", "seasonal_ma")][seasonal_only:]:
        for sign in (1, -1) * (ma in first):
            starts.append(other := start.copy())
            other[first.get(ar, first[ma])], other[first[ma]] = 0.9 * sign, 0.8 * sign
    return starts


def climb(function: Objective, start: Array, orders: Orders, n: int) -> list[Array]:
    """Some high peaks of a log density of n rows, found quickly. The highest comes first."""
    starts = [start, *_corners(start, orders)]
    peaks = _ascend(
        _within(function, orders, n),
        list(orders.shrunk(np.array(starts))[0] * 0.99**orders.has_subset),
        n,
    )
    places = orders.shrunk(np.array([at for height, at in peaks if height > peaks[0][0] - 20]))[0]
    return [a for i, a in enumerate(places) if all(abs(a - b).max() > 1e-3 for b in places[:i])]


def summit(function: Objective, start: Array, orders: Orders, n: int) -> Array:
    """The highest peak that a search through every nested ARMA(i, j) finds.

    Each climbs from the peak of a model with one term fewer, so it never ends below a model that
    it holds. Low orders also climb from the other places where an ARMA likelihood has peaks.
    Seasonal terms and subsets are in every one of those models.
    """
    places = {
        each.name: own for each, own in orders.split(np.arange(len(start))) if not each.subset
    }
    ar, ma = (places.get(name, np.arange(0)) for name in ("phi", "ma"))
    if not len(ma):
        return climb(function, start, orders, n)[0]
    rest, function = (
        np.setdiff1d(np.arange(len(start)), np.r_[ar, ma]),
        _within(function, orders, n),
    )
    peaks: dict[tuple[int, int], tuple[float, Array]] = {(0, 0): (0, start[rest])}
    for i, j in list(product(range(len(ar) + 1), range(len(ma) + 1)))[not rest.size :]:
        used = np.r_[ar[:i], ma[:j], rest]
        nested = partial(_with_zeros, function, used, len(start))
        smaller = [(*peaks[i - 1, j], i - 1)] if i else []
        smaller += [(*peaks[i, j - 1], i + j - 1)] if j else []
        smaller.sort(key=lambda peak: -peak[0])
        starts = [np.insert(place, new, 0) for _, place, new in smaller[:1]]
        starts += [own[used] for own in (start, *_corners(start, orders, seasonal_only=True))]
        if j and max(i, j) <= SEARCHED:
            starts += [np.insert(place, new, 0) for _, place, new in smaller[1:]]
            starts += _other_starts(nested, peaks, i, j, n)
        peaks[i, j] = _ascend(nested, starts, n)[0]
    return orders.shrunk(peaks[i, j][1][None, np.argsort(used)])[0][0]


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
        *both, rest = np.split(peak, [p, p + j + 1 - len(ma)])
        grown = (
            -np.convolve(np.r_[1, -from_pacf(own)], new)[1:] for own, new in zip(both, (ar, ma))
        )
        return np.clip(np.nan_to_num(np.hstack([*map(to_pacf, grown), rest])), -0.999, 0.999)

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
