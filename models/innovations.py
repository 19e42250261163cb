"""The shocks behind MA errors, as a PyTensor operation, written apart from the analytic one."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pytensor.tensor as pt
from numba import njit
from pytensor.gradient import disconnected_type
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key
from pytensor.tensor import TensorVariable

from tszoo.analytic.data.arguments import Array


@njit(cache=True)
def _recurse(w: Array, ma: Array, covered: Array) -> Array:
    e = np.zeros(len(w))
    for t in range(len(w)):
        if covered[t]:
            e[t] = w[t]
            for j in range(min(len(ma), t)):
                e[t] -= ma[j] * e[t - j - 1]
    return e


class Innovations(Op):
    """e[t] = w[t] − Σ ma[j]·e[t−j] where t is `covered`, and 0 elsewhere."""

    __props__ = ("q",)

    def __init__(self, q: int) -> None:
        self.q = q

    def make_node(self, *inputs: Any) -> Apply:
        tensors = [pt.as_tensor(value).astype("float64") for value in inputs]
        return Apply(self, tensors, [pt.dvector()])

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        outputs[0][0] = _recurse(*(np.array(value, order="C") for value in inputs))

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[True], [True], [False]]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        """The recursion is linear, and its transpose is itself, run backwards."""
        (_, ma, covered), (e,) = inputs, outputs
        back = self(cotangents[0][::-1], ma, covered[::-1])[::-1]
        by_lag = [-(back[lag:] * e[:-lag]).sum() for lag in range(1, self.q + 1)]
        return [back, pt.stack(by_lag), disconnected_type()]


@register_funcify_default_op_cache_key(Innovations)
def _numba_innovations(op: Innovations, **_: Any) -> tuple[Any, int]:
    @numba_njit
    def innovations(w: Array, ma: Array, covered: Array) -> Array:
        return _recurse(w.copy(), ma.copy(), covered.copy())

    return innovations, zlib.crc32(Path(__file__).read_bytes())


def shocks(u: TensorVariable, phi: TensorVariable, ma: TensorVariable, covered: Any) -> Any:
    """Of ARMA errors u, given their first values. Any finite number may fill a gap in u."""
    (p,), (q,) = phi.type.shape, ma.type.shape
    earlier = pt.concatenate([pt.zeros(p), u])
    w = u - sum(phi[lag - 1] * earlier[p - lag : -lag] for lag in range(1, p + 1))
    return Innovations(q)(w, ma, covered) if q else w * covered
