"""AR(p), conditional on its first values and unconstrained: a regression on its lags."""

from dataclasses import replace

import numpy as np

from tszoo.analytic.classical.estimates import Estimate
from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.lags import spread_lags
from tszoo.analytic.families.analysis import OneRegression
from tszoo.analytic.families.regression import require_usable
from tszoo.analytic.gaussian.priors import Prior
from tszoo.analytic.posterior.base import Ratio
from tszoo.analytic.process.autoregression import Autoregression
from tszoo.analytic.process.theory import is_stationary


def derived(ar: Autoregression) -> dict[str, Ratio]:
    """The level of the process, intercept / (1 − Σφ), if it has an intercept and no terms."""
    level = ar.intercept and ar.layout.variables.keys() <= {"intercept", "phi", "v"}
    return {"mean": Ratio(ar.mean, ar.gain)} if level else {}


class ARAnalysis(OneRegression):
    def __init__(self, data: Data, ar: Autoregression, prior: Prior) -> None:
        def columns(data: Data, times: Array, start: int) -> Array:
            return ar.design(data.y, times, data.x, start)

        require_usable(data, ar.terms, prior)
        super().__init__(data, ar.layout, ar.factor(data.series, prior, data.x), columns, prior)
        self.ar, self.derived = ar, derived(ar)

    def mle(self) -> Estimate:
        """Least squares. `mean` is there when the estimate is stationary."""
        estimate, factor = (
            replace(super().mle(), method="Conditional maximum likelihood"),
            self.factor,
        )
        beta = factor.coefficients
        if self.derived and is_stationary(spread_lags(beta[1:], self.ar.lags)):
            gain = 1 / (1 - beta[1:].sum())
            gradient = gain * np.r_[1, np.full(len(self.ar.lags), beta[0] * gain)]
            unbiased = factor.sse / (factor.n - factor.k)
            estimate.params["mean"] = beta[0] * gain
            estimate.se["mean"] = np.linalg.norm(gradient @ factor.spread) * np.sqrt(unbiased)
        return estimate

    def prob_nonstationary(self, draws: Parameters) -> float:
        """The share of the draws with a root on or outside the unit circle; exact at order 1."""
        if tuple(self.ar.lags) == (1,):
            lower, upper = self.posterior.marginal("phi[1]").cdf([-1, 1])
            return float(lower + 1 - upper)
        return 1 - float(np.mean(is_stationary(self.ar.phi(draws))))
