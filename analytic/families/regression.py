"""y = Xβ + u, where X may hold a constant, waves of known frequency and regressors."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tszoo.analytic.classical.estimates import Estimate, least_squares
from tszoo.analytic.data.arguments import Array, Draws, warn, within_memory
from tszoo.analytic.data.layout import Layout, Variable, stack
from tszoo.analytic.data.regressors import Regressors, future_regressors
from tszoo.analytic.data.series import Series
from tszoo.analytic.families.problem import Problem, query, refuse_x
from tszoo.analytic.families.stationary import StationaryProblem
from tszoo.analytic.gaussian.factor import Factor
from tszoo.analytic.gaussian.priors import Prior
from tszoo.analytic.posterior.mixture import Block, Posterior, warn_if_overwhelmed
from tszoo.analytic.posterior.single import LinearPosterior, sequential_scores, with_ones
from tszoo.analytic.process import dynamics
from tszoo.analytic.process.levinson import from_pacf
from tszoo.analytic.process.theory import draw_uniform, reciprocal_roots
from tszoo.analytic.process.waves import amplitude_table, wave_columns, wave_variables
from tszoo.analytic.process.whitening import Whitener


class Trend(Problem):
    """The Xβ of a regression, whatever its errors."""

    def __init__(
        self,
        series: Series,
        x: Regressors | None,
        frequencies: Sequence[float],
        intercept: bool,
        prior: Prior,
        errors: Sequence[Variable] = (),
    ) -> None:
        self.series, self.x, self.frequencies, self.intercept = series, x, frequencies, intercept
        terms = [Variable("intercept") if intercept else None, *wave_variables(frequencies)]
        if x is not None:
            x.require_complete(series.observed, series.index)
            terms.append(Variable("beta", {"regressor": x.names}))
        self.layout, self.labels = Layout([*terms, *errors, Variable("v")]), Layout(terms).labels
        within_memory("the design", len(series) * len(self.labels), "use fewer rows or columns")
        self.blocks, self.prior_text = (
            [Block(self.labels, "v", prior.sized(self.labels))],
            repr(prior),
        )
        self.whole_design = self._design(np.arange(len(series)), None if x is None else x.values)

    def _design(self, places: Array, x: Array | None) -> Array:
        columns = wave_columns(self.frequencies, places) + ([] if x is None else list(x.T))
        return with_ones(columns, self.intercept, len(places))

    def trend(self, draws: Draws, places: Array | slice) -> Array:
        return stack(draws, self.labels) @ self.whole_design[places].T

    def future_trend(self, draws: Draws, steps: int, x: Any) -> Array:
        if self.x is None:
            refuse_x(x, "a model fitted without regressors")
        else:
            x = future_regressors(x, self.x, self.series.timeline.future(steps))
        design = self._design(len(self.series) + np.arange(steps), x)
        return stack(draws, self.labels) @ design.T

    @query
    def waves(self, draws: Draws, prob: float = 0.95) -> pd.DataFrame:
        """The amplitude and phase of each wave, amplitude·cos(2πft − phase)."""
        if not self.frequencies:
            raise ValueError("this model has no waves; give it a period")
        return amplitude_table(draws, self.frequencies, prob)


class WhiteRegression(Trend):
    """Independent errors. A sinusoid of known frequency is one of these."""

    @cached_property
    def rows(self) -> Array:
        return np.flatnonzero(self.series.observed)

    @cached_property
    def design(self) -> Array:
        return self.whole_design[self.rows]

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        columns, y = list(self.design.T[self.intercept :]), self.series.values[self.rows]
        self.data = Factor.of(columns, y, self.intercept).require_estimable(
            self.labels, self.intercept
        )

    def _posterior(self) -> Posterior:
        return LinearPosterior(self, self.data)

    def mle(self) -> Estimate:
        return least_squares(self.data, self.labels)

    def one_step(self, draws: Draws, first: int = 0) -> tuple[Array, Array]:
        return self.trend(draws, self.rows[first:]), np.sqrt(draws["v"])[:, None]

    def forecast(self, draws: Draws, steps: int, x: Any, rng: np.random.Generator) -> Array:
        return with_noise(self.future_trend(draws, steps, x), draws, rng)

    def replicate(self, draws: Draws, rng: np.random.Generator) -> Array:
        return with_noise(self.trend(draws, np.s_[:]), draws, rng)

    def future_scores(self, places: Array) -> Array:
        y, which = self.series.values[self.rows], np.searchsorted(self.rows, places)
        return sequential_scores(self.design, y, self.data, self.blocks[0].prior, which)


def with_noise(mean: Array, draws: Draws, rng: np.random.Generator) -> Array:
    return mean + np.sqrt(draws["v"])[:, None] * rng.standard_normal(mean.shape)


class CorrelatedRegression(Trend, StationaryProblem):
    """Stationary, invertible ARMA(p, q) errors, under their exact likelihood."""

    def __init__(self, *args: Any, p: int, q: int) -> None:
        errors = [
            Variable("phi", {"lag": range(1, p + 1)}),
            Variable("ma", {"ma_lag": range(1, q + 1)}),
        ]
        super().__init__(*args, errors=errors)  # type: ignore[misc]
        self.data = Whitener(self.series, self.whole_design, self.labels, self.intercept, p, q)
        self.prior_text += "; the errors' coefficients uniform where stationary and invertible"
        self._refuse_noiseless_errors()

    def _refuse_noiseless_errors(self) -> None:
        """Residuals that their own past predicts exactly, such as a pure line or cosine."""
        residuals = self.data.lagged[:, -1, ::-1]
        if self.data.p and len(self.rows) - self.data.counted.sum() > len(self.layout.labels) + 2:
            others = self.data.lagged[:, : int(self.intercept), 0]
            left = np.linalg.qr(np.hstack([others, residuals]), mode="r")[-1, -1]
            if abs(left) < 1e-11:
                raise ValueError(
                    "the model is a perfect fit: the errors are an exact function of their own "
                    "past, so there is no noise variance to estimate"
                )

    def review(self) -> None:
        centre, _, regression = self.peak
        if not self.blocks[0].prior.flat:
            warn_if_overwhelmed(regression)
        roots = reciprocal_roots(from_pacf(np.tanh(centre[: self.data.p])))
        if (1 - np.abs(roots).max(initial=0)) * len(self.rows) < 0.5:
            warn(
                "the data press on the stationarity constraint: the errors' largest root has "
                f"modulus {np.abs(roots).max():.5f}. Difference y and x, or add a trend or a cycle"
            )

    def forecast(self, draws: Draws, steps: int, x: Any, rng: np.random.Generator) -> Array:
        return self.future_trend(draws, steps, x) + self.future_errors(draws, steps, rng)

    def draw_prior(self, size: int, rng: np.random.Generator) -> Draws:
        draws = super().draw_prior(size, rng)
        errors = np.hstack(
            [draw_uniform(self.data.p, size, rng), -draw_uniform(self.data.q, size, rng)]
        )
        return draws | dict(zip(self.layout.labels_of("phi", "ma"), errors.T))

    @query
    def roots(self, draws: Draws, prob: float = 0.95) -> pd.DataFrame:
        """Median modulus and period of each reciprocal root of the errors' AR part."""
        return dynamics.roots_table(self.arma_draws(draws)[0], prob)

    @query
    def spectrum(self, draws: Draws, frequency: Any = None, prob: float = 0.95) -> pd.DataFrame:
        """The errors' spectral density: its median and band."""
        return dynamics.spectrum_table(*self.arma_draws(draws), draws["v"], frequency, prob)
