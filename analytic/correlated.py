"""The likelihood of y = Xβ + u for stationary ARMA errors u, as a regression on whitened rows."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from tszoo.analytic import arma
from tszoo.analytic.arguments import Array, within_memory
from tszoo.analytic.batches import in_batches
from tszoo.analytic.lags import complete_rows, lagged
from tszoo.analytic.rows import Rows, triangular_factor
from tszoo.analytic.series import Series
from tszoo.analytic.theory import from_pacf


def coefficients(pacf: Array, p: int) -> tuple[Array, Array]:
    """φ and the MA terms, stationary and invertible, from p + q partial autocorrelations."""
    return from_pacf(pacf[..., :p]), -from_pacf(pacf[..., p:])


class CorrelatedRows:
    """The data in a form from which any error coefficients give their regression quickly.

    Under AR errors, a row whose p predecessors were seen is whitened by φ(B) alone, so one
    triangular factor of the lagged rows, `lagged`, stands for all of those. The others, at the
    start and beside gaps, go through the Kalman filter: `filtered`, of which those `counted`
    are in the likelihood and the rest are their history. Under MA errors every row is filtered.
    Both are in the `basis` that makes the columns of [X y] orthonormal.
    """

    def __init__(
        self,
        series: Series,
        design: Array,
        labels: Sequence[str],
        intercept: bool,
        p: int,
        q: int = 0,
        conditional: bool = False,
    ) -> None:
        self.p, self.q, self.k = p, q, design.shape[1]
        seen, width = series.observed, self.k + 1
        within_memory("the lagged regressors", len(series) * width * 2, "use fewer regressors")
        within_memory("their factor", 20 * ((p + 1) * width) ** 2, "use fewer lags or regressors")
        easy = complete_rows(series, range(1, p + 1)) if q == 0 else np.arange(0)
        self.rows = easy if conditional else np.flatnonzero(seen)
        if len(self.rows) <= self.k + p + q:
            raise ValueError(
                f"too few points: {len(self.rows)} usable rows for {self.k + p + q} coefficients "
                "and a variance. Give more, or use a smaller model"
            )
        columns = list(design[seen, intercept:].T)
        self.basis = Rows.of(columns, series.values[seen], intercept)
        self.basis.require_estimable(labels, intercept)
        self.table = self.basis.whiten(np.column_stack([design, series.values]))
        self.table[~seen] = np.nan

        by_column = [lagged(column, easy, range(p + 1)) for column in self.table.T]
        factor = triangular_factor([c for copies in by_column for c in copies], intercept=False)
        self.lagged = factor.reshape(-1, width, p + 1)
        hard = np.full(len(series), not conditional)
        hard[easy] = False
        needed = hard.copy()
        for lag in range(1, p + 1):
            needed[:-lag] |= hard[lag:]
        self.filtered, self.counted = self.table[needed], (hard & seen)[needed]

    @cached_property
    def batch(self) -> int:
        """How many sets of coefficients to filter at once."""
        each = self.filtered.size + self.lagged.size + 8 * (self.p + self.q + 1) ** 2
        return int(np.clip(8_000_000 // each, 1, 2048))

    def at(self, phi: Array, ma: Array) -> tuple[Rows, Array]:
        """The whitened regression for each set, and log det of the errors' covariance over v."""

        def cross_products(sets: Array) -> Array:
            rows = np.moveaxis(self.lagged @ np.vstack([np.ones(len(sets)), -phi[sets].T]), -1, 0)
            gram, log_det = rows.mT @ rows, np.zeros(len(sets))
            if len(self.filtered):
                errors, variances, _, _ = arma.kalman(phi[sets], ma[sets], self.filtered[..., None])
                weighted = errors * (self.counted[:, None] / variances)[:, None]
                gram += np.einsum("tis,tjs->sij", weighted, errors)
                log_det = self.counted @ np.log(variances)
            return np.column_stack([log_det, gram.reshape(len(sets), -1)])

        found = in_batches(cross_products, np.arange(len(phi)), self.batch)
        gram = found[:, 1:].reshape(len(phi), self.k + 1, self.k + 1)
        return self.basis.from_gram(gram, np.full(len(phi), len(self.rows))), found[:, 0]

    def rough_pacf(self) -> Array:
        """A start for optimisers: Yule–Walker on the least-squares residuals, and no MA terms."""
        u, pacf = np.nan_to_num(self.table[:, -1]), np.zeros(self.p + self.q)
        rho = np.array([u[lag:] @ u[: len(u) - lag] for lag in range(self.p + 1)])
        for k in range(self.p):
            phi = from_pacf(pacf[:k])
            step = (rho[k + 1] - phi @ rho[k:0:-1]) / (rho[0] - phi @ rho[1 : k + 1])
            pacf[k] = np.clip(step, -0.9999, 0.9999)
        return pacf
