"""Fit a model."""

from typing import Any, TypedDict, Unpack, overload

import numpy as np

from tszoo.analytic.data.arguments import (
    Seed,
)
from tszoo.drawing import draw, settings
from tszoo.fits import (
    ARFit,
    ARIMAFit,
    AutoFit,
    BreaksFit,
    DLMFit,
    ETSFit,
    Fit,
    PooledFit,
    RegressionFit,
    SinusoidFit,
    TARFit,
    TVARFit,
    fit_class,
)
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
from tszoo.models.base import Bound


class _Options(TypedDict, total=False):
    sd: Any
    method: str | None
    draws: int
    chains: int
    seed: Seed
    progressbar: bool


@overload
def fit(model: Auto, y: Any, x: Any = None, **options: Unpack[_Options]) -> AutoFit: ...
@overload
def fit(model: AR, y: Any, x: Any = None, **options: Unpack[_Options]) -> ARFit: ...
@overload
def fit(model: ARIMA, y: Any, x: Any = None, **options: Unpack[_Options]) -> ARIMAFit: ...
@overload
def fit(model: Regression, y: Any, x: Any = None, **options: Unpack[_Options]) -> RegressionFit: ...
@overload
def fit(model: Sinusoid, y: Any, x: Any = None, **options: Unpack[_Options]) -> SinusoidFit: ...
@overload
def fit(model: TAR, y: Any, x: Any = None, **options: Unpack[_Options]) -> TARFit: ...
@overload
def fit(model: DLM, y: Any, x: Any = None, **options: Unpack[_Options]) -> DLMFit: ...
@overload
def fit(model: TVAR, y: Any, x: Any = None, **options: Unpack[_Options]) -> TVARFit: ...
@overload
def fit(model: ETS, y: Any, x: Any = None, **options: Unpack[_Options]) -> ETSFit: ...
@overload
def fit(model: Pooled, y: Any, x: Any = None, **options: Unpack[_Options]) -> PooledFit: ...
@overload
def fit(model: Breaks, y: Any, x: Any = None, **options: Unpack[_Options]) -> BreaksFit: ...
@overload
def fit[M: Model](model: M, y: Any, x: Any = None, **options: Unpack[_Options]) -> Fit[M]: ...
def fit(  # type: ignore[misc]
    model: Model | Auto,
    y: Any,
    x: Any = None,
    *,
    sd: Any = None,
    method: str | None = None,
    draws: int = 1000,
    chains: int = 4,
    seed: Seed = None,
    progressbar: bool = True,
) -> Fit | AutoFit:
    """Draw from the posterior.

    `method` is "nuts", "exact" (independent draws, with nothing compiled) or, for a TAR,
    "metropolis". A sampler's draws are always checked, and you are warned if they fail. The
    default runs NUTS, and if its draws fail it takes exact ones instead and says why.
    `tz.Auto` runs NUTS only if you ask.

    `sd` gives a `Sinusoid` the known standard deviation of each value's measurement error.
    """
    require_model(model)
    draws, chains, rng = settings(model, method, draws, chains, seed)
    if isinstance(model, Auto):
        return AutoFit.of(model, model.read(y, x, sd), method, (chains, draws), rng)
    bound = model.bind(y, x, sd)
    return fit_class(bound)(bound, **draw(bound, method, draws, chains, rng, bool(progressbar)))


def require_single(model: Any, call: str) -> None:
    require_model(model)
    if isinstance(model, Pooled):
        raise ValueError(f"{call} takes a model of one series; fit {model!r} with tz.fit")


def require_model(model: Any) -> None:
    if not isinstance(model, Model | Auto):
        got = "a fit; give its .model" if isinstance(model, Fit | AutoFit) else f"{model!r:.60}"
        raise ValueError(f"model must be a tszoo model, such as tz.AR(2), got {got}")


def quickest_fit(bound: Bound, draws: int, chains: int, rng: np.random.Generator) -> Fit:
    """Of the second route's draws, unless there are none."""
    method = "exact" if bound.posterior else "nuts"
    return fit_class(bound)(bound, **draw(bound, method, draws, chains, rng, False))
