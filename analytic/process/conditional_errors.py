"""y[t] = mean[t] + u[t], for ARIMA errors u that are conditional on their first values.

A time is covered if its AR and differenced lags were seen. At any other, the shock is taken to be
zero. This needs no filter, so the noise need not be normal.
"""

import numpy as np

from tszoo.analytic.batches import in_batches
from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import count, subset
from tszoo.analytic.process import arma
from tszoo.analytic.process.arma_errors import AboutMean, Mean
from tszoo.analytic.process.base import Distribution
from tszoo.analytic.process.noise import ProcessNoise
from tszoo.analytic.process.orders import Orders


def innovations(orders: Orders, parameters: Parameters, u: Array) -> Array:
    """e = φ(B)δ(B)u / θ(B), for u of shape (sets or 1, T, columns) with NaN in its gaps."""
    phi, p, length = orders.product(parameters, 1, True), orders.p + orders.d, u.shape[1]
    w = np.full((len(phi), *u.shape[1:]), np.nan)
    w[:, p:] = u[:, p:]
    for lag in orders.lags(1):
        w[:, p:] -= phi[:, lag - 1, None, None] * u[:, p - lag : max(length - lag, 0)]
    covered = ~np.isnan(w[..., -1]).all(axis=0)
    w[:, ~covered] = 0
    if orders.q:
        from tszoo.analytic.process.filtering import unwind

        unwind(np.array(orders.lags(-1)), orders.product(parameters, -1), w, covered)
    return w


class ConditionalErrors(AboutMean):
    def __init__(self, mean: Mean, orders: Orders, noise: ProcessNoise) -> None:
        super().__init__(mean, orders, noise)
        self.lags, self.state_size = orders.lags(1), 1

    def _shocks(self, parameters: Parameters, y: Array, x: Array | None, times: Array) -> Array:
        """Those that the data imply at some times. What lies long before has no bearing on them."""
        start, stop = max(times[0] - self._memory(parameters, times[0]), 0), times[-1] + 1

        def of(draws: Array) -> Array:
            u = self._errors(parameters, y, x, draws, np.arange(start, stop))[..., None]
            return innovations(self.orders, subset(parameters, draws), u)[:, times - start, 0]

        return in_batches(of, np.arange(count(parameters)), 1_000_000 // (stop - start))

    def one_step(
        self, parameters: Parameters, y: Array, x: Array | None, times: Array
    ) -> Distribution:
        mean = y[..., times] - self._shocks(parameters, y, x, times)
        return self.noise.about(parameters, mean, np.sqrt(parameters["v"])[:, None])

    def paths(
        self, parameters: Parameters, history: Array, x: Array | None, shocks: Array
    ) -> Array:
        last, end, q = self.last(history, x), history.shape[-1], self.orders.q
        before = np.zeros((len(shocks), q))
        if (times := np.arange(max(end - q, 0), end)).size:
            before[:, -len(times) :] = self._shocks(parameters, history, x, times)
        return self._run(parameters, last, before, x, end, shocks)

    def resume(
        self, parameters: Parameters, last: Array, x: Array | None, time: int, shocks: Array
    ) -> Array:
        """It follows a gap, beside which the shocks are zero."""
        return self._run(parameters, last, np.zeros((len(shocks), self.orders.q)), x, time, shocks)

    def _run(
        self,
        parameters: Parameters,
        last: Array,
        before: Array,
        x: Array | None,
        time: int,
        shocks: Array,
    ) -> Array:
        orders, steps = self.orders, shocks.shape[1]
        phi, ma = orders.product(parameters, 1, True), orders.product(parameters, -1)
        p, q = phi.shape[1], orders.q
        mean = self.mean(parameters, np.arange(time - p, time + steps), x)
        e = np.hstack([before, np.sqrt(parameters["v"])[:, None] * shocks])
        moving = (ma[:, [lag - 1]] * e[:, q - lag :][:, :steps] for lag in orders.lags(-1))
        return mean[:, p:] + arma.autoregress(phi, last - mean[:, :p], e[:, q:] + sum(moving))

    def bridge(
        self, parameters: Parameters, history: Array, x: Array | None, rng: np.random.Generator
    ) -> Array:
        return self._bridge_by_shocks(parameters, history, x, rng)
