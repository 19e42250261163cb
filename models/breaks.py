"""Structural breaks."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import Array, Seed, finite, number, one_of, vector, warn, whole
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.lags import as_order, distinct, is_many, lags_of
from tszoo.analytic.extended.break_powers import MOST_ROWS, BreakPowers, survey
from tszoo.analytic.families.breaks.analysis import BreaksAnalysis
from tszoo.analytic.families.breaks.prior import EachSegment, SegmentPrior
from tszoo.analytic.families.breaks.process import BreakProcess
from tszoo.analytic.families.breaks.rows import Rows
from tszoo.analytic.families.breaks.search import default_prior, most_breaks
from tszoo.analytic.families.breaks.terms import CHANGES, Terms
from tszoo.analytic.gaussian.priors import Conjugate
from tszoo.analytic.process.transforms import BoxCox, as_option
from tszoo.models.columns import complete, shifted
from tszoo.models.options import WithOptions
from tszoo.models.simulation import length, regressors

if TYPE_CHECKING:
    import pymc as pm


@dataclass(frozen=True, repr=False)
class Breaks(WithOptions):
    """y[t] = intercept[j] + trend[j]·t + Σ φ[j, i]·y[t−i] + x[t]·β[j] + N(0, v[j]), in segment j.

    Each time starts a new segment with the chance `rate`.

    order: of the autoregression, or the lags to keep. At 0 a segment is a level.
    breaks: their number, or a list of candidates. By default it is unknown.
    changes: what a break changes: the "coefficients", the "variance" or "both".
    trend: "linear" gives each segment its own line.
    rate: the two parameters of its beta prior.
    prior: a `tz.priors.Conjugate` for every segment. None centres it on the fit with no breaks.

    `transform` is "log", a power or "boxcox". `most` and `regressors` are filled in from the data.
    """

    order: Any = 0
    _: KW_ONLY
    breaks: Any = None
    changes: Literal["both", "coefficients", "variance"] = "both"
    intercept: bool = True
    trend: Literal["linear"] | None = None
    rate: tuple[float, float] = (0.5, 50.0)
    prior: Any = None
    transform: Any = None
    most: int | None = None
    regressors: tuple[str, ...] = ()
    noise: ClassVar[str] = "normal"  # type: ignore[misc]
    nu: ClassVar[None] = None  # type: ignore[misc]
    takes_x: ClassVar[bool] = True
    _powers: ClassVar[type[BreakPowers]] = BreakPowers

    def declare(self, y: Array, x: pd.DataFrame | None) -> pm.Model:
        import pymc as pm

        from tszoo.models.segments import Starts, declare_coefficients

        lags, given = lags_of(self.order), np.zeros((len(y), 0)) if x is None else x.to_numpy()
        t, counts = complete(y, past := shifted(y, lags), given), self._counts
        segments = range(1, max(counts) + 2)
        coords = {
            "segment": segments,
            "later_segment": segments[1:],
            "lag": lags,
            "regressor": self.regressors,
        }
        with pm.Model(coords=coords) as model:
            rate = pm.Beta("rate", *self.rate)
            if len(counts) > 1:
                breaks = pm.Binomial("breaks", len(t) - 1, rate)
                pm.Potential("allowed", pm.math.log(pm.math.eq(breaks, np.array(counts)).sum()))
            else:
                breaks = counts[0]
                pm.Potential("given", pm.logp(pm.Binomial.dist(len(t) - 1, rate), breaks))
            start = Starts("start", breaks, t[1:], dims="later_segment")
            j = ((start > 0) & (start <= t[:, None])).sum(axis=1)  # each row's segment

            own_v, own_beta = self.changes != "coefficients", self.changes != "variance"
            noise = self.prior.noise
            v = pm.InverseGamma("v", noise.alpha, noise.beta, dims=("segment",) * own_v)
            sizes = {"intercept": int(self.intercept), "trend": int(bool(self.trend))}
            sizes |= {"phi": len(lags), "beta": given.shape[1]}
            beta = declare_coefficients(
                self.prior, sizes, v if own_beta else noise.beta / noise.alpha, own_beta
            )

            f, line = self._scale(), np.column_stack([t**0, t + 1.0])
            line = line[:, [self.intercept, bool(self.trend)]]
            design = pm.math.concatenate([line, f(past[t]), given[t]], axis=1)
            mu = (design * (beta[j] if own_beta else beta)).sum(axis=1)
            self._observe(y[t], f, mu, v[j] if own_v else v)
        return model

    def smooth(self, declared: pm.Model, y: Array, x: pd.DataFrame | None) -> pm.Model:
        if len(self._counts) > 1:
            warn(
                "pm.sample cannot move between numbers of breaks, so its chains would keep the "
                "first. Give breaks= a number, or pass literal=True to build it for another use"
            )
        return declared

    def process(self) -> BreakProcess:
        return BreakProcess(self._terms, self.prior and EachSegment(self._terms, self.prior))

    def resolve(self, data: Data) -> Self:
        """The room for breaks follows the data, even if the prior is already set."""
        model = replace(self, regressors=data.regressors.names if data.regressors else ())
        whole("the number of coefficients", len(model._terms.one_segment.labels), 1, 40)
        rows = model._rows(data)
        if unknown_power := isinstance(f := self.transform, BoxCox):
            whole("the rows, for breaks under transform='boxcox',", len(rows.times), 1, MOST_ROWS)
        prior = self.prior or default_prior(rows, self.rate)
        if unknown_power and self.breaks is None:
            power, needed = survey(rows, f, prior, self.rate)
            return replace(model, prior=prior, most=needed, transform=replace(f, power=power))
        most = most_breaks(rows, prior, self.rate) if self.breaks is None else None
        return replace(model, prior=prior, most=most)

    def lengthened(self, data: Data) -> Self:
        return self.resolve(self.on_scale(data))

    def analyse(self, data: Data) -> BreaksAnalysis:
        return BreaksAnalysis(
            self._rows(data), self.prior, self.rate, self._counts, self.breaks is None
        )

    def _rows(self, data: Data) -> Rows:
        return Rows(data, self._terms, proper=self.prior is not None)

    @property
    def _terms(self) -> Terms:
        return Terms(
            self.intercept, bool(self.trend), lags_of(self.order), self.regressors, self.changes
        )

    @property
    def _counts(self) -> Sequence[int]:
        """Of a resolved model."""
        if self.breaks is None:
            return range((self.most or 0) + 1)
        return self.breaks if isinstance(self.breaks, tuple) else (self.breaks,)

    def __post_init__(self) -> None:
        one_of("changes", self.changes, CHANGES)
        one_of("intercept", self.intercept, [True, False])
        one_of("trend", self.trend, [None, "linear"])
        if is_many(self.breaks):
            counts = distinct("number of breaks", self.breaks, 0)
            self._set(breaks=counts if len(counts) > 1 else counts[0])
        elif self.breaks is not None:
            self._set(breaks=whole("breaks, a number of them,", self.breaks, 0, 1000))
        if np.shape(self.rate) != (2,):
            raise ValueError(
                f"rate must be a beta's two parameters, such as (1, 100), got {self.rate!r}"
            )
        self._set(rate=tuple(number("each of rate's parameters", each, 0) for each in self.rate))
        self._set(order=as_order(self.order), intercept=bool(self.intercept))
        self._set(transform=as_option(self.transform), regressors=tuple(self.regressors))
        if not isinstance(self.prior, Conjugate | SegmentPrior | None):
            raise ValueError(
                "the sum over segmentations needs each segment's evidence in closed form, so prior "
                f"must be None or tz.priors.Conjugate(...), got {self.prior!r:.80}"
            )

    def simulate(  # type: ignore[override]
        self,
        n: int,
        *,
        seed: Seed,
        start: Any = (),
        intercept: Any = 0.0,
        trend: Any = 0.0,
        phi: Any = 0.0,
        v: Any = 1.0,
        x: Any = None,
        beta: Any = 0.0,
        initial: Any = None,
    ) -> pd.Series:
        """n values, with new segments from the positions in `start`, which count from 0.

        Each parameter is one value, or has an entry for each segment. The series follows the values
        `initial`, oldest first, or else zeros. A trend counts t from the first of those.
        """
        n, start = length(n), vector("start", start, np.size(start))
        if (start % 1).any() or (np.diff(start, prepend=0, append=n) <= 0).any():
            raise ValueError(
                f"start must be increasing positions from 1 to {n - 1}, got {start.tolist()}"
            )
        table, index = regressors(x, n, self.intercept)
        terms = replace(self._terms, regressors=table.names if table else (), changes="both")
        history = self._initial(initial, max(terms.lags, default=0))
        parameters: dict[str, Any] = {"start": start.astype(int) + len(history)}
        variables = terms.layout([len(start)]).variables
        given = {"intercept": intercept, "trend": trend, "phi": phi, "beta": beta, "v": v}
        for name, value in given.items():
            if name in variables:
                parameters[name] = _by_segment(name, value, variables[name].shape)
            elif np.any(value):
                raise ValueError(f"{self!r} has no {name}, but {name}={value!r} was given")
        if parameters["v"].min() <= 0:
            raise ValueError(f"v must be positive, got {v!r}")
        values = table and np.pad(table.values, [(len(history), 0), (0, 0)])
        return self._one_path(
            BreakProcess(terms), parameters, n, seed, history, values, index=index
        )

    @property
    def equation(self) -> str:
        j, v = "[j]" * (self.changes != "variance"), "v" + "[j]" * (self.changes != "coefficients")
        past = self._response.replace("[t]", "[t-i]")
        terms = [f"intercept{j}"] * self.intercept + [f"trend{j}·t"] * bool(self.trend)
        terms += [f"sum of phi[{'j, ' * bool(j)}i]·{past}"] * bool(self.order) + [f"x[t]·beta{j}"]
        return f"{self._response} = {' + '.join(terms)} + e[t],  e[t] ~ N(0, {v}), in segment j"


def _by_segment(name: str, value: Any, shape: tuple[int, ...]) -> Array:
    array = finite(name, value)
    if array.shape == shape[:1] and shape[1:] == (1,):  # one coefficient in each
        return array[:, None]
    if array.shape not in (shape, shape[1:], ()):
        raise ValueError(
            f"{name} must have shape {shape}, by segment, or {shape[1:]}; got {array.shape}"
        )
    return np.broadcast_to(array, shape)
