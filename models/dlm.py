"""The dynamic linear model."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import Array, Seed, generator, one_of, vector, whole
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.families.analysis import Analysis
from tszoo.analytic.process.state_space.parts import Structure
from tszoo.analytic.process.theory import is_stationary
from tszoo.models import dlm_parts
from tszoo.models.dynamic import ANY_VARIANCE_DISCOUNT, Dynamic, unknown_range
from tszoo.models.seasons import seasons
from tszoo.models.simulation import length, regressors

if TYPE_CHECKING:
    import pymc as pm

MAX_AR = 20
SLOW = 0.1
"""The scale of a slope's or a season's steps, against the level's."""


@dataclass(frozen=True, repr=False)
class DLM(Dynamic):
    """y[t] = F[t]·θ[t] + x[t]·β + N(0, v),  θ[t] = G·θ[t−1] + N(0, W)

    The states θ come in parts:

    - `trend`: a "level", a "linear" trend whose slope drifts too, a "damped" one, or None.
    - `period`: a season, or several. `harmonics` is how many waves each has, or which.
    - `dynamic`: the columns of x whose coefficients drift. The others are the parameters `beta`.
    - `ar`: the order of a stationary autoregression.
    - `F` and `G`: a vector and a matrix of your own.

    The diagonal of W is unknown: `w[level]`, `w[slope]`, `w[season]` and so on, except for those
    named in `static`, which are zero. √v and each √w are half-Cauchy, with `scales` that by default
    come from the data. `prior` replaces any of them, by variable.

    `discount` replaces W with a share of the states' own uncertainty. It is a number, "unknown",
    or a dict of those by part, such as {"trend": 0.95, "season": 0.99}. `variance_discount` lets
    the variances drift. `transform` is as in `AR`, and `regressors` is filled in from x.
    """

    trend: Any = "level"
    _: KW_ONLY
    period: Any = None
    harmonics: Any = None
    ar: int = 0
    dynamic: Any = ()
    F: Any = None
    G: Any = None
    static: Any = ()
    discount: Any = None
    variance_discount: Any = None
    prior: Any = None
    transform: Any = None
    scales: tuple[float, ...] | None = None
    regressors: tuple[str, ...] | None = None
    takes_x: ClassVar[bool] = True

    def __post_init__(self) -> None:
        one_of("trend", self.trend, ["level", "linear", "damped", None])
        self._set(ar=whole("ar", self.ar, 0, MAX_AR), **dlm_parts.checked(self))
        self._check_dynamic()

    def declare(self, y: Array, x: pd.DataFrame | None) -> pm.Model:
        import pymc as pm

        from tszoo.models.distributions import Jeffreys, Squared, Stationary
        from tszoo.models.priors import Given
        from tszoo.models.state_space import Block, observe, stationary, turning

        given, coords, scales = Given(self._laws), self._coords, np.array(self.scales)
        with pm.Model(coords=coords) as model:
            w: dict[str, Any] = {}
            if "part" in coords:
                v = given("v", Squared, pm.HalfCauchy, scales[0])
                each = given("w", Squared, pm.HalfCauchy, scales[1:], dims=("part",))
                w = {name: each[j] for j, name in enumerate(coords["part"])}
            else:
                v = given("v", Jeffreys)

            blocks = {}
            if self.trend == "level":
                blocks["trend"] = Block([1], [[1]], [w.get("level", 0)])
            elif self.trend:
                damping = given("damping", pm.Beta, 9, 1) if self.trend == "damped" else 1
                G = [[1, damping], [0, damping]]
                blocks["trend"] = Block([1, 0], G, [w.get("level", 0), w.get("slope", 0)])
            for name, period, harmonics in seasons(self):
                blocks[name] = turning(period, harmonics, w.get(name, 0))
            for name in self.dynamic:
                assert x is not None
                blocks[name] = Block(x[[name]].to_numpy(), [[1]], [w.get(name, 0)])
            if self.G is not None:
                W = [w.get(f"own {i + 1}", 0) for i in range(len(self.G))]
                blocks["own"] = Block(self.F, self.G, W)
            if self.ar:
                blocks["ar"] = stationary(given.weigh(Stationary("phi", "lag")), self.ar, w["ar"])

            static = coords.get("regressor", [])
            beta = given("beta", pm.Flat, dims=("regressor",)) if static else []
            observe(
                y,
                self._scale(),
                list(blocks.values()),
                v,
                x=None if x is None else x[static].to_numpy(),
                beta=[beta[j] for j in range(len(static))],
                centred=self.intercept,
                discounts=[
                    ([blocks[name] for name in names], delta)
                    for names, delta in self._declare_discounts(given)
                ],
                variance_discount=self._declare_variance_discount(given),
            )
        return model

    def analyse(self, data: Data) -> Analysis[Any]:
        return self._analyse(data)

    def _declare_discounts(self, given: Any) -> list[tuple[list[str], Any]]:
        import pymc as pm

        groups = dlm_parts.discounted(self)
        ranges = [each.bounds for each in groups if each.bounds]
        if ranges and isinstance(self.discount, tuple):
            each = given("discount", pm.Uniform, *np.transpose(ranges), dims=("discounted",))
            unknown = [each[j] for j in range(len(ranges))]
        else:
            unknown = [given("discount", pm.Uniform, *bounds) for bounds in ranges]
        return [(each.parts, unknown.pop(0) if each.bounds else each.value) for each in groups]

    @property
    def intercept(self) -> bool:
        """Whether the model has a level, so that x may hold no constant."""
        return self.trend is not None

    @property
    def _coords(self) -> dict[str, list[Any]]:
        """From the options, and not from `structure`, whose faults the audit must see."""
        groups = dlm_parts.discounted(self)
        held = {part for group in groups for part in group.parts}
        free = (own for part, own in dlm_parts.variances(self).items() if part not in held)
        by_part = isinstance(self.discount, tuple)
        coords: dict[str, list[Any]] = {
            "part": [name for own in free for name in own if name not in self.static],
            "lag": list(range(1, self.ar + 1)),
            "discounted": [group.parts[0] for group in groups if group.bounds and by_part],
            "regressor": [name for name in self.regressors or () if name not in self.dynamic],
        }
        return {dim: labels for dim, labels in coords.items() if labels}

    @property
    def _variance_range(self) -> tuple[float, float] | None:
        return unknown_range(self.variance_discount or 1.0, ANY_VARIANCE_DISCOUNT)

    @property
    def structure(self) -> Structure:
        return self._with_variance_discount(dlm_parts.structure(self))

    @property
    def diffuse_columns(self) -> bool:
        return bool(self.dynamic)

    def for_columns(self, names: Sequence[str]) -> Self:
        dynamic = tuple(n for n in names if {n, n.partition("=")[0]} & set(self.dynamic))
        gone, discount = set(self.dynamic) - set(dynamic), self.discount
        if isinstance(discount, tuple):
            discount = {name: value for name, value in discount if name not in gone}
        static = [name for name in self.static if name not in gone]
        return replace(self, dynamic=dynamic, static=static, discount=discount)

    def _sized_to(self, data: Data) -> Self:
        """Each sd's scale is y's typical change in a step: less for a slope or a season, whose
        steps add up, and for a coefficient, over the size of its x.
        """
        model = replace(self, **dlm_parts.columns(self, data.regressors))
        if self.scales is not None:
            return model
        data.require_x()
        shares = dict.fromkeys(["slope", *(each[0] for each in seasons(self))], SLOW)
        for name in model.dynamic:
            assert data.x is not None and model.regressors is not None
            column = data.x[data.series.observed, model.regressors.index(name)]
            shares[name] = 1 / (np.sqrt(np.mean(column**2)) or 1)
        each = [1, *(shares.get(name, 1) for name in model._coords.get("part", []))]
        return replace(model, scales=tuple(self._typical_change(data) * np.array(each, float)))

    def simulate(  # type: ignore[override]
        self,
        n: int,
        *,
        seed: Seed,
        v: float = 1.0,
        w: Any = 1.0,
        damping: float = 0.9,
        phi: Any = (),
        x: Any = None,
        beta: Any = (),
        initial: Any = 0.0,
    ) -> pd.Series:
        """n values. `w` is in the order of its labels, or a dict by their names, and `initial` is
        the states at the first time. An AR part starts from its stationary distribution.
        """
        from tszoo.analytic.process.state_space.simulation import simulate

        if self.discount is not None or self.variance_discount is not None:
            raise ValueError(
                "a discount sets the variances by what the data have shown, so there is nothing "
                "to simulate without them; fit the model, and use fit.replicate()"
            )
        n = length(n)
        table, index = regressors(x, n, self.intercept)
        model = replace(self, scales=None, **dlm_parts.columns(self, table))
        names, structure = model._coords.get("part", []), model.structure
        if isinstance(w, Mapping) and set(w) != set(names):
            raise ValueError(f"w must have the keys {names}, got {list(w)}")
        given = {
            "v": vector("v", v, 1),
            "w": vector(
                "w", [w[name] for name in names] if isinstance(w, Mapping) else w, len(names)
            ),
            "damping": vector("damping", damping, 1),
            "phi": vector("phi", phi, self.ar),
            "beta": vector("beta", beta, len(model._coords.get("regressor", []))),
        }
        if min(given["v"][0], given["w"].min(initial=0)) < 0:
            raise ValueError(f"v and w must be 0 or more, got {v!r} and {w!r}")
        if self.ar and not is_stationary(given["phi"]):
            raise ValueError(f"phi must be stationary, got {phi!r}")
        start = vector("initial", initial, len(structure.states) - self.ar)
        values = np.zeros((n, 0)) if table is None else table.values
        y = simulate(structure, given, start, values, generator(seed))
        return self._in_units(pd.Series(y, name="y"), index)

    @property
    def equation(self) -> str:
        terms = ["level[t]"] * self.intercept + ["season[t]"] * bool(self.period)
        terms += ["F·own[t]"] * bool(self.G) + ["ar[t]"] * bool(self.ar)
        terms += ["x[t]·beta" + "[t]" * bool(self.dynamic), "e[t]"]
        variance = "v[t]" if self.variance_discount else "v"
        return f"{self._response} = {' + '.join(terms)},  e[t] ~ N(0, {variance})"
