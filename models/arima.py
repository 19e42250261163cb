"""Seasonal ARIMA."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal

import pandas as pd

from tszoo.analytic.data.arguments import Seed, one_of, whole
from tszoo.analytic.data.lags import is_many, lags_of
from tszoo.analytic.process.waves import Trend
from tszoo.models.errors import WithErrors, as_lags
from tszoo.models.simulation import length

MAX_PERIOD = 200
MAX_DIFFERENCES = 3


def _entries(name: str, value: Any, names: str) -> tuple[Any, ...]:
    if not is_many(value) or len(entries := tuple(value)) != len(names.split(", ")):
        raise ValueError(f"{name} must be ({names}), got {value!r}")
    (p, d, q, *_), (ar, differences, ma, *period) = names.split(", "), entries
    return as_lags(p, ar), whole(d, differences, 0, MAX_DIFFERENCES), as_lags(q, ma), *period


@dataclass(frozen=True, repr=False)
class ARIMA(WithErrors):
    """y[t] = drift·t + x[t]·β + u[t], where u is a seasonal ARIMA process of period s:

        φ(B)·Φ(Bˢ)·(1 − B)ᵈ·(1 − Bˢ)ᴰ·u[t] = θ(B)·Θ(Bˢ)·e[t],  e[t] ~ N(0, v)

    `order` is (p, d, q), and `seasonal` is (P, D, Q, s). Each of p, q, P and Q may be the lags to
    keep, such as [1, 4]. The signs are R's: φ(B) = 1 − Σ phi[j]·Bʲ and θ(B) = 1 + Σ ma[j]·Bʲ.

    There is an intercept only if there is no difference. `drift` is the rise in one step, and needs
    at most one difference. `period` adds waves, which suit a long season or a second one. The
    likelihood is exact, given the first d + D·s values, and gaps are integrated out.

    `prior`, `noise`, `nu` and `transform` are as in `Regression`.
    """

    order: Any
    _: KW_ONLY
    seasonal: Any = None
    drift: bool = False
    intercept: bool = True
    prior: Any = None
    period: Any = None
    harmonics: Any = 1
    noise: Literal["normal", "t"] = "normal"
    nu: float | None = None
    transform: Any = None

    def __post_init__(self) -> None:
        one_of("drift", self.drift, [True, False])
        self._set(order=_entries("order", self.order, "p, d, q"), drift=bool(self.drift))
        if self.seasonal is not None:
            *orders, period = _entries("seasonal", self.seasonal, "P, D, Q, period")
            try:
                period = whole("the seasonal period", period, 2 * any(orders), MAX_PERIOD)
            except ValueError as error:
                raise ValueError(
                    f"{error}. For a longer or fractional one use waves, as in period=365.25, "
                    "harmonics=4"
                ) from None
            self._set(seasonal=(*orders, period))
        if self.period is not None and not self.frequencies:
            raise ValueError(
                f"the seasonal difference removes every wave of period={self.period}; drop it"
            )
        self._check_terms()
        self._check_reach()
        if self.drift and len(self._differences) > 1:
            raise ValueError(
                f"drift=True needs at most one difference, but there are {len(self._differences)}. "
                "They remove any line, so the forecast follows the trend without a drift"
            )

    @property
    def _lags(self) -> dict[str, tuple[tuple[int, ...], int]]:
        (p, _, q), (seasonal_p, _, seasonal_q, period) = self.order, self.seasonal or (0, 0, 0, 1)
        return {
            "phi": (lags_of(p), 1),
            "ma": (lags_of(q), 1),
            "seasonal_phi": (lags_of(seasonal_p), period),
            "seasonal_ma": (lags_of(seasonal_q), period),
        }

    @property
    def _differences(self) -> tuple[int, ...]:
        _, seasonal, _, period = self.seasonal or (0, 0, 0, 1)
        return (1,) * self.order[1] + (period,) * seasonal

    @property
    def frequencies(self) -> tuple[float, ...]:
        """Every wave's, but for those that a seasonal difference removes."""
        season = max(self._differences, default=1)
        return tuple(f for f in super().frequencies if abs(f * season - round(f * season)) > 1e-9)

    @property
    def _slope(self) -> str | None:
        return "drift" if self.drift else None

    @property
    def _trend(self) -> Trend:
        return replace(super()._trend, intercept=self.intercept and not self._differences)

    def simulate(  # type: ignore[override]
        self,
        n: int,
        *,
        seed: Seed,
        phi: Any = (),
        ma: Any = (),
        seasonal_phi: Any = (),
        seasonal_ma: Any = (),
        v: float = 1.0,
        drift: float = 0.0,
        intercept: float = 0.0,
        x: Any = None,
        beta: Any = (),
        a: Any = 0.0,
        b: Any = 0.0,
        nu: float | None = None,
        initial: Any = None,
    ) -> pd.Series:
        """n values, whose differences start from their stationary law. It takes x's index.

        `initial` is the d + D·s values before the first, oldest first. By default they are zero,
        on the scale of the model.
        """
        if intercept and self._differences:
            raise ValueError("differences remove an intercept; set the level with initial=")
        terms = self._term_values(n := length(n), x, intercept, a, b, drift, beta)
        given = {"phi": phi, "ma": ma, "seasonal_phi": seasonal_phi, "seasonal_ma": seasonal_ma}
        return self._simulate(n, seed, terms, given, v, nu, initial)

    @property
    def equation(self) -> str:
        terms = " + ".join([*self._term_names, "x[t]·beta"])
        season = f"{self.seasonal[:3]}[{self.seasonal[3]}]" if self.seasonal else ""
        shocks = f" with shocks {self._shock()}" * (self.noise == "t")
        return f"{self._response} = {terms} + u[t],  u ~ ARIMA{self.order}{season}{shocks}"
