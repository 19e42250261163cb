"""What `tz.fit` and `tz.load` return: a `Fit`, with a subclass for each family."""

from typing import Any

from tszoo.analytic.data.layout import Layout, Variable
from tszoo.analytic.data.stacked import Stacked
from tszoo.bundles import Packed
from tszoo.fits.auto import AutoFit
from tszoo.fits.average import Average
from tszoo.fits.base import Fit
from tszoo.fits.breaks import BreaksFit
from tszoo.fits.dynamic import DLMFit, TVARFit
from tszoo.fits.ets import ETSFit
from tszoo.fits.linear import ARFit, ARIMAFit, RegressionFit
from tszoo.fits.pooled import PooledFit
from tszoo.fits.sinusoid import SinusoidFit
from tszoo.fits.tar import TARFit
from tszoo.models import AR, ARIMA, DLM, ETS, TAR, TVAR, Breaks, Pooled, Regression, Sinusoid
from tszoo.models.base import Bound
from tszoo.stored_labels import frozen
from tszoo.trees import to_tree

__all__ = [
    "ARFit",
    "ARIMAFit",
    "AutoFit",
    "Average",
    "BreaksFit",
    "DLMFit",
    "ETSFit",
    "Fit",
    "PooledFit",
    "RegressionFit",
    "SinusoidFit",
    "TARFit",
    "TVARFit",
]

_CLASSES: dict[type, type[Fit]] = {
    AR: ARFit,
    ARIMA: ARIMAFit,
    Regression: RegressionFit,
    Sinusoid: SinusoidFit,
    TAR: TARFit,
    DLM: DLMFit,
    TVAR: TVARFit,
    ETS: ETSFit,
    Pooled: PooledFit,
    Breaks: BreaksFit,
}


def fit_class(bound: Bound) -> type[Fit]:
    """A family's own methods assume its declaration."""
    if bound.analysis is None:
        return Fit
    return next((_CLASSES[c] for c in type(bound.model).__mro__ if c in _CLASSES), Fit)


def unpacked(packed: Packed) -> Any:
    """The fit whose `packed()` that is."""
    if packed["kind"] == "auto":
        return AutoFit.unpacked(packed)
    if packed["kind"] == "average":
        fits = {name: unpacked(own) for name, own in packed["fits"]}
        return Average(fits, tuple(packed["shares"]), packed["rule"])
    data, record = packed["data"], packed["record"]
    if packed["kind"] == "pooled":
        data = Stacked.of({frozen(name): own.series for name, own in data[0]}, data[1])
    bound = Bound(packed["model"], packed["resolved"], data)
    layout = Layout(Variable(name, dict(own)) for name, own in packed["coords"].items())
    tree = to_tree(layout, packed["draws"], packed["statistics"], record["method"])
    return fit_class(bound)(bound, tree, **record)
