"""Exponential smoothing."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import Array, Seed, number, one_of, vector, whole
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.families.analysis import Analysis
from tszoo.analytic.families.mixed_prior import require_fitting
from tszoo.analytic.gaussian.factor import Factor
from tszoo.analytic.gaussian.laws import require_support
from tszoo.analytic.gaussian.priors import Conjugate
from tszoo.analytic.process.smoothing.parts import TRENDS, Parts
from tszoo.analytic.process.smoothing.process import Smoothing
from tszoo.models.options import WithOptions
from tszoo.models.seasons import checked_seasons, seasons
from tszoo.models.simulation import length, regressors

if TYPE_CHECKING:
    import pymc as pm

MAX_COLUMNS = 150
_parts = lru_cache(Parts)


@dataclass(frozen=True, repr=False)
class ETS(WithOptions):
    """y[t] = level + season + x[t]·β + e[t],  e[t] ~ N(0, v), and each part takes a share of e[t]

    The level takes the share α = smoothing[level], and the slope α·smoothing[slope]. The seasons
    divide 1 − α among them, and each takes smoothing[season] of its part.

    trend: a "level" alone; a "drift", which is a fixed slope; a "linear" trend, whose slope moves
        too; or a "damped" one, whose slope is multiplied by `damping` at each step.
    period, harmonics: one season or several, as in `DLM`.
    prior: a `tz.priors.Conjugate` for the `initial` states, β and v; or a dict by variable.

    `transform` is as in `AR`. Each column of x counts from its mean, which fills in `centres`.
    """

    trend: Literal["level", "drift", "linear", "damped"] = "damped"
    _: KW_ONLY
    period: Any = None
    harmonics: Any = None
    prior: Any = None
    transform: Any = None
    centres: tuple[float, ...] = ()
    noise: ClassVar[str] = "normal"  # type: ignore[misc]
    nu: ClassVar[None] = None  # type: ignore[misc]
    takes_x: ClassVar[bool] = True

    def declare(self, y: Array, x: pd.DataFrame | None) -> pm.Model:
        import pymc as pm
        from scipy.linalg import block_diag

        from tszoo.models.corrections import predictions, rotation
        from tszoo.models.priors import Given

        given, own = Given(self._laws), seasons(self)
        moves, sloped = self.trend in ("linear", "damped"), self.trend != "level"
        with pm.Model(coords=self._parts.layout([] if x is None else list(x)).coords) as model:
            b = [1, *[3] * moves, *[4] * len(own)]
            smoothing = given("smoothing", pm.Beta, 1, np.array(b), dims=("part",))
            damping = given("damping", pm.Beta, 5, 1) if self.trend == "damped" else None
            v, initial, beta = self._declare_regression(given, len(self.centres))

            alpha, blocks = smoothing[0], [np.triu(np.ones((1 + sloped, 1 + sloped)))]
            g = [alpha, *[alpha * smoothing[1] if moves else 0] * sloped]
            for j, (_, period, harmonics) in enumerate(own, start=1 + moves):
                for block in (rotation(harmonic / period) for harmonic in harmonics):
                    share = (1 - alpha) * smoothing[j] / len(own)
                    g += [share * len(block) / period, 0][: len(block)]
                    blocks.append(block)
            F, G = np.concatenate([np.eye(len(block))[0] for block in blocks]), block_diag(*blocks)

            f, columns = self._scale(), np.zeros((len(y), 0)) if x is None else x.to_numpy()
            mean, variance = predictions(
                y, f, columns - self.centres, F, G, damping=damping, g=g, first=initial, beta=beta
            )
            self._observe(y[~np.isnan(y)], f, mean, v * variance)
        return model

    def _declare_regression(self, given: Any, columns: int) -> tuple[Any, Any, Any]:
        """v, the first states and β. Their default is conjugate, with a diagonal C0."""
        import pymc as pm

        from tszoo.models.priors import Priors

        k, rest = len(self._parts.states), self._rest
        if self._conjugate:
            prior = Priors({}, rest, initial=k, beta=columns)
            v, initial = prior("v", pm.Flat), prior("initial", pm.Flat, "state")
            return v, initial, prior("beta", pm.Flat, "regressor") if columns else np.zeros(0)
        v = given("v", pm.InverseGamma, rest.n0 / 2, rest.d0 / 2)
        mean, sd = np.array(rest.m0), (v * np.array(rest.C0)) ** 0.5
        initial = given("initial", pm.Normal, mean[:k], sd[:k], dims=("state",))
        beta = (
            given("beta", pm.Normal, mean[k:], sd[k:], dims=("regressor",)) if columns else mean[k:]
        )
        return v, initial, beta

    def process(self) -> Smoothing:
        return Smoothing(self._parts, self.centres)

    def resolve(self, data: Data) -> Self:
        from tszoo.analytic.families.ets.prior import default_prior  # which loads Numba

        model, names = self, data.regressors.names if data.regressors else ()
        if data.x is not None:
            data.require_x()
            x = data.x[data.series.observed]
            model = replace(self, centres=self.centres or tuple(x.mean(axis=0).tolist()))
            if not self._rest:
                _require_distinct(x, names)
        whole("the states and regressors", len(self._parts.states) + len(names), 1, MAX_COLUMNS)
        if laws := {name: law for name, law in self._laws.items() if name != "lambda"}:
            require_fitting(laws, self._parts.layout(names), {})
        return replace(
            model, prior=self._resolved_prior(self._rest or default_prior(data, model.process()))
        )

    def analyse(self, data: Data) -> Analysis[Any] | None:
        from tszoo.analytic.families.ets.analysis import SmoothingAnalysis

        if not self._conjugate:
            return None
        layout = self._parts.layout(data.regressors.names if data.regressors else ())
        return SmoothingAnalysis(data, self.process(), layout, self._rest, self._laws)

    @property
    def _parts(self) -> Parts:
        return _parts(self.trend, tuple(seasons(self)))

    @property
    def _conjugate(self) -> bool:
        return not self._laws.keys() & {"v", "initial", "beta"}

    def __post_init__(self) -> None:
        one_of("trend", self.trend, TRENDS)
        if not isinstance(self.prior, Conjugate | Mapping | None):
            raise ValueError(
                "prior must be None, tz.priors.Conjugate(...), or a dict such as {'damping': "
                f"pm.Beta.dist(9, 1)}}, got {self.prior!r:.80}"
            )
        self._check_options()
        self._set(**checked_seasons(self), centres=tuple(self.centres))
        seasons(self)  # which refuses harmonics that the periods cannot have
        for name in self._laws.keys() & {"smoothing", "damping"}:
            require_support(name, self._laws[name], 0, 1)
        if self.transform == "boxcox" and not self._conjugate:
            raise ValueError("with a prior for v, initial or beta, give transform= a known power")

    def simulate(  # type: ignore[override]
        self,
        n: int,
        *,
        seed: Seed,
        smoothing: Any = 0.3,
        damping: float = 0.9,
        v: float = 1.0,
        initial: Any = 0.0,
        x: Any = None,
        beta: Any = (),
    ) -> pd.Series:
        """n values. `smoothing` and the `initial` states are in the order of their labels."""
        n, parts = length(n), self._parts
        table, index = regressors(x, n, True)
        columns = len(table.names) if table else 0
        parameters = {
            "smoothing": vector("smoothing", smoothing, len(parts.smoothed)),
            "damping": vector("damping", damping, 1),
            "v": number("v", v, 0),
            "initial": vector("initial", initial, len(parts.states)),
            "beta": vector("beta", beta, columns),
        }
        if (np.abs(np.r_[parameters["smoothing"], damping] - 0.5) > 0.5).any():
            raise ValueError(
                f"smoothing and damping must be from 0 to 1, got {smoothing}, {damping}"
            )
        process = Smoothing(parts, self.centres or (0.0,) * columns)
        return self._one_path(
            process, parameters, n, seed, None, table and table.values, index=index
        )

    @property
    def equation(self) -> str:
        terms = ["level[t]", *["season[t]"] * bool(self.period), "x[t]·beta", "e[t]"]
        return (
            f"{self._response} = {' + '.join(terms)},  e[t] ~ N(0, v), which also moves each part"
        )


def _require_distinct(x: Array, names: tuple[str, ...]) -> None:
    """Refuse a column that is constant, or that the others give."""
    lost = Factor.of(list(x.T), np.zeros(len(x)), True).lost(True)[1:-1]
    if lost.any():
        raise ValueError(
            f"x's column {names[lost.argmax()]!r} is constant where y was seen, or is redundant "
            "beside those before it; drop it"
        )
