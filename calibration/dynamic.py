"""Truths and series for the dynamic models, without any of tszoo's own code."""

from typing import Any

import numpy as np
from scipy import linalg

import tszoo as tz
from tests.dynamic.reference import discounted, waves, with_lags
from tszoo.analytic.data.arguments import Array


def draw_truth(model: Any, laws: dict[str, Any], rng: np.random.Generator) -> dict[str, Any]:
    truth = {name: law.rvs(random_state=rng) for name, law in laws.items()}
    if isinstance(model, tz.DLM) and model.discount is None:
        variances = (np.array(model.scales) * rng.standard_cauchy(len(model.scales))) ** 2
        truth |= {"v": variances[0], "w": variances[1:]}
    if isinstance(getattr(model, "order", 0), tuple):
        truth["order"] = rng.choice(model.order)
    return truth


def _system(model: Any, damping: float) -> tuple[Array, Array]:
    F, G = ([1], np.eye(1)) if model.trend == "level" else ([1, 0], np.triu([1, damping]))
    if model.period:
        sees, turns = waves(model.period, range(1, int(model.period) // 2 + 1))
        return np.r_[F, sees], linalg.block_diag(G, turns)
    return np.array(F), G


def simulate(model: Any, truth: dict[str, Any], n: int, x: Any, rng: np.random.Generator) -> Array:
    """The likelihood takes the first values as given, so they must not depend on the truth."""
    y, discount, kept = (
        rng.standard_normal(n),
        truth.get("discount"),
        truth.get("variance_discount", 1),
    )
    if isinstance(model, tz.TVAR):
        # A lower order waits for the rows that the highest one takes as given.
        p, most = truth.get("order", np.max(model.order)), np.max(model.order)
        y[: 2 * most + 1] = np.cos(np.arange(2 * most + 1) ** 2)
        blocks = [(np.s_[:], discount)]
        with np.errstate(all="ignore"):  # an explosive series breaks that plain filter
            discounted(
                y[most - p :], with_lags(p), np.eye(p + 1), blocks, truth["v"], kept, rng, most - p
            )
        return np.nan_to_num(y, nan=np.inf)
    F, G = _system(model, truth.get("damping", 1))
    if discount:
        discounted(y, F, G, [(np.s_[:], discount)], truth["v"], kept, rng)
        return y
    # A diffuse start makes the likelihood the same whatever the first states are.
    sizes = [1, 1, len(G) - 2][: len(truth["w"])]
    sds, state = np.repeat(truth["w"], sizes) ** 0.5, np.zeros(len(G))
    y *= truth["v"] ** 0.5
    for t in range(n):
        y[t] += F @ (state := G @ state + sds * rng.standard_normal(len(G)))
    return y if x is None else y + truth["beta"] * x
