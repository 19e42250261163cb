"""The likelihood of y = Xβ + u for stationary ARMA errors u, as a regression on whitened rows."""

from collections.abc import Sequence

import numpy as np

from tszoo.analytic.batches import in_batches
from tszoo.analytic.data.arguments import Array, within_memory
from tszoo.analytic.data.lags import complete_times, lagged
from tszoo.analytic.data.series import Series
from tszoo.analytic.gaussian.factor import Factor, triangular_factor
from tszoo.analytic.gaussian.priors import (
    REFERENCE,
    Prior,
    require_posterior,
)
from tszoo.analytic.process import arma, theory
from tszoo.analytic.process.levinson import from_pacf, partial_autocorrelations

MOST_COLUMNS = 200


def coefficients(pacf: Array, p: int) -> tuple[Array, Array]:
    """φ and the MA terms, stationary and invertible, from p + q partial autocorrelations."""
    return from_pacf(pacf[..., :p]), -from_pacf(pacf[..., p:])


def _near(marked: Array, before: int, after: int) -> Array:
    """The places from `before` steps ahead of a marked one to `after` steps past it."""
    total = np.pad(marked, (after + 1, before)).cumsum()
    return total[before + after + 1 :] > total[: len(marked)]


def _lagged_products(table: Array, reach: int) -> Array:
    """Σ row[t]·row[t + h]' at lags h = 0 to `reach`, with zeros in the gaps."""
    size = 2 ** int(len(table) + reach).bit_length()
    transform = np.fft.rfft(np.nan_to_num(table), size, axis=0)
    products = (np.fft.irfft(own.conj()[:, None] * transform, axis=0) for own in transform.T)
    return np.stack([each[: reach + 1].copy() for each in products], axis=1)


class Whitener:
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
        prior: Prior = REFERENCE,
    ) -> None:
        self.p, self.q, self.k = p, q, design.shape[1]
        seen, width = series.observed, self.k + 1
        if self.k > MOST_COLUMNS:
            raise ValueError(
                f"{self.k} coefficients are over the limit of {MOST_COLUMNS} for a regression with "
                "correlated errors; use fewer regressors"
            )
        each_row = width * (20 if q else 8)
        within_memory("the filtered rows", len(series) * each_row, "use fewer rows or regressors")
        within_memory("their factor", 20 * ((p + 1) * width) ** 2, "use fewer lags or regressors")
        easy = complete_times(series, range(1, p + 1)) if q == 0 else np.arange(0)
        self.times = easy if conditional else np.flatnonzero(seen)
        if len(self.times) <= (self.k + p + q) * (prior == REFERENCE):
            raise ValueError(
                f"too few points: {len(self.times)} usable rows for {self.k + p + q} coefficients "
                "and a variance. Give more, or use a smaller model"
            )
        columns = list(design[seen, intercept:].T)
        ordinary = Factor.of(columns, series.values[seen], intercept)
        self.basis = require_posterior(ordinary, labels, intercept, prior).as_basis(intercept)
        self.table = self.basis.whiten(np.column_stack([design, series.values]))
        self.table[~seen] = np.nan

        by_column = [lagged(column, easy, range(p + 1)) for column in self.table.T]
        factor = triangular_factor([c for copies in by_column for c in copies], intercept=False)
        self.lagged = factor.reshape(-1, width, p + 1)
        hard = np.full(len(series), not conditional)
        hard[easy] = False
        needed = _near(hard, before=p, after=0)
        self.filtered, self.counted = self.table[needed], (hard & seen)[needed]
        self._shortened: dict[int, tuple[Array, Array]] = {}

    def _shorten(self, reach: int) -> tuple[Array, Array]:
        """The rows within `reach` of an end or a gap, and the cross-spectrum of the others.

        Far from both, a filter whose memory is under `reach` is a fixed convolution. Its
        cross-products are then its squared gain times the data's cross-spectrum.
        """
        if reach not in self._shortened:
            rough = np.isnan(self.table[:, -1])
            rough[[0, -1]] = True
            short = self.table[_near(rough, reach, reach)]
            lost = _lagged_products(self.table, reach) - _lagged_products(short, reach)
            spectrum = np.fft.hfft(lost + lost.mT, 2 * reach, axis=0) / (4 * reach)
            self._shortened[reach] = short, spectrum.reshape(2 * reach, -1)
        return self._shortened[reach]

    def _cross_products(self, phi: Array, ma: Array, reach: int) -> Array:
        """For each set, log det and then the flattened Gram matrix."""
        easy = np.moveaxis(self.lagged @ np.vstack([np.ones(len(phi)), -phi.T]), -1, 0)
        gram, log_det = easy.mT @ easy, np.zeros(len(phi))
        filtered, counted = self.filtered, self.counted
        if reach:
            filtered, spectrum = self._shorten(reach)
            counted, frequency = ~np.isnan(filtered[:, -1]), np.arange(2 * reach) / (2 * reach)
            gram += (1 / theory.spectrum(phi, frequency, ma=ma) @ spectrum).reshape(gram.shape)
        if self.q and counted.all() and len(filtered) > 3 * len(phi):
            whitened, log_det = arma.unbroken_gram(phi, ma, filtered)
            gram += whitened
        elif len(filtered):
            errors, variances, _, _ = arma.kalman(phi, ma, filtered[..., None])
            weighted = errors * (counted[:, None] / variances)[:, None]
            gram += np.einsum("tis,tjs->sij", weighted, errors)
            log_det = counted @ np.log(variances)
        return np.column_stack([log_det, gram.reshape(len(phi), -1)])

    def at(self, phi: Array, ma: Array) -> tuple[Factor, Array]:
        """The whitened regression for each set, and log det of the errors' covariance over v."""
        reaches = np.zeros(len(phi), dtype=int)
        if self.q and len(self.table) > 500:
            reaches = 2 ** np.ceil(np.log2(np.maximum(arma.memory(phi, ma), 32))).astype(int)
            reaches[reaches > min(len(self.table) / 4, 4e6 / (self.k + 1) ** 2)] = 0
        found = np.empty((len(phi), 1 + (self.k + 1) ** 2))
        for reach in np.unique(reaches).tolist():

            def evaluate(sets: Array, reach: int = reach) -> Array:
                with np.errstate(over="ignore", invalid="ignore"):
                    return self._cross_products(phi[sets], ma[sets], reach)

            filtered = self._shorten(reach)[0] if reach else self.filtered
            each = filtered.size + self.lagged.size + 8 * (self.p + self.q + 1) ** 2
            sets = np.flatnonzero(reaches == reach)
            found[sets] = in_batches(evaluate, sets, min(16_000_000 // each, 2048))
        # With several roots on the unit circle the filter overflows, where there is no mass.
        found[~np.isfinite(found).all(axis=1)] = np.r_[np.inf, np.eye(self.k + 1).ravel()]
        gram = found[:, 1:].reshape(len(phi), self.k + 1, self.k + 1)
        return self.basis.from_gram(gram, np.full(len(phi), len(self.times))), found[:, 0]

    def rough_pacf(self) -> Array:
        """A start for optimisers: Yule–Walker on the least-squares residuals, and no MA terms."""
        u = np.nan_to_num(self.table[:, -1])
        gamma = np.array([u[lag:] @ u[: max(len(u) - lag, 0)] for lag in range(self.p + 1)])
        gamma[0] += 1e-12  # the residuals may all be zero
        return np.r_[np.clip(partial_autocorrelations(gamma), -0.9999, 0.9999), np.zeros(self.q)]
