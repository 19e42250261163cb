"""The mathematics, in NumPy and SciPy and never PyMC: posteriors, estimators and theory."""

from tszoo.analytic.classical.ar_likelihood import ar1_map
from tszoo.analytic.classical.describe import (
    periodogram,
    sample_acf,
    sample_autocovariance,
    sample_pacf,
)
from tszoo.analytic.classical.gls import cochrane_orcutt, feasible_gls, gls
from tszoo.analytic.classical.order import select_order
from tszoo.analytic.process.theory import (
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
