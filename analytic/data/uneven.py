"""Times that keep no calendar, for the models that can take them."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from pandas import offsets

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.data.calendars import NoCalendar, ticks
from tszoo.analytic.data.timeline import Timeline, locate

JITTER = 0.02
"""Labels that miss their slots by more of a step, on average, are taken as they stand."""
_ALIKE = ({"i", "f"}, {"m"})


@dataclass(frozen=True, eq=False)
class Uneven(Timeline):
    """Its `step` is the median one, by which it is continued."""

    @classmethod
    def through(cls, labels: pd.Index) -> Self:
        step = np.quantile(np.diff(ticks(labels)), 0.5, method="lower").item()
        return cls(labels, pd.Timedelta(step, labels.unit) if labels.dtype.kind in "mM" else step)

    @property
    def times(self) -> Array:
        return self.elapsed(self.index)

    @property
    def unit(self) -> str:
        return "day" if self.index.dtype.kind in "mM" else "unit of the index"

    @property
    def typical(self) -> float:
        """The step, as a number."""
        return self.step / pd.Timedelta(days=1) if self.index.dtype.kind in "mM" else self.step

    def elapsed(self, labels: pd.Index) -> Array:
        """Since the first label: in days, or else in the index's own units."""
        if self.index.dtype.kind in "mM":
            return np.asarray((labels - self.index[0]) / pd.Timedelta(days=1))
        return (ticks(labels) - ticks(self.index)[0]).astype(float)

    def rows(self, labels: pd.Index, wanted: pd.Index) -> Array:
        return labels.get_indexer(wanted)

    @property
    def _name(self) -> str:
        return f"uneven times, with frequencies per {self.unit}"


def _jittered(timeline: Timeline, jitter: float) -> bool:
    """Only numbers and days can be, since a period must stay in the units that the user meant."""
    labels = timeline.index
    if labels.dtype.kind == "f":
        t, step = labels.to_numpy(), timeline.step
    elif isinstance(labels, pd.DatetimeIndex) and timeline.step == offsets.Day():
        t, step = Uneven(labels := labels.tz_localize(None)).times, 1
    else:
        return False
    late = t - step * np.arange(len(t))
    if (late := np.abs(late - np.median(late))).mean() <= jitter * step:
        return False
    grain = 10 ** np.ceil(np.log10(0.99 * late.max()))  # as when weeks are written as 2016.02
    return labels.dtype.kind != "f" or np.abs(t / grain - np.rint(t / grain)).max() > 1e-3


def locate_freely(labels: pd.Index, jitter: float) -> tuple[Timeline, Array | None]:
    """`locate`, but labels that keep no calendar to within `jitter` are taken as they stand."""
    order = labels.argsort()
    with suppress(NoCalendar):
        shuffled = labels.dtype.kind == "f"  # fractions are times, and cannot be row numbers
        timeline, places = locate(labels[order] if shuffled else labels)
        if len(labels) < 3 or not _jittered(timeline, jitter):
            return timeline, places[
                np.argsort(order)
            ] if shuffled and places is not None else places
    return Uneven.through(labels[order]), np.argsort(order)


def like(labels: pd.Index, index: pd.Index, owner: str) -> pd.Index:
    """Some labels, as ones of an index's own kind."""
    if isinstance(index, pd.PeriodIndex) and isinstance(labels, pd.DatetimeIndex):
        return labels.to_period(index.freq)
    if isinstance(index, pd.DatetimeIndex) and isinstance(labels, pd.DatetimeIndex):
        if index.tz is not None or labels.tz is None:
            return labels.tz_convert(index.tz) if labels.tz else labels.tz_localize(index.tz)
    elif labels.dtype == index.dtype or {labels.dtype.kind, index.dtype.kind} in _ALIKE:
        return labels
    raise ValueError(
        f"{owner} must be labelled as the series is, like {index[-1]!r}; got {labels[0]!r}"
    )


def times_of(labels: pd.Index, timeline: Timeline, owner: str) -> Array:
    """The t of any labels: on a calendar or between its slots, and within the series or not."""
    index, labels = timeline.index, like(labels, timeline.index, owner)
    if isinstance(timeline, Uneven):
        return timeline.elapsed(labels)
    clock = Uneven(index)
    own, wanted = clock.times, clock.elapsed(labels)
    length = own[-1] / (len(own) - 1)
    if (ahead := int(1.1 * (wanted.max() - own[-1]) / length) + 3) > 2:
        own = np.r_[own, clock.elapsed(timeline.future(min(ahead, 10**6)))]
    t = np.interp(wanted, own, np.arange(1.0, len(own) + 1))
    return t + (wanted - wanted.clip(0, own[-1])) / length
