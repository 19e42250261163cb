"""The automatic forecast: its members' draws, and their weights."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from tszoo.analytic.data.appending import append
from tszoo.analytic.data.arguments import (
    MAX_LENGTH,
    Array,
    Parameters,
    Seed,
    generator,
    whole,
    within_memory,
)
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.layout import count, spaced, subset
from tszoo.analytic.data.regressors import future_regressors
from tszoo.analytic.process.base import Process
from tszoo.analytic.process.transformed import Transformed
from tszoo.bundles import Packed
from tszoo.drawing import draw
from tszoo.fits.ets import ETSFit
from tszoo.fits.mixture import Checks, Mixture, apportion
from tszoo.models import ETS, Auto
from tszoo.models.auto import CYCLES, ceiling, is_constant, is_intermittent
from tszoo.models.base import Bound
from tszoo.prediction import Forecast, future_index
from tszoo.trees import over_time

PATHS = 4
"""That start from each draw of the parameters. Their shocks differ, and matter far more."""


class Member(NamedTuple):
    model: ETS
    resolved: ETS
    weight: float
    parameters: Parameters

    @property
    def process(self) -> Process:
        process, f = self.resolved.process(), self.resolved.transform
        return process if f is None else Transformed(process, f)


@dataclass(frozen=True, eq=False, repr=False)
class AutoFit(Mixture):
    """The result of `tz.fit(tz.Auto(), y)`."""

    model: Auto
    data: Data
    held: dict[str, Member]
    """A constant series has none."""
    method: str
    shape: tuple[int, int]
    seed: int
    """Of a forecast that is given none."""

    @classmethod
    def of(
        cls,
        model: Auto,
        data: Data,
        method: str | None,
        shape: tuple[int, int],
        rng: np.random.Generator,
    ) -> Self:
        held, method, seed = {}, method or "exact", int(rng.integers(2**53))
        if is_constant(data):
            return cls(model, data, {}, method, shape, seed)
        plan = model.plan(data)
        bounds: dict[str, Any] = {
            n: each.bound_to(data) for row in plan.members for n, each in row.items()
        }
        evidence = [
            own.analysis.sketch.weights.log_mean + own.analysis.log_jacobian
            for own in bounds.values()
        ]
        weights = plan.weights(np.reshape(evidence, (len(plan.members), -1))).ravel()
        for (name, bound), weight in zip(bounds.items(), weights.tolist()):
            size = int(weight * shape[0] * shape[1] / PATHS) + 1
            if method == "nuts":
                found = spaced(_by_nuts(bound, rng).parameters, size)
            else:
                found = bound.analysis.sketched(size, rng)
            held[name] = Member(bound.model, bound.resolved, weight, found)
        return cls(model, data, held, method, shape, seed)

    @property
    def weights(self) -> pd.Series:
        """Each member's share of the paths, by its name."""
        found = {name: own.weight for name, own in self.held.items()} or {"constant": 1.0}
        return pd.Series(found, name="weight").rename_axis("member")

    @property
    def members(self) -> dict[str, ETS]:
        """The models, by name. Each can be fitted by itself, with `tz.fit`."""
        return {name: own.model for name, own in self.held.items()}

    def bound(self, name: str) -> Bound[ETS]:
        return Bound(self.held[name].model, self.held[name].resolved, self.data)

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """Each member's weight, and the posterior means of its smoothing constants and damping."""
        rows: dict[str, dict[str, float]] = {name: {} for name in self.weights.index}
        for name, own in self.held.items():
            parts, draws = own.resolved.process().parts.smoothed, own.parameters
            rows[name] = dict(
                zip([f"smoothing[{part}]" for part in parts], draws["smoothing"].mean(0))
            )
            rows[name] |= {"damping": draws["damping"].mean()} if "damping" in draws else {}
        return self.weights.to_frame().join(pd.DataFrame(rows.values(), list(rows)))

    def forecast(self, steps: int, x: Any = None, *, seed: Seed = None) -> Forecast:
        """Joint paths for the next `steps` times. `x` is the future of the regressors.

        Without a seed, the same fit always gives the same paths.
        """
        steps, series, past = (
            whole("steps", steps, 1, MAX_LENGTH),
            self.data.series,
            self.data.regressors,
        )
        within_memory(
            "the forecast", 8 * steps * self.shape[0] * self.shape[1], "use fewer steps or draws"
        )
        index = future_index(series, steps)
        if past is None and x is not None:
            raise ValueError(f"{self.model!r} was fitted without x, so its forecast takes no x")
        x = past and np.vstack([past.values, future_regressors(x, past, series, index)])
        paths = self.paths(steps, x, generator(self.seed if seed is None else seed))
        return Forecast(over_time(paths, self.shape, index, series.name), heavy=True, jumps=True)

    def paths(self, steps: int, x: Array | None, rng: np.random.Generator) -> Array:
        """A row for each. x covers the past and the future."""
        y, total, sparse = self.data.y, self.shape[0] * self.shape[1], is_intermittent(self.data)
        if not self.held:
            return np.full((total, steps), np.nanmax(y))
        found, sizes = [], apportion(np.array([own.weight for own in self.held.values()]), total)
        for own, size in zip(self.held.values(), sizes):
            parameters = subset(own.parameters, np.arange(size) % count(own.parameters))
            shocks = rng.standard_normal((size, steps))
            if sparse:  # a normal is nothing like many zeros and a few sales
                shocks = (
                    rng.choice(self._errors(own), shocks.shape) / parameters["v"][:, None] ** 0.5
                )
            top = ceiling(self.data, steps) if own.model.transform == "log" else np.inf
            found += [own.process.paths(parameters, y, x, shocks).clip(None, top)] if size else []
        paths = rng.permutation(np.vstack(found)).clip(0 if np.nanmin(y) >= 0 else None, 1e150)
        return np.rint(paths) if sparse and not np.nanmax(y % 1) else paths

    def _medians(self, own: Member) -> Array:
        """Of the one-step predictions of the values that were seen."""
        data, times = self.data, np.flatnonzero(self.data.series.observed)
        predicted = own.process.one_step(spaced(own.parameters, 32), data.y, data.x, times)
        return predicted.ppf(np.array(0.5)).mean(axis=0)

    def _errors(self, own: Member) -> Array:
        errors = self.data.y[self.data.series.observed] - self._medians(own)
        return errors - errors.mean()

    def fitted(self) -> pd.DataFrame:
        """`observed`, and the weighted mean of the members' one-step-ahead `median`s."""
        y = self.y.dropna()
        median = sum(own.weight * self._medians(own) for own in self.held.values())
        return pd.DataFrame({"observed": y, "median": median if self.held else y})

    def check(self, *, seed: Seed = None) -> Checks:
        """Fit each member by NUTS, and check it against its exact posterior and its declaration."""
        rng = generator(self.seed if seed is None else seed)
        return Checks({name: _by_nuts(self.bound(name), rng).check() for name in self.held})

    def update(self, y_new: Any, x_new: Any = None, *, seed: Seed = None) -> Self:
        """The fit to the longer series, with its members chosen and weighed afresh."""
        longer = append(self.data, y_new, x_new)
        data = Data(longer.series, longer.regressors)
        return self.of(self.model, data, self.method, self.shape, generator(seed))

    def packed(self) -> Packed:
        return {"kind": "auto", **vars(self), "model": self.model.period}

    @classmethod
    def unpacked(cls, packed: Packed) -> Self:
        held = {name: Member(*own) for name, own in packed["held"].items()}
        rest = packed["method"], tuple(packed["shape"]), packed["seed"]
        return cls(Auto(packed["model"]), packed["data"], held, *rest)  # type: ignore[arg-type]

    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        data, (used, unused) = self.data, self.model.periods(self.data)
        title = f"{self.model!r} fitted to {data.describe(int(data.series.observed.sum()))}"
        if not self.held:
            return (
                title,
                None,
                [f"The series is constant at {np.nanmax(data.y):g}, as is its forecast"],
            )
        season = f"Season: {' and '.join(f'{period:g}' for period in used)} steps"
        notes = [season if used else "Season: none"]
        if unused:
            notes[0] += f". One of {unused[0]:g} would need {CYCLES * unused[0]:.0f} steps of data"
        elif not used and self.model.period is None:
            notes[0] += ", since the index shows no period. If there is one, give period="
        if is_intermittent(data):
            notes.append("The series is intermittent, so its forecasts reuse its own errors")
        if np.nanmin(data.y) >= 0:
            notes.append("No value is negative, so no forecast is")
        notes.append(f"Calendar: {data.series.calendar}")
        notes.append("Each member is a tz.ETS, in fit.members. fit.check() tests them all by NUTS")
        return title, self.summary(), notes


def _by_nuts(bound: Bound, rng: np.random.Generator) -> ETSFit:
    return ETSFit(bound, **draw(bound, "nuts", 1000, 4, rng, False))
