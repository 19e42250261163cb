"""A threshold's own prior, over the gaps between sorted values of the threshold variable."""

import numpy as np
from scipy.special import logsumexp

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.gaussian.laws import Law


class GapPrior:
    """The gaps are cut into pieces, so fine that the density is constant on each.

    Masses are summed within a gap and never across gaps, which keeps the digits of a far tail.
    With two thresholds each has a column, and the first must lie below the second.
    """

    def __init__(self, law: Law, edges: Array, cuts: int) -> None:
        even = np.linspace(edges[0], edges[-1], 4096)
        self.knots = np.unique(np.r_[edges, even, law.typical().ravel()].clip(edges[0], edges[-1]))
        middles, widths = (self.knots[1:] + self.knots[:-1]) / 2, np.diff(self.knots)
        self.gap = np.searchsorted(edges, self.knots[:-1], "right") - 1
        values = middles if cuts == 1 else np.column_stack([middles, middles])
        pieces = law.log_density(values).reshape(-1, cuts) + np.log(widths)[:, None]
        self.log_mass = np.full((len(edges) - 1, cuts), -np.inf)
        np.logaddexp.at(self.log_mass, self.gap, pieces)
        self.log_mass = np.maximum(self.log_mass, -1e6)
        shares = np.exp(pieces - self.log_mass[self.gap])
        self.ladder = np.vstack([np.zeros(cuts), shares.cumsum(axis=0)])
        self.first = np.searchsorted(self.gap, np.arange(len(edges)))
        below = self.ladder[:-1, 0] - self.ladder[self.first[self.gap], 0] + shares[:, 0] / 2
        self.in_order = np.bincount(self.gap, below * shares[:, -1], len(edges) - 1)
        """The chance that two thresholds, drawn in one gap, are in order."""

    def log_masses(self, gaps: Array) -> Array:
        """Of each row of gaps, which has one for each threshold."""
        mass = np.take_along_axis(self.log_mass, gaps, axis=0).sum(axis=1)
        same = (np.diff(gaps) == 0).any(axis=1)
        return mass + same * np.log(self.in_order[gaps[:, 0]] + 1e-300)

    def log_shares(self, gaps: Array) -> Array:
        return (masses := self.log_masses(gaps)) - logsumexp(masses)

    def draw(self, gaps: Array, rng: np.random.Generator) -> Array:
        found, todo = np.empty(gaps.shape), np.arange(len(gaps))
        for _ in range(1000):
            for j, ladder in enumerate(self.ladder.T):
                first, stop = self.first[gaps[todo, j]], self.first[gaps[todo, j] + 1]
                piece = np.searchsorted(ladder, rng.uniform(ladder[first], ladder[stop])) - 1
                piece = np.clip(piece, first, stop - 1)
                found[todo, j] = rng.uniform(self.knots[piece], self.knots[piece + 1])
            if not (todo := todo[(np.diff(found[todo]) < 0).any(axis=1)]).size:
                break
        return found
