"""An unknown frequency under NUTS.

The likelihood has a narrow peak among about T small ones, and a gradient leads only to the
nearest. So the coordinates are centred on the heaviest peak and scaled to its width.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import Transform
from scipy.special import logit

from tszoo.analytic.families.sinusoid import UnknownFrequency
from tszoo.models.fast.form import FastForm, Terms, score_priors, times
from tszoo.models.priors import Form, Tensor, describe


@dataclass(eq=False)
class AroundPeak(Transform):
    """frequency = lower + width·sigmoid(centre + scale·z)."""

    lower: Any
    width: Any
    centre: Any
    scale: Any
    name = "peak"
    ndim_supp = 0

    @classmethod
    def of(cls, problem: UnknownFrequency) -> "AroundPeak":
        mode, frequency = problem.frequency_modes({}).iloc[0], problem.exact.states[:, 0]
        lower, width = problem.bounds.lower, problem.bounds.upper - problem.bounds.lower
        inside = (frequency > mode["from"]) & (frequency < mode["to"])
        x, weights = logit((frequency[inside] - lower) / width), problem.exact.weights[inside]
        centre = np.average(x, weights=weights)
        return cls(
            lower, width, centre, np.average((x - centre) ** 2, weights=weights) ** 0.5 + 1e-15
        )

    def backward(self, z: Tensor, *_: Any) -> Tensor:
        return self.lower + self.width * pt.sigmoid(self.centre + self.scale * z)

    def forward(self, frequency: Tensor, *_: Any) -> Tensor:
        return (pm.math.logit((frequency - self.lower) / self.width) - self.centre) / self.scale

    def log_jac_det(self, z: Tensor, *_: Any) -> Tensor:
        x = self.centre + self.scale * z
        return pt.log(self.width * self.scale) - pt.softplus(x) - pt.softplus(-x)

    @property
    def peak(self) -> float:
        return float(self.lower + self.width / (1 + np.exp(-self.centre)))


def declare_frequency(problem: UnknownFrequency) -> Tensor:
    """A uniform prior whose chains start at the heaviest peak."""
    around = AroundPeak.of(problem)
    return pm.CustomDist(
        "frequency",
        np.float64(problem.bounds.lower),
        np.float64(problem.bounds.upper),
        dist=lambda lower, upper, size: pm.Uniform.dist(lower, upper, size=size),
        support_point=lambda *_: pt.as_tensor(np.float64(around.peak)),
        default_transform=around,
        class_name="Uniform",
    )


def _density(shape: tuple[Form, int], data: dict[str, Tensor], z: Tensor) -> Terms:
    form, harmonics = shape
    k = len(form.owner)
    first, multiple = k - 2 * harmonics, 2 * np.pi * np.arange(1, harmonics + 1)
    around = AroundPeak(*(data["around"][i] for i in range(4)))
    frequency = around.backward(z[k])
    log_v, log_stretch = data["log_v"] + data["log_v_sd"] * z[k + 1 :], data["stretch"] * z[k + 1]
    move = pt.exp(log_stretch) * times(data["spread"], z[:k])
    local, away = data["centre"] + move, frequency - data["peak"]

    # With time measured from the middle, phase and frequency are nearly independent.
    a, b = local[first : first + harmonics], local[first + harmonics :]
    angle = data["angle"] + data["time"][:, None] * (multiple * away)
    errors = data["y"] - (a * pt.cos(angle) + b * pt.sin(angle)).sum(axis=1)
    if first:
        errors -= move[0]
    turn = multiple * away * data["middle"]  # back to t = 0: a rotation, whose Jacobian is 1
    cos, sin = pt.cos(turn), pt.sin(turn)
    beta = pt.concatenate([local[:first], a * cos - b * sin, a * sin + b * cos])

    priors, jacobian = score_priors(form, data, beta, log_v)
    deviance = data["n"] * log_v[0] + (errors**2).sum() * pt.exp(-log_v[0])
    jacobian += k * log_stretch + around.log_jac_det(z[k])
    parameters = pt.concatenate([beta, frequency[None], pt.exp(log_v)])
    return Terms(priors.log_density - deviance / 2, jacobian, parameters)


def reduce_frequency(problem: UnknownFrequency) -> FastForm:
    form, numbers = describe(problem.layout, problem.blocks)
    around, t = AroundPeak.of(problem), problem.rows + 1
    frame = problem.exact.given(np.array([[around.peak]]))[0].frame()
    fixed = numbers | {
        "n": np.array(len(t)),
        "around": np.array([around.lower, around.width, around.centre, around.scale]),
        "peak": np.array(around.peak),
        "middle": t.mean(),
        "centre": frame.centre[0],
        "spread": frame.spread[0],
        "log_v": frame.log_v,
        "log_v_sd": frame.log_v_sd,
        "stretch": (frame.power * frame.log_v_sd)[0] / 2,
    }
    cycles = np.outer(t, around.peak * np.arange(1, problem.harmonics + 1))
    table = {
        "y": problem.y - problem.intercept * frame.centre[0, 0],
        "time": t - t.mean(),
        "angle": 2 * np.pi * (cycles % 1),
    }
    labels = problem.layout.labels
    return FastForm(_density, (form, problem.harmonics), labels, fixed, table)
