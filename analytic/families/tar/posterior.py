"""The exact posterior of a threshold autoregression, by enumerating its splits."""

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import vectors
from tszoo.analytic.families.tar.splits import Splits
from tszoo.analytic.families.tar.weights import weigh_splits
from tszoo.analytic.gaussian.conditional import Conditional, condition
from tszoo.analytic.marginals.base import Discrete, Marginal, Steps
from tszoo.analytic.posterior.base import Posterior
from tszoo.analytic.posterior.joint_prior import JointPrior
from tszoo.analytic.posterior.mixture import Mixture
from tszoo.analytic.posterior.simulated import Pool, Simulated, Source


class SplitPosterior(Posterior):
    """What any posterior of a TAR says of its splits, which are its `states`."""

    search: Splits
    states: Array
    weights: Array

    def splits(self) -> pd.DataFrame:
        """The joint posterior of delay and threshold: a row for each split, most probable first."""
        order = np.argsort(-self.weights, kind="stable")
        states, regimes = self.states[order], self.search.regimes
        table = {"delay": np.array(regimes.delays)[states[:, 0]]}
        lower, upper = self.search.gaps(states)
        for j in range(lower.shape[1]):
            which = f"[{j + 1}]" * (lower.shape[1] > 1)
            table |= {f"lower{which}": lower[:, j], f"upper{which}": upper[:, j]}
        sizes = zip(regimes.names, self.search.sizes(states).T)
        table |= {f"rows[{name}]": size for name, size in sizes}
        return pd.DataFrame(table | {"probability": self.weights[order]})

    @property
    def likeliest(self) -> tuple[Array, Array]:
        """The most probable split, and the middle of its thresholds' gaps."""
        split = self.states[[self.weights.argmax()]]
        return split[0], np.mean(self.search.gaps(split), axis=0)[0]

    def rule(self) -> str:
        text = self.search.describe(*self.likeliest)
        certain = len(self.search.candidates[0]) == 1
        return text if certain else f"{text}; this split has probability {self.weights.max():.2f}"

    def regime_probabilities(self) -> pd.DataFrame:
        sample, n = self.search.sample, self.search.n
        at_or_below = np.zeros((n, self.states.shape[1] - 1))
        for delay, order in enumerate(self.search.order):
            mine = self.states[:, 0] == delay
            for j, cuts in enumerate(self.states[mine, 1:].T):
                mass = np.bincount(cuts, self.weights[mine], n + 1)
                at_or_below[order, j] += mass[::-1].cumsum()[::-1][1:]
        chances = np.clip(np.diff(at_or_below, axis=1, prepend=0, append=1), 0, 1)
        return pd.DataFrame(
            chances, sample.data.series.index[sample.times], list(sample.regimes.names)
        )


class SimulatedTAR(Simulated, SplitPosterior):
    def __init__(
        self, search: Splits, prior: JointPrior, rows: int, source: Source, pool: Pool
    ) -> None:
        super().__init__(prior, search.sample.data, rows, source, pool)
        splits, at = np.unique(search.locate(pool.draws), axis=0, return_inverse=True)
        self.search, self.states, self.weights = search, splits, np.bincount(at, pool.weights.share)


class TARPosterior(Mixture, SplitPosterior):
    def __init__(self, search: Splits, prior: JointPrior) -> None:
        super().__init__(prior, prior.blocks, search.sample.data, search.n)
        self.search = search
        self._weigh(*weigh_splits(search, prior.blocks))

    def given(self, states: Array) -> list[Conditional]:
        parts = zip(self.search.block_factors(states), self.blocks)
        return [condition(factor, block.prior) for factor, block in parts]

    def locate(self, parameters: Parameters) -> Array:
        return self.search.locate(parameters)

    def log_state_density(self, parameters: Parameters) -> Array:
        found = self.search.find(self.locate(parameters), self.states)
        held = found >= 0
        if bounds := self.search.bounds:
            cuts = vectors(parameters, "threshold")
            held &= (np.diff(cuts, prepend=bounds.lower, append=bounds.upper) >= 0).all(axis=1)
        within = self.search.log_within(self.states[found], parameters)
        return np.where(held, np.log(self.weights[found]) + within, -np.inf)

    def _draw_states(
        self, chosen: Array, rng: np.random.Generator
    ) -> tuple[Array, Array, Parameters]:
        distinct, which = np.unique(chosen, return_inverse=True)
        return self.states[distinct], which, self.search.draw_within(self.states[chosen], rng)

    def _centres(self, components: Array) -> tuple[Parameters, Array]:
        splits = self.states[components]
        middles = np.mean(self.search.gaps(splits), axis=0)
        return self.search.named(splits, middles), self.search.log_volume(splits)

    def _state_marginal(self, label: str) -> Marginal:
        if label == "delay":
            delays = np.array(self.search.regimes.delays)
            return Discrete(delays, np.bincount(self.states[:, 0], self.weights, len(delays)))
        j = self.layout.labels_of("threshold").index(label)
        alone = (self.states[:, 1] != self.states[:, -1]) | (self.states.shape[1] == 2)
        key = self.states[:, 0].astype(int) * (self.search.n + 1) + self.states[:, 1 + j]
        _, first, group = np.unique(2 * key + alone, return_index=True, return_inverse=True)
        lower, upper = (ends[:, j] for ends in self.search.gaps(self.states[first]))
        weights, alone = np.bincount(group, self.weights), alone[first]
        # Two thresholds in one gap are its order statistics, whose densities are triangles.
        cuts, slices = np.linspace(0, 1, 65), np.arange(1, 128, 2)[:: 2 * j - 1] / 64**2
        edges = lower[~alone, None] + (upper - lower)[~alone, None] * cuts
        return Steps(
            np.r_[weights[alone], np.outer(weights[~alone], slices).ravel()],
            np.r_[lower[alone], edges[:, :-1].ravel()],
            np.r_[upper[alone], edges[:, 1:].ravel()],
        )
