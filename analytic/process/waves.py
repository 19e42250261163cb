"""Cosine and sine columns at known frequencies, and their amplitudes and phases."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import (
    MAX_COEFFICIENTS,
    Array,
    Draws,
    finite,
    percent_labels,
    tails,
    vector,
    whole,
    within_memory,
)
from tszoo.analytic.data.layout import Variable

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


def wave_columns(frequencies: Sequence[float], places: Array) -> list[Array]:
    """The cosines and then the sines, at t = place + 1."""
    angles = 2 * np.pi * (np.outer(frequencies, places + 1) % 1)
    return [*np.cos(angles), *np.sin(angles[has_sine(frequencies)])]


def amplitude_table(draws: Draws, frequencies: Sequence[float], prob: float) -> pd.DataFrame:
    """Each wave as amplitude·cos(2πft − phase).

    The phase is an angle: its centre is the circular mean and its interval is taken around
    that, so the ends may pass ±π.
    """
    ends, rows = tails(prob), []
    for j, frequency in enumerate(frequencies, start=1):
        wave = draws[f"a[{j}]"] + 1j * draws.get(f"b[{j}]", 0)
        centre = np.angle(np.exp(1j * np.angle(wave)).mean())
        turn = np.quantile(np.angle(wave * np.exp(-1j * centre)), ends)
        amplitude = np.abs(wave).mean(), *np.quantile(np.abs(wave), ends)
        rows.append([frequency, 1 / frequency, *amplitude, centre, *(centre + turn)])
    columns = ["frequency", "period"]
    for name in ("amplitude", "phase"):
        columns += [name, *(f"{name} {end}" for end in percent_labels(ends))]
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="wave"), columns)


def wave_sum(frequencies: Sequence[float], a: Any, b: Any, n: int) -> Array:
    """Σ a·cos(2πft) + b·sin(2πft) at t = 1..n."""
    within_memory("the waves", 3 * n * len(frequencies), "simulate fewer steps")
    a, b = vector("a", a, len(frequencies)), vector("b", b, len(frequencies))
    weights = np.r_[a, b[has_sine(frequencies)]]
    return weights @ np.reshape(wave_columns(frequencies, np.arange(n)), (len(weights), n))
