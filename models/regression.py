"""Regression with autocorrelated errors."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import MAX_ARMA_ORDER, Array, Seed, number, one_of, vector, whole
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.layout import Layout
from tszoo.analytic.data.regressors import read_regressors
from tszoo.analytic.families.analysis import Analysis, GaussianAnalysis
from tszoo.analytic.families.regression import CorrelatedErrors, anchor, white_errors
from tszoo.analytic.gaussian.laws import Laws
from tszoo.analytic.gaussian.priors import Conjugate, Reference
from tszoo.analytic.process.arma_errors import ARMAErrors
from tszoo.analytic.process.base import Process
from tszoo.analytic.process.conditional_errors import ConditionalErrors
from tszoo.analytic.process.theory import is_stationary
from tszoo.analytic.process.waves import Trend, as_numbers, with_harmonics
from tszoo.models.columns import complete, number_waves, shifted
from tszoo.models.options import WithOptions
from tszoo.models.simulation import constant, length, one_path, waves

if TYPE_CHECKING:
    import pymc as pm


@dataclass(frozen=True, repr=False)
class Regression(WithOptions):
    """y[t] = intercept + x[t]·β + u[t], where u is a stationary ARMA(`ar`, `ma`) process:

        u[t] = Σ φ[j]·u[t−j] + e[t] + Σ ma[j]·e[t−j],  e[t] ~ N(0, v)

    With no x it is an ARMA model about a mean. `period` adds cosine and sine columns, which
    makes a cycle in coloured noise. `prior` is for the coefficients and v, by default the
    reference one; the errors' coefficients are uniform where stationary and invertible.

    `prior` may be a dict of PyMC distributions, by variable. With `noise="t"`, e[t] is Student's t
    with squared scale v, and `nu` degrees of freedom: unknown, unless you give them.
    """

    _: KW_ONLY
    ar: int = 0
    ma: int = 0
    intercept: bool = True
    prior: Any = None
    period: Any = None
    harmonics: int = 1
    noise: Literal["normal", "t"] = "normal"
    nu: float | None = None
    takes_x: ClassVar[bool] = True

    def declare(self, y: Array, x: pd.DataFrame | None) -> "pm.Model":
        import pymc as pm

        from tszoo.models import innovations, kalman
        from tszoo.models.distributions import Invertible, Jeffreys, Stationary
        from tszoo.models.priors import Priors

        x = pd.DataFrame(index=range(len(y))) if x is None else x
        coords, sine = number_waves(self.frequencies)
        lags = {"lag": range(1, self.ar + 1), "ma_lag": range(1, self.ma + 1)}
        with pm.Model(coords=coords | lags | {"regressor": x.columns}) as model:
            # The reference prior, p(coefficients, v) ∝ 1/v, unless the user gave another.
            sizes = {"a": len(coords["wave"]), "b": len(coords[sine]), "beta": len(x.columns)}
            prior = Priors(self._laws, self._rest, intercept=self.intercept, **sizes)
            v = prior("v", Jeffreys)
            intercept = prior("intercept", pm.Flat)
            a, b = prior("a", pm.Flat, dims="wave"), prior("b", pm.Flat, dims=sine)
            beta = prior("beta", pm.Flat, dims="regressor")
            phi = prior.laws.weigh(Stationary("phi", dims="lag"))
            ma = prior.laws.weigh(Invertible("ma", dims="ma_lag"))

            angle = 2 * np.pi * np.outer(np.arange(1, len(y) + 1), self.frequencies)
            sines = np.sin(angle[:, np.array(coords[sine], int) - 1])
            design = np.column_stack([np.ones(len(y)), np.cos(angle), sines, x])
            coefficients = pm.math.concatenate([intercept[None], a, b, beta])
            if self.noise == "normal":  # each value given all before it, by the Kalman filter
                mu, scale = kalman.one_step(y, design, coefficients, phi, ma)
                self._observe(y[complete(y)], mu, v * scale)
            else:  # given the first values, and with no shocks before them
                u = np.nan_to_num(y) - pm.math.dot(np.nan_to_num(design), coefficients)
                t = complete(y, shifted(y, lags["lag"]))
                e = innovations.shocks(u, phi, ma, np.isin(range(len(y)), t))
                self._observe(y[t], y[t] - e[t], v)
                if size := self.prior.anchor:  # or a unit root would leave the level unbounded
                    pm.Potential("anchor", -((u[complete(y)] / size) ** 2).mean() / 2)
        return model

    def process(self) -> Process:
        if self.noise == "t" and (self.ar or self.ma):
            return ConditionalErrors(self._trend, self.ar, self.ma, self._noise)
        return ARMAErrors(self._trend, self.ar, self.ma, noise=self._noise)

    def resolve(self, data: Data) -> Self:
        rest, terms = self._rest or Reference(), Layout(self._trend.variables(data.regressors))
        prior = self._resolved_prior(
            rest.matched(terms.labels) if isinstance(rest, Conjugate) else rest
        )
        flat = rest == Reference() and terms.variables.keys() - self._laws.keys()
        if self.noise == "t" and self.ar and flat and prior.anchor is None:
            prior = replace(prior, anchor=anchor(data, self._trend))
        return replace(self, prior=prior)

    def analyse(self, data: Data) -> Analysis[Any]:
        def gaussian(prior: Any, laws: Laws) -> GaussianAnalysis[Any]:
            if self.ar or self.ma:
                return CorrelatedErrors(data, self._trend, prior, self.ar, self.ma, laws)
            return white_errors(data, self._trend, prior)

        return self._analysis(data, gaussian)

    @property
    def _trend(self) -> Trend:
        return Trend(self.intercept, self.frequencies)

    def __post_init__(self) -> None:
        one_of("intercept", self.intercept, [True, False])
        self._check_options()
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
        nu: float | None = None,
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
        parameters |= {"phi": phi, "ma": ma, "v": number("v", v, 0)} | self._noise_parameters(nu)
        process = ARMAErrors(self._trend, self.ar, self.ma, noise=self._noise)
        if x is None:
            if np.size(beta):
                raise ValueError("beta needs regressors: pass x")
            return one_path(process, parameters, n, seed)
        table, index = read_regressors(x, self.intercept)
        if len(table.values) != n:
            raise ValueError(f"x must have n = {n} rows, got {len(table.values)}")
        table.require_complete(np.ones(n, dtype=bool), pd.RangeIndex(n))
        parameters["beta"] = vector("beta", beta, len(table.names))
        y = one_path(process, parameters, n, seed, x=table.values)
        return y if index is None else y.set_axis(index)

    @property
    def equation(self) -> str:
        terms = ["intercept"] * self.intercept + ["waves"] * bool(self.period) + ["x[t]·beta"]
        shocks = f" with shocks {self._shock()}" * (self.noise == "t")
        return f"y[t] = {' + '.join(terms)} + u[t],  u ~ ARMA({self.ar}, {self.ma}){shocks}"
