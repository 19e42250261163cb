"""Draws from a posterior: by which method, and what to do if they fail their check."""

import logging
from typing import TYPE_CHECKING, Any

import numpy as np

from tszoo.analytic.data.arguments import (
    MAX_CHAINS,
    MAX_DRAWS,
    Parameters,
    SamplingWarning,
    Seed,
    generator,
    one_of,
    warn,
    whole,
    within_memory,
)
from tszoo.analytic.data.layout import spaced
from tszoo.analytic.posterior.base import Posterior
from tszoo.analytic.posterior.simulated import Simulated
from tszoo.checking import FEWEST_DRAWS, Check, judge
from tszoo.models import Auto, Model
from tszoo.models.backend import loading_pymc
from tszoo.models.base import Bound
from tszoo.trees import in_chains, pooled, to_tree

if TYPE_CHECKING:
    from tszoo.sampling.fast import FastNUTS
    from tszoo.sampling.nuts import Run
    from tszoo.sampling.plain import PlainNUTS

MAX_NUTS_WORK = 2_000_000
"""Above this work a gradient, some 20 s a fit, the default takes exact draws where it can."""

logger = logging.getLogger("tszoo")


type Record = dict[str, Any]
"""The fields of a `Fit`, but for its model and data."""


def settings(
    model: Model | Auto, method: str | None, draws: int, chains: int, seed: Seed
) -> tuple[int, int, np.random.Generator]:
    draws = whole("draws", draws, 1 if method == "exact" else FEWEST_DRAWS, MAX_DRAWS)
    chains, rng = whole("chains", chains, 1, MAX_CHAINS), generator(seed)
    whole("chains × draws", chains * draws, 1, MAX_DRAWS)
    methods = [None, "nuts", "exact", *getattr(model, "samplers", ())]
    one_of(f"method, for {type(model).__name__},", method, methods)
    return draws, chains, rng


def draw(
    bound: Bound, method: str | None, draws: int, chains: int, rng: np.random.Generator, bar: bool
) -> Record:
    analysis = bound.analysis
    if analysis is not None:
        size = len(analysis.prior.layout.labels)
        within_memory("the draws", 10 * chains * draws * size, "ask for fewer")
    if (cannot := analysis and analysis.why_not_nuts) and method == "nuts":
        raise ValueError(f"{cannot}: give one number, or leave method= out for exact draws")
    only_exact = method == "exact" or cannot
    posterior = bound.require_analysis().posterior if only_exact else bound.posterior
    if analysis is not None:
        analysis.review()

    def exact_draws(
        posterior: Posterior, why: str | None = None, rejected: Check | None = None
    ) -> Record:
        if why:
            logger.warning(why)
        found = in_chains(posterior.sample(chains * draws, rng), (chains, draws))
        if rejected is not None and not (
            own := judge(posterior.layout.by_label(found), {}, posterior)
        ):
            warn(f"the exact draws failed their check too ({own.failures[0]})", SamplingWarning)
        tree = to_tree(posterior.layout, found, {}, "exact")
        return {"idata": tree, "method": "exact", "why_exact": why, "rejected": rejected}

    if posterior and method == "exact":
        return exact_draws(posterior)
    if posterior and cannot:  # which is no surprise, and so is not logged
        return exact_draws(posterior) | {"why_exact": f"This fit holds exact draws: {cannot}."}
    if posterior and analysis and method is None and analysis.nuts_work > MAX_NUTS_WORK:
        why = "NUTS would be slow on this problem. Pass method='nuts' to run it."
        return exact_draws(posterior, f"This fit holds exact draws: {why}")

    if posterior and method is None and (stuck := posterior.why_nuts_fails):
        return exact_draws(posterior) | {"why_exact": f"This fit holds exact draws: {stuck}."}

    used = method or "nuts"
    about: dict[str, Any] = {}
    if used == "nuts":
        with loading_pymc():
            sampler = _sampler(bound)
        (layout, found, statistics), verdict = _nuts(bound, sampler, draws, chains, rng, bar)
        about = {"route": sampler.route, "probes": sampler.probe()}
    else:
        layout = bound.require_analysis().prior.layout
        found, statistics = bound.model.samplers[used](analysis, draws, chains, rng)
        verdict = judge(layout.by_label(found), statistics, posterior)
    if not verdict.passed:
        failed = f"the {used} draws failed their check ({verdict.failures[0]})"
        cure = "Use method='exact'" if posterior else "Try more draws or a simpler model"
        if isinstance(posterior, Simulated) and _found_more(posterior, pooled(found)):
            cure = f"They are kept, since they reach a mode that {posterior.route} may have missed"
        elif posterior and method is None:
            return exact_draws(posterior, f"This fit holds exact draws, because {failed}.", verdict)
        warn(f"{failed}. {cure}; fit.check() has the details", SamplingWarning)
    return {"idata": to_tree(layout, found, statistics, used), "method": used, **about}


def _found_more(posterior: Posterior, draws: Parameters) -> bool:
    """Whether a tenth of a sampler's draws lie higher than any that a simulated route holds."""
    with np.errstate(all="ignore"):
        theirs, own = (
            posterior.log_density(spaced(each, 200)) for each in (draws, posterior.typical(200))
        )
    return bool(np.mean(theirs > own.max() + 1) > 0.1)


def _sampler(bound: Bound) -> FastNUTS | PlainNUTS:
    """The fast form's, if there is one and it can be compiled here."""
    from tszoo.models.fast import fast_form
    from tszoo.sampling.nuts import untested_versions

    if (untested := untested_versions()) and bound.analysis:
        logger.warning(f"NUTS will be slow: tszoo's fast forms were not tested with {untested}")
    elif form := fast_form(bound.analysis):
        from tszoo.sampling.fast import FastNUTS

        return FastNUTS(form)
    from tszoo.sampling.plain import PlainNUTS

    return PlainNUTS(bound)


def _nuts(
    bound: Bound,
    sampler: FastNUTS | PlainNUTS,
    draws: int,
    chains: int,
    rng: np.random.Generator,
    bar: bool,
) -> tuple[Run, Check]:
    """Run NUTS. If it diverges, or fails with nothing to fall back on, rerun with shorter steps."""
    for target_accept in (None, 0.99, 0.999):
        if target_accept:
            logger.info("NUTS had trouble, and is running again with shorter steps")
        run = sampler.sample(draws, chains, rng, bar, target_accept)
        verdict = judge(run.layout.by_label(run.parameters), run.statistics, bound.posterior)
        if not verdict.divergences and (verdict.passed or bound.posterior or target_accept):
            break
    return run, verdict
