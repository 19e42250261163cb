"""A model with breaks and its data."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tszoo.analytic.classical.estimates import Estimate
from tszoo.analytic.families.analysis import Analysis
from tszoo.analytic.families.breaks.changes import KINDS
from tszoo.analytic.families.breaks.classical import best_breaks
from tszoo.analytic.families.breaks.posterior import BreaksPosterior
from tszoo.analytic.families.breaks.prior import BreaksPrior, EachSegment, SegmentPrior
from tszoo.analytic.families.breaks.rows import Rows
from tszoo.analytic.families.breaks.sampler import Sampler
from tszoo.analytic.families.breaks.search import open_sampler
from tszoo.analytic.families.breaks.segmented import SimulatedBreaks
from tszoo.analytic.gaussian.conditional import warn_if_overwhelmed
from tszoo.analytic.gaussian.normal_inverse_gamma import NormalInverseGamma
from tszoo.analytic.gaussian.priors import Conjugate
from tszoo.analytic.posterior.joint_prior import JointPrior
from tszoo.analytic.posterior.simulated import Pool, Simulated, Source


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
        if max(counts) > rows.room:
            raise ValueError(f"{max(counts)} breaks are over this model's limit of {rows.room}")
        self.changes = KINDS[rows.terms.changes](rows.runs, segment)
        if len(counts) > 1:
            self.why_not_nuts = "NUTS cannot move between numbers of breaks"

    def sampler(self) -> Sampler:
        if not (prior := self.prior).open:
            return Sampler(self.changes, prior)
        return open_sampler(self.rows, prior.segment.given, prior.rate, max(prior.counts)).under(
            prior
        )

    def _solve(self) -> BreaksPosterior:
        return BreaksPosterior(self.prior, self.data, self.sampler())

    def simulated(self, prior: JointPrior, rows: int, source: Source, pool: Pool) -> Simulated:
        return SimulatedBreaks(prior, self.data, source, pool, self.prior)

    @property
    def nuts_work(self) -> int:
        return len(self.rows.times) * (max(self.prior.counts) + 1) * (150 + 4 * self.rows.pooled.k)

    def mle(self) -> Estimate:
        counts = None if self.prior.open else self.prior.counts
        return best_breaks(self.rows.runs, self.rows.terms, self.rows.times, counts)

    def modes(self) -> pd.DataFrame:
        return self.posterior.modes()

    def review(self) -> None:
        if isinstance(self.prior.segment.given, Conjugate):
            edges = self.prior.edges(self.rows.terms.split(self.posterior.typical(1))[0])[0]
            longest = np.diff(edges).argmax(keepdims=True)
            factor = self.rows.runs.factor(edges[longest], edges[longest + 1])
            warn_if_overwhelmed(NormalInverseGamma(factor, self.changes.regression))
