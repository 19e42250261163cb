"""y[t] = mean[t] + u[t], for ARMA errors u that are conditional on their first values.

A time is covered if its last p values were seen. At any other, the shock is taken to be zero.
This needs no filter, so the noise need not be normal.
"""

import numpy as np
from scipy.linalg import lapack

from tszoo.analytic.batches import in_batches
from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import count, subset, vectors
from tszoo.analytic.process import arma
from tszoo.analytic.process.arma_errors import Mean
from tszoo.analytic.process.base import Distribution, Process
from tszoo.analytic.process.noise import ProcessNoise


def innovations(phi: Array, ma: Array, u: Array) -> Array:
    """e = φ(B)u / θ(B), for u of shape (sets or 1, T, columns) with NaN in its gaps.

    θ(B)e = φ(B)u is a banded triangular system, and one such system holds all the sets.
    """
    (sets, p), q, length = phi.shape, ma.shape[1], u.shape[1]
    w = np.full((sets, *u.shape[1:]), np.nan)
    w[:, p:] = u[:, p:]
    for lag in range(1, p + 1):
        w[:, p:] -= phi[:, lag - 1, None, None] * u[:, p - lag : max(length - lag, 0)]
    covered = ~np.isnan(w[..., -1])
    w[~covered] = 0
    if not q or not length:
        return w
    bands = np.zeros((q + 1, sets, length))
    for lag in range(1, q + 1):
        bands[lag, :, :-lag] = ma[:, lag - 1, None] * covered[:, lag:]
    solved, _ = lapack.dtbtrs(bands.reshape(q + 1, -1), w.reshape(sets * length, -1), "L", "N", "U")
    return solved.reshape(w.shape)


class ConditionalErrors(Process):
    filters = True

    def __init__(self, mean: Mean, p: int, q: int, noise: ProcessNoise) -> None:
        self.mean, self.p, self.q, self.noise, self.lags = mean, p, q, noise, range(1, p + 1)

    @property
    def fitted_lags(self) -> int:
        return self.p + self.q

    def _shocks(self, parameters: Parameters, y: Array, x: Array | None, times: Array) -> Array:
        """Those that the data imply at some times. What lies long before has no bearing on them."""
        memory = arma.memory(vectors(parameters, "phi"), vectors(parameters, "ma")).max()
        start, stop = max(times[0] - memory, 0), times[-1] + 1

        def of(draws: Array) -> Array:
            part = subset(parameters, draws)
            u = y[start:stop] - self.mean(part, np.arange(start, stop), x)
            e = innovations(vectors(part, "phi"), vectors(part, "ma"), u[..., None])
            return e[:, times - start, 0]

        size = 2_000_000 // ((stop - start) * (self.q + 1))
        return in_batches(of, np.arange(count(parameters)), size)

    def one_step(
        self, parameters: Parameters, y: Array, x: Array | None, times: Array
    ) -> Distribution:
        mean = y[times] - self._shocks(parameters, y, x, times)
        return self.noise.about(parameters, mean, np.sqrt(parameters["v"])[:, None])

    def paths(
        self, parameters: Parameters, history: Array, x: Array | None, shocks: Array
    ) -> Array:
        last, end, before = (
            self.last(history, x),
            history.shape[-1],
            np.zeros((len(shocks), self.q)),
        )
        if history.ndim == 1 and (times := np.arange(max(end - self.q, 0), end)).size:
            before[:, -len(times) :] = self._shocks(parameters, history, x, times)
        return self._run(parameters, last, before, x, end, shocks)

    def resume(
        self, parameters: Parameters, last: Array, x: Array | None, time: int, shocks: Array
    ) -> Array:
        """It follows a gap, beside which the shocks are zero."""
        return self._run(parameters, last, np.zeros((len(shocks), self.q)), x, time, shocks)

    def _run(
        self,
        parameters: Parameters,
        last: Array,
        before: Array,
        x: Array | None,
        time: int,
        shocks: Array,
    ) -> Array:
        steps, ma = shocks.shape[1], vectors(parameters, "ma")
        mean = self.mean(parameters, np.arange(time - self.p, time + steps), x)
        e = np.hstack([before, np.sqrt(parameters["v"])[:, None] * shocks])
        inputs = e[:, self.q :] + sum(
            ma[:, [j]] * e[:, self.q - j - 1 :][:, :steps] for j in range(self.q)
        )
        errors = arma.autoregress(vectors(parameters, "phi"), last - mean[:, : self.p], inputs)
        return mean[:, self.p :] + errors

    def bridge(
        self, parameters: Parameters, history: Array, x: Array | None, rng: np.random.Generator
    ) -> Array:
        return self._bridge_by_shocks(parameters, history, x, rng)
