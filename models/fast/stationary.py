"""The exact likelihood of a regression with stationary ARMA errors, plain and reduced."""

from typing import NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.families.stationary import StationaryProblem
from tszoo.analytic.posterior.mixture import Block
from tszoo.models.fast.form import FastForm, Terms, score_priors, times
from tszoo.models.kalman import Kalman, one_step_errors
from tszoo.models.priors import Form, Tensor, describe


def observe(
    problem: StationaryProblem, pacf: Tensor, design: Array, beta: Tensor, v: Tensor
) -> None:
    """y[t] given its past is normal, with the Kalman filter's mean and variance.

    The filter is linear, so the errors of y − Xβ are those of y less those of X times β.
    """
    y, rows = problem.series.values, problem.rows
    errors, variance = one_step_errors(pacf, problem.data.p, np.column_stack([design, y]))
    mu = y[rows] - errors[rows, -1] + times(errors[rows, :-1], beta)
    pm.Normal("y", mu, pt.sqrt(v * variance[rows]), observed=y[rows], dims="time")


class _Shape(NamedTuple):
    prior: Form
    p: int
    q: int
    k: int
    autoregression: bool  # the prior is on (intercept, φ), and the one column's is the mean


def _density(shape: _Shape, data: dict[str, Tensor], z: Tensor) -> Terms:
    form, p, q, k, autoregression = shape
    d, size = p + q, k + 1
    x = data["pacf_centre"] + times(data["pacf_spread"], z[:d])
    pacf = pt.tanh(x)
    log_v = data["log_v"] + data["log_v_sd"] * z[d : d + 1]
    inputs = pacf, data["filtered"], data["counted"], data["lagged"], data["prior_rows"]
    out = pt.specify_shape(Kalman(p, each_row=False)(*inputs)[0], d + 1 + 2 * size**2)
    arma, log_det = out[:d], out[d]
    gram, lower = (out[at : at + size**2].reshape((size, size)) for at in (d + 1, d + 1 + size**2))
    jacobian = -2 * (x + pt.softplus(-2 * x)).sum()  # Σ log(1 − pacf²)

    # The coefficients are whitened given the ARMA terms: near a unit root the level has a funnel.
    squares, beta = gram[k, k], pt.zeros(0)
    if k:
        log_stretch = data["stretch"] * z[d]
        target = lower[k, :k] + data["unit"] * pt.exp(log_stretch) * z[d + 1 :]
        solved: list[Tensor] = []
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

    unit = {"phi_unit_pacf": pt.sigmoid(2 * x[:p]), "ma_unit_pacf": pt.sigmoid(2 * x[p:])}
    priors, from_log_v = score_priors(form, data, parameters, log_v, **unit)
    for name, order in (("phi", p), ("ma", q)):
        if order:
            priors.pacf(name, order)
    deviance = data["n"] * log_v[0] + log_det + data["sse"] * squares * pt.exp(-log_v[0])
    return Terms(priors.log_density - deviance / 2, jacobian + from_log_v, parameters)


def reduce_stationary(problem: StationaryProblem, block: Block) -> FastForm:
    """`block` is the regression's, or for an autoregression that of (intercept, φ)."""
    data, prior, (centre, spread, regression) = problem.data, block.prior, problem.peak
    form, numbers = describe(problem.layout, [block])
    p, k, basis, frame = data.p, data.k, data.basis, regression.frame()
    autoregression = len(block.labels) > k
    size, sd = np.sqrt(basis.sse), np.exp(frame.log_v[0] / 2)

    # The prior as rows in the data's basis. They shape the coordinates and nothing else.
    prior_rows = np.zeros((0 if prior.flat else k, k + 1, p + 1))
    if len(prior_rows):
        own = prior.root[:k, :k]
        lags = np.s_[:] if autoregression else np.s_[:1]
        prior_rows[:, :k, lags] = (own @ basis.spread)[..., None]
        prior_rows[:, k, lags] = -(own @ basis.coefficients)[:, None] / size
        prior_rows[:, k, 0] += prior.root[:k] @ prior.mean / size
        if autoregression:
            prior_rows[:, k, 1:] += prior.root[:k, k:] / size
        prior_rows *= 1 if prior.scaled else sd
    fixed = numbers | {
        "n": np.array(len(data.rows)),
        "sse": basis.sse,
        "lagged": data.lagged if data.q == 0 else data.lagged[:0],
        "prior_rows": prior_rows,
        "pacf_centre": centre,
        "pacf_spread": spread,
        "log_v": frame.log_v,
        "log_v_sd": frame.log_v_sd,
        "stretch": (frame.power * frame.log_v_sd)[0] / 2,
        "unit": sd / size,
        "centre": basis.coefficients,
        "spread": basis.spread * size,
    }
    labels = [*problem.blocks[0].labels, *problem.layout.labels_of("phi", "ma"), "v"]
    table = {"filtered": data.filtered, "counted": data.counted}
    shape = _Shape(form, p, data.q, k, autoregression)
    return FastForm(_density, shape, labels, fixed, table, target_accept=0.9)
