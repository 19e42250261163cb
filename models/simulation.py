"""What the families' `simulate` methods share."""

from typing import Any

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import MAX_LENGTH, Array, Seed, generator, number, vector, whole
from tszoo.analytic.data.regressors import Regressors, read_regressors
from tszoo.analytic.process.base import Process
from tszoo.analytic.process.waves import has_sine

BURN_IN = 500


def length(n: int) -> int:
    return whole("n", n, 1, MAX_LENGTH)


def regressors(x: Any, n: int, intercept: bool) -> tuple[Regressors | None, pd.Index | None]:
    """n complete rows, and their labels."""
    if x is None:
        return None, None
    table, index = read_regressors(x, intercept)
    if len(table.values) != n:
        raise ValueError(f"x must have n = {n} rows, got {len(table.values)}")
    table.require_complete(np.ones(n, dtype=bool), pd.RangeIndex(n))
    return table, index


def constant(model: Any, intercept: Any, regimes: int | None = None) -> dict[str, Any]:
    """The intercept as a parameter, if the model has one."""
    if not model.intercept and np.any(intercept):
        raise ValueError(f"{model!r} has no intercept, but intercept={intercept!r} was given")
    value = vector("intercept", intercept, regimes) if regimes else number("intercept", intercept)
    return {"intercept": value} if model.intercept else {}


def waves(frequencies: tuple[float, ...], a: Any, b: Any) -> dict[str, Array]:
    a, b = vector("a", a, len(frequencies)), vector("b", b, len(frequencies))
    return {"a": a, "b": b[has_sine(frequencies)]}


def one_path(
    process: Process,
    parameters: dict[str, Any],
    n: int,
    seed: Seed,
    history: Array | None = None,
    x: Array | None = None,
    burn: int = 0,
) -> pd.Series:
    """n values, after the history and `burn` more that are discarded."""
    one = {name: np.asarray(value)[None] for name, value in parameters.items()}
    shocks = process.shocks(one, burn + n, generator(seed))
    with np.errstate(over="ignore", invalid="ignore"):
        values = process.paths(one, np.zeros(0) if history is None else history, x, shocks)[
            0, burn:
        ]
    if not np.isfinite(values[0]) and not burn:
        raise ValueError("the first value is not finite: check the parameters, and give `initial`")
    if not np.isfinite(values).all():
        raise ValueError(
            f"the process is explosive, and overflows at step {np.isfinite(values).argmin() + 1}; "
            "simulate fewer steps"
        )
    return pd.Series(values, name="y")
