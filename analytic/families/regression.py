"""y = Xβ + u, where X may hold a constant, waves of known frequency and regressors."""

import numpy as np

from tszoo.analytic.data.arguments import Array, Parameters, warn
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.layout import Layout, Variable
from tszoo.analytic.families.analysis import OneRegression
from tszoo.analytic.families.pacf_posterior import named
from tszoo.analytic.families.stationary import StationaryAnalysis
from tszoo.analytic.gaussian.conditional import warn_if_overwhelmed
from tszoo.analytic.gaussian.factor import Factor
from tszoo.analytic.gaussian.laws import Laws, log_laws
from tszoo.analytic.gaussian.priors import (
    REFERENCE,
    Conjugate,
    Prior,
    RegressionPrior,
    bounds_noise,
    require_posterior,
)
from tszoo.analytic.posterior.joint_prior import Block, JointPrior
from tszoo.analytic.process.levinson import from_pacf
from tszoo.analytic.process.theory import draw_uniform, reciprocal_roots
from tszoo.analytic.process.waves import Trend
from tszoo.analytic.process.whitening import Whitener


def _require_usable(data: Data, trend: Trend, prior: Prior) -> None:
    data.require_x()
    if isinstance(prior, Conjugate):
        prior.require_phase(trend.frequencies, data.y)


def white_errors(data: Data, trend: Trend, prior: Prior) -> OneRegression:
    """Independent errors. A sinusoid of known frequency is one of these."""
    _require_usable(data, trend, prior)
    layout = Layout([*trend.variables(data.regressors), Variable("v")])
    times = np.flatnonzero(data.series.observed)
    factor = Factor.of(
        list(trend.design(times, data.x).T[trend.intercept :]), data.y[times], trend.intercept
    )
    require_posterior(factor, layout.labels, trend.intercept, prior)

    def columns(data: Data, times: Array, start: int) -> Array:
        return trend.design(times, data.x, start)

    return OneRegression(data, layout, factor, columns, prior)


def anchor(data: Data, trend: Trend) -> float:
    """How large the errors may be, under t noise: five times the residuals of least squares."""
    factor = white_errors(data, trend, REFERENCE).factor
    return 5 * float(np.sqrt(factor.sse / factor.n))


class CorrelatedErrors(StationaryAnalysis):
    """Stationary, invertible ARMA(p, q) errors, under their exact likelihood.

    `laws` weigh the uniform prior of their coefficients.
    """

    def __init__(self, data: Data, trend: Trend, prior: Prior, p: int, q: int, laws: Laws) -> None:
        _require_usable(data, trend, prior)
        self.laws = laws
        errors = (
            Variable("phi", {"lag": range(1, p + 1)}),
            Variable("ma", {"ma_lag": range(1, q + 1)}),
        )
        layout = Layout([*trend.variables(data.regressors), *errors, Variable("v")])
        design = trend.design(np.arange(len(data.y)), data.x)
        block = Block.first(design.shape[1], layout, prior)
        text = f"{prior!r}; the errors' coefficients uniform where stationary and invertible"
        whitener = Whitener(data.series, design, layout.labels, trend.intercept, p, q, prior=prior)
        super().__init__(
            data, whitener, block, JointPrior(layout, [block], text, self._draw_errors)
        )
        if not bounds_noise(prior):
            self._refuse_noiseless_errors(trend.intercept)

    def regression(self, pacf: Array) -> tuple[Factor, RegressionPrior, Array]:
        factor, prior, rest = super().regression(pacf)
        return factor, prior, rest + (log_laws(self.laws, named(pacf, self.p)) if self.laws else 0)

    def _draw_errors(self, size: int, rng: np.random.Generator) -> Parameters:
        both = {"phi": draw_uniform(self.p, size, rng), "ma": -draw_uniform(self.q, size, rng)}
        return {name: values for name, values in both.items() if values.size}

    def _refuse_noiseless_errors(self, intercept: bool) -> None:
        """Residuals that their own past predicts exactly, such as a pure line or cosine."""
        lagged = self.whitener.lagged
        if self.p and self.n - self.whitener.counted.sum() > len(self.prior.layout.labels) + 2:
            columns = np.hstack([lagged[:, : int(intercept), 0], lagged[:, -1, ::-1]])
            if abs(np.linalg.qr(columns, mode="r")[-1, -1]) < 1e-11:
                raise ValueError(
                    "the model is a perfect fit: the errors are an exact function of their own "
                    "past, so there is no noise variance to estimate"
                )

    def review(self) -> None:
        centre, _, regression = self.peak
        if not self.block.prior.flat:
            warn_if_overwhelmed(regression)
        roots = reciprocal_roots(from_pacf(np.tanh(centre[: self.p])))
        if (1 - np.abs(roots).max(initial=0)) * self.n < 0.5:
            warn(
                "the data press on the stationarity constraint: the errors' largest root has "
                f"modulus {np.abs(roots).max():.5f}. Difference y and x, or add a trend or a cycle"
            )
