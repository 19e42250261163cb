"""A series with its segments, and the probability of a break at each time."""

from typing import Any

import numpy as np

from tszoo.analytic.data.arguments import Array
from tszoo.fits.base import Fit
from tszoo.fits.breaks import BreaksFit
from tszoo.plots.paths import series
from tszoo.plots.sources import require_fit, wrong_family
from tszoo.plots.style import VERMILION, WIDTH, name, panels
from tszoo.plots.timeaxis import time_axis


def breaks(fit: Fit, *, prob: float = 0.95, axes: Any = None) -> Array:
    """The data with their segments' predictions, over each time's chance of starting a new one."""
    require_fit("breaks", fit)
    if not isinstance(fit, BreaksFit):
        raise wrong_family("breaks", fit, "a fit of tz.Breaks")
    top, bottom = axes = panels(axes, 2, 1, (WIDTH, 4.6), sharex=True, height_ratios=[2, 1])
    name(series(fit, prob=prob, ax=top), x="")
    chances = fit.break_probabilities()
    x = time_axis(bottom, chances.index)
    width = float(np.clip(400 / len(x), 1, 4))
    bottom.vlines(x, 0, chances.to_numpy(), color=VERMILION, linewidth=width)
    bottom.set_ylim(0, min(max(1.1 * chances.max(), 0.1), 1))
    name(bottom, y="P(new segment)")
    return axes
