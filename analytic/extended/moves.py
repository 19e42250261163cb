"""Metropolis proposals, with the rows' precision factors integrated out.

A move gives the chains that it proposes, and the log of the proposals' ratio and of any Jacobian.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.extended.rows import Table
from tszoo.analytic.extended.target import Chains, Target
from tszoo.analytic.posterior.proposal import Proposal

type Move = Callable[[Chains, np.random.Generator], tuple[Chains, Array]]


def _with_nu(chains: Chains, nu: Array) -> Chains:
    """The data leave √v·(1 + 1/nu) nearly independent of nu, so that is held still."""
    growth = (((1 + 1 / chains.nu) / (1 + 1 / nu)) ** 2)[:, None]
    log_v = chains.log_v + np.log(growth)
    return replace(chains, nu=nu, log_v=log_v, squares=chains.squares / growth)


def nu_move(target: Target, one: Chains) -> Move:
    """log nu from a t(4) that is fitted, on a grid, to its posterior given one chain."""
    typical = target.typical_nu
    lower, upper = np.log([typical[typical > 0].min() / 2, 2 * typical.max()])
    for _ in range(3):
        grid = np.linspace(lower, upper, 24)
        heights = target.height(_with_nu(one[np.zeros(len(grid), int)], np.exp(grid)))
        weights = softmax(np.nan_to_num(heights, nan=-1e300, neginf=-1e300))
        centre, step = weights @ grid, grid[1] - grid[0]
        sd = np.sqrt(weights @ (grid - centre) ** 2 + step**2 / 12)
        if sd > step:
            break
        lower, upper = centre - 2 * step - 3 * sd, centre + 2 * step + 3 * sd

    def move(chains: Chains, rng: np.random.Generator) -> tuple[Chains, Array]:
        old, new = (np.log(chains.nu) - centre) / (1.1 * sd), rng.standard_t(4, len(chains.nu))
        odds = 2.5 * (np.log1p(new**2 / 4) - np.log1p(old**2 / 4))
        return _with_nu(chains, np.exp(centre + 1.1 * sd * new)), odds

    return move


def leap(target: Target, points: Array, rng: np.random.Generator) -> Move:
    """All but the state at once, between any modes that some points have visited."""
    origin = points.mean(axis=0)
    unit = np.linalg.qr(points - origin, mode="r").T / len(points) ** 0.5

    def standard(points: Array) -> Array:
        return np.linalg.solve(unit, (points - origin).T).T

    proposal = Proposal.through(standard(points), rng)

    def move(chains: Chains, rng: np.random.Generator) -> tuple[Chains, Array]:
        old = standard(target.point(chains.beta, chains.log_v, chains.nu))
        new, tables = proposal.draw(len(old), rng), target.rows.tables(chains.states)
        odds = proposal.log_density(old) - proposal.log_density(new)
        return target.at(tables, chains.states, origin + new @ unit.T, chains.frame), odds

    return move


class StateMoves:
    """Each state has a *frame*, [spread | centre], that roughly standardises the coefficients and
    log v. They keep their place in it when the state moves, and so follow the state.

    Frames are Gaussian posteriors, of a y whose outliers have been shrunk.
    """

    def __init__(
        self, target: Target, chains: Chains, visited: Array | None, rng: np.random.Generator
    ) -> None:
        self.target, tables = target, target.rows.tables(chains.states)
        errors = sum(target.errors(t, chains.beta[:, own]) for t, own in zip(tables, target.spans))
        # One Newton step of the t likelihood is least squares on errors shrunk like this.
        nu = chains.nu[:, None]
        self.shift = np.median(errors * ((nu + 3) / (nu + chains.squares) - 1), axis=0)
        self.jumps = target.rows.jumps(self.shift, visited, rng)
        self.visited = chains.states if visited is None else visited

    def frames(self, tables: list[Table]) -> Array:
        target, size = self.target, len(tables[0].values)
        width = target.k + len(tables)
        frames, clean = np.zeros((size, width, width + 1)), []
        for values, member in tables:
            clean.append(Table(values.copy(), member))
            clean[-1].values[..., -1] += self.shift * member
        for j, part in enumerate(target.regressions(clean, np.ones((size, target.n)))):
            frame, own, v = part.frame(), target.spans[j], target.k + j
            frames[:, own, own], frames[:, own, -1] = frame.spread, frame.centre
            frames[:, v, v], frames[:, v, -1] = frame.log_v_sd, frame.log_v
        return frames

    def _to(self, chains: Chains, states: Array) -> tuple[Chains, Array]:
        target = self.target
        states = np.where((target.rows.log_prior(states) > -np.inf)[:, None], states, chains.states)
        tables = target.rows.tables(states)
        old, new = chains.frame, self.frames(tables)
        point, width = target.point(chains.beta, chains.log_v, chains.nu), new.shape[1]
        z = np.linalg.solve(old[..., :-1], point[:, :width, None] - old[..., -1:])
        point[:, :width] = (new[..., -1:] + new[..., :-1] @ z)[..., 0]
        jacobian = np.linalg.slogdet(new[..., :-1])[1] - np.linalg.slogdet(old[..., :-1])[1]
        return target.at(tables, states, point, new), jacobian

    def jump(self, chains: Chains, rng: np.random.Generator) -> tuple[Chains, Array]:
        """To anywhere."""
        states = self.jumps.draw(len(chains.nu), rng)
        odds = self.jumps.log_density(chains.states) - self.jumps.log_density(states)
        new, jacobian = self._to(chains, states)
        return new, odds + jacobian

    def step(self, chains: Chains, rng: np.random.Generator) -> tuple[Chains, Array]:
        """By a part of the difference between two states that were visited."""
        size = len(chains.nu)
        first, second = self.visited[rng.integers(len(self.visited), size=(2, size))]
        steps = (first - second) * 10 ** rng.uniform(-1, 0, (size, 1))
        return self._to(chains, self.target.rows.nudged(chains.states, steps, rng))
