"""Operations on a covariance C that is held as a square root: upper-triangular R, with R'R = C.

Each turns rows about, which leaves R'R as it is. Nothing is subtracted from C, so it stays positive
however far apart its variances are.
"""

from typing import Any

from numba import njit

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.process.state_space.lanes import copysign, sqrt

inner = njit(error_model="numpy", no_cpython_wrapper=True, forceinline=True, _nrt=False)
TINY = 2.0**-500
"""Added to a pivot and taken off again, so that a column of zeros is left as it is."""


@inner
def observe(root: Array, F: Array, sd: Any, inverse: Any, gain: Array) -> tuple[Any, Any]:
    """Condition on F·θ + noise, by Givens rotations. From the noise's sd, √v, and its inverse, it
    gives those of the sum, √Q.

    [ √v  0 ]     [ √Q  gain ]
    [ RF  R ]  →  [ 0    R   ],  where gain = CF/√Q
    """
    n, Q = len(F), sd * sd
    for i in range(n - 1, -1, -1):
        f, gain[i] = root[i, i] * F[i], 0.0
        for j in range(i + 1, n):
            f += root[i, j] * F[j]
        Q += f * f
        length = sqrt(Q)
        inverse = 1 / length
        cos, sin, sd = sd * inverse, f * inverse, length
        for j in range(i, n):
            a, b = gain[j], root[i, j]
            gain[j], root[i, j] = cos * a + sin * b, cos * b - sin * a
    return sd, inverse


@inner
def multiply(rows: Array, first: int, last: int, G: Array, lo: int, hi: int, work: Array) -> None:
    """Some rows times G', for the block of G from `lo` to `hi`."""
    if hi - lo == 2:  # nearly every block, and worth having without loops
        a, b, c, d = G[lo, lo], G[lo, lo + 1], G[lo + 1, lo], G[lo + 1, lo + 1]
        for i in range(first, last):
            left, right = rows[i, lo], rows[i, lo + 1]
            rows[i, lo], rows[i, lo + 1] = a * left + b * right, c * left + d * right
        return
    for i in range(first, last):
        for j in range(lo, hi):
            total = G[j, lo] * rows[i, lo]
            for k in range(lo + 1, hi):
                total += G[j, k] * rows[i, k]
            work[j] = total
        for j in range(lo, hi):
            rows[i, j] = work[j]


@inner
def retriangulate(root: Array, lo: int, hi: int) -> None:
    """Clear what lies below the diagonal within a block."""
    for j in range(lo, hi):
        for i in range(j + 1, hi):
            a, b = root[j, j] + TINY, root[i, j]
            length = sqrt(a * a + b * b)
            cos, sin, root[j, j], root[i, j] = (
                a * (1 / length),
                b * (1 / length),
                length - TINY,
                0.0,
            )
            for k in range(j + 1, root.shape[1]):
                a, b = root[j, k], root[i, k]
                root[j, k], root[i, k] = cos * a + sin * b, cos * b - sin * a


@inner
def absorb(root: Array, rows: Array, heights: Array) -> None:
    """Add rows'rows to C, by Householder reflections. Column j is zero from row heights[j] on."""
    n = root.shape[1]
    for j in range(n):
        height = heights[j]
        if height == 0:
            continue
        pivot = root[j, j] + TINY
        square = pivot * pivot
        for i in range(height):
            square += rows[i, j] * rows[i, j]
        length = copysign(sqrt(square), pivot)
        pivot += length
        scale, root[j, j] = 1 / (length * pivot) if j + 1 < n else length, TINY - length
        for k in range(j + 1, n):
            along = pivot * root[j, k]
            for i in range(height):
                along += rows[i, j] * rows[i, k]
            along *= scale
            root[j, k] -= along * pivot
            for i in range(height):
                rows[i, k] -= along * rows[i, j]
