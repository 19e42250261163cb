"""The fit of a pooled autoregression."""

import os
from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from tszoo import bundles, prediction
from tszoo.adequacy import Adequacy, Remedies, assess
from tszoo.analytic.data.arguments import MAX_LAG, Seed
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.stacked import Stacked
from tszoo.analytic.gaussian.priors import Conjugate
from tszoo.bundles import Packed
from tszoo.drawing import draw
from tszoo.fits.base import Fit
from tszoo.fits.linear import ARFit
from tszoo.forecast_tables import Forecasts, messages, stacked
from tszoo.models import Pooled
from tszoo.models.base import Bound


class PooledFit(Fit[Pooled]):
    """The fit of a `tz.Pooled`. Its tables are indexed by series and time."""

    @property
    def _data(self) -> Stacked:
        assert isinstance(self.bound.data, Stacked)
        return self.bound.data

    def _place(self, name: Hashable) -> int:
        if name not in self._data.parts:
            raise KeyError(f"there is no series {name!r}")
        return list(self._data.parts).index(name)

    @property
    def y(self) -> pd.Series:
        """The values that were seen."""
        rows = np.flatnonzero(self._data.series.observed)
        return pd.Series(self._data.y[rows], self._data.labels(rows), name="y")

    @property
    def main_labels(self) -> list[str]:
        return self.layout.labels_of("pooled_mean", "pooled_sd")

    def forecast(  # type: ignore[override]
        self, steps: int, *, seed: Seed = None, keep_explosive: bool = False
    ) -> Forecasts:
        """Of each series, from its own end: `.summary()`, and `[name]` for one's paths."""
        each, number = self.bound.resolved.each, int(self._rng(seed).integers(2**53))
        own = {name: values for name, values in self.parameters.items() if "pooled" not in name}

        def one(name: Hashable) -> prediction.Forecast:
            j = self._place(name)
            bound = Bound(each, each, Data(self._data.parts[name]), self.bound.analysis)
            parameters = {variable: values[:, j] for variable, values in own.items()}
            rng = np.random.default_rng([number, j])
            return prediction.forecast(
                bound, parameters, self._shape, steps, None, keep_explosive, rng
            )

        def summarise(prob: float) -> pd.DataFrame:
            return stacked({name: one(name).summary(prob) for name in self._data.parts}, "time")

        return Forecasts(one, summarise, messages({}, "failure"), {0.95: summarise(0.95)})

    def one(self, name: Hashable, *, seed: Seed = 0) -> ARFit:
        """One series as an ordinary fit, for its plots, roots and responses.

        Its prior is the shared distribution, at that one's posterior medians.
        """
        model, j, (chains, draws) = self.bound.resolved, self._place(name), self._shape
        mean, sd = (
            np.median(self.parameters[each], axis=0) for each in ("pooled_mean", "pooled_sd")
        )
        scale, units = model.scales[j], np.eye(len(mean))
        if model.each.intercept:
            units[0] = scale * np.r_[1, np.full(len(mean) - 1, -model.levels[j])]
        centre = units @ mean + np.eye(len(mean))[0] * scale * model.levels[j]
        prior = Conjugate(centre, (root := units * sd / scale) @ root.T, 2, 2 * scale**2)
        bound = replace(model.each, prior=prior).bound_to(Data(self._data.parts[name]))
        return ARFit(bound, **draw(bound, "exact", draws, chains, self._rng(seed), False))

    def fitted(self) -> pd.DataFrame:
        """One-step-ahead predictions: `observed`, and the predictive `mean` and `sd`."""
        return super().fitted().set_axis(self._data.labels(self.bound.times))

    def residuals(self) -> pd.Series:
        """One-step-ahead errors, each divided by its predictive standard deviation."""
        return super().residuals().set_axis(self._data.labels(self.bound.times))

    @cached_property
    def _apart(self) -> Fit:
        """With gaps so long that no lag of a test reaches from one series to another."""
        data, bound = Stacked.of(self._data.parts, MAX_LAG), self.bound
        resolved = replace(bound.resolved, starts=tuple(data.starts.tolist()))
        return Fit(Bound(bound.model, resolved, data, bound.analysis), self._tree)

    @cached_property
    def _adequacy(self) -> Adequacy:
        tails = "NaN for wrong values, or tz.fit_many with noise='t'"
        return assess(
            self._apart.bound, self.parameters, Remedies(self._more_memory, "a transform", tails)
        )

    def ljung_box(self, lags: int | None = None) -> pd.Series:
        """Test the residuals for autocorrelation within the series."""
        return self._apart.ljung_box(lags)

    def update(self, *values: Any, **options: Any) -> NoReturn:
        """Refuses: new values of one series would change the fit of all."""
        raise ValueError("a pooled fit cannot be updated; fit the longer table with tz.fit")

    def _respond(self, steps: int, shock: Any, seed: Seed) -> NoReturn:
        raise ValueError("each series has its own response: take one with fit.one(name)")

    def packed(self) -> Packed:
        parts = [(name, Data(series)) for name, series in self._data.parts.items()]
        return super().packed() | {"kind": "pooled", "data": (parts, self._data.gap)}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, for `tz.load`. A failure spares an old file."""
        bundles.write(path, self.packed())

    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        title, table, notes = super()._display()
        own = "Each series' own parameters are in summary(), and in tz.plots.forest"
        return title, table, [own, *(note for note in notes if not note.startswith("Calendar"))]
