"""The sinusoid in white noise."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import MAX_COEFFICIENTS, Seed, number, one_of, whole
from tszoo.analytic.data.regressors import Regressors
from tszoo.analytic.data.series import Series
from tszoo.analytic.families.problem import Problem, refuse_x
from tszoo.analytic.families.regression import WhiteRegression
from tszoo.analytic.families.sinusoid import UnknownFrequency
from tszoo.analytic.gaussian.priors import Prior, Reference, Uniform, require_prior
from tszoo.analytic.process.waves import as_numbers, wave_sum, with_harmonics
from tszoo.models.base import Model, refuse_intercept, simulated, start_simulation

if TYPE_CHECKING:
    from tszoo.models.fast.form import FastForm

MAX_UNKNOWN_HARMONICS = 20


@dataclass(frozen=True, repr=False)
class Sinusoid(Model):
    """y[t] = intercept + Σ a[j]·cos(2πf[j]t) + b[j]·sin(2πf[j]t) + e[t], for t = 1..T.

    `frequency` is in cycles per step: a number, several, or unknown (None, or a
    `tz.priors.Uniform` range). `period` gives known ones in steps instead. Each brings
    `harmonics` waves, at its multiples. The default prior is the reference one.
    """

    frequency: Any = None
    _: KW_ONLY
    period: Any = None
    harmonics: int = 1
    intercept: bool = True
    prior: Prior | None = None

    def __post_init__(self) -> None:
        one_of("intercept", self.intercept, [True, False])
        require_prior(self.prior)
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

    def _declare(self, problem: Any) -> None:
        import pymc as pm

        from tszoo.models.fast.frequency import declare_frequency
        from tszoo.models.priors import declare_priors

        beta, v = declare_priors(problem.layout, problem.blocks)
        if self.frequencies:
            mu = pm.math.dot(problem.design, beta)
        else:
            t, multiple = problem.rows + 1, np.arange(1, self.harmonics + 1)
            angle = 2 * np.pi * declare_frequency(problem) * np.outer(t, multiple)
            k, h = int(self.intercept), self.harmonics
            waves = beta[k : k + h] * pm.math.cos(angle) + beta[k + h :] * pm.math.sin(angle)
            mu = beta[:k].sum() + waves.sum(axis=1)
        pm.Normal("y", mu, v**0.5, observed=problem.series.values[problem.rows], dims="time")

    def _bind(self, series: Series, x: Regressors | None) -> Problem:
        refuse_x(x, "Sinusoid")
        prior = self.prior or Reference()
        if self.frequencies:
            return WhiteRegression(series, None, self.frequencies, self.intercept, prior)
        return UnknownFrequency(series, self.frequency, self.harmonics, self.intercept, prior)

    def reduce(self, problem: Any) -> "FastForm":
        from tszoo.models.fast.form import reduce_regression
        from tszoo.models.fast.frequency import reduce_frequency

        if not self.frequencies:
            return reduce_frequency(problem)
        return reduce_regression(problem.layout, problem.blocks, [problem.exact.regression])

    def simulate(
        self,
        n: int,
        *,
        seed: Seed,
        a: Any = 0.0,
        b: Any = 0.0,
        v: float = 1.0,
        intercept: float = 0.0,
        frequency: float | None = None,
    ) -> pd.Series:
        """n values, from t = 1. Give `frequency` if the model leaves it unknown."""
        n, rng, v = start_simulation(n, seed, v)
        refuse_intercept(self, intercept)
        if (frequency is None) != bool(self.frequencies):
            raise ValueError("give the frequency once: to the model, or else to simulate")
        every = self.frequencies or with_harmonics(
            number("frequency", frequency, 0), self.harmonics
        )
        return simulated(
            rng.normal(number("intercept", intercept) + wave_sum(every, a, b, n), v**0.5)
        )

    @property
    def equation(self) -> str:
        constant = "intercept + " * self.intercept
        return f"y[t] = {constant}Σ a[j]·cos(2πf[j]t) + b[j]·sin(2πf[j]t) + e[t],  e[t] ~ N(0, v)"
