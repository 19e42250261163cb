"""Classical estimators for regression with correlated errors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from tszoo.analytic.classical.describe import sample_autocovariance
from tszoo.analytic.classical.estimates import Estimate, least_squares
from tszoo.analytic.data.arguments import (
    MAX_ARMA_ORDER,
    Array,
    finite,
    one_of,
    whole,
    within_memory,
)
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.layout import Layout
from tszoo.analytic.data.regressors import Coding
from tszoo.analytic.data.series import Series, varying
from tszoo.analytic.gaussian.factor import Factor
from tszoo.analytic.process.autoregression import Autoregression
from tszoo.analytic.process.levinson import from_pacf, predictors
from tszoo.analytic.process.orders import Orders
from tszoo.analytic.process.theory import partial
from tszoo.analytic.process.waves import Trend
from tszoo.analytic.process.whitening import Whitener

_NOT_POSITIVE = (
    "the covariance is not positive definite. Autocovariances are zero past the last one given, "
    "so give them until they have died away"
)


class _Ordinary:
    """Least squares, from which each estimator starts."""

    def __init__(self, y: Any, x: Any, intercept: bool) -> None:
        one_of("intercept", intercept, [True, False])
        data, trend = Data.read(y, x, Coding(intercept)), Trend(intercept)
        self.series = varying(data.series)
        data.require_x()
        self.labels = Layout(trend.variables(data.regressors)).labels
        self.design = trend.design(np.arange(len(self.series)), data.x)
        self.table = np.column_stack([self.design, data.y])[self.series.observed]
        *columns, seen = self.table.T[intercept:]
        self.factor = Factor.of(columns, seen, intercept).require_estimable(self.labels, intercept)

    def residuals(self, beta: Array) -> Series:
        return replace(self.series, values=self.series.values - self.design @ beta)

    def estimate(self, whitened: Factor, log_det: float, method: str) -> Estimate:
        estimate = least_squares(whitened, self.labels, method)
        return replace(estimate, loglik=estimate.loglik - log_det / 2)


def _whiten_banded(gamma: Array, places: Array, table: Array) -> tuple[Array, float]:
    """By the banded Cholesky factor of the covariance between the rows that were seen."""
    n, padded = len(places), np.r_[gamma, 0]
    band = np.zeros((min(len(gamma), n), n), order="F")
    for offset, row in enumerate(band):
        row[: n - offset] = padded[np.minimum(places[offset:] - places[: n - offset], len(gamma))]
    factor = linalg.cholesky_banded(band, lower=True, overwrite_ab=True)
    return linalg.lapack.dtbtrs(factor, table, uplo="L")[0], 2 * np.log(factor[0]).sum()


def _whiten_long(gamma: Array, table: Array) -> tuple[Array, float]:
    """By Durbin–Levinson, whose memory is linear however far the autocovariances reach."""
    out, log_det, backwards = np.empty_like(table), 0.0, table[::-1].copy()
    for t, (phi, variance) in enumerate(predictors(np.pad(gamma, (0, len(table) - len(gamma))))):
        if variance <= 0:
            raise np.linalg.LinAlgError
        out[t] = (table[t] - phi @ backwards[len(table) - t :]) / np.sqrt(variance)
        log_det += np.log(variance)
    return out, log_det


def gls(y: Any, x: Any, covariance: Any, *, intercept: bool = True) -> Estimate:
    """Generalised least squares, when the errors' covariance is v times `covariance`.

    Give a matrix with a row for each row of y, or the autocovariances at lags 0, 1, ...,
    which are zero past the last.
    """
    ols, covariance = _Ordinary(y, x, intercept), finite("covariance", covariance)
    series, places = ols.series, np.flatnonzero(ols.series.observed)
    table = ols.factor.whiten(ols.table)
    given = np.arange(len(series)) if series.places is None else series.places
    try:
        if covariance.shape == (len(given), len(given)):
            if not linalg.issymmetric(covariance, atol=1e-10 * np.abs(covariance).max()):
                raise ValueError("the covariance matrix is not symmetric")
            order = np.argsort(given)
            order = order[series.observed[given[order]] & (given[order] >= 0)]
            factor = linalg.cholesky(covariance[np.ix_(order, order)], lower=True)
            table = linalg.solve_triangular(factor, table, lower=True)
            log_det = 2 * np.log(factor.diagonal()).sum()
        elif covariance.ndim != 1 or not covariance.size:
            raise ValueError(
                f"covariance must be a {len(given)} × {len(given)} matrix or a vector of "
                f"autocovariances, got shape {covariance.shape}"
            )
        else:
            alive = np.flatnonzero(np.abs(covariance) >= 1e-17 * covariance[0])
            gamma = covariance[: min(alive[-1] + 1, len(series))]
            if len(gamma) > len(series) / 4 and not series.has_gaps:
                table, log_det = _whiten_long(gamma, table)
            else:
                within_memory("the covariance's band", len(gamma) * len(places), "give fewer lags")
                table, log_det = _whiten_banded(gamma, places, table)
    except np.linalg.LinAlgError:
        raise ValueError(_NOT_POSITIVE) from None
    whitened = Factor(np.linalg.qr(table, mode="r") @ ols.factor.root, ols.factor.n)
    return ols.estimate(whitened, log_det, "Generalised least squares")


@dataclass(frozen=True, eq=False, repr=False)
class TwoStage(Estimate):
    """Estimates whose standard errors treat the errors' coefficients, `phi`, as known."""

    phi: pd.Series
    iterations: int

    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        title, table, notes = super()._display()
        known = ", ".join(f"{label} = {value:.4g}" for label, value in self.phi.items())
        return title, table, [f"Treated as known: {known}", *notes]


def _two_stage(estimate: Estimate, phi: Array, iterations: int) -> TwoStage:
    named = pd.Series(phi, [f"phi[{lag}]" for lag in range(1, len(phi) + 1)])
    fields: dict[str, Any] = vars(estimate) | {"n_params": estimate.n_params + len(phi)}
    return TwoStage(**fields, phi=named, iterations=iterations)


def feasible_gls(y: Any, x: Any = None, *, ar: int = 1, intercept: bool = True) -> TwoStage:
    """GLS with the autocovariances of the least-squares residuals, at lags 0 to `ar`.

    Later lags continue them as an AR process would (Yule–Walker). Cutting them off instead
    need not give a positive definite covariance.
    """
    ols, p = _Ordinary(y, x, intercept), whole("ar", ar, 1, MAX_ARMA_ORDER)
    whitener = Whitener(ols.series, ols.design, ols.labels, intercept, Orders.ar(p))
    pacf = partial(sample_autocovariance(ols.residuals(ols.factor.coefficients), p).to_numpy())
    if (pacf.abs() >= 1).any():
        raise ValueError("the gaps make the residuals' autocovariances inconsistent; use mle")
    phi = from_pacf(pacf.to_numpy())
    whitened, log_det = whitener.at(phi[None], np.zeros((1, 0)))
    estimate = ols.estimate(Factor(whitened.root[0], whitened.n[0]), log_det[0], "Feasible GLS")
    return _two_stage(estimate, phi, 1)


def cochrane_orcutt(
    y: Any, x: Any = None, *, ar: int = 1, intercept: bool = True, iterate: bool = True
) -> TwoStage:
    """Fit an AR to the residuals, filter y and every column (the constant too), and refit.

    Iterated, it minimises the conditional sum of squares, which is not the exact likelihood.
    """
    ols, p = _Ordinary(y, x, intercept), whole("ar", ar, 1, MAX_ARMA_ORDER)
    whitener = Whitener(
        ols.series, ols.design, ols.labels, intercept, Orders.ar(p), conditional=True
    )
    beta, phi = ols.factor.coefficients, np.zeros(p)
    for iteration in range(1, 5001):
        before = phi
        phi = Autoregression(range(1, p + 1), False).factor(ols.residuals(beta)).coefficients
        whitened = whitener.at(phi[None], np.zeros((1, 0)))[0]
        beta = whitened.coefficients[0]
        rounding = (
            1e-16 * np.nanmax(np.abs(ols.series.values)) / np.sqrt(whitened.sse[0] / whitened.n[0])
        )
        if not iterate or np.abs(phi - before).max() < 1e-13 + rounding:
            estimate = ols.estimate(Factor(whitened.root[0], whitened.n[0]), 0.0, "Cochrane–Orcutt")
            return _two_stage(estimate, phi, iteration)
    raise ValueError(
        f"Cochrane–Orcutt did not settle, at phi = {phi}: the errors are close to a unit root. "
        "Use tz.Regression(ar=...).mle"
    )
