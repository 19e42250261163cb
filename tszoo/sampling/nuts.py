"""What the two routes to NUTS have in common."""

from typing import Any, NamedTuple

import numpy as np
import nutpie
import pytensor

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
TESTED = {nutpie: "0.16.11", pytensor: "3.4"}
"""The compiler uses private parts of these, and nutpie has changed its own in a patch release."""


def untested_versions() -> str:
    """Those of the installed libraries on which the compiler cannot be trusted."""
    found = {library: library.__version__ for library in TESTED}
    wrong = [
        library for library in TESTED if not f"{found[library]}.".startswith(f"{TESTED[library]}.")
    ]
    return " and ".join(f"{library.__name__} {found[library]}" for library in wrong)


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
