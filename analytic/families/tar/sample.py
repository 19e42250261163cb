"""The rows that every regime and every delay can use, before any is assigned to a regime."""

from copy import copy
from typing import Self

import numpy as np

from tszoo.analytic.data.arguments import Array, within_memory
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.lags import lagged, with_ones
from tszoo.analytic.families.tar.process import ThresholdProcess
from tszoo.analytic.families.tar.regimes import Regimes
from tszoo.analytic.gaussian.factor import Factor
from tszoo.analytic.gaussian.priors import (
    REFERENCE,
    Prior,
    Trimmed,
    require_posterior,
)

FEWEST_ROWS = 15  # with fewer, and a weak prior or none, a regime is rewarded for fitting its noise


class Sample:
    def __init__(self, data: Data, regimes: Regimes, prior: Prior = REFERENCE) -> None:
        regimes.check_outside(data.regressors)
        self.data, self.regimes, process = data, regimes, ThresholdProcess(regimes)
        lags, intercept = regimes.all_lags, regimes.intercept
        each_row = 1.5 * (len(lags) + intercept + 1) ** 2 + 40 * len(regimes.delays)
        within_memory(
            "the cumulative sums", len(data.y) * each_row, "use fewer lags, delays or rows"
        )
        self.times = process.times(data)
        self.y, *past = lagged(data.y, self.times, (0, *lags))
        names = ["intercept"] * intercept + [f"phi[{lag}]" for lag in lags]
        self.factor = require_posterior(
            Factor.of(past, self.y, intercept), names, intercept, prior
        ).as_basis(intercept)
        """Of the linear AR on all the lags."""
        self.design = with_ones(past, intercept, len(self.y))
        self.drivers = process.drivers(data.y, data.x, self.times)

    def regressing(self, y: Array, design: Array, regimes: Regimes) -> Self:
        """The same times and threshold variable, with another regression on them."""
        other = copy(self)
        other.y, other.design, other.regimes = y, design, regimes
        other.factor = Factor.of(list(design.T), y, intercept=False)
        return other

    @property
    def variable(self) -> str:
        """The name of the threshold variable."""
        return self.data.regressors.names[0] if self.data.regressors else self.data.series.name

    def trimmed_range(self) -> Trimmed:
        """It leaves each regime 2k + 3 rows and at least 15; in a short series, down to k + 2."""
        n, sizes = len(self.y), list(map(len, self.regimes.columns))
        room = n // (2 * len(sizes))
        fewest = [max(min(max(2 * k + 3, FEWEST_ROWS), room), k + 2) for k in sizes]
        if sum(fewest) > n:
            raise ValueError(
                f"too few points: {n} usable rows, but the regimes need {sum(fewest)}. "
                "Give more, lower the order, or give a range with tz.priors.Uniform"
            )
        ends = [fewest[0] - 1, n - fewest[-1]]
        lower, upper = np.partition(self.drivers, ends, axis=1)[:, ends].T
        if lower.max() >= upper.min() and (lower < upper).all():
            raise ValueError(
                f"no one threshold leaves {fewest[0]} rows low and {fewest[-1]} high under every "
                "delay. Use fewer delays, or give a range with tz.priors.Uniform"
            )
        if lower.max() >= upper.min():
            raise ValueError(
                f"the threshold variable has too many ties at {lower.max():g} for any threshold to "
                f"leave {fewest[0]} rows low and {fewest[-1]} high"
            )
        return Trimmed(lower.max(), upper.min(), fewest[1])
