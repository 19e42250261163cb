"""Known measurement errors, matched to the values that they belong to."""

from dataclasses import replace
from typing import Any

import numpy as np

from tszoo.analytic.data.regressors import match
from tszoo.analytic.data.series import Series, one_column
from tszoo.analytic.data.tables import as_floats


def with_sd(series: Series, sd: Any) -> Series:
    """One number, or one for each value: by label if both have labels, and else in y's order."""
    table = one_column([sd] if np.ndim(sd) == 0 else sd, "sd")
    values = as_floats(table.columns[0], "sd", table.labels)
    rows = np.zeros(len(series), int) if np.ndim(sd) == 0 else match(table, series, "sd")
    sd = np.r_[values, np.nan][rows]
    if (wrong := series.observed & ~(sd >= 0)).any():
        at = wrong.argmax()
        raise ValueError(
            f"sd must be 0 or more wherever y has a value, but is {sd[at]:g} at {series.index[at]}"
        )
    return replace(series, sd=np.where(series.observed, sd, 0))
