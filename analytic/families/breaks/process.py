"""A series whose regression changes at given times, and may change again."""

from functools import partial

import numpy as np

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.families.breaks.prior import EachSegment
from tszoo.analytic.families.breaks.terms import Terms
from tszoo.analytic.process.base import Distribution, Process


def _segments(start: Array, times: Array) -> Array:
    """For each draw, the number from 0 of the segment at each of some increasing times."""
    begun, (draw, later) = np.zeros((len(start), len(times) + 1), int), np.nonzero(start)
    np.add.at(begun, (draw, np.searchsorted(times, start[draw, later])), 1)
    return begun[:, :-1].cumsum(axis=1)


def _at(segments: Array, values: Array) -> Array:
    """One parameter at each time, from its value in each segment or the one that they share."""
    return values if values.shape[1] == 1 else np.take_along_axis(values, segments, axis=1)


class BreakProcess(Process):
    """New segments come from the `prior`, which only a forecast needs."""

    heavy = jumps = True

    def __init__(self, terms: Terms, prior: EachSegment | None = None) -> None:
        self.terms, self.prior, self.lags = terms, prior, terms.lags
        self.drifts = bool(terms.lags) and terms.varies("phi")

    def _law(
        self, parameters: Parameters, design: list[Array], times: Array
    ) -> tuple[Array, Array]:
        """The mean and sd at each time."""
        start, beta, v = self.terms.split(parameters)
        at = partial(_at, segments := _segments(start, times))
        terms = (at(own) * column for own, column in zip(np.moveaxis(beta, -1, 0), design))
        return sum(terms, np.zeros(segments.shape)), at(np.sqrt(v))

    def one_step(
        self, parameters: Parameters, y: Array, x: Array | None, times: Array
    ) -> Distribution:
        return self.noise.about(
            parameters, *self._law(parameters, self.terms.columns(y, x, times), times)
        )

    def paths(
        self, parameters: Parameters, history: Array, x: Array | None, shocks: Array
    ) -> Array:
        return self.resume(parameters, self.last(history, x), x, history.shape[-1], shocks)

    def resume(
        self, parameters: Parameters, last: Array, x: Array | None, time: int, shocks: Array
    ) -> Array:
        times, reach = time + np.arange(shocks.shape[1]), max(self.lags, default=0)
        without_lags = self.terms.columns(np.zeros(times[-1] + 1), x, times)
        mean, sd = self._law(parameters, without_lags, times)
        y = np.hstack([np.broadcast_to(last, (len(shocks), reach)), mean + sd * shocks])
        if self.lags:
            phi = parameters["phi"].reshape(len(y), -1, len(self.lags))
            segments = _segments(self.terms.split(parameters)[0], times) * (phi.shape[1] > 1)
            for t, own in enumerate(segments.T, reach):
                y[:, t] += np.vecdot(phi[np.arange(len(y)), own], y[:, t - np.array(self.lags)])
        return y[:, reach:]

    def bridge(
        self, parameters: Parameters, history: Array, x: Array | None, rng: np.random.Generator
    ) -> Array:
        return self._bridge_by_shocks(parameters, history, x, rng)

    def with_future(
        self, parameters: Parameters, times: range, rng: np.random.Generator
    ) -> Parameters:
        """Each of the times starts a segment with the chance `rate`. A draw's unused segments are
        from the prior already, so they serve first.

        A default prior that had to be widened says little of where a segment lies. A new one is
        then as far from the last as the first prior would put it from its centre.
        """
        assert self.prior is not None
        start, beta, v = self.terms.split(parameters)
        new = rng.random((len(start), len(times))) < parameters["rate"][:, None]
        if not (more := int(new.sum(axis=1).max())):
            return parameters
        every = np.hstack(
            [np.where(start > 0, start, times.stop), np.where(new, times, times.stop)]
        )
        start = np.sort(every, axis=1)[:, : start.shape[1] + more] % times.stop
        own_v = self.terms.varies("v")
        extra, extra_v = self.prior.draw((len(start), more), rng, None if own_v else v)
        beta = np.hstack([beta, extra]) if self.terms.varies("beta") else beta
        if self.prior.worth < 1:
            coming = np.pad(start >= times.start, [(0, 0), (1, 0)])[..., None]
            last = beta[np.arange(len(beta)), ((start > 0) & (start < times.start)).sum(axis=1)]
            away = (beta - self.prior.regression.mean) * self.prior.worth**0.5
            beta = np.where(coming, last[:, None] + away, beta)
        return parameters | self.terms.joined(start, beta, np.hstack([v, extra_v]) if own_v else v)
