"""Series intake: any container becomes floats on a regular timeline, with NaN in the gaps."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import MAX_LENGTH, Array
from tszoo.analytic.data.timeline import Timeline, as_labels, locate


@dataclass(frozen=True, eq=False)
class Series:
    values: Array
    timeline: Timeline
    name: str = "y"
    places: Array | None = None  # where the user's rows lie, unless they are the timeline itself
    labelled: bool = False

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

    def head(self, length: int) -> "Series":
        timeline = replace(self.timeline, index=self.index[:length])
        return replace(self, values=self.values[:length], timeline=timeline, places=None)

    def to_pandas(self) -> pd.Series:
        return pd.Series(self.values, self.index, name=self.name, copy=True)


def unwrap(data: Any, owner: str) -> tuple[list[Any], list[Any], pd.Index | None]:
    """The columns of any table or vector, their names (None if unnamed), and its index if any."""
    if hasattr(data, "dims") and hasattr(data, "to_pandas"):  # xarray
        data = (data.squeeze(drop=True) if len(data.sizes) > 2 else data).to_pandas()
    if isinstance(data, pd.Series):
        return [data.array], [data.name], data.index
    if isinstance(data, pd.DataFrame):
        return [column.array for _, column in data.items()], list(data.columns), data.index
    if hasattr(data, "get_columns"):  # a polars frame
        return [column.to_numpy() for column in data.get_columns()], list(data.columns), None
    if hasattr(data, "__len__") and getattr(data, "ndim", 1) > 0 and len(data) > MAX_LENGTH:
        raise _too_long(owner, len(data))
    try:
        array = np.asanyarray(data)
    except ValueError:
        raise ValueError(f"{owner} has rows of different lengths") from None
    if array.ndim not in (1, 2):
        got = f"shape {array.shape}" if array.ndim else type(data).__name__
        raise ValueError(f"{owner} must be an array, list, series or table of numbers, got {got}")
    if array.ndim == 1:
        return [array], [getattr(data, "name", None) or None], None
    return list(array.T), [None] * array.shape[1], None


def _too_long(owner: str, length: int) -> ValueError:
    return ValueError(
        f"{owner} has {length:,} values, over the limit of {MAX_LENGTH:,}; "
        "aggregate it or fit a part"
    )


def as_floats(column: Any, owner: str, labels: pd.Index | None) -> Array:
    """A fresh array of floats, NaN where a value is missing or masked."""
    if len(column) > MAX_LENGTH:
        raise _too_long(owner, len(column))

    def place(row: int) -> str:
        return f"row {row}" if labels is None else str(labels[row])

    if isinstance(column, np.ma.MaskedArray):
        column = np.where(np.ma.getmaskarray(column), np.nan, column.data)
    if column.dtype.kind in "cmM":
        raise ValueError(f"{owner} must hold real numbers, got {column.dtype}")
    if column.dtype.kind not in "biuf":
        items = pd.Series(np.asarray(column, dtype=object), dtype=object)
        numeric = pd.to_numeric(items, errors="coerce")
        if (bad := np.flatnonzero(numeric.isna() & items.notna())).size:
            raise ValueError(
                f"{owner} holds text that is not a number: {items[bad[0]]!r} at {place(bad[0])}. "
                "Convert it first, as with pd.read_csv(..., decimal=',') or pd.get_dummies"
            )
        column = numeric.array
    if isinstance(column, np.ndarray | pd.arrays.NumpyExtensionArray):
        values = np.array(column, dtype=float)
    else:
        values = column.to_numpy(dtype=float, na_value=np.nan, copy=True)
    if values.size and (size := max(np.fmax.reduce(values), -np.fmin.reduce(values))) > 1e100:
        row = int(np.nanargmax(np.abs(values)))
        cure = "use NaN for a missing value" if np.isinf(size) else "rescale it to below 1e100"
        what = "an infinite value" if np.isinf(size) else "a value too large to square and sum"
        raise ValueError(f"{owner} holds {what}, {values[row]}, at {place(row)}; {cure}")
    return values


def as_series(y: Any) -> Series:
    """Check a user's series and put it in time order, with a NaN for each skipped step."""
    if isinstance(y, Series):
        return y
    columns, names, labels = unwrap(y, "y")
    if len(columns) != 1:
        shown = f" {names}" if len(names) < 12 and None not in names else ""
        raise ValueError(f"y must be one series, got {len(columns)} columns{shown}; select one")
    values = as_floats(columns[0], "y", labels)
    if len(values) < 2:
        raise ValueError(f"too few points: y has {len(values)}")
    timeline, places = locate(pd.RangeIndex(len(values)) if labels is None else as_labels(labels))
    if places is not None:
        given, values = values, np.full(len(timeline.index), np.nan)
        values[places] = given
    values.flags.writeable = False
    name = "y" if names[0] is None else str(names[0])
    return Series(values, timeline, name, places, labelled=labels is not None)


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
