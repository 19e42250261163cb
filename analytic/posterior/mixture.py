"""Posteriors that are mixtures over states.

Fix a *state* (a threshold and delay, a frequency, the errors' coefficients) and each model
is one or more Gaussian regressions. Its posterior is their mixture over the states.
"""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import (
    Array,
    Parameters,
)
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.layout import count
from tszoo.analytic.gaussian.conditional import Conditional, batch_size, joint_peak
from tszoo.analytic.marginals.base import Marginal
from tszoo.analytic.posterior.base import Posterior, table
from tszoo.analytic.posterior.joint_prior import Block, JointPrior

PRUNED = 1e-12
"""The most posterior mass that dropping hopeless states can lose."""
_MOST_COMPONENTS = 2**14


class Mixture(Posterior):
    """Its `states` have `weights`, and given a state each of its `blocks` is a regression."""

    states: Array
    weights: Array
    nested = True

    def __init__(self, prior: JointPrior, blocks: Sequence[Block], data: Data, rows: int) -> None:
        super().__init__(prior, data, rows)
        self.blocks = blocks

    @abstractmethod
    def given(self, states: Array) -> list[Conditional]:
        """The posterior of each block, given each of the states."""

    @abstractmethod
    def locate(self, parameters: Parameters) -> Array:
        """The state of each draw."""

    @abstractmethod
    def log_state_density(self, parameters: Parameters) -> Array:
        """Of the parameters that make up the state, by the weights held; −∞ where none is."""

    def _state_marginal(self, label: str) -> Marginal:
        raise NotImplementedError

    def _draw_states(
        self, chosen: Array, rng: np.random.Generator
    ) -> tuple[Array, Array, Parameters]:
        """For draws in the chosen components: distinct states, each draw's, and their values."""
        return self.states, chosen, {}

    def _centres(self, components: Array) -> tuple[Parameters, Array]:
        """The state's parameters in the middle of some components, and the log volume of each."""
        return {}, np.zeros(len(components))

    def _weigh(self, states: Array, log_weights: Array) -> Array:
        """Normalise, and drop the lightest states. Returns the places of those kept."""
        top = log_weights.max()
        weights = np.exp(log_weights - top)
        self.log_integral = float(top + np.log(weights.sum()))
        kept = heaviest(weights / weights.sum(), PRUNED)
        self.states, self.weights = states[kept], weights[kept] / weights[kept].sum()
        return kept

    @property
    def state_variables(self) -> list[str]:
        return list(self._centres(np.zeros(1, dtype=int))[0])

    @property
    def _batch_size(self) -> int:
        return batch_size(max(len(block.coefficients) for block in self.blocks))

    @cached_property
    def _mixture(self) -> tuple[Array, Array, list[Conditional]]:
        """The components that stand for all the states, their weights and their posteriors."""
        components, weights = _thin(self.weights, min(_MOST_COMPONENTS, 8 * self._batch_size))
        return components, weights, self.given(self.states[components])

    def _marginal(self, label: str) -> Marginal:
        place = self.layout.labels.index(label)
        for b, (coefficients, variance, _) in enumerate(self.blocks):
            if place == variance or place in (own := coefficients.tolist()):
                _, weights, parts = self._mixture
                if place == variance:
                    return parts[b].variance(weights)
                return parts[b].coefficient(own.index(place), weights)
        return self._state_marginal(label)

    def _may_lack_moments(self, label: str) -> bool:
        place = self.layout.labels.index(label)
        return any(
            part.tail.min() <= 2 and (place == v or (prior.scaled and place in own))
            for (own, v, prior), part in zip(self.blocks, self._mixture[2])
        )

    def _sample(self, size: int, rng: np.random.Generator) -> Parameters:
        chosen = np.searchsorted(self.weights.cumsum(), rng.random(size))
        states, which, named = self._draw_states(np.minimum(chosen, len(self.weights) - 1), rng)
        return self._draw_blocks(states, which, rng) | named

    def complete(self, state: Parameters, rng: np.random.Generator) -> Parameters:
        """Some values of the state's parameters, each with a draw of the rest given it."""
        return self._draw_blocks(self.locate(state), np.arange(count(state)), rng) | state

    def _draw_blocks(self, states: Array, which: Array, rng: np.random.Generator) -> Parameters:
        packed, step = np.zeros((len(which), len(self.layout.labels))), self._batch_size
        for start in range(0, len(states), step):
            mine = np.flatnonzero((which >= start) & (which < start + step))
            for (own, v, _), part in zip(self.blocks, self.given(states[start : start + step])):
                packed[np.ix_(mine, own)], packed[mine, v] = part.draw(which[mine] - start, rng)
        return self.layout.unpack(packed)

    def log_conditional_density(self, parameters: Parameters) -> Array:
        """Of the coefficients and variances, given the state."""
        packed, parts = self.layout.pack(parameters), self.given(self.locate(parameters))
        blocks = zip(self.blocks, parts)
        return np.sum(
            [part.log_density(packed[:, own], packed[:, v]) for (own, v, _), part in blocks], 0
        )

    def log_density(self, parameters: Parameters) -> Array:
        return self.log_state_density(parameters) + self.log_conditional_density(parameters)

    def modes(self) -> pd.DataFrame:
        """MAP estimates: the `joint` mode of all parameters, and each one's `marginal` mode."""
        components, _, parts = self._mixture
        named, log_volume = self._centres(components)
        height = np.log(self.weights[components]) - log_volume
        packed = np.zeros((len(components), len(self.layout.labels)))
        for (own, v, _), part in zip(self.blocks, parts):
            packed[:, own], packed[:, v], peak = joint_peak(part)
            height += peak - part.log_evidence
        joint = self.layout.pack(self.layout.unpack(packed) | named)[height.argmax()]
        marginal = [self.marginal(label).mode() for label in self.labels]
        return table(np.column_stack([joint, marginal]), self.labels, ["joint", "marginal"])


def heaviest(weights: Array, lost: float) -> Array:
    """The places, in order, that remain once the lightest are dropped up to a mass of `lost`."""
    ordered = np.sort(weights)
    return np.flatnonzero(weights >= ordered[np.searchsorted(ordered.cumsum(), lost, "right")])


def _thin(weights: Array, most: int) -> tuple[Array, Array]:
    """About `most` components: the heavy ones as they are, and one for each run of light ones."""
    if len(weights) <= most:
        return np.arange(len(weights)), weights
    heavy = weights > 2 / most
    light = np.flatnonzero(~heavy)
    ladder = weights[light].cumsum()
    runs = most - int(heavy.sum())
    picks = light[np.searchsorted(ladder, (np.arange(runs) + 0.5) / runs * ladder[-1])]
    thinned = weights * heavy + np.bincount(picks, minlength=len(weights)) * ladder[-1] / runs
    return np.flatnonzero(thinned), thinned[thinned > 0]
