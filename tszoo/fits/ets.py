"""The fit of exponential smoothing."""

from typing import Any

import numpy as np
import pandas as pd

from tszoo import responses
from tszoo.analytic.data.arguments import Seed
from tszoo.analytic.data.layout import count, spaced
from tszoo.fits.base import Fit
from tszoo.models import ETS


class ETSFit(Fit[ETS]):
    """The fit of a `tz.ETS`."""

    def components(self) -> pd.DataFrame:
        """The posterior means of the parts of each value, on the scale of the model.

        The trend and season are as they stood before that value was seen, so the rest is its error.
        """
        bound, parameters = self.bound.at_power(self.parameters)
        data, process = bound.data, bound.resolved.process()
        parameters = spaced(parameters, int(np.clip(2_000_000 // data.length, 20, 1000)))
        none = np.zeros((count(parameters), 0))
        mean, *_, trend = process.filtered(parameters, data.y, data.x, none, 0).mean(axis=1)
        regression = process.regression(parameters, data.x, data.length).mean(axis=0)
        parts = {"trend": trend, "season": mean - trend - regression, "x": regression}
        kept = {"trend": True, "season": self.model.period, "x": data.regressors}
        parts = {name: part for name, part in parts.items() if kept[name]}
        return pd.DataFrame(parts | {"rest": data.y - mean}, data.series.index)

    @property
    def main_labels(self) -> list[str]:
        return [label for label in self.layout.labels if not label.startswith("initial[season")]

    def _respond(self, steps: int, shock: Any, seed: Seed) -> responses.Response:
        bound, parameters = self.bound.at_power(self.parameters)
        at_rest = parameters | {"initial": 0 * parameters["initial"], "v": parameters["v"] ** 0}
        impulse = np.tile(np.eye(1, steps + 1), (count(parameters), 1))
        psi = bound.process.paths(at_rest, np.zeros(0), None, impulse)
        return responses.linear(bound, psi, self._shape, shock)

    def _more_memory(self, season: int | None) -> str:
        return (
            f"period={season}" if season and not self.model.period else "tz.ARIMA or tz.DLM(ar=1)"
        )

    @property
    def _other_variance(self) -> str:
        return "tz.DLM with a variance_discount"

    @property
    def _heavier_tails(self) -> str:
        return "NaN for wrong values, or tz.ARIMA with noise='t'"
