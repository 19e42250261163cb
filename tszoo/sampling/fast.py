"""Run nutpie on a model's reduced form."""

from typing import Any

import numpy as np
import nutpie
import pyarrow

from tszoo.analytic.data.arguments import Array, Draws
from tszoo.models.fast.form import FastForm
from tszoo.sampling.compiler import compiled

TUNE = 300
_STATISTICS = (
    "diverging",
    "depth",
    "maxdepth_reached",
    "n_steps",
    "step_size",
    "mean_tree_accept",
    "energy",
    "logp",
)


def sample(
    reduced: FastForm,
    draws: int,
    chains: int,
    rng: np.random.Generator,
    progressbar: bool,
    target_accept: float | None = None,
) -> tuple[Draws, Draws]:
    """(chain, draw) arrays of the parameters and of the sampler's statistics.

    A `target_accept` in place of the model's own also gets a longer warm-up.
    """
    sampler = nutpie.sample(
        compiled(reduced),
        draws=draws,
        tune=4 * TUNE if target_accept else TUNE,
        chains=chains,
        target_accept=target_accept or reduced.target_accept,
        seed=int(rng.integers(2**63)),
        progress_bar=progressbar,
        return_raw_trace=True,  # nutpie's own conversion takes longer than the sampling
        blocking=False,  # if it blocked, an interrupt would return half a run
    )
    try:
        values, statistics = sampler.wait().get_arrow_trace()
    except KeyboardInterrupt:
        sampler.cancel()
        raise

    def column(batches: Any, name: str) -> Array:
        return np.stack([np.asarray(batch.column(name))[-draws:] for batch in batches])

    flat = [pyarrow.array(batch.column("parameters")).flatten().to_numpy() for batch in values]
    parameters = np.stack([chain.reshape(-1, reduced.size)[-draws:] for chain in flat])
    found = dict(zip(reduced.labels, np.moveaxis(parameters, -1, 0)))
    if reduced.recover is not None:
        rest = reduced.recover(parameters[..., -1].ravel().astype(int), rng)
        found |= {label: each.reshape(chains, draws) for label, each in rest.items()}
    return found, {name: column(statistics, name) for name in _STATISTICS}
