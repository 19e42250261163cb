"""Models that are one regression: AR(p), sinusoids of known frequency, white-noise errors."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tszoo.analytic.batches import in_batches
from tszoo.analytic.data.arguments import Array, number
from tszoo.analytic.data.layout import stack
from tszoo.analytic.families.problem import Problem
from tszoo.analytic.gaussian.factor import Factor, running_gram
from tszoo.analytic.gaussian.normal_inverse_gamma import NormalInverseGamma
from tszoo.analytic.gaussian.priors import Conjugate, RegressionPrior
from tszoo.analytic.posterior.mixture import (
    Conditional,
    Posterior,
    batch_size,
    condition,
    log_evidence,
    log_likelihood,
)


class LinearPosterior(Posterior):
    """The posterior of y = Xβ + noise: a mixture of one."""

    def __init__(self, problem: Problem, rows: Factor) -> None:
        super().__init__(problem)
        self.block = problem.blocks[0]
        self.regression = condition(rows[None], self.block.prior)
        self.states, self.weights = np.zeros(1), np.ones(1)

    @cached_property
    def log_evidence(self) -> float:  # type: ignore[override]
        return float(self.regression.log_evidence[0])

    def given(self, states: Array) -> list[Conditional]:
        return [self.regression]

    def logpdf(self, point: Mapping[str, Any]) -> Any:
        """The joint log density of the coefficients and v, given by label."""
        values = dict(zip(self.labels, np.broadcast_arrays(*(point[at] for at in self.labels))))
        beta, v = stack(values, self.block.labels), values["v"]
        rows = self.regression.rows
        joint = log_likelihood(Factor(rows.root[0], rows.n[0]), beta, v)
        return joint + self.block.prior.log_density(beta, v) - self.log_evidence

    def _closed_form(self, what: str) -> NormalInverseGamma:
        if not isinstance(self.regression, NormalInverseGamma):
            raise ValueError(f"{what} needs the Reference or a Conjugate prior, not Independent")
        return self.regression

    def as_prior(self) -> Conjugate:
        """The posterior as Conjugate(m, C, n*, d*), ready to be updated on more rows."""
        post = self._closed_form("as_prior")
        scale = post.spread[0] @ post.spread[0].T
        return Conjugate(post.mean[0], scale, 2 * post.shape[0], 2 * post.scale[0])

    def coefficients(self) -> Any:
        """The coefficients' joint posterior: SciPy's multivariate t, T_{n*}(m, C·d*/n*)."""
        from scipy.stats import multivariate_t

        post = self._closed_form("coefficients")
        scale = post.spread[0] @ post.spread[0].T * post.scale[0] / post.shape[0]
        return multivariate_t(post.mean[0], scale, df=2 * post.shape[0])

    def em(self, start: float = 1.0, tolerance: float = 1e-12) -> pd.Series:
        """The EM iterates for the marginal mode of v, treating the coefficients as missing.

        Since β given v is N(m, vC), each step is v ← (d* + k·v) / (n* + k + 2).
        """
        post, tolerance = self._closed_form("em"), number("tolerance", tolerance, 1e-16)
        k, path = post.rows.k, [number("start", start, 0)]
        while len(path) < 2 or abs(path[-1] - path[-2]) > tolerance * path[-1]:
            path.append(float((2 * post.scale[0] + k * path[-1]) / (2 * post.shape[0] + k + 2)))
        return pd.Series(path, name="v").rename_axis("iteration")


def with_ones(columns: Sequence[Array], intercept: bool, length: int) -> Array:
    """The design matrix."""
    every = [np.ones(length)] * intercept + list(columns)
    return np.column_stack(every) if every else np.zeros((length, 0))


def sequential_scores(
    design: Array, y: Array, data: Factor, prior: RegressionPrior, rows: Array
) -> Array:
    """log p(y[t] | earlier rows) for the given rows: each is a ratio of two evidences."""
    table = data.whiten(np.column_stack([design, y]))
    head = table[: rows[0]]
    if prior.flat and (rows[0] <= data.k or np.linalg.eigvalsh(head.T @ head)[0] < 1e-13):
        raise ValueError(
            f"the {rows[0]} rows before the first one scored cannot estimate every coefficient; "
            "score fewer rows, with a smaller holdout"
        )

    def scores(part: Array) -> Array:
        before = table[: part[0]]
        gram = before.T @ before + running_gram(table[part[0] : part[-1] + 1])
        evidence = log_evidence(data.from_gram(gram, np.arange(part[0], part[-1] + 2)), prior)
        return np.diff(evidence)[part - part[0]]

    return in_batches(scores, rows, max(batch_size(data.k), len(rows) // 32))
