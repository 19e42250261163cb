"""Draws of the values that are missing just before a forecast starts, given those seen since."""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import count, subset

PARTICLES = 64
_HELD = 4_000_000  # values at once

type Step = Callable[[Parameters, Array, int, float], Array]
"""(parameters, the last values of each, a time, its value) -> that value's log density; or, if it
is NaN, a draw of it."""


def stretch(history: Array, reach: int) -> tuple[Array, Array]:
    """The history from its last unbroken run of `reach` values, and which of those are missing.

    The gaps are interpolated. That is all that a run gets if it had to be sought too far back.
    """
    length = min(len(history), 4 * reach + 200)
    seen = np.flatnonzero(~np.isnan(history))
    filled = np.interp(np.arange(len(history) - length, len(history)), seen, history[seen])
    missing = np.isnan(history[-length:])
    total = np.r_[0, missing.cumsum()]
    start = np.flatnonzero(total[reach:] == total[:-reach]).max(initial=0)
    missing[: start + reach] = False
    return filled[start:], missing[start:]


def linear_bridge(
    phi: Array,
    inputs: Callable[[Array], Array],
    sd: Array,
    history: Array,
    rng: np.random.Generator,
) -> Array:
    """An AR's last values, exactly. `inputs` gives the rest of its right side at some times.

    The stretch's errors are linear in the missing values u: e = e₀ + Du. Least squares on
    e₀ + Du ≈ a fresh draw of the noise has their conditional mean and covariance.
    """
    p = phi.shape[1]
    y, missing = stretch(history, p)
    windows = np.lib.stride_tricks.sliding_window_view(y, p + 1)[:, ::-1]
    lag = np.arange(p, len(y))[:, None] - np.flatnonzero(missing)
    lag[(lag < 0) | (lag > p)] = p + 1
    weights = np.column_stack([np.ones(len(phi)), -phi, np.zeros(len(phi))])
    found, size = np.tile(y, (len(phi), 1)), max(_HELD // max(lag.size, 1), 1)
    target = sd[:, None] * rng.standard_normal((len(phi), len(windows)))
    target -= weights[:, :-1] @ windows.T - inputs(len(history) + np.arange(-len(windows), 0))
    for at in range(0, len(phi), size):
        design, part = weights[at : at + size][:, lag], target[at : at + size, :, None]
        found[at : at + size, missing] += np.linalg.solve(design.mT @ design, design.mT @ part)[
            ..., 0
        ]
    return found[:, -p:]


def particle_bridge(
    step: Step, parameters: Parameters, history: Array, reach: int, rng: np.random.Generator
) -> Array:
    """Any process's last values, by a small particle filter for each draw."""
    y, missing = stretch(history, reach)
    size, found = max(_HELD // (PARTICLES * reach), 1), []
    for draws in np.array_split(np.arange(count(parameters)), -(-count(parameters) // size)):
        copies = subset(parameters, draws.repeat(PARTICLES))
        last = np.tile(y[:reach], (len(draws) * PARTICLES, 1))
        for i in range(reach, len(y)):
            new = step(copies, last, len(history) - len(y) + i, np.nan if missing[i] else y[i])
            if not missing[i]:
                last, new = (
                    last[_resample(new.reshape(-1, PARTICLES), rng)],
                    np.full(len(new), y[i]),
                )
            last = np.column_stack([last[:, 1:], new])
        found.append(
            last[np.arange(len(draws)) * PARTICLES + rng.integers(PARTICLES, size=len(draws))]
        )
    return np.vstack(found)


def _resample(log_weights: Array, rng: np.random.Generator) -> Array:
    """Systematically, within each row. The result indexes the flattened table."""
    weights = softmax(np.nan_to_num(log_weights, nan=-1e300, neginf=-1e300), axis=1)
    rungs = (np.arange(weights.size) + rng.random(len(weights)).repeat(PARTICLES)) / PARTICLES
    first = np.arange(weights.size) // PARTICLES * PARTICLES
    return np.clip(np.searchsorted(weights.cumsum(), rungs), first, first + PARTICLES - 1)
