"""Fit a model, or open a saved fit."""

import logging
import os
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, overload

import numpy as np

from tszoo import storage
from tszoo.analytic.data.arguments import (
    MAX_CHAINS,
    MAX_DRAWS,
    SamplingWarning,
    Seed,
    generator,
    one_of,
    warn,
    whole,
    within_memory,
)
from tszoo.checking import FEWEST_DRAWS, Check, judge
from tszoo.fits import ARFit, Fit, RegressionFit, SinusoidFit, TARFit, fit_class
from tszoo.models import AR, TAR, Model, Regression, Sinusoid
from tszoo.models.base import Bound
from tszoo.trees import in_chains, to_tree

if TYPE_CHECKING:
    from tszoo.sampling.fast import FastNUTS
    from tszoo.sampling.nuts import Run

MAX_NUTS_WORK = 2_000_000
"""Above this work a gradient, some 20 s a fit, the default takes exact draws where it can."""

logger = logging.getLogger("tszoo")


class _Options(TypedDict, total=False):
    method: str | None
    draws: int
    chains: int
    seed: Seed
    progressbar: bool


@overload
def fit(model: AR, y: Any, x: Any = None, **options: Unpack[_Options]) -> ARFit: ...
@overload
def fit(model: Regression, y: Any, x: Any = None, **options: Unpack[_Options]) -> RegressionFit: ...
@overload
def fit(model: Sinusoid, y: Any, x: Any = None, **options: Unpack[_Options]) -> SinusoidFit: ...
@overload
def fit(model: TAR, y: Any, x: Any = None, **options: Unpack[_Options]) -> TARFit: ...
@overload
def fit[M: Model](model: M, y: Any, x: Any = None, **options: Unpack[_Options]) -> Fit[M]: ...
def fit(  # type: ignore[misc]
    model: Model,
    y: Any,
    x: Any = None,
    *,
    method: str | None = None,
    draws: int = 1000,
    chains: int = 4,
    seed: Seed = None,
    progressbar: bool = True,
) -> Fit:
    """Draw from the posterior.

    `method` is "nuts", "exact" (independent draws, with nothing compiled) or, for a TAR,
    "metropolis". A sampler's draws are always checked, and you are warned if they fail. The
    default runs NUTS, and if its draws fail it takes exact ones instead and says why.
    """
    if not isinstance(model, Model):
        raise ValueError(f"model must be a tszoo model, such as tz.AR(2), got {model!r:.60}")
    draws = whole("draws", draws, 1 if method == "exact" else FEWEST_DRAWS, MAX_DRAWS)
    chains, rng = whole("chains", chains, 1, MAX_CHAINS), generator(seed)
    whole("chains × draws", chains * draws, 1, MAX_DRAWS)
    methods = [None, "nuts", "exact", *model.samplers]
    one_of(f"method, for {type(model).__name__},", method, methods)
    bound = model.bind(y, x)
    analysis, make = bound.require_analysis(), fit_class(bound)
    layout = analysis.prior.layout
    within_memory("the draws", 4 * chains * draws * len(layout.labels), "ask for fewer")
    posterior = analysis.posterior if method == "exact" else bound.posterior
    analysis.review()

    def exact_fit(why: str | None = None, rejected: Check | None = None) -> Fit:
        if why:
            logger.warning(why)
        found = in_chains(analysis.posterior.sample(chains * draws, rng), (chains, draws))
        return make(bound, to_tree(bound, layout, found, {}, "exact"), "exact", why, rejected)

    if method == "exact":
        return exact_fit()
    if method is None and posterior is not None and analysis.nuts_work > MAX_NUTS_WORK:
        return exact_fit(
            "This fit holds exact draws: NUTS would be slow on a problem this large. "
            "Pass method='nuts' to run it."
        )
    extra: dict[str, Any] = {}
    if method in (None, "nuts"):
        sampler = _sampler(bound)
        (_, found, statistics), verdict = _nuts(
            bound, sampler, draws, chains, rng, bool(progressbar)
        )
        extra = {"route": sampler.route, "probes": sampler.probe()}
    else:
        found, statistics = model.samplers[method](analysis, draws, chains, rng)
        verdict = judge(layout.by_label(found), statistics, posterior)
    if not verdict.passed:
        failed = f"the {method or 'nuts'} draws failed their check ({verdict.failures[0]})"
        if method is None and posterior is not None:
            return exact_fit(f"This fit holds exact draws, because {failed}.", verdict)
        cure = "Try more draws or a simpler model" if posterior is None else "Use method='exact'"
        warn(f"{failed}. {cure}; fit.check() has the details", SamplingWarning)
    used = method or "nuts"
    return make(bound, to_tree(bound, layout, found, statistics, used), used, **extra)


def _sampler(bound: Bound) -> "FastNUTS":
    from tszoo.models.fast import fast_form
    from tszoo.sampling.fast import FastNUTS

    form = fast_form(bound.analysis)
    assert form is not None
    return FastNUTS(form)


def _nuts(
    bound: Bound, sampler: "FastNUTS", draws: int, chains: int, rng: np.random.Generator, bar: bool
) -> "tuple[Run, Check]":
    """Run NUTS. If it diverges, or fails with nothing to fall back on, rerun with shorter steps."""
    for target_accept in (None, 0.99, 0.999):
        if target_accept:
            logger.info("NUTS had trouble, and is running again with shorter steps")
        run = sampler.sample(draws, chains, rng, bar, target_accept)
        verdict = judge(run.layout.by_label(run.parameters), run.statistics, bound.posterior)
        if not verdict.divergences and (verdict.passed or bound.posterior or target_accept):
            break
    return run, verdict


def load(path: str | os.PathLike[str], **functions: Any) -> Fit:
    """Open a saved fit. To forecast a TAR that has a partition, pass `partition=` again."""
    bound, idata, record = storage.read(path, functions)
    return fit_class(bound)(bound, idata, **record)
