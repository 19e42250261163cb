"""Weighted draws of every parameter: states by importance sampling, and coefficients given them."""

from collections.abc import Callable
from copy import copy
from functools import partial

import numpy as np
from scipy.special import logsumexp, softmax

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import count, subset, vectors
from tszoo.analytic.families.sinusoid.peaks import PooledPeaks
from tszoo.analytic.families.sinusoid.proposal import WaveProposal
from tszoo.analytic.families.sinusoid.search import Search
from tszoo.analytic.posterior.importance import ImportanceSampler
from tszoo.analytic.posterior.joint_prior import JointPrior
from tszoo.analytic.posterior.simulated import Pool
from tszoo.analytic.posterior.weighted import SPARE, Weights

NEGLIGIBLE = 30
"""A number of waves whose first estimate of the log evidence is so far behind is not sampled."""


class CyclesPosterior(PooledPeaks):
    route = "the importance-sampled posterior"

    def __init__(self, prior: JointPrior, search: Search) -> None:
        super().__init__(prior, search.design.data, search.n)
        self.target, self.states, counts = search.target, search.states, search.states.counts
        self.set_waves(self.states.waves)
        budget = int(np.clip(2e10 / (self.target.regressions.work + 1), 10_000, 100_000))
        proposals = {waves: WaveProposal.of(search, waves) for waves in counts}
        self.log_evidences = logs = {waves: each.log_mass for waves, each in proposals.items()}
        """Given each number of waves. A negligible one has only Laplace's approximation."""
        rng = np.random.default_rng(list(b"waves"))  # a seed that no user would give
        self._samplers, pieces = {}, []
        for waves in sorted(counts, key=lambda waves: -logs[waves]):
            if logs[waves] > max(logs.values()) - NEGLIGIBLE:
                record = _Record(partial(self._completed, waves=waves, rng=rng))
                self._samplers[waves] = found = ImportanceSampler(record, proposals[waves], budget)
                logs[waves] = found.weights.log_mean
                pieces.append((record.last(len(found.points)), found.weights))
        self.log_integral = float(logsumexp(list(logs.values())) - np.log(len(counts)))
        self._shares = softmax([logs[waves] for waves in self._samplers])
        errors = self._shares * [weights.log_mean_error for _, weights in pieces]
        self.log_evidence_error, self.pool = float(np.linalg.norm(errors)), self._pooled(pieces)
        self.accuracy = f"By importance sampling: {self.pool.weights.accuracy(self.pool.worth)}"

    def _pooled(self, pieces: list[tuple[Parameters, Weights]]) -> Pool:
        """Each number of waves has points of its own, whose mean weight is its evidence."""
        logs = np.concatenate([weights.log - np.log(len(weights.log)) for _, weights in pieces])
        return Pool(_joined([draws for draws, _ in pieces]), Weights(logs), self.layout)

    def _sample(self, size: int, rng: np.random.Generator) -> Parameters:
        if SPARE * size <= self.pool.worth:
            return self.pool.resample(size, rng)
        pieces = []
        for (waves, own), share in zip(self._samplers.items(), self._shares):
            sampler, wanted = copy(own), SPARE * share * size + 50
            sampler.log_density = record = _Record(partial(self._completed, waves=waves, rng=rng))
            points, weights = sampler.draw(
                wanted, rng, 3 * wanted * len(own.points) / own.weights.size
            )
            pieces.append((record.last(len(points)), weights))
        return self._pooled(pieces).resample(size, rng)

    def _completed(
        self, u: Array, waves: int, rng: np.random.Generator
    ) -> tuple[Parameters, Array]:
        """With coefficients, and any frequencies that are not in use. Then log p(y, u)."""
        z = rng.standard_normal((len(u), k := len(self.target.prior.mean)))
        found = self.target.over(
            u, waves, lambda at: np.c_[at.normals.at(z[at.rows]), at.log_joint]
        )
        sound = np.isfinite(found).all(axis=1)
        log_joint = np.where(sound, found[:, -1], -np.inf)
        at = np.where(sound, np.arange(len(u)), sound.argmax())  # the rest weigh nothing
        packed = np.zeros((len(u), len(self.layout.labels)))
        packed[:, :k] = found[at, :-1]
        state, room = self.states.named(u[at], waves), self.states.waves.room
        if "frequency" in state:
            own = np.c_[state["frequency"], self.states.spare(len(u), room - waves, rng)]
            state["frequency"] = own.reshape(len(u), *self.layout.variables["frequency"].shape)
        if "waves" in self.layout.variables:
            state["waves"] = np.full(len(u), waves)
        return self.layout.unpack(packed) | state, log_joint

    def log_density(self, parameters: Parameters) -> Array:
        counts, found = self.states.counts, np.empty(count(parameters))
        numbers = parameters.get("waves", np.full(len(found), counts[0]))
        for waves in np.unique(numbers).tolist():
            own = subset(parameters, mine := numbers == waves)
            state = {name: own[name] for name in own.keys() & {"phi", "timescale", "v"}}
            spare = np.zeros(1)
            if "frequency" in own:
                state["frequency"], rest = np.hsplit(vectors(own, "frequency"), [waves])
                spare = self.states.log_spare(rest)
            beta = self.layout.pack(own)[:, : len(self.target.prior.mean)]
            joint = self.target.given(state, waves).log_joint(beta)
            found[mine] = joint + self.target.log_prior(state, waves) + spare
        return found - np.log(len(counts)) - self.log_integral


class _Record:
    """A log density that keeps the draws that it makes on the way, which saves a second pass."""

    def __init__(self, complete: Callable[[Array], tuple[Parameters, Array]]) -> None:
        self.complete, self.draws = complete, list[Parameters]()

    def __call__(self, u: Array) -> Array:
        draws, log_joint = self.complete(u)
        self.draws.append(draws)
        return log_joint

    def last(self, size: int) -> Parameters:
        """And it forgets them all."""
        found, self.draws = subset(_joined(self.draws), np.s_[-size:]), []
        return found


def _joined(pieces: list[Parameters]) -> Parameters:
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
