"""A table of many series, wide or long, taken apart."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import whole
from tszoo.analytic.data.labels import holds_times
from tszoo.analytic.data.series import TIME_NAMES

MAX_SERIES = 200_000
LONG = {"id": "unique_id", "time": "ds", "value": "y"}


@dataclass(frozen=True)
class Columns:
    """The names of a long table's columns: any that are None take statsforecast's."""

    id: Any = None
    time: Any = None
    value: Any = None
    x: tuple[Any, ...] = ()

    def name(self, role: str) -> Any:
        return LONG[role] if getattr(self, role) is None else getattr(self, role)


@dataclass(frozen=True, eq=False)
class Panel:
    """Each series' rows of a long `table`; or if there is none, the series themselves."""

    parts: Mapping[Hashable, Any]
    table: pd.DataFrame | None = None
    columns: Columns = Columns()

    def __iter__(self) -> Iterator[tuple[Hashable, Any, Any]]:
        """Each one's name, y and x, made only as they are needed."""
        for name, part in self.parts.items():
            if self.table is None:
                yield name, part, None
                continue
            rows, value = self.table.iloc[part], self.columns.name("value")
            rows = rows.sort_index() if rows.index.dtype.kind in "if" else rows
            y = rows[value].rename(name) if value in rows else None
            yield name, y, rows[list(self.columns.x)] if self.columns.x else None


def as_frame(table: Any) -> pd.DataFrame:
    table = table.collect() if hasattr(table, "collect") else table  # polars' lazy kind
    table = table.to_pandas() if hasattr(table, "to_pandas") else table
    if isinstance(table, pd.Series) and table.index.nlevels == 2:
        return table.to_frame(LONG["value"] if table.name is None else table.name)
    if isinstance(table, np.ndarray) and table.ndim == 2:
        return pd.DataFrame(table)
    if not isinstance(table, pd.DataFrame):
        raise ValueError(
            "many series must be a wide or long table, or a dict of series, got "
            f"{type(table).__name__}"
        )
    return table


def read_panel(table: Any, columns: Columns) -> Panel:
    """It is long if a column or a level of its index identifies the series."""
    if isinstance(table, Mapping) and columns.name("id") not in table:
        return _counted(Panel(dict(table)))
    frame = as_frame(pd.DataFrame(table) if isinstance(table, Mapping) else table)
    if frame.index.nlevels == 2 and columns.id is None and None not in frame.index.names:
        value = frame.columns[0] if frame.shape[1] == 1 else columns.value
        key, time = frame.index.names
        columns = Columns(key, time, value, columns.x)
    if columns.name("id") in frame.index.names:
        frame = frame.reset_index()
    if columns.id is None and columns.value is None and LONG["id"] not in frame:
        return _counted(_wide(frame, columns))
    return _counted(split_long(frame, columns, "value"))


def _counted(panel: Panel) -> Panel:
    whole("the number of series", len(panel.parts), 1, MAX_SERIES)
    return panel


def split_long(frame: pd.DataFrame, columns: Columns, *needed: str) -> Panel:
    """With no column of times, the index gives them, unless it only numbers the rows."""
    key, time = columns.name("id"), columns.name("time")
    wanted = [key, *map(columns.name, needed), *columns.x, *[time] * (columns.time is not None)]
    if missing := [name for name in wanted if name not in frame]:
        raise ValueError(
            f"the table has no column {missing[0]!r}, only {list(frame)[:12]}. Name its columns "
            "with id=, time= and value="
        )
    if frame[key].isna().any():
        raise ValueError(f"the column {key!r} is blank in {frame[key].isna().sum():,} rows")
    if time not in frame and frame.index.name is None:
        dated = [name for name in frame if name != key and holds_times(frame[name].array)]
        if not dated and frame.index.dtype.kind == "i":
            raise ValueError(f"the table has no column {time!r}; name that of its times with time=")
        time = dated[0] if dated else None
    rows = frame.groupby(key, sort=False, observed=True).indices
    frame = (
        frame.set_index(time) if time in frame else frame.rename_axis(frame.index.name or "time")
    )
    return Panel({name: rows[name] for name in frame[key].unique().tolist()}, frame, columns)


def _wide(frame: pd.DataFrame, columns: Columns) -> Panel:
    """A series starts at its first value and ends at its last, as it would in a long table."""
    if columns.x:
        raise ValueError(
            "x= names columns of a long table, but this one has a column for each series"
        )
    if not frame.columns.is_unique:
        raise ValueError(
            f"the table repeats the column {frame.columns[frame.columns.duplicated()][0]!r}"
        )
    if columns.time is not None and columns.time not in frame:
        raise ValueError(f"the table has no column {columns.time!r}")
    named = [name for name in frame if str(name).lower() in TIME_NAMES]  # years are only numbers
    times = ([columns.time] if columns.time is not None else named) or [
        name
        for name, own in frame.select_dtypes(exclude="number").items()
        if holds_times(own.array)
    ]
    frame = frame.set_index(times[0]) if times else frame
    if frame.index.has_duplicates:
        raise ValueError(
            f"the table repeats the time {frame.index[frame.index.duplicated()][0]}. If it is "
            "long, name its columns with id=, time= and value="
        )
    frame = frame.sort_index() if frame.index.dtype.kind in "mM" else frame
    seen = frame.notna().to_numpy()
    ends = zip(seen.argmax(axis=0), len(frame) - seen[::-1].argmax(axis=0))
    return Panel({name: own.iloc[a:b] for (name, own), (a, b) in zip(frame.items(), ends)})
