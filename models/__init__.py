"""The model families, each declared in PyMC. PyMC is imported only when a model is built."""

from tszoo.models.ar import AR
from tszoo.models.arima import ARIMA
from tszoo.models.auto import Auto
from tszoo.models.base import Model
from tszoo.models.breaks import Breaks
from tszoo.models.dlm import DLM
from tszoo.models.ets import ETS
from tszoo.models.pooled import Pooled
from tszoo.models.regression import Regression
from tszoo.models.sinusoid import Sinusoid
from tszoo.models.tar import TAR
from tszoo.models.tvar import TVAR

__all__ = [
    "AR",
    "ARIMA",
    "DLM",
    "ETS",
    "TAR",
    "TVAR",
    "Auto",
    "Breaks",
    "Model",
    "Pooled",
    "Regression",
    "Sinusoid",
]
