"""The classical analysis of a threshold autoregression."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from tszoo.analytic.classical.estimates import Estimate, least_squares
from tszoo.analytic.families.tar.posterior import by_block, estimable
from tszoo.analytic.gaussian.factor import Factor, side_by_side
from tszoo.analytic.gaussian.priors import Reference

if TYPE_CHECKING:
    from tszoo.analytic.families.tar.analysis import TARProblem


class FTest(NamedTuple):
    """The high regime's variance over the low one's. Lagged regressors make it approximate."""

    statistic: float
    df: tuple[int, int]
    p_one_sided: float
    p_two_sided: float


@dataclass(frozen=True, eq=False, repr=False)
class ThresholdEstimate(Estimate):
    """Standard errors treat the split as known, and the threshold and delay have none (NaN).

    An estimated threshold is the lowest value that gives the best split.
    """

    rule: str
    _rows: dict[str, Factor]
    _labels: dict[str, list[str]]
    _errors: pd.Series
    regime: pd.Series
    """Each row's regime."""

    @property
    def separate(self) -> dict[str, Estimate]:
        """One regression for each regime, with its own variance."""
        for name, rows in self._rows.items():
            if rows.n <= rows.k:
                raise ValueError(f"the {name} regime has too few rows for a variance of its own")
        parts = self._rows.items()
        return {j: least_squares(rows, self._labels[j], variance=f"v[{j}]") for j, rows in parts}

    @property
    def pooled(self) -> Estimate:
        """One regression with a shared variance: the same estimates, other standard errors."""
        labels = [label for own in self._labels.values() for label in own]
        return least_squares(side_by_side(list(self._rows.values())), labels)

    def _unbiased(self) -> tuple[pd.Series, pd.Series]:
        df = pd.Series({j: fit.n - fit.n_params + 1 for j, fit in self.separate.items()})
        return pd.Series({j: float(rows.sse) for j, rows in self._rows.items()}) / df, df

    @property
    def f_test(self) -> FTest:
        """Equal variances, from the separate regressions and their residual degrees of freedom."""
        variance, df = self._unbiased()
        ratio, both = float(variance["high"] / variance["low"]), (int(df["high"]), int(df["low"]))
        above = float(fdtrc(*both, ratio))
        return FTest(ratio, both, above, 2 * min(above, 1 - above))

    @property
    def residuals(self) -> pd.Series:
        """Residuals, each divided by the sample standard deviation of its own regime's."""
        return self._errors / self._errors.groupby(self.regime, observed=True).transform("std")

    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        title, table, notes = super()._display()
        return title, table, [f"Rule: {self.rule}", *notes]


def threshold_mle(problem: "TARProblem") -> ThresholdEstimate:
    """The best of every split: least squares if the variance is shared, else profile likelihood."""
    splits, regimes = problem.splits, problem.regimes
    good = np.flatnonzero(estimable(problem, "least squares"))
    n, sse = (part[:, good] for part in by_block(problem)[:2])
    split = splits.candidates[0][good[(n * np.log(sse / n)).sum(axis=0).argmin()]]
    thresholds = splits.gaps(split[None])[0]

    regime, errors, rows = np.empty(splits.n, dtype=int), np.empty(splits.n), {}
    for j, mine in enumerate(np.split(splits.order[split[0]], split[1:])):
        design, y = problem.design[np.ix_(mine, problem.columns[j])], problem.y[mine]
        own = rows[regimes.names[j]] = Factor.of(
            list(design.T[regimes.intercept :]), y, regimes.intercept
        )
        regime[mine], errors[mine] = j, y - design @ own.coefficients
    parts = [side_by_side(list(rows.values()))] if regimes.shared else rows.values()
    blocks = problem.as_blocks([Reference().sized(own) for own in problem.labels])
    fits = [least_squares(own, b.labels, variance=b.variance) for own, b in zip(parts, blocks)]

    params = {label: values[0] for label, values in problem.named(split[None], thresholds).items()}
    se = dict.fromkeys(params, np.nan)
    for fit in fits:
        params.update(fit.params.items())
        se.update(fit.se.items())
    labels, index = pd.Index(problem.layout.labels), problem.series.index[problem.rows]
    return ThresholdEstimate(
        pd.Series([params[label] for label in labels], labels, float),
        pd.Series([se[label] for label in labels], labels),
        sum(fit.loglik for fit in fits),
        splits.n,
        len(labels),
        "Least squares" if regimes.shared else "Profile likelihood",
        problem.describe(split, thresholds[0]),
        rows,
        dict(zip(regimes.names, problem.labels)),
        pd.Series(errors, index, name="residual"),
        pd.Series(pd.Categorical.from_codes(regime, regimes.names), index, name="regime"),
    )
