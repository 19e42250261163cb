"""The likelihood of y = Xβ + u for ARIMA errors u, as a regression on whitened rows."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tszoo.analytic.batches import in_batches
from tszoo.analytic.data.arguments import MAX_ARMA_ORDER, Array, within_memory
from tszoo.analytic.data.lags import lagged
from tszoo.analytic.data.series import Series
from tszoo.analytic.gaussian.factor import Factor, triangular_factor
from tszoo.analytic.gaussian.priors import REFERENCE, Prior, require_posterior
from tszoo.analytic.process.differences import (
    COUNTED,
    GIVEN,
    MISSING,
    SHORT_STATE,
    Plan,
    difference,
    plan,
)
from tszoo.analytic.process.levinson import partial_autocorrelations
from tszoo.analytic.process.orders import Orders

MOST_COLUMNS = 200


class Rows(NamedTuple):
    """[X y], differenced, in the parts that `filtering.cross_products` adds up."""

    delta: Array
    filtered: Array
    kinds: Array
    directions: Array
    lagged: Array
    """With no MA terms, a row whose predecessors were seen is whitened by φ(B) alone. One
    triangular factor of such rows and their lags stands for them all."""
    products: Array
    """Far from the ends and the gaps, a filter of short memory is a fixed convolution. Such rows
    count only through their products at each lag."""

    def work(self, orders: Orders) -> int:
        """Roughly the operations for one set of coefficients."""
        r, width = max(orders.p + len(self.delta) - 1, orders.q + 1), self.filtered.shape[1]
        changes = 1 + np.count_nonzero(np.diff(self.kinds >= MISSING))
        rank = r if r <= SHORT_STATE or changes > r else changes + 1
        each_row = (r + 8) * (rank + width) + width**2
        rest = self.lagged.size + len(self.lagged) * width**2 + self.products.size
        return int(len(self.filtered) * each_row + rest + 8 * orders.p**2)


def _near(marked: Array, before: int, after: int) -> Array:
    """The places from `before` steps ahead of a marked one to `after` steps past it."""
    total = np.pad(marked, (after + 1, before)).cumsum()
    return total[before + after + 1 :] > total[: len(marked)]


def _lagged_products(table: Array, reach: int) -> Array:
    """Σ row[t]·row[t + h]' at lags h = 0 to `reach`."""
    size = 2 ** int(len(table) + reach).bit_length()
    transform = np.fft.rfft(table, size, axis=0)
    products = (np.fft.irfft(own.conj()[:, None] * transform, axis=0) for own in transform.T)
    return np.stack([each[: reach + 1].copy() for each in products], axis=1)


def _independent(w: Array, steps: Plan, orders: Orders) -> Array:
    """The counted rows, whitened as if the differences of the errors were white noise."""
    if not orders.d or ((steps.kinds == COUNTED).all() and not steps.directions.size):
        return w[steps.kinds == COUNTED]
    from tszoo.analytic.process.filtering import each_row

    none = np.zeros((1, 0))
    out = each_row(none, none, orders.delta, w[None], steps.kinds, steps.directions, none)[0]
    return (out[:, :-1] / np.sqrt(out[:, -1:]))[steps.kinds == COUNTED]


class Whitener:
    """The data in a form from which any error coefficients give their regression quickly.

    Its rows are in the `basis` that makes the differenced columns of [X y] orthonormal.
    """

    def __init__(
        self,
        series: Series,
        design: Array,
        labels: Sequence[str],
        intercept: bool,
        orders: Orders,
        conditional: bool = False,
        prior: Prior = REFERENCE,
    ) -> None:
        self.orders, self.k, self._length = orders, design.shape[1], len(series)
        seen, width, p = series.observed, self.k + 1, orders.p
        if self.k > MOST_COLUMNS:
            raise ValueError(
                f"{self.k} coefficients are over the limit of {MOST_COLUMNS} for a regression with "
                "correlated errors; use fewer regressors"
            )
        each_row = width * (20 if orders.q else 8)
        within_memory("the filtered rows", len(series) * each_row, "use fewer rows or regressors")
        self._plan = steps = plan(seen[: np.flatnonzero(seen)[-1] + 1], orders.differences)
        filled = np.column_stack([design, series.values])[steps.guesses]
        gappy = np.where(seen[steps.start - orders.d :][: len(filled)], 0, np.nan)
        self._clean = ~np.isnan(difference(gappy, orders.differences))
        self._rough = _near(np.isnan(gappy), 0, orders.d)[orders.d :]

        by_factor = not orders.q and p <= MAX_ARMA_ORDER
        hard = _near(self._rough, 0, p) | (np.arange(len(self._rough)) < p) | (not by_factor)
        self.times = steps.start + np.flatnonzero(~hard) if conditional else steps.times
        self._require_enough(series, prior)
        w = np.ascontiguousarray(difference(filled, orders.differences))
        *columns, y = self._vanishing(_independent(w, steps, orders), filled, labels, prior).T
        ordinary = Factor.of(columns[intercept:], y, intercept)
        self.basis = require_posterior(ordinary, labels, intercept, prior).as_basis(intercept)
        self._table = np.ascontiguousarray(self.basis.whiten(w))

        factor, easy = np.zeros((0, width, 1)), np.flatnonzero(~hard)
        if by_factor:
            within_memory(
                "their factor", 20 * ((p + 1) * width) ** 2, "use fewer lags or regressors"
            )
            copies = [c for column in self._table.T for c in lagged(column, easy, range(p + 1))]
            factor = triangular_factor(copies, intercept=False).reshape(-1, width, p + 1)
        hard &= not conditional
        needed, kinds = _near(hard, before=p, after=0), np.where(hard, steps.kinds, GIVEN)
        whole = Rows(
            orders.delta if self._rough.any() else np.ones(1),
            self._table[needed],
            kinds[needed],
            steps.directions,
            np.ascontiguousarray(factor),
            np.zeros((0, width, width)),
        )
        self._rows = {0: whole}

    def _require_enough(self, series: Series, prior: Prior) -> None:
        size, d = self.k + self.orders.size, self.orders.d
        if len(self.times) <= size * (prior == REFERENCE):
            taken = f", after {d} for the differences," * bool(d)
            raise ValueError(
                f"too few points: {len(self.times)} usable rows{taken} for {size} coefficients "
                "and a variance. Give more, or use a smaller model"
            )
        if (unknown := self._plan.unknown).size:
            raise ValueError(
                f"y is missing at {series.index[unknown[0]]}, and too often at the same point of "
                "later seasons, so a seasonal difference leaves that season unknown. Use period= "
                "waves, or a period that counts only the times that were seen"
            )

    def _vanishing(self, rows: Array, filled: Array, labels: Sequence[str], prior: Prior) -> Array:
        """With zeros for a column of which the differences leave only rounding error."""
        if not self.orders.d:
            return rows
        noise = 1e-11 * np.ptp(filled, axis=0) + 1e-15 * np.abs(filled).max(axis=0)
        if (gone := np.abs(rows).max(axis=0) <= noise)[:-1].any() and prior == REFERENCE:
            raise ValueError(
                f"the differences remove the column for {labels[gone.argmax()]}, or it varies only "
                "where y is missing, so it cannot be estimated. Drop it"
            )
        return rows * ~gone

    @cached_property
    def table(self) -> Array:
        """The differences of [X y] in their own units, for every time: NaN beside a gap."""
        table, rows = np.full((self._length, self.k + 1), np.nan), np.flatnonzero(self._clean)
        table[self._plan.start + rows] = self._table[rows] @ self.basis.root
        return table

    def rows(self, reach: int = 0) -> Rows:
        """For coefficients whose memory is under `reach`; 0 is for any."""
        if reach not in self._rows:
            rough = self._rough.copy()
            rough[[0, -1]] = True
            short = self._table[kept := _near(rough, reach, reach)]
            lost = _lagged_products(self._table, reach) - _lagged_products(short, reach)
            lost[1:] += lost[1:].mT
            self._rows[reach] = self._rows[0]._replace(
                filtered=short, kinds=self._plan.kinds[kept], products=np.ascontiguousarray(lost)
            )
        return self._rows[reach]

    def reaches(self, ma: Array) -> Array:
        """For each row of the MA product. They are powers of 2, so that few sets of rows serve."""
        most = int(min(len(self._table) / 4, 4e6 / (self.k + 1) ** 2))
        if len(self._rows[0].lagged) or most < max(125, 10 * self.orders.q):
            return np.zeros(len(ma), dtype=int)
        reaches = 2 ** np.ceil(np.log2(np.maximum(self.orders.memories(ma, most), 32))).astype(int)
        return reaches * (reaches <= most)

    def at(self, phi: Array, ma: Array) -> tuple[Factor, Array]:
        """The whitened regression for each set, and log det of the errors' covariance over v."""
        from tszoo.analytic.process.filtering import cross_products

        reaches, found = self.reaches(ma), np.empty((len(phi), 1 + (self.k + 1) ** 2))
        for reach in set(reaches.tolist()):

            def evaluate(sets: Array, rows: Rows = self.rows(reach)) -> Array:  # noqa: B008
                gram, log_det = cross_products(phi[sets], ma[sets], *rows)
                return np.column_stack([log_det, gram.reshape(len(sets), -1)])

            sets, size = np.flatnonzero(reaches == reach), self.rows(reach).filtered.size + 10
            found[sets] = in_batches(
                evaluate, sets, 2_000_000 // (size * (phi.shape[1] + ma.shape[1] + 1))
            )
        # With several roots on the unit circle the filter overflows, where there is no mass.
        if not (finite := np.isfinite(found).all(axis=1)).all():
            found[~finite] = np.r_[np.inf, np.eye(self.k + 1).ravel()]
        gram = found[:, 1:].reshape(len(phi), self.k + 1, self.k + 1)
        return self.basis.from_gram(gram, np.full(len(phi), len(self.times))), found[:, 0]

    def rough_pacf(self) -> Array:
        """A start for optimisers: Yule–Walker on the least-squares residuals, and no MA terms."""
        u, start = self._table[:, -1] * self._clean, np.zeros(self.orders.size)
        for each, own in self.orders.split(start):
            if each.sign > 0 and not each.subset:
                gamma = np.array([u[h:] @ u[: max(len(u) - h, 0)] for h in (0, *each.steps)])
                gamma[0] += 1e-12  # the residuals may all be zero
                own[:] = np.clip(partial_autocorrelations(gamma), -0.9999, 0.9999)
        return start
