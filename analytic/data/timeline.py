"""A series' labels on their calendar: with the gaps filled in, and continued."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from pandas import offsets

from tszoo.analytic.data.arguments import MAX_LENGTH, Array
from tszoo.analytic.data.calendars import LATE, WEEK, NoCalendar, Reading, read_calendar, ticks
from tszoo.analytic.data.labels import period_starts, refuse_packed

_DAY, _YEAR = pd.Timedelta(days=1), 365.25
_NAMES = {"12 months": "years", "3 months": "quarters", "7 days": "weeks"}


@dataclass(frozen=True, eq=False)
class Timeline:
    """A label for each slot of a calendar, with none skipped.

    `step` is a number, a Timedelta of elapsed time, or a pandas offset on the local clock; None if
    one label cannot show it. `late` and `shift` are in the index's own unit.
    """

    index: pd.Index
    step: Any = 1
    late: float = 0
    """How far the last label lies after its slot."""
    shift: int = 0
    """How far each slot lies after the date that the offset gives."""

    @property
    def times(self) -> Array:
        """The t of a model's equation."""
        return np.arange(1.0, len(self.index) + 1)

    def future(self, steps: int) -> pd.Index:
        if self.step is None:
            raise ValueError("one label shows no calendar to continue; give the index a freq")
        index, ahead = self.index, np.arange(1, steps + 1)
        if not isinstance(self.step, pd.offsets.BaseOffset):
            return _like_days(index, _advance(ticks(index)[-1], ahead * self._length - self.late))
        last = _wall(index[-1:])
        last -= np.timedelta64(round(self.late) + self.shift, last.unit)
        # An offset moves a date that is not on its calendar to the next one that is.
        dates = pd.date_range(last[0] + self.step, periods=steps, freq=self.step, unit=last.unit)
        return _from_wall(
            index, dates + np.timedelta64(self.shift, last.unit) if self.shift else dates
        )

    @property
    def _length(self) -> float:
        if not isinstance(self.step, pd.Timedelta):
            return self.step
        whole, part = divmod(self.step.asm8, tick := np.timedelta64(1, self.index.unit))
        return int(whole) + (part / tick if part else 0)

    @property
    def _months(self) -> int:
        """In a step; 0 unless it is whole months."""
        if type(self.step) is pd.DateOffset:
            return self.step.n * (
                self.step.kwds.get("months", 0) + 12 * self.step.kwds.get("years", 0)
            )
        kind = type(self.step).__name__
        found = [n for word, n in (("Year", 12), ("Quarter", 3), ("Month", 1)) if word in kind]
        return (
            self.step.n * found[0] // (1 + ("Half" in kind)) if found and "Semi" not in kind else 0
        )

    @property
    def _days(self) -> int:
        """In a step; 0 unless it is always the same number."""
        if isinstance(self.step, offsets.Week):
            return 7 * self.step.n
        return self.step.n if isinstance(self.step, offsets.Day) else 0

    @property
    def periods(self) -> tuple[float, ...]:
        """In steps: the day and week of a fine calendar, or the week and year of a coarser one."""
        step, index = self.step, self.index
        if isinstance(index, pd.PeriodIndex) and isinstance(step, int):
            return Timeline(index, step * index.freq.base).periods
        found: list[float] = []
        if isinstance(step, offsets.BDay):
            week = int(step.calendar.weekmask.sum()) if isinstance(step, offsets.CDay) else 5
            found = [week / step.n, week / step.n * _YEAR / 7]
        elif isinstance(step, offsets.SemiMonthBegin | offsets.SemiMonthEnd):
            found = [24 / step.n]
        elif self._months:
            found = [12 / self._months]
        elif self._days or isinstance(step, pd.Timedelta | offsets.Tick):
            daily = 1 / self._days if self._days else _DAY / pd.Timedelta(step)
            found = [daily, 7 * daily] if daily > 1 else [7] * (daily == 1) + [_YEAR * daily]
        elif index.dtype.kind == "f" and step:  # years with fractions, as R writes them
            found = [each for each in (4, 12, 52) if abs(each * step - 1) < 0.01]
        return tuple(float(each) for each in found if each >= 2)

    def rows(self, labels: pd.Index, wanted: pd.Index) -> Array:
        """For each of some of this calendar's labels, which of `labels` is in its slot, or −1."""
        dated = pd.DatetimeIndex | pd.PeriodIndex
        if not (isinstance(labels, dated) and isinstance(wanted, dated)):
            return _nearest(labels, wanted, self._length if labels.dtype == wanted.dtype else 0)
        if labels.dtype == wanted.dtype and ((rows := labels.get_indexer(wanted)) >= 0).all():
            return rows
        if getattr(labels, "tz", None) and getattr(wanted, "tz", None):
            if isinstance(self.step, pd.Timedelta):
                return _nearest(labels.tz_convert(None), wanted.tz_convert(None), self.step)
            labels = labels.tz_convert(wanted.tz)
        elif isinstance(self.step, pd.Timedelta):
            if getattr(labels, "tz", None) or getattr(wanted, "tz", None):
                raise ValueError("only one of x and y has a time zone; set both with tz_localize")
            return _nearest(_wall(labels), wanted, self.step)
        theirs, ours, step = _wall(labels), _wall(wanted), self.step
        periods = [each.freq for each in (wanted, labels) if isinstance(each, pd.PeriodIndex)]
        if periods or self._months:
            freq = periods[0] if periods else {3: "Q", 12: "Y"}.get(self._months, "M")
            return _nearest(theirs.to_period(freq), ours.to_period(freq), 0)
        if isinstance(step, offsets.Hour | offsets.BusinessHour):
            return _nearest(theirs, ours, pd.Timedelta(hours=step.n))
        return _nearest(theirs.normalize(), ours.normalize(), self._days * _DAY)

    def __str__(self) -> str:
        ends = self.index[[0, -1]].astype(str)
        return f"{self._name}, from {ends[0]} to {ends[1]}"

    @property
    def _name(self) -> str:
        step, index = self.step, self.index
        if isinstance(index, pd.PeriodIndex) and isinstance(step, int):
            return Timeline(index, step * index.freq.base)._name
        if isinstance(step, offsets.BDay):
            mask = step.calendar.weekmask if isinstance(step, offsets.CDay) else np.arange(7) < 5
            wall = _wall(index)
            slots = wall - np.timedelta64(self.shift, wall.unit) if self.shift else wall
            others = (~mask[(slots.round("D") if self.shift else slots).day_of_week]).sum()
            days = ", ".join(WEEK[mask])
            days = "Mon to Fri" if days == ", ".join(WEEK[:5]) else days
            return f"working days ({days}{f', and {others} on other days' * bool(others)})"
        if isinstance(step, offsets.SemiMonthBegin | offsets.SemiMonthEnd) and step.n == 1:
            return "half-months"
        n, unit = (self._days, "day") if self._days else (self._months, "month")
        if n:
            return _NAMES.get(f"{n} {unit}s", f"{unit}s" if n == 1 else f"every {n} {unit}s")
        if isinstance(step, pd.Timedelta | offsets.Tick):
            return f"steps of {pd.Timedelta(step).to_pytimedelta() or step}"
        return (
            "one label"
            if step is None
            else f"steps of {getattr(step, 'freqstr', None) or f'{step:.6g}'}"
        )


def _nearest(labels: pd.Index, wanted: pd.Index, step: Any) -> Array:
    """−1 where no label lies near enough, or two do."""
    rows = np.flatnonzero(~labels.duplicated(keep=False))
    if not step or not rows.size:
        return np.r_[rows, -1][labels[rows].get_indexer(wanted)]
    rows = rows[labels[rows].argsort()]
    near = LATE * step if labels.dtype.kind != "m" else LATE * pd.Timedelta(step, labels.unit)
    return np.r_[rows, -1][labels[rows].get_indexer(wanted, "nearest", tolerance=near)]


def _wall(index: pd.Index) -> pd.DatetimeIndex:
    return period_starts(index) if isinstance(index, pd.PeriodIndex) else index.tz_localize(None)


def _from_wall(like: pd.Index, wall: pd.DatetimeIndex) -> pd.Index:
    wall = wall.rename(like.name)
    if isinstance(like, pd.PeriodIndex):
        return wall.to_period(like.freq)
    if like.tz is None:
        return wall
    return wall.tz_localize(like.tz, np.ones(len(wall), bool), nonexistent="shift_forward")


def _advance(start: Any, by: Array) -> Array:
    if isinstance(start, float):
        return start + by
    if not abs(int(start) + float(by[1] - by[0] if len(by) > 1 else by[0]) * len(by)) < 2**63:
        raise OverflowError
    return start + (np.rint(by).astype(int) if by.dtype.kind == "f" else by)


def _like(index: pd.Index, values: Array) -> pd.Index:
    """The labels with these `ticks`."""
    if isinstance(index, pd.PeriodIndex):
        return pd.PeriodIndex.from_ordinals(values, freq=index.freq, name=index.name)
    if index.dtype.kind not in "mM":
        return pd.Index(values, name=index.name)
    found = pd.Index(values.view(f"{index.dtype.kind}8[{index.unit}]"), name=index.name)
    return found.tz_localize("UTC").tz_convert(index.tz) if getattr(index, "tz", None) else found


def _like_days(index: pd.Index, values: Array) -> pd.Index:
    """Plain dates stay so, even if the step is not whole days, as with thirds of a month."""
    found = _like(index, values)
    dates = isinstance(index, pd.DatetimeIndex) and len(index) > 2 and index.is_normalized
    return _from_wall(index, _wall(found).round("D")) if dates else found


def locate(labels: pd.Index) -> tuple[Timeline, Array | None]:
    """The timeline through the labels and each one's place on it (None: they are the timeline)."""
    if isinstance(labels, pd.RangeIndex) and labels.step > 0:
        return Timeline(labels, labels.step), None
    order = _time_order(labels)
    ordered, back = labels[order], np.argsort(order)
    freq = None if isinstance(labels, pd.PeriodIndex) else getattr(labels, "freq", None)
    if freq and (declared := _declared(ordered, freq if freq.n > 0 else -freq)):
        return declared, back
    if len(labels) == 1:
        return Timeline(labels, None if labels.dtype.kind in "fmM" else 1), None
    reading = read_calendar(_wall(ordered) if labels.dtype == "period[D]" else ordered)
    if isinstance(labels, pd.PeriodIndex) and isinstance(reading.step, pd.Timedelta):
        reading = read_calendar(ordered)
    _refuse_sparse(ordered, reading.places)
    # A change that has lasted, as of the clocks in data held in UTC, goes on into the future.
    late = reading.late[-1].item() if np.ptp(reading.late[-3:]) or len(labels) < 4 else 0
    shift = reading.shift + round(reading.late[-1].item() - late) * bool(reading.slots)
    return Timeline(_filled(ordered, reading), reading.step, late, shift), reading.places[back]


def _time_order(labels: pd.Index) -> Array:
    if not labels.is_unique:
        raise ValueError(
            f"y's index repeats {labels[labels.duplicated()][0]}; keep one value for each time, "
            "as with y.groupby(level=0).mean()"
        )
    if labels.dtype.kind in "if":
        refuse_packed(labels.sort_values())
    if labels.dtype.kind in "if" and not labels.is_monotonic_increasing:
        # Falling numbers may be those of rows that were turned round to put them in time order.
        years = labels.is_monotonic_decreasing and 1000 <= labels[-1] < labels[0] < 3000
        if not years:
            at = np.flatnonzero(np.diff(labels) < 0)[0]
            raise ValueError(
                f"y's index does not increase: {labels[at + 1]} follows {labels[at]}. If it is "
                "time, use y.sort_index(); if it only numbers rows that are in time order and "
                "evenly spaced, y.to_numpy()"
            )
    return labels.argsort()


def _declared(labels: pd.Index, freq: Any) -> Timeline | None:
    if labels.dtype.kind == "m" or (
        isinstance(freq, offsets.Tick) and not isinstance(freq, offsets.Day)
    ):
        return Timeline(labels, pd.Timedelta(freq.nanos))
    wall = _wall(labels)
    ends = [*pairwise(wall[:2]), *pairwise(wall[-30 if labels.tz else -2 :])]
    if any(abs(a + freq - b) > _DAY / 12 for a, b in ends):
        return None  # pandas can keep a frequency that an added row or a change of zone has broken
    # Where the clocks change at midnight, that day's label is an hour late.
    times = pd.Series((wall - wall.normalize()).asi8)
    usual = times.mode()[0]
    return Timeline(labels, freq, int(times.iloc[-1] - usual) * int((times == usual).mean() > 0.6))


def _refuse_sparse(labels: pd.Index, places: Array) -> None:
    at = np.diff(places).argmax()
    if places[-1] >= MAX_LENGTH:
        raise NoCalendar(
            f"y's index spans {places[-1] + 1:,} steps, over the limit of {MAX_LENGTH:,}; look "
            f"for a mistyped label at {labels[at]} or {labels[at + 1]}"
        )
    if isinstance(labels, pd.DatetimeIndex) and places[-1] >= 3 * len(places):
        if at in (0, len(places) - 2) and places[at + 1] - places[at] > 0.7 * places[-1]:
            raise ValueError(
                f"y's label {labels[-1 if at else 0]} lies far from all the others. If it is not "
                "mistyped, add the gap with y.asfreq"
            )
        if (labels.month == 1).all() and labels.day.max() <= 12 and labels.is_normalized:
            raise ValueError(
                "y's dates all fall on 1 to 12 January, as months do when they are read as days. "
                "Parse them again, with format="
            )
    if labels.dtype.kind in "if" and places[-1] >= 2 * len(places):
        raise NoCalendar(
            f"y's index skips more steps than it holds, as from {labels[at]} to {labels[at + 1]}. "
            "If these are dates, convert them with pd.to_datetime; if gaps, add them with y.reindex"
        )


def _filled(labels: pd.Index, reading: Reading) -> pd.Index:
    """The user's own labels, with the calendar's in the gaps."""
    if (size := reading.places[-1] + 1) == len(labels):
        return labels
    by_clock = isinstance(reading.step, pd.offsets.BaseOffset)
    own = _wall(labels) if by_clock else labels
    if reading.slots:
        slots = reading.slots()
    else:
        slots = _advance(ticks(own)[0], np.arange(size) * reading.length - reading.late[0])
    index = _like_days(own, slots) if not by_clock else _like(own, slots)
    values = ticks(_from_wall(labels, index) if by_clock else index).copy()
    values[reading.places] = ticks(labels)
    return _like(labels, values)
