"""The ARIMA likelihood as a PyTensor operation, written apart from the analytic filter.

An ARMA process is θ(B)w for a pure AR process w, so here the state is w's last few values. After
them come any missing values of the series that its differences still need. One that is missing at
the start has a variance without limit, whose part of the covariance is kept apart, as `vague`
(Koopman, 1997).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from tszoo.analytic.data.arguments import Array
from tszoo.models import complex_step
from tszoo.models.complex_step import STEP, compiled, pullback
from tszoo.models.factors import Factor, product
from tszoo.models.operations import Compiled, OfFirst
from tszoo.models.scales import Scale


@compiled
def _spread(terms: Array, lags: Array, sign: float) -> Array:
    """At every lag from 1."""
    reach = 0
    for lag in lags:
        reach = max(reach, int(lag))
    full = np.zeros(reach, terms.dtype)
    for j in range(len(lags)):
        full[int(lags[j]) - 1] += sign * terms[j]
    return full


@compiled
def _partial_autocorrelations(phi: Array) -> Array:
    pacf = phi.copy()
    for k in range(len(phi) - 1, 0, -1):
        before = pacf.copy()
        for j in range(k):
            pacf[j] = (before[j] + pacf[k] * before[k - 1 - j]) / (1 - pacf[k] * pacf[k])
    return pacf


@compiled
def _autocovariances(ar: Array, lags: int) -> Array:
    """Over v, by Durbin and Levinson's recursion."""
    pacf, phi = _partial_autocorrelations(ar), np.zeros_like(ar)
    gamma = np.zeros(lags + len(pacf) + 1, ar.dtype)
    gamma[0] = 1
    for r in pacf:
        gamma[0] /= 1 - r * r
    error = gamma[0]
    for k in range(len(gamma) - 1):
        for j in range(min(k, len(pacf))):
            gamma[k + 1] += phi[j] * gamma[k - j]
        if k < len(pacf):
            gamma[k + 1] += pacf[k] * error
            error *= 1 - pacf[k] * pacf[k]
            before = phi.copy()
            for j in range(k):
                phi[j] -= pacf[k] * before[k - 1 - j]
            phi[k] = pacf[k]
    return gamma


@compiled
def _times(matrix: Array, vector: Array) -> tuple[Array, Any]:
    """Mv and v'Mv, for a symmetric M and a sparse v."""
    link, size = np.zeros_like(vector), 0 * vector[0]
    for i in range(len(matrix)):
        for j in range(len(matrix) * (vector[i] != 0)):
            link[j] += vector[i] * matrix[i, j]
    for i in range(len(matrix)):
        size += vector[i] * link[i]
    return link, size


@compiled
def _subtract(matrix: Array, left: Array, right: Array, scale: Any) -> None:
    for i in range(len(matrix)):
        weight = scale * left[i]
        for j in range(len(matrix)):
            matrix[i, j] -= weight * right[j]


@compiled
def _keep(matrix: Array, slot: int, link: Array, variance: Any) -> None:
    for i in range(len(matrix)):
        matrix[slot, i] = matrix[i, slot] = link[i]
    matrix[slot, slot] = variance


@compiled
def _advance(cov: Array, phi: Array, r: int) -> None:
    """w's values move down one place, under a new one."""
    link, variance = _times(cov, phi)
    for i in range(len(cov) - 1, 0, -1):
        source = i - 1 if i < r else i
        for j in range(r, len(cov)):
            cov[i, j] = cov[source, j]
        for j in range(r - 1, 0, -1):
            cov[i, j] = cov[source, j - 1]
        cov[i, 0] = link[source]
    for i in range(len(cov)):
        cov[0, i] = cov[i, 0]
    cov[0, 0] = variance + 1


@compiled
def _filter(ar: Array, ma: Array, delta: Array, data: Array, seen: Array) -> Array:
    """For each row, its columns' prediction errors and then their variance over v: 0 if the row
    has no prediction. A series less the ARMA term is Σ delta[j] times its value at lag j + 1.
    """
    (length, columns), d, r = data.shape, len(delta), max(len(ar), len(ma) + 1)
    slots = gaps = 0
    for t in range(length * (d > 0)):
        gaps += (seen[t] == 0) - (t >= d and seen[t - d] == 0)
        slots = max(slots, gaps)
    n, out = r + slots, np.zeros((length, columns + 1), data.dtype)
    state, cov = np.zeros((columns, n), data.dtype), np.zeros((n, n), data.dtype)
    phi, z, vague = np.zeros(n, data.dtype), np.zeros(n, data.dtype), np.zeros_like(cov)
    gamma, held, missed, unknown = _autocovariances(ar, r), np.full(n, -d - 1), 0, 0
    for i in range(r):
        phi[i], z[i] = ar[i] if i < len(ar) else 0, ma[i - 1] if 0 < i <= len(ma) else i == 0
        for j in range(r):
            cov[i, j] = gamma[abs(i - j)]

    known = False  # the past values of w are, so only the newest is uncertain
    link, variance = wide, size = _times(cov, z)
    for t in range(length):
        slot, missed = r + missed % max(slots, 1), missed + (seen[t] == 0)
        if t < d:
            if not seen[t]:
                held[slot], vague[slot, slot], unknown = t, 1, unknown + 1
            continue
        for i in range(r, n):
            z[i] = delta[t - held[i] - 1] if t - held[i] <= d else 0
        if not known:
            link, variance = _times(cov, z)
        if unknown:
            wide, size = _times(vague, z)
        diffuse = unknown > 0 and size.real > 1e-8
        for c in range(columns):
            error = data[t, c] * seen[t]
            for j in range(d):
                error -= delta[j] * seen[t - j - 1] * data[t - j - 1, c]
            for i in range(n):
                error -= z[i] * state[c, i]
            if seen[t]:
                out[t, c], gain = error, wide if diffuse else link
                error /= size if diffuse else variance
                for i in range(n):
                    state[c, i] += gain[i] * error
            elif d:
                state[c, slot] = -error
            ahead = 0 * error
            for i in range(r - 1, -1, -1):
                ahead += phi[i] * state[c, i]
                state[c, i] = state[c, i - 1] if i else ahead

        if not seen[t]:
            known = False
            if d:
                held[slot] = t
                _keep(cov, slot, link, variance)
                _keep(vague, slot, wide, size)
        elif diffuse:
            _subtract(cov, wide, link, 1 / size)
            _subtract(cov, link, wide, 1 / size)
            _subtract(cov, wide, wide, -variance / size**2)
            _subtract(vague, wide, wide, 1 / size)
            unknown -= 1
        else:
            out[t, columns] = variance
            if not known:
                _subtract(cov, link, link, 1 / variance)
        if not known:
            left = 1.0 * unknown + (seen[t] == 0)
            for i in range(n):
                left += (i < r or t - held[i] < d) * (
                    abs(cov[i, i].real) + abs(cov[i, i].imag) / STEP
                )
            _advance(cov, phi, r)
            if left < 1e-13:
                known, (link, variance) = True, _times(cov, z)
    return out


@compiled
def _values(
    terms: Array, data: Array, _: Array, ar_lags: Array, ma_lags: Array, delta: Array, seen: Array
) -> Array:
    ar = _spread(terms.copy(), ar_lags.copy(), -1.0)
    ma = _spread(terms[len(ar_lags) :].copy(), ma_lags.copy(), 1.0)
    return _filter(ar, ma, delta.copy(), data.copy(), seen.copy()).ravel()


@compiled
def _slopes(
    cotangent: Array,
    terms: Array,
    data: Array,
    tangent: Array,
    ar_lags: Array,
    ma_lags: Array,
    delta: Array,
    seen: Array,
) -> Array:
    return pullback(_values, cotangent, terms, data, tangent, (ar_lags, ma_lags, delta, seen))


class KalmanSlopes(Compiled):
    body, uses = _slopes, (complex_step,)


class Kalman(OfFirst):
    """The filter's output, as a function of the AR terms, the MA terms, and any one parameter of
    which y is a function. The third input is y's derivative by that.
    """

    body = _values

    def slopes(self, inputs: Any, output: Any, cotangent: Any) -> Any:
        return KalmanSlopes()(cotangent, *inputs)


@compiled
def _stable(terms: Array, lags: Array) -> Array:
    found = np.ones(1)
    for r in _partial_autocorrelations(_spread(terms.copy(), lags.copy(), -1.0)):
        found[0] *= abs(r) < 1
    return found


class Stable(OfFirst):
    """[1] if a factor's roots all lie outside the unit circle, and otherwise [0]."""

    body = _stable

    def slopes(self, inputs: Any, output: Any, cotangent: Any) -> Any:
        return pt.zeros_like(inputs[0])


def log_stable(factor: Factor) -> TensorVariable:
    return pt.switch(Stable()(*factor)[0] > 0, 0.0, -np.inf)


def one_step(
    y: Array,
    f: Scale,
    design: Array,
    beta: TensorVariable,
    ar: Sequence[Factor],
    ma: Sequence[Factor] = (),
    differences: Sequence[int] = (),
) -> tuple[Array, TensorVariable, TensorVariable]:
    """For f(y) = design·β + ARIMA errors: the times that have a prediction from the values before
    them, its mean, and its variance over v.

    The filter is linear, so the errors of y − Xβ are those of y less those of X times β.
    """
    (ar_terms, ar_lags), (ma_terms, ma_lags) = product(ar), product(ma)
    first = np.flatnonzero(seen := ~np.isnan(y))[0]
    if not len(ar_lags) + len(ma_lags) + len(differences):
        return np.flatnonzero(seen), design[seen] @ beta, pt.ones(())
    delta = np.ones(1)
    for lag in differences:
        delta = np.r_[delta, np.zeros(lag)] - np.r_[np.zeros(lag), delta]
    delta, seen, y = -delta[1:], seen[first:] * 1.0, np.nan_to_num(y[first:], nan=y[first])
    none = np.zeros(0)
    t = np.flatnonzero(_filter(none, none, delta, np.zeros((len(y), 0)), seen))

    terms, (unknown, tangent) = [ar_terms, ma_terms], f.tangent(y)
    data = pt.concatenate([np.nan_to_num(design[first:]), pt.as_tensor(f(y))[:, None]], axis=1)
    terms, tangent = pt.concatenate([*terms, unknown]), pt.as_tensor(tangent)[:, None]
    flat = Kalman()(terms, data, tangent, ar_lags, ma_lags, delta, seen)
    table = flat.reshape((len(y), design.shape[1] + 2))[t]
    return first + t, f(y[t]) - table[:, -2] + (table[:, :-2] * beta).sum(axis=1), table[:, -1]


# For Numba's cache, a checksum of the files that it calls: 2652983302
