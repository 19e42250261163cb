"""The modes of a posterior whose prior is at odds with the data, and their masses."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from tszoo.analytic.data.arguments import Array, NoExactPosterior
from tszoo.analytic.data.layout import count
from tszoo.analytic.extended.sources import Blended, Chained, Reweighted
from tszoo.analytic.gaussian.factor import log_det
from tszoo.analytic.posterior.simulated import Pool

NEGLIGIBLE = 10
"""A mode with this much less log mass than another is left out."""
DEFENSIVE = 0.12
"""The share of the draws that come from wider sites, unless the weights are all but equal."""


class Mode(NamedTuple):
    """Where the sites settled from one start."""

    source: Reweighted
    pool: Pool
    wider: Callable[[], Reweighted] | None = None
    """The same under wider sites, which reach the tail that a heavy law can have."""

    @property
    def efficiency(self) -> float:
        return self.pool.weights.size / count(self.pool.draws)

    def _points(self) -> Array:
        return self.pool.layout.pack(self.pool.resample(1000, np.random.default_rng(0)))

    def apart(self, other: Mode) -> bool:
        a, b = self._points(), other._points()
        return bool((abs(a.mean(axis=0) - b.mean(axis=0)) > a.std(axis=0) + b.std(axis=0)).any())

    @property
    def log_mass(self) -> float:
        """Without an evidence, roughly: the mean log density, plus a normal's entropy."""
        source, pool = self.source, self.pool
        if not isinstance(source, Chained):
            return source.log_evidence()[0] + pool.weights.log_mean
        some = pool.resample(32, np.random.default_rng(0))
        packed = np.delete(
            pool.layout.pack(pool.draws), pool.layout.places(pool.layout.discrete), 1
        )
        volume = log_det(np.linalg.qr(packed - packed.mean(axis=0), mode="r"))
        return float(np.mean(source.log_density(some) + source.log_weights(some)) + volume)


def combine(modes: list[Mode], rng: np.random.Generator) -> Mode:
    """The best of those that are one mode, or a blend of several that all matter."""
    if len(modes := [mode for mode in modes if mode.efficiency] or modes[:1]) == 1:
        return _blend(modes, np.ones(1), rng)
    masses = np.array([mode.log_mass for mode in modes])
    kept = np.argsort(-masses)[: (masses > masses.max() - NEGLIGIBLE).sum()]
    first, *others = (modes[j] for j in kept)
    if not any(map(first.apart, others)):
        return _blend([max([first, *others], key=lambda mode: mode.efficiency)], np.ones(1), rng)
    if isinstance(first.source, Chained):
        raise NoExactPosterior(
            "there is no exact posterior: the prior and the data are at odds, and make two "
            "modes between which the Gibbs sampler cannot move"
        )
    return _blend([first, *others], 0.9 * softmax(masses[kept]) + 0.1 / len(kept), rng)


def _blend(modes: list[Mode], masses: Array, rng: np.random.Generator) -> Mode:
    first, parts, shares = modes[0], [mode.source for mode in modes], masses.copy()
    for j, mode in enumerate(modes):
        if mode.wider and 0.05 < mode.efficiency < 0.99:
            with suppress(NoExactPosterior):
                (wider := mode.wider()).log_evidence()
                parts, shares = [*parts, wider], np.r_[shares, DEFENSIVE * masses[j]]
                shares[j] -= shares[-1]
    if len(parts) == 1:
        return first
    source = Blended(first.source.analysis, {}, first.source.prior, parts, shares)
    return Mode(source, Pool.of(source, first.pool.layout, source.first, rng))
