"""Normal and inverse-gamma stand-ins for laws, tuned by expectation propagation (Minka, 2001).

Each stand-in is a *site*. Take it out of an approximate posterior, put the true law in its place,
and choose the site that gives the same mean and variance. Importance weights correct what is
left, so a poor site costs draws and never accuracy.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import digamma, softmax

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import Layout, vectors
from tszoo.analytic.gaussian.laws import Law, Laws
from tszoo.analytic.gaussian.priors import Prior, StandIn
from tszoo.analytic.gaussian.variance_priors import InverseGamma

EXACT = ("threshold", "frequency", "timescale", "nu")
"""The variables whose laws the analyses and the Gibbs sampler take as they are."""
_STEPS = np.linspace(-9, 9, 241)[:, None]
_LEVELS = np.linspace(0, 1, 201)
_FAINT = 1e-3
_SHARPEST = 1e9
"""Beyond this shape, rounding would hide from the weights that a site for v is wrong."""


@dataclass(frozen=True, eq=False)
class NormalSite(Law):
    mean: Array
    root: Array
    joint = True

    def log_density(self, values: Array) -> Array:
        squares = (((values - self.mean) @ self.root.T) ** 2 + np.log(2 * np.pi)).sum(axis=1)
        return np.log(self.root.diagonal()).sum() - squares / 2

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        return self.mean + np.linalg.solve(self.root, rng.standard_normal(shape).T).T

    def support(self) -> tuple[Array, Array]:
        return np.array(-np.inf), np.array(np.inf)


def _tilted(log_density: Callable[[Array], Array], grid: Array) -> tuple[Array, Array]:
    """The mean and variance of a density for each column, from a grid that brackets its mass.

    Points are added wherever much mass could lie. A long tail calls for a wider site.
    """
    grid, levels = np.sort(grid, axis=0), np.linspace(0.005, 0.995, 100)
    heights = log_density(grid)
    for _ in range(12):
        widths = np.log(np.diff(grid, axis=0) + 1e-300)
        most = softmax(widths + np.maximum(heights[1:], heights[:-1]), axis=0)
        if most.max() < 0.05:
            break
        ladders = np.vstack([0 * most[0], most.cumsum(axis=0)])
        new = np.transpose([np.interp(levels, *pair) for pair in zip(ladders.T, grid.T)])
        order = np.argsort(grid := np.vstack([grid, new]), axis=0)
        heights = np.take_along_axis(np.vstack([heights, log_density(new)]), order, axis=0)
        grid = np.take_along_axis(grid, order, axis=0)
    middles, widths = (grid[1:] + grid[:-1]) / 2, np.diff(grid, axis=0)
    weights = softmax(np.log(widths + 1e-300) + (heights[1:] + heights[:-1]) / 2, axis=0)
    mean = (weights * middles).sum(axis=0)
    variance = (weights * ((middles - mean) ** 2 + widths**2 / 12)).sum(axis=0) + 1e-100
    kurtosis = (weights * ((middles - mean) ** 2 / variance) ** 2).sum(axis=0) - 3
    return mean, variance * np.clip(1 + 0.4 * kurtosis, 1, 4)


@dataclass(frozen=True, eq=False)
class Sites:
    laws: Laws
    layout: Layout
    mean: Array
    precision: Array
    alpha: Array
    beta: Array

    @classmethod
    def first(cls, laws: Laws, layout: Layout, noise: float) -> Self:
        """From the laws alone, and a guess at the noise's variance, which v's site must allow."""
        laws = {name: laws[name] for name in layout.variables if name in laws and name not in EXACT}
        size = len(layout.labels_of(*laws.keys() - {"v"}))
        sites = cls(laws, layout, np.zeros(size), np.zeros((size, size)), np.zeros(0), np.zeros(0))
        for name, own in sites._spans.items():
            draws = sites._typical(name)
            low, sites.mean[own], high = np.quantile(draws, [0.01, 0.5, 0.99], axis=0)
            spread = np.cov(draws.T) if laws[name].joint else np.diag(((high - low) / 4) ** 2)
            sites.precision[own, own] = np.linalg.inv(np.atleast_2d(spread))
        if "v" not in laws:
            return sites
        log_v = np.log(np.maximum(sites._typical("v"), 1e-200))
        alpha = np.minimum(1 / log_v.var(axis=0) + 0.5, _SHARPEST)
        beta = np.exp(log_v.mean(axis=0) + digamma(alpha))
        return replace(sites, alpha=alpha, beta=np.where(alpha < 5, np.minimum(beta, noise), beta))

    @property
    def _spans(self) -> dict[str, slice]:
        """Where each variable but v lies among the normal sites."""
        sizes = {name: len(self.layout.labels_of(name)) for name in self.laws if name != "v"}
        stops = np.cumsum(list(sizes.values()))
        return {name: np.s_[stop - sizes[name] : stop] for name, stop in zip(sizes, stops)}

    def _typical(self, name: str) -> Array:
        draws = self.laws[name].typical(self.layout.variables[name].shape)
        return draws.reshape(len(draws), -1)

    def _log_law(self, name: str, table: Array) -> Array:
        values = table.reshape(len(table), *self.layout.variables[name].shape)
        return np.maximum(self.laws[name].log_density(values).reshape(len(table), -1), -1e200)

    def stand_in(self, rest: Prior, regime: int) -> StandIn:
        at = min(regime, len(self.alpha) - 1)
        noise = InverseGamma(self.alpha[at], self.beta[at]) if "v" in self.laws else rest.noise
        labels = self.layout.labels_of(*self._spans)
        return StandIn(rest, list(self.laws), noise, labels, self.mean, self.precision)

    def law(self, name: str) -> NormalSite:
        own = self._spans[name]
        return NormalSite(self.mean[own], np.linalg.cholesky(self.precision[own, own], upper=True))

    @property
    def parts(self) -> list[list[str]]:
        """The labels that can side with the data together: each alone, unless its law is joint."""
        each = [
            (self.layout.labels_of(name), law.joint or name == "v")
            for name, law in self.laws.items()
        ]
        return [
            part for own, whole in each for part in ([own] if whole else [[one] for one in own])
        ]

    def loosened(self, labels: Collection[str], draws: Parameters) -> Self:
        """With the sites of some labels so wide that they stay as they are in the draws."""
        mean, precision = self.mean.copy(), self.precision.copy()
        for name, span in self._spans.items():
            if (chosen := np.isin(self.layout.labels_of(name), list(labels))).any():
                values, own = vectors(draws, name)[:, chosen], np.r_[span][chosen]
                spread = np.cov(values.T) if self.laws[name].joint else np.diag(values.var(axis=0))
                mean[own] = values.mean(axis=0)
                precision[np.ix_(own, own)] = np.linalg.inv(400 * np.atleast_2d(spread))
        if not any(label in labels for label in self.layout.labels_of("v")):
            return replace(self, mean=mean, precision=precision)
        v = np.median(vectors(draws, "v"), axis=0)
        return replace(self, mean=mean, precision=precision, alpha=0 * v + 0.5, beta=v / 2)

    def tuned(self, draws: Parameters, rows: int) -> Self:
        """To draws from the posterior under these sites."""
        found = self._tune_noise(vectors(draws, "v"), rows) if "v" in self.laws else self
        return found._tune_normal(vectors(draws, *self._spans)) if self._spans else found

    def _tune_noise(self, v: Array, rows: int) -> Self:
        """Without its site, log v has the density −a·log v − b/v, and a is at most rows/2."""
        log_v = np.log(v)
        centre, sd = log_v.mean(axis=0), log_v.std(axis=0)
        a = np.clip(1 / sd**2 + 0.5 - self.alpha, 0.1, rows / 2)
        a = np.where(self.alpha > 5 * rows, rows / 2, a)  # the difference is then all noise
        b = np.maximum(
            np.exp(centre + digamma(a + self.alpha)) - self.beta, _FAINT * np.exp(centre)
        )

        def log_density(grid: Array) -> Array:
            return self._log_law("v", np.exp(grid)) + (1 - a) * grid - b * np.exp(-grid)

        typical = np.log(np.maximum(np.quantile(self._typical("v"), _LEVELS, axis=0), 1e-100))
        points = [centre + sd * _STEPS, np.log(b / a) + _STEPS / np.sqrt(a + 1), typical]
        mean, variance = _tilted(log_density, np.vstack(points))
        alpha = np.maximum(1 / variance, b * np.exp(-mean)) + 0.5 - a
        alpha = np.clip(alpha, _FAINT * a, _SHARPEST)
        beta = np.maximum(np.exp(mean + digamma(a + alpha)) - b, _FAINT * b / (a + 1))
        return replace(self, alpha=alpha, beta=beta)

    def _tune_normal(self, values: Array) -> Self:
        """In the draws' own standard units, where the data's precision is what the sites leave."""
        centre, unit = values.mean(axis=0), values.std(axis=0)
        precision = self.precision * np.outer(unit, unit)
        shift = precision @ ((self.mean - centre) / unit)
        whole = np.linalg.pinv(np.atleast_2d(np.corrcoef(values.T)), hermitian=True)
        sizes, axes = np.linalg.eigh(whole - precision)
        data, pull = axes * np.maximum(sizes, _FAINT) @ axes.T, -shift.copy()
        typical = {name: np.quantile(self._typical(name), _LEVELS, axis=0) for name in self._spans}
        for _ in range(10):
            covariance = np.linalg.inv(data + precision)
            mean, variance = covariance @ (pull + shift), covariance.diagonal()
            for name, own in self._spans.items():

                def log_law(z: Array, name: str = name, own: slice = own) -> Array:
                    return self._log_law(name, centre[own] + unit[own] * z)

                if self.laws[name].joint:  # it keeps its precision, and takes the law's slope
                    steps = 1e-3 * np.eye(len(mean[own]))
                    rise = log_law(mean[own] + steps) - log_law(mean[own] - steps)
                    shift[own] = precision[own, own] @ mean[own] + rise.sum(axis=1) / 2e-3
                    continue
                old, sd = precision.diagonal()[own], np.sqrt(variance[own])
                tau = np.maximum(1 / variance[own] - old, _FAINT / variance[own])
                eta = mean[own] * (tau + old) - shift[own]
                points = [mean[own] + sd * _STEPS, eta / tau + _STEPS / np.sqrt(tau)]
                points.append((typical[name] - centre[own]) / unit[own])

                def tilted(z: Array, at: Array = eta / tau, tau: Array = tau) -> Array:
                    return log_law(z) - tau * (z - at) ** 2 / 2

                middle, spread = _tilted(tilted, np.vstack(points))
                new = np.maximum(1 / spread - tau, 10 * _FAINT * tau)
                shift[own] += 0.7 * (middle * (tau + new) - eta - shift[own])
                precision[own, own] = np.diag(old + 0.7 * (new - old))
        mean = centre + unit * np.linalg.solve(precision, shift)
        return replace(self, mean=mean, precision=precision / np.outer(unit, unit))
