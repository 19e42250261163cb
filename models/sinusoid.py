"""Waves in noise."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import Array, Seed, finite, number, vector, warn
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.layout import Layout
from tszoo.analytic.families.analysis import Analysis
from tszoo.analytic.families.sinusoid.evidence import WaveEvidence
from tszoo.analytic.gaussian.priors import Conjugate, Uniform
from tszoo.analytic.process.arma_errors import ARMAErrors
from tszoo.analytic.process.base import Process
from tszoo.analytic.process.cycles import Clock, RedNoise, WaveMean, ar_orders
from tszoo.analytic.process.theory import is_stationary
from tszoo.models import wave_analyses, wave_options
from tszoo.models.columns import complete
from tszoo.models.simulation import length
from tszoo.models.terms import Terms
from tszoo.models.wave_options import WithWaves

if TYPE_CHECKING:
    import pymc as pm

    from tszoo.models.priors import Given


@dataclass(frozen=True, repr=False)
class Sinusoid(WithWaves):
    """y[t] = intercept + Σ a[j]·cos(2πf[j]t) + b[j]·sin(2πf[j]t) + u[t], where u is AR(`ar`) noise.

    `frequency` is in cycles per step: a number, several, or unknown (None, or a `tz.priors.Uniform`
    range). `period` gives the same in steps. `waves` is how many unknown ones there are, or a list
    of candidates. Each brings `harmonics` waves, at its multiples: one number for all, or one each.
    `trend="linear"` and any x add to the right side.

    With an unknown frequency the noise is by default AR(1), since white noise would take any slow
    swing for a cycle; with known ones it is white. `ar=0` with one wave is the book's model.

    The times may be uneven. A step is then a day, or the index's own unit, and t is 0 at the first.
    AR(1) noise then has variance v and the correlation exp(−lag/timescale). The option `timescale`
    is that parameter's prior median: by default, the median step.

    `prior` may be a dict of PyMC distributions, by variable. With `noise="t"`, the one-step errors
    are Student's t, with `nu` degrees of freedom: unknown, unless you give them. With a `transform`
    ("log", a power or "boxcox") the model is for the transformed y.
    """

    frequency: Any = None
    _: KW_ONLY
    period: Any = None
    harmonics: Any = 1
    waves: Any = 1
    ar: Any = None
    intercept: bool = True
    prior: Any = None
    trend: Literal["linear"] | None = None
    noise: Literal["normal", "t"] = "normal"
    nu: float | None = None
    transform: Any = None
    timescale: float | None = None
    takes_measurements: ClassVar[bool] = True

    def declare(
        self, y: Array, x: pd.DataFrame | None, t: Array | None = None, sd: Array | None = None
    ) -> pm.Model:
        import pymc as pm

        from tszoo.models import red_noise
        from tszoo.models.distributions import Jeffreys, Stationary
        from tszoo.models.priors import Priors

        seen, unknown = complete(y), (0,) * self.room * np.max(self.harmonics)
        terms = Terms(len(y), self.frequencies or unknown, self._slope, x, t)
        with pm.Model(coords=terms.coords) as model:
            # The reference prior, p(intercept, a, b, v) ∝ 1/v, unless the model has another.
            prior = Priors(self._laws, self._rest, intercept=self.intercept, **terms.sizes)
            v = prior("v", Jeffreys)
            intercept = prior("intercept", pm.Flat)
            coefficients, columns = terms.declare(prior), np.nan_to_num(terms.columns)
            if not self.frequencies:
                frequency, in_use = self._declare_frequencies(prior.laws)
                angle = 2 * np.pi * terms.times[:, None] * frequency
                waves = [in_use * pm.math.cos(angle), in_use * pm.math.sin(angle)]
                columns = pm.math.concatenate([*waves, np.nan_to_num(terms.others)], axis=1)
                if self._flat_waves and (len(seen) < len(y) or x is not None or t is not None):
                    span = np.ptp(terms.times[seen])
                    span += 1 if t is None else span / (len(seen) - 1)
                    own = pm.math.concatenate(waves, axis=1)[seen]
                    self._declare_estimable(own, terms.others[seen], frequency[0] <= 1 / span)

            phi = timescale = None
            if self.ar and t is None:
                model.add_coord("lag", range(1, self.ar + 1))
                phi = prior.laws.weigh(Stationary("phi", "lag"))
            elif self.ar and self.timescale:
                timescale = prior.laws("timescale", pm.LogNormal, np.log(self.timescale), 2.5)

            f = self._scale()
            mean = intercept + pm.math.dot(columns, coefficients)
            if not self.ar:
                self._observe(y[seen], f, mean[seen], v if sd is None else v + sd[seen] ** 2)
                return model
            u = f(np.nan_to_num(y, nan=1)) - mean  # and each value is given all before it
            if self.ar == 1 and sd is None:
                steps = np.diff(terms.times[seen])
                errors, variances = red_noise.first_order(u[seen], steps, v, phi, timescale)
            else:
                table = red_noise.table_of(y, t, sd)
                found = red_noise.filtered(u, table, v, phi, self.ar, timescale)
                errors, variances = (each[seen] for each in found)
            self._observe(y[seen], f, f(y[seen]) - errors, variances)
        return model

    def _declare_frequencies(self, given: Given) -> tuple[Any, Any]:
        """Every wave's, harmonics included, and 1 for each that is in use."""
        import pymc as pm

        from tszoo.models.distributions import Frequencies

        waves, by_period = self.room, isinstance(self.period, Uniform)
        own = self.period if by_period else self.frequency
        ends = (1 / own.upper, 1 / own.lower) if by_period else (own.lower, own.upper)
        if len(self.counts) > 1:
            waves = pm.Categorical("waves", np.bincount(self.counts) / len(self.counts))
        if self.counts != (1,):
            pm.modelcontext(None).add_coord("cycle", range(1, self.room + 1))
            frequency = Frequencies("frequency", *ends, by_period, self.room, waves, dims="cycle")
        elif by_period:
            frequency = Frequencies("frequency", *ends, by_period, 0, waves)
        else:
            frequency = pm.Uniform("frequency", *ends)
        every = given.weigh(frequency).ravel()[:, None] * np.arange(1, self.harmonics + 1)
        return every.ravel(), np.arange(self.room).repeat(self.harmonics) < waves

    def _declare_estimable(self, waves: Any, others: Array, slowest: Any) -> None:
        """Regular gaps, or a seasonal x, make the columns collinear at some frequencies. A flat
        prior would reward those, so they are ruled out, unless the wave is the `slowest`.
        """
        import pymc as pm

        basis = np.linalg.qr(np.c_[np.ones((len(others), int(self.intercept))), others]).Q
        left = waves - basis @ (basis.T @ waves)
        volume = pm.math.logdet(2 * left.T @ left / len(others)) / 2  # 0 if they are orthogonal
        collinear = (volume < -1.5 * self.harmonics) & ~slowest
        pm.Potential("estimable", pm.math.switch(collinear, -np.inf, 0.0))

    def process(self, t: Array | None = None, sd: Array | None = None) -> Process:
        mean = WaveMean(Clock(t), self.frequencies, int(np.max(self.harmonics)))
        if sd is None and (not self.order or (t is None and self.noise == "normal")):
            return ARMAErrors(mean, ar_orders(self.order), noise=self._noise)
        return RedNoise(mean, self.order, sd, self._noise)

    def resolve(self, data: Data) -> Self:
        model = replace(self, **wave_options.defaults(self, data))
        rest = self._rest or wave_options.default_prior(model, data)
        if isinstance(rest, Conjugate) and self.frequencies and not data.series.uneven:
            rest = rest.matched(Layout(self._trend.variables(data.regressors)).labels)
        return replace(model, prior=self._resolved_prior(rest))

    def smooth(self, declared: pm.Model, y: Array, x: pd.DataFrame | None) -> pm.Model:
        """For a subclass that has no analysis to start from."""
        from tszoo.models.smoothing import start_at_peak

        if not self.redeclared or self.timescale or self.room > 1:
            return declared
        others = Terms(len(y), (), self._slope, x).others
        if others.size:  # or a trend would be the highest peak
            t = complete(y)
            design = np.c_[np.ones(len(y)), others]
            y = y - design @ np.linalg.lstsq(design[t], y[t])[0]
        return start_at_peak(declared, y, self.harmonics, self._laws.get("frequency"))

    def started(self, declared: pm.Model, analysis: Analysis[Any] | None) -> pm.Model:
        from tszoo.models.smoothing import start_at_peaks

        if analysis is None or self.frequencies:
            return declared
        if len(self.counts) > 1:
            warn("pm.sample cannot move well between numbers of waves; give waves= one number")
            return declared
        return start_at_peaks(declared, *wave_analyses.highest_peak(self, analysis))

    def analyse(self, data: Data) -> Analysis[Any]:
        return wave_analyses.analyse(self, data, self.counts)

    def weigh_waves(self, data: Data, analysis: Analysis[Any] | None) -> WaveEvidence:
        """For a resolved model of a known power, with its own analysis if that is at hand."""
        return wave_analyses.evidence(self, data, analysis)

    def simulate(  # type: ignore[override]
        self,
        n: int,
        *,
        seed: Seed,
        a: Any = 0.0,
        b: Any = 0.0,
        v: float = 1.0,
        intercept: float = 0.0,
        frequency: Any = None,
        phi: Any = 0.0,
        nu: float | None = None,
        trend: float = 0.0,
        x: Any = None,
        beta: Any = (),
    ) -> pd.Series:
        """n values, from t = 1. Give `frequency` if the model leaves it unknown."""
        if (frequency is None) != bool(self.frequencies):
            raise ValueError("give the frequency once: to the model, or else to simulate")
        known = self
        if not self.frequencies:
            known = replace(self, frequency=frequency, period=None, waves=1, ar=self.order)
        wave_options.require_below_nyquist(known)
        if np.any(finite("phi", phi)) and not (self.order and is_stationary(phi)):
            raise ValueError(
                f"phi must be stationary, and of the order ar={self.order}, got {phi!r}"
            )
        parameters, x, index = known._term_values(n := length(n), x, intercept, a, b, trend, beta)
        parameters |= {"v": number("v", v, 0)} | self._noise_parameters(nu)
        parameters |= {"phi": vector("phi", phi, self.order)} if np.any(phi) else {}
        process = Sinusoid.process(known if np.any(phi) else replace(known, ar=0))
        return self._one_path(process, parameters, n, seed, None, x, index=index)

    @property
    def equation(self) -> str:
        waves = "sum of a[j]·cos(2·pi·f[j]·t) + b[j]·sin(2·pi·f[j]·t)"
        terms = " + ".join([*(name for name in self._term_names if name != "waves"), waves])
        noise = f"u[t],  u ~ AR({self.order}) with shocks" if self.order else "e[t],  e[t] ~"
        return f"{self._response} = {terms} + {noise} {self._shock()}"
