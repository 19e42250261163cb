"""Every way in which thresholds can divide the rows, and each regime's regression.

The likelihood changes only when a threshold passes a value of the threshold variable. Sorting
the rows by that variable makes each regime a run of them, so its cross-products are a
difference of cumulative sums. A *split* is a row of integers: which delay, and then for each
threshold the number of sorted rows at or below it.
"""

import threading
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from tszoo.analytic.batches import in_batches
from tszoo.analytic.data.arguments import Array
from tszoo.analytic.families.tar.regimes import Trimmed
from tszoo.analytic.gaussian.factor import Factor, log_det, running_gram
from tszoo.analytic.gaussian.priors import Uniform
from tszoo.analytic.posterior.mixture import batch_size

MAX_SPLITS = 15_000_000
FEWEST_ROWS = 15  # fewer, in a tail, leave the slopes so loose that forecasts explode


class Splits:
    def __init__(
        self,
        data: Factor,
        table: Array,
        drivers: Array,
        columns: Sequence[Sequence[int]],
        threshold: Uniform | tuple[float, ...] | None,
    ) -> None:
        """`drivers` is the threshold variable under each delay; `columns`, each regime's."""
        self.data, self.columns, self.n = data, columns, len(table)
        self.table, self.order = data.whiten(table), np.argsort(drivers, axis=1)
        self.sorted = np.take_along_axis(drivers, self.order, axis=1)
        self.fixed = threshold if isinstance(threshold, tuple) else None
        self.guarded = isinstance(threshold, Trimmed | None)
        self.bounds = threshold if isinstance(threshold, Uniform) else None
        if threshold is None:
            self.bounds = self._default_range()
        self._lock, self._latest = threading.Lock(), (-1, np.zeros(0))

    @cached_property
    def fewest(self) -> list[int]:
        """Rows that the default range leaves each regime; in a short series, down to k + 2."""
        room = self.n // (2 * len(self.columns))
        wanted = [max(2 * len(own) + 3, FEWEST_ROWS) for own in self.columns]
        return [max(min(rows, room), len(own) + 2) for rows, own in zip(wanted, self.columns)]

    def _default_range(self) -> Trimmed:
        if sum(self.fewest) > self.n:
            raise ValueError(
                f"too few points: {self.n} usable rows, but the regimes need {sum(self.fewest)}. "
                "Give more, lower the order, or give a range with tz.priors.Uniform"
            )
        lower, upper = (
            self.sorted[:, self.fewest[0] - 1].max(),
            self.sorted[:, -self.fewest[-1]].min(),
        )
        if lower >= upper:
            raise ValueError(
                f"the threshold variable has too many ties at {lower:g} for any threshold to "
                f"leave {self.fewest[0]} rows low and {self.fewest[-1]} high"
            )
        return Trimmed(lower, upper, self.fewest[1])

    @cached_property
    def _edges(self) -> Array:
        assert self.bounds is not None
        edges = np.pad(self.sorted, [(0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
        return np.clip(edges, self.bounds.lower, self.bounds.upper)

    def gaps(self, splits: Array) -> tuple[Array, Array]:
        """The interval in which each threshold of each split lies."""
        if self.fixed is not None:
            return (np.tile(self.fixed, (len(splits), 1)),) * 2
        return self._edges[splits[:, :1], splits[:, 1:]], self._edges[
            splits[:, :1], splits[:, 1:] + 1
        ]

    def sizes(self, splits: Array) -> Array:
        return np.diff(splits[:, 1:], axis=1, prepend=0, append=self.n)

    @cached_property
    def candidates(self) -> tuple[Array, Array]:
        """Every split and its log prior probability: its gap's width, or its two gaps' area."""
        delays = len(self.sorted)
        if self.fixed is not None:
            below = [np.searchsorted(values, self.fixed, side="right") for values in self.sorted]
            return np.column_stack([np.arange(delays), below]), np.full(delays, -np.log(delays))
        widths = np.diff(self._edges, axis=1)
        pairs = len(self.columns) == 3
        middle = self.bounds.middle if isinstance(self.bounds, Trimmed) else 0
        total = ((widths > 0).sum(axis=1) ** (1 + pairs)).sum() // (1 + pairs)
        if total > MAX_SPLITS:
            raise ValueError(
                f"the search would cover {total:,} splits, over the limit of {MAX_SPLITS:,}; "
                "narrow the range with tz.priors.Uniform, or use fewer delays or regimes"
            )
        splits, log_prior = [], []
        for delay, width in enumerate(widths / widths.sum(axis=1, keepdims=True)):
            cuts = np.flatnonzero(width).astype(np.int32)[:, None]
            mass = width[cuts[:, 0]]
            if pairs:
                first, second = np.nonzero(cuts.T - cuts >= middle)
                mass = mass[first] * mass[second] / (1 + (first == second))
                cuts = np.hstack([cuts[first], cuts[second]])
            if not len(cuts):
                raise ValueError(
                    "the threshold variable has too few distinct values for three regimes"
                )
            splits.append(np.hstack([np.full((len(cuts), 1), delay, np.int32), cuts]))
            log_prior.append(np.log(mass / (mass.sum() * delays)))
        return np.vstack(splits), np.concatenate(log_prior)

    def log_prior(self, splits: Array) -> Array:
        """The log prior probability of some of the candidates."""
        candidates, log_prior = self.candidates
        if self.fixed is not None:
            return log_prior[splits[:, 0]]
        digits = (self.n + 1) ** np.arange(splits.shape[1])[::-1]
        return log_prior[np.searchsorted(candidates @ digits, splits @ digits)]

    def cumulative(self, delay: int) -> Array:
        """Cross-products of the first 0, 1, ..., n sorted rows. One delay's are held at a time."""
        with self._lock:
            if self._latest[0] != delay:
                self._latest = delay, running_gram(self.table[self.order[delay]])
            return self._latest[1]

    def regime(self, splits: Array, j: int) -> Factor:
        """Regime j's regression under each split."""
        start = splits[:, j] if j else np.zeros(len(splits), dtype=int)
        stop = splits[:, j + 1] if j + 1 < len(self.columns) else np.full(len(splits), self.n)
        gram = np.empty((len(splits), *self.data.root.shape))
        for delay in np.flatnonzero(np.bincount(splits[:, 0])).tolist():
            sums, mine = self.cumulative(delay), np.flatnonzero(splits[:, 0] == delay)
            gram[mine] = sums.take(stop[mine], axis=0) - sums.take(start[mine], axis=0)
        return self.data.from_gram(gram, stop - start).select(self.columns[j])

    def map(self, function: Callable[[Array], Array], splits: Array, k: int) -> Array:
        """`function(splits)` in batches, a delay at a time. The splits are in order of delay."""
        parts = np.split(splits, np.flatnonzero(np.diff(splits[:, 0])) + 1)
        return np.concatenate([in_batches(function, part, batch_size(k)) for part in parts])

    def each(self, function: Callable[[Factor], Array], splits: Array, j: int) -> Array:
        """`function` of regime j's regression under each split, computing none twice."""
        back: Array | slice = np.s_[:]
        if len(self.columns) > 2 and len(splits) > 1000:
            if j in (0, len(self.columns) - 1):  # an outer regime depends on one cut alone
                key = splits[:, 0].astype(int) * (self.n + 1) + splits[:, max(j, 1)]
                example = np.full(key.max() + 1, -1)
                example[key] = np.arange(len(key))
                splits, back = splits[example[example >= 0]], (example >= 0).cumsum()[key] - 1
            else:  # regimes of like size need like quadrature
                order = np.lexsort([splits[:, j + 1] - splits[:, j], splits[:, 0]])
                splits, back = splits[order], np.empty_like(order)
                back[order] = np.arange(len(order))
        return self.map(lambda part: function(self.regime(part, j)), splits, self.data.k)[back]

    @cached_property
    def least_squares(self) -> tuple[Array, Array, Array]:
        """For each regime and candidate: SSE, log √det X'X, and whether X has full rank."""
        found = []
        for j, own in enumerate(self.columns):
            overall = np.abs(self.data.select(own).root.diagonal()[:-1])

            def measure(rows: Factor, overall: Array = overall) -> Array:
                pivots = np.abs(rows.root.diagonal(axis1=1, axis2=2)[:, :-1])
                full = (pivots > 3e-6 * overall).all(axis=1) & (rows.n >= rows.k)
                return np.column_stack([rows.sse, log_det(rows.root[:, :-1, :-1]), full])

            found.append(self.each(measure, self.candidates[0], j).T)
        sse, volume, full = (np.array(part) for part in zip(*found))
        return sse, volume, full > 0
