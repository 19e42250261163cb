"""The Kalman filter of AR noise that is seen at some times, with known measurement errors.

A *noise* is a row of numbers: a timescale, v, φ, and the autocovariances at lags 0 to p − 1. With a
timescale, the order is 1 and φ over a step of any length is exp(−length/timescale).
"""

import math

import numpy as np
from numba import njit

from tszoo.analytic.data.arguments import Array

compiled = njit(cache=True, nogil=True, error_model="numpy")
STEP, KNOWN, WEIGHT, TIME = range(4)
"""The columns of `rows`: the step from the last; a measurement's variance; 0 for a row that is only
there to be predicted from, or else 1; and t."""


@njit(inline="always")
def _advance(states: Array, phi: Array) -> None:
    """Each column times the companion matrix."""
    for c in range(states.shape[1]):
        new = phi[0] * states[0, c]
        for j in range(len(phi) - 1, 0, -1):
            new += phi[j] * states[j, c]
            states[j, c] = states[j - 1, c]
        states[0, c] = new


@compiled
def run(noise: Array, rows: Array, table: Array, drawn: int) -> tuple[Array, Array]:
    """Turn each column of the table into its one-step errors. Gives their variances, and gains.

    From row `drawn` on, the table holds standard shocks, and they are turned into values.
    """
    p, (n, width) = len(noise) // 2 - 1, table.shape
    timescale, v, phi = noise[0], noise[1], noise[2 : 2 + p].copy()
    P, means = np.empty((p, p)), np.zeros((p, width))
    variances, gains = np.empty(n), np.empty((n, p))
    for j in range(p):
        for k in range(p):
            P[j, k] = noise[2 + p + abs(j - k)]
    for i in range(n):
        if p == 1 and i > 0:  # a step of any length has a formula
            step = rows[i, STEP]
            kept = math.exp(-step / timescale) if timescale else phi[0] ** math.ceil(step)
            P[0, 0] = kept * kept * P[0, 0] + noise[3] * (1 - kept) * (1 + kept)
            for c in range(width):
                means[0, c] *= kept
        for _ in range(int(rows[i, STEP]) if p > 1 and i > 0 else 0):
            _advance(means, phi)
            _advance(P, phi)
            _advance(P.T, phi)
            P[0, 0] += v
        variances[i] = Q = P[0, 0] + rows[i, KNOWN]
        for j in range(p):
            gains[i, j] = P[j, 0] / Q
        for j in range(p):
            for k in range(p):
                P[j, k] -= gains[i, j] * gains[i, k] * Q
        for c in range(width):
            error = table[i, c] - means[0, c] if i < drawn else table[i, c] * math.sqrt(Q)
            table[i, c] = error if i < drawn else means[0, c] + error
            for j in range(p):
                means[j, c] += gains[i, j] * error
    return variances, gains


@compiled
def each_series(noises: Array, rows: Array, series: Array, drawn: int) -> Array:
    """`run`, for a series under each noise."""
    variances = np.empty(series.shape)
    for b in range(len(noises)):
        variances[b] = run(noises[b], rows, series[b].reshape(-1, 1), drawn)[0]
    return variances


@compiled
def solve(noise: Array, rows: Array, u: Array) -> Array:
    """Σ⁻¹u, where Σ is the covariance of the rows: the filter, and then its transpose."""
    found, p = u.copy(), len(noise) // 2 - 1
    (variances, gains), later = run(noise, rows, found.reshape(-1, 1), len(u)), np.zeros(p)
    for i in range(len(u) - 1, -1, -1):
        found[i] /= variances[i]
        for j in range(p):
            found[i] += gains[i, j] * later[j]
        later[0] -= found[i]
        if noise[0]:
            later[0] *= math.exp(-rows[i, STEP] / noise[0])
        for _ in range(0 if noise[0] else math.ceil(rows[i, STEP])):
            first = later[0]
            for j in range(p):
                later[j] = noise[2 + j] * first + (later[j + 1] if j + 1 < p else 0.0)
    return found


@compiled
def with_waves(
    noises: Array, frequencies: Array, rows: Array, fixed: Array, tables: Array
) -> tuple[Array, Array]:
    """For each noise and its frequencies: the cross-products of [cosines, sines, fixed] once they
    are whitened, and log det Σ. If there are `tables`, they take the whitened rows.
    """
    (n, m), k = fixed.shape, frequencies.shape[1]
    grams, log_dets = np.zeros((len(noises), 2 * k + m, 2 * k + m)), np.zeros(len(noises))
    spare = np.empty((n, 2 * k + m))
    for b in range(len(noises)):
        table, gram, product = tables[b] if len(tables) else spare, grams[b], 1.0
        for i in range(n):
            for j in range(k):
                cycles = frequencies[b, j] * rows[i, TIME]
                angle = 2 * math.pi * (cycles - np.rint(cycles))
                table[i, j], table[i, k + j] = math.cos(angle), math.sin(angle)
            for j in range(m):
                table[i, 2 * k + j] = fixed[i, j]
        variances = run(noises[b], rows, table, n)[0]
        for i in range(n):
            weight = rows[i, WEIGHT] / variances[i]
            product *= variances[i] if rows[i, WEIGHT] else 1.0
            if not 1e-50 < product < 1e50 or i == n - 1:  # a logarithm costs as much as a row
                log_dets[b], product = log_dets[b] + math.log(product), 1.0
            for j in range(2 * k + m):
                for h in range(j + 1):
                    gram[j, h] += weight * table[i, j] * table[i, h]
            for j in range((2 * k + m) * (len(tables) > 0)):
                table[i, j] *= math.sqrt(weight)
        for j in range(2 * k + m):
            for h in range(j):
                gram[h, j] = gram[j, h]
    return grams, log_dets
