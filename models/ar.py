"""The autoregression."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd

from tszoo.analytic.classical.ar_likelihood import log_likelihood
from tszoo.analytic.data.arguments import MAX_ARMA_ORDER, Array, Seed, number, one_of, vector
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.lags import as_order, lags_of, spread_lags
from tszoo.analytic.data.regressors import Coding
from tszoo.analytic.families.analysis import Analysis, GaussianAnalysis
from tszoo.analytic.families.ar import ARAnalysis
from tszoo.analytic.families.stationary_ar import StationaryAR
from tszoo.analytic.gaussian.laws import Laws
from tszoo.analytic.gaussian.priors import Conjugate, Reference
from tszoo.analytic.process.autoregression import Autoregression, ar_process
from tszoo.analytic.process.base import Process
from tszoo.analytic.process.theory import is_stationary
from tszoo.analytic.process.transformed import Transformed
from tszoo.analytic.process.transforms import require_domain, resolved
from tszoo.analytic.process.waves import Trend
from tszoo.models.columns import complete, shifted
from tszoo.models.simulation import BURN_IN, length
from tszoo.models.terms import Terms, WithTerms

if TYPE_CHECKING:
    import pymc as pm


@dataclass(frozen=True, repr=False)
class AR(WithTerms):
    """y[t] = intercept + φ[1]·y[t−1] + ... + φ[p]·y[t−p] + e[t], with e[t] ~ N(0, v).

    `order` is p, or the lags to keep, such as [1, 12]. The default prior is the reference one.
    The conditional likelihood takes the first p values as given, and leaves out rows next to a
    gap. The exact one starts from the stationary law and integrates gaps out, so it implies
    `stationary`, which restricts the prior to stationary coefficients.

    `trend="linear"`, the waves of a `period`, and any x add to the right side.

    `prior` may be a dict of PyMC distributions, by variable. With `noise="t"`, e[t] is Student's t
    with squared scale v, and `nu` degrees of freedom: unknown, unless you give them. With a
    `transform` ("log", a power or "boxcox") the model is for the transformed y.
    """

    order: Any
    _: KW_ONLY
    intercept: bool = True
    prior: Any = None
    likelihood: Literal["conditional", "exact"] = "conditional"
    stationary: bool = False
    period: Any = None
    harmonics: Any = 1
    trend: Literal["linear"] | None = None
    noise: Literal["normal", "t"] = "normal"
    nu: float | None = None
    transform: Any = None

    def declare(self, y: Array, x: pd.DataFrame | None) -> pm.Model:
        import pymc as pm

        from tszoo.models import kalman
        from tszoo.models.distributions import Jeffreys, Stationary
        from tszoo.models.factors import Factor
        from tszoo.models.priors import Priors

        terms = Terms(len(y), self.frequencies, self._slope, x)
        with pm.Model(coords={"lag": self.lags} | terms.coords) as model:
            # The reference prior, p(intercept, φ, v) ∝ 1/v, unless the user gave another.
            sizes = {"intercept": self.intercept, "phi": len(self.lags)} | terms.sizes
            prior = Priors(self._laws, self._rest, **sizes)
            v = prior("v", Jeffreys)
            intercept = prior("intercept", pm.Flat)
            phi = prior("phi", Stationary if self.stationary else pm.Flat, dims="lag")
            coefficients, f = terms.declare(prior), self._scale()

            if self.likelihood == "conditional":  # a regression on the lags
                past = shifted(y, self.lags)
                t = complete(y, past)
                mu = intercept + pm.math.dot(f(past[t]), phi)
                self._observe(y[t], f, mu + pm.math.dot(terms.columns[t], coefficients), v)
            else:  # each value given all before it, from the stationary law about the mean
                mean, ar = intercept / (1 - phi.sum()), Factor(-phi, self.lags)
                t, mu, scale = kalman.one_step(y, f, np.ones((len(y), 1)), mean[None], [ar])
                self._observe(y[t], f, mu, v * scale)
        return model

    def process(self) -> Process:
        stationary = self.stationary and self.noise == "normal"
        return ar_process(
            self.lags, self.intercept, stationary, self._conditional, self._noise, self._added
        )

    def resolve(self, data: Data) -> Self:
        rest = self._rest or Reference()
        if isinstance(rest, Conjugate):
            rest = rest.matched(self._regression(data).layout.labels[:-1])
        return replace(self, prior=self._resolved_prior(rest))

    def analyse(self, data: Data) -> Analysis[Any]:
        if data.regressors is not None:
            self._refuse_terms_if_stationary("x")
        ar = self._regression(data)

        def gaussian(prior: Any, laws: Laws) -> GaussianAnalysis[Any]:
            if self.stationary and self.lags:
                return StationaryAR(data, ar, prior, self._conditional)
            return ARAnalysis(data, ar, prior)

        return self._analysis(data, gaussian)

    def _regression(self, data: Data) -> Autoregression:
        return Autoregression(self.lags, self.intercept, terms=self._added, x=data.regressors)

    @property
    def _added(self) -> Trend:
        return replace(self._trend, intercept=False)

    def _refuse_terms_if_stationary(self, what: str) -> None:
        if self.stationary:
            raise ValueError(
                f"with {what} the series has no stationary law, so stationary=True and "
                f"likelihood='exact' do not apply. tz.Regression(ar={self.order}) takes {what}, "
                "with stationary errors and their exact likelihood"
            )

    def __post_init__(self) -> None:
        one_of("likelihood", self.likelihood, ["conditional", "exact"])
        one_of("stationary", self.stationary, [True, False])
        self._check_terms()
        if self.noise == "t" and self.likelihood == "exact":
            raise ValueError(
                "likelihood='exact' needs normal noise: with noise='t' the first values have no "
                "stationary law in closed form. Use stationary=True"
            )
        stationary = bool(self.stationary) or self.likelihood == "exact"
        self._set(order=as_order(self.order), stationary=stationary)
        if self.trend or self.period:
            self._refuse_terms_if_stationary("a trend" if self.trend else "a period")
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

    def _parameters(self, phi: Any, v: float, nu: float | None) -> dict[str, Any]:
        if np.size(phi) != len(self.lags):
            raise ValueError(f"phi must have a value for each of the lags {self.lags}, got {phi!r}")
        given = {"phi": vector("phi", phi, len(self.lags)), "v": number("v", v, 0)}
        return given | self._noise_parameters(nu)

    def loglik(
        self,
        y: Any,
        *,
        phi: Any = (),
        v: float = 1.0,
        intercept: float = 0.0,
        nu: float | None = None,
        trend: float = 0.0,
        a: Any = 0.0,
        b: Any = 0.0,
        x: Any = None,
        beta: Any = (),
    ) -> float:
        """The log-likelihood at given parameters, with its constants."""
        self._refuse_redeclared("formula for the likelihood")
        data = Data.read(y, x, Coding(self.intercept))
        at = (
            self._parameters(phi, v, nu) | self._term_values(0, None, intercept, a, b, trend, ())[0]
        )
        if data.x is not None or np.size(beta):
            at["beta"] = vector("beta", beta, 0 if data.x is None else data.x.shape[1])
        if not self._conditional and not is_stationary(at["phi"]):
            return -np.inf
        process = ar_process(
            self.lags, self.intercept, not self._conditional, False, self._noise, self._added
        )
        if self._known_power:
            require_domain(power := resolved(self.transform, data.series), data.series)  # type: ignore[arg-type]
            process = Transformed(process, power)  # type: ignore[arg-type]
        return log_likelihood(process, data, at)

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
        trend: float = 0.0,
        a: Any = 0.0,
        b: Any = 0.0,
        x: Any = None,
        beta: Any = (),
    ) -> pd.Series:
        """n values from the stationary law if there is one, and otherwise after zeros.

        `initial` gives the values before the first instead, oldest first. With phi=1 this is a
        random walk, whose drift is the intercept. With a trend, waves or x there is no stationary
        law.
        """
        parameters, x, index = self._term_values(n := length(n), x, intercept, a, b, trend, beta)
        plain = parameters.keys() <= {"intercept"}
        parameters |= self._parameters(phi, v, nu)
        parameters["phi"] = phi = spread_lags(parameters["phi"], self.lags)
        if not (stationary := is_stationary(phi)) and self.stationary:
            raise ValueError(f"{self!r} needs stationary coefficients, got phi={phi.tolist()}")
        settled, p = stationary and plain and initial is None, len(phi)
        history, terms = (
            None if settled else self._initial(initial, p),
            replace(self._added, start=-p),
        )
        process = ar_process(range(1, p + 1), self.intercept, settled, False, self._noise, terms)
        x, burn = (
            None if x is None else np.pad(x, [(p, 0), (0, 0)]),
            BURN_IN * (settled and self.noise == "t"),
        )
        return self._one_path(process, parameters, n, seed, history, x, burn, index=index)

    @property
    def equation(self) -> str:
        lags = [f"phi[{j}]·{self._response.replace('[t]', f'[t-{j}]')}" for j in self.lags]
        terms = self._term_names + (lags if len(lags) < 5 else [*lags[:2], "...", lags[-1]])
        return f"{self._response} = {' + '.join([*terms, 'e[t]'])},  e[t] ~ {self._shock()}"
