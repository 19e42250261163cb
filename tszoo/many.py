"""Fit one model to each of many series."""

import hashlib
import os
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from tszoo import bundles
from tszoo.analytic.data.arguments import MAX_LENGTH, Seed, generator, tails, warn, whole
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.lags import is_many
from tszoo.analytic.data.panels import Columns, as_frame, read_panel, split_long
from tszoo.analytic.display import Displayed
from tszoo.bundles import Packed
from tszoo.drawing import draw, settings
from tszoo.fits import AutoFit, fit_class, unpacked
from tszoo.fitting import require_single
from tszoo.forecast_tables import Forecasts, messages, stacked
from tszoo.models import Auto, Model
from tszoo.prediction import Forecast
from tszoo.stored_labels import frozen
from tszoo.workers import for_each


def fit_many(
    model: Model | Auto,
    table: Any,
    *,
    id: Any = None,
    time: Any = None,
    value: Any = None,
    x: Any = (),
    n_jobs: int = 1,
    method: str | None = None,
    draws: int = 250,
    chains: int = 4,
    seed: Seed = None,
    progressbar: bool = True,
) -> ManyFits:
    """Fit a model to each series of a table, from pandas or polars, or of a dict.

    A *wide* table has a column for each series. A *long* one has the columns `id`, `time` and
    `value`, by default "unique_id", "ds" and "y", and `x` names any that are regressors.

    `n_jobs` is joblib's: −1 uses every core. The default `method` takes exact draws wherever there
    are any. A series' draws depend only on the seed and its own values. One that cannot be fitted
    is listed in `.failures`.
    """
    require_single(model, "fit_many")
    draws, chains, rng = settings(model, method, draws, chains, seed)
    if not whole("n_jobs", n_jobs, -1024, 100_000):
        raise ValueError("n_jobs must be a number of workers, or -1 for every core; got 0")
    columns = Columns(id, time, value, tuple(x) if is_many(x) else (x,))
    panel, bar = read_panel(table, columns), bool(progressbar)
    job = partial(_fit, model, method, (chains, draws), int(rng.integers(2**53)))
    found = for_each(job, panel, len(panel.parts), n_jobs, "Fitting" * bar)
    many = ManyFits(repr(model), *found, panel.columns, n_jobs, bar)
    if found.failures:
        warn(many.trouble[0])
    return many


def _stream(seed: int, data: Data) -> np.random.Generator:
    """One of its own for each series, since equal streams would tie their forecasts together."""
    digest = hashlib.sha256(data.y[data.series.observed].tobytes()).digest()
    return np.random.default_rng([seed, *digest[:16]])


def _fit(
    model: Model | Auto, method: str | None, shape: tuple[int, int], seed: int, y: Any, x: Any
) -> Packed:
    rng = _stream(seed, data := model.read(y, x))
    if isinstance(model, Auto):
        return AutoFit.of(model, data, method, shape, rng).packed()
    bound = model.bound_to(data)
    method = method or ("exact" if bound.posterior else "nuts")
    return fit_class(bound)(bound, **draw(bound, method, shape[1], shape[0], rng, False)).packed()


def _summary(prob: float, packed: Packed) -> pd.DataFrame:
    return unpacked(packed).summary(prob)


def _forecast(steps: int, seed: int | None, packed: Packed, x: Any) -> Forecast:
    rng = None if seed is None else _stream(seed, packed["data"])
    return unpacked(packed).forecast(steps, x, seed=rng)


def _forecast_summary(steps: int, seed: int | None, prob: float, *given: Any) -> pd.DataFrame:
    return _forecast(steps, seed, *given).summary(prob)


@dataclass(frozen=True, eq=False, repr=False)
class ManyFits(Displayed, Mapping[Hashable, Any]):
    """The result of `tz.fit_many`: each series' fit, by its name."""

    title: str
    held: dict[Hashable, Packed]
    failed: dict[Hashable, str]
    warned: dict[Hashable, str]
    columns: Columns
    n_jobs: int = 1
    progressbar: bool = True

    def __getitem__(self, name: Hashable) -> Any:
        return unpacked(self._packed(name))

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.held)

    def __len__(self) -> int:
        return len(self.held)

    def __contains__(self, name: object) -> bool:
        return name in self.held

    def _packed(self, name: Hashable) -> Packed:
        if name in self.failed:
            raise KeyError(f"{name!r} could not be fitted: {self.failed[name]}")
        return self.held[name]

    @property
    def failures(self) -> pd.Series:
        """Why, for each series that could not be fitted."""
        return messages(self.failed, "failure")

    @property
    def warnings(self) -> pd.Series:
        """Those that each series' fit gave, if it gave any."""
        return messages(self.warned, "warning")

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """The fits' summaries, one under another."""
        tails(prob)
        bar = "Summarising" * self.progressbar
        found = for_each(partial(_summary, prob), self.held.items(), len(self), self.n_jobs, bar)
        for name, why in found.failures.items():
            raise ValueError(f"{name!r} cannot be summarised: {why}")
        auto = any(own["kind"] == "auto" for own in self.held.values())
        return stacked(found.results, "member" if auto else "parameter")

    def forecast(self, steps: int, x: Any = None, *, seed: Seed = None) -> Forecasts:
        """Of each series, from its own end. `x` is a long table of the regressors' futures."""
        steps, bar = whole("steps", steps, 1, MAX_LENGTH), "Forecasting" * self.progressbar
        if (x is None) == bool(self.columns.x):
            raise ValueError(
                f"pass x, a long table with the future of {list(self.columns.x)}"
                if x is None
                else "these fits have no x, so their forecast takes none"
            )
        futures = (
            {} if x is None else {n: own for n, _, own in split_long(as_frame(x), self.columns)}
        )
        number = None if seed is None else int(generator(seed).integers(2**53))

        def summaries(prob: float) -> Any:
            tasks = ((name, own, futures.get(name)) for name, own in self.held.items())
            job = partial(_forecast_summary, steps, number, prob)
            return for_each(job, tasks, len(self), self.n_jobs, bar)

        found = summaries(0.95)
        for kind, each in ("failed", found.failures), ("gave a warning", found.warnings):
            for name, why in list(each.items())[:1]:
                warn(f"the forecasts of {len(each):,} series {kind}. That of {name!r}: {why}")
        return Forecasts(
            lambda name: _forecast(steps, number, self._packed(name), futures.get(name)),
            lambda prob: stacked(summaries(prob).results, "time"),
            messages(self.failed | found.failures, "failure"),
            {0.95: stacked(found.results, "time")},
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, for `tz.load`. A failure spares an old file."""
        by_name = [list(each.items()) for each in (self.held, self.failed, self.warned)]
        about = {"title": self.title, "columns": list(vars(self.columns).values())}
        bundles.write(path, {"kind": "many", "by name": by_name, **about})

    @classmethod
    def unpacked(cls, packed: Packed) -> Self:
        held, failed, warned = ({frozen(n): own for n, own in each} for each in packed["by name"])
        return cls(packed["title"], held, failed, warned, Columns(*frozen(packed["columns"])))

    @property
    def trouble(self) -> list[str]:
        """A line on the failures, and one on the warnings, if there are any."""
        kinds = (
            ("could not be fitted", "failures", self.failed),
            ("gave a warning", "warnings", self.warned),
        )
        return [
            f"{len(each):,} series {what}: see .{where}. For {name!r}: {why}"
            for what, where, each in kinds
            for name, why in list(each.items())[:1]
        ]

    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        names = ", ".join(map(repr, list(self.held)[:5])) + ", ..." * (len(self) > 5)
        notes = [f"Each fit is under its name: {names}"] * bool(names)
        return f"{self.title} fitted to {len(self):,} series", None, notes + self.trouble
