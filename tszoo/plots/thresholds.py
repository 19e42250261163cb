"""A threshold autoregression's regimes, and what picks them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from tszoo.analytic.data.arguments import Array, tails
from tszoo.analytic.data.layout import spaced, stack
from tszoo.analytic.marginals.base import Steps
from tszoo.fits.base import Fit
from tszoo.plots.densities import curve
from tszoo.plots.sources import Source, require_family, require_fit, require_source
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


def _tar(plot: str, source: Source) -> Any:
    require_family(plot, source, hasattr(source.problem, "regime_probabilities"), "a TAR")
    return source.problem


def _rule(problem: Any) -> tuple[int | None, Array]:
    """The delay and thresholds of the most probable split, if y's own past picks the regime."""
    if problem.x is not None or problem.regimes.partition:
        return None, np.zeros(0)
    split = problem.exact.states[[problem.exact.weights.argmax()]]
    return problem.regimes.delays[split[0, 0]], np.mean(problem.splits.gaps(split), axis=0)[0]


def _mark(ax: Axes, x: Array, y: Array, fit: Fit) -> Array:
    """Mark each row by its most probable regime, hollow where that is in doubt, and return it."""
    chances = fit.regime_probabilities()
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
    problem, y, ax = _tar("regimes", fit), fit.y, panel(ax)
    x = time_axis(ax, y.index)
    line(ax, x, y.to_numpy(), color=GREY, linewidth=0.7)
    _mark(ax, x[problem.rows], problem.y, fit)
    delay, cuts = _rule(problem)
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
    problem, ends = _tar("lag_scatter", fit), tails(prob)
    (delay, cuts), allowed = _rule(problem), problem.regimes.needed(outside=problem.x is not None)
    require_family("lag_scatter", fit, bool(allowed), "a TAR that uses y's own past")
    lag = (delay or allowed[0]) if lag is None else lag
    if lag not in allowed:
        raise ValueError(f"lag must be one that the model uses, {allowed}, got {lag!r}")
    past, ax = problem.series.values[problem.rows - int(lag)], panel(ax, (6, 4.5))
    best, draws = _mark(ax, past, problem.y, fit), spaced(fit.draws, 1000)
    halo = withStroke(linewidth=3.5, foreground="white")  # or the line is lost among its points
    for j, (labels, columns) in enumerate(zip(problem.labels, problem.columns)):
        x, design = past[best == j], problem.design[np.ix_(best == j, columns)]
        if len(x) < 2 or not np.ptp(x):
            continue
        grid, centred = np.linspace(x.min(), x.max(), 30), x - x.mean()
        slopes = centred @ (design - design.mean(axis=0)) / (centred @ centred)
        means = stack(draws, labels) @ (design.mean(axis=0) + np.outer(grid - x.mean(), slopes)).T
        color, dashes, _ = look(j)
        ax.plot(grid, means.mean(axis=0), color=color, linestyle=dashes, path_effects=[halo])
        ax.fill_between(
            grid, *np.quantile(means, ends, axis=0), color=color, alpha=0.2, linewidth=0
        )
    for i, cut in enumerate(cuts if lag == delay else []):
        ax.axvline(cut, color=GREY, linestyle=":", label=None if i else "threshold")
    name(ax, f"{problem.series.name}[t-{lag}]", f"{problem.series.name}[t]")
    legend(ax, above=True)
    return ax


def threshold(source: Source, *, axes: Any = None) -> Array:
    """The exact posterior of whichever are unknown of the thresholds and the delay.

    With one threshold and an unknown delay, each delay has a curve whose area is its probability.
    """
    require_source("threshold", source)
    problem = _tar("threshold", source)
    labels, delayed = problem.layout.labels_of("threshold"), "delay" in problem.layout.labels
    require_family(
        "threshold", source, labels or delayed, "a TAR whose threshold or delay is unknown"
    )
    count = bool(labels) + delayed
    axes = panels(axes, count, count, (WIDTH if count > 1 else 6, 3), width_ratios=[5, 2][:count])
    if labels:
        _threshold_densities(axes[0], problem, labels, delayed)
    if delayed:
        delays = problem.regimes.delays
        axes[-1].bar(delays, problem.exact.marginal("delay").pmf(delays), color=BLUE)
        whole_ticks(axes[-1], 8)
        name(axes[-1], "delay", "posterior probability")
    return axes


def _threshold_densities(ax: Axes, problem: Any, labels: list[str], delayed: bool) -> None:
    curves = {label: (1.0, problem.exact.marginal(label)) for label in labels}
    if delayed and len(labels) == 1:
        curves, splits = {}, problem.exact.splits().groupby("delay")
        for delay, own in splits:
            if (mass := own["probability"].sum()) >= min(LEAST_DELAY, 1 / len(splits)):
                steps = Steps(*own[["probability", "lower", "upper"]].to_numpy().T)
                curves[f"delay {delay}"] = mass, steps
    ends = np.array([steps.ppf([0.002, 0.998]) for _, steps in curves.values()])
    window = np.array([ends.min(), ends.max()]) + np.ptp(ends) * np.array([-0.05, 0.05])
    for i, (label, (mass, steps)) in enumerate(curves.items()):
        (x, y), (color, dashes, _) = curve(steps, window), look(i)
        ax.plot(x, mass * y, color=color, linestyle=dashes, linewidth=1.2, label=label)
        ax.fill_between(x, mass * y, color=color, alpha=0.2, linewidth=0)
    ax.set_ylim(bottom=0)
    variable = problem.series.name if problem.x is None else problem.x.names[0]
    name(ax, f"threshold on {variable}", "density")
    if delayed or len(labels) > 1:
        legend(ax, above=True)
