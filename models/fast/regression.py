"""Regressions from their triangular factors, so that a gradient's cost does not grow with T."""

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.posterior.mixture import Mixture
from tszoo.models.fast.form import FastForm, Tensors, Terms, times
from tszoo.models.fast.priors import log_prior, prior_numbers


def _density(sizes: tuple[int, ...], data: Tensors, z: TensorVariable) -> Terms:
    k = sum(sizes)
    owner = np.repeat(range(len(sizes)), sizes) if len(sizes) > 1 else np.s_[:]
    log_v = data["log_v"] + data["log_v_sd"] * z[k:]
    precision, log_stretch = pt.exp(-log_v), data["stretch"] * z[k:]
    likelihood = -(data["n"] * log_v + data["sse"] * precision).sum(axis=-1) / 2
    beta, parameters = None, pt.exp(log_v)
    if k:
        stretch = pt.exp(log_stretch)[..., owner]
        beta = data["centre"] + stretch * times(data["spread"], z[:k])
        errors = data["errors"] - stretch * times(data["design"], z[:k])
        likelihood -= (errors**2 * precision[..., owner]).sum(axis=-1) / 2
        parameters = pt.concatenate([beta, parameters], axis=-1)
    jacobian = data["log_volume"] + (np.array(sizes, float) * log_stretch).sum(axis=-1)
    prior = data["log_prior"] + log_prior(data, beta, log_v, owner)
    return Terms(prior + likelihood + jacobian, parameters)


def fast_regression(
    posterior: Mixture,
    states: Array,
    log_prior: Array | None = None,
) -> FastForm:
    """Given `log_prior`, the states are splits, and are summed out.

    Each split has its own map from z, so every term of the sum is nearly the same standard
    normal, and modes that lie far apart in the parameters lie together in z.
    """
    blocks, parts = posterior.blocks, posterior.given(states)
    frames, sizes = [part.frame() for part in parts], tuple(part.factor.k for part in parts)
    spread, root = np.zeros((2, len(frames[0].centre), sum(sizes), sum(sizes)))
    for part, frame, stop in zip(parts, frames, np.cumsum(sizes)):
        own = np.s_[stop - part.factor.k : stop]
        spread[:, own, own], root[:, own, own] = frame.spread, part.factor.root[:, :-1, :-1]
    errors = [part.factor.residuals(frame.centre)[:, :-1] for part, frame in zip(parts, frames)]
    log_v_sd = np.column_stack([frame.log_v_sd for frame in frames])
    each = {
        "n": np.column_stack([part.factor.n for part in parts]),
        "sse": np.column_stack([part.factor.sse for part in parts]),
        "log_v": np.column_stack([frame.log_v for frame in frames]),
        "log_v_sd": log_v_sd,
        "stretch": np.column_stack([frame.power for frame in frames]) * log_v_sd / 2,
        "centre": np.hstack([frame.centre for frame in frames]),
        "spread": spread,
        "errors": np.hstack(errors),
        "design": root @ spread,
        "log_volume": np.log(log_v_sd).sum(axis=1) + sum(frame.log_volume for frame in frames),
        "log_prior": np.zeros(1) if log_prior is None else log_prior,
    }
    numbers = prior_numbers([block.prior for block in blocks])
    places = np.hstack([*(b.coefficients for b in blocks), *(b.variance for b in blocks)])
    if log_prior is None:
        only = {name: value[0] for name, value in each.items()}
        return FastForm(_density, sizes, posterior.layout, places, numbers | only)
    return FastForm(_density, sizes, posterior.layout, places, numbers, each)
