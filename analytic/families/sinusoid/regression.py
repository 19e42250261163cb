"""Given the frequencies and the noise, v included, the coefficients' posterior is normal."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import count, subset, vectors
from tszoo.analytic.families.sinusoid.design import Design
from tszoo.analytic.families.sinusoid.products import Products
from tszoo.analytic.gaussian.factor import LOG_2PI, Factor, log_det, solve_upper, square_root
from tszoo.analytic.gaussian.priors import RegressionPrior
from tszoo.analytic.process import red_filter
from tszoo.analytic.process.cycles import filter_rows, noises
from tszoo.analytic.process.red_filter import WEIGHT

NO_TABLES = np.zeros((0, 0, 0))
_ROUNDING = {True: 1e-13, False: 1e-11}
"""By whether the times are even, since a non-uniform FFT keeps fewer digits."""


class Normals(NamedTuple):
    """For each state: R, such that |R·(β, −1)|² is −2 log(prior × likelihood), but for a `rest`."""

    root: Array
    rest: Array

    @property
    def factor(self) -> Factor:
        return Factor(self.root, np.zeros(len(self.root)))

    @property
    def log_peak(self) -> Array:
        """Of prior × likelihood, over β."""
        return -(self.rest + self.root[:, -1, -1] ** 2) / 2

    @property
    def log_integral(self) -> Array:
        return self.log_peak + self.factor.k / 2 * LOG_2PI - log_det(self.root[:, :-1, :-1])

    def log_joint(self, beta: Array) -> Array:
        return -(self.rest + (self.factor.residuals(beta) ** 2).sum(axis=1)) / 2

    def at(self, z: Array) -> Array:
        """Draws of β, from standard normal ones."""
        target = self.root[:, :-1, -1:] + z[..., None]
        return solve_upper(self.root[:, :-1, :-1], target)[..., 0]


class Regressions:
    """Rows that follow p others without a gap share one filter, and Fourier sums give their
    cross-products at once. Any others, and all that have known errors, are filtered one by one.
    """

    def __init__(self, design: Design, order: int) -> None:
        self.design, self.order, n = design, order, len(design.t)
        sd = design.data.series.sd
        self.rows = filter_rows(design.t, 0 if sd is None else sd[design.times])
        shared = np.full(n, sd is None and (design.even or not order))
        shared[:order] = False
        shared[order:] &= design.times[order:] - design.times[: max(n - order, 0)] == order
        self.shared = np.flatnonzero(shared)

        # The others, each after the p rows from which it is predicted.
        kept = np.flatnonzero(np.convolve(~shared, np.ones(order + 1))[order:])
        self._others = self.rows[kept], design.fixed[kept]
        self._others[0][:, WEIGHT] = ~shared[kept]
        self.work = len(kept) * (20 * design.waves.size + (order + len(design.labels)) ** 2)

    @cached_property
    def _products(self) -> Products:
        design = self.design
        given = design.lattice, design.fixed, design.intercept, self.shared, self.order
        return Products(*given, design.waves.highest)

    def frequencies(self, state: Parameters, waves: int) -> Array:
        """Of every wave that is in use."""
        own = self.design.waves
        if own.known:
            return np.tile(own.known[: len(own.known) * waves], (count(state), 1))
        return np.ascontiguousarray(own.every(vectors(state, "frequency")[:, :waves]))

    def tables(self, state: Parameters, waves: int) -> tuple[Array, Array]:
        """The whitened rows of [X y], in the data's units, and log det Σ."""
        design, frequencies = self.design, self.frequencies(state, waves)
        own, places = design.places(k := frequencies.shape[1])
        tables = np.empty((count(state), len(self.rows), 2 * k + len(design.rest)))
        log_dets = red_filter.with_waves(
            noises(state), frequencies, self.rows, design.fixed, tables
        )
        return tables[..., own] @ design.units[places], log_dets[1]

    def __call__(self, state: Parameters, waves: int, prior: RegressionPrior) -> Normals:
        """With only so many of the waves in use."""
        design, frequencies, v = self.design, self.frequencies(state, waves), state["v"]
        gram, log_dets = red_filter.with_waves(noises(state), frequencies, *self._others, NO_TABLES)
        size = gram[:, -1, -1].copy()
        if self.shared.size:
            alpha = np.c_[np.ones(len(v)), -vectors(state, "phi")] / np.sqrt(v)[:, None]
            gram += self._products(frequencies, alpha)
            log_dets += len(self.shared) * np.log(v)
            size += (alpha**2).sum(axis=1)

        scale = v if prior.scaled else np.ones(len(v))
        pseudo = Factor(design.units, np.zeros(())).whiten(prior.pseudo_data)
        gram = design.arranged(gram) + pseudo.T @ pseudo / scale[:, None, None]
        sound = np.isfinite(gram).all(axis=(1, 2))
        gram[~sound] = np.eye(len(design.units))
        sizes = np.sqrt(np.diagonal(gram, axis1=1, axis2=2).clip(1e-300))
        root = square_root(gram / sizes[:, None] / sizes[..., None]) * sizes[:, None]
        # Where almost nothing is left over, subtraction has lost it: go back to the rows.
        lost = sound & (root[:, -1, -1] ** 2 < _ROUNDING[design.even] * len(self.rows) * size)
        root = root @ design.units
        for some in np.array_split(
            np.flatnonzero(lost), 1 + lost.sum() * len(self.rows) // 200_000
        ):
            if some.size:
                rows = self.tables(subset(state, some), waves)[0]
                known = (
                    np.vstack([prior.pseudo_data, 0 * design.units])
                    / scale[some, None, None] ** 0.5
                )
                root[some] = np.linalg.qr(np.hstack([rows, known]), mode="r")
        rest = len(self.rows) * LOG_2PI + log_dets - 2 * prior.log_det
        rest += len(prior.root) * np.log(2 * np.pi * scale)
        return Normals(root, np.where(sound, rest, np.inf))

    def information(self, state: Parameters, frequencies: Array) -> Array:
        """For one noise, and a wave at each frequency: the mean of |cosine|² and |sine|², whitened.
        A long series is judged by its start.
        """
        rows, k = self.rows[:2000], len(frequencies)
        numbers, none = np.repeat(noises(state), k, axis=0), np.zeros((len(rows), 0))
        gram = red_filter.with_waves(numbers, frequencies[:, None].copy(), rows, none, NO_TABLES)[0]
        return (gram[:, 0, 0] + gram[:, 1, 1]) / 2 * len(self.rows) / len(rows)
