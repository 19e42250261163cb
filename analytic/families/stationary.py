"""Models with a stationary ARMA part: what stationary AR and `Regression` have in common.

Given the ARMA coefficients each is a regression. They are reached through their partial
autocorrelations, which range over a cube, and are uniform on the stationary, invertible region.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from tszoo.analytic.batches import in_batches
from tszoo.analytic.classical.climb import covariance_root, summit
from tszoo.analytic.classical.estimates import Estimate
from tszoo.analytic.data.arguments import Array
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.families.analysis import GaussianAnalysis
from tszoo.analytic.families.pacf_posterior import MOST_GRIDDED, OnGrid, Sampled, modes_of
from tszoo.analytic.gaussian.conditional import (
    Conditional,
    batch_size,
    condition,
    joint_peak,
    log_evidence,
)
from tszoo.analytic.gaussian.factor import Factor
from tszoo.analytic.gaussian.laws import INVERTIBLE, STATIONARY
from tszoo.analytic.gaussian.priors import RegressionPrior
from tszoo.analytic.posterior.joint_prior import Block, JointPrior
from tszoo.analytic.posterior.mixture import Mixture
from tszoo.analytic.process.theory import log_uniform
from tszoo.analytic.process.whitening import Whitener, coefficients


class StationaryAnalysis(GaussianAnalysis[Mixture]):
    """`block` is the regression that remains given the ARMA coefficients, which follow it."""

    def __init__(self, data: Data, whitener: Whitener, block: Block, prior: JointPrior) -> None:
        self.data, self.whitener, self.block, self.prior = data, whitener, block, prior
        self.p, self.q, self.n = whitener.p, whitener.q, len(whitener.times)
        self.regions = {"phi": STATIONARY, "ma": INVERTIBLE}

    @property
    def nuts_work(self) -> int:
        data = self.whitener
        return (8 * data.filtered.size + data.lagged.size * data.k // 2) * (self.p + self.q)

    def regression(self, pacf: Array) -> tuple[Factor, RegressionPrior, Array]:
        """Given each row of pacf: the regression, its prior, and the rest of log p(y, pacf)."""
        factor, log_det = self.whitener.at(*coefficients(pacf, self.p))
        return factor, self.block.prior, self.log_uniform(pacf) - log_det / 2

    def log_uniform(self, pacf: Array) -> Array:
        return log_uniform(pacf[:, : self.p]) + log_uniform(pacf[:, self.p :])

    def log_joint(self, pacf: Array) -> Array:
        """log p(y, pacf), with the coefficients and v integrated out."""

        def evaluate(some: Array) -> Array:
            factor, prior, rest = self.regression(some)
            return rest + log_evidence(factor, prior)

        return in_batches(evaluate, pacf, 2 * batch_size(self.whitener.k))

    def _summit(self, function: Callable[[Array], Array]) -> Array:
        return summit(function, self.whitener.rough_pacf(), self.p, self.n)

    @cached_property
    def peaks(self) -> list[tuple[Array, Array]]:
        """The place and spread of some modes of atanh(pacf), highest first."""
        return modes_of(self.log_joint, self.whitener.rough_pacf(), self.p, self.n)

    @cached_property
    def peak(self) -> tuple[Array, Array, Conditional]:
        """The highest of those, and the regression's posterior there."""
        centre, spread = self.peaks[0]
        return centre, spread, condition(*self.regression(np.tanh(centre[None]))[:2])

    def _solve(self) -> Mixture:
        return OnGrid(self) if self.p + self.q <= MOST_GRIDDED else Sampled(self)

    def modes(self) -> pd.DataFrame:
        def at(pacf: Array) -> tuple[Array, Array, Array]:
            factor, prior, rest = self.regression(pacf)
            beta, v, peak = joint_peak(condition(factor, prior))
            return beta, v, peak + rest - self.log_uniform(pacf)

        top = self._summit(lambda pacf: at(pacf)[2])
        beta, v, _ = at(top[None])
        joint = np.hstack([beta[0], *coefficients(top, self.p), v])
        table = pd.DataFrame({"joint": joint}, self.prior.layout.labels)
        if not self.why_no_posterior:
            table["marginal"] = [self.posterior.marginal(label).mode() for label in table.index]
        return table

    def _reported(self, factor: Factor, pacf: Array) -> dict[str, tuple[Array, Array]]:
        """The estimates of β, and their variances over v, when the ARMA coefficients are known."""
        both = zip(factor.coefficients.T, (factor.spread**2).sum(-1).T)
        return dict(zip(self.prior.layout.labels, both))

    def mle(self) -> Estimate:
        """Maximise the likelihood with β and v profiled out; errors from observed information."""
        p, n, layout = self.p, self.n, self.prior.layout

        def profile(pacf: Array) -> Array:
            factor, log_det = self.whitener.at(*coefficients(pacf, p))
            return factor.loglik - log_det / 2

        top = self._summit(profile)
        steps = np.full(len(top), 1e-4)
        steps[:p] = np.minimum(steps[:p], (1 - np.abs(top[:p])) / 50)
        spread = covariance_root(profile, top, steps)
        around = np.vstack([top, top + np.diag(steps), top - np.diag(steps)])
        factor, log_det = self.whitener.at(*coefficients(around, p))
        v, found = factor.sse / n, self._reported(factor, around)
        for label, values in zip(
            layout.labels_of("phi", "ma"), np.hstack(coefficients(around, p)).T
        ):
            found[label] = values, np.zeros(1)
        found["v"] = v, 2 * v / n
        params, se = {}, {}
        for label in dict.fromkeys([*layout.labels, *found]):
            values, within = found[label]
            ahead, behind = values[1:].reshape(2, -1)
            through = (ahead - behind) / (2 * steps) @ spread
            params[label], se[label] = values[0], np.sqrt(through @ through + v[0] * within[0])
        loglik, size = float(factor.loglik[0] - log_det[0] / 2), len(layout.labels)
        return Estimate(
            pd.Series(params), pd.Series(se), loglik, n, size, "Exact maximum likelihood"
        )
