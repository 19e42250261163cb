"""What the two routes to NUTS have in common."""

from typing import Any, NamedTuple

import numpy as np
import nutpie

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import Layout

STATISTICS = (
    "diverging",
    "depth",
    "maxdepth_reached",
    "n_steps",
    "step_size",
    "mean_tree_accept",
    "energy",
    "logp",
)


class Run(NamedTuple):
    """Each array starts with the axes (chain, draw)."""

    layout: Layout
    parameters: Parameters
    statistics: dict[str, Array]


def run_nutpie(compiled: Any, rng: np.random.Generator, **options: Any) -> Any:
    # If it blocked, an interrupt would return half a run.
    sampler = nutpie.sample(compiled, seed=int(rng.integers(2**63)), blocking=False, **options)
    try:
        return sampler.wait()
    except KeyboardInterrupt:
        sampler.cancel()
        raise
