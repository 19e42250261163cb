"""A smoothing model and its data."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from tszoo.analytic.classical.climb import ascend, covariance_root
from tszoo.analytic.classical.estimates import Estimate
from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.layout import Layout
from tszoo.analytic.families.analysis import Analysis
from tszoo.analytic.families.ets.prior import Constants
from tszoo.analytic.families.ets.regression import Conditionals
from tszoo.analytic.families.ets.sketch import Sketch
from tszoo.analytic.families.mixed_prior import MixedPrior
from tszoo.analytic.gaussian.conditional import Conditional, warn_if_overwhelmed
from tszoo.analytic.gaussian.factor import PERFECT_FIT, Factor
from tszoo.analytic.gaussian.laws import Laws, between
from tszoo.analytic.gaussian.normal_inverse_gamma import NormalInverseGamma
from tszoo.analytic.gaussian.priors import Conjugate, FirstStates
from tszoo.analytic.posterior.base import table
from tszoo.analytic.posterior.importance import ImportancePosterior, ImportanceSampler
from tszoo.analytic.posterior.joint_prior import Block
from tszoo.analytic.posterior.proposal import Proposal
from tszoo.analytic.process.smoothing.process import Smoothing


class SmoothingPosterior(ImportancePosterior):
    """Its state is the constants' logits."""

    def __init__(self, analysis: SmoothingAnalysis) -> None:
        self.analysis, prior, given = analysis, analysis.prior, analysis.conditionals
        super().__init__(prior, prior.blocks, analysis.data, given.n)
        near = analysis.sketch.proposal()
        wide = Proposal.of(np.zeros((1, near.dims)), 4 * np.eye(near.dims)[None])
        budget = int(np.clip(1e11 / given.work, 20_000, 200_000))
        self._lay(ImportanceSampler(analysis.log_joint, near.mixed(wide, 0.1), budget))

    def _named(self, states: Array) -> Parameters:
        return self.analysis.constants.named(self.analysis.constants.values(states))

    def given(self, states: Array) -> list[Conditional]:
        return [self.analysis.conditionals(self.analysis.constants.values(states))[0]]

    def locate(self, parameters: Parameters) -> Array:
        return self.analysis.constants.logits(parameters)

    def log_state_density(self, parameters: Parameters) -> Array:
        u = self.locate(parameters)
        found = self.analysis.log_joint(u) - self.analysis.constants.log_slope(u)
        return np.where(np.isfinite(found), found - self.log_integral, -np.inf)


class SmoothingAnalysis(Analysis[SmoothingPosterior]):
    prior: MixedPrior

    def __init__(
        self, data: Data, process: Smoothing, layout: Layout, prior: Conjugate, laws: Laws
    ) -> None:
        self.data, self.constants = data, Constants(process.parts, laws)
        self._default = isinstance(prior, FirstStates)
        block = Block.first(len(layout.labels_of("initial", "beta")), layout, prior)
        self.conditionals = Conditionals(data, process, block.prior)
        self.regions = dict.fromkeys(
            ["smoothing", "damping"], between(0, 1)._replace(ordered=False)
        )
        noise = f"InverseGamma({prior.noise.alpha:g}, {prior.noise.beta:.4g})"
        self.prior = MixedPrior(
            layout,
            [block],
            f"{self.constants.text}; conjugate for the rest, with v ~ {noise}",
            self.constants.draw,
            laws=laws,
            regions=self.regions,
            log_state=self.constants.log_default,
        )

    def log_joint(self, u: Array) -> Array:
        evidence = self.conditionals.log_evidence(self.constants.values(u))
        return evidence + self.constants.log_density(u)

    @cached_property
    def sketch(self) -> Sketch:
        return Sketch.of(self.log_joint, self.constants)

    def sketched(self, size: int, rng: np.random.Generator) -> Parameters:
        """Draws whose constants are the sketch's points. Given those, the rest are exact."""
        kept, which = np.unique_inverse(self.sketch.weights.resample(size, rng))
        values = self.constants.values(self.sketch.points[kept])
        coefficients, v = self.conditionals(values)[0].draw(which, rng)
        return self.prior.layout.unpack(np.column_stack([coefficients, values[which], v]))

    def _solve(self) -> SmoothingPosterior:
        return SmoothingPosterior(self)

    @property
    def nuts_work(self) -> int:
        return 10**12 if self.constants.laws else 4 * self.conditionals.work

    def _summit(
        self, height: Callable[[Array], Array]
    ) -> tuple[float, Array, Callable[[Array], Array]]:
        """Of a function of the constants, in angles: those let a constant reach 0 or 1."""
        lower, width = self.constants.lower, self.constants.upper - self.constants.lower

        def values(angles: Array) -> Array:
            return lower + width * np.sin(angles).clip(-1 + 1e-9, 1 - 1e-9) ** 2

        tried = self.constants.values(self.sketch.points)
        starts = tried[np.argsort(-np.nan_to_num(height(tried), nan=-np.inf))[:6]]
        starts = np.arcsin(np.sqrt((starts - lower) / width))
        top, at = ascend(lambda x: height(values(x)), starts, self.conditionals.n, 1e-8)[0]
        return float(top), at, values

    def mle(self) -> Estimate:
        """With the first states and β profiled out; errors from the observed information."""
        given, labels = self.conditionals, self.prior.layout.labels
        if given.n <= len(labels):
            raise ValueError(f"too few points: {given.n} for {len(labels)} parameters")
        faint = 1e-10 * given.extra  # which only keeps the factor invertible

        def fitted(constants: Array) -> tuple[Factor, Array]:
            factor, log_sds = given.factors(constants, faint)
            factor = Factor(factor.root, np.full(len(constants), given.n))
            return factor, np.nan_to_num(factor.loglik - log_sds, nan=-1e100)

        top, at, values = self._summit(lambda constants: fitted(constants)[1])
        root = covariance_root(lambda x: fitted(values(x))[1], at, 0 * at + 0.003 / given.n**0.5)
        constants = values(np.vstack([at, at + 1e-3 * root.T, at - 1e-3 * root.T]))
        factor = fitted(constants)[0]
        if not factor.sse[0] > 1e-9 * given.n * np.nanmean(
            np.diff(self.data.y[self.data.series.observed]) ** 2
        ):
            raise ValueError(PERFECT_FIT)
        packed = np.column_stack([factor.coefficients, constants, v := factor.sse / given.n])
        within = np.r_[(factor[0].spread ** 2).sum(axis=1) * v[0], 0 * at, 2 * v[0] ** 2 / given.n]
        se = np.sqrt(((np.subtract(*np.split(packed[1:], 2)) / 2e-3) ** 2).sum(axis=0) + within)
        se[factor.k + np.flatnonzero(np.abs(np.sin(2 * at)) < 1e-2)] = np.nan  # on an edge
        params, errors = pd.Series(packed[0], labels), pd.Series(se, labels)
        return Estimate(params, errors, top, given.n, len(labels), "Maximum likelihood")

    def modes(self) -> pd.DataFrame:
        def height(constants: Array) -> Array:
            own, evidence = self.conditionals(constants)
            u = self.constants.logits(self.constants.named(constants))
            of_constants = self.constants.log_density(u) - self.constants.log_slope(u)
            with np.errstate(all="ignore"):
                return own.log_density(*own.joint_mode()) + evidence + of_constants

        _, at, values = self._summit(height)
        coefficients, v = self.conditionals(values(at[None]))[0].joint_mode()
        labels, joint = self.prior.layout.labels, np.r_[coefficients[0], values(at), v]
        marginal = [self.posterior.marginal(label).mode() for label in labels]
        return table(np.column_stack([joint, marginal]), labels, ["joint", "marginal"])

    def review(self) -> None:
        if self._default:  # which was sized to the data
            return
        given, best = self.conditionals, self.sketch.weights.log.argmax(keepdims=True)
        factor = given.factors(
            self.constants.values(self.sketch.points[best]), 1e-10 * given.extra
        )[0]
        if factor.sse[0] > 0:
            warn_if_overwhelmed(
                NormalInverseGamma(Factor(factor.root, np.array([given.n])), given.prior)
            )
