"""The static parameters' posterior, by importance sampling: a filter run gives each weight."""

from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.families.dynamic.bending import BentSampler
from tszoo.analytic.families.dynamic.coordinates import Coordinates
from tszoo.analytic.families.mixed_prior import MixedPrior
from tszoo.analytic.marginals.base import Discrete, Marginal
from tszoo.analytic.posterior.base import Posterior
from tszoo.analytic.posterior.weighted import SPARE, Weights

type Points = Mapping[int, tuple[Array, Weights]]
"""For each order, weighted points in u."""


class DynamicPosterior(Posterior):
    """There is a sampler for each order that is not hopeless. `log_joint` is of u and an order."""

    route = "the importance-sampled posterior"

    def __init__(
        self,
        prior: MixedPrior,
        data: Data,
        rows: int,
        coordinates: Coordinates,
        log_joint: Callable[[Array, int], Array],
        samplers: Mapping[int, BentSampler],
    ) -> None:
        super().__init__(prior, data, rows)
        self.coordinates, self._log_joint, self._samplers = coordinates, log_joint, samplers
        held = {order: (each.points, each.weights) for order, each in samplers.items()}
        self.points = np.vstack([points for points, _ in held.values()])
        self._packed, self.weights = self._pooled(held)
        self._log_total = self.weights.log_mean + np.log(len(self.points))
        restriction, variance = prior.log_restriction()
        self.log_integral = self._log_total + restriction
        self.log_evidence_error = float(np.hypot(self.weights.log_mean_error, variance))
        self.accuracy = (
            f"By importance sampling in {self.points.shape[1]} dimension(s): "
            f"{self.weights.accuracy(self.weights.size)}"
        )

    def _pooled(self, held: Points) -> tuple[Array, Weights]:
        packed = [self.coordinates.locate(points, order)[0] for order, (points, _) in held.items()]
        logs = [weights.log - np.log(len(points)) for points, weights in held.values()]
        return np.vstack(packed), Weights(np.concatenate(logs))

    @cached_property
    def _values(self) -> dict[str, Array]:
        return dict(zip(self.layout.labels, self._packed.T))

    def _marginal(self, label: str) -> Marginal:
        if label not in self.layout.discrete:
            return self.weights.marginal(self._values[label])
        levels, at = np.unique(self._values[label].astype(int), return_inverse=True)
        return Discrete(levels, np.bincount(at, self.weights.share))

    def effective(self, label: str) -> Array:
        return self.weights.effective(self._values[label])

    def log_density(self, parameters: Parameters) -> Array:
        u = self.coordinates.of(self.layout.pack(parameters))
        orders, found = (
            parameters.get("order", np.full(len(u), min(self._samplers))),
            np.zeros(len(u)),
        )
        for order in np.unique(orders):
            found[orders == order] = self._log_joint(u[orders == order], order)
        return found - self.coordinates.log_jacobian(u) - self._log_total

    def typical(self, size: int) -> Parameters:
        return self.layout.unpack(
            self._packed[self.weights.resample(size, np.random.default_rng(0))]
        )

    def _sample(self, size: int, rng: np.random.Generator) -> Parameters:
        packed, weights = self._packed, self.weights
        if SPARE * size > weights.size:
            more = SPARE * size / weights.size
            packed, weights = self._pooled(
                {
                    order: each.draw(more * each.weights.size, rng, 2 * more * len(each.points))
                    for order, each in self._samplers.items()
                }
            )
        return self.layout.unpack(packed[weights.resample(size, rng)])
