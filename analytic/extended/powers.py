"""The second route for an unknown Box–Cox power, λ, in any family.

At a known power the family has its own posterior. A few of those, the *rungs*, span the plausible
powers. A draw takes λ from a close guess at its marginal and the rest, θ, from the nearest rung,
and is then weighed by how much better θ does at λ than at the rung's own power.

With ℓ the log-likelihood, the log marginal of λ has the slope E[ℓ′] and the curvature
E[ℓ″] + var(ℓ′) under a rung's posterior (Louis, 1982). Those give the guess, and lead to its peak.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from tszoo.analytic.batches import in_batches
from tszoo.analytic.data.arguments import Array, NoExactPosterior, Parameters, warn, whole
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.layout import Layout, Variable, count, subset
from tszoo.analytic.extended.analysis import Extended
from tszoo.analytic.extended.peaks import ByDraws
from tszoo.analytic.families.analysis import Analysis
from tszoo.analytic.families.mixed_prior import require_fitting
from tszoo.analytic.gaussian.laws import Law, between
from tszoo.analytic.posterior.base import Posterior
from tszoo.analytic.posterior.joint_prior import JointPrior
from tszoo.analytic.posterior.simulated import Pool, Simulated
from tszoo.analytic.process.differences import difference
from tszoo.analytic.process.noise import NORMAL
from tszoo.analytic.process.transformed import Transformed
from tszoo.analytic.process.transforms import POWERS

MOST_ROWS = 100_000
MOST_RUNGS = 100
DEPTH = 9
"""The rungs stop where the log density of λ is this far below its peak."""
_EDGES = np.linspace(*POWERS, 30_001)
_GRID, _WIDTH = (_EDGES[1:] + _EDGES[:-1]) / 2, _EDGES[1] - _EDGES[0]


@dataclass(frozen=True, eq=False, kw_only=True)
class PowerPrior(JointPrior):
    """λ is uniform on its range, but for the weight of any law, and independent of the rest."""

    rest: JointPrior
    law: Law | None

    @property
    def proper(self) -> bool:
        return self.rest.proper

    def _log_weight(self, power: Array) -> Array:
        return self.law.log_density(power) if self.law else np.zeros(len(power))

    @cached_property
    def _log_total(self) -> float:
        return float(logsumexp(self._log_weight(_GRID)) + np.log(_WIDTH))

    def of_power(self, power: Array) -> Array:
        return self._log_weight(power) - self._log_total

    def log_density(self, parameters: Parameters) -> Array:
        return self.rest.log_density(parameters) + self.of_power(parameters["lambda"])

    def draw(self, size: int, rng: np.random.Generator) -> Parameters:
        return self.rest.draw(size, rng) | {
            "lambda": _draw(softmax(self.of_power(_GRID)), size, rng)
        }


def _draw(masses: Array, size: int, rng: np.random.Generator) -> Array:
    return rng.choice(_GRID, size, p=masses) + _WIDTH * rng.uniform(-0.5, 0.5, size)


class Rung(NamedTuple):
    power: float
    analysis: Analysis[Any]
    draws: Parameters
    slope: float
    curvature: float
    reach: float
    """How far λ can move before the weights grow uneven."""
    height: float = 0.0
    """log p(y | power), up to a constant unless there is an evidence."""

    def guess(self, power: Any) -> Any:
        away = power - self.power
        return self.height + away * (self.slope + away * self.curvature / 2)


class Ladder:
    """The `Source` of the draws."""

    name = "the mixture over powers"
    method = "weighing the posteriors at several powers"
    runs: int | None = None
    wanted, most = 3000, 60_000

    def __init__(self, owner: UnknownPower, rungs: list[Rung]) -> None:
        self.owner, self.rungs = owner, rungs
        self.powers, self.heights = np.array([[rung.power, rung.height] for rung in rungs]).T
        self.borders = (self.powers[1:] + self.powers[:-1]) / 2
        each = np.split(_GRID, np.searchsorted(_GRID, self.borders))
        guess = np.concatenate([rung.guess(own) for rung, own in zip(rungs, each)])
        held = (rungs[0].power - rungs[0].reach < _GRID) & (
            rungs[-1].power + rungs[-1].reach > _GRID
        )
        self.masses = softmax(np.where(held, 0.9 * (guess + owner.prior.of_power(_GRID)), -np.inf))

    def _by_rung(self, power: Array) -> list[tuple[Rung, Array]]:
        nearest = np.searchsorted(self.borders, power)
        return [(self.rungs[j], np.flatnonzero(nearest == j)) for j in np.unique(nearest)]

    def _log_guess(self, power: Array) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.masses[np.searchsorted(_EDGES[1:-1], power)] / _WIDTH)

    def draw(self, size: int, rng: np.random.Generator) -> Parameters:
        groups = self._by_rung(power := _draw(self.masses, size, rng))
        each = [rung.analysis.posterior.sample(len(own), rng) for rung, own in groups]
        order = np.argsort(np.concatenate([own for _, own in groups]))
        found = {name: np.concatenate([own[name] for own in each])[order] for name in each[0]}
        return found | {"lambda": power}

    def log_weights(self, parameters: Parameters) -> Array:
        power, owner = parameters["lambda"], self.owner
        found = owner.log_fit(parameters) + owner.prior.of_power(power) - self._log_guess(power)
        for rung, own in self._by_rung(power):
            found[own] += rung.height - owner.log_fit(subset(parameters, own), rung.power)
        return np.where(np.isfinite(found), found, -np.inf)

    def log_density(self, parameters: Parameters) -> Array:
        found = self._log_guess(parameters["lambda"])
        for rung, own in self._by_rung(parameters["lambda"]):
            some, owner = subset(parameters, own), self.owner
            if owner.has_evidence:
                found[own] += rung.analysis.posterior.log_density(some)
            else:  # whose constant differs from rung to rung
                prior = owner.prior.rest.log_density(some)
                found[own] += prior + owner.log_fit(some, rung.power) - rung.height
        return found

    def log_evidence(self) -> tuple[float, float]:
        if not self.owner.has_evidence:
            raise NoExactPosterior("t noise gives no evidence; rank the fits with tz.compare")
        posteriors: list[Posterior] = [rung.analysis.posterior for rung in self.rungs]
        return 0.0, max(each.log_evidence_error for each in posteriors)


class UnknownPower(ByDraws):
    """`at` gives the family's analysis of the data at a known power."""

    method = "Maximum likelihood, with the power"
    nuts_work = 10**12  # each gradient transforms the whole series
    ladder = Ladder

    def __init__(
        self,
        data: Data,
        process: Transformed,
        at: Callable[[float], Analysis[Any]],
        law: Law | None,
    ) -> None:
        whole("the length of y, under transform='boxcox',", len(data.y), 1, MOST_ROWS)
        self.data, self.process, self._at, self.times = data, process, at, process.times(data)
        self._first = first = at(process.f.power)
        self.plain: Any = first.plain if isinstance(first, Extended) else first
        self.anchor = first.given.anchor if isinstance(first, Extended) else None
        self.why_not_nuts = first.why_not_nuts
        self.has_evidence = process.noise == NORMAL
        self.regions = {**self.plain.regions, "lambda": between(*POWERS)}
        layout = Layout([*first.prior.layout.variables.values(), Variable("lambda")])
        require_fitting({"lambda": law} if law else {}, layout, self.regions)
        text = f"{law!r}, {self.regions['lambda'].text}" if law else "U({:g}, {:g})".format(*POWERS)
        self.prior: PowerPrior = PowerPrior(
            layout,
            first.prior.blocks,
            f"{first.prior.text}; lambda ~ {text}",
            rest=first.prior,
            law=law,
        )
        self._log_size = float(replace(process.f, power=2.0).log_slope(data.y[self.times]).sum())

    def log_fit(
        self, parameters: Parameters, power: float | None = None, anchored: bool = True
    ) -> Array:
        """The log-likelihood with any anchor: at each draw's own λ, or else at one power."""
        process, x = self.process, self.data.x
        if power is not None:
            process = Transformed(process.inner, replace(process.f, power=power))
            parameters = {name: own for name, own in parameters.items() if name != "lambda"}
        inner: Any = process.inner

        def of(draws: Array) -> Array:
            f, own = process.at(subset(parameters, draws), x)
            z = f.forward(self.data.y)
            found = inner.one_step(own, z, x, self.times).logpdf(z[..., self.times]).sum(axis=1)
            if self.anchor and anchored:
                u = z - inner.mean(own, np.arange(len(self.data.y)), x)
                w = difference(u, inner.orders.differences, axis=1) / self.anchor
                found -= np.nanmean(w**2, axis=1) / 2
            return found + (np.ravel(f.power) - 1) * self._log_size

        return in_batches(of, np.arange(count(parameters)), 200_000 // len(self.data.y))

    def _log_likelihood(self, parameters: Parameters) -> Array:
        return self.log_fit(parameters, anchored=False)

    def _rung(self, power: float) -> Rung:
        analysis = self._first if power == self.process.f.power else self._at(power)
        draws, step = analysis.posterior.typical(200 if self.has_evidence else 2000), 1e-3
        below, here, above = (self.log_fit(draws, power + move) for move in (-step, 0, step))
        first, second = (above - below) / (2 * step), (above - 2 * here + below) / step**2
        reach = 1 / max(2.5, first.std() / 0.6, second.std() ** 0.5)
        rung = Rung(power, analysis, draws, first.mean(), second.mean() + first.var(), reach)
        if not self.has_evidence:
            return rung
        return rung._replace(height=analysis.posterior.log_evidence + (power - 1) * self._log_size)

    def _next(self, last: Rung, side: int) -> Rung:
        """Without an evidence, two rungs' heights differ as their draws say at the border."""
        rung = self._rung(float(np.clip(last.power + 1.8 * side * last.reach, *POWERS)))
        if self.has_evidence:
            return rung
        border = (last.power + rung.power) / 2
        old, new = (
            logsumexp(self.log_fit(each.draws, border) - self.log_fit(each.draws, each.power))
            for each in (last, rung)
        )
        return rung._replace(height=last.height + old - new)

    def _peak(self) -> Rung:
        rung, lower, upper = self._rung(self.process.f.power), *POWERS
        for _ in range(12):
            guess = rung._replace(curvature=min(rung.curvature, -1)).guess(_GRID)
            allowed = (lower < _GRID) & (upper > _GRID)
            best = _GRID[np.where(allowed, guess + self.prior.of_power(_GRID), -np.inf).argmax()]
            if abs(best - rung.power) < rung.reach:
                break
            lower, upper = (rung.power, upper) if best > rung.power else (lower, rung.power)
            margin = (upper - lower) / 20 * np.array([lower > POWERS[0], -int(upper < POWERS[1])])
            rung = self._rung(float(np.clip(best, *(np.array([lower, upper]) + margin))))
        return rung

    @cached_property
    def _rungs(self) -> list[Rung]:
        """From the peak outward, in order of power."""
        rungs, prior, top = [self._peak()], self.prior.of_power(_GRID), -np.inf
        for side in (-1, 1):
            rungs.reverse()
            while True:
                last = rungs[-1]
                near = (last.guess(_GRID) + prior)[abs(_GRID - last.power) < last.reach + _WIDTH]
                top, edge = max(top, near.max()), last.power + side * last.reach
                if near[min(-side, 0)] < top - DEPTH or not POWERS[0] < edge < POWERS[1]:
                    break
                if len(rungs) == MOST_RUNGS:
                    raise NoExactPosterior(
                        "there is no exact posterior: the other parameters depend too closely on "
                        "the power. Give transform= a number"
                    )
                rungs.append(self._next(last, side))
        return rungs

    def _solve(self) -> Simulated:
        rng = np.random.default_rng(0)
        with np.errstate(all="ignore"):
            source = self.ladder(self, self._rungs)
            pool = Pool.of(source, self.prior.layout, 4096, rng).grown(source, rng)
        posterior = self.plain.simulated(self.prior, len(self.times), source, pool)
        posterior.derived = self.plain.derived
        return posterior

    def review(self) -> None:
        if self.why_no_posterior:
            return
        power = self.posterior.marginal("lambda").median()
        min(self._rungs, key=lambda rung: abs(rung.power - power)).analysis.review()
        if min(power - POWERS[0], POWERS[1] - power) < 0.05:
            warn(f"lambda presses on the end of its range, at {power:.2f}; give transform= a power")
