"""What weighted draws say of the breaks and the segments."""

from functools import cached_property

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import (
    Array,
    Draws,
    Parameters,
    percent_labels,
    tails,
)
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.layout import own_first, subset
from tszoo.analytic.families.breaks.prior import BreaksPrior
from tszoo.analytic.marginals.base import Discrete, Marginal
from tszoo.analytic.posterior.base import Posterior, table
from tszoo.analytic.posterior.joint_prior import JointPrior
from tszoo.analytic.posterior.simulated import Pool, Simulated, Source
from tszoo.analytic.posterior.weighted import Weights

MOST_SHOWN = 8
"""Segments, in a display."""


class Segmented(Posterior):
    """A posterior with breaks. Where it knows more than its `pool` shows, it overrides these."""

    pool: Pool
    _prior: BreaksPrior

    @cached_property
    def _edges(self) -> Array:
        return self._prior.edges(self._prior.terms.split(self.pool.draws)[0])

    @cached_property
    def _values(self) -> Draws:
        return self.layout.by_label(self.pool.draws)

    @cached_property
    def _aligned_values(self) -> Draws:
        return self.layout.by_label(self.aligned(self.pool.draws))

    @cached_property
    def _breaks(self) -> Array:
        """In each draw of the pool."""
        return (self._edges[:, 1:] < self._rows).sum(axis=1)

    @cached_property
    def _starts(self) -> Array:
        """The probability that each later segment starts at each row."""
        share, n = self.pool.weights.share, self._rows
        found = [np.bincount(own, share, n + 1)[:n] for own in self._edges.T[1:-1]]
        return np.reshape(found, (-1, n))

    @property
    def _counts(self) -> Array:
        return np.bincount(self._breaks, self.pool.weights.share, max(self._prior.counts) + 1)

    def count_probabilities(self) -> pd.Series:
        """Of each number of breaks."""
        counts = pd.Index(list(self._prior.counts), name="breaks")
        return pd.Series(self._counts[counts], counts, name="probability")

    @cached_property
    def likeliest(self) -> int:
        """The most probable number of breaks."""
        return int(self.count_probabilities().idxmax())

    def break_probabilities(self) -> pd.Series:
        """For every time, the probability that it is the first of a new segment."""
        found = np.zeros(self.data.length)
        found[self._prior.times] = self._starts.sum(axis=0).clip(0, 1)
        return pd.Series(found, self.data.series.index, name="probability")

    def _marginal(self, label: str) -> Marginal:
        if label == "breaks":
            chances = self.count_probabilities()
            return Discrete(chances.index.to_numpy(), chances.to_numpy())
        if label not in self.layout.discrete:
            return self._continuous(label, np.s_[:])
        own = self._starts[self.layout.labels_of("start").index(label)]
        chances = np.r_[1 - own.sum(), own]  # with that of there being no such segment
        return Discrete(np.r_[0, self._prior.times][chances > 1e-9], chances[chances > 1e-9])

    def _continuous(self, label: str, draws: Array | slice, aligned: bool = False) -> Marginal:
        """From some of the pool."""
        values = self._aligned_values if aligned else self._values
        return Weights(self.pool.weights.log[draws]).marginal(values[label][draws])

    def effective(self, label: str) -> Array:
        return self.pool.weights.effective(self._values[label])

    @cached_property
    def _outline(self) -> Array:
        """The edges of one drawn segmentation that has the likeliest number of breaks: that whose
        breaks are the most probable.
        """
        own = self._edges[self._breaks == self.likeliest, : self.likeliest + 2]
        return own[self._starts.sum(axis=0)[own[:, 1:-1]].sum(axis=1).argmax()]

    def aligned(self, parameters: Parameters) -> Parameters:
        """With each draw's segments renumbered, so that segment j is the one that holds the middle
        of the outline's. By their own numbers, draws with unlike breaks would mix unlike regimes.
        """
        edges = self._prior.edges(self._prior.terms.split(parameters)[0])
        which, draws = self._holding(edges), np.arange(len(edges))[:, None]
        found = {name: values.copy() for name, values in parameters.items()}
        for name in filter(self.by_segment, found):
            found[name][:, : which.shape[1]] = parameters[name][draws, which]
        return found

    def _holding(self, edges: Array) -> Array:
        middles = (self._outline[:-1] + self._outline[1:] - 1) // 2
        return np.transpose([(edges[:, 1:] <= row).sum(axis=1) for row in middles])

    def in_use(self, segments: int | None = None) -> list[str]:
        """The labels, but for starts, of the likeliest number of segments, or of the first few."""
        breaks = self.likeliest if segments is None else min(self.likeliest, segments - 1)
        labels = self._prior.terms.layout([breaks]).labels + self.layout.labels_of(
            "lambda", "breaks"
        )
        return own_first([label for label in labels if not label.startswith("start[")])

    def by_segment(self, label: str) -> bool:
        name = label.partition("[")[0]
        return "segment" in self.layout.variables[name].coords

    def given_likeliest(self, label: str) -> Marginal:
        """A segment's parameter, given the likeliest number of breaks. Others are as they are."""
        if len(self._prior.counts) == 1 or not self.by_segment(label):
            return self.marginal(label)
        return self._continuous(label, self._breaks == self.likeliest, aligned=True)

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """Each parameter's mean, standard deviation and central interval.

        A segment's parameters are given the most probable number of breaks.
        """
        ends, labels = tails(prob), self.in_use()
        each = map(self.given_likeliest, labels)
        values = [[own.mean(), own.std(), *own.ppf(ends)] for own in each]
        return table(np.array(values), labels, ["mean", "sd", *percent_labels(ends)])

    def modes(self) -> pd.DataFrame:
        """There is no joint mode, since densities in unlike dimensions cannot be compared."""
        modes = [[self.given_likeliest(label).mode()] for label in self.in_use()]
        return table(np.array(modes), self.in_use(), ["marginal"])

    def dates(self, prob: float = 0.95) -> pd.DataFrame:
        """Given the likeliest number of breaks: each segment's start, and an interval for the
        break that is nearest to it.
        """
        own, ends = self._breaks == self.likeliest, tails(prob)
        share, rows = self.pool.weights.share[own], []
        edges = self._edges[own, : self.likeliest + 1]
        for start in self._outline[:-1]:
            distance = np.where((edges > 0) == (start > 0), np.abs(edges - start), np.inf)
            starts = edges[np.arange(len(edges)), distance.argmin(axis=1)]
            marginal = Discrete(np.arange(self._rows), np.bincount(starts, share, self._rows))
            rows.append([start, *marginal.ppf(ends)])
        times = self._prior.times[np.array(rows, int)]
        names = ["start", *(f"start {end}" for end in percent_labels(ends))]
        columns = {name: self.data.series.index[at] for name, at in zip(names, times.T)}
        return pd.DataFrame(columns, pd.RangeIndex(1, len(rows) + 1, name="segment"))

    def segments(self, prob: float = 0.95) -> pd.DataFrame:
        """`dates`, with the posterior means of each segment's parameters."""
        terms, own = self._prior.terms, self._breaks == self.likeliest
        _, beta, v = terms.split(self.aligned(subset(self.pool.draws, own)))
        beta, v = (np.average(each, 0, self.pool.weights.share[own]) for each in (beta, v))
        means = dict(zip([*terms.one_segment.labels, "v"], [*beta.T, v]))
        size = self.likeliest + 1
        return self.dates(prob).assign(
            **{name: np.resize(each, size) for name, each in means.items()}
        )

    def describe(self) -> list[str]:
        """The number of breaks and their times, in words."""
        lines, dates = [], self.dates()[1:]
        if several := len(self._prior.counts) > 1:
            lines.append(self.marginal("breaks").describe("breaks"))
        if len(dates):
            each = [f"{at} ({low} to {high})" for at, low, high in dates.astype(str).to_numpy()]
            text = ", ".join(each[: MOST_SHOWN - 1] + ["..."] * (len(each) >= MOST_SHOWN))
            lines.append(f"New segments start at {text}, with 95% intervals")
        if several:
            lines.append(f"The segments are given {self.likeliest} break(s), the likeliest number")
        more = f"The first {MOST_SHOWN} segments are shown; segments() and summary() have all"
        return lines + [more] * (self.likeliest >= MOST_SHOWN)

    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        shown = [label for label in self.in_use(MOST_SHOWN) if label != "breaks"]
        notes = [*self.describe(), f"Prior: {self.prior}", self.accuracy]
        title = f"{self.kind} posterior for {self.data.describe(self._rows)}"
        return title, self.summary().loc[shown], notes


class SimulatedBreaks(Segmented, Simulated):
    """Its prior is that of the `breaks`, with more parameters."""

    def __init__(
        self, prior: JointPrior, data: Data, source: Source, pool: Pool, breaks: BreaksPrior
    ) -> None:
        super().__init__(prior, data, len(breaks.times), source, pool)
        self._prior = breaks
