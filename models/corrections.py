"""The fine print of the declaration of smoothing: each value's prediction from those before it."""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from tszoo.analytic.data.arguments import Array
from tszoo.models import complex_step
from tszoo.models.complex_step import compiled, pullback
from tszoo.models.operations import Compiled, OfFirst
from tszoo.models.scales import Scale


def rotation(frequency: float) -> Array:
    """What takes a wave on a step. At frequency ½ it only changes sign."""
    cos, sin = np.cos(2 * np.pi * frequency), np.sin(2 * np.pi * frequency)
    return np.array([[-1.0]] if np.isclose(frequency, 0.5, 0, 1e-12) else [[cos, sin], [-sin, cos]])


@compiled
def _times(G: Array, vector: Array, out: Array) -> None:
    """G is block diagonal, with blocks of one or two rows."""
    for i in range(len(G)):
        out[i] = 0
        for j in range(max(i - 1, 0), min(i + 2, len(G))):
            out[i] += G[i, j] * vector[j]


@compiled
def _values(terms: Array, data: Array, _: Array, F: Array, both: Array, seen: Array) -> Array:
    """Each time's error, and its variance over v. The data are x and then y.

    `terms` are the damping, g, the first θ, and β. G is both[0] + damping·both[1].
    """
    k, found = len(F), np.zeros(2 * len(data), terms.dtype)
    G, g, theta = both[0] + terms[0] * both[1], terms[1 : k + 1], terms[k + 1 : 2 * k + 1].copy()
    gain, moved, unsure = g.copy(), g.copy(), False
    P, half = np.zeros((k, k), terms.dtype), np.zeros((k, k), terms.dtype)
    for t in range(len(data)):
        error, variance = data[t, -1], 1 + 0 * terms[0]
        for j in range(data.shape[1] - 1):
            error -= data[t, j] * terms[2 * k + 1 + j]
        for i in range(k):
            error -= F[i] * theta[i]
        # The shock in a gap is never known, and leaves θ with a covariance v·P.
        if unsure := unsure or not seen[t]:
            for i in range(k):
                gain[i] = g[i]
                for j in range(k):
                    gain[i] += P[i, j] * F[j]
                variance += F[i] * (gain[i] - g[i])
            gain *= seen[t] / variance
            for i in range(k):
                for j in range(k):
                    P[i, j] += g[i] * g[j] - gain[i] * gain[j] * variance
                _times(G, P[i], half[:, i])
            for i in range(k):
                _times(G, half[i], P[i])
        for i in range(k):
            moved[i] = theta[i] + gain[i] * error
        _times(G, moved, theta)
        found[2 * t], found[2 * t + 1] = error, variance
    return found


@compiled
def _evaluate(terms: Array, data: Array, _: Array, F: Array, both: Array, seen: Array) -> Array:
    return _values(terms.copy(), data.copy(), _.copy(), F.copy(), both.copy(), seen.copy())


@compiled
def _slopes(
    cotangent: Array, terms: Array, data: Array, tangent: Array, F: Array, both: Array, seen: Array
) -> Array:
    rest = F.copy(), both.copy(), seen.copy()
    return pullback(_values, cotangent, terms, data, tangent.copy(), rest)


class CorrectionSlopes(Compiled):
    body, uses = _slopes, (complex_step,)


class Corrections(OfFirst):
    body = _evaluate

    def slopes(self, inputs: Any, output: Any, cotangent: Any) -> Any:
        return CorrectionSlopes()(cotangent, *inputs)


def predictions(
    y: Array, f: Scale, x: Array, F: Array, G: Array, *, damping: Any, g: Any, first: Any, beta: Any
) -> tuple[TensorVariable, TensorVariable]:
    """Of f(y[t]) = F·θ + x[t]·β + e[t], where then θ ← G·(θ + g·e[t]) from the `first` θ: the means
    of the values that were seen, and their variances over v.

    The `damping`, unless it is None, multiplies G's second column.
    """
    seen = ~np.isnan(y)
    filled, damped = np.where(seen, y, y[seen][0]), (np.arange(len(G)) == 1) & (damping is not None)
    unknown, tangent = f.tangent(filled)
    tangent = np.zeros((0, 0)) if unknown.type.shape == (0,) else tangent[:, None]
    terms = pt.concatenate(
        [pt.stack([1 if damping is None else damping, *g]), first, beta, unknown]
    )
    data = pt.concatenate([np.nan_to_num(x), pt.as_tensor(f(filled))[:, None]], axis=1)
    flat = Corrections()(terms, data, tangent, F, np.array([G * ~damped, G * damped]), 1.0 * seen)
    t = np.flatnonzero(seen)
    return f(y[t]) - flat[2 * t], flat[2 * t + 1]


# For Numba's cache, a checksum of the files that it calls: 2652983302
