"""y[t] = mean[t] + u[t], where u is white noise or, once differenced, a stationary ARMA process."""

from collections.abc import Callable

import numpy as np

from tszoo.analytic.batches import in_batches
from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.layout import count, subset
from tszoo.analytic.process.base import Distribution, Process, gaps
from tszoo.analytic.process.differences import DRAWN, difference, plan
from tszoo.analytic.process.noise import NORMAL, Normal, ProcessNoise
from tszoo.analytic.process.orders import Orders

type Mean = Callable[[Parameters, Array, Array | None], Array]
"""(parameters, times, x) -> the mean at those times, for each draw."""

WHITE = Orders()


class AboutMean(Process):
    """A process in which x moves only the mean."""

    def __init__(self, mean: Mean, orders: Orders, noise: ProcessNoise) -> None:
        self.mean, self.orders, self.noise, self.filters = mean, orders, noise, bool(orders)
        self.state_size = max(orders.p, orders.q + 1)

    @property
    def fitted_lags(self) -> int:
        return self.orders.size

    def _memory(self, parameters: Parameters, most: int) -> int:
        return int(self.orders.memories(self.orders.product(parameters, -1), most).max())

    def _errors(
        self, parameters: Parameters, y: Array, x: Array | None, draws: Array, times: Array
    ) -> Array:
        values = y[times] if y.ndim == 1 else y[np.ix_(draws, times)]
        return values - self.mean(subset(parameters, draws), times, x)

    def effect(self, parameters: Parameters, y: Array, x: Array, other: Array) -> Array:
        times = np.arange(len(x))
        return self.mean(parameters, times, x) - self.mean(parameters, times, other)


class ARMAErrors(AboutMean):
    """A `conditional` one covers only the times whose last p values were seen.

    The filter is for normal noise. Under another, only paths and white errors are right.
    """

    def __init__(
        self,
        mean: Mean,
        orders: Orders = WHITE,
        conditional: bool = False,
        noise: ProcessNoise = NORMAL,
    ) -> None:
        super().__init__(mean, orders, noise)
        self.lags = range(1, orders.p + 1) if conditional else ()

    def times(self, data: Data) -> Array:
        times = super().times(data)
        if not self.orders.d:
            return times
        return np.intersect1d(
            times, plan(data.series.observed, self.orders.differences).times, True
        )

    def _filtered(
        self, parameters: Parameters, y: Array, x: Array | None, times: Array, shocks: Array
    ) -> Array:
        """The filter's two columns at some times, of which any past the end of y are drawn.

        Nothing before a long unbroken stretch bears on them.
        """
        from tszoo.analytic.process.filtering import each_row

        orders, seen, steps = self.orders, ~gaps(y)[: times[-1] + 1], shocks.shape[1]
        needed, total = self._memory(parameters, times[0]), np.r_[0, seen[: times[0]].cumsum()]
        skip = int(np.flatnonzero(total[needed:] - total[:-needed] == needed).max(initial=0))
        start, guesses, kinds, directions, _ = plan(seen[skip:], orders.differences)
        kinds, rows = np.r_[kinds, np.full(steps, DRAWN)], times - skip - start

        def of(draws: Array) -> Array:
            u = np.nan_to_num(self._errors(parameters, y, x, draws, skip + guesses))
            guess = u[:, -1:] if u.size else np.zeros((len(draws), 1))
            w = difference(np.hstack([u, guess.repeat(steps, 1)]), orders.differences, axis=1)
            w, products = (
                np.ascontiguousarray(w[..., None]),
                orders.products(subset(parameters, draws)),
            )
            out = each_row(*products, orders.delta, w, kinds, directions, shocks[draws])[:, rows]
            out[..., 0] += guess * (steps > 0)
            return out

        size = min(2_000_000 // len(kinds), 20_000_000 // (len(kinds) * self.state_size))
        return in_batches(of, np.arange(count(parameters)), size)

    def one_step(
        self, parameters: Parameters, y: Array, x: Array | None, times: Array
    ) -> Distribution:
        sd = np.sqrt(parameters["v"])[:, None]
        if not self.filters:
            return self.noise.about(parameters, self.mean(parameters, times, x), sd)
        out = self._filtered(parameters, y, x, times, np.zeros((len(sd), 0)))
        return Normal(y[..., times] - out[..., 0], sd * np.sqrt(out[..., 1]))

    def paths(
        self, parameters: Parameters, history: Array, x: Array | None, shocks: Array
    ) -> Array:
        """Each value is drawn from its one-step distribution, and the filter then sees it."""
        errors = np.ascontiguousarray(np.sqrt(parameters["v"])[:, None] * shocks)
        times = history.shape[-1] + np.arange(errors.shape[1])
        if self.filters:
            errors = self._filtered(parameters, history, x, times, errors)[..., 0]
        return self.mean(parameters, times, x) + errors
