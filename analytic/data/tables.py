"""Any container as columns, and a column as numbers."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import MAX_LENGTH, Array
from tszoo.analytic.data.labels import holds_times


@dataclass(frozen=True, eq=False)
class Table:
    columns: list[Any]
    names: list[Any]
    """None for a column with no name."""
    index: pd.Index | None = None
    framed: bool = False
    """Whether it is from a library of tables, and so perhaps from a file with blank rows."""
    times: pd.Index | None = None
    """Its date column, once that has been taken out."""

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def labels(self) -> pd.Index | None:
        return self.index if self.times is None else self.times

    def without(self, unwanted: list[bool]) -> Self:
        kept = [j for j, drop in enumerate(unwanted) if not drop]
        return replace(
            self, columns=[self.columns[j] for j in kept], names=[self.names[j] for j in kept]
        )

    def dated(self, owner: str, is_time: list[bool] | None = None) -> Self:
        """With its date column, if it has one, as its `times`."""
        is_time = is_time or [self.framed and holds_times(column) for column in self.columns]
        if len(found := np.flatnonzero(is_time)) > 1:
            names = [self.names[j] for j in found]
            raise ValueError(f"{owner} has more than one date column, {names}; keep one")
        if not found.size or len(self.columns) == 1:
            return self
        times = pd.Index(self.columns[found[0]], name=self.names[found[0]])
        return replace(self.without(is_time), times=times)


def as_table(data: Any, owner: str) -> Table:
    if hasattr(data, "__len__") and getattr(data, "ndim", 1) > 0 and len(data) > MAX_LENGTH:
        raise ValueError(
            f"{owner} has {len(data):,} values, over the limit of {MAX_LENGTH:,}; "
            "aggregate it or fit a part"
        )
    if hasattr(data, "dims") and hasattr(data, "to_pandas"):  # xarray
        data = (data.squeeze(drop=True) if len(data.sizes) > 2 else data).to_pandas()
        return as_table(data, owner)
    if hasattr(data, "to_pandas"):  # polars or Arrow, which have no index
        table = as_table(data.to_pandas(), owner)
        return replace(table, names=[name or None for name in table.names], index=None)
    if isinstance(data, pd.Series):
        return Table([data.array], [data.name], data.index, framed=True)
    if isinstance(data, pd.DataFrame):
        return Table([each.array for _, each in data.items()], list(data), data.index, framed=True)
    if isinstance(data, pd.Categorical):
        return Table([data], [None])
    try:
        array = np.asanyarray(data)
    except ValueError:
        raise ValueError(f"{owner} has rows of different lengths") from None
    if array.ndim not in (1, 2):
        got = f"shape {array.shape}" if array.ndim else type(data).__name__
        raise ValueError(f"{owner} must be an array, list, series or table of numbers, got {got}")
    if array.ndim == 1:
        return Table([array], [getattr(data, "name", None) or None])
    return Table(list(array.T), [None] * array.shape[1])


def as_floats(column: Any, owner: str, labels: pd.Index | None) -> Array:
    """A fresh array of floats, NaN where a value is missing or masked."""

    def place(row: int) -> str:
        return f"row {row}" if labels is None else str(labels[row])

    if isinstance(column, np.ma.MaskedArray):
        column = np.where(np.ma.getmaskarray(column), np.nan, column.data)
    if column.dtype.kind in "cmM":
        raise ValueError(f"{owner} must hold real numbers, got {column.dtype}")
    if column.dtype.kind not in "biuf":
        items = pd.Series(np.asarray(column, dtype=object), dtype=object)
        items = items.mask(items.isin(["", " "]))
        numeric = pd.to_numeric(items, errors="coerce")
        if (bad := np.flatnonzero(numeric.isna() & items.notna())).size:
            raise ValueError(
                f"{owner} holds text that is not a number: {items[bad[0]]!r} at {place(bad[0])}. "
                "Convert it first, as with pd.read_csv(..., decimal=',', na_values=...)"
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
