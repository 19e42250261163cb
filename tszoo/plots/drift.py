"""What changes with time in a dynamic model: its states, its components and its spectrum."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from tszoo.analytic.data.arguments import Array, percent_labels, tails
from tszoo.analytic.data.lags import is_many
from tszoo.fits.base import Fit
from tszoo.fits.dynamic import DLMFit, DynamicFit, TVARFit
from tszoo.plots.sources import require_fit, wrong_family
from tszoo.plots.style import (
    BLACK,
    BLUE,
    GREY,
    VERMILION,
    WIDTH,
    dots,
    legend,
    look,
    name,
    panel,
    panels,
    percent,
)
from tszoo.plots.timeaxis import band, line, time_axis

MOST_PANELS = 8


def _stacked(axes: Any, count: int, index: pd.Index) -> tuple[Array, Array]:
    axes = panels(axes, count, 1, (WIDTH, 1.4 + 1.4 * count), sharex=True)
    x = [time_axis(ax, index) for ax in axes][-1]
    for ax in axes[:-1]:
        name(ax, x="")
    return axes, x


def _with_band(
    ax: Axes, x: Array, table: pd.DataFrame, column: str, prob: float, **style: Any
) -> None:
    line(ax, x, table["mean", column].to_numpy(), **style)
    if (ends := percent_labels(tails(prob)))[0] in table:
        lower, upper = (table[end, column].to_numpy() for end in ends)
        band(ax, x, lower, upper, color=style["color"], alpha=0.2)


def states(fit: Fit, names: Any = None, *, prob: float = 0.95, axes: Any = None) -> Array:
    """The smoothed and the filtered states with their bands: the first 8, or those in `names`."""
    require_fit("states", fit)
    if not isinstance(fit, DynamicFit):
        raise wrong_family("states", fit, "a DLM or a TVAR")
    table = fit.states(prob)
    known = list(table["smoothed"]["mean"])
    shown = known[:MOST_PANELS] if names is None else list(names) if is_many(names) else [names]
    if not shown or any(each not in known for each in shown):
        raise ValueError(f"names must be some of {known}, got {names!r}")
    axes, x = _stacked(axes, len(shown), table.index)
    for ax, state in zip(axes, shown):
        if state == "level" and known == ["level"] and fit.bound.data.x is None:
            dots(ax, x, fit.bound.at_power(fit.parameters)[0].data.y, BLACK, label="observed")
        _with_band(
            ax, x, table["smoothed"], state, prob, color=BLUE, label=f"smoothed, {percent(prob)}"
        )
        low, high = ax.get_ylim()  # the first filtered bands would dwarf the rest
        style = {"color": VERMILION, "linestyle": "--", "label": f"filtered, {percent(prob)}"}
        _with_band(ax, x, table["filtered"], state, prob, **style)
        room = (high - low) / 4
        ax.set_ylim(max(low - room, ax.get_ylim()[0]), min(high + room, ax.get_ylim()[1]))
        name(ax, y=state)
    legend(axes[0], above=True)
    return axes


def dynamic_components(fit: DLMFit | TVARFit, prob: float, axes: Any) -> Array:
    table = fit.components(prob) if isinstance(fit, DLMFit) else fit.components()
    y, parts = fit.bound.at_power(fit.parameters)[0].data.series, list(table["mean"])
    if len(parts) > MOST_PANELS:
        parts = [*parts[: MOST_PANELS - 1], parts[-1]]
    axes, x = _stacked(axes, len(parts) + 1, table.index)
    line(axes[0], x, y.values, color=BLACK)
    name(axes[0], y=str(y.name))
    for ax, part in zip(axes[1:], parts):
        _with_band(ax, x, table, part, prob, color=GREY if part in ("noise", "rest") else BLUE)
        name(ax, y=part)
    return axes


def spectrogram(fit: Fit, *, prob: float = 0.95, ax: Axes | None = None) -> Axes:
    """A TVAR's median spectrum through time, with the frequency of each persistent cycle."""
    require_fit("spectrogram", fit)
    if not isinstance(fit, TVARFit):
        raise wrong_family("spectrogram", fit, "a TVAR")
    table, ax = fit.spectrum(prob=prob)["median"], panel(ax, (WIDTH, 3.8))
    x = time_axis(ax, table.index)
    mesh = ax.pcolormesh(x, table.columns, table.T, norm=LogNorm(), cmap="viridis", rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label="spectral density", pad=0.02)
    if np.max(fit.model.order) > 1:
        for cycle, own in fit.roots(prob).groupby("cycle"):
            periods = own.filter(like="period").where(own["share"] > 0.5).to_numpy().T
            label = f"a cycle's frequency, {percent(prob)}" if cycle == 1 else "_nolegend_"
            ax.plot(x, 1 / periods[0], color=VERMILION, linewidth=1.2, label=label)
            ax.plot(x, 1 / periods[1:].T, color=VERMILION, linewidth=0.7, linestyle=":")
        legend(ax, above=True)
    ax.set_ylim(0, 0.5)
    name(ax, y="frequency (cycles per step)")
    return ax


def periods(fit: Fit, *, prob: float = 0.95, axes: Any = None) -> Array:
    """The period and the modulus of a TVAR's persistent cycles, through time."""
    require_fit("periods", fit)
    if not isinstance(fit, TVARFit):
        raise wrong_family("periods", fit, "a TVAR")
    table, ends = fit.roots(prob), percent_labels(tails(prob))
    axes, x = _stacked(axes, 2, table.loc[1].index)
    for ax, quantity in zip(axes, ["period", "modulus"]):
        for cycle, own in table.groupby("cycle"):
            own, (color, dashes, _) = own.where(own["share"] > 0.5), look(cycle - 1)
            line(
                ax,
                x,
                own[quantity].to_numpy(),
                color=color,
                linestyle=dashes,
                label=f"cycle {cycle}",
            )
            lower, upper = (own[f"{quantity} {end}"].to_numpy() for end in ends)
            band(ax, x, lower, upper, color=color)
        name(ax, y=quantity)
    if np.isfinite(longest := table["period"].quantile(0.98)):  # near a real root it has no bound
        axes[0].set_ylim(max(axes[0].get_ylim()[0], 0), min(axes[0].get_ylim()[1], 2 * longest))
    legend(axes[0], above=True)
    return axes
