"""What the second route gives, however it is computed."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr

from tszoo.analytic.data.arguments import (
    MAX_DRAWS,
    Array,
    Draws,
    Parameters,
    Seed,
    generator,
    percent_labels,
    tails,
    whole,
    within_memory,
)
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.layout import own_first
from tszoo.analytic.display import Displayed
from tszoo.analytic.marginals.base import Blurred, Marginal
from tszoo.analytic.posterior.joint_prior import JointPrior


@lru_cache(maxsize=256)
def _labels(*labels: str | int) -> pd.Index:
    return pd.Index(labels)


def table(values: Array, index: Sequence[str | int], columns: Sequence[str]) -> pd.DataFrame:
    """A DataFrame; building its two indexes would otherwise cost more than a small posterior."""
    return pd.DataFrame(values, _labels(*index).view(), _labels(*columns).view(), copy=False)


class Ratio(NamedTuple):
    """A function of the parameters, NaN where it does not exist, and the divisor within it."""

    value: Callable[[Parameters], Array]
    divisor: Callable[[Parameters], Array]

    def missing_moments(self, draws: Parameters) -> tuple[float, float] | None:
        """It has neither a mean nor a variance, unless its divisor keeps well away from zero."""
        divisor = self.divisor(draws)
        return None if divisor.min() > 0.2 * abs(divisor.mean()) else (np.nan, np.inf)


class Posterior(Displayed):
    """A posterior found without NUTS: marginals, a summary, the evidence and independent draws."""

    kind = "Exact"
    route = "the exact posterior"
    accuracy = ""
    """Its method and Monte Carlo error in words, if it has such an error."""
    log_integral: float
    """Of prior × likelihood, on the scale of the model."""
    log_jacobian = 0.0
    log_evidence_error = 0.0
    nested = False
    """Whether a longer series' evidence, over this one's, is a good measure of its predictions."""
    derived: Mapping[str, Ratio] = {}
    """Functions of the parameters that have marginals too."""

    def __init__(self, prior: JointPrior, data: Data, rows: int) -> None:
        self.layout, self.data, self._rows = prior.layout, data, rows
        self.prior = prior.text
        """The prior that was used, in words."""
        self._marginals: dict[str, Marginal] = {}

    @abstractmethod
    def _marginal(self, label: str) -> Marginal: ...

    @abstractmethod
    def _sample(self, size: int, rng: np.random.Generator) -> Parameters: ...

    @abstractmethod
    def log_density(self, parameters: Parameters) -> Array:
        """Of all the parameters together, by variable."""

    def effective(self, label: str) -> Array:
        """How many independent draws a marginal is as good as: in centre, spread and each tail."""
        return np.full(4, np.inf)

    @property
    def why_nuts_fails(self) -> str | None:
        """If its shape shows that NUTS would."""
        return None

    def _may_lack_moments(self, label: str) -> bool:
        return False

    @property
    def log_evidence(self) -> float:
        """log p(y). Under the reference prior, taken as exactly 1/v, it gives no Bayes factors."""
        return self.log_integral + self.log_jacobian

    @property
    def labels(self) -> list[str]:
        return list(self.layout.labels)

    def marginal(self, label: str) -> Marginal:
        """One parameter's posterior, with SciPy's mean(), std(), pdf, cdf and ppf."""
        if label not in self._marginals:
            if label not in self.layout.labels and label not in self.derived:
                raise KeyError(f"there is no parameter {label!r}; the labels are {self.labels}")
            find = self._simulated if label in self.derived else self._marginal
            self._marginals[label] = find(label)
        return self._marginals[label]

    def _simulated(self, label: str) -> Marginal:
        """A function of several parameters has no closed form: use many independent draws."""
        values = self.derived[label].value(self.typical(200_000))
        if not np.isfinite(values).any():
            raise ValueError(f"{label!r} does not exist for any draw from this posterior")
        edges = np.nanquantile(values, levels := np.r_[0, ndtr(np.linspace(-4, 4, 321)), 1])
        marginal = Blurred(np.diff(levels), edges[:-1], edges[1:])
        marginal.moments = self.missing_moments(label) or (np.nanmean(values), np.nanvar(values))
        return marginal

    def missing_moments(self, label: str) -> tuple[float, float] | None:
        """The mean and variance, if either is infinite or undefined. Draws cannot show that."""
        if label in self.derived:
            return self.derived[label].missing_moments(self._some_draws)
        if not self._may_lack_moments(label):  # which saves building the marginal
            return None
        moments = self.marginal(label).moments
        return None if np.isfinite(moments).all() else moments

    @cached_property
    def _some_draws(self) -> Parameters:
        return self.typical(4000)

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """Each parameter's mean, standard deviation and central interval."""
        ends, labels = tails(prob), own_first(self.layout.labels)
        values = np.empty((len(labels), 4))
        for row, marginal in zip(values, map(self.marginal, labels)):
            row[0], row[1], row[2:] = marginal.mean(), marginal.std(), marginal._ppf(ends)
        return table(values, labels, ["mean", "sd", *percent_labels(ends)])

    def draw(self, size: int, seed: Seed = None) -> Draws:
        """Independent draws, as an array for each label."""
        return self.layout.by_label(self.sample(whole("size", size, 1, MAX_DRAWS), generator(seed)))

    def sample(self, size: int, rng: np.random.Generator) -> Parameters:
        """Independent draws, by variable."""
        within_memory("the draws", size * len(self.layout.labels), "ask for fewer")
        return self._sample(size, rng)

    def typical(self, size: int) -> Parameters:
        """Draws that are always the same. Where new ones are costly, they may repeat."""
        return self.sample(size, np.random.default_rng(0))

    def logpdf(self, point: Mapping[str, ArrayLike]) -> Array:
        """The joint log density of all the parameters, given by label."""
        packed = np.stack(np.broadcast_arrays(*(point[label] for label in self.labels)), axis=-1)
        at = self.layout.unpack(packed.reshape(-1, packed.shape[-1]))
        return self.log_density(at).reshape(packed.shape[:-1])[()]

    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        discrete = {label: self.marginal(label) for label in self.layout.discrete}
        notes = [
            *(each.describe(label) for label, each in discrete.items()),
            f"Prior: {self.prior}",
            *[self.accuracy] * bool(self.accuracy),
        ]
        if self.log_evidence_error:
            notes.append(f"Log evidence: {self.log_evidence:.3f} ± {self.log_evidence_error:.3f}")
        title = f"{self.kind} posterior for {self.data.describe(self._rows)}"
        return title, self.summary().drop(list(discrete)), notes
