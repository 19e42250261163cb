"""Every way in which thresholds can divide the rows, and each regime's regression.

The likelihood changes only when a threshold passes a value of the threshold variable. Sorting
the rows by that variable makes each regime a run of them, so its cross-products are a
difference of cumulative sums. A *split* is a row of integers: which delay, and then for each
threshold the number of sorted rows at or below it.
"""

import threading
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from tszoo.analytic.batches import in_batches
from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import count, vectors
from tszoo.analytic.families.tar.gap_prior import GapPrior
from tszoo.analytic.families.tar.sample import Sample
from tszoo.analytic.gaussian.conditional import batch_size
from tszoo.analytic.gaussian.factor import Factor, log_det, side_by_side
from tszoo.analytic.gaussian.laws import Law, log_laws
from tszoo.analytic.gaussian.priors import Trimmed, Uniform
from tszoo.analytic.gaussian.runs import Runs

MAX_SPLITS = 8_000_000


class Splits:
    """Where the model leaves the thresholds' range open, it is the trimmed one.

    The thresholds are uniform on their range, unless they have a `law`.
    """

    def __init__(self, sample: Sample, law: Law | None = None) -> None:
        self.law = law
        self.sample, self.regimes, self.factor = sample, sample.regimes, sample.factor
        self.columns, self.n = sample.regimes.columns, len(sample.y)
        cuts = sample.regimes.cuts or sample.trimmed_range()
        self.fixed = cuts if isinstance(cuts, tuple) else None
        self.bounds = cuts if isinstance(cuts, Uniform) else None
        self.table = self.factor.whiten(np.column_stack([sample.design, sample.y]))
        self.order = np.argsort(sample.drivers, axis=1)
        self.sorted = np.take_along_axis(sample.drivers, self.order, axis=1)
        self._lock, self._latest = threading.Lock(), dict[int, Runs]()

    @cached_property
    def _edges(self) -> Array:
        assert self.bounds is not None
        edges = np.pad(self.sorted, [(0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
        return np.clip(edges, self.bounds.lower, self.bounds.upper)

    @cached_property
    def _gap_priors(self) -> list[GapPrior]:
        """For each delay, if there is a law."""
        law, cuts = self.law, len(self.columns) - 1
        return [GapPrior(law, edges, cuts) for edges in self._edges] if law else []

    def _by_delay(self, splits: Array) -> Iterator[tuple[GapPrior, Array]]:
        return ((prior, splits[:, 0] == delay) for delay, prior in enumerate(self._gap_priors))

    def gaps(self, splits: Array) -> tuple[Array, Array]:
        """The interval in which each threshold of each split lies."""
        if self.fixed is not None:
            return (np.tile(self.fixed, (len(splits), 1)),) * 2
        return self._edges[splits[:, :1], splits[:, 1:]], self._edges[
            splits[:, :1], splits[:, 1:] + 1
        ]

    def named(self, splits: Array, thresholds: Array) -> Parameters:
        """Whichever of the thresholds and the delay are unknown."""
        found = {
            "threshold": thresholds[:, 0] if len(self.columns) == 2 else thresholds,
            "delay": np.array(self.regimes.delays)[splits[:, 0]],
        }
        return {name: found[name] for name in found if name in self.regimes.layout.variables}

    def draw_within(self, splits: Array, rng: np.random.Generator) -> Parameters:
        """Given its split, a threshold has its prior within its gap."""
        lower, upper = self.gaps(splits)
        inside = rng.uniform(lower, upper)
        for prior, own in self._by_delay(splits):
            inside[own] = prior.draw(splits[own, 1:], rng)
        inside = np.minimum(inside, np.nextafter(upper, -np.inf))
        return self.named(splits, np.sort(inside, axis=1))

    def log_volume(self, splits: Array) -> Array:
        """Of the thresholds that give each split. Two in one gap fill half of its square."""
        if self.fixed is not None:
            return np.zeros(len(splits))
        lower, upper = self.gaps(splits)
        return np.log((upper - lower).prod(axis=1) / (1 + (np.diff(lower) == 0).sum(axis=1)))

    def log_within(self, splits: Array, parameters: Parameters) -> Array:
        """The density of what `draw_within` draws."""
        if self.law is None:
            return -self.log_volume(splits)
        density = np.zeros(len(splits)) + log_laws({"threshold": self.law}, parameters)
        for prior, own in self._by_delay(splits):
            density[own] -= prior.log_masses(splits[own, 1:])
        return density

    def locate(self, parameters: Parameters) -> Array:
        """The split that each draw's thresholds and delay give."""
        size, delays = count(parameters), self.regimes.delays
        delay = np.searchsorted(delays, parameters.get("delay", np.full(size, delays[0])))
        cuts = np.tile(self.fixed, (size, 1)) if self.fixed else vectors(parameters, "threshold")
        below = np.zeros(cuts.shape, dtype=int)
        for d, values in enumerate(self.sorted):
            below[delay == d] = values.searchsorted(cuts[delay == d], "right")
        return np.column_stack([delay, below])

    def find(self, splits: Array, among: Array) -> Array:
        """Where each split lies among some that are in order; −1 if it is not there."""
        if self.fixed is not None:
            keys, wanted = among[:, 0], splits[:, 0]
        else:
            digits = (self.n + 1) ** np.arange(splits.shape[1])[::-1]
            keys, wanted = among @ digits, splits @ digits
        places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        return np.where(keys[places] == wanted, places, -1)

    def describe(self, split: Array, thresholds: Array) -> str:
        """A split's rule in words, with the rows in each regime."""
        sizes = self.sizes(split[None])[0]
        return self.regimes.describe(self.sample.variable, split[0], thresholds, sizes)

    def sizes(self, splits: Array) -> Array:
        return np.diff(splits[:, 1:], axis=1, prepend=0, append=self.n)

    def assign(self, split: Array) -> Array:
        """The number of each row's regime under one split."""
        return np.searchsorted(split[1:], np.argsort(self.order[split[0]]), side="right")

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
            own = (
                self._gap_priors[delay].log_shares(cuts) if self.law else np.log(mass / mass.sum())
            )
            log_prior.append(own - np.log(delays))
        return np.vstack(splits), np.concatenate(log_prior)

    def log_prior(self, splits: Array) -> Array:
        """The log prior probability of some of the candidates."""
        candidates, log_prior = self.candidates
        return log_prior[self.find(splits, candidates)]

    def runs(self, delay: int) -> Runs:
        """Of the sorted rows. One delay's are held at a time."""
        with self._lock:
            if delay not in self._latest:
                self._latest = {delay: Runs(self.factor, self.table[self.order[delay]])}
            return self._latest[delay]

    def regime(self, splits: Array, j: int) -> Factor:
        """Regime j's regression under each split."""
        start = splits[:, j] if j else np.zeros(len(splits), dtype=int)
        stop = splits[:, j + 1] if j + 1 < len(self.columns) else np.full(len(splits), self.n)
        root = np.empty((len(splits), *self.factor.root.shape))
        for delay in np.flatnonzero(np.bincount(splits[:, 0])).tolist():
            mine = np.flatnonzero(splits[:, 0] == delay)
            root[mine] = self.runs(delay).factor(start[mine], stop[mine]).root
        return Factor(root, stop - start).select(self.columns[j])

    def block_factors(self, splits: Array) -> list[Factor]:
        parts = [self.regime(splits, j) for j in range(len(self.columns))]
        return [side_by_side(parts)] if self.regimes.shared else parts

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
        return self.map(lambda part: function(self.regime(part, j)), splits, self.factor.k)[back]

    @cached_property
    def least_squares(self) -> tuple[Array, Array, Array]:
        """For each regime and candidate: SSE, log √det X'X, and whether X has full rank."""
        found = []
        for j, own in enumerate(self.columns):
            overall = np.abs(self.factor.select(own).root.diagonal()[:-1])

            def measure(factor: Factor, overall: Array = overall) -> Array:
                pivots = np.abs(factor.root.diagonal(axis1=1, axis2=2)[:, :-1])
                full = (pivots > 3e-6 * overall).all(axis=1) & (factor.n >= factor.k)
                return np.column_stack([factor.sse, log_det(factor.root[:, :-1, :-1]), full])

            found.append(self.each(measure, self.candidates[0], j).T)
        sse, volume, full = (np.array(part) for part in zip(*found))
        return sse, volume, full > 0

    def refuse_perfect_fit(self) -> None:
        spare = self.n > sum(map(len, self.columns))  # with fewer rows, any series fits exactly
        if spare and self.least_squares[0].sum(axis=0).min() < 1e-12 * self.factor.sse:
            raise ValueError(
                "the model is a perfect fit: within its regimes y is an exact function of its "
                "past, so there is no noise variance to estimate"
            )
