"""The series, its one-step predictions and its forecast."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from tszoo.analytic.data.arguments import MAX_LENGTH, Array, tails, whole
from tszoo.analytic.process.noise import NORMAL
from tszoo.fits.base import Fit
from tszoo.fits.mixture import Mixture
from tszoo.path_summary import quantiles
from tszoo.plots.sources import require_fit
from tszoo.plots.style import BLACK, BLUE, PURPLE, VERMILION, dots, legend, name, panel, percent
from tszoo.plots.timeaxis import band, line, on_timeline, time_axis
from tszoo.prediction import Forecast, quantile

OUTLIER = 1 / 3


def series(
    fit: Fit | Mixture,
    forecast: Forecast | int | None = None,
    *,
    last: int | None = None,
    prob: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """The data, the one-step predictions with their band, and a forecast's fan.

    `forecast` is the result of `fit.forecast`, or a number of steps. `last` shows only that
    many of the latest values. Under t noise, points with a weight under 1/3 are ringed. An
    average of fits shows no one-step predictions.
    """
    if not isinstance(fit, Mixture):
        require_fit("series", fit)
    tails(prob)
    y, data = fit.y, fit.data if isinstance(fit, Mixture) else fit.bound.data
    shown = np.s_[0 if last is None else -whole("last", last, 1, MAX_LENGTH) :]
    if not isinstance(forecast, Forecast | None):
        forecast = fit.forecast(
            whole("forecast, if not fit.forecast(...),", forecast, 1, MAX_LENGTH)
        )
    index = y.index[shown]
    if forecast is not None:
        future = data.series.timeline.future(forecast.draws.sizes["time"])
        if not future.equals(forecast.draws.indexes["time"]):
            raise ValueError("the forecast does not start where this fit's series ends")
        index = index.append(future).rename(index.name)

    ax = panel(ax)
    past, ahead = np.split(time_axis(ax, index), [len(y.index[shown])])
    if isinstance(fit, Mixture):
        line(ax, past, y.to_numpy()[shown], color=BLACK, label="observed")
    else:
        _with_predictions(ax, fit, past, shown, prob)
    if forecast is not None:
        _fan(ax, ahead, forecast, prob)
    name(ax, y=str(y.name))
    legend(ax, above=True)
    return ax


def _with_predictions(ax: Axes, fit: Fit, past: Any, shown: slice, prob: float) -> None:
    y = fit.y
    mean, lower, upper = on_timeline(len(y), fit.bound.times, _one_step(fit, prob))[shown].T
    values, kind = y.to_numpy()[shown], "fitted" if fit.bound.process.jumps else "one step ahead"
    # At uneven times, lines between the values would show swings that are not there.
    if fit.bound.data.series.uneven:
        dots(ax, past, values, BLACK, label="observed")
        ax.vlines(past, lower, upper, color=BLUE, alpha=0.3, label=f"{kind}, {percent(prob)}")
    else:
        line(ax, past, values, color=BLACK, label="observed")
        line(ax, past, mean, color=BLUE, linestyle="--", label=f"{kind}, {percent(prob)}")
        band(ax, past, lower, upper, color=BLUE, alpha=0.18)
    if fit.bound.process.noise != NORMAL:
        wild = on_timeline(len(y), fit.bound.times, fit.outliers())[shown] < OUTLIER
        if wild.any():
            ring: dict[str, Any] = {"markerfacecolor": "none", "markersize": 7, "label": "outlier"}
            ax.plot(past[wild], values[wild], "o", color=PURPLE, **ring)


def _one_step(fit: Fit, prob: float) -> Array:
    """Columns for the centre and the band's ends."""
    if not fit.bound.gaussian:
        found = np.transpose([quantile(fit.bound, fit.parameters, q) for q in (0.5, *tails(prob))])
        width = np.minimum(found[:, 2], 1e300) - np.minimum(found[:, 1], 1e299)
        usual = 4 * fit.y.std() + 5 * np.nanmedian(width)
        return np.where((width < usual)[:, None], found, np.nan)
    mean, sd = fit.fitted()[["mean", "sd"]].to_numpy().T
    # Near a unit root the first value's stationary band would dwarf the data.
    half = ndtri(tails(prob)[1]) * np.where(sd > fit.y.std() + 5 * np.median(sd), np.nan, sd)
    return np.column_stack([mean, mean - half, mean + half])


def _fan(ax: Axes, x: Any, forecast: Forecast, prob: float) -> None:
    paths = forecast.draws.values.reshape(-1, len(x))
    median, *ends = np.nan_to_num(quantiles(paths, [0.5, *tails(0.5), *tails(prob)]), posinf=np.nan)
    label = f"forecast median, 50% and {percent(prob)}"
    marker = "o" if len(x) <= 40 else "none"
    line(ax, x, median, color=VERMILION, marker=marker, markersize=2.5, linewidth=1.5, label=label)
    for lower, upper in (ends[:2], ends[2:]):
        if len(x) == 1:  # a band of one step has no width
            ax.vlines(x, lower, upper, color=VERMILION, alpha=0.3, linewidth=4)
        else:
            band(ax, x, lower, upper, color=VERMILION)
