"""Series intake: any container becomes floats on a regular timeline, with NaN in the gaps."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.data.labels import as_labels, blank
from tszoo.analytic.data.tables import Table, as_floats, as_table
from tszoo.analytic.data.timeline import Timeline, locate
from tszoo.analytic.data.uneven import Uneven, locate_freely

TIME_NAMES = {
    "date",
    "day",
    "ds",
    "month",
    "period",
    "quarter",
    "t",
    "time",
    "timestamp",
    "ts",
    "week",
    "year",
}


@dataclass(frozen=True, eq=False)
class Series:
    values: Array
    timeline: Timeline
    name: str = "y"
    blank: int = 0
    """How many of the user's rows had neither a time nor a value, and were left out."""
    places: Array | None = None
    """Where the user's rows lie, unless they are the timeline itself; −1 for a blank one."""
    rows: pd.Index | None = None
    """The index that those rows came with, if they had any labels."""
    key: str | None = None
    """The name of the column that gave the times, if one did. One of that name aligns x."""
    sd: Array | None = None
    """Of each value's measurement error, if those are known."""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def index(self) -> pd.Index:
        return self.timeline.index

    @cached_property
    def observed(self) -> Array:
        return ~np.isnan(self.values)

    @cached_property
    def has_gaps(self) -> bool:
        return not self.observed.all()

    @property
    def uneven(self) -> bool:
        return isinstance(self.timeline, Uneven)

    @property
    def measurements(self) -> dict[str, Array]:
        """The times `t`, if they are uneven, and `sd`, if it is known."""
        found = {"t": self.timeline.times} if self.uneven else {}
        return found if self.sd is None else found | {"sd": self.sd}

    def _part(self, rows: slice) -> Series:
        timeline = replace(self.timeline, index=self.index[rows])
        sd = None if self.sd is None else self.sd[rows]
        return replace(
            self, values=self.values[rows], timeline=timeline, places=None, rows=None, sd=sd
        )

    def head(self, length: int) -> Series:
        return self._part(np.s_[:length])

    def tail(self, length: int) -> Series:
        return self._part(np.s_[-length:])

    @property
    def calendar(self) -> str:
        return f"{self.timeline}" + f"; {self.blank:,} blank rows left out" * bool(self.blank)

    def to_pandas(self) -> pd.Series:
        return pd.Series(self.values, self.index, name=self.name, copy=True)


def one_column(y: Any, owner: str = "y") -> Table:
    """With its date column as its times, and no blank columns."""
    table = as_table(y, owner)
    if table.framed and len(table.columns) > 1:
        empty = [pd.isna(column).all() for column in table.columns]
        table = table if all(empty) else table.without(empty)
        table = table.dated(owner)
    if len(table.columns) == 2 and table.times is None:  # a column of years is only numbers
        named = [str(name).lower() in TIME_NAMES for name in table.names]
        table = table.dated(owner, named) if sum(named) == 1 else table
    if len(names := table.names) != 1:
        shown = f" {names}" if len(names) < 12 and None not in names else ""
        keep = ", and make any column of times the index"
        keep = keep if table.times is None else f", beside {table.times.name!r}"
        raise ValueError(
            f"{owner} must be one series, got {len(names)} columns{shown}; select one{keep}"
        )
    return table


def as_series(y: Any, x: Table | None = None, jitter: float | None = None) -> Series:
    """Check a user's series and put it in time order, with a NaN for each skipped step.

    If it has no times of its own, it takes those in the date column of x, from the same rows.
    Times that keep no calendar are refused, unless there is a `jitter`: see `locate_freely`.
    """
    if isinstance(y, Series):
        return y
    table = one_column(y)
    index = pd.RangeIndex(len(table)) if table.index is None else table.index
    if table.times is None and x is not None and len(x) == len(table) and index.dtype.kind == "i":
        same_rows = table.index is None or x.index is None or index.equals(x.index)
        table = replace(table, times=x.times if same_rows else None)
    values, labels = as_floats(table.columns[0], "y", table.labels), table.labels
    labels = index if labels is None else labels

    kept = ~(np.isnan(values) & blank(labels))
    if table.framed and table.times is None and index.name is None and is_default(index):
        kept = np.maximum.accumulate(~np.isnan(values[::-1]))[::-1] | np.isnan(values).all()
    if not kept.any():
        raise ValueError("too few points: y has 0")
    if not kept.all():
        values, labels = values[kept], labels[kept]
    labels = as_labels(labels)
    timeline, places = locate(labels) if jitter is None else locate_freely(labels, jitter)
    if places is not None:
        given, values = values, np.full(len(timeline.index), np.nan)
        values[places] = given
    if not kept.all():
        given, places = np.arange(len(values)) if places is None else places, np.full(len(kept), -1)
        places[kept] = given
    values.flags.writeable = False
    name = "y" if table.names[0] is None else str(table.names[0])
    rows = None if table.labels is None else index
    key = None if table.times is None else str(table.times.name)
    return Series(values, timeline, name, int((~kept).sum()), places, rows, key)


def is_default(index: pd.Index) -> bool:
    """Whether it is pandas' 0, 1, ..., which says nothing about time."""
    return index.dtype.kind == "i" and index.equals(pd.RangeIndex(len(index)))


def varying(series: Series) -> Series:
    """The series, unless it holds nothing to fit."""
    spread = np.fmax.reduce(series.values) - np.fmin.reduce(series.values)
    if np.isnan(spread):
        raise ValueError("too few points: every value of y is missing")
    if spread == 0:
        value = np.nanmax(series.values)
        raise ValueError(f"y is constant at {value:g}, so it has no noise variance to estimate")
    if spread < 1e-100:
        raise ValueError(f"y varies by only {spread:g}, too little to square; rescale it")
    return series
