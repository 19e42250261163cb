"""AR noise at new times, given its values at others.

The noise's precision matrix is banded, and so is its posterior's. So each draw takes one banded
Cholesky factor, and many draws' can be laid end to end in one.
"""

import numpy as np

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import vectors
from tszoo.analytic.process.levinson import from_pacf, to_pacf


def _predictors(parameters: Parameters, t: Array) -> Array:
    """Axes draw, time and lag: the weights that turn the noise into standard shocks."""
    v = parameters["v"][:, None]
    if "timescale" in parameters:
        rates = np.diff(t, prepend=-np.inf) / parameters["timescale"][:, None]
        return (
            np.dstack([np.ones_like(rates), -np.exp(-rates)])
            / np.sqrt(-v * np.expm1(-2 * rates))[..., None]
        )
    pacf = to_pacf(vectors(parameters, "phi"))
    p, found = pacf.shape[1], np.zeros((len(v), len(t), pacf.shape[1] + 1))
    for k in range(p + 1):  # the first p values have fewer lags to be predicted from
        sd = np.sqrt(v / (1 - pacf[:, k:] ** 2).prod(axis=1, keepdims=True))
        found[:, k:, : k + 1] = (np.c_[np.ones(len(v)), -from_pacf(pacf[:, :k])] / sd)[:, None]
    return found


def within_steps(parameters: Parameters) -> Parameters:
    """An AR has no values between its steps. This red noise has its variance, and its correlation
    over one step if that is positive, and so can fill them in.
    """
    pacf = to_pacf(vectors(parameters, "phi"))
    timescale = -1 / np.log(np.maximum(pacf[:, 0], 1e-6))
    return {"v": parameters["v"] / (1 - pacf**2).prod(axis=1), "timescale": timescale}


def draw_between(
    parameters: Parameters, t: Array, seen: Array, u: Array, sd: Array, rng: np.random.Generator
) -> Array:
    """At all the times t, which are every step unless they are uneven. Each draw's noise was `u` at
    the places `seen`, with errors of that `sd`.
    """
    from scipy.linalg import cho_solve_banded, cholesky_banded, solve_banded

    weights = _predictors(parameters, t)
    size, n, width = weights.shape
    bands, target = np.zeros((width, size, n)), np.zeros((size, n))
    for lag in range(min(width, n)):
        for apart in range(min(width, n) - lag):
            products = weights[..., lag] * weights[..., lag + apart]
            bands[-1 - apart, :, : n - lag] += products[:, lag:]
    precision = 1 / np.maximum(sd**2, 1e-14 / bands[-1][:, seen])
    bands[-1][:, seen] += precision
    target[:, seen] = precision * u
    root = cholesky_banded(bands.reshape(width, -1))
    spread = solve_banded((0, width - 1), root, rng.standard_normal(size * n))
    return (cho_solve_banded((root, False), target.ravel()) + spread).reshape(size, n)
