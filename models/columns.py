"""What the declarations read from the raw series. None of it comes from the analytic route."""

from collections.abc import Sequence

import numpy as np

from tszoo.analytic.data.arguments import Array


def shifted(values: Array, lags: Sequence[int] | Array) -> Array:
    """A column for each lag, whose row t is values[t − lag]: NaN before the series starts."""
    table = np.full((len(values), len(lags)), np.nan)
    for column, lag in zip(table.T, lags):
        column[lag:] = values[: max(len(values) - lag, 0)]
    return table


def complete(*tables: Array) -> Array:
    """The times at which none of the tables, or series, has a gap."""
    gaps = [np.isnan(table).reshape(len(table), -1).any(axis=1) for table in tables]
    return np.flatnonzero(~np.any(gaps, axis=0))


def number_waves(frequencies: Sequence[float]) -> tuple[dict[str, list[int]], str]:
    """The waves' coordinates, and the sines' dimension: at frequency ½ there is no sine."""
    waves = list(range(1, len(frequencies) + 1))
    sines = [wave for wave, frequency in zip(waves, frequencies) if abs(frequency - 0.5) > 1e-12]
    dim = "wave" if sines == waves else "sine_wave"
    return {"wave": waves, dim: sines}, dim
