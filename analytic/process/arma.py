"""Filtering and simulating ARMA processes, for many sets of coefficients at once.

The state has r = max(p, q + 1) elements, of which the first is the process:

    state[t + 1] = φ·state[t][0] + (state[t][1:], 0) + (1, ma)·e[t + 1]

Variances are in units of v. Coefficients come with a row for each set.
"""

from typing import NamedTuple

import numpy as np

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.gaussian.factor import log_det
from tszoo.analytic.process.theory import reciprocal_roots


class Filtered(NamedTuple):
    errors: Array  # (T, columns, sets): each value less its prediction; 0 in a gap
    variances: Array  # (T, sets); 1 in a gap
    state: Array  # (r, columns, sets), predicted for the step after the last
    covariance: Array  # (r, r, sets)


def _padded(phi: Array, ma: Array) -> tuple[Array, Array]:
    r = max(phi.shape[1], ma.shape[1] + 1)
    a, b = np.zeros((2, r, len(phi)))
    a[: phi.shape[1]], b[0], b[1 : ma.shape[1] + 1] = phi.T, 1, ma.T
    return a, b


def stationary_covariance(phi: Array, ma: Array) -> Array:
    """The state's covariance, Σ Aʲbb'A'ʲ, summed by repeated squaring. Shape (sets, r, r)."""
    a, b = _padded(phi, ma)
    power = np.tile(np.eye(len(a), k=1), (len(phi), 1, 1))
    power[:, :, 0] = a.T
    total, todo = b.T[:, :, None] * b.T[:, None, :], np.arange(len(phi))
    for _ in range(60):
        total[todo] += power @ total[todo] @ power.mT
        power = power @ power
        size = np.abs(power).max(axis=(1, 2))
        going = (size > 1e-9) & (size < 1e12)  # rounding can tip a double unit root outwards
        todo, power = todo[going], power[going]
        if not todo.size:
            break
    return total


def _advance(a: Array, state: Array) -> Array:
    """A·state, over the first axis."""
    out = a[:, None] * state[0]
    out[:-1] += state[1:]
    return out


def kalman(phi: Array, ma: Array, data: Array) -> Filtered:
    """Filter data of shape (T, columns, sets or 1) from the stationary law. NaN marks a gap."""
    a, b = _padded(phi, ma)
    (length, columns, _), (sets, p), q = data.shape, phi.shape, ma.shape[1]
    noise = b[:, None] * b
    state = np.zeros((len(a), columns, sets))
    covariance = np.moveaxis(stationary_covariance(phi, ma), 0, -1)
    errors, variances = np.zeros((length, columns, sets)), np.ones((length, sets))
    missing = np.isnan(data[:, -1, 0])
    stops = np.r_[np.flatnonzero(missing), length]
    t, run, steady = 0, 0, False
    while t < length:
        if missing[t]:
            covariance = _advance(a, _advance(a, covariance).swapaxes(0, 1)) + noise
            state, run, steady, t = _advance(a, state), 0, False, t + 1
            continue
        if steady and (stop := stops[stops.searchsorted(t)]) - t > max(sets * 2, 16):
            _run_steady(a, b, state, data[t:stop], errors[t:stop])
            t = stop
            continue
        errors[t] = data[t] - state[0]
        if steady:
            gain = b
        else:
            variances[t] = np.maximum(covariance[0, 0], 1)
            gain = covariance[0] / variances[t]
            unknown = covariance[1:, 1:] - gain[1:, None] * covariance[0, 1:]
            run += 1
            steady = run >= p if q == 0 else np.abs(unknown).max() < 1e-14
            covariance = noise.copy()
            covariance[:-1, :-1] += 0 if steady else unknown
        state, t = _advance(a, state + gain[:, None] * errors[t]), t + 1
    return Filtered(errors, variances, state, covariance)


def _run_steady(a: Array, b: Array, state: Array, data: Array, errors: Array) -> None:
    """Once the gain has settled the filter is φ(B)/θ(B), and minus the state is SciPy's own."""
    from scipy.signal import lfilter

    data = np.broadcast_to(data, errors.shape)
    for i in range(a.shape[1]):
        top, bottom = np.r_[1, -a[:, i]], np.r_[b[:, i], 0]
        errors[..., i], last = lfilter(top, bottom, data[..., i], axis=0, zi=-state[..., i])
        state[..., i] = -last


def unbroken_gram(phi: Array, ma: Array, data: Array) -> tuple[Array, Array]:
    """Each set's whitened cross-products and log det, for (T, columns) data with no gap.

    The Kalman filter is slow to settle near an MA unit root. So filter from a state of zero,
    and then regress out the unknown part of that state (Box and Jenkins' presample values).
    """
    from scipy.signal import lfilter

    a, b = _padded(phi, ma)
    r, (length, columns) = len(a), data.shape
    sizes, axes = np.linalg.eigh(stationary_covariance(phi, ma) - b.T[:, :, None] * b.T[:, None])
    unknown = axes * np.sqrt(np.maximum(sizes, 0))[:, None]
    impulse = np.r_[1, np.full(length - 1, 1e-100)]  # not zeros: subnormal numbers are slow
    gram, table = np.empty((len(phi), r + columns, r + columns)), np.zeros((r + columns, length))
    for i in range(len(phi)):
        response = lfilter([1], b[:, i], impulse)
        for j in range(r):
            table[j, j:] = response[: length - j]
        table[r:] = lfilter(np.r_[1, -a[:, i]], b[:, i], data.T)
        gram[i] = table @ table.T
    lower = np.linalg.cholesky(np.eye(r) + unknown.mT @ gram[:, :r, :r] @ unknown)
    explained = np.linalg.solve(lower, unknown.mT @ gram[:, :r, r:])
    return gram[:, r:, r:] - explained.mT @ explained, 2 * log_det(lower)


def memory(phi: Array, ma: Array) -> Array:
    """For each set, how many consecutive values fix the state to rounding error."""
    slowest = np.abs(reciprocal_roots(-ma)).max(axis=1, initial=1e-300)
    return (
        phi.shape[1] + ma.shape[1] + 1 + (-36 / np.log(np.minimum(slowest, 1 - 1e-12))).astype(int)
    )


def propagate(phi: Array, ma: Array, state: Array, shocks: Array) -> Array:
    """Paths of shape (sets, steps): state[:, 0], and then a value for each shock."""
    a, b = _padded(phi, ma)
    paths = np.empty((len(phi), shocks.shape[1] + 1))
    if shocks.shape[1] > 2 * len(phi):  # few long paths: loop over the paths
        from scipy.signal import lfilter

        for i, path in enumerate(paths):
            top, bottom = np.r_[b[:, i], 0], np.r_[1, -a[:, i]]
            path[0] = state[i, 0]
            start = a[:, i] * state[i, 0] + np.r_[state[i, 1:], 0]
            path[1:] = lfilter(top, bottom, shocks[i], zi=start)[0]
        return paths
    now = state.T[:, None]
    paths[:, 0] = state[:, 0]
    for t, shock in enumerate(shocks.T, start=1):
        now = _advance(a, now) + (b * shock)[:, None]
        paths[:, t] = now[0, 0]
    return paths


def carry_on(phi: Array, ma: Array, after: Filtered, shocks: Array) -> Array:
    """Paths that continue filtered data. The first r shocks draw the state of the first step."""
    sizes, axes = np.linalg.eigh(after.covariance.T)
    root = (axes * np.sqrt(np.maximum(sizes, 0))[:, None]) @ axes.mT  # symmetric, so unique
    state = after.state[:, 0].T + np.matvec(root, shocks[:, : len(after.state)])
    return propagate(phi, ma, state, shocks[:, len(after.state) :])


def autoregress(phi: Array, last: Array, inputs: Array) -> Array:
    """y[t] = Σ φ[j]·y[t−j] + inputs[t] for each set, continuing the values `last`."""
    p = phi.shape[1]
    state = np.zeros((len(phi), max(p, 1)))
    for j in range(p):
        state[:, j] = np.vecdot(phi[:, j:], last[..., ::-1][..., : p - j])
    state[:, 0] += inputs[:, 0]
    return propagate(phi, phi[:, :0], state, inputs[:, 1:])
