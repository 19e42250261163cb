"""The prior of a whole model: its regressions' priors, and that of the state."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import Layout
from tszoo.analytic.gaussian.priors import Prior, RegressionPrior


class Block(NamedTuple):
    """One regression of a model: where its parameters lie in the layout, and their prior."""

    coefficients: Array
    variance: int
    prior: RegressionPrior

    @classmethod
    def first(cls, k: int, layout: Layout, prior: Prior) -> Self:
        """The only regression of a layout that starts with its k coefficients and ends with v."""
        return cls(np.arange(k), len(layout.labels) - 1, prior.sized(layout.labels[:k]))


@dataclass(frozen=True, eq=False)
class JointPrior:
    layout: Layout
    blocks: Sequence[Block]
    text: str
    draw_state: Callable[[int, np.random.Generator], Parameters] = lambda size, rng: {}
    log_state: Callable[[Parameters], Array | float] = field(default=lambda at: 0.0, kw_only=True)
    """Up to a constant, which is all that a uniform prior adds."""

    @property
    def proper(self) -> bool:
        return self.blocks[0].prior.proper

    def draw(self, size: int, rng: np.random.Generator) -> Parameters:
        packed = np.zeros((size, len(self.layout.labels)))
        for coefficients, variance, prior in self.blocks:
            packed[:, coefficients], packed[:, variance] = prior.draw(size, rng)
        return self.layout.unpack(packed) | self.draw_state(size, rng)

    def log_density(self, parameters: Parameters) -> Array:
        """Up to a constant."""
        packed = self.layout.pack(parameters)
        each = [prior.log_density(packed[:, own], packed[:, v]) for own, v, prior in self.blocks]
        return np.sum(each, axis=0) + self.log_state(parameters)
