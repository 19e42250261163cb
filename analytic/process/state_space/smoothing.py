"""The states, looking back. Given the data up to t and the next state, θ[t] is normal:

    θ[t] ~ N(m + B·(θ[t+1] − G·m), H'H)

where m and R'R are the filter's mean and covariance. With E'E = W[t+1], one QR gives B and H:

    [ RG'  R ]     [ A  U ]
    [ E    0 ]  →  [ 0  H ],    B' = A⁻¹U

Averaging over θ[t+1] is the smoother, and drawing it is backward sampling. The filter is run twice,
the second time a stretch at a time from the end, so that only one stretch of roots is ever held.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from tszoo.analytic.batches import in_batches
from tszoo.analytic.data.arguments import Array
from tszoo.analytic.process.differences import COUNTED
from tszoo.analytic.process.state_space import filtering
from tszoo.analytic.process.state_space.filtering import KIND, SIZE, VARIANCE_DISCOUNT, WIDE, V
from tszoo.analytic.process.state_space.lanes import LANES, as_lanes
from tszoo.analytic.process.state_space.problem import NO_TRACE, Problem
from tszoo.analytic.process.state_space.roots import TINY, absorb

MOST_DRAWS = 256


@filtering.compiled
def _backward(trace: Array, evolution: Array) -> Array:
    """B' above H, for each time of the filter's trace but the last."""
    n, past, G = len(evolution), as_lanes(trace), as_lanes(evolution)
    found, height = np.zeros((len(trace) - 1, 2 * n, n, LANES)), trace.shape[1] - 1
    rows, upper = (
        as_lanes(np.zeros((height, 2 * n, LANES))),
        as_lanes(np.zeros((2 * n, 2 * n, LANES))),
    )
    out, heights = as_lanes(found), np.full(2 * n, height)
    for t in range(len(found)):
        for j in range(n):
            for i in range(height):
                if i < n:
                    rows[i, j], rows[i, n + j] = 0.0, past[t, 1 + i, j]
                else:
                    rows[i, j], rows[i, n + j] = past[t + 1, 1 + i, j], 0.0
                for k in range(i, n):
                    rows[i, j] += past[t, 1 + i, k] * G[j, k]
            for i in range(2 * n):
                upper[i, j], upper[i, n + j] = 0.0, 0.0
        absorb(upper, rows, heights)
        for j in range(n):
            for i in range(n - 1, -1, -1):
                left = upper[i, n + j]
                for k in range(i + 1, n):
                    left -= upper[i, k] * out[t, k, j]
                out[t, i, j], out[t, n + i, j] = left / (upper[i, i] + TINY), upper[n + i, n + j]
    return found


class Stretch(NamedTuple):
    """Axes time and draw come first."""

    times: slice
    mean: Array
    root: Array
    back: Array  # B
    spread: Array  # H
    offset: Array  # m − BGm


class Smoother:
    """For some draws of the parameters. Times are the filter's own."""

    def __init__(self, problem: Problem, parameters: Array) -> None:
        system, parameters = problem.system, np.ascontiguousarray(parameters)
        self.system, self.size, self.n = system, len(parameters), len(system.states)
        groups, self.length = range(0, self.size, LANES), len(system.rows)
        self._values = [filtering.values_of(system, parameters, first) for first in groups]
        shared = problem.series(problem.y, 0)
        self._series = [
            problem.series(problem.y, g) if problem.y.ndim > 1 else shared for g in groups
        ]
        self.step = max(200_000 // (self.size * self.n**2), int(self.length**0.5))
        self._checkpoints, scales, starts = [], [], []
        for values, y in zip(self._values, self._series):
            now, saved = filtering.begin(system, values), {}
            out = np.zeros((self.length, 3, LANES))
            for start in range(0, self.length, self.step):
                saved[start] = tuple(each.copy() for each in now)
                stop = min(start + self.step, self.length)
                filtering.run(system, values, now, y, start, stop, out[start:], NO_TRACE)
            self._checkpoints.append(saved)
            scales.append(out[:, 2].copy())
            starts.append(saved[0][1].diagonal().T)
        self.diffuse_sd = self._joined(starts) * (system.states[:, SIZE] > 0)
        self.G = self._joined([filtering.evolution(system, values) for values in self._values])
        self.v, self.kept = self._joined(self._values).T[
            system.places[[V, VARIANCE_DISCOUNT]].astype(int)
        ]
        self.scale = self._joined(scales).T
        """S: the filter's estimate of the factor on every variance."""
        self.rates = np.outer(system.rows[:, KIND] == COUNTED, 1 - self.kept)

    def _joined(self, groups: list[Array]) -> Array:
        """With the lanes of them all as a first axis."""
        return np.moveaxis(np.concatenate(groups, axis=-1), -1, 0)[: self.size]

    def _steps_back(self, start: int, groups: Array) -> Array:
        """For each draw of some groups and each time of a stretch: m, R, B' and H, stacked."""
        n, height, found = self.n, filtering.noise_rows(self.system), []
        stop = min(start + self.step, self.length)
        for g in groups:
            now = tuple(each.copy() for each in self._checkpoints[g][start])
            trace, end = (
                np.zeros((stop + 1 - start, 1 + n + height, n, LANES)),
                min(stop + 1, self.length),
            )
            given = self.system, self._values[g], now, self._series[g]
            filtering.run(*given, start, end, np.zeros((0, 3, LANES)), trace)
            steps = _backward(trace, filtering.evolution(self.system, self._values[g]))
            if stop == self.length:
                steps[-1, :n], steps[-1, n:] = 0, trace[-2, 1 : n + 1]
            found.append(np.moveaxis(np.concatenate([trace[:-1, : n + 1], steps], axis=1), -1, 0))
        return np.concatenate(found)

    def stretches(self) -> Iterator[Stretch]:
        """From the last to the first."""
        groups = np.arange(len(self._values))
        for start in reversed(self._checkpoints[0]):
            found = in_batches(partial(self._steps_back, start), groups, (len(groups) + 1) // 2)
            found = np.ascontiguousarray(found[: self.size].swapaxes(0, 1))
            mean, (root, back, spread) = found[:, :, 0], np.split(found[:, :, 1:], 3, axis=2)
            offset = mean - np.matvec(back.mT, np.matvec(self.G, mean))
            yield Stretch(slice(start, start + len(found)), mean, root, back.mT, spread, offset)

    def precisions(self, smoothed: bool) -> tuple[Array, Array]:
        """The mean and variance of 1/factor, which is gamma with 1/(1 − b) degrees of freedom when
        filtered. Looking back it is b times the next one, plus a gamma with (1 − b) times as many.
        """
        mean, variance = 1 / self.scale, 2 * (1 - self.kept) / self.scale**2
        for t in range(len(mean) - 2, -1, -1) if smoothed and self.rates.any() else ():
            rate = self.rates[t + 1]
            mean[t] = rate * mean[t] + (1 - rate) * mean[t + 1]
            variance[t] = rate * variance[t] + (1 - rate) ** 2 * variance[t + 1]
        return mean, variance

    def moments(self, weights: Callable[[slice], Array], out: Array) -> None:
        """Of some sums of the states. The axes of `out` are: filtered or smoothed; mean or
        variance; time; draw; and sum. A sum that the data leave diffuse has the variance inf.
        """
        factors = []
        for mean, variance in map(self.precisions, (False, True)):
            factors.append((1 / mean / np.maximum(1 - variance / mean**2, 0.1))[..., None, None])
        mean, covariance = np.zeros((self.size, self.n)), np.zeros(self.G.shape)
        for times, filtered, root, back, spread, means in self.stretches():
            covariances = spread.mT @ spread * factors[1][times]
            for t in range(len(means) - 1, -1, -1):
                means[t] += np.matvec(back[t], mean)
                covariances[t] += back[t] @ covariance @ back[t].mT
                mean, covariance = means[t], covariances[t]
            sums = weights(times)[:, None]
            rooted = sums @ root.mT
            variances = np.array(
                [
                    np.vecdot(rooted, rooted) * factors[0][times, :, 0],
                    np.vecdot(sums @ covariances, sums),
                ]
            )
            limit = np.vecdot(sums**2, self.diffuse_sd[:, None] ** 2) / WIDE
            variances[(variances > limit) & (limit > 0)] = np.inf
            out[:, 0, times], out[:, 1, times] = (
                np.matvec(sums, [filtered, means]),
                variances.clip(0),
            )

    def draw(self, paths: int, times: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """For each draw, some joint draws of the states at some times, and of the factor on the
        variances. The axes are time, draw and path.
        """
        states, factors = (
            np.empty((len(times), self.size, paths, self.n)),
            np.ones((len(times), self.size, paths)),
        )
        state, precision = np.zeros((self.size, paths, self.n)), np.ones((self.size, paths))
        place, rates = dict(zip(times.tolist(), range(len(times)))), self.rates[..., None]
        half_df = 0.5 / np.maximum(1 - self.kept, 1e-12)[:, None]
        drifts = (self.kept < 1).any()
        for within, means, _, back, spread, offsets in self.stretches():
            noise = rng.standard_normal((len(means), *state.shape)) @ spread
            for i, t in reversed(list(enumerate(range(within.start, within.stop)))):
                if drifts:
                    rate = rates[t + 1] if t + 1 < len(rates) else 1.0
                    new = rng.standard_gamma(rate * half_df, precision.shape) / half_df
                    precision = (1 - rate) * precision + new / self.scale[t, :, None]
                state = (
                    offsets[i, :, None]
                    + state @ back[i].mT
                    + noise[i] / precision[..., None] ** 0.5
                )
                if t in place:
                    states[place[t]], factors[place[t]] = state, 1 / precision
            if within.start <= times.min():
                break
        return states, factors


def draw_states(
    problem: Problem, parameters: Array, paths: int, times: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """`paths` draws for each row of parameters: the states by draw, time and state, and the factor
    on the variances by draw and time. Both are NaN before the filter starts.
    """
    n, live, size = len(problem.system.states), times >= problem.first, len(parameters) * paths
    states, factors = np.full((size, len(times), n), np.nan), np.full((size, len(times)), np.nan)
    for first in range(0, len(parameters), MOST_DRAWS):
        some = np.s_[first : first + MOST_DRAWS]
        smoother = Smoother(problem.for_draws(some), parameters[some])
        found = smoother.draw(paths, times[live] - problem.first, rng)
        own = np.s_[first * paths : (first + MOST_DRAWS) * paths]
        for table, values in zip((states, factors), found):
            values = values.reshape(live.sum(), -1, *table.shape[2:]).swapaxes(0, 1)
            table[own, live] = values
    if (level := problem.structure.level) is not None:
        slopes = states[..., 1:].sum(axis=-1) if problem.structure.lags else 0
        centres = np.repeat(np.broadcast_to(problem.centre, (len(parameters), 1)), paths, axis=0)
        states[..., level] += centres * (1 - slopes)
    return states, factors


# For Numba's cache, a checksum of the files that it calls: 2401245156
