"""The fine print of the declaration of breaks: their times, and each segment's coefficients."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.dist_math import binomln
from pytensor.tensor import TensorVariable

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.gaussian.priors import Conjugate
from tszoo.models.priors import moments

DIMS = {"intercept": (), "trend": (), "phi": ("lag",), "beta": ("regressor",)}


def Starts(name: str, breaks: Any, times: Array, dims: str) -> TensorVariable:
    """`breaks` different times in order, with every choice equally likely, and then zeros."""
    slots = np.arange(len(pm.modelcontext(None).coords[dims]))
    if not len(slots):
        return pt.as_tensor(slots)

    def logp(start: TensorVariable, breaks: TensorVariable, slots: TensorVariable) -> Any:
        later = start > pt.concatenate([[0], start[:-1]])
        used = later & pt.eq(start[:, None], times).any(axis=1)
        allowed = pt.switch(slots < breaks, used, pt.eq(start, 0)).all()
        return pt.switch(allowed, -binomln(len(times), breaks), -np.inf)

    def random(breaks: Array, slots: Array, rng: np.random.Generator, size: Any) -> Array:
        chosen = np.sort(rng.permutation(times)[: min(int(breaks), len(slots))])
        return np.pad(chosen, (0, len(slots) - len(chosen)))

    def evenly(rv: Any, size: Any, breaks: TensorVariable, slots: TensorVariable) -> Any:
        at = pt.minimum((slots + 1) * (len(times) + 1) // (breaks + 1), len(times))
        return pt.as_tensor(times)[at - 1] * (slots < breaks)

    return pm.CustomDist(
        name,
        breaks,
        slots,
        logp=logp,
        random=random,
        support_point=evenly,
        signature="(),(k)->(k)",
        dtype="int64",
        class_name="Starts",
        dims=dims,
    )


def declare_coefficients(prior: Any, sizes: Mapping[str, int], v: Any, own: bool) -> TensorVariable:
    """Side by side, with a row for each segment if it has its `own`. `sizes` counts them by name.

    They are normal, with R·(β − mean) ~ N(0, vI) for an upper-triangular R. So the last rows of R
    give the last variable's prior, and each earlier one's is given those after it.
    """
    names = np.repeat(list(sizes), list(sizes.values()))
    if isinstance(prior, Conjugate):
        mean, scale = moments(prior, len(names))
        R = np.linalg.cholesky(np.linalg.inv(scale), upper=True)
    else:
        mean, R = np.array(prior.mean), np.array(prior.root)
    declared: list[TensorVariable] = []
    for name in dict.fromkeys(names[::-1].tolist()):
        at = np.flatnonzero(names == name)
        after, spread = np.s_[at[-1] + 1 :], np.linalg.inv(R[np.ix_(at, at)])
        mu, dims = pt.as_tensor(mean[at]), ("segment",) * own + DIMS[name]
        if declared:
            mu -= (pt.concatenate(declared, axis=-1) - mean[after]) @ (spread @ R[at, after]).T
        if DIMS[name]:
            chol = pt.sqrt(v)[..., None, None] * np.linalg.cholesky(spread @ spread.T)
            declared.insert(0, pm.MvNormal(name, mu, chol=chol, dims=dims))
        else:
            sd = pt.sqrt(v) * abs(spread.item())
            declared.insert(0, pm.Normal(name, mu[..., 0], sd, dims=dims)[..., None])
    return pt.concatenate(declared, axis=-1)
