"""The fine print of a TAR's declaration: unequal orders, three regimes, and the trimmed range."""

from collections.abc import Sequence

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable
from scipy.linalg import block_diag

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.gaussian.priors import RegimePrior, Trimmed


def padded(phi: TensorVariable | Array, lags: Sequence[Sequence[int]]) -> TensorVariable:
    """φ as a matrix over every regime and every lag, with zeros where a regime has no such lag."""
    if phi.ndim == 2:
        return phi
    uses = np.array([np.isin(sorted(set().union(*lags)), own) for own in lags])
    return pt.zeros(uses.shape)[uses.nonzero()].set(phi)


def normal_phi(name: str, priors: Sequence[RegimePrior], dims: tuple[str, ...]) -> TensorVariable:
    """φ under the default prior: multivariate normal in each regime, and independent between."""
    means, factors = [p.phi_mean for p in priors], [p.phi_factor for p in priors if p.phi_mean]
    if not factors:
        return pt.zeros((len(priors), 0))
    if len(dims) == 2:
        return pm.MvNormal(name, np.array(means), chol=np.array(factors), dims=dims)
    return pm.MvNormal(name, np.hstack(means), chol=block_diag(*factors), dims=dims)


def gaps(z: Array, lower: float, upper: float) -> Array:
    """Edges between which a threshold has 0, 1, ..., n of the values z at or below it."""
    return np.clip(np.r_[lower, np.sort(z), upper], lower, upper)


def keep_middle_regime(
    regime: TensorVariable, bounds: Trimmed, z: dict[int, Array], delay: TensorVariable
) -> None:
    """Restrict two thresholds to the pairs that leave enough rows between them.

    `z` is the threshold variable under each delay. Dividing by the share of pairs that remain
    keeps the delays equally likely.
    """
    share = np.ones(max(z) + 1)
    for each, values in z.items():
        width = np.diff(gaps(values, bounds.lower, bounds.upper)) / (bounds.upper - bounds.lower)
        share[each] = 2 * width.cumsum()[: -bounds.middle] @ width[bounds.middle :]
    enough = pt.eq(regime, 1).sum() >= bounds.middle
    pm.Potential("middle_rows", pt.switch(enough, -pt.log(share)[delay], -np.inf))


def keep_estimable(
    regime: TensorVariable, designs: Sequence[Array], y: Array, shared: bool
) -> None:
    """Rule out thresholds at which a flat prior would leave the posterior improper.

    Those give some regime collinear columns, or, if its variance is its own, a perfect fit.
    """
    for j, design in enumerate(designs):
        basis = np.linalg.qr(design if shared else np.column_stack([design, y]))[0]
        least = pt.linalg.eigvalsh(basis.T @ (basis * pt.eq(regime, j)[:, None]))[0]
        pm.Potential(f"estimable_{j}", pt.switch(least > 1e-12, 0.0, -np.inf))
