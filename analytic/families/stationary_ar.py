"""AR(p) held to the stationary region, under the conditional or the exact likelihood.

The prior is the model's own, restricted to that region. The reference prior then makes φ
uniform on it, which at order 1 is U(−1, 1).
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import gammaln, logsumexp

from tszoo.analytic.classical.estimates import Estimate
from tszoo.analytic.data.arguments import Array, Draws, warn
from tszoo.analytic.data.lags import complete_rows
from tszoo.analytic.data.layout import stack
from tszoo.analytic.data.series import Series
from tszoo.analytic.families.ar import ARProblem, Autoregression
from tszoo.analytic.families.problem import query, refuse_x
from tszoo.analytic.families.stationary import StationaryProblem, integrate_pacf
from tszoo.analytic.gaussian.factor import LOG_2PI, Factor, log_det
from tszoo.analytic.gaussian.priors import Prior, RegressionPrior
from tszoo.analytic.gaussian.variance_priors import InverseGamma
from tszoo.analytic.posterior.mixture import Block, Posterior
from tszoo.analytic.process.levinson import from_pacf
from tszoo.analytic.process.theory import draw_uniform, is_stationary
from tszoo.analytic.process.whitening import Whitener


class StationaryAR(StationaryProblem, Autoregression):
    """y − mean is a stationary AR process, where mean = intercept / (1 − Σφ)."""

    def __init__(self, series: Series, p: int, intercept: bool, prior: Prior, exact: bool) -> None:
        super().__init__(series, range(1, p + 1), intercept, prior)
        self.exact_likelihood, self.k = exact, int(intercept)
        constant, ones = self.labels[: self.k], np.ones((len(series), self.k))
        self.data = Whitener(series, ones, constant, intercept, p, conditional=not exact)
        own = replace(
            self.prior, mean=self.prior.mean[: self.k], root=self.prior.root[: self.k, : self.k]
        )
        self.blocks = [Block(constant, "v", own)]
        roomy = len(complete_rows(series, self.lags)) > len(self.labels) + 1
        # Building this also refuses a perfect fit.
        self.free = ARProblem(series, self.lags, intercept, prior) if roomy else None

    def _phi_squares(self, phi: Array) -> Array:
        """How far φ lies from its prior mean, squared, in units of the prior's spread."""
        k = self.k
        return (((phi - self.prior.mean[k:]) @ self.prior.root[k:, k:].T) ** 2).sum(axis=1)

    def regression(self, pacf: Array) -> tuple[Factor, RegressionPrior, Array]:
        rows, own, rest = super().regression(pacf)
        k, p, prior, phi = self.k, self.data.p, self.prior, from_pacf(pacf)
        rows.root[:, :k, :k] /= (1 - pacf).prod(axis=1)[:, None, None]  # the product is 1 − Σφ
        if prior.flat:
            return rows, own, rest
        shift = (phi - prior.mean[k:]) @ prior.root[:k, k:].T / prior.root[0, 0]
        own, squares = replace(own, mean=own.mean - shift), self._phi_squares(phi)
        rest += log_det(prior.root[k:, k:])
        if not prior.scaled:
            return rows, own, rest - (p * LOG_2PI + squares) / 2
        extra = np.zeros((len(phi), 1, k + 1))  # N(m0, v·C0) bears on v like p more rows
        extra[:, 0, -1] = np.sqrt(squares)
        return rows.joined(extra, count=p), own, rest

    @cached_property
    def _log_prior_mass(self) -> float:
        """The constant that makes the restricted prior integrate to 1."""
        k, p, noise = self.k, self.data.p, self.prior.noise

        def density(pacf: Array) -> Array:
            half = self._phi_squares(from_pacf(pacf)) / 2
            rest = self.log_uniform(pacf) + log_det(self.prior.root[k:, k:]) - p / 2 * LOG_2PI
            if self.prior.scaled and isinstance(noise, InverseGamma):
                shape = noise.alpha + p / 2
                return (
                    rest + noise.log_constant + gammaln(shape) - shape * np.log(noise.beta + half)
                )
            return rest - half

        _, widths, log_density = integrate_pacf(density, p, 1e-9 if p == 1 else 1e-6, 32)
        return float(logsumexp(log_density + np.log(widths).sum(axis=1)))

    def _posterior(self) -> Posterior:
        posterior = super()._posterior()
        if not self.prior.flat:
            posterior.log_evidence -= self._log_prior_mass
        return posterior

    def review(self) -> None:
        if self.free is None:
            return
        self.free.review()
        chance = self.free.prob_nonstationary(self.free.exact.draw(1000, seed=0))
        if chance > 0.75:
            warn(
                "the data press on the stationarity constraint: without it, "
                f"P(non-stationary) = {chance:.2f}. Fit the unconstrained AR, or difference y"
            )

    def _reported(self, rows: Factor, pacf: Array) -> tuple[Draws, Draws]:
        if not self.intercept:
            return {}, {}
        mean, variance = rows.coefficients[:, 0], rows.spread[:, 0, 0] ** 2
        gain = (1 - pacf).prod(axis=1)
        return {"mean": mean, "intercept": mean * gain}, {
            "mean": variance,
            "intercept": variance * gain**2,
        }

    def mle(self) -> Estimate:
        if self.exact_likelihood:
            return super().mle()
        estimate = ARProblem(self.series, self.lags, self.intercept, self.given_prior).mle()
        if not is_stationary(estimate.params[self.layout.labels_of("phi")]):
            raise ValueError(
                "the conditional likelihood has no maximum inside the stationary region; use "
                "stationary=False or likelihood='exact'"
            )
        return estimate

    def trend(self, draws: Draws, places: Array | slice) -> Array:
        return (draws.get("intercept", 0) / (1 - self.phi(draws).sum(axis=1)))[:, None]

    def one_step(self, draws: Draws, first: int = 0) -> tuple[Array, Array]:
        base = StationaryProblem if self.exact_likelihood else Autoregression
        return base.one_step(self, draws, first)

    def replicate(self, draws: Draws, rng: np.random.Generator) -> Array:
        base = StationaryProblem if self.exact_likelihood else Autoregression
        return base.replicate(self, draws, rng)

    def forecast(self, draws: Draws, steps: int, x: Any, rng: np.random.Generator) -> Array:
        refuse_x(x, "AR")
        return self.trend(draws, np.s_[:]) + self.future_errors(draws, steps, rng)

    def draw_prior(self, size: int, rng: np.random.Generator) -> Draws:
        """By rejection: from the unrestricted prior, and for a wide one from the region itself."""
        k, p, kept = self.k, self.data.p, np.zeros((0, len(self.labels) + 1))
        for _ in range(200):
            tried = np.column_stack(self.prior.draw(max(size, 10_000), rng))
            kept = np.vstack([kept, tried[is_stationary(tried[:, k:-1])]])
            if len(kept) < size and not self.prior.scaled:
                tried = np.column_stack(self.prior.draw(len(tried), rng))
                tried[:, k:-1] = draw_uniform(p, len(tried), rng)
                accept = rng.exponential(size=len(tried)) > self._phi_squares(tried[:, k:-1]) / 2
                kept = np.vstack([kept, tried[accept]])
            if len(kept) >= size:
                return dict(zip(self.layout.labels, kept[:size].T))
        raise ValueError(
            "the prior puts almost no mass on stationary coefficients, so it cannot be drawn "
            "from; narrow it, or use an Independent prior"
        )

    def log_prior(self, draws: Draws) -> Array:
        return self.prior.log_density(stack(draws, self.labels), draws["v"])

    @query
    def prob_nonstationary(self, draws: Draws) -> float:
        """Zero, by construction."""
        return 0.0

    def notes(self, draws: Draws) -> list[str]:
        return ["P(non-stationary) = 0, by construction"]
