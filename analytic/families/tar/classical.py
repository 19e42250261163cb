"""The classical analysis of a threshold autoregression."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from tszoo.analytic.classical.estimates import Estimate, least_squares
from tszoo.analytic.families.tar.splits import Splits
from tszoo.analytic.families.tar.weights import by_block, estimable
from tszoo.analytic.gaussian.factor import Factor, side_by_side
from tszoo.analytic.gaussian.priors import Reference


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
    _factors: dict[str, Factor]
    _labels: dict[str, list[str]]
    _errors: pd.Series
    regime: pd.Series
    """Each row's regime."""

    @property
    def separate(self) -> dict[str, Estimate]:
        """One regression for each regime, with its own variance."""
        for name, factor in self._factors.items():
            if factor.n <= factor.k:
                raise ValueError(f"the {name} regime has too few rows for a variance of its own")
        parts = self._factors.items()
        return {
            j: least_squares(factor, self._labels[j], variance=f"v[{j}]") for j, factor in parts
        }

    @property
    def pooled(self) -> Estimate:
        """One regression with a shared variance: the same estimates, other standard errors."""
        labels = [label for own in self._labels.values() for label in own]
        return least_squares(side_by_side(list(self._factors.values())), labels)

    def _unbiased(self) -> tuple[pd.Series, pd.Series]:
        df = pd.Series({j: fit.n - fit.n_params + 1 for j, fit in self.separate.items()})
        return pd.Series({j: float(factor.sse) for j, factor in self._factors.items()}) / df, df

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


def threshold_mle(splits: Splits) -> ThresholdEstimate:
    """The best of every split: least squares if the variance is shared, else profile likelihood."""
    sample, regimes, layout = splits.sample, splits.regimes, splits.regimes.layout
    good = np.flatnonzero(estimable(splits, "least squares"))
    n, sse = (part[:, good] for part in by_block(splits)[:2])
    split = splits.candidates[0][good[(n * np.log(sse / n)).sum(axis=0).argmin()]]
    thresholds = splits.gaps(split[None])[0]

    regime, errors, factors = np.empty(splits.n, dtype=int), np.empty(splits.n), []
    for j, mine in enumerate(np.split(splits.order[split[0]], split[1:])):
        design, y = sample.design[np.ix_(mine, splits.columns[j])], sample.y[mine]
        factors.append(Factor.of(list(design.T[regimes.intercept :]), y, regimes.intercept))
        regime[mine], errors[mine] = j, y - design @ factors[-1].coefficients

    params, se = np.zeros(len(layout.labels)), np.full(len(layout.labels), np.nan)
    parts = [side_by_side(factors)] if regimes.shared else factors
    blocks = regimes.blocks([Reference().sized(own) for own in regimes.labels])
    for part, (own, variance, _) in zip(parts, blocks):
        fit, places = least_squares(part, [layout.labels[at] for at in own]), [*own, variance]
        params[places], se[places] = fit.params, fit.se
    params = layout.pack(layout.unpack(params[None]) | splits.named(split[None], thresholds))[0]
    labels, index = pd.Index(layout.labels), sample.data.series.index[sample.times]
    return ThresholdEstimate(
        pd.Series(params, labels),
        pd.Series(se, labels),
        float(sum(part.loglik for part in parts)),
        splits.n,
        len(labels),
        "Least squares" if regimes.shared else "Profile likelihood",
        splits.describe(split, thresholds[0]),
        dict(zip(regimes.names, factors)),
        dict(zip(regimes.names, regimes.labels)),
        pd.Series(errors, index, name="residual"),
        pd.Series(pd.Categorical.from_codes(regime, regimes.names), index, name="regime"),
    )
