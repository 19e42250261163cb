"""The process of a dynamic linear model, with its states integrated out."""

from typing import TYPE_CHECKING

import numpy as np

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.layout import count, vectors
from tszoo.analytic.process.autoregression import Autoregression
from tszoo.analytic.process.base import Distribution, Process, gaps
from tszoo.analytic.process.noise import Normal, StudentT
from tszoo.analytic.process.state_space.parts import Structure

if TYPE_CHECKING:
    from tszoo.analytic.process.state_space.problem import Problem


class StateSpace(Process):
    filters = True

    def __init__(self, structure: Structure) -> None:
        self.structure, self.lags = structure, range(1, structure.lags + 1)
        self.state_size = 4 * len(structure.states)  # an ARMA filter of that size costs as much
        self.drifts = bool(structure.lags)
        self.heavy = self.drifts or structure.variance_discount != 1

    def problem(self, y: Array, x: Array | None, drawn: int = 0) -> Problem:
        from tszoo.analytic.process.state_space.problem import Problem  # which loads Numba

        return Problem(self.structure, y, x, drawn)

    @property
    def fitted_lags(self) -> int:
        return self.structure.lags or len(self.structure.layout().labels) - 1

    def times(self, data: Data) -> Array:
        return self.problem(data.y, data.x).times

    def _df(self, parameters: Parameters) -> Array | None:
        if (kept := self.structure.variance_discount) == 1:
            return None
        each = parameters[kept] if isinstance(kept, str) else np.full(count(parameters), kept)
        return each / np.maximum(1 - each, 1e-12)

    def one_step(
        self, parameters: Parameters, y: Array, x: Array | None, times: Array
    ) -> Distribution:
        found = self.problem(y, x).predict(self.structure.pack(parameters), times)
        mean, scale, df = found[..., 1], np.sqrt(found[..., 2]), self._df(parameters)
        return Normal(mean, scale) if df is None else StudentT(df[:, None], mean, scale)

    def shocks(self, parameters: Parameters, steps: int, rng: np.random.Generator) -> Array:
        if (df := self._df(parameters)) is None:
            return super().shocks(parameters, steps, rng)
        return rng.standard_t(df, (steps, len(df))).T

    def paths(
        self, parameters: Parameters, history: Array, x: Array | None, shocks: Array
    ) -> Array:
        """Each value is drawn from its one-step distribution, and the filter then sees it."""
        self.last(history, x)
        return self._continue(parameters, history, x, shocks)

    def _continue(
        self,
        parameters: Parameters,
        history: Array,
        x: Array | None,
        shocks: Array,
        last: Array | None = None,
    ) -> Array:
        from tszoo.analytic.process.state_space.unmoved import is_unmoved, near_the_end

        past, steps = history.shape[-1], shocks.shape[1]
        y = np.concatenate([history, np.ones((*history.shape[:-1], steps))], axis=-1)
        problem, packed = self.problem(y, x, steps), self.structure.pack(parameters)
        if is_unmoved(problem) and len(problem.times):
            problem = near_the_end(problem)
        return problem.predict(packed, past + np.arange(steps), shocks, last)[..., 0]

    def bridge(
        self, parameters: Parameters, history: Array, x: Array | None, rng: np.random.Generator
    ) -> Array:
        """The history for each draw, and then its last values again, with their gaps drawn under
        that draw's last coefficients.
        """
        last = Autoregression(self.lags, True).bridge(
            self.at_end(parameters, history, rng), history, None, rng
        )
        return np.hstack([np.broadcast_to(history, (len(last), len(history))), last])

    def resume(
        self, parameters: Parameters, last: Array, x: Array | None, time: int, shocks: Array
    ) -> Array:
        return self._continue(parameters, last[:, :time], x, shocks, last[:, time:])

    def states(
        self,
        parameters: Parameters,
        y: Array,
        x: Array | None,
        times: Array,
        rng: np.random.Generator,
    ) -> tuple[Array, Array]:
        """For each draw, the states at some times and the variance of y's noise there.

        In a long series, neighbouring draws share the parameters of the first of them.
        """
        from tszoo.analytic.process.state_space.smoothing import draw_states

        problem, size = self.problem(y, x), count(parameters)
        paths = -(-size // self.affordable(y)) if y.ndim == 1 else 1
        packed = self.structure.pack(parameters)[::paths]
        states, factors = draw_states(problem, packed, paths, times, rng)
        return states[:size], (np.repeat(packed[:, 0], paths)[:, None] * factors)[:size]

    def affordable(self, y: Array) -> int:
        """How many draws of the parameters can be smoothed in about a second."""
        work = y.shape[-1] * (20 + len(self.structure.states) ** 2)
        return 8 * int(np.clip(400_000 // work, 2, 32))

    def at_end(self, parameters: Parameters, y: Array, rng: np.random.Generator) -> Parameters:
        """For a model of lags: draws of the autoregression that holds at the last time."""
        states, v = self.states(parameters, y, None, np.array([len(y) - 1]), rng)
        intercept = states[:, 0, 0] * (self.structure.level is not None)
        return {"intercept": intercept, "phi": states[:, 0, -len(self.lags) :], "v": v[:, 0]}

    def effect(self, parameters: Parameters, y: Array, x: Array, other: Array) -> Array:
        change, states = x - other, self.structure.states
        found = vectors(parameters, "beta") @ change[:, self.structure.static(x.shape[1])].T
        dynamic = {j: s.column for j, s in enumerate(states) if s.column is not None}
        if np.nan_to_num(change[:, list(dynamic.values())]).any():
            drawn = self.states(parameters, y, x, np.arange(len(x)), np.random.default_rng(0))[0]
            found += np.vecdot(drawn[..., list(dynamic)], change[:, list(dynamic.values())])
        return np.where(gaps(y), np.nan, found)
