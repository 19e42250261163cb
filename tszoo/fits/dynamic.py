"""Fits of the dynamic linear model and the time-varying autoregression."""

import warnings
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from tszoo import responses
from tszoo.analytic.data.arguments import (
    MAX_DRAWS,
    MAX_LENGTH,
    Array,
    Parameters,
    Seed,
    percent_labels,
    tails,
    whole,
    within_memory,
)
from tszoo.analytic.data.layout import count, spanning, subset, vectors
from tszoo.analytic.process import cycles_in_time, dynamics, theory
from tszoo.analytic.process.state_space.process import StateSpace
from tszoo.analytic.process.transformed import Transformed
from tszoo.fits.base import Fit
from tszoo.models import DLM, TVAR
from tszoo.models.base import Bound
from tszoo.models.dynamic import Dynamic

if TYPE_CHECKING:
    from tszoo.analytic.process.state_space.problem import Problem

TIMES, PATHS = 200, 192
"""How many times a TVAR's roots and spectrum are given at, and from how many draws."""


def _side_by_side(
    bands: Mapping[str, Array], statistics: list[str], index: pd.Index, name: str
) -> pd.DataFrame:
    columns = pd.MultiIndex.from_product([statistics, list(bands)], names=["statistic", name])
    return pd.DataFrame(
        np.stack(list(bands.values()), -1).swapaxes(0, 1).reshape(len(index), -1), index, columns
    )


def _statistics(prob: float) -> list[str]:
    return ["mean", "sd", *percent_labels(tails(prob))]


class DynamicFit[M: Dynamic](Fit[M]):
    """Its draws are of the static parameters. The states are found from those when you ask."""

    @cached_property
    def _scaled(self) -> tuple[Bound[M], Parameters]:
        return self.bound.at_power(self.parameters)

    @property
    def _process(self) -> StateSpace:
        return self.bound.resolved.process()

    def _smoothable(self) -> tuple[Problem, Array]:
        (bound, parameters), process = self._scaled, self._process
        some = spanning(process.structure.pack(parameters), process.affordable(bound.data.y))
        return process.problem(bound.data.y, bound.data.x), some

    def states(self, prob: float = 0.95) -> pd.DataFrame:
        """Each state's mean, sd and band at each time, as in `states()["smoothed"]["mean"]`.

        The "filtered" ones use the values up to their own time, and the "smoothed" ones all. Both
        allow for the uncertainty of the parameters, which have seen the whole series. A state is
        NaN until the data say something of it. With a transform, they are on its scale.
        """
        from tszoo.analytic.process.state_space.bands import state_bands

        index, names = self.y.index, _statistics(prob)
        found = state_bands(*self._smoothable(), prob)
        tables = {name: _side_by_side(each, names, index, "state") for name, each in found.items()}
        return pd.concat(tables, axis=1, names=["estimate"])

    def _draw_states(self, n: int, times: Array, seed: Seed) -> tuple[Array, Array]:
        (bound, parameters), rng = self._scaled, self._rng(seed)
        size = n * len(times) * (len(self._process.structure.states) + 1)
        within_memory("the states' draws", 2 * size, "ask for fewer")
        chosen = subset(parameters, np.resize(rng.permutation(count(parameters)), n))
        return self._process.states(chosen, bound.data.y, bound.data.x, times, rng)

    def state_draws(self, n: int = 200, *, seed: Seed = None) -> xr.DataArray:
        """n joint draws of every state, by forward filtering and backward sampling.

        The dimensions are draw, time and state. Under a variance discount the last is `variance`.
        """
        structure, index = self._process.structure, self.y.index
        states, v = self._draw_states(whole("n", n, 1, MAX_DRAWS), np.arange(len(index)), seed)
        names = [state.name for state in structure.states]
        if structure.variance_discount != 1:
            states, names = np.dstack([states, v]), [*names, "variance"]
        coords = {"draw": np.arange(n), "time": index.rename("time"), "state": names}
        return xr.DataArray(states, coords, list(coords), self._scaled[0].data.series.name)

    @property
    def _other_variance(self) -> str:
        if self._process.structure.variance_discount == 1:
            return "variance_discount='unknown'"
        return "a lower variance_discount"

    @property
    def _heavier_tails(self) -> str:
        return "NaN for wrong values, a regressor for each event, or tz.ARIMA with noise='t'"


class DLMFit(DynamicFit[DLM]):
    """The fit of a `tz.DLM`."""

    def components(self, prob: float = 0.95) -> pd.DataFrame:
        """The series split into its trend, seasons, regressors, other parts and `noise`.

        Each has a mean, an sd and a band, and the columns of `["mean"]` sum to y.
        """
        from tszoo.analytic.process.state_space.bands import component_bands

        static, beta = self.layout.coords.get("regressor", []), vectors(self.parameters, "beta")
        parts = [part.name for part in self._process.structure.parts]
        names = [f"beta[{name}]" if name in (*parts, "noise") else name for name in static]
        found = component_bands(*self._smoothable(), beta, names, prob)
        return _side_by_side(found, _statistics(prob), self.y.index, "component")

    def _respond(self, steps: int, shock: Any, seed: Seed) -> responses.Response:
        """How a surprise in the next value moves the forecast. x stays as it last was."""
        (bound, parameters), process = self._scaled, self._process
        within_memory("the responses", 12 * count(parameters) * (steps + 1), "ask for fewer steps")
        y, x = bound.data.y, bound.data.x
        x = None if x is None else np.pad(pd.DataFrame(x).ffill(), [(0, steps + 1), (0, 0)], "edge")
        shocks = np.zeros((count(parameters), steps + 1))
        calm, shocks[:, 0] = process.paths(parameters, y, x, shocks), 1
        moved = process.paths(parameters, y, x, shocks) - calm
        return responses.linear(bound, moved / moved[:, :1], self._shape, shock)

    def _more_memory(self, season: int | None) -> str:
        model = self.model
        if season and season not in np.atleast_1d(model.period or ()):
            others = np.atleast_1d(model.period or ()).tolist()
            return f"period={[*others, season] if others else season}"
        return ("more harmonics, or " if season else "") + f"ar={model.ar + 1}"


class TVARFit(DynamicFit[TVAR]):
    """The fit of a `tz.TVAR`. Its roots, spectrum and components are those of each time's AR."""

    def _coefficients(self, times: int) -> tuple[pd.Index, Array, Array]:
        """Some evenly spaced times, with draws of φ and of the variance at each."""
        first, last = self.bound.times[[0, -1]]
        at = np.unique(np.linspace(first, last, whole("times", times, 1, MAX_LENGTH)).astype(int))
        states, v = self._draw_states(PATHS, at, None)
        return self.y.index[at], states[..., self.model.intercept :], v

    def _count(self, cycles: int | None, phi: Array) -> int:
        if (most := phi.shape[-1] // 2) == 0:
            raise ValueError("a TVAR(1) has no cycles: its one root is phi[1], in fit.states()")
        return (
            cycles_in_time.usual_count(phi) if cycles is None else whole("cycles", cycles, 1, most)
        )

    def roots(
        self, prob: float = 0.95, *, cycles: int | None = None, times: int = TIMES
    ) -> pd.DataFrame:
        """The median `modulus` and `period` of the most persistent cycles, with intervals.

        There is a row for each cycle, from the longest period down, and each of some evenly spaced
        `times`. By default `cycles` is how many usually have a modulus over 0.8. `share` is the
        probability that there are enough complex roots for the cycle to exist.
        """
        ends, (index, phi, _) = tails(prob), self._coefficients(times)
        roots = cycles_in_time.cycles(phi, size := self._count(cycles, phi.mean(axis=0))).swapaxes(
            1, 2
        )
        columns: dict[str, Array] = {}
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # if no draw has it
            for name, values in (("modulus", np.abs(roots)), ("period", theory.period(roots))):
                names = [name, *(f"{name} {end}" for end in percent_labels(ends))]
                columns.update(
                    zip(names, np.nanquantile(values, [0.5, *ends], axis=0).reshape(3, -1))
                )
        columns["share"] = np.isfinite(roots).mean(axis=0).ravel()
        rows = pd.MultiIndex.from_product([range(1, size + 1), index], names=["cycle", "time"])
        return pd.DataFrame(columns, rows)

    def spectrum(
        self, frequency: ArrayLike | None = None, prob: float = 0.95, *, times: int = TIMES
    ) -> pd.DataFrame:
        """The spectral density's median and band, at each of some evenly spaced `times`.

        `spectrum()["median"]` has a row for each time and a column for each frequency.
        """
        index, phi, v = self._coefficients(times)
        each = [
            dynamics.spectrum_table(phi[:, t], phi[:, t, :0], v[:, t], frequency, prob).unstack()
            for t in range(len(index))
        ]
        return pd.DataFrame(np.array(each), index, each[0].index.rename(["statistic", "frequency"]))

    @cached_property
    def _mean_coefficients(self) -> Array:
        means = self.states()["smoothed"]["mean"].drop(columns="variance", errors="ignore")
        return np.pad(means, [(0, 0), (int(not self.model.intercept), 0)])

    def components(self, *, cycles: int | None = None) -> pd.DataFrame:
        """A latent series for each cycle of `roots()`, and the `rest`, at the mean coefficients.

        The columns of `["mean"]` sum to y, from the first time that has all its lags.
        """
        y, means = self._scaled[0].data.y, self._mean_coefficients
        size = self._count(cycles, means[self.bound.times[:: 1 + len(y) // TIMES], 1:])
        parts = cycles_in_time.components(y, means[:, 0], means[:, 1:], size)
        found = {f"cycle {j + 1}": parts[None, :, j] for j in range(size)}
        found["rest"] = y - parts.sum(axis=1)[None]
        return _side_by_side(found, ["mean"], self.y.index, "component")

    def _respond(self, steps: int, shock: Any, seed: Seed) -> responses.Response:
        """Under the coefficients of the last time."""
        bound, parameters = self._scaled
        phi = self._process.at_end(parameters, bound.data.y, self._rng(seed))["phi"]
        return responses.linear(
            bound, dynamics.responses(phi, phi[:, :0], steps), self._shape, shock
        )

    def replicate(self, n: int = 100, *, seed: Seed = None) -> pd.DataFrame:
        """n new series, as columns. Each runs on its own past, under a draw of the states."""
        y, start, rng = self._scaled[0].data.y, self.bound.times[0], self._rng(seed)
        states, v = self._draw_states(whole("n", n, 1, MAX_DRAWS), np.arange(len(y)), rng)
        phi, paths = (
            states[..., self.model.intercept :],
            np.tile(np.nan_to_num(y, nan=np.nanmean(y)), (n, 1)),
        )
        inputs = states[..., 0] * self.model.intercept + v**0.5 * rng.standard_normal(v.shape)
        for t in range(start, len(y)):
            paths[:, t] = inputs[:, t] + np.vecdot(phi[:, t, ::-1], paths[:, t - phi.shape[-1] : t])
        if isinstance(process := self.bound.process, Transformed):
            paths = process.at_median(self.parameters, None)[0].inverse(paths)
        return pd.DataFrame((paths + 0 * y).T, self.y.index).rename_axis(columns="draw")

    def _more_memory(self, season: int | None) -> str:
        return (
            f"tz.DLM(period={season}), or an order of at least that" if season else "a higher order"
        )
