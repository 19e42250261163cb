"""Adaptive importance sampling at quasi-random points, for states that are too large to grid."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from tszoo.analytic.data.arguments import Array, NoExactPosterior, Parameters
from tszoo.analytic.data.layout import vectors
from tszoo.analytic.marginals.base import Marginal
from tszoo.analytic.posterior.mixture import Mixture
from tszoo.analytic.posterior.weighted import SPARE, Weights

type LogDensity = Callable[[Array], Array]

EFFECTIVE = 6000
BATCH = 2**11


class Adaptable(Protocol):
    """What the sampler needs of a `Proposal`."""

    @property
    def dims(self) -> int: ...
    def transform(self, uniform: Array) -> Array: ...
    def log_density(self, points: Array) -> Array: ...
    def adapted(
        self, points: Array, shares: Array, start: Any, rng: np.random.Generator
    ) -> Self: ...


class ImportanceSampler:
    """For a density on the whole of ℝᵈ. `start` must reach everywhere that it has mass.

    It adapts for at most `budget` points, and then draws at most as many again.
    """

    def __init__(self, log_density: LogDensity, start: Adaptable, budget: int) -> None:
        self.log_density, self.proposal = log_density, start
        rng, done = np.random.default_rng(0), 0
        tried: list[tuple[Array, Array]] = []
        while sum(len(points) for points, _ in tried) < budget:
            tried.append(self._batch(BATCH << min(done // 2, 3), rng))
            # The more rounds have passed, the lower the efficiency that will do.
            if Weights(tried[-1][1]).size > 0.6 * 0.85**done * len(tried[-1][1]):
                self.points, self.weights = self.draw(EFFECTIVE, rng, (4 + done) * EFFECTIVE)
                if not self.weights.fault(self.weights.size):
                    return
                tried.append((self.points, self.weights.log))
            self.proposal = self.proposal.adapted(*_resampled(tried, rng), start, rng)
            done += 1
        self.points, self.weights = self.draw(EFFECTIVE, rng, budget)
        if fault := self.weights.fault(self.weights.size):
            raise NoExactPosterior(
                f"there is no exact posterior, because the importance weights are poor: {fault}"
            )

    def _batch(self, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
        from scipy.stats.qmc import Sobol

        sobol = Sobol(self.proposal.dims + 2, rng=rng)
        points = self.proposal.transform(sobol.random(size))
        log_weights = self.log_density(points) - self.proposal.log_density(points)
        return points, np.where(np.isfinite(log_weights), log_weights, -np.inf)

    def draw(
        self, effective: float, rng: np.random.Generator, most: float
    ) -> tuple[Array, Weights]:
        """New points, until they are worth some number or there are too many."""
        points, weights = np.zeros((0, self.proposal.dims)), Weights(np.zeros(0))
        size = 2 ** int(np.log2(effective) + 1)
        while (weights.size < effective or weights.heavy_tailed) and len(points) < most:
            new, log_weights = self._batch(size, rng)
            points, weights = np.vstack([points, new]), Weights(np.r_[weights.log, log_weights])
            size = 2 ** int(np.log2(len(points)) - 1)
        return points, weights


def _resampled(tried: list[tuple[Array, Array]], rng: np.random.Generator) -> tuple[Array, Array]:
    """Points and their shares. Capping the largest keeps a fit from shrinking onto a few."""
    points, log_weights = map(np.concatenate, zip(*tried))
    cap = np.sort(log_weights)[-max(int(len(points) ** 0.5) // 4, 10 * points.shape[1])]
    chosen = Weights(np.minimum(log_weights, cap)).resample(min(len(points), 6000), rng)
    places, repeats = np.unique_counts(chosen)
    return points[places], repeats / len(chosen)


class ImportancePosterior(Mixture):
    """A posterior whose state is continuous, held as weighted points."""

    route = "the importance-sampled posterior"

    @abstractmethod
    def _named(self, states: Array) -> Parameters:
        """The parameters that the states stand for."""

    def _lay(self, sampler: ImportanceSampler) -> None:
        self._sampler, weights = sampler, sampler.weights
        self._weigh(sampler.points, weights.log - np.log(len(weights.log)))
        self.log_evidence_error = weights.log_mean_error
        self.accuracy = (
            f"By importance sampling in {self.states.shape[1]} dimensions: "
            f"{weights.accuracy(weights.size)}"
        )

    @cached_property
    def _state_values(self) -> dict[str, Array]:
        named = self._named(self._sampler.points)
        return dict(zip(self.layout.labels_of(*named), vectors(named, *named).T))

    def _state_marginal(self, label: str) -> Marginal:
        return self._sampler.weights.marginal(self._state_values[label])

    def effective(self, label: str) -> Array:
        """The other marginals are exact given the state, so its worst estimate bounds theirs."""
        return self._effective.get(label, np.full(4, np.min(list(self._effective.values()))))

    @cached_property
    def _effective(self) -> dict[str, Array]:
        weights = self._sampler.weights
        return {label: weights.effective(each) for label, each in self._state_values.items()}

    def _centres(self, components: Array) -> tuple[Parameters, Array]:
        return self._named(self.states[components]), np.zeros(len(components))

    def _sample(self, size: int, rng: np.random.Generator) -> Parameters:
        if SPARE * size <= self._sampler.weights.size:
            return self._resample(self._sampler.points, self._sampler.weights, size, rng)
        most = 2 * SPARE * size * len(self._sampler.points) / self._sampler.weights.size
        return self._resample(*self._sampler.draw(SPARE * size, rng, most), size, rng)

    def typical(self, size: int) -> Parameters:
        rng = np.random.default_rng(0)
        return self._resample(self._sampler.points, self._sampler.weights, size, rng)

    def _resample(
        self, points: Array, weights: Weights, size: int, rng: np.random.Generator
    ) -> Parameters:
        distinct, which = np.unique(chosen := weights.resample(size, rng), return_inverse=True)
        return self._draw_blocks(points[distinct], which, rng) | self._named(points[chosen])
