"""y[t] = intercept + Σ φ[j]·y[t−j] + e[t], with e[t] of squared scale v, given the first values."""

from collections.abc import Sequence

import numpy as np

from tszoo.analytic.data.arguments import Array, Parameters, within_memory
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.lags import complete_times, lagged, spread_lags, with_ones
from tszoo.analytic.data.layout import Layout, Variable, vectors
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
from tszoo.analytic.process.theory import growth, is_stationary


class Autoregression(Process):
    def __init__(self, lags: Sequence[int], intercept: bool, noise: ProcessNoise = NORMAL) -> None:
        self.lags, self.intercept, self.noise = lags, intercept, noise
        constant = Variable("intercept") if intercept else None
        self.layout = Layout([constant, Variable("phi", {"lag": lags}), Variable("v")])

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

    def design(self, y: Array, times: Array) -> Array:
        return with_ones(lagged(y, times, self.lags), self.intercept, len(times))

    def factor(self, series: Series, prior: Prior = REFERENCE) -> Factor:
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
        y, *past = lagged(series.values, times, (0, *self.lags))
        return require_posterior(Factor.of(past, y, self.intercept), labels, self.intercept, prior)

    def one_step(
        self, parameters: Parameters, y: Array, x: Array | None, times: Array
    ) -> Distribution:
        mean = vectors(parameters, "intercept", "phi") @ self.design(y, times).T
        return self.noise.about(parameters, mean, np.sqrt(parameters["v"])[:, None])

    def paths(
        self, parameters: Parameters, history: Array, x: Array | None, shocks: Array
    ) -> Array:
        inputs = parameters.get("intercept", 0) + np.sqrt(parameters["v"]) * shocks.T
        return arma.autoregress(self.phi(parameters), self.last(history, x), inputs.T)

    def bridge(
        self, parameters: Parameters, history: Array, x: Array | None, rng: np.random.Generator
    ) -> Array:
        if self.noise != NORMAL:
            return self._bridge_by_shocks(parameters, history, x, rng)
        sd = np.sqrt(parameters["v"])
        return linear_bridge(
            self.phi(parameters), parameters.get("intercept", 0 * sd), sd, history, rng
        )


def _level(parameters: Parameters, times: Array, x: Array | None) -> Array:
    return (parameters.get("intercept", 0) / (1 - parameters["phi"].sum(axis=1)))[:, None]


def ar_process(
    lags: Sequence[int],
    intercept: bool,
    stationary: bool,
    conditional: bool,
    noise: ProcessNoise = NORMAL,
) -> Process:
    """A stationary AR has a law for what was not seen: it is ARMA errors about its level."""
    if stationary and lags:
        return ARMAErrors(_level, len(lags), conditional=conditional, noise=noise)
    return Autoregression(lags, intercept, noise)
