"""The process of y, where another process is that of f(y)."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr, roots_hermitenorm

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.layout import count, subset
from tszoo.analytic.process.base import Distribution, Process
from tszoo.analytic.process.noise import Normal
from tszoo.analytic.process.transforms import BoxCox, Transform


def on_scale(data: Data, f: Transform) -> Data:
    values = f.forward(data.y)
    return Data(replace(data.series, values=values, name=f.name(data.series.name)), data.regressors)


class BackTransformed:
    """The distribution of y, from that of f(y)."""

    def __init__(self, inner: Any, f: Transform) -> None:
        self.inner, self.f = inner, f

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        """By quadrature. Under t noise or a negative power there are none: the tails are cut."""
        nodes, weights = roots_hermitenorm(7)
        light = isinstance(self.inner, Normal) and np.min(self.f.power) >= 0
        levels = ndtr(nodes) if light else ndtr(nodes).clip(0.001, 0.999)
        centre, first, second = self.ppf(np.array(0.5)), 0.0, 0.0
        with np.errstate(over="ignore", invalid="ignore"):
            for level, weight in zip(levels, weights / weights.sum()):
                away = self.ppf(level) - centre
                first, second = first + weight * away, second + weight * away**2
            return centre + first, np.sqrt(second - first**2)

    def mean(self) -> Array:
        return self._moments[0]

    def std(self) -> Array:
        return self._moments[1]

    def logpdf(self, y: Array) -> Array:
        return self.inner.logpdf(self.f.forward(y)) + self.f.log_slope(y)

    def cdf(self, y: Array) -> Array:
        return self.inner.cdf(self.f.forward(y))

    def ppf(self, q: Array) -> Array:
        return self.f.inverse(self.inner.ppf(q))

    def weight(self, y: Array) -> Array:
        return self.inner.weight(self.f.forward(y))


class Transformed(Process):
    """Under an unknown power each draw has its own f, and so its own row of f(y)."""

    def __init__(self, inner: Process, f: Transform) -> None:
        self.inner, self.f = inner, f
        self.lags, self.x_lags, self.noise = inner.lags, inner.x_lags, inner.noise
        self.drifts, self.jumps = inner.drifts, inner.jumps
        self.filters, self.state_size = inner.filters or isinstance(f, BoxCox), inner.state_size

    def needs(self, x: Array | None) -> Any:
        return self.inner.needs(x)

    @property
    def fitted_lags(self) -> int:
        return self.inner.fitted_lags

    def times(self, data: Data) -> Array:
        return self.inner.times(data if isinstance(self.f, BoxCox) else on_scale(data, self.f))

    def at(self, parameters: Parameters, x: Array | None) -> tuple[Transform, Parameters]:
        """f, and the parameters of the inner process. Without `lambda`, f keeps its own power."""
        if not isinstance(f := self.f, BoxCox):
            return f, parameters
        f = replace(f, power=parameters["lambda"][:, None]) if "lambda" in parameters else f
        return f, self.inner.rescaled(parameters, f.forward, x)

    def one_step(
        self, parameters: Parameters, y: Array, x: Array | None, times: Array
    ) -> Distribution:
        f, own = self.at(parameters, x)
        return BackTransformed(self.inner.one_step(own, f.forward(y), x, times), f)

    def _by_draws(self, parameters: Parameters, y: Array) -> list[Array]:
        """Groups that are small enough for a row of f(y) each."""
        size = count(parameters) * y.size * isinstance(self.f, BoxCox)
        return np.array_split(
            np.arange(count(parameters)), min(1 + size // 4_000_000, count(parameters))
        )

    def paths(
        self, parameters: Parameters, history: Array, x: Array | None, shocks: Array
    ) -> Array:
        def of(draws: Array) -> Array:
            f, own = self.at(subset(parameters, draws), x)
            return f.inverse(self.inner.paths(own, f.forward(history), x, shocks[draws]))

        return np.vstack(list(map(of, self._by_draws(parameters, history))))

    def bridge(
        self, parameters: Parameters, history: Array, x: Array | None, rng: np.random.Generator
    ) -> Array:
        """On the scale of the model, which is where `resume` takes it up."""
        if not isinstance(self.f, BoxCox):
            return self.inner.bridge(parameters, self.f.forward(history), x, rng)
        # The gaps are drawn at a few powers, each for the draws that lie nearest to it.
        order, found = np.argsort(parameters["lambda"]), []
        limits = 1e-6 * np.nanmin(history), 1e6 * np.nanmax(history)
        for draws in np.array_split(order, min(40, len(order))):
            near, own = self.at_median(some := subset(parameters, draws), x)
            last = near.inverse(self.inner.bridge(own, near.forward(history), x, rng))
            found.append(self.at(some, x)[0].forward(last.clip(*limits)))
        return np.vstack(found)[np.argsort(order)]

    def resume(
        self, parameters: Parameters, last: Array, x: Array | None, time: int, shocks: Array
    ) -> Array:
        f, own = self.at(parameters, x)
        return f.inverse(self.inner.resume(own, last, x, time, shocks))

    def at_median(self, parameters: Parameters, x: Array | None) -> tuple[Transform, Parameters]:
        """`at`, with one power for all the draws."""
        if not isinstance(self.f, BoxCox):
            return self.f, parameters
        f = replace(self.f, power=float(np.median(parameters["lambda"])))
        return f, self.inner.rescaled(parameters, f.forward, x)

    def with_future(
        self, parameters: Parameters, times: range, rng: np.random.Generator
    ) -> Parameters:
        return self.inner.with_future(parameters, times, rng)

    def growth(self, parameters: Parameters, data: Data, steps: int) -> Array:
        f, own = self.at_median(parameters, data.x)
        return self.inner.growth(own, on_scale(data, f), steps)

    def effect(self, parameters: Parameters, y: Array, x: Array, other: Array) -> Array:
        f, own = self.at(parameters, x)
        z = f.forward(y)
        change = self.inner.effect(own, z, x, other)
        return f.inverse(z) - f.inverse(z - change)
