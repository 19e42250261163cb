"""The posterior of a regression under the reference or a conjugate prior, in closed form."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.gaussian.factor import LOG_2PI, Factor, log_det
from tszoo.analytic.gaussian.priors import RegressionPrior
from tszoo.analytic.gaussian.variance_priors import InverseGamma
from tszoo.analytic.marginals.base import Marginal
from tszoo.analytic.marginals.mixtures import InverseGammas, StudentT


class Frame(NamedTuple):
    """Coordinates (z, s) in which each posterior of a batch is roughly standard normal.

    log v = log_v + log_v_sd·s, and β = centre + (v / exp(log_v))^(power / 2)·spread·z.
    """

    centre: Array
    spread: Array
    log_v: Array
    log_v_sd: Array
    power: Array
    log_volume: Array  # log |det spread|


class NormalInverseGamma:
    """β given v ~ N(m, vC) and v ~ IG(shape, scale), for each regression of a batch.

    The prior acts as extra rows of data. Least squares on all the rows then gives m and C,
    and its residual sum of squares is d* − d0.
    """

    def __init__(self, factor: Factor, prior: RegressionPrior) -> None:
        assert isinstance(prior.noise, InverseGamma)
        self.factor, self.prior, self.noise = factor, prior, prior.noise
        self.fitted = factor if prior.flat else factor.joined(prior.pseudo_data)
        self.df = factor.n - factor.k + len(prior.root)
        self.shape = self.noise.alpha + self.df / 2
        self.scale = self.noise.beta + self.fitted.sse / 2

    @cached_property
    def mean(self) -> Array:
        return self.fitted.coefficients

    @cached_property
    def spread(self) -> Array:
        """W with WW' = C."""
        return self.fitted.spread

    @property
    def tail(self) -> Array:
        """v has the moments below this order."""
        return self.shape

    @property
    def log_evidence(self) -> Array:
        volume = log_det(self.prior.root) - log_det(self.fitted.root[:, :-1, :-1])
        noise = self.noise.log_constant + gammaln(self.shape) - self.shape * np.log(self.scale)
        return volume + noise - self.df / 2 * LOG_2PI

    @cached_property
    def _t_scales(self) -> Array:
        return np.sqrt((self.spread**2).sum(axis=-1) * (self.scale / self.shape)[:, None])

    def coefficient(self, j: int, weights: Array) -> Marginal:
        return StudentT(weights, 2 * self.shape, self.mean[:, j], self._t_scales[:, j])

    def variance(self, weights: Array) -> Marginal:
        return InverseGammas(weights, self.shape, self.scale)

    def draw(self, which: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """One draw of (β, v) from each of the regressions numbered in `which`."""
        v = self.scale[which] / np.maximum(rng.gamma(self.shape[which]), 1e-200)
        z = rng.standard_normal((len(which), self.factor.k)) * np.sqrt(v)[:, None]
        return self.mean[which] + apply_each(self.spread, which, z), v

    def log_density(self, beta: Array, v: Array) -> Array:
        """Of what `draw` draws, at one point for each regression."""
        of_v = self.shape * np.log(self.scale / v) - self.scale / v - gammaln(self.shape)
        return of_v - np.log(v) + log_normal(self.spread, beta - self.mean, v[:, None])

    def joint_mode(self) -> tuple[Array, Array]:
        return self.mean, self.scale / (self.shape + 1 + self.factor.k / 2)

    def frame(self) -> Frame:
        v = self.scale / self.shape
        spread = self.spread * np.sqrt(v)[:, None, None]
        volume = self.factor.k / 2 * np.log(v) - log_det(self.fitted.root[:, :-1, :-1])
        return Frame(self.mean, spread, np.log(v), self.shape**-0.5, np.ones_like(v), volume)


def log_normal(spread: Array, offset: Array, variance: Array) -> Array:
    """The log density of offset = spread·z, for independent z of the given variances."""
    z = np.linalg.solve(spread, offset[..., None])[..., 0]
    squares = (LOG_2PI + np.log(variance) + z**2 / variance).sum(axis=-1)
    return -squares / 2 - np.linalg.slogdet(spread)[1]


def apply_each(matrices: Array, which: Array, vectors: Array) -> Array:
    """matrices[which] @ vectors, without a copy of a matrix for every vector."""
    if len(matrices) == 1:
        return vectors @ matrices[0].T
    out = np.zeros_like(vectors)
    for j in range(vectors.shape[1]):
        out += matrices[which, :, j] * vectors[:, j, None]
    return out
