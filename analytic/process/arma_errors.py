"""y[t] = mean[t] + u[t], where u is a stationary ARMA(p, q) process, or white noise."""

from collections.abc import Callable, Iterator

import numpy as np

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import count, subset, vectors
from tszoo.analytic.process import arma
from tszoo.analytic.process.base import Distribution, Process
from tszoo.analytic.process.noise import NORMAL, Normal, ProcessNoise

type Mean = Callable[[Parameters, Array, Array | None], Array]
"""(parameters, times, x) -> the mean at those times, for each draw."""


class ARMAErrors(Process):
    """A `conditional` one covers only the times whose last p values were seen.

    The filter is for normal noise. Under another, only paths and white errors are right.
    """

    def __init__(
        self,
        mean: Mean,
        p: int = 0,
        q: int = 0,
        conditional: bool = False,
        noise: ProcessNoise = NORMAL,
    ) -> None:
        self.mean, self.p, self.q, self.noise = mean, p, q, noise
        self.lags = range(1, p + 1) if conditional else ()
        self.hidden, self.filters = max(p - 1, q), p + q > 0

    @property
    def fitted_lags(self) -> int:
        return self.p + self.q

    def _filtered(
        self, parameters: Parameters, y: Array, x: Array | None, first: int
    ) -> Iterator[tuple[slice, Parameters, arma.Filtered]]:
        """The Kalman filter's output up to the end of y, for a few draws at a time.

        It is right from `first` on: nothing before a long unbroken stretch bears on that.
        """
        needed = arma.memory(vectors(parameters, "phi"), vectors(parameters, "ma")).max()
        seen = np.r_[0, np.isfinite(y[:first]).cumsum()]
        start = int(np.flatnonzero(seen[needed:] - seen[:-needed] == needed).max(initial=0))
        size = max(4_000_000 // (len(y) - start + 8 * self.fitted_lags**2), 1)
        for at in range(0, count(parameters), size):
            part = subset(parameters, draws := np.s_[at : at + size])
            errors = y[start:] - self.mean(part, np.arange(start, len(y)), x)
            yield (
                draws,
                part,
                arma.kalman(vectors(part, "phi"), vectors(part, "ma"), errors.T[:, None]),
            )

    def one_step(
        self, parameters: Parameters, y: Array, x: Array | None, times: Array
    ) -> Distribution:
        sd = np.sqrt(parameters["v"])[:, None]
        if not self.filters:
            return self.noise.about(parameters, self.mean(parameters, times, x), sd)
        errors, variances = np.empty((2, len(sd), len(times)))
        at = times - len(y)
        for draws, _, filtered in self._filtered(parameters, y, x, times[0]):
            errors[draws], variances[draws] = filtered.errors[at, 0].T, filtered.variances[at].T
        return Normal(y[times] - errors, sd * np.sqrt(variances))

    def paths(
        self, parameters: Parameters, history: Array, x: Array | None, shocks: Array
    ) -> Array:
        errors = np.sqrt(parameters["v"])[:, None] * shocks
        if self.filters:
            parts = self._filtered(parameters, history, x, len(history))
            errors = np.vstack(
                [
                    arma.carry_on(vectors(part, "phi"), vectors(part, "ma"), after, errors[draws])
                    for draws, part, after in parts
                ]
            )
        return self.mean(parameters, len(history) + np.arange(errors.shape[1]), x) + errors
