"""The posterior of a model with a stationary ARMA part, over its partial autocorrelations."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

import numpy as np
from scipy.special import erf, erfinv, logsumexp

from tszoo.analytic.classical.climb import EDGE, climb, covariance_root, from_angles
from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.layout import vectors
from tszoo.analytic.gaussian.conditional import Conditional, condition
from tszoo.analytic.gaussian.factor import Factor
from tszoo.analytic.gaussian.priors import RegressionPrior
from tszoo.analytic.marginals.base import Blurred, Marginal, Steps
from tszoo.analytic.posterior.grid import GridPosterior, refine
from tszoo.analytic.posterior.importance import ImportancePosterior, ImportanceSampler, LogDensity
from tszoo.analytic.posterior.joint_prior import Block, JointPrior
from tszoo.analytic.posterior.mixture import Mixture
from tszoo.analytic.posterior.proposal import Proposal
from tszoo.analytic.process.orders import Orders
from tszoo.analytic.process.whitening import Whitener

MOST_GRIDDED = 2
MOST_WORK = 5e9
"""Roughly the operations, some 5 s, that importance sampling may spend on adapting."""


class ARMAProblem(Protocol):
    """What these need of a `StationaryAnalysis`."""

    data: Data
    whitener: Whitener
    block: Block
    prior: JointPrior
    orders: Orders
    n: int

    @property
    def work(self) -> int: ...
    @property
    def peaks(self) -> list[tuple[Array, Array]]: ...
    def regression(self, pacf: Array) -> tuple[Factor, RegressionPrior, Array]: ...
    def log_joint(self, pacf: Array) -> Array: ...


def from_probits(z: Array) -> Array:
    """(1 + pacf)/2 = Φ(z). A density that is bounded in pacf has normal tails in z."""
    return np.clip(erf(z / np.sqrt(2)), -EDGE, EDGE)


def to_probits(pacf: Array) -> Array:
    return np.sqrt(2) * erfinv(pacf)


def log_slopes(z: Array) -> Array:
    """Of each pacf by its z."""
    return (np.log(2 / np.pi) - z**2) / 2


def _over_angles(log_density: LogDensity, angles: Array) -> Array:
    return log_density(from_angles(angles)) + np.log(np.cos(angles)).sum(axis=1)


def _over_probits(log_density: LogDensity, z: Array) -> Array:
    """With many roots at the unit circle at once there is no mass, and the filter overflows."""
    pacf, density = from_probits(z), np.full(len(z), -np.inf)
    if (usable := np.log1p(-(pacf**2)).sum(axis=1) > -50).any():
        density[usable] = log_density(pacf[usable])
    return density + log_slopes(z).sum(axis=1)


def modes_of(
    log_density: LogDensity, start: Array, orders: Orders, n: int
) -> list[tuple[Array, Array]]:
    """The place and spread of some modes of atanh(pacf), highest first."""

    def density(pacf: Array) -> Array:
        return log_density(pacf) + orders.log_room(pacf)

    spread = partial(covariance_root, lambda x: density(orders.shrunk(np.tanh(x))[0]))
    centres = np.arctanh(climb(density, start, orders, n))
    return [(centre, spread(centre, np.full(len(centre), 1e-2))) for centre in centres]


def _grid(
    log_density: LogDensity, dims: int, tolerance: float, cells: int, ar: Sequence[int] = ()
) -> tuple[Array, Array, Array]:
    """Quadrature cells, over angles, for a log density of one or two partial autocorrelations.

    They are finer where one of those in `ar` nears 1, since a level's far tails come from there.
    """

    def evaluate(angles: Array) -> Array:
        return np.column_stack([_over_angles(log_density, angles), angles[:, list(ar)]])

    def at_root(found: Array, widths: Array) -> Array:
        return 8.0 * (found[:, 1:] + widths[:, list(ar)] > np.pi / 2).any(axis=1)

    return refine(evaluate, np.tile([-np.pi / 2, np.pi / 2], (dims, 1)), cells, tolerance, at_root)


def around(peaks: list[tuple[Array, Array]]) -> Proposal:
    """Over probits: a part for each peak, and one about as wide as the prior."""
    x, spreads = map(np.array, zip(*peaks))
    centres = to_probits(np.tanh(x))
    spreads = spreads * (np.exp(-log_slopes(centres)) / np.cosh(x) ** 2)[..., None]
    broad = Proposal.of(np.zeros_like(x[:1]), 0.6 * np.eye(x.shape[1])[None])
    return Proposal.of(centres, spreads @ spreads.mT).mixed(broad, 0.1)


def _sampler(
    log_density: LogDensity, peaks: list[tuple[Array, Array]], work: int = 1
) -> ImportanceSampler:
    budget = int(np.clip(MOST_WORK / work, 15_000, 200_000))
    return ImportanceSampler(partial(_over_probits, log_density), around(peaks), budget)


def log_integral(log_density: LogDensity, start: Array) -> tuple[float, float]:
    """Of a density of an AR's partial autocorrelations, with its Monte Carlo error."""
    if (p := len(start)) > MOST_GRIDDED:
        weights = _sampler(log_density, modes_of(log_density, start, Orders.ar(p), 100)).weights
        return weights.log_mean, weights.log_mean_error
    _, widths, values = _grid(log_density, p, 1e-9 if p == 1 else 1e-6, 32)
    return float(logsumexp(values + np.log(widths).sum(axis=1))), 0.0


class _OverPacf(Mixture):
    _pacf: Callable[[Array], Array]
    """From the states."""

    def __init__(self, analysis: ARMAProblem) -> None:
        super().__init__(analysis.prior, [analysis.block], analysis.data, analysis.n)
        self.analysis = analysis

    @abstractmethod
    def _at_root(self, components: Array) -> Array:
        """For each component and AR lag, whether it is as near to a unit root as any can be."""

    def given(self, states: Array) -> list[Conditional]:
        return [condition(*self.analysis.regression(self._pacf(states))[:2])]

    def _named(self, states: Array) -> Parameters:
        return self.analysis.orders.named(self._pacf(states))

    def _is_free_level(self, label: str) -> bool:
        """A unit root leaves a level unidentified: its variance diverges, if slowly, there."""
        flat = self.analysis.block.prior.flat
        return label == "intercept" and self.analysis.orders.p > 0 and flat and not self.derived

    def _may_lack_moments(self, label: str) -> bool:
        return self._is_free_level(label) or super()._may_lack_moments(label)

    def _marginal(self, label: str) -> Marginal:
        marginal = super()._marginal(label)
        if self._is_free_level(label):
            components, weights, (part,) = self._mixture
            each = weights * (part.frame().spread[:, 0] ** 2).sum(axis=1)
            if each[self._at_root(components).any(axis=1)].sum() > 1e-3 * marginal.var():
                marginal.moments = marginal.moments[0], np.inf
        return marginal


class OnGrid(_OverPacf, GridPosterior):
    """By quadrature over one or two ARMA coefficients. A state is the angles, asin(pacf)."""

    _pacf = staticmethod(from_angles)

    def __init__(self, analysis: ARMAProblem) -> None:
        super().__init__(analysis)
        orders, dims = analysis.orders, analysis.orders.size
        filtered = len(analysis.whitener.rows().filtered)
        tolerance = {1: (1e-9, 1e-7), 2: (1e-5, 1e-4)}[dims][filtered > 20]
        # A long series has a sharp peak, which few cells find; those near an MA unit root are slow.
        cells = 12 if filtered * (orders.p + orders.q) > 4000 else 128 // dims**2
        ar = np.flatnonzero(orders.is_ar).tolist() * (dims > 1)
        self._lay(*_grid(analysis.log_joint, dims, tolerance, cells, ar))

    def locate(self, parameters: Parameters) -> Array:
        return np.arcsin(self.analysis.orders.pacf_of(parameters))

    def _at_root(self, components: Array) -> Array:
        return (self.states + self.widths)[components][:, self.analysis.orders.is_ar] > np.pi / 2

    def _draw_within(self, lower: Array, upper: Array, rng: np.random.Generator) -> Array:
        """Uniform in pacf. In angles the density falls to zero across a cell at a unit root."""
        return np.arcsin(rng.uniform(*np.sort(np.sin([lower, upper]), axis=0)))

    def _log_joint(self, states: Array) -> Array:
        return _over_angles(self.analysis.log_joint, states)

    def _state_marginal(self, label: str) -> Marginal:
        def at(moves: Array) -> Array:
            named = self._named(self.states + moves * self.widths)
            return vectors(named, *named)[:, self.layout.labels_of(*named).index(label)]

        axes = np.eye(self.states.shape[1]) / 2
        ends = [(at(-axis), at(axis)) for axis in axes]
        moving = [pair for pair in ends if (pair[0] != pair[1]).any()]
        centre = at(axes[0] * 0)
        if len(moving) == 1:
            lower, upper = np.sort(moving[0], axis=0)
        else:  # a slanted cell: the interval with the same variance
            half = np.hypot(*(ahead - behind for behind, ahead in moving)) / 2
            lower, upper = centre - half, centre + half
        marginal = (Steps if len(axes) == 1 else Blurred)(self.weights, lower, upper, smooth=True)
        mean = float(self.weights @ centre)
        marginal.moments = mean, float(self.weights @ (centre - mean) ** 2)
        return marginal


class Sampled(_OverPacf, ImportancePosterior):
    """By importance sampling over more. A state is their probits."""

    _pacf = staticmethod(from_probits)

    def __init__(self, analysis: ARMAProblem) -> None:
        super().__init__(analysis)
        work = analysis.work // 2 + 10 * analysis.orders.size**3
        self._lay(_sampler(analysis.log_joint, analysis.peaks, work))

    def locate(self, parameters: Parameters) -> Array:
        return to_probits(self.analysis.orders.pacf_of(parameters))

    def _at_root(self, components: Array) -> Array:
        orders, pacf = self.analysis.orders, self._pacf(self.states[components])
        ar = [each.true_pacf(own) for each, own in orders.split(pacf) if each.sign > 0]
        return np.hstack(ar) > 1 - 0.05 / self.analysis.n

    def log_state_density(self, parameters: Parameters) -> Array:
        inside = np.isfinite(pacf := self.analysis.orders.pacf_of(parameters)).all(axis=1)
        pacf, analysis = np.nan_to_num(pacf), self.analysis
        jacobian = analysis.orders.log_jacobian(pacf)
        density = analysis.log_joint(pacf) - jacobian - self._sampler.weights.log_mean
        return np.where(inside, density, -np.inf)
