"""A model with breaks and its data."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd

from tszoo.analytic.classical.estimates import Estimate
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.families.analysis import Analysis
from tszoo.analytic.families.breaks.changes import KINDS
from tszoo.analytic.families.breaks.classical import best_breaks
from tszoo.analytic.families.breaks.posterior import BreaksPosterior
from tszoo.analytic.families.breaks.prior import BreaksPrior, EachSegment, SegmentPrior
from tszoo.analytic.families.breaks.process import BreakProcess
from tszoo.analytic.families.breaks.recursion import Segmentations
from tszoo.analytic.families.breaks.sampler import Sampler
from tszoo.analytic.families.breaks.terms import Terms
from tszoo.analytic.gaussian.conditional import warn_if_overwhelmed
from tszoo.analytic.gaussian.factor import Factor
from tszoo.analytic.gaussian.normal_inverse_gamma import NormalInverseGamma
from tszoo.analytic.gaussian.priors import Conjugate
from tszoo.analytic.gaussian.runs import Runs
from tszoo.analytic.posterior.base import table

MOST_ROWS, MOST_WORK, MOST_LABELS = 20_000, 100_000_000_000, 2000
DROPPED = 1e-6
"""The posterior mass of the numbers of breaks for which no room is kept."""


class Rows:
    """Those that the likelihood covers, as one regression and as runs."""

    def __init__(self, data: Data, terms: Terms, proper: bool) -> None:
        data.require_x()
        self.data, self.terms, self.times = data, terms, BreakProcess(terms).times(data)
        labels, n = terms.one_segment.labels, len(self.times)
        if n > (most := min(MOST_ROWS, int((MOST_WORK / (len(labels) + 1) ** 3) ** 0.5))):
            raise ValueError(
                f"a search for breaks in {n:,} rows is over the limit of {most:,} for "
                f"{len(labels)} coefficient(s); average the series over longer steps"
            )
        self.design, self.y = terms.design(data.y, data.x, self.times), data.y[self.times]
        self.pooled = Factor.of(list(self.design.T[terms.intercept :]), self.y, terms.intercept)
        if not proper or not n:
            self.pooled.require_estimable(labels, terms.intercept)
        basis = self.pooled.as_basis(terms.intercept)
        self.runs = Runs(basis, basis.whiten(np.column_stack([self.design, self.y])))


class BreaksAnalysis(Analysis[BreaksPosterior]):
    """For some `counts` of breaks, which if they are `open` run from 0 as far as is needed."""

    prior: BreaksPrior

    def __init__(
        self,
        rows: Rows,
        given: SegmentPrior | Conjugate,
        rate: tuple[float, float],
        counts: Sequence[int],
        open: bool,
    ) -> None:
        if max(counts) >= len(rows.times):
            raise ValueError(
                f"too few points: {len(rows.times)} usable rows for {max(counts)} breaks"
            )
        self.rows, self.data, segment = rows, rows.data, EachSegment(rows.terms, given)
        self.prior = BreaksPrior(segment, rate, counts, open, rows.times)
        if max(counts) > _room(rows.terms):
            raise ValueError(
                f"{max(counts)} breaks are over this model's limit of {_room(rows.terms)}"
            )
        self.changes = KINDS[rows.terms.changes](rows.runs, segment)
        if len(counts) > 1:
            self.why_not_nuts = "NUTS cannot move between numbers of breaks"

    def sampler(self) -> Sampler:
        return Sampler(self.changes, self.prior)

    def _solve(self) -> BreaksPosterior:
        return BreaksPosterior(self.prior, self.data, self.sampler())

    @property
    def nuts_work(self) -> int:
        return len(self.rows.times) * (max(self.prior.counts) + 1) * (150 + 4 * self.rows.pooled.k)

    def mle(self) -> Estimate:
        counts = None if self.prior.open else self.prior.counts
        return best_breaks(self.rows.runs, self.rows.terms, self.rows.times, counts)

    def modes(self) -> pd.DataFrame:
        """There is no joint mode, since densities in unlike dimensions cannot be compared."""
        labels = self.posterior.in_use()
        modes = [[self.posterior.given_likeliest(label).mode()] for label in labels]
        return table(np.array(modes), labels, ["marginal"])

    def review(self) -> None:
        if isinstance(self.prior.segment.given, Conjugate):
            edges = self.prior.edges(self.rows.terms.split(self.posterior.typical(1))[0])[0]
            longest = np.diff(edges).argmax(keepdims=True)
            factor = self.rows.runs.factor(edges[longest], edges[longest + 1])
            warn_if_overwhelmed(NormalInverseGamma(factor, self.changes.regression))


def _room(terms: Terms) -> int:
    """The most breaks that a draw can hold."""
    each = len(terms.one_segment.labels) * terms.varies("beta") + terms.varies("v") + 1
    return MOST_LABELS // each


def default_prior(rows: Rows, rate: tuple[float, float]) -> SegmentPrior:
    """Worth one row of the fit with no breaks.

    That can be a strong prior: a large shift makes an AR look like a random walk, and a short line
    can be far steeper than a long one. In such cases it is widened while that raises the evidence.
    """
    prior, terms = SegmentPrior.about(rows.pooled, rows.design, rows.y), rows.terms
    persistent = terms.lags and rows.y.var() > 4 * rows.pooled.sse / rows.runs.n
    if not (persistent or terms.trend) or not terms.varies("beta"):
        return prior
    rows, counts = copy(rows), range(min(rows.runs.n, 32))
    rows.terms = replace(terms, changes="both")

    def sums(prior: SegmentPrior) -> Segmentations:
        return BreaksAnalysis(rows, prior, rate, counts, True).sampler().sums[0]

    best = sums(prior)
    while best.log_counts.argmax():
        wider = replace(prior, root=np.array(prior.root) / 4, worth=prior.worth / 16)
        if (other := sums(wider)).log_evidence <= best.log_evidence:
            break
        prior, best = wider, other
    return prior


def most_breaks(rows: Rows, given: SegmentPrior | Conjugate, rate: tuple[float, float]) -> int:
    """The number beyond which the posterior has no mass to speak of."""
    limit, most = min(len(rows.times) - 1, _room(rows.terms)), 8
    while True:
        most = min(4 * most, limit)
        counts = BreaksAnalysis(rows, given, rate, range(most + 1), True).sampler().counts
        needed = int(np.count_nonzero(counts[::-1].cumsum() > DROPPED)) - 1
        if needed < most or most == len(rows.times) - 1:
            return min(max(needed, 1), limit)
        if most == limit:
            raise ValueError(
                f"the data ask for more than the limit of {limit} breaks, so the series drifts or "
                "cycles rather than breaks. Give a higher order, trend='linear', or use tz.DLM"
            )
