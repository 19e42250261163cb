"""Marginals that are mixtures of Student t or of inverse-gamma distributions."""

from abc import abstractmethod
from typing import Any

import numpy as np
from scipy import special

from tszoo.analytic.batches import in_batches
from tszoo.analytic.data.arguments import Array
from tszoo.analytic.marginals.base import Marginal, mixed_moments

_MERGE_ABOVE = 600
NORMAL_DF = 1e15  # a Student t with this many degrees of freedom is treated as normal


def _groups(*keys: Array) -> Array:
    """A number for each component, shared by those whose keys all round alike."""
    rounded = np.rint(keys)
    order = np.lexsort(rounded)
    groups = np.empty(len(order), dtype=int)
    groups[order] = np.r_[0, np.diff(rounded[:, order]).any(axis=0).cumsum()]
    return groups


class _Mixture(Marginal):
    """A weighted sum of components of one kind; a single component is the closed form."""

    weights: Array

    @abstractmethod
    def _each_pdf(self, x: Array) -> Array: ...
    @abstractmethod
    def _each_cdf(self, x: Array) -> Array: ...
    @abstractmethod
    def _each_ppf(self, q: Array) -> Array: ...

    def _mix(self, each: Any, x: Array) -> Array:
        size = 500_000 // len(self.weights)
        return in_batches(lambda part: each(part[:, None]) @ self.weights, x, size)

    def _pdf(self, x: Array) -> Array:
        return self._mix(self._each_pdf, x)

    def _cdf(self, x: Array) -> Array:
        return self._mix(self._each_cdf, x)

    def _ppf(self, q: Array) -> Array:
        if len(self.weights) == 1:
            return self._each_ppf(q)
        return in_batches(self._invert, q, 500_000 // len(self.weights))

    def _invert(self, q: Array) -> Array:
        """Newton's method, kept between the smallest and largest of the components' quantiles."""
        each = self._each_ppf(q[:, None])
        lower, upper, x = each.min(axis=1), each.max(axis=1), each[:, self.weights.argmax()].copy()
        todo = np.flatnonzero((q > 0) & (q < 1))
        for _ in range(300):
            if not todo.size:
                break
            at = x[todo]
            excess = self._cdf(at) - q[todo]
            low = lower[todo] = np.where(excess < 0, at, lower[todo])
            high = upper[todo] = np.where(excess < 0, upper[todo], at)
            with np.errstate(all="ignore"):
                newton = at - excess / self._pdf(at)
            moved = np.where((newton > low) & (newton < high), newton, (low + high) / 2)
            close = np.abs(excess) < 1e-15 + 1e-11 * np.minimum(q[todo], 1 - q[todo])
            x[todo] = np.where(close, at, moved)
            todo = todo[~close & (moved != at)]
        return x


class StudentT(_Mixture):
    """A mixture of Student t distributions."""

    def __init__(self, weights: Array, df: Array, loc: Array, scale: Array) -> None:
        self.weights, self.df, self.loc, self.scale = weights, df, loc, scale
        if len(weights) > _MERGE_ABOVE:
            self.moments = self._moments()
            # Components this alike are one, to about five digits, once two moments are matched.
            # Measured from the first, they fall into the same groups in any units.
            steps = np.rint(np.log(scale / scale[0]) * 40)
            groups = _groups(steps, (loc - loc[0]) / (scale[0] * np.exp(steps / 40)) * 8, 200 / df)
            self.weights = np.bincount(groups, weights)
            share = weights / self.weights[groups]
            self.df = 1 / np.bincount(groups, share / df)
            self.loc = loc[0] + np.bincount(groups, share * (loc - loc[0]))
            squares = scale**2 + (loc - self.loc[groups]) ** 2
            self.scale = np.sqrt(np.bincount(groups, share * squares))
        self._normal = self.df.min() > NORMAL_DF / 2

    def _moments(self) -> tuple[float, float]:
        if (fewest := self.df.min()) <= 2:
            return (float(self.weights @ self.loc) if fewest > 1 else np.nan), np.inf
        return mixed_moments(self.weights, self.loc, self.scale**2 * self.df / (self.df - 2))

    def _each_pdf(self, x: Array) -> Array:
        z = (x - self.loc) / self.scale
        if self._normal:
            return np.exp(-(z**2) / 2) / (np.sqrt(2 * np.pi) * self.scale)
        kernel = -(self.df + 1) / 2 * np.log1p(z**2 / self.df) - special.betaln(self.df / 2, 0.5)
        return np.exp(kernel) / (np.sqrt(self.df) * self.scale)

    def _each_cdf(self, x: Array) -> Array:
        z = (x - self.loc) / self.scale
        return special.ndtr(z) if self._normal else special.stdtr(self.df, z)

    def _each_ppf(self, q: Array) -> Array:
        z = special.ndtri(q) if self._normal else special.stdtrit(self.df, q)
        return self.loc + self.scale * np.copysign(z, q - 0.5)

    def mode(self) -> float:
        return float(self.loc[0]) if len(self.weights) == 1 else super().mode()


class InverseGammas(_Mixture):
    """A mixture of inverse-gamma distributions."""

    def __init__(self, weights: Array, shape: Array, scale: Array) -> None:
        self.weights, self.shape, self.scale = weights, shape, scale
        if len(weights) > _MERGE_ABOVE:
            self.moments = self._moments()
            size = np.exp(np.rint(np.log(shape) * 100) / 100)
            groups = _groups(
                np.log(size) * 100, np.log(scale / scale[0] / shape) * np.sqrt(size) * 50
            )
            self.weights = np.bincount(groups, weights)
            share = weights / self.weights[groups]
            self.shape, self.scale = (np.bincount(groups, share * a) for a in (shape, scale))

    def _moments(self) -> tuple[float, float]:
        if (fewest := self.shape.min()) <= 1:
            return np.inf, np.inf
        means = self.scale / (self.shape - 1)
        if fewest <= 2:
            return float(self.weights @ means), np.inf
        unit = float(means[0])  # a variance of a variance can overflow
        mean, var = mixed_moments(
            self.weights, means / unit, (means / unit) ** 2 / (self.shape - 2)
        )
        return mean * unit, var * unit * unit

    def _ratio(self, x: Array) -> Array:
        return self.scale / np.clip(x, self.scale * 1e-150, None)

    def _each_pdf(self, x: Array) -> Array:
        ratio = self._ratio(x)
        kernel = special.xlogy(self.shape + 1, ratio) - ratio - special.gammaln(self.shape)
        return np.exp(kernel) / self.scale

    def _each_cdf(self, x: Array) -> Array:
        return special.gammaincc(self.shape, self._ratio(x))

    def _each_ppf(self, q: Array) -> Array:
        with np.errstate(divide="ignore"):
            return self.scale / special.gammainccinv(self.shape, q)

    def mode(self) -> float:
        single = len(self.weights) == 1
        return float(self.scale[0] / (self.shape[0] + 1)) if single else super().mode()
