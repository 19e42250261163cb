"""The fit of a threshold autoregression."""

import pandas as pd

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.data.lags import spread_lags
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
