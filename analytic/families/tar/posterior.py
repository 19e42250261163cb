"""The exact posterior of a threshold autoregression, by enumerating its splits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import expit, gammaln, logsumexp

from tszoo.analytic.data.arguments import Array, Draws
from tszoo.analytic.display import Displayed
from tszoo.analytic.gaussian.factor import LOG_2PI, log_det
from tszoo.analytic.gaussian.priors import RegressionPrior
from tszoo.analytic.gaussian.variance_priors import InverseGamma
from tszoo.analytic.marginals.base import Discrete, Marginal, Steps
from tszoo.analytic.posterior.mixture import Block, Conditional, Posterior, condition, log_evidence

if TYPE_CHECKING:
    from tszoo.analytic.families.tar.analysis import TARProblem

LOST = 1e-12
"""The most posterior mass that skipping hopeless splits can lose."""


def by_block(problem: "TARProblem") -> tuple[Array, Array, Array, Array]:
    """For each block and candidate: rows, SSE, log √det X'X, and whether least squares exists."""
    sse, volume, full = problem.splits.least_squares
    n = problem.splits.sizes(problem.splits.candidates[0]).T
    k = np.array([[len(own)] for own in problem.columns])
    if problem.regimes.shared:
        n, sse, volume, k = (np.sum(part, axis=0, keepdims=True) for part in (n, sse, volume, k))
        full = full.all(axis=0, keepdims=True)
    return n, sse, volume, full & (n > k) & (sse > 1e-12 * problem.data.sse)


def estimable(problem: "TARProblem", needs: str) -> Array:
    """Which candidates least squares can fit. A range or threshold that the user gave must."""
    problem.best_sse  # noqa: B018  (refuses a perfect fit)
    good = by_block(problem)[3].all(axis=0)
    if good.all() or (good.any() and (problem.splits.guarded or needs == "least squares")):
        return good
    split = problem.splits.candidates[0][good.argmin()]
    rule = problem.describe(split, problem.splits.gaps(split[None])[0][0])
    raise ValueError(
        f"{needs} needs each regime to hold more rows than coefficients, with no constant lag "
        f"and some noise, and this split does not: {rule}. Choose another threshold or range, or "
        "use the posterior under a proper prior, such as the default"
    )


def _log_evidence(problem: "TARProblem", blocks: Sequence[Block], splits: Array) -> Array:
    if problem.regimes.shared:
        return problem.splits.map(
            lambda part: log_evidence(problem.block_factors(part)[0], blocks[0].prior),
            splits,
            len(blocks[0].labels),
        )
    scores = (partial(log_evidence, prior=block.prior) for block in blocks)
    return np.sum([problem.splits.each(score, splits, j) for j, score in enumerate(scores)], axis=0)


def _ceiling(problem: "TARProblem", blocks: Sequence[Block]) -> Array:
    """An upper bound on each candidate's log evidence, from least squares alone.

    The evidence is at most the maximised likelihood. It is also at most what it would be if
    the coefficients' prior were flat at its own peak height, which is tight when that is weak.
    """
    total = np.zeros(len(problem.splits.candidates[0]))
    for block, n, sse, volume, good in zip(blocks, *by_block(problem)):
        prior, noise, sse = block.prior, block.prior.noise, np.where(good, sse, 1)
        bound = np.where(good, -n / 2 * (LOG_2PI + 1 + np.log(sse / np.maximum(n, 1))), np.inf)
        if isinstance(noise, InverseGamma):
            used = 0 if prior.scaled and not prior.flat else len(block.labels)
            shape = noise.alpha + np.maximum(n - used, 1) / 2
            flat = noise.log_constant + gammaln(shape) - shape * np.log(noise.beta + sse / 2)
            flat += log_det(prior.root) - volume - (n - prior.flat * used) / 2 * LOG_2PI
            bound = np.where(good, flat if prior.flat else np.minimum(bound, flat), bound)
        total += bound
    return total


def weigh_splits(problem: "TARProblem", blocks: Sequence[Block]) -> tuple[Array, Array]:
    """The splits that can matter, and log p(y, split) for each."""
    splits, log_prior = problem.splits.candidates
    problem.best_sse  # noqa: B018  (refuses a perfect fit)
    ceiling = _ceiling(problem, blocks) + log_prior
    if blocks[0].prior.flat:
        ceiling[~estimable(problem, "the reference prior")] = -np.inf
    trial = [int(np.where(ceiling < np.inf, ceiling, -np.inf).argmax())]
    reached = (_log_evidence(problem, blocks, splits[trial]) + log_prior[trial])[0]
    kept = np.flatnonzero(ceiling >= min(reached, ceiling[trial[0]]) + np.log(LOST / len(splits)))
    return splits[kept], _log_evidence(problem, blocks, splits[kept]) + log_prior[kept]


class TARPosterior(Posterior):
    problem: "TARProblem"

    def __init__(self, problem: "TARProblem") -> None:
        super().__init__(problem)
        self._weigh(*weigh_splits(problem, problem.blocks), LOST)

    def given(self, states: Array) -> list[Conditional]:
        parts = zip(self.problem.block_factors(states), self.problem.blocks)
        return [condition(rows, block.prior) for rows, block in parts]

    def _draw_states(self, chosen: Array, rng: np.random.Generator) -> tuple[Array, Array, Draws]:
        distinct, which = np.unique(chosen, return_inverse=True)
        return self.states[distinct], which, self.problem.draw_within(self.states[chosen], rng)

    def _state_marginal(self, label: str) -> Marginal:
        if label == "delay":
            delays = np.array(self.problem.regimes.delays)
            return Discrete(delays, np.bincount(self.states[:, 0], self.weights, len(delays)))
        j = self.layout.labels_of("threshold").index(label)
        alone = (self.states[:, 1] != self.states[:, -1]) | (self.states.shape[1] == 2)
        key = self.states[:, 0].astype(int) * (len(self.problem.rows) + 1) + self.states[:, 1 + j]
        _, first, group = np.unique(2 * key + alone, return_index=True, return_inverse=True)
        lower, upper = (ends[:, j] for ends in self.problem.splits.gaps(self.states[first]))
        weights, alone = np.bincount(group, self.weights), alone[first]
        # Two thresholds in one gap are its order statistics, whose densities are triangles.
        cuts, slices = np.linspace(0, 1, 65), np.arange(1, 128, 2)[:: 2 * j - 1] / 64**2
        edges = lower[~alone, None] + (upper - lower)[~alone, None] * cuts
        return Steps(
            np.r_[weights[alone], np.outer(weights[~alone], slices).ravel()],
            np.r_[lower[alone], edges[:, :-1].ravel()],
            np.r_[upper[alone], edges[:, 1:].ravel()],
        )

    def _state_values(self, component: int) -> dict[str, float]:
        split = self.states[[component]]
        named = self.problem.named(split, np.mean(self.problem.splits.gaps(split), axis=0))
        return {label: values[0] for label, values in named.items()}

    def _state_log_density(self, components: Array) -> Array:
        lower, upper = self.problem.splits.gaps(self.states[components])
        return np.log(
            self.weights[components] / np.where(upper > lower, upper - lower, 1).prod(axis=1)
        )

    def splits(self) -> pd.DataFrame:
        """The joint posterior of delay and threshold: a row for each split, most probable first."""
        order = np.argsort(-self.weights, kind="stable")
        states, regimes = self.states[order], self.problem.regimes
        table = {"delay": np.array(regimes.delays)[states[:, 0]]}
        lower, upper = self.problem.splits.gaps(states)
        for j in range(lower.shape[1]):
            which = f"[{j + 1}]" * (lower.shape[1] > 1)
            table |= {f"lower{which}": lower[:, j], f"upper{which}": upper[:, j]}
        sizes = zip(regimes.names, self.problem.splits.sizes(states).T)
        table |= {f"rows[{name}]": size for name, size in sizes}
        return pd.DataFrame(table | {"probability": self.weights[order]})


@dataclass(frozen=True, repr=False)
class Evidence(Displayed):
    """A threshold model against a linear AR on the same rows, under a prior made for testing."""

    log_evidence_threshold: float
    log_evidence_linear: float
    rows: int
    prior: str
    shared_variance: bool

    @property
    def log_bayes_factor(self) -> float:
        """Positive favours the threshold."""
        return self.log_evidence_threshold - self.log_evidence_linear

    @property
    def probability(self) -> float:
        """The probability of the threshold model, from even odds."""
        return float(expit(self.log_bayes_factor))

    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        winner = "a threshold" if self.log_bayes_factor > 0 else "a linear AR"
        title = f"The evidence favours {winner}: log Bayes factor {self.log_bayes_factor:+.2f}"
        odds = f"P(threshold) = {self.probability:.3f} from even odds, on {self.rows:,} rows"
        scope = (
            "Unequal variances, or outliers, count for it too; variance='shared' tests the mean."
        )
        return title, None, [odds, *[scope] * (not self.shared_variance), f"Prior: {self.prior}"]


def threshold_evidence(problem: "TARProblem") -> Evidence:
    """Every regime, and the linear AR, gets the unit-information prior of the linear fit.

    The model's own prior is not used: the weaker it is, the more it would favour one regime.
    """
    data = problem.data
    priors = [RegressionPrior.unit_information(data.select(own)) for own in problem.columns]
    _, log_joint = weigh_splits(problem, problem.as_blocks(priors))
    linear = log_evidence(data[None], RegressionPrior.unit_information(data))[0]
    prior = (
        "unit information, the same in every regime and in the linear AR: coefficients given v ~ "
        f"N(linear least squares, v·n·(X'X)⁻¹), v ~ IG(0.5, {data.sse / data.n / 2:.3g})"
    )
    if bounds := problem.splits.bounds:
        prior += f", threshold ~ U({bounds.lower:.6g}, {bounds.upper:.6g})"
    return Evidence(
        float(logsumexp(log_joint)), float(linear), int(data.n), prior, problem.regimes.shared
    )
