"""The noise that drives a process: normal, or Student's t. Its squared scale is v."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaln, ndtr, ndtri, stdtr, stdtrit

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import count
from tszoo.analytic.gaussian.factor import LOG_2PI


class Normal(NamedTuple):
    """SciPy's `norm`, without its import time or its checks."""

    loc: Array
    scale: Array

    def mean(self) -> Array:
        return self.loc

    def std(self) -> Array:
        return self.scale

    def logpdf(self, y: Array) -> Array:
        return -(LOG_2PI + ((y - self.loc) / self.scale) ** 2) / 2 - np.log(self.scale)

    def cdf(self, y: Array) -> Array:
        return ndtr((y - self.loc) / self.scale)

    def ppf(self, q: Array) -> Array:
        return self.loc + self.scale * ndtri(q)


def log_t_constant(nu: Array) -> Array:
    return -betaln(nu / 2, 0.5) - np.log(nu) / 2


class StudentT(NamedTuple):
    """SciPy's `t`, likewise."""

    nu: Array
    loc: Array
    scale: Array

    def mean(self) -> Array:
        """Its centre, which stands in for a mean where nu is 1 or less."""
        return self.loc

    def std(self) -> Array:
        return self.scale * np.sqrt(variance_ratio(self.nu))

    def _standard(self, y: Array) -> Array:
        return (y - self.loc) / self.scale

    def logpdf(self, y: Array) -> Array:
        kernel = (self.nu + 1) / 2 * np.log1p(self._standard(y) ** 2 / self.nu)
        return log_t_constant(self.nu) - kernel - np.log(self.scale)

    def cdf(self, y: Array) -> Array:
        return stdtr(self.nu, self._standard(y))

    def ppf(self, q: Array) -> Array:
        return self.loc + self.scale * stdtrit(self.nu, q)

    def weight(self, y: Array) -> Array:
        """The mean of λ given y, where y is N(loc, scale²/λ) and λ ~ Gamma(nu/2, nu/2)."""
        return (self.nu + 1) / (self.nu + self._standard(y) ** 2)


def variance_ratio(nu: Array) -> Array:
    return np.divide(nu, nu - 2, out=np.full(np.shape(nu), np.inf), where=nu > 2)


@dataclass(frozen=True)
class NormalNoise:
    def about(self, parameters: Parameters, loc: Array, scale: Array) -> Normal | StudentT:
        """Its distribution, for tables that have a row for each draw."""
        return Normal(loc, scale)

    def shocks(self, parameters: Parameters, steps: int, rng: np.random.Generator) -> Array:
        """Of unit scale, with a row for each draw."""
        return rng.standard_normal((steps, count(parameters))).T

    def variance(self, parameters: Parameters) -> Array:
        """Over v."""
        return np.ones(count(parameters))

    def shocks_behind(self, parameters: Parameters, predicted: Any, y: Array) -> Array:
        """Those that turn some predictive distributions into y."""
        if isinstance(predicted, Normal):
            return (y - predicted.loc) / predicted.scale
        return ndtri(np.clip(predicted.cdf(y), 1e-300, 1 - 1e-16))

    def typical(self, parameters: Parameters) -> Parameters:
        """The draws under which to state the noise's variance."""
        return parameters


@dataclass(frozen=True)
class StudentNoise:
    nu: float | None = None
    """None if it is a parameter."""

    def df(self, parameters: Parameters) -> Array:
        return parameters["nu"] if self.nu is None else np.full(count(parameters), self.nu)

    def about(self, parameters: Parameters, loc: Array, scale: Array) -> StudentT:
        return StudentT(self.df(parameters)[:, None], loc, scale)

    def shocks(self, parameters: Parameters, steps: int, rng: np.random.Generator) -> Array:
        return rng.standard_t(self.df(parameters), (steps, count(parameters))).T

    def variance(self, parameters: Parameters) -> Array:
        return variance_ratio(self.df(parameters))

    def shocks_behind(self, parameters: Parameters, predicted: Any, y: Array) -> Array:
        return (y - predicted.loc) / predicted.scale

    def typical(self, parameters: Parameters) -> Parameters:
        """With nu at its median, since one draw near 2 would make any average wild."""
        return parameters | {"nu": np.full(count(parameters), np.median(self.df(parameters)))}


type ProcessNoise = NormalNoise | StudentNoise
NORMAL = NormalNoise()
