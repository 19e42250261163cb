"""Running an autoregression forward, for many sets of coefficients at once."""

import numpy as np

from tszoo.analytic.data.arguments import Array


def autoregress(phi: Array, last: Array, inputs: Array) -> Array:
    """y[t] = Σ φ[j]·y[t−j] + inputs[t] for each set, continuing the values `last`."""
    (sets, steps), p = inputs.shape, phi.shape[1]
    y = np.empty((p + steps, sets))
    y[:p], y[p:] = np.broadcast_to(last[..., last.shape[-1] - p :], (sets, p)).T, inputs.T
    if p and steps > 2 * sets:  # few long paths: loop over the paths
        from scipy.signal import lfilter, lfiltic

        for own, path in zip(phi, y.T):
            start = lfiltic([1], bottom := np.r_[1, -own], path[:p][::-1])
            path[p:] = lfilter([1], bottom, path[p:], zi=start)[0]
    elif (lags := np.flatnonzero(phi.any(axis=0)) + 1).size:
        used = phi.T[lags - 1]
        for t in range(p, p + steps):
            y[t] += np.einsum("js,js->s", used, y[t - lags])
    return y[p:].T
