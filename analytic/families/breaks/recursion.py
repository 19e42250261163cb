"""The sum over every way to cut n rows into segments, in time that grows as n² (Fearnhead, 2006).

Let F[m, t] be the sum, over the ways to cut the first t rows with m breaks, of the product of the
segments' evidences E. The last segment starts somewhere, so

    F[m, t] = Σ F[m − 1, s]·E(s, t),  over s < t

Those terms are also the chances of each s, given m and t. Following them back from t = n gives a
draw of the segmentation, or the probability of a break at each row.
"""

from collections.abc import Callable
from copy import copy
from typing import Self

import numpy as np
from scipy.special import logsumexp

from tszoo.analytic.data.arguments import Array

type Evidence = Callable[[int], Array]
"""t -> log E(s, t), for s = 0, 1, ..., t − 1."""

FLOOR, TRUSTED = -345.0, 1e-130
"""Terms are kept above exp(FLOOR), so that no product underflows. That spoils only a sum that is
under TRUSTED."""
NEGLIGIBLE, HOPELESS = 1e-14, 40.0
"""A probability, and a distance in log probability."""


def _relative(logs: Array) -> tuple[Array, Array]:
    """Their largest along the last axis, and their exponentials over its."""
    top = logs.max(axis=-1, keepdims=True)
    return top[..., 0], np.exp(np.maximum(logs - top, FLOOR))


class Segmentations:
    """`log_prior` is that of any one segmentation with 0, 1, ... breaks. If it is `open`, it allows
    all that the data ask for, so a count that falls far behind the others cannot matter later.

    A segmentation is held as its *edges*: 0, the row at which each later segment starts, and then
    n, repeated to fill the room.
    """

    def __init__(self, evidence: Evidence, n: int, log_prior: Array, open: bool) -> None:
        self.evidence, self.n, size = evidence, n, len(log_prior)
        self.forward, self._scale = np.full((size, n + 1), -np.inf), np.zeros(n + 1)
        self._tilt = np.arange(size) * np.log(size / (np.e * n))
        self._fill(open)
        self._weigh(log_prior)

    def _weigh(self, log_prior: Array) -> None:
        self.forward = self.forward[: len(log_prior)]
        self.log_evidence = float(logsumexp(joint := self.forward[:, self.n] + log_prior))
        self.log_counts = joint - self.log_evidence

    def under(self, log_prior: Array) -> Self:
        """The same sums, for a prior that allows no more breaks than this one."""
        other = copy(self)
        other._weigh(log_prior)
        return other

    def _fill(self, open: bool) -> None:
        """log F. An exponential for every term would be slow, so each column is also kept as plain
        numbers, and a step is one matrix product. The tilt keeps a column's entries alike in size.
        """
        logs, plain = self.forward, np.zeros_like(self.forward)
        for t in range(1, self.n + 1):
            last = self.evidence(t)
            logs[0, t] = last[0]
            if m := min(len(logs), t) - 1:
                top, weights = _relative(self._scale[1:t] + last[1:])
                first = int((weights > 2 * np.exp(FLOOR)).argmax())
                sums = plain[:m, 1 + first : t] @ weights[first:]
                logs[1 : m + 1, t] = np.log(sums) + top - self._tilt[:m]
                if not open and (weak := np.flatnonzero(sums < TRUSTED)).size:
                    top, weights = _relative(logs[weak, 1:t] + last[1:])
                    logs[weak + 1, t] = np.log(weights.sum(axis=1)) + top
            self._scale[t], plain[:, t] = _relative(logs[:, t] + self._tilt)

    def _chances(self, breaks: Array, stop: int) -> tuple[int, Array]:
        """For the segment that ends at `stop` after some numbers of breaks: the first start that is
        not hopeless, and the chances of each from there on.
        """
        last, least = (
            self.evidence(stop),
            (self.forward[breaks, stop] + self._tilt[breaks - 1]).min(),
        )
        first = 1 + int((self._scale[1:stop] + last[1:] > least - HOPELESS).argmax())
        _, weights = _relative(self.forward[breaks - 1, first:stop] + last[first:])
        return first, weights / weights.sum(axis=1, keepdims=True)

    def starts(self) -> Array:
        """The probability that the 2nd, 3rd, ... segment starts at each row."""
        ends = np.zeros_like(self.forward)
        ends[:, self.n] = np.exp(self.log_counts)
        for stop in range(self.n, 1, -1):
            if (breaks := 1 + np.flatnonzero(ends[1:, stop] > NEGLIGIBLE)).size:
                first, chances = self._chances(breaks, stop)
                ends[breaks - 1, first:stop] += ends[breaks, stop, None] * chances
        return ends[:-1, :-1]

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        """Edges. The draws go back together, so that each stop's evidences are found once."""
        left = rng.choice(len(self.forward), size, p=np.exp(self.log_counts))
        edges, stops = np.full((size, len(self.forward) + 1), self.n), self.n * (left > 0)
        edges[:, 0] = 0
        while stop := int(stops.max(initial=0)):
            here = np.flatnonzero(stops == stop)
            breaks, kind = np.unique_inverse(left[here])
            first, chances = self._chances(breaks, stop)
            # The rows lie end to end, and each has a mass of 1.
            places = np.searchsorted(chances.cumsum(), kind + rng.random(len(here)))
            start = first + places - kind * (stop - first)
            edges[here, left[here]] = start = start.clip(left[here], stop - 1)
            left[here] -= 1
            stops[here] = start * (left[here] > 0)
        return edges

    def log_probability(self, edges: Array) -> Array:
        """Of each segmentation, by the chances that `draw` uses, which the audit thus tests."""
        found = self.log_counts[(edges[:, 1:] < self.n).sum(axis=1)]
        for i, m in np.argwhere((edges[:, :-1] > 0) & (edges[:, :-1] < self.n)):
            logs = self.forward[m - 1, : edges[i, m + 1]] + self.evidence(edges[i, m + 1])
            top, weights = _relative(logs)
            found[i] += logs[edges[i, m]] - top - np.log(weights.sum())
        return found
