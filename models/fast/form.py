"""The form in which `tz.fit` samples a model.

It has the posterior of the plain model, but its data are sufficient statistics and its one
variable, `z`, is roughly standard normal. The exact posterior helps to choose the map from z to
the parameters. That cannot change the target, because the map's Jacobian is in the density.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from tszoo.analytic.data.arguments import Array, Draws
from tszoo.analytic.data.layout import Layout
from tszoo.analytic.gaussian.variance_priors import InverseGamma, Jeffreys
from tszoo.analytic.posterior.mixture import Block, Conditional
from tszoo.models.priors import Declarer, Form, Tensor, describe, in_layout_order


class Terms(NamedTuple):
    """At one z. Where splits are summed out, each of the three has a leading axis for them."""

    log_joint: Tensor  # log prior + log likelihood, as the plain model has them
    log_jacobian: Tensor
    parameters: Tensor


@dataclass(frozen=True, eq=False)
class FastForm:
    density: Callable[[Any, dict[str, Tensor], Tensor], Terms]
    form: Hashable
    labels: Sequence[str]
    fixed: dict[str, Array]
    table: dict[str, Array] = field(default_factory=dict)
    """Arrays with a common first axis, whose length may change without compiling again."""
    recover: Callable[[Array, np.random.Generator], Draws] | None = None
    """For a sum over splits: the rest of the parameters, given the split of each draw."""
    target_accept: float = 0.8

    @property
    def size(self) -> int:
        """The length of z: a coordinate for each label, and one to pick a split."""
        return len(self.labels) + (self.recover is not None)

    @property
    def key(self) -> Hashable:
        """Equal for models that can share compiled code."""
        shapes = tuple((name, np.shape(value)) for name, value in self.fixed.items())
        rows = tuple((name, value.shape[1:]) for name, value in self.table.items())
        return self.density, self.form, self.size, shapes, rows

    @property
    def data(self) -> Array:
        """Everything in one vector: nutpie's compile time grows steeply with each data variable."""
        length = len(next(iter(self.table.values()), ()))
        parts: list[Any] = [*self.fixed.values(), length, *self.table.values()]
        return np.concatenate([np.ravel(part) for part in parts], dtype=float)

    def terms(self, z: Tensor, data: Tensor) -> Terms:
        unpacked, at = {}, 0
        for name, value in self.fixed.items():
            piece = data[at : at + np.size(value)] if np.ndim(value) else data[at]
            unpacked[name] = pt.specify_shape(piece.reshape(np.shape(value)), np.shape(value))
            at += np.size(value)
        length, rest, at = data[at].astype("int64"), data[at + 1 :], 0
        for name, value in self.table.items():
            width = int(np.prod(value.shape[1:]))
            piece = rest[at * length : (at + width) * length].reshape((length, *value.shape[1:]))
            unpacked[name] = pt.specify_shape(piece, (None, *value.shape[1:]))
            at += width
        return self.density(self.form, unpacked, z)

    def build(self, data: Tensor) -> pm.Model:
        """The PyMC model, for a vector laid out like `self.data`."""
        with pm.Model(check_bounds=False) as model:
            z = pm.Flat("z", shape=self.size)
            joint, jacobian, parameters = self.terms(z[: len(self.labels)], data)
            total = joint + jacobian
            if self.recover is not None:
                # One more coordinate, an independent standard normal, picks each draw's split.
                split = pick(total, (1 + pt.erf(z[-1] / np.sqrt(2))) / 2)
                parameters = pt.concatenate([parameters[split], pt.cast(split, "float64")[None]])
                total = pt.logsumexp(total) - z[-1] ** 2 / 2
            pm.Potential("posterior", total)
            pm.Deterministic("parameters", parameters)
        return model


def pick(log_weights: Tensor, u: Tensor) -> Tensor:
    """The component that a uniform u selects, by inverting the cdf."""
    ladder = pt.cumsum(pt.exp(log_weights - log_weights.max()))
    return (ladder[:-1] < u * ladder[-1]).sum()


def score_priors(
    form: Form, data: dict[str, Tensor], beta: Tensor, log_v: Tensor, **given: Tensor
) -> tuple[Declarer, Tensor]:
    """The priors scored at given values, and the Jacobian from log v to the declared variable."""
    name, power = {Jeffreys: ("log_v", 0.0), InverseGamma: ("v", 1.0)}.get(
        form.noise, ("sigma", 0.5)
    )
    given |= {group.name: beta[..., group.start : group.stop] for group in form.groups}
    declare = Declarer(given=given | {name: pt.exp(power * log_v) if power else log_v})
    declare.regression(form, data)
    return declare, power * log_v.sum(axis=-1)


def times(matrix: Tensor, vector: Tensor) -> Tensor:
    """matrix @ vector. BLAS pays only for a stack of them: one compiles faster without it."""
    if matrix.ndim < 3:
        return (matrix * vector).sum(axis=-1)
    _, rows, columns = matrix.type.shape
    return pt.specify_shape(
        (matrix.reshape((-1, columns)) @ vector).reshape((-1, rows)), (None, rows)
    )


def _regression_density(form: Form, data: dict[str, Tensor], z: Tensor) -> Terms:
    k = len(form.owner)
    log_v = data["log_v"] + data["log_v_sd"] * z[k:]
    precision, log_stretch = pt.exp(-log_v), data["stretch"] * z[k:]
    likelihood = -(data["n"] * log_v + data["sse"] * precision).sum(axis=-1) / 2
    beta, parameters = None, pt.exp(log_v)
    if k:
        stretch = form.each_coefficient(pt.exp(log_stretch))
        beta = data["centre"] + stretch * times(data["spread"], z[:k])
        errors = data["errors"] - stretch * times(data["design"], z[:k])
        likelihood -= (errors**2 * form.each_coefficient(precision)).sum(axis=-1) / 2
        parameters = pt.concatenate([beta, parameters], axis=-1)
    priors, jacobian = score_priors(form, data, beta, log_v)
    sizes = np.bincount(form.owner, minlength=form.variances).astype(float)
    jacobian += data["log_volume"] + (sizes * log_stretch).sum(axis=-1)
    return Terms(priors.log_density + data["log_prior"] + likelihood, jacobian, parameters)


def reduce_regression(
    layout: Layout,
    blocks: Sequence[Block],
    parts: Sequence[Conditional],
    log_prior: Array | None = None,
    recover: Callable[[Array, np.random.Generator], Draws] | None = None,
) -> FastForm:
    """Regressions from their triangular factors, so that a gradient's cost does not grow with T.

    Given `log_prior`, there is one set of them for each split, and the splits are summed out.
    Each split has its own map from z, so every term of the sum is nearly the same standard
    normal, and modes that lie far apart in the parameters lie together in z.
    """
    form, numbers = describe(layout, blocks)
    labels, order = in_layout_order(layout, blocks)
    frames, k = [part.frame() for part in parts], len(labels)
    spread, root = np.zeros((2, len(frames[0].centre), k, k))
    at = 0
    for part, frame in zip(parts, frames):
        own = np.s_[at : at + part.rows.k]
        spread[:, own, own], root[:, own, own] = frame.spread, part.rows.root[:, :-1, :-1]
        at += part.rows.k
    errors = [part.rows.residuals(frame.centre)[:, :-1] for part, frame in zip(parts, frames)]
    log_v_sd = np.column_stack([frame.log_v_sd for frame in frames])
    each = {
        "n": np.column_stack([part.rows.n for part in parts]),
        "sse": np.column_stack([part.rows.sse for part in parts]),
        "log_v": np.column_stack([frame.log_v for frame in frames]),
        "log_v_sd": log_v_sd,
        "stretch": np.column_stack([frame.power for frame in frames]) * log_v_sd / 2,
        "centre": np.hstack([frame.centre for frame in frames])[:, order],
        "spread": spread[:, order],
        "errors": np.hstack(errors)[:, order],
        "design": (root @ spread)[:, order],
        "log_volume": np.log(log_v_sd).sum(axis=1) + sum(frame.log_volume for frame in frames),
        "log_prior": np.zeros(1) if log_prior is None else log_prior,
    }
    labels += [block.variance for block in blocks]
    if log_prior is None:
        only = {name: value[0] for name, value in each.items()}
        return FastForm(_regression_density, form, labels, numbers | only)
    return FastForm(_regression_density, form, labels, numbers, each, recover)
