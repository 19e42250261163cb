"""Rolling-origin evaluation: refit to the past, forecast, and score against what happened."""

from typing import Any

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import (
    MAX_LENGTH,
    Array,
    Seed,
    generator,
    percent_labels,
    tails,
    whole,
)
from tszoo.analytic.data.dataset import Data
from tszoo.fits import AutoFit
from tszoo.fitting import quickest_fit, require_single
from tszoo.models import Auto, Model
from tszoo.models.base import Bound
from tszoo.path_summary import quantiles
from tszoo.prediction import future_paths
from tszoo.unseen import unseen

CHAINS, DRAWS = 4, 500
ORIGINS, ORIGINS_BY_NUTS = 50, 10


def crps(paths: Array, y: Array) -> Array:
    """E|Y − y| − E|Y − Y′|/2 for each column. Sorted, the second term is a weighted sum."""
    m, paths = len(paths), np.minimum(paths, 1e200)
    spread = np.arange(1 - m, m, 2) @ np.sort(paths - y, axis=0) / (m * (m - 1))
    return np.where(paths.max(axis=0) < 1e200, np.abs(paths - y).mean(axis=0) - spread, np.inf)


def backtest(
    model: Model | Auto,
    y: Any,
    steps: int,
    x: Any = None,
    *,
    sd: Any = None,
    holdout: int | None = None,
    origins: int | None = None,
    prob: float = 0.95,
    pointwise: bool = False,
    seed: Seed = 0,
) -> pd.DataFrame:
    """How well a model would have forecast 1 to `steps` ahead: a row for each horizon.

    The model is fitted afresh, defaults and all, to the data before each of several `origins`:
    by default 50, spread over the last `holdout` rows, which are by default half of them. A model
    that needs NUTS gets 10. The future of x is taken as known. A regressor that has not yet
    varied at an origin is left out there.

    `crps` is the continuous ranked probability score, and `mae` the median's absolute error. Both
    are in the data's units, and smaller is better. `coverage` is the share of the values inside
    the central `prob` interval. With `pointwise`, there is a row for each origin and horizon.
    """
    require_single(model, "backtest")
    ends, rng, whole_bound = tails(prob), generator(seed), None
    length = (data := model.read(y, x, sd)).length
    if not isinstance(model, Auto):
        whole_bound = model.bound_to(data)
    steps = whole("steps", steps, 1, length // 2 if holdout is None else length - 1)
    holdout = whole("holdout", length // 2 if holdout is None else holdout, steps, length - 1)
    by_nuts = whole_bound is not None and whole_bound.analysis is None
    origins = (ORIGINS_BY_NUTS if by_nuts else ORIGINS) if origins is None else origins
    origins = min(whole("origins", origins, 1, MAX_LENGTH), holdout - steps + 1)
    starts = np.linspace(length - steps, length - holdout, origins).round().astype(int)[::-1]
    if whole_bound and whole_bound.analysis:
        whole_bound.analysis.review()
    known = None if data.x is None else pd.DataFrame(data.x).ffill().bfill().to_numpy()

    tables, (low, high) = [], percent_labels(ends)
    for start in starts.tolist():
        future = data.y[start : start + steps]
        try:
            if isinstance(model, Auto):
                paths = _automatic(model, data.head(start), steps, known, rng)
            elif whole_bound:
                paths = _forecast(whole_bound, start, steps, known, rng)
        except ValueError as error:
            raise ValueError(
                f"{model!r} cannot forecast from the first {start} values ({error}); use a "
                "smaller holdout"
            ) from None
        columns = dict(zip([low, "median", high], quantiles(paths, [ends[0], 0.5, ends[1]])))
        columns = {"observed": future, **columns, "crps": crps(paths, future)}
        tables.append(pd.DataFrame(columns, pd.RangeIndex(1, steps + 1)))
    table = pd.concat(tables, keys=data.series.index[starts - 1], names=["origin", "horizon"])
    table = table[table["observed"].notna()]
    table["covered"] = table["observed"].between(table[low], table[high])
    if pointwise:
        return table
    scores = {
        "crps": table["crps"],
        "mae": (table["median"] - table["observed"]).abs(),
        "coverage": table["covered"],
        "width": table[high] - table[low],
    }
    by_horizon = pd.DataFrame(scores).groupby("horizon")
    return by_horizon.mean().assign(forecasts=by_horizon.size())


def _automatic(
    model: Auto, head: Data, steps: int, x: Array | None, rng: np.random.Generator
) -> Array:
    if head.regressors and x is not None:
        kept = np.ptp(x[: head.length][head.series.observed], axis=0) > 0
        head, x = (
            Data(head.series, head.regressors.select(kept)),
            x[:, kept] if kept.any() else None,
        )
    return AutoFit.of(model, head, None, (CHAINS, DRAWS), rng).paths(steps, x, rng)


def _forecast(
    whole: Bound, start: int, steps: int, x: Array | None, rng: np.random.Generator
) -> Array:
    model, head, new = (
        whole.model,
        whole.data.head(start),
        None if x is None else unseen(whole, start),
    )
    if new and x is not None:
        x = x[:, new.kept] if new.kept.any() else None
    bound = new.bind(model, head) if new else model.bind(head.series, head.regressors)
    bound.process = bound.process_over(whole.data)
    if bound.posterior:
        parameters = bound.posterior.typical(CHAINS * DRAWS)
    else:
        fit = quickest_fit(bound, DRAWS, CHAINS, rng)
        bound, parameters = fit.require_process(), fit.parameters
    return future_paths(bound, parameters, steps, x, False, rng)[0]
