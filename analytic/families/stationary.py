"""Models with a stationary ARMA part: what stationary AR and `Regression` have in common.

Given the ARMA coefficients each is a regression. They are reached through their partial
autocorrelations, which range over a cube, and are uniform on the stationary, invertible region.
"""

from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tszoo.analytic.batches import in_batches
from tszoo.analytic.classical.climb import climb, covariance_root, to_pacf
from tszoo.analytic.classical.estimates import Estimate
from tszoo.analytic.data.arguments import Array, Draws, NoExactPosterior
from tszoo.analytic.data.layout import count, stack, subset
from tszoo.analytic.families.problem import Problem
from tszoo.analytic.gaussian.factor import Factor
from tszoo.analytic.gaussian.priors import RegressionPrior
from tszoo.analytic.marginals.base import Blurred, Marginal, Steps
from tszoo.analytic.posterior.grid import GridPosterior, refine
from tszoo.analytic.posterior.mixture import (
    Conditional,
    Posterior,
    condition,
    joint_peak,
    log_evidence,
)
from tszoo.analytic.process import arma
from tszoo.analytic.process.theory import log_uniform
from tszoo.analytic.process.whitening import Whitener, coefficients


class StationaryProblem(Problem):
    data: Whitener

    @abstractmethod
    def trend(self, draws: Draws, places: Array | slice) -> Array:
        """The mean of the series at some places."""

    @property
    def rows(self) -> Array:
        return self.data.rows

    @property
    def has_exact(self) -> bool:  # type: ignore[override]
        return self.data.p + self.data.q <= 2

    @property
    def nuts_work(self) -> int:
        return 8 * self.data.filtered.size * (self.data.p + self.data.q)

    def arma_draws(self, draws: Draws) -> tuple[Array, Array]:
        return stack(draws, self.layout.labels_of("phi")), stack(draws, self.layout.labels_of("ma"))

    def named(self, pacf: Array) -> Draws:
        values = np.hstack(coefficients(pacf, self.data.p))
        return dict(zip(self.layout.labels_of("phi", "ma"), values.T))

    def regression(self, pacf: Array) -> tuple[Factor, RegressionPrior, Array]:
        """Given each row of pacf: the regression, its prior, and the rest of log p(y, pacf)."""
        rows, log_det = self.data.at(*coefficients(pacf, self.data.p))
        return rows, self.blocks[0].prior, self.log_uniform(pacf) - log_det / 2

    def log_uniform(self, pacf: Array) -> Array:
        return log_uniform(pacf[:, : self.data.p]) + log_uniform(pacf[:, self.data.p :])

    def log_joint(self, pacf: Array) -> Array:
        """log p(y, pacf), with the coefficients and v integrated out."""
        rows, prior, rest = self.regression(pacf)
        return rest + log_evidence(rows, prior)

    @cached_property
    def peak(self) -> tuple[Array, Array, Conditional]:
        """The mode and spread of atanh(pacf), and the regression's posterior there."""

        def density(pacf: Array) -> Array:
            return self.log_joint(pacf) + np.log1p(-(pacf**2)).sum(axis=1)

        top = climb(density, self.data.rough_pacf(), self.data.p, len(self.rows))
        centre = np.arctanh(top)
        spread = covariance_root(lambda x: density(np.tanh(x)), centre, np.full(len(top), 1e-2))
        return centre, spread, condition(*self.regression(top[None])[:2])

    def _posterior(self) -> Posterior:
        if not self.has_exact:
            raise NoExactPosterior(
                f"there is no exact posterior with {self.data.p + self.data.q} stationary AR and "
                "MA coefficients: quadrature covers one or two. Use tz.fit, whose NUTS draws "
                "then rest on their diagnostics"
            )
        return StationaryPosterior(self)

    def modes(self) -> pd.DataFrame:
        def at(pacf: Array) -> tuple[Array, Array, Array]:
            rows, prior, rest = self.regression(pacf)
            beta, v, peak = joint_peak(condition(rows, prior))
            return beta, v, peak + rest - self.log_uniform(pacf)

        top = climb(lambda pacf: at(pacf)[2], self.data.rough_pacf(), self.data.p, len(self.rows))
        beta, v, _ = at(top[None])
        joint = dict(zip(self.blocks[0].labels, beta.T)) | self.named(top[None]) | {"v": v}
        table = pd.DataFrame(joint, ["joint"]).T.loc[self.layout.labels]
        if self.has_exact:
            table["marginal"] = [self.exact.marginal(label).mode() for label in table.index]
        return table

    def _reported(self, rows: Factor, pacf: Array) -> tuple[Draws, Draws]:
        """The estimates of β, and their variances over v, when the ARMA coefficients are known."""
        labels = self.blocks[0].labels
        return dict(zip(labels, rows.coefficients.T)), dict(zip(labels, (rows.spread**2).sum(-1).T))

    def mle(self) -> Estimate:
        """Maximise the likelihood with β and v profiled out; errors from observed information."""
        p, n = self.data.p, len(self.rows)

        def profile(pacf: Array) -> Array:
            rows, log_det = self.data.at(*coefficients(pacf, p))
            return rows.loglik - log_det / 2

        top = climb(profile, self.data.rough_pacf(), p, n)
        steps = np.full(len(top), 1e-4)
        steps[:p] = np.minimum(steps[:p], (1 - np.abs(top[:p])) / 50)
        spread = covariance_root(profile, top, steps)
        around = np.vstack([top, top + np.diag(steps), top - np.diag(steps)])
        rows, log_det = self.data.at(*coefficients(around, p))
        v = rows.sse / n
        estimates, within = self._reported(rows, around)
        estimates |= self.named(around) | {"v": v}
        within["v"] = 2 * v / n
        params, se = {}, {}
        for label in [*self.layout.labels, *self.derived_labels]:
            ahead, behind = estimates[label][1:].reshape(2, -1)
            through = (ahead - behind) / (2 * steps) @ spread
            params[label] = estimates[label][0]
            se[label] = np.sqrt(through @ through + v[0] * within.get(label, [0])[0])
        loglik, size = float(rows.loglik[0] - log_det[0] / 2), len(self.layout.labels)
        return Estimate(
            pd.Series(params), pd.Series(se), loglik, n, size, "Exact maximum likelihood"
        )

    def _start(self, draws: Draws, place: int) -> int:
        """Where to start filtering: nothing before a long unbroken stretch bears on `place`."""
        needed = arma.memory(*self.arma_draws(draws)).max()
        seen = np.r_[0, self.series.observed[:place].cumsum()]
        unbroken = np.flatnonzero(seen[needed:] - seen[:-needed] == needed)
        return int(unbroken[-1]) if unbroken.size else 0

    def _filter(self, draws: Draws, start: int) -> arma.Filtered:
        errors = self.series.values[start:] - self.trend(draws, np.s_[start:])
        return arma.kalman(*self.arma_draws(draws), errors.T[:, None])

    def one_step(self, draws: Draws, first: int = 0) -> tuple[Array, Array]:
        rows = self.rows[first:]
        start = self._start(draws, rows[0]) if first else 0
        errors, variances, _, _ = self._filter(draws, start)
        mean = self.series.values[rows] - errors[rows - start, 0].T
        return mean, np.sqrt(draws["v"][:, None] * variances[rows - start].T)

    def future_errors(self, draws: Draws, steps: int, rng: np.random.Generator) -> Array:
        start, order = self._start(draws, len(self.series)), self.data.p + self.data.q
        size = max(4_000_000 // (len(self.series) - start + 8 * order**2), 1)
        paths = []
        for first in range(0, count(draws), size):
            part = subset(draws, np.s_[first : first + size])
            after = self._filter(part, start)
            paths.append(arma.simulate(*self.arma_draws(part), part["v"], steps, rng, after))
        return np.vstack(paths)

    def replicate(self, draws: Draws, rng: np.random.Generator) -> Array:
        errors = arma.simulate(*self.arma_draws(draws), draws["v"], len(self.series), rng)
        return self.trend(draws, np.s_[:]) + errors


def integrate_pacf(log_density: Any, dims: int, tolerance: float, cells: int) -> tuple[Array, ...]:
    """Quadrature cells, over angles, for a log density of one or two partial autocorrelations."""

    def over_angles(angles: Array) -> Array:
        return (log_density(to_pacf(angles)) + np.log(np.cos(angles)).sum(axis=1))[:, None]

    box = np.tile([-np.pi / 2, np.pi / 2], (dims, 1))
    return refine(lambda x: in_batches(over_angles, x, 8192), box, cells, tolerance)


class StationaryPosterior(GridPosterior):
    """By quadrature over one or two ARMA coefficients."""

    problem: StationaryProblem

    def __init__(self, problem: StationaryProblem) -> None:
        super().__init__(problem)
        data = problem.data
        dims, filtering = data.p + data.q, len(data.filtered) > 20
        tolerance = {1: (1e-9, 1e-7), 2: (1e-5, 1e-4)}[dims][filtering]
        # A long series has a sharp peak, which few cells find; those near an MA unit root are slow.
        cells = 12 if data.q and len(data.table) > 2000 else 128 // dims**2
        self._lay(*integrate_pacf(problem.log_joint, dims, tolerance, cells))

    def given(self, states: Array) -> list[Conditional]:
        return [condition(*self.problem.regression(to_pacf(states))[:2])]

    def _named(self, states: Array) -> Draws:
        return self.problem.named(to_pacf(states))

    def modes(self) -> pd.DataFrame:
        return self.problem.modes()

    def _state_marginal(self, label: str) -> Marginal:
        def at(moves: Array) -> Array:
            return self._named(self.states + moves * self.widths)[label]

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

    def _marginal(self, label: str) -> Marginal:
        marginal, data = super()._marginal(label), self.problem.data
        if label == "intercept" and data.p and self.problem.blocks[0].prior.flat:
            # A unit root leaves a level unidentified: its variance diverges, if slowly, there.
            components, weights, (part,) = self._mixture
            reach = (self.states + self.widths)[components, : data.p]
            at_root = (reach > np.pi / 2).any(axis=1)
            share = (weights * (part.frame().spread[:, 0] ** 2).sum(axis=1))[at_root].sum()
            if share > 1e-3 * marginal.var() and not self.problem.derived_labels:
                marginal.moments = marginal.moments[0], np.inf
        return marginal
