"""The sinusoid in white noise."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import MAX_COEFFICIENTS, Array, Seed, number, one_of, whole
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.families.analysis import Analysis, GaussianAnalysis
from tszoo.analytic.families.regression import white_errors
from tszoo.analytic.families.sinusoid import UnknownFrequency, default_range, range_under
from tszoo.analytic.gaussian.laws import Laws
from tszoo.analytic.gaussian.priors import Reference, Uniform
from tszoo.analytic.process.arma_errors import ARMAErrors
from tszoo.analytic.process.base import Process
from tszoo.analytic.process.waves import Trend, as_numbers, unknown_wave, with_harmonics
from tszoo.models.columns import complete, number_waves
from tszoo.models.options import WithOptions
from tszoo.models.simulation import constant, length, one_path, waves

if TYPE_CHECKING:
    import pymc as pm


MAX_UNKNOWN_HARMONICS = 20


@dataclass(frozen=True, repr=False)
class Sinusoid(WithOptions):
    """y[t] = intercept + Σ a[j]·cos(2πf[j]t) + b[j]·sin(2πf[j]t) + e[t], for t = 1..T.

    `frequency` is in cycles per step: a number, several, or unknown (None, or a
    `tz.priors.Uniform` range). `period` gives known ones in steps instead. Each brings
    `harmonics` waves, at its multiples. The default prior is the reference one.

    `prior` may be a dict of PyMC distributions, by variable. With `noise="t"`, e[t] is Student's t
    with squared scale v, and `nu` degrees of freedom: unknown, unless you give them.
    """

    frequency: Any = None
    _: KW_ONLY
    period: Any = None
    harmonics: int = 1
    intercept: bool = True
    prior: Any = None
    noise: Literal["normal", "t"] = "normal"
    nu: float | None = None

    def declare(self, y: Array, x: pd.DataFrame | None) -> "pm.Model":
        import pymc as pm

        from tszoo.models.distributions import Jeffreys
        from tszoo.models.priors import Priors

        coords, sine = number_waves(self.frequencies or [0] * self.harmonics)
        with pm.Model(coords=coords) as model:
            # The reference prior, p(intercept, a, b, v) ∝ 1/v, unless the user gave another.
            sizes = {"a": len(coords["wave"]), "b": len(coords[sine])}
            prior = Priors(self._laws, self._rest, intercept=self.intercept, **sizes)
            v = prior("v", Jeffreys)
            intercept = prior("intercept", pm.Flat)
            a, b = prior("a", pm.Flat, dims="wave"), prior("b", pm.Flat, dims=sine)
            frequencies = np.array(self.frequencies)
            if not self.frequencies:
                frequency = pm.Uniform("frequency", self.frequency.lower, self.frequency.upper)
                frequencies = prior.laws.weigh(frequency) * np.arange(1, self.harmonics + 1)

            t = complete(y)
            angle = 2 * np.pi * (t[:, None] + 1) * frequencies
            cosines, sines = (
                pm.math.cos(angle),
                pm.math.sin(angle[:, np.array(coords[sine], int) - 1]),
            )
            mu = intercept + pm.math.dot(cosines, a) + pm.math.dot(sines, b)
            self._observe(y[t], mu, v)

            flat = not prior.given and not self._laws.keys() >= {"a", "b"}
            if not self.frequencies and flat and len(t) < len(y):
                # Regular gaps make the columns collinear at some frequencies. A flat prior would
                # reward those, so they are ruled out. Uncorrelated columns give `volume` = 0.
                columns = [np.ones((len(t), int(self.intercept))), cosines, sines]
                design = pm.math.concatenate(columns, axis=1)
                volume = pm.math.logdet(design.T @ design / len(t)) / 2 + self.harmonics * np.log(2)
                collinear = (volume < -1.5 * self.harmonics) & (frequency > 1 / (np.ptp(t) + 1))
                pm.Potential("estimable", pm.math.switch(collinear, -np.inf, 0.0))
        return model

    def process(self) -> Process:
        return ARMAErrors(
            Trend(self.intercept, self.frequencies) if self.frequencies else unknown_wave,
            noise=self._noise,
        )

    def resolve(self, data: Data) -> Self:
        open_range = self.frequency is None and self.period is None
        frequency = default_range(data, self.harmonics) if open_range else self.frequency
        if isinstance(frequency, Uniform) and (law := self._laws.get("frequency")):
            frequency = range_under(law, frequency, self.harmonics, open_range)
        prior = self._resolved_prior(self._rest or Reference())
        return replace(self, frequency=frequency, prior=prior)

    def smooth(self, declared: "pm.Model", y: Array, x: pd.DataFrame | None) -> "pm.Model":
        from tszoo.models.smoothing import start_at_peak

        return start_at_peak(declared, y, self.harmonics, self._laws.get("frequency"))

    def analyse(self, data: Data) -> Analysis[Any]:
        def gaussian(prior: Any, laws: Laws) -> GaussianAnalysis[Any]:
            if self.frequencies:
                return white_errors(data, Trend(self.intercept, self.frequencies), prior)
            return UnknownFrequency(
                data, self.frequency, self.harmonics, self.intercept, prior, laws
            )

        return self._analysis(data, gaussian)

    def __post_init__(self) -> None:
        one_of("intercept", self.intercept, [True, False])
        self._check_options()
        if self.period is not None and self.frequency is not None:
            raise ValueError("give frequency or period, not both")
        if self.period is not None:
            self._set(period=as_numbers("period", self.period))
        elif not isinstance(self.frequency, Uniform | None):
            self._set(frequency=as_numbers("frequency", self.frequency))
        most = MAX_COEFFICIENTS // 2 if self.frequencies else MAX_UNKNOWN_HARMONICS
        self._set(
            harmonics=whole("harmonics", self.harmonics, 1, most), intercept=bool(self.intercept)
        )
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
    ) -> pd.Series:
        """n values, from t = 1. Give `frequency` if the model leaves it unknown."""
        n, parameters = length(n), constant(self, intercept)
        if (frequency is None) != bool(self.frequencies):
            raise ValueError("give the frequency once: to the model, or else to simulate")
        every = self.frequencies or with_harmonics(
            number("frequency", frequency, 0), self.harmonics
        )
        parameters |= waves(every, a, b) | {"v": number("v", v, 0)} | self._noise_parameters(nu)
        return one_path(
            ARMAErrors(Trend(self.intercept, every), noise=self._noise), parameters, n, seed
        )

    @property
    def equation(self) -> str:
        level = "intercept + " * self.intercept
        waves = "sum of a[j]·cos(2·pi·f[j]·t) + b[j]·sin(2·pi·f[j]·t)"
        return f"y[t] = {level}{waves} + e[t],  e[t] ~ {self._shock()}"
