"""Truths and series for the models with breaks, without any of tszoo's own code."""

from typing import Any

import numpy as np

from tszoo.analytic.data.arguments import Array


def _segment(model: Any, shared: dict[str, Any], rng: np.random.Generator) -> dict[str, Any]:
    prior = model.prior
    v = (
        shared["v"]
        if model.changes == "coefficients" and shared
        else prior.d0 / rng.chisquare(prior.n0)
    )
    if model.changes == "variance" and shared:
        return shared | {"v": v}
    unit = prior.d0 / prior.n0 if model.changes == "variance" else v
    intercept, *phi = rng.normal(prior.m0, np.sqrt(unit * np.array(prior.C0)), 1 + model.order)
    return {"v": v, "intercept": intercept, "phi": np.array(phi)}


def draw_truth(model: Any, n: int, rng: np.random.Generator) -> dict[str, Any]:
    counts, times = np.atleast_1d(model.breaks), np.arange(model.order + 1, n)
    while True:
        rate = rng.beta(*model.rate)
        if len(start := times[rng.random(len(times)) < rate]) in counts:
            break
    segments = [_segment(model, {}, rng)]
    segments += [_segment(model, segments[0], rng) for _ in range(counts.max())]
    truth = {"rate": rate, "breaks": len(start), "segments": segments}
    for name in segments[0]:
        shared = model.changes == ("coefficients" if name == "v" else "variance")
        truth[name] = segments[0][name] if shared else [each[name] for each in segments]
    return truth | {"start": np.pad(start, (0, counts.max() - len(start)))}


def simulate(
    model: Any, truth: dict[str, Any], n: int, more: int, rng: np.random.Generator
) -> Array:
    """n values with the true breaks, and some more with new ones."""
    y, later = rng.standard_normal(n + more), iter(truth["segments"])
    now = next(later)
    for t in range(model.order, len(y)):
        if t >= n and rng.random() < truth["rate"]:
            now = _segment(model, now, rng)
        elif t and t in truth["start"]:
            now = next(later)
        past = y[t - model.order : t][::-1]
        y[t] = now["intercept"] + now["phi"] @ past + now["v"] ** 0.5 * y[t]
    return y
