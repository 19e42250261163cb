"""Point estimates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tszoo.analytic.data.layout import own_first
from tszoo.analytic.display import Displayed
from tszoo.analytic.gaussian.factor import Factor


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Displayed):
    """Estimates and standard errors by label, with the constants that R uses.

    `v` is the maximum-likelihood variance, SSE/n, and counts as a parameter in AIC and BIC.
    """

    params: pd.Series
    se: pd.Series
    loglik: float
    n: int
    n_params: int
    method: str

    @property
    def aic(self) -> float:
        return 2 * self.n_params - 2 * self.loglik

    @property
    def bic(self) -> float:
        return float(np.log(self.n)) * self.n_params - 2 * self.loglik

    def summary(self) -> pd.DataFrame:
        return pd.DataFrame({"estimate": self.params, "se": self.se}).loc[
            own_first(list(self.params.index))
        ]

    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        fit = f"log-likelihood {self.loglik:.2f}, AIC {self.aic:.2f}, BIC {self.bic:.2f}"
        return f"{self.method}, {self.n:,} rows", self.summary(), [fit]


def least_squares(
    factor: Factor, labels: Sequence[str], method: str = "Least squares", variance: str = "v"
) -> Estimate:
    """As R's `lm`: standard errors use the unbiased variance SSE/(n − k)."""
    n, index = int(factor.n), pd.Index([*labels, variance])
    v = float(factor.sse) / n
    se = np.sqrt((factor.spread**2).sum(axis=1) * factor.sse / (n - factor.k))
    return Estimate(
        pd.Series(np.append(factor.coefficients, v), index),
        pd.Series(np.append(se, v * np.sqrt(2 / n)), index),
        float(factor.loglik),
        n,
        factor.k + 1,
        method,
    )
