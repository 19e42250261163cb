"""The highest point of a density that has no formula for it, found from a posterior's draws."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np
import pandas as pd

from tszoo.analytic.batches import in_batches
from tszoo.analytic.classical.climb import covariance_root
from tszoo.analytic.classical.estimates import Estimate
from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import count, subset
from tszoo.analytic.families.analysis import Analysis
from tszoo.analytic.families.mixed_prior import inside
from tszoo.analytic.posterior.base import Posterior
from tszoo.analytic.posterior.simulated import Simulated

STARTS = 4
LARGEST_NU = 1e4


def highest(
    density: Callable[[Parameters], Array], posterior: Posterior, batch: int
) -> tuple[Array, Array, float]:
    """The packed parameters there, standard errors from its curvature, and its height.

    The likelihood is a step function of a threshold and a delay, so those keep the values of the
    draws that it starts from, and have no standard errors.
    """
    from scipy.optimize import minimize

    layout = posterior.layout
    draws = layout.pack(posterior.typical(1000)).astype(float)
    v, nu, held = (
        layout.places(layout.labels_of(*names))
        for names in (["v", "w", "timescale"], ["nu"], ["threshold", "delay", "order"])
    )
    free = np.setdiff1d(np.arange(len(layout.labels)), held)

    def natural(points: Array) -> Array:
        """From log v, and from 1/√nu, in which normal noise is no farther off than any other."""
        points = points.copy()
        points[:, v], points[:, nu] = (
            np.exp(points[:, v]),
            1 / (points[:, nu] ** 2 + 1 / LARGEST_NU),
        )
        return points

    def evaluate(points: Array) -> Array:
        def part(some: Array) -> Array:
            with np.errstate(all="ignore"):
                return density(layout.unpack(natural(some)))

        return np.nan_to_num(in_batches(part, points, batch), nan=-1e100, neginf=-1e100)

    draws[:, v], draws[:, nu] = np.log(draws[:, v]), draws[:, nu] ** -0.5
    unit = np.zeros((len(free), draws.shape[1]))
    unit[:, free] = (
        np.linalg.qr((draws - draws.mean(axis=0))[:, free], mode="r") / len(draws) ** 0.5
    )
    probes = 1e-4 * np.vstack([np.zeros(len(free)), np.eye(len(free)), -np.eye(len(free))])

    def climb(start: Array) -> tuple[float, Array]:
        def descent(z: Array) -> tuple[float, Array]:
            values = -evaluate(start + (z + probes) @ unit)
            slope = (values[1 : len(z) + 1] - values[len(z) + 1 :]) / 2e-4
            return min(values[0], 1e10), np.where(np.abs(slope) < 1e50, slope, 0)

        found = minimize(descent, np.zeros(len(free)), jac=True, method="BFGS")
        if not found.success:  # at a kink or a wall of the prior
            options = {"xatol": 1e-5, "fatol": 1e-8, "maxfev": 2000}
            options["initial_simplex"] = found.x + 1e3 * probes[: len(free) + 1]
            found = minimize(
                lambda z: -evaluate((start + z @ unit)[None])[0],
                found.x,
                method="Nelder-Mead",
                options=options,
            )
        return -found.fun, start + found.x @ unit

    starts = draws[np.argsort(-evaluate(draws))[: STARTS * (1 + 3 * bool(len(held)))]]
    height, top = max(map(climb, starts), key=lambda peak: peak[0])
    zero, wide = np.zeros(len(free)), 100 * unit  # a direction with no curvature gets this spread
    spread = covariance_root(lambda z: evaluate(top + z @ wide), zero, zero + 1e-4) @ wide
    slopes = (natural(top + 1e-6 * spread) - natural(top - 1e-6 * spread)) / 2e-6
    se = np.linalg.norm(slopes, axis=0)
    se[held] = np.nan
    return natural(top[None])[0], se, height


class ByDraws(Analysis[Simulated]):
    """An analysis whose estimates are climbed to from its posterior's draws."""

    times: Array
    method: str

    @abstractmethod
    def _log_likelihood(self, parameters: Parameters) -> Array:
        """For draws that lie in the regions."""

    def _height(self, parameters: Parameters) -> Array:
        held = [
            inside(r, parameters[name]) for name, r in self.regions.items() if name in parameters
        ]
        allowed = np.all([np.ones(count(parameters), dtype=bool), *held], axis=0)
        found = np.full(len(allowed), -np.inf)
        if allowed.any():
            found[allowed] = self._log_likelihood(subset(parameters, allowed))
        return found

    def mle(self) -> Estimate:
        labels, size = self.prior.layout.labels, 2_000_000 // len(self.times)
        point, se, height = highest(self._height, self.posterior, size)
        params, errors = pd.Series(point, labels), pd.Series(se, labels)
        return Estimate(params, errors, height, len(self.times), len(labels), self.method)

    def modes(self) -> pd.DataFrame:
        def log_joint(parameters: Parameters) -> Array:
            return self._height(parameters) + self.prior.log_density(parameters)

        posterior = self.posterior
        point, *_ = highest(log_joint, posterior, 2_000_000 // len(self.times))
        marginal = [posterior.marginal(label).mode() for label in posterior.labels]
        return pd.DataFrame({"joint": point, "marginal": marginal}, posterior.labels)
