"""Where the weighted draws come from: posteriors under stand-ins for the model's prior."""

from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import logsumexp

from tszoo.analytic.data.arguments import Array, NoExactPosterior, Parameters
from tszoo.analytic.extended.gibbs import Gibbs
from tszoo.analytic.families.analysis import Analysis
from tszoo.analytic.families.mixed_prior import MixedPrior
from tszoo.analytic.gaussian.laws import Laws, log_laws
from tszoo.analytic.posterior.simulated import RUNS


@dataclass(eq=False)
class Reweighted:
    """The Gaussian posterior under stand-ins. `laws` are those that it has besides its blocks'."""

    analysis: Analysis[Any]
    laws: Laws
    prior: MixedPrior
    name = "the reweighted posterior"
    method = "reweighting a Gaussian posterior"
    runs: int | None = field(default=None, init=False)
    wanted = 6000
    first = 8192

    @property
    def most(self) -> int:
        on_grid = self.analysis.regions.keys() - {"threshold"}  # each draw has its own regression
        return min(100_000 if on_grid else 400_000, 20_000_000 // len(self.prior.layout.labels))

    def draw(self, size: int, rng: np.random.Generator) -> Parameters:
        return self.analysis.posterior.sample(size, rng)

    def log_density(self, parameters: Parameters) -> Array:
        return self.analysis.posterior.log_density(parameters)

    def log_stand_in(self, parameters: Parameters) -> Array:
        return self.analysis.prior.log_density(parameters) + log_laws(self.laws, parameters)

    def log_weights(self, parameters: Parameters) -> Array:
        with np.errstate(invalid="ignore"):
            weights = self.prior.log_density(parameters) - self.log_stand_in(parameters)
        return np.where(np.isfinite(weights), weights, -np.inf)

    def log_evidence(self) -> tuple[float, float]:
        posterior, (restriction, error) = self.analysis.posterior, self.prior.log_restriction()
        error = float(np.hypot(posterior.log_evidence_error, error))
        return posterior.log_evidence + restriction, error


@dataclass(eq=False)
class Chained(Reweighted):
    """The Gibbs sampler in its place."""

    gibbs: Gibbs
    name = "the Gibbs sampler"
    method = "a Gibbs sampler on the scale mixture"
    runs: int | None = field(default=RUNS, init=False)
    wanted = 1000
    first = 2048

    @property
    def most(self) -> int:
        return int(
            np.clip(2e8 / (self.gibbs.target.n * len(self.prior.layout.labels)), 16_000, 100_000)
        )

    def __copy__(self) -> Chained:
        return replace(self, gibbs=copy(self.gibbs))

    def draw(self, size: int, rng: np.random.Generator) -> Parameters:
        return self.gibbs.draw(size, rng)

    def log_density(self, parameters: Parameters) -> Array:
        return self.gibbs.target.log_density(parameters)

    def log_evidence(self) -> tuple[float, float]:
        raise NoExactPosterior("a Gibbs sampler gives no evidence; rank the fits with tz.compare")


@dataclass(eq=False)
class Blended(Reweighted):
    """Several Gaussian posteriors, one for each mode, in some shares.

    Each is likelihood × stand-in / evidence. So their mixture is the posterior under one more
    stand-in, the sum of share × stand-in / evidence, whose own evidence is 1.
    """

    parts: list[Reweighted]
    shares: Array

    def draw(self, size: int, rng: np.random.Generator) -> Parameters:
        sizes, order = rng.multinomial(size, self.shares), rng.permutation(size)
        each = [part.draw(own, rng) for part, own in zip(self.parts, sizes) if own]
        return {name: np.concatenate([own[name] for own in each])[order] for name in each[0]}

    def log_density(self, parameters: Parameters) -> Array:
        each = [part.log_density(parameters) for part in self.parts]
        return logsumexp(each, axis=0, b=self.shares[:, None])

    def log_stand_in(self, parameters: Parameters) -> Array:
        each = [p.log_stand_in(parameters) - p.analysis.posterior.log_evidence for p in self.parts]
        return logsumexp(each, axis=0, b=self.shares[:, None])

    def log_evidence(self) -> tuple[float, float]:
        evidence, error = super().log_evidence()
        return evidence - self.analysis.posterior.log_evidence, error
