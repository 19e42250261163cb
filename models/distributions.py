"""The priors of the book that PyMC lacks.

Each is a distribution of the parameter itself, and not of something behind it. A model's free
variables are then just those of a fit, so `pm.do` and PyMC's predictive functions work on both.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import Chain, Interval, Transform, log, ordered
from pytensor.tensor import TensorVariable

from tszoo.models.factors import Factor
from tszoo.models.kalman import log_stable


def Jeffreys(name: str, **options: Any) -> TensorVariable:
    """p(v) = 1/v, which is flat in log v, and improper."""
    return pm.CustomDist(
        name,
        dist=lambda size: pm.HalfFlat.dist(size=size),
        logp=lambda v: pt.switch(v > 0, -pt.log(v), -np.inf),
        default_transform=log,
        class_name="Jeffreys",
        **options,
    )


def log_squared(sigma: TensorVariable, v: TensorVariable) -> TensorVariable:
    return pm.logp(sigma, v**0.5) - pt.log(2 * v**0.5)


def Squared(name: str, sigma: type[pm.Distribution], scale: Any, **options: Any) -> TensorVariable:
    """v = σ², for σ ~ `sigma(scale)`."""
    return pm.CustomDist(
        name,
        scale,
        dist=lambda scale, size: sigma.dist(scale, size=size) ** 2,
        logp=lambda v, scale: log_squared(sigma.dist(scale), v),
        default_transform=log,
        class_name=f"Squared{sigma.__name__}",
        **options,
    )


def OrderedUniform(name: str, lower: float, upper: float, **options: Any) -> TensorVariable:
    """Two independent uniforms, sorted."""

    def logp(pair: TensorVariable, lower: TensorVariable, upper: TensorVariable) -> TensorVariable:
        both = pm.logp(pm.Uniform.dist(lower, upper), pair).sum()
        return pt.switch(pair[0] <= pair[1], np.log(2) + both, -np.inf)

    return pm.CustomDist(
        name,
        np.float64(lower),
        np.float64(upper),
        dist=lambda lower, upper, size: pt.sort(pm.Uniform.dist(lower, upper, shape=2)),
        logp=logp,
        support_point=lambda rv, size, lower, upper: lower + (upper - lower) * np.array([1, 2]) / 3,
        signature="(),()->(2)",
        default_transform=Chain([Interval(lower, upper), ordered]),
        class_name="OrderedUniform",
        **options,
    )


def Frequencies(
    name: str, lower: float, upper: float, by_period: bool, room: int, waves: Any, **options: Any
) -> TensorVariable:
    """Each is uniform, or has a uniform period. The first `waves` are sorted, and so are the rest.

    With no `room` there is one, as a scalar.
    """
    shape = (room,) * bool(room)

    def each(shape: tuple[int, ...]) -> TensorVariable:
        if by_period:
            return 1 / pm.Uniform.dist(1 / upper, 1 / lower, shape=shape)
        return pm.Uniform.dist(lower, upper, shape=shape)

    def dist(waves: TensorVariable, size: Any) -> TensorVariable:
        found = each(shape)
        return found[pt.argsort(found + upper * (np.arange(room) >= waves))] if room else found

    def logp(frequency: TensorVariable, waves: TensorVariable) -> TensorVariable:
        total = pm.logp(each(shape), frequency).sum()
        if not room:
            return total
        ordered = (pt.diff(frequency) > 0) | pt.eq(np.arange(1, room), waves)
        orders = pt.gammaln(waves + 1.0) + pt.gammaln(room - waves + 1.0)
        return pt.switch(ordered.all(), total + orders, -np.inf)

    evenly = np.linspace(lower, upper, max(room, 1) + 2)[1:-1].reshape(shape)
    return pm.CustomDist(
        name,
        pt.as_tensor(waves).astype("int64"),
        dist=dist,
        logp=logp,
        support_point=lambda *_: pt.as_tensor(evenly),
        signature=f"()->({'k' * bool(room)})",
        default_transform=Interval(lower, upper),
        class_name="Frequencies",
        **options,
    )


@dataclass(frozen=True)
class PartialAutocorrelations(Transform):
    """sign·φ is stationary just if its partial autocorrelations, r = tanh(z), lie in (−1, 1).

    The Durbin–Levinson recursion links the two. When φ is uniform, the (1 + r)/2 are
    independent betas (Jones, 1987), and the ratio of the two densities is the Jacobian.
    """

    order: int
    sign: int = 1
    name = "pacf"
    ndim_supp = 1

    def coefficients(self, r: TensorVariable) -> TensorVariable:
        phi = r[:1]
        for k in range(1, self.order):
            phi = pt.concatenate([phi - r[k] * phi[::-1], r[k : k + 1]])
        return pt.specify_shape(self.sign * phi, self.order)

    def correlations(self, phi: TensorVariable) -> TensorVariable:
        phi, r = self.sign * phi, []
        for _ in range(self.order):
            r.append(phi[-1])
            phi = (phi[:-1] + phi[-1] * phi[:-1][::-1]) / (1 - phi[-1] ** 2)
        return pt.stack(r[::-1])

    @property
    def betas(self) -> TensorVariable:
        lag = np.arange(1.0, self.order + 1)
        return pm.Beta.dist((lag + 1) // 2, lag // 2 + 1)

    @property
    def log_volume(self) -> TensorVariable:
        """Of the stationary region. At r = 0 the Jacobian is 1, so the two densities agree."""
        return -(pm.logp(self.betas, 0.5) - np.log(2)).sum()

    def forward(self, phi: TensorVariable, *_: Any) -> TensorVariable:
        return pt.arctanh(self.correlations(phi))

    def backward(self, z: TensorVariable, *_: Any) -> TensorVariable:
        return self.coefficients(pt.tanh(z))

    def log_jac_det(self, z: TensorVariable, *_: Any) -> TensorVariable:
        slope = np.log(2) - pt.softplus(2 * z) - pt.softplus(-2 * z)  # of (1 + r)/2 by z
        return (pm.logp(self.betas, pt.sigmoid(2 * z)) + slope).sum() + self.log_volume


def _uniform_on_region(class_name: str, sign: int) -> Callable[..., TensorVariable]:
    def declare(name: str, dims: str) -> TensorVariable:
        if not (order := len(pm.modelcontext(None).coords[dims])):
            return pt.zeros(0)
        region = PartialAutocorrelations(order, sign)

        def logp(phi: TensorVariable) -> TensorVariable:
            return pt.switch((abs(region.correlations(phi)) < 1).all(), -region.log_volume, -np.inf)

        return pm.CustomDist(
            name,
            dist=lambda size: region.coefficients(2 * region.betas - 1),
            logp=logp,
            signature="->(p)",
            default_transform=region,
            class_name=class_name,
            dims=dims,
        )

    return declare


Stationary = _uniform_on_region("Stationary", 1)
"""AR coefficients, uniform on the stationary region: U(−1, 1) at order 1, a triangle at 2."""
Invertible = _uniform_on_region("Invertible", -1)
"""MA coefficients, uniform on the invertible region."""


def stable_factor(
    name: str, lags: Sequence[int], period: int, weigh: Callable[[TensorVariable], TensorVariable]
) -> Factor:
    """1 − Σ phi·B^lag or 1 + Σ ma·B^lag, uniform where its roots lie outside the unit circle."""
    model, sign = pm.modelcontext(None), 1 if name.endswith("ma") else -1
    model.add_coord(dim := name.replace("ma", "ma_lag").replace("phi", "lag"), lags)
    if list(lags) == [lags[0] * j for j in range(1, len(lags) + 1)]:
        value = (Invertible if sign > 0 else Stationary)(name, dim)
    else:  # a box that holds the region, which has no formula
        bound = np.array([np.prod([k / (k - j) for k in lags if k > j]) for j in lags])
        value = pm.Uniform(name, -bound, bound, dims=dim)
        pm.Potential(f"{name}_stable", log_stable(Factor(sign * value, lags)))
    return Factor(sign * weigh(value), [period * lag for lag in lags])
