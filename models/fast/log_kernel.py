"""The part of a t regression's likelihood that grows with the data, and its gradient.

PyTensor would make a dozen arrays as long as the series for these. One loop makes none.
"""

from typing import Any

import numpy as np
from numba import njit

from tszoo.analytic.data.arguments import Array
from tszoo.models.operations import OfFirst

LANES, GROUP = 8, 16
"""A block of rows. Each lane's group of them shares a logarithm, which is most of the cost."""
BLOCK = LANES * GROUP


@njit(cache=True, error_model="numpy", fastmath={"reassoc"})
def _value_and_slopes(blocks: Array, weights: Array) -> Array:
    found, errors, terms = np.zeros(len(weights) + 1), np.empty(BLOCK), np.empty(BLOCK)
    for b in range(len(blocks)):
        errors[:] = 0
        for j, weight in enumerate(weights):
            for t in range(BLOCK):
                errors[t] += weight * blocks[b, j, t]
        for t in range(BLOCK):
            terms[t] = 1 + errors[t] ** 2
            errors[t] *= 2 / terms[t]
        for lane in range(LANES):
            product = 1.0
            for t in range(GROUP):
                product *= terms[t * LANES + lane]
            found[0] += np.log(product)
        for j in range(len(weights)):
            slope = 0.0
            for t in range(BLOCK):
                slope += errors[t] * blocks[b, j, t]
            found[j + 1] += slope
    return found


def in_blocks(rows: Array) -> Array:
    """Axes block, column and row, so that the loops run over memory in order."""
    padded = np.pad(rows, [(0, -len(rows) % BLOCK), (0, 0)])
    return padded.reshape(-1, BLOCK, rows.shape[1]).mT


@njit(cache=True)
def _log_kernel(weights: Array, blocks: Array) -> Array:
    return _value_and_slopes(np.ascontiguousarray(blocks), np.ascontiguousarray(weights))


class LogKernel(OfFirst):
    """Σ log(1 + (row·weights)²), followed by its gradient. Only the sum is differentiated."""

    body = _log_kernel

    def slopes(self, inputs: Any, output: Any, cotangent: Any) -> Any:
        return cotangent[0] * output[1:]
