"""Coordinates x in which each u is about standard normal.

A variance that may be zero has a long shelf on the log scale, as has a discount that may be 1.
Neither a t proposal nor NUTS does well on one, so both work in x. The map to u is a quadratic
spline through u's quantiles, continued by straight lines. A rough one costs only time.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.special import ndtr
from scipy.stats.qmc import Sobol

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.posterior.importance import ImportanceSampler, LogDensity
from tszoo.analytic.posterior.proposal import Proposal
from tszoo.analytic.posterior.weighted import Weights
from tszoo.analytic.process.state_space.filtering import compiled

REACH, SPACING = 2.4, 0.6
KNOTS = np.arange(-REACH, REACH + SPACING / 2, SPACING)
PILOT = 1024


@compiled
def bend(x: Array, quantiles: Array) -> tuple[Array, Array]:
    """u and the log Jacobian, for each row of x."""
    u, volume = np.empty(x.shape), np.zeros(len(x))
    for i in range(len(x)):
        for j in range(x.shape[1]):
            at = (x[i, j] + REACH) / SPACING
            knot = int(min(max(at + 0.5, 1), quantiles.shape[1] - 2)) if at == at else 1
            t = min(max(at - knot, -0.5), 0.5)
            low, middle, high = quantiles[j, knot - 1], quantiles[j, knot], quantiles[j, knot + 1]
            slope, curve = (high - low) / 2, high - 2 * middle + low
            u[i, j] = middle + t * slope + (t * t / 2 + 1 / 8) * curve
            u[i, j] += (at - knot - t) * (slope + t * curve)
            volume[i] += math.log((slope + t * curve) / SPACING)
    return u, volume


def fit_bend(u: Array, weights: Weights) -> tuple[Array, Array]:
    """The quantiles, and the x of some points that are drawn from u by their weights."""
    u = u[weights.resample(4000, np.random.default_rng(0))]
    quantiles = np.quantile(u, ndtr(KNOTS), axis=0).T
    quantiles += 0.03 * u.std(axis=0)[:, None] * KNOTS  # so that no step between them is zero
    return np.ascontiguousarray(quantiles), unbend(u, quantiles)


def unbend(u: Array, quantiles: Array) -> Array:
    """Roughly."""
    grid = np.linspace(-20, 20, 201)
    bent = bend(np.tile(grid[:, None], u.shape[1]), np.ascontiguousarray(quantiles))[0]
    return np.transpose([np.interp(*each, grid) for each in zip(u.T, bent.T)])


def _moved(start: Proposal, quantiles: Array, rng: np.random.Generator) -> Proposal:
    """From u to x, part by part."""
    z = rng.standard_normal((200, start.centres.shape[1]))
    each = [
        unbend(centre + z @ root.T, quantiles) for centre, root in zip(start.centres, start.factors)
    ]
    covariances = [np.cov(x.T) + 1e-4 * np.eye(z.shape[1]) for x in each]
    return Proposal.of(np.mean(each, axis=1), np.array(covariances), start.shares)


class BentSampler:
    """Importance sampling in x, after pilot runs that find the bend. Its `points` are in u."""

    def __init__(self, log_density: LogDensity, start: Proposal, budget: int) -> None:
        rng, d = np.random.default_rng(0), start.centres.shape[1]
        self.quantiles, proposal = np.tile(KNOTS, (d, 1)), start
        even = replace(start, shares=start.shares**0.5 / (start.shares**0.5).sum())

        def in_x(x: Array) -> Array:
            u, volume = bend(np.ascontiguousarray(x), self.quantiles)
            return log_density(u) + volume

        for _ in range(4):
            x = proposal.transform(Sobol(d + 2, rng=rng).random(PILOT << (d > 8)))
            weights = Weights(in_x(x) - proposal.log_density(x))
            if weights.size > 0.7 * len(x) or not weights.size:
                break
            capped = Weights(np.minimum(weights.log, np.sort(weights.log)[-3 * d]))
            self.quantiles, x = fit_bend(bend(x, self.quantiles)[0], capped)
            proposal = Proposal.of(x.mean(axis=0)[None], np.cov(x.T).reshape(1, d, d))
            proposal = proposal.mixed(_moved(even, self.quantiles, rng), 0.2)
        self._sampler = ImportanceSampler(in_x, proposal, budget)
        self.points, self.weights = (
            bend(self._sampler.points, self.quantiles)[0],
            self._sampler.weights,
        )

    def draw(
        self, effective: float, rng: np.random.Generator, most: float
    ) -> tuple[Array, Weights]:
        x, weights = self._sampler.draw(effective, rng, most)
        return bend(x, self.quantiles)[0], weights
