"""A fit: draws, with the model and data that they came from."""

import os
from dataclasses import dataclass, replace
from functools import partial, update_wrapper
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tszoo import prediction
from tszoo.analytic.data.arguments import (
    MAX_DRAWS,
    Draws,
    Seed,
    generator,
    percent_labels,
    tails,
    whole,
    within_memory,
)
from tszoo.analytic.data.layout import count, subset
from tszoo.analytic.display import Displayed
from tszoo.analytic.families.problem import Problem
from tszoo.analytic.posterior.mixture import Posterior
from tszoo.checking import FEWEST_DRAWS, Check, judge
from tszoo.diagnostics import ess, r_hat
from tszoo.models import Model
from tszoo.trees import SAMPLE, flat_draws, over_time, plain_time, sample_coords, to_tree


@dataclass(eq=False, repr=False)
class Fit(Displayed):
    """The result of `tz.fit`.

    A family adds methods of its own, such as `roots()` for an AR and `regime_probabilities()`
    for a TAR; `dir(fit)` lists them.
    """

    model: Model
    problem: Problem
    idata: xr.DataTree
    method: str
    why_exact: str | None = None
    """Why the default took exact draws in place of NUTS's, if it did."""
    rejected: Check | None = None
    """The failed verdict on the NUTS draws that were set aside, if any were."""

    @property
    def y(self) -> pd.Series:
        """The series in time order, with NaN in its gaps."""
        return self.problem.series.to_pandas()

    @property
    def prior(self) -> str:
        """The prior that was used, in words."""
        return self.problem.prior_text

    @property
    def exact(self) -> Posterior:
        return self.problem.exact

    @property
    def draws(self) -> Draws:
        """One flat array for each label."""
        return flat_draws(self.problem.layout, self.idata)

    @property
    def _shape(self) -> tuple[int, ...]:
        return tuple(self.idata["posterior"].sizes[dim] for dim in SAMPLE)

    @property
    def acceptance(self) -> pd.Series:
        """The share of each Metropolis step's proposals that were accepted."""
        stats, prefix = self.idata["sample_stats"].to_dataset(), "acceptance_"
        rates = {str(name): float(stats[name].mean()) for name in stats}
        return pd.Series(
            {n.removeprefix(prefix): r for n, r in rates.items() if n.startswith(prefix)}
        )

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """Each parameter's mean, sd and central interval, with ArviZ's diagnostics."""
        ends, draws = tails(prob), self.draws
        rows = draws | {
            k: v for k, v in self.problem.derived(draws).items() if np.isfinite(v).any()
        }
        values = np.array(list(rows.values()), dtype=float)
        columns = {"mean": np.nanmean(values, axis=1), "sd": np.nanstd(values, axis=1)}
        columns.update(zip(percent_labels(ends), np.nanquantile(values, ends, axis=1)))
        if self._shape[1] >= FEWEST_DRAWS:
            # The diagnostics use ranks, so draws that lack a derived value can rank last.
            chains = np.nan_to_num(values, nan=1e300).reshape(len(values), *self._shape)
            columns |= {"ess_bulk": ess(chains, "bulk"), "ess_tail": ess(chains, "tail")}
            columns["r_hat"] = r_hat(chains)
        return pd.DataFrame(columns, list(rows))

    def check(self) -> Check:
        """The draws beside the exact posterior, with a verdict; diagnostics if there is none."""
        draws = self.problem.layout.flatten(self.idata["posterior"])
        exact = self.exact if self.problem.has_exact else None
        verdict = judge(draws, self.idata["sample_stats"], exact)
        if self.method != "exact":
            return verdict
        notes = [
            "These draws came from the exact posterior itself, so their agreement proves nothing."
        ]
        if self.rejected is not None:
            notes += [
                "The NUTS draws FAILED, and were set aside: see fit.rejected.",
                *self.rejected.failures[:3],
            ]
        return replace(verdict, notes=tuple(notes))

    def forecast(self, steps: int, x: Any = None, *, seed: Seed = None) -> prediction.Forecast:
        """Joint paths for the next `steps` times. `x` is the future of the model's own x.

        Without a seed, the same fit always gives the same paths.
        """
        draws = self.draws
        return prediction.forecast(
            self.problem, draws, self._shape, steps, x, self._rng(seed, draws)
        )

    @staticmethod
    def _rng(seed: Seed, draws: Draws) -> np.random.Generator:
        """By default seeded from the order of the draws, so that a fit repeats itself."""
        ranks = np.argsort(next(iter(draws.values()))[:64]).tolist()
        return np.random.default_rng(ranks) if seed is None else generator(seed)

    def fitted(self) -> pd.DataFrame:
        """One-step-ahead predictions: `observed`, and the predictive `mean` and `sd`."""
        return prediction.fitted(self.problem, self.draws)

    def residuals(self) -> pd.Series:
        """One-step-ahead errors, each divided by its predictive standard deviation."""
        fitted = self.fitted()
        return ((fitted["observed"] - fitted["mean"]) / fitted["sd"]).rename("residual")

    def ljung_box(self, lags: int | None = None) -> pd.Series:
        """Test the residuals for autocorrelation, by default at 10 lags beyond the model's."""
        return prediction.ljung_box(self.problem, self.residuals(), lags)

    def replicate(self, n: int = 100, *, seed: Seed = None) -> pd.DataFrame:
        """n new series from the posterior, as columns. Each runs on its own past."""
        draws = self.draws
        rng = self._rng(seed, draws)
        chosen = np.resize(rng.permutation(count(draws)), whole("n", n, 1, MAX_DRAWS))
        return prediction.replicates(self.problem, subset(draws, chosen), rng)

    def prior_predictive(self, n: int = 100, *, seed: Seed = None) -> pd.DataFrame:
        """n series from the prior, as columns. The prior must be proper."""
        n, rng = whole("n", n, 1, MAX_DRAWS), self._rng(seed, self.draws)
        within_memory("the series", 4 * n * len(self.problem.series), "ask for fewer")
        return prediction.replicates(self.problem, self.problem.draw_prior(n, rng), rng)

    def add_groups(self, *, seed: Seed = None) -> xr.DataTree:
        """Add to `idata` what `az.loo`, `az.plot_ppc_dist` and `az.psense_summary` need.

        These are `log_likelihood` and `posterior_predictive`, both one step ahead, and under
        a proper prior `log_prior` and `prior`. Returns `idata`.
        """
        problem, draws, shape = self.problem, self.draws, self._shape
        within_memory("the groups", 2 * count(draws) * len(problem.rows), "fit with fewer draws")
        rng, index = self._rng(seed, draws), plain_time(problem)
        groups = {
            "log_likelihood": prediction.pointwise(problem, draws),
            "posterior_predictive": prediction.one_step_draws(problem, draws, rng),
        }
        for name, values in groups.items():
            self.idata[name] = over_time(values, shape, index, "y").to_dataset()
        if not problem.blocks[0].prior.flat:
            joint = {"joint": (SAMPLE, problem.log_prior(draws).reshape(shape))}
            self.idata["log_prior"] = xr.Dataset(joint, sample_coords(shape))
            prior = {k: v.reshape(shape) for k, v in problem.draw_prior(count(draws), rng).items()}
            self.idata["prior"] = to_tree(problem, prior, {}, "prior")["posterior"].to_dataset()
        return self.idata

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one NetCDF file, for `tz.load` or plain ArviZ. A failure spares an old file."""
        from tszoo.storage import save

        save(self, path)

    def _queries(self) -> list[str]:
        family = type(self.problem)
        return [name for name in dir(family) if hasattr(getattr(family, name), "is_query")]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._queries()]

    def __getattr__(self, name: str) -> Any:
        if "problem" not in vars(self) or name not in self._queries():
            own = (
                f"; its family adds {', '.join(self._queries()) or 'nothing'}" if vars(self) else ""
            )
            raise AttributeError(f"this fit has no {name!r}{own}")
        method = getattr(self.problem, name)
        return update_wrapper(partial(method, self.draws), method, ("__name__", "__doc__"), ())

    def __reduce__(self) -> tuple[Any, ...]:
        data = self.problem.series, self.problem.x
        return _restore, (self.model, data, self.idata, self.method, self.why_exact, self.rejected)

    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        problem, (chains, draws) = self.problem, self._shape
        title = f"{self.model!r} fitted to {problem.series.name}, {problem.rows_text}"
        notes = [*problem.notes(self.draws), f"Prior: {self.prior}"]
        method = f"Method: {self.method}, {chains} × {draws:,} draws"
        if self.method != "exact":
            verdict = self.check()
            against = (
                "Diagnostics" if verdict.limit is None else "Check against the exact posterior"
            )
            method += f". {against}: {'passed' if verdict.passed else 'FAILED, see fit.check()'}"
        if len(rates := self.acceptance):
            notes.append("Acceptance: " + ", ".join(f"{k} {rate:.2f}" for k, rate in rates.items()))
        table = self.summary()
        for column, style in {
            "ess_bulk": "{:.0f}",
            "ess_tail": "{:.0f}",
            "r_hat": "{:.3f}",
        }.items():
            if column in table:
                table[column] = table[column].map(style.format)
        return title, table, [*notes, method, *([self.why_exact] if self.why_exact else [])]


def _restore(model: Model, data: tuple[Any, Any], *rest: Any) -> Fit:
    return Fit(model, model.bind(*data), *rest)
