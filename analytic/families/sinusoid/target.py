"""The posterior of the state, with the coefficients integrated out."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tszoo.analytic.batches import in_batches
from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.families.sinusoid.regression import Normals, Regressions
from tszoo.analytic.families.sinusoid.states import States
from tszoo.analytic.gaussian.conditional import batch_size
from tszoo.analytic.gaussian.priors import RegressionPrior

FAR = 16
"""Beyond this coordinate of the noise's memory, a root is 1 to rounding error."""


class Evaluated(NamedTuple):
    """At some `rows` of coordinates u: the regressions, log p(state) and log p(y, u)."""

    rows: Array
    normals: Normals
    log_prior: Array
    log_joint: Array


class Target:
    """Under a flat prior on the waves, it leaves out any frequency that is `collinear`."""

    def __init__(
        self,
        regressions: Regressions,
        states: States,
        prior: RegressionPrior,
        collinear: Callable[[Array], Array] | None = None,
    ) -> None:
        self.regressions, self.states, self.prior = regressions, states, prior
        self.design, self.collinear = regressions.design, collinear
        self.batch = int(min(batch_size(len(prior.mean)) // 2, 8 + 1e7 // (regressions.work + 1)))
        self._middle = np.log(states.timescale or 1)
        design, root = self.design, prior.root if len(prior.root) else 0 * self.design.units[1:, 1:]
        self._waves = np.setdiff1d(np.arange(len(root)), design.rest)
        self._root, self._vague = root, 0.1 * np.sqrt(len(design.y) / design.basis.sse)

    def amplitude(self, v: float) -> float:
        """The prior sd of a wave's coefficient. A flat prior is taken to have a large one."""
        at = self.design.cosines[0]
        if not (root := abs(self._root[at, at])):
            return float(1 / self._vague)
        return float(np.sqrt(v if self.prior.scaled else 1) / root)

    def given(self, state: Parameters, waves: int) -> Normals:
        """Where a flat prior meets a wave that is not in use, the large sd stands in for it."""
        prior, spare = self.prior, self._spare(waves)
        if not spare.size:
            return self.regressions(state, waves, prior)
        root = self._root.copy()
        root[spare, spare] = self._vague
        found = self.regressions(state, waves, replace(prior, root=root, scaled=False))
        return found._replace(rest=found.rest + len(spare) * np.log(self._vague**2 / (2 * np.pi)))

    def _spare(self, waves: int) -> Array:
        own = self.design.waves
        used = self.design.places(waves * (len(own.known) or own.harmonics))[1]
        return np.setdiff1d(self._waves[self._root.diagonal()[self._waves] == 0], used)

    def log_prior(self, state: Parameters, waves: int) -> Array:
        log_v = np.log(state["v"])
        return self.log_state(state, waves) + self.prior.noise.log_density(log_v) - log_v

    def log_state(self, state: Parameters, waves: int) -> Array:
        """The prior of all but v."""
        found = self.states.log_prior(state, waves)
        if self.collinear and waves:
            found[self.collinear(state["frequency"][:, 0])] = -np.inf
        return found

    def sound(self, u: Array, waves: int) -> Array:
        memory = u[:, self.states.unknown(waves) : -1]
        return np.isfinite(u).all(axis=1) & (np.abs(memory - self._middle) < FAR).all(axis=1)

    def over(self, u: Array, waves: int, of: Callable[[Evaluated], Array]) -> Array:
        """A function of each row of coordinates: −∞ where it fails."""
        sound = self.sound(u, waves)
        u = np.where(sound[:, None], u, u[sound.argmax()] if sound.any() else 0)

        def evaluate(rows: Array) -> Array:
            with np.errstate(all="ignore"):
                state = self.states.named(u[rows], waves)
                normals, prior = self.given(state, waves), self.log_prior(state, waves)
                of_u = prior + self.states.log_jacobian(u[rows], state, waves)
                return of(Evaluated(rows, normals, prior, of_u + normals.log_integral))

        found = in_batches(evaluate, np.arange(len(u)), self.batch).T
        return np.where(sound & np.isfinite(found), found, -np.inf).T

    def log_joint(self, u: Array, waves: int) -> Array:
        """log p(y, u), given the number of waves."""
        return self.over(u, waves, lambda each: each.log_joint)
