"""The fit of a model with breaks."""

from typing import Any

import numpy as np
import pandas as pd

from tszoo import responses
from tszoo.analytic.data.arguments import Draws, Seed
from tszoo.analytic.data.lags import lags_of, spread_lags
from tszoo.analytic.families.breaks.segmented import MOST_SHOWN, Segmented
from tszoo.analytic.process import dynamics
from tszoo.fits.base import Fit
from tszoo.models import Breaks


class BreaksFit(Fit[Breaks]):
    """The fit of a `tz.Breaks`.

    In its summary, a segment's parameters are given the most probable number of breaks. Its impulse
    response is that of the last segment.
    """

    @property
    def exact(self) -> Segmented:
        """The analytic posterior."""
        return self.bound.require_analysis().posterior

    def break_probabilities(self) -> pd.Series:
        """For every time, the probability that it is the first of a new segment."""
        return self.exact.break_probabilities()

    def count_probabilities(self) -> pd.Series:
        """The probability of each number of breaks."""
        return self.exact.count_probabilities()

    def segments(self, prob: float = 0.95) -> pd.DataFrame:
        """Given the most probable number of breaks, a row for each segment: its likely first
        time, an interval for that, and the means of its parameters.
        """
        return self.exact.segments(prob)

    @property
    def main_labels(self) -> list[str]:
        return self.exact.in_use(MOST_SHOWN)

    def _summarised(self) -> Draws:
        exact, several = self.exact, "breaks" in self.layout.variables
        draws = self.layout.by_label(exact.aligned(self.parameters)) if several else self.draws
        own = draws.get("breaks", exact.likeliest) == exact.likeliest
        return {
            label: np.where(own, draws[label], np.nan) if exact.by_segment(label) else draws[label]
            for label in exact.in_use()
        }

    def _discrete_notes(self) -> list[str]:
        return self.exact.describe()

    def _respond(self, steps: int, shock: Any, seed: Seed) -> responses.Response:
        (bound, parameters), lags = self.bound.at_power(self.parameters), lags_of(self.model.order)
        size = len(parameters["rate"])
        phi = parameters["phi"] if lags else np.zeros((size, 0))
        if phi.ndim > 2:
            last = np.count_nonzero(parameters.get("start", phi[:, :0, 0]), axis=1)
            phi = phi[np.arange(size), last]
        psi = dynamics.responses(spread_lags(phi, lags), phi[:, :0], steps)
        return responses.linear(bound, psi, self._shape, shock)

    def _more_memory(self, season: int | None) -> str:
        return f"order=[1, {season}]" if season else "a higher order"

    @property
    def _other_variance(self) -> str:
        return "changes='both'" if self.model.changes == "coefficients" else "more breaks"

    @property
    def _heavier_tails(self) -> str:
        return "NaN for wrong values, or tz.AR with noise='t'"
