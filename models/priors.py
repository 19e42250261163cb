"""A model's priors as PyMC variables: the book's three, and those that are given by variable."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import log
from pymc.printing import str_for_dist
from pytensor.tensor import TensorVariable
from scipy.linalg import block_diag, solve_triangular

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.gaussian.laws import Gamma, Laws
from tszoo.analytic.gaussian.priors import Conjugate, Independent, Prior, WavePrior
from tszoo.analytic.gaussian.variance_priors import HalfCauchy, HalfNormal, InverseGamma
from tszoo.models.distributions import Jeffreys, Squared


class Given:
    """The user's `prior={...}`."""

    def __init__(self, laws: Laws) -> None:
        self.laws: Mapping[str, Any] = laws

    def __call__(
        self, name: str, default: Callable[..., Any], *parameters: Any, dims: tuple[str, ...] = ()
    ) -> TensorVariable:
        """Declare a variable with its law, or if it has none, as `default(name, *parameters)`."""
        if (law := self.laws.get(name)) is None:
            return default(name, *parameters, dims=dims)
        if isinstance(law, Gamma):
            return pm.Truncated(name, pm.Gamma.dist(law.alpha, law.rate), lower=law.lowest)
        model = pm.modelcontext(None)
        rv = law.dist(tuple(len(model.coords[dim]) for dim in dims))
        options = {"default_transform": log} if law.family == "Squared" else {}
        rv = model.register_rv(rv, name, dims=dims, **options)
        rv.str_repr = partial(str_for_dist, rv)
        return rv

    def weigh(self, value: TensorVariable) -> TensorVariable:
        """A variable that is uniform on a region, weighed by its law: that law, restricted."""
        if value.name in self.laws:
            density = pm.logp(self.laws[value.name].dist(), value)
            pm.Potential(f"{value.name}_prior", density.sum())
        return value


class Priors:
    """Declares a regression's variables one by one: v, and then the coefficients in order.

    `prior("phi", pm.Flat)` declares φ as written under the reference prior. If the user gave a
    `Conjugate` or `Independent` prior, or a law for φ, it declares what that says instead.

    `sizes` counts the coefficients under each name; one that has none is a constant zero. With
    several regimes there is a prior for each, and a size may be one for each too.
    """

    def __init__(self, laws: Laws, *priors: Prior | None, **sizes: int | Sequence[int]) -> None:
        self.laws = Given(laws)
        self.given = [prior for prior in priors if isinstance(prior, Conjugate | Independent)]
        counts = np.array([np.broadcast_to(size, len(priors)) for size in sizes.values()], int)
        self.names = np.repeat(list(sizes), counts.sum(axis=1))
        self.regime = np.concatenate([np.repeat(range(len(priors)), count) for count in counts])
        self.waves = next((prior for prior in priors if isinstance(prior, WavePrior)), None)
        self.declared: list[TensorVariable] = []
        if self.given:
            means, scales = zip(*map(moments, self.given, counts.sum(axis=0)))
            order = np.argsort(np.argsort(self.regime, kind="stable"))  # by name, not by regime
            self.mean = np.concatenate(means)[order]
            self.chol = np.linalg.cholesky(block_diag(*scales)[np.ix_(order, order)])

    def __call__(self, name: str, reference: Callable[..., Any], dims: Any = ()) -> TensorVariable:
        dims = (dims,) if isinstance(dims, str) else dims
        shape = tuple(len(pm.modelcontext(None).coords[dim]) for dim in dims)
        if name != "v" and name not in self.names:
            return pt.zeros(shape)
        if self.waves and self.waves.amplitude and name in ("a", "b"):
            return self.laws(name, pm.Normal, 0, self.waves.amplitude, dims=dims)
        if self.waves and name == "v" and isinstance(noise := self.waves.noise, HalfCauchy):
            return self.laws(name, Squared, pm.HalfCauchy, noise.scale)
        if not self.given:
            if reference in (pm.Flat, Jeffreys):
                return self.laws(name, reference, dims=dims)
            return self.laws.weigh(reference(name, dims=dims[0]))
        if name == "v":
            self.v = self._variance(shape, dims)
            return self.v
        normal, parameters = self._normal(name, shape)
        if reference is pm.Flat:
            value = normal(name, **parameters, dims=dims)
        else:  # uniform on a region, to which the normal is then restricted
            value = reference(name, dims=dims[0])
            pm.Potential(f"{name}_prior", pm.logp(normal.dist(**parameters), value).sum())
        self.declared.append(value.ravel())
        return value

    def _variance(self, shape: tuple[int, ...], dims: tuple[str, ...]) -> TensorVariable:
        def each(field: str) -> Array:
            return np.resize([getattr(prior.noise, field) for prior in self.given], shape)

        match self.given[0].noise:
            case InverseGamma():
                return pm.InverseGamma("v", each("alpha"), each("beta"), dims=dims)
            case HalfNormal():
                return Squared("v", pm.HalfNormal, each("scale"), dims=dims)
            case _:
                return Squared("v", pm.HalfCauchy, each("scale"), dims=dims)

    def _normal(self, name: str, shape: tuple[int, ...]) -> tuple[Any, dict[str, TensorVariable]]:
        """The distribution of some coefficients, given v and the coefficients before them.

        All of them are mean + L·z, with L lower triangular and z standard normal. Those before
        fix the first of z, which leaves a mean m₂ + L₂₁L₁₁⁻¹(β₁ − m₁) and a factor L₂₂.
        """
        own = np.flatnonzero(self.names == name)
        before, chol = np.s_[: own[0]], self.chol[np.ix_(own, own)]
        mu, sd = pt.as_tensor(self.mean[own]), pt.as_tensor(np.ones(len(own)))
        if (link := self.chol[own, before]).any():
            slope = solve_triangular(self.chol[before, before], link.T, trans="T", lower=True).T
            mu += slope @ (pt.concatenate(self.declared) - self.mean[before])
        if isinstance(self.given[0], Conjugate):
            sd *= pt.sqrt(self.v[self.regime[own]] if self.v.ndim else self.v)
        if not np.tril(chol, -1).any():
            return pm.Normal, {
                "mu": mu.reshape(shape),
                "sigma": (sd * chol.diagonal()).reshape(shape),
            }
        if len(shape) == 2:  # a matrix for each regime
            chol = np.einsum("jajb->jab", chol.reshape(shape * 2))
        return pm.MvNormal, {"mu": mu.reshape(shape), "chol": sd.reshape((*shape, 1)) * chol}


def moments(prior: Conjugate | Independent, size: int) -> tuple[Array, Array]:
    """The coefficients' mean, and their covariance: in units of v, if the prior is conjugate."""
    if isinstance(prior, Conjugate):
        mean, scale = prior.m0, np.array(prior.C0)
    else:
        mean, scale = prior.mean, np.square(prior.sd)
    return np.broadcast_to(mean, size), scale if scale.ndim == 2 else scale * np.eye(size)
