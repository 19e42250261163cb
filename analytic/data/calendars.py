"""Which regular calendar do some labels keep?

Each candidate gives every label its nearest slot. It is kept if no two share a slot, none is off by
more than `LATE` of a step, and a quarter or more are one step from the next. The calendars that
people use are tried first, and a plainer one wins only if the labels keep it far more closely.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas import offsets

from tszoo.analytic.data.arguments import Array

LATE = 0.3
WEEK = np.array(["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"])
_MONTH = 365.2425 / 12


class NoCalendar(ValueError):
    """The labels are unevenly spaced."""


@dataclass(frozen=True)
class Reading:
    """Labels on one calendar. Times are counted in the labels' own unit."""

    step: Any
    places: Array
    late: Array
    """How far each label lies after its slot."""
    length: float
    """Of a typical step."""
    shift: int = 0
    """How far each slot lies after the date that a pandas offset gives."""
    slots: Callable[[], Array] | None = None
    """The time of every slot, unless they are `length` apart."""

    @property
    def faults(self) -> Array:
        return (np.abs(self.late) > LATE * self.length) | (np.diff(self.places, prepend=-1) < 1)

    @property
    def kept(self) -> bool:
        single = np.mean(np.diff(self.places) == 1)
        # With gaps and lateness both to choose, some step would suit any few labels.
        chance = (
            len(self.places) < 20
            and single < 1
            and self.on_time < 0.5
            and self.miss > self.length / 20
        )
        return not self.faults.any() and single >= 0.25 and not chance

    @property
    def on_time(self) -> float:
        return float(np.mean(np.abs(self.late) < 1e-3 * self.length))

    @property
    def miss(self) -> float:
        return float(np.abs(self.late).mean())


def read_calendar(labels: pd.Index) -> Reading:
    """For two or more increasing labels."""
    tried = []
    for reading in _candidates(labels):
        tried.append(reading)
        if reading.kept and not reading.miss:
            return reading
    if kept := [reading for reading in tried if reading.kept]:
        closest = min(reading.miss for reading in kept)
        best = next(reading for reading in kept if reading.miss <= 4 * closest)
        # A calendar that all but a stray label keep exactly is the real one, and that is an error.
        tried = [each for each in tried if each.on_time > 0.85 and each.faults.any()]
        if best.on_time > 0.5 or not tried:
            return best
    nearest = min(tried, key=lambda each: each.faults.sum() if each.faults.any() else len(labels))
    at = max(int(nearest.faults.argmax()), 1)
    cure = "Average the values over regular steps, with NaN in the empty ones, as y.resample does"
    if isinstance(labels, pd.DatetimeIndex):
        cure += "; or if each stands for its day or month, say so with y.to_period"
    # Months with a stray label are a mistake. To take them as uneven would count periods in days.
    stray = labels.dtype.kind in "mM" and nearest.on_time > 0.85 and nearest.faults.any()
    raise (ValueError if stray and nearest.step != offsets.Day() else NoCalendar)(
        f"y's index has no common step: see {labels[at - 1]} and {labels[at]}. They share a "
        f"step, or have strayed from the even spacing that the models need. {cure}"
    )


def ticks(labels: pd.Index) -> Array:
    return labels.to_numpy() if labels.dtype.kind in "if" else labels.asi8


def _candidates(labels: pd.Index) -> Iterator[Reading]:
    times = ticks(labels)
    guesses = _steps(times)
    if labels.dtype.kind not in "mM":
        for step in guesses if labels.dtype.kind == "f" else _rounded(guesses, [1]):
            yield _evenly(times, step, step)
        return
    second = int(np.timedelta64(1, "s") / np.timedelta64(1, labels.unit))
    day, wall = 86_400 * second, times
    if isinstance(labels, pd.DatetimeIndex) and guesses[0] > 0.7 * day:
        wall = labels.tz_localize(None).asi8
        yield from _by_month(labels.tz_localize(None), guesses[0] / day / _MONTH, day)
        if guesses[0] < 5 * day:
            yield from _by_weekday(wall, day)
        for step in _rounded(guesses, [day]):
            yield _evenly(wall, step, offsets.Day(step // day))
        guesses = [guess for guess in guesses if abs(guess / day - round(guess / day)) > 1e-3]
    for step in _rounded(guesses, [3600 * second, 60 * second, second, second // 1000 or 1]):
        if step % day == 0 and isinstance(labels, pd.DatetimeIndex):
            continue  # whole days go by the local clock
        yield _evenly(times, step, pd.Timedelta(step, labels.unit))
        if getattr(labels, "tz", None) and step % (3600 * second) == 0:  # by the local clock
            yield _evenly(labels.tz_localize(None).asi8, step, offsets.Hour(step * 24 // day))
    for step in guesses:  # such as 30 Hz, which no unit divides
        if (nanoseconds := round(step * 1e9 / second)) < 2**63:
            yield _evenly(times, nanoseconds * second / 1e9, pd.Timedelta(nanoseconds, "ns"))


def _steps(times: Array) -> list[float]:
    """Two estimates of a step: one that a stray label cannot move, and one that jitter cannot."""
    apart, elapsed = np.diff(times).astype(float), (times - times[0]).astype(float)
    short = np.quantile(apart, 0.25, method="lower")
    single = apart[(apart > 0.5 * short) & (apart < 1.5 * short)]
    step = apart[np.abs(apart / single.mean() - 1) < 0.5].mean()
    for _ in range(2):
        places = np.r_[0, np.rint(apart / step).cumsum()]
        places -= places.mean()
        step = places @ elapsed / (places @ places)
    return [float(np.median(single)), float(step)]


def _rounded(guesses: list[float], units: list[int]) -> list[int]:
    found = (max(round(guess / unit), 1) * unit for unit in units for guess in guesses)
    return [step for step in dict.fromkeys(found) if step < 1.5 * max(guesses)]


def _evenly(times: Array, length: float, step: Any) -> Reading:
    elapsed = times - times[0]
    places = np.rint(elapsed / length)
    if np.abs(elapsed - places * length).max() > 0.1 * length:  # the first label may be late too
        phase = np.angle(np.exp(2j * np.pi * (elapsed / length)).sum()) / (2 * np.pi)
        places = np.rint(elapsed / length - phase)
    places = (places - places[0]).astype(int)
    late = elapsed - places * length
    return Reading(step, places, late - _middle(late), length)


def _middle(values: Array) -> Any:
    """A median that is one of the values."""
    return np.partition(values, len(values) // 2)[len(values) // 2]


def _by_month(wall: pd.DatetimeIndex, months: float, day: int) -> Iterator[Reading]:
    """Years, quarters, months or half-months, on whichever day of them suits the labels best."""
    if not 0.4 < months < 12_000:
        return
    n = max(round(months), 1)
    length = day * _MONTH * (n if months > 0.7 else 0.5)
    typical = wall[int(np.abs(_evenly(wall.asi8, length, None).late).argmin())].normalize()
    if months > 0.7:
        kinds: list[Any] = [offsets.MonthBegin, offsets.MonthEnd]
        kinds += [offsets.BMonthBegin, offsets.BMonthEnd]
        steps = [kind(n) for kind in kinds]
        steps += [pd.DateOffset(months=n, day=int(d)) for d in (_middle(wall.day), wall.day.max())]
        weekday, week = int(_middle(wall.day_of_week)), int(_middle(wall.day) - 1) // 7
        steps += [offsets.WeekOfMonth(n, week=min(week, 3), weekday=weekday)]
        steps += [offsets.LastWeekOfMonth(n, weekday=weekday)]
    else:
        steps = [offsets.SemiMonthBegin(day_of_month=d) for d in (15, 16)] + [
            offsets.SemiMonthEnd()
        ]
    found = []
    for step in steps:
        found.append(_on_offset(wall, step, typical, length))
        if found[-1].kept and not found[-1].miss and abs(found[-1].shift) < day:
            break
    yield min(found, key=lambda each: (each.miss, abs(each.shift)))


def _on_offset(wall: pd.DatetimeIndex, step: Any, typical: pd.Timestamp, length: float) -> Reading:
    """`typical` is the day of one label, which fixes the months in which the slots fall."""
    times, own = wall.asi8, typical.as_unit(wall.unit).asm8.view("i8")
    before, after = (int(abs(end - own) / length) + 2 for end in times[[0, -1]])
    if type(step) is pd.DateOffset:
        day = step.kwds["day"]
        near = [typical + pd.DateOffset(months=move, day=day) for move in (-1, 0, 1)]
        back = pd.DateOffset(months=-step.kwds["months"] * before, day=day)
    else:
        near, back = [step.base.rollback(typical), step.base.rollforward(typical)], -before * step
    first = min(near, key=lambda date: abs(date - typical)) + back
    grid = pd.date_range(first, periods=before + after + 1, freq=step, unit=wall.unit).asi8
    shift = own - grid[before]
    for _ in range(2):
        places = np.searchsorted(grid[:-1] + np.diff(grid) // 2, times - shift)
        shift = _middle(times - grid[places])
    slots = grid[places[0] : places[-1] + 1] + shift
    late = times - grid[places] - shift
    return Reading(step, places - places[0], late, length, int(shift), lambda: slots)


def _by_weekday(wall: Array, day: int) -> Iterator[Reading]:
    """The days of the week that occur. A label on any other day is moved to an empty slot beside
    it, or else is a step of its own.
    """
    daily = _evenly(wall, day, None)
    if daily.faults.any() or daily.places[-1] > 30 * len(wall):
        return
    first, time = divmod(wall[0] - daily.late[0], day)
    every = first + np.arange(-1, daily.places[-1] + 2)
    seen, weekday = np.isin(every, first + daily.places), (every + 3) % 7
    chances, counts = (np.bincount(weekday[1:-1], w, 7) for w in (None, seen[1:-1]))
    share = counts / np.maximum(chances, 1)
    used = share >= share.max() / 4
    # A day is left out only if gaps, as common as on the other days, would hardly explain it.
    missed = chances - counts
    rate = (missed[used].sum() + 1) / (chances[used].sum() + 2)
    used |= (missed < 2) | (rate**missed > 0.02)
    used[5:] &= counts[5:].any() or not chances[5:].all()  # for a weekend, once is enough
    if not 2 <= used.sum() < 7:
        return
    slot, own = used[weekday], np.flatnonzero(seen)
    for i in np.flatnonzero(~slot[own]):
        free = [at for at in (own[i] - 1, own[i] + 1) if slot[at] and not seen[at]]
        own[i] = free[0] if free else own[i]
        seen[own[i]] = slot[own[i]] = True
    places = slot.cumsum()[own] - slot.cumsum()[own[0]]
    step = offsets.CDay(weekmask=" ".join(WEEK[used]))
    slots = every[own[0] : own[-1] + 1][slot[own[0] : own[-1] + 1]] * day + time
    step = offsets.BDay() if used[:5].all() and used.sum() == 5 else step
    yield replace(daily, step=step, places=places, shift=int(time), slots=lambda: slots)
