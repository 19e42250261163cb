"""Regression with autocorrelated errors."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import MAX_ARMA_ORDER, Array, Seed, number, one_of, vector, whole
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.layout import Layout
from tszoo.analytic.data.regressors import read_regressors
from tszoo.analytic.families.analysis import Analysis
from tszoo.analytic.families.regression import CorrelatedErrors, white_errors
from tszoo.analytic.gaussian.priors import Conjugate, Prior, Reference, require_prior
from tszoo.analytic.process.arma_errors import ARMAErrors
from tszoo.analytic.process.base import Process
from tszoo.analytic.process.theory import is_stationary
from tszoo.analytic.process.waves import Trend, as_numbers, with_harmonics
from tszoo.models.base import Model
from tszoo.models.columns import complete, number_waves
from tszoo.models.simulation import constant, length, one_path, waves

if TYPE_CHECKING:
    import pymc as pm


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
    takes_x: ClassVar[bool] = True

    def declare(self, y: Array, x: pd.DataFrame | None) -> "pm.Model":
        import pymc as pm

        from tszoo.models import kalman
        from tszoo.models.distributions import Invertible, Jeffreys, Stationary
        from tszoo.models.priors import Priors

        x = pd.DataFrame(index=range(len(y))) if x is None else x
        coords, sine = number_waves(self.frequencies)
        lags = {"lag": range(1, self.ar + 1), "ma_lag": range(1, self.ma + 1)}
        with pm.Model(coords=coords | lags | {"regressor": x.columns}) as model:
            # The reference prior, p(coefficients, v) ∝ 1/v, unless the user gave another.
            sizes = {"a": len(coords["wave"]), "b": len(coords[sine]), "beta": len(x.columns)}
            prior = Priors(self.prior, intercept=self.intercept, **sizes)
            v = prior("v", Jeffreys)
            intercept = prior("intercept", pm.Flat)
            a, b = prior("a", pm.Flat, dims="wave"), prior("b", pm.Flat, dims=sine)
            beta = prior("beta", pm.Flat, dims="regressor")
            phi, ma = Stationary("phi", dims="lag"), Invertible("ma", dims="ma_lag")

            # Given all the values before it, each is normal, as the Kalman filter predicts.
            angle = 2 * np.pi * np.outer(np.arange(1, len(y) + 1), self.frequencies)
            sines = np.sin(angle[:, np.array(coords[sine], int) - 1])
            design = np.column_stack([np.ones(len(y)), np.cos(angle), sines, x])
            coefficients = pm.math.concatenate([intercept[None], a, b, beta])
            mu, scale = kalman.one_step(y, design, coefficients, phi, ma)
            pm.Normal("y", mu, (v * scale) ** 0.5, observed=y[complete(y)])
        return model

    def process(self) -> Process:
        return ARMAErrors(Trend(self.intercept, self.frequencies), self.ar, self.ma)

    def resolve(self, data: Data) -> Self:
        if isinstance(self.prior, Conjugate):
            terms = Trend(self.intercept, self.frequencies).variables(data.regressors)
            return replace(self, prior=self.prior.matched(Layout(terms).labels))
        return replace(self, prior=self.prior or Reference())

    def analyse(self, data: Data) -> Analysis[Any]:
        assert self.prior is not None
        trend = Trend(self.intercept, self.frequencies)
        if self.ar or self.ma:
            return CorrelatedErrors(data, trend, self.prior, self.ar, self.ma)
        return white_errors(data, trend, self.prior)

    def __post_init__(self) -> None:
        one_of("intercept", self.intercept, [True, False])
        require_prior(self.prior)
        orders = {
            name: whole(name, getattr(self, name), 0, MAX_ARMA_ORDER) for name in ("ar", "ma")
        }
        self._set(**orders, intercept=bool(self.intercept))
        if self.period is not None:
            self._set(period=as_numbers("period", self.period))
            with_harmonics(np.divide(1, self.period), self.harmonics)  # refuses a redundant wave
        elif self.harmonics != 1:
            raise ValueError(f"harmonics={self.harmonics!r} needs a period")
        self._set(harmonics=int(self.harmonics))

    @property
    def frequencies(self) -> tuple[float, ...]:
        return (
            () if self.period is None else with_harmonics(np.divide(1, self.period), self.harmonics)
        )

    def simulate(  # type: ignore[override]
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
        n, parameters = length(n), constant(self, intercept)
        if (np.size(phi), np.size(ma)) != (self.ar, self.ma):
            raise ValueError(
                f"{self!r} needs {self.ar} phi and {self.ma} ma, got {phi!r} and {ma!r}"
            )
        phi, ma = vector("phi", phi, self.ar), vector("ma", ma, self.ma)
        if not is_stationary(phi):
            raise ValueError(f"the errors must be stationary, got phi={phi.tolist()}")
        parameters |= waves(self.frequencies, a, b)
        parameters |= {"phi": phi, "ma": ma, "v": number("v", v, 0)}
        if x is None:
            if np.size(beta):
                raise ValueError("beta needs regressors: pass x")
            return one_path(self.process(), parameters, n, seed)
        table, index = read_regressors(x, self.intercept)
        if len(table.values) != n:
            raise ValueError(f"x must have n = {n} rows, got {len(table.values)}")
        table.require_complete(np.ones(n, dtype=bool), pd.RangeIndex(n))
        parameters["beta"] = vector("beta", beta, len(table.names))
        y = one_path(self.process(), parameters, n, seed, x=table.values)
        return y if index is None else y.set_axis(index)

    @property
    def equation(self) -> str:
        terms = ["intercept"] * self.intercept + ["waves"] * bool(self.period) + ["x[t]·beta"]
        return f"y[t] = {' + '.join(terms)} + u[t],  u ~ ARMA({self.ar}, {self.ma})"
