"""A mixture of multivariate t distributions, which can be fitted to weighted points."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtri, gammaln, ndtri, softmax

from tszoo.analytic.batches import in_batches
from tszoo.analytic.data.arguments import Array
from tszoo.analytic.gaussian.factor import log_det

MOST_PARTS = 48


@dataclass(frozen=True, eq=False)
class Proposal:
    shares: Array
    centres: Array
    factors: Array  # lower triangular

    @classmethod
    def of(cls, centres: Array, covariances: Array, shares: Array | None = None) -> Self:
        shares = np.ones(len(centres)) if shares is None else shares
        return cls(shares / shares.sum(), centres, np.linalg.cholesky(covariances))

    @property
    def dims(self) -> int:
        return self.centres.shape[1]

    @property
    def df(self) -> int:
        """Heavy tails are safe, but in many dimensions they waste most of the points."""
        return 3 + self.dims // 3

    def mixed(self, other: Proposal, share: float) -> Proposal:
        return Proposal(
            np.r_[self.shares * (1 - share), other.shares * share],
            np.vstack([self.centres, other.centres]),
            np.vstack([self.factors, other.factors]),
        )

    def adapted(
        self, points: Array, shares: Array, start: Proposal, rng: np.random.Generator
    ) -> Proposal:
        return self.fitted(points, shares, rng).mixed(start, 0.05)

    def transform(self, uniform: Array) -> Array:
        """Points, from uniform ones with two more coordinates: for the part and for the radius."""
        uniform = np.clip(uniform, 1e-12, 1 - 1e-12)
        part = np.searchsorted(self.shares.cumsum()[:-1], uniform[:, 0])
        z = ndtri(uniform[:, 2:]) * np.sqrt(self.df / chdtri(self.df, uniform[:, 1:2]))
        for j in np.unique(part):
            z[part == j] = self.centres[j] + z[part == j] @ self.factors[j].T
        return z

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        return self.transform(rng.random((size, self.centres.shape[1] + 2)))

    def _squares(self, points: Array) -> Array:
        """Each point's squared distance from each part, in that part's own units."""
        inverses = np.linalg.inv(self.factors)
        z = inverses.reshape(self.centres.size, self.dims) @ points.T
        z = z.reshape(*self.centres.shape, len(points)) - inverses @ self.centres[..., None]
        return np.einsum("jdn,jdn->jn", z, z)

    def _by_part(self, squares: Array) -> Array:
        d, df = self.centres.shape[1], self.df
        constant = gammaln((df + d) / 2) - gammaln(df / 2) - d / 2 * np.log(df * np.pi)
        height = np.log(self.shares) - log_det(self.factors) + constant
        return height[:, None] - (df + d) / 2 * np.log1p(squares / df)

    def log_density(self, points: Array) -> Array:
        def evaluate(some: Array) -> Array:
            top = (each := self._by_part(self._squares(some))).max(axis=0)
            return top + np.log(np.exp(each - top).sum(axis=0))

        return in_batches(evaluate, points, 2048)

    @classmethod
    def through(cls, visited: Array, rng: np.random.Generator) -> Proposal:
        """Fitted to points of Markov chains, which are worth fewer than their number."""
        points, repeats = np.unique(visited, axis=0, return_counts=True)
        return cls.fitted(points, repeats / len(visited), rng, 0.2)

    @classmethod
    def fitted(
        cls, points: Array, weights: Array, rng: np.random.Generator, worth: float = 1
    ) -> Proposal:
        """By EM, with as many parts as the points can support, and one wide part for safety."""
        d, effective = points.shape[1], worth / (weights @ weights)
        count = int(np.clip(effective / (4 * d + d * d / 2), 1, MOST_PARTS))
        mean = weights @ points
        overall = (points - mean).T * weights @ (points - mean)
        overall += np.diag(1e-6 * overall.diagonal() + 1e-14)
        starts = points[rng.choice(len(points), count, replace=False, p=weights)]
        found = cls.of(starts, np.tile(overall / 2, (count, 1, 1)))
        offsets = points - mean
        products = (offsets[:, :, None] * offsets[:, None]).reshape(len(points), -1)
        for _ in range(10):
            held = softmax(found._by_part(found._squares(points)), axis=0) * weights
            held = held[held.sum(axis=1) * effective > min(2, effective / 2 / count)]
            shares = held.sum(axis=1)
            moves = held @ offsets / shares[:, None]
            scatter = (held @ products).reshape(-1, d, d)
            scatter -= shares[:, None, None] * moves[:, :, None] * moves[:, None]
            # A part of few points borrows its shape from the others.
            borrowed = (d + 2) / effective
            scatter += borrowed * (scatter.sum(axis=0) + 1e-3 * overall)
            found = cls.of(mean + moves, scatter / (shares + borrowed)[:, None, None], shares)
        return found.mixed(cls.of(mean[None], 2 * overall[None]), 0.07)
