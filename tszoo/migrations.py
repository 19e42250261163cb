"""What older files left unsaid."""

from dataclasses import replace
from typing import Any

import numpy as np

from tszoo.analytic.data.dataset import Data
from tszoo.analytic.families.sinusoid.ranges import default_range
from tszoo.analytic.families.tar.sample import Sample
from tszoo.analytic.families.tar.splits import Splits
from tszoo.analytic.gaussian.priors import Reference, RegimePrior
from tszoo.analytic.gaussian.variance_priors import InverseGamma
from tszoo.models import TAR, Sinusoid


def from_format_1(about: dict[str, Any], data: Data) -> dict[str, Any]:
    """Format 1 kept no defaults, so these are the ones that its fits were made under."""
    model = about["model"]
    defaults: dict[str, Any] = {"prior": model.prior or Reference()}
    if isinstance(model, Sinusoid) and model.frequency is None and model.period is None:
        defaults["frequency"] = default_range(data.series, model.harmonics)
    if isinstance(model, TAR):
        splits = Splits(Sample(data, model.process().regimes))
        defaults = {
            "prior": model.prior or _weak(splits, about["prior"]),
            "threshold": splits.bounds or model.threshold,
        }
    route = "the fast form" if about["method"] == "nuts" else None
    return about | {"defaults": defaults, "route": route, "probes": None}


def with_white_noise(about: dict[str, Any]) -> dict[str, Any]:
    """A sinusoid that was saved without an order for its noise had none."""
    model, defaults = about["model"], about["defaults"]
    if not isinstance(model, Sinusoid) or model.ar is not None or "ar" in defaults:
        return about
    if model.frequencies:  # for which that is still the default
        return about | {"defaults": defaults | {"ar": 0}}
    return about | {"model": replace(model, ar=0)}


def _weak(splits: Splits, text: str) -> tuple[RegimePrior, ...]:
    best_sse = splits.least_squares[0].sum(axis=0).min()
    noise, y = InverseGamma(1, 1e-3 * best_sse / splits.n), splits.sample.y
    level, sd = float(y.mean()), 10 * float(y.std())
    text = text.partition("; threshold")[0].partition("; delay")[0]
    return tuple(
        RegimePrior(np.zeros(p), 10 * np.eye(p), np.full(p, level), level, sd, noise, text)
        for p in map(len, splits.regimes.lags)
    )
