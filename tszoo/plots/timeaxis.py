"""Lines and bands over time, for every kind of index, with their gaps left open."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.data.labels import period_starts
from tszoo.plots.style import name, whole_ticks

MOST_BAND_POINTS = 2000
_UNITS = {"days": "D", "hours": "h", "minutes": "min", "seconds": "s", "milliseconds": "ms"}


def time_axis(ax: Axes, index: pd.Index) -> Array:
    """Set up and label the x axis, and return each label's place on it."""
    label = "time" if index.name is None else str(index.name)
    if isinstance(index, pd.PeriodIndex):
        index = period_starts(index)
    if isinstance(index, pd.DatetimeIndex):
        ax.xaxis_date(index.tz)
        locator = dates.AutoDateLocator(index.tz)
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, index.tz))
        if index.tz is not None:
            label, index = f"{label} ({index.tz})", index.tz_convert(None)
    elif isinstance(index, pd.TimedeltaIndex):
        span = index[-1] - index[0]
        fitting = (word for word, unit in _UNITS.items() if span >= pd.Timedelta(3, unit))
        word = next(fitting, "milliseconds")
        label, index = f"{label} ({word})", index / pd.Timedelta(1, _UNITS[word])
    elif index.dtype.kind == "i":
        whole_ticks(ax)
    name(ax, x=label)
    ax.set_xmargin(0.01)
    return index.to_numpy()


def on_timeline(length: int, times: Array, values: Any) -> Array:
    """Values at some times, with NaN at the rest, so that no line crosses a gap."""
    full = np.full((length, *np.shape(values)[1:]), np.nan)
    full[times] = values
    return full


def line(ax: Axes, x: Array, y: Array, **options: Any) -> None:
    """A value between two gaps has no line to lie on, so it gets a dot."""
    seen = np.r_[False, ~np.isnan(y), False]
    if (alone := seen[1:-1] & ~seen[:-2] & ~seen[2:]).any():
        options = {"marker": ".", "markersize": 3, "markevery": alone} | options
    if len(x) > MOST_BAND_POINTS:  # at this density dashes cannot be seen, and take seconds
        options |= {"linewidth": 0.4, "linestyle": "-"}
    options.setdefault("linewidth", 1)
    ax.plot(x, y, **options)


def band(ax: Axes, x: Array, lower: Array, upper: Array, color: str, alpha: float = 0.25) -> None:
    """A long band is drawn as its envelope, which looks the same and is far quicker."""
    if len(x) > MOST_BAND_POINTS:
        starts = np.linspace(0, len(x) - 1, MOST_BAND_POINTS).astype(int)
        x, lower, upper = (
            x[starts],
            np.fmin.reduceat(lower, starts),
            np.fmax.reduceat(upper, starts),
        )
    ax.fill_between(x, lower, upper, color=color, alpha=alpha, linewidth=0)
