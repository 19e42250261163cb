"""ArviZ's convergence diagnostics, and what counts as failing them."""

from typing import Any

import numpy as np
from scipy.special import chdtri

from tszoo.analytic.data.arguments import Array

FEWEST_EFFECTIVE = 100
R_HAT_LIMIT = 1.01


def _arviz(name: str, values: Array, **options: Any) -> Array:
    from arviz_stats.base import array_stats

    with np.errstate(all="ignore"):  # a constant, such as a delay that is certain
        return np.asarray(getattr(array_stats, name)(values, **options), dtype=float)


def ess(values: Array, method: str) -> Array:
    """Effective sample sizes, for arrays whose last two axes are chain and draw."""
    from arviz_base import rcParams

    # The ends of ArviZ's own interval, as in az.summary.
    tails = {"prob": (1 - rcParams["stats.ci_prob"]) / 2} if method == "tail" else {}
    return _arviz("ess", values, method=method, **tails)


def r_hat(values: Array) -> Array:
    """Rank-normalised split R-hat. One chain is cut in two, and a constant gets 1."""
    if values.shape[-2] == 1:
        values = np.concatenate(np.split(values[..., values.shape[-1] % 2 :], 2, axis=-1), axis=-2)
    return np.where(np.ptp(values, axis=(-2, -1)) == 0, 1, _arviz("rhat", values))


def mixing(values: Array, bulk: float, found: float) -> str | None:
    """Why one parameter's chains cannot be trusted, if they cannot."""
    if not bulk >= min(FEWEST_EFFECTIVE, values.size / 10):
        return f"only {bulk:.0f} effective draws (R-hat {found:.3f})"
    if found <= R_HAT_LIMIT:
        return None
    # Short chains pass 1.01 by chance. Allow for that, from the draws within each chain.
    folded = np.abs(values - np.median(values))
    within = ess(np.stack([values, folded])[:, :, None], "bulk").sum(axis=1).min()
    halves = max(2 * len(values), 4)
    limit = np.sqrt(1 + (chdtri(halves - 1, 1e-5) / (halves - 1) - 1) * halves / within)
    return None if found <= limit else f"R-hat is {found:.3f}: the chains have not mixed"
