"""The ARMA likelihood as a PyTensor operation, written apart from the analytic filter.

An ARMA process is θ(B)w for a pure AR process w, so here the state is w's last few values.
Derivatives come by the complex step: f(x + ih) = f(x) + ih·f'(x), to rounding error.
"""

import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pytensor.tensor as pt
from numba import njit
from pytensor.gradient import disconnected_type
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key
from pytensor.tensor import TensorVariable

from tszoo.analytic.data.arguments import Array
from tszoo.models.distributions import PartialAutocorrelations

STEP = 1e-30
compiled = njit(cache=True, error_model="numpy")


@compiled
def _levinson(pacf: Array, lags: int) -> tuple[Array, Array]:
    """AR coefficients, and autocovariances over v."""
    phi, gamma = np.zeros(len(pacf), np.complex128), np.zeros(lags + len(pacf) + 1, np.complex128)
    error = 1 + 0j
    for r in pacf:
        error /= 1 - r * r
    gamma[0] = error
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
    return phi, gamma


@compiled
def _filter(phi: Array, ma: Array, gamma: Array, data: Array) -> Array:
    """For each row, its columns' prediction errors and then their variance over v."""
    p, q, columns = len(phi), len(ma), data.shape[1]
    r = max(p, q + 1)
    out = np.zeros((len(data), columns + 1), np.complex128)
    state, cov = np.zeros((columns, r), np.complex128), np.zeros((r, r), np.complex128)
    link = np.zeros(r, np.complex128)
    for i in range(r):
        for j in range(r):
            cov[i, j] = gamma[abs(i - j)]
    known, run = False, 0  # known: the past values of w are, so only the newest is uncertain
    for t in range(len(data)):
        variance = 1 + 0j
        if np.isnan(data[t, columns - 1]):
            known, run = False, 0
        else:
            if not known:
                for i in range(r):
                    link[i] = cov[i, 0]
                    for j in range(q):
                        link[i] += cov[i, j + 1] * ma[j]
                variance = link[0]
                for j in range(q):
                    variance += ma[j] * link[j + 1]
            for c in range(columns):
                error = data[t, c] - state[c, 0]
                for j in range(q):
                    error -= ma[j] * state[c, j + 1]
                out[t, c] = error
                if known:
                    state[c, 0] += error
                else:
                    for i in range(r):
                        state[c, i] += link[i] / variance * error
            if not known:
                left, run = 0.0, run + 1
                for i in range(r):
                    for j in range(r):
                        cov[i, j] -= link[i] * link[j] / variance
                    left += abs(cov[i, i].real) + abs(cov[i, i].imag) / STEP
                if (q == 0 and run >= p) or (q > 0 and left < 1e-13):
                    known = True
                    cov[:] = 0
                    cov[0, 0] = 1
        out[t, columns] = variance
        for c in range(columns):
            ahead = 0j
            for j in range(p):
                ahead += phi[j] * state[c, j]
            for i in range(r - 1, 0, -1):
                state[c, i] = state[c, i - 1]
            state[c, 0] = ahead
        if not known:
            newest = 1 + 0j
            for i in range(r):
                link[i] = 0
                for j in range(p):
                    link[i] += cov[i, j] * phi[j]
            for j in range(p):
                newest += phi[j] * link[j]
            for i in range(r - 1, 0, -1):
                for j in range(r - 1, 0, -1):
                    cov[i, j] = cov[i - 1, j - 1]
            for i in range(1, r):
                cov[0, i] = cov[i, 0] = link[i - 1]
            cov[0, 0] = newest
    return out


@compiled
def _add_lagged(gram: Array, lagged: Array, phi: Array) -> None:
    """Add the cross-products of φ(B) applied to rows that are stored with their lags."""
    row = np.zeros(len(gram), np.complex128)
    for stored in lagged:
        for c in range(len(gram)):
            row[c] = stored[c, 0]
            for j in range(len(phi)):
                row[c] -= phi[j] * stored[c, j + 1]
        for i in range(len(gram)):
            for j in range(len(gram)):
                gram[i, j] += row[i] * row[j]


@compiled
def _summarise(
    phi: Array, ma: Array, filtered: Array, counted: Array, lagged: Array, prior: Array
) -> Array:
    """φ, the MA terms, log det, the Gram matrix, and the Cholesky factor of that plus the prior."""
    size, at = lagged.shape[1], len(phi) + len(ma) + 1
    out = np.zeros(at + 2 * size * size, np.complex128)
    for j in range(at - 1):
        out[j] = phi[j] if j < len(phi) else ma[j - len(phi)]
    gram, lower = (
        out[at : at + size * size].reshape(size, size),
        out[at + size * size :].reshape(size, size),
    )
    for t in range(len(filtered)):
        if counted[t]:
            precision = 1 + 0j
            if filtered[t, size] != 1:
                out[at - 1] += np.log(filtered[t, size])
                precision /= filtered[t, size]
            for i in range(size):
                weighted = filtered[t, i] * precision
                for j in range(size):
                    gram[i, j] += weighted * filtered[t, j]
    _add_lagged(gram, lagged, phi)
    total = gram.copy()
    _add_lagged(total, prior, phi)
    for i in range(size):
        for j in range(i + 1):
            value = total[i, j]
            for m in range(j):
                value -= lower[i, m] * lower[j, m]
            lower[i, j] = np.sqrt(value) if i == j else value / lower[j, j]
    return out


@compiled
def _evaluate(
    pacf: Array, p: int, data: Array, counted: Array, lagged: Array, prior: Array, each_row: bool
) -> tuple[Array, Array]:
    """The filter's output or its summary, as a vector, and its derivative by each pacf."""
    values, jacobian = np.zeros(0), np.zeros((0, 0))
    for d in range(len(pacf)):
        moved = pacf.astype(np.complex128)
        moved[d] += STEP * 1j
        phi, gamma = _levinson(moved[:p], len(pacf) + 1)
        ma = _levinson(moved[p:], 0)[0]
        for j in range(len(ma)):
            ma[j] = -ma[j]
        filtered = _filter(phi, ma, gamma, data)
        out = (
            filtered.ravel() if each_row else _summarise(phi, ma, filtered, counted, lagged, prior)
        )
        if d == 0:
            values, jacobian = np.empty(len(out)), np.empty((len(pacf), len(out)))
        for i in range(len(out)):
            values[i], jacobian[d, i] = out[i].real, out[i].imag / STEP
    return values, jacobian


class Kalman(Op):
    """A function of the partial autocorrelations, of which the first p are the AR part's."""

    __props__ = ("p", "each_row")

    def __init__(self, p: int, each_row: bool) -> None:
        self.p, self.each_row = p, each_row

    def make_node(self, *inputs: Any) -> Apply:
        tensors = [pt.as_tensor(value).astype("float64") for value in inputs]
        return Apply(self, tensors, [pt.dvector(), pt.dmatrix()])

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        pacf, *data = (np.array(value, order="C") for value in inputs)
        outputs[0][0], outputs[1][0] = _evaluate(pacf, self.p, *data, self.each_row)

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[i == 0, False] for i in range(len(node.inputs))]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        return [
            (outputs[1] * cotangents[0]).sum(axis=1),
            *(disconnected_type() for _ in inputs[1:]),
        ]


@register_funcify_default_op_cache_key(Kalman)
def _numba_kalman(op: Kalman, **_: Any) -> tuple[Any, int]:
    p, each_row = op.p, op.each_row

    @numba_njit
    def kalman(pacf: Array, data: Array, counted: Array, lagged: Array, prior: Array) -> Any:
        # The copies give every graph the same argument types, and so one compilation.
        return _evaluate(
            pacf.copy(),
            np.int64(p),
            data.copy(),
            counted.copy(),
            lagged.copy(),
            prior.copy(),
            np.bool_(each_row),
        )

    return kalman, zlib.crc32(Path(__file__).read_bytes())  # PyTensor's cache must follow this file


def one_step(
    y: Array,
    design: Array,
    beta: TensorVariable,
    phi: TensorVariable,
    ma: TensorVariable | None = None,
) -> tuple[TensorVariable, TensorVariable]:
    """For y = design·β + ARMA errors: each value's mean given those before, and variance over v.

    The filter is linear, so the errors of y − Xβ are those of y less those of X times β.
    """
    (p,), (q,) = phi.type.shape, (0,) if ma is None else ma.type.shape
    t = np.flatnonzero(~np.isnan(y))
    if not p + q:
        return design[t] @ beta, pt.ones(())
    parts = (PartialAutocorrelations(p), phi), (PartialAutocorrelations(q, -1), ma)
    pacf = pt.concatenate([region.correlations(own) for region, own in parts if region.order])
    data, unused = np.column_stack([design, y]), np.zeros((0, 0, 0))
    flat = Kalman(p, each_row=True)(pacf, data, np.zeros(0), unused, unused)[0]
    table = flat.reshape((len(y), data.shape[1] + 1))[t]
    return y[t] - table[:, -2] + (table[:, :-2] * beta).sum(axis=1), table[:, -1]
