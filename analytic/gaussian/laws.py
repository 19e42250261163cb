"""Priors that are given variable by variable. The distribution of one variable is its *law*."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaincc, gammainccinv, gammaln, xlogy

from tszoo.analytic.data.arguments import Array, Parameters

TYPICAL = 20_000


class Law(ABC):
    """Values have a first axis for the draws, and then the variable's own shape."""

    shape: tuple[int, ...] = ()
    """Of its own parameters, which broadcast to the variable's."""
    joint: bool = False
    """Whether it is multivariate, over the last axis."""

    @abstractmethod
    def log_density(self, values: Array) -> Array:
        """Of each element, or if it is `joint`, of each vector."""

    @abstractmethod
    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array: ...

    @abstractmethod
    def support(self) -> tuple[Array, Array]:
        """The lowest and highest values of each element."""

    def typical(self, shape: tuple[int, ...] | None = None) -> Array:
        """Many draws, always the same, for a variable of some shape."""
        return _typical(self, self.shape if shape is None else shape)


@lru_cache(maxsize=32)
def _typical(law: Law, shape: tuple[int, ...]) -> Array:
    return law.draw((TYPICAL, *shape), np.random.default_rng(0))


type Laws = Mapping[str, Law]


def log_laws(laws: Laws, parameters: Parameters) -> Array | float:
    """At each draw, summed over those of the parameters that have a law."""
    each = (laws[name].log_density(parameters[name]) for name in laws if name in parameters)
    return sum(values.reshape(len(values), -1).sum(axis=1) for values in each)


@dataclass(frozen=True, repr=False)
class Gamma(Law):
    """Restricted to values above the `lowest`. It needs no PyMC, which an exact fit never loads."""

    alpha: float
    rate: float
    lowest: float

    @property
    def _mass(self) -> float:
        return gammaincc(self.alpha, self.rate * self.lowest)

    def log_density(self, values: Array) -> Array:
        scaled = self.rate * values * (values >= self.lowest)
        constant = np.log(self.rate / self._mass) - gammaln(self.alpha)
        return xlogy(self.alpha - 1, scaled) - scaled + constant

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        return gammainccinv(self.alpha, self._mass * (1 - rng.random(shape))) / self.rate

    def support(self) -> tuple[Array, Array]:
        return np.array(self.lowest), np.array(np.inf)

    def __repr__(self) -> str:
        return f"Gamma({self.alpha:g}, {self.rate:g}), above {self.lowest:g}"


DEFAULT_NU = Gamma(2.0, 0.1, 1.0)
"""Juárez and Steel's (2010), as far down as Cauchy's tails, which real shocks can have. Below that
an interval widens faster than its horizon, and a few tied values leave no posterior."""


@dataclass(frozen=True, repr=False)
class ByVariable(Mapping[str, Law]):
    """A model's `prior={...}`. Resolved, it also has the prior of all the `rest`."""

    laws: tuple[tuple[str, Law], ...]
    rest: Any = None
    anchor: float | None = None
    """If it is not None, flat coefficients are weighed by exp(−mean(u²) / 2·anchor²), for the
    errors u. See `ARMARows`."""

    def __getitem__(self, name: str) -> Law:
        return dict(self.laws)[name]

    def __iter__(self) -> Iterator[str]:
        return (name for name, _ in self.laws)

    def __len__(self) -> int:
        return len(self.laws)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return repr(dict(self.laws))


class Region(NamedTuple):
    """The values that a model allows a variable. A law is restricted to them."""

    text: str
    lower: float = -np.inf
    upper: float = np.inf
    sign: int = 0
    """1 for stationary coefficients and −1 for invertible ones; 0 for a range."""
    lags: tuple[int, ...] = ()
    """Of those coefficients, if they are a subset."""
    ordered: bool = True
    """Whether the values in a range must increase."""


STATIONARY, INVERTIBLE = Region("stationary", sign=1), Region("invertible", sign=-1)


def between(lower: float, upper: float) -> Region:
    return Region(f"between {lower:.6g} and {upper:.6g}", lower, upper)


def require_support(name: str, law: Law, lower: float, upper: float) -> None:
    """A far tail may pass the limits, as a narrow normal's does."""
    values = law.typical()
    if (share := np.mean((values < lower) | (values > upper), axis=0).max()) > 0.001:
        must = f"lie between {lower:g} and {upper:g}" if upper < np.inf else "be positive"
        must += ", being 1 / period" * (name == "frequency")
        raise ValueError(
            f"the prior for {name!r}, {law!r}, has an impossible support: {name} must {must}, but "
            f"{share:.1%} of the mass is elsewhere. Choose another, or use pm.Truncated.dist"
        )
