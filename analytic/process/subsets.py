"""AR coefficients at only some lags. Their stationary region has no formula."""

from functools import lru_cache

import numpy as np

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.data.lags import spread_lags
from tszoo.analytic.process.theory import growth, is_stationary

type Lags = tuple[int, ...]


def bounds(lags: Lags) -> Array:
    """On each coefficient's size. At lags 1 to p they are the binomial coefficients.

    A polynomial of degree n with no root in the unit disc has none there in n·f − z·f′ either
    (Laguerre). That removes the last term, and whichever is then last is at most 1.
    """
    return np.array([np.prod([k / (k - j) for k in lags if k > j]) for j in lags])


def inside(phi: Array, lags: Lags) -> Array:
    return is_stationary(spread_lags(phi, lags))


def shrunk(phi: Array, lags: Lags) -> tuple[Array, Array]:
    """With any roots that lie outside scaled onto the circle, and the log of that scale."""
    scale = np.log(growth(spread_lags(phi, lags), halvings=45))
    return phi * np.exp(-np.outer(scale + 1e-10 * (scale > 0), lags)), scale


def draw(lags: Lags, size: int, rng: np.random.Generator) -> Array:
    """Uniform on the region, by random walks whose steps are differences between walkers."""
    walkers = max(size, 1000)
    phi = rng.uniform(-1, 1, (walkers, len(lags))) / len(lags)
    for _ in range(10 * len(lags) ** 2 + 20):
        first, second = rng.integers(walkers, size=(2, walkers))
        tried = phi + (phi[first] - phi[second]) * rng.uniform(0, 1.5, (walkers, 1))
        phi = np.where(inside(tried, lags)[:, None], tried, phi)
    return phi[:size]


@lru_cache
def log_volume(lags: Lags) -> tuple[float, float]:
    """With its Monte Carlo error: by importance sampling from a wide normal about the region."""
    rng = np.random.default_rng(0)
    phi, z = draw(lags, 1000, rng), rng.standard_normal((50_000, len(lags)))
    factor = 1.3 * np.linalg.cholesky(np.cov(phi.T))
    held = z[inside(phi.mean(axis=0) + z @ factor.T, lags)]
    weights = np.pad(np.exp((held**2).sum(axis=1) / 2), (0, len(z) - len(held)))
    scale = np.log(np.sqrt(2 * np.pi) * factor.diagonal()).sum()
    return float(np.log(weights.mean()) + scale), float(
        weights.std() / weights.sum() * len(z) ** 0.5
    )
