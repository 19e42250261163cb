"""The peaks of an unknown frequency's posterior, each with its mass."""

from abc import abstractmethod
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy.special import softmax

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.layout import Layout, count, vectors
from tszoo.analytic.families.sinusoid.design import Waves
from tszoo.analytic.families.sinusoid.fourier import OVERSAMPLING
from tszoo.analytic.families.sinusoid.ranges import Range
from tszoo.analytic.marginals.base import Marginal, Peaked
from tszoo.analytic.posterior.base import Posterior, Ratio
from tszoo.analytic.posterior.joint_prior import JointPrior
from tszoo.analytic.posterior.simulated import FromPool, Pool, Simulated, Source


def _period(j: int, parameters: Parameters) -> Array:
    return 1 / vectors(parameters, "frequency")[:, j]


def derived(layout: Layout) -> dict[str, Ratio]:
    """The period of each unknown frequency. Its range bounds it, so no divisor nears zero."""
    return {
        label.replace("frequency", "period"): Ratio(partial(_period, j), lambda at: np.ones(1))
        for j, label in enumerate(layout.labels_of("frequency"))
    }


class Peaks(Posterior):
    """A posterior with unknown frequencies."""

    bounds: Range

    @abstractmethod
    def _cells(self, label: str) -> tuple[Array, Array, Array, Array]:
        """In order: their centres, half widths and masses, and heights with no false valleys."""

    @property
    def frequencies(self) -> list[str]:
        """The labels of those in use, given the most probable number of waves."""
        return self.layout.labels_of("frequency")

    def _top(self, label: str, centres: Array, heights: Array, ends: list[float]) -> float:
        return float(centres[heights.argmax()])

    def peaks(self, min_mass: float = 0.001) -> pd.DataFrame:
        """Each peak of the frequency's density, with its mass, heaviest first.

        Several frequencies each have their own peaks, given the most probable number of waves.
        """
        tables = [self._peaks(label, min_mass) for label in self.frequencies]
        if "frequency" in self.layout.labels:
            return tables[0]
        return pd.concat(tables, keys=range(1, len(tables) + 1), names=["wave"])

    def heaviest(self) -> pd.DataFrame:
        """The first of each frequency's peaks."""
        return pd.concat([self._peaks(label, 1) for label in self.frequencies])

    def in_heaviest(self, draws: Parameters, fewest: int) -> Array:
        """Which draws lie in all those, or in as many of the heaviest as leave enough of them."""
        found = draws.get("waves", np.zeros(count(draws)) + len(self.frequencies)) == len(
            self.frequencies
        )
        modes = self.heaviest().reset_index().sort_values("mass", ascending=False)
        for j, mode in modes.iterrows():
            own = vectors(draws, "frequency")[:, j]
            if (inside := found & (own >= mode["from"]) & (own <= mode["to"])).sum() >= fewest:
                found = inside
        return found

    def _peaks(self, label: str, min_mass: float) -> pd.DataFrame:
        centre, half, weights, height = self._cells(label)
        falling = np.diff(height) < 0
        valley = np.r_[False, False, falling[:-1] & ~falling[1:]][: len(centre)]
        apart = np.r_[False, np.diff(centre) > 1.5 * (half[1:] + half[:-1])]
        starts = np.r_[0, np.flatnonzero(valley | apart)]
        stops, mass = np.r_[starts[1:], len(centre)], np.add.reduceat(weights, starts)
        found = []
        for i in np.argsort(-mass)[: max(1, int((mass >= min_mass).sum()))]:
            own = np.s_[starts[i] : stops[i]]
            ends = [(centre - half)[own][0], (centre + half)[own][-1]]
            top = self._top(label, centre[own], height[own], ends)
            found.append([top, 1 / top, mass[i], *ends])
        index = pd.RangeIndex(1, len(found) + 1, name="mode")
        return pd.DataFrame(found, index, ["frequency", "period", "mass", "from", "to"])


class PooledPeaks(FromPool, Peaks):
    """Its peaks come from a histogram, and each is placed at its median."""

    def set_waves(self, waves: Waves) -> None:
        if waves.range:
            self.bounds, self.derived = waves.range, derived(self.layout)
            self._cell = 1 / (OVERSAMPLING * waves.range.span * waves.harmonics)

    @cached_property
    def likeliest(self) -> int:
        """The most probable number of waves, but for none."""
        if "waves" not in self.layout.variables:
            return len(self.layout.labels_of("frequency"))
        shares = np.bincount(self.pool.draws["waves"], self.pool.weights.share, 2)
        return int(shares[1:].argmax()) + 1

    @property
    def frequencies(self) -> list[str]:
        return self.layout.labels_of("frequency")[: self.likeliest]

    @property
    def why_nuts_fails(self) -> str | None:
        if self.frequencies and self.heaviest()["mass"].min() < 0.99:
            return "the frequency has several modes, and NUTS cannot move between them"
        return None

    @cached_property
    def _several_modes(self) -> bool:
        unsure = bool(self.frequencies) and self.heaviest()["mass"].min() < 0.9999
        return unsure or "waves" in self.labels

    def _marginal(self, label: str) -> Marginal:
        if label in self.layout.labels_of("frequency", "a", "b") and self._several_modes:
            return self.pool.weights.marginal(self.layout.by_label(self.pool.draws)[label], Peaked)
        return super()._marginal(label)

    def _given_likeliest(self, label: str) -> tuple[Array, Array]:
        """A frequency's draws, and their shares."""
        draws = self.pool.draws
        own = draws.get("waves", np.full(count(draws), self.likeliest)) == self.likeliest
        shares = softmax(self.pool.weights.log[own])
        return self.layout.by_label(draws)[label][own][shares > 0], shares[shares > 0]

    def _cells(self, label: str) -> tuple[Array, Array, Array, Array]:
        (values, shares), width = self._given_likeliest(label), self._cell
        cells = (values / width).astype(int)
        mass = np.bincount(cells - cells.min(), shares)
        held, height = np.flatnonzero(mass), np.convolve(mass, [1, 2, 1])[1:-1]
        centre = (cells.min() + held + 0.5) * width
        return centre, np.full(len(held), width / 2), mass[held], height[held]

    def _top(self, label: str, centres: Array, heights: Array, ends: list[float]) -> float:
        values, shares = self._given_likeliest(label)
        own = np.abs(values - np.mean(ends)) <= (0.5 + 1e-6) * np.ptp(ends)
        return float(np.quantile(values[own], 0.5, weights=shares[own], method="inverted_cdf"))


class SimulatedFrequency(Simulated, PooledPeaks):
    def __init__(
        self, prior: JointPrior, data: Data, rows: int, source: Source, pool: Pool, waves: Waves
    ) -> None:
        super().__init__(prior, data, rows, source, pool)
        self.set_waves(waves)
