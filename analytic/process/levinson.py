"""The Durbin–Levinson recursion, which links AR coefficients to partial autocorrelations.

The best predictor from k + 1 lags is that from k, less r times itself reversed, followed by r.
That r is the partial autocorrelation. Coefficients lie on the last axis.
"""

from collections.abc import Iterator

import numpy as np

from tszoo.analytic.data.arguments import Array


def _extend(phi: Array, r: Array) -> Array:
    return np.concatenate([phi - r * phi[..., ::-1], r], axis=-1)


def from_pacf(pacf: Array) -> Array:
    phi = pacf[..., :0]
    for k in range(pacf.shape[-1]):
        phi = _extend(phi, pacf[..., k, None])
    return phi


def to_pacf(phi: Array) -> Array:
    """The recursion run backwards. φ is stationary just if each result lies in (−1, 1)."""
    pacf = np.array(phi, dtype=float)
    with np.errstate(all="ignore"):
        for k in range(pacf.shape[-1] - 1, 0, -1):
            r = pacf[..., k, None]
            pacf[..., :k] = (pacf[..., :k] + r * pacf[..., k - 1 :: -1]) / (1 - r**2)
    return pacf


def predictors(gamma: Array) -> Iterator[tuple[Array, float]]:
    """From autocovariances: the best predictor from 0, 1, ... lags, and its error's variance."""
    phi, variance = np.zeros(0), gamma[0]
    yield phi, variance
    for k in range(1, len(gamma)):
        r = (gamma[k] - phi @ gamma[k - 1 : 0 : -1]) / variance
        phi, variance = _extend(phi, np.array([r])), variance * (1 - r**2)
        yield phi, variance


def partial_autocorrelations(gamma: Array) -> Array:
    """At lags 1, 2, ..., from autocovariances at lags 0, 1, ..."""
    return np.array([phi[-1] for phi, _ in predictors(gamma) if len(phi)])
