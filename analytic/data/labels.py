"""Time labels as people write them: numbers, dates, periods, durations or text."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import Array

TIMES = pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex
_QUARTER = r"\d{4}[- ]?Q[1-4]"
_CODES = {
    10: (4, "a year and a quarter, as in 20241"),
    100: (59, "a month, a week, a day or a minute in its last two digits, as in 202401"),
    1000: (366, "a year and its day, as in 2024001"),
    10_000: (2359, "a date or a clock time in its last four digits, as in 20240131"),
}
"""By the size of a packed code's last field: the most that the field can hold, and what it is."""


def blank(labels: pd.Index) -> Array:
    """Which rows have no label."""
    if isinstance(labels, pd.MultiIndex):
        return np.zeros(len(labels), dtype=bool)
    return labels.isna() | (labels.dtype.kind == "O" and labels.isin(["", " "]))


def as_labels(index: pd.Index, owner: str = "y") -> pd.Index:
    """The index as numbers, dates, periods or durations."""
    if isinstance(index, pd.RangeIndex):
        return index
    if isinstance(index, pd.MultiIndex):
        raise ValueError(f"{owner} has a MultiIndex; select one series, and index it by time alone")
    if (missing := blank(index)).any():
        raise ValueError(
            f"{owner}'s index has no label in row {missing.argmax()}; fill or drop that row"
        )
    if not isinstance(index, TIMES):
        index = pd.Index(index.to_numpy(), name=index.name).infer_objects()
    if isinstance(index, TIMES):
        return index
    if index.dtype.kind not in "iuf":
        return _from_text(index.astype(str).str.strip(), owner)
    if not np.isfinite(index).all():
        raise ValueError(f"{owner}'s index has an infinite label; fill or drop that row")
    return index.astype("int64" if (index.to_numpy() % 1 == 0).all() else "float64")


def _from_text(text: pd.Index, owner: str) -> pd.Index:
    numbers = pd.to_numeric(text, errors="coerce") if _is_number(text[0]) else None
    if numbers is not None and not numbers.hasnans and not text.str.fullmatch(r"\d{8}").all():
        refuse_packed(numbers.sort_values())
        if not text.str.fullmatch(r"[12]\d{3}").all():  # which ISO 8601 reads as years
            return as_labels(numbers, owner)
    if (quarters := text.str.fullmatch(_QUARTER)).all():
        return pd.PeriodIndex(text.str.replace(" ", ""), freq="Q")
    if len(text) > 1 and all(map(_spans_two_years, text)):
        raise ValueError(
            f"{owner}'s labels, such as {text[0]!r}, look like spans of two years. Keep the first "
            "of each, with index.str[:4].astype(int)"
        )
    # Without a year, pandas would supply one: "Jan-20" is a day to it.
    dated = text.where(text.str.contains(r"\d{4}") & ~quarters)
    dates = _parse(dated, format="mixed")
    if (unread := dates.isna() & ~quarters).mean() > 0.25:
        raise ValueError(
            f"pandas cannot read {owner}'s labels, such as {text[unread.argmax()]!r}, as dates "
            "with a four-digit year. Convert them with pd.to_datetime(..., format=...) or "
            "pd.to_timedelta"
        )
    if unread.any() or quarters.any():
        row = (unread if unread.any() else quarters).argmax()
        raise ValueError(
            f"{owner}'s label {text[row]!r}, in row {row}, is not a date with its year. Drop that "
            "row, or mend it"
        )
    if not text.str.match(r"\d{4}").all():
        dates = _either_order(text, dates, owner)
    # Offsets that change with the clocks name no zone, so the latest one stands.
    return dates.tz_convert(pd.to_datetime(text[[dates.argmax()]], format="mixed").tz)


def _spans_two_years(label: str) -> bool:
    """As 2001-02 may, which pandas takes for a February."""
    found = re.fullmatch(r"(\d{4})[-/](?:\d\d)?(\d\d)", label)
    return found is not None and (int(found[1]) + 1) % 100 == int(found[2])


def _parse(text: pd.Index, **options: Any) -> pd.DatetimeIndex:
    with warnings.catch_warnings():  # of guesses, which the callers check
        warnings.simplefilter("ignore")
        return pd.to_datetime(text, errors="coerce", utc=True, **options)


def _either_order(text: pd.Index, dates: pd.DatetimeIndex, owner: str) -> pd.DatetimeIndex:
    """01/02/2024 has two readings. One stands only if the other fails on some label."""
    if not (unsure := dates != _parse(text, format="mixed", dayfirst=True)).any():
        return dates
    readings = [_parse(text, dayfirst=first) for first in (False, True)]
    whole = [each for each in readings if not each.hasnans]
    if not whole or not whole[0].equals(whole[-1]):
        raise ValueError(
            f"{owner}'s label {text[unsure.argmax()]!r} could have its day or its month first. "
            "Convert the labels with pd.to_datetime(..., format=...)"
        )
    return whole[0]


def _is_number(value: Any) -> bool:
    return not pd.isna(pd.to_numeric(value, errors="coerce"))


def holds_times(column: Any) -> bool:
    """Whether a table's column is of dates, periods or durations, by its type or its first text."""
    if column.dtype.kind in "biufc" or isinstance(column.dtype, pd.CategoricalDtype):
        return False
    first = pd.Index(column[:100]).dropna()[:1]
    if column.dtype.kind in "mM" or isinstance(first, TIMES):
        return True
    if (text := first.astype(str)).str.fullmatch(_QUARTER).any():
        return True
    written = text.str.contains(r"\d{4}.|.\d{4}|\d/\d+/\d") & ~text.str.fullmatch(r"[\d,]*\.?\d*")
    return bool((written & _parse(text, format="mixed").notna()).any())


def refuse_packed(labels: pd.Index) -> None:
    """Increasing numbers that jump whenever a field runs over, as 201652 does to 201701."""
    codes = labels.to_numpy()
    if labels.dtype.kind == "f":  # such as 2016.52
        if np.abs(100 * codes - np.rint(100 * codes)).max() > 1e-6:
            return
        codes = np.rint(100 * codes)
    steps = np.diff(codes)
    for size, (most, meaning) in _CODES.items():
        over = np.diff(codes // size) > 0
        fits = 0 < over.sum() < len(over) and (codes % size <= most).all()
        if fits and 1.5 * np.median(steps[~over]) < steps[over].min() < 1000 * size:
            at = over.argmax()
            raise ValueError(
                f"y's index jumps from {labels[at]} to {labels[at + 1]}, like packed dates or "
                f"times with {meaning}. Convert them, with pd.to_datetime(index.astype(str), "
                "format=...); if the jumps are real gaps, add them with y.reindex"
            )


def period_starts(periods: pd.PeriodIndex) -> pd.DatetimeIndex:
    """In whole seconds where that is exact: `to_timestamp` may use nanoseconds, from 1678 on."""
    if isinstance(periods.freq, pd.offsets.Milli | pd.offsets.Micro | pd.offsets.Nano):
        return periods.to_timestamp()
    return pd.DatetimeIndex(periods.asfreq("s", "start").asi8.view("M8[s]"), name=periods.name)
