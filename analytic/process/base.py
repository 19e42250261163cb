"""A process says how a series evolves, given its parameters.

It has two methods, and every simulation, forecast, residual and pointwise likelihood comes from
them. `y` and `x` have a row for each time, with NaN in the gaps. Results have a row for each draw.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np
from scipy.special import ndtr

from tszoo.analytic.data.arguments import MAX_LAG, Array, Parameters, whole
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.lags import complete_times, lagged
from tszoo.analytic.data.layout import count
from tszoo.analytic.process.bridging import particle_bridge
from tszoo.analytic.process.noise import NORMAL, ProcessNoise


class Distribution(Protocol):
    """What a process predicts. Any frozen distribution from `scipy.stats` will do.

    One of whole numbers has `logpmf` in place of `logpdf`.
    """

    def mean(self) -> Array: ...
    def std(self) -> Array: ...
    def logpdf(self, y: Array) -> Array: ...
    def cdf(self, y: Array) -> Array: ...
    def ppf(self, q: Array) -> Array: ...


def is_discrete(predicted: Distribution) -> bool:
    return not hasattr(predicted, "logpdf")


def log_density(predicted: Any, y: Array) -> Array:
    return predicted.logpmf(y) if is_discrete(predicted) else predicted.logpdf(y)


def gaps(y: Array) -> Array:
    """Where a series is missing. It may have a row for each draw."""
    return np.isnan(y if y.ndim == 1 else y[0])


class GapError(ValueError):
    """A path cannot start, because one of the last values is missing."""


class Process(ABC):
    lags: Sequence[int] = ()
    """The lags of y that the process is conditional on."""
    x_lags: Sequence[int] = (0,)
    filters = False
    """Whether a prediction depends on the whole past."""
    state_size = 1
    """Of that filter."""
    noise: ProcessNoise = NORMAL
    heavy = False
    """Whether paths can have heavy tails under normal noise, as when variances drift."""
    jumps = False
    """Whether a few paths are meant to leave the rest, as at a new break."""
    drifts = False
    """Whether its dynamics change along a path, so that `growth` cannot tell if one runs away."""

    @abstractmethod
    def one_step(
        self, parameters: Parameters, y: Array, x: Array | None, times: Array
    ) -> Distribution:
        """The distribution of y at each of the times, given the values before it."""

    @abstractmethod
    def paths(
        self, parameters: Parameters, history: Array, x: Array | None, shocks: Array
    ) -> Array:
        """Continue the history, driven by `shocks`. x covers both."""

    def shocks(self, parameters: Parameters, steps: int, rng: np.random.Generator) -> Array:
        """What `paths` needs for some steps: standard normal, unless the noise is another."""
        return self.noise.shocks(parameters, steps, rng)

    def with_future(
        self, parameters: Parameters, times: range, rng: np.random.Generator
    ) -> Parameters:
        """With a draw of any that belong to some times after the data, as new breaks do."""
        return parameters

    def growth(self, parameters: Parameters, data: Data, steps: int) -> Array:
        """The log of the factor by which each draw's paths grow over some steps.

        There is a column for each way to grow, and none if the process cannot tell. A stable draw
        has 0 or less.
        """
        return np.zeros((count(parameters), 0))

    def rescaled(
        self, parameters: Parameters, forward: Callable[[Array], Array], x: Array | None
    ) -> Parameters:
        """With those that are values of y, as a threshold is, put on another scale."""
        return parameters

    def effect(self, parameters: Parameters, y: Array, x: Array, other: Array) -> Array:
        """y, less what the same shocks would have made of it under the other x."""
        changed = np.flatnonzero((np.nan_to_num(x) != np.nan_to_num(other)).any(axis=1))
        first = max([*self.needs(x), *self.x_lags, int(changed.min(initial=len(x) - 1))])
        times, found = np.arange(first, len(x)), np.zeros((count(parameters), len(x)))
        if gaps(y)[first - max(self.needs(x), default=0) :].any():
            raise ValueError("y has a gap after x first differs, so its shocks there are unknown")
        predicted = self.one_step(parameters, y, x, times)
        if is_discrete(predicted):
            raise ValueError("counts do not reveal their shocks, so they have no such effect")
        shocks = self.noise.shocks_behind(parameters, predicted, y[..., times])
        found[:, first:] = y[..., times] - self.paths(parameters, y[..., :first], other, shocks)
        return found

    def needs(self, x: Array | None) -> Sequence[int]:
        """The lags of y that must have been seen."""
        return self.lags

    @property
    def fitted_lags(self) -> int:
        """The degrees of freedom that a fit takes from its residuals' autocorrelations."""
        return len(self.lags)

    def times(self, data: Data) -> Array:
        """Those that the likelihood covers: y was seen there, with all that it needs."""
        times = complete_times(data.series, self.needs(data.x))
        if data.x is None:
            return times
        times, missing = times[times >= max(self.x_lags)], np.isnan(data.x).any(axis=1)
        return times[~np.any(lagged(missing, times, self.x_lags), axis=0)]

    def last(self, history: Array, x: Array | None) -> Array:
        """The values from which a path starts, oldest first."""
        last = history[..., history.shape[-1] - max(self.needs(x), default=0) :]
        if gaps(last).any():
            raise GapError(
                "a path cannot start, because one of the last values is missing and "
                f"{type(self).__name__} has no bridge() to draw it"
            )
        return last

    def bridge(
        self, parameters: Parameters, history: Array, x: Array | None, rng: np.random.Generator
    ) -> Array:
        """`last` for each draw, with its gaps drawn. `paths` must then take such a history."""
        return self.last(history, x)

    def _bridge_by_shocks(
        self, parameters: Parameters, history: Array, x: Array | None, rng: np.random.Generator
    ) -> Array:
        """For a process whose next value is a mean, plus a scale times its shock."""

        def step(parameters: Parameters, last: Array, t: int, y: float) -> Array:
            run = partial(self.resume, parameters, last, x, t)
            if np.isnan(y):
                return run(self.shocks(parameters, 1, rng))[:, 0]
            mean = run(np.zeros((len(last), 1)))
            law = self.noise.about(parameters, mean, run(np.ones((len(last), 1))) - mean)
            return law.logpdf(np.array(y))[:, 0]

        return particle_bridge(step, parameters, history, max(self.needs(x)), rng)

    def resume(
        self, parameters: Parameters, last: Array, x: Array | None, time: int, shocks: Array
    ) -> Array:
        """`paths` from some time on, where each draw has its own last values."""
        if x is not None:  # it must start where they do, which must leave room for its own lags
            last = np.pad(last, [(0, 0), (max(self.x_lags), 0)])
            x = x[np.maximum(np.arange(time - last.shape[1], len(x)), 0)]
        return self.paths(parameters, last, x, shocks)


class Markov(Process):
    """A process whose next value depends on a few lags, through `step(parameters, past, x)`.

    `step` returns the next value's distribution, and must broadcast over axes (draw, time).
    After those, each parameter has its own shape, `past` has a column for each of the `lags`, and
    x, unless it is None, one for each regressor.
    """

    def __init__(
        self, lags: Sequence[int], step: Callable[[Parameters, Array, Array | None], Distribution]
    ) -> None:
        self.lags, self.step = [whole("each lag", lag, 1, MAX_LAG) for lag in lags], step

    def _step(
        self, parameters: Parameters, past: Array, x: Array | None, times: Array
    ) -> Distribution:
        over_time = {name: values[:, None] for name, values in parameters.items()}
        return self.step(over_time, past, None if x is None else x[None, times])

    def one_step(
        self, parameters: Parameters, y: Array, x: Array | None, times: Array
    ) -> Distribution:
        return self._step(parameters, y[None, times[:, None] - np.array(self.lags, int)], x, times)

    def paths(
        self, parameters: Parameters, history: Array, x: Array | None, shocks: Array
    ) -> Array:
        last, lags = self.last(history, x), np.array(self.lags, int)
        reach = last.shape[-1]
        y = np.hstack([np.broadcast_to(last, (len(shocks), reach)), np.empty(shocks.shape)])
        for step, quantile in enumerate(ndtr(shocks.T)):
            t, time = reach + step, np.array([history.shape[-1] + step])
            y[:, [t]] = self._step(parameters, y[:, None, t - lags], x, time).ppf(quantile[:, None])
        return y[:, reach:]

    def bridge(
        self, parameters: Parameters, history: Array, x: Array | None, rng: np.random.Generator
    ) -> Array:
        def step(parameters: Parameters, last: Array, t: int, y: float) -> Array:
            law = self._step(parameters, last[:, None, -np.array(self.lags)], x, np.array([t]))
            if np.isnan(y):
                return law.ppf(rng.random((len(last), 1)))[:, 0]
            return log_density(law, np.full((len(last), 1), y))[:, 0]

        return particle_bridge(step, parameters, history, max(self.lags), rng)
