"""Compare fits by how well they would have predicted, and priors by their posteriors."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import Seed, generator, whole
from tszoo.analytic.families.analysis import OneRegression
from tszoo.fits.base import Fit
from tszoo.fits.mixture import Mixture
from tszoo.fitting import fit as fit_model
from tszoo.fitting import require_single
from tszoo.models import Model
from tszoo.scoring import future_scores

MOST_SAMPLED_ROWS = 200
"""The default holdout's limit when a fit has no closed form: each row then costs a PSIS."""


def named(things: Any) -> dict[str, Any]:
    """A mapping as it is; anything else by repr, numbered where two are alike."""
    if isinstance(things, Mapping):
        return {str(name): thing for name, thing in things.items()}
    things = list(things)
    names = [repr(getattr(thing, "model", thing)) for thing in things]
    numbered = [
        f"{name} #{i + 1}" if names.count(name) > 1 else name for i, name in enumerate(names)
    ]
    return dict(zip(numbered, things))


def compare(*fits: Any, holdout: int | None = None, seed: Seed = 0) -> pd.DataFrame:
    """Rank fits of one series by their leave-future-out predictive score, best first.

    Give fits, a list of them, or a dict that names them. `elpd` is Σ log p(y[t] | y before t)
    over the last `holdout` of the rows that all the fits share: by default half of them, and at
    most 200 unless every fit is a single regression. `mcse` is its Monte Carlo error, which is 0
    wherever there is an exact posterior. `elpd_diff` is the distance from the best, and `dse` its
    standard error. Scores are of y in its own units, whatever a model's transform. They are
    not Bayes factors, and improper priors do them no harm.
    """
    given = named(fits[0] if len(fits) == 1 and isinstance(fits[0], Iterable) else fits)
    if len(given) < 2 or not all(isinstance(each, Fit) for each in given.values()):
        hint = "; for tz.Auto use tz.backtest" * any(isinstance(f, Mixture) for f in given.values())
        raise ValueError(f"compare needs two or more results of tz.fit{hint}")
    for each in given.values():
        require_single(each.model, "compare")
    (first, reference), rng = next(iter(given.items())), generator(seed)
    shared = reference.bound.times
    for name, each in given.items():
        if not np.array_equal(each.bound.data.y, reference.bound.data.y, True):
            raise ValueError(
                f"{first} and {name} were fitted to different data, so their scores cannot be "
                "compared; fit both to the same series. For logs use transform='log', and for "
                "differences tz.ARIMA"
            )
        shared = np.intersect1d(shared, each.require_process().times, assume_unique=True)
    if len(shared) < 4:
        raise ValueError(f"too few rows to compare: the fits share {len(shared)}")
    closed = all(isinstance(each.bound.analysis, OneRegression) for each in given.values())
    if holdout is None:
        holdout = len(shared) // 2
        holdout = holdout if closed else min(holdout, MOST_SAMPLED_ROWS)
    scored = shared[-whole("holdout", holdout, 2, len(shared) - 1) :]
    found = {name: future_scores(each.bound, scored, rng) for name, each in given.items()}
    scores = pd.DataFrame({name: each.rows for name, each in found.items()})
    scores = scores[scores.sum().sort_values(ascending=False, kind="stable").index]
    behind = scores.sub(scores.iloc[:, 0], axis=0)
    columns = {
        "rank": np.arange(len(given)),
        "elpd": scores.sum(),
        "se": scores.std() * len(scored) ** 0.5,
        "elpd_diff": behind.sum(),
        "dse": behind.std() * len(scored) ** 0.5,
        "mcse": [found[name].mcse for name in scores],
        "rows": len(scored),
        "method": [found[name].method for name in scores],
    }
    return pd.DataFrame(columns, scores.columns)


def sensitivity(
    model: Model,
    y: Any,
    priors: Any,
    x: Any = None,
    *,
    sd: Any = None,
    prob: float = 0.95,
    seed: Seed = 0,
) -> pd.DataFrame:
    """The posterior under each of several priors (a list, or a dict that names them).

    The table is indexed by parameter and prior. It is exact, or from NUTS where it cannot be.
    """

    def under(prior: Any) -> Any:
        return replace(model, prior=prior)  # type: ignore[call-arg]

    if isinstance(priors, Iterable) and not isinstance(priors, Mapping):
        priors = [under(prior).prior for prior in priors]  # as a model prints them
    if not isinstance(priors, Iterable) or not (given := named(priors)):
        raise ValueError(f"priors must be a list or dict of priors, got {priors!r}")
    tables = {}
    for name, prior in given.items():
        variant = under(prior)
        if posterior := variant.bind(y, x, sd).posterior:
            tables[name] = posterior.summary(prob)
        else:
            fit = fit_model(variant, y, x, sd=sd, seed=seed, progressbar=False)
            tables[name] = fit.summary(prob).loc[fit.layout.labels].iloc[:, :4]
    return (
        pd.concat(tables, names=["prior", "parameter"]).swaplevel().loc[tables[name].index.tolist()]
    )
