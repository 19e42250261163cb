"""Adaptive midpoint quadrature in one or two dimensions, and the posterior that rests on it."""

from abc import abstractmethod
from collections.abc import Callable
from itertools import product

import numpy as np

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import count, vectors
from tszoo.analytic.posterior.mixture import Mixture

_MOST_SPLITS_A_ROUND = 2**14
_MOST_SPLITS = 2**17
_NEGLIGIBLE = -40.0


def refine(
    evaluate: Callable[[Array], Array],
    box: Array,
    cells: int,
    tolerance: float,
    hidden: Callable[[Array, Array], Array] | None = None,
) -> tuple[Array, Array, Array]:
    """`refine_cells` for a box, from `cells` a side."""
    dims, size = len(box), (box[:, 1] - box[:, 0]) / cells
    places = np.indices([cells] * dims).reshape(dims, -1).T
    centres, widths = box[:, 0] + size * (places + 0.5), np.tile(size, (len(places), 1))
    return refine_cells(evaluate, centres, widths, tolerance, hidden)


def refine_cells(
    evaluate: Callable[[Array], Array],
    centres: Array,
    widths: Array,
    tolerance: float,
    hidden: Callable[[Array, Array], Array] | None = None,
) -> tuple[Array, Array, Array]:
    """Centres, widths and log densities of cells that resolve a density, from a square mesh.

    It halves each cell whose share of the mass, times the squared variation of the log density
    across it, is above `tolerance`. `evaluate` gives the log density in its first column. `hidden`
    bounds, from all its columns and the cells' widths, how far a peak inside a cell could rise
    above the centre.
    """
    found, dims = evaluate(centres), centres.shape[1]
    mesh = found[:, 0].reshape([round(len(centres) ** (1 / dims))] * dims)
    rough = np.zeros_like(mesh)
    for axis in range(dims):
        along, jumps = (
            np.moveaxis(rough, axis, 0),
            np.abs(np.diff(np.moveaxis(mesh, axis, 0), axis=0)),
        )
        along[1:] = np.maximum(along[1:], jumps)
        along[:-1] = np.maximum(along[:-1], jumps)
    rough = rough.ravel()
    corners, splits = np.array(list(product([-0.25, 0.25], repeat=dims))), 0
    # Among very many cells the errors average out, and only the few worst are worth the time.
    vast = len(centres) > 2 * _MOST_SPLITS
    most, a_round = (limit // (4 if vast else 1) for limit in (_MOST_SPLITS, _MOST_SPLITS_A_ROUND))
    settled, log_settled = (centres[:0], widths[:0], found[:0, 0]), -np.inf
    while True:
        log_mass = found[:, 0] + np.log(widths).sum(axis=1)
        top = max(log_mass.max(), log_settled)
        log_total = top + np.log(np.exp(log_mass - top).sum() + np.exp(log_settled - top))
        log_mass -= log_total
        rise = 2 * rough if hidden is None else np.maximum(2 * rough, hidden(found, widths))
        error = log_mass + rise + 2 * np.log(np.clip(rise / 2, 1e-9, 1))
        if vast and not splits:  # set aside those that get no turn
            turn = error >= np.partition(error, -most)[-most]
            turn[found[:, 0].argmax()] = True
            rest = ~turn & (log_mass + rise > _NEGLIGIBLE)
            settled = centres[rest], widths[rest], found[rest, 0]
            log_settled = log_total + np.log(np.exp(log_mass[rest]).sum() + 1e-300)
            each = centres, widths, found, rough, log_mass, rise, error
            centres, widths, found, rough, log_mass, rise, error = (own[turn] for own in each)
        divisible = (widths > 64 * np.spacing(np.abs(centres))).all(axis=1)
        chosen = np.flatnonzero((error > np.log(tolerance)) & divisible)
        if not chosen.size or splits > most:
            centres, widths, values = map(
                np.concatenate, zip(settled, (centres, widths, found[:, 0]))
            )
            order = np.lexsort(centres.T[::-1])
            return centres[order], widths[order], values[order]
        if len(chosen) > a_round:
            chosen = chosen[np.argpartition(-error[chosen], a_round)[:a_round]]
        splits += len(chosen)
        children = (centres[chosen, None] + widths[chosen, None] * corners).reshape(-1, dims)
        new = evaluate(children)
        family = np.column_stack([new[:, 0].reshape(len(chosen), -1), found[chosen, 0]])
        stay = log_mass + rise > _NEGLIGIBLE
        stay[chosen] = False
        centres, found = np.vstack([centres[stay], children]), np.vstack([found[stay], new])
        widths = np.vstack([widths[stay], np.repeat(widths[chosen] / 2, len(corners), axis=0)])
        rough = np.r_[rough[stay], np.repeat(np.ptp(family, axis=1), len(corners))]


class GridPosterior(Mixture):
    """A posterior whose state is continuous, held as the cells of a quadrature grid."""

    widths: Array

    @abstractmethod
    def _named(self, states: Array) -> Parameters:
        """The parameters that the states stand for."""

    @abstractmethod
    def _log_joint(self, states: Array) -> Array:
        """log p(y, state), the function that the grid integrates."""

    def _lay(self, centres: Array, widths: Array, log_density: Array) -> None:
        self.widths = widths[self._weigh(centres, log_density + np.log(widths).sum(axis=1))]

    def _draw_states(
        self, chosen: Array, rng: np.random.Generator
    ) -> tuple[Array, Array, Parameters]:
        centres, half = self.states[chosen], self.widths[chosen] / 2
        states = self._draw_within(centres - half, centres + half, rng)
        return states, np.arange(len(chosen)), self._named(states)

    def _draw_within(self, lower: Array, upper: Array, rng: np.random.Generator) -> Array:
        return rng.uniform(lower, upper)

    def _centres(self, components: Array) -> tuple[Parameters, Array]:
        return self._named(self.states[components]), np.log(self.widths[components]).sum(axis=1)

    def log_state_density(self, parameters: Parameters) -> Array:
        """A cell's weight gives the density at its centre, and `_log_joint` the way from there."""
        states, density = self.locate(parameters), np.full(count(parameters), -np.inf)
        reach = self.widths / 2 + 4 * np.spacing(np.abs(self.states))
        cells = [np.flatnonzero((abs(self.states - at) <= reach).all(axis=1))[:1] for at in states]
        if not (held := np.array([cell.size > 0 for cell in cells])).any():
            return density
        states, cell = states[held], np.concatenate(cells)
        density[held] = np.log(self.weights[cell]) - self._centres(cell)[1]
        density[held] += self._log_joint(states) - self._log_joint(self.states[cell])

        def values(at: Array) -> Array:
            return vectors(named := self._named(at), *named)

        steps = 1e-6 * np.eye(states.shape[1])
        slopes = np.dstack([values(states + step) - values(states - step) for step in steps]) / 2e-6
        density[held] -= np.linalg.slogdet(slopes)[1]
        return density
