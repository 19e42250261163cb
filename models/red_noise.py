"""AR noise in a declaration: each value's error, given those before it, and that error's variance.

At order 1 there is a formula. Higher orders and known errors need a Kalman filter, which shares
nothing with the analytic one: it takes every step, seen or not.
"""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from numba import njit
from pytensor.gradient import disconnected_type
from pytensor.graph import Apply
from pytensor.tensor import TensorVariable

from tszoo.analytic.data.arguments import Array
from tszoo.models.complex_step import STEP, compiled
from tszoo.models.operations import Compiled


@njit(inline="always")
def _times_companion(P: Array, phi: Array, out: Array) -> None:
    """(T·P)', for the companion matrix T."""
    for j in range(len(phi)):
        out[j, 0] = 0
        for k in range(len(phi)):
            out[j, 0] += phi[k] * P[k, j]
        for i in range(1, len(phi)):
            out[j, i] = P[i - 1, j]


@compiled
def _filter(terms: Array, u: Array, table: Array) -> Array:
    """A row for each time: its error and variance, the gain, and the φ that led to it.

    `terms` are a rate of decay, φ, and the autocovariances from lag 0 to p. `table` has, for each
    time, whether it was seen, its known variance, and the time since the last if times are uneven.
    """
    p = len(terms) // 2 - 1
    phi, gamma = terms[1 : p + 1].copy(), terms[p + 1 :].copy()
    mean, found = np.zeros(p, terms.dtype), np.zeros((len(u), 2 + 2 * p), terms.dtype)
    P, moved = np.empty((p, p), terms.dtype), np.empty((p, p), terms.dtype)
    for i in range(p):
        for j in range(p):
            P[i, j] = gamma[abs(i - j)]
    for t in range(len(u)):
        if table[t, 2]:
            phi[0] = np.exp(-terms[0] * table[t, 2])
            gamma[1] = phi[0] * gamma[0]
        shock, expected = gamma[0], 0 * gamma[0]
        for k in range(p):
            shock -= phi[k] * gamma[k + 1]
            expected += phi[k] * mean[k]
        _times_companion(P, phi, moved)
        _times_companion(moved, phi, P)
        P[0, 0] += shock
        error, variance = u[t] - expected, P[0, 0] + table[t, 1]
        found[t, 0], found[t, 1] = error, variance
        for i in range(p - 1, -1, -1):
            found[t, 2 + i], found[t, 2 + p + i] = table[t, 0] * P[i, 0] / variance, phi[i]
            mean[i] = (mean[i - 1] if i else expected) + found[t, 2 + i] * error
        for i in range(p):
            for j in range(p):
                P[i, j] -= found[t, 2 + i] * found[t, 2 + j] * variance
    return found


@compiled
def _values(terms: Array, u: Array, table: Array) -> Array:
    return _filter(terms.copy(), u.copy(), table.copy())


@compiled
def _slopes(cotangent: Array, found: Array, terms: Array, u: Array, table: Array) -> Array:
    """By the terms, from complex steps. Then by u, in which the errors are linear, backwards."""
    p, slopes = len(terms) // 2 - 1, np.zeros(len(terms) + len(u))
    for j in range(0, 3, 2) if table[-1, 2] else range(1, len(terms), 1):
        moved = terms.astype(np.complex128)
        moved[j] += STEP * 1j * (size := abs(terms[j]) or 1.0)
        out = _filter(moved, u.copy(), table.copy())
        for t in range(len(u)):
            change = cotangent[t, 0] * out[t, 0].imag + cotangent[t, 1] * out[t, 1].imag
            slopes[j] += change / (STEP * size)
    later = np.zeros(p + 1)
    for t in range(len(u) - 1, -1, -1):
        slope = cotangent[t, 0]
        for i in range(p):
            slope += found[t, 2 + i] * later[i]
        slopes[len(terms) + t], first = slope, later[0] - slope
        for i in range(p):
            later[i] = found[t, 2 + p + i] * first + later[i + 1]
    return slopes


class FilterSlopes(Compiled):
    body = _slopes


class Filter(Compiled):
    body, ndim = _values, 2

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[True], [True], [False]]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        slopes, size = FilterSlopes()(cotangents[0], outputs[0], *inputs), inputs[0].shape[0]
        return [slopes[:size], slopes[size:], disconnected_type()]


def autocovariances(phi: TensorVariable, order: int, v: TensorVariable) -> TensorVariable:
    """At lags 0 to p. They solve γ[h] − Σ φ[j]·γ[|h − j|] = v·[h = 0]."""
    if order == 1:
        return pt.stack([v, v * phi[0]]) / (1 - phi[0] ** 2)
    h = np.arange(order + 1)
    picks = np.abs(h[:, None, None] - h[1:]) == h[:, None]
    return pt.linalg.solve(np.eye(order + 1) - (picks * phi).sum(axis=-1), v * (h == 0), b_ndim=1)


def table_of(y: Array, t: Array | None, sd: Array | None) -> Array:
    """As the filter takes it."""
    steps = 0 * y if t is None else np.diff(t, prepend=t[0] - 1)
    return np.nan_to_num(np.c_[~np.isnan(y), 0 * y if sd is None else sd**2, steps])


def filtered(
    u: TensorVariable, table: Any, v: TensorVariable, phi: Any, order: int, timescale: Any
) -> tuple[TensorVariable, TensorVariable]:
    """At every time, seen or not."""
    if timescale is None:
        terms = pt.concatenate([pt.zeros(1), phi, autocovariances(phi, order, v)])
    else:
        terms = pt.stack([1 / timescale, 0 * v, v, 0 * v])
    found = Filter()(terms, u, table)
    return found[:, 0], found[:, 1]


def first_order(
    u: TensorVariable, steps: Any, v: TensorVariable, phi: Any, timescale: Any
) -> tuple[TensorVariable, TensorVariable]:
    """For values that are some steps apart, or None if all are one.

    The share ρ of each carries over to the next. With a timescale, v is the noise's own variance.
    """
    if timescale is None:
        rho, v = phi[0] if steps is None else phi[0] ** steps, v / (1 - phi[0] ** 2)
    else:
        rho = pt.exp(-steps / timescale)
    errors = pt.concatenate([u[:1], u[1:] - rho * u[:-1]])
    return errors, v * pt.ones_like(u)[1:].set(1 - rho**2)
