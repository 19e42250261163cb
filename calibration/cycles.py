"""Truths and series for waves in red noise, from dense covariances and none of tszoo's own code."""

from typing import Any

import numpy as np
from scipy import linalg, signal

from tszoo.analytic.data.arguments import Array


def uneven_times(n: int, more: int) -> Array:
    """Clustered, and always the same. They go on by their median step, as forecasts do."""
    t = np.r_[0, np.random.default_rng(n).gamma(0.7, 1.5, n - 1).cumsum() + 1e-3 * np.arange(1, n)]
    return np.r_[t, t[-1] + np.quantile(np.diff(t), 0.5, method="lower") * np.arange(1, more + 1)]


def known_sd(n: int) -> Array:
    return np.random.default_rng(n).uniform(0.2, 1.5, n)


def draw_truth(model: Any, rng: np.random.Generator) -> dict[str, Any]:
    prior, counts = model.prior, np.atleast_1d(model.waves)
    v, waves, room = prior.d0 / rng.chisquare(prior.n0), rng.choice(counts), counts.max()
    intercept, *both = rng.normal(prior.m0, np.sqrt(prior.C0 * v), 1 + 2 * room)
    own = model.frequency or model.period
    frequency = rng.uniform(own.lower, own.upper, room) ** (1 if model.frequency else -1)
    frequency = np.r_[np.sort(frequency[:waves]), np.sort(frequency[waves:])]
    truth = {"v": v, "intercept": intercept, "a": both[:room], "b": both[room:], "waves": waves}
    if model.timescale:
        return truth | {
            "frequency": frequency,
            "timescale": model.timescale * rng.lognormal(0, 2.5),
        }
    while True:
        phi = rng.uniform(-1, 1, model.order) * np.poly(-np.ones(model.order))[1:]
        if np.abs(np.roots(np.r_[1, -phi])).max() < 1:
            return truth | {"frequency": frequency, "phi": phi}


def simulate(
    model: Any, truth: dict[str, Any], t: Array, sd: Array, rng: np.random.Generator
) -> Array:
    if model.timescale:
        covariance = np.exp(-np.abs(t[:, None] - t) / truth["timescale"])
    else:
        psi = signal.lfilter([1], np.r_[1, -truth["phi"]], signal.unit_impulse(50_000))
        covariance = linalg.toeplitz([psi[h:] @ psi[: len(psi) - h] for h in range(len(t))])
    shocks = rng.standard_t(model.nu, len(t)) if model.nu else rng.standard_normal(len(t))
    noise = np.linalg.cholesky(truth["v"] * covariance + np.diag(sd**2)) @ shocks
    angles = 2 * np.pi * np.outer(t, truth["frequency"])
    waves = truth["a"] * np.cos(angles) + truth["b"] * np.sin(angles)
    return truth["intercept"] + waves[:, : truth["waves"]].sum(axis=1) + noise
