"""The whitened regression of a model with ARMA terms, as PyTensor operations.

They call the analytic filter, and take their derivatives by differences. That costs nothing in
accuracy: any force leaves NUTS exact, since it accepts by the density itself.

Their input x is atanh(pacf), or for a subset of lags pacf itself, in which the region's edge is
nearly straight.
"""

import math
from typing import Any

import numpy as np
import pytensor.tensor as pt
from numba import njit
from pytensor.tensor import TensorVariable

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.families.stationary import StationaryAnalysis
from tszoo.analytic.process import filtering
from tszoo.analytic.process.filtering import add_lagged, add_product, cross_products, step_down
from tszoo.analytic.process.orders import Orders
from tszoo.models.fast.form import Tensors
from tszoo.models.operations import OfFirst

STEP = 1e-5
"""In posterior standard deviations. A long series has more rounding, and takes a longer one."""
HIGHEST_ACCEPT = 0.99
"""A force that is slightly off loses some energy however short the steps are."""
FARTHEST = 50.0
compiled = njit(cache=True, error_model="numpy")


def _terms(orders: Orders) -> Array:
    """For each coefficient: its place in its polynomial, and that one's size and sign; its lag;
    and its bound, or 0 if it comes from a partial autocorrelation.
    """
    return np.array(
        [
            [j, len(each.lags), each.sign, step, each.bounds[j] if each.subset else 0]
            for each in orders.polynomials
            for j, step in enumerate(each.steps)
        ],
        float,
    )


@compiled
def _allowed(x: Array, terms: Array) -> bool:
    """Whether the coefficients of each subset lie in their region."""
    for first in range(len(x)):
        if terms[first, 0] == 0 and terms[first, 4]:
            stop = first + int(terms[first, 1])
            phi = np.zeros(int(terms[stop - 1, 3]))
            for j in range(first, stop):
                phi[int(terms[j, 3]) - 1] = x[j] * terms[j, 4]
            if not step_down(phi)[1]:
                return False
    return True


@compiled
def _expand(x: Array, terms: Array) -> tuple[Array, Array, Array]:
    """The coefficients, and the AR and MA products."""
    values, before, ar, ma = np.empty(len(x)), np.empty(len(x)), np.ones(1), np.ones(1)
    for i in range(len(x)):
        first, sign, r = i - int(terms[i, 0]), terms[i, 2], x[i] if terms[i, 4] else np.tanh(x[i])
        for j in range(first, i):
            before[j] = values[j]
        for j in range(first, i if terms[i, 4] == 0 else first):
            values[j] -= r * before[first + i - 1 - j]
        values[i] = sign * r * (terms[i, 4] or 1)
        if terms[i, 0] == terms[i, 1] - 1:
            own, old = np.zeros(int(terms[i, 3]) + 1), ar if sign > 0 else ma
            own[0], new = 1, np.zeros(len(own) + len(old) - 1)
            for j in range(first, i + 1):
                own[int(terms[j, 3])] = -sign * values[j]
            add_product(new, own, old)
            ar, ma = (new, ma) if sign > 0 else (ar, new)
    for j in range(len(ar)):
        ar[j] = -ar[j]
    return values, ar[1:], ma[1:]


@compiled
def _summary(out: Array, x: Array, terms: Array, prior: Array, rows: Any) -> None:
    """The coefficients, log det, the Gram matrix, and its Cholesky factor with the prior."""
    values, phi, ma = _expand(x, terms)
    grams, log_dets = cross_products(phi.reshape(1, len(phi)), ma.reshape(1, len(ma)), *rows)
    gram, size, at = grams[0], grams.shape[1], len(x) + 1
    for j in range(len(x)):
        out[j] = values[j]
    out[len(x)] = log_dets[0] if _allowed(x, terms) else np.inf
    for i in range(size * size):
        out[at + i] = gram[i // size, i % size]
    add_lagged(gram, prior, phi)
    lower = out[at + size * size :].reshape(size, size)
    for i in range(size):
        for j in range(i + 1):
            value = gram[i, j]
            for m in range(j):
                value -= lower[i, m] * lower[j, m]
            lower[i, j] = np.sqrt(max(value, 1e-300)) if i == j else value / lower[j, j]


@compiled
def _difference(table: Array, steps: Array) -> Array:
    """Rows of values, at a point and a step away in each direction, become values and slopes."""
    for j in range(len(steps)):
        for i in range(table.shape[1]):
            table[j + 1, i] = (table[j + 1, i] - table[0, i]) / steps[j]
    return table.ravel()


@compiled
def _whiten(
    x: Array,
    steps: Array,
    terms: Array,
    prior: Array,
    delta: Array,
    filtered: Array,
    kinds: Array,
    directions: Array,
    lagged: Array,
    products: Array,
) -> Array:
    rows = (
        delta.copy(),
        filtered.copy(),
        kinds.copy(),
        directions.copy(),
        lagged.copy(),
        products.copy(),
    )
    table = np.zeros((len(x) + 1, len(x) + 1 + 2 * filtered.shape[1] ** 2))
    steps, terms, prior = steps.copy(), terms.copy(), prior.copy()
    for j in range(len(table)):
        moved = x.copy()
        if j:
            moved[j - 1] += steps[j - 1]
            if not _allowed(moved, terms):
                steps[j - 1] = -steps[j - 1]
                moved[j - 1] = x[j - 1] + steps[j - 1]
        _summary(table[j], moved, terms, prior, rows)
    return _difference(table, steps)


@compiled
def _edge(centre: Array, ray: Array, terms: Array) -> float:
    """How far the ray goes before it first leaves the region: by widening steps, then halving."""
    inside, outside, x = 0.0, np.inf, np.empty(len(ray))
    while outside - inside > 1e-12 and inside < FARTHEST:
        tried = (inside + outside) / 2 if outside < np.inf else min(1.3 * inside + 0.3, FARTHEST)
        for i in range(len(x)):
            x[i] = centre[i] + tried * ray[i]
        inside, outside = (tried, outside) if _allowed(x, terms) else (inside, tried)
    return inside


@compiled
def _pull(z: Array, centre: Array, spread: Array, terms: Array) -> Array:
    """z, drawn in along its own ray so as to stay within the region, and the log Jacobian.

    If the edge lies at a distance e, the radius r becomes e·erf(r·√π/2e), which starts as r.
    """
    table, centre, terms = np.zeros((len(z) + 1, len(z) + 1)), centre.copy(), terms.copy()
    for j in range(len(table)):
        at, ray, radius = z.copy(), np.zeros(len(z)), 1e-300
        at[j - 1] += STEP * (j > 0)
        for value in at:
            radius = np.hypot(radius, value)
        for i in range(len(z)):
            for k in range(len(z)):
                ray[i] += spread[i, k] * at[k] / radius
        reach = radius / _edge(centre, ray, terms)
        shrink = math.erf(reach * np.pi**0.5 / 2) / reach
        for i in range(len(z)):
            table[j, i] = at[i] * shrink
        table[j, -1] = (len(z) - 1) * np.log(shrink) - np.pi / 4 * reach**2
    return _difference(table, np.full(len(z), STEP))


class _WithSlopes(OfFirst):
    """Its values, which alone are differentiated, are followed by their slopes."""

    uses = (filtering,)

    def slopes(self, inputs: Any, output: Any, cotangent: Any) -> Any:
        table = output.reshape((inputs[0].shape[0] + 1, -1))
        return (table[1:] * cotangent[: table.shape[1]]).sum(axis=1)


class Whitened(_WithSlopes):
    body = _whiten


class Pulled(_WithSlopes):
    body = _pull


def whitened_data(
    analysis: StationaryAnalysis, spread: Array, prior: Array
) -> tuple[dict[str, Array], dict[str, Array]]:
    """The fixed and the varying parts of a fast form. `prior` is rows, with any lags."""
    rows = analysis.rows
    steps = (
        STEP * np.clip(analysis.n / 1000, 1, 100) / np.linalg.norm(np.linalg.inv(spread), axis=0)
    )
    fixed = {"steps": steps, "terms": _terms(analysis.orders), "prior_rows": prior}
    table = rows._asdict() | {"directions": rows.directions.ravel()}
    return fixed | {"lagged": table.pop("lagged")}, table


OWN_LENGTHS = {name: name for name in ("delta", "directions", "products")}


def whitened(x: TensorVariable, data: Tensors, d: int) -> tuple[TensorVariable, ...]:
    """The coefficients, log det, the Gram matrix, and the factor with the prior."""
    size = data["filtered"].type.shape[1]
    directions = data["directions"].reshape((-1, data["delta"].shape[0]))
    rows = (
        data["delta"],
        data["filtered"],
        data["kinds"],
        directions,
        data["lagged"],
        data["products"],
    )
    out = Whitened()(x, data["steps"], data["terms"], data["prior_rows"], *rows)
    out = pt.specify_shape(out[: d + 1 + 2 * size**2], d + 1 + 2 * size**2)
    gram, lower = (out[at : at + size**2].reshape((size, size)) for at in (d + 1, d + 1 + size**2))
    return out[:d], out[d], gram, lower


# For Numba's cache, a checksum of the files that it calls: 1634826085
