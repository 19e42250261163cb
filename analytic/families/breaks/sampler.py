"""Independent draws of segmentations and their parameters, with weights where segments share some.

Write a for what they share and z for the rest. At an anchor the recursion gives p(y | a) and draws
from p(z | a, y), which is p(z | y)·p(a | z, y) / p(a | y). So a draw from an even mixture of
anchors has the weight

    1 / mean of [p(a | z, y) / p(a)] / p(y | a)

whose average is p(y). Anchors that are themselves posterior draws make the weights nearly equal
(Tanner and Wong, 1987), so each round takes them from the last.
"""

from copy import copy
from typing import NamedTuple, Self

import numpy as np
from scipy.special import logsumexp

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.families.breaks.changes import Changes
from tszoo.analytic.families.breaks.prior import BreaksPrior
from tszoo.analytic.families.breaks.recursion import Segmentations
from tszoo.analytic.posterior.weighted import Weights

ROUNDS = ((2, np.inf), (4, 0.95), (8, 0.8), (16, 0.6), (32, 0.4), (64, 0.2), (0, 0.0))
"""The anchors to take next, and the worth of a draw at which those in hand will do instead."""
PILOT = 1024


class Drawn(NamedTuple):
    edges: Array
    beta: Array
    v: Array
    weights: Weights


class Sampler:
    def __init__(self, changes: Changes, prior: BreaksPrior) -> None:
        self.changes, self._prior, rng = changes, prior, np.random.default_rng(0)
        self._hold(changes.first_anchors())
        self.weighted = self.anchors.size > 0
        for size, enough in ROUNDS * self.weighted:
            edges, beta, v, weights = self.draw(PILOT, rng)
            if weights.size > enough * len(edges) or not size:
                break
            self._hold(changes.shared(beta, v)[weights.resample(size, rng)])

    @property
    def counts(self) -> Array:
        """The probability of each number of breaks. If it is weighted, the most at any anchor."""
        return np.exp([each.log_counts for each in self.sums]).max(axis=0)

    def under(self, prior: BreaksPrior) -> Self:
        """For a prior that differs only in leaving room for fewer breaks."""
        other = copy(self)
        other._prior, other.sums = prior, [each.under(prior.log_segmentation) for each in self.sums]
        return other

    def _hold(self, anchors: Array) -> None:
        self.anchors, n = anchors, self.changes.runs.n
        given = self._prior.log_segmentation, self._prior.open
        self.sums = [Segmentations(self.changes.evidence(a), n, *given) for a in anchors]

    def draw(self, size: int, rng: np.random.Generator) -> Drawn:
        """At least that many: the same number from each anchor."""
        room, found = len(self._prior.log_segmentation) * self.changes.pseudo_gram.size, []
        for anchor, sums in zip(self.anchors, self.sums):
            every = sums.draw(-(-size // len(self.anchors)), rng)
            for edges in np.array_split(every, min(1 + len(every) * room // 4_000_000, len(every))):
                beta, v = self.changes.draw(edges, anchor, rng)
                found.append((edges, beta, v, self._log_weights(edges, v)))
        edges, beta, v, log_weights = map(np.concatenate, zip(*found))
        return Drawn(edges, beta, v, Weights(log_weights))

    def _log_weights(self, edges: Array, v: Array) -> Array:
        evidences = [[each.log_evidence] for each in self.sums]
        ratios = self.changes.log_ratio(self.anchors, edges, v) - evidences
        return np.log(len(self.anchors)) - logsumexp(ratios, axis=0)

    def log_joint(self, edges: Array, beta: Array, v: Array) -> Array:
        """Of y and the parameters: the density of the draws, times their weight."""
        each = [
            sums.log_probability(edges) + self.changes.log_density(edges, anchor, beta, v)
            for anchor, sums in zip(self.anchors, self.sums)
        ]
        return logsumexp(each, axis=0) - np.log(len(each)) + self._log_weights(edges, v)
