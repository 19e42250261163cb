"""A PyMC distribution as a value: its name and numbers, which compare, print and save as text."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import rvs_in_graph
from pytensor.graph.traversal import explicit_graph_inputs
from pytensor.tensor import TensorVariable

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.gaussian.laws import Law
from tszoo.analytic.gaussian.priors import Uniform
from tszoo.analytic.gaussian.variance_priors import HalfCauchy, HalfNormal, InverseGamma
from tszoo.models.declared import MODE
from tszoo.models.distributions import log_squared

_REFUSED = {
    "Flat": "it is improper. Leave the variable out, or give a wide one",
    "HalfFlat": "it is improper. Give a wide one",
    "Censored": "it has a point mass. Use pm.Truncated.dist",
    "DiracDelta": "it is a point mass",
    "Dirichlet": "its values must sum to 1",
    "StickBreakingWeights": "its values must sum to 1",
    "RandomWalk": "it is a process. Give its covariance to pm.MvNormal.dist",
    "ZeroSumNormal": "its values must sum to 0",
}
_evaluating = threading.Lock()  # a PyTensor function holds its inputs while it runs


@cache
def _families() -> dict[str, Any]:
    every = {name: getattr(pm.distributions, name) for name in pm.distributions.__all__}
    return {name: c for name, c in every.items() if isinstance(getattr(c, "rv_type", None), type)}


@dataclass(frozen=True, repr=False)
class PyMCLaw(Law):
    """`arguments` are those of the distribution's Op: numbers, tuples of them, or other laws."""

    family: str
    arguments: tuple[Any, ...]
    shape: tuple[int, ...] = ()
    joint: bool = False

    def dist(self, shape: tuple[int, ...] | None = None) -> TensorVariable:
        """What `pm.<family>.dist(...)` gave, at some shape."""
        if self.family == "Squared":
            (sigma,) = self.arguments
            return pm.CustomDist.dist(
                dist=lambda size: sigma.dist(shape) ** 2,
                logp=lambda v: log_squared(sigma.dist(shape), v),
                class_name=f"Squared{sigma.family}",
                shape=shape,
            )
        given = [each.dist() if isinstance(each, PyMCLaw) else each for each in self.arguments]
        given = [np.array(each) if isinstance(each, tuple) else each for each in given]
        shape = self.shape if shape is None else shape
        if self.family in ("Truncated", "LogitNormal"):
            return getattr(pm, self.family).dist(*given, shape=shape)
        inputs = [pt.as_tensor(each) for each in given]
        return pm.Distribution.dist.__func__(_families()[self.family], inputs, shape=shape)

    @property
    def numbers(self) -> list[Array]:
        """Those that a compiled model can take as data."""
        each = (a.numbers if isinstance(a, PyMCLaw) else [np.array(a)] for a in self.arguments)
        return [array for arrays in each for array in arrays]

    def holding(self, numbers: Iterator[Any]) -> PyMCLaw:
        """The same distribution, with others in place of its `numbers`."""
        new = [
            a.holding(numbers) if isinstance(a, PyMCLaw) else next(numbers) for a in self.arguments
        ]
        return replace(self, arguments=tuple(new))

    def kernel(self, value: TensorVariable) -> TensorVariable:
        """The log density up to a constant, in operations that Numba has."""
        if self.family == "Truncated":
            base, lower, upper = self.arguments
            return pt.switch((value >= lower) & (value <= upper), base.kernel(value), -np.inf)
        if self.family == "Squared":
            return log_squared(self.arguments[0].dist(value.type.shape), value)
        if self.family == "Interpolated":
            points, heights, _ = self.arguments
            return pt.log(pt.interp(value.ravel(), points, heights, left=0.0, right=0.0))
        return pm.logp(self.dist(value.type.shape), value)

    def log_density(self, values: Array) -> Array:
        with _evaluating, np.errstate(all="ignore"):
            found = _compiled(self, values.shape[1:])(values.astype(float))
        return np.where(np.isnan(found), -np.inf, found)

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        with np.errstate(all="ignore"):  # in a branch that is not taken
            return pm.draw(self.dist(shape), random_seed=rng, mode=MODE)

    def support(self) -> tuple[Array, Array]:
        return _support(self)

    def __repr__(self) -> str:
        shown = list(self.arguments)
        if self.family == "Squared":
            return f"{shown[0]!r}²"
        if self.family in ("Gamma", "Exponential"):  # the Op has a scale, and users give a rate
            shown[-1] = np.divide(1, shown[-1])
        if self.family == "HalfNormal":
            del shown[0]
        return f"{self.family}({', '.join(map(_text, shown))})"


def _text(value: Any) -> str:
    if isinstance(value, Law):
        return repr(value)
    if np.size(value) > 8:
        return "..."
    return f"[{', '.join(map(_text, value))}]" if np.ndim(value) else f"{value:.6g}"


@lru_cache(maxsize=256)
def _compiled(law: PyMCLaw, shape: tuple[int, ...]) -> Any:
    value = pt.tensor(shape=(None, *shape))
    rv = law.dist(shape if law.shape else ())  # a scalar one broadcasts as it is
    return pytensor.function([value], pm.logp(rv, value), mode=MODE)


@lru_cache(maxsize=256)
def _support(law: PyMCLaw) -> tuple[Array, Array]:
    """By bisection on the density itself, since not every PyMC transform knows its bounds."""
    typical = law.typical()
    if law.joint:
        return np.array(-np.inf), np.array(np.inf)
    inside, spread = np.array([typical.min(axis=0), typical.max(axis=0)]), np.ptp(typical, axis=0)
    outside = inside + np.multiply.outer([-1e3, 1e3], spread)
    bounded = law.log_density(outside) == -np.inf
    for _ in range(120):
        held = law.log_density(middle := (inside + outside) / 2) > -np.inf
        inside, outside = np.where(held, middle, inside), np.where(held, outside, middle)
    ends = np.where(np.abs(inside) < 1e-25 * spread, 0, inside)
    ends = np.vectorize(lambda end: float(f"{end:.14g}"))(ends)
    return np.where(bounded[0], ends[0], -np.inf), np.where(bounded[1], ends[1], np.inf)


def _constant(value: TensorVariable, axes: int) -> Any:
    """As tuples, without the axes that PyMC adds in order to broadcast."""
    if rvs_in_graph(value) or list(explicit_graph_inputs(value)):
        raise ValueError("its parameters must be numbers, and not other variables")
    array = value.eval(mode=MODE).astype(float)
    while array.ndim > axes and len(array) == 1:
        array = array[0]

    def tuples(item: Any) -> Any:
        return tuple(map(tuples, item)) if isinstance(item, list) else item

    return tuples(array.tolist())


def _describe(rv: TensorVariable) -> PyMCLaw:
    op, inputs = rv.owner.op, rv.owner.inputs
    if str(op) == "Sqr" or (str(op) == "Pow" and np.all(_constant(inputs[1], 0) == 2)):
        sigma = _describe(inputs[0])
        if sigma.joint or sigma.support()[0].min() < 0:
            raise ValueError("a scale that is squared must be positive")
        return PyMCLaw("Squared", (sigma,), sigma.shape)
    known = (name for name, family in _families().items() if type(op) is family.rv_type)
    family = next(known, "LogitNormal" if type(op).__name__ == "LogitNormal" else None)
    if family is None:
        raise ValueError(
            "it must be one of PyMC's own distributions. For a CustomDist or an expression, "
            "subclass the family and override declare"
        )
    if family in _REFUSED or "float" not in rv.dtype:
        raise ValueError(_REFUSED.get(family, "it is discrete, and the variable is continuous"))
    if family == "Truncated":
        base = _describe(op.base_rv_op.make_node(*inputs[:-2]).default_output())
        own = np.broadcast_shapes(*map(np.shape, base.numbers))
        arguments = [replace(base, shape=own), *(_constant(end, 0) for end in inputs[-2:])]
    else:
        arguments = [
            _describe(each) if rvs_in_graph(each) and family == "Mixture" else _constant(each, axes)
            for each, axes in zip(op.dist_params(rv.owner), op.ndims_params)
        ]
    shape = tuple(rv.shape.eval(mode=MODE).tolist())
    return PyMCLaw(family, tuple(arguments), shape, op.ndim_supp > 0)


def as_law(name: str, given: Any) -> Law:
    """From `pm.Laplace.dist(0, 1)`, a PreliZ distribution, or one of `tz.priors`."""
    try:
        match given:
            case Law():
                return given
            case Uniform(lower, upper):
                given = pm.Uniform.dist(lower, upper)
            case InverseGamma(alpha, beta):
                given = pm.InverseGamma.dist(alpha, beta)
            case HalfNormal(scale) | HalfCauchy(scale):
                given = getattr(pm, type(given).__name__).dist(scale)
                given = given**2 if name == "v" else given
            case _ if hasattr(given, "to_pymc"):
                if not getattr(given, "is_frozen", True):
                    raise ValueError("its parameters, or its weights, have no values")
                given = given.to_pymc()
        if not isinstance(given, TensorVariable) or given.owner is None:
            raise ValueError(
                f"it must be a distribution, such as pm.Normal.dist(0, 1), got {given!r:.60}"
            )
        law = _describe(given)
        law.log_density(np.ones((1, *law.shape)))
        if not np.isfinite(law.log_density(law.typical())).any():
            raise ValueError("it has no density at its own draws")
    except Exception as error:  # PyMC and PreliZ refuse things in many ways
        reason = str(error).partition("\nApply node")[0].strip()
        raise ValueError(f"the prior for {name!r} cannot be used: {reason}") from None
    return law
