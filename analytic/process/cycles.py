"""Waves in AR noise, at times that may be uneven and with errors that may be known."""

from dataclasses import dataclass

import numpy as np

from tszoo.analytic.batches import in_batches
from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import count, vectors
from tszoo.analytic.process.arma_errors import AboutMean
from tszoo.analytic.process.base import Distribution, gaps
from tszoo.analytic.process.levinson import from_pacf, to_pacf
from tszoo.analytic.process.noise import ProcessNoise
from tszoo.analytic.process.orders import Orders, Polynomial
from tszoo.analytic.process.waves import as_complex, wave_angles


def ar_orders(order: int) -> Orders:
    return Orders((Polynomial("phi", tuple(range(1, order + 1))),) * bool(order))


@dataclass(frozen=True, eq=False)
class Clock:
    """Each row's t. Uneven times go on by their median step, and even ones are 1, 2, ..."""

    t: Array | None = None

    def __call__(self, rows: Array) -> Array:
        if self.t is None:
            return rows + 1.0
        beyond = np.maximum(rows - len(self.t) + 1, 0)
        step = np.quantile(np.diff(self.t), 0.5, method="lower") if beyond.any() else 0
        return self.t[rows - beyond] + beyond * step


@dataclass(frozen=True, eq=False)
class WaveMean:
    """intercept + waves + trend·t + x·β, whose frequencies are `known`, or are each draw's own."""

    clock: Clock
    known: tuple[float, ...] = ()
    harmonics: int = 1

    def __call__(self, parameters: Parameters, times: Array, x: Array | None) -> Array:
        return self.at(parameters, self.clock(times), None if x is None else x[times])

    def waves(self, parameters: Parameters) -> tuple[Array, Array]:
        """A column for each wave: its frequency, and a + ib, which is 0 if it is not in use."""
        own = vectors(parameters, "frequency")[..., None] * np.arange(1, self.harmonics + 1)
        frequencies = (
            np.tile(self.known, (len(own), 1)) if self.known else own.reshape(len(own), -1)
        )
        weights = as_complex(parameters, frequencies[0])
        if "waves" in parameters:
            weights *= np.arange(weights.shape[1]) < self.harmonics * parameters["waves"][:, None]
        return frequencies, weights

    def at(self, parameters: Parameters, t: Array, x: Array | None) -> Array:
        mean = np.zeros((count(parameters), len(t)))
        for name, columns in ("intercept", np.ones((1, len(t)))), ("trend", t[None]), ("beta", x):
            if name in parameters and columns is not None:
                mean += vectors(parameters, name) @ (columns.T if name == "beta" else columns)
        for frequency, weight in zip(*(each.T for each in self.waves(parameters))):
            phase = np.angle(weight)[:, None]
            mean += np.abs(weight)[:, None] * np.cos(wave_angles(frequency, t) - phase)
        return mean


def noises(parameters: Parameters) -> Array:
    """As `red_filter` takes them. White noise is an AR(1) whose φ is 0."""
    v = parameters["v"][:, None]
    phi = parameters.get("phi", 0 * v)
    pacf = to_pacf(phi)
    gamma = v / ((1 - pacf) * (1 + pacf)).prod(axis=1, keepdims=True)
    for lag in range(1, phi.shape[1]):  # the last of the Yule–Walker equations of that order
        gamma = np.c_[gamma, np.vecdot(from_pacf(pacf[:, :lag]), gamma[:, ::-1])]
    return np.c_[parameters.get("timescale", 0 * v), v, phi, gamma]


def filter_rows(t: Array, sd: Array | float) -> Array:
    """As `red_filter` takes them."""
    return np.column_stack(np.broadcast_arrays(np.diff(t, prepend=t[:1]), np.square(sd), 1.0, t))


class RedNoise(AboutMean):
    """Each value's one-step distribution has the Kalman filter's mean and scale.

    Values past the end of `sd` have no measurement error.
    """

    mean: WaveMean

    def __init__(self, mean: WaveMean, order: int, sd: Array | None, noise: ProcessNoise) -> None:
        super().__init__(mean, ar_orders(order), noise)
        self.sd = np.zeros(0) if sd is None else sd

    def _filtered(
        self, parameters: Parameters, y: Array, x: Array | None, seen: Array, shocks: Array
    ) -> Array:
        """Axes draw, time, and then an error and its variance; or for a shock, the new noise."""
        from tszoo.analytic.process.red_filter import each_series  # which loads Numba

        times = np.r_[seen, y.shape[-1] + np.arange(shocks.shape[1])]
        sd = np.r_[self.sd, 0][np.minimum(times, len(self.sd))]
        rows, numbers = filter_rows(self.mean.clock(times), sd), noises(parameters)

        def of(draws: Array) -> Array:
            u = np.hstack([self._errors(parameters, y, x, draws, seen), shocks[draws]])
            variances = each_series(numbers[draws], rows, u := np.ascontiguousarray(u), len(seen))
            return np.dstack([u, variances])[:, -shocks.shape[1] :]

        return in_batches(of, np.arange(count(parameters)), 500_000 // len(times))

    def _since(self, seen: Array, first: int) -> Array:
        """Nothing bears on what follows p values in a row that were measured exactly."""
        p, before = self.orders.p, seen[seen < first]
        if not p:
            return seen[seen >= first]
        runs = before[p - 1 :] - before[: max(len(before) - p + 1, 0)] == p - 1
        return seen if self.sd.any() else seen[np.flatnonzero(runs).max(initial=0) :]

    def one_step(
        self, parameters: Parameters, y: Array, x: Array | None, times: Array
    ) -> Distribution:
        seen = self._since(np.flatnonzero(~gaps(y)[: times[-1] + 1]), times[0])
        found = self._filtered(parameters, y, x, seen, np.zeros((count(parameters), 0)))
        errors, variances = np.moveaxis(found[:, np.searchsorted(seen, times)], -1, 0)
        return self.noise.about(parameters, y[..., times] - errors, np.sqrt(variances))

    def paths(
        self, parameters: Parameters, history: Array, x: Array | None, shocks: Array
    ) -> Array:
        seen = self._since(np.flatnonzero(~gaps(history)), past := history.shape[-1])
        noise = self._filtered(parameters, history, x, seen, shocks)[..., 0]
        return self.mean(parameters, past + np.arange(shocks.shape[1]), x) + noise
