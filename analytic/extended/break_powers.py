"""An unknown Box–Cox power in a model with breaks.

A change of power moves each segment's level by many of its standard errors, so a draw of the levels
at one power is no use at another. The dates hardly move. So a draw takes only its dates from the
nearest rung. They are weighed by their evidence at its own power, where the rest is then drawn.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from tszoo.analytic.classical.estimates import Estimate
from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.layout import count, subset
from tszoo.analytic.extended.powers import Ladder, Rung, UnknownPower
from tszoo.analytic.families.breaks.analysis import BreaksAnalysis
from tszoo.analytic.families.breaks.changes import Changes
from tszoo.analytic.families.breaks.classical import at_dates
from tszoo.analytic.families.breaks.prior import SegmentPrior
from tszoo.analytic.families.breaks.rows import Rows
from tszoo.analytic.families.breaks.search import Rate, most_breaks, open_sampler
from tszoo.analytic.families.breaks.segmented import SimulatedBreaks
from tszoo.analytic.gaussian.priors import Conjugate
from tszoo.analytic.gaussian.runs import Runs
from tszoo.analytic.process.transformed import on_scale
from tszoo.analytic.process.transforms import POWERS, BoxCox

MOST_ROWS = 5000
TRIED = np.linspace(*POWERS, 7)
BEHIND = 14
"""In log evidence: a power that is so far behind the best needs no room for its breaks."""


def survey(rows: Rows, f: BoxCox, given: SegmentPrior | Conjugate, rate: Rate) -> tuple[float, int]:
    """The best of a few powers, and the most breaks that any plausible one needs.

    The rows are on the scale of f.
    """
    y, rng = f.inverse(rows.data.y), np.random.default_rng(0)
    data = Data(replace(rows.data.series, values=y), rows.data.regressors)
    each, heights = [], []
    for other in (replace(f, power=power) for power in TRIED):
        each.append(Rows(on_scale(data, other), rows.terms, proper=True))
        evidence = open_sampler(each[-1], given, rate, 0).draw(256, rng).weights.log_mean
        heights.append(evidence + other.log_slope(y[rows.times]).sum())
    best = int(np.argmax(heights))
    plausible = np.array(heights) > heights[best] - BEHIND
    plausible[np.argsort(heights)[-2]] = True  # the peak may lie between the best two
    most = max(most_breaks(each[j], given, rate) for j in np.flatnonzero(plausible))
    return float(TRIED[best]), most


class DatesLadder(Ladder):
    owner: BreakPowers

    def draw(self, size: int, rng: np.random.Generator) -> Parameters:
        found, terms = super().draw(size, rng), self.owner.plain.rows.terms
        each = [own.complete(edges, v, rng) for own, edges, _, v in self.owner.at_powers(found)]
        return found | terms.joined(terms.split(found)[0], *map(np.concatenate, zip(*each)))

    def log_density(self, parameters: Parameters) -> Array:
        found = super().log_density(parameters) + self._log_completed(parameters)
        for rung, own in self._by_rung(parameters["lambda"]):
            found[own] -= self._log_completed(subset(parameters, own), rung.power)
        return found

    def _log_completed(self, parameters: Parameters, power: float | None = None) -> Array:
        each = self.owner.at_powers(parameters, power)
        return np.concatenate([own.log_completed(*draws) for own, *draws in each])


class BreakPowers(UnknownPower):
    ladder = DatesLadder
    plain: BreaksAnalysis
    posterior: SimulatedBreaks

    @property
    def centre(self) -> float:
        assert isinstance(self.process.f, BoxCox)
        return self.process.f.centre

    def at_powers(
        self, parameters: Parameters, power: float | None = None
    ) -> Iterator[tuple[Changes, Array, Array, Array]]:
        """For a few draws at a time: the mathematics at one power, or else at each draw's own, and
        then their edges, coefficients and variances.
        """
        rows, prior, n = self.plain.rows, self.plain.prior, len(self.times)
        basis, (start, beta, v) = rows.runs.basis, rows.terms.split(parameters)
        step = int(np.clip(2_000_000 // rows.runs.sums.size, 1, 256)) if power is None else 2048
        for own in (np.s_[j : j + step] for j in range(0, count(parameters), step)):
            powers = parameters["lambda"][own] if power is None else np.array([power])
            z = BoxCox(self.centre, powers[:, None]).forward(self.data.y)
            columns = [*rows.terms.columns(z, self.data.x, self.times), z[:, self.times]]
            table = np.stack(np.broadcast_arrays(*columns)).reshape(len(columns), -1).T
            changes = type(self.plain.changes)(
                Runs(basis, basis.whiten(table), len(z)), prior.segment
            )
            edges = prior.edges(start[own]) + n * np.arange(len(z))[:, None]
            yield changes, edges, beta[own], v[own]

    def log_fit(
        self, parameters: Parameters, power: float | None = None, anchored: bool = True
    ) -> Array:
        """With all that has a closed form integrated out."""
        each = [
            own.log_marginal(edges, v) for own, edges, _, v in self.at_powers(parameters, power)
        ]
        powers = parameters["lambda"] if power is None else power
        return np.concatenate(each) + (powers - 1) * self._log_size

    def _rung(self, power: float) -> Rung:
        """Nothing else keeps it to where its quadratic guess is good."""
        rung = super()._rung(power)
        return rung._replace(reach=min(rung.reach, 2 / max(abs(rung.curvature), 1) ** 0.5))

    def modes(self) -> pd.DataFrame:
        return self.posterior.modes()

    def mle(self) -> Estimate:
        """From the best of a few powers, the power and the dates are improved in turn."""
        from scipy.optimize import minimize_scalar

        def at(power: float, dates: Estimate | None = None) -> Estimate:
            own = self._at(power)
            found = own.mle() if dates is None else at_dates(own.rows, dates)  # type: ignore[attr-defined]
            return replace(found, loglik=found.loglik + (power - 1) * self._log_size)

        dates = min(map(at, np.linspace(*POWERS, 13)), key=lambda each: each.bic)
        while True:
            power = minimize_scalar(lambda p: -at(p, dates).loglik, bounds=POWERS).x  # noqa: B023
            best, dates = at(power, dates), at(power)
            if dates.bic > best.bic - 1e-6:
                break
        below, above = (at(power + move, best) for move in (-1e-3, 1e-3))
        se = 1e-3 / max(2 * best.loglik - below.loglik - above.loglik, 1e-12) ** 0.5
        errors = np.hypot(best.se, se * (above.params - below.params) / 2e-3)
        params, errors = best.params.copy(), errors.copy()
        params["lambda"], errors["lambda"] = power, se
        return replace(best, params=params, se=errors, n_params=best.n_params + 1)
