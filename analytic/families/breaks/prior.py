"""The prior of a model with breaks: on their number, on their times, and on each segment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import betaln, logsumexp, softmax

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.families.breaks.terms import Terms
from tszoo.analytic.gaussian.factor import LOG_2PI, Factor, solve_upper
from tszoo.analytic.gaussian.priors import Conjugate, RegressionPrior, freeze
from tszoo.analytic.gaussian.variance_priors import InverseGamma
from tszoo.analytic.posterior.joint_prior import Block, JointPrior

N0 = 3.0
"""The rows that the default prior of a variance is worth."""
MEDIAN_STEP = 0.9099
"""The median squared difference of two independent standard normals."""


@dataclass(frozen=True, repr=False)
class SegmentPrior:
    """The default, once the data have set its numbers: root·(β − mean) ~ N(0, vI).

    It is `Conjugate`, but held by its root, since a high level leaves C0 all but singular.
    """

    mean: Any
    root: Any
    noise: InverseGamma
    worth: float = 1.0
    """In rows of the fit with no breaks."""

    def __post_init__(self) -> None:
        freeze(self, "mean", 1)
        freeze(self, "root", 2)

    @classmethod
    def about(cls, pooled: Factor, design: Array, y: Array) -> SegmentPrior:
        """Centred on the regression with no breaks, and worth one of its rows.

        Its residuals hold the breaks as well as the noise. So the noise's size comes from their
        median step, which a break does not move, unless ties make that zero.
        """
        steps, spread = np.diff(y - design @ pooled.coefficients) ** 2, pooled.sse / pooled.n
        noise = np.median(steps) / MEDIAN_STEP
        noise = float(min(noise if noise > 1e-10 * spread else steps.mean() / 2, spread))
        root = pooled.root[:-1, :-1] * np.sqrt(noise / pooled.sse)
        return cls(pooled.coefficients, root, InverseGamma(N0 / 2, N0 * noise / 2))

    def sized(self, labels: Sequence[str]) -> RegressionPrior:
        return RegressionPrior(np.array(self.mean), np.array(self.root), self.noise, scaled=True)

    def __repr__(self) -> str:
        noise = f"InverseGamma({self.noise.alpha:g}, {self.noise.beta:.4g})"
        worth = f"{self.worth:.2g} of its rows"
        return f"conjugate, centred on the fit with no breaks and worth {worth}, with v ~ {noise}"


@dataclass(frozen=True)
class EachSegment:
    """The prior of a segment's parameters. Coefficients that are shared by segments with their own
    variances take the `typical` one in place of v.
    """

    terms: Terms
    given: SegmentPrior | Conjugate

    @property
    def regression(self) -> RegressionPrior:
        return self.given.sized(self.terms.one_segment.labels)

    @property
    def worth(self) -> float:
        """Under 1 if it is the default, and has been widened."""
        return self.given.worth if isinstance(self.given, SegmentPrior) else 1.0

    @property
    def typical(self) -> float:
        return self.given.noise.beta / self.given.noise.alpha

    def draw(
        self, shape: tuple[int, int], rng: np.random.Generator, v: Array | None = None
    ) -> tuple[Array, Array]:
        """For some draws and segments, as `Terms.split` has them. A shared v may be given."""
        own, changes = self.regression, self.terms.changes
        if v is None:
            v = self.given.noise.draw(shape[0] * shape[1], rng).reshape(shape)
            v = v if self.terms.varies("v") else v[:, :1]
        z = rng.standard_normal((shape[0], 1 if changes == "variance" else shape[1], len(own.mean)))
        sd = np.sqrt(self.typical if changes == "variance" else v[..., None])
        return own.mean + sd * z @ solve_upper(own.root, np.eye(len(own.mean))).T, v

    def log_coefficients(self, beta: Array, v: Array) -> Array:
        own, v = self.regression, v if self.terms.varies("beta") else np.array(self.typical)
        squares = (((beta - own.mean) @ own.root.T) ** 2).sum(axis=-1)
        return own.log_det - (len(own.mean) * (LOG_2PI + np.log(v)) + squares / v) / 2

    def log_variances(self, v: Array) -> Array:
        return self.given.noise.log_density(np.log(v)) - np.log(v)


class BreaksPrior(JointPrior):
    """Each of the `times` but the first starts a segment with the chance `rate`, which is beta.

    Only some `counts` of breaks are allowed. If those are `open`, they merely stop where the
    posterior does.
    """

    def __init__(
        self,
        segment: EachSegment,
        rate: tuple[float, float],
        counts: Sequence[int],
        open: bool,
        times: Array,
    ) -> None:
        self.segment, self.terms, self.rate, self.times = segment, segment.terms, rate, times
        self.counts, self.open, m = counts, open, np.arange(max(counts) + 1)
        text = f"each segment: {segment.given!r}; rate ~ Beta({rate[0]:g}, {rate[1]:g})"
        text += "" if open else f"; given {' or '.join(map(str, counts))} break(s)"
        # The block stands for every segment's, which have no fixed places.
        super().__init__(self.terms.layout(counts), [Block(m[:0], 0, segment.regression)], text)
        each = betaln(*self.rate_given(m)) - betaln(*rate)
        each = np.where(np.isin(m, counts), each, -np.inf)
        self._log_counts = each - betaln(m + 1, len(times) - m) - np.log(len(times))
        self.log_segmentation = each - (0 if open else logsumexp(self._log_counts))
        """Of any one with 0, 1, ... breaks, with the rate integrated out."""

    def rate_given(self, breaks: Array) -> tuple[Array, Array]:
        """Its beta's parameters."""
        return self.rate[0] + breaks, self.rate[1] + len(self.times) - 1 - breaks

    def log_rate(self, rate: Array, breaks: Array) -> Array:
        return stats.beta.logpdf(rate, *self.rate_given(breaks))

    def named(self, edges: Array, beta: Array, v: Array, rng: np.random.Generator) -> Parameters:
        """With a draw of the rate. `edges` count rows of the likelihood: 0, each start, and n."""
        start = np.r_[self.times, 0][edges[:, 1:-1]]
        breaks = np.count_nonzero(start, axis=1)
        rate = rng.beta(*self.rate_given(breaks)).clip(1e-300)
        found = self.terms.joined(start, beta, v) | {"rate": rate, "breaks": breaks}
        return {name: found[name] for name in self.layout.variables}

    def edges(self, start: Array) -> Array:
        rows = np.where(start > 0, np.searchsorted(self.times, start), n := len(self.times))
        return np.pad(rows, [(0, 0), (1, 1)], constant_values=(0, n))

    def draw(self, size: int, rng: np.random.Generator) -> Parameters:
        n, room = len(self.times), max(self.counts) + 1
        edges = np.full((size, room + 1), n)
        for own, m in zip(edges, rng.choice(room, size, p=softmax(self._log_counts))):
            own[: m + 1] = 0, *np.sort(1 + rng.choice(n - 1, m, replace=False))
        return self.named(edges, *self.segment.draw((size, room), rng), rng)

    def log_density(self, parameters: Parameters) -> Array:
        start, beta, v = self.terms.split(parameters)
        breaks = np.count_nonzero(start, axis=1)
        found = self.log_segmentation[breaks] + self.log_rate(parameters["rate"], breaks)
        found += self.segment.log_coefficients(beta, v).sum(axis=1)
        return found + self.segment.log_variances(v).sum(axis=1)
