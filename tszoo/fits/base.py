"""A fit: draws, with the model and data that they came from."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
import xarray as xr

from tszoo import effects, prediction, responses, storage
from tszoo.adequacy import Adequacy, Remedies, assess, ljung_box
from tszoo.analytic.data.arguments import (
    MAX_DRAWS,
    MAX_LENGTH,
    Draws,
    Parameters,
    Seed,
    generator,
    percent_labels,
    tails,
    whole,
    within_memory,
)
from tszoo.analytic.data.layout import Layout, count, own_first, subset
from tszoo.analytic.display import Displayed, chances
from tszoo.analytic.posterior.base import Posterior, Ratio
from tszoo.analytic.posterior.joint_prior import JointPrior
from tszoo.analytic.process.noise import NORMAL
from tszoo.bundles import Packed
from tszoo.checking import FEWEST_DRAWS, Check, judge
from tszoo.diagnostics import ess, r_hat
from tszoo.drawing import draw, settings
from tszoo.models.base import Bound, Model
from tszoo.sampling.audit import Audit, Probes, audit
from tszoo.trees import (
    SAMPLE,
    WithData,
    in_chains,
    over_time,
    plain_time,
    pooled,
    sample_coords,
    to_dataset,
)

if TYPE_CHECKING:
    from tszoo.models.declared import DeclaredPrior

SUPPORT = 0.1
"""The share of the draws that must have a derived value, for it to be summarised."""


@dataclass(eq=False, repr=False)
class Fit[M: Model](Displayed):
    """The result of `tz.fit`. Each family has a subclass, with methods of its own."""

    bound: Bound[M]
    idata: WithData = WithData()  # noqa: RUF009
    method: str = "nuts"
    why_exact: str | None = None
    """Why the default took exact draws in place of NUTS's, if it did."""
    rejected: Check | None = None
    """The failed verdict on the NUTS draws that were set aside, if any were."""
    route: str | None = None
    """What NUTS sampled: the fast form, or the declaration."""
    probes: Probes | None = None
    _tree: ClassVar[xr.DataTree]

    @property
    def model(self) -> M:
        """As it was given, with its defaults left open."""
        return self.bound.model

    @property
    def y(self) -> pd.Series:
        """The series in time order, with NaN in its gaps."""
        return self.bound.data.series.to_pandas()

    @property
    def prior(self) -> str:
        """The prior that was used, in words."""
        return self._prior.text

    @cached_property
    def _prior(self) -> JointPrior | DeclaredPrior:
        if self.bound.analysis is not None:
            return self.bound.analysis.prior
        from tszoo.models.declared import DeclaredPrior

        return DeclaredPrior(self.bound.build(literal=True))

    @property
    def exact(self) -> Posterior:
        """The analytic posterior. Raises `NoExactPosterior` where there is none."""
        return self.bound.require_analysis().posterior

    @property
    def layout(self) -> Layout:
        """The names, shapes and labels of the parameters."""
        analysis = self.bound.analysis
        return (
            analysis.prior.layout
            if analysis
            else Layout.of(self._tree.children["posterior"].to_dataset())
        )

    @property
    def parameters(self) -> Parameters:
        """An array for each variable, whose first axis is the draws of all the chains."""
        return pooled(self.layout.read(self._tree["posterior"]))

    @property
    def draws(self) -> Draws:
        """One flat array for each label."""
        return self.layout.by_label(self.parameters)

    @property
    def main_labels(self) -> list[str]:
        """Those that a display shows: all, unless some belong to parts that may not be there."""
        return self.layout.labels

    @property
    def ratios(self) -> Mapping[str, Ratio]:
        """Functions of the parameters that belong in a summary."""
        return {}

    def derived(self) -> Draws:
        """The draws of those, NaN where one does not exist. One that few draws have is left out."""
        found = {label: ratio.value(self.parameters) for label, ratio in self.ratios.items()}
        return {label: each for label, each in found.items() if np.isfinite(each).mean() >= SUPPORT}

    def notes(self) -> list[str]:
        """What the family says below the summary."""
        return []

    @property
    def _shape(self) -> tuple[int, ...]:
        return tuple(self._tree["posterior"].sizes[dim] for dim in SAMPLE)

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """Each parameter's mean, sd and central interval, with ArviZ's diagnostics.

        As in `exact.summary()`, a moment that diverges is inf, and one that is undefined is NaN.
        """
        ends, draws = tails(prob), self._summarised()
        values = np.array(list(draws.values()), dtype=float)
        moments = np.array([np.nanmean(values, axis=1), np.nanstd(values, axis=1)]).T
        for row, label in zip(moments, draws):
            if missing := self._missing_moments(label):
                row[:] = np.where(np.isfinite(missing), row, missing)
        columns = dict(zip(["mean", "sd"], moments.T))
        columns.update(zip(percent_labels(ends), np.nanquantile(values, ends, axis=1)))
        if self._shape[1] >= FEWEST_DRAWS:
            # The diagnostics use ranks, so draws that lack a derived value can rank last.
            chains = np.nan_to_num(values, nan=1e300).reshape(len(values), *self._shape)
            share = np.isfinite(values).mean(axis=1)
            columns |= {f"ess_{kind}": ess(chains, kind) * share for kind in ("bulk", "tail")}
            columns["r_hat"] = r_hat(chains)
        return pd.DataFrame(columns, list(draws)).loc[own_first(list(draws))]

    def _summarised(self) -> Draws:
        """A draw that is NaN does not count."""
        return self.draws | self.derived()

    def _missing_moments(self, label: str) -> tuple[float, float] | None:
        if posterior := self.bound.posterior:
            return posterior.missing_moments(label)
        return self.ratios[label].missing_moments(self.parameters) if label in self.ratios else None

    @cached_property
    def _audit(self) -> Audit:
        return audit(self.bound, self.layout, self.parameters, self.probes)

    def check(self) -> Check:
        """The draws beside the exact posterior, or their diagnostics if there is none.

        The first call also audits the exact posterior, the fast form and the process against the
        PyMC declaration. The verdict, `.passed`, covers both.
        """
        draws = self.layout.by_label(self.layout.read(self.idata["posterior"]))
        verdict = judge(draws, self.idata["sample_stats"], self.bound.posterior)
        source = f"NUTS on {self.route}" if self.route else f"the {self.method} sampler"
        if self.method == "exact":
            source = f"{verdict.against} itself, so the audit is their only proof"
        notes = [*verdict.notes, f"The draws are from {source}."]
        if self.bound.analysis and (why := self.bound.analysis.why_no_posterior):
            notes.append(f"{why[0].upper()}{why[1:]}.")
        if self.rejected is not None:
            notes.append("The NUTS draws FAILED, and were set aside: see fit.rejected.")
            notes += self.rejected.failures[:3]
        failures = (*self._audit.failures, *verdict.failures)
        return replace(verdict, failures=failures, notes=tuple(notes), audit=self._audit)

    def update(
        self,
        y_new: Any,
        x_new: Any = None,
        *,
        sd: Any = None,
        method: str | None = None,
        draws: int | None = None,
        seed: Seed = None,
        progressbar: bool = False,
    ) -> Self:
        """The fit to the longer series, under this fit's prior. This one is left as it is.

        Values with labels go to their own times, and any others to the next steps. The method
        and the number of draws are this fit's, unless you give others.
        """
        chains, own = self._shape
        if method is None and not self.why_exact and self.method != "nuts":
            method = self.method
        draws, chains, rng = settings(
            self.model, method, own if draws is None else draws, chains, seed
        )
        bound = self.bound.appended(y_new, x_new, sd)
        return type(self)(bound, **draw(bound, method, draws, chains, rng, bool(progressbar)))

    def require_process(self) -> Bound[M]:
        """The model and data, unless a process of the user's own contradicts the declaration."""
        if self.bound.analysis is None and self._audit.failures:
            raise ValueError(
                f"{self.model!r} cannot predict, because {self._audit.failures[0]}. Give it a "
                "process() that matches its declare()"
            )
        return self.bound

    def forecast(
        self, steps: int, x: Any = None, *, seed: Seed = None, keep_explosive: bool = False
    ) -> prediction.Forecast:
        """Joint paths for the next `steps` times. `x` is the future of the model's own x.

        Draws whose dynamics would run away from the data are set aside, unless `keep_explosive`.
        Without a seed, the same fit always gives the same paths.
        """
        bound, rng = self.require_process(), self._rng(seed)
        return prediction.forecast(
            bound, self.parameters, self._shape, steps, x, keep_explosive, rng
        )

    def _rng(self, seed: Seed) -> np.random.Generator:
        """By default seeded from the order of the draws, so that a fit repeats itself."""
        ranks = np.argsort(next(iter(self.draws.values()))[:64]).tolist()
        return np.random.default_rng(ranks) if seed is None else generator(seed)

    def fitted(self) -> pd.DataFrame:
        """One-step-ahead predictions: `observed`, and the predictive `mean` and `sd`.

        Under t noise these are the centre, and the sd at the median nu: inf if that is 2 or less.
        """
        return prediction.fitted(self.require_process(), self.parameters)

    def residuals(self) -> pd.Series:
        """One-step-ahead errors, each divided by its predictive standard deviation.

        Under a transform, t noise, or any that has no standard deviation, they are normal scores.
        """
        bound = self.require_process()
        if bound.gaussian and np.isfinite((fitted := self.fitted())["sd"]).all():
            return ((fitted["observed"] - fitted["mean"]) / fitted["sd"]).rename("residual")
        scores = prediction.normal_scores(bound, self.parameters, bound.times)[0]
        return pd.Series(scores.mean(axis=0), bound.data.series.index[bound.times], name="residual")

    def outliers(self) -> pd.Series:
        """Under t noise, each point's posterior weight: the mean of its precision's factor.

        An ordinary point has about 1. One under 1/3 is marked as an outlier in the series plot.
        """
        if self.require_process().process.noise == NORMAL:
            raise ValueError(
                f"{self.model!r} gives every point the same weight; fit it with noise='t'"
            )
        return prediction.weights(self.bound, self.parameters)

    def impulse_response(
        self, steps: int, *, shock: Any = None, seed: Seed = None
    ) -> responses.Response:
        """How a shock at step 0 moves the series at steps 0 to `steps`: `.draws` and `.summary()`.

        `shock` is in the data's units, and may be several sizes. By default the response is per
        unit of shock. Unless the model is linear, that is of a shock of one residual sd, averaged
        over the pasts in the data and the shocks that follow. With a transform, the shock and the
        response are on its scale: for logs, they are proportions.
        """
        return self._respond(whole("steps", steps, 0, MAX_LENGTH), shock, seed)

    def _respond(self, steps: int, shock: Any, seed: Seed) -> responses.Response:
        bound, parameters = self.require_process().at_power(self.parameters)
        return responses.generalised(bound, parameters, self._shape, steps, shock, self._rng(seed))

    def effect(self, x: Any) -> effects.Effect:
        """The data, less what would have happened under another x: `.draws` and `.summary()`.

        The shocks are held as they were. Give the whole of x, or only what differs, as in
        `{"law": 0}`. The result is in the data's units.
        """
        return effects.effect(self.require_process(), self.parameters, self._shape, x)

    def half_life(
        self, prob: float = 0.95, *, shock: Any = None, seed: Seed = None
    ) -> pd.DataFrame:
        """The steps until the impulse response stays under half the shock: median and interval.

        `never` is the probability that it does not, within 100 steps unless the model is linear.
        """
        return self._respond(responses.HORIZON, shock, seed).half_life(prob)

    def ljung_box(self, lags: int | None = None) -> pd.Series:
        """Test the residuals for autocorrelation, by default at 10 lags beyond the model's."""
        return ljung_box(self.bound, self.bound.times, self.residuals().to_numpy(), lags)

    def adequacy(self) -> Adequacy:
        """Does the model describe these data? `.passed`, and a `.table` of three tests.

        The one-step residuals are tested for autocorrelation, heavy tails and changing variance.
        """
        return self._adequacy

    @cached_property
    def _adequacy(self) -> Adequacy:
        remedies = Remedies(self._more_memory, self._other_variance, self._heavier_tails)
        return assess(self.require_process(), self.parameters, remedies)

    @property
    def _other_variance(self) -> str:
        return "tz.TAR, which has a variance for each regime"

    @property
    def _heavier_tails(self) -> str:
        if self.bound.process.noise != NORMAL:
            return "a smaller nu" if "nu" not in self.layout.variables else "NaN for wrong values"
        return "noise='t'" if self.bound.analysis else "Student t noise"

    def _more_memory(self, season: int | None) -> str:
        """What to try when the residuals are autocorrelated, perhaps most at a seasonal lag."""
        return f"terms for lag {season}" if season else "more lags"

    def replicate(self, n: int = 100, *, seed: Seed = None) -> pd.DataFrame:
        """n new series from the posterior, as columns. Each runs on its own past."""
        parameters, rng = self.parameters, self._rng(seed)
        chosen = np.resize(rng.permutation(count(parameters)), whole("n", n, 1, MAX_DRAWS))
        return prediction.replicates(self.require_process(), subset(parameters, chosen), rng)

    def prior_predictive(self, n: int = 100, *, seed: Seed = None) -> pd.DataFrame:
        """n series from the prior, as columns. The prior must be proper."""
        n, rng = whole("n", n, 1, MAX_DRAWS), self._rng(seed)
        within_memory("the series", 4 * n * len(self.bound.data.y), "ask for fewer")
        return prediction.replicates(self.bound, self._prior.draw(n, rng), rng)

    def add_groups(self, *, seed: Seed = None) -> xr.DataTree:
        """Add to `idata` what `az.loo`, `az.plot_ppc_dist` and `az.psense_summary` need.

        These are `log_likelihood` and `posterior_predictive`, both one step ahead, and under
        a proper prior `log_prior` and `prior`. Returns `idata`.
        """
        bound, parameters, shape = self.require_process(), self.parameters, self._shape
        within_memory(
            "the groups", 2 * count(parameters) * len(bound.times), "fit with fewer draws"
        )
        rng, prior = self._rng(seed), self._prior
        groups = {
            "log_likelihood": prediction.pointwise(bound, parameters, bound.times),
            "posterior_predictive": prediction.one_step_draws(bound, parameters, rng),
        }
        for name, values in groups.items():
            self.idata[name] = over_time(values, shape, plain_time(bound), "y").to_dataset()
        if prior.proper:
            joint = {"joint": (SAMPLE, prior.log_density(parameters).reshape(shape))}
            self.idata["log_prior"] = xr.Dataset(joint, sample_coords(shape))
            chains = in_chains(prior.draw(count(parameters), rng), shape)
            self.idata["prior"] = to_dataset(self.layout, chains, "prior")
        return self.idata

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one NetCDF file, for `tz.load` or plain ArviZ. A failure spares an old file."""
        record = {name: getattr(self, name) for name in storage.RECORD}
        storage.write(path, self.bound, self.idata, self.prior, record)

    def packed(self) -> Packed:
        """As plain arrays, with no analysis: a small part of the memory."""
        bound, statistics = self.bound, self._tree["sample_stats"].data_vars.items()
        return {
            "kind": "fit",
            "model": bound.model,
            "resolved": bound.resolved,
            "data": bound.data,
            "draws": self.layout.read(self._tree["posterior"]),
            "coords": {
                name: [(dim, list(at)) for dim, at in own.coords.items()]
                for name, own in self.layout.variables.items()
            },
            "statistics": {name: own.values for name, own in statistics},
            "record": {name: getattr(self, name) for name in storage.RECORD},
        }

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_prior"}

    def _discrete_notes(self) -> list[str]:
        draws = self.draws
        return [chances(label, *np.unique_counts(draws[label])) for label in self.layout.discrete]

    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        chains, draws = self._shape
        title = f"{self.model!r} fitted to {self.bound.data.describe(len(self.bound.times))}"
        method = f"Method: {self.method}, {chains} × {draws:,} draws"
        if self.method == "exact" and self.exact.accuracy:
            method += f" from {self.exact.route}"
        if self.method != "exact":
            verdict = self.check()
            against = f"{verdict.against} and " * (verdict.limit is not None) + "the declaration"
            method += (
                f". Check against {against}: {'passed' if verdict else 'FAILED, see fit.check()'}"
            )
        elif "_audit" in vars(self) and self._audit.failures:
            method += ". The audit against the declaration FAILED, see fit.check()"
        else:  # the audit imports PyMC, which an exact fit should not wait for
            method += ". fit.check() audits them against the declaration"
        hidden = {*self.layout.labels} - {*self.main_labels} | {*self.layout.discrete}
        table, notes = self.summary().drop(list(hidden), errors="ignore"), self._discrete_notes()
        for column in table.columns.intersection(["ess_bulk", "ess_tail", "r_hat"]):
            table[column] = table[column].map(("{:.3f}" if column == "r_hat" else "{:.0f}").format)
        notes += [*self.notes(), f"Calendar: {self.bound.data.series.calendar}"]
        notes += [f"Prior: {self.prior}", method, self.why_exact or ""]
        if self.bound.analysis or not self._audit.failures:
            notes.append(self.adequacy().line)
        return title, table, [note for note in notes if note]
