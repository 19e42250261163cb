"""The second route for priors given by variable, and for t noise.

Each law gets a stand-in of the book's kind. Under those, the posterior is the Gaussian one, or with
t noise the Gibbs sampler's. Its draws are then weighed by the true prior over the stand-in.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, combinations, islice
from typing import Any

import numpy as np

from tszoo.analytic.data.arguments import Array, NoExactPosterior, Parameters, within_memory
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.layout import Layout, Variable
from tszoo.analytic.extended.gibbs import Gibbs
from tszoo.analytic.extended.modes import Mode, combine
from tszoo.analytic.extended.peaks import ByDraws
from tszoo.analytic.extended.sites import EXACT, Sites
from tszoo.analytic.extended.sources import Chained, Reweighted
from tszoo.analytic.extended.target import Target
from tszoo.analytic.families.analysis import Analysis
from tszoo.analytic.families.mixed_prior import MixedPrior, require_fitting
from tszoo.analytic.families.sinusoid.white import UnknownFrequency
from tszoo.analytic.families.tar.analysis import TARAnalysis
from tszoo.analytic.gaussian.conditional import warn_if_overwhelmed
from tszoo.analytic.gaussian.laws import ByVariable, Laws
from tszoo.analytic.gaussian.priors import REFERENCE, Prior, RegimePrior, StandIn
from tszoo.analytic.posterior.simulated import Pool, Simulated, Source
from tszoo.analytic.process.base import Process
from tszoo.analytic.process.noise import StudentNoise

type Gaussian = Callable[[Prior | tuple[Prior, ...], Laws], Analysis[Any]]
"""A family's analysis under a prior, with laws for any parameters of its state."""

ROUNDS = 8


def _agree(mode: Mode, free: Parameters) -> bool:
    """Whether a mode lies within reach of the draws that the data alone give."""
    found, alone = (mode.pool.layout.pack(each) for each in (mode.pool.draws, free))
    return bool((abs(np.median(found, 0) - np.median(alone, 0)) < 4 * alone.std(axis=0)).all())


class Extended(ByDraws):
    """`plain` is the Gaussian analysis whose prior is flat in the variables that have laws."""

    method = "Maximum likelihood, with t noise"

    def __init__(self, data: Data, given: ByVariable, process: Process, gaussian: Gaussian) -> None:
        self.data, self.given, self.process, self._gaussian = data, given, process, gaussian
        self.student = process.noise if isinstance(process.noise, StudentNoise) else None
        self._exact = {name: law for name, law in given.items() if name in EXACT}
        sited = [name for name in given if name not in EXACT]

        def flat(rest: Prior, regime: int) -> StandIn:
            return StandIn(rest, sited, (REFERENCE if "v" in sited else rest).noise)

        self.plain = plain = gaussian(self._each(flat) if sited else given.rest, self._exact)
        nu = Variable("nu") if self.student and self.student.nu is None else None
        layout = Layout([*plain.prior.layout.variables.values(), nu])
        regions = {name: own for name, own in plain.regions.items() if name in layout.variables}
        self.regions, self.why_not_nuts = regions, plain.why_not_nuts
        require_fitting(given, layout, regions)
        self.prior: MixedPrior = MixedPrior(
            layout,
            plain.prior.blocks,
            self._text(layout),
            plain.prior.draw_state,
            given,
            regions,
            plain.prior,
            log_state=plain.prior.log_state,
        )
        self.times = process.times(data)
        if self.student:
            size = len(self.times) * len(layout.labels)
            within_memory("the rows, under t noise,", 50 * size, "use fewer rows or normal noise")
            if len(self.times) < len(layout.labels) - bool(nu) and not self.prior.proper:
                raise ValueError(
                    f"too few points: {len(self.times)} usable rows for {', '.join(layout.labels)}"
                )

    def _each(self, make: Callable[[Prior, int], Prior]) -> Prior | tuple[Prior, ...]:
        """A prior for each regime, if the model has regimes."""
        if isinstance(rest := self.given.rest, tuple):
            return tuple(make(own, regime) for regime, own in enumerate(rest))
        return make(rest, 0)

    def _text(self, layout: Layout) -> str:
        regions, rest = self.plain.regions, self.given.rest
        parts = [
            f"{name} ~ {law!r}" + (f", {regions[name].text}" if name in regions else "")
            for name, law in self.given.items()
        ]
        if others := [name for name in layout.variables if name not in self.given]:
            own = " and ".join(
                dict.fromkeys(map(repr, rest if isinstance(rest, tuple) else [rest]))
            )
            uniform = [
                f"{name} uniform, {regions[name].text}" for name in others if name in regions
            ]
            parts += [f"otherwise {own}", *uniform]
        if self.given.anchor:
            parts.append(f"the errors' root mean square within about {self.given.anchor:.3g}")
        return "; ".join(parts)

    @property
    def nuts_work(self) -> int:
        if isinstance(self.plain, TARAnalysis):
            rows = 0 if self.student else 10 * len(self.times) * len(self.prior.layout.labels)
            return rows + 40 * len(self.plain.splits.candidates[0])
        return 0 if self.student else self.plain.nuts_work

    def _source(self, sites: Sites, rng: np.random.Generator) -> Reweighted:
        analysis, laws = self.plain, dict(self._exact)
        if sites.laws:
            covered = {label.partition("[")[0] for label in self._regression_labels}
            laws |= {name: sites.law(name) for name in sites.laws if name not in covered}
            analysis = self._gaussian(self._each(sites.stand_in), laws)
        return self._under(analysis, laws, rng)

    def _under(self, analysis: Analysis[Any], laws: Laws, rng: np.random.Generator) -> Reweighted:
        if not self.student:
            return Reweighted(analysis, laws, self.prior)
        from tszoo.analytic.extended.family_rows import rows_of  # which loads Numba

        rows = rows_of(analysis, self.times, self.given.anchor)
        target = Target(rows, self.prior.layout, self.student.nu or laws["nu"], len(self.times))
        return Chained(analysis, laws, self.prior, Gibbs(target, rng))

    @cached_property
    def _regression_labels(self) -> list[str]:
        labels = self.prior.layout.labels
        return [labels[j] for own, v, _ in self.prior.blocks for j in (*own, v)]

    def _settle(self, sites: Sites, rng: np.random.Generator) -> list[Mode]:
        """Where they end; and where they began, if they have left a mode behind there."""
        tried: list[Mode] = []
        for _ in range(ROUNDS):
            source, best = self._source(sites, rng), max((m.efficiency for m in tried), default=0)
            wide = replace(sites, precision=sites.precision / 6)
            wider = (
                partial(self._source, wide, rng) if wide.mean.size and not self.student else None
            )
            tried.append(Mode(source, Pool.of(source, self.prior.layout, source.first, rng), wider))
            if tried[-1].efficiency > 0.6 or 0.1 < best > tried[-1].efficiency / 1.2:
                break
            sites = sites.tuned(tried[-1].pool.draws, len(self.times))
        first, last = tried[0], max(tried, key=lambda mode: mode.efficiency)
        return [last] + [first] * (
            first is not last and first.efficiency > 0.05 and first.apart(last)
        )

    def _modes(self, rng: np.random.Generator) -> list[Mode]:
        """A prior at odds with the data can make two: one that it wins, and one that they do.

        So the sites start from the laws, and then from the posterior without them. If those end
        apart, some parameters may side with each: so every choice of them is started too, or if
        they are many, each one against all the others.
        """
        layout, y = self.prior.layout, self.data.y
        noise = min(np.nanvar(y), np.diff(y[np.isfinite(y)]).var()) if len(self.times) > 2 else 0
        sites = Sites.first(self.given, layout, noise or np.inf)
        modes = self._settle(sites, rng)
        if not sites.laws:
            return modes
        try:
            free = self._under(self._gaussian(self.given.rest, self._exact), self._exact, rng)
            draws = free.draw(1024, rng)
        except ValueError:  # the data alone do not determine the coefficients
            return modes
        parts = sites.parts
        modes += self._settle(sites.loosened(list(chain(*parts)), draws), rng)
        if (
            all(mode.efficiency for mode in modes)
            and not any(map(modes[0].apart, modes[1:]))
            and _agree(modes[0], draws)
        ):
            return modes
        for size in range(1, len(parts)) if len(parts) <= 4 else (1, len(parts) - 1):
            for chosen in islice(combinations(parts, size), 8):
                modes += self._settle(sites.loosened(list(chain(*chosen)), draws), rng)
        return modes

    def _solve(self) -> Simulated:
        rng, layout = np.random.default_rng(0), self.prior.layout
        try:
            with np.errstate(all="ignore"):
                source, pool, _ = combine(self._modes(rng), rng)
        except np.linalg.LinAlgError:
            raise NoExactPosterior(
                "there is no exact posterior: the prior is too far from the data for a stand-in to "
                "be found. Is it in the data's units?"
            ) from None
        if isinstance(source, Chained):
            source.gibbs.target.refuse_ties(source.gibbs.chains)
            if pool.worth < 0.1 * pool.weights.size:
                source.gibbs.add_leaps(pool.draws, rng)
                source.draw(source.first, rng)
                pool = Pool.of(source, layout, source.first, rng)
        grown = pool.grown(source, rng)
        if isinstance(source, Chained):  # a chain may only now have found them
            source.gibbs.target.refuse_ties(source.gibbs.chains)
        posterior = self.plain.simulated(self.prior, len(self.times), source, grown)
        posterior.derived = self.plain.derived
        return posterior

    def review(self) -> None:
        if self.why_no_posterior:
            return
        source: Source = self.posterior.source
        if not isinstance(source, Chained):
            assert isinstance(source, Reweighted)
            return source.analysis.review()
        if isinstance(self.plain, UnknownFrequency):
            self.plain.range.warn_if_at_a_bound(self.posterior.marginal("frequency").median())
        gibbs, target = source.gibbs, source.gibbs.target
        default = isinstance(self.plain, TARAnalysis) and isinstance(
            self.plain.priors[0], RegimePrior
        )
        if self.given.keys() - {"nu"} or (self.plain.prior.proper and not default):
            weights = gibbs.draw_weights(np.random.default_rng(0))[:1]
            for part in target.regressions(target.rows.tables(gibbs.chains.states[:1]), weights):
                warn_if_overwhelmed(part)

    def _log_likelihood(self, parameters: Parameters) -> Array:
        law = self.process.one_step(parameters, self.data.y, self.data.x, self.times)
        return law.logpdf(self.data.y[self.times]).sum(axis=1)
