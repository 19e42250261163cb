"""The square-root Kalman filter of every dynamic linear model, for eight draws at once.

The start is diffuse: each state has 10¹⁶ times the variance of the noise. A filter of covariances
would lose every digit to that. Their square roots keep eight, and the distance to the limit of an
infinite variance is below rounding.

With a variance discount b, every variance is multiplied by a factor that drifts. Its estimate is
S ← b·S + (1 − b)·error²/Q from S = 1, and a prediction is a t of b/(1 − b) degrees of freedom.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.process.differences import DIFFUSE, DRAWN, MISSING
from tszoo.analytic.process.filtering import step_down
from tszoo.analytic.process.state_space.lanes import LANES, as_lanes, largest, sqrt
from tszoo.analytic.process.state_space.roots import absorb, inner, multiply, observe, retriangulate

compiled = njit(cache=True, nogil=True, error_model="numpy")
WIDE = 1e8
"""The sd of a diffuse state, in units of the noise's."""

CONSTANT, COLUMN, LAG, SIZE, W, BLOCK_END, DISCOUNT, DISCOUNT_END = range(8)
Y, KIND, AGE, X = range(4)
V, VARIANCE_DISCOUNT, ORDER, BETA = range(4)


class System(NamedTuple):
    """A model and its data as tables of floats. A *place* points into a vector of values, which
    holds the `constants` and then the parameters.
    """

    constants: Array
    places: Array
    """Of v, the variance discount, the order, and the first β."""
    states: Array
    """For each state: F as a constant, a column of `rows` or a lag; F's typical size, or 0 if the
    start is not diffuse; the place of its w; and where a block of G that starts with it ends.
    Then the place of a discount that starts with it, and where that ends. Place 0 holds 0.
    """
    entries: Array
    """Of G: a row, a column and a place."""
    rows: Array
    """For each time: y; its kind; the steps since the last value, or 0 if there is no discount yet;
    and x, with the static columns first.
    """


@compiled
def values_of(system: System, parameters: Array, first: int) -> Array:
    """For the rows from `first` on, a lane each. The last one fills any that are left."""
    held = len(system.constants)
    values = np.empty((held + parameters.shape[1], LANES))
    for lane in range(LANES):
        row = min(first + lane, len(parameters) - 1)
        for j in range(len(values)):
            values[j, lane] = system.constants[j] if j < held else parameters[row, j - held]
    return values


@compiled
def evolution(system: System, values: Array) -> Array:
    """G."""
    G = np.zeros((len(system.states), len(system.states), LANES))
    for i in range(len(system.entries)):
        row, column, place = system.entries[i]
        for lane in range(LANES):
            G[int(row), int(column), lane] = values[int(place), lane]
    return G


@compiled
def begin(system: System, values: Array) -> tuple[Array, Array, Array]:
    """The mean and root of the states before any data, and S."""
    states, n, G = system.states, len(system.states), evolution(system, values)
    root, scale = np.zeros((n, n, LANES)), np.zeros(LANES)
    for lane in range(LANES):
        noise, diffuse, scale[lane] = values[int(system.places[V]), lane], 0, 1
        for j in range(n):
            noise += values[int(states[j, W]), lane] * (states[j, SIZE] or 1.0) ** 2
            diffuse += states[j, SIZE] > 0
        for j in range(diffuse):
            if states[j, LAG] <= values[int(system.places[ORDER]), lane]:
                root[j, j, lane] = WIDE * math.sqrt(noise) / states[j, SIZE]
        if diffuse < n:  # each AR state is its best prediction from those before it, plus an error
            predictors = step_down(G[diffuse, diffuse:, lane].copy())[0]
            variance = values[int(states[diffuse, W]), lane]
            for k in range(n - 1 - diffuse, -1, -1):
                variance /= 1 - predictors[k, k] ** 2
                root[diffuse + k, diffuse + k, lane] = math.sqrt(variance)
            for j in range(diffuse + 1, n):
                for i in range(diffuse, j):
                    for lag in range(j - i):
                        weight = predictors[j - diffuse - 1, lag]
                        root[i, j, lane] += weight * root[i, j - 1 - lag, lane]
    return np.zeros((n, LANES)), root, scale


@inner
def _noise(
    states: Array, values: Array, sds: Array, age: float, root: Array, rows: Array, heights: Array
) -> None:
    """Rows whose cross-products are W[t], in the order of the columns at which they start.

    Through a gap a discount adds as much at each step, and does not compound.
    """
    n, height = len(states), 0
    for j in range(n):
        end = int(states[j, DISCOUNT_END])
        if end > 0:
            rate = 1 / values[int(states[j, DISCOUNT])] - 1
            share = sqrt(min(age, 1.0) * rate / (1 + max(age - 1, 0.0) * rate))
            for i in range(end):
                for k in range(n):
                    rows[height + i, k] = 0.0
                for k in range(max(i, j), end):
                    rows[height + i, k] = share * root[i, k]
            height += end
        if states[j, W] > 0:
            for k in range(n):
                rows[height, k] = 0.0
            rows[height, j] = sds[j]
            height += 1
        heights[j] = height


@inner
def _at(y: Array, table: Array, t: int) -> Any:
    return y[t] if len(y) else table[t, Y]


@inner
def _score(error: Any, Q: Any, b: Any, S: Any, product: Any, squares: Any) -> tuple[Any, Any, Any]:
    """After one more error over its sd: S, the product of the variances, and the sum of squares."""
    return b * S + (1 - b) * error * error, product * (Q * S), squares + error * error


@inner
def _fold(product: Any, sums: Array, totals: Array) -> Any:
    """Add a product's logarithm to totals[0], but only before it overflows: that costs more than
    all the rest of a short step. `sums` is the lanes of `totals`.
    """
    if largest(product + 1 / product) < 1e50:
        return product
    sums[1] = product
    for lane in range(LANES):
        totals[0, lane] += math.log(totals[1, lane])
    return product / product


@compiled
def noise_rows(system: System) -> int:
    height = 0
    for j in range(len(system.states)):
        height += int(system.states[j, DISCOUNT_END]) + (system.states[j, W] > 0)
    return height


@compiled
def run(
    system: System,
    given: Array,
    now: tuple[Array, Array, Array],
    series: Array,
    first: int,
    stop: int,
    predictions: Array,
    trace: Array,
) -> Array:
    """Take the states `now` through some times, and return those times' log-likelihood.

    These three may be empty. `series` is y for each lane, in place of the system's: at a time that
    is to be drawn it holds a shock, and is given the value. `predictions` takes each time's mean
    and squared scale and the new S. `trace` takes its states' mean, their root, and the root of the
    W that led to them.
    """
    states, table, n = system.states, system.rows, len(system.states)
    values, y, G = as_lanes(given), as_lanes(series), as_lanes(evolution(system, given))
    mean, root, out, record = (
        as_lanes(now[0]),
        as_lanes(now[1]),
        as_lanes(predictions),
        as_lanes(trace),
    )
    rows, heights = as_lanes(np.zeros((noise_rows(system), n, LANES))), np.zeros(n, np.int64)
    spare, totals = as_lanes(np.zeros((4, n, LANES))), np.zeros((4, LANES))
    F, gain, work, sums, moved = spare[0], spare[1], spare[2], as_lanes(totals), mean.reshape(1, n)
    v, b = values[int(system.places[V])], values[int(system.places[VARIANCE_DISCOUNT])]
    beta, S = int(system.places[BETA]), as_lanes(now[2].reshape(1, LANES))[0]
    varying, whole = len(record) > 0, n > 0 and states[0, DISCOUNT_END] == n and not len(record)
    sds = spare[3]
    for j in range(n):
        sds[j] = sqrt(values[int(states[j, W])])
        F[j], varying = states[j, CONSTANT], varying or states[j, COLUMN] + states[j, LAG] > 0

    # Q settles in a model that does not vary, and then the root is left as it is until a gap.
    least, per_least, per_v = sqrt(v), 1 / sqrt(v), 1 / v
    sd, inverse, calm, counted, product, squares = v, v, 0, 0, v / v, v - v
    if n == 0 and len(values) == beta and not len(out):  # errors that were filtered beforehand
        for t in range(first, stop):
            S, product, squares = _score(
                _at(y, table, t) * per_least, v * per_v, b, S, product, squares
            )
            if t % 8 == 0:
                product = _fold(product, sums, totals)
        counted, first = stop - first, stop
    for t in range(first, stop):
        kind, age = table[t, KIND], table[t, AGE]
        calm = 0 if varying or kind in (MISSING, DIFFUSE) or age != table[t - 1, AGE] else calm
        settled = calm > 2 * n + 2
        for lo in range(n * (t > 0)):
            hi = int(states[lo, BLOCK_END])
            if hi > 0:
                multiply(moved, 0, 1, G, lo, hi, work)
                if not settled:
                    multiply(root, 0, hi, G, lo, hi, work)
                    retriangulate(root, lo, hi)
        if whole and not settled and age > 0:  # W is a multiple of the covariance itself
            rate = 1 / values[int(states[0, DISCOUNT])] - 1
            growth = sqrt(1 + rate / (1 + (age - 1) * rate))
            for i in range(n):
                for j in range(i, n):
                    root[i, j] *= growth
        elif not whole and not settled and t > 0:
            _noise(states, values, sds, age, root, rows, heights)
            for i in range(len(rows) if len(record) else 0):
                for j in range(n):
                    record[t - first, n + 1 + i, j] = rows[i, j]
            absorb(root, rows, heights)

        if kind != MISSING:
            expected = v - v
            for j in range(len(values) - beta):
                expected += table[t, X + j] * values[beta + j]
            for j in range(n):
                if states[j, COLUMN] > 0:
                    F[j] = table[t, int(states[j, COLUMN])]
                elif states[j, LAG] > 0:
                    F[j] = _at(y, table, t - int(states[j, LAG]))
                expected += F[j] * mean[j]
            if not settled:
                before = inverse
                sd, inverse = observe(root, F, least, per_least, gain)
                change = sd * before - 1
                calm = calm + 1 if not varying and largest(change * change) < 1e-28 else 0
            if kind == DRAWN:
                y[t] = expected + sd * sqrt(S) * y[t]
            error = (_at(y, table, t) - expected) * inverse
            for j in range(n):
                mean[j] += gain[j] * error
            if len(out):
                out[t - first, 0], out[t - first, 1] = expected, sd * sd * S
            if kind != DIFFUSE:
                counted += 1
                S, product, squares = _score(error, sd * sd * per_v, b, S, product, squares)
                if counted % 4 == 0:
                    product = _fold(product, sums, totals)
        if len(out):
            out[t - first, 2] = S
        for j in range(n if len(record) else 0):
            record[t - first, 0, j] = mean[j]
            for i in range(j + 1):
                record[t - first, 1 + i, j] = root[i, j]

    sums[1], sums[2], sums[3] = product, squares, S
    loglik = np.empty(LANES)
    for lane in range(LANES):
        logs, last, misfit, after = totals[:, lane]
        kept, half = given[int(system.places[VARIANCE_DISCOUNT]), lane], counted / 2
        constant, logs = -half * math.log(2 * math.pi), logs + math.log(last)
        if kept < 1 - 1e-9:  # the t's kernels multiply to the growth of S, over b each time
            nu = kept / (1 - kept)
            constant += counted * _log_t_over_normal(nu)
            misfit = (nu + 1) * (math.log(after / now[2][lane]) - counted * math.log(kept))
        logs += counted * math.log(given[int(system.places[V]), lane])
        loglik[lane], now[2][lane] = constant - (logs + misfit) / 2, after
    return loglik


@inner
def _log_t_over_normal(nu: float) -> float:
    """Of their densities at 0."""
    if nu > 1e4:  # where the difference would lose its digits
        return -0.25 / nu
    return math.lgamma((nu + 1) / 2) - math.lgamma(nu / 2) - math.log(nu / 2) / 2


@compiled
def log_likelihood(system: System, parameters: Array) -> Array:
    """For each row of parameters."""
    found, series = np.empty(len(parameters)), np.zeros((0, LANES))
    no_predictions, no_trace = np.zeros((0, 3, LANES)), np.zeros((0, 0, 0, LANES))
    for first in range(0, len(parameters), LANES):
        values = values_of(system, parameters, first)
        now, start = begin(system, values), np.int64(0)
        each = run(system, values, now, series, start, len(system.rows), no_predictions, no_trace)
        for i in range(first, min(first + LANES, len(parameters))):
            found[i] = each[i - first] if math.isfinite(each[i - first]) else -np.inf
    return found


# For Numba's cache, a checksum of the files that it calls: 446554454
