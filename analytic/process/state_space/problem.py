"""A model's parts and its data, laid out for the filter."""

from collections.abc import Callable, Iterator
from copy import copy
from functools import cached_property

import numpy as np

from tszoo.analytic.batches import in_batches
from tszoo.analytic.data.arguments import Array
from tszoo.analytic.process.base import gaps
from tszoo.analytic.process.differences import COUNTED, DIFFUSE, DRAWN, MISSING
from tszoo.analytic.process.state_space import filtering
from tszoo.analytic.process.state_space.filtering import AGE, KIND, SIZE, WIDE, System, X, Y
from tszoo.analytic.process.state_space.lanes import LANES
from tszoo.analytic.process.state_space.parts import Entry, Structure

NO_TRACE, OWN_Y = np.zeros((0, 0, 0, LANES)), np.zeros((0, LANES))
NO_PREDICTIONS = np.zeros((0, 3, LANES))

type Now = tuple[Array, Array, Array]
"""The mean and root of the states, and S, with a lane for each of some draws."""


def _blocks(structure: Structure) -> Iterator[tuple[int, int]]:
    """Those on the diagonal of G that are not the identity."""
    states, start = structure.states, 0
    links = [sorted((i, i + step)) for i, state in enumerate(states) for step in state.G]
    for stop in range(1, len(states) + 1):
        if not any(low < stop <= high for low, high in links):
            if stop - start > 1 or states[start].G != {0: 1}:
                yield start, stop
            start = stop


class Problem:
    """The last `drawn` values of y are to be drawn, and hold ones, by which shocks are multiplied.

    y may have a row for each draw. The filter starts at the `first` time that it needs, and sees y
    less its `centre`, which saves the digits that a high level would cost.
    """

    def __init__(self, structure: Structure, y: Array, x: Array | None, drawn: int = 0) -> None:
        self.structure, past = structure, y.shape[-1] - drawn
        x = np.zeros((y.shape[-1], 0)) if x is None else x[: y.shape[-1]]
        seen = np.convolve(gaps(y), np.ones(structure.lags + 1))[: len(x)] == 0
        seen[: structure.lags], seen[past:] = False, True
        if not (seen := seen & ~np.isnan(x).any(axis=1))[:past].any():
            raise ValueError(
                f"too few points: y has no run of {structure.lags + 1} values without a gap"
            )
        self.first = first = int(seen.argmax()) - structure.lags
        self.centre = y[..., first, None] * (structure.level is not None)
        self.y = np.nan_to_num(y[..., first:] - self.centre * (np.arange(first, len(x)) < past))

        self.static = structure.static(x.shape[1])
        columns = self.static + [s.column for s in structure.states if s.column is not None]
        rows = np.zeros((len(x) - first, X + len(columns)))
        rows[:, Y], rows[:, X:] = np.atleast_2d(self.y)[0], np.nan_to_num(x[first:, columns])
        rows[:, KIND] = np.where(seen[first:], COUNTED, MISSING)
        self.system = self._tables(rows, rows[: past - first][seen[first:past]])
        self._find_diffuse(past - first if structure.lags else len(rows))
        self.y[..., (rows[:, KIND] == DIFFUSE) & (np.arange(first, len(x)) >= past)] = 0
        rows[past - first :, KIND] = DRAWN
        self._resume: tuple[int, Callable[[Array, int], Now]] | None = None

    def _tables(self, rows: Array, seen: Array) -> System:
        structure, constants = self.structure, [0.0, 1.0]
        labels, n = structure.layout().labels, len(structure.states)

        def place(entry: Entry) -> int:
            """A parameter's counts from the end, until it is known how many constants there are."""
            if isinstance(entry, str):
                return labels.index(entry) - len(labels)
            constants.append(entry)
            return len(constants) - 1

        states, entries, column = np.zeros((n, 8)), [], X + len(self.static)
        sizes = np.sqrt(np.mean(seen**2, axis=0))
        # A lag's coefficient must be diffuse beside the first values, however y grows later.
        sizes[Y] = np.sqrt(np.mean(seen[: 2 * n + 1, Y] ** 2)) or sizes[Y]
        for j, state in enumerate(structure.states):
            dynamic = state.column is not None
            size = sizes[column] if dynamic else sizes[Y] if state.lag else 1
            w = 0 if state.w is None else place(f"w[{state.w}]")
            states[j, :5] = state.F, column * dynamic, state.lag, (size or 1) * state.diffuse, w
            entries += [(j, j + step, place(entry)) for step, entry in state.G.items()]
            column += dynamic
        for start, stop in _blocks(structure):
            states[start, filtering.BLOCK_END] = stop
        for some, factor in structure.discounts:
            states[some.start, filtering.DISCOUNT :] = place(factor), some.stop
        order = "order" if structure.orders else structure.lags
        places = [place("v"), place(structure.variance_discount), place(order), 0]
        tables = np.array(places, float), states, np.reshape(entries, (-1, 3)).astype(float)
        for table in (tables[0], states, tables[2]):
            table[(table < 0) & (table is not states or np.arange(8) > 0)] += len(
                constants + labels
            )
        tables[0][filtering.BETA] = len(constants + labels)
        return System(np.array(constants, float), *tables, rows)

    @cached_property
    def at_rest(self) -> Array:
        """Parameters under which nothing drifts: the model is then a regression."""
        ones = dict.fromkeys(["v", "damping", "variance_discount"], 1)
        ones |= dict.fromkeys(self.structure.ranges, 1) | {"order": self.structure.lags}
        known = [ones.get(label, 0) for label in self.structure.layout().labels]
        return np.array([known + [0] * len(self.static)], float)

    def _with_steady_variance(self) -> System:
        places = self.system.places.copy()
        places[filtering.VARIANCE_DISCOUNT] = 1  # the place of the constant 1
        return self.system._replace(places=places)

    def _find_diffuse(self, length: int) -> None:
        """Mark the times that reveal a new state, and so cannot be predicted. They depend on F and
        G alone. Discounts start after them, or they would spread the diffuse variance about.
        """
        rows, n = self.system.rows, len(self.structure.states)
        system = self._with_steady_variance()
        values = filtering.values_of(system, self.at_rest, 0)
        now, out = filtering.begin(system, values), np.zeros((len(rows), 3, LANES))
        self.unresolved, start = np.ones(n, bool), 0
        while start < length and self.unresolved.any():
            stop = min(2 * start + 2 * n + 8, length)
            filtering.run(system, values, now, OWN_Y, start, stop, out[start:], NO_TRACE)
            variances = ((now[1][..., 0] * self.system.states[:, SIZE]) ** 2).sum(axis=0)
            self.unresolved, start = variances > (1e3 if stop < length else WIDE), stop
        rows[diffuse := out[:, 1, 0] > WIDE, KIND] = DIFFUSE

        t, seen = np.arange(len(rows)), rows[:, KIND] != MISSING
        diffuse[(seen[:, None] & (rows[:, X + len(self.static) :] != 0)).argmax(axis=0)] = False
        later = (t > t[diffuse].max(initial=0)) & (rows[:, KIND] != DIFFUSE)
        self.discounted_from = int(t[later].min(initial=len(t)))
        rows[1:, AGE] = t[1:] - np.maximum.accumulate(t * seen)[:-1]
        rows[: self.discounted_from, AGE] = 0

    @property
    def times(self) -> Array:
        """Those that the likelihood covers."""
        return self.first + np.flatnonzero(self.system.rows[:, KIND] == COUNTED)

    @property
    def work(self) -> int:
        """Roughly the operations in one run of the filter."""
        states = self.system.states
        n, whole = len(states), self.structure.lags > 0
        return len(self.system.rows) * (15 + 3 * n * n + (0 if whole else n**3 // 3))

    def log_likelihood(self, parameters: Array) -> Array:
        """For each row of packed parameters."""
        size, parameters = LANES * (1 + 2_000_000 // self.work), np.ascontiguousarray(parameters)
        return in_batches(
            lambda some: filtering.log_likelihood(self.system, some), parameters, size
        )

    def for_draws(self, some: slice) -> Problem:
        other = copy(self)
        other.y = self.y[some] if self.y.ndim > 1 else self.y
        return other

    def resumed(self, row: int, begin: Callable[[Array, int], Now]) -> Problem:
        """One that can `predict` from a row on, where `begin(parameters, first)` has the states."""
        other, dropped = copy(self), max(row - self.structure.lags - 1, 0)
        other.first, other.y = self.first + dropped, self.y[dropped:]
        other.system = self.system._replace(rows=self.system.rows[dropped:])
        other._resume = row - dropped, begin
        return other

    @property
    def columns(self) -> Array:
        """A row for each static column of x, and one for y."""
        return self.system.rows[:, [*range(X, X + len(self.static)), Y]].T

    def series(self, y: Array, first: int) -> Array:
        """A lane for each of some draws, from y or its rows."""
        if y.ndim == 1:
            return np.repeat(y[:, None], LANES, axis=1)
        return np.ascontiguousarray(y[np.minimum(first + np.arange(LANES), len(y) - 1)].T)

    def predict(
        self,
        parameters: Array,
        times: Array,
        shocks: Array | None = None,
        last: Array | None = None,
    ) -> Array:
        """Axes draw, time, and then: y, its predicted mean, and that prediction's squared scale.

        Times that are drawn need `shocks`, and if their lags have gaps, the `last` values.
        """
        at, parameters = times - self.first, np.ascontiguousarray(parameters)

        def of(groups: Array) -> Array:
            found, out = [], np.zeros((len(self.system.rows), 3, LANES))
            for first in groups:
                values = filtering.values_of(self.system, parameters, first)
                start, now, y = 0, filtering.begin(self.system, values), self.series(self.y, first)
                if self._resume:
                    start, now = self._resume[0], self._resume[1](parameters, first)
                if shocks is not None:
                    y[at] *= self.series(shocks, first)
                if last is not None:
                    y[at[0] - last.shape[1] : at[0]] = self.series(last - self.centre, first)
                filtering.run(
                    self.system, values, now, y, start, at.max() + 1, out[start:], NO_TRACE
                )
                found.append(np.stack([y[at].T, out[at, 0].T, out[at, 1].T], axis=-1))
            return np.concatenate(found)

        groups = np.arange(0, len(parameters), LANES)
        found = in_batches(of, groups, 1 + 5_000_000 // self.work)[: len(parameters)]
        found[..., :2] += self.centre[..., None]
        return found

    def whitened(self, parameters: Array) -> tuple[Array, Array]:
        """At one set of parameters, the errors of [x y] over their sds, and those sds.

        The filter is linear, so the errors of y − xβ are those of y less those of x times β.
        """
        k, times = len(self.static), self.times
        at = np.tile(parameters * (np.arange(len(parameters)) < len(parameters) - k), (k + 1, 1))
        each = copy(self)
        each.y, each.centre = self.columns, np.zeros(1)
        each.system = self._with_steady_variance()
        found = each.predict(at, times)
        sd = np.sqrt(found[-1, :, 2])
        return ((found[..., 0] - found[..., 1]) / sd).T, sd

    @cached_property
    def whitened_at_rest(self) -> tuple[Array, Array]:
        return self.whitened(self.at_rest[0])
