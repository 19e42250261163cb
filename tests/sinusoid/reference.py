"""Waves in noise, by dense matrices."""

import numpy as np
import pandas as pd
from scipy import special

from tests.common import arma_covariance, noise

T = np.sort(np.random.default_rng(3).uniform(0, 40, 36))
T -= T[0]
SD = np.random.default_rng(4).uniform(0.2, 0.9, 36)
UNEVEN = pd.Series(1 + 0.9 * np.cos(2 * np.pi * 0.31 * T) + 0.8 * noise(36, 5), T)


def design(t, *frequencies):
    angles = 2 * np.pi * np.outer(t, frequencies)
    return np.c_[np.ones(len(t)), np.cos(angles), np.sin(angles)]


def correlation(t, phi=None, timescale=None):
    """Over v."""
    if timescale:
        return np.exp(-np.abs(t[:, None] - t) / timescale)
    if phi is None:
        return np.eye(len(t))
    if np.size(phi) == 1:
        return np.ravel(phi)[0] ** np.abs(t[:, None] - t).astype(int) / (1 - np.ravel(phi)[0] ** 2)
    at = (t - t[0]).astype(int)
    return arma_covariance(phi, [], at[-1] + 1)[np.ix_(at, at)]


def log_normal(y, covariances):
    quadratic = np.linalg.solve(
        covariances, np.broadcast_to(y[:, None], (*covariances.shape[:-1], 1))
    )
    return -(np.linalg.slogdet(2 * np.pi * covariances)[1] + quadratic[..., 0] @ y) / 2


def log_student(y, scales, n0, d0):
    """Of y ~ N(0, v·scale), where v ~ IG(n0/2, d0/2)."""
    n, stacked = len(y), np.broadcast_to(y[:, None], (*scales.shape[:-1], 1))
    squares = np.linalg.solve(scales, stacked)[..., 0] @ y
    constant = special.gammaln((n0 + n) / 2) - special.gammaln(n0 / 2) + n0 / 2 * np.log(d0)
    return constant - np.linalg.slogdet(np.pi * scales)[1] / 2 - (n0 + n) / 2 * np.log(d0 + squares)


def middles(lower, upper, size):
    return lower + (upper - lower) * (np.arange(size) + 0.5) / size
