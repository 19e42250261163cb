"""The likelihood of a declared dynamic linear model, with its states integrated out.

This filter shares nothing with the analytic one, and is as plain as it can be: each step stacks
rows whose cross-products are a covariance, and rotates them into a triangle.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable
from scipy.linalg import block_diag

from tszoo.analytic.data.arguments import Array
from tszoo.models import complex_step
from tszoo.models.complex_step import compiled, pullback
from tszoo.models.operations import Compiled, OfFirst
from tszoo.models.red_noise import autocovariances
from tszoo.models.scales import Scale

DIFFUSE = 1e8
"""The sd from which a state starts, in units of the noise's."""


class Block(NamedTuple):
    """y sees F·θ of some states, and θ ← G·θ + N(0, diag(W)). An entry may be a scalar tensor.

    F may have a row for each time. `start` is U, for the covariance U'U that θ has at first; by
    default θ is diffuse, and 0 or 1 for each state says whether it is there at all.
    """

    F: Any
    G: Any
    W: Any
    start: Any = None
    present: Any = 1


def turning(period: float, harmonics: Sequence[int], w: Any) -> Block:
    """A season as a sum of waves. One that is two steps long needs only one state."""
    F, turns = [], []
    for angle in 2 * np.pi * np.array(harmonics) / period:
        size = 1 if np.isclose(angle, np.pi, 1e-14, 0) else 2
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        F += [1, 0][:size]
        turns.append(turn[:size, :size])
    return Block(F, block_diag(*turns), [w] * len(F))


def stationary(phi: TensorVariable, order: int, w: TensorVariable) -> Block:
    """An autoregression."""
    h, first = np.arange(order + 1), np.eye(order + 1)[0]
    gamma = autocovariances(phi, order, w)
    root = pt.linalg.cholesky(gamma[np.abs(h[:-1, None] - h[:-1])]).T
    start = [[root[i, j] if i <= j else 0 for j in range(order)] for i in range(order)]
    G = [[phi[j] for j in range(order)], *np.eye(order)[:-1].tolist()]
    return Block(first[:-1], G, [w] + [0] * (order - 1), start)


@compiled
def _triangle(rows: Array) -> Array:
    """Square and upper-triangular, with the same cross-products."""
    for j in range(rows.shape[1]):
        for i in range(len(rows) - 1, j, -1):
            length = np.sqrt(rows[j, j] * rows[j, j] + rows[i, j] * rows[i, j])
            if rows[i, j] != 0 and length != 0:
                cos, sin = rows[j, j] / length, rows[i, j] / length
                for k in range(j, rows.shape[1]):
                    a, b = rows[j, k], rows[i, k]
                    rows[j, k], rows[i, k] = cos * a + sin * b, cos * b - sin * a
                rows[i, j] = 0
    return rows


@compiled
def _filter(entries: Array, table: Array, times: Array, states: Array) -> Array:
    """Each time's error, and its squared scale.

    `entries` are as `_entries` lays them out, and `table` is [F x y]. `times` has 0 for a gap, 1
    for a value and 2 for one that is predicted; and then the steps since the last, or 0 before
    discounts start. `states` has a row that numbers the discount of each state from 1, and one
    for the typical size of its F.
    """
    discounted, sizes = states[0], states[1]
    n, k = len(discounted), table.shape[1] - len(discounted) - 1
    G, start = entries[: n * n], entries[n * n : 2 * n * n]
    W, wide, beta = entries[2 * n * n :], entries[2 * n * n + n :], entries[2 * n * n + 2 * n :]
    v, kept, deltas = beta[k], beta[k + 1], beta[k + 2 :]
    root, mean = np.zeros((n, n), entries.dtype), np.zeros(n, entries.dtype)
    noise, factor = v, v / v
    for j in range(n):
        noise += W[j] * sizes[j] ** 2
    for i in range(n):
        for j in range(n):
            root[i, j] = start[i * n + j] + (i == j) * wide[j] * np.sqrt(noise) / sizes[j]

    found, sds = np.zeros((len(table), 2), entries.dtype), np.sqrt(W[:n])
    for t in range(len(table)):
        if t:  # rows for G·C·G', for diag(W), and for each discount's share of the first
            rows, moved = np.zeros(((2 + len(deltas)) * n, n), entries.dtype), mean.copy()
            for j in range(n):
                mean[j], rows[n + j, j] = 0, sds[j]
                for h in range(n):
                    mean[j] += G[j * n + h] * moved[h]
                    for i in range(h + 1 if G[j * n + h] != 0 else 0):
                        rows[i, j] += root[i, h] * G[j * n + h]
                if discounted[j] and times[t, 1]:
                    delta = deltas[int(discounted[j]) - 1]
                    share = np.sqrt((1 - delta) / (delta + (times[t, 1] - 1) * (1 - delta)))
                    for i in range(n):
                        rows[(1 + int(discounted[j])) * n + i, j] = share * rows[i, j]
            root = _triangle(rows)
        if times[t, 0]:  # rows for the covariance of y and θ together
            rows, error = np.zeros((n + 1, n + 1), entries.dtype), table[t, -1]
            for j in range(k):
                error -= table[t, n + j] * beta[j]
            rows[0, 0] = np.sqrt(v)
            for j in range(n):
                error -= table[t, j] * mean[j]
                for i in range(j + 1):
                    rows[1 + i, 0] += root[i, j] * table[t, j]
                    rows[1 + i, 1 + j] = root[i, j]
            sd = _triangle(rows)[0, 0]
            for j in range(n):
                mean[j] += rows[0, 1 + j] * error / sd
                for i in range(j + 1):
                    root[i, j] = rows[1 + i, 1 + j]
            found[t, 0], found[t, 1] = error, sd * sd * factor
            if times[t, 0] > 1:
                factor = kept * factor + (1 - kept) * error * error / (sd * sd)
    return found


@compiled
def _values(
    terms: Array, table: Array, _: Array, known: Array, which: Array, times: Array, states: Array
) -> Array:
    """`which` numbers from 1 the term that each entry is; the others are `known`."""
    entries = np.empty(len(known), terms.dtype)
    for i in range(len(known)):
        entries[i] = terms[int(which[i]) - 1] if which[i] else known[i]
    return _filter(entries, table.copy(), times.copy(), states.copy()).ravel()


@compiled
def _slopes(
    cotangent: Array,
    terms: Array,
    table: Array,
    tangent: Array,
    known: Array,
    which: Array,
    times: Array,
    states: Array,
) -> Array:
    return pullback(_values, cotangent, terms, table, tangent, (known, which, times, states))


class FilterSlopes(Compiled):
    body, uses = _slopes, (complex_step,)


class Filter(OfFirst):
    """As a function of the model's unknown entries, and then of any one parameter of which the data
    are a function. The third input is their derivative by that.
    """

    body = _values

    def slopes(self, inputs: Any, output: Any, cotangent: Any) -> Any:
        return FilterSlopes()(cotangent, *inputs)


def _entries(blocks: Sequence[Block], *rest: Any) -> list[Any]:
    """G, the start, W, each state's diffuse sd, and the rest."""
    G = block_diag(*(np.array(block.G, object) for block in blocks))
    start = block_diag(*(np.array(b.start or np.zeros(np.shape(b.G)), object) for b in blocks))
    wide = [
        DIFFUSE * present if block.start is None else 0
        for block in blocks
        for present in np.broadcast_to(np.array(block.present, object), len(block.W))
    ]
    return [*G.flat, *start.flat, *(w for block in blocks for w in block.W), *wide, *rest]


def _times(known: Array, which: Array, table: Array, drifting: Array, sizes: Array) -> Array:
    """As `_filter` takes them. A value has a prediction if it has one when nothing drifts."""
    n, seen = len(drifting), ~np.isnan(table).any(axis=1)
    still, times = known.copy(), np.column_stack([seen, 0.0 * seen])
    G, start, W, wide = np.split(still, [n * n, 2 * n * n, 2 * n * n + n])
    diffuse = (wide[:n] > 0) | (which[2 * n * n + n :][:n] > 0)
    G[(which[: n * n] > 0) & diffuse.repeat(n)] = 1  # no damping
    start[:], W[:], wide[:], wide[:n] = 0, 0, 1, DIFFUSE * diffuse
    vague = (
        _filter(still, np.nan_to_num(table), times, np.array([0 * sizes, sizes]))[:, 1] > DIFFUSE
    )
    times[:, 0] += seen & ~vague

    # Discounts start with the first prediction after those, but do not wait for a late regressor.
    late = (seen[:, None] & (table[:, :n][:, drifting] != 0)).argmax(axis=0)
    last = np.setdiff1d(np.flatnonzero(vague), late).max(initial=0)
    previous, started = 0, False
    for t in range(len(times)):
        started |= t > last and not vague[t]
        times[t, 1], previous = started * (t - previous), t if seen[t] else previous
    return times


def observe(
    y: Array,
    f: Scale,
    blocks: Sequence[Block],
    v: TensorVariable,
    *,
    x: Array | None = None,
    beta: Sequence[Any] = (),
    lags: int = 0,
    centred: bool,
    discounts: Sequence[tuple[Sequence[Block], Any]] = (),
    variance_discount: Any = 1,
) -> None:
    """The likelihood of f(y) = F·θ + x·β + N(0, v), one term for each value that can be predicted.

    The last `lags` columns of F are the past of f(y). If a diffuse level or intercept will take it
    up, f(y) is `centred` on its first value.
    """
    designs = [np.broadcast_to(block.F, (len(y), len(block.W))) for block in blocks]
    fixed = np.hstack([*designs, np.zeros((len(y), 0)) if x is None else x])
    fixed = fixed[:, : fixed.shape[1] - lags]
    past = np.arange(len(y))[:, None] - [*range(1, lags + 1), 0]
    seen = ~np.isnan(np.hstack([fixed, y[past.clip(0)]])).any(axis=1) & (past >= 0).all(axis=1)
    first = int(seen.argmax()) - lags
    filled, rows = np.where(np.isnan(y), y[first], y), np.s_[first:]

    def with_lags(z: Any) -> Any:
        return (z - float(centred) * z[first])[past.clip(0)[rows]]

    entries = _entries(blocks, *beta, v, variance_discount, *(delta for _, delta in discounts))
    terms = list(dict.fromkeys(each for each in entries if isinstance(each, TensorVariable)))
    which = np.array([terms.index(e) + 1 if isinstance(e, TensorVariable) else 0 for e in entries])
    known = np.array([0 if place else each for each, place in zip(entries, which)], float)
    discounted, drifting = [], []
    for block in blocks:
        own = [i for i, (some, _) in enumerate(discounts, 1) if any(block is b for b in some)]
        discounted += [sum(own)] * len(block.W)
        drifting += [np.ndim(block.F) > 1] * len(block.W)
    unknown, tangent = f.tangent(filled)
    moving = unknown.type.shape != (0,)
    plain = np.hstack([fixed[rows], with_lags(filled if moving else f(filled))])
    used, n = plain[seen[rows]], len(drifting)
    sizes = np.where(drifting, np.sqrt(np.mean(used[:, :n] ** 2, axis=0)), 1)
    sizes[n - lags :] = np.sqrt(np.mean(used[: 2 * n + 1, -1] ** 2) or np.mean(used[:, -1] ** 2))
    sizes[sizes == 0] = 1
    times = _times(
        known, which, np.where(seen[rows, None], plain, np.nan), np.array(drifting), sizes
    )
    states = np.array([discounted, sizes])

    fixed = np.nan_to_num(fixed[rows])
    table = pt.concatenate([fixed, with_lags(pt.as_tensor(f(filled)))], axis=1)
    tangent = with_lags(tangent) if moving else np.zeros((0, 0))
    terms = pt.concatenate([pt.stack(terms), unknown])
    flat = Filter()(terms, table, tangent, known, which, times, states)
    t = np.flatnonzero(times[:, 0] > 1)
    y, error, scale = y[first + t], flat[2 * t], flat[2 * t + 1] ** 0.5
    if isinstance(variance_discount, TensorVariable) or variance_discount < 1:
        nu = variance_discount / (1 - variance_discount)
        f.observe(y, pm.StudentT, nu=nu, mu=f(y) - error, sigma=scale)
    else:
        f.observe(y, pm.Normal, mu=f(y) - error, sigma=scale)


# For Numba's cache, a checksum of the files that it calls: 2652983302
