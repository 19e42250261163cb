"""Priors for the noise. Each gives its density over log v, the scale that quadrature works on."""

from dataclasses import dataclass
from math import inf, lgamma, log, pi

import numpy as np

from tszoo.analytic.data.arguments import Array, number


def _positive_root(a: Array | float, b: Array, c: Array) -> Array:
    """The positive root of a·v² + b·v = c, without cancellation."""
    total = np.abs(b) + np.sqrt(b * b + 4 * a * c) + 1e-300
    return np.where(b > 0, 2 * c / total, total / (2 * a))


@dataclass(frozen=True)
class InverseGamma:
    """v ~ IG(alpha, beta), with density proportional to v^(−alpha − 1) exp(−beta / v)."""

    alpha: float
    beta: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "alpha", number("alpha", self.alpha, 0))
        object.__setattr__(self, "beta", number("beta", self.beta, 0))

    @property
    def tail(self) -> float:
        """The order below which moments of v exist."""
        return self.alpha

    @property
    def log_constant(self) -> float:
        return self.alpha * log(self.beta) - lgamma(self.alpha)

    def log_density(self, log_v: Array) -> Array:
        return self.log_constant - self.alpha * log_v - self.beta * np.exp(-log_v)

    def peak(self, sse: Array, n: Array) -> Array:
        """The v at the mode of log v, after n errors whose squares sum to `sse`."""
        return (sse + 2 * self.beta) / (n + 2 * self.alpha)

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        return self.beta / np.maximum(rng.gamma(self.alpha, size=size), 1e-200)


@dataclass(frozen=True)
class Jeffreys(InverseGamma):
    """p(v) = 1/v, the improper limit of the inverse gamma."""

    alpha: float = 0.0
    beta: float = 0.0

    def __post_init__(self) -> None:
        pass

    @property
    def log_constant(self) -> float:
        return 0.0


@dataclass(frozen=True)
class _OnSigma:
    scale: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "scale", number("scale", self.scale, 0))


class HalfNormal(_OnSigma):
    """√v ~ |N(0, scale²)|."""

    tail = inf

    def log_density(self, log_v: Array) -> Array:
        ratio = log_v - 2 * log(self.scale)
        return (ratio - np.exp(ratio) - log(2 * pi)) / 2

    def peak(self, sse: Array, n: Array) -> Array:
        return self.scale**2 * _positive_root(1.0, n - 1.0, sse / self.scale**2)

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        return rng.normal(0, self.scale, size) ** 2


class HalfCauchy(_OnSigma):
    """√v ~ |Cauchy(0, scale)|."""

    tail = 0.5

    def log_density(self, log_v: Array) -> Array:
        ratio = log_v - 2 * log(self.scale)
        return ratio / 2 - np.logaddexp(0, ratio) - log(pi)

    def peak(self, sse: Array, n: Array) -> Array:
        sse = sse / self.scale**2
        return self.scale**2 * _positive_root(n + 1.0, n - 1.0 - sse, sse)

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        return (self.scale * rng.standard_cauchy(size)) ** 2


type Noise = InverseGamma | HalfNormal | HalfCauchy
