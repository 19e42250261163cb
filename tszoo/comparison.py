"""Compare fits by how well they would have predicted, and priors by their posteriors."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tszoo.analytic.data.arguments import Array, Seed, generator, whole
from tszoo.analytic.families.analysis import OneRegression
from tszoo.fits.base import Fit
from tszoo.fitting import fit as fit_model
from tszoo.models import Model
from tszoo.prediction import pointwise
from tszoo.trees import over_time

MOST_SAMPLED_ROWS = 200
"""The default holdout's limit when a fit has no closed form: each row then costs a PSIS."""


def _named(things: Any) -> dict[str, Any]:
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
    most 200 if a fit needs ArviZ's `lfo_cv`. `elpd_diff` is the distance from the best, and `dse`
    its standard error. These are not Bayes factors, and improper priors do them no harm.
    """
    named = _named(fits[0] if len(fits) == 1 and isinstance(fits[0], Iterable) else fits)
    if len(named) < 2 or not all(isinstance(each, Fit) for each in named.values()):
        raise ValueError("compare needs two or more results of tz.fit")
    (first, reference), rng = next(iter(named.items())), generator(seed)
    shared = reference.bound.times
    for name, each in named.items():
        if not np.array_equal(each.bound.data.y, reference.bound.data.y, True):
            raise ValueError(
                f"{first} and {name} were fitted to different data, so their scores cannot be "
                "compared; fit both to the same series, on the same scale"
            )
        shared = np.intersect1d(shared, each.require_process().times, assume_unique=True)
    if len(shared) < 4:
        raise ValueError(f"too few rows to compare: the fits share {len(shared)}")
    closed = {name: isinstance(each.bound.analysis, OneRegression) for name, each in named.items()}
    if holdout is None:
        holdout = len(shared) // 2
        holdout = holdout if all(closed.values()) else min(holdout, MOST_SAMPLED_ROWS)
    scored = shared[-whole("holdout", holdout, 2, len(shared) - 1) :]
    scores = pd.DataFrame({name: _scores(each, scored, rng) for name, each in named.items()})
    scores = scores[scores.sum().sort_values(ascending=False, kind="stable").index]
    behind = scores.sub(scores.iloc[:, 0], axis=0)
    columns = {
        "rank": np.arange(len(named)),
        "elpd": scores.sum(),
        "se": scores.std() * len(scored) ** 0.5,
        "elpd_diff": behind.sum(),
        "dse": behind.std() * len(scored) ** 0.5,
        "rows": len(scored),
        "method": ["closed form" if closed[name] else "lfo_cv" for name in scores],
    }
    return pd.DataFrame(columns, scores.columns)


def _scores(fit: Fit, scored: Array, rng: np.random.Generator) -> Array:
    if isinstance(fit.bound.analysis, OneRegression):
        return fit.bound.analysis.future_scores(fit.bound.times, scored)
    return _sampled_scores(fit, scored, rng)


def _sampled_scores(fit: Fit, scored: Array, rng: np.random.Generator) -> Array:
    """Through ArviZ, which reweights the draws and refits when the weights become unreliable."""
    import arviz_stats

    bound, times = fit.bound, fit.bound.times
    start = int(np.searchsorted(times, scored[0])) - 1  # ArviZ wants a row before the first

    def log_likelihood(source: Fit, first: int) -> xr.DataArray:
        values = pointwise(bound, source.parameters, times[first:])
        shape = source.idata["posterior"].sizes["chain"], source.idata["posterior"].sizes["draw"]
        return over_time(values, shape, pd.Index(times[first:]), "y")

    class Refitter(arviz_stats.SamplingWrapper):
        def sel_observations(self, excluded: Array) -> tuple[int, int]:
            return times[start + excluded[0]], start + excluded[0]

        def sample(self, length: int) -> Fit:
            data = bound.data.head(length)
            method = "exact" if bound.posterior else "nuts"
            try:
                self.latest = fit_model(
                    fit.model,
                    data.series,
                    data.regressors,
                    method=method,
                    draws=500,
                    seed=rng,
                    progressbar=False,
                )
            except ValueError as error:
                raise ValueError(
                    f"{fit.model!r} cannot be fitted to the {length} values before those scored "
                    f"({error}); use a smaller holdout"
                ) from None
            return self.latest

        def get_inference_data(self, refit: Fit) -> xr.DataTree:
            return refit.idata

        def log_likelihood__i(self, first: int, idata: xr.DataTree) -> xr.DataArray:
            return log_likelihood(self.latest, first)

    tree = xr.DataTree.from_dict({"log_likelihood": log_likelihood(fit, start).to_dataset()})
    result = arviz_stats.lfo_cv(tree, Refitter(model=None), 1, 1, pointwise=True)
    return result.elpd_i.sel(time=scored).values


def sensitivity(
    model: Model, y: Any, priors: Any, x: Any = None, *, prob: float = 0.95, seed: Seed = 0
) -> pd.DataFrame:
    """The posterior under each of several priors (a list, or a dict that names them).

    The table is indexed by parameter and prior. It is exact, or from NUTS where it cannot be.
    """
    if not isinstance(priors, Iterable) or not (named := _named(priors)):
        raise ValueError(f"priors must be a list or dict of priors, got {priors!r}")
    tables = {}
    for name, prior in named.items():
        variant = replace(model, prior=prior)  # type: ignore[call-arg]
        if posterior := variant.bind(y, x).posterior:
            tables[name] = posterior.summary(prob)
        else:
            fit = fit_model(variant, y, x, seed=seed, progressbar=False)
            tables[name] = fit.summary(prob).loc[fit.layout.labels].iloc[:, :4]
    return (
        pd.concat(tables, names=["prior", "parameter"]).swaplevel().loc[tables[name].index.tolist()]
    )
