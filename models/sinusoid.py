"""The sinusoid in white noise."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import Array, Seed, number, whole
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.layout import Layout
from tszoo.analytic.families.analysis import Analysis, GaussianAnalysis
from tszoo.analytic.families.regression import white_errors
from tszoo.analytic.families.sinusoid.white import UnknownFrequency, default_range, range_under
from tszoo.analytic.gaussian.laws import Laws
from tszoo.analytic.gaussian.priors import Conjugate, Reference, Uniform
from tszoo.analytic.process.arma_errors import ARMAErrors
from tszoo.analytic.process.base import Process
from tszoo.analytic.process.waves import as_numbers, with_harmonics
from tszoo.models.columns import complete
from tszoo.models.simulation import length
from tszoo.models.terms import Terms, WithTerms

if TYPE_CHECKING:
    import pymc as pm


MAX_UNKNOWN_HARMONICS = 20


@dataclass(frozen=True, repr=False)
class Sinusoid(WithTerms):
    """y[t] = intercept + Σ a[j]·cos(2πf[j]t) + b[j]·sin(2πf[j]t) + e[t], for t = 1..T.

    `frequency` is in cycles per step: a number, several, or unknown (None, or a
    `tz.priors.Uniform` range). `period` gives known ones in steps instead. Each brings
    `harmonics` waves, at its multiples: one number for all, or one each. `trend="linear"` and any x
    add to the right side. The default prior is the reference one.

    `prior` may be a dict of PyMC distributions, by variable. With `noise="t"`, e[t] is Student's t
    with squared scale v, and `nu` degrees of freedom: unknown, unless you give them. With a
    `transform` ("log", a power or "boxcox") the model is for the transformed y.
    """

    frequency: Any = None
    _: KW_ONLY
    period: Any = None
    harmonics: Any = 1
    intercept: bool = True
    prior: Any = None
    trend: Literal["linear"] | None = None
    noise: Literal["normal", "t"] = "normal"
    nu: float | None = None
    transform: Any = None

    def declare(self, y: Array, x: pd.DataFrame | None) -> pm.Model:
        import pymc as pm

        from tszoo.models.distributions import Jeffreys
        from tszoo.models.priors import Priors

        terms = Terms(len(y), self.frequencies or (0,) * self.harmonics, self._slope, x)
        with pm.Model(coords=terms.coords) as model:
            # The reference prior, p(intercept, a, b, v) ∝ 1/v, unless the user gave another.
            prior = Priors(self._laws, self._rest, intercept=self.intercept, **terms.sizes)
            v = prior("v", Jeffreys)
            intercept = prior("intercept", pm.Flat)
            coefficients, t = terms.declare(prior), complete(y)
            columns = terms.columns[t]
            if not self.frequencies:
                frequency = pm.Uniform("frequency", self.frequency.lower, self.frequency.upper)
                frequencies = prior.laws.weigh(frequency) * np.arange(1, self.harmonics + 1)
                angle = 2 * np.pi * (t[:, None] + 1) * frequencies
                waves = pm.math.concatenate([pm.math.cos(angle), pm.math.sin(angle)], axis=1)
                columns = pm.math.concatenate([waves, terms.others[t]], axis=1)
            self._observe(y[t], self._scale(), intercept + pm.math.dot(columns, coefficients), v)

            flat = not prior.given and not self._laws.keys() >= {"a", "b"}
            if not self.frequencies and flat and (len(t) < len(y) or x is not None):
                # Regular gaps, or a seasonal x, make the columns collinear at some frequencies. A
                # flat prior would reward those, so they are ruled out. Waves that the other columns
                # do not explain at all give `volume` = 0.
                others = np.linalg.qr(
                    np.c_[np.ones((len(t), int(self.intercept))), terms.others[t]]
                ).Q
                left = waves - others @ (others.T @ waves)
                volume = pm.math.logdet(2 * left.T @ left / len(t)) / 2
                collinear = (volume < -1.5 * self.harmonics) & (frequency > 1 / (np.ptp(t) + 1))
                pm.Potential("estimable", pm.math.switch(collinear, -np.inf, 0.0))
        return model

    def process(self) -> Process:
        mean = self._trend if self.frequencies else self._trend.with_unknown_wave
        return ARMAErrors(mean, noise=self._noise)

    def resolve(self, data: Data) -> Self:
        open_range = self.frequency is None and self.period is None
        frequency = default_range(data, self.harmonics) if open_range else self.frequency
        if isinstance(frequency, Uniform) and (law := self._laws.get("frequency")):
            frequency = range_under(law, frequency, self.harmonics, open_range)
        rest, labels = (
            self._rest or Reference(),
            Layout(self._trend.variables(data.regressors)).labels,
        )
        rest = rest.matched(labels) if isinstance(rest, Conjugate) and self.frequencies else rest
        return replace(self, frequency=frequency, prior=self._resolved_prior(rest))

    def smooth(self, declared: pm.Model, y: Array, x: pd.DataFrame | None) -> pm.Model:
        from tszoo.models.smoothing import start_at_peak

        others = Terms(len(y), (), self._slope, x).others
        if others.size:  # or a trend would be the highest peak
            t = complete(y)
            design = np.c_[np.ones(len(y)), others]
            y = y - design @ np.linalg.lstsq(design[t], y[t])[0]
        return start_at_peak(declared, y, self.harmonics, self._laws.get("frequency"))

    def analyse(self, data: Data) -> Analysis[Any]:
        def gaussian(prior: Any, laws: Laws) -> GaussianAnalysis[Any]:
            if self.frequencies:
                return white_errors(data, self._trend, prior)
            return UnknownFrequency(data, self.frequency, self.harmonics, self._trend, prior, laws)

        return self._analysis(data, gaussian)

    def __post_init__(self) -> None:
        if self.period is not None and self.frequency is not None:
            raise ValueError("give frequency or period, not both")
        if not isinstance(self.frequency, Uniform | None):
            self._set(frequency=as_numbers("frequency", self.frequency))
        self._check_terms()
        if self.frequencies:
            return
        self._set(harmonics=whole("harmonics", self.harmonics, 1, MAX_UNKNOWN_HARMONICS))
        bounds, highest = self.frequency, 0.5 / self.harmonics
        if isinstance(bounds, Uniform) and (bounds.lower < 0 or bounds.upper > highest):
            raise ValueError(
                f"the frequency's range must lie within 0 to {highest:g}, got {bounds}"
            )

    @property
    def frequencies(self) -> tuple[float, ...]:
        """Every wave's, harmonics included; none if the frequency is unknown."""
        known = self.frequency if self.period is None else np.divide(1, self.period)
        return () if isinstance(known, Uniform | None) else with_harmonics(known, self.harmonics)

    def simulate(  # type: ignore[override]
        self,
        n: int,
        *,
        seed: Seed,
        a: Any = 0.0,
        b: Any = 0.0,
        v: float = 1.0,
        intercept: float = 0.0,
        frequency: float | None = None,
        nu: float | None = None,
        trend: float = 0.0,
        x: Any = None,
        beta: Any = (),
    ) -> pd.Series:
        """n values, from t = 1. Give `frequency` if the model leaves it unknown."""
        if (frequency is None) != bool(self.frequencies):
            raise ValueError("give the frequency once: to the model, or else to simulate")
        known = (
            self if self.frequencies else replace(self, frequency=number("frequency", frequency, 0))
        )
        parameters, x, index = known._term_values(n := length(n), x, intercept, a, b, trend, beta)
        parameters |= {"v": number("v", v, 0)} | self._noise_parameters(nu)
        return self._one_path(Sinusoid.process(known), parameters, n, seed, None, x, index=index)

    @property
    def equation(self) -> str:
        waves = "sum of a[j]·cos(2·pi·f[j]·t) + b[j]·sin(2·pi·f[j]·t)"
        terms = " + ".join([*(name for name in self._term_names if name != "waves"), waves])
        return f"{self._response} = {terms} + e[t],  e[t] ~ {self._shock()}"
