"""Every family at its defaults, on real series whose last values are held out."""

import logging
import warnings
from typing import Any

import numpy as np
import pandas as pd

import tszoo as tz
from calibration.cases import HORIZON
from tszoo.analytic.data.arguments import Array

MODELS = [
    tz.AR(2),
    tz.TAR(2),
    tz.Sinusoid(),
    tz.Sinusoid(ar=0),
    tz.Regression(ar=1),
    tz.Regression(ar=1, ma=1),
    tz.AR(2, noise="t"),
    tz.ARIMA((0, 1, 1), drift=True),
    tz.DLM("damped"),
    tz.TVAR(2),
    tz.Breaks(1),
    tz.ETS(),
]
ABSURD = 10
"""In ranges of the data: the widest sane interval, and the furthest that it or the mean may lie."""
SANE = 0.99
"""The share of the series on which each model must be sane."""


def trial(model: tz.Model, y: Array, method: str | None = None) -> dict[str, Any]:
    past, future = y[:-HORIZON], y[-HORIZON:]
    logging.getLogger("tszoo").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tz.ModelWarning)
        try:
            fit = tz.fit(model, past, method=method, seed=0, progressbar=False)
            forecast, _ = fit.forecast(HORIZON), str(fit)
        except ValueError as error:
            return {"sane": False, "error": str(error)}
        finally:
            logging.getLogger("tszoo").setLevel(logging.NOTSET)
        table = forecast.summary()
    lower, upper = table["2.5%"], table["97.5%"]
    away = (table[["mean", "2.5%", "97.5%"]] - np.nanmedian(past)).abs().assign(width=upper - lower)
    inside = ((lower <= future) & (future <= upper)).mask(np.isnan(future)).astype(float)
    adequate, draws = fit.adequacy().passed, np.array(list(fit.draws.values()))
    return {
        "sane": away.to_numpy().max() <= ABSURD * (np.nanmax(past) - np.nanmin(past)),
        "error": None if np.isfinite(table).all(axis=None) and np.isfinite(draws).all() else "NaN",
        "check passed": fit.check().passed,
        "set aside": forecast.set_aside,
        "adequate": adequate,
        "covered": inside.mean(),
        "covered if adequate": inside.mean() if adequate else np.nan,
    }


def sweep(model: tz.Model, series: dict[str, Array], mapper: Any = map) -> pd.DataFrame:
    """A row for each series."""
    return pd.DataFrame(mapper(trial, [model] * len(series), series.values()), list(series))
