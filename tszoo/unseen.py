"""Regressors of which the early rows say nothing, such as a law that comes in later.

Under a flat prior, a fit to those rows must do without them.
"""

from typing import NamedTuple

import numpy as np

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.lags import with_ones
from tszoo.models.base import Bound, Model


class Unseen(NamedTuple):
    kept: Array
    """For each column of x, whether the early rows can estimate it."""
    news: Array
    """For each of the others, what those kept leave of it: zero in the early rows."""

    def bind(self, model: Model, data: Data) -> Bound:
        """Without them."""
        x = data.regressors and data.regressors.select(self.kept)
        return model.for_columns(x.names if x else ()).bind(data.series, x)


def unseen(bound: Bound, length: int) -> Unseen | None:
    """In the first `length` rows, if there are any such regressors."""
    x, prior = bound.data.x, bound.analysis.prior if bound.analysis else None
    if x is None or prior is None:
        return None
    proper = prior.blocks[0].prior.proper or "beta" in getattr(bound.resolved, "_laws", ())
    flat = "beta" in prior.layout.variables and not proper
    if not flat and not bound.model.diffuse_columns:
        return None
    early, level = bound.times[bound.times < length], getattr(bound.model, "intercept", True)
    x = x - x[bound.times[0]] * level
    x = x / np.maximum(np.abs(x[bound.times]).max(axis=0), 1e-300)
    if len(early) <= x.shape[1] + 1:
        return None
    whole = with_ones(list(x[early].T), level, len(early))
    if np.linalg.matrix_rank(whole, 1e-9) == whole.shape[1]:
        return None
    kept, news = np.zeros(x.shape[1], bool), []
    for j, column in enumerate(x.T):
        known = with_ones(list(x.T[kept]), level, len(x))
        left = column - known @ np.linalg.lstsq(known[early], column[early])[0]
        kept[j] = np.abs(left[early]).max() > 1e-9
        news += [] if kept[j] else [np.where(np.abs(left) > 1e-8, left, 0)]
    return Unseen(kept, np.transpose(news)) if news else None
