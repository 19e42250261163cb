"""What x did: the data, less what would have happened under another x."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tszoo.analytic.data.arguments import Parameters, within_memory
from tszoo.analytic.data.layout import count
from tszoo.analytic.data.regressors import other_regressors
from tszoo.analytic.display import Displayed
from tszoo.models.base import Bound
from tszoo.path_summary import describe
from tszoo.trees import over_time


@dataclass(frozen=True, eq=False, repr=False)
class Effect(Displayed):
    """`draws` has dimensions chain, draw and time. It is NaN where y is missing."""

    draws: xr.DataArray
    observed: pd.Series
    heavy: bool = False

    @property
    def total(self) -> xr.DataArray:
        """The running total of each draw, over the times that were seen."""
        return self.draws.copy(data=np.nancumsum(self.draws.values, axis=-1))

    @property
    def start(self) -> int:
        """The first row at which there is an effect."""
        return int(np.nan_to_num(self.draws.values).any(axis=(0, 1)).argmax())

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """At each time, the effect's mean, sd, median and interval, and the same of its total."""
        each, total = (
            describe(draws.values.reshape(-1, len(self.observed)), prob, self.heavy)[0]
            for draws in (self.draws, self.total)
        )
        totals = {f"total {name}": values for name, values in total.items()}
        return pd.DataFrame(each | totals, self.draws.indexes["time"])

    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        table = self.summary().iloc[self.start :]
        more = [f"The last 24 of {len(table):,} times with an effect; summary() has all."]
        shown = table.drop(columns=table.filter(regex="sd|median").columns).tail(24)
        return f"Effect on {self.draws.name}", shown, more * (len(table) > 24)


def effect(bound: Bound, parameters: Parameters, shape: tuple[int, ...], x: Any) -> Effect:
    series, past = bound.data.series, bound.data.regressors
    if past is None:
        raise ValueError(f"{bound.model!r} was fitted without x, so there is no other x to try")
    within_memory("the effects", 6 * count(parameters) * len(series), "fit with fewer draws")
    other = other_regressors(x, past, series)
    with np.errstate(over="ignore", invalid="ignore"):
        found = bound.process.effect(parameters, series.values, past.values, other)
    found[:, ~series.observed] = np.nan
    draws = over_time(found, shape, series.index, series.name)
    return Effect(draws, series.to_pandas(), bound.transform is not None or bound.process.heavy)
