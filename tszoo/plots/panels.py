"""One parameter of every series in a pooled fit."""

import numpy as np
from matplotlib.axes import Axes

from tszoo.analytic.data.arguments import tails
from tszoo.fits.base import Fit
from tszoo.fits.pooled import PooledFit
from tszoo.plots.sources import require_fit, wrong_family
from tszoo.plots.style import BLUE, VERMILION, dots, legend, name, panel, percent

MOST_NAMES = 50


def forest(
    fit: Fit, label: str | None = None, *, prob: float = 0.95, ax: Axes | None = None
) -> Axes:
    """Each series' median and interval, in order. `label` is "intercept", "v" or one like "phi[1]".

    By default it is the first lag's. With over 50 series, only some are named.
    """
    require_fit("forest", fit)
    if not isinstance(fit, PooledFit):
        raise wrong_family("forest", fit, "a fit of tz.Pooled")
    draws, model = fit.parameters, fit.bound.resolved
    each = {f"phi[{lag}]": draws["phi"][..., j] for j, lag in enumerate(model.each.lags)}
    shared = dict(zip(each, draws["pooled_mean"].T[int(model.each.intercept) :]))
    each |= {own: draws[own] for own in ("intercept", "v") if own in draws}
    if (label := label or next(iter(each))) not in each:
        raise ValueError(f"label must be one of {list(each)}, got {label!r}")
    median, lower, upper = np.quantile(each[label], [0.5, *tails(prob)], axis=0)
    order, rows = np.argsort(median), np.arange(len(median))

    ax = panel(ax, (6.0, 1.4 + 0.17 * min(len(rows), MOST_NAMES)))
    text = f"median and {percent(prob)}"
    ax.hlines(rows, lower[order], upper[order], color=BLUE, alpha=0.5, linewidth=1, label=text)
    dots(ax, median[order], rows, BLUE)
    if label in shared:
        ax.axvline(np.median(shared[label]), color=VERMILION, linestyle="--", label="pooled mean")
    named = rows[:: -(-len(rows) // MOST_NAMES)]
    ax.set_yticks(named, np.array(model.names)[order[named]], parse_math=False, fontsize="small")
    ax.set_ylim(-1, len(rows))
    name(ax, x=label)
    legend(ax, above=True)
    return ax
