"""A dynamic linear model and its data: where its likelihood peaks, and its posterior."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np
import pandas as pd

from tszoo.analytic.classical.climb import ascend, covariance_root
from tszoo.analytic.classical.estimates import Estimate
from tszoo.analytic.data.arguments import Array, NoExactPosterior
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.families.analysis import Analysis
from tszoo.analytic.families.dynamic.bending import BentSampler
from tszoo.analytic.families.dynamic.coordinates import BOUNDED, REAL, Coordinates
from tszoo.analytic.families.dynamic.limits import opening_ties, require_estimable, within_limits
from tszoo.analytic.families.dynamic.peaks import HOPELESS, survey
from tszoo.analytic.families.dynamic.posterior import DynamicPosterior
from tszoo.analytic.families.dynamic.prior import dynamic_prior
from tszoo.analytic.families.mixed_prior import MixedPrior
from tszoo.analytic.gaussian.factor import Factor
from tszoo.analytic.gaussian.laws import Laws, between, log_laws
from tszoo.analytic.posterior.base import table
from tszoo.analytic.posterior.proposal import Proposal
from tszoo.analytic.process.state_space.lanes import LANES
from tszoo.analytic.process.state_space.parts import Structure
from tszoo.analytic.process.state_space.problem import Problem
from tszoo.analytic.process.state_space.unmoved import is_unmoved, of_errors

SPAN = 4.0
"""A stride in u, as wide as a posterior can be there."""


class DynamicAnalysis(Analysis[DynamicPosterior]):
    prior: MixedPrior

    def __init__(
        self, data: Data, structure: Structure, scales: Sequence[float], laws: Laws
    ) -> None:
        problem = within_limits(structure, data)
        self.data, self.structure = data, structure
        self.layout = structure.layout(data.regressors.names if data.regressors else ())
        self.prior = dynamic_prior(structure, self.layout, scales, laws)
        self.orders = structure.orders or [structure.lags]
        self.regions = {**self.prior.regions}
        for name in self.layout.variables.keys() & ["damping", "discount", "variance_discount"]:
            lower, upper = self.prior.laws[name].support()
            self.regions[name] = between(max(lower.min(), 0), min(upper.max(), 1))._replace(
                ordered=False
            )
        self.rows, self.log_scale = len(problem.times), 0.0
        require_estimable(problem, data, self.layout.labels_of("beta"))
        self.ties = opening_ties(problem, laws)
        self.starts, widths = self._starts(problem, scales)
        self.coordinates = Coordinates(self.prior, self.starts[0], widths)
        self.problem = problem
        if is_unmoved(problem):
            self.problem = of_errors(problem)
            self.log_scale = float(np.log(problem.whitened_at_rest[1]).sum())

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
        # An unknown variance discount takes logarithms at each step, and makes NUTS's paths long.
        drifting = 3000 * self.rows * ("variance_discount" in self.layout.variables)
        return (3 * self.problem.work + drifting) * passes * len(self.peaks)

    def mle(self) -> Estimate:
        if self.ties:
            raise ValueError(
                f"the likelihood has no maximum: the first {self.ties.length} predictions are "
                "exact, as when y starts with tied values, so a variance that drifts would start "
                f"at zero. Leave out the values before {self.data.series.index[self.ties.end]}, "
                "give variance_discount=1, or use tz.fit"
            )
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
