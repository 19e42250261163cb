"""NUTS on a model's fast form."""

from typing import Any

import numpy as np
import pyarrow

from tszoo.analytic.data.arguments import Array
from tszoo.models.fast.form import FastForm
from tszoo.sampling.audit import Probes
from tszoo.sampling.compiler import compiled, evaluator
from tszoo.sampling.nuts import STATISTICS, Run, run_nutpie
from tszoo.trees import in_chains

TUNE = 300
_REACH = (0.5, 1, 1, 1.5, 2)  # of each probe, in standard deviations
_STEP = 1e-4


class FastNUTS:
    route = "the fast form"

    def __init__(self, form: FastForm) -> None:
        self.form, self.compiled = form, compiled(form)

    def sample(
        self,
        draws: int,
        chains: int,
        rng: np.random.Generator,
        bar: bool,
        target_accept: float | None,
    ) -> Run:
        """A `target_accept` in place of the model's own also gets a longer warm-up."""
        form = self.form
        values, statistics = run_nutpie(
            self.compiled,
            rng,
            draws=draws,
            tune=4 * TUNE if target_accept else TUNE,
            chains=chains,
            target_accept=min(target_accept or form.target_accept, form.highest_accept),
            progress_bar=bar,
            return_raw_trace=True,  # nutpie's own conversion takes longer than the sampling
        ).get_arrow_trace()

        def column(batches: Any, name: str) -> Array:
            return np.stack([np.asarray(batch.column(name))[-draws:] for batch in batches])

        flat = [pyarrow.array(batch.column("parameters")).flatten().to_numpy() for batch in values]
        stored = np.vstack([chain.reshape(-1, form.size)[-draws:] for chain in flat])
        found = in_chains(form.parameters(stored, rng), (chains, draws))
        return Run(form.layout, found, {name: column(statistics, name) for name in STATISTICS})

    def probe(self) -> Probes | None:
        """The density of the parameters that the compiled code implies, at a few points.

        The Jacobian comes from differences, so that the form's own is put to the test.
        """
        form, evaluate, rng = self.form, evaluator(self.compiled), np.random.default_rng(0)
        size, found = len(form.places), []
        for reach in _REACH:
            z, split = (
                reach * rng.standard_normal(form.size),
                int(rng.integers(form.splits)),
            )
            steps, stored = _STEP * np.eye(size, form.size), evaluate(z, split)
            changes = np.array([evaluate(z + h, split) - evaluate(z - h, split) for h in steps])
            slopes = changes[:, :size] / (2 * _STEP)
            if not np.isfinite(slopes).all() or not np.isfinite(
                volume := np.linalg.slogdet(slopes)[1]
            ):
                continue  # rounding has swallowed the step
            rounding = (
                1e-15 / _STEP * np.abs(np.linalg.inv(slopes)).sum(axis=1) @ np.abs(stored[:size])
            )
            point = form.parameters(stored[None], rng)
            density = stored[-1] - volume + form.log_recovered(np.array([split]), point)[0]
            if np.isfinite(density):
                found.append((tuple(form.layout.pack(point)[0].tolist()), density, rounding))
        return Probes(*zip(*found)) if found else None
