"""The polynomials of a model's errors, as its declaration states them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from tszoo.analytic.data.arguments import Array


class Factor(NamedTuple):
    """1 + Σ coefficients[j]·B^lags[j]."""

    coefficients: TensorVariable
    lags: Sequence[int]


def differences(lags: Sequence[int]) -> list[Factor]:
    return [Factor(pt.as_tensor([-1.0]), [lag]) for lag in lags]


def product(factors: Sequence[Factor]) -> tuple[TensorVariable, Array]:
    """Its terms after the 1, and their lags, which may repeat."""
    terms, lags = pt.ones(1), np.zeros(1, int)
    for coefficients, own in factors:
        if len(own):
            terms = pt.outer(terms, pt.concatenate([pt.ones(1), coefficients])).ravel()
            lags = np.add.outer(lags, [0, *own]).ravel()
    return pt.specify_shape(terms, len(lags))[1:], lags[1:]
