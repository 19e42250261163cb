"""Waves: their columns in a regression's trend, and their amplitudes and phases."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import (
    MAX_COEFFICIENTS,
    Array,
    Parameters,
    finite,
    percent_labels,
    tails,
    whole,
    within_memory,
)
from tszoo.analytic.data.lags import with_ones
from tszoo.analytic.data.layout import Variable, vectors
from tszoo.analytic.data.regressors import Regressors

_SAME = 1e-12


def as_numbers(name: str, value: Any) -> float | tuple[float, ...]:
    """One positive number, or a tuple of several."""
    array = finite(name, value)
    if array.ndim > 1 or not array.size or (array <= 0).any():
        raise ValueError(f"{name} must be a positive number or a list of them, got {value!r}")
    return array.item() if array.size == 1 else tuple(array.tolist())


def with_harmonics(fundamentals: Any, harmonics: int) -> tuple[float, ...]:
    """Each frequency followed by its multiples, all different and at most one half."""
    harmonics = whole("harmonics", harmonics, 1, MAX_COEFFICIENTS // 2)
    every = np.outer(fundamentals, np.arange(1, harmonics + 1)).ravel()
    whole("the number of waves", len(every), 1, MAX_COEFFICIENTS // 2)
    if every.max() > 0.5 + _SAME:
        raise ValueError(
            f"a frequency, harmonics included, must be at most 0.5 cycles per step (a period of "
            f"at least 2), got {every.max():g}. If you meant a period, pass period="
        )
    for j, frequency in enumerate(every):
        if (same := np.flatnonzero(np.abs(every[:j] - frequency) < _SAME)).size:
            raise ValueError(
                f"wave {j + 1} is redundant: it repeats wave {same[0] + 1}'s frequency, "
                f"{frequency:g}. List each frequency once, with harmonics=1"
            )
    return tuple(every.tolist())


def has_sine(frequencies: Sequence[float]) -> Array:
    """At frequency 0.5 the sine is zero at every step."""
    return np.array(frequencies) < 0.5 - _SAME


def wave_variables(frequencies: Sequence[float]) -> list[Variable]:
    waves = np.arange(1, len(frequencies) + 1)
    sines = waves[has_sine(frequencies)]
    dim = "wave" if len(sines) == len(waves) else "sine_wave"
    return [Variable("a", {"wave": waves.tolist()}), Variable("b", {dim: sines.tolist()})]


def wave_angles(frequencies: Sequence[float] | Array, times: Array) -> Array:
    """2πft, a row for each frequency. Times count from 0, and t from 1."""
    cycles = np.outer(frequencies, times + 1)
    return 2 * np.pi * (cycles - np.rint(cycles))


def wave_columns(frequencies: Sequence[float], times: Array) -> list[Array]:
    """The cosines and then the sines."""
    angles = wave_angles(frequencies, times)
    return [*np.cos(angles), *np.sin(angles[has_sine(frequencies)])]


def unknown_wave(parameters: Parameters, times: Array, x: Array | None) -> Array:
    """The intercept and the harmonics of each draw's own frequency."""
    mean = np.reshape(parameters.get("intercept", 0), (-1, 1))
    for h, wave in enumerate((parameters["a"] + 1j * parameters["b"]).T[..., None], start=1):
        angles = wave_angles(h * parameters["frequency"], times)
        mean = mean + np.abs(wave) * np.cos(angles - np.angle(wave))
    return mean


@dataclass(frozen=True)
class Trend:
    """The Xβ of a regression: a constant, waves of known frequency, and regressors."""

    intercept: bool
    frequencies: tuple[float, ...] = ()

    def variables(self, x: Regressors | None) -> list[Variable | None]:
        constant = Variable("intercept") if self.intercept else None
        slopes = None if x is None else Variable("beta", {"regressor": x.names})
        return [constant, *wave_variables(self.frequencies), slopes]

    def design(self, times: Array, x: Array | None, start: int = 0) -> Array:
        """The times, and the rows of x, count from `start`."""
        width = self.intercept + 2 * len(self.frequencies) + (0 if x is None else x.shape[1])
        within_memory("the design", 3 * len(times) * width, "use fewer rows or columns")
        columns = wave_columns(self.frequencies, start + times) + (
            [] if x is None else list(x[times].T)
        )
        return with_ones(columns, self.intercept, len(times))

    def __call__(self, parameters: Parameters, times: Array, x: Array | None) -> Array:
        return vectors(parameters, "intercept", "a", "b", "beta") @ self.design(times, x).T


def amplitude_table(
    parameters: Parameters, frequencies: Sequence[float], prob: float
) -> pd.DataFrame:
    """Each wave as amplitude·cos(2πft − phase).

    The phase is an angle: its centre is the circular mean and its interval is taken around
    that, so the ends may pass ±π.
    """
    ends, rows = tails(prob), []
    waves = parameters["a"].astype(complex)
    waves[:, has_sine(frequencies)] += 1j * vectors(parameters, "b")
    for frequency, wave in zip(frequencies, waves.T):
        centre = np.angle(np.exp(1j * np.angle(wave)).mean())
        turn = np.quantile(np.angle(wave * np.exp(-1j * centre)), ends)
        amplitude = np.abs(wave).mean(), *np.quantile(np.abs(wave), ends)
        rows.append([frequency, 1 / frequency, *amplitude, centre, *(centre + turn)])
    columns = ["frequency", "period"]
    for name in ("amplitude", "phase"):
        columns += [name, *(f"{name} {end}" for end in percent_labels(ends))]
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="wave"), columns)
