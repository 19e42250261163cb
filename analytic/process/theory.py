"""What an ARMA process implies: stationarity, autocorrelations, roots and spectrum.

The process is y[t] = Σ φ[j]·y[t−j] + e[t] + Σ ma[j]·e[t−j], with var(e) = v.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaln

from tszoo.analytic.data.arguments import MAX_LENGTH, Array, finite, number, whole
from tszoo.analytic.process.levinson import from_pacf, partial_autocorrelations, to_pacf


def _coefficients(name: str, values: Any) -> Array:
    return np.atleast_1d(finite(name, values))


def is_stationary(phi: Any) -> Any:
    """Whether every reciprocal root lies inside the unit circle. At order 2, the triangle."""
    inside = (np.abs(to_pacf(_coefficients("phi", phi))) < 1).all(axis=-1)
    return inside if inside.ndim else bool(inside)


def growth(phi: Array, halvings: int = 16) -> Array:
    """For each row of φ, the largest modulus of its reciprocal roots, or 1 if that is more.

    φ[j]/rʲ is stationary just if r is above it, and bisection is far cheaper than the roots.
    """
    found, explosive = np.ones(len(phi)), ~is_stationary(phi)
    if not (phi := phi[explosive]).size:
        return found
    low, high = np.zeros(len(phi)), np.log1p(np.abs(phi).sum(axis=1))
    for _ in range(halvings):
        middle = (low + high) / 2
        above = is_stationary(phi * np.exp(-np.outer(middle, np.arange(1, phi.shape[1] + 1))))
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    found[explosive] = np.exp(high)
    return found


def uniform_shapes(order: int) -> tuple[Array, Array]:
    """Beta shapes for each (1 + pacf)/2 that make φ uniform on the stationary region."""
    lag = np.arange(1, order + 1)
    return (lag + 1) // 2, lag // 2 + 1


def log_uniform(pacf: Array) -> Array:
    """The density of the partial autocorrelations when φ is uniform on the stationary region."""
    a, b = uniform_shapes(pacf.shape[-1])
    each = (a - 1) * np.log1p(pacf) + (b - 1) * np.log1p(-pacf)
    return (each - betaln(a, b) - (a + b - 1) * np.log(2)).sum(axis=-1)


def draw_uniform(order: int, size: int, rng: np.random.Generator) -> Array:
    """φ, uniform on the stationary region."""
    return from_pacf(2 * rng.beta(*uniform_shapes(order), size=(size, order)) - 1)


def _polynomials(phi: Any, ma: Any) -> tuple[Array, Array]:
    return np.r_[1, -_coefficients("phi", phi)], np.r_[1, _coefficients("ma", ma)]


def _by_lag(values: Array, name: str, first: int = 0) -> pd.Series:
    return pd.Series(values[first:], pd.RangeIndex(first, len(values), name="lag"), name=name)


def autocovariance(phi: Any, max_lag: int, *, v: float = 1.0, ma: Any = ()) -> pd.Series:
    """γ(0), ..., γ(max_lag). At order 1, γ(h) = φ^h·v / (1 − φ²)."""
    from statsmodels.tsa.arima_process import arma_acovf

    if not is_stationary(phi):
        raise ValueError(f"phi = {phi} is not stationary, so it has no autocovariances")
    lags = whole("max_lag", max_lag, 0, MAX_LENGTH) + 1
    return _by_lag(arma_acovf(*_polynomials(phi, ma), lags, number("v", v, 0)), "autocovariance")


def acf(phi: Any, max_lag: int, *, ma: Any = ()) -> pd.Series:
    """ρ(0), ..., ρ(max_lag)."""
    gamma = autocovariance(phi, max_lag, ma=ma)
    return (gamma / gamma[0]).rename("acf")


def pacf(phi: Any, max_lag: int, *, ma: Any = ()) -> pd.Series:
    """The partial autocorrelations at lags 1 to `max_lag`."""
    return partial(acf(phi, whole("max_lag", max_lag, 1, 5_000), ma=ma).to_numpy())


def partial(correlations: Array) -> pd.Series:
    """Partial autocorrelations from autocorrelations at lags 0, 1, ..."""
    return _by_lag(np.r_[1, partial_autocorrelations(correlations)], "pacf", 1)


def psi_weights(phi: Any, max_lag: int, *, ma: Any = ()) -> pd.Series:
    """The response at lags 0 to `max_lag` to one unit innovation."""
    from statsmodels.tsa.arima_process import arma2ma

    lags = whole("max_lag", max_lag, 0, MAX_LENGTH) + 1
    return _by_lag(arma2ma(*_polynomials(phi, ma), lags), "psi")


def reciprocal_roots(phi: Array) -> Array:
    """The eigenvalues of the companion matrix, for φ on the last axis."""
    p = phi.shape[-1]
    companion = np.broadcast_to(np.eye(p, k=-1), (*phi.shape, p)).copy()
    companion[..., :1, :] = phi[..., None, :]
    return np.linalg.eigvals(companion).astype(complex)


def period(root: Array) -> Array:
    """The steps in one cycle of a complex root; NaN for a real one."""
    return 2 * np.pi / np.where(root.imag == 0, np.nan, np.abs(np.angle(root)))


def roots(phi: Any) -> pd.DataFrame:
    """The reciprocal roots, one for each conjugate pair, by falling modulus."""
    root = reciprocal_roots(_coefficients("phi", phi))
    root = root[root.imag >= 0]
    root = root[np.argsort(-np.abs(root), kind="stable")]
    columns = {
        "modulus": np.abs(root),
        "period": period(root),
        "real": root.real,
        "imag": root.imag,
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, len(root) + 1, name="root"))


def spectrum(phi: Any, frequency: Any, *, v: Any = 1.0, ma: Any = ()) -> Array:
    """v·|θ(z)|² / |φ(z)|² at z = exp(−2πif): the periodogram's scale, f in cycles per step."""

    def gain(coefficients: Array) -> Array:
        lags = np.arange(1, coefficients.shape[-1] + 1)
        angles = 2 * np.pi * np.outer(lags, finite("frequency", frequency))
        return (1 + coefficients @ np.cos(angles)) ** 2 + (coefficients @ np.sin(angles)) ** 2

    ratio = gain(_coefficients("ma", ma)) / gain(-_coefficients("phi", phi))
    return finite("v", v)[..., None] * ratio
