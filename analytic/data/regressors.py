"""Intake of `x`: regressors or an outside threshold variable, matched to the rows of y."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import MAX_COEFFICIENTS, Array, whole, within_memory
from tszoo.analytic.data.labels import TIMES, as_labels, blank
from tszoo.analytic.data.series import Series, is_default
from tszoo.analytic.data.tables import Table, as_floats, as_table

type Levels = Mapping[str, Sequence[str]]

_NO_HEADER = ("Unnamed: ", "_duplicated_", "__UNNAMED__")  # as pandas and polars name such a column


class Coding(NamedTuple):
    """What decides a category's dummies."""

    intercept: bool
    """If there is one, each category needs a baseline."""
    proper: bool = False
    """Under a proper prior, a declared level that does not occur keeps its dummy."""


@dataclass(frozen=True, eq=False)
class Regressors:
    """One row for each step of a timeline; NaN where the user gave none."""

    values: Array
    names: tuple[str, ...]
    named: bool = True
    levels: Levels = field(default_factory=dict)
    """Those of each categorical column that the user gave, from its baseline on."""
    given: tuple[str, ...] = ()
    """The user's own columns, if dummies have taken the place of some."""
    key: str | None = None
    """The name of a column that holds times, though they may be plain numbers such as years."""

    def head(self, length: int) -> Regressors:
        return replace(self, values=self.values[:length])

    def select(self, kept: Array) -> Regressors | None:
        names = tuple(name for name, keep in zip(self.names, kept) if keep)
        return Regressors(self.values[:, kept], names) if names else None

    def require_complete(self, needed: Array, index: pd.Index) -> None:
        missing = np.isnan(self.values) & needed[:, None]
        if missing.any():
            row, column = np.argwhere(missing)[0]
            raise ValueError(
                f"x has a missing value (NaN) in column {self.names[column]!r} at {index[row]}; "
                "fill it in, or set y to NaN there to leave the row out"
            )


def x_table(x: Any) -> Table:
    """With its date column as its times, and without the blank columns that a file may end with."""
    table = as_table(x, "x")
    if table.framed:
        unnamed = [name is None or str(name).startswith(_NO_HEADER) for name in table.names]
        table = table.without([a and pd.isna(b).all() for a, b in zip(unnamed, table.columns)])
    if not 0 < len((table := table.dated("x")).columns) <= MAX_COEFFICIENTS:
        raise ValueError(
            f"x must have 1 to {MAX_COEFFICIENTS} columns and a row for each time, "
            f"got {len(table.columns)} columns"
        )
    return table


def _keyed(table: Table, key: str | None) -> Table:
    """With the column of that name as its times. If there is no other, it is a regressor too."""
    if table.times is not None or key not in (names := _names(table)):
        return table
    times = pd.Index(table.columns[names.index(key)], name=key)
    return replace(table.without([name == key and len(names) > 1 for name in names]), times=times)


def _by_time(table: Table, series: Series, key: str | None) -> bool:
    return table.times is not None and (isinstance(series.index, TIMES) or table.times.name == key)


def _names(table: Table) -> tuple[str, ...]:
    return tuple(f"x{j + 1}" if name is None else str(name) for j, name in enumerate(table.names))


def _as_levels(column: Any) -> pd.Categorical:
    """By their text, so that a level is the same whether it comes as 1, 1.0 or "1"."""
    found = pd.Categorical(column)
    text = [str(int(c) if isinstance(c, float) and c.is_integer() else c) for c in found.categories]
    return pd.Categorical(np.array([*text, None])[found.codes], list(dict.fromkeys(text)))


def _levels(name: str, column: Any, used: Array, proper: bool) -> tuple[str, ...] | None:
    """Those that occur in the rows used, if the column is categorical or is text."""
    if column.dtype.kind not in "OUT":
        return None
    if proper and isinstance(column.dtype, pd.CategoricalDtype):
        return tuple(_as_levels(column).categories)
    levels = _as_levels(column)[used].remove_unused_categories().categories
    if not isinstance(column.dtype, pd.CategoricalDtype):
        numeric = levels.str.fullmatch(
            r"[-+$€£]?[\d.,\s]+([eE][-+]?\d+)?%?|-?\d+[.,]\d+ ?\D+|True|False"
        )
        if not len(levels) or np.mean(numeric) >= 0.5:  # numbers, of which some may be miswritten
            return None
    if len(levels) < 2 or len(levels) > max(len(used) / 2, 4):
        raise ValueError(
            f"x's column {name!r} holds text or categories with {len(levels)} level(s) in "
            f"{len(used)} rows. Drop it, convert it to numbers, or fill any blanks with a level; "
            "to update a prior, give it a Categorical with all its levels"
        )
    return tuple(levels)


def _encode(table: Table, given: Sequence[str], levels: Levels, rows: Array | None) -> Array:
    """Numbers for some rows, NaN at a row of −1. Each level has a column, the baseline too."""
    width = sum(len(levels.get(name, [name])) for name in given)
    within_memory("x", 4 * width * len(table), "use fewer rows or columns")
    columns = []
    for name, column in zip(given, table.columns):
        if name in levels:
            codes = _as_levels(column).set_categories(levels[name]).codes
            columns += [np.where(codes < 0, np.nan, codes == j) for j in range(len(levels[name]))]
        else:
            columns.append(as_floats(column, f"x's column {name!r}", table.labels))
    return np.column_stack(
        [each if rows is None else np.r_[each, np.nan][rows] for each in columns]
    )


def _dummies(given: Sequence[str], levels: Levels) -> list[str]:
    each = ([f"{name}={at}" for at in levels[name]] if name in levels else [name] for name in given)
    return [name for names in each for name in names]


def _regressors(table: Table, rows: Array | None, used: Array, coding: Coding) -> Regressors:
    """A category's first level is its baseline. With no intercept, the first category has none."""
    given = _names(table)
    found = {
        name: _levels(name, column, used, coding.proper)
        for name, column in zip(given, table.columns)
    }
    levels = {name: own for name, own in found.items() if own}
    every = _dummies(given, levels)
    if repeated := [name for name, n in Counter([*every, *levels]).items() if n > 1]:
        raise ValueError(f"x has two columns named {repeated[0]!r}; drop or rename one")
    baselines = [f"{name}={own[0]}" for name, own in levels.items()][not coding.intercept :]
    names = tuple(name for name in every if name not in baselines)
    whole("the number of columns of x, with its dummies,", len(names), 1, MAX_COEFFICIENTS)
    values = _encode(table, given, levels, rows)
    values = values[:, np.isin(every, names)] if levels else values
    return Regressors(values, names, None not in table.names, levels, given * bool(levels))


def read_regressors(x: Any, intercept: bool = True) -> tuple[Regressors, pd.Index | None]:
    """The table in its own order, and its labels if it has any."""
    table = x_table(x)
    return _regressors(table, None, np.arange(len(table)), Coding(intercept)), table.labels


def _lookup(labels: pd.Index, series: Series, wanted: pd.Index) -> Array:
    """The row of x for each of some of the series' slots, or −1."""
    filled = np.flatnonzero(~blank(labels))
    labels = as_labels(labels[filled] if len(filled) < len(labels) else labels, "x")
    if not labels.is_unique:
        raise ValueError(f"x's index repeats {labels[labels.duplicated()][0]}; keep one row of it")
    return np.r_[filled, -1][series.timeline.rows(labels, wanted)]


def match(table: Table, series: Series, owner: str = "x") -> Array:
    """The row of x for each step of the series, or −1."""
    by_time = _by_time(table, series, series.key)
    labels, given = table.times if by_time else table.index, series.rows
    places = np.arange(len(series)) if series.places is None else series.places
    if labels is None or given is None or (labels.equals(given) and not by_time):
        if len(table) == len(places) - series.blank:
            places = places[places >= 0]
        if len(table) != len(places):
            raise ValueError(
                f"{owner} and y have mismatched rows: {owner} has {len(table)}, y has {len(places)}"
            )
        order = np.arange(len(places))
    elif not by_time and labels.dtype.kind == "i" and labels.is_unique and labels.isin(given).all():
        order = labels.get_indexer(given)  # both are columns of one table
    else:
        rows = _lookup(labels, series, series.index)
        extra = np.setdiff1d(np.flatnonzero(~blank(labels)), rows)
        if extra.size and (rows >= 0)[series.observed].all():
            raise ValueError(
                f"{owner} and y have mismatched rows: y has none for {labels[extra[0]]} "
                f"({len(extra)} extra in {owner}). Keep the rows at y's times"
                + ", and pass future ones to forecast"
                * (owner == "x")
            )
        return rows
    rows = np.full(len(series), -1)
    rows[places[places >= 0]] = order[places >= 0]
    return rows


def as_regressors(table: Table, series: Series, coding: Coding) -> Regressors:
    """Match x to y: by time or index when both have one, otherwise row by row as given."""
    rows = match(table := _keyed(table, series.key), series)
    if (absent := np.flatnonzero((rows < 0) & series.observed)).size:
        raise ValueError(
            f"x and y have mismatched rows: x has none for {series.index[absent[0]]} "
            f"({absent.size} missing in all). Give x the times of y"
        )
    return replace(_regressors(table, rows, rows[series.observed], coding), key=series.key)


def future_regressors(
    x: Any,
    past: Regressors,
    series: Series,
    index: pd.Index,
    needed: Any = True,
    name: str = "the future x",
) -> Array:
    """The user's future x as one row for each label of `index`, in the columns of `past`."""
    given = past.given or past.names
    wanted = f"{list(given)} from {index[0]} to {index[-1]} ({len(index)} rows)"
    if x is None:
        raise ValueError(f"this forecast needs future values of x: pass x with {wanted}")
    table = _keyed(x_table(x), past.key)
    names, rows = _names(table), np.arange(len(table))
    if None not in table.names and (past.named or set(names) & set(given)):
        if absent := [own for own in given if own not in names]:
            raise ValueError(f"{name} lacks the column {absent[0]!r}; it needs {wanted}")
        table = replace(table, columns=[table.columns[names.index(own)] for own in given])
    # Row numbers say nothing about dates, nor 0, 1, ... about any time unless they cover it.
    labels = table.times if _by_time(table, series, past.key) else table.index
    if labels is not None and not (
        isinstance(index, TIMES) and labels.dtype.kind == "i" and labels.is_monotonic_increasing
    ):
        if ((found := _lookup(labels, series, index)) >= 0).all():
            rows = found
        elif not is_default(labels):
            raise ValueError(f"{name} has no row for {index[found.argmin()]}; give {wanted}")
    if (shape := (len(rows), len(table.columns))) != (len(index), len(given)):
        raise ValueError(f"{name} has shape {shape}; it needs {wanted}")
    for column, known in past.levels.items():
        own = _as_levels(table.columns[given.index(column)])[rows].remove_unused_categories()
        if new := [level for level in own.categories if level not in known]:
            raise ValueError(
                f"{name} has the new level {new[0]!r} in {column!r}; the fit knows {known}"
            )
    values = _encode(table, given, past.levels, rows)
    values = values[:, np.isin(_dummies(given, past.levels), past.names)]
    if (missing := np.argwhere(np.isnan(values) & np.reshape(needed, (-1, 1)))).size:
        row, j = missing[0]
        raise ValueError(f"{name} has NaN in {past.names[j]!r} at {index[row]}")
    return values


def other_regressors(x: Any, past: Regressors, series: Series) -> Array:
    """Another x for the same times. A column that it leaves out stays as it was."""
    given, name = past.given or past.names, "the other x"
    rows = np.arange(len(series)) if series.places is None else series.places[series.places >= 0]
    if np.isscalar(x) and len(given) == 1:
        x = {given[0]: x}
    if isinstance(x, Mapping):
        numbers = all(map(np.isscalar, x.values()))
        x = pd.DataFrame(dict(x), index=range(len(rows)) if numbers else None)
    table = _keyed(x_table(x), past.key)
    if len(table) != len(rows):  # the rows with no x may be left out
        rows = rows[~np.isnan(past.values[rows]).any(axis=1)]
    if past.named and None not in table.names:
        if unknown := [own for own in _names(table) if own not in given]:
            raise ValueError(f"{name} has the column {unknown[0]!r}, but the fit's are {given}")
        given = tuple(own for own in given if own in _names(table))
    levels = {own: past.levels[own] for own in given if own in past.levels}
    columns = np.flatnonzero(np.isin(past.names, _dummies(given, levels)))
    part = replace(past, names=tuple(past.names[j] for j in columns), levels=levels, given=given)
    values = past.values.copy()
    values[np.ix_(rows, columns)] = future_regressors(
        x, part, series, series.index[rows], series.observed[rows], name
    )
    return values
