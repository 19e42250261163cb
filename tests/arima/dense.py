"""ARIMA errors by n × n matrices: slow, and plainly right."""

from functools import reduce

import numpy as np
from scipy import linalg, signal, stats

from tests.common import arma_covariance


def factor(coefficients, lags, sign):
    full = np.zeros(max(lags, default=0) + 1)
    full[0], full[list(lags)] = 1, sign * np.array(coefficients)
    return full


def polynomials(model, at):
    """φ(B)Φ(B), θ(B)Θ(B) and the differences, from the model's options alone."""
    (p, d, q), (big_p, big_d, big_q, s) = model.order, model.seasonal or (0, 0, 0, 1)

    def own(name, order, step, sign):
        lags = range(1, order + 1) if isinstance(order, int) else order
        return factor(at.get(name, []), [step * lag for lag in lags], sign)

    ar = np.convolve(own("phi", p, 1, -1), own("seasonal_phi", big_p, s, -1))
    ma = np.convolve(own("ma", q, 1, 1), own("seasonal_ma", big_q, s, 1))
    steps = [factor([1], [lag], -1) for lag in [1] * d + [s] * big_d]
    return ar, ma, reduce(np.convolve, steps, np.ones(1))


def contrasts(model, at, seen):
    """The times after the first values; a matrix that frees u of those; a root of its variance."""
    ar, ma, delta = polynomials(model, at)
    n, d = len(seen), len(delta) - 1
    total = linalg.toeplitz(signal.lfilter([1], delta, signal.unit_impulse(n)), np.zeros(n))
    start, first = total[:, :d], []  # any sequence that the differences remove
    for t in np.flatnonzero(seen):
        if len(first) < d and np.linalg.matrix_rank(start[[*first, t]]) > len(first):
            first.append(t)
    free = np.eye(n)
    if d:
        free[:, first] -= start @ np.linalg.inv(start[first])
    lower = np.linalg.cholesky(at["v"] * arma_covariance(-ar[1:], ma[1:], n))
    return np.setdiff1d(np.flatnonzero(seen), first), free, free @ total @ lower


def triangle(rows):
    """L with LL' = rows·rows'. Forming that product would lose half the digits of a trend."""
    return np.linalg.qr(rows.T, mode="r").T


def log_likelihood(model, at, u):
    times, free, root = contrasts(model, at, ~np.isnan(u))
    lower = triangle(root[times])
    z = linalg.solve_triangular(lower, free[times] @ np.nan_to_num(u), lower=True)
    return times, stats.norm.logpdf(z) - np.log(abs(lower.diagonal()))


def future(model, at, u, steps):
    """The mean and covariance of the next values."""
    u = np.r_[u, np.full(steps, np.nan)]
    times, free, root = contrasts(model, at, ~np.isnan(u))
    w, lower = free @ np.nan_to_num(u), triangle(np.vstack([root[times], root[-steps:]]))
    z = linalg.solve_triangular(lower[:-steps, :-steps], w[times], lower=True)
    own = lower[-steps:, -steps:]
    return lower[-steps:, :-steps] @ z - w[-steps:], own @ own.T
