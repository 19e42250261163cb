"""y = Xβ + u, where X may hold a constant, waves of known frequency and regressors."""

from dataclasses import replace

import numpy as np

from tszoo.analytic.classical.estimates import Estimate, least_squares
from tszoo.analytic.data.arguments import Array, warn
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.lags import spread_lags
from tszoo.analytic.data.layout import Layout, Variable
from tszoo.analytic.families.analysis import GaussianAnalysis, OneRegression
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
from tszoo.analytic.posterior.mixture import Mixture
from tszoo.analytic.posterior.single import SinglePosterior
from tszoo.analytic.process import subsets
from tszoo.analytic.process.differences import COUNTED
from tszoo.analytic.process.orders import Orders
from tszoo.analytic.process.theory import reciprocal_roots
from tszoo.analytic.process.waves import Trend
from tszoo.analytic.process.whitening import Whitener


def require_usable(data: Data, trend: Trend, prior: Prior) -> None:
    data.require_x()
    if isinstance(prior, Conjugate):
        prior.require_phase(trend.frequencies, data.y)
        if trend.slope == "trend" or (trend.slope and trend.intercept):
            prior.require_same_start(data.y)


def white_errors(data: Data, trend: Trend, prior: Prior) -> OneRegression:
    """Independent errors. A sinusoid of known frequency is one of these."""
    require_usable(data, trend, prior)
    layout = Layout([*trend.variables(data.regressors), Variable("v")])
    times = np.flatnonzero(data.series.observed)
    factor = Factor.of(trend.columns(times, data.x), data.y[times], trend.intercept)
    require_posterior(factor, layout.labels, trend.intercept, prior)

    def columns(data: Data, times: Array, start: int) -> Array:
        return replace(trend, start=start).design(times, data.x)

    return OneRegression(data, layout, factor, columns, prior)


def _whitener(data: Data, trend: Trend, orders: Orders, prior: Prior) -> Whitener:
    require_usable(data, trend, prior)
    labels = Layout(trend.variables(data.regressors)).labels
    design = trend.design(np.arange(len(data.y)), data.x)
    return Whitener(data.series, design, labels, trend.intercept, orders, prior=prior)


def anchor(data: Data, trend: Trend, orders: Orders) -> float:
    """How large the errors may be, under t noise: five times the residuals of least squares."""
    basis = _whitener(data, trend, Orders((), orders.differences), REFERENCE).basis
    return 5 * float(np.sqrt(basis.sse / basis.n))


class Differenced(GaussianAnalysis[SinglePosterior]):
    """Errors whose differences are white noise: one regression, on the whitened rows."""

    def __init__(self, data: Data, trend: Trend, prior: Prior, orders: Orders) -> None:
        self.data, self.whitener = data, _whitener(data, trend, orders, prior)
        layout = Layout([*trend.variables(data.regressors), Variable("v")])
        self.prior = JointPrior(layout, [Block.first(self.whitener.k, layout, prior)], repr(prior))
        self.factor, log_det = self.whitener.at(*np.zeros((2, 1, 0)))
        self._of_gaps = -float(log_det[0]) / 2

    def _solve(self) -> SinglePosterior:
        posterior = SinglePosterior(self.prior, self.factor[0], self.data)
        posterior.log_integral += self._of_gaps
        return posterior

    def mle(self) -> Estimate:
        estimate = least_squares(self.factor[0], self.prior.layout.labels[:-1])
        return replace(estimate, loglik=estimate.loglik + self._of_gaps)


class CorrelatedErrors(StationaryAnalysis):
    """Errors whose differences are a stationary, invertible ARMA, under their exact likelihood.

    `laws` weigh the uniform prior of their coefficients.
    """

    def __init__(self, data: Data, trend: Trend, prior: Prior, orders: Orders, laws: Laws) -> None:
        self.laws, whitener = laws, _whitener(data, trend, orders, prior)
        layout = Layout([*trend.variables(data.regressors), *orders.variables, Variable("v")])
        block = Block.first(whitener.k, layout, prior)
        text = f"{prior!r}; the errors' coefficients uniform where stationary and invertible"
        super().__init__(data, whitener, block, JointPrior(layout, [block], text, orders.draw))
        if not bounds_noise(prior):
            self._refuse_noiseless_errors(trend.intercept)

    def regression(self, pacf: Array) -> tuple[Factor, RegressionPrior, Array]:
        factor, prior, rest = super().regression(pacf)
        weight = log_laws(self.laws, self.orders.named(pacf)) if self.laws else 0
        return factor, prior, rest + weight

    def _solve(self) -> Mixture:
        posterior = super()._solve()
        for each in self.orders.polynomials:
            if each.subset and self.prior.proper:  # an improper prior has no constant to mend
                volume, error = subsets.log_volume(each.subset)
                posterior.log_integral -= volume
                posterior.log_evidence_error = float(np.hypot(posterior.log_evidence_error, error))
        return posterior

    def _refuse_noiseless_errors(self, intercept: bool) -> None:
        """Residuals that their own past predicts exactly, such as a pure line or cosine."""
        rows = self.whitener.rows()
        if self.n - (rows.kinds == COUNTED).sum() > self.whitener.k + self.orders.p + 3:
            lags = [*np.array(Orders(self.orders.polynomials).lags(1)), 0]
            columns = np.hstack([rows.lagged[:, : int(intercept), 0], rows.lagged[:, -1, lags]])
            if abs(np.linalg.qr(columns, mode="r")[-1, -1]) < 1e-11:
                raise ValueError(
                    "the model is a perfect fit: the errors are an exact function of their own "
                    "past, so there is no noise variance to estimate"
                )

    def review(self) -> None:
        centre, _, regression = self.peak
        if not self.block.prior.flat:
            warn_if_overwhelmed(regression)
        named = self.orders.named(np.tanh(centre))
        for each in self.orders.of_sign(1):
            largest = np.abs(reciprocal_roots(spread_lags(named[each.name], each.lags))).max()
            if (1 - largest) * self.n < 0.5 * each.period:
                seasonal = "seasonal " * (each.period > 1)
                warn(
                    f"the data press on the stationarity constraint: the errors' largest {seasonal}"
                    f"root has modulus {largest:.5f}. Take a {seasonal}difference with tz.ARIMA, "
                    "or add a trend or a cycle"
                )
