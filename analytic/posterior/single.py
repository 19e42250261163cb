"""The posterior of a model that is one regression, and its one-step scores."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tszoo.analytic.batches import in_batches
from tszoo.analytic.data.arguments import Array, Parameters, number
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.layout import count
from tszoo.analytic.gaussian.conditional import Conditional, batch_size, condition, log_evidence
from tszoo.analytic.gaussian.factor import Factor, running_gram
from tszoo.analytic.gaussian.normal_inverse_gamma import NormalInverseGamma
from tszoo.analytic.gaussian.priors import Conjugate, RegressionPrior
from tszoo.analytic.posterior.joint_prior import JointPrior
from tszoo.analytic.posterior.mixture import Mixture


class SinglePosterior(Mixture):
    """The posterior of y = Xβ + noise: a mixture of one."""

    def __init__(self, prior: JointPrior, factor: Factor, data: Data) -> None:
        super().__init__(prior, prior.blocks, data, int(factor.n))
        self.regression = condition(factor[None], prior.blocks[0].prior)
        self.states, self.weights = np.zeros(1), np.ones(1)

    @cached_property
    def log_integral(self) -> float:  # type: ignore[override]
        return float(self.regression.log_evidence[0])

    def given(self, states: Array) -> list[Conditional]:
        return [self.regression]

    def locate(self, parameters: Parameters) -> Array:
        return self.states

    def log_state_density(self, parameters: Parameters) -> Array:
        return np.zeros(count(parameters))

    def _closed_form(self, what: str) -> NormalInverseGamma:
        if not isinstance(self.regression, NormalInverseGamma):
            raise ValueError(f"{what} needs the Reference or a Conjugate prior, not Independent")
        return self.regression

    def as_prior(self) -> Conjugate:
        """The posterior as Conjugate(m, C, n*, d*), ready to be updated on more rows.

        Waves count t from the first row, so start the new series where the old one did, with NaN.
        """
        post = self._closed_form("as_prior")
        scale = post.spread[0] @ post.spread[0].T
        labels = tuple(self.labels[:-1])
        return Conjugate(
            post.mean[0], scale, 2 * post.shape[0], 2 * post.scale[0], labels, self.data.length
        )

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
        k, path = post.factor.k, [number("start", start, 0)]
        while len(path) < 2 or abs(path[-1] - path[-2]) > tolerance * path[-1]:
            path.append(float((2 * post.scale[0] + k * path[-1]) / (2 * post.shape[0] + k + 2)))
        return pd.Series(path, name="v").rename_axis("iteration")


def sequential_scores(
    design: Array, y: Array, factor: Factor, prior: RegressionPrior, scored: Array
) -> Array:
    """log p(y[t] | earlier rows) for the given rows: each is a ratio of two evidences."""
    factor = factor.as_basis(False)
    table = factor.whiten(np.column_stack([design, y]))
    head = table[: scored[0]]
    if prior.flat and (scored[0] <= factor.k or np.linalg.eigvalsh(head.T @ head)[0] < 1e-13):
        raise ValueError(
            f"the {scored[0]} rows before the first one scored cannot estimate every coefficient; "
            "score fewer rows, with a smaller holdout"
        )

    def scores(part: Array) -> Array:
        before = table[: part[0]]
        gram = before.T @ before + running_gram(table[part[0] : part[-1] + 1])
        evidence = log_evidence(factor.from_gram(gram, np.arange(part[0], part[-1] + 2)), prior)
        return np.diff(evidence)[part - part[0]]

    return in_batches(scores, scored, max(batch_size(factor.k), len(scored) // 32))
