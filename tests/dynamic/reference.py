"""Slow, plainly right versions of what the filters compute. None uses tszoo."""

from types import SimpleNamespace

import numpy as np
from scipy import linalg, stats


def waves(period, harmonics):
    """F and G of a season."""
    turns = [linalg.expm(2 * np.pi * h / period * np.array([[0, 1], [-1, 0]])) for h in harmonics]
    turns = [turn[:1, :1] if 2 * h == period else turn for h, turn in zip(harmonics, turns)]
    return np.concatenate([np.eye(len(turn))[0] for turn in turns]), linalg.block_diag(*turns)


def dense(y, F, G, W, v, stationary=0):
    """Every state and value as one normal, with a flat prior on the first states but the last few.

    Gives the states' means and covariance given y, and y's log density, both by least squares.
    """
    T, n, seen = len(y), len(G), ~np.isnan(y)
    powers, d = [np.linalg.matrix_power(G, t) for t in range(T)], len(G) - stationary
    spread = np.block([[powers[t - s] * (s <= t) for s in range(T)] for t in range(T)])
    start = np.zeros((n, n))
    if stationary:
        start[d:, d:] = linalg.solve_discrete_lyapunov(G[d:, d:], np.diag(W[d:]))
    states = spread @ linalg.block_diag(start, *[np.diag(W)] * (T - 1)) @ spread.T
    sees = linalg.block_diag(*np.broadcast_to(F, (T, n)))[seen]
    flat, covariance = spread[:, :d], sees @ states @ sees.T + v * np.eye(seen.sum())
    X, inverse, y = sees @ flat, np.linalg.inv(covariance), y[seen]
    first = np.linalg.solve(precision := X.T @ inverse @ X, X.T @ inverse @ y)
    gain, error = states @ sees.T @ inverse, y - X @ first
    left = flat - gain @ X
    determinants = np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(precision)[1]
    return SimpleNamespace(
        mean=(flat @ first + gain @ error).reshape(T, n),
        covariance=states - gain @ sees @ states + left @ np.linalg.solve(precision, left.T),
        loglik=-(determinants + error @ inverse @ error + (len(y) - d) * np.log(2 * np.pi)) / 2,
    )


def discounted(y, F, G, blocks, v, kept=1.0, rng=None, wait=0):
    """West and Harrison's recursions, from the first values, which the states fit exactly.

    `blocks` pairs a slice of the states with its discount, which starts after `wait` more steps.
    F may be a function of y and t. Gives each later value's distribution, and given `rng`, draws
    those values into y.
    """
    n, row = len(G), F if callable(F) else lambda y, t: F
    start = n - 1 if callable(F) else 0  # an intercept and n − 1 lags
    back = np.linalg.inv(G)
    X = np.array([row(y, start + t) @ np.linalg.matrix_power(back, n - 1 - t) for t in range(n)])
    m, C, S, laws = np.linalg.solve(X, y[start : start + n]), np.linalg.inv(X.T @ X), v, []
    for t in range(start + n, len(y)):
        m, C, f = G @ m, G @ C @ G.T, row(y, t)
        for own, delta in blocks:
            C[own, own] /= delta if t >= start + n + wait else 1
        Q = f @ C @ f + 1
        laws.append((f @ m, (Q * S) ** 0.5))
        if rng is not None and t >= start + n + wait:
            shock = rng.standard_t(kept / (1 - kept)) if kept < 1 else rng.standard_normal()
            y[t] = f @ m + (Q * S) ** 0.5 * shock
        error, gain = y[t] - f @ m, C @ f / Q
        m, C = m + gain * error, C - np.outer(gain, gain) * Q
        C, S = (C + C.T) / 2, kept * S + (1 - kept) * error**2 / Q if t >= start + n + wait else S
    loc, scale = np.transpose(laws)
    return stats.t(kept / (1 - kept), loc, scale) if kept < 1 else stats.norm(loc, scale)


def with_lags(order):
    return lambda y, t: np.r_[1, y[t - order : t][::-1]]
