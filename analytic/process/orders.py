"""Which polynomials and differences a model's errors have, and coordinates for their coefficients.

The coordinates, *pacf*, range over the cube (−1, 1)ᵈ. They are partial autocorrelations, except
for a subset of lags: there they are the coefficients over their bounds, and part of the cube is
ruled out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import gcd
from typing import Self

import numpy as np

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.lags import spread_lags
from tszoo.analytic.data.layout import Variable, count
from tszoo.analytic.gaussian.laws import INVERTIBLE, STATIONARY, Region
from tszoo.analytic.process import differences, subsets, theory
from tszoo.analytic.process.levinson import from_pacf, to_pacf


@dataclass(frozen=True)
class Polynomial:
    """1 − sign·Σ coefficient[j]·B^(period·lags[j]): an AR one has sign 1, and an MA one −1."""

    name: str
    lags: tuple[int, ...]
    period: int = 1

    @property
    def sign(self) -> int:
        return -1 if self.name.endswith("ma") else 1

    @property
    def variable(self) -> Variable:
        dim = self.name.replace("ma", "ma_lag").replace("phi", "lag")
        return Variable(self.name, {dim: self.lags})

    @cached_property
    def steps(self) -> Array:
        return self.period * np.array(self.lags)

    @cached_property
    def subset(self) -> tuple[int, ...]:
        """Its lags without their common factor, unless those are just 1, 2, ..."""
        reduced = tuple(lag // gcd(*self.lags) for lag in self.lags)
        return reduced * (reduced[-1] > len(reduced))

    @cached_property
    def bounds(self) -> Array:
        return subsets.bounds(self.subset)

    def coefficients(self, pacf: Array) -> Array:
        return self.sign * (pacf * self.bounds if self.subset else from_pacf(pacf))

    def true_pacf(self, pacf: Array) -> Array:
        return to_pacf(spread_lags(pacf * self.bounds, self.subset)) if self.subset else pacf

    def log_uniform(self, pacf: Array) -> Array:
        """The density of pacf under uniform coefficients. A subset's lacks its region's volume."""
        if not self.subset:
            return theory.log_uniform(pacf)
        held = subsets.inside(pacf * self.bounds, self.subset)
        return np.where(held, np.log(self.bounds).sum(), -np.inf)

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        if self.subset:
            return self.sign * subsets.draw(self.subset, size, rng)
        return self.sign * theory.draw_uniform(len(self.lags), size, rng)


@dataclass(frozen=True)
class Orders:
    polynomials: tuple[Polynomial, ...] = ()
    differences: tuple[int, ...] = ()
    """The lag of each."""

    @classmethod
    def ar(cls, p: int) -> Self:
        return cls((Polynomial("phi", tuple(range(1, p + 1))),) * (p > 0))

    def __bool__(self) -> bool:
        return bool(self.polynomials or self.differences)

    def of_sign(self, sign: int) -> list[Polynomial]:
        return [each for each in self.polynomials if each.sign == sign]

    @cached_property
    def p(self) -> int:
        """The longest lag of the AR polynomials' product."""
        return sum(int(each.steps[-1]) for each in self.of_sign(1))

    @cached_property
    def q(self) -> int:
        return sum(int(each.steps[-1]) for each in self.of_sign(-1))

    @property
    def d(self) -> int:
        return sum(self.differences)

    @cached_property
    def delta(self) -> Array:
        return differences.polynomial(self.differences)

    @cached_property
    def is_ar(self) -> Array:
        """For each coefficient."""
        return np.array([each.sign > 0 for each in self.polynomials for _ in each.lags], bool)

    @property
    def size(self) -> int:
        return len(self.is_ar)

    @property
    def has_subset(self) -> bool:
        return any(each.subset for each in self.polynomials)

    @property
    def variables(self) -> list[Variable]:
        return [each.variable for each in self.polynomials]

    @property
    def regions(self) -> dict[str, Region]:
        return {
            each.name: (STATIONARY if each.sign > 0 else INVERTIBLE)._replace(lags=each.subset)
            for each in self.polynomials
        }

    def lags(self, sign: int) -> tuple[int, ...]:
        """Those of a product. The AR one includes the differences."""
        factors: list[Sequence[int]] = [each.steps.tolist() for each in self.of_sign(sign)]
        found = {0}
        for own in factors + [[lag] for lag in self.differences if sign > 0]:
            found |= {before + lag for before in found for lag in own}
        return tuple(sorted(found)[1:])

    def split(self, pacf: Array) -> Iterator[tuple[Polynomial, Array]]:
        stop = 0
        for each in self.polynomials:
            yield each, pacf[..., stop : (stop := stop + len(each.lags))]

    def named(self, pacf: Array) -> Parameters:
        return {each.name: each.coefficients(own) for each, own in self.split(pacf)}

    def pacf_of(self, parameters: Parameters) -> Array:
        """NaN where the coefficients are not stationary and invertible."""
        parts = []
        for each in self.polynomials:
            phi = each.sign * parameters[each.name]
            pacf = phi / each.bounds if each.subset else to_pacf(phi)
            held = (np.abs(each.true_pacf(pacf)) <= 1).all(axis=1, keepdims=True)
            parts.append(np.where(held, pacf, np.nan))
        return np.hstack(parts)

    def log_uniform(self, pacf: Array) -> Array:
        return sum((each.log_uniform(own) for each, own in self.split(pacf)), np.zeros(len(pacf)))

    def log_jacobian(self, pacf: Array) -> Array:
        """Of the coefficients by pacf. For partial autocorrelations it is 1 at zero."""
        zero = (each.log_uniform(0 * own[:1]) for each, own in self.split(pacf) if not each.subset)
        return self.log_uniform(pacf) - sum(zero)

    def log_room(self, pacf: Array) -> Array:
        """Σ log(1 − partial autocorrelation²), which falls without limit at the region's edge."""
        true = np.hstack([each.true_pacf(own) for each, own in self.split(pacf)])
        return np.log(np.maximum(1 - true**2, 1e-300)).sum(axis=1)

    def shrunk(self, pacf: Array) -> tuple[Array, Array]:
        """Into the region, with a measure of how far that was."""
        pacf, away = pacf.copy(), np.zeros(len(pacf))
        for each, own in self.split(pacf):
            if each.subset:
                phi, scale = subsets.shrunk(own * each.bounds, each.subset)
                own[:], away = phi / each.bounds, away + scale * each.subset[-1]
        return pacf, away

    def draw(self, size: int, rng: np.random.Generator) -> Parameters:
        return {each.name: each.draw(size, rng) for each in self.polynomials}

    def product(self, parameters: Parameters, sign: int, integrated: bool = False) -> Array:
        """The coefficients at every lag from 1, a row for each draw.

        If it is `integrated`, the AR product includes the differences.
        """
        start, degree = self.delta if integrated else np.ones(1), self.p if sign > 0 else self.q
        total = np.zeros((count(parameters), len(start) + degree))
        total[:, : len(start)] = start
        for each in self.of_sign(sign):
            before = total.copy()
            for lag, values in zip(each.steps, parameters[each.name].T):
                total[:, lag:] -= sign * values[:, None] * before[:, :-lag]
        return -sign * total[:, 1:]

    def products(self, parameters: Parameters) -> tuple[Array, Array]:
        return self.product(parameters, 1), self.product(parameters, -1)

    def memories(self, ma: Array, most: int) -> Array:
        """For each row of the MA product, how many values in a row fix the state, up to `most`."""
        from tszoo.analytic.process.filtering import memories

        return self.p + self.q + self.d + (memories(ma, most) if self.q else np.ones(len(ma), int))
