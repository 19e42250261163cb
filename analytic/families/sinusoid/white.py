"""One wave of unknown frequency in white noise: a mixture of regressions, one at each."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import gammaln

from tszoo.analytic.batches import in_batches
from tszoo.analytic.classical.estimates import Estimate, least_squares
from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import Layout, Variable
from tszoo.analytic.families.analysis import GaussianAnalysis
from tszoo.analytic.families.sinusoid.design import Design
from tszoo.analytic.families.sinusoid.peaks import Peaks, SimulatedFrequency, derived
from tszoo.analytic.families.sinusoid.products import Products
from tszoo.analytic.gaussian.conditional import Conditional, batch_size, condition, log_evidence
from tszoo.analytic.gaussian.factor import Factor, log_det, square_root
from tszoo.analytic.gaussian.laws import Laws, between, log_laws
from tszoo.analytic.gaussian.priors import (
    REFERENCE,
    Prior,
    bounds_noise,
    require_posterior,
)
from tszoo.analytic.marginals.base import Marginal, Steps
from tszoo.analytic.posterior.grid import GridPosterior, refine_cells
from tszoo.analytic.posterior.joint_prior import Block, JointPrior
from tszoo.analytic.posterior.simulated import Pool, Simulated, Source

_EXCLUDED = -1e100
NOISELESS = "the model is a perfect fit: y is an exact sinusoid, with no noise"


def has_flat_waves(prior: Prior, labels: Sequence[str]) -> bool:
    """Whether it leaves some amplitude unbounded. A stand-in's laws will bound theirs."""
    held, covered = prior.sized(labels).held, getattr(prior, "covers", lambda label: False)
    each = zip(labels, held)
    return any(label[:2] in ("a[", "b[") and not (own or covered(label)) for label, own in each)


class UnknownFrequency(GaussianAnalysis["FrequencyPosterior"]):
    """y[t] = intercept + Σ a[h]·cos(2πhft) + b[h]·sin(2πhft) + e[t], with f in a range.

    It has the range's own prior, but for the weight of any law. There may be other columns.
    """

    def __init__(self, design: Design, prior: Prior, laws: Laws) -> None:
        allowed = design.waves.unknown
        self.design, self.data, self.range = design, design.data, allowed
        self.laws, self.regions = laws, {"frequency": between(allowed.lower, allowed.upper)}
        self.harmonics, self.labels, self.n = design.waves.harmonics, design.labels, len(design.y)
        layout = Layout([*design.variables, Variable("frequency"), Variable("v")])
        self.prior = JointPrior(
            layout,
            [Block.first(len(self.labels), layout, prior)],
            f"{prior!r}; {allowed}",
            lambda size, rng: {"frequency": allowed.draw(size, rng)},
            log_state=lambda at: allowed.log_weight(at["frequency"]),
        )
        self.given_prior, self.derived = prior, derived(layout)
        self.flat_waves = has_flat_waves(prior, self.labels)
        if self.n <= len(self.labels) + 1 and prior == REFERENCE:
            raise ValueError(
                f"too few points: {self.n} for {len(self.labels)} coefficients, a frequency and a "
                "variance"
            )
        design.require_room(22 + 40 * self.harmonics + 12 * len(design.others))
        if design.others:
            design.require_estimable(prior)
        self.total, rows = float(design.plain.sse), np.arange(self.n)
        self.products = Products(
            design.lattice, design.fixed, design.intercept, rows, 0, design.waves.highest
        )

    @property
    def nuts_work(self) -> int:
        return 20 * self.n * self.harmonics

    def regression(self, frequency: Array) -> Factor:
        """The regression at each frequency."""
        design, n = self.design, self.n
        gram = self.products(design.waves.every(frequency[:, None]), np.ones((len(frequency), 1)))
        root = square_root(design.arranged(gram)) @ design.units
        for i in np.flatnonzero(self._lost(root[:, -1, -1] ** 2)):
            root[i] = self._direct(frequency[i]).root
        return Factor(root, np.full(len(frequency), n))

    def _lost(self, sse: Array) -> Array:
        """Where almost nothing is left over, subtraction has lost it: go back to the rows."""
        return sse < 1e-11 * self.n * self.total * (self.n > len(self.labels))

    def _direct(self, frequency: float) -> Factor:
        return self.design.direct(frequency * np.arange(1, self.harmonics + 1))

    def _fit(self, factor: Factor) -> tuple[Array, Array]:
        """The sum of squares left, and log √det of what the other columns leave of the waves."""
        volume = log_det(factor.root[:, :-1, :-1]) - log_det(self.design.basis.root[:-1, :-1])
        return factor.sse, volume

    def log_weight(self, frequency: Array, volume: Array | None = None) -> Array:
        """By which the prior of frequencies in the range differs from the uniform."""
        weight = self.range.log_weight(frequency) + log_laws(self.laws, {"frequency": frequency})
        return np.where(self.collinear(frequency, volume), -np.inf, weight)

    def collinear(self, frequency: Array, volume: Array | None = None) -> Array:
        """Regular gaps, or a seasonal x, make the columns collinear inside the range too."""
        series = self.data.series
        if not (self.flat_waves and (series.has_gaps or series.uneven or self.data.regressors)):
            return np.zeros(len(frequency), bool)
        volume = self._fit(self.regression(frequency))[1] if volume is None else volume
        low = volume < self.harmonics * (np.log(self.n / 2) - 1.5)
        return low & (frequency > 1 / self.range.span)

    def _scored(
        self, score: Callable[[Factor], Array], frequency: Array
    ) -> tuple[Array, Array, Array]:
        return score(factor := self.regression(frequency)), *self._fit(factor)

    def _flat(self, frequency: Array) -> tuple[Array, Array, Array]:
        """`_scored` for the reference prior's evidence: with one wave, it needs no matrices."""
        (explained, determinant), k = self.products.periodogram(frequency), len(self.labels)
        sse, volume = self.total * (1 - explained), np.log(determinant) / 2
        if (lost := self._lost(sse)).any():
            sse[lost], volume[lost] = self._fit(self.regression(frequency[lost]))
        constant = gammaln((self.n - k) / 2) - log_det(self.design.basis.root[:-1, :-1])
        return constant - volume - (self.n - k) / 2 * np.log(np.pi * sse + 1e-300), sse, volume

    def search(
        self, score: Callable[[Factor], Array] | None, tolerance: float
    ) -> tuple[Array, Array, Array]:
        """Quadrature cells over the range for a log density, `score(factor)`: by default, the log
        evidence.
        """
        n, k, span, prior = self.n, len(self.labels), self.range.span, self.prior.blocks[0].prior
        scored: Callable[[Array], tuple[Array, Array, Array]]
        scored = partial(self._scored, score or partial(log_evidence, prior=prior))
        if quick := score is None and prior.flat and self.harmonics == 1:
            scored = self._flat

        def evaluate(frequency: Array) -> Array:
            value, sse, volume = scored(frequency[:, 0])
            value = value + self.log_weight(frequency[:, 0], volume)
            return np.column_stack([np.maximum(value, _EXCLUDED), sse])

        def hidden(found: Array, widths: Array) -> Array:
            """Bernstein's inequality limits the sum of squares that a peak can gain in a cell."""
            explained = self.total - found[:, 1].min()
            gain = explained * (np.pi * span * self.harmonics * widths[:, 0]) ** 2 / 4
            rise = -n / 2 * np.log(np.maximum(1 - gain / np.maximum(found[:, 1], 1e-300), 1e-300))
            return np.where(rise > 4, rise, 0)  # smaller rises show between neighbouring cells

        # A peak is about 1/span wide at its foot, so it gets four cells to start with.
        centres, widths = self.range.cells(self.design.lattice.step / self.harmonics)
        evaluate(centres[:1, None])  # which takes the Fourier sums before any threads start
        batches = partial(in_batches, evaluate, size=(4 if quick else 1) * batch_size(k))
        centres, widths, values = refine_cells(
            batches, centres[:, None], widths[:, None], tolerance, hidden
        )
        best = self._direct(centres[values.argmax(), 0])
        if values.max() == _EXCLUDED:
            raise ValueError("the gaps leave too few distinct times to fit a wave at any frequency")
        cycles = 2 * span * self.range.upper
        noiseless = best.sse < max(1e-22, (1e-13 * cycles) ** 2) * self.total and n > k + 1
        if noiseless and not bounds_noise(self.given_prior):
            raise ValueError(NOISELESS)
        require_posterior(best, self.labels, self.design.intercept, self.given_prior)
        return centres, widths, values

    def require_proper(self) -> None:
        nyquist = self.design.even and self.design.waves.highest > 0.5 - 1e-12
        if self.flat_waves and (self.range.lower == 0 or nyquist):
            raise ValueError(
                "under the reference prior the posterior is improper if the range reaches a "
                "frequency of 0 or 0.5, where the columns are collinear. Use frequency=None, "
                "which stops just short of both, or give the coefficients a proper prior"
            )

    def _solve(self) -> FrequencyPosterior:
        self.require_proper()
        return FrequencyPosterior(self)

    def simulated(self, prior: JointPrior, rows: int, source: Source, pool: Pool) -> Simulated:
        return SimulatedFrequency(prior, self.data, rows, source, pool, self.design.waves)

    def mle(self) -> Estimate:
        """Least squares over the range. The standard errors allow for the unknown frequency."""
        from scipy.optimize import minimize_scalar

        centres, widths, values = self.search(lambda factor: factor.loglik, 1e-6)
        start, reach = centres[values.argmax(), 0], 8 * widths[values.argmax(), 0]
        ends = np.clip([-1, 1], *(np.array([self.range.lower, self.range.upper]) - start) / reach)
        step = minimize_scalar(lambda u: self._direct(start + u * reach).sse, bounds=ends).x
        frequency = start + step * reach
        design, h = self.design, np.arange(1, self.harmonics + 1)
        factor, columns = self._direct(frequency), design.columns(frequency * h)
        a, b = factor.coefficients[design.intercept :][: 2 * self.harmonics].reshape(2, -1)
        cos, sin = np.reshape(columns[: 2 * self.harmonics], (2, self.harmonics, -1))
        slope = 2 * np.pi * design.t * ((h * b) @ cos - (h * a) @ sin)
        linearised = Factor.of([*columns, slope], design.y, design.intercept)
        linearised.root[-1, -1] = factor.root[-1, -1]  # they differ if the optimum is at a bound
        self.range.warn_if_at_a_bound(frequency)
        estimate = least_squares(linearised, [*self.labels, "frequency"])
        params = np.r_[factor.coefficients, frequency, factor.sse / factor.n]
        return replace(
            estimate,
            params=pd.Series(params, self.prior.layout.labels),
            loglik=float(factor.loglik),
        )

    def review(self) -> None:
        super().review()
        self.range.warn_if_at_a_bound(self.posterior.marginal("frequency").median())


class FrequencyPosterior(GridPosterior, Peaks):
    """The Bayesian periodogram."""

    def __init__(self, analysis: UnknownFrequency) -> None:
        prior, self.bounds, self.derived = analysis.prior, analysis.range, analysis.derived
        super().__init__(prior, prior.blocks, analysis.data, analysis.n)
        self.analysis, self._score = analysis, partial(log_evidence, prior=prior.blocks[0].prior)
        centres, widths, evidence = analysis.search(None, 1e-8)
        self._lay(centres, widths, evidence - np.log(self.bounds.width))

    def given(self, states: Array) -> list[Conditional]:
        return [condition(self.analysis.regression(states[:, 0]), self.blocks[0].prior)]

    def locate(self, parameters: Parameters) -> Array:
        return parameters["frequency"][:, None]

    def _named(self, states: Array) -> Parameters:
        return {"frequency": states[:, 0]}

    def _log_joint(self, states: Array) -> Array:
        weight = log_laws(self.analysis.laws, self._named(states))
        weight += self.bounds.log_weight(states[:, 0])
        return self._score(self.analysis.regression(states[:, 0])) + weight

    def _state_marginal(self, label: str) -> Marginal:
        centre, half = self.states[:, 0], self.widths[:, 0] / 2
        return Steps(self.weights, centre - half, centre + half, smooth=True)

    def _cells(self, label: str) -> tuple[Array, Array, Array, Array]:
        half = self.widths[:, 0] / 2
        return self.states[:, 0], half, self.weights, self.weights / half
