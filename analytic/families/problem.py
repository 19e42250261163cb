"""A model joined to its data: all that the rest of the package asks of a family."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from tszoo.analytic.classical.estimates import Estimate
from tszoo.analytic.data.arguments import Array, Draws
from tszoo.analytic.data.layout import Layout, stack
from tszoo.analytic.data.regressors import Regressors
from tszoo.analytic.data.series import Series
from tszoo.analytic.posterior.mixture import Block, Posterior, warn_if_overwhelmed


def query[F: Callable[..., Any]](method: F) -> F:
    """Offer a method of the draws on the fit: `problem.roots(draws)` is `fit.roots()`."""
    method.is_query = True  # type: ignore[attr-defined]
    return method


class Problem(ABC):
    """Draws come as one flat array for each label, and results have a row for each draw."""

    series: Series
    x: Regressors | None = None
    layout: Layout
    blocks: list[Block]
    prior_text: str
    has_exact: bool = True
    samplers: ClassVar[dict[str, Callable[..., Any]]] = {}
    """Methods of `fit` besides NUTS and exact draws."""
    future_scores: Any = None
    """If it has a closed form, a method for log p(y[t] | y before t) at some rows."""

    @property
    @abstractmethod
    def rows(self) -> Array:
        """The places in the series that the likelihood covers."""

    @abstractmethod
    def _posterior(self) -> Posterior: ...

    @abstractmethod
    def mle(self) -> Estimate: ...

    @abstractmethod
    def one_step(self, draws: Draws, first: int = 0) -> tuple[Array, Array]:
        """The mean and standard deviation of each of rows[first:], given its past."""

    @abstractmethod
    def forecast(self, draws: Draws, steps: int, x: Any, rng: np.random.Generator) -> Array:
        """Paths that continue the series."""

    @abstractmethod
    def replicate(self, draws: Draws, rng: np.random.Generator) -> Array:
        """New series on the same timeline, each running on its own past."""

    @cached_property
    def exact(self) -> Posterior:
        return self._posterior()

    @property
    def rows_text(self) -> str:
        gaps = len(self.series) - int(self.series.observed.sum())
        used = f"{len(self.rows):,} rows used of {len(self.series):,}"
        return f"{used} ({gaps:,} missing)" if gaps else used

    def modes(self) -> pd.DataFrame:
        return self.exact.modes()

    def review(self) -> None:
        """Warn where the model as given sits badly with the data."""
        if not self.blocks[0].prior.flat:
            for part in self.exact.given(self.exact.states[[self.exact.weights.argmax()]]):
                warn_if_overwhelmed(part)

    def draw_prior(self, size: int, rng: np.random.Generator) -> Draws:
        draws: Draws = {}
        for block in self.blocks:
            beta, draws[block.variance] = block.prior.draw(size, rng)
            draws.update(zip(block.labels, beta.T))
        return draws

    def log_prior(self, draws: Draws) -> Array:
        """Up to a constant, which is all that the uniform priors on a state add."""
        each = [b.prior.log_density(stack(draws, b.labels), draws[b.variance]) for b in self.blocks]
        return np.sum(each, axis=0)

    @property
    def nuts_work(self) -> int:
        """Roughly the operations in one gradient of the reduced form, where that can be many."""
        return 0

    @property
    def lag_count(self) -> int:
        """The degrees of freedom that the fit takes from its residuals' autocorrelations."""
        return len(self.layout.labels_of("phi", "ma"))

    @property
    def derived_labels(self) -> list[str]:
        return []

    def derived(self, draws: Draws) -> Draws:
        """Functions of the parameters that belong in a summary; NaN where one does not exist."""
        return {}

    def notes(self, draws: Draws) -> list[str]:
        """What a fit says below its summary."""
        return []


def refuse_x(x: Any, family: str) -> None:
    if x is not None:
        raise ValueError(f"{family} takes no x; use tz.Regression for regressors")
