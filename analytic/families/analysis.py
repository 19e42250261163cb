"""What can be said of a model and its data without sampling."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from tszoo.analytic.classical.estimates import Estimate, least_squares
from tszoo.analytic.data.appending import Appended
from tszoo.analytic.data.arguments import Array, NoExactPosterior
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.layout import Layout
from tszoo.analytic.gaussian.conditional import warn_if_overwhelmed
from tszoo.analytic.gaussian.factor import Factor
from tszoo.analytic.gaussian.laws import Region
from tszoo.analytic.gaussian.priors import Prior
from tszoo.analytic.posterior.base import Posterior, Ratio
from tszoo.analytic.posterior.joint_prior import Block, JointPrior
from tszoo.analytic.posterior.mixture import Mixture
from tszoo.analytic.posterior.simulated import Pool, Simulated, Source
from tszoo.analytic.posterior.single import SinglePosterior, sequential_scores


class Analysis[P: Posterior](ABC):
    """Making one refuses data that the model cannot be fitted to."""

    data: Data
    prior: JointPrior
    derived: Mapping[str, Ratio] = {}
    regions: Mapping[str, Region] = {}
    log_jacobian = 0.0
    """If its data have been transformed: what takes a log-likelihood back to their own units."""
    why_not_nuts: str | None = None
    """If NUTS cannot sample this model at all."""

    @abstractmethod
    def _solve(self) -> P: ...

    @abstractmethod
    def mle(self) -> Estimate: ...

    def simulated(self, prior: JointPrior, rows: int, source: Source, pool: Pool) -> Simulated:
        """The posterior of the same family, under another prior, noise or power."""
        return Simulated(prior, self.data, rows, source, pool)

    @cached_property
    def _outcome(self) -> P | str:
        try:
            posterior = self._solve()
        except NoExactPosterior as error:
            return str(error)
        posterior.log_jacobian = self.log_jacobian
        return posterior

    @property
    def posterior(self) -> P:
        if isinstance(self._outcome, str):
            raise NoExactPosterior(self._outcome)
        return self._outcome

    @property
    def why_no_posterior(self) -> str | None:
        """A Monte Carlo method can fail, and is then not used."""
        return self._outcome if isinstance(self._outcome, str) else None

    @property
    def nuts_work(self) -> int:
        """Roughly the operations in one gradient of the fast form, where that can be many."""
        return 0

    @abstractmethod
    def modes(self) -> pd.DataFrame: ...

    @abstractmethod
    def review(self) -> None:
        """Warn where the model as given sits badly with the data."""


class GaussianAnalysis[P: Mixture](Analysis[P]):
    """Of a model with normal noise and one of the book's priors: a regression, given its state."""

    def modes(self) -> pd.DataFrame:
        return self.posterior.modes()

    def review(self) -> None:
        if not self.prior.blocks[0].prior.flat:
            posterior = self.posterior
            for part in posterior.given(posterior.states[[posterior.weights.argmax()]]):
                warn_if_overwhelmed(part)


class OneRegression(GaussianAnalysis[SinglePosterior]):
    """A model with no state. `columns` gives its design at some times of some data, which
    start at a given time of the whole.
    """

    def __init__(
        self,
        data: Data,
        layout: Layout,
        factor: Factor,
        columns: Callable[[Data, Array, int], Array],
        prior: Prior,
    ) -> None:
        self.data, self.factor, self.columns = data, factor, columns
        self.prior = JointPrior(layout, [Block.first(factor.k, layout, prior)], repr(prior))

    def design(self, times: Array) -> Array:
        return self.columns(self.data, times, 0)

    def appended(self, data: Appended, times: Array) -> Self:
        """For longer data, whose new rows are at some times of its window."""
        window, other = data.window, copy(self)
        design = self.columns(window, times, data.length - window.length)
        factor = self.factor.joined(np.column_stack([design, window.y[times]]), len(times))
        other.data = data
        other.factor = Factor(
            factor.root * np.copysign(1, factor.root.diagonal())[:, None], factor.n
        )
        vars(other).pop("_outcome", None)
        return other

    def _solve(self) -> SinglePosterior:
        posterior = SinglePosterior(self.prior, self.factor, self.data)
        posterior.derived = self.derived
        return posterior

    def mle(self) -> Estimate:
        return least_squares(self.factor, self.prior.layout.labels[:-1])

    def future_scores(self, times: Array, scored: Array) -> Array:
        """log p(y[t] | y before t), for those of the likelihood's times that are `scored`."""
        prior, which = self.prior.blocks[0].prior, np.searchsorted(times, scored)
        return sequential_scores(self.design(times), self.data.y[times], self.factor, prior, which)
