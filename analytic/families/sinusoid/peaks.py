"""The peaks of an unknown frequency's posterior, each with its mass."""

from abc import abstractmethod

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.gaussian.priors import Uniform
from tszoo.analytic.posterior.base import Posterior
from tszoo.analytic.posterior.simulated import Simulated


class Peaks(Posterior):
    """A posterior with an unknown frequency."""

    bounds: Uniform

    @abstractmethod
    def _cells(self) -> tuple[Array, Array, Array, Array]:
        """In order: their centres, half widths and masses, and heights with no false valleys."""

    def _top(self, centres: Array, heights: Array, ends: list[float]) -> float:
        return float(centres[heights.argmax()])

    def peaks(self, min_mass: float = 0.001) -> pd.DataFrame:
        """Each peak of the frequency's density, with its mass, heaviest first."""
        centre, half, weights, height = self._cells()
        falling = np.diff(height) < 0
        valley = np.r_[False, False, falling[:-1] & ~falling[1:]][: len(centre)]
        apart = np.r_[False, np.diff(centre) > 1.5 * (half[1:] + half[:-1])]
        starts = np.r_[0, np.flatnonzero(valley | apart)]
        stops, mass = np.r_[starts[1:], len(centre)], np.add.reduceat(weights, starts)
        found = []
        for i in np.argsort(-mass)[: max(1, int((mass >= min_mass).sum()))]:
            own = np.s_[starts[i] : stops[i]]
            ends = [(centre - half)[own][0], (centre + half)[own][-1]]
            top = self._top(centre[own], height[own], ends)
            found.append([top, 1 / top, mass[i], *ends])
        index = pd.RangeIndex(1, len(found) + 1, name="mode")
        return pd.DataFrame(found, index, ["frequency", "period", "mass", "from", "to"])


class SimulatedFrequency(Simulated, Peaks):
    """Its peaks come from a histogram, and each is placed at its median."""

    cell: float
    """The histogram's width."""

    def _cells(self) -> tuple[Array, Array, Array, Array]:
        width = self.cell
        cells = (self.pool.draws["frequency"] / width).astype(int)
        mass = np.bincount(cells - cells.min(), self.pool.weights.share)
        held, height = np.flatnonzero(mass), np.convolve(mass, [1, 2, 1])[1:-1]
        centre = (cells.min() + held + 0.5) * width
        return centre, np.full(len(held), width / 2), mass[held], height[held]

    def _top(self, centres: Array, heights: Array, ends: list[float]) -> float:
        marginal = self.marginal("frequency")
        return float(marginal.ppf(marginal.cdf(ends).mean()))
