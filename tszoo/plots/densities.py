"""One parameter at a time: draws over the exact density, and several densities overlaid."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.marginals.base import Marginal, Steps
from tszoo.fits.base import Fit
from tszoo.plots.sources import Source, exact_of, named, require_fit, require_label
from tszoo.plots.style import BLACK, GREY, SKY, legend, look, name, panel, panels, whole_ticks

BINS = 40
LEVELS = np.array([0.001, 0.05, 0.95, 0.999])
_METHODS = {"nuts": "NUTS draws", "metropolis": "Metropolis draws", "exact": "exact draws"}


def posterior(fit: Fit, labels: str | Sequence[str] | None = None, *, axes: Any = None) -> Array:
    """A histogram of the draws under the exact density, for each parameter or for `labels`."""
    require_fit("posterior", fit)
    chosen = [labels] if isinstance(labels, str) else list(labels or fit.main_labels)
    for label in chosen:
        require_label(fit, label)
    own, exact, draws = axes is None, exact_of(fit), fit.draws
    if not set(chosen) <= set(draws):
        draws |= fit.derived()
    columns = len(chosen) if len(chosen) <= 4 else min(int(np.ceil(len(chosen) ** 0.5)), 6)
    width, height = max(2.5 * columns, 4), max(1.6 * -(-len(chosen) // columns) + 0.45, 2.6)
    # The panels have no y labels, so fixed margins do; a layout engine would double the time.
    margins = {"left": 0.25 / width, "right": 1 - 0.25 / width, "wspace": 0.14, "hspace": 0.62}
    margins |= {"top": 1 - 0.65 / height, "bottom": 0.42 / height}
    axes = panels(axes, len(chosen), columns, (width, height), gridspec_kw=margins)
    route = exact.route.removeprefix("the ") if exact else ""
    for ax, label in zip(axes, chosen):
        values = draws[label][np.isfinite(draws[label])]
        marginal = exact.marginal(label) if exact else None
        _compare(ax, label, values, marginal, _METHODS[fit.method], route)
        name(ax, title=label)
    if own:
        handles, texts = axes[0].get_legend_handles_labels()
        if exact is None:
            texts = [f"{texts[0]} (there is no exact posterior)"]
        axes[0].figure.legend(handles, texts, loc="upper center", ncols=2, frameon=False)
    return axes


def _compare(
    ax: Axes, label: str, values: Array, exact: Marginal | None, method: str, route: str
) -> None:
    """One panel of `posterior`."""
    ax.yaxis.set_major_locator(NullLocator())
    ax.spines["left"].set_visible(False)
    ax.tick_params(labelsize="small")
    if not len(values):
        raise ValueError(f"{label!r} does not exist for any of the draws")
    if exact is not None and exact.discrete:
        levels = exact.values  # type: ignore[attr-defined]
        shares = (values[:, None] == levels).mean(axis=0)
        ax.bar(levels, shares, 0.7, color=SKY, label=method)
        ax.plot(levels, exact.pdf(levels), "o", color=BLACK, markersize=4, label=route)
        whole_ticks(ax, 8)
        return
    quantiles = [np.quantile(values, LEVELS), *([exact.ppf(LEVELS)] if exact else [])]
    edges, log = _bins(label, quantiles)
    if isinstance(exact, Steps) and not exact.smooth:
        edges = _snap(edges, exact)
    counts = np.histogram(values, edges)[0]
    heights = counts / len(values) / _widths(edges, log)
    ax.stairs(heights, edges, fill=True, color=SKY, label=method)
    if exact is not None:
        x, y = curve(exact, edges, log)
        averaged = np.diff(exact.cdf(edges)) / _widths(edges, log)
        if y.max() > 3 * averaged.max():  # peaks narrower than a bin would dwarf the histogram
            x, y = _outline(edges, averaged)
        ax.plot(x, y, color=BLACK, linewidth=1.2, label=route)
    if (hidden := 1 - counts.sum() / len(values)) >= 0.01:
        note = f"{hidden:.0%} off scale"
        ax.text(1, 1, note, transform=ax.transAxes, ha="right", va="top", size=8, color=GREY)
    if log:
        ax.set_xscale("log")
        ax.xaxis.set_minor_locator(NullLocator())
    else:
        digits = np.log10(np.abs(edges).max() / np.ptp(edges) / min(np.abs(edges).max(), 1))
        ax.xaxis.set_major_locator(MaxNLocator(3 if digits > 2 else 5, steps=[1, 2, 5, 10]))
        ax.xaxis.get_offset_text().set_fontsize("small")
    ax.set_ylim(bottom=0)


def density(sources: Any, label: str = "v", *, ax: Axes | None = None) -> Axes:
    """One parameter's posterior from a fit or an exact posterior, or from a list or dict of them.

    It is exact where it can be, and otherwise a histogram of the draws.
    """
    found = named("density", sources)
    marginals = [_marginal(source, label) for source in found.values()]
    ax = panel(ax, (6, 3.5))
    if marginals[0].discrete:
        for i, (text, marginal) in enumerate(zip(found, marginals)):
            levels = marginal.values  # type: ignore[attr-defined]
            ax.plot(levels, marginal.pdf(levels), label=text, **look(i)._asdict())
        whole_ticks(ax)
        name(ax, label, "probability")
    else:
        quantiles = [marginal.ppf(LEVELS) for marginal in marginals]
        edges, log = _bins(label, quantiles)
        for i, (text, marginal) in enumerate(zip(found, marginals)):
            color, dashes, _ = look(i)
            ax.plot(*curve(marginal, edges, log), color=color, linestyle=dashes, label=text)
        ax.set_xscale("log" if log else "linear")
        name(ax, label, f"density of log10 {label}" if log else "density")
    ax.set_ylim(bottom=0)
    if len(found) > 1:
        legend(ax, above=True)
    return ax


def _marginal(source: Source, label: str) -> Marginal:
    require_label(source, label)
    if exact := exact_of(source):
        return exact.marginal(label)
    assert isinstance(source, Fit)
    values = (source.draws | source.derived())[label]
    counts, edges = np.histogram(values[np.isfinite(values)], "fd")
    return Steps(counts * 1.0, edges[:-1], edges[1:])


def _bins(label: str, quantiles: list[Array]) -> tuple[Array, bool]:
    """Bins over the bulk of each distribution, from its quantiles at `LEVELS`.

    Heavy tails are cut short. A variance that spans orders of magnitude gets a log scale.
    """
    table = np.array(quantiles)
    log = label.partition("[")[0] == "v" and bool(table[:, 2].max() > 50 * table[:, 1].min())
    least, low, high, most = (np.log10(table) if log else table).T
    lower, upper = np.maximum(least, 2 * low - high).min(), np.minimum(most, 2 * high - low).max()
    pad = max(0.05 * (upper - lower), 100 * np.spacing(abs(upper)))
    edges = np.linspace(lower - pad, upper + pad, BINS + 1)
    return (10**edges if log else edges), log


def _widths(edges: Array, log: bool) -> Array:
    return np.diff(np.log10(edges) if log else edges)


def _snap(edges: Array, exact: Steps) -> Array:
    """Bins that end on the steps, or one astride a step would look like a disagreement."""
    steps = np.union1d(exact.lower, exact.upper)
    nearest = steps[np.searchsorted((steps[1:] + steps[:-1]) / 2, edges)]
    snapped = np.where(np.abs(nearest - edges) < np.diff(edges)[0] / 2, nearest, edges)
    heavy = np.flatnonzero(np.diff(exact.cdf(steps)) > 1 / BINS)  # each earns a bin of its own
    return np.union1d(snapped, np.clip(steps[np.r_[heavy, heavy + 1]], snapped[0], snapped[-1]))


def _outline(edges: Array, heights: Array) -> tuple[Array, Array]:
    return np.repeat(edges, 2), np.r_[0, np.repeat(heights, 2), 0]


def curve(marginal: Marginal, edges: Array, log: bool = False) -> tuple[Array, Array]:
    """The density between the first and last of `edges`; with `log`, that of its log10."""
    lower, upper = edges[0], edges[-1]
    if isinstance(marginal, Steps) and not marginal.smooth:
        steps = np.unique(
            np.clip(np.r_[lower, marginal.lower, marginal.upper, upper], lower, upper)
        )
        x, y = _outline(steps, marginal.pdf((steps[1:] + steps[:-1]) / 2))
        x, y = x[1:-1], y[1:-1]
    else:
        # More points where there is more mass, so that a narrow peak is not stepped over.
        x = (np.geomspace if log else np.linspace)(lower, upper, 121)
        y = marginal.pdf(x)
        if isinstance(marginal, Steps):
            extra = marginal.ppf(np.linspace(0, 1, 401))
            extra = np.clip(extra, lower, upper)
        else:
            busy = y > 0.002 * y.max()
            busy = np.flatnonzero(busy[1:] | busy[:-1])
            extra = np.linspace(x[busy], x[busy + 1], 2 + 60 // len(busy))[1:-1].ravel()
        x, first = np.unique(np.r_[x, extra], return_index=True)
        y = np.r_[y, marginal.pdf(extra) if len(extra) else []][first]
    return x, y * x * np.log(10) if log else y
