"""Forecasts, one-step predictions and simulated series, for every family."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import chdtrc

from tszoo.analytic.data.arguments import (
    MAX_LENGTH,
    Array,
    Draws,
    percent_labels,
    tails,
    warn,
    whole,
    within_memory,
)
from tszoo.analytic.data.layout import count, spaced, subset
from tszoo.analytic.display import Displayed
from tszoo.analytic.families.problem import Problem
from tszoo.analytic.gaussian.factor import LOG_2PI
from tszoo.trees import over_time

_BLOCK = 2_000_000  # values held at once


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Displayed):
    """Joint paths, with parameter uncertainty: `draws` has dimensions chain, draw and time."""

    draws: xr.DataArray

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """Each step's mean, standard deviation, median and central interval."""
        ends, paths = tails(prob), self.draws.values.reshape(-1, self.draws.sizes["time"])
        columns = {"mean": paths.mean(axis=0), "sd": paths.std(axis=0)}
        quantiles = np.quantile(paths, [ends[0], 0.5, ends[1]], axis=0)
        lower, upper = percent_labels(ends)
        wild = columns["sd"] > np.ptp(np.quantile(paths, [0.05, 0.95], axis=0), axis=0)
        if wild.any() and len(paths) >= 100:  # for a normal, the sd is 0.3 of that range
            warn(
                f"from step {wild.argmax() + 1}, a few explosive paths dominate the forecast's "
                "mean and sd; read its median and interval"
            )
        columns.update(zip([lower, "median", upper], quantiles))
        return pd.DataFrame(columns, self.draws.indexes["time"])

    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        table = self.summary()
        more = [f"The first 24 of {len(table):,} steps; summary() has all."] * (len(table) > 24)
        return f"Forecast of {self.draws.name}", table.head(24), more


def forecast(
    problem: Problem,
    draws: Draws,
    shape: tuple[int, ...],
    steps: int,
    x: object,
    rng: np.random.Generator,
) -> Forecast:
    steps = whole("steps", steps, 1, MAX_LENGTH)
    within_memory("the forecast", 4 * steps * count(draws), "use fewer steps or draws")
    try:
        index = problem.series.timeline.future(steps)
    except (OverflowError, pd.errors.OutOfBoundsDatetime, pd.errors.OutOfBoundsTimedelta):
        raise ValueError(f"{steps:,} steps pass the last date that pandas can hold") from None
    with np.errstate(over="ignore", invalid="ignore"):
        paths = problem.forecast(draws, steps, x, rng)
    if not (usable := (np.abs(paths) < 1e150).all(axis=0)).all():
        raise ValueError(
            f"some draws are explosive, and their paths overflow at step {usable.argmin() + 1}; "
            "forecast fewer steps, or fit a stationary model"
        )
    return Forecast(over_time(paths, shape, index, problem.series.name))


def _blocks(problem: Problem, draws: Draws, first: int = 0) -> Iterator[tuple[Array, Array]]:
    """One-step means and standard deviations, for a few draws at a time."""
    size = max(_BLOCK // (len(problem.series) - first), 1)
    for start in range(0, count(draws), size):
        mean, sd = problem.one_step(subset(draws, np.s_[start : start + size]), first)
        yield mean, np.broadcast_to(sd, mean.shape)


def fitted(problem: Problem, draws: Draws) -> pd.DataFrame:
    """The mean and sd of each row's one-step predictive distribution.

    A long series uses fewer draws, down to 100: its parameters are then all but known.
    """
    draws = spaced(draws, max(5 * _BLOCK // len(problem.series), 100))
    y = problem.series.values[problem.rows]
    first, second = np.zeros((2, len(y)))
    for mean, sd in _blocks(problem, draws):
        error = mean - y
        first += error.sum(axis=0) / count(draws)
        second += (np.einsum("st,st->t", error, error) + np.einsum("st,st->t", sd, sd)) / count(
            draws
        )
    columns = {"observed": y, "mean": y + first, "sd": np.sqrt(second - first**2)}
    return pd.DataFrame(columns, problem.series.index[problem.rows])


def ljung_box(problem: Problem, residuals: pd.Series, lags: int | None) -> pd.Series:
    n, used = len(residuals), problem.lag_count
    if n < used + 3:
        raise ValueError(f"too few rows for a Ljung–Box test: {n}, after fitting {used} lags")
    lags = whole("lags", min(used + 10, n - 1) if lags is None else lags, used + 1, n - 1)
    within = np.zeros((2, len(problem.series)))
    within[0, problem.rows], within[1, problem.rows] = residuals - residuals.mean(), 1
    # Without gaps a lag has n − h pairs, and this is the usual statistic.
    products, pairs = np.array(
        [np.vecdot(within[:, h:], within[:, :-h]) for h in range(1, lags + 1)]
    ).T
    rho = products / (within[0] @ within[0])
    statistic = n * (n + 2) * (rho**2 / np.maximum(pairs, 1)).sum()
    df = max(np.count_nonzero(pairs) - used, 1)
    return pd.Series(
        {"statistic": statistic, "lags": lags, "df": df, "p_value": chdtrc(df, statistic)}
    )


def pointwise(problem: Problem, draws: Draws, first: int = 0) -> Array:
    """log p(y[t] | its past, each draw), for the rows from `first`."""
    y = problem.series.values[problem.rows[first:]]
    parts = _blocks(problem, draws, first)
    return np.vstack([-(LOG_2PI + ((y - mean) / sd) ** 2) / 2 - np.log(sd) for mean, sd in parts])


def one_step_draws(problem: Problem, draws: Draws, rng: np.random.Generator) -> Array:
    return np.vstack([rng.normal(mean, sd) for mean, sd in _blocks(problem, draws)])


def replicates(problem: Problem, draws: Draws, rng: np.random.Generator) -> pd.DataFrame:
    """A new series for each draw, as columns, with the data's gaps."""
    series = problem.series
    within_memory("the series", 4 * count(draws) * len(series), "ask for fewer")
    with np.errstate(over="ignore", invalid="ignore"):
        paths = problem.replicate(draws, rng)
    if exploded := int((~np.isfinite(paths[:, series.observed])).any(axis=1).sum()):
        warn(f"{exploded} of the {len(paths)} series are explosive and overflow to inf or NaN")
    paths[:, ~series.observed] = np.nan
    return pd.DataFrame(paths.T, series.index).rename_axis(columns="draw")
