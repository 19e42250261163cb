"""AR(p) held to the stationary region, under the conditional or the exact likelihood.

The prior is the model's own, restricted to that region. The reference prior then makes φ
uniform on it, which at order 1 is U(−1, 1).
"""

from dataclasses import replace

import numpy as np
from scipy.special import gammaln

from tszoo.analytic.classical.estimates import Estimate
from tszoo.analytic.data.arguments import Array, Parameters, warn
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.lags import complete_times
from tszoo.analytic.families.ar import ARAnalysis, derived
from tszoo.analytic.families.pacf_posterior import log_integral
from tszoo.analytic.families.stationary import StationaryAnalysis
from tszoo.analytic.gaussian.factor import LOG_2PI, Factor, log_det
from tszoo.analytic.gaussian.priors import Prior, RegressionPrior, StandIn
from tszoo.analytic.gaussian.variance_priors import InverseGamma
from tszoo.analytic.posterior.joint_prior import Block, JointPrior
from tszoo.analytic.posterior.mixture import Mixture
from tszoo.analytic.process.autoregression import Autoregression
from tszoo.analytic.process.levinson import from_pacf, to_pacf
from tszoo.analytic.process.orders import Orders
from tszoo.analytic.process.theory import draw_uniform, is_stationary
from tszoo.analytic.process.whitening import Whitener


def _distance(prior: RegressionPrior, phi: Array) -> Array:
    """How far φ lies from its prior mean, squared, in units of the prior's spread."""
    own = np.s_[-phi.shape[1] :]
    return (((phi - prior.mean[own]) @ prior.root[own, own].T) ** 2).sum(axis=1)


class RestrictedPrior(JointPrior):
    def draw(self, size: int, rng: np.random.Generator) -> Parameters:
        """By rejection: from the unrestricted prior, and for a wide one from the region itself."""
        prior, p = self.blocks[0].prior, len(self.layout.labels_of("phi"))
        kept, phi = np.zeros((0, len(self.layout.labels))), np.s_[:, -1 - p : -1]
        for _ in range(200):
            tried = np.column_stack(prior.draw(max(size, 10_000), rng))
            kept = np.vstack([kept, tried[is_stationary(tried[phi])]])
            if len(kept) < size and not prior.scaled:
                tried = np.column_stack(prior.draw(len(tried), rng))
                tried[phi] = draw_uniform(p, len(tried), rng)
                accept = rng.exponential(size=len(tried)) > _distance(prior, tried[phi]) / 2
                kept = np.vstack([kept, tried[accept]])
            if len(kept) >= size:
                return self.layout.unpack(kept[:size])
        raise ValueError(
            "the prior puts almost no mass on stationary coefficients, so it cannot be drawn "
            "from; narrow it, or use an Independent prior"
        )


class StationaryAR(StationaryAnalysis):
    """y − mean is a stationary AR process, where mean = intercept / (1 − Σφ)."""

    def __init__(self, data: Data, ar: Autoregression, prior: Prior, conditional: bool) -> None:
        self.ar, self.given_prior, self.conditional = ar, prior, conditional
        k, p, labels = int(ar.intercept), len(ar.lags), ar.layout.labels
        whole = Block.first(k + p, ar.layout, prior)
        own = replace(whole.prior, mean=whole.prior.mean[:k], root=whole.prior.root[:k, :k])
        ones = np.ones((len(data.y), k))
        super().__init__(
            data,
            Whitener(data.series, ones, labels[:k], ar.intercept, Orders.ar(p), conditional, prior),
            Block(np.arange(k), whole.variance, own),
            RestrictedPrior(ar.layout, [whole], repr(prior)),
        )
        self.p, self.derived = p, derived(ar)
        roomy = len(complete_times(data.series, ar.lags)) > len(labels)
        self.free = ARAnalysis(data, ar, prior) if roomy else None  # which refuses a perfect fit

    def regression(self, pacf: Array) -> tuple[Factor, RegressionPrior, Array]:
        factor, own, rest = super().regression(pacf)
        k, prior, phi = factor.k, self.prior.blocks[0].prior, from_pacf(pacf)
        factor.root[:, :k, :k] /= (1 - pacf).prod(axis=1)[:, None, None]  # the product is 1 − Σφ
        if prior.flat:
            return factor, own, rest
        shift = (phi - prior.mean[k:]) @ prior.root[:k, k:].T / (prior.root[0, 0] or 1)
        own, squares = replace(own, mean=own.mean - shift), _distance(prior, phi)
        rest += prior.log_det - own.log_det
        if not prior.scaled:
            return factor, own, rest - (self.p * LOG_2PI + squares) / 2
        extra = np.zeros((len(phi), 1, k + 1))  # N(m0, v·C0) bears on v like p more rows
        extra[:, 0, -1] = np.sqrt(squares)
        return factor.joined(extra, count=self.p), own, rest

    def _log_prior_mass(self) -> tuple[float, float]:
        """The constant that makes the restricted prior integrate to 1, and its error."""
        p, prior = self.p, self.prior.blocks[0].prior

        def density(pacf: Array) -> Array:
            half, noise = _distance(prior, from_pacf(pacf)) / 2, prior.noise
            rest = self.orders.log_uniform(pacf) + log_det(prior.root[-p:, -p:]) - p / 2 * LOG_2PI
            if prior.scaled and isinstance(noise, InverseGamma):
                shape = noise.alpha + p / 2
                return (
                    rest + noise.log_constant + gammaln(shape) - shape * np.log(noise.beta + half)
                )
            return rest - half

        start = np.clip(np.nan_to_num(to_pacf(prior.mean[-p:])), -0.99, 0.99)
        return log_integral(density, start)

    def _solve(self) -> Mixture:
        posterior = super()._solve()
        posterior.derived = self.derived
        if self.prior.proper and not isinstance(self.given_prior, StandIn):
            mass, error = self._log_prior_mass()
            posterior.log_integral -= mass
            posterior.log_evidence_error = float(np.hypot(posterior.log_evidence_error, error))
        return posterior

    def review(self) -> None:
        if self.free is None:
            return
        self.free.review()
        draws = self.free.posterior.sample(1000, np.random.default_rng(0))
        if (chance := self.free.prob_nonstationary(draws)) > 0.75:
            warn(
                "the data press on the stationarity constraint: without it, "
                f"P(non-stationary) = {chance:.2f}. Fit the unconstrained AR, or difference y"
            )

    def _reported(self, factor: Factor, pacf: Array) -> dict[str, tuple[Array, Array]]:
        if not self.ar.intercept:
            return {}
        mean, variance = factor.coefficients[:, 0], factor.spread[:, 0, 0] ** 2
        gain = (1 - pacf).prod(axis=1)
        return {"mean": (mean, variance), "intercept": (mean * gain, variance * gain**2)}

    def mle(self) -> Estimate:
        if not self.conditional:
            return super().mle()
        estimate = ARAnalysis(self.data, self.ar, self.given_prior).mle()
        if not is_stationary(estimate.params[self.ar.layout.labels_of("phi")]):
            raise ValueError(
                "the conditional likelihood has no maximum inside the stationary region; use "
                "stationary=False or likelihood='exact'"
            )
        return estimate
