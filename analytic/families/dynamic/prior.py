"""The prior of a dynamic linear model's static parameters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, xlog1py, xlogy

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import Layout
from tszoo.analytic.families.mixed_prior import MixedPrior, require_fitting
from tszoo.analytic.gaussian.laws import STATIONARY, Law, Laws, require_support
from tszoo.analytic.gaussian.priors import REFERENCE
from tszoo.analytic.posterior.joint_prior import Block
from tszoo.analytic.process.levinson import from_pacf
from tszoo.analytic.process.state_space.parts import Structure
from tszoo.analytic.process.theory import uniform_shapes

type Numbers = float | tuple[float, ...]


def _text(numbers: Numbers) -> str:
    each = [f"{number:.4g}" for number in np.atleast_1d(numbers)]
    return each[0] if len(set(each)) == 1 else f"[{', '.join(each)}]"


@dataclass(frozen=True, repr=False)
class SquaredHalfCauchy(Law):
    """Of a variance. Its sd's density is flat near zero, with a tail that the data can follow."""

    scale: Numbers

    def log_density(self, values: Array) -> Array:
        scale = np.array(self.scale)
        return -np.log(np.pi * scale * np.sqrt(values) * (1 + values / scale**2))

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        return (self.scale * rng.standard_cauchy(shape)) ** 2

    def support(self) -> tuple[Array, Array]:
        return np.array(0.0), np.array(np.inf)

    def __repr__(self) -> str:
        return f"HalfCauchy({_text(self.scale)})²"


@dataclass(frozen=True, repr=False)
class Beta(Law):
    """Stretched between two bounds."""

    a: float
    b: float
    lower: Numbers = 0.0
    upper: Numbers = 1.0

    def log_density(self, values: Array) -> Array:
        share = (values - self.lower) / (width := np.subtract(self.upper, self.lower))
        kernel = xlogy(self.a - 1, share) + xlog1py(self.b - 1, -share)
        return kernel - betaln(self.a, self.b) - np.log(width)

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        return self.lower + np.subtract(self.upper, self.lower) * rng.beta(self.a, self.b, shape)

    def support(self) -> tuple[Array, Array]:
        return np.array(self.lower), np.array(self.upper)

    def __repr__(self) -> str:
        if self.a == self.b == 1:
            return f"U({_text(self.lower)}, {_text(self.upper)})"
        return f"Beta({self.a:g}, {self.b:g})"


def dynamic_prior(
    structure: Structure, layout: Layout, scales: Sequence[float], given: Laws
) -> MixedPrior:
    """`scales` are those of √v and each √w. With no w, v has the reference prior, as β does."""
    regions, variables = {"phi": STATIONARY}, layout.variables
    require_fitting(given, layout, regions)
    laws: dict[str, Law] = {}
    if "w" in variables:
        laws |= {"v": SquaredHalfCauchy(scales[0]), "w": SquaredHalfCauchy(tuple(scales[1:]))}
    if "damping" in variables:
        laws["damping"] = Beta(9, 1)
    for name in ("discount", "variance_discount"):
        if ranges := [structure.ranges[label] for label in layout.labels_of(name)]:
            lower, upper = zip(*ranges) if variables[name].shape else ranges[0]
            laws[name] = Beta(1, 1, lower, upper)
    for name in given.keys() & laws.keys():
        require_support(name, given[name], 0, np.inf if name in "vw" else 1)
    laws |= given

    def draw_state(size: int, rng: np.random.Generator) -> Parameters:
        shapes = uniform_shapes(p := len(layout.labels_of("phi")))
        phi = {"phi": from_pacf(2 * rng.beta(*shapes, (size, p)) - 1)} if p else {}
        return phi | ({"order": rng.choice(structure.orders, size)} if structure.orders else {})

    defaults = {"v": "1/v", "beta": "flat", "phi": "uniform where stationary", "order": "uniform"}
    text = "; ".join(f"{name} ~ {laws.get(name) or defaults[name]}" for name in variables)
    slopes = layout.labels_of("beta")
    block = Block(layout.places(slopes), 0, REFERENCE.sized(slopes))
    return MixedPrior(layout, [block], f"{text}; a diffuse start", draw_state, laws, regions)
