"""Any waves in any of their noises: where the likelihood peaks, and the posterior."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from tszoo.analytic.classical.estimates import Estimate
from tszoo.analytic.data.arguments import Array
from tszoo.analytic.data.layout import Layout, vectors
from tszoo.analytic.families.analysis import Analysis
from tszoo.analytic.families.mixed_prior import MixedPrior
from tszoo.analytic.families.sinusoid.design import Design
from tszoo.analytic.families.sinusoid.peaks import SimulatedFrequency, derived
from tszoo.analytic.families.sinusoid.posterior import CyclesPosterior
from tszoo.analytic.families.sinusoid.regression import Regressions
from tszoo.analytic.families.sinusoid.search import MOST_BRANCHES, Search
from tszoo.analytic.families.sinusoid.states import States
from tszoo.analytic.families.sinusoid.target import Evaluated, Target
from tszoo.analytic.families.sinusoid.white import NOISELESS, UnknownFrequency, has_flat_waves
from tszoo.analytic.gaussian.conditional import condition, warn_if_overwhelmed
from tszoo.analytic.gaussian.factor import Factor
from tszoo.analytic.gaussian.priors import REFERENCE, Prior, WavePrior, bounds_noise
from tszoo.analytic.gaussian.variance_priors import Jeffreys
from tszoo.analytic.posterior.base import table
from tszoo.analytic.posterior.joint_prior import Block, JointPrior
from tszoo.analytic.posterior.simulated import Pool, Simulated, Source

MOST_WORK = 20_000_000
"""In filtering the rows that Fourier sums cannot serve, for one state."""


class Cycles(Analysis[CyclesPosterior]):
    prior: MixedPrior

    def __init__(self, design: Design, states: States, prior: Prior) -> None:
        self.data, self.design, self.states, self.given_prior = design.data, design, states, prior
        layout = Layout([*design.variables, *states.variables])
        self.regions, self.derived = states.regions, derived(layout)
        block = Block.first(len(design.labels), layout, prior)
        self.prior = MixedPrior(
            layout,
            [block],
            "; ".join(filter(None, [repr(prior), str(states)])),
            states.draw,
            regions=self.regions,
            log_state=states.log_default,
        )
        regressions = Regressions(design, states.order)
        if regressions.work > MOST_WORK:
            raise ValueError(
                f"with gaps, uneven times or sd, each row must be filtered: {regressions.work:,} "
                f"operations, over the limit of {MOST_WORK:,}. Use fewer rows, waves or lags"
            )
        self._require_posterior(prior, len(layout.labels))
        self.target = Target(regressions, states, block.prior, self._collinear(prior))
        self.search = Search(self.target)
        if len(states.counts) > 1:
            self.why_not_nuts = "NUTS cannot move between numbers of waves"

    def _require_posterior(self, prior: Prior, size: int) -> None:
        design, sd = self.design, self.data.series.sd
        if not bounds_noise(prior) and len(design.y) < size:
            raise ValueError(
                f"too few points: {len(design.y)} for {size} parameters. Give more data, a smaller "
                "model or a proper prior"
            )
        improper = isinstance(prior.sized(design.labels).noise, Jeffreys) and not bounds_noise(
            prior
        )
        if sd is not None and sd.any() and improper:
            raise ValueError(
                "with sd, v may be zero, and the prior 1/v then has no posterior. Leave prior= "
                "out, or give a proper one"
            )
        design.require_estimable(prior)
        if design.waves.known and has_flat_waves(prior, design.labels):
            factor = design.direct(np.array(design.waves.known))
            factor.require_estimable(design.labels, design.intercept)

    def _collinear(self, prior: Prior) -> Callable[[Array], Array] | None:
        """A flat prior on a wave of unknown frequency needs the same care as in white noise."""
        if self.design.waves.known or not has_flat_waves(prior, self.design.labels):
            return None
        if self.design.waves.room > 1 or len(self.states.counts) > 1:
            raise ValueError(
                "a flat prior on a and b has no posterior when two waves can meet, and no evidence "
                "for their number. Leave prior= out, or give a proper one"
            )
        white = UnknownFrequency(self.design, prior, {})
        white.require_proper()
        return white.collinear

    @property
    def nuts_work(self) -> int:
        order, filtered = self.states.order, self.states.order > (self.data.series.sd is None)
        return 100 * len(self.data.y) * (self.design.waves.size + filtered * 2 * (order + 1) ** 2)

    def _solve(self) -> CyclesPosterior:
        self._require_noise()
        return CyclesPosterior(self.prior, self.search)

    def _require_noise(self) -> None:
        waves, design = max(self.states.counts), self.design
        v = np.exp(self.search.peaks(waves)[0].centre[-1]) * len(design.y)
        cycles = 2 * design.waves.highest * np.ptp(design.t)
        lost = v < max(1e-20, (1e-12 * cycles) ** 2) * design.plain.sse
        if lost and not bounds_noise(self.given_prior) and self.data.series.sd is None:
            raise ValueError(NOISELESS)

    def simulated(self, prior: JointPrior, rows: int, source: Source, pool: Pool) -> Simulated:
        return SimulatedFrequency(prior, self.data, rows, source, pool, self.design.waves)

    @cached_property
    def _waves(self) -> int:
        if len(self.states.counts) > 1:
            raise ValueError("a point estimate needs one number of waves, such as waves=2")
        return self.states.counts[0]

    def _summit(
        self, target: Target, height: Callable[[Evaluated], Array]
    ) -> tuple[float, Array, Array]:
        self._require_noise()
        starts = [peak.centre for peak in self.search.peaks(self._waves)[:MOST_BRANCHES]]
        return self.search.summits(
            lambda u: target.over(u, self._waves, height), np.array(starts), self._waves, 1e-9
        )[0]

    def _packed(self, target: Target, u: Array) -> tuple[Array, Array]:
        """At the best coefficients, and the variances that those have there."""
        state = self.states.named(u, self._waves)
        factor = target.given(state, self._waves).factor
        rest = vectors(state, "frequency", "phi", "timescale", "v")
        within = (factor.spread[0] ** 2).sum(axis=1)
        return np.c_[factor.coefficients, rest], np.r_[within, 0 * rest[0]]

    def mle(self) -> Estimate:
        """With the coefficients profiled out; errors from the observed information."""
        flat = Target(self.target.regressions, self.states, REFERENCE.sized(self.design.labels))
        top, u, root = self._summit(flat, lambda at: at.normals.log_peak)
        moves = 1e-3 * root.T
        values, within = self._packed(flat, np.vstack([u, u + moves, u - moves]))
        ahead, behind = np.split(values[1:], 2)
        se = np.sqrt((((ahead - behind) / 2e-3) ** 2).sum(axis=0) + within)
        params = pd.Series(values[0], self.prior.layout.labels)
        if own := self.design.waves.range:
            for label in self.prior.layout.labels_of("frequency"):
                own.warn_if_at_a_bound(params[label])
        n, method = len(self.design.y), "Exact maximum likelihood"
        return Estimate(params, pd.Series(se, params.index), top, n, len(params), method)

    def modes(self) -> pd.DataFrame:
        labels = self.prior.layout.labels
        u = self._summit(self.target, lambda at: at.normals.log_peak + at.log_prior)[1]
        found = table(self._packed(self.target, u[None])[0].T, labels, ["joint"])
        if not self.why_no_posterior:
            found["marginal"] = [self.posterior.marginal(label).mode() for label in labels]
        return found

    def review(self) -> None:
        if self.why_no_posterior:
            return
        if own := self.design.waves.range:
            for label in self.posterior.frequencies:
                own.warn_if_at_a_bound(self.posterior.marginal(label).median())
        prior = self.target.prior
        if len(prior.root) and not isinstance(self.given_prior, WavePrior):
            waves = max(self.states.counts)
            state = self.states.named(self.search.peaks(waves)[0].centre[None], waves)
            rows = self.target.regressions.tables(state, waves)[0] * np.sqrt(state["v"][0])
            if rows.shape[1] > rows.shape[2]:
                factor = Factor(np.linalg.qr(rows, mode="r"), np.array([rows.shape[1]]))
                warn_if_overwhelmed(condition(factor, prior))
