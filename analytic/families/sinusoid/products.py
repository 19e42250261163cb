"""The cross-products of waves and other columns, from Fourier sums: products of waves are waves.

A filter α(B) turns the wave exp(2πift) into α(exp(−2πif)) times itself. So the same sums serve any
AR noise, over the rows that have all their lags.
"""

from functools import cached_property

import numpy as np

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.families.sinusoid.fourier import FourierSums, GeometricSums, Lattice, turn


class Products:
    """Over some `rows` of the `fixed` columns, each with the p rows before it as its lags. With an
    intercept, the first column is constant.
    """

    def __init__(
        self, lattice: Lattice, fixed: Array, intercept: bool, rows: Array, p: int, highest: float
    ) -> None:
        self.lattice, self.rows, self.highest, self.n = lattice, rows, highest, len(rows)
        self.lagged = fixed[rows[:, None] - np.arange(p + 1)]  # axes: row, lag, column
        self.level = fixed[0, :1] if intercept else np.zeros(0)
        self.gram = np.tensordot(self.lagged, self.lagged, (0, 0))

    def _sums(self, values: Array | float, highest: float) -> FourierSums:
        spread = np.zeros(len(self.lattice.t))
        spread[self.rows] = values
        return FourierSums(self.lattice, spread, highest)

    @cached_property
    def ones(self) -> FourierSums | GeometricSums:
        first, last = self.lattice.t[self.rows[[0, -1]]]
        if self.lattice.size and last - first + 1 == self.n:
            return GeometricSums(first, last, self.lattice.middle)
        return self._sums(1.0, 2 * self.highest)

    @cached_property
    def values(self) -> list[list[FourierSums]]:
        """For each column but the constant, at each lag."""
        columns = self.lagged.T[len(self.level) :]
        return [[self._sums(lag, self.highest) for lag in column] for column in columns]

    def __call__(self, frequencies: Array, alpha: Array) -> Array:
        """Of [cosines, sines, fixed], for each row of frequencies and of the filter's weights."""
        (size, k), m = frequencies.shape, self.lagged.shape[2]
        gain = (alpha[:, None] * turn(-frequencies[..., None] * np.arange(alpha.shape[1]))).sum(2)
        i, j = np.triu_indices(k)
        summed, apart = np.empty((2, size, k, k), complex)
        pairs = self.ones(frequencies[:, i] + frequencies[:, j]) * gain[:, i] * gain[:, j]
        summed[:, i, j] = summed[:, j, i] = pairs / 2
        apart[:, range(k), range(k)] = self.n * np.abs(gain) ** 2 / 2
        i, j = np.triu_indices(k, 1)
        pairs = self.ones(frequencies[:, i] - frequencies[:, j]) * gain[:, i] * gain[:, j].conj()
        apart[:, i, j], apart[:, j, i] = pairs / 2, pairs.conj() / 2

        sums = [level * alpha.sum(axis=1)[:, None] * self.ones(frequencies) for level in self.level]
        for column in self.values:
            sums.append(sum(a[:, None] * lag(frequencies) for a, lag in zip(alpha.T, column)))
        across, gram = np.dstack(sums) * gain[..., None], np.zeros((size, 2 * k + m, 2 * k + m))
        cos, sin, rest = np.s_[:k], np.s_[k : 2 * k], np.s_[2 * k :]
        gram[:, cos, sin] = (summed - apart).imag
        gram[:, cos, rest], gram[:, sin, rest] = across.real, across.imag
        gram += gram.mT
        gram[:, cos, cos], gram[:, sin, sin] = (apart + summed).real, (apart - summed).real
        gram[:, rest, rest] = np.tensordot(
            alpha[:, :, None] * alpha[:, None], self.gram, ([1, 2], [0, 2])
        )
        return gram

    def periodogram(self, frequency: Array) -> tuple[Array, Array]:
        """For one wave in white noise, and orthonormal columns that end with y: the share of y that
        the wave explains, and the determinant of what the others leave of its own columns.
        """
        double = self.ones.centred(2 * frequency) / 2
        cc, ss, cs = self.n / 2 + double.real, self.n / 2 - double.real, double.imag
        *others, y = (column[0].centred(frequency) for column in self.values)
        for z in [level * self.ones.centred(frequency) for level in self.level] + others:
            cc, ss, cs = cc - z.real**2, ss - z.imag**2, cs - z.real * z.imag
        determinant = np.maximum(cc * ss - cs**2, 1e-300)
        explained = ss * y.real**2 - 2 * cs * y.real * y.imag + cc * y.imag**2
        return explained / determinant, determinant
