"""The audit: every other form of a model must have the density of its PyMC declaration.

NUTS on a fast form and the exact posterior share their sufficient statistics, so they could agree
and both be wrong. The declaration shares nothing with either. Two log densities describe the same
posterior just if they differ by a constant, and a few points are enough to see that they do not.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import Layout, count, spaced, subset
from tszoo.analytic.posterior.base import Posterior
from tszoo.analytic.posterior.mixture import Mixture
from tszoo.models.backend import loading_pymc
from tszoo.models.base import Bound
from tszoo.prediction import pointwise

if TYPE_CHECKING:
    from tszoo.models.declared import Declaration

TOLERANCE = 1e-3
"""On a log density, beyond what rounding explains."""
MOST_DROPPED = 1e-5
"""The posterior mass near any one state that the exact posterior may have left out."""
POINTS = 8
MOST_ROWS, MOST_VALUES, MOST_WORK = 200_000, 20_000_000, 50_000_000
"""A declaration holds several copies of its columns, so a larger problem is audited on a part."""


@dataclass(frozen=True)
class Probes:
    """A compiled fast form's log density at a few points, noted while it was at hand."""

    points: tuple[tuple[float, ...], ...]
    log_density: tuple[float, ...]
    rounding: tuple[float, ...]


@dataclass
class Audit:
    spreads: dict[str, float] = field(default_factory=dict)
    """For each route compared, the range of its log density less the declaration's."""
    failures: list[str] = field(default_factory=list)
    rows: int | None = None
    """How many of the first rows it covers, if not all."""

    def record(self, route: str, gaps: Array, rounding: Array | float) -> None:
        self.spreads[route] = spread = float(np.ptp(gaps))
        if not (gaps - rounding).max() - (gaps + rounding).min() < TOLERANCE:
            self.failures.append(
                f"{route} is not the declared model's: its log density is off by {spread:.3g}"
            )

    def __str__(self) -> str:
        found = ", ".join(f"{route} {spread:.0e}" for route, spread in self.spreads.items())
        part = f", on the first {self.rows:,} rows" if self.rows else ""
        return (
            f"Audit against the PyMC declaration{part}, in log density: {found or 'not possible'}."
        )


@loading_pymc()
def audit(bound: Bound, layout: Layout, draws: Parameters, probes: Probes | None) -> Audit:
    """Compare the process, the exact posterior and the fast form, where the fit has them."""
    from tszoo.models.declared import Declaration

    result, draws, rng = Audit(), spaced(draws, POINTS), np.random.default_rng(0)
    rows = min(MOST_VALUES // len(layout.labels), MOST_WORK // bound.process.state_size**2)
    if len(bound.data.y) > (rows := min(MOST_ROWS, max(rows, 8 * bound.process.state_size))):
        with suppress(ValueError):  # if the part cannot be fitted, the whole must be audited
            part = Bound(bound.model, bound.resolved, bound.data.head(rows))
            draws = part.posterior.sample(POINTS, rng) if part.posterior else draws
            bound, result.rows, probes = part, rows, None
    with np.errstate(all="ignore"):
        try:
            declared = Declaration(bound.build(literal=True))
            joint, likelihood = declared.log_densities(draws)
        except Exception as error:  # a user's declaration can raise anything
            return Audit(failures=[f"the declaration cannot be evaluated: {error!r}"])
        if not np.isfinite(joint).all():
            return Audit(failures=["the declaration rules out some of the draws"])
        rounding = _rounding(declared, draws, joint, rng)

        try:
            predicted = pointwise(bound, draws, bound.times).sum(axis=1)
            result.record("the process", np.r_[0, predicted - likelihood], rounding)  # no constant
        except Exception as error:
            result.failures.append(f"the process cannot be evaluated: {error!r}")
        if posterior := bound.posterior:
            _audit_posterior(result, declared, posterior, draws, joint, rounding, rng)
        if probes is not None:
            found = declared.log_densities(layout.unpack(np.array(probes.points)))[0]
            gaps, slack = found - probes.log_density, rounding + np.array(probes.rounding)
            if (
                allowed := found > -np.inf
            ).any():  # the draws have been seen to keep to the support
                result.record("the fast form", gaps[allowed], slack[allowed])
    return result


def _rounding(
    declared: Declaration, draws: Parameters, joint: Array, rng: np.random.Generator
) -> float:
    """How far the log density moves with the parameters' last digits, as at a very high level."""
    nudged = {
        name: values * (1 + 1e-15 * rng.standard_normal(values.shape))
        if values.dtype.kind == "f"
        else values
        for name, values in draws.items()
    }
    moves = np.abs(declared.log_densities(nudged)[0] - joint)
    return float(10 * np.median(moves) + 1e-11 * np.abs(joint).max())


def _audit_posterior(
    result: Audit,
    declared: Declaration,
    posterior: Posterior,
    draws: Parameters,
    joint: Array,
    rounding: float,
    rng: np.random.Generator,
) -> None:
    """Draws show only the states that the posterior holds, so it is also tried at others."""
    route, gaps = posterior.route, joint - posterior.log_density(draws)
    if not isinstance(posterior, Mixture) or not (names := posterior.state_variables):
        return result.record(route, gaps, rounding)
    states, log_volume = _other_states(declared, {name: draws[name] for name in names}, rng)
    log_state = posterior.log_state_density(states)
    filler = subset(draws, np.zeros(count(states), dtype=int))
    allowed = declared.log_densities(filler | states)[0] > -np.inf
    if (log_state[~allowed] > -np.inf).any():
        result.failures.append(
            f"{route} holds a {' and '.join(names)} that the declaration rules out"
        )

    # The declaration's density of a state alone is its joint density over that of the rest.
    points = posterior.complete(subset(states, allowed), rng)
    alone = declared.log_densities(points)[0] - posterior.log_conditional_density(points)
    held = log_state[allowed] > -np.inf
    result.record(route, np.r_[gaps, (alone - log_state[allowed])[held]], rounding)
    dropped = np.exp(alone - np.median(gaps) + log_volume[allowed])[~held]
    if (dropped > MOST_DROPPED).any():
        result.failures.append(
            f"{route} leaves out a {' and '.join(names)} to which the declaration gives real mass"
        )


def _other_states(
    declared: Declaration, drawn: Parameters, rng: np.random.Generator
) -> tuple[Parameters, Array]:
    """States from the prior and from the draws' flanks, with the volume that each stands for."""
    states, log_volume = declared.draw(list(drawn), 2 * POINTS, rng), np.zeros(4 * POINTS)
    for name, values in drawn.items():
        flanks = values[rng.integers(len(values), size=2 * POINTS)]
        if values.dtype.kind == "f":
            wide, narrow = states[name].std(axis=0), values.std(axis=0)
            flanks = flanks + 3 * narrow * rng.standard_cauchy(flanks.shape)
            log_volume += np.repeat([np.log(wide).sum(), np.log(narrow).sum()], 2 * POINTS)
        states[name] = np.concatenate([states[name], flanks])
    return states, log_volume
