"""Exact posteriors.

Fix a *state* (a threshold and delay, a frequency, the errors' coefficients) and each model
is one or more Gaussian regressions. Its posterior is their mixture over the states.
"""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr

from tszoo.analytic.data.arguments import (
    MAX_DRAWS,
    Array,
    Draws,
    Parameters,
    Seed,
    generator,
    percent_labels,
    tails,
    whole,
    within_memory,
)
from tszoo.analytic.data.layout import count
from tszoo.analytic.display import Displayed
from tszoo.analytic.gaussian.conditional import Conditional, batch_size, joint_peak
from tszoo.analytic.marginals.base import Blurred, Marginal
from tszoo.analytic.posterior.joint_prior import Block, JointPrior

PRUNED = 1e-12
"""The most posterior mass that dropping hopeless states can lose."""
_MOST_COMPONENTS = 2**14


@lru_cache(maxsize=256)
def _labels(*labels: str | int) -> pd.Index:
    return pd.Index(labels)


def table(values: Array, index: Sequence[str | int], columns: Sequence[str]) -> pd.DataFrame:
    """A DataFrame; building its two indexes would otherwise cost more than a small posterior."""
    return pd.DataFrame(values, _labels(*index).view(), _labels(*columns).view(), copy=False)


class Ratio(NamedTuple):
    """A function of the parameters, NaN where it does not exist, and the divisor within it."""

    value: Callable[[Parameters], Array]
    divisor: Callable[[Parameters], Array]

    def missing_moments(self, draws: Parameters) -> tuple[float, float] | None:
        """It has neither a mean nor a variance, unless its divisor keeps well away from zero."""
        divisor = self.divisor(draws)
        return None if divisor.min() > 0.2 * abs(divisor.mean()) else (np.nan, np.inf)


class Posterior(Displayed):
    """An exact posterior: marginals, a summary, the evidence and independent draws."""

    log_evidence: float
    """log p(y). Under the reference prior, taken as exactly 1/v, it cannot give Bayes factors."""
    states: Array
    weights: Array
    derived: Mapping[str, Ratio] = {}
    """Functions of the parameters that have marginals too."""

    def __init__(self, prior: JointPrior, blocks: Sequence[Block], subject: str) -> None:
        self.layout, self.blocks, self._subject = prior.layout, blocks, subject
        self.prior = prior.text
        """The prior that was used, in words."""
        self._marginals: dict[str, Marginal] = {}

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
        self.log_evidence = float(top + np.log(weights.sum()))
        kept = heaviest(weights / weights.sum(), PRUNED)
        self.states, self.weights = states[kept], weights[kept] / weights[kept].sum()
        return kept

    @property
    def labels(self) -> list[str]:
        return list(self.layout.labels)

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

    def marginal(self, label: str) -> Marginal:
        """One parameter's posterior, with SciPy's mean(), std(), pdf, cdf and ppf."""
        if label not in self._marginals:
            self._marginals[label] = self._marginal(label)
        return self._marginals[label]

    def _marginal(self, label: str) -> Marginal:
        if label in self.derived:
            return self._simulated(label)
        if label not in self.layout.labels:
            raise KeyError(f"there is no parameter {label!r}; the labels are {self.layout.labels}")
        place = self.layout.labels.index(label)
        for b, (coefficients, variance, _) in enumerate(self.blocks):
            if place == variance or place in (own := coefficients.tolist()):
                _, weights, parts = self._mixture
                if place == variance:
                    return parts[b].variance(weights)
                return parts[b].coefficient(own.index(place), weights)
        return self._state_marginal(label)

    def _simulated(self, label: str) -> Marginal:
        """A function of several parameters has no closed form: use many independent draws."""
        values = self.derived[label].value(self.sample(200_000, np.random.default_rng(0)))
        if not np.isfinite(values).any():
            raise ValueError(f"{label!r} does not exist for any draw from this posterior")
        edges = np.nanquantile(values, levels := np.r_[0, ndtr(np.linspace(-4, 4, 321)), 1])
        marginal = Blurred(np.diff(levels), edges[:-1], edges[1:])
        marginal.moments = self.missing_moments(label) or (np.nanmean(values), np.nanvar(values))
        return marginal

    def missing_moments(self, label: str) -> tuple[float, float] | None:
        """The mean and variance, if either is infinite or undefined. Draws cannot show that."""
        if label in self.derived:
            return self.derived[label].missing_moments(self._some_draws)
        if not self._may_lack_moments(label):  # which saves building the marginal
            return None
        moments = self.marginal(label).moments
        return None if np.isfinite(moments).all() else moments

    @cached_property
    def _some_draws(self) -> Parameters:
        return self.sample(4000, np.random.default_rng(0))

    def _may_lack_moments(self, label: str) -> bool:
        place = self.layout.labels.index(label)
        return any(
            part.tail.min() <= 2 and (place == v or (prior.scaled and place in own))
            for (own, v, prior), part in zip(self.blocks, self._mixture[2])
        )

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """Each parameter's mean, standard deviation and central interval."""
        ends, labels = tails(prob), self.layout.labels
        values = np.empty((len(labels), 4))
        for row, marginal in zip(values, map(self.marginal, labels)):
            row[0], row[1], row[2:] = marginal.mean(), marginal.std(), marginal._ppf(ends)
        return table(values, labels, ["mean", "sd", *percent_labels(ends)])

    def draw(self, size: int, seed: Seed = None) -> Draws:
        """Independent draws, as an array for each label."""
        return self.layout.by_label(self.sample(whole("size", size, 1, MAX_DRAWS), generator(seed)))

    def sample(self, size: int, rng: np.random.Generator) -> Parameters:
        """Independent draws, by variable."""
        within_memory("the draws", size * len(self.layout.labels), "ask for fewer")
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

    def logpdf(self, point: Mapping[str, ArrayLike]) -> Array:
        """The joint log density of all the parameters, given by label."""
        packed = np.stack(np.broadcast_arrays(*(point[label] for label in self.labels)), axis=-1)
        at = self.layout.unpack(packed.reshape(-1, packed.shape[-1]))
        total = self.log_state_density(at) + self.log_conditional_density(at)
        return total.reshape(packed.shape[:-1])[()]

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

    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        discrete = {label: self.marginal(label) for label in self.layout.discrete}
        notes = [
            *(each.describe(label) for label, each in discrete.items()),
            f"Prior: {self.prior}",
        ]
        return f"Exact posterior for {self._subject}", self.summary().drop(list(discrete)), notes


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
