"""A posterior that is known by weighted draws: of a Gaussian stand-in, or of a Gibbs sampler."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from tszoo.analytic.data.arguments import Array, NoExactPosterior, Parameters
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.layout import Layout, count, subset
from tszoo.analytic.marginals.base import Discrete, Marginal
from tszoo.analytic.posterior.base import Posterior
from tszoo.analytic.posterior.joint_prior import JointPrior
from tszoo.analytic.posterior.weighted import SPARE, Weights

RUNS = 64


class Source(Protocol):
    """Draws from a posterior whose prior may only stand in for the model's."""

    name: str
    """In a few words."""
    method: str
    runs: int | None
    """Into how many independent runs any batch divides, unless the draws are independent."""
    wanted: int
    """The effective number that is worth its cost."""

    @property
    def most(self) -> int:
        """The draws after which it is given up."""

    def draw(self, size: int, rng: np.random.Generator) -> Parameters:
        """At least so many."""

    def log_density(self, parameters: Parameters) -> Array:
        """Of what it draws, up to a constant unless it has an evidence."""

    def log_weights(self, parameters: Parameters) -> Array:
        """The model's prior over the stand-in."""

    def log_evidence(self) -> tuple[float, float]:
        """Under the stand-in, with its Monte Carlo error."""


@dataclass(frozen=True, eq=False)
class Pool:
    draws: Parameters
    weights: Weights
    layout: Layout

    @classmethod
    def of(cls, source: Source, layout: Layout, size: float, rng: np.random.Generator) -> Pool:
        draws = source.draw(RUNS * int(np.ceil(size / RUNS)), rng)
        return cls(draws, Weights(source.log_weights(draws), source.runs), layout)

    def joined(self, more: Pool) -> Pool:
        """Each run continues with its own."""

        def join(*both: Array) -> Array:
            runs = np.concatenate([a.reshape(RUNS, -1, *a.shape[1:]) for a in both], axis=1)
            return runs.reshape(-1, *runs.shape[2:])

        draws = {name: join(values, more.draws[name]) for name, values in self.draws.items()}
        weights = Weights(join(self.weights.log, more.weights.log), self.weights.runs)
        return Pool(draws, weights, self.layout)

    @cached_property
    def effective(self) -> dict[str, Array]:
        each = self.layout.by_label(self.draws).items()
        return {label: self.weights.effective(values) for label, values in each}

    @cached_property
    def worth(self) -> float:
        """In independent draws, for the centre that is estimated worst."""
        if not self.weights.runs:
            return self.weights.size
        return min(float(each[0]) for each in self.effective.values())

    def grown(self, source: Source, rng: np.random.Generator) -> Pool:
        pool = self
        while pool.worth < source.wanted or pool.weights.heavy_tailed:
            if (size := count(pool.draws)) >= source.most:
                break
            more = size * np.clip(1.1 * source.wanted / max(pool.worth, 1) - 1, 0.2, 3)
            pool = pool.joined(Pool.of(source, self.layout, min(more, source.most - size), rng))
        return pool

    def resample(self, size: int, rng: np.random.Generator) -> Parameters:
        return subset(self.draws, self.weights.resample(size, rng))


class FromPool(Posterior):
    """Its marginals are those of a pool of weighted draws."""

    pool: Pool

    def effective(self, label: str) -> Array:
        return self.pool.effective[label]

    def _marginal(self, label: str) -> Marginal:
        values, weights = self.layout.by_label(self.pool.draws)[label], self.pool.weights
        if label not in self.layout.discrete:
            return weights.marginal(values)
        levels, at = np.unique(values, return_inverse=True)
        return Discrete(levels, np.bincount(at, weights.share))

    def typical(self, size: int) -> Parameters:
        return self.pool.resample(size, np.random.default_rng(0))


class Simulated(FromPool):
    kind = "Simulated"

    def __init__(
        self, prior: JointPrior, data: Data, rows: int, source: Source, pool: Pool
    ) -> None:
        super().__init__(prior, data, rows)
        self.source, self.pool, self.route = source, pool, source.name
        if fault := pool.weights.fault(pool.worth):
            raise NoExactPosterior(
                f"there is no exact posterior, because {source.name} is too poor to use: {fault}"
            )
        self.accuracy = f"By {source.method}: {pool.weights.accuracy(pool.worth)}"

    @property
    def log_integral(self) -> float:  # type: ignore[override]
        return self.source.log_evidence()[0] + self.pool.weights.log_mean

    @property
    def log_evidence_error(self) -> float:  # type: ignore[override]
        if self.source.runs:
            return 0.0
        return float(np.hypot(self.source.log_evidence()[1], self.pool.weights.log_mean_error))

    def log_density(self, parameters: Parameters) -> Array:
        weights = self.source.log_weights(parameters) - self.pool.weights.log_mean
        return self.source.log_density(parameters) + weights

    def _sample(self, size: int, rng: np.random.Generator) -> Parameters:
        """From a new pool, in pieces. A copy of the source leaves its chains where they were."""
        source, cost = copy(self.source), SPARE * count(self.pool.draws) / self.pool.worth
        step = max(int(source.most / cost), 1)
        pieces = []
        for part in np.diff(np.r_[0:size:step, size]).tolist():
            pool = Pool.of(source, self.layout, max(part, 500) * cost, rng)
            pieces.append(pool.resample(part, rng))
        return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
