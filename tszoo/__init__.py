"""Bayesian time series models in PyMC, each checked against its exact posterior."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tszoo import analytic, datasets, priors
from tszoo.analytic import select_order
from tszoo.analytic.data.arguments import ModelWarning, NoExactPosterior, SamplingWarning
from tszoo.analytic.process.base import Markov
from tszoo.models import (
    AR,
    ARIMA,
    DLM,
    ETS,
    TAR,
    TVAR,
    Auto,
    Breaks,
    Model,
    Pooled,
    Regression,
    Sinusoid,
)

if TYPE_CHECKING:
    from tszoo import fits, plots
    from tszoo.averaging import average
    from tszoo.backtesting import backtest
    from tszoo.checking import check
    from tszoo.comparison import compare, sensitivity
    from tszoo.fits import Fit
    from tszoo.fitting import fit
    from tszoo.loading import load
    from tszoo.many import fit_many

__all__ = [
    "AR",
    "ARIMA",
    "DLM",
    "ETS",
    "TAR",
    "TVAR",
    "Auto",
    "Breaks",
    "Fit",
    "Markov",
    "Model",
    "ModelWarning",
    "NoExactPosterior",
    "Pooled",
    "Regression",
    "SamplingWarning",
    "Sinusoid",
    "analytic",
    "average",
    "backtest",
    "check",
    "compare",
    "datasets",
    "fit",
    "fit_many",
    "fits",
    "load",
    "plots",
    "priors",
    "select_order",
    "sensitivity",
]

# These need xarray or matplotlib, which an exact posterior should not wait for.
_LATER = {
    "Fit": "fits",
    "average": "averaging",
    "backtest": "backtesting",
    "check": "checking",
    "compare": "comparison",
    "fit": "fitting",
    "fit_many": "many",
    "load": "loading",
    "sensitivity": "comparison",
}


def __getattr__(name: str) -> Any:
    if name in ("fits", "plots"):
        return import_module(f"tszoo.{name}")
    if name in _LATER:
        return getattr(import_module(f"tszoo.{_LATER[name]}"), name)
    raise AttributeError(f"module 'tszoo' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
