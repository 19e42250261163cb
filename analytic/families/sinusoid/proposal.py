"""A proposal for waves of which some are clear, and the rest could be anywhere.

Each of its parts holds a peak's frequencies and the noise near that peak. It draws any further
frequencies, one by one, from the peak's scan of the whole range.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from math import comb, lgamma

import numpy as np
from scipy.special import expit, logsumexp, softmax

from tszoo.analytic.batches import in_batches
from tszoo.analytic.data.arguments import Array
from tszoo.analytic.families.sinusoid.search import HOPELESS, Peak, Scan, Search
from tszoo.analytic.posterior.proposal import Proposal

MOST_PARTS = 64


@dataclass(frozen=True, eq=False)
class Histogram:
    """Of one frequency's coordinate, by cells whose `edges` are shares of its range."""

    edges: Array
    masses: Array

    @classmethod
    def of(cls, scan: Scan) -> Histogram:
        edges = np.r_[0, scan.widths.cumsum()]
        masses = 0.92 * softmax(scan.heights + scan.log_prior) + 0.08 * softmax(scan.log_prior)
        return cls(edges / edges[-1], masses)

    @cached_property
    def _ladder(self) -> Array:
        return np.r_[0, self.masses.cumsum()]

    def transform(self, uniform: Array) -> Array:
        share = np.interp(uniform, self._ladder, self.edges).clip(1e-15, 1 - 1e-15)
        return np.log(share / (1 - share))

    def _cells(self, u: Array) -> Array:
        return np.searchsorted(self.edges[1:-1], expit(u))

    def log_density(self, u: Array) -> Array:
        at, share = self._cells(u), expit(u)
        return np.log(self.masses[at] / (self.edges[at + 1] - self.edges[at]) * share * expit(-u))

    def adapted(self, u: Array, weights: Array) -> Histogram:
        """Raised wherever the points show clearly more mass than it has."""
        weights = np.repeat(weights / weights.sum() / u.shape[1], u.shape[1])
        seen = np.bincount(self._cells(u.ravel()), weights, len(self.masses))
        seen = np.convolve(seen, [0.25, 0.5, 0.25], "same") - 2 * weights @ weights
        masses = np.maximum(self.masses, seen)
        return replace(self, masses=masses / masses.sum())


@dataclass(frozen=True, eq=False)
class Part:
    share: float
    held: int
    """How many of the frequencies are `near`."""
    near: Proposal
    rest: Histogram | None


def _near(peak: Peak, search: Search) -> Proposal:
    """A timescale may be all but zero, and so may v beside known errors: each has a long shelf."""
    near, shelves = (
        Proposal(np.ones(1), peak.centre[None], peak.root[None]),
        np.zeros(len(peak.centre)),
    )
    shelves[-1] = search.design.data.series.sd is not None
    shelves[-2:-1] = bool(search.states.timescale)
    for shelf in np.diag(shelves)[shelves > 0]:
        root = np.linalg.qr(np.vstack([peak.root.T, 2 * shelf]), mode="r").T
        near = near.mixed(Proposal(np.ones(1), (peak.centre - 2 * shelf)[None], root[None]), 0.08)
    return near


@dataclass(frozen=True, eq=False)
class WaveProposal:
    """For k frequencies, in order. A draw whose held ones are out of order is lost, as NaN."""

    k: int
    parts: list[Part]
    log_mass: float
    """A first estimate of the posterior's."""

    @classmethod
    def of(cls, search: Search, waves: int) -> WaveProposal:
        states, found = search.states, []
        k = states.unknown(waves)
        full = search.peaks(waves)
        for peak in [*full, *(peak for m in range(k) for peak in search.peaks(m) if peak.scan)]:
            mass, free = peak.log_mass, waves - peak.waves
            if free and peak.scan:  # a clear wave is there for only one of the others to find
                mass += peak.scan.log_total() + (free - 1) * peak.scan.log_total(cap=0)
                mass += np.log(comb(waves, free))
            found.append((mass, peak))
        found.sort(key=lambda each: -each[0])
        found = [each for each in found[:MOST_PARTS] if each[0] >= found[0][0] - HOPELESS]
        masses = np.array([mass for mass, _ in found])
        parts = []
        for share, (_, peak) in zip((softmax(masses) + softmax(masses / 3)) / 2, found):
            near = _near(peak, search)
            rest = Histogram.of(peak.scan) if peak.scan and peak.waves < waves else None
            parts.append(Part(share, states.unknown(peak.waves), near, rest))
        return cls(k, parts, float(logsumexp(masses)))

    @property
    def dims(self) -> int:
        return self.k + self.parts[0].near.dims - self.parts[0].held

    def transform(self, uniform: Array) -> Array:
        ladder = np.r_[0, np.cumsum([part.share for part in self.parts])]
        chosen = np.searchsorted(ladder[1:-1], uniform[:, 0] * ladder[-1])
        points = np.empty((len(uniform), self.dims))
        for j in np.unique(chosen):
            part, own = self.parts[j], uniform[chosen == j]
            own[:, 0] = (own[:, 0] * ladder[-1] - ladder[j]) / part.share
            free = self.k - part.held
            near = part.near.transform(np.delete(own, np.s_[2 : 2 + free], axis=1))
            near[(np.diff(near[:, : part.held]) <= 0).any(axis=1)] = np.nan
            rest = part.rest.transform(own[:, 2 : 2 + free]) if part.rest else near[:, :0]
            points[chosen == j] = np.c_[
                np.sort(np.c_[rest, near[:, : part.held]]), near[:, part.held :]
            ]
        return points

    def _ways(self, part: Part) -> Iterator[tuple[list[int], list[int]]]:
        """In which it could have made a point: the coordinates that are near, and the rest."""
        for held in combinations(range(self.k), part.held):
            yield [*held, *range(self.k, self.dims)], [j for j in range(self.k) if j not in held]

    def _terms(self, points: Array) -> Array:
        """The log density by each way of each part."""
        terms = []
        for part in self.parts:
            each = part.rest.log_density(points[:, : self.k]) if part.rest else points[:, :0]
            constant = np.log(part.share) + lgamma(self.k - part.held + 1)
            for near, rest in self._ways(part):
                terms.append(
                    constant + part.near.log_density(points[:, near]) + each[:, rest].sum(1)
                )
        return np.array(terms)

    def log_density(self, points: Array) -> Array:
        def evaluate(some: Array) -> Array:
            with np.errstate(all="ignore"):
                return logsumexp(self._terms(np.nan_to_num(some)), axis=0)

        return in_batches(evaluate, points, 2048)

    def adapted(
        self, points: Array, shares: Array, start: WaveProposal, rng: np.random.Generator
    ) -> WaveProposal:
        """A step of EM: each point is given to one way of one part, which is fitted to its own."""
        with np.errstate(all="ignore"):
            terms = self._terms(points)
        chosen, way, parts = (terms + rng.gumbel(size=terms.shape)).argmax(axis=0), 0, []
        for part, first in zip(self.parts, start.parts):
            own = []
            for near, rest in self._ways(part):
                mine, way = chosen == way, way + 1
                own.append((points[mine][:, near], points[mine][:, rest], shares[mine]))
            near_points, rest_points, weights = map(np.concatenate, zip(*own))
            new = replace(part, share=0.9 * weights.sum() + 0.1 * first.share)
            if weights.sum() ** 2 > 10 * part.near.dims * (weights @ weights):
                fitted = Proposal.fitted(near_points, weights / weights.sum(), rng, 0.03)
                new = replace(new, near=fitted.mixed(first.near, 0.2))
            if part.rest and weights.size:
                new = replace(new, rest=part.rest.adapted(rest_points, weights))
            parts.append(new)
        return replace(self, parts=parts)

    def without_v(self) -> WaveProposal:
        """For all the coordinates but the last."""

        def shorter(near: Proposal) -> Proposal:
            return Proposal(near.shares, near.centres[:, :-1], near.factors[:, :-1, :-1])

        return replace(self, parts=[replace(part, near=shorter(part.near)) for part in self.parts])
