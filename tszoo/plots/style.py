"""Colours, panels and text. Nothing here touches matplotlib's global settings."""

from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from tszoo.analytic.data.arguments import Array

# Okabe and Ito's palette, less the yellow, which is faint on white.
BLUE, VERMILION, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
ORANGE, SKY, BLACK, GREY = "#E69F00", "#56B4E9", "#000000", "#777777"
WIDTH = 8.0


class Look(NamedTuple):
    color: str
    linestyle: Any
    marker: str


def look(i: int) -> Look:
    """The i-th of several things to tell apart, by dashes and marker as well as by colour."""
    colors = BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, BLACK
    dashes = "-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2))
    return Look(colors[i % len(colors)], dashes[i % len(dashes)], "o^sDv"[i % 5])


def panel(ax: Axes | None, size: tuple[float, float] = (WIDTH, 3.2)) -> Axes:
    return panels(ax, 1, 1, size)[0]


def panels(axes: Any, count: int, columns: int, size: tuple[float, float], **grid: Any) -> Array:
    """A flat array of `count` axes: the user's, or those of a new figure."""
    if axes is not None:
        given = np.ravel(np.array(axes, dtype=object))
        if len(given) < count or not all(isinstance(ax, Axes) for ax in given):
            raise ValueError(f"this plot needs {count} matplotlib axes, got {axes!r:.80}")
        return given[:count]
    figure = plt.figure(figsize=size, layout=None if "gridspec_kw" in grid else "constrained")
    made = figure.subplots(-(-count // columns), columns, squeeze=False, **grid).ravel()
    for ax in made[count:]:
        ax.remove()
    for ax in made[:count]:
        ax.spines[["top", "right"]].set_visible(False)
    return made[:count]


def name(ax: Axes, x: str | None = None, y: str | None = None, title: str | None = None) -> None:
    """Label the axes. A user's "$" is a dollar sign, not the start of a formula."""
    if x is not None:
        ax.set_xlabel(x, parse_math=False)
    if y is not None:
        ax.set_ylabel(y, parse_math=False)
    if title is not None:
        ax.set_title(title, parse_math=False, fontsize="medium")


def legend(ax: Axes, above: bool = False, title: str | None = None) -> None:
    """A key to the labelled artists. It goes `above` axes that have no room to spare."""
    # Left to itself matplotlib would hide a user's name that starts with an underscore.
    artists = [*ax.lines, *ax.collections, *ax.patches]
    labelled = [(each, str(each.get_label())) for each in artists]
    shown = [pair for pair in labelled if not pair[1].startswith(("_child", "_nolegend_"))]
    place: dict[str, Any] = {"loc": "best", "framealpha": 0.7, "edgecolor": "none"}
    if above:
        room = 72 * ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi  # points
        needs = np.sort([4.6 * len(label) + 32 for _, label in shown])[::-1].cumsum()
        place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "frameon": False}
        place |= {"borderaxespad": 0, "columnspacing": 1.2}
        place["ncols"] = max(int((needs < room).sum()), 1)
    place |= {"title": title, "title_fontsize": "small", "alignment": "left"}
    key = ax.legend([each for each, _ in shown], ["-"] * len(shown), fontsize="small", **place)
    for text, (_, label) in zip(key.get_texts(), shown):
        text.set(text=label, parse_math=False)
    for sample in key.get_lines():  # a long series has dots too small to read in a key
        sample.set(markersize=max(sample.get_markersize(), 4), alpha=None)


def whole_ticks(ax: Axes, most: Any = "auto") -> None:
    ax.xaxis.set_major_locator(MaxNLocator(most, integer=True, steps=[1, 2, 5, 10]))


def dots(ax: Axes, x: Array, y: Array, color: str, marker: str = "o", **options: Any) -> None:
    """A scatter whose points shrink as they multiply."""
    size = float(np.clip(60 / np.sqrt(len(x) + 1), 1.5, 4))
    options = {"markersize": size, "markeredgewidth": 0, "rasterized": len(x) > 5000} | options
    ax.plot(x, y, linestyle="none", marker=marker, color=color, **options)


def percent(prob: float) -> str:
    return f"{100 * prob:g}%"
