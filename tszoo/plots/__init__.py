"""Plots on matplotlib. Each draws on the `ax` or `axes` that you give, or on a new figure.

Traces, ranks, pairs and predictive checks are ArviZ's: pass it `fit.idata`.
"""

from tszoo.plots.contours import joint
from tszoo.plots.correlations import acf, orders, residuals
from tszoo.plots.cycles import components, roots, spectrum
from tszoo.plots.densities import density, posterior
from tszoo.plots.drift import periods, spectrogram, states
from tszoo.plots.panels import forest
from tszoo.plots.paths import series
from tszoo.plots.responses import effect, impulse_response
from tszoo.plots.segments import breaks
from tszoo.plots.thresholds import lag_scatter, regimes, threshold
from tszoo.plots.waves import folded, frequency

__all__ = [
    "acf",
    "breaks",
    "components",
    "density",
    "effect",
    "folded",
    "forest",
    "frequency",
    "impulse_response",
    "joint",
    "lag_scatter",
    "orders",
    "periods",
    "posterior",
    "regimes",
    "residuals",
    "roots",
    "series",
    "spectrogram",
    "spectrum",
    "states",
    "threshold",
]
