"""Leave-future-out scores: log p(y[t] | y before t), with the parameters integrated out."""

from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri, softmax

from tszoo.analytic.data.arguments import Array, NoExactPosterior
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.layout import vectors
from tszoo.analytic.families.analysis import OneRegression
from tszoo.analytic.posterior.base import Posterior
from tszoo.analytic.posterior.weighted import Weights
from tszoo.diagnostics import ess
from tszoo.fits.base import Fit
from tszoo.fitting import quickest_fit
from tszoo.models.base import Bound
from tszoo.prediction import pointwise
from tszoo.trees import over_time
from tszoo.unseen import Unseen, unseen

CHAINS, DRAWS = 4, 500


class Scores(NamedTuple):
    rows: Array
    mcse: float
    """The Monte Carlo error of their sum."""
    method: str


def future_scores(bound: Bound, scored: Array, rng: np.random.Generator) -> Scores:
    """At some of the times that the likelihood covers.

    A regressor that the past cannot yet estimate is left out until the row in which it starts.
    """
    parts, data = [], bound.data
    while scored.size and (new := unseen(bound, scored[0])):
        later = bound.times[bound.times >= scored[0]]
        start = int(later[new.news[later].any(axis=1)].min(initial=data.length))
        before = new.bind(bound.model, data.head(start))
        if scored[0] < start:
            parts.append(_scores(before, scored[scored < start], rng))
        if start in scored:
            parts.append(_first_score(before, data, new, start, rng))
        scored = scored[scored > start]
    parts += [_scores(bound, scored, rng)] if scored.size else []
    rows, errors, methods = zip(*parts)
    return Scores(np.concatenate(rows), float(np.linalg.norm(errors)), max(methods))


def _first_score(
    before: Bound, data: Data, new: Unseen, time: int, rng: np.random.Generator
) -> Scores:
    """Where a regressor starts, its effect is normal, with the sd of the series so far."""
    parameters, size = quickest_fit(before, DRAWS, CHAINS, rng).parameters, CHAINS * DRAWS
    sd = np.nanstd(before.at_power(parameters)[0].data.y)
    jump = sd * ndtri((rng.permutation(size) + 0.5) / size)
    parameters["beta"] = np.column_stack([vectors(parameters, "beta"), jump])
    assert data.x is not None
    x = np.column_stack([data.x[:, new.kept], np.arange(data.length) == time])
    scores = before.process.one_step(parameters, data.y, x, np.array([time])).logpdf(data.y[[time]])
    weights = Weights(scores[:, 0])
    return Scores(np.array([weights.log_mean]), weights.log_mean_error, "")


def _scores(bound: Bound, scored: Array, rng: np.random.Generator) -> Scores:
    if isinstance(bound.analysis, OneRegression):
        rows = bound.analysis.future_scores(bound.times, scored)
        return Scores(rows + bound.log_slopes(scored), 0.0, "closed form")
    history = History(bound, scored[0], rng)
    rows = history.sampled_scores()
    wanted = np.isin(history.times, scored)
    if history.has_evidence:
        with suppress(NoExactPosterior):  # for some part of the series
            return _by_evidence(history, rows.copy(), wanted)
    return Scores(rows[wanted], history.error(wanted), "lfo_cv")


def _by_evidence(history: History, rows: Array, wanted: Array) -> Scores:
    # The scores of a run of rows sum to a difference of log evidence. The draws only share that
    # out, and their error lies mostly in the row that forced the next refit.
    edges = {*history.refits, *(np.flatnonzero(np.diff(wanted)) + 1).tolist(), len(rows)}
    for start, stop in pairwise(sorted(edges)):
        if wanted[start]:
            total = history.evidence(stop)[0] - history.evidence(start)[0]
            rows[stop - 1] += total - rows[start:stop].sum()
    ends = np.flatnonzero(np.diff(wanted, prepend=False, append=False)).tolist()
    error = np.linalg.norm([history.evidence(row)[1] for row in ends])
    return Scores(rows[wanted], float(error), "evidence")


class History:
    """A model's fits to the data before each of its times from `first` on, which are its rows.

    Its defaults are set by the data before them all, so that no prior has seen what it predicts.
    """

    def __init__(self, bound: Bound, first: int, rng: np.random.Generator) -> None:
        self.bound, self.rng, self.times = bound, rng, bound.times[bound.times >= first]
        self.refits: dict[int, Array] = {}
        """By the row at which each starts, its draws' log-likelihoods from there on."""
        self._evidence: dict[int, tuple[float, float]] = {}
        self.has_evidence = bool(bound.posterior and bound.posterior.nested)
        try:
            head = bound.data.head(first)
            self.model = bound.model.bind(head.series, head.regressors).resolved
        except ValueError as error:
            raise ValueError(
                f"{bound.model!r} cannot be fitted to the {first} values before those scored "
                f"({error}); use a smaller holdout"
            ) from None
        self.bound = Bound(bound.model, self.model, bound.data, bound.analysis)

    def _before(self, row: int) -> tuple[object, object]:
        data = self.bound.data.head(self.times[row]) if row < len(self.times) else self.bound.data
        return data.series, data.regressors

    def evidence(self, row: int, posterior: Posterior | None = None) -> tuple[float, float]:
        """The log evidence of the data before a row, and its Monte Carlo error."""
        if row not in self._evidence:
            posterior = (
                posterior or self.model.bind(*self._before(row)).require_analysis().posterior
            )
            self._evidence[row] = posterior.log_evidence, posterior.log_evidence_error
        return self._evidence[row]

    def refit(self, row: int) -> Fit:
        found = quickest_fit(self.model.bind(*self._before(row)), DRAWS, CHAINS, self.rng)
        if self.has_evidence and found.bound.posterior:
            self.evidence(row, found.bound.posterior)
        self.refits = {at: table[:, : row - at].copy() for at, table in self.refits.items()}
        later = range(self.times[row], self.bound.data.length)
        parameters = self.bound.process.with_future(found.parameters, later, self.rng)
        self.refits[row] = pointwise(self.bound, parameters, self.times[row:])
        return found

    def sampled_scores(self) -> Array:
        """Through ArviZ, which reweights the draws and refits when the weights grow unreliable."""
        import arviz_stats

        history = self

        def labelled(table: Array) -> xr.DataArray:
            end = len(history.times)
            return over_time(table, (CHAINS, DRAWS), pd.RangeIndex(end - table.shape[1], end), "y")

        class Refitter(arviz_stats.SamplingWrapper):
            def sel_observations(self, excluded: Array) -> tuple[int, int]:
                return (int(excluded[0]) - 1,) * 2

            def sample(self, row: int) -> Fit:
                return history.refit(row)

            def get_inference_data(self, refit: Fit) -> xr.DataTree:
                return refit.idata

            def log_likelihood__i(self, row: int, idata: xr.DataTree) -> xr.DataArray:
                return labelled(history.refits[row])

        # ArviZ wants a row before the first, and reads these values only for a figure not used.
        blank = labelled(np.zeros((CHAINS * DRAWS, len(self.times) + 1)))
        tree = xr.DataTree.from_dict({"log_likelihood": blank.to_dataset()})
        return arviz_stats.lfo_cv(tree, Refitter(model=None), 1, 1, pointwise=True).elpd_i.values

    def error(self, wanted: Array) -> float:
        """A run of scores sums to the log of a ratio of two means over a refit's draws."""
        variance = 0.0
        for row, table in self.refits.items():
            weights = softmax(np.pad(table, [(0, 0), (1, 0)]).cumsum(axis=1), axis=0) * len(table)
            influence = np.diff(weights) @ wanted[row : row + table.shape[1]]
            if influence.any():
                variance += influence.var() / ess(influence.reshape(CHAINS, DRAWS), "mean")
        return float(np.sqrt(variance))
