"""A PyTensor operation whose body is a Numba function of arrays."""

import inspect
import zlib
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_type
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key
from pytensor.tensor import TensorVariable


class Compiled(Op):
    """`body` takes arrays of floats, and returns one. It should copy them before heavy work, so
    that every graph gives that work the same types, and so one compilation.
    """

    __props__ = ()
    body: ClassVar[Callable[..., Any]]
    ndim: ClassVar[int] = 1
    uses: ClassVar[tuple[ModuleType, ...]] = ()
    """Other modules whose code is compiled into it."""

    def make_node(self, *inputs: Any) -> Apply:
        tensors = [pt.as_tensor(value).astype("float64") for value in inputs]
        return Apply(self, tensors, [pt.tensor(dtype="float64", shape=(None,) * self.ndim)])

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        outputs[0][0] = type(self).body(*(np.array(value, order="C") for value in inputs))


class OfFirst(Compiled):
    """A vector that is differentiated by its first input alone."""

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[i == 0] for i in range(len(node.inputs))]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        slopes = self.slopes(inputs, outputs[0], cotangents[0])
        return [slopes, *(disconnected_type() for _ in inputs[1:])]

    def slopes(self, inputs: Any, output: TensorVariable, cotangent: TensorVariable) -> Any:
        raise NotImplementedError


class WithSlopes(OfFirst):
    """A value, followed by its derivatives. Only the value may be used."""

    def slopes(self, inputs: Any, output: TensorVariable, cotangent: TensorVariable) -> Any:
        return cotangent[0] * output[1:]


@register_funcify_default_op_cache_key(Compiled)
def _numba_compiled(op: Compiled, **_: Any) -> tuple[Any, int]:
    body = type(op).body

    @numba_njit
    def call(*inputs: Any) -> Any:
        return body(*inputs)

    # PyTensor's cache must follow the source.
    files = [inspect.getfile(type(op)), *map(inspect.getfile, op.uses)]
    source = b"".join(Path(file).read_bytes() for file in files)
    return call, zlib.crc32(type(op).__name__.encode() + source)
