"""Find the posterior's peaks by adding one wave at a time, and keeping the best few."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.special import logsumexp

from tszoo.analytic.classical.climb import ascend, covariance_root
from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.lags import with_ones
from tszoo.analytic.families.sinusoid.fourier import OVERSAMPLING, FourierSums, Lattice
from tszoo.analytic.families.sinusoid.target import Target
from tszoo.analytic.gaussian.factor import LOG_2PI
from tszoo.analytic.process import red_filter
from tszoo.analytic.process.cycles import noises

HOPELESS = 14
"""A peak with so much less log mass than the best is dropped."""
MOST_PEAKS, MOST_BRANCHES = 48, 12
_WALL = -1e30
CLEAR = 8
"""The height, over that of no wave, from which a peak is too narrow for a scan's cells."""


@dataclass(frozen=True, eq=False)
class Scan:
    """Roughly the Bayes factor of one more wave, in each of some cells, and the prior's mass."""

    centres: Array
    widths: Array
    heights: Array
    log_prior: Array

    def log_total(self, cap: float = np.inf) -> float:
        return float(logsumexp(np.minimum(self.heights + self.log_prior, cap)))

    def tops(self) -> Array:
        """Those worth a climb: the best two, any clear ones, and all a strong one's aliases."""
        height = np.pad(
            self.heights + self.log_prior - self.log_prior.max(), 1, constant_values=-np.inf
        )
        at = np.flatnonzero((height[1:-1] > height[:-2]) & (height[1:-1] >= height[2:]))
        at = at[np.argsort(-height[1:-1][at])[:MOST_PEAKS]]
        found, rank = height[1:-1][at], np.arange(len(at))
        share = np.where(rank < 6, 0.5, 0.85)
        return self.centres[at[(rank < 2) | (found > np.maximum(CLEAR, share * found[0]))]]


@dataclass(eq=False)
class Peak:
    """Of the posterior with some number of waves: Laplace's approximation there, in u."""

    waves: int
    centre: Array
    root: Array
    log_mass: float
    scan: Scan | None = None


class Search:
    def __init__(self, target: Target) -> None:
        self.target, self.states, self.design = target, target.states, target.design
        self.n, self.range = len(self.design.y), self.design.waves.range
        self._levels: list[list[Peak]] = []

    def peaks(self, waves: int) -> list[Peak]:
        """The heaviest first."""
        if not self.range:
            return self.climb(self._start(waves)[None], waves)
        while len(self._levels) <= waves:
            starts = [self._start(0)] if not self._levels else self._next(self._levels[-1])
            self._levels.append(self.climb(np.array(starts), len(self._levels)))
        return self._levels[waves]

    def _residuals(self, state: Parameters, waves: int) -> Array:
        design, beta = self.design, self.target.given(state, waves).factor.coefficients[0]
        frequencies = self.target.regressions.frequencies(state, waves)[0]
        used = design.places(len(frequencies))[1]
        columns = design.columns(np.pad(frequencies, (0, design.waves.size - len(frequencies))))
        beta = beta * np.isin(np.arange(len(beta)), used)
        return design.y - with_ones(columns, design.intercept, self.n) @ beta

    def _white(self, variance: float) -> Array:
        """The coordinates of noise that has hardly any memory."""
        timescale = self.states.timescale
        memory = [np.log(timescale / 20)] if timescale else np.zeros(self.states.order)
        known = self.target.regressions.rows[:, red_filter.KNOWN].mean()
        v = self.target.prior.noise.peak(np.array(self.n * variance), np.array(self.n))
        return np.r_[memory, np.log(v + 0.01 * known + 1e-300)]

    def _start(self, waves: int) -> Array:
        return self._white(float(self.design.basis.sse / self.n))

    @cached_property
    def _grid(self) -> tuple[Lattice, Array, Array, Array]:
        assert self.range is not None
        fine = self.range.upper * self.range.span * self.design.waves.harmonics < 200_000
        lattice = Lattice.of(self.design.t, self.design.even, OVERSAMPLING * (1 + fine))
        centres, widths = self.range.cells(lattice.step / self.design.waves.harmonics)
        return lattice, centres, widths, self.states.log_frequency(centres) + np.log(widths)

    def _scan(self, state: Parameters, residuals: Array) -> Scan:
        """If the rest held still, each of a new wave's two coefficients would have the Bayes factor
        exp(score²/2P)/√(A²P), where A is its prior sd and P is its information plus 1/A².
        """
        (lattice, centres, widths, log_prior), waves = self._grid, self.design.waves
        regressions, amplitude = self.target.regressions, self.target.amplitude(state["v"][0])
        scores = red_filter.solve(noises(state)[0], regressions.rows, residuals)
        sums, heights = FourierSums(lattice, scores, waves.highest), np.zeros(len(centres))
        ends = centres[0], waves.highest
        knots = np.union1d(np.geomspace(*ends, 24), np.linspace(*ends, 16 + 16 * regressions.order))
        information = np.log(regressions.information(state, knots) + amplitude**-2)
        for h in range(1, waves.harmonics + 1):
            log_precision = np.interp(h * centres, knots, information)
            heights += np.abs(sums.centred(h * centres)) ** 2 / 2 * np.exp(-log_precision)
            heights -= log_precision + 2 * np.log(amplitude)
        return Scan(centres, widths, heights, log_prior)

    def _next(self, peaks: list[Peak]) -> list[Array]:
        """Where to climb from with one more wave: the tops of a scan, and each wave split in two.

        Red noise can soak up a missing wave, so the residuals are scanned as white noise too.
        """
        assert self.range is not None
        starts, gap = [], 0.2 / self.range.span
        for peak in peaks[:MOST_BRANCHES]:
            state = self.states.named(peak.centre[None], k := peak.waves)
            own, noise = state["frequency"][0], peak.centre[k:]
            residuals = self._residuals(state, k)
            peak.scan = self._scan(state, residuals)
            tried = [(np.r_[own, top], noise) for top in peak.scan.tops()]
            tried += [
                (np.r_[np.delete(own, j), f - gap, f + gap], noise) for j, f in enumerate(own)
            ]
            if self.states.order:
                white = self._white(residuals.var())
                tops = self._scan(self.states.named(white[None], 0), residuals).tops()
                tried += [(np.r_[own, top], white) for top in tops[:3]]
            edge = 0.01 * min(gap, self.range.width)
            for frequencies, noise in tried:
                inside = np.sort(frequencies).clip(self.range.lower + edge, self.range.upper - edge)
                starts.append(
                    np.r_[self.states.logits(inside + edge / 9 * np.linspace(-1, 1, k + 1)), noise]
                )
        return starts

    def summits(
        self, function: Callable[[Array], Array], starts: Array, waves: int, enough: float
    ) -> list[tuple[float, Array, Array]]:
        """For a function of u: the height, place and spread of each distinct peak that is reached.

        It is climbed with frequencies in cycles over the span, in which all peaks are alike.
        """
        k, own = self.states.unknown(waves), self.range
        scale = max(own.span, 1 / own.width) if own else 1

        def to_u(x: Array) -> Array:
            """Sorted, so that two waves can pass each other."""
            with np.errstate(all="ignore"):
                return np.c_[self.states.logits(np.sort(x[:, :k]) / scale), x[:, k:]] if k else x

        def height(x: Array) -> Array:
            return np.fmax(function(to_u(x)), _WALL)

        x = starts.copy()
        x[:, :k] = scale * self.states.named(starts, waves).get("frequency", x[:, :0])
        found: list[tuple[float, Array, Array]] = []
        for top, at in (tops := ascend(height, x, self.n, enough)):
            if top < tops[0][0] - 2 * HOPELESS or len(found) == MOST_PEAKS:
                break
            at[:k].sort()
            if all(_distance(at, *each[1:]) > 1.5 for each in found):
                top, at, root = _polish(height, top, at, self.n, enough)
                if all(_distance(at, *each[1:]) > 1.5 for each in found):
                    found.append((top, at, root))
        peaks = []
        for top, at, root in found:
            u = to_u(at[None])[0]
            root[:k] /= scale * np.exp(self.states.log_slopes(u[:k, None]))
            peaks.append((top, u, root))
        return sorted(peaks, key=lambda peak: -peak[0])

    def climb(self, starts: Array, waves: int) -> list[Peak]:
        peaks = []
        for top, u, root in self.summits(
            partial(self.target.log_joint, waves=waves), starts, waves, 0.003
        ):
            root = root / np.maximum(np.linalg.norm(root, axis=1, keepdims=True) / 2, 1)
            lower = np.linalg.qr(root.T, mode="r").T
            volume = np.log(np.abs(lower.diagonal())).sum() + len(u) / 2 * LOG_2PI
            peaks.append(Peak(waves, u, lower, top + volume))
        peaks.sort(key=lambda peak: -peak.log_mass)
        return [peak for peak in peaks if peak.log_mass >= peaks[0].log_mass - HOPELESS]


def _distance(at: Array, centre: Array, root: Array) -> float:
    return float(np.linalg.norm(np.linalg.solve(root, at - centre)))


def _polish(
    height: Callable[[Array], Array], top: float, at: Array, n: int, enough: float
) -> tuple[float, Array, Array]:
    """With almost no noise, a peak is far narrower than a climb expects: go on at its own scale."""
    d, units = len(at), np.full(len(at), n**-0.5)
    for _ in range(8):
        moves = 0.1 * np.diag(units)
        sides = height(np.vstack([at + moves, at - moves])).reshape(2, d)
        drops = np.where((sides > _WALL).all(axis=0), 2 * top - sides.sum(axis=0), 0.01)
        sds = 0.1 * units / np.sqrt(np.clip(drops, 1e-4, 1e6))
        if (sds > units / 20).all():
            break
        units = np.minimum(units, sds)
        moved = partial(lambda at, units, z: height(at + z * units), at, units * n**0.5)
        top, z = ascend(moved, np.zeros((1, d)), n, enough)[0]
        at = at + z * units * n**0.5
    sizes = np.minimum(np.maximum(sds, units / 20), 1)

    def near(z: Array) -> Array:
        """A bound of the prior is no sign of a narrow peak."""
        return np.maximum(height(at + 3 * z * sizes), top - 0.1)

    root = covariance_root(near, np.zeros(d), np.full(d, 0.03))
    return top, at, 3 * sizes[:, None] * root
