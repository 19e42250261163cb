"""Is there a threshold at all?"""

from dataclasses import dataclass

import pandas as pd
from scipy.special import expit, logsumexp

from tszoo.analytic.display import Displayed
from tszoo.analytic.families.tar.splits import Splits
from tszoo.analytic.families.tar.weights import weigh_splits
from tszoo.analytic.gaussian.conditional import log_evidence
from tszoo.analytic.gaussian.priors import RegressionPrior


@dataclass(frozen=True, repr=False)
class Evidence(Displayed):
    """A threshold model against a linear AR on the same rows, under a prior made for testing."""

    log_evidence_threshold: float
    log_evidence_linear: float
    rows: int
    prior: str
    shared_variance: bool

    @property
    def log_bayes_factor(self) -> float:
        """Positive favours the threshold."""
        return self.log_evidence_threshold - self.log_evidence_linear

    @property
    def probability(self) -> float:
        """The probability of the threshold model, from even odds."""
        return float(expit(self.log_bayes_factor))

    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        winner = "a threshold" if self.log_bayes_factor > 0 else "a linear AR"
        title = f"The evidence favours {winner}: log Bayes factor {self.log_bayes_factor:+.2f}"
        odds = f"P(threshold) = {self.probability:.3f} from even odds, on {self.rows:,} rows"
        scope = (
            "Unequal variances, or outliers, count for it too; variance='shared' tests the mean."
        )
        return title, None, [odds, *[scope] * (not self.shared_variance), f"Prior: {self.prior}"]


def threshold_evidence(splits: Splits) -> Evidence:
    """Every regime, and the linear AR, gets the unit-information prior of the linear fit.

    The model's own prior is not used: the weaker it is, the more it would favour one regime.
    """
    data = splits.factor
    priors = [RegressionPrior.unit_information(data.select(own)) for own in splits.columns]
    _, log_joint = weigh_splits(splits, splits.regimes.blocks(priors))
    linear = log_evidence(data[None], RegressionPrior.unit_information(data))[0]
    prior = (
        "unit information, the same in every regime and in the linear AR: coefficients given v ~ "
        f"N(linear least squares, v·n·(X'X)⁻¹), v ~ IG(0.5, {data.sse / data.n / 2:.3g})"
    )
    if bounds := splits.bounds:
        prior += f", threshold ~ U({bounds.lower:.6g}, {bounds.upper:.6g})"
    return Evidence(
        float(logsumexp(log_joint)), float(linear), int(data.n), prior, splits.regimes.shared
    )
