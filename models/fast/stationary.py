"""The fast form of a regression with stationary ARMA errors, and of a stationary AR."""

from typing import NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from tszoo.analytic.families.stationary import StationaryAnalysis
from tszoo.analytic.process.theory import uniform_shapes
from tszoo.models.fast.form import FastForm, Tensors, Terms, times
from tszoo.models.fast.priors import log_prior, prior_numbers
from tszoo.models.fast.whitened import HIGHEST_ACCEPT, OWN_LENGTHS, Pulled, whitened, whitened_data


class _Shape(NamedTuple):
    sizes: tuple[int, ...]
    """Of each polynomial; negative for a subset of lags."""
    k: int
    autoregression: bool  # the prior is on (intercept, φ), and the one column's is the mean


def _density(shape: _Shape, data: Tensors, z: TensorVariable) -> Terms:
    sizes, k, autoregression = shape
    p = d = sum(map(abs, sizes))
    own, jacobian = z[:d], 0
    if min(sizes) < 0:
        pulled = Pulled()(own, data["pacf_centre"], data["pacf_spread"], data["terms"])
        own, jacobian = pt.specify_shape(pulled[:d], d), pulled[d]
    x = data["pacf_centre"] + times(data["pacf_spread"], own)
    log_v = data["log_v"] + data["log_v_sd"] * z[d : d + 1]
    arma, log_det, gram, lower = whitened(x, data, d)
    # The coefficients are uniform, so their prior is the Jacobian from x alone.
    alpha, beta = (
        np.hstack([uniform_shapes(n) if n > 0 else np.zeros((2, -n)) for n in sizes]) * 1.0
    )
    jacobian -= (alpha * pt.softplus(-2 * x) + beta * pt.softplus(2 * x)).sum()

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
    orders, k, basis, frame = data.orders, data.k, data.basis, regression.frame()
    autoregression = len(block.coefficients) > k
    size, sd = np.sqrt(basis.sse), np.exp(frame.log_v[0] / 2)

    # The prior as rows in the data's basis. They shape the coordinates and nothing else.
    pseudo_data = np.zeros((k, k + 1, orders.p * autoregression + 1))
    if k and not prior.flat:
        own = prior.root[:k, :k]
        pseudo_data[:, :k] = (own @ basis.spread)[..., None]
        pseudo_data[:, k] = -(own @ basis.coefficients)[:, None] / size
        pseudo_data[:, k, 0] += prior.root[:k] @ prior.mean / size
        if autoregression:
            pseudo_data[:, k, 1:] += prior.root[:k, k:] / size
        pseudo_data *= 1 if prior.scaled else sd
    if orders.has_subset:  # the edge of the region can lie close to the peak, and cut it short
        parts = orders.split(orders.pacf_of(analysis.posterior.typical(2000)))
        x = np.hstack([own if each.subset else np.arctanh(own) for each, own in parts])
        centre, spread = x.mean(axis=0), np.linalg.cholesky(np.cov(x.T))
    fixed, table = whitened_data(analysis, spread, pseudo_data)
    fixed |= prior_numbers([prior]) | {
        "n": np.array(analysis.n),
        "sse": basis.sse,
        "pacf_centre": centre,
        "pacf_spread": spread,
        "log_v": frame.log_v,
        "log_v_sd": frame.log_v_sd,
        "stretch": (frame.power * frame.log_v_sd)[0] / 2,
        "unit": sd / size,
        "centre": basis.coefficients,
        "spread": basis.spread * size,
    }
    sizes = tuple(len(each.lags) * (-1 if each.subset else 1) for each in orders.polynomials)
    shape, places = _Shape(sizes, k, autoregression), np.arange(len(layout.labels))
    return FastForm(
        _density,
        shape,
        layout,
        places,
        fixed,
        table,
        target_accept=0.9 if orders.p or orders.has_subset else 0.8,  # a unit root makes a funnel
        lengths=OWN_LENGTHS,
        highest_accept=HIGHEST_ACCEPT,
    )
