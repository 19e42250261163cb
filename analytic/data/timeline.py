"""Find the regular calendar that a series' index lies on, and continue it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from tszoo.analytic.data.arguments import MAX_LENGTH, Array

_IGNORE = "or pass y.to_numpy() to treat the rows as consecutive"


@dataclass(frozen=True, eq=False)
class Timeline:
    """Evenly spaced labels, with none skipped, and the step from each to the next."""

    index: pd.Index
    step: Any = 1

    def future(self, steps: int) -> pd.Index:
        return _span(self.index[-1:], self.step, steps + 1)[1:]


def as_labels(index: pd.Index, owner: str = "y") -> pd.Index:
    """The index as numbers, dates, periods or durations."""
    if isinstance(index, pd.RangeIndex):
        return index
    if isinstance(index, pd.MultiIndex):
        raise ValueError(f"{owner} has a MultiIndex; index it by time alone, {_IGNORE}")
    if index.hasnans:
        place = np.flatnonzero(index.isna())[0]
        raise ValueError(f"{owner}'s index has no label in row {place}; fill or drop that row")
    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex):
        return index
    index = pd.Index(index.to_numpy(), name=index.name).infer_objects()
    if index.dtype.kind in "iuf":
        return index.astype("int64" if (index.to_numpy() % 1 == 0).all() else "float64")
    if isinstance(index, pd.PeriodIndex):
        return index
    try:
        return pd.DatetimeIndex(pd.to_datetime(index, format="ISO8601"))
    except (ValueError, TypeError):
        raise ValueError(
            f"{owner}'s index, which starts with {index[0]!r}, is not numbers or ISO dates in one "
            f"time zone. Convert it, as with pd.to_datetime(index, format=...), index.str[:10] for "
            f"days with UTC offsets or pd.PeriodIndex(index, freq='Q') for quarters, {_IGNORE}"
        ) from None


def locate(labels: pd.Index) -> tuple[Timeline, Array | None]:
    """The timeline through the labels and each one's place on it (None: they are the timeline)."""
    if isinstance(labels, pd.RangeIndex) and labels.step > 0:
        return Timeline(labels, labels.step), None
    if not labels.is_unique:
        raise ValueError(
            f"y's index repeats {labels[labels.duplicated()][0]}; keep one value for each time, "
            f"as with y.groupby(level=0).mean(), {_IGNORE}"
        )
    if labels.dtype.kind in "if" and not labels.is_monotonic_increasing:
        at = np.flatnonzero(np.diff(labels) < 0)[0]
        raise ValueError(
            f"y's index does not increase: {labels[at + 1]} follows {labels[at]}. "
            "If the rows are in time order, pass y.to_numpy(); if the index is time, y.sort_index()"
        )
    order = labels.argsort()
    ordered = labels[order]
    step, places = _step_and_places(ordered, getattr(labels, "freq", None))
    if places[-1] >= MAX_LENGTH:
        raise ValueError(
            f"y's index spans {places[-1] + 1:,} steps from {ordered[0]} to {ordered[-1]}, over "
            f"the limit of {MAX_LENGTH:,}; look for a mistyped label, {_IGNORE}"
        )
    if labels.dtype.kind in "if" and places[-1] >= 2 * len(places):
        at = np.diff(places).argmax()
        raise ValueError(
            f"y's index skips more steps than it holds, as from {ordered[at]} to "
            f"{ordered[at + 1]}. If these are dates, such as 202401, convert them with "
            "pd.to_datetime(index.astype(str), format=...); if gaps, add them with y.reindex"
        )
    index = ordered if places[-1] == len(places) - 1 else _span(ordered[:1], step, places[-1] + 1)
    if index.dtype.kind == "f":  # keep the user's own rounding of decimal years
        values = index.to_numpy().copy()
        values[places] = ordered
        index = pd.Index(values, name=index.name)
    return Timeline(index, step), places[np.argsort(order)]


def _span(first: pd.Index, step: Any, length: int) -> pd.Index:
    if isinstance(first, pd.DatetimeIndex):
        if isinstance(step, pd.Timedelta):
            return pd.date_range(first[0], periods=length, freq=step, name=first.name)
        wall = pd.date_range(first[0].tz_localize(None), periods=length, freq=step, name=first.name)
        if first.tz is None:
            return wall
        return wall.tz_localize(first.tz, np.ones(length, bool), nonexistent="shift_forward")
    if isinstance(first, pd.PeriodIndex):
        if isinstance(step, pd.offsets.BDay):
            return _span(first.to_timestamp(), step, length).to_period("D")
        ordinals = first.asi8 + step * np.arange(length)
        return pd.PeriodIndex.from_ordinals(ordinals, freq=first.freq, name=first.name)
    return pd.Index(first[0] + step * np.arange(length), name=first.name)


def _step_and_places(labels: pd.Index, declared: Any) -> tuple[Any, Array]:
    if len(labels) < 2:
        raise ValueError(f"too few points: y has {len(labels)}")
    if isinstance(labels, pd.DatetimeIndex):
        return _calendar(labels, declared)
    if labels.dtype == "period[D]" and (working := _working_days(labels.to_timestamp(), labels)):
        return working
    if labels.dtype.kind == "f":
        return _decimal(labels)
    ticks = labels.to_numpy() if labels.dtype.kind == "i" else labels.asi8
    step, places = _common_step(ticks, labels)
    return (pd.Timedelta(step, labels.unit) if labels.dtype.kind == "m" else step), places


def _no_common_step(labels: pd.Index, at: int) -> ValueError:
    return ValueError(
        f"y's index has no common step: see {labels[at]} and {labels[at + 1]}. Put it on a regular "
        "calendar, with NaN in the gaps: y.to_period('M') for monthly values, y.tz_convert(zone) "
        f"for local days held in UTC, y.asfreq, y.resample or y.reindex; {_IGNORE}"
    )


def _common_step(ticks: Array, labels: pd.Index) -> tuple[int, Array]:
    """The smallest difference, which must divide the others and be a quarter or more of them."""
    differences = np.diff(ticks)
    step = int(differences.min())
    if step <= 0 or np.mean(differences == step) < 0.25:
        raise _no_common_step(labels, int(differences.argmin()))
    if (odd := np.flatnonzero(differences % step)).size:
        raise _no_common_step(labels, odd[0])
    return step, (ticks - ticks[0]) // step


def _decimal(labels: pd.Index) -> tuple[float, Array]:
    """Labels such as 1950.08, 1950.17: even apart from rounding."""
    values = labels.to_numpy()
    differences = np.diff(values)
    shortest = differences[differences < 1.5 * differences.min()].mean()
    _, places = _common_step(np.r_[0, np.rint(differences / shortest).astype(int).cumsum()], labels)
    step = (values[-1] - values[0]) / places[-1]
    error = np.abs(values - values[0] - step * places) / step
    if error.max() > 0.15:
        raise _no_common_step(labels, int(error.argmax()) - 1)
    return step, places


def _calendar(dates: pd.DatetimeIndex, declared: Any) -> tuple[Any, Array]:
    # A custom calendar is not taken on trust: the holidays that it leaves out are gaps.
    if declared is not None and declared.n > 0 and _is_standard(declared):
        is_duration = isinstance(declared, pd.offsets.Tick)
        return (pd.Timedelta(declared) if is_duration else declared), np.arange(len(dates))
    wall = dates.tz_localize(None)
    midnight = wall.normalize()
    if (wall - midnight).nunique() > 1:
        step, places = _common_step(dates.asi8, dates)
        return pd.Timedelta(step, dates.unit), places
    if (monthly := _monthly(midnight, dates)) is not None:
        return monthly
    if working := _working_days(midnight, dates):
        return working
    step, places = _common_step(midnight.to_numpy().astype("datetime64[D]").astype(int), dates)
    return pd.offsets.Day(step), places


def _is_standard(offset: Any) -> bool:
    """Whether its frequency string, which a saved fit keeps, says all that the offset does."""
    return type(offset) is not pd.DateOffset and to_offset(offset.freqstr) == offset


def _working_days(midnight: pd.DatetimeIndex, labels: pd.Index) -> tuple[Any, Array] | None:
    days, weekday = midnight.to_numpy().astype("datetime64[D]"), midnight.day_of_week
    if (weekday < 5).all() and (np.diff(weekday) < 0).any():
        working = np.busday_count(days[0], days)
        if np.diff(working).min() == 1:
            return pd.offsets.BDay(), _common_step(working, labels)[1]
    return None


def _monthly(days: pd.DatetimeIndex, dates: pd.DatetimeIndex) -> tuple[Any, Array] | None:
    months = np.asarray(12 * days.year + days.month, dtype=int)
    if np.diff(months).min() < 1:
        return None
    offsets = pd.offsets
    for kind in (offsets.MonthBegin, offsets.MonthEnd, offsets.BMonthBegin, offsets.BMonthEnd):
        if all(map(kind().is_on_offset, days)):
            step, places = _common_step(months, dates)
            return kind(step), places
    if (days.day == np.minimum(days.day.max(), days.days_in_month)).all():
        step, places = _common_step(months, dates)
        return pd.DateOffset(months=step, day=int(days.day.max())), places
    return None
