"""Run nutpie on a model's fast form."""

from typing import Any

import numpy as np
import nutpie
import pyarrow

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.models.fast.form import FastForm
from tszoo.sampling.compiler import compiled
from tszoo.trees import in_chains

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
    form: FastForm,
    draws: int,
    chains: int,
    rng: np.random.Generator,
    progressbar: bool,
    target_accept: float | None = None,
) -> tuple[Parameters, dict[str, Array]]:
    """(chain, draw) arrays of the parameters and of the sampler's statistics.

    A `target_accept` in place of the model's own also gets a longer warm-up.
    """
    sampler = nutpie.sample(
        compiled(form),
        draws=draws,
        tune=4 * TUNE if target_accept else TUNE,
        chains=chains,
        target_accept=target_accept or form.target_accept,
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
    stored = np.vstack([chain.reshape(-1, form.size)[-draws:] for chain in flat])
    found = in_chains(form.parameters(stored, rng), (chains, draws))
    return found, {name: column(statistics, name) for name in _STATISTICS}
