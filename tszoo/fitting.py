"""Fit a model."""

import logging
from typing import Any

import numpy as np

from tszoo.analytic.data.arguments import (
    MAX_CHAINS,
    MAX_DRAWS,
    Draws,
    SamplingWarning,
    Seed,
    generator,
    one_of,
    warn,
    whole,
    within_memory,
)
from tszoo.analytic.families.problem import Problem
from tszoo.checking import FEWEST_DRAWS, Check, judge
from tszoo.fits.base import Fit
from tszoo.models import Model
from tszoo.trees import to_tree

MAX_NUTS_WORK = 2_000_000
"""Above this work a gradient, some 20 s a fit, the default takes exact draws where it can."""

logger = logging.getLogger("tszoo")


def fit(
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
    problem = model.bind(y, x)
    one_of(
        f"method, for {type(model).__name__},", method, [None, "nuts", "exact", *problem.samplers]
    )
    within_memory("the draws", 4 * chains * draws * len(problem.layout.labels), "ask for fewer")
    exact = problem.exact if problem.has_exact or method == "exact" else None
    problem.review()

    def exact_fit(why: str | None = None, rejected: Check | None = None) -> Fit:
        if why:
            logger.warning(why)
        tree = to_tree(problem, exact_draws(problem, draws, chains, rng), {}, "exact")
        return Fit(model, problem, tree, "exact", why, rejected)

    if method == "exact":
        return exact_fit()
    if method is None and exact is not None and problem.nuts_work > MAX_NUTS_WORK:
        return exact_fit(
            "This fit holds exact draws: NUTS would be slow on a problem this large. "
            "Pass method='nuts' to run it."
        )
    if method in (None, "nuts"):
        found, statistics, verdict = _nuts(model, problem, draws, chains, rng, bool(progressbar))
    else:
        found, statistics = problem.samplers[method](problem, draws, chains, rng)
        verdict = _judge(problem, found, statistics)
    if not verdict.passed:
        failed = f"the {method or 'nuts'} draws failed their check ({verdict.failures[0]})"
        if method is None and exact is not None:
            return exact_fit(f"This fit holds exact draws, because {failed}.", verdict)
        cure = "Try more draws or a simpler model" if exact is None else "Use method='exact'"
        warn(f"{failed}. {cure}; fit.check() has the details", SamplingWarning)
    used = method or "nuts"
    return Fit(model, problem, to_tree(problem, found, statistics, used), used)


def exact_draws(problem: Problem, draws: int, chains: int, rng: np.random.Generator) -> Draws:
    flat = problem.exact.draw(chains * draws, rng)
    return {label: values.reshape(chains, draws) for label, values in flat.items()}


def _judge(problem: Problem, found: Draws, statistics: Draws) -> Check:
    ordered = {label: found[label] for label in problem.layout.labels}
    return judge(ordered, statistics, problem.exact if problem.has_exact else None)


def _nuts(
    model: Model, problem: Problem, draws: int, chains: int, rng: np.random.Generator, bar: bool
) -> tuple[Draws, Draws, Check]:
    """Run NUTS. If it diverges, or fails with nothing to fall back on, rerun with shorter steps."""
    from tszoo.sampling import fast

    reduced = model.reduce(problem)
    for target_accept in (None, 0.99, 0.999):
        if target_accept:
            logger.info("NUTS had trouble, and is running again with shorter steps")
        found, statistics = fast.sample(reduced, draws, chains, rng, bar, target_accept)
        verdict = _judge(problem, found, statistics)
        if not verdict.divergences and (verdict.passed or problem.has_exact or target_accept):
            break
    return found, statistics, verdict
