"""A regression's posterior under any prior. In a mixture it is conditional on the state."""

import numpy as np
from scipy.special import chdtri

from tszoo.analytic.data.arguments import Array, warn
from tszoo.analytic.gaussian.factor import LOG_2PI, Factor
from tszoo.analytic.gaussian.normal_given_variance import NormalGivenVariance, faint_prior_evidence
from tszoo.analytic.gaussian.normal_inverse_gamma import NormalInverseGamma
from tszoo.analytic.gaussian.priors import RegressionPrior
from tszoo.analytic.gaussian.variance_priors import InverseGamma

type Conditional = NormalInverseGamma | NormalGivenVariance


def condition(factor: Factor, prior: RegressionPrior) -> Conditional:
    """The posterior of each regression in a batch."""
    if prior.scaled:
        return NormalInverseGamma(factor, prior)
    return NormalGivenVariance(factor, prior)


def log_evidence(factor: Factor, prior: RegressionPrior) -> Array:
    if (
        prior.scaled
        or len(factor.n) < 200
        or prior.mean.ndim > 1
        or not isinstance(prior.noise, InverseGamma)
    ):
        return condition(factor, prior).log_evidence
    evidence = faint_prior_evidence(factor, prior, prior.noise)
    if (rest := np.flatnonzero(np.isnan(evidence))).size:
        evidence[rest] = condition(factor[rest], prior).log_evidence
    return evidence


def log_likelihood(factor: Factor, beta: Array, v: Array) -> Array:
    return -(factor.n * (LOG_2PI + np.log(v)) + (factor.residuals(beta) ** 2).sum(axis=-1) / v) / 2


def joint_peak(posterior: Conditional) -> tuple[Array, Array, Array]:
    """The joint mode of β and v, and the log of prior × likelihood there."""
    beta, v = posterior.joint_mode()
    return beta, v, log_likelihood(posterior.factor, beta, v) + posterior.prior.log_density(beta, v)


def batch_size(k: int) -> int:
    """How many regressions with k coefficients to hold at once."""
    return min(4096, 500_000 // (k + 1) ** 2)


def warn_if_overwhelmed(posterior: Conditional) -> None:
    """Warn if the prior holds a single regression far from anywhere that its data allow."""
    factor, frame = posterior.factor, posterior.frame()
    if factor.n[0] <= factor.k + 1:
        return
    shortfall = factor.loglik - log_likelihood(factor, frame.centre, np.exp(frame.log_v))
    if 2 * shortfall[0] > chdtri(factor.k + 1, 1e-6):
        warn(
            "the prior overwhelms the data: it holds the posterior where the log-likelihood is "
            f"{shortfall[0]:.3g} below its maximum. A prior is read in the data's own units; "
            "widen it, or use prior=None"
        )
