"""What the data settle before a fit: the default prior's width, and the room for breaks."""

from copy import copy
from dataclasses import replace
from functools import lru_cache

import numpy as np

from tszoo.analytic.families.breaks.changes import KINDS
from tszoo.analytic.families.breaks.prior import BreaksPrior, EachSegment, SegmentPrior
from tszoo.analytic.families.breaks.rows import Rows
from tszoo.analytic.families.breaks.sampler import Sampler
from tszoo.analytic.gaussian.priors import Conjugate

DROPPED = 1e-6
"""The posterior mass of the numbers of breaks for which no room is kept."""

type Rate = tuple[float, float]


def open_sampler(rows: Rows, given: SegmentPrior | Conjugate, rate: Rate, beyond: int) -> Sampler:
    """For any number of breaks up to 32, 128, 512...: the first of those that is `beyond` some."""
    most = 32
    while most <= beyond:
        most *= 4
    return _sampler(rows, given, rate, min(most, len(rows.times) - 1, rows.room))


@lru_cache(maxsize=2)  # the fit itself needs the sums of one of the last two searches
def _sampler(rows: Rows, given: SegmentPrior | Conjugate, rate: Rate, most: int) -> Sampler:
    segment = EachSegment(rows.terms, given)
    prior = BreaksPrior(segment, rate, range(most + 1), True, rows.times)
    return Sampler(KINDS[rows.terms.changes](rows.runs, segment), prior)


def default_prior(rows: Rows, rate: Rate) -> SegmentPrior:
    """Worth one row of the fit with no breaks.

    That can be a strong prior: a large shift makes an AR look like a random walk, and a short line
    can be far steeper than a long one. In such cases it is widened while that raises the evidence.
    """
    prior, terms = SegmentPrior.about(rows.pooled, rows.design, rows.y), rows.terms
    persistent = terms.lags and rows.y.var() > 4 * rows.pooled.sse / rows.runs.n
    if not (persistent or terms.trend) or not terms.varies("beta"):
        return prior
    rows = copy(rows)
    rows.terms = replace(terms, changes="both")
    best = open_sampler(rows, prior, rate, 0).sums[0]
    while best.log_counts.argmax():
        wider = replace(prior, root=np.array(prior.root) / 4, worth=prior.worth / 16)
        if (other := open_sampler(rows, wider, rate, 0).sums[0]).log_evidence <= best.log_evidence:
            break
        prior, best = wider, other
    return prior


def most_breaks(rows: Rows, given: SegmentPrior | Conjugate, rate: Rate) -> int:
    """The number beyond which the posterior has no mass to speak of."""
    most = 0
    while True:
        counts = open_sampler(rows, given, rate, most).counts
        needed, most = int(np.count_nonzero(counts[::-1].cumsum() > DROPPED)) - 1, len(counts) - 1
        if needed < most or most == len(rows.times) - 1:
            return min(max(needed, 1), most)
        if most == rows.room:
            raise ValueError(
                f"the data ask for more than the limit of {most} breaks, so the series drifts or "
                "cycles rather than breaks. Give a higher order, trend='linear', or use tz.DLM"
            )
