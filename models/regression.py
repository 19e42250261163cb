"""Regression with autocorrelated errors."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import MAX_ARMA_ORDER, Seed, number, one_of, vector, whole
from tszoo.analytic.data.regressors import Regressors, read_regressors
from tszoo.analytic.data.series import Series
from tszoo.analytic.families.regression import CorrelatedRegression, Trend, WhiteRegression
from tszoo.analytic.gaussian.priors import Prior, Reference, require_prior
from tszoo.analytic.process import arma
from tszoo.analytic.process.theory import is_stationary
from tszoo.analytic.process.waves import as_numbers, wave_sum, with_harmonics
from tszoo.models.base import Model, refuse_intercept, simulated, start_simulation

if TYPE_CHECKING:
    from tszoo.models.fast.form import FastForm


@dataclass(frozen=True, repr=False)
class Regression(Model):
    """y[t] = intercept + x[t]·β + u[t], where u is a stationary ARMA(`ar`, `ma`) process:

        u[t] = Σ φ[j]·u[t−j] + e[t] + Σ ma[j]·e[t−j],  e[t] ~ N(0, v)

    With no x it is an ARMA model about a mean. `period` adds cosine and sine columns, which
    makes a cycle in coloured noise. `prior` is for the coefficients and v, by default the
    reference one; the errors' coefficients are uniform where stationary and invertible.
    """

    _: KW_ONLY
    ar: int = 0
    ma: int = 0
    intercept: bool = True
    prior: Prior | None = None
    period: Any = None
    harmonics: int = 1

    def __post_init__(self) -> None:
        one_of("intercept", self.intercept, [True, False])
        require_prior(self.prior)
        orders = {
            name: whole(name, getattr(self, name), 0, MAX_ARMA_ORDER) for name in ("ar", "ma")
        }
        self._set(**orders, intercept=bool(self.intercept))
        if self.period is not None:
            self._set(period=as_numbers("period", self.period))
        elif self.harmonics != 1:
            raise ValueError(f"harmonics={self.harmonics!r} needs a period")
        self.frequencies  # noqa: B018  (refuses a redundant wave now)
        self._set(harmonics=int(self.harmonics))

    @property
    def frequencies(self) -> tuple[float, ...]:
        return (
            () if self.period is None else with_harmonics(np.divide(1, self.period), self.harmonics)
        )

    def _declare(self, problem: Any) -> None:
        import pymc as pm

        from tszoo.models.fast.stationary import observe
        from tszoo.models.priors import declare_arma, declare_priors

        beta, v = declare_priors(problem.layout, problem.blocks)
        if self.ar or self.ma:
            observe(problem, declare_arma(problem.layout)[0], problem.whole_design, beta, v)
        else:
            y = problem.series.values[problem.rows]
            pm.Normal("y", pm.math.dot(problem.design, beta), v**0.5, observed=y, dims="time")

    def _bind(self, series: Series, x: Regressors | None) -> Trend:
        trend = series, x, self.frequencies, self.intercept, self.prior or Reference()
        if self.ar or self.ma:
            return CorrelatedRegression(*trend, p=self.ar, q=self.ma)
        return WhiteRegression(*trend)

    def reduce(self, problem: Any) -> "FastForm":
        if self.ar or self.ma:
            from tszoo.models.fast.stationary import reduce_stationary

            return reduce_stationary(problem, problem.blocks[0])
        from tszoo.models.fast.form import reduce_regression

        return reduce_regression(problem.layout, problem.blocks, [problem.exact.regression])

    def simulate(
        self,
        n: int,
        *,
        seed: Seed,
        x: Any = None,
        beta: Any = (),
        intercept: float = 0.0,
        phi: Any = (),
        ma: Any = (),
        v: float = 1.0,
        a: Any = 0.0,
        b: Any = 0.0,
    ) -> pd.Series:
        """n values, with errors that start from their stationary law. It takes x's index."""
        n, rng, v = start_simulation(n, seed, v)
        refuse_intercept(self, intercept)
        if (np.size(phi), np.size(ma)) != (self.ar, self.ma):
            raise ValueError(
                f"{self!r} needs {self.ar} phi and {self.ma} ma, got {phi!r} and {ma!r}"
            )
        phi, ma = vector("phi", phi, self.ar), vector("ma", ma, self.ma)
        if not is_stationary(phi):
            raise ValueError(f"the errors must be stationary, got phi={phi.tolist()}")
        mean, index = number("intercept", intercept) + wave_sum(self.frequencies, a, b, n), None
        if x is not None:
            table, index = read_regressors(x)
            if len(table.values) != n:
                raise ValueError(f"x must have n = {n} rows, got {len(table.values)}")
            table.require_complete(np.ones(n, dtype=bool), pd.RangeIndex(n))
            mean += table.values @ vector("beta", beta, len(table.names))
        elif np.size(beta):
            raise ValueError("beta needs regressors: pass x")
        return simulated(mean + arma.simulate(phi[None], ma[None], np.array([v]), n, rng)[0], index)

    @property
    def equation(self) -> str:
        terms = ["intercept"] * self.intercept + ["waves"] * bool(self.period) + ["x[t]·beta"]
        return f"y[t] = {' + '.join(terms)} + u[t],  u ~ ARMA({self.ar}, {self.ma})"
