"""The posterior of a model with breaks."""

from functools import cached_property

import numpy as np

from tszoo.analytic.data.arguments import (
    Array,
    NoExactPosterior,
    Parameters,
)
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.families.breaks.prior import BreaksPrior
from tszoo.analytic.families.breaks.sampler import Drawn, Sampler
from tszoo.analytic.families.breaks.segmented import Segmented
from tszoo.analytic.marginals.base import Marginal
from tszoo.analytic.posterior.simulated import Pool
from tszoo.analytic.posterior.weighted import SPARE

POOL = 16_384
"""The draws from which a segment's marginals come."""


class BreaksPosterior(Segmented):
    """Unless the segments share a parameter, the probabilities of the breaks are exact sums."""

    def __init__(self, prior: BreaksPrior, data: Data, sampler: Sampler) -> None:
        super().__init__(prior, data, len(prior.times))
        self._prior, self._sampler, self.nested = prior, sampler, prior.open
        self.log_integral = sampler.sums[0].log_evidence
        self.accuracy = f"The segments' marginals are mixed over {POOL:,} drawn segmentations"
        if sampler.weighted:
            weights, self.route = self._drawn.weights, "the importance-sampled posterior"
            if fault := weights.fault(weights.size):
                raise NoExactPosterior(
                    f"there is no exact posterior, because the importance weights are poor: {fault}"
                    ". With changes='both' the sum needs no weights"
                )
            self.log_integral, self.log_evidence_error = weights.log_mean, weights.log_mean_error
            self.accuracy = (
                f"By importance sampling of what is shared: {weights.accuracy(weights.size)}"
            )

    @cached_property
    def _drawn(self) -> Drawn:
        """Its seed is one that no user would give, so that their draws are independent of it."""
        return self._sampler.draw(POOL, np.random.default_rng(list(b"pool")))

    @cached_property
    def pool(self) -> Pool:  # type: ignore[override]
        draws = self._prior.named(*self._drawn[:3], np.random.default_rng(list(b"rate")))
        return Pool(draws, self._drawn.weights, self.layout)

    @cached_property
    def _starts(self) -> Array:
        return super()._starts if self._sampler.weighted else self._sampler.sums[0].starts()

    @property
    def _counts(self) -> Array:
        return super()._counts if self._sampler.weighted else self._sampler.counts

    def _continuous(self, label: str, draws: Array | slice, aligned: bool = False) -> Marginal:
        """If segments share nothing, a segment's marginal is a mixture of
        closed forms, one for each run of rows that it was drawn to hold.
        """
        name = label.partition("[")[0]
        if self._sampler.weighted or name == "rate":
            return super()._continuous(label, draws, aligned)
        variable = self.layout.variables[name]
        j, *within = np.unravel_index(variable.labels.index(label), variable.shape)
        edges = self._edges[draws]
        at = self._holding(edges)[:, [j]] if aligned else np.array([[j]])
        each, which = self._sampler.changes.each(np.take_along_axis(edges, at + np.arange(2), 1))
        weights, one = np.bincount(which.ravel()) / len(which), self._prior.terms.one_segment
        if name == "v":
            return each.variance(weights)
        return each.coefficient(one.places(one.labels_of(name))[sum(within)], weights)

    def effective(self, label: str) -> Array:
        if self._sampler.weighted:
            return super().effective(label)
        return np.full(4, np.inf if label in self.layout.discrete else POOL)

    def _sample(self, size: int, rng: np.random.Generator) -> Parameters:
        if not self._sampler.weighted:
            return self._prior.named(*self._sampler.draw(size, rng)[:3], rng)
        pool = self._drawn
        if (more := SPARE * size / pool.weights.size) > 1:
            pool = self._sampler.draw(int(more * POOL), rng)
        chosen = pool.weights.resample(size, rng)
        return self._prior.named(pool.edges[chosen], pool.beta[chosen], pool.v[chosen], rng)

    def log_density(self, parameters: Parameters) -> Array:
        start, beta, v = self._prior.terms.split(parameters)
        of_rate = self._prior.log_rate(parameters["rate"], np.count_nonzero(start, axis=1))
        return (
            self._sampler.log_joint(self._prior.edges(start), beta, v) + of_rate - self.log_integral
        )
