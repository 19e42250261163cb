"""A sinusoid's unknown frequencies, and its data folded at a period."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tszoo.analytic.classical.describe import periodogram
from tszoo.analytic.data.arguments import Array, NoExactPosterior, tails, whole
from tszoo.analytic.data.layout import spaced
from tszoo.analytic.families.sinusoid.fourier import FourierSums, Lattice
from tszoo.analytic.families.sinusoid.peaks import Peaks
from tszoo.fits import Fit, SinusoidFit
from tszoo.plots.densities import curve
from tszoo.plots.sources import Source, exact_of, require_fit, require_source, wrong_family
from tszoo.plots.style import (
    BLACK,
    BLUE,
    GREY,
    WIDTH,
    dots,
    legend,
    look,
    name,
    panel,
    panels,
    percent,
)
from tszoo.plots.timeaxis import band


def _power(posterior: Peaks) -> pd.Series:
    """The periodogram. A long one at uneven times is shown by the tops of its stretches."""
    if not (series := posterior.data.series).uneven:
        return periodogram(series)
    y, lattice = (
        series.values[series.observed],
        Lattice.of(series.timeline.times[series.observed], False),
    )
    grid = posterior.bounds.cells(lattice.step)[0]
    power = np.abs(FourierSums(lattice, y - y.mean(), grid[-1]).centred(grid)) ** 2
    starts = np.arange(0, len(grid), 1 + len(grid) // 5000)
    return pd.Series(np.maximum.reduceat(power, starts), grid[starts])


def frequency(source: Source, *, axes: Any = None) -> Array:
    """Unknown frequencies' exact posterior: each mode's mass, and the heaviest modes close up."""
    require_source("frequency", source)
    if not isinstance(posterior := exact_of(source), Peaks) or not posterior.frequencies:
        if isinstance(source, Fit) and source.bound.analysis and not posterior:
            raise NoExactPosterior(source.bound.analysis.why_no_posterior)
        raise wrong_family("frequency", source, "a Sinusoid of unknown frequency")
    labels, bounds, modes = posterior.frequencies, posterior.bounds, posterior.peaks()
    ratios = [3 if len(labels) < 3 else 5] + [2] * len(labels)
    size = WIDTH * (1 + 0.25 * (len(labels) - 1)), 3
    axes = overall, *closer = panels(axes, len(ratios), len(ratios), size, width_ratios=ratios)

    raw = _power(posterior)
    overall.plot(raw.index, raw / raw.max(), color=GREY, linewidth=0.7, label="periodogram, scaled")
    for j, (label, close) in enumerate(zip(labels, closer)):
        own, color = modes if label == "frequency" else modes.loc[j + 1], look(j)[0]
        overall.vlines(own["frequency"], 0, own["mass"], color=color)
        text = "mode" if label == "frequency" else f"wave {j + 1}"
        overall.plot(own["frequency"], own["mass"], "o", color=color, markersize=4, label=text)

        top, marginal = own.iloc[0], posterior.marginal(label)
        before, after = marginal.cdf([top["from"], top["to"]])
        edge = 1e-4 if not posterior.accuracy else 2e-3
        ends = marginal.ppf(before + (after - before) * np.array([edge, 1 - edge]))
        close.plot(*curve(marginal, ends), color=color)
        close.set_ylim(bottom=0)
        close.locator_params(axis="x", nbins=3 if np.ptp(ends) > 1e-4 * len(labels) ** 4 else 2)
        close.ticklabel_format(axis="x", useOffset=False)
        name(close, label, "density", f"period {top['period']:.5g}, mass {top['mass']:.2f}")
    pad, unit = 0.02 * bounds.width, getattr(posterior.data.series.timeline, "unit", "step")
    overall.set(xlim=(bounds.lower - pad, bounds.upper + pad), ylim=(0, 1.05))
    name(overall, f"frequency (cycles per {unit})", "posterior mass")
    legend(overall, above=True)
    return axes


def folded(fit: Fit, wave: int = 1, *, prob: float = 0.95, ax: Axes | None = None) -> Axes:
    """The data against the phase of one wave, with that wave and its harmonics and a band.

    Any other waves, trend and x are taken out first. Two cycles are shown.
    """
    require_fit("folded", fit)
    if not isinstance(fit, SinusoidFit):
        raise wrong_family("folded", fit, "a Sinusoid")
    near = fit.parameters if fit.model.frequencies else fit.near_modes()
    bound, near = fit.bound.at_power(spaced(near, 200))
    mean, series = bound.process.mean, bound.data.series  # type: ignore[attr-defined]
    frequencies, weights = mean.waves(near)
    base, own = _fundamental(fit, wave)

    # The curve is each draw's wave in the cycle at the middle of the data, where it is best known.
    rows, t = bound.times, series.timeline.times[bound.times]
    start, phase = np.floor(t.mean() * base), np.linspace(0, 2, 241)

    def shape(t: Array) -> Array:
        angles = 2 * np.pi * frequencies[:, own, None] * t
        level = near.get("intercept", np.zeros(len(angles)))[:, None]
        return level + (weights[:, own, None].conj() * np.exp(1j * angles)).real.sum(axis=1)

    few = np.array_split(np.arange(len(rows)), 1 + len(rows) // 5000)
    rest = [(mean(near, rows[at], bound.data.x) - shape(t[at])).mean(axis=0) for at in few]
    y, x, ax = np.tile(series.values[rows] - np.concatenate(rest), 2), t * base % 1, panel(ax)
    x = np.r_[x, x + 1]
    if series.sd is not None:
        sd = np.tile(series.sd[rows], 2)
        ax.vlines(x, y - sd, y + sd, color=GREY, linewidth=0.5)
    dots(ax, x, y, BLACK, label="observed")
    median, lower, upper = np.quantile(shape((start + phase) / base), [0.5, *tails(prob)], axis=0)
    ax.plot(phase, median, color=BLUE, label=f"wave, {percent(prob)}")
    band(ax, phase, lower, upper, color=BLUE)
    ax.set_xlim(0, 2)
    name(ax, f"phase, at the period {1 / base:.6g}", series.name)
    legend(ax, above=True)
    return ax


def _fundamental(fit: SinusoidFit, wave: int) -> tuple[float, Array]:
    """The frequency of a wave that is not a harmonic, and the places of it and its harmonics."""
    every, model = fit.waves()["frequency"].to_numpy(), fit.model
    if not model.frequencies:
        first = (whole("wave", wave, 1, len(every) // model.harmonics) - 1) * model.harmonics
        return every[first], first + np.arange(model.harmonics)
    bases = np.atleast_1d(model.frequency or np.divide(1, model.period))
    multiples = every / (base := bases[whole("wave", wave, 1, len(bases)) - 1])
    return base, np.flatnonzero(np.abs(multiples - multiples.round()) < 1e-9)
