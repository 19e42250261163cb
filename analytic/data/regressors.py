"""Intake of `x`: regressors or an outside threshold variable, matched to the rows of y."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import MAX_COEFFICIENTS, Array, within_memory
from tszoo.analytic.data.series import Series, as_floats, unwrap
from tszoo.analytic.data.timeline import as_labels


@dataclass(frozen=True, eq=False)
class Regressors:
    """One row for each step of a timeline; NaN where the user gave none."""

    values: Array
    names: tuple[str, ...]
    named: bool = True

    def head(self, length: int) -> "Regressors":
        return replace(self, values=self.values[:length])

    def require_complete(self, needed: Array, index: pd.Index) -> None:
        missing = np.isnan(self.values) & needed[:, None]
        if missing.any():
            row, column = np.argwhere(missing)[0]
            raise ValueError(
                f"x has a missing value (NaN) in column {self.names[column]!r} at {index[row]}; "
                "fill it in, or set y to NaN there to leave the row out"
            )


def read_regressors(x: Any) -> tuple[Regressors, pd.Index | None]:
    """The table as given, and its index if it has one."""
    columns, given, labels = unwrap(x, "x")
    if not 0 < len(columns) <= MAX_COEFFICIENTS:
        raise ValueError(
            f"x must have 1 to {MAX_COEFFICIENTS} columns and a row for each time, "
            f"got {len(columns)} columns"
        )
    within_memory("x", len(columns) * len(columns[0]), "use fewer rows or columns")
    names = tuple(f"x{j + 1}" if name is None else str(name) for j, name in enumerate(given))
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"x has two columns named {repeated[0]!r}; drop or rename one")
    values = [as_floats(c, f"x's column {name!r}", labels) for c, name in zip(columns, names)]
    return Regressors(np.column_stack(values), names, None not in given), labels


def _lookup(labels: pd.Index, index: pd.Index) -> Array:
    """The row of x for each label of `index`, or −1."""
    labels = as_labels(labels, "x")
    if not labels.is_unique:
        raise ValueError(f"x's index repeats {labels[labels.duplicated()][0]}; keep one row of it")
    return labels.get_indexer(index)


def as_regressors(x: Any, series: Series) -> Regressors:
    """Match x to y: by index when both have one, otherwise row by row as the user gave them."""
    if isinstance(x, Regressors):
        return x
    table, labels = read_regressors(x)
    values = np.full((len(series), len(table.names)), np.nan)
    if labels is not None and series.labelled:
        rows = _lookup(labels, series.index)
        if (absent := np.flatnonzero((rows < 0) & series.observed)).size:
            raise ValueError(
                f"x and y have mismatched rows: x has none for {series.index[absent[0]]} "
                f"({absent.size} missing in all). Give x the index of y, or pass x.to_numpy()"
            )
        if (rows >= 0).sum() < len(labels):
            extra = labels[np.setdiff1d(np.arange(len(labels)), rows)]
            raise ValueError(
                f"x and y have mismatched rows: y has none for {extra[0]} ({len(extra)} extra in "
                "x). Use x.loc[y.index], and pass future rows to forecast"
            )
        values[rows >= 0] = table.values[rows[rows >= 0]]
    else:
        places = np.arange(len(series)) if series.places is None else series.places
        if len(table.values) != len(places):
            raise ValueError(
                f"x and y have mismatched rows: x has {len(table.values)}, y has {len(places)}"
            )
        values[places] = table.values
    return replace(table, values=values)


def future_regressors(x: Any, past: Regressors, index: pd.Index) -> Array:
    """The user's future x as one row for each label of `index`, in the columns of `past`."""
    wanted = f"{list(past.names)} from {index[0]} to {index[-1]} ({len(index)} rows)"
    if x is None:
        raise ValueError(f"this forecast needs future values of x: pass x with {wanted}")
    table, labels = read_regressors(x)
    values = table.values
    if table.named and past.named:
        if absent := [name for name in past.names if name not in table.names]:
            raise ValueError(f"the future x lacks the column {absent[0]!r}; it needs {wanted}")
        values = values[:, [table.names.index(name) for name in past.names]]
    # pandas' default index 0, 1, ... says nothing about time, unless it covers the future.
    if labels is not None:
        rows = _lookup(labels, index)
        if (rows >= 0).all():
            values = values[rows]
        elif not labels.equals(pd.RangeIndex(len(labels))):
            raise ValueError(f"the future x has no row for {index[rows.argmin()]}; give {wanted}")
    if values.shape != (len(index), len(past.names)):
        raise ValueError(f"the future x has shape {values.shape}; it needs {wanted}")
    if (missing := np.argwhere(np.isnan(values))).size:
        row, column = missing[0]
        raise ValueError(f"the future x has NaN in {past.names[column]!r} at {index[row]}")
    return values
