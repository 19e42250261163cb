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
from tszoo.analytic.gaussian.priors import RegressionPrior
from tszoo.analytic.posterior.joint_prior import Block, JointPrior
from tszoo.analytic.posterior.mixture import Mixture
from tszoo.analytic.process.whitening import Rows, Whitener


class StationaryAnalysis(GaussianAnalysis[Mixture]):
    """`block` is the regression that remains given the ARMA coefficients, which follow it."""

    def __init__(self, data: Data, whitener: Whitener, block: Block, prior: JointPrior) -> None:
        self.data, self.whitener, self.block, self.prior = data, whitener, block, prior
        self.orders, self.n = whitener.orders, len(whitener.times)
        self.regions = self.orders.regions

    @cached_property
    def rows(self) -> Rows:
        """The fewest that serve wherever the posterior has mass."""
        centre, spread = self.peaks[0]
        far = np.tanh(centre + 8 * np.vstack([spread.T, -spread.T]))
        reaches = self.whitener.reaches(self.orders.product(self.orders.named(far), -1))
        return self.whitener.rows(int(reaches.max() * reaches.all()))

    @property
    def work(self) -> int:
        """Roughly the operations in one likelihood."""
        return self.rows.work(self.orders)

    @property
    def nuts_work(self) -> int:
        return self.work * (self.orders.size + 1)

    def _whitened(self, pacf: Array) -> tuple[Factor, Array]:
        return self.whitener.at(*self.orders.products(self.orders.named(pacf)))

    def _coefficients(self, pacf: Array) -> Array:
        return np.hstack(list(self.orders.named(pacf).values()))

    def regression(self, pacf: Array) -> tuple[Factor, RegressionPrior, Array]:
        """Given each row of pacf: the regression, its prior, and the rest of log p(y, pacf)."""
        factor, log_det = self._whitened(pacf)
        return factor, self.block.prior, self.orders.log_uniform(pacf) - log_det / 2

    def log_joint(self, pacf: Array) -> Array:
        """log p(y, pacf), with the coefficients and v integrated out."""

        def evaluate(some: Array) -> Array:
            factor, prior, rest = self.regression(some)
            return rest + log_evidence(factor, prior)

        return in_batches(evaluate, pacf, 2 * batch_size(self.whitener.k))

    def _summit(self, function: Callable[[Array], Array]) -> Array:
        return summit(function, self.whitener.rough_pacf(), self.orders, self.n)

    @cached_property
    def peaks(self) -> list[tuple[Array, Array]]:
        """The place and spread of some modes of atanh(pacf), highest first."""
        return modes_of(self.log_joint, self.whitener.rough_pacf(), self.orders, self.n)

    @cached_property
    def peak(self) -> tuple[Array, Array, Conditional]:
        """The highest of those, and the regression's posterior there."""
        centre, spread = self.peaks[0]
        return centre, spread, condition(*self.regression(np.tanh(centre[None]))[:2])

    def _solve(self) -> Mixture:
        gridded = self.orders.size <= MOST_GRIDDED and not self.orders.has_subset
        return OnGrid(self) if gridded else Sampled(self)

    def modes(self) -> pd.DataFrame:
        def at(pacf: Array) -> tuple[Array, Array, Array]:
            factor, prior, rest = self.regression(pacf)
            beta, v, peak = joint_peak(condition(factor, prior))
            return beta, v, peak + rest - self.orders.log_uniform(pacf)

        top = self._summit(lambda pacf: at(pacf)[2])
        beta, v, _ = at(top[None])
        joint = np.hstack([beta[0], self._coefficients(top), v])
        table = pd.DataFrame({"joint": joint}, self.prior.layout.labels)
        if not self.why_no_posterior:
            table["marginal"] = [self.posterior.marginal(label).mode() for label in table.index]
        return table

    def _reported(self, factor: Factor, pacf: Array) -> dict[str, tuple[Array, Array]]:
        """The estimates of β, and their variances over v, when the ARMA coefficients are known."""
        both = zip(factor.coefficients.T, (factor.spread**2).sum(-1).T)
        return dict(zip(self.prior.layout.labels, both))

    def _room(self, pacf: Array) -> Array:
        """About how far each coordinate can move before a root reaches the unit circle."""
        return np.hstack(
            [
                (1 - np.abs(each.true_pacf(own)).max()) / each.bounds
                if each.subset
                else 1 - abs(own)
                for each, own in self.orders.split(pacf)
            ]
        )

    def mle(self) -> Estimate:
        """Maximise the likelihood with β and v profiled out; errors from observed information."""
        ar, n, layout = self.orders.is_ar, self.n, self.prior.layout

        def profile(pacf: Array) -> Array:
            factor, log_det = self._whitened(pacf)
            return factor.loglik - log_det / 2

        top = self._summit(profile)
        steps = np.full(len(top), 1e-4)
        steps[ar] = np.minimum(steps[ar], self._room(top)[ar] / 50)
        spread = covariance_root(profile, top, steps)
        around = np.vstack([top, top + np.diag(steps), top - np.diag(steps)])
        factor, log_det = self._whitened(around)
        v, found = factor.sse / n, self._reported(factor, around)
        for label, values in zip(layout.labels_of(*self.regions), self._coefficients(around).T):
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
