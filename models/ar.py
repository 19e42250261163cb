"""The autoregression."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd

from tszoo.analytic.classical.ar_likelihood import log_likelihood
from tszoo.analytic.data.arguments import MAX_ARMA_ORDER, Array, Seed, number, one_of, vector
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.lags import as_order, lags_of, spread_lags
from tszoo.analytic.data.series import as_series
from tszoo.analytic.families.analysis import Analysis, GaussianAnalysis
from tszoo.analytic.families.ar import ARAnalysis
from tszoo.analytic.families.stationary_ar import StationaryAR
from tszoo.analytic.gaussian.laws import Laws
from tszoo.analytic.gaussian.priors import Reference
from tszoo.analytic.process.autoregression import Autoregression, ar_process
from tszoo.analytic.process.base import Process
from tszoo.analytic.process.theory import is_stationary
from tszoo.models.columns import complete, shifted
from tszoo.models.options import WithOptions
from tszoo.models.simulation import BURN_IN, constant, length, one_path

if TYPE_CHECKING:
    import pymc as pm


@dataclass(frozen=True, repr=False)
class AR(WithOptions):
    """y[t] = intercept + φ[1]·y[t−1] + ... + φ[p]·y[t−p] + e[t], with e[t] ~ N(0, v).

    `order` is p, or the lags to keep, such as [1, 12]. The default prior is the reference one.
    The conditional likelihood takes the first p values as given, and leaves out rows next to a
    gap. The exact one starts from the stationary law and integrates gaps out, so it implies
    `stationary`, which restricts the prior to stationary coefficients.

    `prior` may be a dict of PyMC distributions, by variable. With `noise="t"`, e[t] is Student's t
    with squared scale v, and `nu` degrees of freedom: unknown, unless you give them.
    """

    order: Any
    _: KW_ONLY
    intercept: bool = True
    prior: Any = None
    likelihood: Literal["conditional", "exact"] = "conditional"
    stationary: bool = False
    noise: Literal["normal", "t"] = "normal"
    nu: float | None = None

    def declare(self, y: Array, x: pd.DataFrame | None) -> "pm.Model":
        import pymc as pm

        from tszoo.models import kalman
        from tszoo.models.distributions import Jeffreys, Stationary
        from tszoo.models.priors import Priors

        with pm.Model(coords={"lag": self.lags}) as model:
            # The reference prior, p(intercept, φ, v) ∝ 1/v, unless the user gave another.
            prior = Priors(self._laws, self._rest, intercept=self.intercept, phi=len(self.lags))
            v = prior("v", Jeffreys)
            intercept = prior("intercept", pm.Flat)
            phi = prior("phi", Stationary if self.stationary else pm.Flat, dims="lag")

            if self.likelihood == "conditional":  # a regression on the lags
                past = shifted(y, self.lags)
                t = complete(y, past)
                mu = intercept + pm.math.dot(past[t], phi)
                self._observe(y[t], mu, v)
            else:  # each value given all before it, from the stationary law about the mean
                mean = intercept / (1 - phi.sum())
                mu, scale = kalman.one_step(y, np.ones((len(y), 1)), mean[None], phi)
                self._observe(y[complete(y)], mu, v * scale)
        return model

    def process(self) -> Process:
        if self.noise == "t":
            return Autoregression(self.lags, self.intercept, self._noise)
        return ar_process(self.lags, self.intercept, self.stationary, self._conditional)

    def resolve(self, data: Data) -> Self:
        return replace(self, prior=self._resolved_prior(self._rest or Reference()))

    def analyse(self, data: Data) -> Analysis[Any]:
        ar = Autoregression(self.lags, self.intercept)

        def gaussian(prior: Any, laws: Laws) -> GaussianAnalysis[Any]:
            if self.stationary and self.lags:
                return StationaryAR(data, ar, prior, self._conditional)
            return ARAnalysis(data, ar, prior)

        return self._analysis(data, gaussian)

    def __post_init__(self) -> None:
        one_of("intercept", self.intercept, [True, False])
        one_of("likelihood", self.likelihood, ["conditional", "exact"])
        one_of("stationary", self.stationary, [True, False])
        self._check_options()
        if self.noise == "t" and self.likelihood == "exact":
            raise ValueError(
                "likelihood='exact' needs normal noise: with noise='t' the first values have no "
                "stationary law in closed form. Use stationary=True"
            )
        stationary = bool(self.stationary) or self.likelihood == "exact"
        self._set(order=as_order(self.order), intercept=bool(self.intercept), stationary=stationary)
        if stationary and not (isinstance(self.order, int) and self.order <= MAX_ARMA_ORDER):
            raise ValueError(
                "stationary=True and likelihood='exact' need every lag up to an order of at most "
                f"{MAX_ARMA_ORDER}, got order={self.order}"
            )

    @property
    def lags(self) -> tuple[int, ...]:
        return lags_of(self.order)

    @property
    def _conditional(self) -> bool:
        return self.likelihood == "conditional"

    def _parameters(self, intercept: float, phi: Any, v: float, nu: float | None) -> dict[str, Any]:
        if np.size(phi) != len(self.lags):
            raise ValueError(f"phi must have a value for each of the lags {self.lags}, got {phi!r}")
        given = {"phi": vector("phi", phi, len(self.lags)), "v": number("v", v, 0)}
        return given | constant(self, intercept) | self._noise_parameters(nu)

    def loglik(
        self,
        y: Any,
        *,
        phi: Any = (),
        v: float = 1.0,
        intercept: float = 0.0,
        nu: float | None = None,
    ) -> float:
        """The log-likelihood at given parameters, with its constants."""
        self._refuse_redeclared("formula for the likelihood")
        at = self._parameters(intercept, phi, v, nu)
        if self._conditional:
            return log_likelihood(
                Autoregression(self.lags, self.intercept, self._noise), as_series(y), at
            )
        return (
            log_likelihood(self.process(), as_series(y), at)
            if is_stationary(at["phi"])
            else -np.inf
        )

    def simulate(  # type: ignore[override]
        self,
        n: int,
        *,
        seed: Seed,
        phi: Any = (),
        v: float = 1.0,
        intercept: float = 0.0,
        nu: float | None = None,
        initial: Any = None,
    ) -> pd.Series:
        """n values from the stationary law if there is one, and otherwise after zeros.

        `initial` gives the values before the first instead, oldest first. With phi=1 this is a
        random walk, whose drift is the intercept.
        """
        n, parameters = length(n), self._parameters(intercept, phi, v, nu)
        phi = spread_lags(parameters["phi"], self.lags)
        if not (stationary := is_stationary(phi)) and self.stationary:
            raise ValueError(f"{self!r} needs stationary coefficients, got phi={phi.tolist()}")
        settled = stationary and initial is None
        history = (
            None if settled else vector("initial", 0 if initial is None else initial, len(phi))
        )
        process = ar_process(range(1, len(phi) + 1), self.intercept, settled, False, self._noise)
        burn = BURN_IN * (settled and self.noise == "t")
        return one_path(process, parameters | {"phi": phi}, n, seed, history, burn=burn)

    @property
    def equation(self) -> str:
        terms = ["intercept"] * self.intercept + [f"phi[{j}]·y[t-{j}]" for j in self.lags]
        shown = terms if len(terms) < 6 else [*terms[:3], "...", terms[-1]]
        return f"y[t] = {' + '.join([*shown, 'e[t]'])},  e[t] ~ {self._shock()}"
