"""New rows at the end of a fit's data, read and joined at a cost that ignores the past."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import MAX_LENGTH, Array, whole
from tszoo.analytic.data.calendars import ticks
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.labels import TIMES, as_labels, blank
from tszoo.analytic.data.measurement import with_sd
from tszoo.analytic.data.regressors import Regressors, future_regressors
from tszoo.analytic.data.series import Series, is_default, one_column
from tszoo.analytic.data.tables import as_floats
from tszoo.analytic.data.uneven import Uneven, like

LONGEST_GAP = 100_000


def _series(pieces: tuple[Data, ...]) -> Series:
    first, *others = (piece.series for piece in pieces)
    index = first.index.append([each.index for each in others]).rename(first.index.name)
    values = np.concatenate([piece.y for piece in pieces])
    values.flags.writeable = False
    timeline = Uneven.through(index) if first.uneven else replace(others[-1].timeline, index=index)
    sd = (
        None
        if first.sd is None
        else np.hstack([each.measurements["sd"] for each in (first, *others)])
    )
    return replace(first, values=values, timeline=timeline, places=None, rows=None, sd=sd)


def _regressors(pieces: tuple[Data, ...]) -> Regressors | None:
    if (first := pieces[0].regressors) is None:
        return None
    return replace(first, values=np.vstack([piece.x for piece in pieces if piece.x is not None]))


class Appended(Data):
    """The pieces are joined only when the whole is asked for. `window` is the end of it."""

    window: Data
    new: Data
    _pieces: tuple[Data, ...]
    _length: int

    def __init__(self, past: Data, new: Data) -> None:
        both, length = (past.recent, new), past.length + new.length
        whole("the length of the series", length, 1, MAX_LENGTH)
        window = Data(_series(both), _regressors(both))
        vars(self).update(_pieces=(*past.pieces, new), _length=length, window=window, new=new)

    @property
    def length(self) -> int:
        return self._length

    @property
    def pieces(self) -> tuple[Data, ...]:
        return (Data(self.series, self.regressors),) if "series" in vars(self) else self._pieces

    @property
    def recent(self) -> Data:
        return self.window.recent

    @cached_property
    def series(self) -> Series:  # type: ignore[override]
        return _series(self._pieces)

    @cached_property
    def regressors(self) -> Regressors | None:  # type: ignore[override]
        return _regressors(self._pieces)


def _slots(labels: pd.Index, past: Series) -> tuple[pd.Index, Array]:
    """The calendar as far as the last label, and each label's place on it."""
    if not labels.is_unique:
        raise ValueError(f"y_new repeats {labels[labels.duplicated()][0]}; keep one row of it")
    if past.uneven:
        if (labels := like(labels, past.index, "y_new")).min() <= past.index[-1]:
            raise ValueError(
                f"y_new has a row for {labels.min()}, but this fit's series ends at "
                f"{past.index[-1]}. Give only the rows after that, or fit the whole series again"
            )
        return labels.sort_values(), np.argsort(labels.argsort())
    steps, placed = len(labels), np.zeros(len(labels), dtype=bool)
    while steps <= 4 * (len(labels) + LONGEST_GAP):
        try:
            future = past.timeline.future(steps)
        except OverflowError, pd.errors.OutOfBoundsDatetime:
            break
        rows = past.timeline.rows(labels, future)
        if (placed := np.isin(range(len(labels)), rows)).all():
            places = np.flatnonzero(rows >= 0)
            return future[: places[-1] + 1], places[np.argsort(rows[places])]
        if (past.timeline.rows(labels, past.index) >= 0).any() or placed[labels.argmax()]:
            break
        steps *= 4
    raise ValueError(
        f"y_new has a row for {labels[~placed].min()}, which is not a later step of this fit's "
        f"calendar: it ends at {past.index[-1]}. Give only the rows after that, or fit the whole "
        "series again"
    )


def _one_row(x: Any, names: tuple[str, ...]) -> Any:
    """The x of one new value, which may come as a flat row or as a number."""
    if isinstance(x, pd.Series):
        return x.to_frame().T.infer_objects() if set(names) <= set(x.index) else x
    return np.reshape(x, (1, -1)) if np.ndim(x) < 2 and not isinstance(x, dict) else x


def append(data: Data, y: Any, x: Any, sd: Any = None) -> Appended:
    """Labelled values go to their own times, and any others to the next steps, in order."""
    recent, table = data.recent, one_column([y] if np.isscalar(y) else y, "y_new")
    past, labels = recent.series, table.labels
    values = as_floats(table.columns[0], "y_new", labels)
    if labels is not None:  # a file may end with blank rows
        kept = ~(np.isnan(values) & blank(labels))
        values, labels = values[kept], as_labels(labels[kept], "y_new")
    if not len(values):
        raise ValueError("y_new has no values")
    if past.uneven and (labels is None or is_default(labels)):
        raise ValueError("this fit's times are uneven, so y_new needs its times as its index")
    if (sd is None) != (past.sd is None):
        raise ValueError(f"this fit has {'an sd, so give' if sd is None else 'no sd, so omit'} sd=")
    if (
        labels is None
        or is_default(labels)
        or isinstance(labels, TIMES) != isinstance(past.index, TIMES)
    ):
        if isinstance(labels, TIMES):
            raise ValueError(
                f"y_new has dates, but this fit's series is numbered, up to {past.index[-1]}. "
                "Give y_new such numbers, or pass its values alone"
            )
        if len(past) > 4 and np.array_equal(
            values[data.length - len(past) : data.length], past.values, True
        ):
            raise ValueError(
                "y_new starts with the whole of the fit's series; give only what is new"
            )
        index, places, late = past.timeline.future(len(values)), np.arange(len(values)), 0
    else:
        (index, places), late = _slots(labels, past), 0
        if labels.dtype == index.dtype and not index[places].equals(labels):  # late stamps are kept
            late = (ticks(labels)[places.argmax()] - ticks(index)[-1]).item()
            index = index.delete(places).append(labels).sort_values()
    full = np.full(len(index), np.nan)
    full[places] = values
    series = Series(full, replace(past.timeline, index=index, late=late), past.name)
    if sd is not None:
        series = with_sd(replace(series, places=places, rows=labels), sd)
    if (known := recent.regressors) is None:
        if x is not None:
            raise ValueError("this fit has no x, so it takes no x_new")
        return Appended(data, Data(series))
    if x is None:
        raise ValueError(
            f"this fit has regressors: pass x_new, with {list(known.given or known.names)}"
        )
    x = _one_row(x, known.given or known.names) if len(values) == 1 else x
    rows = np.full((len(index), len(known.names)), np.nan)
    rows[places] = future_regressors(x, known, past, index[places], ~np.isnan(values), "x_new")
    return Appended(data, Data(series, replace(known, values=rows)))
