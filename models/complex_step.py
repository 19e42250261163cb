"""Derivatives of a filter by the complex step: f(x + ih) = f(x) + ih·f'(x), to rounding error."""

from typing import Any

import numpy as np
from numba import njit

from tszoo.analytic.data.arguments import Array

STEP = 1e-30
compiled = njit(cache=True, error_model="numpy")


@njit(inline="always")  # Numba could not cache a function that is handed another
def pullback(
    values: Any, cotangent: Array, terms: Array, data: Array, tangent: Array, rest: Any
) -> Array:
    """The derivative by each term of cotangent·values(terms, data, tangent, *rest).

    If `tangent` has rows, the last columns of the data depend on the last term, at that rate.
    """
    found, first = np.zeros(len(terms)), data.shape[1] - tangent.shape[1]
    for j in range(len(terms)):
        moved, table = terms.astype(np.complex128), data.copy().astype(np.complex128)
        moved[j] += STEP * 1j
        for t in range(len(tangent) * (j == len(terms) - 1)):
            for k in range(first, data.shape[1]):
                table[t, k] += STEP * 1j * tangent[t, k - first]
        out = values(moved, table, tangent, *rest)
        for i in range(len(out)):
            found[j] += cotangent[i] * out[i].imag / STEP
    return found
