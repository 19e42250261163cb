"""Two parameters at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.ndimage import gaussian_filter
from scipy.special import ndtri

from tszoo.analytic.data.arguments import Array, number
from tszoo.analytic.data.layout import spaced, stack
from tszoo.analytic.posterior.single import SinglePosterior
from tszoo.fits.base import Fit
from tszoo.plots.sources import Source, exact_of, named
from tszoo.plots.style import GREY, SKY, dots, legend, look, name, panel, percent

AR2 = ["phi[1]", "phi[2]"]
EXACT_DRAWS = 60_000


def joint(
    sources: Any,
    x: str | None = None,
    y: str | None = None,
    *,
    probs: Sequence[float] = (0.5, 0.95),
    zoom: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Contours that hold `probs` of the posterior, from a fit, an exact posterior, or several.

    By default the parameters are phi[1] and phi[2], or a[1] and b[1]. The coefficients of an
    AR(2) are shown in the whole stationarity triangle, unless `zoom`. A single fit also shows
    some of its draws.
    """
    found = named("joint", sources)
    probs = sorted({number("each of probs", prob, 0, 1) for prob in np.ravel(probs)})
    first = next(iter(found.values()))
    pair = _pair(first.layout.labels, x, y)
    for source in found.values():
        _pair(source.layout.labels, *pair)
    ax, held = panel(ax, (6, 4.5)), " and ".join(map(percent, probs))
    if len(found) == 1 and isinstance(first, Fit):
        some = stack(spaced(first.draws, 1000), pair)
        lower, upper = np.quantile(some, [0.025, 0.975], axis=0)
        near = (np.abs(some - (lower + upper) / 2) < 3 * (upper - lower)).all(axis=1)
        dots(ax, some[near, 0], some[near, 1], SKY, markersize=2, label="draws")  # no far outliers
    for i, (text, source) in enumerate(found.items()):
        color, dashes, _ = look(i)
        style = {"color": color, "linestyle": dashes, "linewidth": 1.3}
        ax.plot(
            *_contours(source, pair, probs).T,
            label=text if len(found) > 1 else held,
            **style,
        )
    if pair == AR2 and all(s.layout.labels_of("phi") == AR2 for s in found.values()):
        _triangle(ax, zoom)
    name(ax, pair[0], pair[1])
    legend(ax, above=True, title=f"{held} of each posterior" if len(found) > 1 else None)
    return ax


def _pair(labels: list[str], x: str | None, y: str | None) -> list[str]:
    choices = [AR2, ["a[1]", "b[1]"], labels[:2]] if x is None and y is None else [[x, y]]
    for pair in choices:
        if len({*pair} & {*labels} - {"delay"}) == 2:
            return list(map(str, pair))
    raise ValueError(
        f"x and y must be two different continuous parameters of {labels}, got {x!r} and {y!r}"
    )


def _contours(source: Source, pair: list[str], probs: list[float]) -> Array:
    """Points along every contour, with a row of NaN after each."""
    exact = exact_of(source)
    if isinstance(exact, SinglePosterior) and exact.blocks[0].prior.scaled and "v" not in pair:
        curves = _ellipses(exact, pair, probs)
    else:
        draws = exact.layout.by_label(exact.typical(EXACT_DRAWS)) if exact else source.draws  # type: ignore[union-attr]
        curves = _smoothed(stack(draws, pair), probs)
    return np.vstack([part for curve in curves for part in (curve, [[np.nan, np.nan]])])


def _ellipses(exact: SinglePosterior, pair: list[str], probs: list[float]) -> list[Array]:
    """A bivariate Student t has P(radius² > r²) = (1 + r²/df)^(−df/2)."""
    at, post = exact.layout.places(pair), exact.regression
    df, spread = 2 * post.shape[0], post.spread[0, at]  # type: ignore[union-attr]
    root = np.linalg.qr(spread.T, mode="r") * np.sqrt(2 * post.scale[0] / df)  # type: ignore[union-attr]
    angle = np.linspace(0, 2 * np.pi, 181)
    circle = np.column_stack([np.cos(angle), np.sin(angle)]) @ root
    radii = np.sqrt(df * ((1 - np.array(probs)) ** (-2 / df) - 1))
    return [post.mean[0, at] + radius * circle for radius in radii]  # type: ignore[union-attr]


def _smoothed(points: Array, probs: list[float]) -> list[Array]:
    """Level curves of a smoothed histogram, each at the height that encloses its share of points.

    The points are first made round, or the smoothing would fatten a thin, tilted posterior.
    """
    from contourpy import contour_generator  # matplotlib's own engine

    centre, (low, high) = np.median(points, axis=0), np.quantile(points, [0.01, 0.99], axis=0)
    bulk = points[((points >= low) & (points <= high)).all(axis=1)]
    root = np.linalg.qr(bulk - centre, mode="r") / np.sqrt(len(bulk))
    round_ = np.linalg.solve(root.T, (points - centre).T)
    tail = (1 - probs[-1]) / 20
    reach = np.maximum(
        np.abs(np.quantile(round_, [tail, 1 - tail], axis=1)).max(axis=0), -ndtri(tail)
    )
    counts, *edges = np.histogram2d(*round_, bins=160, range=np.outer(1.2 * reach, [-1, 1]))  # type: ignore[call-overload]
    height = gaussian_filter(
        counts, 1.5 * len(points) ** (-1 / 6) / (2.4 * reach / 160), mode="constant"
    )
    order = np.argsort(-height, axis=None)
    enclosed = counts.flat[order].cumsum() / len(points)
    levels = height.flat[order[np.minimum(np.searchsorted(enclosed, probs), len(order) - 1)]]
    u, w = ((edge[1:] + edge[:-1]) / 2 for edge in edges)
    trace = contour_generator(u, w, height.T, line_type="Separate")
    return [centre + np.asarray(part) @ root for level in levels for part in trace.lines(level)]


def _triangle(ax: Axes, zoom: bool) -> None:
    limits, x = (ax.get_xlim(), ax.get_ylim()), np.linspace(-2, 2, 101)
    ax.plot([-2, 0, 2, -2], [-1, 1, -1, -1], color=GREY, linewidth=1, label="stationary inside")
    ax.plot(x, -(x**2) / 4, ":", color=GREY, linewidth=1, label="complex roots below")
    if zoom:
        ax.set(xlim=limits[0], ylim=limits[1])
        for guide in ax.lines[-2:]:  # keep the key to what can be seen
            if not guide.get_path().intersects_bbox(ax.viewLim, filled=False):
                guide.remove()
