"""Autoregressions of many series, pooled."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import Array, whole
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.lags import lagged, with_ones
from tszoo.analytic.data.panels import Columns, read_panel
from tszoo.analytic.data.stacked import Stacked
from tszoo.analytic.families.analysis import Analysis
from tszoo.analytic.families.pooled.process import Panel, expected_levels, own_scale
from tszoo.analytic.process.transforms import require_domain, resolved
from tszoo.models.ar import AR
from tszoo.models.base import Model
from tszoo.models.columns import complete, shifted

if TYPE_CHECKING:
    import pymc as pm

MAX_LAGS, MAX_PARAMETERS = 13, 6000


@dataclass(frozen=True, repr=False)
class Pooled(Model):
    """y[i, t] = intercept[i] + Σ φ[i, j]·y[i, t−j] + N(0, v[i]), whose coefficients share a normal

    Its `pooled_mean` and `pooled_sd` are learned from all the series, so a short one borrows from
    the rest. They are for z = y / scale − level, where a series' scale is about its residual sd.

    each: a `tz.AR`, with any lags, `intercept` and known `transform`.
    id, time, value: the columns of a long table, as in `tz.fit_many`.

    The other fields are filled in from the data.
    """

    each: AR
    _: KW_ONLY
    id: Any = None
    time: Any = None
    value: Any = None
    names: tuple[str, ...] = ()
    starts: tuple[int, ...] = ()
    scales: tuple[float, ...] = ()
    levels: tuple[float, ...] = ()
    width: float = 1.0
    """Of the prior of the intercepts' mean."""

    def declare(self, y: Array, x: pd.DataFrame | None) -> pm.Model:
        import pymc as pm

        lags, scale, first = self.each.lags, np.array(self.scales), int(self.each.intercept)
        t = complete(y, past := shifted(y, lags))
        i = np.digitize(t, self.starts) - 1  # each row's series
        with pm.Model(coords=self.process().layout.coords) as model:
            widths, spreads = (
                [self.width] * first + [1] * len(lags),
                [1] * first + [0.25] * len(lags),
            )
            mean = pm.Normal("pooled_mean", 0, np.array(widths), dims="coefficient")
            sd = pm.HalfCauchy("pooled_sd", np.array(spreads), dims="coefficient")

            v = pm.InverseGamma("v", 1, scale**2, dims="series")
            phi, f, intercept = np.zeros((len(scale), 0)), self.each._scale(), 0 * scale
            if lags:
                spread = sd[first:] * (v**0.5 / scale)[:, None]
                phi = pm.Normal("phi", mean[first:], spread, dims=("series", "lag"))
            if first:
                centre = scale * (mean[0] + np.array(self.levels) * (1 - phi.sum(axis=1)))
                intercept = pm.Normal("intercept", centre, sd[0] * v**0.5, dims="series")
            self.each._observe(y[t], f, intercept[i] + (phi[i] * f(past[t])).sum(axis=1), v[i])
        return model

    def process(self) -> Panel:
        places = np.array(self.starts), np.array(self.scales), np.array(self.levels)
        return Panel(tuple(self.each.lags), self.each.intercept, self.names, *places)

    def read(self, y: Any, x: Any = None, sd: Any = None) -> Stacked:
        """Check each series of a wide or long table."""
        if x is not None or sd is not None:
            raise ValueError("Pooled takes no x or sd")
        panel, parts = read_panel(y, Columns(self.id, self.time, self.value)), {}
        most = MAX_PARAMETERS // (len(self.each.lags) + self.each.intercept + 1)
        whole("the number of series to pool", len(panel.parts), 2, most)
        for name, own, _ in panel:
            try:
                parts[name] = series = self.each.read(own).series
                if f := resolved(self.each.transform, series):
                    require_domain(f, series)
            except ValueError as error:
                raise ValueError(f"the series {name!r} cannot be pooled: {error}") from None
        if len(set(map(str, parts))) < len(parts):
            raise ValueError("the series' names must differ as text")
        return Stacked.of(parts, max(self.each.lags, default=0))

    @property
    def _transform(self) -> Any:
        return self.each.transform

    def scaled_to(self, data: Data) -> Self:
        assert isinstance(data, Stacked)
        names, starts = tuple(map(str, data.parts)), tuple(data.starts.tolist())
        return replace(self, each=self.each.scaled_to(data), names=names, starts=starts)

    def resolve(self, data: Data) -> Self:
        panel, scales, means = self.process(), [], []
        if not len(times := panel.times(data)):
            raise ValueError(f"too few points: no series has a value with the lags {panel.lags}")
        rows = np.split(times, np.searchsorted(times, self.starts[1:]))
        for y, own in zip(np.split(data.y, self.starts[1:]), rows):
            means.append(centre := np.nanmean(y) * panel.intercept)
            past = [each - centre for each in lagged(data.y, own, panel.lags)]
            scales.append(
                own_scale(y, with_ones(past, panel.intercept, len(own)), data.y[own] - centre)
            )
        levels = expected_levels(np.array(means), np.array(scales))
        width = float(1 + np.std(np.divide(means, scales) - levels))
        return replace(self, scales=tuple(scales), levels=tuple(levels.tolist()), width=width)

    def analyse(self, data: Data) -> Analysis[Any]:
        from tszoo.analytic.families.pooled.analysis import PooledAnalysis, PooledPrior

        of_phi = np.r_[[False] * self.each.intercept, [True] * len(self.each.lags)]
        prior = PooledPrior(
            self.process(), np.where(of_phi, 1, self.width), np.where(of_phi, 0.25, 1)
        )
        return PooledAnalysis(data, prior)

    def __post_init__(self) -> None:
        each = self.each
        kept = ("order", "intercept", "transform") * (type(each) is AR)
        if (
            not kept
            or each != AR(**{n: getattr(each, n) for n in kept})
            or each.transform == "boxcox"
        ):
            raise ValueError(
                "Pooled takes a tz.AR with no options but its lags, intercept= and a known "
                f"transform=, got {each!r:.80}"
            )
        whole("the number of lags to pool", len(each.lags), 1 - each.intercept, MAX_LAGS)

    def __repr__(self) -> str:
        return f"Pooled({self.each!r})"
