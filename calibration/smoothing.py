"""Truths and series for a damped trend with a season of two steps, without tszoo's own code."""

from typing import Any

import numpy as np

from tszoo.analytic.data.arguments import Array


def draw_truth(prior: Any, rng: np.random.Generator) -> dict[str, Any]:
    v = prior.d0 / rng.chisquare(prior.n0)
    initial = rng.normal(prior.m0, np.sqrt(v * prior.C0), 3)
    return {
        "initial": initial,
        "smoothing": rng.beta(1, [1, 3, 4]),
        "damping": rng.beta(5, 1),
        "v": v,
    }


def simulate(truth: dict[str, Any], n: int, rng: np.random.Generator) -> Array:
    (level, slope, season), (alpha, beta, gamma) = truth["initial"], truth["smoothing"]
    y = truth["v"] ** 0.5 * rng.standard_normal(n)
    for t, shock in enumerate(y.tolist()):
        y[t] += level + season
        slope = truth["damping"] * (slope + alpha * beta * shock)
        level, season = level + alpha * shock + slope, -(season + (1 - alpha) * gamma * shock / 2)
    return y
