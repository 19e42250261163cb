"""Regression with autocorrelated errors."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import pandas as pd

from tszoo.analytic.data.arguments import Seed
from tszoo.analytic.data.lags import lags_of
from tszoo.models.errors import WithErrors, as_lags
from tszoo.models.simulation import length


@dataclass(frozen=True, repr=False)
class Regression(WithErrors):
    """y[t] = intercept + x[t]·β + u[t], where u is a stationary ARMA(`ar`, `ma`) process:

        u[t] = Σ φ[j]·u[t−j] + e[t] + Σ ma[j]·e[t−j],  e[t] ~ N(0, v)

    `ar` and `ma` are orders, or the lags to keep, such as [1, 12]. With no x it is an ARMA model
    about a mean. `trend="linear"` adds a line. `period` adds cosine and sine columns, for one
    period or several, with `harmonics` for all or for each. `prior` is for the coefficients and v,
    by default the reference one; the errors' coefficients are uniform where stationary and
    invertible.

    `prior` may be a dict of PyMC distributions, by variable. With `noise="t"`, e[t] is Student's t
    with squared scale v, and `nu` degrees of freedom: unknown, unless you give them. With a
    `transform` ("log", a power or "boxcox") the model is for the transformed y.
    """

    _: KW_ONLY
    ar: Any = 0
    ma: Any = 0
    intercept: bool = True
    prior: Any = None
    period: Any = None
    harmonics: Any = 1
    trend: Literal["linear"] | None = None
    noise: Literal["normal", "t"] = "normal"
    nu: float | None = None
    transform: Any = None

    def __post_init__(self) -> None:
        self._check_terms()
        self._set(ar=as_lags("ar", self.ar), ma=as_lags("ma", self.ma))
        self._check_reach()

    @property
    def _lags(self) -> dict[str, tuple[tuple[int, ...], int]]:
        return {"phi": (lags_of(self.ar), 1), "ma": (lags_of(self.ma), 1)}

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
        trend: float = 0.0,
        nu: float | None = None,
    ) -> pd.Series:
        """n values, with errors that start from their stationary law. It takes x's index."""
        terms = self._term_values(n := length(n), x, intercept, a, b, trend, beta)
        return self._simulate(n, seed, terms, {"phi": phi, "ma": ma}, v, nu)

    @property
    def equation(self) -> str:
        terms = " + ".join([*self._term_names, "x[t]·beta"])
        shocks = f" with shocks {self._shock()}" * (self.noise == "t")
        return f"{self._response} = {terms} + u[t],  u ~ ARMA({self.ar}, {self.ma}){shocks}"
