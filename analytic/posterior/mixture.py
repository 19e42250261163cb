"""Exact posteriors.

Fix a *state* (a threshold and delay, a frequency, the errors' coefficients) and each model
is one or more Gaussian regressions. Its posterior is their mixture over the states.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import chdtri, ndtr

from tszoo.analytic.data.arguments import (
    MAX_DRAWS,
    Array,
    Draws,
    Seed,
    generator,
    percent_labels,
    tails,
    warn,
    whole,
    within_memory,
)
from tszoo.analytic.display import Displayed
from tszoo.analytic.gaussian.factor import LOG_2PI, Factor
from tszoo.analytic.gaussian.normal_given_variance import NormalGivenVariance, faint_prior_evidence
from tszoo.analytic.gaussian.normal_inverse_gamma import NormalInverseGamma
from tszoo.analytic.gaussian.priors import RegressionPrior
from tszoo.analytic.gaussian.variance_priors import InverseGamma
from tszoo.analytic.marginals.base import Blurred, Marginal

if TYPE_CHECKING:
    from tszoo.analytic.families.problem import Problem

type Conditional = NormalInverseGamma | NormalGivenVariance

_MOST_COMPONENTS = 2**14


def condition(rows: Factor, prior: RegressionPrior) -> Conditional:
    """The posterior of each regression in a batch."""
    if prior.scaled:
        return NormalInverseGamma(rows, prior)
    return NormalGivenVariance(rows, prior)


def log_evidence(rows: Factor, prior: RegressionPrior) -> Array:
    if (
        prior.scaled
        or len(rows.n) < 200
        or prior.mean.ndim > 1
        or not isinstance(prior.noise, InverseGamma)
    ):
        return condition(rows, prior).log_evidence
    evidence = faint_prior_evidence(rows, prior, prior.noise)
    if (rest := np.flatnonzero(np.isnan(evidence))).size:
        evidence[rest] = condition(rows[rest], prior).log_evidence
    return evidence


def log_likelihood(rows: Factor, beta: Array, v: Array) -> Array:
    return -(rows.n * (LOG_2PI + np.log(v)) + (rows.residuals(beta) ** 2).sum(axis=-1) / v) / 2


def joint_peak(posterior: Conditional) -> tuple[Array, Array, Array]:
    """The joint mode of β and v, and the log of prior × likelihood there."""
    beta, v = posterior.joint_mode()
    return beta, v, log_likelihood(posterior.rows, beta, v) + posterior.prior.log_density(beta, v)


def batch_size(k: int) -> int:
    """How many regressions with k coefficients to hold at once."""
    return min(4096, 500_000 // (k + 1) ** 2)


def warn_if_overwhelmed(posterior: Conditional) -> None:
    """Warn if the prior holds a single regression far from anywhere that its data allow."""
    rows, frame = posterior.rows, posterior.frame()
    if rows.n[0] <= rows.k + 1:
        return
    shortfall = rows.loglik - log_likelihood(rows, frame.centre, np.exp(frame.log_v))
    if 2 * shortfall[0] > chdtri(rows.k + 1, 1e-6):
        warn(
            "the prior overwhelms the data: it holds the posterior where the log-likelihood is "
            f"{shortfall[0]:.3g} below its maximum. A prior is read in the data's own units; "
            "widen it, or use prior=None"
        )


@dataclass(frozen=True, eq=False)
class Block:
    """One regression of a model: its coefficients' labels, its variance's, and their prior."""

    labels: Sequence[str]
    variance: str
    prior: RegressionPrior


@lru_cache(maxsize=256)
def _labels(*labels: str | int) -> pd.Index:
    return pd.Index(labels)


def table(values: Array, index: Sequence[str | int], columns: Sequence[str]) -> pd.DataFrame:
    """A DataFrame; building its two indexes would otherwise cost more than a small posterior."""
    return pd.DataFrame(values, _labels(*index).view(), _labels(*columns).view(), copy=False)


class Posterior(Displayed):
    """An exact posterior: marginals, a summary, the evidence and independent draws."""

    log_evidence: float
    """log p(y). Under the reference prior, taken as exactly 1/v, it cannot give Bayes factors."""
    states: Array
    weights: Array

    def __init__(self, problem: "Problem") -> None:
        self.problem, self.layout = problem, problem.layout
        self._marginals: dict[str, Marginal] = {}

    @abstractmethod
    def given(self, states: Array) -> list[Conditional]:
        """The posterior of each block, given each of the states."""

    def _state_marginal(self, label: str) -> Marginal:
        raise NotImplementedError

    def _draw_states(self, chosen: Array, rng: np.random.Generator) -> tuple[Array, Array, Draws]:
        """For draws in the chosen components: distinct states, each draw's, and their values."""
        return self.states, chosen, {}

    def _state_values(self, component: int) -> dict[str, float]:
        return {}

    def _state_log_density(self, components: Array) -> Array:
        return np.log(self.weights[components])

    def _weigh(self, states: Array, log_weights: Array, lost: float = 1e-12) -> Array:
        """Normalise, dropping the lightest states up to a mass of `lost`. Returns those kept."""
        top = log_weights.max()
        weights = np.exp(log_weights - top)
        self.log_evidence = float(top + np.log(weights.sum()))
        kept = heaviest(weights / weights.sum(), lost)
        self.states, self.weights = states[kept], weights[kept] / weights[kept].sum()
        return kept

    @property
    def labels(self) -> list[str]:
        return list(self.layout.labels)

    @property
    def prior(self) -> str:
        """The prior that was used, in words."""
        return self.problem.prior_text

    @cached_property
    def _mixture(self) -> tuple[Array, Array, list[Conditional]]:
        """The components that stand for all the states, their weights and their posteriors."""
        most = min(
            _MOST_COMPONENTS, 8 * batch_size(max(len(b.labels) for b in self.problem.blocks))
        )
        components, weights = _thin(self.weights, most)
        return components, weights, self.given(self.states[components])

    def marginal(self, label: str) -> Marginal:
        """One parameter's posterior, with SciPy's mean(), std(), pdf, cdf and ppf."""
        if label not in self._marginals:
            self._marginals[label] = self._marginal(label)
        return self._marginals[label]

    def _marginal(self, label: str) -> Marginal:
        for b, block in enumerate(self.problem.blocks):
            if label == block.variance or label in block.labels:
                _, weights, parts = self._mixture
                if label == block.variance:
                    return parts[b].variance(weights)
                return parts[b].coefficient(block.labels.index(label), weights)
        if label in self.layout.labels:
            return self._state_marginal(label)
        if label in self.problem.derived_labels:
            return self._simulated(label)
        raise KeyError(f"there is no parameter {label!r}; the labels are {self.layout.labels}")

    def _simulated(self, label: str) -> Marginal:
        """A function of several parameters has no closed form: use many independent draws."""
        values = self.problem.derived(self.draw(200_000, seed=0))[label]
        if not np.isfinite(values).any():
            raise ValueError(f"{label!r} does not exist for any draw from this posterior")
        edges = np.nanquantile(values, levels := np.r_[0, ndtr(np.linspace(-4, 4, 321)), 1])
        marginal = Blurred(np.diff(levels), edges[:-1], edges[1:])
        squares = (values - np.nanmean(values)) ** 2
        wild = np.nanmax(squares) > 0.1 * np.nansum(squares)  # a ratio whose divisor nears zero
        marginal.moments = (np.nan, np.inf) if wild else (np.nanmean(values), np.nanmean(squares))
        return marginal

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """Each parameter's mean, standard deviation and central interval."""
        ends, labels = tails(prob), self.layout.labels
        values = np.empty((len(labels), 4))
        for row, marginal in zip(values, map(self.marginal, labels)):
            row[0], row[1], row[2:] = marginal.mean(), marginal.std(), marginal._ppf(ends)
        return table(values, labels, ["mean", "sd", *percent_labels(ends)])

    def draw(self, size: int, seed: Seed = None) -> Draws:
        """Independent draws, as an array for each label."""
        size, rng = whole("size", size, 1, MAX_DRAWS), generator(seed)
        within_memory("the draws", size * len(self.layout.labels), "ask for fewer")
        chosen = np.searchsorted(self.weights.cumsum(), rng.random(size))
        states, which, draws = self._draw_states(np.minimum(chosen, len(self.weights) - 1), rng)
        blocks = self.problem.blocks
        draws |= {label: np.empty(size) for b in blocks for label in (*b.labels, b.variance)}
        step = batch_size(max(len(block.labels) for block in blocks))
        for start in range(0, len(states), step):
            mine = np.flatnonzero((which >= start) & (which < start + step))
            for block, part in zip(blocks, self.given(states[start : start + step])):
                beta, v = part.draw(which[mine] - start, rng)
                for label, values in zip((*block.labels, block.variance), (*beta.T, v)):
                    draws[label][mine] = values
        return {label: draws[label] for label in self.layout.labels}

    def modes(self) -> pd.DataFrame:
        """MAP estimates: the `joint` mode of all parameters, and each one's `marginal` mode."""
        components, _, parts = self._mixture
        height = self._state_log_density(components)
        found: Draws = {}
        for block, part in zip(self.problem.blocks, parts):
            beta, v, peak = joint_peak(part)
            height = height + peak - part.log_evidence
            found.update(zip((*block.labels, block.variance), (*beta.T, v)))
        best = int(height.argmax())
        joint = {label: values[best] for label, values in found.items()}
        joint |= self._state_values(components[best])
        values = [[joint[label], self.marginal(label).mode()] for label in self.layout.labels]
        return table(np.array(values), self.layout.labels, ["joint", "marginal"])

    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        title = f"Exact posterior for {self.problem.series.name}, {self.problem.rows_text}"
        return title, self.summary(), [f"Prior: {self.prior}"]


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
