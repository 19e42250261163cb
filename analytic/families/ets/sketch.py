"""A quick look at the posterior of the smoothing constants, by a hundred or so weighted points."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.families.ets.prior import Constants, even_points
from tszoo.analytic.posterior.proposal import Proposal
from tszoo.analytic.posterior.weighted import Weights

POINTS, ROUNDS, ENOUGH = 64, 8, 16


class Sketch(NamedTuple):
    points: Array
    weights: Weights

    @classmethod
    def of(cls, log_joint: Callable[[Array], Array], prior: Constants) -> Sketch:
        """From points that cover the prior, and more near the best, until they are worth enough.

        Each is weighed against the mixture of all the rounds (Cornuet and others, 2012).
        """
        points, density = prior.spread(POINTS)
        heights, densities = log_joint(points), [density]
        while True:
            mixture = np.logaddexp.reduce([each(points) for each in densities])
            found = cls(points, Weights(heights - mixture + np.log(len(densities))))
            if found.weights.size >= ENOUGH or len(densities) == ROUNDS:
                return found
            new = (proposal := found.proposal()).transform(even_points(points.shape[1] + 2, POINTS))
            points, heights = np.vstack([points, new]), np.r_[heights, log_joint(new)]
            densities.append(proposal.log_density)

    def proposal(self) -> Proposal:
        """Capping the largest weights keeps it from shrinking onto one point."""
        logs = np.maximum(self.weights.log, -1e300)
        share = Weights(np.minimum(logs, np.sort(logs)[-2 - self.points.shape[1]])).share
        away = self.points - (centre := share @ self.points)
        return Proposal.of(centre[None], (away.T * share @ away + 1e-6 * np.eye(len(centre)))[None])
