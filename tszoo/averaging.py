"""Average fits of one series."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from scipy.special import softmax

from tszoo.analytic.data.arguments import Seed, finite
from tszoo.comparison import compare, named
from tszoo.fits import AutoFit, Average, Fit
from tszoo.fits.average import data_of
from tszoo.fitting import quickest_fit, require_single
from tszoo.models.auto import TRUST


def average(*fits: Any, weights: Any = None, seed: Seed = 0) -> Average:
    """A mixture of fits to one series, with `.weights` and `.forecast(steps)`.

    Give fits, a list of them, or a dict that names them. By default a fit's weight is in proportion
    to exp(0.3·elpd), for its score in `tz.compare`. A fit of `tz.Auto` is scored as its heaviest
    member. `weights` may instead be "equal", or numbers: a list, or a dict by name.
    """
    each = named(fits[0] if len(fits) == 1 and isinstance(fits[0], Iterable) else fits)
    if len(each) < 2 or not all(isinstance(fit, Fit | AutoFit) for fit in each.values()):
        raise ValueError("average needs two or more results of tz.fit")
    for fit in each.values():
        require_single(fit.model, "average")
    (first, series), *others = ((name, data_of(fit).series) for name, fit in each.items())
    for name, other in others:
        if not np.array_equal(other.values, series.values, True) or not other.index.equals(
            series.index
        ):
            raise ValueError(f"{first} and {name} were fitted to different series")
    if weights is None:
        scores = compare({name: _scored(fit) for name, fit in each.items()}, seed=seed)
        rule = f"in proportion to exp({TRUST}·elpd), over the last {scores['rows'].iloc[0]:,} rows"
        return Average(
            each, tuple(softmax(TRUST * scores["elpd"][list(each)].values).tolist()), rule
        )
    if isinstance(weights, str) and weights == "equal":
        return Average(each, (1 / len(each),) * len(each), "equal")
    if hasattr(weights, "keys") and set(weights.keys()) == each.keys():
        weights = [weights[name] for name in each]
    given = np.zeros(0) if isinstance(weights, str | Mapping) else finite("weights", weights)
    if given.shape != (len(each),) or given.min() < 0 or not given.any():
        raise ValueError(
            f"weights must be 'equal', or a number of 0 or more for each of {list(each)}, got "
            f"{weights!r}"
        )
    return Average(each, tuple((given / given.sum()).tolist()), "as given")


def _scored(fit: Fit | AutoFit) -> Fit:
    if isinstance(fit, Fit):
        return fit
    if not fit.held:
        raise ValueError("a constant series has no score; give weights='equal'")
    return quickest_fit(fit.bound(str(fit.weights.idxmax())), 1, 1, np.random.default_rng(0))
