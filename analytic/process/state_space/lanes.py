"""A Numba type that is eight floats side by side, with a float's arithmetic.

A filter's loops are too short for the compiler to vectorise. But a filter is always wanted at many
values of its parameters, so it is written as if for one, and runs for eight in about the same time.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    models,
    register_model,
    type_callable,
)
from numba.np.arrayobj import populate_array

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Float | types.Integer) else None


_LANES = Lanes()
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


@lower_cast(types.Number, Lanes)
def _repeat(context: Any, builder: Any, kind: Any, _: Any, value: Any) -> Any:
    value, vector = context.cast(builder, value, kind, types.float64), _VECTOR(None)
    for lane in range(LANES):
        vector = builder.insert_element(vector, value, ir.IntType(32)(lane))
    return vector


def _define(function: Any, instruction: str) -> None:
    @type_callable(function)
    def typer(context: Any) -> Any:
        return lambda a, b: _LANES(_LANES, _LANES) if _LANES in (a, b) else None

    @lower_builtin(function, Lanes, Lanes)
    def lower(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        return getattr(builder, instruction)(*operands, flags=["contract"])


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, f"i{_name}"), _instruction)


def _llvm(name: str, result: Any = _VECTOR) -> Any:
    def lower(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        kind = ir.FunctionType(result, [_VECTOR] * len(operands))
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
        return builder.call(function, operands)

    return lower


@intrinsic
def sqrt(context: Any, value: Any) -> Any:
    return _LANES(_LANES), _llvm("sqrt")


@intrinsic
def copysign(context: Any, size: Any, sign: Any) -> Any:
    return _LANES(_LANES, _LANES), _llvm("copysign")


@intrinsic
def largest(context: Any, value: Any) -> Any:
    return types.float64(_LANES), _llvm("vector.reduce.fmax", ir.DoubleType())


@intrinsic
def as_lanes(context: Any, array: Any) -> Any:
    """A view of a C-contiguous array of floats, whose last axis has a place for each lane."""
    if array.dtype != types.float64 or array.layout != "C":
        return None
    kind = types.Array(_LANES, array.ndim - 1, "C", aligned=False)

    def lower(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        old = context.make_array(array)(context, builder, operands[0])
        new = context.make_array(kind)(context, builder)
        shape, strides = (cgutils.unpack_tuple(builder, a)[:-1] for a in (old.shape, old.strides))
        data = builder.bitcast(old.data, _VECTOR.as_pointer())
        populate_array(new, data, shape, strides, 8 * LANES, old.meminfo)
        context.nrt.incref(builder, kind, new._getvalue())
        return new._getvalue()

    return kind(array), lower
