"""The rows of a sinusoid, for the Gibbs sampler."""

import numpy as np
from scipy.special import softmax

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import vectors
from tszoo.analytic.extended.rows import TEMPER, Jumps, Rows, Table, whole
from tszoo.analytic.families.sinusoid.analysis import Cycles
from tszoo.analytic.families.sinusoid.proposal import WaveProposal
from tszoo.analytic.families.sinusoid.white import UnknownFrequency
from tszoo.analytic.gaussian.conditional import log_evidence
from tszoo.analytic.gaussian.factor import Factor
from tszoo.analytic.process import red_filter
from tszoo.analytic.process.cycles import noises


class FrequencyRows(Rows):
    dims = 1

    def __init__(self, analysis: UnknownFrequency) -> None:
        analysis.require_proper()
        self.analysis, self.blocks = analysis, analysis.prior.blocks

    def tables(self, states: Array) -> list[Table]:
        wave = self.analysis.design
        cycles = wave.waves.every(states)[:, None] * wave.t[:, None]
        angles = 2 * np.pi * (cycles - np.rint(cycles))
        ones = np.ones((*angles.shape[:2], int(wave.intercept)))
        rest = np.column_stack([*wave.others, wave.y]) + 0 * angles[..., :1]
        return whole(np.concatenate([ones, np.cos(angles), np.sin(angles), rest], axis=2))

    def log_prior(self, states: Array) -> Array:
        bounds, frequency = self.analysis.range, states[:, 0]
        held = np.clip(frequency, bounds.lower, bounds.upper)
        return np.where(held == frequency, self.analysis.log_weight(held), -np.inf)

    def named(self, states: Array, rng: np.random.Generator) -> Parameters:
        return {"frequency": states[:, 0]}

    def locate(self, parameters: Parameters) -> tuple[Array, Array | float]:
        return vectors(parameters, "frequency"), 0.0

    def jumps(self, shift: Array, visited: Array | None, rng: np.random.Generator) -> Jumps:
        wave = self.analysis
        clean = UnknownFrequency(wave.design.shifted(shift), wave.given_prior, wave.laws)

        def score(factor: Factor) -> Array:
            return TEMPER * log_evidence(factor, self.blocks[0].prior)

        centres, widths, heights = clean.search(score, 1e-3)
        edges = np.unique(np.r_[wave.range.lower, (centres - widths / 2).ravel(), wave.range.upper])
        mass = 0.05 * np.diff(edges) / np.ptp(edges)
        np.add.at(
            mass,
            np.searchsorted(edges, centres[:, 0]) - 1,
            0.95 * softmax(heights + np.log(widths[:, 0])),
        )

        def draw(size: int, rng: np.random.Generator) -> Array:
            return np.interp(rng.random((size, 1)), np.r_[0, mass.cumsum()], edges)

        def log_density(states: Array) -> Array:
            cell = np.clip(np.searchsorted(edges, states[:, 0]) - 1, 0, len(mass) - 1)
            return np.log(mass[cell] / (edges[cell + 1] - edges[cell]))

        return Jumps(draw, log_density)


class CycleRows(Rows):
    """A state is the coordinates of `States`, but for v. The rows are one-step errors."""

    def __init__(self, analysis: Cycles) -> None:
        self.analysis, self.states, self.blocks = analysis, analysis.states, analysis.prior.blocks
        (self.waves,), self.regressions = self.states.counts, analysis.target.regressions
        self.dims = self.states.unknown(self.waves) + self.states.order

    def _state(self, states: Array) -> Parameters:
        found = self.states.named(np.c_[states, np.zeros(len(states))], self.waves)
        return found | {"v": np.ones(len(states))}

    def tables(self, states: Array) -> list[Table]:
        return whole(self.regressions.tables(self._state(states), self.waves)[0])

    def _log_jacobian(self, states: Array) -> Array:
        return self.states.log_jacobian(
            np.c_[states, np.zeros(len(states))], self._state(states), self.waves
        )

    def log_prior(self, states: Array) -> Array:
        """With the determinant that whitening the rows brings."""
        sound = self.analysis.target.sound(np.c_[states, np.zeros(len(states))], self.waves)
        state, rows = (
            self._state(states := np.where(sound[:, None], states, 0)),
            self.regressions.rows,
        )
        variances = red_filter.each_series(
            noises(state), rows, np.zeros((len(states), len(rows))), len(rows)
        )
        found = self.analysis.target.log_state(state, self.waves) + self._log_jacobian(states)
        return np.where(sound, found - np.log(variances).sum(axis=1) / 2, -np.inf)

    def named(self, states: Array, rng: np.random.Generator) -> Parameters:
        variables, state = self.analysis.prior.layout.variables, self._state(states)
        return {
            name: state[name].reshape(len(states), *variables[name].shape)
            for name in state.keys() - {"v"}
        }

    def locate(self, parameters: Parameters) -> tuple[Array, Array | float]:
        states = self.states.locate(parameters, self.waves)[:, :-1]
        return states, -self._log_jacobian(states)

    def jumps(self, shift: Array, visited: Array | None, rng: np.random.Generator) -> Jumps:
        """`shift` is of the whitened rows, and so is given the noise's memory first."""
        analysis, rows = self.analysis, self.regressions.rows
        if visited is not None and self.states.order:
            noise, shift = noises(self._state(np.median(visited, axis=0)[None]))[0], shift.copy()
            red_filter.run(noise, rows, shift.reshape(-1, 1), 0)
        clean = Cycles(analysis.design.shifted(shift), self.states, analysis.given_prior)
        proposal = first = WaveProposal.of(clean.search, self.waves).without_v()
        if visited is not None:
            points, repeats = np.unique(visited, axis=0, return_counts=True)
            proposal = proposal.adapted(points, repeats / len(visited), first, rng)

        def draw(size: int, rng: np.random.Generator) -> Array:
            return proposal.transform(rng.random((size, self.dims + 2)))

        return Jumps(draw, proposal.log_density)
