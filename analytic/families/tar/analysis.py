"""A TAR's prior, and the way to its posterior."""

import numpy as np

from tszoo.analytic.data.arguments import Parameters, warn
from tszoo.analytic.families.analysis import GaussianAnalysis
from tszoo.analytic.families.tar.classical import ThresholdEstimate, threshold_mle
from tszoo.analytic.families.tar.posterior import SimulatedTAR, TARPosterior
from tszoo.analytic.families.tar.splits import Splits
from tszoo.analytic.gaussian.laws import between
from tszoo.analytic.gaussian.priors import (
    Prior,
    RegimePrior,
    bounds_noise,
)
from tszoo.analytic.posterior.joint_prior import JointPrior
from tszoo.analytic.posterior.simulated import Pool, Simulated, Source


class TARAnalysis(GaussianAnalysis[TARPosterior]):
    def __init__(self, splits: Splits, priors: tuple[Prior, ...]) -> None:
        self.splits, self.priors, regimes = splits, priors, splits.regimes
        self.regime_priors = [prior.sized(own) for prior, own in zip(priors, regimes.labels)]
        self.data = splits.sample.data
        if bounds := splits.bounds:
            self.regions = {"threshold": between(bounds.lower, bounds.upper)}
        blocks = regimes.blocks(self.regime_priors)
        self.prior = JointPrior(regimes.layout, blocks, self._text(), self._draw_rule)

    def _text(self) -> str:
        regimes, text = self.splits.regimes, " and ".join(dict.fromkeys(map(repr, self.priors)))
        if bounds := self.splits.bounds:
            text += f"; threshold ~ U({bounds.lower:.6g}, {bounds.upper:.6g})"
        return text + f"; delay equally likely in {regimes.delays}" * (len(regimes.delays) > 1)

    def _draw_rule(self, size: int, rng: np.random.Generator) -> Parameters:
        candidates, log_prior = self.splits.candidates
        chosen = rng.choice(len(candidates), size, p=np.exp(log_prior) / np.exp(log_prior).sum())
        return self.splits.draw_within(candidates[chosen], rng)

    @property
    def nuts_work(self) -> int:
        return 4 * len(self.posterior.states) * len(self.prior.layout.labels) ** 2

    def _solve(self) -> TARPosterior:
        if not bounds_noise(self.priors[0]):
            self.splits.refuse_perfect_fit()
        return TARPosterior(self.splits, self.prior)

    def simulated(self, prior: JointPrior, rows: int, source: Source, pool: Pool) -> Simulated:
        return SimulatedTAR(self.splits, prior, rows, source, pool)

    def mle(self) -> ThresholdEstimate:
        return threshold_mle(self.splits)

    def review(self) -> None:
        splits = self.splits
        if not isinstance(self.priors[0], RegimePrior):
            super().review()
        elif splits.fixed:
            sizes = splits.sizes(splits.candidates[0]).max(axis=0)
            for name, size, own in zip(splits.regimes.names, sizes, splits.columns):
                if size <= len(own):
                    warn(
                        f"the {name} regime holds {size} rows, too few to estimate it, so its "
                        "posterior is mostly the default prior. Is the rule in the data's units?"
                    )
