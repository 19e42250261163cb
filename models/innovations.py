"""The shocks behind ARMA errors, as a PyTensor operation, written apart from the analytic one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from numba import njit
from pytensor.gradient import disconnected_type
from pytensor.graph import Apply
from pytensor.tensor import TensorVariable

from tszoo.analytic.data.arguments import Array
from tszoo.models.factors import Factor, product
from tszoo.models.operations import Compiled


@njit(cache=True)
def _recurse(w: Array, ma: Array, lags: Array, covered: Array) -> Array:
    e = np.zeros(len(w))
    for t in range(len(w)):
        if covered[t]:
            e[t] = w[t]
            for j in range(len(ma)):
                if lags[j] <= t:
                    e[t] -= ma[j] * e[t - int(lags[j])]
    return e


@njit(cache=True)
def _lagged_products(now: Array, before: Array, lags: Array) -> Array:
    found = np.zeros(len(lags))
    for j in range(len(lags)):
        for t in range(int(lags[j]), len(now)):
            found[j] += now[t] * before[t - int(lags[j])]
    return found


class LaggedProducts(Compiled):
    body = _lagged_products


class Innovations(Compiled):
    """e[t] = w[t] − Σ ma[j]·e[t − lags[j]] where t is `covered`, and 0 elsewhere."""

    body = _recurse

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[True], [True], [False], [False]]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        """The recursion is linear, and its transpose is itself, run backwards."""
        (_, ma, lags, covered), (e,) = inputs, outputs
        back = self(cotangents[0][::-1], ma, lags, covered[::-1])[::-1]
        return [back, -LaggedProducts()(back, e, lags), disconnected_type(), disconnected_type()]


def applied(factors: Sequence[Factor], u: TensorVariable) -> TensorVariable:
    """Each factor in turn, with zeros before the series."""
    for coefficients, lags in factors:
        earlier = pt.concatenate([pt.zeros(reach := max(lags, default=0)), u])
        u = u + sum(coefficients[j] * earlier[reach - lag : -lag] for j, lag in enumerate(lags))
    return u


def shocks(u: TensorVariable, ar: Sequence[Factor], ma: Sequence[Factor], covered: Any) -> Any:
    """Of ARMA errors u, given their first values. Any finite number may fill a gap in u."""
    w, (terms, lags) = applied(ar, u), product(ma)
    return Innovations()(w, terms, lags, covered) if len(lags) else w * covered
