"""The forecasts of many series, as one table."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from tszoo.analytic.data.arguments import tails
from tszoo.analytic.display import Displayed
from tszoo.prediction import Forecast


def stacked(tables: Mapping[Hashable, pd.DataFrame], level: str) -> pd.DataFrame:
    """Indexed by the series, and then by each table's own index."""
    if not tables:
        return pd.DataFrame(index=pd.MultiIndex.from_tuples([], names=["series", level]))
    keys = pd.Index(list(tables), tupleize_cols=False)
    found = pd.concat(tables.values())
    labels = [keys.repeat([len(own) for own in tables.values()]), found.index]
    return found.set_axis(pd.MultiIndex.from_arrays(labels, names=["series", level]))


def messages(found: Mapping[Hashable, str], name: str) -> pd.Series:
    index = pd.Index(list(found), name="series", tupleize_cols=False)
    return pd.Series(list(found.values()), index, dtype=str, name=name)


@dataclass(frozen=True, eq=False, repr=False)
class Forecasts(Displayed):
    """Paths could fill the memory, so they are drawn again, the same, whenever they are needed."""

    one: Callable[[Hashable], Forecast]
    summarise: Callable[[float], pd.DataFrame]
    failures: pd.Series
    """Why, for each series that has no forecast."""
    tables: dict[float, pd.DataFrame] = field(default_factory=dict)

    def __getitem__(self, name: Any) -> Forecast:
        """One series' forecast, with its paths."""
        return self.one(name)

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """For each series and time: the mean, standard deviation, median and central interval."""
        tails(prob)
        if prob not in self.tables:
            self.tables[prob] = self.summarise(prob)
        return self.tables[prob].copy()

    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        table = self.summary()
        notes = [f"The first 24 of {len(table):,} rows; summary() has all."] * (len(table) > 24)
        notes += [f"{len(self.failures):,} have none: see .failures."] * bool(len(self.failures))
        return f"Forecasts of {len(table.index.unique('series')):,} series", table.head(24), notes
