"""The fit of a threshold autoregression."""

from dataclasses import replace
from typing import Any

import pandas as pd

from tszoo import responses
from tszoo.analytic.data.arguments import MAX_LENGTH, Array, Parameters, Seed, one_of, whole
from tszoo.analytic.data.lags import is_many, spread_lags
from tszoo.analytic.families.tar.evidence import Evidence
from tszoo.analytic.families.tar.posterior import SplitPosterior
from tszoo.analytic.process import dynamics
from tszoo.fits.base import Fit
from tszoo.models import TAR


class TARFit(Fit[TAR]):
    """The fit of a `tz.TAR`."""

    @property
    def exact(self) -> SplitPosterior:
        """The analytic posterior, with the joint one of delay and threshold in `splits()`."""
        return self.bound.require_analysis().posterior

    def rule(self) -> str:
        """The most probable split in words, with the rows in each regime."""
        return self.exact.rule()

    def regime_probabilities(self) -> pd.DataFrame:
        """The exact probability that each time point lies in each regime."""
        return self.exact.regime_probabilities()

    def evidence(self) -> Evidence:
        """The Bayes factors for a change in the dynamics and in the variance, against one AR."""
        return self.model.evidence(self.bound.data.series, self.bound.data.regressors)

    def polynomials(self) -> dict[str, Array]:
        """Draws of φ at every lag from 1, for each regime that has any."""
        process = self.model.process()
        each = zip(process.regimes.names, process.phi(self.parameters), process.regimes.lags)
        return {name: spread_lags(phi, lags) for name, phi, lags in each if lags}

    def roots(self, prob: float = 0.95) -> pd.DataFrame:
        """Each regime's reciprocal roots: median modulus and period, with intervals."""
        if not (polynomials := self.polynomials()):
            raise ValueError("a model with no lags has no roots")
        tables = {name: dynamics.roots_table(phi, prob) for name, phi in polynomials.items()}
        return pd.concat(tables, names=["regime"])

    def impulse_response(
        self, steps: int, *, shock: Any = None, regime: Any = None, seed: Seed = None
    ) -> responses.Response:
        """The generalised response to a shock at step 0, at steps 0 to `steps`.

        It is averaged over the shocks that follow, and over the pasts in the data: all of them,
        or those for which step 0 is in a `regime`, such as "low" or ["low", "high"]. `shock` is
        in the data's units, and may be several sizes. By default it is one residual sd, and the
        response is given per unit of it.
        """
        return self._respond(whole("steps", steps, 0, MAX_LENGTH), shock, seed, regime)

    def half_life(
        self, prob: float = 0.95, *, shock: Any = None, regime: Any = None, seed: Seed = None
    ) -> pd.DataFrame:
        """The steps until `impulse_response` stays under half the shock: median and interval.

        `never` is the probability that it does not within 100 steps.
        """
        return self._respond(responses.HORIZON, shock, seed, regime).half_life(prob)

    def _respond(
        self, steps: int, shock: Any, seed: Seed, regime: Any = None
    ) -> responses.Response:
        process, (bound, parameters) = (
            self.bound.resolved.process(),
            self.bound.at_power(self.parameters),
        )
        names = (
            [] if regime is None else list(dict.fromkeys(regime)) if is_many(regime) else [regime]
        )
        for name in names:
            one_of("regime", name, process.regimes.names)

        def members(parameters: Parameters) -> dict[str, Array]:
            found = process.regime(parameters, bound.data.y, bound.data.x, bound.times)
            return {name: found == process.regimes.names.index(name) for name in names}

        # A partition is called once for every path and step.
        pasts = responses.PASTS // (10 if self.model.partition else 1)
        given = bound, parameters, self._shape, steps, shock, self._rng(seed)
        response = responses.generalised(*given, members if names else None, pasts)
        if isinstance(regime, str):
            return replace(response, draws=response.draws.squeeze("regime"))
        return response

    @property
    def acceptance(self) -> pd.Series:
        """The share of each Metropolis step's proposals that were accepted."""
        stats, prefix = self.idata["sample_stats"].to_dataset(), "acceptance_"
        names = [str(name) for name in stats if str(name).startswith(prefix)]
        return pd.Series({name.removeprefix(prefix): float(stats[name].mean()) for name in names})

    def _more_memory(self, season: int | None) -> str:
        return f"lag {season} in each regime" if season else "a higher order, or another delay"

    @property
    def _other_variance(self) -> str:
        if self.model.variance == "shared":
            return "variance='separate'"
        return "other delays, or regimes=3"

    def notes(self) -> list[str]:
        rates = ", ".join(f"{step} {rate:.2f}" for step, rate in self.acceptance.items())
        return [f"Rule: {self.rule()}", *[f"Acceptance: {rates}"] * bool(rates)]
