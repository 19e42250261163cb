"""A regression with ARIMA errors: the model behind both `Regression` and `ARIMA`."""

from abc import abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import MAX_ARMA_ORDER, Array, Seed, number, vector, whole
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.lags import Lags, as_order, is_many, spread_lags
from tszoo.analytic.data.layout import Layout
from tszoo.analytic.families.analysis import Analysis, GaussianAnalysis
from tszoo.analytic.families.regression import CorrelatedErrors, Differenced, anchor, white_errors
from tszoo.analytic.gaussian.laws import Laws
from tszoo.analytic.gaussian.priors import Conjugate, Reference
from tszoo.analytic.process.arma_errors import ARMAErrors
from tszoo.analytic.process.base import Process
from tszoo.analytic.process.conditional_errors import ConditionalErrors
from tszoo.analytic.process.orders import Orders, Polynomial
from tszoo.analytic.process.theory import is_stationary
from tszoo.models.columns import complete, shifted
from tszoo.models.terms import Terms, WithTerms

if TYPE_CHECKING:
    import pymc as pm

MAX_REACH = 400
"""The longest lag of a product of polynomials. The work of a gap grows with its square."""


def as_lags(name: str, order: Any) -> Lags:
    """An order, or the lags to keep."""
    order = as_order(order) if is_many(order) else whole(name, order, 0, MAX_ARMA_ORDER)
    whole(f"the number of lags in {name}", np.size(order), 0, MAX_ARMA_ORDER)
    return order


class WithErrors(WithTerms):
    """y[t] = terms + u[t], where φ(B)·Φ(Bˢ)·(differences of u)[t] = θ(B)·Θ(Bˢ)·e[t]."""

    @property
    @abstractmethod
    def _lags(self) -> dict[str, tuple[tuple[int, ...], int]]:
        """For each polynomial, its lags and the period in which they count."""

    @property
    def _differences(self) -> tuple[int, ...]:
        return ()

    def declare(self, y: Array, x: pd.DataFrame | None) -> pm.Model:
        import pymc as pm

        from tszoo.models import innovations, kalman
        from tszoo.models.distributions import Jeffreys, stable_factor
        from tszoo.models.factors import differences, product
        from tszoo.models.priors import Priors

        terms, level = (
            Terms(len(y), self.frequencies, self._slope, x),
            self.intercept and not self._differences,
        )
        with pm.Model(coords=terms.coords) as model:
            # The reference prior, p(coefficients, v) ∝ 1/v, unless the user gave another.
            prior = Priors(self._laws, self._rest, intercept=level, **terms.sizes)
            v = prior("v", Jeffreys)
            intercept = prior("intercept", pm.Flat)
            coefficients = pm.math.concatenate([intercept[None], terms.declare(prior)])
            design = np.column_stack([np.ones(len(y)), terms.columns])
            # The errors' coefficients are uniform where stationary and invertible.
            factors = {
                name: stable_factor(name, *own, prior.laws.weigh)
                for name, own in self._lags.items()
                if own[0]
            }
            ar, ma = ([factors[name] for name in factors if kind in name] for kind in ("phi", "ma"))
            f = self._scale()

            if self.noise == "normal":  # each value given all before it, by the Kalman filter
                t, mu, scale = kalman.one_step(
                    y, f, design, coefficients, ar, ma, self._differences
                )
                self._observe(y[t], f, mu, v * scale)
            else:  # given the first values, and with no shocks before them
                steps = differences(self._differences)
                u = f(np.nan_to_num(y, nan=1)) - pm.math.dot(np.nan_to_num(design), coefficients)
                w, t = (
                    innovations.applied(steps, u),
                    complete(y, shifted(y, product(ar + steps)[1])),
                )
                e = innovations.shocks(w, ar, ma, np.isin(range(len(y)), t))
                self._observe(y[t], f, f(y[t]) - e[t], v)
                if size := self.prior.anchor:  # or a unit root would leave the level unbounded
                    whole = complete(y, shifted(y, product(steps)[1]))
                    pm.Potential("anchor", -((w[whole] / size) ** 2).mean() / 2)
        return model

    def process(self) -> Process:
        if self.noise == "t" and self._orders:
            return ConditionalErrors(self._trend, self._orders, self._noise)
        return ARMAErrors(self._trend, self._orders, noise=self._noise)

    def resolve(self, data: Data) -> Self:
        rest, terms = self._rest or Reference(), Layout(self._trend.variables(data.regressors))
        prior = self._resolved_prior(
            rest.matched(terms.labels) if isinstance(rest, Conjugate) else rest
        )
        flat = rest == Reference() and terms.variables.keys() - self._laws.keys()
        if self.noise == "t" and self._orders.p and flat and prior.anchor is None:
            prior = replace(prior, anchor=anchor(data, self._trend, self._orders))
        return replace(self, prior=prior)  # type: ignore[call-arg]

    def analyse(self, data: Data) -> Analysis[Any]:
        def gaussian(prior: Any, laws: Laws) -> GaussianAnalysis[Any]:
            if self._orders.size:
                return CorrelatedErrors(data, self._trend, prior, self._orders, laws)
            if self._differences:
                return Differenced(data, self._trend, prior, self._orders)
            return white_errors(data, self._trend, prior)

        return self._analysis(data, gaussian)

    @property
    def _orders(self) -> Orders:
        each = (
            Polynomial(name, lags, period) for name, (lags, period) in self._lags.items() if lags
        )
        return Orders(tuple(each), self._differences)

    def _check_reach(self) -> None:
        if (reach := max(self._orders.p + self._orders.d, self._orders.q)) > MAX_REACH:
            raise ValueError(
                f"the lags reach back {reach} steps, over the limit of {MAX_REACH}. For a long "
                "season use waves, as in period=365.25, harmonics=4"
            )

    def _simulate(
        self,
        n: int,
        seed: Seed,
        terms: tuple[dict[str, Any], Array | None, pd.Index | None],
        given: dict[str, Any],
        v: float,
        nu: float | None,
        initial: Any = None,
    ) -> pd.Series:
        (parameters, x, index), d = terms, self._orders.d
        if any(np.size(given[name]) != len(lags) for name, (lags, _) in self._lags.items()):
            needs = " and ".join(f"{len(lags)} {name}" for name, (lags, _) in self._lags.items())
            raise ValueError(
                f"{self!r} needs {needs}, got {' and '.join(map(repr, given.values()))}"
            )
        for each in self._orders.polynomials:
            parameters[each.name] = values = vector(each.name, given[each.name], len(each.lags))
            if each.sign > 0 and not is_stationary(spread_lags(values, each.lags)):
                raise ValueError(
                    f"the errors must be stationary, got {each.name}={values.tolist()}"
                )
        parameters |= {"v": number("v", v, 0)} | self._noise_parameters(nu)
        process = ARMAErrors(replace(self._trend, start=-d), self._orders, noise=self._noise)
        x = None if x is None else np.pad(x, [(d, 0), (0, 0)], "edge")
        return self._one_path(
            process, parameters, n, seed, self._initial(initial, d), x, index=index
        )
