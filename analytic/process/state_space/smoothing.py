"""The states, looking back. Given the data up to t and the next state, θ[t] is normal:

    θ[t] ~ N(m + B·(θ[t+1] − G·m), H'H)

where m and R'R are the filter's mean and covariance. With E'E = W[t+1], one QR gives B and H:

    [ RG'  R ]     [ A  U ]
    [ E    0 ]  →  [ 0  H ],    B' = A⁻¹U

Averaging over θ[t+1] is the smoother, and drawing it is backward sampling. The filter is run twice,
the second time a stretch at a time from the end, so that only one stretch of roots is ever held.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.process.differences import COUNTED
from tszoo.analytic.process.state_space import filtering
from tszoo.analytic.process.state_space.filtering import KIND, SIZE, VARIANCE_DISCOUNT, WIDE, V
from tszoo.analytic.process.state_space.lanes import LANES
from tszoo.analytic.process.state_space.problem import NO_TRACE, Problem


class Stretch(NamedTuple):
    """Axes time and lane come first."""

    times: slice
    mean: Array
    root: Array
    back: Array  # B
    spread: Array  # H


class Smoother:
    """For up to eight draws of the parameters, from `first` on. Times are the filter's own."""

    def __init__(self, problem: Problem, parameters: Array, first: int) -> None:
        self.system = system = problem.system
        self.values = filtering.values_of(system, np.ascontiguousarray(parameters), first)
        self.y, self.n = problem.series(problem.y, first), len(system.states)
        self.G = np.moveaxis(filtering.evolution(system, self.values), -1, 0)
        now, out = filtering.begin(system, self.values), np.zeros((len(self.y), 3, LANES))
        self.diffuse_sd = now[1].diagonal() * (system.states[:, SIZE] > 0)
        self.step, self.checkpoints = max(10_000 // self.n**2, int(len(self.y) ** 0.5)), {}
        for start in range(0, len(self.y), self.step):
            self.checkpoints[start] = tuple(each.copy() for each in now)
            stop = min(start + self.step, len(self.y))
            filtering.run(system, self.values, now, self.y, start, stop, out[start:], NO_TRACE)
        self.scale = out[:, 2]
        """S: the filter's estimate of the factor on every variance."""
        self.v, self.kept = self.values[system.places[[V, VARIANCE_DISCOUNT]].astype(int)]
        self.rates = np.outer(system.rows[:, KIND] == COUNTED, 1 - self.kept)

    def stretches(self) -> Iterator[Stretch]:
        """From the last to the first."""
        n, height = self.n, filtering.noise_rows(self.system)
        for start, saved in reversed(self.checkpoints.items()):
            stop = min(start + self.step, len(self.y))
            now, end = tuple(each.copy() for each in saved), min(stop + 1, len(self.y))
            trace = np.zeros((stop + 1 - start, 1 + n + height, n, LANES))
            filtering.run(
                self.system, self.values, now, self.y, start, end, np.zeros((0, 3, LANES)), trace
            )
            trace = np.moveaxis(trace, -1, 1)
            mean, root = trace[:-1, :, 0], trace[:-1, :, 1 : n + 1]
            table = np.zeros((*mean.shape[:2], 2 * n + height, 2 * n))
            table[..., :n, :n], table[..., :n, n:] = root @ self.G.mT, root
            table[..., n : 2 * n, :n] = 1e-120 * np.eye(n)  # for a state that is known to be zero
            table[..., 2 * n :, :n] = trace[1:, :, n + 1 :]
            table = np.linalg.qr(table, mode="r")
            back, spread = (
                np.linalg.solve(table[..., :n, :n], table[..., :n, n:]).mT,
                table[..., n:, n:],
            )
            if stop == len(self.y):
                back[-1], spread[-1] = 0, root[-1]
            yield Stretch(slice(start, stop), mean, root, back, spread)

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

    def moments(self, weights: Callable[[slice], Array]) -> Array:
        """Of some sums of the states. The axes are: filtered or smoothed; mean or variance; time;
        lane; and sum. The variance is inf where the data leave a sum diffuse.
        """
        factors, found = [], []
        for mean, variance in map(self.precisions, (False, True)):
            factors.append((1 / mean / np.maximum(1 - variance / mean**2, 0.1))[..., None, None])
        mean, covariance = np.zeros((LANES, self.n)), np.zeros((LANES, self.n, self.n))
        for times, filtered, root, back, spread in self.stretches():
            means = filtered - np.matvec(back, np.matvec(self.G, filtered))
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
            found.append(np.stack([np.matvec(sums, [filtered, means]), variances.clip(0)], axis=1))
        return np.concatenate(found[::-1], axis=2)

    def draw(self, paths: int, times: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """For each lane, some joint draws of the states at some times, and of the factor on the
        variances. The axes are time, lane and path.
        """
        states, factors = (
            np.empty((len(times), LANES, paths, self.n)),
            np.ones((len(times), LANES, paths)),
        )
        state, precision = np.zeros((LANES, paths, self.n)), np.ones((LANES, paths))
        place, rates = dict(zip(times.tolist(), range(len(times)))), self.rates[..., None]
        half_df = 0.5 / np.maximum(1 - self.kept, 1e-12)[:, None]
        for within, means, _, back, spread in self.stretches():
            offsets = means - np.matvec(back, np.matvec(self.G, means))
            noise = rng.standard_normal((len(means), *state.shape)) @ spread
            for i, t in reversed(list(enumerate(range(within.start, within.stop)))):
                if (self.kept < 1).any():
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
    for first in range(0, len(parameters), LANES):
        found = Smoother(problem, parameters, first).draw(paths, times[live] - problem.first, rng)
        own = np.s_[first * paths : (first + LANES) * paths]
        for table, values in zip((states, factors), found):
            values = values.reshape(live.sum(), -1, *table.shape[2:]).swapaxes(0, 1)
            table[own, live] = values[: len(table[own])]
    if (level := problem.structure.level) is not None:
        slopes = states[..., 1:].sum(axis=-1) if problem.structure.lags else 0
        centres = np.repeat(np.broadcast_to(problem.centre, (len(parameters), 1)), paths, axis=0)
        states[..., level] += centres * (1 - slopes)
    return states, factors
