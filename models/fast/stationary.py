"""The fast form of a regression with stationary ARMA errors, and of a stationary AR."""

from typing import NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from tszoo.analytic.families.stationary import StationaryAnalysis
from tszoo.analytic.process.theory import uniform_shapes
from tszoo.models.fast.form import FastForm, Tensors, Terms, times
from tszoo.models.fast.priors import log_prior, prior_numbers
from tszoo.models.kalman import Kalman


class _Shape(NamedTuple):
    p: int
    q: int
    k: int
    autoregression: bool  # the prior is on (intercept, φ), and the one column's is the mean


def _density(shape: _Shape, data: Tensors, z: TensorVariable) -> Terms:
    p, q, k, autoregression = shape
    d, size = p + q, k + 1
    x = data["pacf_centre"] + times(data["pacf_spread"], z[:d])
    pacf = pt.tanh(x)
    log_v = data["log_v"] + data["log_v_sd"] * z[d : d + 1]
    inputs = pacf, data["filtered"], data["counted"], data["lagged"], data["pseudo_data"]
    out = pt.specify_shape(Kalman(p, each_row=False)(*inputs)[0], d + 1 + 2 * size**2)
    arma, log_det = out[:d], out[d]
    gram, lower = (out[at : at + size**2].reshape((size, size)) for at in (d + 1, d + 1 + size**2))
    # The coefficients are uniform, so their prior is the Jacobian from x alone.
    alpha, beta = np.hstack([uniform_shapes(p), uniform_shapes(q)]).astype(float)
    jacobian = -(alpha * pt.softplus(-2 * x) + beta * pt.softplus(2 * x)).sum()

    # The coefficients are whitened given the ARMA terms: near a unit root the level has a funnel.
    squares, beta = gram[k, k], pt.zeros(0)
    if k:
        log_stretch = data["stretch"] * z[d]
        target = lower[k, :k] + data["unit"] * pt.exp(log_stretch) * z[d + 1 :]
        solved: list[TensorVariable] = []
        for j in reversed(range(k)):  # back substitution
            solved.insert(0, target[j] / lower[j, j])
            target = target - lower[j, :k] * solved[0]
            jacobian += log_stretch - pt.log(lower[j, j])
        g = pt.stack(solved)
        squares += times(g, times(gram[:k, :k], g) - 2 * gram[k, :k])
        beta = data["centre"] + times(data["spread"], g)
    if autoregression and k:
        log_gain = -pt.softplus(2 * x).sum() + p * np.log(2)  # 1 − Σφ = Π(1 − pacf)
        beta, jacobian = beta * pt.exp(log_gain), jacobian + log_gain
    parameters = pt.concatenate([beta, arma, pt.exp(log_v)])

    prior = log_prior(data, parameters[: k + p * autoregression], log_v)
    deviance = data["n"] * log_v[0] + log_det + data["sse"] * squares * pt.exp(-log_v[0])
    return Terms(prior - deviance / 2 + jacobian, parameters)


def fast_stationary(analysis: StationaryAnalysis) -> FastForm:
    data, (block,), layout = analysis.whitener, analysis.prior.blocks, analysis.prior.layout
    prior, (centre, spread, regression) = block.prior, analysis.peak
    p, k, basis, frame = data.p, data.k, data.basis, regression.frame()
    autoregression = len(block.coefficients) > k
    size, sd = np.sqrt(basis.sse), np.exp(frame.log_v[0] / 2)

    # The prior as rows in the data's basis. They shape the coordinates and nothing else.
    pseudo_data = np.zeros((k, k + 1, p + 1))
    if k and not prior.flat:
        own = prior.root[:k, :k]
        lags = np.s_[:] if autoregression else np.s_[:1]
        pseudo_data[:, :k, lags] = (own @ basis.spread)[..., None]
        pseudo_data[:, k, lags] = -(own @ basis.coefficients)[:, None] / size
        pseudo_data[:, k, 0] += prior.root[:k] @ prior.mean / size
        if autoregression:
            pseudo_data[:, k, 1:] += prior.root[:k, k:] / size
        pseudo_data *= 1 if prior.scaled else sd
    fixed = prior_numbers([prior]) | {
        "n": np.array(analysis.n),
        "sse": basis.sse,
        "lagged": data.lagged if data.q == 0 else data.lagged[:0],
        "pseudo_data": pseudo_data,
        "pacf_centre": centre,
        "pacf_spread": spread,
        "log_v": frame.log_v,
        "log_v_sd": frame.log_v_sd,
        "stretch": (frame.power * frame.log_v_sd)[0] / 2,
        "unit": sd / size,
        "centre": basis.coefficients,
        "spread": basis.spread * size,
    }
    table = {"filtered": data.filtered, "counted": data.counted}
    shape = _Shape(p, data.q, k, autoregression)
    return FastForm(
        _density, shape, layout, np.arange(len(layout.labels)), fixed, table, target_accept=0.9
    )
