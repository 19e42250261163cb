"""What a series shows before any model: sample autocorrelations and the periodogram."""

from typing import Any

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import MAX_LAG, Array, whole
from tszoo.analytic.data.lags import complete_times, lagged
from tszoo.analytic.data.series import as_series, varying
from tszoo.analytic.gaussian.factor import triangular_factor
from tszoo.analytic.process.theory import partial


def _centred(y: Any) -> tuple[Array, int]:
    """Deviations from the mean, with zeros in the gaps, and the number of values seen."""
    series = varying(as_series(y))
    return np.nan_to_num(series.values - np.nanmean(series.values)), int(series.observed.sum())


def _usual_lags(length: int) -> int:
    return min(int(10 * np.log10(length)), length - 1)


def sample_autocovariance(y: Any, max_lag: int | None = None) -> pd.Series:
    """Autocovariances at lags 0 to `max_lag`, with the divisor n as in R.

    With gaps, each lag uses the pairs that were seen, scaled up to a whole series.
    """
    from statsmodels.tsa.stattools import acovf

    series = as_series(y)
    centred, length = _centred(series)[0], len(series)
    if max_lag is None:
        max_lag = _usual_lags(length)
    lags = whole("max_lag", max_lag, 0, length - 1) + 1
    gamma = acovf(centred, demean=False, fft=True)[:lags]
    if series.has_gaps:
        pairs = np.rint(acovf(series.observed * 1.0, demean=False, fft=True)[:lags] * length)
        if not pairs.all():
            lag = int(pairs.argmin())
            raise ValueError(f"y has no two values {lag} steps apart; use max_lag below {lag}")
        gamma *= (length - np.arange(lags)) / pairs
    return pd.Series(gamma, pd.RangeIndex(lags, name="lag"), name="autocovariance")


def sample_acf(y: Any, max_lag: int | None = None) -> pd.Series:
    """Autocorrelations at lags 0 to `max_lag` (by default 10·log10 T)."""
    gamma = sample_autocovariance(y, max_lag)
    return (gamma / gamma[0]).rename("acf")


def sample_pacf(y: Any, max_lag: int | None = None) -> pd.Series:
    """Partial autocorrelations at lags 1 to `max_lag`.

    With gaps, autocorrelations from different pairs need not be consistent. Each lag is then
    the partial correlation over unbroken runs, and NaN if there are too few.
    """
    series = varying(as_series(y))
    if max_lag is not None:
        whole("max_lag", max_lag, 1, min(MAX_LAG if series.has_gaps else 5_000, len(series) - 1))
    if not series.has_gaps:
        return partial(sample_acf(series, max_lag).to_numpy())
    lags = pd.RangeIndex(1, (max_lag or _usual_lags(len(series))) + 1, name="lag")
    found, done = np.full(len(lags), np.nan), 0
    while done < len(lags):  # one factor serves several lags, and the short ones keep most rows
        reach = min(2 * done or 1, len(lags))
        times = complete_times(series, range(1, reach + 1))
        if len(times) < 2 * reach + 3:
            break
        columns = lagged(series.values, times, [*range(1, reach + 1), 0])
        parts = triangular_factor(columns, intercept=True)[1:, -1]
        found[done:reach] = (parts / np.sqrt((parts[::-1] ** 2).cumsum()[::-1]))[done:reach]
        done = reach
    return pd.Series(found, lags, name="pacf")


def periodogram(y: Any) -> pd.Series:
    """|Σ (y[t] − ȳ)·exp(−2πift)|² / n at f = 1/T, 2/T, ..., summed over the values seen.

    Gaps leak power from the strong frequencies into the weak ones.
    """
    centred, seen = _centred(y)
    frequency = pd.Index(np.fft.rfftfreq(len(centred))[1:], name="frequency")
    return pd.Series(np.abs(np.fft.rfft(centred)[1:]) ** 2 / seen, frequency, name="periodogram")
