"""Each series' regression, given the mean and sd that all their coefficients share.

Write β = mean + sd·δ, so that δ given v is N(0, vI). That prior is one more row for each
coefficient, and a few rotations take those rows into the factor of the series' own. The cost does
not depend on the series' length.
"""

import math

import numpy as np
from numba import njit

from tszoo.analytic.data.arguments import Array

compiled = njit(cache=True, nogil=True, error_model="numpy")


@compiled
def with_prior(roots: Array, u: Array) -> Array:
    """The factors of δ's regressions, for each row of u: the means, and then the log sds."""
    k = roots.shape[1] - 1
    found, row = np.zeros((len(u), *roots.shape)), np.empty(k + 1)
    for s in range(len(u)):
        sd = np.exp(u[s, k:])
        for n in range(len(roots)):
            for i in range(k + 1):
                found[s, n, i, k] = roots[n, i, k]
                for j in range(i, k):
                    found[s, n, i, j] = roots[n, i, j] * sd[j]
                    found[s, n, i, k] -= roots[n, i, j] * u[s, j]
            for first in range(k):
                for j in range(k + 1):
                    row[j] = j == first
                for i in range(first, k + 1):
                    length = math.sqrt(found[s, n, i, i] ** 2 + row[i] ** 2)
                    if length == 0:
                        continue
                    cos, sin = found[s, n, i, i] / length, row[i] / length
                    for j in range(i, k + 1):
                        old = found[s, n, i, j]
                        found[s, n, i, j], row[j] = (
                            cos * old + sin * row[j],
                            cos * row[j] - sin * old,
                        )
    return found


@compiled
def log_evidence(roots: Array, shapes: Array, u: Array) -> Array:
    """Of all the series, but for a constant. Each v is InverseGamma(1, 1) before its data, and has
    one of the `shapes` after.
    """
    found, k = np.zeros(len(u)), roots.shape[1] - 1
    for s in range(len(u)):
        factors = with_prior(roots, u[s : s + 1])[0]
        for n in range(len(roots)):
            volume = 1.0
            for j in range(k):
                volume *= factors[n, j, j]
            found[s] -= math.log(volume) + shapes[n] * math.log(1 + factors[n, k, k] ** 2 / 2)
    return found
