"""Coordinates for NUTS that are learnt from the second route's draws.

Any map with the right Jacobian leaves the posterior as it is, so the draws lend it only speed.

1. A *shaped* parameter has a bound or a curved scale. It is x = centre + L·z, pushed into its
   bounds, and then taken from its own scale: log v, log nu, or atanh of a partial autocorrelation.
2. Any other is a regression on the shaped ones, whose spread may grow or shrink with them.

With no law and no region there is no bound to meet, and x alone is used, at a third of the cost.
"""

from typing import NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import vectors
from tszoo.analytic.families.mixed_prior import MixedPrior
from tszoo.analytic.process.levinson import to_pacf
from tszoo.models.distributions import PartialAutocorrelations
from tszoo.models.fast.form import Tensors, times

NEAR = 8
"""A bound further than this many standard deviations from the mean is never met."""
POSITIVE = ("v", "nu", "timescale")


class Part(NamedTuple):
    """A variable. `sign` is that of its `Region`."""

    name: str
    shape: tuple[int, ...]
    sign: int
    floor: float = 0.0
    """Of a positive variable, whose own scale is the log of its excess over this."""

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))


def _bounds(part: Part, prior: MixedPrior) -> Array:
    """On the parameter's own scale. A law's bounds on φ make a box only at order 1."""
    ends = np.tile([[-np.inf], [np.inf]], part.size)
    if part.name in prior.laws and not (part.sign and part.size > 1):
        ends[:] = [
            np.broadcast_to(end, part.shape).ravel() for end in prior.laws[part.name].support()
        ]
    if region := prior.regions.get(part.name):
        ends = ends.clip(region.lower, region.upper)
    with np.errstate(divide="ignore"):
        if part.sign:
            return np.sort(np.arctanh(part.sign * ends.clip(-1, 1)), axis=0)
        return np.log((ends - part.floor).clip(0)) if part.name in POSITIVE else ends


def _own_scale(part: Part, values: Array) -> Array:
    if part.sign:
        return np.arctanh(to_pacf(part.sign * values).clip(-1 + 1e-12, 1 - 1e-12))
    return np.log(values - part.floor) if part.name in POSITIVE else values


def _factor(table: Array) -> Array:
    """Lower triangular, of the covariance."""
    return np.linalg.qr(table - table.mean(axis=0), mode="r").T / len(table) ** 0.5


def _spread_slopes(errors: Array, z: Array) -> Array:
    """Of log |error| on z, where they are clear of chance."""
    slopes = np.log(np.abs(errors) + 1e-300) @ z / len(z)
    return slopes * (np.abs(slopes) > 0.1)


def learn(parts: list[Part], prior: MixedPrior, draws: Parameters, bent: bool) -> dict[str, Array]:
    values = [vectors(draws, part.name) for part in parts]
    u = np.hstack(list(map(_own_scale, parts, values)))
    if not bent:
        return {"centre": u.mean(axis=0), "spread": _factor(u)}
    lower, upper = np.hstack([_bounds(part, prior) for part in parts])
    mean, sd, size = u.mean(axis=0), u.std(axis=0), u.shape[1]
    curved = [bool(part.sign) or part.name in (*POSITIVE, "frequency") for part in parts]
    shaped = np.repeat(curved, [part.size for part in parts])
    shaped |= (lower > mean - NEAR * sd) | (upper < mean + NEAR * sd)
    lower, upper = np.maximum(lower, mean - 1e4 * sd), np.minimum(upper, mean + 1e4 * sd)
    gaps = np.maximum([u - lower, upper - u], 1e-9 * sd) / sd
    x = u + sd * (np.log(-np.expm1(-gaps[0])) - np.log(-np.expm1(-gaps[1])))

    own, free = np.flatnonzero(shaped), np.flatnonzero(~shaped)
    centre, (spread, slopes, growth) = x.mean(axis=0), np.zeros((3, size, size))
    spread[np.ix_(own, own)] = _factor(x[:, own])
    z = np.linalg.solve(spread[np.ix_(own, own)], (x - centre)[:, own].T).T
    features = np.hstack([v if p.sign else _own_scale(p, v) for p, v in zip(parts, values)])
    middle, errors = features.mean(axis=0), np.empty((len(u), len(free)))
    design = np.column_stack(
        [np.ones(len(u)), ((features - middle) / features.std(axis=0))[:, own]]
    )
    for column, j in zip(errors.T, free):
        for _ in range(3):
            weights = np.exp(-z @ growth[j, own])
            fit = np.linalg.lstsq(design * weights[:, None], (u[:, j] - mean[j]) * weights)[0]
            column[:] = u[:, j] - mean[j] - design @ fit
            growth[j, own] = _spread_slopes(column, z)
        centre[j], slopes[j, own] = mean[j] + fit[0], fit[1:] / features.std(axis=0)[own]
        column *= np.exp(-z @ growth[j, own])
    spread[np.ix_(free, free)] = _factor(errors)
    return {
        "shaped": shaped * 1.0,
        "centre": centre,
        "spread": spread,
        "lower": lower,
        "upper": upper,
        "softness": sd,
        "middle": middle,
        "slopes": slopes,
        "growth": growth,
    }


def _split(parts: tuple[Part, ...], joined: TensorVariable) -> list[TensorVariable]:
    sizes = [part.size for part in parts]
    return pt.split(joined, sizes) if len(sizes) > 1 else [joined]


def _bend(
    parts: tuple[Part, ...], data: Tensors, z: TensorVariable, move: TensorVariable
) -> tuple[TensorVariable, list[TensorVariable], TensorVariable]:
    shaped, soft, x = data["shaped"], data["softness"], data["centre"] + move
    below, above = pt.softplus((data["lower"] - x) / soft), pt.softplus((x - data["upper"]) / soft)
    scales, log_growth = _split(parts, x + soft * (below - above)), times(data["growth"], z)
    jacobian, features = (log_growth - shaped * (below + above)).sum(), list(scales)
    for j, part in enumerate(parts):
        if part.sign:
            region = PartialAutocorrelations(part.size, part.sign)
            jacobian += region.log_jac_det(scales[j])
            features[j] = region.backward(scales[j])
    joined = pt.concatenate(features)
    free = data["centre"] + times(data["slopes"], joined - data["middle"])
    return pt.switch(shaped, joined, free + pt.exp(log_growth) * move), scales, jacobian


def parameters(
    parts: tuple[Part, ...], data: Tensors, z: TensorVariable
) -> tuple[Tensors, Tensors, TensorVariable]:
    """Each variable; each on its own scale; and the log Jacobian, with v and nu on theirs."""
    move = times(data["spread"], z)
    joined, boxed, jacobian = (
        _bend(parts, data, z, move) if "shaped" in data else (data["centre"] + move, [], 0)
    )
    found, scales = {}, {}
    for j, (part, value) in enumerate(zip(parts, _split(parts, joined))):
        scales[part.name] = boxed[j] if part.sign else value
        found[part.name] = part.floor + pt.exp(value) if part.name in POSITIVE else value
    return found, scales, jacobian
