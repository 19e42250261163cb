"""A Gibbs sampler for Student t noise, which is a normal whose precision has a random factor:

    e[t] given λ[t] ~ N(0, v / λ[t]),  λ[t] ~ Gamma(nu/2, nu/2)

Given the errors, each λ[t] is Gamma((nu + 1)/2, (nu + e[t]²/v)/2). Given every λ and the state,
the model is a weighted regression, whose posterior is the book's. The λ would hold nu and the
state almost still, so those take Metropolis steps with the λ integrated out.
"""

from dataclasses import replace

import numpy as np

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.extended.moves import Move, StateMoves, leap, nu_move
from tszoo.analytic.extended.rows import Table
from tszoo.analytic.extended.target import Chains, FixedRows, Target
from tszoo.analytic.posterior.simulated import RUNS

WARM_UP = (8, 8, 10)
"""Sweeps. Before each batch of them, and after the last, the proposals are tuned."""


def _typical_rows(table: Table) -> Array:
    """Weights that all but drop a row with a wild value in any column."""
    away = np.abs(table.values - np.median(table.values, axis=1, keepdims=True))
    usual = 3 * np.quantile(away, 0.8, axis=1, keepdims=True)
    ratios = np.divide(away, usual, out=np.zeros_like(away), where=usual > 0)
    return np.maximum(ratios.max(axis=2), 1) ** -4.0


class Gibbs:
    """Many short chains, side by side. Making one warms them up.

    Half of them start from least squares, and half without the wildest rows.
    """

    def __init__(self, target: Target, rng: np.random.Generator) -> None:
        self.target, rows = target, target.rows
        self.moves: list[Move] = []
        self._fixed: FixedRows | None = None
        size = RUNS >> int(np.clip(np.log2(target.n * len(target.layout.labels) / 1500), 0, 3))
        states = np.zeros((size, rows.dims))
        if rows.dims:
            states = rows.jumps(np.zeros(target.n), None, rng).draw(20 * size, rng)
            states = np.resize(states[rows.log_prior(states) > -np.inf], (size, rows.dims))
        nu = np.full(size, target.typical_nu[np.abs(target.typical_nu - 5).argmin()])
        weights = np.ones((size, target.n))
        weights[::2] = np.min([_typical_rows(table) for table in rows.tables(states[::2])], axis=0)
        with np.errstate(all="ignore"):
            self.chains, visited = self._draw_regressions(weights, states, nu, states, rng), None
            for sweeps in WARM_UP[: 2 + (rows.dims > 0 or size < RUNS)]:
                self._tune(visited, rng)
                visited = self._run(sweeps, rng)[0][:, sweeps // 3 :]
            self._tune(visited, rng)

    def draw_weights(self, rng: np.random.Generator) -> Array:
        """λ, given everything else."""
        nu, squares = self.chains.nu[:, None], self.chains.squares
        weights = rng.standard_gamma((nu + 1) / 2, squares.shape)
        return np.divide(weights, (nu + squares) / 2, out=weights)

    def _draw_regressions(
        self, weights: Array, states: Array, nu: Array, frame: Array, rng: np.random.Generator
    ) -> Chains:
        """The coefficients and v, given λ: the first of a few tries that the model allows."""
        target, todo = self.target, np.arange(len(nu))
        parts = target.regressions(tables := target.rows.tables(states), weights, self._fixed)
        beta, v = np.empty((len(nu), target.k)), np.empty((len(nu), len(parts)))
        for _ in range(30):
            for j, (part, own) in enumerate(zip(parts, target.spans)):
                beta[todo, own], v[todo, j] = part.draw(todo, rng)
            if not (todo := todo[~target.rows.allows(beta[todo])]).size:
                break
        return target.at(tables, states, target.point(beta, np.log(v), nu), frame)

    def _sweep(self, rng: np.random.Generator) -> None:
        target, old = self.target, self.chains
        chains = self._draw_regressions(self.draw_weights(rng), old.states, old.nu, old.frame, rng)
        if (refused := ~target.rows.allows(chains.beta)).any():
            chains = chains.unless(refused, old)
        height = target.height(chains) if self.moves else np.zeros(0)
        for move in self.moves:
            new, log_odds = move(chains, rng)
            reached = target.height(new)
            accepted = reached - height + log_odds > -rng.exponential(size=len(height))
            chains, height = chains.unless(accepted, new), np.where(accepted, reached, height)
        self.chains = chains

    def _run(self, sweeps: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """The states and points that are visited, by chain and sweep."""
        states, points = [], []
        for _ in range(sweeps):
            self._sweep(rng)
            states.append(self.chains.states)
            points.append(self.target.point(self.chains.beta, self.chains.log_v, self.chains.nu))
        return np.stack(states, axis=1), np.stack(points, axis=1)

    def _tune(self, visited: Array | None, rng: np.random.Generator) -> None:
        """A chain that has strayed far below the best is moved to where another is."""
        target, rows, labels = self.target, self.target.rows, len(self.target.layout.labels)
        height = np.nan_to_num(target.height(self.chains), nan=-np.inf, neginf=-np.inf)
        best, size = self.chains[height.argmax(keepdims=True)], len(height)
        if visited is not None:
            good = height >= height.max() - 20 - labels
            places = np.where(good, np.arange(size), rng.choice(np.flatnonzero(good), size))
            self.chains, visited = self.chains[places], np.concatenate(visited[good])
            if not rows.dims and target.n * labels**2 < 2e7:
                self._fixed = FixedRows(rows.tables(best.states), 1 / (1 + best.squares))
        self.moves = []
        if rows.dims:
            state = StateMoves(target, self.chains, visited, rng)
            self.chains = replace(self.chains, frame=state.frames(rows.tables(self.chains.states)))
            self.moves += [state.jump, state.step]
        if target.law:
            self.moves.append(nu_move(target, best))

    def add_leaps(self, draws: Parameters, rng: np.random.Generator) -> None:
        """For chains that lie in modes which the other steps cannot cross."""
        self.moves = [*self.moves, leap(self.target, self.target.point_of(draws), rng)]

    def draw(self, size: int, rng: np.random.Generator) -> Parameters:
        """Every chain's draws, end to end."""
        with np.errstate(all="ignore"):
            states, points = map(np.concatenate, self._run(size // len(self.chains.nu), rng))
        return self.target.parameters(states, points, rng)
