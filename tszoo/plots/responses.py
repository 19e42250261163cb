"""The response to a shock, and the effect of x."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from tszoo.analytic.data.arguments import MAX_LENGTH, Array, percent_labels, tails, whole
from tszoo.effects import Effect
from tszoo.fits.base import Fit
from tszoo.plots.style import (
    BLACK,
    BLUE,
    GREY,
    WIDTH,
    legend,
    look,
    name,
    panel,
    panels,
    percent,
    whole_ticks,
)
from tszoo.plots.timeaxis import band, line, time_axis
from tszoo.responses import Response


def impulse_response(
    source: Fit | Response, steps: int = 20, *, prob: float = 0.95, ax: Axes | None = None
) -> Axes:
    """The median response and its band, with a curve for each regime and size of shock.

    `source` is the result of `fit.impulse_response`, or a fit, to follow for `steps` steps.
    """
    if not isinstance(source, Fit | Response):
        raise ValueError(
            "plots.impulse_response needs the result of tz.fit or fit.impulse_response, got "
            f"{type(source).__name__}"
        )
    response = source.impulse_response(steps) if isinstance(source, Fit) else source
    table, (low, high) = response.summary(prob), percent_labels(tails(prob))
    ax, cases = panel(ax, (6.5, 3.4)), list(response.draws.dims[2:-1])
    ax.axhline(0, color=GREY, linewidth=0.7)
    for i, (case, own) in enumerate(table.groupby(cases, sort=False) if cases else [((), table)]):
        parts = [
            f"shock {at:+g}" if dim == "shock" else f"{at} regime" for dim, at in zip(cases, case)
        ]
        x, (color, dashes, _) = own.index.get_level_values("step").to_numpy(), look(i)
        ax.plot(x, own["median"], color=color, linestyle=dashes, label=", ".join(parts) or "median")
        band(ax, x, own[low].to_numpy(), own[high].to_numpy(), color, 0.18)
    whole_ticks(ax)
    ax.set_xmargin(0.01)
    name(ax, "steps after the shock", f"{response.draws.name}" + ", per unit" * response.per_unit)
    legend(ax, above=True, title=f"with {percent(prob)} bands")
    return ax


def effect(
    source: Effect, *, last: int | None = None, prob: float = 0.95, axes: Any = None
) -> Array:
    """The data beside what would have happened, their difference, and its running total.

    `source` is the result of `fit.effect`. By default the plot starts a little before the effect.
    """
    if not isinstance(source, Effect):
        raise ValueError(
            f"plots.effect needs the result of fit.effect(x), got {type(source).__name__}"
        )
    last = 2 * (len(source.observed) - source.start) + 12 if last is None else last
    table, y = (
        source.summary(prob).tail(whole("last", last, 1, 3 * MAX_LENGTH)),
        source.observed.tail(last),
    )
    parts = ["median", *percent_labels(tails(prob))]
    each, total = (
        table[[f"{kind}{part}" for part in parts]].to_numpy().T for kind in ("", "total ")
    )
    axes = panels(axes, 3, 1, (WIDTH, 5.6), sharex=True)
    x = [time_axis(ax, y.index) for ax in axes][-1]
    line(axes[0], x, y.to_numpy(), color=BLACK, label="observed")
    titles, curves = [str(y.name), "effect", "running total"], [y.to_numpy() - each, each, total]
    for ax, title, (median, *ends) in zip(axes, titles, curves):
        dashes = "--" if ax is axes[0] else "-"
        line(
            ax, x, median, color=BLUE, linestyle=dashes, label=f"under the other x, {percent(prob)}"
        )
        band(ax, x, np.minimum(*ends), np.maximum(*ends), BLUE)
        name(ax, y=title)
    for ax in axes[1:]:
        ax.axhline(0, color=GREY, linewidth=0.7)
    for ax in axes[:-1]:
        name(ax, x="")
    legend(axes[0], above=True)
    return axes
