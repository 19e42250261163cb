"""A TAR's process. Each path picks its own regime at each step."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.lags import lagged, on_lags, spread_lags
from tszoo.analytic.data.layout import count, vectors
from tszoo.analytic.families.tar.regimes import Regimes
from tszoo.analytic.process.base import Distribution, Process
from tszoo.analytic.process.noise import NORMAL, ProcessNoise
from tszoo.analytic.process.theory import growth


class ThresholdProcess(Process):
    def __init__(self, regimes: Regimes, noise: ProcessNoise = NORMAL) -> None:
        self.noise = noise
        self.regimes, self.lags, self.x_lags = regimes, regimes.all_lags, regimes.delays

    def needs(self, x: Array | None) -> Sequence[int]:
        return self.regimes.needed(outside=x is not None)

    def windows(self, y: Array, times: Array) -> Array:
        """What a partition sees at each time: the last values, newest first."""
        return np.column_stack(lagged(y, times, self.needs(None)))

    def drivers(self, y: Array, x: Array | None, times: Array) -> Array:
        """The threshold variable at each time, under each delay."""
        if self.regimes.partition:
            return self.regimes.classify(self.windows(y, times))[None] * 1.0
        return np.array(lagged(y if x is None else x[:, 0], times, self.regimes.delays))

    def phi(self, parameters: Parameters) -> list[Array]:
        """Each regime's coefficients, on its own lags."""
        stops = np.cumsum(list(map(len, self.regimes.lags)))
        return np.split(vectors(parameters, "phi"), stops[:-1], axis=1)

    def _unpack(self, parameters: Parameters) -> tuple[Array, Array, Array, Array]:
        """Intercepts and noise sds by regime, thresholds, and the delay: a row for each draw."""
        size, regimes = count(parameters), len(self.regimes.lags)
        cuts = vectors(parameters, "threshold") if "threshold" in parameters else self.regimes.cuts
        return (
            np.broadcast_to(parameters.get("intercept", 0.0), (size, regimes)),
            np.broadcast_to(np.sqrt(vectors(parameters, "v")), (size, regimes)),
            np.broadcast_to(np.asarray(cuts), (size, regimes - 1)),
            np.broadcast_to(parameters.get("delay", self.regimes.delays[0]), size),
        )

    def rescaled(
        self, parameters: Parameters, forward: Callable[[Array], Array], x: Array | None
    ) -> Parameters:
        if x is not None:
            return parameters
        cuts = forward(np.maximum(self._unpack(parameters)[2], 0))
        return parameters | {"threshold": cuts}

    def regime(self, parameters: Parameters, y: Array, x: Array | None, times: Array) -> Array:
        """Its number, for each draw and time."""
        _, _, cuts, delay = self._unpack(parameters)
        drivers, found = self.drivers(y, x, times), np.zeros((len(cuts), len(times)), np.int8)
        for row, own, at in zip(found, cuts, np.searchsorted(self.regimes.delays, delay)):
            row[:] = np.searchsorted(own, drivers[at])
        return found

    def one_step(
        self, parameters: Parameters, y: Array, x: Array | None, times: Array
    ) -> Distribution:
        intercept, sds, cuts, delay = self._unpack(parameters)
        drivers, which = self.drivers(y, x, times), np.searchsorted(self.regimes.delays, delay)
        driver = drivers[which] if drivers.ndim == 2 else drivers[which, np.arange(len(which))]
        for j, (lags, phi) in enumerate(zip(self.regimes.lags, self.phi(parameters))):
            own = intercept[:, [j]] + on_lags(phi, y, times, lags)
            if j == 0:
                mean, sd = own, sds[:, :1]
            else:
                above = driver > cuts[:, [j - 1]]
                mean, sd = np.where(above, own, mean), np.where(above, sds[:, [j]], sd)
        return self.noise.about(parameters, mean, sd)

    def paths(
        self, parameters: Parameters, history: Array, x: Array | None, shocks: Array
    ) -> Array:
        """Each number is an array over the draws, or for one path a float, which is faster."""
        several, regimes = len(shocks) > 1, self.regimes
        where: Any = np.where if several else lambda test, a, b: a if test else b

        def numbers(values: Array) -> Any:
            return values.T.copy() if several else values[0].tolist()

        intercept, sd, cuts, delay = map(numbers, self._unpack(parameters))
        terms = [
            list(zip(lags, numbers(phi))) for lags, phi in zip(regimes.lags, self.phi(parameters))
        ]
        last, (first, *others) = self.last(history, x), regimes.delays
        y = last.tolist() if last.ndim == 1 else list(numbers(last))
        reach, outside = len(y), None if x is None else x[:, 0].tolist()
        for t, shock in enumerate(numbers(shocks), start=history.shape[-1]):
            if regimes.partition:
                driver = regimes.classify(
                    np.column_stack(np.broadcast_arrays(*y[: -reach - 1 : -1]))
                )
            else:
                driver = y[-first] if outside is None else outside[t - first]
                for other in others:
                    lagged_value = y[-other] if outside is None else outside[t - other]
                    driver = where(delay == other, lagged_value, driver)
            value = None
            for j, own in enumerate(terms):
                new = intercept[j] + sd[j] * shock
                for lag, phi in own:
                    new += phi * y[-lag]
                value = where(driver > cuts[j - 1], new, value) if j else new
            y.append(value)
        return np.reshape(y[reach:], shocks.shape[::-1]).T

    def bridge(
        self, parameters: Parameters, history: Array, x: Array | None, rng: np.random.Generator
    ) -> Array:
        return self._bridge_by_shocks(parameters, history, x, rng)

    def growth(self, parameters: Parameters, data: Data, steps: int) -> Array:
        """One explosive regime need not make a TAR explosive, and two stable ones can.

        So each draw is set off without noise. From the data's two extremes that shows a regime
        which drifts or surges away. From so far out that only the outer regimes' φ matter, it
        shows their lasting rate. A partition need not make sense at such places, so each of its
        regimes is judged alone.
        """
        if self.regimes.partition:
            each = zip(self.phi(parameters), self.regimes.lags)
            return steps * np.log([growth(spread_lags(phi, lags)) for phi, lags in each]).T
        reach = max([*self.lags, *self.regimes.delays])
        window, low, high = max(20, 2 * reach), np.nanmin(data.y), np.nanmax(data.y)
        length, far, found = 4 * window, 1e30 * max(-low, high), []
        x = None if data.x is None else np.resize(data.x[np.isfinite(data.x)], (reach + length, 1))
        run = partial(self.paths, parameters, x=x, shocks=np.zeros((count(parameters), length)))
        plateau, spike = np.ones(reach), np.arange(reach) == reach - 1
        with np.errstate(all="ignore"):
            for start in (low * plateau, high * plateau):
                away = np.abs(run(start)[:, :steps] - (low + high) / 2).max(axis=1)
                found.append(np.log(away / (high - low)))
            for start in (far * plateau, -far * plateau, far * spike, -far * spike):
                _, middle, _, end = np.abs(run(start) / far).reshape(-1, 4, window).max(axis=2).T
                # The first ignores an early surge, and the second the wandering of a settled path.
                found.append(np.log(np.fmin((end / middle) ** 2, end)) * steps / length)
        return np.nan_to_num(np.column_stack(found), nan=1e6, posinf=1e6, neginf=0)
