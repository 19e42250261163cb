"""Cycles: roots, the spectrum, and latent components."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from tszoo.analytic.classical.describe import periodogram
from tszoo.analytic.data.arguments import (
    MAX_COEFFICIENTS,
    Array,
    percent_labels,
    tails,
    whole,
)
from tszoo.analytic.data.layout import spaced
from tszoo.analytic.process.theory import reciprocal_roots
from tszoo.fits import ARFit, ARIMAFit, TARFit
from tszoo.fits.base import Fit
from tszoo.fits.dynamic import DLMFit, TVARFit
from tszoo.fits.linear import ARMAFit
from tszoo.plots.drift import dynamic_components, spectrogram
from tszoo.plots.sources import require_fit, wrong_family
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
from tszoo.plots.timeaxis import band, line, on_timeline, time_axis

PER_STEP = "frequency (cycles per step)"


def roots(fit: Fit, *, ax: Axes | None = None) -> Axes:
    """Draws of the reciprocal roots, by regime or factor. Stationary ones lie inside the circle."""
    require_fit("roots", fit)
    if isinstance(fit, TVARFit):
        raise ValueError("a TVAR's roots change with time: use plots.periods")
    polynomials = fit.polynomials() if isinstance(fit, TARFit | ARIMAFit) else {}
    if isinstance(fit, ARMAFit) and not polynomials and fit.polynomial().size:
        polynomials = {"": fit.polynomial()}
    if not polynomials:
        raise wrong_family("roots", fit, "a model with autoregressive terms")
    ax, angle = panel(ax, (4.8, 4.8)), np.linspace(0, 2 * np.pi, 361)
    ax.plot(np.cos(angle), np.sin(angle), color=BLACK, linewidth=0.8, label="unit circle")
    for i, (regime, phi) in enumerate(spaced(polynomials, 500).items()):
        found = reciprocal_roots(phi[:: 1 + phi.shape[1] ** 2 // 500]).ravel()
        color, _, marker = look(i)
        label = f"{regime} regime" if isinstance(fit, TARFit) else regime or "draws"
        dots(ax, found.real, found.imag, color, marker, markersize=3, alpha=0.5, label=label)
    for guide in (ax.axhline, ax.axvline):
        guide(0, color=GREY, linewidth=0.4, zorder=0)
    ax.set_aspect("equal")
    ax.locator_params(nbins=6)
    name(ax, "real part of the reciprocal root", "imaginary part")
    legend(ax, above=True)
    return ax


def spectrum(fit: Fit, *, prob: float = 0.95, ax: Axes | None = None) -> Axes:
    """The spectrum's median and band over the periodogram. A regression's is its errors'."""
    require_fit("spectrum", fit)
    if isinstance(fit, TVARFit):
        return spectrogram(fit, prob=prob, ax=ax)
    if not isinstance(fit, ARMAFit):
        raise wrong_family("spectrum", fit, "an AR, an ARIMA or a Regression")
    peaks = np.abs(np.angle(reciprocal_roots(fit.polynomial().mean(axis=0)))) / (2 * np.pi)
    grid = np.union1d(np.linspace(0, 0.5, 401), peaks)  # a sharp one could fall between the points
    table, raw, ax = fit.spectrum(grid, prob), periodogram(fit.detrended()), panel(ax)
    dots(ax, raw.index.to_numpy(), raw.to_numpy(), GREY, label="periodogram")
    ax.plot(grid, table["median"], color=BLUE, label=f"model, {percent(prob)}")
    _, lower, upper = table.to_numpy().T
    band(ax, grid, lower, upper, color=BLUE)
    ax.set_yscale("log")
    # A periodogram has values near zero, which a log scale would chase.
    ax.set(xlim=(0, 0.5), ylim=(max(ax.get_ylim()[0], table["median"].min() / 1000), None))
    name(ax, PER_STEP, "spectral density")
    legend(ax, above=True)
    return ax


def components(fit: Fit, most: int = 4, *, prob: float = 0.95, axes: Any = None) -> Array:
    """A series, and below it a DLM's parts, a TVAR's cycles, or the latent components of an AR's
    `most` most persistent roots.
    """
    require_fit("components", fit)
    if isinstance(fit, DLMFit | TVARFit):
        return dynamic_components(fit, prob, axes)
    if not isinstance(fit, ARFit):
        raise wrong_family("components", fit, "an AR, a DLM or a TVAR")
    found = fit.roots().head(whole("most", most, 1, MAX_COEFFICIENTS))
    table, y, count = (
        fit.components(prob),
        fit.bound.at_power(fit.parameters)[0].data.series.to_pandas(),
        len(found) + 1,
    )
    times = y.index.get_indexer(table.index)
    axes = panels(axes, count, 1, (WIDTH, 0.5 + 1.3 * count), sharex=True)
    x = [time_axis(ax, y.index) for ax in axes][-1]
    line(axes[0], x, y.to_numpy(), color=BLACK)
    name(axes[0], y=str(y.name))
    for ax, (j, root) in zip(axes[1:], found.iterrows()):
        columns = [(part, f"root {j}") for part in ["mean", *percent_labels(tails(prob))]]
        mean, lower, upper = on_timeline(len(y), times, table[columns]).T
        line(ax, x, mean, color=BLUE)
        band(ax, x, lower, upper, color=BLUE)
        cycle = f"period {root['period']:.3g}, modulus {root['modulus']:.2f}"
        title = cycle if root["kind"] == "complex" else f"real root {root['real']:.2f}"
        name(ax, y=f"root {j}", title=title)
    for ax in axes[:-1]:
        name(ax, x="")
    return axes
