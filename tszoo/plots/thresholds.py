"""A threshold autoregression's regimes, and what picks them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from tszoo.analytic.data.arguments import Array, tails
from tszoo.analytic.data.layout import spaced, stack
from tszoo.analytic.families.tar.posterior import SplitPosterior
from tszoo.analytic.marginals.base import Marginal, Steps
from tszoo.analytic.process.transforms import Power
from tszoo.fits.base import Fit
from tszoo.plots.densities import curve
from tszoo.plots.sources import Source, exact_of, require_fit, require_source, wrong_family
from tszoo.plots.style import (
    BLUE,
    GREY,
    WIDTH,
    dots,
    legend,
    look,
    name,
    panel,
    panels,
    whole_ticks,
)
from tszoo.plots.timeaxis import line, time_axis

SURE = 0.9
LEAST_DELAY = 0.005


def _tar(plot: str, source: Source) -> SplitPosterior:
    if not isinstance(posterior := exact_of(source), SplitPosterior):
        raise wrong_family(plot, source, "a TAR")
    return posterior


def _rule(fit: Fit) -> tuple[int | None, Array]:
    """The delay and thresholds of the most probable split, if y's own past picks the regime.

    They are in the data's units.
    """
    posterior, f = _tar("regimes", fit), fit.bound.transform
    sample, (split, thresholds) = posterior.search.sample, posterior.likeliest
    if fit.bound.data.x is not None or sample.regimes.partition:
        return None, np.zeros(0)
    return sample.regimes.delays[split[0]], f.inverse(thresholds) if isinstance(
        f, Power
    ) else thresholds


def _mark(ax: Axes, x: Array, y: Array, posterior: SplitPosterior) -> Array:
    """Mark each row by its most probable regime, hollow where that is in doubt, and return it."""
    chances = posterior.regime_probabilities()
    best, sure = chances.to_numpy().argmax(axis=1), chances.to_numpy().max(axis=1) >= SURE
    size = float(np.clip(70 / np.sqrt(len(x)), 1.5, 5))
    hollow: dict[str, Any] = {
        "markerfacecolor": "white",
        "markeredgewidth": 0.8,
        "markersize": size,
    }
    for j, regime in enumerate(chances):
        color, _, marker = look(j)
        mine = best == j
        dots(ax, x[mine & sure], y[mine & sure], color, marker, markersize=size, label=regime)
        dots(ax, x[mine & ~sure], y[mine & ~sure], color, marker, **hollow)
    if not sure.all():
        dots(ax, x[:0], y[:0], GREY, label=f"under {SURE:.0%} sure", **hollow)
    return best


def regimes(fit: Fit, *, ax: Axes | None = None) -> Axes:
    """The series, with each point marked by the regime that most probably produced it."""
    require_fit("regimes", fit)
    posterior, y, ax = _tar("regimes", fit), fit.y, panel(ax)
    x = time_axis(ax, y.index)
    line(ax, x, y.to_numpy(), color=GREY, linewidth=0.7)
    _mark(ax, x[fit.bound.times], fit.bound.data.y[fit.bound.times], posterior)
    delay, cuts = _rule(fit)
    for i, cut in enumerate(cuts):
        label = None if i else f"threshold, acting {delay} step{'s' * (delay != 1)} later"
        ax.axhline(cut, color=GREY, linestyle="--", linewidth=0.8, label=label)
    name(ax, y=str(y.name))
    legend(ax, above=True)
    return ax


def lag_scatter(
    fit: Fit, lag: int | None = None, *, prob: float = 0.95, ax: Axes | None = None
) -> Axes:
    """y[t] against y[t − lag], by default at the delay, with each regime's line and its band.

    At order 1 the line is intercept + φ·y[t − 1]. With more lags it is the regime's predictions
    regressed on this one, so that it runs through the points.
    """
    require_fit("lag_scatter", fit)
    posterior, ends = _tar("lag_scatter", fit), tails(prob)
    (delay, cuts), sample, series = _rule(fit), posterior.search.sample, fit.bound.data.series
    if not (allowed := fit.bound.process.needs(fit.bound.data.x)):
        raise wrong_family("lag_scatter", fit, "a TAR that uses y's own past")
    lag = (delay or allowed[0]) if lag is None else lag
    if lag not in allowed:
        raise ValueError(f"lag must be one that the model uses, {allowed}, got {lag!r}")
    past, ax = series.values[sample.times - int(lag)], panel(ax, (6, 4.5))
    best, draws = _mark(ax, past, series.values[sample.times], posterior), spaced(fit.draws, 1000)
    f, scaled = fit.bound.transform, sample.data.y[sample.times - int(lag)]
    back = np.asarray if f is None else f.inverse
    halo = withStroke(linewidth=3.5, foreground="white")  # or the line is lost among its points
    for j, (labels, columns) in enumerate(zip(sample.regimes.labels, sample.regimes.columns)):
        x, design = scaled[best == j], sample.design[np.ix_(best == j, columns)]
        if len(x) < 2 or not np.ptp(x):
            continue
        grid, centred = np.linspace(x.min(), x.max(), 30), x - x.mean()
        slopes = centred @ (design - design.mean(axis=0)) / (centred @ centred)
        means = stack(draws, labels) @ (design.mean(axis=0) + np.outer(grid - x.mean(), slopes)).T
        (color, dashes, _), grid = look(j), back(grid)
        ax.plot(grid, back(means.mean(axis=0)), color=color, linestyle=dashes, path_effects=[halo])
        ax.fill_between(
            grid, *back(np.quantile(means, ends, axis=0)), color=color, alpha=0.2, linewidth=0
        )
    for i, cut in enumerate(cuts if lag == delay else []):
        ax.axvline(cut, color=GREY, linestyle=":", label=None if i else "threshold")
    name(ax, f"{series.name}[t-{lag}]", f"{series.name}[t]")
    legend(ax, above=True)
    return ax


def threshold(source: Source, *, axes: Any = None) -> Array:
    """The exact posterior of whichever are unknown of the thresholds and the delay.

    With one threshold and an unknown delay, each delay has a curve whose area is its probability.
    """
    require_source("threshold", source)
    posterior = _tar("threshold", source)
    labels, delayed = posterior.layout.labels_of("threshold"), "delay" in posterior.layout.labels
    if not (labels or delayed):
        raise wrong_family("threshold", source, "a TAR whose threshold or delay is unknown")
    count = bool(labels) + delayed
    axes = panels(axes, count, count, (WIDTH if count > 1 else 6, 3), width_ratios=[5, 2][:count])
    if labels:
        _threshold_densities(axes[0], posterior, labels, delayed)
    if delayed:
        delays = posterior.search.regimes.delays
        axes[-1].bar(delays, posterior.marginal("delay").pdf(delays), color=BLUE)
        whole_ticks(axes[-1], 8)
        name(axes[-1], "delay", "posterior probability")
    return axes


def _threshold_densities(
    ax: Axes, posterior: SplitPosterior, labels: list[str], delayed: bool
) -> None:
    curves = {label: (1.0, posterior.marginal(label)) for label in labels}
    if delayed and len(labels) == 1:
        curves, splits = {}, posterior.splits().groupby("delay")
        for delay, own in splits:
            if (mass := own["probability"].sum()) >= min(LEAST_DELAY, 1 / len(splits)):
                steps: Marginal = Steps(*own[["probability", "lower", "upper"]].to_numpy().T)
                curves[f"delay {delay}"] = mass, steps
    ends = np.array([steps.ppf([0.002, 0.998]) for _, steps in curves.values()])
    window = np.array([ends.min(), ends.max()]) + np.ptp(ends) * np.array([-0.05, 0.05])
    for i, (label, (mass, steps)) in enumerate(curves.items()):
        (x, y), (color, dashes, _) = curve(steps, window), look(i)
        ax.plot(x, mass * y, color=color, linestyle=dashes, linewidth=1.2, label=label)
        ax.fill_between(x, mass * y, color=color, alpha=0.2, linewidth=0)
    ax.set_ylim(bottom=0)
    name(ax, f"threshold on {posterior.search.sample.variable}", "density")
    if delayed or len(labels) > 1:
        legend(ax, above=True)
