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
from tszoo.analytic.data.lags import is_many, with_ones
from tszoo.analytic.data.layout import Variable, vectors
from tszoo.analytic.data.regressors import Regressors

_SAME = 1e-12


def as_numbers(name: str, value: Any) -> float | tuple[float, ...]:
    """One positive number, or a tuple of several."""
    array = finite(name, value)
    if array.ndim > 1 or not array.size or (array <= 0).any():
        raise ValueError(f"{name} must be a positive number or a list of them, got {value!r}")
    return array.item() if array.size == 1 else tuple(array.tolist())


def as_harmonics(harmonics: Any, most: int = MAX_COEFFICIENTS // 2) -> int | tuple[int, ...]:
    if is_many(harmonics):
        return tuple(whole("each of the harmonics", each, 1, most) for each in harmonics)
    return whole("harmonics", harmonics, 1, most)


def with_harmonics(fundamentals: Any, harmonics: Any, highest: float = 0.5) -> tuple[float, ...]:
    """Each frequency followed by its multiples, all different and at most the `highest`.

    Given a number of harmonics for each frequency, a multiple that is already there is left out.
    """
    fundamentals, harmonics = np.atleast_1d(fundamentals), as_harmonics(harmonics)
    if is_many(harmonics) and np.size(harmonics) != len(fundamentals):
        raise ValueError(
            f"harmonics must be one number, or one for each of the {len(fundamentals)} periods or "
            f"frequencies, got {harmonics}"
        )
    counts = np.broadcast_to(harmonics, len(fundamentals))
    whole("the number of waves", counts.sum(), 1, MAX_COEFFICIENTS // 2)
    every = np.concatenate([f * np.arange(1, n + 1) for f, n in zip(fundamentals, counts)])
    if every.max() > highest + _SAME:
        raise ValueError(
            f"a frequency, harmonics included, must be at most 0.5 cycles per step (a period of "
            f"at least 2), got {every.max():g}. "
            + (
                "Use fewer harmonics"
                if fundamentals.max() <= 0.5
                else "If you meant a period, pass period="
            )
        )
    first = (np.abs(every[:, None] - every) < _SAME).argmax(axis=1)
    if (repeats := first < np.arange(len(every))).any() and not is_many(harmonics):
        j = repeats.argmax()
        raise ValueError(
            f"wave {j + 1} is redundant: it repeats wave {first[j] + 1}'s frequency, {every[j]:g}. "
            f"List each frequency once, or give harmonics={counts.tolist()} to skip the repeats"
        )
    return tuple(every[~repeats].tolist())


def has_sine(frequencies: Sequence[float] | Array) -> Array:
    """At frequency 0.5 the sine is zero at every step."""
    return np.abs(np.array(frequencies) - 0.5) > _SAME


def wave_variables(frequencies: Sequence[float]) -> list[Variable]:
    waves = np.arange(1, len(frequencies) + 1)
    sines = waves[has_sine(frequencies)]
    dim = "wave" if len(sines) == len(waves) else "sine_wave"
    return [Variable("a", {"wave": waves.tolist()}), Variable("b", {dim: sines.tolist()})]


def wave_angles(frequencies: Sequence[float] | Array, t: Array) -> Array:
    """2πft, a row for each frequency. Whole cycles are taken off first, which keeps the digits."""
    cycles = np.outer(frequencies, t)
    return 2 * np.pi * (cycles - np.rint(cycles))


def wave_columns(frequencies: Sequence[float], times: Array) -> list[Array]:
    """The cosines and then the sines. Times count from 0, and t from 1."""
    angles = wave_angles(frequencies, times + 1)
    return [*np.cos(angles), *np.sin(angles[has_sine(frequencies)])]


@dataclass(frozen=True)
class Trend:
    """The Xβ of a regression: a constant, waves of known frequency, a line, and regressors."""

    intercept: bool
    frequencies: tuple[float, ...] = ()
    slope: str | None = None
    """The name of the coefficient of t, if there is one."""
    start: int = 0
    """How many steps lie between t = 1 and the first row."""

    def variables(self, x: Regressors | None) -> list[Variable | None]:
        constant = Variable("intercept") if self.intercept else None
        slopes = None if x is None else Variable("beta", {"regressor": x.names})
        line = Variable(self.slope) if self.slope else None
        return [constant, *wave_variables(self.frequencies), line, slopes]

    def columns(self, times: Array, x: Array | None) -> list[Array]:
        """All but the constant."""
        width = self.intercept + 2 * len(self.frequencies) + (0 if x is None else x.shape[1])
        within_memory("the design", 3 * len(times) * width, "use fewer rows or columns")
        waves = wave_columns(self.frequencies, self.start + times) if self.frequencies else []
        line = [self.start + times + 1.0] if self.slope else []
        return [*waves, *line, *([] if x is None else x[times].T)]

    def design(self, times: Array, x: Array | None) -> Array:
        return with_ones(self.columns(times, x), self.intercept, len(times))

    def __call__(self, parameters: Parameters, times: Array, x: Array | None) -> Array:
        names = ["intercept"] * self.intercept + ["a", "b"] * bool(self.frequencies)
        return vectors(parameters, *names, self.slope or "", "beta") @ self.design(times, x).T


def as_complex(parameters: Parameters, frequencies: Sequence[float] | Array) -> Array:
    """a + ib, with a column for each wave. Only a known frequency at even times can lack its b."""
    waves, b = parameters["a"].astype(complex), vectors(parameters, "b")
    waves[:, has_sine(frequencies) | (b.shape == waves.shape)] += 1j * b
    return waves


def amplitude_table(
    parameters: Parameters, frequencies: Sequence[float] | Array, prob: float
) -> pd.DataFrame:
    """Each wave as amplitude·cos(2πft − phase).

    The phase is an angle: its centre is the circular mean and its interval is taken around
    that, so the ends may pass ±π.
    """
    ends, rows = tails(prob), []
    for frequency, wave in zip(frequencies, as_complex(parameters, frequencies).T):
        centre = np.angle(np.exp(1j * np.angle(wave)).mean())
        turn = np.quantile(np.angle(wave * np.exp(-1j * centre)), ends)
        amplitude = np.abs(wave).mean(), *np.quantile(np.abs(wave), ends)
        rows.append([frequency, 1 / frequency, *amplitude, centre, *(centre + turn)])
    columns = ["frequency", "period"]
    for name in ("amplitude", "phase"):
        columns += [name, *(f"{name} {end}" for end in percent_labels(ends))]
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="wave"), columns)
