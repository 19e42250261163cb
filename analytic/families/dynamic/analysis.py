"""A dynamic linear model and its data: where its likelihood peaks, and its posterior."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np
import pandas as pd

from tszoo.analytic.classical.climb import ascend, covariance_root
from tszoo.analytic.classical.estimates import Estimate
from tszoo.analytic.data.arguments import Array, NoExactPosterior, whole
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.families.analysis import Analysis
from tszoo.analytic.families.dynamic.bending import BentSampler
from tszoo.analytic.families.dynamic.coordinates import BOUNDED, REAL, Coordinates
from tszoo.analytic.families.dynamic.peaks import HOPELESS, survey
from tszoo.analytic.families.dynamic.posterior import DynamicPosterior
from tszoo.analytic.families.dynamic.prior import dynamic_prior
from tszoo.analytic.families.mixed_prior import MixedPrior
from tszoo.analytic.gaussian.factor import PERFECT_FIT, Factor
from tszoo.analytic.gaussian.laws import Laws, between, log_laws
from tszoo.analytic.posterior.base import table
from tszoo.analytic.posterior.proposal import Proposal
from tszoo.analytic.process.state_space.filtering import X, Y
from tszoo.analytic.process.state_space.lanes import LANES
from tszoo.analytic.process.state_space.parts import Structure
from tszoo.analytic.process.state_space.problem import Problem

FEWEST = 5
"""Predictions beyond those that β takes. With fewer, v has no posterior variance."""
MOST_ROWS, MOST_WORK = 1_000_000, 2_000_000_000
SPAN = 4.0
"""A stride in u, as wide as a posterior can be there."""


class DynamicAnalysis(Analysis[DynamicPosterior]):
    prior: MixedPrior

    def __init__(
        self, data: Data, structure: Structure, scales: Sequence[float], laws: Laws
    ) -> None:
        data.require_x()
        whole("the length of y, in a dynamic model,", len(data.y), 1, MOST_ROWS)
        self.data, self.structure = data, structure
        self.layout = structure.layout(data.regressors.names if data.regressors else ())
        self.prior = dynamic_prior(structure, self.layout, scales, laws)
        self.orders, shares = (
            structure.orders or [structure.lags],
            ["damping", "discount", "variance_discount"],
        )
        self.regions = {**self.prior.regions}
        for name in self.layout.variables.keys() & shares:
            lower, upper = self.prior.laws[name].support()
            self.regions[name] = between(max(lower.min(), 0), min(upper.max(), 1))._replace(
                ordered=False
            )
        problem = Problem(structure, data.y, data.x)
        self.rows, self.log_scale = len(problem.times), 0.0
        self._require_estimable(problem)
        if structure.variance_discount != 1 and "v" not in laws:
            self._refuse_opening_ties(problem)
        self.starts, widths = self._starts(problem, scales)
        self.coordinates = Coordinates(self.prior, self.starts[0], widths)
        self.problem = problem
        if self.layout.variables.keys() <= {"v", "variance_discount", "beta"}:
            # No parameter moves the states, so the filter can be run once and for all.
            errors, sd = problem.whitened_at_rest
            self.problem = Problem(structure.without_states(), errors[:, -1], errors[:, :-1])
            self.log_scale = float(np.log(sd).sum())

    def _require_estimable(self, problem: Problem) -> None:
        states, slopes = self.structure.states, self.layout.labels_of("beta")
        if problem.work > MOST_WORK:
            raise ValueError(
                f"{len(states)} states over {len(self.data.y):,} steps are too many to filter; "
                "use fewer harmonics, lags or rows"
            )
        if self.rows < FEWEST + len(slopes):
            start = sum(state.diffuse for state in states) + self.structure.lags
            raise ValueError(
                f"too few points: the first {start} only fix where the states start, and "
                f"{FEWEST + len(slopes)} more are needed, but there are {self.rows}. Give more "
                "data or a smaller model"
            )
        errors = problem.whitened_at_rest[0]
        sizes = np.linalg.norm(problem.system.rows[:, [*range(X, X + len(slopes)), Y]], axis=0)
        lost = np.linalg.norm(errors, axis=0) <= 1e-11 * sizes
        if lost[-1]:
            raise ValueError(PERFECT_FIT)
        if problem.unresolved.any() and self.structure.lags:
            raise ValueError(
                "y's lags are collinear, as on a straight line, so their coefficients cannot be "
                "told apart. Give a lower order"
            )
        if problem.unresolved.any():
            names = [state.name for state, vague in zip(states, problem.unresolved) if vague]
            raise ValueError(
                f"the data cannot tell these states apart: {'; '.join(names[:4])}"
                f"{'; ...' * (len(names) > 4)}. One part may repeat another, or some time of the "
                "season is never seen. Drop a part, or use fewer harmonics"
            )
        if lost.any():
            raise ValueError(
                f"the column for {slopes[lost.argmax()]} is redundant: the trend and seasons "
                "already give it. Drop it"
            )
        Factor.of(list(errors.T[:-1]), errors[:, -1], False).require_estimable(slopes, False)
        waited = np.searchsorted(problem.times, problem.first + problem.discounted_from)
        if self.structure.discounts and waited > max(3 * len(states), self.rows / 4):
            raise ValueError(
                "a discount cannot start until the data tell the states apart, which is only at "
                f"{self.data.series.index[problem.first + problem.discounted_from - 1]}. Use "
                "unknown variances, or drop the part or the rows that cause it"
            )

    def _refuse_opening_ties(self, problem: Problem) -> None:
        """As v falls, k errors of zero raise the likelihood like v^(−k/2). The first other error
        lowers it only like v^(nu/2), so from k = nu on there is no posterior.
        """
        kept = self.structure.variance_discount
        kept = max(self.prior.laws[kept].support()[0].item(), 0) if isinstance(kept, str) else kept
        errors = np.abs(problem.whitened_at_rest[0][:, -1])
        sizes = np.maximum.accumulate(np.abs(problem.y))[problem.times - problem.first]
        if (ties := int((errors > 1e-9 * sizes).argmax())) > max(kept / (1 - kept) - 1e-9, 0):
            raise ValueError(
                f"the first {ties} predictions are exact, as when y starts with tied values, so a "
                "variance that drifts would start at zero. Leave out the values before "
                f"{self.data.series.index[problem.times[ties]]}, or give variance_discount=1"
            )

    def _starts(self, problem: Problem, scales: Sequence[float]) -> tuple[Array, Array]:
        """Packed parameters from which to climb, and each one's rough size.

        There can be a peak for each part that might carry the noise, so each gets a turn.
        """
        layout, even = self.layout, problem.at_rest[0].copy()
        variances, slopes = (layout.places(layout.labels_of(*n)) for n in (["v", "w"], ["beta"]))
        even[variances] = np.square(scales) / 10
        even[layout.places(layout.labels_of("damping"))] = 0.9
        even[layout.places(layout.labels_of("phi")[:1])] = 0.5
        for label, (lower, upper) in self.structure.ranges.items():
            even[layout.labels.index(label)] = upper - 0.03 * (upper - lower)
        errors = problem.whitened(even)[0]
        factor = Factor.of(list(errors.T[:-1]), errors[:, -1], False)
        even[variances] *= (ratio := factor.sse / self.rows)
        widths = even.copy()
        even[slopes] = factor.coefficients
        widths[slopes] = SPAN * np.sqrt(self.rows * ratio * (factor.spread**2).sum(axis=1))
        starts = np.tile(even, (len(variances) + 1, 1))
        starts[1:, variances] *= 0.01 + 3 * np.eye(len(variances))
        for label, (lower, upper) in self.structure.ranges.items():
            starts[1, layout.labels.index(label)] = upper - 0.3 * (upper - lower)
        return starts[:9], widths

    def log_likelihood(self, packed: Array) -> Array:
        return self.problem.log_likelihood(packed) - self.log_scale

    def log_joint(self, u: Array, order: int) -> Array:
        packed, density = self.coordinates.locate(u, order)
        with np.errstate(all="ignore"):
            if self.coordinates.given:
                density += log_laws(self.coordinates.given, self.layout.unpack(packed))
            found = density + self.log_likelihood(packed) - np.log(len(self.orders))
        return np.where(np.isfinite(found), found, -np.inf)

    @cached_property
    def peaks(self) -> dict[int, tuple[float, Proposal]]:
        """For each order that is not hopeless, Laplace's log mass, and a first proposal."""
        starts = self.coordinates.of(self.starts)
        if self.coordinates.given:  # which may be at odds with the data
            typical = {
                name: np.median(law.typical(self.layout.variables[name].shape), axis=0)[None]
                for name, law in self.coordinates.given.items()
            }
            packed = self.layout.pack(self.layout.unpack(self.starts[:1]) | typical)
            swaps = np.where(np.eye(len(packed[0])), packed, self.starts[0])
            swaps = swaps[self.layout.places(self.layout.labels_of(*typical))][:8]
            starts = np.vstack([starts, self.coordinates.of(np.vstack([packed, swaps]))])
        kind = self.coordinates.table[:, 1]
        beyond = (kind != REAL) & (starts < -600) | (kind == BOUNDED) & (starts > 30)
        starts = np.where(beyond, 3 * np.sign(starts), starts)
        names = np.array([label.partition("[")[0] for label in self.layout.labels])[
            self.coordinates.places
        ]
        sides = np.char.endswith(names, "discount") * 1 - np.isin(names, ["v", "w"])
        given = starts, np.where(kind == REAL, 1 / SPAN, SPAN), sides, self.rows
        found = {
            order: survey(partial(self.log_joint, order=order), *given) for order in self.orders
        }
        best = max(mass for mass, _ in found.values())
        return {order: each for order, each in found.items() if each[0] > best - HOPELESS}

    def _solve(self) -> DynamicPosterior:
        budget = int(np.clip(2e11 / self.problem.work, 20_000, 200_000))
        samplers = {
            order: BentSampler(partial(self.log_joint, order=order), start, budget)
            for order, (_, start) in self.peaks.items()
        }
        posterior = DynamicPosterior(
            self.prior, self.data, self.rows, self.coordinates, self.log_joint, samplers
        )
        if not np.isfinite(posterior.log_integral):
            raise NoExactPosterior("there is no exact posterior, because the filter overflows")
        return posterior

    @property
    def nuts_work(self) -> int:
        passes = -(-(len(self.coordinates.table) + 1) // LANES)
        return 3 * self.problem.work * passes * len(self.peaks)

    def mle(self) -> Estimate:
        starts, fits = self.coordinates.to_edges(self.starts), []
        for order in self.orders:
            values = partial(self.coordinates.with_edges, order=order)
            top, at = ascend(self._height(values), starts, self.rows / 2, 1e-8)[0]
            fits.append((top, order, at, values))
        top, _, at, values = max(fits, key=lambda each: each[:2])
        steps = np.full(len(at), 0.003 / self.rows**0.5)
        root, moves = covariance_root(self._height(values), at, steps), np.diag(steps)
        slopes = (values(at + moves) - values(at - moves)).T / (2 * steps)
        params, se = values(at[None])[0], np.linalg.norm(slopes @ root, axis=1)
        # An estimate on an edge of its range has no standard error.
        edge = np.abs(np.sin(2 * at)) < 0.01 * np.linalg.norm(root, axis=1)
        se[self.coordinates.places[edge & (self.coordinates.table[:, 1] != REAL)]] = np.nan
        se[self.layout.places(self.layout.discrete)] = np.nan
        index, method = pd.Index(self.layout.labels), "Maximum likelihood, from a diffuse start"
        return Estimate(
            pd.Series(params, index), pd.Series(se, index), float(top), self.rows, len(at), method
        )

    def _height(self, values: Callable[[Array], Array]) -> Callable[[Array], Array]:
        return lambda x: self.log_likelihood(values(x)).clip(-1e100)

    def modes(self) -> pd.DataFrame:
        """A variance's density can be infinite at zero, so the joint mode is that of u."""
        order, (_, proposal) = max(self.peaks.items(), key=lambda each: each[1][0])
        best = self.log_joint(proposal.centres, order).argmax()
        joint = self.coordinates.locate(proposal.centres[[best]], order)[0][0]
        marginal = [self.posterior.marginal(label).mode() for label in self.layout.labels]
        return table(np.column_stack([joint, marginal]), self.layout.labels, ["joint", "marginal"])

    def review(self) -> None:
        """Its default priors are too weak to sit badly with the data."""
