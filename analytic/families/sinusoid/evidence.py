"""Is there a wave at all?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from tszoo.analytic.display import Displayed


@dataclass(frozen=True, eq=False, repr=False)
class WaveEvidence(Displayed):
    """The Bayes factor of a wave against the same noise with none, with its Monte Carlo error."""

    log_bayes_factor: float
    error: float
    noise: str
    prior: str
    prior_odds: float = 1.0

    @property
    def probability(self) -> float:
        """That there is any wave."""
        return float(expit(self.log_bayes_factor + np.log(self.prior_odds)))

    @property
    def line(self) -> str:
        verdict = "" if self.probability > 0.95 else ": under 0.95, so no cycle is established"
        return f"P(a wave) = {self.probability:.3f}, against {self.noise} alone{verdict}"

    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        factor = f"Log Bayes factor: {self.log_bayes_factor:.2f} ± {self.error:.2f}"
        odds = f"from prior odds of {self.prior_odds:g} to 1"
        return self.line, None, [f"{factor}, {odds}", f"Prior: {self.prior}"]
