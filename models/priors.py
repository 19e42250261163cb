"""The priors in PyMC, declared once for the plain model and for the reduced one."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.linalg import block_diag

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.data.layout import Layout
from tszoo.analytic.gaussian.factor import solve_upper
from tszoo.analytic.gaussian.variance_priors import HalfCauchy, HalfNormal, InverseGamma, Jeffreys
from tszoo.analytic.posterior.mixture import Block
from tszoo.analytic.process.theory import uniform_shapes

type Tensor = Any


class Group(NamedTuple):
    """The coefficients that share a name."""

    name: str
    start: int
    stop: int
    correlated: bool  # with one another, in the prior
    coupled: bool  # with later groups


class Form(NamedTuple):
    """The shape of a prior without its numbers: all that a compiled graph depends on."""

    groups: tuple[Group, ...]
    owner: tuple[int, ...]  # which variance each coefficient goes with
    variances: int
    noise: Any  # the class
    scaled: bool

    def each_coefficient(self, by_variance: Tensor) -> Tensor:
        return by_variance if self.variances == 1 else by_variance[..., np.array(self.owner)]


def in_layout_order(layout: Layout, blocks: Sequence[Block]) -> tuple[list[str], Array]:
    """The blocks' coefficients in the layout's order, and where each is among the blocks'."""
    every = [label for block in blocks for label in block.labels]
    labels = [label for label in layout.labels if label in every]
    return labels, np.array([every.index(label) for label in labels], dtype=int)


def describe(layout: Layout, blocks: Sequence[Block]) -> tuple[Form, dict[str, Array]]:
    """Split the blocks' priors into their form and their numbers."""
    labels, order = in_layout_order(layout, blocks)
    priors = [block.prior for block in blocks]
    owner = np.repeat(np.arange(len(blocks)), [len(block.labels) for block in blocks])[order]
    numbers, groups, k = {}, [], len(labels)
    root = np.eye(k)
    if not priors[0].flat:
        root = block_diag(*(prior.root for prior in priors))[np.ix_(order, order)]
        numbers["mean"] = np.concatenate([prior.mean for prior in priors])[order]
        for name in vars(priors[0].noise):
            numbers[name] = np.array([getattr(prior.noise, name) for prior in priors])
    for name, variable in layout.variables.items():
        if variable.labels[0] not in labels:
            continue
        start = labels.index(variable.labels[0])
        stop = start + len(variable.labels)
        own, later = root[start:stop, start:stop], root[start:stop, stop:]
        group = Group(name, start, stop, bool(np.triu(own, 1).any()), bool(later.any()))
        groups.append(group)
        if priors[0].flat:
            continue
        spread = solve_upper(own, np.eye(len(own)))
        lower = np.linalg.qr(spread.T, mode="r").T
        lower *= np.sign(lower.diagonal())
        numbers[f"{name}_spread"] = lower if group.correlated else lower.diagonal()
        if group.coupled:
            numbers[f"{name}_slope"] = -spread @ later
    noise, scaled = type(priors[0].noise), priors[0].scaled
    return Form(tuple(groups), tuple(owner.tolist()), len(blocks), noise, scaled), numbers


class Declarer:
    """Declares each prior as a random variable, or scores a value that is `given` for it.

    Values are flat vectors on the last axis. The scores gather in `log_density`.
    """

    def __init__(self, layout: Layout | None = None, given: Mapping[str, Tensor] | None = None):
        self.layout, self.given = layout, dict(given or {})
        self.log_density: Tensor = 0.0

    def _shape(self, name: str) -> tuple[tuple[int, ...], tuple[str, ...]]:
        assert self.layout is not None
        variable = self.layout.variables[name]
        return variable.shape, tuple(variable.coords)

    def __call__(self, name: str, like: str, distribution: Any, **parameters: Tensor) -> Tensor:
        """A variable `name` with the dimensions of the layout's variable `like`."""
        if name in self.given:
            if distribution is not pm.Flat:
                terms = pm.logp(distribution.dist(**parameters), self.given[name])
                self.log_density += terms if distribution is pm.MvNormal else terms.sum(axis=-1)
            return self.given[name]
        shape, dims = self._shape(like)
        if distribution is not pm.MvNormal:
            shaped = {key: value.reshape(shape) for key, value in parameters.items()}
            return distribution(name, **shaped, dims=dims).ravel()
        if len(shape) == 1:
            return distribution(name, **parameters, dims=dims)
        return self.name(name, distribution(f"{name}_flat", **parameters))

    def name(self, name: str, value: Tensor) -> Tensor:
        """Record a function of other variables under one of the layout's names."""
        if self.layout is not None:
            shape, dims = self._shape(name)
            pm.Deterministic(name, value.reshape(shape), dims=dims)
        return value

    def variance(self, form: Form, numbers: Mapping[str, Tensor]) -> Tensor:
        if form.noise is Jeffreys:  # flat in log v is 1/v in v
            return self.name("v", pt.exp(self("log_v", "v", pm.Flat)))
        if form.noise is InverseGamma:
            return self("v", "v", pm.InverseGamma, alpha=numbers["alpha"], beta=numbers["beta"])
        distribution, key = {
            HalfNormal: (pm.HalfNormal, "sigma"),
            HalfCauchy: (pm.HalfCauchy, "beta"),
        }[form.noise]
        return self.name("v", self("sigma", "v", distribution, **{key: numbers["scale"]}) ** 2)

    def regression(self, form: Form, numbers: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        """The coefficients, in the layout's order, and the variances."""
        v = self.variance(form, numbers)
        later: list[Tensor] = []
        for name, start, stop, correlated, coupled in reversed(form.groups):
            if form.noise is Jeffreys:
                later.insert(0, self(name, name, pm.Flat))
                continue
            mu, spread = numbers["mean"][start:stop], numbers[f"{name}_spread"]
            if coupled:  # given the coefficients declared so far
                away = pt.concatenate(later, axis=-1) - numbers["mean"][stop:]
                mu = (away[..., None, :] * numbers[f"{name}_slope"]).sum(axis=-1) + mu
            if form.scaled:
                sd = pt.sqrt(v if form.variances == 1 else v[..., np.array(form.owner[start:stop])])
                spread = (sd[..., None] if correlated else sd) * spread
            if correlated:
                later.insert(0, self(name, name, pm.MvNormal, mu=mu, chol=spread))
            else:
                later.insert(0, self(name, name, pm.Normal, mu=mu, sigma=spread))
        return (pt.concatenate(later, axis=-1) if later else pt.zeros(0)), v

    def pacf(self, name: str, order: int) -> Tensor:
        """Partial autocorrelations whose coefficients are uniform on the stationary region."""
        alpha, beta = (shape.astype(float) for shape in uniform_shapes(order))
        return 2 * self(f"{name}_unit_pacf", name, pm.Beta, alpha=alpha, beta=beta) - 1


def declare_priors(
    layout: Layout, blocks: Sequence[Block], **given: Tensor
) -> tuple[Tensor, Tensor]:
    """Declare the coefficients and variances. A coefficient `given` is weighted by its prior."""
    declare = Declarer(layout, given)
    beta, v = declare.regression(*describe(layout, blocks))
    if given and not blocks[0].prior.flat:
        pm.Potential(f"{'_'.join(given)}_prior", declare.log_density)
    return beta, v


def declare_arma(layout: Layout) -> tuple[Tensor, dict[str, Tensor]]:
    """Stationary `phi` and invertible `ma`, and their partial autocorrelations."""
    declare, pacfs, named = Declarer(layout), [], {}
    for name, sign in (("phi", 1), ("ma", -1)):
        if order := len(layout.labels_of(name)):
            pacfs.append(pacf := declare.pacf(name, order))
            phi = pacf[:1]
            for k in range(1, order):  # Durbin–Levinson
                phi = pt.concatenate([phi - pacf[k] * phi[::-1], pacf[k : k + 1]])
            named[name] = declare.name(name, sign * phi)
    return pt.concatenate(pacfs), named
