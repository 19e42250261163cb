"""The filter of exponential smoothing, for eight sets of smoothing constants at a time.

The states θ are a level, any slope, and the coefficients of the seasons' cosines and sines. With F
a row of the design, and e the one shock of a step,

    y = F·θ + e,   θ ← G·(θ + g·e)

G damps the slope and adds it to the level. g is each state's gain, which for a season's is times
its F. With no gaps each shock is known, and this is plain smoothing. After a gap, θ is known only
up to a covariance v·P, and it is Kalman's filter.

The errors are linear in the series and in the first states. So several columns can be filtered side
by side, and a regression of the last on the others gives those states (de Jong, 1991).
"""

import math
from typing import Any

import numpy as np
from numba import njit

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.process.smoothing.parts import Steps
from tszoo.analytic.process.state_space.lanes import LANES, as_lanes, sqrt

BLOCK = 8
"""The rows whose cross-products are added at once, which saves passes through memory."""

compiled = njit(cache=True, nogil=True, error_model="numpy")
inlined = njit(inline="always", error_model="numpy")


@compiled
def _side_by_side(table: Array, first: int) -> Array:
    """Eight rows, as columns. The last row stands for any beyond it."""
    found = np.empty((table.shape[1], LANES))
    for j in range(table.shape[1]):
        for lane in range(LANES):
            found[j, lane] = table[min(first + lane, len(table) - 1), j]
    return found


@compiled
def _gains(steps: Steps, constants: Array, first: int) -> Array:
    """Each state's, and then the damping."""
    own, k = _side_by_side(constants, first), steps.F.shape[1]
    found = np.empty((k + 1, LANES))
    for i in range(k + 1):
        place, weight = int(steps.sources[i, 0]), steps.sources[i, 1]
        for lane in range(LANES):
            found[i, lane] = weight * (own[place, lane] if place >= 0 else 1)
            if 0 < i < k:
                found[i, lane] *= own[0, lane] if i == steps.slope else 1 - own[0, lane]
    return found


@inlined
def _prepare(steps: Steps, t: int, gains: Array, P: Array, work: Array, unsure: bool) -> Any:
    """Fills `work` with g and Kalman's gain, takes P on a step, and returns the error's variance
    over v. P is zero unless it is `unsure`.
    """
    F, k, variance = steps.F[t], len(P), 0.0 * gains[0] + 1.0
    for i in range(k):
        work[0, i] = work[1, i] = gains[i] * (F[i] if i > steps.slope else 1.0)
    if not unsure:
        return variance
    for i in range(k):
        along = 0.0 * variance
        for j in range(k):
            along += P[i, j] * F[j]
        work[1, i] += along
        variance += along * F[i]
    share = steps.seen[t] / variance
    for i in range(k):
        for j in range(k):
            P[i, j] += work[0, i] * work[0, j] - work[1, i] * work[1, j] * share
    for i in range(k):
        work[1, i] *= share
    for side in (0, 1):
        for j in range(k * steps.slope):
            level, slope = ((0, j), (1, j)) if side else ((j, 0), (j, 1))
            P[slope] *= gains[k]
            P[level] += P[slope]
    return variance


@inlined
def _predict(F: Array, slope: int, t: int, states: Array, c: int) -> Any:
    predicted = states[c, 0]
    for i in range(1 + slope, states.shape[1]):
        predicted += states[c, i] * F[t, i]
    return predicted


@inlined
def _correct(slope: int, states: Array, c: int, error: Any, work: Array, damping: Any) -> None:
    """Of column c. A view of it would cost more than the arithmetic."""
    for i in range(states.shape[1]):
        states[c, i] += work[1, i] * error
    if slope:
        states[c, 1] *= damping
        states[c, 0] += states[c, 1]


@inlined
def _next_row(F: Array, slope: int, gains: Array, row: Array) -> None:
    """With no gaps, the first states' errors need no filter each. Let G turn each wave by a step,
    so that F and g stay as at time 0. Those errors are then F·Dᵗ, for D = G·(I − g·F).
    """
    k = len(row)
    if slope:
        row[1] = (row[0] + row[1]) * gains[k]
    along = row[0] * gains[0] + (row[1] * gains[1] if slope else 0.0 * row[0])
    for i in range(1 + slope, k):
        if F[0, i] < 0.5:  # a sine, which turns with its cosine
            continue
        if i + 1 < k and F[0, i + 1] < 0.5:
            cos, sin = F[1, i], F[1, i + 1]
            row[i], row[i + 1] = row[i] * cos - row[i + 1] * sin, row[i] * sin + row[i + 1] * cos
        else:
            row[i] *= -1.0
        along += row[i] * gains[i]
    for i in range(k):
        row[i] -= along * F[0, i]


@compiled
def regressions(
    steps: Steps, columns: Array, start: Array, constants: Array, extra: Array
) -> tuple[Array, Array]:
    """For each row of constants: a triangular factor, and the sum of the errors' log sds.

    The factor is of those errors over their sds: of each first state, and then of the columns. The
    last column is filtered from `start`. `extra` is added to their cross-products, and has one
    flattened matrix, or one for each row.
    """
    F, slope, steady = steps.F, steps.slope, steps.seen.all() and len(columns) > 1
    k, size = F.shape[1], F.shape[1] + columns.shape[1]
    found, log_sds = np.zeros((len(constants), size, size)), np.zeros(len(constants) + LANES)
    for first in range(0, len(constants), LANES):
        gains, unsure = as_lanes(_gains(steps, constants, first)), False
        states, P = as_lanes(np.zeros((size, k, LANES))), as_lanes(np.zeros((k, k, LANES)))
        work, errors = as_lanes(np.zeros((2, k, LANES))), as_lanes(np.zeros((size, BLOCK, LANES)))
        result = _side_by_side(extra, first).reshape(size, size, LANES)
        R, row, scales = as_lanes(result), as_lanes(np.zeros((k, LANES))), np.ones((1, LANES))
        scale = as_lanes(scales)
        for i in range(k):
            states[i, i], states[size - 1, i], row[i] = -1.0, start[i], F[0, i]
        for t in range(-(-len(columns) // BLOCK) * BLOCK):
            b = t % BLOCK
            if t >= len(columns):
                for c in range(size):
                    errors[c, b] = 0.0
            else:
                unsure = unsure or not steps.seen[t]
                variance = _prepare(steps, t, gains, P, work, unsure)
                if unsure:
                    scale[0] = steps.seen[t] / sqrt(variance)
                    for lane in range(LANES * int(steps.seen[t])):
                        log_sds[first + lane] -= math.log(scales[0, lane])
                for c in range(k * steady, size):
                    value = columns[t, c - k] if c >= k else 0.0
                    error = value - _predict(F, slope, t, states, c)
                    _correct(slope, states, c, error, work, gains[k])
                    errors[c, b] = error * scale[0]
                if steady:
                    for c in range(k):
                        errors[c, b] = row[c]
                    _next_row(F, slope, gains, row)
            for i in range(size * (b == BLOCK - 1)):
                for j in range(i, size):
                    total = R[i, j]
                    for each in range(BLOCK):
                        total += errors[i, each] * errors[j, each]
                    R[i, j] = total
        for i in range(size):  # Cholesky's method, in place
            inverse = 1.0 / sqrt(R[i, i])
            for j in range(i, size):
                R[i, j] *= inverse
            for later in range(i + 1, size):
                for j in range(later, size):
                    R[later, j] -= R[i, later] * R[i, j]
        for lane in range(min(LANES, len(constants) - first)):
            for i in range(size):
                for j in range(i, size):
                    found[first + lane, i, j] = result[i, j, lane]
    return found, log_sds[: len(constants)]


@compiled
def each_series(
    steps: Steps, series: Array, starts: Array, constants: Array, shocks: Array, kept: int
) -> Array:
    """Each draw's filter, from its own first states. `series` has a row for each, or one for all.
    After it, `shocks` of variance v drive the filter on.

    Axes: the prediction, the error, its variance over v, and the level; draw; time from `kept` on.
    """
    k, n = steps.F.shape[1], series.shape[1]
    found, result = np.empty((4, len(constants), len(steps.F) - kept)), np.empty((4, LANES))
    for first in range(0, len(constants), LANES):
        gains, state = (
            as_lanes(_gains(steps, constants, first)),
            as_lanes(_side_by_side(starts, first).reshape(1, k, LANES)),
        )
        y, z = as_lanes(_side_by_side(series, first)), as_lanes(_side_by_side(shocks, first))
        P, work = as_lanes(np.zeros((k, k, LANES))), as_lanes(np.zeros((2, k, LANES)))
        now, unsure = as_lanes(result), False
        for t in range(len(steps.F)):
            unsure = unsure or not steps.seen[t]
            now[0], now[3] = _predict(steps.F, steps.slope, t, state, 0), state[0, 0]
            now[2] = _prepare(steps, t, gains, P, work, unsure)
            now[1] = y[t] - now[0] if t < n else z[t - n] * sqrt(now[2])
            _correct(steps.slope, state, 0, now[1], work, gains[k])
            for lane in range(min(LANES, len(constants) - first) * (t >= kept)):
                for j in range(4):
                    found[j, first + lane, t - kept] = result[j, lane]
    return found


# For Numba's cache, a checksum of the files that it calls: 1930309474
