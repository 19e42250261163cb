"""NUTS on the declaration itself, through nutpie's public interface."""

import numpy as np
import nutpie
import pymc as pm

from tszoo.analytic.data.arguments import within_memory
from tszoo.analytic.data.layout import Layout
from tszoo.models.base import Bound
from tszoo.models.declared import MODE
from tszoo.sampling.nuts import STATISTICS, Run, run_nutpie

TUNE = 1000


def _try_out(built: pm.Model) -> dict[str, int]:
    """Evaluate the model where NUTS starts: a mistake there is clearer than once it is compiled.

    Returns the sizes of the free variables, and of the deterministics shorter than the series.
    """
    named, terms = built.free_RVs + built.deterministics, built.basic_RVs + built.potentials
    outputs = [*built.replace_rvs_by_values(named), *built.logp(terms, sum=False)]
    evaluate = built.compile_fn(
        outputs, inputs=built.value_vars, on_unused_input="ignore", mode=MODE
    )
    with np.errstate(all="ignore"):
        found = evaluate(built.initial_point())
    for term, density in zip(terms, found[len(named) :]):
        if (bad := ~np.isfinite(density)).any():
            times = built.coords["time"]
            at = f" at {times[bad.argmax()]}" if term.name == "y" and bad.size == len(times) else ""
            raise ValueError(
                f"the log density of {term.name!r} is not finite{at} where NUTS starts"
            )
    sizes = {rv.name: np.size(value) for rv, value in zip(named, found)}
    per_row = {
        rv.name for rv in built.deterministics if sizes[rv.name] >= len(built.coords["time"])
    }
    return {name: size for name, size in sizes.items() if name not in per_row}


class PlainNUTS:
    route = "the declaration"

    def __init__(self, bound: Bound) -> None:
        built = bound.build(literal=False)
        if discrete := [value.name for value in built.discrete_value_vars]:
            raise ValueError(
                f"NUTS cannot sample the discrete variable {discrete[0]!r}. Sum it out in the "
                "declaration, or pass model.build(y) to pm.sample"
            )
        self.sizes, self.layout = _try_out(built), bound.analysis and bound.analysis.prior.layout
        self.compiled = nutpie.compile_pymc_model(built, var_names=list(self.sizes))

    def sample(
        self,
        draws: int,
        chains: int,
        rng: np.random.Generator,
        bar: bool,
        target_accept: float | None,
    ) -> Run:
        within_memory("the draws", 4 * chains * draws * sum(self.sizes.values()), "ask for fewer")
        trace = run_nutpie(
            self.compiled,
            rng,
            draws=draws,
            tune=TUNE,
            chains=chains,
            target_accept=target_accept or 0.8,
            progress_bar=bar,
            save_warmup=False,
        )
        posterior = trace["posterior"].to_dataset()[list(self.sizes)]
        layout = self.layout or Layout.of(posterior)
        found = layout.unpack(layout.pack(layout.read(posterior)))  # nutpie has a delay as a float
        return Run(layout, found, {name: trace["sample_stats"][name].values for name in STATISTICS})

    def probe(self) -> None:
        """There is no other form to audit."""
