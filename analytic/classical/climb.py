"""Maximising over partial autocorrelations, for functions that take many points at once."""

from collections.abc import Callable
from itertools import product

import numpy as np

from tszoo.analytic.data.arguments import Array

EDGE = 1 - 1e-12


def from_angles(angles: Array) -> Array:
    """pacf = sin(angle). In angles the standard errors are near 1/√n everywhere."""
    return np.clip(np.sin(angles), -EDGE, EDGE)


def climb(function: Callable[[Array], Array], start: Array, p: int, n: int) -> Array:
    """The partial autocorrelations that maximise a log-likelihood of n rows."""
    from scipy.optimize import minimize

    d, unit = len(start), n**-0.5
    probes = 1e-3 * np.vstack([np.zeros(d), np.eye(d), -np.eye(d)])

    def descent(x: Array) -> tuple[float, Array]:
        values = -function(from_angles((x + probes) * unit))
        return values[0], (values[1 : d + 1] - values[d + 1 :]) / 2e-3

    starts = [start]
    if d > p:  # MA terms can give several modes, mostly along the ridge where roots cancel
        for first, second in product([0.9, -0.9] if p else [0.0], [0.8, -0.8]):
            other = start.copy()
            other[0], other[p] = first, second
            starts += [other] * (first * second >= 0)
    options = {"gtol": 1e-6 + 1e-11 * n, "maxiter": 50 + 20 * d}
    found = [
        minimize(descent, np.arcsin(at) / unit, jac=True, method="BFGS", options=options)
        for at in starts
    ]
    return from_angles(min(found, key=lambda result: result.fun).x * unit)


def covariance_root(function: Callable[[Array], Array], at: Array, steps: Array) -> Array:
    """W with WW' the inverse of minus the Hessian, by central differences.

    A direction with no curvature, as where AR and MA roots cancel, gets a spread of 1.
    """
    d = len(at)
    i, j = np.triu_indices(d)
    moves = np.diag(steps)
    corners = [at + a * moves[i] + b * moves[j] for a, b in product([1, -1], repeat=2)]
    values = function(np.vstack(corners)).reshape(4, -1)
    hessian = np.zeros((d, d))
    hessian[j, i] = np.array([1, -1, -1, 1]) @ values / (4 * steps[i] * steps[j])
    curvature, axes = np.linalg.eigh(-hessian)
    return axes / np.sqrt(np.maximum(curvature, 1)) @ axes.T
