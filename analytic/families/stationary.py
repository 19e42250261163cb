"""Models with a stationary ARMA part: what stationary AR and `Regression` have in common.

Given the ARMA coefficients each is a regression. They are reached through their partial
autocorrelations, which range over a cube, and are uniform on the stationary, invertible region.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from tszoo.analytic.batches import in_batches
from tszoo.analytic.classical.climb import climb, covariance_root, from_angles, summit
from tszoo.analytic.classical.estimates import Estimate
from tszoo.analytic.data.arguments import Array, NoExactPosterior, Parameters
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.layout import vectors
from tszoo.analytic.families.analysis import Analysis
from tszoo.analytic.gaussian.conditional import (
    Conditional,
    batch_size,
    condition,
    joint_peak,
    log_evidence,
)
from tszoo.analytic.gaussian.factor import Factor
from tszoo.analytic.gaussian.priors import RegressionPrior
from tszoo.analytic.marginals.base import Blurred, Marginal, Steps
from tszoo.analytic.posterior.grid import GridPosterior, refine
from tszoo.analytic.posterior.joint_prior import Block, JointPrior
from tszoo.analytic.process.levinson import to_pacf
from tszoo.analytic.process.theory import log_uniform
from tszoo.analytic.process.whitening import Whitener, coefficients


class StationaryAnalysis(Analysis["StationaryPosterior"]):
    """`block` is the regression that remains given the ARMA coefficients, which follow it."""

    def __init__(self, data: Data, whitener: Whitener, block: Block, prior: JointPrior) -> None:
        self.data, self.whitener, self.block, self.prior = data, whitener, block, prior
        self.p, self.q, self.n = whitener.p, whitener.q, len(whitener.times)
        self.has_posterior = self.p + self.q <= 2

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
    def peak(self) -> tuple[Array, Array, Conditional]:
        """The mode and spread of atanh(pacf), and the regression's posterior there."""

        def density(pacf: Array) -> Array:
            return self.log_joint(pacf) + np.log1p(-(pacf**2)).sum(axis=1)

        centre = np.arctanh(top := climb(density, self.whitener.rough_pacf(), self.p, self.n))
        spread = covariance_root(lambda x: density(np.tanh(x)), centre, np.full(len(top), 1e-2))
        return centre, spread, condition(*self.regression(top[None])[:2])

    def _solve(self) -> "StationaryPosterior":
        if not self.has_posterior:
            raise NoExactPosterior(
                f"there is no exact posterior with {self.p + self.q} stationary AR and "
                "MA coefficients: quadrature covers one or two. Use tz.fit, whose NUTS draws "
                "then rest on their diagnostics"
            )
        return StationaryPosterior(self)

    def modes(self) -> pd.DataFrame:
        def at(pacf: Array) -> tuple[Array, Array, Array]:
            factor, prior, rest = self.regression(pacf)
            beta, v, peak = joint_peak(condition(factor, prior))
            return beta, v, peak + rest - self.log_uniform(pacf)

        top = self._summit(lambda pacf: at(pacf)[2])
        beta, v, _ = at(top[None])
        joint = np.hstack([beta[0], *coefficients(top, self.p), v])
        table = pd.DataFrame({"joint": joint}, self.prior.layout.labels)
        if self.has_posterior:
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


def _over_angles(log_density: Callable[[Array], Array], angles: Array) -> Array:
    return log_density(from_angles(angles)) + np.log(np.cos(angles)).sum(axis=1)


def integrate_pacf(
    log_density: Callable[[Array], Array], dims: int, tolerance: float, cells: int, p: int = 0
) -> tuple[Array, Array, Array]:
    """Quadrature cells, over angles, for a log density of one or two partial autocorrelations.

    They are finer where one of the first p nears 1, since a level's far tails come from there.
    """

    def evaluate(angles: Array) -> Array:
        return np.column_stack([_over_angles(log_density, angles), angles[:, :p]])

    def at_root(found: Array, widths: Array) -> Array:
        return 8.0 * (found[:, 1:] + widths[:, :p] > np.pi / 2).any(axis=1)

    return refine(evaluate, np.tile([-np.pi / 2, np.pi / 2], (dims, 1)), cells, tolerance, at_root)


class StationaryPosterior(GridPosterior):
    """By quadrature over one or two ARMA coefficients."""

    def __init__(self, analysis: StationaryAnalysis) -> None:
        super().__init__(analysis.prior, [analysis.block], analysis.data.describe(analysis.n))
        self.analysis, whitener, dims = analysis, analysis.whitener, analysis.p + analysis.q
        tolerance = {1: (1e-9, 1e-7), 2: (1e-5, 1e-4)}[dims][len(whitener.filtered) > 20]
        # A long series has a sharp peak, which few cells find; those near an MA unit root are slow.
        cells = 12 if analysis.q and len(whitener.table) > 2000 else 128 // dims**2
        self._lay(
            *integrate_pacf(analysis.log_joint, dims, tolerance, cells, analysis.p * (dims > 1))
        )

    def given(self, states: Array) -> list[Conditional]:
        return [condition(*self.analysis.regression(from_angles(states))[:2])]

    def locate(self, parameters: Parameters) -> Array:
        pacf = to_pacf(vectors(parameters, "phi")), to_pacf(-vectors(parameters, "ma"))
        return np.arcsin(np.where(np.abs(both := np.hstack(pacf)) <= 1, both, np.nan))

    def _named(self, states: Array) -> Parameters:
        both = zip(("phi", "ma"), coefficients(from_angles(states), self.analysis.p))
        return {name: values for name, values in both if values.size}

    def _draw_within(self, lower: Array, upper: Array, rng: np.random.Generator) -> Array:
        """Uniform in pacf. In angles the density falls to zero across a cell at a unit root."""
        return np.arcsin(rng.uniform(*np.sort(np.sin([lower, upper]), axis=0)))

    def _log_joint(self, states: Array) -> Array:
        return _over_angles(self.analysis.log_joint, states)

    def modes(self) -> pd.DataFrame:
        return self.analysis.modes()

    def _state_marginal(self, label: str) -> Marginal:
        def at(moves: Array) -> Array:
            named = self._named(self.states + moves * self.widths)
            return vectors(named, *named)[:, self.layout.labels_of(*named).index(label)]

        axes = np.eye(self.states.shape[1]) / 2
        ends = [(at(-axis), at(axis)) for axis in axes]
        moving = [pair for pair in ends if (pair[0] != pair[1]).any()]
        centre = at(axes[0] * 0)
        if len(moving) == 1:
            lower, upper = np.sort(moving[0], axis=0)
        else:  # a slanted cell: the interval with the same variance
            half = np.hypot(*(ahead - behind for behind, ahead in moving)) / 2
            lower, upper = centre - half, centre + half
        marginal = (Steps if len(axes) == 1 else Blurred)(self.weights, lower, upper, smooth=True)
        mean = float(self.weights @ centre)
        marginal.moments = mean, float(self.weights @ (centre - mean) ** 2)
        return marginal

    def _is_free_level(self, label: str) -> bool:
        """A unit root leaves a level unidentified: its variance diverges, if slowly, there."""
        flat = not self.analysis.prior.proper
        return label == "intercept" and self.analysis.p > 0 and flat and not self.derived

    def _may_lack_moments(self, label: str) -> bool:
        return self._is_free_level(label) or super()._may_lack_moments(label)

    def _marginal(self, label: str) -> Marginal:
        marginal, p = super()._marginal(label), self.analysis.p
        if self._is_free_level(label):
            components, weights, (part,) = self._mixture
            reach = (self.states + self.widths)[components, :p]
            at_root = (reach > np.pi / 2).any(axis=1)
            share = (weights * (part.frame().spread[:, 0] ** 2).sum(axis=1))[at_root].sum()
            if share > 1e-3 * marginal.var():
                marginal.moments = marginal.moments[0], np.inf
        return marginal
