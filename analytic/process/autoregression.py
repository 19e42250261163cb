"""y[t] = intercept + Σ φ[j]·y[t−j] + e[t], with e[t] of squared scale v, given the first values."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tszoo.analytic.data.arguments import Array, Parameters, within_memory
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.lags import complete_times, lagged, on_lags, spread_lags, with_ones
from tszoo.analytic.data.layout import Layout, Variable, vectors
from tszoo.analytic.data.regressors import Regressors
from tszoo.analytic.data.series import Series
from tszoo.analytic.gaussian.factor import Factor
from tszoo.analytic.gaussian.priors import (
    REFERENCE,
    Prior,
    require_posterior,
)
from tszoo.analytic.process import arma
from tszoo.analytic.process.arma_errors import ARMAErrors
from tszoo.analytic.process.base import Distribution, Process
from tszoo.analytic.process.bridging import linear_bridge
from tszoo.analytic.process.noise import NORMAL, ProcessNoise
from tszoo.analytic.process.orders import Orders
from tszoo.analytic.process.theory import growth, is_stationary
from tszoo.analytic.process.waves import Trend

NO_TERMS = Trend(intercept=False)


class Autoregression(Process):
    """`terms` and any x add to the right side. They hold no intercept of their own."""

    def __init__(
        self,
        lags: Sequence[int],
        intercept: bool,
        noise: ProcessNoise = NORMAL,
        terms: Trend = NO_TERMS,
        x: Regressors | None = None,
    ) -> None:
        self.lags, self.intercept, self.noise, self.terms = lags, intercept, noise, terms
        constant, phi = Variable("intercept") if intercept else None, Variable("phi", {"lag": lags})
        self.layout = Layout([constant, phi, *terms.variables(x), Variable("v")])

    def phi(self, parameters: Parameters) -> Array:
        """A row of coefficients for each draw, with zeros at the lags left out."""
        return spread_lags(vectors(parameters, "phi"), self.lags)

    def gain(self, parameters: Parameters) -> Array:
        return 1 - vectors(parameters, "phi").sum(axis=1)

    def mean(self, parameters: Parameters) -> Array:
        """The level, intercept / (1 − Σφ); NaN for a draw that is not stationary."""
        gain = np.where(is_stationary(self.phi(parameters)), self.gain(parameters), np.nan)
        return parameters.get("intercept", 0) / gain

    def growth(self, parameters: Parameters, data: Data, steps: int) -> Array:
        return steps * np.log(growth(self.phi(parameters)))[:, None]

    def design(self, y: Array, times: Array, x: Array | None = None, start: int = 0) -> Array:
        """The rows of y and x count from `start`."""
        columns = lagged(y, times, self.lags) + replace(self.terms, start=start).columns(times, x)
        return with_ones(columns, self.intercept, len(times))

    def factor(self, series: Series, prior: Prior = REFERENCE, x: Array | None = None) -> Factor:
        """The regression of a series on its lags."""
        within_memory(
            "the lags", len(series) * len(self.lags), "use a shorter series or fewer lags"
        )
        labels = self.layout.labels[:-1]
        times: Array | range = range(max(self.lags, default=0), len(series))  # no array is needed
        if series.has_gaps:
            times = complete_times(series, self.lags)
            fewest = len(labels) if prior == REFERENCE else 0
            if len(times) <= fewest < series.observed.sum():
                raise ValueError(
                    f"too few points: the gaps leave {len(times)} rows with all their lags. "
                    "likelihood='exact' integrates gaps out and uses every value"
                )
        y, *columns = lagged(series.values, times, (0, *self.lags))
        if len(labels) > len(columns) + self.intercept:
            columns += self.terms.columns(np.asarray(times, int), x)
        factor = Factor.of(columns, y, self.intercept)
        return require_posterior(factor, labels, self.intercept, prior)

    def _inputs(self, parameters: Parameters, times: Array, x: Array | None) -> Array:
        """What the right side holds besides the lags and the noise."""
        constant = np.reshape(parameters.get("intercept", 0.0), (-1, 1))
        plain = x is None and self.terms == NO_TERMS
        return constant if plain else constant + self.terms(parameters, times, x)

    def one_step(
        self, parameters: Parameters, y: Array, x: Array | None, times: Array
    ) -> Distribution:
        mean = on_lags(vectors(parameters, "phi"), y, times, self.lags)
        mean += self._inputs(parameters, times, x)
        return self.noise.about(parameters, mean, np.sqrt(parameters["v"])[:, None])

    def paths(
        self, parameters: Parameters, history: Array, x: Array | None, shocks: Array
    ) -> Array:
        return self.resume(parameters, self.last(history, x), x, history.shape[-1], shocks)

    def resume(
        self, parameters: Parameters, last: Array, x: Array | None, time: int, shocks: Array
    ) -> Array:
        inputs = self._inputs(parameters, time + np.arange(shocks.shape[1]), x)
        inputs = inputs + np.sqrt(parameters["v"])[:, None] * shocks
        return arma.autoregress(self.phi(parameters), last, inputs)

    def effect(self, parameters: Parameters, y: Array, x: Array, other: Array) -> Array:
        phi, change = self.phi(parameters), parameters["beta"] @ np.nan_to_num(x - other).T
        return arma.autoregress(phi, np.zeros(phi.shape[1]), change)

    def bridge(
        self, parameters: Parameters, history: Array, x: Array | None, rng: np.random.Generator
    ) -> Array:
        if self.noise != NORMAL:
            return self._bridge_by_shocks(parameters, history, x, rng)
        inputs = partial(self._inputs, parameters, x=x)
        return linear_bridge(self.phi(parameters), inputs, np.sqrt(parameters["v"]), history, rng)


def _level(parameters: Parameters, times: Array, x: Array | None) -> Array:
    return (parameters.get("intercept", 0) / (1 - parameters["phi"].sum(axis=1)))[:, None]


def ar_process(
    lags: Sequence[int],
    intercept: bool,
    stationary: bool,
    conditional: bool,
    noise: ProcessNoise = NORMAL,
    terms: Trend = NO_TERMS,
) -> Process:
    """A stationary AR has a law for what was not seen: it is ARMA errors about its level."""
    if stationary and lags:
        return ARMAErrors(_level, Orders.ar(len(lags)), conditional=conditional, noise=noise)
    return Autoregression(lags, intercept, noise, terms)
