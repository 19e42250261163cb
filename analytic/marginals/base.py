"""One parameter's exact posterior, with the methods of a frozen SciPy distribution."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from tszoo.analytic.data.arguments import Array, tails, warn
from tszoo.analytic.display import chances


class Marginal(ABC):
    discrete = False

    @abstractmethod
    def _moments(self) -> tuple[float, float]: ...
    @abstractmethod
    def _pdf(self, x: Array) -> Array: ...
    @abstractmethod
    def _cdf(self, x: Array) -> Array: ...
    @abstractmethod
    def _ppf(self, q: Array) -> Array: ...

    @cached_property
    def moments(self) -> tuple[float, float]:
        """Mean and variance: inf where one diverges, NaN where it is undefined."""
        return self._moments()

    def mean(self) -> float:
        if np.isnan(self.moments[0]):
            warn("this posterior's tails are too heavy for it to have a mean; use its median")
        return self.moments[0]

    def var(self) -> float:
        return self.moments[1]

    def std(self) -> float:
        return self.var() ** 0.5

    def pdf(self, x: Any) -> Any:
        return self._pdf(np.ravel(x).astype(float)).reshape(np.shape(x))[()]

    def logpdf(self, x: Any) -> Any:
        with np.errstate(divide="ignore"):
            return np.log(self.pdf(x))

    def cdf(self, x: Any) -> Any:
        return np.clip(self._cdf(np.ravel(x).astype(float)), 0, 1).reshape(np.shape(x))[()]

    def sf(self, x: Any) -> Any:
        return 1 - self.cdf(x)

    def ppf(self, q: Any) -> Any:
        flat = np.ravel(q).astype(float)
        if not ((flat >= 0) & (flat <= 1)).all():
            raise ValueError(f"probabilities must lie from 0 to 1, got {q}")
        return self._ppf(flat).reshape(np.shape(q))[()]

    def median(self) -> float:
        return float(self.ppf(0.5))

    def interval(self, prob: float = 0.95) -> tuple[float, float]:
        lower, upper = self.ppf(tails(prob))
        return float(lower), float(upper)

    def mode(self) -> float:
        """The highest point of the density, by zooming in from its quantiles."""
        grid = self.ppf(np.linspace(0.001, 0.999, 41))
        for _ in range(9):
            best = int(self.pdf(grid).argmax())
            top = grid[best]
            grid = np.linspace(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)], 17)
        return float(top)

    def describe(self, label: str) -> str:
        """What a display says in place of a row of moments, if those would mislead."""
        return ""

    def __repr__(self) -> str:
        return f"Marginal(mean={self.moments[0]:.6g}, sd={self.std():.6g})"


def mixed_moments(weights: Array, means: Array, variances: Array) -> tuple[float, float]:
    mean = float(weights @ means)
    if not np.isfinite(mean):
        return mean, np.inf
    return mean, float(weights @ (variances + (means - mean) ** 2))


class Steps(Marginal):
    """A mixture of uniform distributions, whose intervals may overlap.

    It is exact for a threshold. With `smooth`, the intervals are quadrature cells of a
    continuous density.
    """

    def __init__(self, weights: Array, lower: Array, upper: Array, smooth: bool = False) -> None:
        upper = np.maximum(upper, np.nextafter(lower, np.inf))
        self.weights, self.lower, self.upper = weights / weights.sum(), lower, upper
        self.smooth = smooth

    @cached_property
    def _table(self) -> tuple[Array, Array, Array]:
        """Edges, the density between them, and the cdf at them."""
        edges = np.concatenate([self.lower, self.upper])
        edges, at = np.unique(edges, return_inverse=True)
        height = (self.weights / (self.upper - self.lower)).astype(np.longdouble)
        changes = np.zeros(len(edges), dtype=np.longdouble)
        np.add.at(changes, at, np.concatenate([height, -height]))
        covered = np.bincount(at, np.repeat([1, -1], len(height))).cumsum()[:-1] > 0
        density = np.maximum(changes.cumsum()[:-1], 0).astype(float) * covered
        cumulative = np.r_[0, (density * np.diff(edges)).cumsum()]
        return edges, density / cumulative[-1], cumulative / cumulative[-1]

    def _moments(self) -> tuple[float, float]:
        within = (self.upper - self.lower) ** 2 / 12 * (not self.smooth)
        return mixed_moments(self.weights, (self.lower + self.upper) / 2, within)

    def _pdf(self, x: Array) -> Array:
        edges, density, _ = self._table
        if not self.smooth:
            return np.r_[0, density, 0][np.searchsorted(edges, x, side="right")]
        return np.interp(x, *self._middles) * ((x >= edges[0]) & (x <= edges[-1]))

    @cached_property
    def _middles(self) -> tuple[Array, Array]:
        """The density at the middle of each interval, less the slivers that rounding leaves."""
        edges, density, _ = self._table
        widths = np.pad(np.diff(edges), 1)
        real = widths[1:-1] > np.minimum(widths[:-2], widths[2:]) / 10 * self.smooth
        return (edges[1:] + edges[:-1])[real] / 2, density[real]

    def _cdf(self, x: Array) -> Array:
        return np.interp(x, self._table[0], self._table[2])

    def _ppf(self, q: Array) -> Array:
        return np.interp(q, self._table[2], self._table[0])

    def mode(self) -> float:
        middles, density = self._middles
        return float(middles[density.argmax()])


class Blurred(Steps):
    """Steps whose cdf is good but whose density ripples, so that it is averaged over 0.3 sd."""

    def _pdf(self, x: Array) -> Array:
        level = np.clip(self._cdf(x), 0, 1)
        ends = special.ndtr(special.ndtri(level) + np.array([[-0.15], [0.15]]))
        width = np.diff(self._ppf(ends), axis=0)[0]
        return np.divide(ends[1] - ends[0], width, out=np.zeros_like(x), where=width > 0)

    def mode(self) -> float:
        return Marginal.mode(self)


class Discrete(Marginal):
    """A distribution on a few values, such as the delay's. `pdf` gives probabilities."""

    discrete = True

    def __init__(self, values: Array, probabilities: Array) -> None:
        self.values, self.probabilities = values, probabilities / probabilities.sum()

    def _moments(self) -> tuple[float, float]:
        return mixed_moments(self.probabilities, self.values, np.zeros(1))

    def _pdf(self, x: Array) -> Array:
        return (x[:, None] == self.values) @ self.probabilities

    def describe(self, label: str) -> str:
        return chances(label, self.values, self.probabilities)

    def pmf(self, x: Any) -> Any:
        return self.pdf(x)

    def _cdf(self, x: Array) -> Array:
        return (x[:, None] >= self.values) @ self.probabilities

    def _ppf(self, q: Array) -> Array:
        at = np.searchsorted(self.probabilities.cumsum(), q - 1e-14)
        return self.values[np.minimum(at, len(self.values) - 1)].astype(float)

    def mode(self) -> float:
        return float(self.values[self.probabilities.argmax()])


class Empirical(Blurred):
    """Of draws. Its density is 1 over the quantiles' slope, smoothed over normal scores."""

    def _pdf(self, x: Array) -> Array:
        z, offsets = special.ndtri(np.clip(self._cdf(x), 0, 1)), np.linspace(-3, 3, 25)[:, None]
        kernel = offsets * np.exp(-(offsets**2) / 2)
        quantiles = self._ppf(special.ndtr(z + self.width * offsets)) - x
        slope = (kernel * quantiles).sum(axis=0) / (self.width * (kernel * offsets).sum())
        normal = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
        return np.divide(normal, slope, out=np.zeros_like(x), where=slope > 0)

    @property
    def width(self) -> float:
        return 1.3 * float(self.weights @ self.weights) ** 0.2


class Peaked(Empirical):
    """Of draws with several peaks, whose valleys smoothing would fill. Its density is a histogram
    of bins that have equal mass, but for some in the tails.
    """

    def _pdf(self, x: Array) -> Array:
        far = np.array([1e-4, 1e-3, 3e-3])
        edges = self._ppf(levels := np.sort(np.r_[np.linspace(0, 1, 101), far, 1 - far]))
        heights = np.diff(levels) / np.maximum(np.diff(edges), 1e-300)
        return np.r_[0, heights, 0][np.searchsorted(edges, x, side="right")]
