"""The mathematics, in NumPy and SciPy and never PyMC: posteriors, estimators and theory."""

from tszoo.analytic.ar import ar1_map
from tszoo.analytic.classical import cochrane_orcutt, feasible_gls, gls
from tszoo.analytic.describe import periodogram, sample_acf, sample_autocovariance, sample_pacf
from tszoo.analytic.order import select_order
from tszoo.analytic.theory import (
    acf,
    autocovariance,
    is_stationary,
    pacf,
    psi_weights,
    roots,
    spectrum,
)

__all__ = [
    "acf",
    "ar1_map",
    "autocovariance",
    "cochrane_orcutt",
    "feasible_gls",
    "gls",
    "is_stationary",
    "pacf",
    "periodogram",
    "psi_weights",
    "roots",
    "sample_acf",
    "sample_autocovariance",
    "sample_pacf",
    "select_order",
    "spectrum",
]
