"""The time-varying autoregression."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import Array, Seed, finite, generator, one_of, whole
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.lags import distinct, is_many
from tszoo.analytic.families.analysis import Analysis
from tszoo.analytic.gaussian.priors import Uniform
from tszoo.analytic.process.state_space import parts
from tszoo.analytic.process.state_space.parts import Discount, Structure
from tszoo.models.dynamic import (
    ANY_VARIANCE_DISCOUNT,
    Dynamic,
    as_discount,
    unknown_range,
)
from tszoo.models.simulation import constant, length

if TYPE_CHECKING:
    import pymc as pm

MAX_ORDER = 40
ANY_DISCOUNT = Uniform(0.9, 1)
"""With a memory of under ten steps, the coefficients are so loose that most paths explode."""


@dataclass(frozen=True, repr=False)
class TVAR(Dynamic):
    """y[t] = intercept[t] + Σ phi[t, j]·y[t−j] + e[t],  e[t] ~ N(0, v[t])

    The coefficients follow a random walk, which at each step keeps the share `discount` of what is
    known about them. The variance starts near `v`, and drifts likewise by its `variance_discount`.
    Each is a number, a `Uniform` range, or by default unknown. At 1 nothing drifts: it is an AR.

    `order` is a number, or several candidates, such as range(1, 9). `prior` is by variable, and
    `transform` is as in `AR`. `scales` only tells the samplers where to start.
    """

    order: Any
    _: KW_ONLY
    discount: Any = None
    variance_discount: Any = None
    intercept: bool = True
    prior: Any = None
    transform: Any = None
    scales: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        one_of("intercept", self.intercept, [True, False])
        orders = distinct("order", self.order, 1) if is_many(self.order) else [self.order]
        highest = whole("order", max(orders, default=0), 1, MAX_ORDER)
        self._set(order=orders if len(orders) > 1 else highest, intercept=bool(self.intercept))
        if self.discount is not None:
            self._set(discount=as_discount("discount", self.discount))
        self._check_dynamic()

    def declare(self, y: Array, x: pd.DataFrame | None) -> pm.Model:
        import pymc as pm

        from tszoo.models.distributions import Jeffreys
        from tszoo.models.priors import Given
        from tszoo.models.state_space import Block, observe

        given, p, size = Given(self._laws), self._highest, self._highest + self.intercept
        with pm.Model() as model:
            v = given("v", Jeffreys)
            bounds = unknown_range(self.discount, ANY_DISCOUNT)
            discount = given("discount", pm.Uniform, *bounds) if bounds else self.discount
            order = (
                pm.Categorical("order", np.bincount(self.order) / len(self.order))
                if is_many(self.order)
                else p
            )
            present = [1] * self.intercept + [order >= lag for lag in range(1, p + 1)]
            walk = Block(np.ones(size), np.eye(size), [0] * size, present=present)
            observe(
                y,
                self._scale(),
                [walk],
                v,
                lags=p,
                centred=self.intercept,
                discounts=[([walk], discount)],
                variance_discount=self._declare_variance_discount(given),
            )
        return model

    def analyse(self, data: Data) -> Analysis[Any]:
        return self._analyse(data)

    @property
    def _highest(self) -> int:
        return int(np.max(self.order))

    @property
    def _variance_range(self) -> tuple[float, float] | None:
        return unknown_range(self.variance_discount, ANY_VARIANCE_DISCOUNT)

    @property
    def structure(self) -> Structure:
        part, bounds = (
            parts.lags(self._highest, self.intercept),
            unknown_range(self.discount, ANY_DISCOUNT),
        )
        structure = Structure(
            [part],
            [Discount(range(len(part.states)), "discount" if bounds else self.discount)],
            orders=self.order if is_many(self.order) else (),
            ranges={"discount": bounds} if bounds else {},
        )
        return self._with_variance_discount(structure)

    def simulate(  # type: ignore[override]
        self,
        n: int,
        *,
        seed: Seed,
        phi: Any,
        v: Any = 1.0,
        intercept: Any = 0.0,
        initial: Any = None,
    ) -> pd.Series:
        """n values along given paths: `phi` has a row for each time, and `v` and `intercept` may
        have a value for each. `initial` is the values before the first, oldest first.
        """
        n, p = length(n), self._highest
        constant(self, float(np.abs(finite("intercept", intercept)).max()))
        paths = {"phi": (phi, (n, p)), "v": (v, (n,)), "intercept": (intercept, (n,))}
        for name, (value, shape) in paths.items():
            if finite(name, value).shape not in (shape, shape[1:], ()):
                raise ValueError(
                    f"{name} must have shape {shape} or {shape[1:]}, got {np.shape(value)}"
                )
        phi, v, intercept = (np.broadcast_to(*each) for each in paths.values())
        if (v <= 0).any():
            raise ValueError(f"v must be positive, got {v.min()}")
        y = np.r_[
            self._initial(initial, p), intercept + v**0.5 * generator(seed).standard_normal(n)
        ]
        with np.errstate(over="ignore", invalid="ignore"):
            for t in range(n):
                y[t + p] += phi[t, ::-1] @ y[t : t + p]
        if not np.isfinite(y).all():
            raise ValueError("the process is explosive, and overflows; simulate fewer steps")
        return self._in_units(pd.Series(y[p:], name="y"))

    @property
    def equation(self) -> str:
        past = self._response.replace("[t]", "[t-j]")
        terms = "intercept[t] + " * self.intercept + f"sum of phi[t, j]·{past}"
        return f"{self._response} = {terms} + e[t],  e[t] ~ N(0, v[t])"
