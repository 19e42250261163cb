"""The part of a t regression's likelihood that grows with the data, and its gradient.

PyTensor would make a dozen arrays as long as the series for these. One loop makes none.
"""

import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pytensor.tensor as pt
from numba import njit
from pytensor.gradient import disconnected_type
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key

from tszoo.analytic.data.arguments import Array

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


class LogKernel(Op):
    """Σ log(1 + (row·weights)²), followed by its gradient. Only the sum is differentiated."""

    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, list(map(pt.as_tensor, inputs)), [pt.dvector()])

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        outputs[0][0] = _value_and_slopes(*map(np.ascontiguousarray, inputs))

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[False], [True]]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        return [disconnected_type(), cotangents[0][0] * outputs[0][1:]]


@register_funcify_default_op_cache_key(LogKernel)
def _numba_log_kernel(op: LogKernel, **_: Any) -> tuple[Any, int]:
    @numba_njit
    def log_kernel(blocks: Array, weights: Array) -> Array:
        return _value_and_slopes(np.ascontiguousarray(blocks), np.ascontiguousarray(weights))

    return log_kernel, zlib.crc32(Path(__file__).read_bytes())
