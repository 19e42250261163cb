"""An unknown frequency under NUTS.

The likelihood has a narrow peak among about T small ones, and a gradient leads only to the
nearest. So the coordinates are centred on the heaviest peak and scaled to its width.
"""

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable
from scipy.special import expit, logit

from tszoo.analytic.families.sinusoid.white import UnknownFrequency
from tszoo.models.fast.form import FastForm, Tensors, Terms, times
from tszoo.models.fast.priors import log_prior, prior_numbers
from tszoo.models.smoothing import AroundPeak


def _heaviest_peak(analysis: UnknownFrequency) -> AroundPeak:
    mode, frequency = analysis.posterior.peaks().iloc[0], analysis.posterior.states[:, 0]
    lower, width = analysis.range.lower, analysis.range.width
    inside = (frequency > mode["from"]) & (frequency < mode["to"])
    x, weights = logit((frequency[inside] - lower) / width), analysis.posterior.weights[inside]
    centre = np.average(x, weights=weights)
    scale = np.average((x - centre) ** 2, weights=weights) ** 0.5
    return AroundPeak(lower, width, centre, scale + 1e-15)


def _density(shape: tuple[int, int, int], data: Tensors, z: TensorVariable) -> Terms:
    k, harmonics, first = shape
    last, multiple = first + 2 * harmonics, 2 * np.pi * np.arange(1, harmonics + 1)
    around = AroundPeak(*(data["around"][i] for i in range(4)))
    frequency = around.backward(z[k])
    log_v, log_stretch = data["log_v"] + data["log_v_sd"] * z[k + 1 :], data["stretch"] * z[k + 1]
    move = pt.exp(log_stretch) * times(data["spread"], z[:k])
    local, away = data["centre"] + move, frequency - data["peak"]

    # With time measured from the middle, phase and frequency are nearly independent.
    a, b = local[first : first + harmonics], local[first + harmonics : last]
    angle = data["angle"] + data["time"][:, None] * (multiple * away)
    errors = data["y"] - (a * pt.cos(angle) + b * pt.sin(angle)).sum(axis=1)
    if first:
        errors -= move[0]
    if last < k:
        errors -= times(data["others"], move[last:])
    turn = multiple * away * data["middle"]  # back to t = 0: a rotation, whose Jacobian is 1
    cos, sin = pt.cos(turn), pt.sin(turn)
    beta = pt.concatenate([local[:first], a * cos - b * sin, a * sin + b * cos, local[last:]])

    deviance = data["n"] * log_v[0] + (errors**2).sum() * pt.exp(-log_v[0])
    jacobian = (
        k * log_stretch + around.log_jac_det(z[k]) - data["by_period"] * 2 * pt.log(frequency)
    )
    parameters = pt.concatenate([beta, frequency[None], pt.exp(log_v)])
    return Terms(log_prior(data, beta, log_v) - deviance / 2 + jacobian, parameters)


def fast_frequency(analysis: UnknownFrequency) -> FastForm:
    design = analysis.design
    numbers, around = prior_numbers([analysis.prior.blocks[0].prior]), _heaviest_peak(analysis)
    peak, t = around.lower + around.width * expit(around.centre), analysis.design.t
    frame = analysis.posterior.given(np.array([[peak]]))[0].frame()
    fixed = numbers | {
        "n": np.array(len(t)),
        "around": np.array([around.lower, around.width, around.centre, around.scale]),
        "by_period": np.array(analysis.range.by_period),
        "peak": np.array(peak),
        "middle": np.array(t.mean()),
        "centre": frame.centre[0],
        "spread": frame.spread[0],
        "log_v": frame.log_v,
        "log_v_sd": frame.log_v_sd,
        "stretch": (frame.power * frame.log_v_sd)[0] / 2,
    }
    cycles = np.outer(t, peak * np.arange(1, analysis.harmonics + 1))
    table = {
        "y": design.y - design.intercept * frame.centre[0, 0],
        "time": t - t.mean(),
        "angle": 2 * np.pi * (cycles % 1),
    }
    if design.others:
        table["others"] = np.transpose(design.others)
        table["y"] -= table["others"] @ frame.centre[0, -len(design.others) :]
    layout = analysis.prior.layout
    return FastForm(
        _density,
        (len(analysis.labels), analysis.harmonics, int(design.intercept)),
        layout,
        np.arange(len(layout.labels)),
        fixed,
        table,
    )
