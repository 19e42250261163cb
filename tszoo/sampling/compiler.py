"""Compile a fast form for nutpie, once for each shape of model.

`nutpie.compile_pymc_model` would do, but it spends 6 to 10 s in every process on wrappers that
it cannot cache. A fast form has one variable and one data vector, so a short wrapper is
enough, and PyTensor's disk cache can keep it. It fills the fields of nutpie's own compiled
model, so it is used only with the versions in `nuts.TESTED`.
"""

import threading
import zlib
from collections.abc import Callable, Hashable
from ctypes import POINTER, c_double
from typing import Any

import numba
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numba import types
from nutpie.compile_pymc import CompiledPyMCModel
from pytensor.graph import rewrite_graph
from pytensor.link.numba.cache import CACHED_SRC_FUNCTIONS, compile_numba_function_src

from tszoo.analytic.data.arguments import Array
from tszoo.models.fast.form import FastForm

_INT, _VECTOR = types.int64, types.CPointer(types.float64)

# As text, because that is how PyTensor's cache takes a function. data[0] is the data's length,
# and data[1] a split, or −1 to have one picked. A positive result is a divergence to nutpie.
_WRAPPER = """
def evaluate(size, z, data, logp, gradient, gradient_size, stored, stored_size):
    try:
        value, slope, parameters = graph(carray(z, size), carray(data, int(data[0]) + 1))
    except Exception:
        return 1
    logp[0] = total = value.item()
    for i in range(gradient_size):
        gradient[i] = slope[i]
        total += slope[i]
    for i in range(stored_size):
        stored[i] = parameters[i]
    return 0 if isfinite(total) else 1
"""

_callbacks: dict[Hashable, tuple[Any, ...]] = {}
_compiling = threading.Lock()


def _graph(form: FastForm) -> Any:
    """(z, data) -> (log density, its gradient, the parameters), as a Numba function."""
    z, data = pt.dvector("z"), pt.dvector("data")
    terms = form.terms(pt.specify_shape(z, form.size), data[2:], data[1])
    logp, parameters = rewrite_graph(list(terms), include=["canonicalize", "stabilize"])
    return pm.compile([z, data], [logp, pt.grad(logp, z), parameters], mode="NUMBA").vm.jit_fn


def _compile(form: FastForm) -> tuple[Any, ...]:
    graph = _graph(form)
    key = CACHED_SRC_FUNCTIONS.get(graph.py_func)
    wrapper = compile_numba_function_src(
        _WRAPPER,
        "evaluate",
        {"graph": graph, "carray": numba.carray, "isfinite": np.isfinite, "__name__": __name__},
        cache_key=key and f"{key}_{zlib.crc32(_WRAPPER.encode())}",
    )
    signature = _INT(_INT, _VECTOR, _VECTOR, _VECTOR, _VECTOR, _INT, _VECTOR, _INT)
    evaluate = numba.cfunc(signature, cache=key is not None)(wrapper)
    call = evaluate.ctypes  # by address, so that the graph is not linked again

    def density(size: int, z: Any, gradient: Any, logp: Any, data: Any) -> int:
        return call(size, z, data, logp, gradient, size, gradient, 0)

    def expand(size: int, stored_size: int, z: Any, stored: Any, data: Any) -> int:
        return call(size, z, data, stored, stored, 0, stored, stored_size)

    return (
        numba.cfunc(_INT(_INT, _VECTOR, _VECTOR, _VECTOR, _VECTOR))(density),
        numba.cfunc(_INT(_INT, _INT, _VECTOR, _VECTOR, _VECTOR))(expand),
        evaluate,  # kept alive for the other two
    )


def evaluator(model: CompiledPyMCModel) -> Callable[[Array, int], Array]:
    """(z, split) -> what the compiled code stores there, followed by that split's log density."""
    expand, data = model.compiled_expand_func.ctypes, model.user_data.copy()

    def evaluate(z: Array, split: int) -> Array:
        data[1], stored = split, np.full(len(z) + 1, np.nan)
        pointers = (array.ctypes.data_as(POINTER(c_double)) for array in (z, stored, data))
        expand(len(z), len(stored), *pointers)
        return stored

    return evaluate


def compiled(form: FastForm) -> CompiledPyMCModel:
    """The model with these data. Fits share code, and never data."""
    with _compiling:
        if form.key not in _callbacks:
            # With fast math, fresh and cached code round differently, and so would a seed's draws.
            with pytensor.config.change_flags(numba__fastmath=False):
                _callbacks[form.key] = _compile(form)
    density, expand, _ = _callbacks[form.key]
    data, size = form.data, form.size

    def start(seed: int) -> Array:  # dispersed, since z is roughly standard normal
        return np.random.default_rng(seed).uniform(-2, 2, size)

    return CompiledPyMCModel(
        compiled_logp_func=density,
        compiled_expand_func=expand,
        initial_point_func=start,
        user_data=np.r_[len(data) + 1, -1, data],
        _n_dim=size,
        n_expanded=size,
        shape_info=(["parameters"], [slice(0, size)], [(size,)]),
        _shapes={"parameters": (size,)},
        dims={},
        _coords={},
        shared_data={},
        shared_var_keys={},
        logp_func=None,
        expand_func=None,
    )
