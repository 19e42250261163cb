"""An autoregression's likelihood at given parameters, and the book's AR(1) mode."""

from typing import Any

import numpy as np

from tszoo.analytic.data.arguments import number, one_of
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.lags import complete_times, lagged
from tszoo.analytic.data.series import as_series, varying
from tszoo.analytic.process.autoregression import ar_process
from tszoo.analytic.process.base import Process


def log_likelihood(process: Process, data: Data, parameters: dict[str, Any]) -> float:
    point = {name: np.asarray(value)[None] for name, value in parameters.items()}
    times = process.times(data)
    return float(process.one_step(point, data.y, data.x, times).logpdf(data.y[times]).sum())


def ar1_map(y: Any, v: float, likelihood: str = "conditional") -> float:
    """The mode of φ in a zero-mean AR(1) with known v and φ ~ U(−1, 1).

    Under the conditional likelihood it is least squares, clipped. Under the exact one it is
    the root in (−1, 1) of Dφ³ − Bφ² − (D + v)φ + B, with B = Σ y[t]·y[t−1] and D = Σ y[t]² over
    all but the first and last values.
    """
    from scipy.optimize import brentq, minimize_scalar

    series, v = varying(as_series(y)), number("v", v, 0)
    one_of("likelihood", likelihood, ["conditional", "exact"])
    now, before = lagged(series.values, complete_times(series, [1]), [0, 1])
    if likelihood == "conditional":
        if not before.any():
            raise ValueError("too few points: y has no neighbouring values to regress on")
        return float(np.clip(now @ before / (before @ before), -1, 1))
    if series.has_gaps:
        process = ar_process([1], False, stationary=True, conditional=False)
        found = minimize_scalar(
            lambda phi: -log_likelihood(process, Data(series), {"phi": [phi], "v": v}),
            bounds=(-1, 1),
            options={"xatol": 1e-10},
        )
        return float(found.x)
    b, d = now @ before, before[1:] @ before[1:]
    return float(brentq(lambda phi: (1 - phi**2) * (b - d * phi) - v * phi, -1, 1, xtol=1e-15))
