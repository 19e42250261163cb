"""Fourier sums at any frequency, each in constant time after one FFT."""

from dataclasses import dataclass

import numpy as np

from tszoo.analytic.data.arguments import Array

OVERSAMPLING = 4
_TAPS, _REACH = np.arange(-13, 15), 14
_SIGNS = (-1.0) ** _TAPS
_SHAPE = np.pi * _REACH * (1 - 1 / OVERSAMPLING)  # the error is about exp(−shape)


def turn(cycles: Array) -> Array:
    return np.exp(2j * np.pi * (cycles - np.rint(cycles)))


@dataclass(frozen=True, eq=False)
class Lattice:
    """Frequencies `step` apart, for sums over the times t. If those are whole numbers, `size`
    steps make one cycle, after which the sums repeat.
    """

    t: Array
    step: float
    size: int = 0

    @classmethod
    def of(cls, t: Array, even: bool, oversampling: int = OVERSAMPLING) -> Lattice:
        from scipy import fft

        if not even:
            return cls(t, 1 / (oversampling * np.ptp(t)))
        size = fft.next_fast_len(oversampling * int(np.ptp(t) + 2), real=True)
        return cls(t, 1 / size, size)

    @property
    def middle(self) -> float:
        middle = (self.t[0] + self.t[-1]) / 2
        return float(np.floor(middle) if self.size else middle)

    def sums(self, values: Array, first: int, count: int) -> Array:
        """Σ values·exp(2πif(t − middle)), at some frequencies in a row."""
        if self.size:
            from scipy import fft

            padded = np.zeros(self.size)
            padded[(self.t - self.middle).astype(int)] = values
            half, at = fft.rfft(padded), np.arange(first, first + count) % self.size
            found = half[np.minimum(at, self.size - at)]
            return np.conj(found, out=found, where=2 * at < self.size)
        import finufft

        cycles = self.step * (self.t - self.middle)
        shifted = values * turn((first + count // 2) * cycles)
        # With one thread the rounding, and so a seed's draws, are always the same.
        return finufft.nufft1d1(
            2 * np.pi * cycles, shifted, count, eps=1e-13 + 1e-15 * count, nthreads=1
        )


class FourierSums:
    """Σ values·exp(2πift), for any f up to the `highest` in size.

    As a function of f it is band-limited, so a windowed sinc gives it between a lattice's points.
    """

    def __init__(self, lattice: Lattice, values: Array, highest: float) -> None:
        self.step, self.middle = lattice.step, lattice.middle
        self.grid = lattice.sums(values, _TAPS[0], int(highest / self.step) + len(_TAPS) + 2)

    def centred(self, frequency: Array) -> Array:
        """With t counted from the middle, for positive f."""
        place = frequency / self.step
        nearest = np.rint(place)
        found = self.grid[nearest.astype(int) - _TAPS[0]]
        if (between := np.abs(place - nearest) > 4e-16 * place).any():
            below, offset = np.divmod(place[between], 1)
            away = offset[:, None] - _TAPS
            window = np.exp(_SHAPE * (np.sqrt(1 - (away / _REACH) ** 2) - 1))
            windows = np.lib.stride_tricks.sliding_window_view(self.grid, len(_TAPS))
            sums = np.einsum("fk,fk->f", windows[below.astype(int)], window * _SIGNS / away)
            found[between] = sums * np.sin(np.pi * np.minimum(offset, 1 - offset)) / np.pi
        return found

    def __call__(self, frequency: Array) -> Array:
        found = self.centred(np.abs(frequency))
        return np.conj(found, out=found, where=frequency < 0) * turn(frequency * self.middle)


class GeometricSums:
    """The same for values of 1 at every step from `first` to `last`."""

    def __init__(self, first: float, last: float, middle: float) -> None:
        self.length, self.own, self.middle = last - first + 1, (first + last) / 2, middle

    def _about(self, frequency: Array, origin: float) -> Array:
        near = frequency - np.rint(frequency)
        size = self.length * np.sinc(near * self.length) / np.sinc(near)
        return size * turn(near * (self.own - origin))

    def centred(self, frequency: Array) -> Array:
        return self._about(frequency, self.middle)

    def __call__(self, frequency: Array) -> Array:
        return self._about(frequency, 0)
