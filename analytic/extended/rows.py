"""Each family's rows, given its state: what the Gibbs sampler for t noise weighs one by one.

States and tables have a first axis for the chains. A table is [X y], with the rows that are not
a `member` of its regression set to zero.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import count
from tszoo.analytic.families import pacf_posterior as pacf
from tszoo.analytic.families.mixed_prior import inside
from tszoo.analytic.families.regression import CorrelatedErrors
from tszoo.analytic.families.tar.analysis import TARAnalysis
from tszoo.analytic.families.tar.splits import Splits
from tszoo.analytic.families.tar.weights import estimable, weigh_splits
from tszoo.analytic.gaussian.laws import STATIONARY, log_laws
from tszoo.analytic.gaussian.priors import RegressionPrior
from tszoo.analytic.posterior.joint_prior import Block
from tszoo.analytic.posterior.proposal import Proposal
from tszoo.analytic.process.conditional_errors import innovations
from tszoo.analytic.process.orders import Orders

TEMPER = 0.6
"""A proposal is a Gaussian posterior raised to this power, so that it errs on the wide side."""


class Table(NamedTuple):
    values: Array  # (chains or 1, n, k + 1)
    member: Array  # (chains or 1, n)


class Jumps(NamedTuple):
    """Proposals for the state that do not depend on where a chain is."""

    draw: Callable[[int, np.random.Generator], Array]
    log_density: Callable[[Array], Array]


class Rows(ABC):
    """As it stands, for a family with no state."""

    dims = 0
    blocks: Sequence[Block]

    @abstractmethod
    def tables(self, states: Array) -> list[Table]: ...

    def log_prior(self, states: Array) -> Array:
        return np.zeros(len(states))

    def named(self, states: Array, rng: np.random.Generator) -> Parameters:
        return {}

    def locate(self, parameters: Parameters) -> tuple[Array, Array | float]:
        """Each draw's state, and the log density of its parameters over that of the state."""
        return np.zeros((count(parameters), 0)), 0.0

    def jumps(self, shift: Array, visited: Array | None, rng: np.random.Generator) -> Jumps:
        """`shift` takes the outliers out of y, and some states may have been `visited`."""
        raise NotImplementedError

    def nudged(self, states: Array, steps: Array, rng: np.random.Generator) -> Array:
        return states + steps

    def allows(self, beta: Array) -> Array:
        return np.ones(len(beta), dtype=bool)


def whole(values: Array) -> list[Table]:
    return [Table(values, np.ones((1, values.shape[1]), dtype=bool))]


class LinearRows(Rows):
    """The last `stationary` coefficients are held to that region."""

    def __init__(self, table: Array, block: Block, stationary: int = 0) -> None:
        self.table, self.blocks, self.stationary = np.asfortranarray(table), [block], stationary

    def tables(self, states: Array) -> list[Table]:
        return whole(self.table[None])

    def allows(self, beta: Array) -> Array:
        if not self.stationary:
            return super().allows(beta)
        return inside(STATIONARY, beta[:, -self.stationary :])


class SplitRows(Rows):
    """A state is a split's place among the candidates."""

    dims = 1

    def __init__(self, analysis: TARAnalysis) -> None:
        self.splits = splits = analysis.splits
        self.blocks, (self.candidates, self._log_prior) = analysis.prior.blocks, splits.candidates
        if self.blocks[0].prior.flat:
            usable = estimable(splits, "the reference prior")
            self._log_prior = np.where(usable, self._log_prior, -np.inf)
        self.dims, self.ranks = int(len(self.candidates) > 1), np.argsort(splits.order, axis=1)

    def _splits(self, states: Array) -> Array:
        return self.candidates[states.sum(axis=1).astype(int)]

    def tables(self, states: Array) -> list[Table]:
        sample, splits = self.splits.sample, self._splits(states)
        regime = (self.ranks[splits[:, 0], :, None] >= splits[:, None, 1:]).sum(axis=2)
        members = [regime == j for j in range(len(self.splits.columns))]
        each = list(zip(self.splits.columns, members))
        if self.splits.regimes.shared:
            parts = [sample.design[:, own] * member[..., None] for own, member in each]
            y = np.broadcast_to(sample.y[:, None], (*regime.shape, 1))
            return whole(np.concatenate([*parts, y], axis=2))
        return [
            Table(np.column_stack([sample.design[:, own], sample.y]) * member[..., None], member)
            for own, member in each
        ]

    def log_prior(self, states: Array) -> Array:
        place = states.sum(axis=1).astype(int)
        held = np.clip(place, 0, len(self.candidates) - 1)
        return np.where(held == place, self._log_prior[held], -np.inf)

    def named(self, states: Array, rng: np.random.Generator) -> Parameters:
        return self.splits.draw_within(self._splits(states), rng)

    def locate(self, parameters: Parameters) -> tuple[Array, Array | float]:
        splits = self.splits.locate(parameters)
        place = self.splits.find(splits, self.candidates)
        return place[:, None][:, : self.dims], self.splits.log_within(splits, parameters)

    def jumps(self, shift: Array, visited: Array | None, rng: np.random.Generator) -> Jumps:
        sample = self.splits.sample
        clean = sample.regressing(sample.y + shift, sample.design, sample.regimes)
        kept, heights = weigh_splits(Splits(clean, self.splits.law), self.blocks)
        place, mass = self.splits.find(kept, self.candidates), 0.1 * softmax(self._log_prior)
        prior = self._log_prior[place]
        mass[place] += 0.6 * softmax(
            np.where(prior > -np.inf, TEMPER * heights, -np.inf) + (1 - TEMPER) * prior
        )
        if visited is not None:
            mass += 0.3 * np.bincount(visited[:, 0].astype(int), minlength=len(mass)) / len(visited)
        ladder = mass.cumsum()

        def draw(size: int, rng: np.random.Generator) -> Array:
            return np.searchsorted(ladder, ladder[-1] * rng.random((size, 1))) * 1.0

        return Jumps(draw, lambda states: np.log(mass[states[:, 0].astype(int)]))

    def nudged(self, states: Array, steps: Array, rng: np.random.Generator) -> Array:
        return states + np.rint(steps + 2 * rng.standard_normal(steps.shape))


class ARMARows(Rows):
    """A state is the probits of the partial autocorrelations.

    Given the first values, a unit root takes the level out of the likelihood, and under a flat
    prior the posterior is then improper. An `anchor` holds the errors' root mean square to about
    that size. It is a normal prior about least squares, and is worth a small part of one row.
    """

    def __init__(self, analysis: CorrelatedErrors, times: Array, anchor: float | None) -> None:
        self.analysis, self.orders = analysis, Orders(analysis.orders.polynomials)
        self.times, self.anchor, self.dims = times, anchor, self.orders.size
        self.table = analysis.whitener.table
        self.blocks = [analysis.block._replace(prior=self.anchored(analysis.block.prior))]

    def anchored(self, prior: RegressionPrior) -> RegressionPrior:
        if self.anchor is None:
            return prior
        seen = self.table[~np.isnan(self.table[:, -1])]
        rows = np.vstack([prior.pseudo_data, seen / (self.anchor * np.sqrt(len(seen)))])
        return RegressionPrior.from_rows(np.linalg.qr(rows, mode="r")[:-1], prior.noise)

    def tables(self, states: Array) -> list[Table]:
        return whole(innovations(self.orders, self.named(states), self.table[None])[:, self.times])

    def _log_jacobian(self, states: Array) -> Array:
        return self.orders.log_uniform(pacf.from_probits(states)) + pacf.log_slopes(states).sum(1)

    def log_prior(self, states: Array) -> Array:
        return self._log_jacobian(states) + log_laws(self.analysis.laws, self.named(states))

    def named(self, states: Array, rng: np.random.Generator | None = None) -> Parameters:
        return self.orders.named(pacf.from_probits(states))

    def locate(self, parameters: Parameters) -> tuple[Array, Array | float]:
        states = pacf.to_probits(self.orders.pacf_of(parameters))
        return states, -self._log_jacobian(states)

    @cached_property
    def _start(self) -> Proposal:
        return pacf.around(self.analysis.peaks)

    def jumps(self, shift: Array, visited: Array | None, rng: np.random.Generator) -> Jumps:
        proposal = self._start
        if visited is not None:
            proposal = Proposal.through(visited, rng).mixed(proposal, 0.1)
        return Jumps(proposal.draw, proposal.log_density)
