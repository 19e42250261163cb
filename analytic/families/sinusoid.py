"""A sinusoid of unknown frequency: a regression at each frequency, and their mixture."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from tszoo.analytic.batches import in_batches
from tszoo.analytic.classical.estimates import Estimate, least_squares
from tszoo.analytic.data.arguments import Array, Draws, warn, within_memory
from tszoo.analytic.data.layout import Layout, Variable
from tszoo.analytic.data.series import Series
from tszoo.analytic.families.fourier import FourierSums, geometric_sums
from tszoo.analytic.families.problem import Problem, query, refuse_x
from tszoo.analytic.families.regression import with_noise
from tszoo.analytic.gaussian.factor import Factor, log_det, square_root
from tszoo.analytic.gaussian.priors import Prior, Uniform
from tszoo.analytic.marginals.base import Marginal, Steps
from tszoo.analytic.posterior.grid import GridPosterior, refine
from tszoo.analytic.posterior.mixture import (
    Block,
    Conditional,
    Posterior,
    batch_size,
    condition,
    log_evidence,
)
from tszoo.analytic.process.waves import amplitude_table, wave_variables

_CELLS_PER_CYCLE = 4  # to start with; a peak is about 1/T wide at its foot
_EXCLUDED = -1e100


class UnknownFrequency(Problem):
    """y[t] = intercept + Σ a[h]·cos(2πhft) + b[h]·sin(2πhft) + e[t], with f uniform."""

    def __init__(
        self, series: Series, bounds: Uniform | None, harmonics: int, intercept: bool, prior: Prior
    ) -> None:
        self.series, self.harmonics, self.intercept = series, harmonics, intercept
        terms = [Variable("intercept") if intercept else None, *wave_variables([0] * harmonics)]
        self.labels = Layout(terms).labels
        self.layout = Layout([*terms, Variable("frequency"), Variable("v")])
        self.blocks = [Block(self.labels, "v", prior.sized(self.labels))]
        if len(self.rows) <= len(self.labels) + 1:
            raise ValueError(
                f"too few points: {len(self.rows)} for {len(self.labels)} coefficients, a "
                "frequency and a variance"
            )
        self.span = int(self.rows[-1] - self.rows[0]) + 1
        within_memory("the frequency grid", 40 * len(series) * harmonics, "use a shorter series")
        # Nearer to 0 or 0.5 than this the columns turn collinear, which a flat prior rewards.
        self.bounds = bounds or Uniform(1 / self.span, (0.5 - 0.5 / self.span) / harmonics)
        self.prior_text = (
            f"{prior!r}; frequency ~ U({self.bounds.lower:.6g}, {self.bounds.upper:.6g})"
        )
        self.y = series.values[self.rows]
        self.level = float(self.y.mean()) if intercept else 0.0
        self.total = float(((self.y - self.level) ** 2).sum())

    @cached_property
    def rows(self) -> Array:
        return np.flatnonzero(self.series.observed)

    @property
    def nuts_work(self) -> int:
        return 20 * len(self.rows) * self.harmonics

    @cached_property
    def _sums(self) -> tuple[Any, FourierSums]:
        """Fourier sums of 1 and of y, over the times that were seen."""
        ones: Any = partial(geometric_sums, length=len(self.series))
        if self.series.has_gaps:
            ones = FourierSums(self.series.observed * 1.0)
        return ones, FourierSums(np.nan_to_num(self.series.values - self.level))

    def columns(self, frequency: float, places: Array) -> list[Array]:
        angles = (
            2 * np.pi * (np.outer(frequency * np.arange(1, self.harmonics + 1), places + 1) % 1)
        )
        return [*np.cos(angles), *np.sin(angles)]

    def regression(self, frequency: Array) -> Factor:
        """The regression at each frequency. Products of waves are waves: Fourier sums."""
        h, n = np.arange(1, self.harmonics + 1), len(self.rows)
        ones = self._sums[0](np.outer(frequency, np.arange(2 * self.harmonics + 1)))
        data = self._sums[1](np.outer(frequency, h))
        apart = ones[:, np.abs(h[:, None] - h)] / 2
        summed, sign = ones[:, h[:, None] + h] / 2, np.sign(h[:, None] - h)
        cos, sin = np.s_[1 : len(h) + 1], np.s_[len(h) + 1 : -1]
        gram = np.zeros((len(frequency), 2 * len(h) + 2, 2 * len(h) + 2))
        gram[:, 0, cos], gram[:, 0, sin] = ones[:, h].real, ones[:, h].imag
        gram[:, cos, sin] = summed.imag - sign * apart.imag
        scale = np.sqrt(self.total / n)
        gram[:, cos, -1], gram[:, sin, -1] = data.real / scale, data.imag / scale
        gram[:, 0, -1] = self._drift / scale
        gram += gram.mT
        gram[:, cos, cos], gram[:, sin, sin] = (apart + summed).real, (apart - summed).real
        gram[:, 0, 0] = gram[:, -1, -1] = n
        root = square_root(gram if self.intercept else gram[:, 1:, 1:])
        root[..., -1] *= scale
        root[:, 0, -1] += root[:, 0, 0] * self.level
        # Where almost nothing is left over, subtraction has lost it: go back to the rows.
        for i in np.flatnonzero(root[:, -1, -1] ** 2 < 1e-11 * n * self.total):
            root[i] = self._direct(frequency[i]).root
        return Factor(root, np.full(len(frequency), n))

    @cached_property
    def _drift(self) -> float:
        """What rounding leaves of the level."""
        return float((self.y - self.level).sum())

    def _direct(self, frequency: float) -> Factor:
        return Factor.of(self.columns(frequency, self.rows), self.y, self.intercept)

    def search(self, score: Any, tolerance: float) -> tuple[Array, Array, Array]:
        """Quadrature cells for a log density, `score(rows)`, over the range of frequencies."""
        n, k, width = len(self.rows), len(self.labels), self.bounds.upper - self.bounds.lower
        self._sums  # noqa: B018  (built once, before the threads start)

        def evaluate(frequency: Array) -> Array:
            rows = self.regression(frequency[:, 0])
            value = score(rows)
            if self.series.has_gaps and self.blocks[0].prior.flat:
                # Regular gaps make the columns collinear at frequencies inside the range too.
                volume = (
                    log_det(rows.root[:, :-1, :-1]) - k / 2 * np.log(n) + self.harmonics * np.log(2)
                )
                singular = (volume < -1.5 * self.harmonics) & (frequency[:, 0] > 1 / self.span)
                value = np.where(singular, _EXCLUDED, value)
            return np.column_stack([value, rows.sse])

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
        if best.sse < max(1e-22, (1e-13 * self.span) ** 2) * self.total:
            raise ValueError("the model is a perfect fit: y is an exact sinusoid, with no noise")
        best.require_estimable(self.labels, self.intercept)
        return centres, widths, values

    def _posterior(self) -> Posterior:
        if self.blocks[0].prior.flat and (
            self.bounds.lower == 0 or self.bounds.upper * self.harmonics > 0.5 - 1e-12
        ):
            raise ValueError(
                "under the reference prior the posterior is improper if the range reaches a "
                "frequency of 0 or 0.5, where the columns are collinear. Use frequency=None, "
                "which stops just short of both, or give the coefficients a proper prior"
            )
        return FrequencyPosterior(self)

    def mle(self) -> Estimate:
        """Least squares over the range. The standard errors allow for the unknown frequency."""
        from scipy.optimize import minimize_scalar

        centres, widths, values = self.search(lambda rows: rows.loglik, 1e-6)
        start, reach = centres[values.argmax(), 0], 8 * widths[values.argmax(), 0]
        ends = np.clip([-1, 1], *(np.array([self.bounds.lower, self.bounds.upper]) - start) / reach)
        step = minimize_scalar(lambda u: self._direct(start + u * reach).sse, bounds=ends).x
        frequency = start + step * reach
        rows, columns = self._direct(frequency), self.columns(frequency, self.rows)
        a, b = rows.coefficients[self.intercept :].reshape(2, -1)
        cos, sin = np.reshape(columns, (2, self.harmonics, -1))
        h = np.arange(1, self.harmonics + 1)
        slope = 2 * np.pi * (self.rows + 1) * ((h * b) @ cos - (h * a) @ sin)
        linearised = Factor.of([*columns, slope], self.y, self.intercept)
        linearised.root[-1, -1] = rows.root[-1, -1]  # they differ if the optimum is at a bound
        self._warn_if_at_a_bound(frequency)
        estimate = least_squares(linearised, [*self.labels, "frequency"])
        params = np.r_[rows.coefficients, frequency, rows.sse / rows.n]
        return replace(
            estimate, params=pd.Series(params, self.layout.labels), loglik=float(rows.loglik)
        )

    def _warn_if_at_a_bound(self, frequency: float) -> None:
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
        self._warn_if_at_a_bound(self.exact.marginal("frequency").median())

    def _wave(self, draws: Draws, places: Array) -> Array:
        mean = np.zeros((len(draws["v"]), len(places))) + np.reshape(
            draws.get("intercept", 0), (-1, 1)
        )
        for h in range(1, self.harmonics + 1):
            wave = (draws[f"a[{h}]"] + 1j * draws[f"b[{h}]"])[:, None]
            cycles = np.outer(h * draws["frequency"], places + 1)
            mean += np.abs(wave) * np.cos(2 * np.pi * (cycles - np.rint(cycles)) - np.angle(wave))
        return mean

    def one_step(self, draws: Draws, first: int = 0) -> tuple[Array, Array]:
        return self._wave(draws, self.rows[first:]), np.sqrt(draws["v"])[:, None]

    def forecast(self, draws: Draws, steps: int, x: Any, rng: np.random.Generator) -> Array:
        refuse_x(x, "Sinusoid")
        return with_noise(self._wave(draws, len(self.series) + np.arange(steps)), draws, rng)

    def replicate(self, draws: Draws, rng: np.random.Generator) -> Array:
        return with_noise(self._wave(draws, np.arange(len(self.series))), draws, rng)

    def draw_prior(self, size: int, rng: np.random.Generator) -> Draws:
        frequency = rng.uniform(self.bounds.lower, self.bounds.upper, size)
        return super().draw_prior(size, rng) | {"frequency": frequency}

    @query
    def waves(self, draws: Draws, prob: float = 0.95) -> pd.DataFrame:
        """The amplitude and phase of each harmonic, within the heaviest mode of the frequency."""
        top = self.frequency_modes(draws).iloc[0]
        inside = (draws["frequency"] >= top["from"]) & (draws["frequency"] <= top["to"])
        near = {label: values[inside] for label, values in draws.items()} if inside.any() else draws
        return amplitude_table(near, top["frequency"] * np.arange(1, self.harmonics + 1), prob)

    @query
    def frequency_modes(self, draws: Draws, min_mass: float = 0.001) -> pd.DataFrame:
        """Each peak of the frequency's exact posterior, with its mass, heaviest first."""
        posterior = self.exact
        assert isinstance(posterior, FrequencyPosterior)
        centre, half = posterior.states[:, 0], posterior.widths[:, 0] / 2
        density = posterior.weights / half
        falling = np.diff(density) < 0
        valley = np.r_[False, False, falling[:-1] & ~falling[1:]][: len(centre)]
        apart = np.r_[False, np.diff(centre) > 1.5 * (half[1:] + half[:-1])]
        starts = np.r_[0, np.flatnonzero(valley | apart)]
        stops, mass = np.r_[starts[1:], len(centre)], np.add.reduceat(posterior.weights, starts)
        rows = []
        for i in np.argsort(-mass)[: max(1, int((mass >= min_mass).sum()))]:
            first, last = starts[i], stops[i] - 1
            top = centre[first + density[first : last + 1].argmax()]
            rows.append(
                [top, 1 / top, mass[i], centre[first] - half[first], centre[last] + half[last]]
            )
        index = pd.RangeIndex(1, len(rows) + 1, name="mode")
        return pd.DataFrame(rows, index, ["frequency", "period", "mass", "from", "to"])

    def notes(self, draws: Draws) -> list[str]:
        modes = self.frequency_modes(draws, 0.01)
        shown = [
            f"{m.frequency:.6g} (period {m.period:.5g}, mass {m.mass:.2f})"
            for m in modes.itertuples()
        ]
        more = f", and {len(shown) - 3} more" if len(shown) > 3 else ""
        return [f"Modes of the frequency: {', '.join(shown[:3])}{more}"]


class FrequencyPosterior(GridPosterior):
    """The Bayesian periodogram."""

    problem: UnknownFrequency

    def __init__(self, problem: UnknownFrequency) -> None:
        super().__init__(problem)
        prior, bounds = problem.blocks[0].prior, problem.bounds
        centres, widths, evidence = problem.search(lambda rows: log_evidence(rows, prior), 1e-8)
        self._lay(centres, widths, evidence - np.log(bounds.upper - bounds.lower))

    def given(self, states: Array) -> list[Conditional]:
        return [condition(self.problem.regression(states[:, 0]), self.problem.blocks[0].prior)]

    def _named(self, states: Array) -> Draws:
        return {"frequency": states[:, 0]}

    def _state_marginal(self, label: str) -> Marginal:
        centre, half = self.states[:, 0], self.widths[:, 0] / 2
        return Steps(self.weights, centre - half, centre + half, smooth=True)
