"""The scale on which a declaration states its model: f(y), and the likelihood of y itself."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from tszoo.analytic.data.arguments import Array


class Scale:
    """As it stands, f(y) = y."""

    def __call__(self, y: Any) -> Any:
        return y

    def tangent(self, y: Array) -> tuple[TensorVariable, TensorVariable]:
        """Any unknown parameter of f, as a vector, and the derivative of f(y) by it."""
        return pt.zeros(0), pt.zeros(0)

    def observe(self, y: Array, noise: type[pm.Distribution], **parameters: Any) -> None:
        """f(y) has that distribution."""
        noise("y", **parameters, observed=y)


class _Curved(Scale):
    """The density of y is that of f(y), times the slope of f."""

    power: Any

    def forward(self, y: Any, power: Any) -> Any:
        raise NotImplementedError

    def backward(self, z: TensorVariable, power: TensorVariable) -> TensorVariable:
        raise NotImplementedError

    def log_slope(self, y: TensorVariable, power: TensorVariable) -> TensorVariable:
        raise NotImplementedError

    def __call__(self, y: Any) -> Any:
        return self.forward(y, self.power)

    def observe(self, y: Array, noise: type[pm.Distribution], **parameters: Any) -> None:
        def of_f(*values: TensorVariable, **options: Any) -> TensorVariable:
            return noise.dist(**dict(zip(parameters, values)), **options)

        def logp(y: TensorVariable, power: TensorVariable, *values: TensorVariable) -> Any:
            return pm.logp(of_f(*values), self.forward(y, power)) + self.log_slope(y, power)

        def dist(power: TensorVariable, *values: TensorVariable) -> TensorVariable:
            return self.backward(of_f(*values[:-1], size=values[-1]), power)

        inputs = (pt.as_tensor(each).astype(float) for each in (self.power, *parameters.values()))
        name = f"{type(self).__name__}{noise.__name__}"
        pm.CustomDist("y", *inputs, logp=logp, dist=dist, class_name=name, observed=y)


@dataclass
class Power(_Curved):
    """y^power: negated if the power is negative, and log y if it is 0.

    The slope at zero is not finite, so there it is the average slope up to `least`.
    """

    power: float
    least: float

    def forward(self, y: Any, _: Any) -> Any:
        return np.sign(self.power) * y**self.power if self.power else np.log(y)

    def backward(self, z: TensorVariable, _: TensorVariable) -> TensorVariable:
        if not self.power:
            return pt.exp(z)
        return pt.maximum(np.sign(self.power) * z, 0) ** (1 / self.power)

    def log_slope(self, y: TensorVariable, _: TensorVariable) -> TensorVariable:
        slope = np.log(abs(self.power) or 1) + (self.power - 1) * pt.log(y)
        return pt.switch(y > 0, slope, (self.power - 1) * np.log(self.least))


@dataclass
class BoxCox(_Curved):
    """centre·(1 + ((y/centre)^λ − 1)/λ), which is close to y near the centre, whatever λ is."""

    power: TensorVariable
    centre: float

    def forward(self, y: Any, power: Any) -> Any:
        return self.centre * (1 + pt.expm1(power * pt.log(y / self.centre)) / power)

    def backward(self, z: TensorVariable, power: TensorVariable) -> TensorVariable:
        return self.centre * pt.maximum(1 + power * (z / self.centre - 1), 0) ** (1 / power)

    def log_slope(self, y: TensorVariable, power: TensorVariable) -> TensorVariable:
        return (power - 1) * pt.log(y / self.centre)

    def tangent(self, y: Array) -> tuple[TensorVariable, TensorVariable]:
        each = pt.full(len(y), self.power)
        return self.power[None], pt.grad(self.forward(y, each).sum(), each)
