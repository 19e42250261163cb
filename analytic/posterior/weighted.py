"""Weighted draws: how good they are, and how to turn them into plain ones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, ndtri, softmax

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.marginals.base import Empirical

PARETO_LIMIT = 0.7
UNSEEN = 0.02
"""The most mass that a heavy tail of the weights may be estimated to hide."""
FEWEST_EFFECTIVE = 750
"""With fewer, a check could miss a shift of a quarter of a standard deviation."""
TAIL = 0.05
SPARE = 1.5
"""Resampled draws are as good as independent if the effective number is this many times theirs."""


def statistics(scores: Array) -> Array:
    """Of normal scores: those whose means show the centre, the spread and each tail."""
    return np.stack([scores, scores**2, scores < ndtri(TAIL), scores > -ndtri(TAIL)])


@dataclass(frozen=True, eq=False)
class Weights:
    log: Array
    runs: int | None = None
    """If the draws are from Markov chains: they form this many independent runs, end to end."""

    @cached_property
    def share(self) -> Array:
        return softmax(self.log) if np.isfinite(self.log).any() else np.zeros(len(self.log))

    @cached_property
    def size(self) -> float:
        """Kish's effective number."""
        return float(1 / (self.share @ self.share)) if self.share.any() else 0.0

    @property
    def log_mean(self) -> float:
        return float(logsumexp(self.log) - np.log(len(self.log)))

    @property
    def log_mean_error(self) -> float:
        return max(1 / self.size - 1 / len(self.log), 0) ** 0.5

    @cached_property
    def pareto_k(self) -> float:
        """ArviZ's estimate of the shape of the weights' tail; 0 if they are all but equal."""
        if not self.share.any() or self.share.max() * len(self.share) < 1.001:
            return 0.0
        from arviz_stats.base import array_stats

        with np.errstate(all="ignore"):
            return float(array_stats.psislw(-self.log[np.isfinite(self.log)])[1])

    @property
    def heavy_tailed(self) -> bool:
        """Whether the Pareto shape is too large, and the tail that it implies could matter.

        Beyond the largest weight, such a tail holds about k/(1 − k) times as much again.
        """
        if (largest := self.share.max(initial=0)) < UNSEEN / 20:
            return False
        k = np.fmin(self.pareto_k, 0.9)
        return k > PARETO_LIMIT and largest * k / (1 - k) > UNSEEN

    def fault(self, effective: float) -> str | None:
        """Why the draws cannot be used, if they cannot."""
        if effective >= FEWEST_EFFECTIVE and not self.heavy_tailed:
            return None
        return self.worth(effective)

    def worth(self, effective: float) -> str:
        shape = f", with Pareto k = {self.pareto_k:.2f}" * bool(self.pareto_k)
        if self.pareto_k > PARETO_LIMIT and not self.heavy_tailed:
            shape += " in a tail too light to matter"
        return f"{len(self.log):,} draws are worth {effective:,.0f} independent ones{shape}"

    def accuracy(self, effective: float) -> str:
        return f"{self.worth(effective)}, so a mean's error is about {effective**-0.5:.3f} sd"

    def resample(self, size: int, rng: np.random.Generator) -> Array:
        """Systematically, which repeats a draw no more than its weight demands, and shuffled."""
        chosen = np.searchsorted(self.share.cumsum(), (np.arange(size) + rng.random()) / size)
        return rng.permutation(np.minimum(chosen, np.flatnonzero(self.share)[-1]))

    def effective(self, values: Array) -> Array:
        """The number of independent draws that would estimate each of the `statistics` as well.

        An estimate's error is the sum of weight × (statistic − estimate). Its variance is that of
        the terms, or of their sums over independent runs.
        """
        order = np.lexsort([np.random.default_rng(0).random(len(values)), values])
        below = np.empty(len(values))
        below[order] = self.share[order].cumsum() - self.share[order] / 2
        each = statistics(ndtri(np.clip(below, 1e-9, 1 - 1e-9)))
        each -= (each @ self.share)[:, None]
        terms = each * self.share
        variance = np.vecdot(terms, terms)
        if self.runs:
            sums = terms.reshape(len(terms), self.runs, -1).sum(axis=2)
            variance = np.maximum(variance, self.runs * sums.var(axis=1, ddof=1))
        return np.maximum(np.vecdot(terms, each) / np.maximum(variance, 1e-300), 1)

    def marginal(self, values: Array, kind: type[Empirical] = Empirical) -> Empirical:
        """Each draw's weight is spread halfway to its neighbours."""
        held = self.share > 1e-12
        points, at = np.unique(values[held], return_inverse=True)
        edges = np.r_[points[0], points[:-1] + np.diff(points) / 2, points[-1]]
        marginal = kind(np.bincount(at, self.share[held]), edges[:-1], edges[1:], smooth=True)
        mean = float(values[held] @ self.share[held])  # the others may overflow
        marginal.moments = mean, float((values[held] - mean) ** 2 @ self.share[held])
        return marginal
