"""A sinusoid of unknown frequency: a regression at each frequency, and their mixture."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from tszoo.analytic.batches import in_batches
from tszoo.analytic.classical.estimates import Estimate, least_squares
from tszoo.analytic.data.arguments import Array, Parameters, warn, within_memory
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.lags import with_ones
from tszoo.analytic.data.layout import Layout, Variable
from tszoo.analytic.families.analysis import GaussianAnalysis
from tszoo.analytic.families.sinusoid.fourier import FourierSums, geometric_sums
from tszoo.analytic.families.sinusoid.peaks import Peaks, SimulatedFrequency
from tszoo.analytic.gaussian.conditional import Conditional, batch_size, condition, log_evidence
from tszoo.analytic.gaussian.factor import Factor, log_det, square_root
from tszoo.analytic.gaussian.laws import Law, Laws, between, log_laws, require_support
from tszoo.analytic.gaussian.priors import (
    REFERENCE,
    Prior,
    StandIn,
    Uniform,
    bounds_noise,
    require_posterior,
)
from tszoo.analytic.marginals.base import Marginal, Steps
from tszoo.analytic.posterior.grid import GridPosterior, refine
from tszoo.analytic.posterior.joint_prior import Block, JointPrior
from tszoo.analytic.posterior.simulated import Pool, Simulated, Source
from tszoo.analytic.process.waves import Trend, wave_angles

_CELLS_PER_CYCLE = 4  # to start with; a peak is about 1/T wide at its foot
_EXCLUDED = -1e100


def default_range(data: Data, harmonics: int) -> Uniform:
    """Nearer to 0 or 0.5 than this the columns turn collinear, which a flat prior rewards."""
    # A series shorter than this is refused by the analysis.
    span = max(int(np.ptp(np.flatnonzero(data.series.observed))) + 1, 2 * harmonics + 2)
    return Uniform(1 / span, (0.5 - 0.5 / span) / harmonics)


def range_under(law: Law, bounds: Uniform, harmonics: int, default: bool) -> Uniform:
    """The part of a range that a law reaches. A law's own bounds overrule the `default` ones."""
    require_support("frequency", law, 0, highest := 0.5 / harmonics)
    lower, upper = law.support()[0].min(), law.support()[1].max()
    lower = lower if default and lower > 0 else max(lower, bounds.lower)
    upper = upper if default and upper < highest else min(upper, bounds.upper)
    return Uniform(lower, upper) if lower < upper else bounds  # and the law is then refused


class UnknownFrequency(GaussianAnalysis["FrequencyPosterior"]):
    """y[t] = intercept + Σ a[h]·cos(2πhft) + b[h]·sin(2πhft) + e[t], with f in a range.

    It is uniform there, but for the weight of any law that it has. The `trend` may add columns.
    """

    def __init__(
        self, data: Data, bounds: Uniform, harmonics: int, trend: Trend, prior: Prior, laws: Laws
    ) -> None:
        self.laws, self.regions = laws, {"frequency": between(bounds.lower, bounds.upper)}
        self.data, self.bounds, self.harmonics, self.trend = data, bounds, harmonics, trend
        self.intercept = intercept = trend.intercept
        data.require_x()
        terms = replace(trend, frequencies=(0,) * harmonics).variables(data.regressors)
        layout = Layout([*terms, Variable("frequency"), Variable("v")])
        self.labels, self.times = layout.labels[:-2], np.flatnonzero(data.series.observed)
        self.prior = JointPrior(
            layout,
            [Block.first(len(self.labels), layout, prior)],
            f"{prior!r}; frequency ~ U({bounds.lower:.6g}, {bounds.upper:.6g})",
            lambda size, rng: {"frequency": rng.uniform(bounds.lower, bounds.upper, size)},
        )
        self.given_prior, waves = prior, self.labels[intercept : intercept + 2 * harmonics]
        stand_in = isinstance(prior, StandIn) and all(map(prior.covers, waves))
        self._flat_waves = not (stand_in or self.prior.proper)
        if len(self.times) <= len(self.labels) + 1 and prior == REFERENCE:
            raise ValueError(
                f"too few points: {len(self.times)} for {len(self.labels)} coefficients, a "
                "frequency and a variance"
            )
        within_memory(
            "the frequency grid",
            (22 + 40 * harmonics + 12 * (len(self.labels) - len(waves) - intercept)) * len(data.y),
            "use a shorter series",
        )
        self.span, self.y = int(self.times[-1] - self.times[0]) + 1, data.y[self.times]
        self.others = trend.columns(self.times, data.x)
        plain = Factor.of(self.others, self.y, intercept)
        if self.others:
            require_posterior(
                plain, Layout(trend.variables(data.regressors)).labels, intercept, prior
            )
        self.total, self._basis = float(plain.sse), plain.as_basis(intercept)
        # Fourier sums of 1, and of the other columns made orthonormal, over the times seen.
        table = self._basis.whiten(with_ones([*self.others, self.y], intercept, len(self.y)))
        self._gram, spaced = table.T @ table, np.zeros((table.shape[1] - intercept, len(data.y)))
        spaced[:, self.times] = table.T[intercept:]
        self._values = list(map(FourierSums, spaced))
        self._ones: Callable[[Array], Array] = partial(geometric_sums, length=len(data.y))
        if data.series.has_gaps:
            self._ones = FourierSums(data.series.observed * 1.0)

    @property
    def nuts_work(self) -> int:
        return 20 * len(self.times) * self.harmonics

    def columns(self, frequency: float) -> list[Array]:
        angles = wave_angles(frequency * np.arange(1, self.harmonics + 1), self.times)
        return [*np.cos(angles), *np.sin(angles), *self.others]

    def regression(self, frequency: Array) -> Factor:
        """The regression at each frequency. Products of waves are waves: Fourier sums."""
        h, n = np.arange(1, self.harmonics + 1), len(self.times)
        ones = self._ones(np.outer(frequency, np.arange(2 * self.harmonics + 1)))
        data = [ones[:, h] / self._basis.root[0, 0]] * self.intercept
        data += [each(np.outer(frequency, h)) for each in self._values]
        apart = ones[:, np.abs(h[:, None] - h)] / 2
        summed, sign = ones[:, h[:, None] + h] / 2, np.sign(h[:, None] - h)
        first, size = int(self.intercept), len(self.labels) + 1
        cos, sin = np.s_[first : first + len(h)], np.s_[first + len(h) : first + 2 * len(h)]
        rest, gram = np.r_[:first, sin.stop : size], np.zeros((len(frequency), size, size))
        gram[:, cos, sin] = summed.imag - sign * apart.imag
        for place, sums in zip(rest, data):
            gram[:, cos, place], gram[:, sin, place] = sums.real, sums.imag
        gram += gram.mT
        gram[:, cos, cos], gram[:, sin, sin] = (apart + summed).real, (apart - summed).real
        gram[:, rest[:, None], rest], units = self._gram, np.eye(size)
        units[rest[:, None], rest] = self._basis.root
        root = square_root(gram) @ units
        # Where almost nothing is left over, subtraction has lost it: go back to the rows.
        for i in np.flatnonzero(
            root[:, -1, -1] ** 2 < 1e-11 * n * self.total * (n > len(self.labels))
        ):
            root[i] = self._direct(frequency[i]).root
        return Factor(root, np.full(len(frequency), n))

    def _direct(self, frequency: float) -> Factor:
        return Factor.of(self.columns(frequency), self.y, self.intercept)

    def log_weight(self, frequency: Array, factor: Factor | None = None) -> Array:
        """By which the prior of frequencies in the range differs from the uniform."""
        weight = np.zeros(len(frequency)) + log_laws(self.laws, {"frequency": frequency})
        if (self.data.series.has_gaps or self.data.regressors) and self._flat_waves:
            # Regular gaps, or a seasonal x, make the columns collinear inside the range too.
            root, n = (factor or self.regression(frequency)).root, len(self.times)
            volume = log_det(root[:, :-1, :-1]) - log_det(self._basis.root[:-1, :-1])
            collinear = volume - self.harmonics * np.log(n / 2) < -1.5 * self.harmonics
            weight[collinear & (frequency > 1 / self.span)] = -np.inf
        return weight

    def search(
        self, score: Callable[[Factor], Array], tolerance: float
    ) -> tuple[Array, Array, Array]:
        """Quadrature cells for a log density, `score(factor)`, over the range of frequencies."""
        n, k, width = len(self.times), len(self.labels), self.bounds.upper - self.bounds.lower

        def evaluate(frequency: Array) -> Array:
            factor = self.regression(frequency[:, 0])
            value = score(factor) + self.log_weight(frequency[:, 0], factor)
            return np.column_stack([np.maximum(value, _EXCLUDED), factor.sse])

        def hidden(found: Array, widths: Array) -> Array:
            """Bernstein's inequality limits the sum of squares that a peak can gain in a cell."""
            explained = self.total - found[:, 1].min()
            gain = explained * (np.pi * self.span * self.harmonics * widths[:, 0]) ** 2 / 4
            rise = -n / 2 * np.log(np.maximum(1 - gain / np.maximum(found[:, 1], 1e-300), 1e-300))
            return np.where(rise > 4, rise, 0)  # smaller rises show between neighbouring cells

        cells = int(_CELLS_PER_CYCLE * self.span * self.harmonics * width) + 64
        box = np.array([[self.bounds.lower, self.bounds.upper]])
        batches = partial(in_batches, evaluate, size=4 * batch_size(k))
        centres, widths, values = refine(batches, box, cells, tolerance, hidden)
        best = self._direct(centres[values.argmax(), 0])
        if values.max() == _EXCLUDED:
            raise ValueError("the gaps leave too few distinct times to fit a wave at any frequency")
        noiseless = best.sse < max(1e-22, (1e-13 * self.span) ** 2) * self.total and n > k + 1
        if noiseless and not bounds_noise(self.given_prior):
            raise ValueError("the model is a perfect fit: y is an exact sinusoid, with no noise")
        require_posterior(best, self.labels, self.intercept, self.given_prior)
        return centres, widths, values

    def require_proper(self) -> None:
        if self._flat_waves and (
            self.bounds.lower == 0 or self.bounds.upper * self.harmonics > 0.5 - 1e-12
        ):
            raise ValueError(
                "under the reference prior the posterior is improper if the range reaches a "
                "frequency of 0 or 0.5, where the columns are collinear. Use frequency=None, "
                "which stops just short of both, or give the coefficients a proper prior"
            )

    def _solve(self) -> FrequencyPosterior:
        self.require_proper()
        return FrequencyPosterior(self)

    def simulated(self, prior: JointPrior, rows: int, source: Source, pool: Pool) -> Simulated:
        posterior = SimulatedFrequency(prior, self.data, rows, source, pool)
        posterior.bounds, posterior.cell = (
            self.bounds,
            1 / (_CELLS_PER_CYCLE * self.span * self.harmonics),
        )
        return posterior

    def mle(self) -> Estimate:
        """Least squares over the range. The standard errors allow for the unknown frequency."""
        from scipy.optimize import minimize_scalar

        centres, widths, values = self.search(lambda factor: factor.loglik, 1e-6)
        start, reach = centres[values.argmax(), 0], 8 * widths[values.argmax(), 0]
        ends = np.clip([-1, 1], *(np.array([self.bounds.lower, self.bounds.upper]) - start) / reach)
        step = minimize_scalar(lambda u: self._direct(start + u * reach).sse, bounds=ends).x
        frequency = start + step * reach
        factor, columns = self._direct(frequency), self.columns(frequency)
        a, b = factor.coefficients[self.intercept :][: 2 * self.harmonics].reshape(2, -1)
        cos, sin = np.reshape(columns[: 2 * self.harmonics], (2, self.harmonics, -1))
        h = np.arange(1, self.harmonics + 1)
        slope = 2 * np.pi * (self.times + 1) * ((h * b) @ cos - (h * a) @ sin)
        linearised = Factor.of([*columns, slope], self.y, self.intercept)
        linearised.root[-1, -1] = factor.root[-1, -1]  # they differ if the optimum is at a bound
        self.warn_if_at_a_bound(frequency)
        estimate = least_squares(linearised, [*self.labels, "frequency"])
        params = np.r_[factor.coefficients, frequency, factor.sse / factor.n]
        return replace(
            estimate,
            params=pd.Series(params, self.prior.layout.labels),
            loglik=float(factor.loglik),
        )

    def warn_if_at_a_bound(self, frequency: float) -> None:
        lower, upper = self.bounds.lower, self.bounds.upper
        if min(frequency - lower, upper - frequency) < 0.02 * min(1 / self.span, upper - lower):
            low = frequency - lower < upper - frequency
            cause = "a trend, or a slower cycle" if low else "a faster cycle, or one of period 2"
            warn(
                f"the frequency presses on its bound, {lower if low else upper:.6g}, so no cycle "
                f"inside the range has been found. The series may hold {cause}"
            )

    def review(self) -> None:
        super().review()
        self.warn_if_at_a_bound(self.posterior.marginal("frequency").median())


class FrequencyPosterior(GridPosterior, Peaks):
    """The Bayesian periodogram."""

    def __init__(self, analysis: UnknownFrequency) -> None:
        prior, bounds = analysis.prior, analysis.bounds
        super().__init__(prior, prior.blocks, analysis.data, len(analysis.times))
        self.bounds = bounds
        self.analysis, self._score = analysis, partial(log_evidence, prior=prior.blocks[0].prior)
        centres, widths, evidence = analysis.search(self._score, 1e-8)
        self._lay(centres, widths, evidence - np.log(bounds.upper - bounds.lower))

    def given(self, states: Array) -> list[Conditional]:
        return [condition(self.analysis.regression(states[:, 0]), self.blocks[0].prior)]

    def locate(self, parameters: Parameters) -> Array:
        return parameters["frequency"][:, None]

    def _named(self, states: Array) -> Parameters:
        return {"frequency": states[:, 0]}

    def _log_joint(self, states: Array) -> Array:
        weight = log_laws(self.analysis.laws, self._named(states))
        return self._score(self.analysis.regression(states[:, 0])) + weight

    def _state_marginal(self, label: str) -> Marginal:
        centre, half = self.states[:, 0], self.widths[:, 0] / 2
        return Steps(self.weights, centre - half, centre + half, smooth=True)

    def _cells(self) -> tuple[Array, Array, Array, Array]:
        half = self.widths[:, 0] / 2
        return self.states[:, 0], half, self.weights, self.weights / half
