"""The process of exponential smoothing. Its first states are parameters."""

import numpy as np

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import count, vectors
from tszoo.analytic.process.base import Distribution, Process, gaps
from tszoo.analytic.process.smoothing.parts import Parts


class Smoothing(Process):
    """The columns of x count from their `centres`."""

    filters = True

    def __init__(self, parts: Parts, centres: tuple[float, ...]) -> None:
        self.parts, self.centres, self.state_size = parts, np.array(centres), len(parts.states)

    @property
    def fitted_lags(self) -> int:
        return len(self.parts.smoothed)

    def regression(self, parameters: Parameters, x: Array | None, length: int) -> Array:
        if x is None:
            return np.zeros((1, length))
        return vectors(parameters, "beta") @ np.nan_to_num(x[:length] - self.centres).T

    def filtered(
        self, parameters: Parameters, y: Array, x: Array | None, shocks: Array, kept: int
    ) -> Array:
        """As `each_series` gives it, but the prediction includes x."""
        from tszoo.analytic.process.smoothing.filtering import each_series  # which loads Numba

        seen = np.r_[~gaps(y), np.ones(shocks.shape[1], bool)]
        regression = self.regression(parameters, x, len(seen))
        given = (
            np.nan_to_num(y - regression[:, : y.shape[-1]]),
            parameters["initial"],
            vectors(parameters, "smoothing", "damping"),
            shocks * np.sqrt(parameters["v"])[:, None],
        )
        found = each_series(
            self.parts.steps(seen), *(np.array(a, float, order="C") for a in given), kept
        )
        found[0] += regression[:, kept:]
        return found

    def one_step(
        self, parameters: Parameters, y: Array, x: Array | None, times: Array
    ) -> Distribution:
        none = np.zeros((count(parameters), 0))
        found = self.filtered(parameters, y[..., : times[-1] + 1], x, none, int(times[0]))
        mean, variance = found[::2, :, times - times[0]]
        return self.noise.about(parameters, mean, np.sqrt(variance * parameters["v"][:, None]))

    def paths(
        self, parameters: Parameters, history: Array, x: Array | None, shocks: Array
    ) -> Array:
        return self.filtered(parameters, history, x, shocks, history.shape[-1])[:2].sum(axis=0)

    def effect(self, parameters: Parameters, y: Array, x: Array, other: Array) -> Array:
        return parameters["beta"] @ np.nan_to_num(x - other).T
