"""The Kalman filter for ARIMA errors u, compiled by Numba. Variances are in units of v.

    φ(B)·δ(B)u[t] = θ(B)e[t],  where δ(B) is the product of the differences

The filter is given w = δ(B)u, with any numbers in the gaps of u. Its state holds what the past adds
to each of the next r equations, so that the first element predicts w. With g the first column of
the state's covariance P, and S a shift up by one place, a step is

    state ← S·state + φ·w + carry·error
    P ← S(P − gg'/g[0])S' + θθ' + cc',  c = √g[0]·(carry − Sg/g[0])

A value that was seen has the best carry, Sg/g[0], and so no c. In a gap the guess at u is off by
the whole error, which goes forward through φ(B)δ(B).

That is r² operations. But the *change* in P has rank one, and two more for each run of gaps. So
with a long season only the change is kept, and a step costs r (Morf, Sidhu and Kailath, 1974).
"""

import numpy as np
from numba import njit

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.process.differences import COUNTED, DIFFUSE, DRAWN, MISSING, SHORT_STATE

compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
inner = njit(error_model="numpy", fastmath={"contract"}, no_cpython_wrapper=True)
inlined = njit(inline="always")


@inner
def _shifted(first: float, rest: Array, sign: float, size: int) -> Array:
    """(first, sign·rest, 0, 0, ...)."""
    out = np.zeros(size)
    out[0] = first
    for j in range(len(rest)):
        out[j + 1] = sign * rest[j]
    return out


@inner
def add_product(out: Array, sparse: Array, other: Array) -> None:
    """Of two polynomials, as far as `out` reaches."""
    for i in range(min(len(sparse), len(out))):
        if sparse[i] != 0:
            for j in range(min(len(other), len(out) - i)):
                out[i + j] += sparse[i] * other[j]


@inner
def _divide(series: Array, phi: Array) -> None:
    """By 1 − Σ φ[j]·Bʲ, in place."""
    for t in range(len(series)):
        if series[t] != 0:
            for j in range(min(len(phi), len(series) - t - 1)):
                series[t + j + 1] += phi[j] * series[t]


@inner
def step_down(phi: Array) -> tuple[Array, bool]:
    """Row k predicts from k + 1 lags, and ends in a partial autocorrelation. Is φ stationary?"""
    rows, stationary = np.empty((len(phi), len(phi))), True
    for j in range(len(phi)):
        rows[-1, j] = phi[j]
    for k in range(len(phi) - 1, -1, -1):
        r = rows[k, k]
        stationary, scale = stationary and abs(r) < 1, 1 / (1 - r * r)
        for j in range(k):
            rows[k - 1, j] = (rows[k, j] + r * rows[k, k - 1 - j]) * scale
    return rows, stationary


@inner
def _autocovariances(phi: Array, ma: Array, lags: int) -> Array:
    """Those of the pure AR, by Durbin and Levinson, and then of its moving average."""
    p, q, (rows, _) = len(phi), len(ma), step_down(phi)
    pure, theta = _shifted(1.0, ma[:0], 1.0, lags + q + 1), _shifted(1.0, ma, 1.0, q + 1)
    for k in range(p):
        pure[0] /= 1 - rows[k, k] ** 2
    for h in range(1, len(pure)):
        for j in range(min(h, p)):
            pure[h] += rows[min(h, p) - 1, j] * pure[h - 1 - j]
    gamma = np.zeros(lags + 1)
    for i in range(q + 1):
        if theta[i] != 0:
            for j in range(q + 1):
                if theta[j] != 0:
                    for h in range(lags + 1):
                        gamma[h] += theta[i] * theta[j] * pure[abs(h + i - j)]
    return gamma


@inner
def _stationary_column(phi: Array, ma: Array, r: int) -> Array:
    """g under the stationary law: g[i] = Σ φ[j]·γ(j − i) + Σ θ[j]·ψ(j − i)."""
    g, gamma = np.zeros(r + 1), _autocovariances(phi, ma, len(phi))
    theta, psi = _shifted(1.0, ma, 1.0, len(ma) + 1), _shifted(1.0, ma, 1.0, len(ma) + 1)
    _divide(psi, phi)
    for j in range(len(phi)):
        for i in range((j + 1) * (phi[j] != 0)):
            g[i] += phi[j] * gamma[j + 1 - i]
    for j in range(len(theta)):
        for i in range((j + 1) * (theta[j] != 0)):
            g[i] += theta[j] * psi[j - i]
    return g


@inner
def _excess(c: Array, g: Array, carry: Array) -> None:
    """c, for a carry that is not the best."""
    sd = np.sqrt(g[0])
    for i in range(len(c) - 1):
        c[i] = sd * carry[i] - g[i + 1] / sd


@inner
def _step_whole(cov: Array, g: Array, theta: Array, c: Array, settle: bool) -> float:
    """P's step, in place. From the last row up, it makes the P that the step leaves as it is.

    Returns the variance that the past leaves in the state.
    """
    r, left = len(g) - 1, 0.0
    for row in range(r):
        i = r - 1 - row if settle else row
        gain, own, extra = g[i + 1] / g[0], theta[i], c[i]
        left += abs(cov[i + 1, i + 1] - gain * g[i + 1]) + extra**2
        for j in range(r):
            cov[i, j] = cov[i + 1, j + 1] - gain * g[j + 1] + own * theta[j] + extra * c[j]
    for j in range(r):
        g[j] = cov[0, j]
    return left


@inlined
def _step_change(
    columns: Array, weights: Array, used: int, g: Array, carry: Array, best: bool
) -> None:
    """Add the change in P, Σ weight·column·column', to g, and take it a step forward.

    Increases come first, so that the variance stays positive on the way.
    """
    for sign in range(1, -2, -2):
        for k in range(used):
            if sign * weights[k] > 0:
                head, variance = columns[k, 0], g[0]
                pull, share = weights[k] * head, head / variance if best else 0.0
                g[0] += pull * head
                for i in range(len(g) - 1):
                    old, following = g[i + 1], columns[k, i + 1]
                    columns[k, i] = following - share * old
                    g[i + 1] = old + pull * following
                if best:
                    weights[k] *= variance / g[0]
                else:
                    for i in range(len(g) - 1):
                        columns[k, i] -= head * carry[i]


@inner
def _drop_faint(columns: Array, weights: Array) -> bool:
    """Whether nothing is left, so that P has settled."""
    settled = True
    for k in range(len(weights)):
        size = 0.0
        for i in range(columns.shape[1] * (weights[k] != 0)):
            size += columns[k, i] ** 2
        if abs(weights[k]) * size < 1e-17:
            weights[k] = 0
        settled = settled and weights[k] == 0
    return settled


@inner
def _filter(
    phi: Array, ma: Array, delta: Array, w: Array, kinds: Array, directions: Array, shocks: Array
) -> Array:
    """Each row's errors, and then their variance. A drawn row has u, less the guess, instead."""
    (length, width), r = w.shape, max(len(phi) + len(delta) - 1, len(ma) + 1)
    ar, theta = _shifted(1.0, phi, -1.0, r + 1), _shifted(1.0, ma, 1.0, r + 1)
    whole, g = np.zeros(r + 1), _stationary_column(phi, ma, r)
    add_product(whole, delta, ar)
    out, state = np.empty((length, width + 1)), np.zeros((width, r + 1))
    carry, c = np.zeros(r + 1), np.zeros(r + 1)

    changes = 1
    for t in range(length):
        changes += 2 * (kinds[t] == DIFFUSE or (kinds[t] == MISSING and kinds[t - 1] != MISSING))
    dense = r <= SHORT_STATE or changes > r or g[0] > 1e7  # the change alone would keep rounding
    cov = np.zeros((r + 1 if dense else changes + 2, r + 1))
    weights, used = np.zeros(len(cov)), 0
    for i in range(r):  # the stationary law is that after an endless gap, with no differences
        carry[i] = ar[i + 1]
    if dense:
        _excess(c, g, carry)
        _step_whole(cov, g, theta, c, True)

    before, settled, diffuse, drawn = -1.0, False, 0, 0
    for t in range(length):
        kind, old = kinds[t], used
        best, was_best = kind < MISSING, 0 <= before < MISSING
        turn = not dense and not (best and was_best) and not (kind == before == MISSING)
        if turn and not was_best:
            _excess(cov[used], g, carry)
            weights[used], used = -1.0, used + 1
        if not best:
            for i in range(r):
                carry[i] = whole[i + 1] * (kind == MISSING)
            if kind == DIFFUSE:  # the error moves the state along one unknown start
                for i in range(r + 1):
                    c[i] = 0
                add_product(c, directions[diffuse], ar)
                for i in range(r):
                    carry[i] = c[i + 1]
                diffuse += 1
            if turn:
                _excess(cov[used], g, carry)
                weights[used], used = 1.0, used + 1
        settled, before = settled and best, kind
        if not dense and not settled:
            _step_change(cov, weights, old, g, carry, best)
            settled = best and t % 16 == 0 and _drop_faint(cov[:used], weights[:used])
        out[t, width] = variance = g[0] = max(g[0], 1.0)
        if best:
            precision = 1 / variance
            for i in range(r):
                carry[i] = g[i + 1] * precision

        for k in range(width):
            value = w[t, k]
            out[t, k] = error = value - state[k, 0]
            off = 0.0
            if kind == DRAWN:
                new = np.sqrt(variance) * shocks[drawn]
                out[t, k] = off = new - error
                error, drawn = new, drawn + 1
            for i in range(r):
                state[k, i] = state[k, i + 1] - ar[i + 1] * value + carry[i] * error
            for i in range(r * (kind == DRAWN)):
                state[k, i] -= whole[i + 1] * off
        if dense and not settled:
            _excess(c, g, carry)
            settled = _step_whole(cov, g, theta, c, False) < 1e-14
    return out


@inner
def add_lagged(gram: Array, lagged: Array, phi: Array) -> None:
    """Add the cross-products of φ(B) applied to rows that are stored with their lags."""
    row = np.empty(len(gram))
    for t in range(len(lagged)):
        for i in range(len(gram)):
            row[i] = lagged[t, i, 0]
            for j in range(lagged.shape[2] - 1):
                row[i] -= phi[j] * lagged[t, i, j + 1]
        for i in range(len(gram)):
            for j in range(len(gram)):
                gram[i, j] += row[i] * row[j]


@compiled
def cross_products(
    phi: Array,
    ma: Array,
    delta: Array,
    w: Array,
    kinds: Array,
    directions: Array,
    lagged: Array,
    products: Array,
) -> tuple[Array, Array]:
    """For each set of coefficients: the whitened Gram matrix and log det, of `whitening.Rows`."""
    width = w.shape[1]
    grams, log_dets = np.zeros((len(phi), width, width)), np.zeros(len(phi))
    for s in range(len(phi)):
        gram, out = grams[s], _filter(phi[s], ma[s], delta, w, kinds, directions, kinds[:0])
        determinant = 1.0
        for t in range(len(w)):
            if kinds[t] == COUNTED:
                determinant *= out[t, width]
                if determinant > 1e100:  # a logarithm costs more than a step
                    log_dets[s], determinant = log_dets[s] + np.log(determinant), 1.0
                for i in range(width):
                    weighted = out[t, i] / out[t, width]
                    for j in range(width):
                        gram[i, j] += weighted * out[t, j]
        log_dets[s] += np.log(determinant)
        add_lagged(gram, lagged, phi[s])
        if len(products):  # the precision is the covariance of the ARMA with φ and θ swapped
            top = _shifted(0.0, phi[s], -1.0, phi.shape[1] + 1)[1:]
            bottom = _shifted(0.0, ma[s], -1.0, ma.shape[1] + 1)[1:]
            inverse = _autocovariances(bottom, top, len(products) - 1)
            for h in range(len(products)):
                for i in range(width):
                    for j in range(width):
                        gram[i, j] += inverse[h] * products[h, i, j]
    return grams, log_dets


@compiled
def each_row(
    phi: Array, ma: Array, delta: Array, w: Array, kinds: Array, directions: Array, shocks: Array
) -> Array:
    """The filter's output, where each set of coefficients has its own w and shocks."""
    out = np.empty((len(w), w.shape[1], w.shape[2] + 1))
    for s in range(len(w)):
        own = _filter(phi[s], ma[s], delta, w[s], kinds, directions, shocks[s])
        for t in range(len(own)):
            for k in range(own.shape[1]):
                out[s, t, k] = own[t, k]
    return out


@compiled
def memories(ma: Array, most: int) -> Array:
    """For each set, the steps until the weights of 1/θ(B) fall to rounding error, up to `most`."""
    found, q = np.zeros(len(ma), np.int64), ma.shape[1]
    for s in range(len(ma)):
        ahead, t = _shifted(1.0, ma[s, :0], 1.0, q + 1), 0
        while t < most and t <= found[s] + q:
            weight, t = ahead[0], t + 1
            if not abs(weight) < 1e-16:
                found[s] = t
            for j in range(q):
                ahead[j] = ahead[j + 1] - ma[s, j] * weight
    return found


@compiled
def unwind(lags: Array, ma: Array, w: Array, covered: Array) -> None:
    """In place, w ← w/θ(B) at the times that are `covered`. Axes are set, time and column."""
    for s in range(len(w)):
        for t in range(w.shape[1]):
            for lag in lags:
                if covered[t] and lag <= t:
                    for k in range(w.shape[2]):
                        w[s, t, k] -= ma[s, lag - 1] * w[s, t - lag, k]
