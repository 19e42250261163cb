"""AR(p): y[t] = intercept + Σ φ[j]·y[t−j] + e[t], with e[t] ~ N(0, v)."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tszoo.analytic.classical.estimates import Estimate, least_squares
from tszoo.analytic.data.arguments import Array, Draws, number, one_of, within_memory
from tszoo.analytic.data.lags import (
    Recursion,
    complete_rows,
    continue_series,
    lagged,
    rerun_series,
    spread_lags,
)
from tszoo.analytic.data.layout import Layout, Variable, stack
from tszoo.analytic.data.series import Series, as_series, varying
from tszoo.analytic.families.problem import Problem, query, refuse_x
from tszoo.analytic.gaussian.factor import LOG_2PI, Factor
from tszoo.analytic.gaussian.priors import Prior
from tszoo.analytic.posterior.mixture import Block, Posterior
from tszoo.analytic.posterior.single import LinearPosterior, sequential_scores, with_ones
from tszoo.analytic.process import arma, dynamics
from tszoo.analytic.process.theory import is_stationary


class Autoregression(Problem):
    """What every AR offers, constrained or not."""

    def __init__(self, series: Series, lags: Sequence[int], intercept: bool, prior: Prior) -> None:
        self.series, self.lags, self.intercept = series, lags, intercept
        constant = Variable("intercept") if intercept else None
        self.layout = Layout([constant, Variable("phi", {"lag": lags}), Variable("v")])
        self.labels = self.layout.labels[:-1]
        self.given_prior, self.prior = prior, prior.sized(self.labels)
        self.prior_text = repr(prior)

    def phi(self, draws: Draws) -> Array:
        """A row of coefficients for each draw, with zeros at the lags left out."""
        return spread_lags(stack(draws, self.layout.labels_of("phi")), self.lags)

    @property
    def derived_labels(self) -> list[str]:
        return ["mean"] * self.intercept

    def derived(self, draws: Draws) -> Draws:
        return {"mean": self.process_mean(draws)} if self.intercept else {}

    @query
    def process_mean(self, draws: Draws) -> Array:
        """Draws of the level, intercept / (1 − Σφ); NaN for a draw that is not stationary."""
        phi = self.phi(draws)
        return draws.get("intercept", 0) / np.where(is_stationary(phi), 1 - phi.sum(axis=1), np.nan)

    @query
    def prob_nonstationary(self, draws: Draws) -> float:
        """The posterior probability of a root on or outside the unit circle; exact at order 1."""
        if tuple(self.lags) == (1,):
            lower, upper = self.exact.marginal("phi[1]").cdf([-1, 1])
            return float(lower + 1 - upper)
        return 1 - float(np.mean(is_stationary(self.phi(draws))))

    @query
    def roots(self, draws: Draws, prob: float = 0.95) -> pd.DataFrame:
        """Median modulus and period of each reciprocal root or pair, with intervals.

        The table describes the draws with the commonest number of complex pairs; `share` is
        their probability.
        """
        return dynamics.roots_table(self.phi(draws), prob)

    @query
    def spectrum(self, draws: Draws, frequency: Any = None, prob: float = 0.95) -> pd.DataFrame:
        """The spectral density's median and band, on the scale of the periodogram."""
        return dynamics.spectrum_table(self.phi(draws), np.zeros(0), draws["v"], frequency, prob)

    @query
    def components(self, draws: Draws, prob: float = 0.95) -> pd.DataFrame:
        """A latent series for each row of `roots()`. The columns of `["mean"]` sum to y."""
        level = float(np.nanmean(self.series.values)) if self.intercept else 0.0
        return dynamics.components_table(self.phi(draws), self.series, level, prob)

    @cached_property
    def design(self) -> Array:
        past = lagged(self.series.values, self.rows, self.lags)
        return with_ones(past, self.intercept, len(self.rows))

    def _recursion(self, draws: Draws, rng: np.random.Generator) -> Recursion:
        def run(last: Array, start: int, steps: int) -> Array:
            shocks = np.sqrt(draws["v"]) * rng.standard_normal((steps, len(draws["v"])))
            return arma.autoregress(self.phi(draws), last, (draws.get("intercept", 0) + shocks).T)

        return run

    def one_step(self, draws: Draws, first: int = 0) -> tuple[Array, Array]:
        return stack(draws, self.labels) @ self.design[first:].T, np.sqrt(draws["v"])[:, None]

    def forecast(self, draws: Draws, steps: int, x: Any, rng: np.random.Generator) -> Array:
        refuse_x(x, "AR")
        reach = max(self.lags, default=0)
        return continue_series(self.series, reach, steps, self._recursion(draws, rng))

    def replicate(self, draws: Draws, rng: np.random.Generator) -> Array:
        reach = max(self.lags, default=0)
        return rerun_series(self.series, reach, self.rows[0], self._recursion(draws, rng))


class ARProblem(Autoregression):
    """Conditional on the first p values and unconstrained, AR(p) is a regression on its lags."""

    def __init__(self, series: Series, lags: Sequence[int], intercept: bool, prior: Prior) -> None:
        super().__init__(series, lags, intercept, prior)
        self.blocks = [Block(self.labels, "v", self.prior)]
        within_memory("the lags", len(series) * len(lags), "use a shorter series or fewer lags")
        if series.has_gaps and len(self.rows) <= len(self.labels) < series.observed.sum():
            raise ValueError(
                f"too few points: the gaps leave {len(self.rows)} rows with all their lags. "
                "likelihood='exact' integrates gaps out and uses every value"
            )
        # A range spares a long series an array of its own length.
        rows = self.rows if series.has_gaps else range(max(lags, default=0), len(series))
        y, *past = lagged(series.values, rows, (0, *lags))
        self.data = Factor.of(past, y, intercept).require_estimable(self.labels, intercept)

    @cached_property
    def rows(self) -> Array:
        return complete_rows(self.series, self.lags)

    def _posterior(self) -> Posterior:
        return LinearPosterior(self, self.data)

    def mle(self) -> Estimate:
        """Least squares. `mean` is there when the estimate is stationary."""
        estimate = least_squares(self.data, self.labels, "Conditional maximum likelihood")
        beta = self.data.coefficients
        if self.intercept and is_stationary(spread_lags(beta[1:], self.lags)):
            gain = 1 / (1 - beta[1:].sum())
            gradient = gain * np.r_[1, np.full(len(self.lags), beta[0] * gain)]
            unbiased = self.data.sse / (self.data.n - self.data.k)
            estimate.params["mean"] = beta[0] * gain
            estimate.se["mean"] = np.linalg.norm(gradient @ self.data.spread) * np.sqrt(unbiased)
        return estimate

    def future_scores(self, places: Array) -> Array:
        y, which = self.series.values[self.rows], np.searchsorted(self.rows, places)
        return sequential_scores(self.design, y, self.data, self.prior, which)

    def notes(self, draws: Draws) -> list[str]:
        chance = self.prob_nonstationary(draws)
        rest = " (mean is over the stationary draws)" if self.intercept and chance > 1e-4 else ""
        return [f"P(non-stationary) = {chance:.4f}{rest}"]


def log_likelihood(
    series: Series, lags: Sequence[int], intercept: float, phi: Array, v: float, exact: bool
) -> float:
    """The exact or conditional log-likelihood. The exact one is −∞ unless stationary."""
    if not exact:
        y, *past = lagged(series.values, complete_rows(series, lags), (0, *lags))
        errors = y - intercept - with_ones(past, False, len(y)) @ phi
        return float(-(len(y) * (LOG_2PI + np.log(v)) + errors @ errors / v) / 2)
    if not is_stationary(phi):
        return -np.inf
    centred = series.values - intercept / (1 - phi.sum())
    filtered = arma.kalman(phi[None], np.zeros((1, 0)), centred[:, None, None])
    errors, variances = filtered.errors[series.observed, 0], v * filtered.variances[series.observed]
    return float(-(LOG_2PI + np.log(variances) + errors**2 / variances).sum() / 2)


def ar1_map(y: Any, v: float, likelihood: str = "conditional") -> float:
    """The mode of φ in a zero-mean AR(1) with known v and φ ~ U(−1, 1).

    Under the conditional likelihood it is least squares, clipped. Under the exact one it is
    the root in (−1, 1) of Dφ³ − Bφ² − (D + v)φ + B, with B = Σ y[t]·y[t−1] and D = Σ y[t]² over
    all but the first and last values.
    """
    from scipy.optimize import brentq, minimize_scalar

    series, v = varying(as_series(y)), number("v", v, 0)
    one_of("likelihood", likelihood, ["conditional", "exact"])
    now, before = lagged(series.values, complete_rows(series, [1]), [0, 1])
    if likelihood == "conditional":
        if not before.any():
            raise ValueError("too few points: y has no neighbouring values to regress on")
        return float(np.clip(now @ before / (before @ before), -1, 1))
    if series.has_gaps:
        found = minimize_scalar(
            lambda phi: -log_likelihood(series, [1], 0, np.array([phi]), v, exact=True),
            bounds=(-1, 1),
            options={"xatol": 1e-10},
        )
        return float(found.x)
    b, d = now @ before, before[1:] @ before[1:]
    return float(brentq(lambda phi: (1 - phi**2) * (b - d * phi) - v * phi, -1, 1, xtol=1e-15))
