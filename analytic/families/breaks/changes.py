"""A segment's evidence and parameters, for each choice of what changes at a break.

The recursion needs segments that share nothing. So whatever they do share is held at some value,
an *anchor*, and is then drawn again given the rest.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy import stats
from scipy.special import gammaln

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.families.breaks.prior import EachSegment
from tszoo.analytic.families.breaks.recursion import Evidence
from tszoo.analytic.gaussian.factor import LOG_2PI, Factor, log_det
from tszoo.analytic.gaussian.normal_inverse_gamma import NormalInverseGamma, apply_each, log_normal
from tszoo.analytic.gaussian.runs import Runs


class Changes(ABC):
    """Coefficients and variances are as `Terms.split` has them. An anchor is a vector."""

    def __init__(self, runs: Runs, prior: EachSegment) -> None:
        self.runs, self.prior, self.regression = runs, prior, prior.regression
        self.noise, rows = prior.given.noise, runs.basis.whiten(self.regression.pseudo_data)
        self.pseudo_gram, self.lengths = rows.T @ rows, np.arange(runs.n, 0, -1)
        self._shapes = self.noise.alpha + self.lengths / 2
        self._constants = (
            self.noise.log_constant + gammaln(self._shapes) - self.lengths / 2 * LOG_2PI
        )

    @abstractmethod
    def first_anchors(self) -> Array: ...

    @abstractmethod
    def evidence(self, anchor: Array) -> Evidence: ...

    @abstractmethod
    def complete(self, edges: Array, v: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """All that has a closed form given the segmentations. Only `Variance` needs v given too."""

    @abstractmethod
    def log_completed(self, edges: Array, beta: Array, v: Array) -> Array:
        """The density of what `complete` draws."""

    @abstractmethod
    def log_marginal(self, edges: Array, v: Array) -> Array:
        """The density of y with that integrated out, but for terms that do not depend on y."""

    def draw(self, edges: Array, anchor: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Given segmentations that were drawn at an anchor."""
        return self.complete(edges, np.empty((len(edges), 0)), rng)

    def log_density(self, edges: Array, anchor: Array, beta: Array, v: Array) -> Array:
        """Of what `draw` draws."""
        return self.log_completed(edges, beta, v)

    @abstractmethod
    def shared(self, beta: Array, v: Array) -> Array:
        """Each draw as an anchor."""

    @abstractmethod
    def log_ratio(self, anchors: Array, edges: Array, v: Array) -> Array:
        """Each anchor's density given the rest of each draw, over its prior density."""

    def _without_variance(self, sse: Array) -> Array:
        """The evidence of ever shorter runs with these sums of squares, with v integrated out."""
        own = np.s_[self.runs.n - len(sse) :]
        return self._constants[own] - self._shapes[own] * np.log(self.noise.beta + sse / 2)

    def _without_coefficients(self, stop: int) -> tuple[Array, Array]:
        """Each run's log of posterior volume over prior volume, and its least sum of squares. The
        prior counts as extra rows.
        """
        pivots, basis = self.runs.pivots(stop, self.pseudo_gram), self.runs.basis
        # A logarithm costs more than all else, and a product of four cannot overflow.
        products = [pivots[:-1][j : j + 4].prod(axis=0) for j in range(0, basis.k, 4)]
        volume = self._log_root - np.log(products).sum(axis=0) / 2
        return volume, np.maximum(pivots[-1], 0) * basis.root[-1, -1] ** 2

    @cached_property
    def _log_root(self) -> float:
        """Of the prior, in the basis."""
        return self.regression.log_det - float(log_det(self.runs.basis.root[:-1, :-1]))

    def each(self, edges: Array) -> tuple[NormalInverseGamma, Array]:
        """The posterior of each distinct run alone, and which of them each segment is."""
        keys, which = np.unique_inverse(edges[:, :-1] * len(self.runs.sums) + edges[:, 1:])
        factor = self.runs.factor(*np.divmod(keys, len(self.runs.sums)))
        return NormalInverseGamma(factor, self.regression), which


class Both(Changes):
    def first_anchors(self) -> Array:
        return np.zeros((1, 0))

    def evidence(self, anchor: Array) -> Evidence:
        def of(stop: int) -> Array:
            volume, sse = self._without_coefficients(stop)
            return volume + self._without_variance(sse)

        return of

    def log_marginal(self, edges: Array, v: Array) -> Array:
        each, which = self.each(edges)
        return each.log_evidence[which].sum(axis=1)

    def complete(self, edges: Array, v: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        each, which = self.each(edges)
        beta, v = each.draw(which.ravel(), rng)
        return beta.reshape(*which.shape, -1), v.reshape(which.shape)

    def shared(self, beta: Array, v: Array) -> Array:
        return v[:, :0]

    def log_ratio(self, anchors: Array, edges: Array, v: Array) -> Array:
        return np.zeros((len(anchors), len(edges)))

    def log_completed(self, edges: Array, beta: Array, v: Array) -> Array:
        each = NormalInverseGamma(
            self.runs.factor(edges[:, :-1].ravel(), edges[:, 1:].ravel()), self.regression
        )
        return each.log_density(beta.reshape(v.size, -1), v.ravel()).reshape(v.shape).sum(axis=1)


class Coefficients(Changes):
    """The segments share v."""

    def first_anchors(self) -> Array:
        return np.array([[self.prior.typical], [self.runs.basis.sse / self.runs.n]])

    def evidence(self, anchor: Array) -> Evidence:
        def of(stop: int) -> Array:
            volume, sse = self._without_coefficients(stop)
            return volume - (self.lengths[-stop:] * (LOG_2PI + np.log(anchor)) + sse / anchor) / 2

        return of

    def _scale(self, each: NormalInverseGamma, which: Array) -> Array:
        """Of v's inverse gamma, given each segmentation."""
        return self.noise.beta + each.fitted.sse[which].sum(axis=1) / 2

    def log_marginal(self, edges: Array, v: Array) -> Array:
        each, which = self.each(edges)
        volume = -log_det(each.fitted.root[:, :-1, :-1])[which].sum(axis=1)
        return volume - self._shapes[0] * np.log(self._scale(each, which))

    def complete(self, edges: Array, v: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        each, which = self.each(edges)
        v = self._scale(each, which) / rng.gamma(self._shapes[0], size=len(edges))
        z = apply_each(each.spread, which.ravel(), rng.standard_normal((which.size, each.factor.k)))
        return each.mean[which] + np.sqrt(v)[:, None, None] * z.reshape(*which.shape, -1), v[
            :, None
        ]

    def shared(self, beta: Array, v: Array) -> Array:
        return v

    def log_ratio(self, anchors: Array, edges: Array, v: Array) -> Array:
        given = stats.invgamma.logpdf(
            anchors, self._shapes[0], scale=self._scale(*self.each(edges))
        )
        return given - self.prior.log_variances(anchors)

    def log_completed(self, edges: Array, beta: Array, v: Array) -> Array:
        each, which = self.each(edges)
        found = log_normal(each.spread[which], beta - each.mean[which], v[..., None]).sum(axis=1)
        return found + stats.invgamma.logpdf(
            v[:, 0], self._shapes[0], scale=self._scale(each, which)
        )


class Variance(Changes):
    """The segments share their coefficients."""

    def first_anchors(self) -> Array:
        return self.runs.basis.coefficients[None]

    def evidence(self, anchor: Array) -> Evidence:
        squares = self.runs.squares(anchor)
        return lambda stop: self._without_variance(squares[stop] - squares[:stop])

    def _variances(self, edges: Array, anchor: Array) -> tuple[Array, Array]:
        """The shapes and scales of their inverse gammas."""
        sse = np.diff(self.runs.squares(anchor)[edges])
        return self.noise.alpha + np.diff(edges) / 2, self.noise.beta + sse / 2

    def _weighted(self, edges: Array, v: Array) -> Factor:
        """Of the rows, each over its segment's sd, and the prior's."""
        gram = self.pseudo_gram / self.prior.typical
        for start, stop, own in zip(edges.T, edges.T[1:], v.T):
            gram = gram + self.runs.gram(start, stop) / own[:, None, None]
        return self.runs.basis.from_gram(gram, np.full(len(edges), self.runs.n))

    def draw(self, edges: Array, anchor: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        shapes, scales = self._variances(edges, anchor)
        return self.complete(edges, scales / np.maximum(rng.gamma(shapes), 1e-200), rng)

    def log_marginal(self, edges: Array, v: Array) -> Array:
        rows = self._weighted(edges, v)
        return -log_det(rows.root[:, :-1, :-1]) - rows.sse / 2

    def complete(self, edges: Array, v: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        rows = self._weighted(edges, v)
        z = rng.standard_normal((len(edges), rows.k))
        return (rows.coefficients + np.matvec(rows.spread, z))[:, None], v

    def shared(self, beta: Array, v: Array) -> Array:
        return beta[:, 0]

    @staticmethod
    def _log_given(rows: Factor, beta: Array) -> Array:
        squares = (rows.residuals(beta)[..., :-1] ** 2).sum(axis=-1)
        return log_det(rows.root[:, :-1, :-1]) - (rows.k * LOG_2PI + squares) / 2

    def log_ratio(self, anchors: Array, edges: Array, v: Array) -> Array:
        rows = self._weighted(edges, v)
        given = np.array([self._log_given(rows, anchor) for anchor in anchors])
        return given - self.prior.log_coefficients(anchors, v)[:, None]

    def log_density(self, edges: Array, anchor: Array, beta: Array, v: Array) -> Array:
        shapes, scales = self._variances(edges, anchor)
        found = stats.invgamma.logpdf(v, shapes, scale=scales).sum(axis=1)
        return found + self.log_completed(edges, beta, v)

    def log_completed(self, edges: Array, beta: Array, v: Array) -> Array:
        return self._log_given(self._weighted(edges, v), beta[:, 0])


KINDS: dict[str, type[Changes]] = {"both": Both, "coefficients": Coefficients, "variance": Variance}
