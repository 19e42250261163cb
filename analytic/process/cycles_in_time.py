"""What AR coefficients that change with time imply: cycles, and their components."""

import numpy as np

from tszoo.analytic.batches import in_batches
from tszoo.analytic.data.arguments import Array
from tszoo.analytic.process.theory import reciprocal_roots

PERSISTENT = 0.8
"""The modulus from which a cycle is reported by default."""


def _pairs(phi: Array) -> Array:
    """One reciprocal root of each complex pair, the most persistent first, and then NaN."""
    flat = in_batches(reciprocal_roots, np.nan_to_num(phi).reshape(-1, phi.shape[-1]), 2000)
    roots = np.where(flat.imag > 1e-9, flat, np.nan).reshape(phi.shape)
    return np.take_along_axis(roots, np.argsort(-np.abs(roots), axis=-1), -1)


def usual_count(phi: Array) -> int:
    """How many persistent cycles there are at a typical time; at least 1."""
    return max(int(np.median((np.abs(_pairs(phi)) > PERSISTENT).sum(axis=-1))), 1)


def cycles(phi: Array, count: int) -> Array:
    """The roots of the most persistent, from the longest period down; NaN for any absent."""
    roots = _pairs(phi)[..., :count]
    return np.take_along_axis(roots, np.argsort(np.angle(roots), axis=-1), -1)


def components(y: Array, intercept: Array, phi: Array, count: int) -> Array:
    """Each cycle's part of y, under each time's own coefficients.

    Divide the AR polynomial by (z − r), to leave q(z) = Σ q[k]·z^(p−1−k). Then u = Σ q[k]·y[t−k]
    is an AR(1) with coefficient r, and u less its level, times r^(p−1)/q(r), is that root's part.
    """
    roots, p = cycles(phi, count), phi.shape[1]
    q, u, at_root = np.ones_like(roots), np.zeros_like(roots), np.zeros_like(roots)
    with np.errstate(all="ignore"):
        for k in range(p):
            u += q * np.r_[np.full(k, np.nan), y[: len(y) - k]][:, None]
            at_root, q = at_root * roots + q, q * roots - phi[:, k, None]
        parts = 2 * ((u - intercept[:, None] / (1 - roots)) * roots ** (p - 1) / at_root).real
    return np.where(np.isnan(roots), 0 * (y + phi[:, 0])[:, None], parts)
