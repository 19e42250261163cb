"""Fourier sums at any frequency, each in constant time after one FFT."""

import numpy as np

from tszoo.analytic.data.arguments import Array

_OVERSAMPLING = 4
_VARIANCE = 2.4  # of the Gaussian kernel, in grid steps: aliasing is then exp(−35)
_TAPS = np.arange(-12, 14)  # and so is the part of the kernel that is cut off


def _turn(cycles: Array) -> Array:
    return np.exp(2j * np.pi * (cycles % 1))


class FourierSums:
    """Σ values[t]·exp(2πift) over t = 1..T, by Gaussian gridding: a non-uniform FFT.

    Dividing the values by a Gaussian, and then smoothing their FFT with its transform, cancels.
    """

    def __init__(self, values: Array) -> None:
        from scipy import fft

        self.size = fft.next_fast_len(_OVERSAMPLING * len(values))
        self.middle = len(values) // 2
        t = np.arange(1, len(values) + 1) - self.middle
        padded = np.zeros(self.size)
        padded[t] = values * np.exp(2 * _VARIANCE * (np.pi * t / self.size) ** 2)
        grid = fft.ifft(padded, norm="forward") / np.sqrt(2 * np.pi * _VARIANCE)
        wrapped = grid.take(np.arange(_TAPS[0], self.size + _TAPS[-1] + 1), mode="wrap")
        self.windows = np.lib.stride_tricks.sliding_window_view(wrapped, len(_TAPS))

    def __call__(self, frequency: Array) -> Array:
        nearest, offset = np.divmod(frequency % 1 * self.size, 1)
        kernel = np.exp((offset[..., None] - _TAPS) ** 2 / (-2 * _VARIANCE))
        smoothed = np.einsum("...i,...i->...", self.windows[nearest.astype(int)], kernel)
        return smoothed * _turn(frequency * self.middle)


def geometric_sums(frequency: Array, length: int) -> Array:
    """Σ exp(2πift) over t = 1..length."""
    nearest = frequency - np.rint(frequency)
    return length * np.sinc(nearest * length) / np.sinc(nearest) * _turn(nearest * (length + 1) / 2)
