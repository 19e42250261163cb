"""The regression on the first states and on x, for any smoothing constants."""

import numpy as np

from tszoo.analytic.batches import in_batches
from tszoo.analytic.data.arguments import Array
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.gaussian.factor import Factor
from tszoo.analytic.gaussian.normal_inverse_gamma import NormalInverseGamma
from tszoo.analytic.gaussian.priors import RegressionPrior
from tszoo.analytic.process.smoothing.filtering import regressions
from tszoo.analytic.process.smoothing.process import Smoothing
from tszoo.analytic.process.state_space.lanes import LANES

MOST_ROWS, MOST_WORK = 200_000, 400_000_000


class Regressions:
    """The coefficients count from a prior's `mean`, which keeps a high level out of the sums."""

    def __init__(self, data: Data, process: Smoothing, mean: Array) -> None:
        data.require_x()
        seen, k, self.mean = data.series.observed, process.state_size, mean
        self.n, self.work = int(seen.sum()), len(seen) * (len(mean) + 1) ** 2
        if len(seen) > (most := min(MOST_ROWS, MOST_WORK // (len(mean) + 1) ** 2)):
            raise ValueError(
                f"smoothing {len(seen):,} rows is over the limit of {most:,} for {len(mean)} "
                "states and regressors; use the last part of the series, or fewer harmonics"
            )
        x = np.zeros((len(seen), 0)) if data.x is None else data.x - process.centres
        columns = np.column_stack([x, data.y - x @ mean[k:]])
        self.given = process.parts.steps(seen), np.where(seen[:, None], columns, 0), mean[:k].copy()

    def factors(self, constants: Array, extra: Array) -> tuple[Factor, Array]:
        """With some cross-products added, as if of more rows; and the sum of the log sds."""
        extra = extra.reshape(-1, (len(self.mean) + 1) ** 2)
        root, log_sds = regressions(*self.given, np.array(constants, order="C"), extra)
        root[:, :-1, -1] += root[:, :-1, :-1] @ self.mean
        return Factor(root, np.full(len(root), self.n + len(self.mean))), log_sds


class Conditionals(Regressions):
    """Under a conjugate prior."""

    def __init__(self, data: Data, process: Smoothing, prior: RegressionPrior) -> None:
        super().__init__(data, process, prior.mean)
        self.prior, self.extra = prior, np.zeros((len(prior.mean) + 1,) * 2)
        self.extra[:-1, :-1] = prior.root.T @ prior.root
        self._rest = RegressionPrior(prior.mean, prior.root[:0], prior.noise, scaled=True)

    def __call__(self, constants: Array) -> tuple[NormalInverseGamma, Array]:
        """The posteriors, and their log evidence. The factors hold the coefficients' prior."""
        factor, log_sds = self.factors(constants, self.extra)
        found = NormalInverseGamma(factor, self._rest)
        with np.errstate(all="ignore"):  # where the filter is unstable
            evidence = found.log_evidence + self.prior.log_det - log_sds
        return found, np.where(np.isfinite(evidence), evidence, -np.inf)

    def log_evidence(self, constants: Array) -> Array:
        size = LANES * int(np.clip(4_000_000 // self.work, 1, 64))
        return in_batches(lambda some: self(some)[1], constants, size)
