"""The posterior of a regression under independent priors, by quadrature over the variance."""

from functools import cached_property

import numpy as np
from scipy.special import gammaln

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.gaussian.factor import LOG_2PI, Factor, log_det
from tszoo.analytic.gaussian.normal_inverse_gamma import Frame, apply_each, log_normal
from tszoo.analytic.gaussian.priors import RegressionPrior
from tszoo.analytic.gaussian.variance_priors import InverseGamma
from tszoo.analytic.marginals.base import Marginal, Steps
from tszoo.analytic.marginals.mixtures import NORMAL_DF, StudentT

_DEPTH = 32.0  # the grid reaches down to exp(−_DEPTH) of the peak density
_REACH = 200.0  # but no further than this in log v, so that nothing overflows
_MOST_NODES = 4097


def faint_prior_evidence(factor: Factor, prior: RegressionPrior, noise: InverseGamma) -> Array:
    """The log evidence without quadrature, to 1e-6; NaN where the prior is too strong for that.

    With d the least-squares estimate and N = (X'X)⁻¹, both in the prior's units, the evidence
    given v is a flat prior's times the density of d under N(0, I + vN). Its log is expanded to
    the second order in v, whose moments under the inverse gamma are known.
    """
    shape, scale = noise.alpha + (factor.n - factor.k) / 2, noise.beta + factor.sse / 2
    with np.errstate(all="ignore"):  # a regime with too few rows
        spread = factor.spread
        d = np.matvec(prior.root, np.matvec(spread, factor.root[:, :-1, -1]) - prior.mean)
        pull = prior.root @ spread
        gram = pull @ pull.mT
        trace, moved = np.einsum("sii->s", gram), np.matvec(gram, d)
        first = (np.vecdot(d, moved) - trace) / 2
        second = np.einsum("sij,sij->s", gram, gram) / 4 - np.vecdot(moved, moved) / 2
        mean, squares = scale / (shape - 1), np.vecdot(d, d)
        variance = mean**2 / (shape - 2)
        series = (
            first * mean + second * (mean**2 + variance) + first**2 * variance / 2 - squares / 2
        )
        flat = noise.log_constant + gammaln(shape) - shape * np.log(scale) - factor.n / 2 * LOG_2PI
        flat += prior.log_det - log_det(factor.root[:, :-1, :-1])
        faint = (shape > 10) & ((trace * mean) ** 3 * (1 + squares) ** 3 < 1e-6)
        return np.where(faint & (squares < shape), flat + series, np.nan)


class NormalGivenVariance:
    """Given v the coefficients are normal, for each regression of a batch.

    One factorisation at a trial variance v₀ serves every v. It finds directions in which the
    data and the prior are both diagonal. If the prior has a share μ of the precision in one
    of them at v₀, then at v = r·v₀ the precision there is (1 + (r − 1)μ) / v.
    """

    def __init__(self, factor: Factor, prior: RegressionPrior) -> None:
        self.factor, self.prior = factor, prior
        self.df = np.maximum(factor.n - factor.k, 0)
        self.v0 = np.maximum(prior.noise.peak(factor.sse, self.df), 1e-250)
        sd0 = np.sqrt(self.v0)[:, None, None]
        fitted = factor.joined(sd0 * prior.pseudo_data)
        self.mean0, self.spread = fitted.coefficients, fitted.spread
        self.sse0 = (factor.residuals(self.mean0) ** 2).sum(axis=-1)
        self.log_volume = -log_det(fitted.root[:, :-1, :-1])
        self.offset = prior.log_det + self.log_volume - factor.n / 2 * LOG_2PI

        pull = sd0 * (prior.root @ self.spread)
        miss = sd0 * (prior.root @ (self.mean0 - prior.mean)[..., None])
        left, singular, right = np.linalg.svd(pull)
        self.share, self.miss = np.minimum(singular**2, 1), (left.mT @ miss)[..., 0]
        self.spread = self.spread @ right.mT

    def _log_joint(self, which: Array | tuple[slice, None], log_v: Array) -> Array:
        """log p(y, log v). `which` picks a regression for each value."""
        v = np.exp(log_v)
        r = v / self.v0[which]
        squares, volume = self.sse0[which] + np.zeros_like(v), np.zeros_like(v)
        for share, miss in zip(self.share.T, self.miss.T):
            extra = (r - 1) * share[which]
            precision = np.maximum(1 + extra, r * share[which])  # equal unless r − 1 is rounded
            squares += miss[which] ** 2 * ((r + extra) / precision)
            volume += np.log(precision)
        squares = np.maximum(squares, self.factor.sse[which])  # true anyway, but for rounding
        power = (self.factor.n - self.factor.k)[which]
        likelihood = self.offset[which] - (power * log_v + volume + squares / v) / 2
        return likelihood + self.prior.noise.log_density(log_v)

    def _given(self, which: Array, v: Array) -> tuple[Array, Array]:
        """The mean and variance of the coefficients along each direction, given v."""
        r, share = (v / self.v0[which])[:, None], self.share[which]
        precision = 1 - share + r * share
        return (1 - r) * np.sqrt(share) * self.miss[which] / precision, v[:, None] / precision

    def _bracket(self) -> tuple[Array, Array]:
        """Bounds on log v around every mode: a prior at odds with the data can make two."""
        noise, everyone = self.prior.noise, np.arange(len(self.v0))
        lowest = noise.peak(self.factor.sse, self.factor.n)
        # The residuals grow with v, up to those at the prior mean, so this falls to the top mode.
        sse = (self.factor.residuals(self.prior.mean) ** 2).sum(axis=-1)
        for _ in range(3):
            move, _ = self._given(everyone, np.maximum(noise.peak(sse, self.df), self.v0))
            change = (1 - self.share) * move**2 - 2 * np.sqrt(self.share) * self.miss * move
            sse = np.clip(self.sse0 + change.sum(axis=-1), self.factor.sse, sse)
        highest = np.maximum(noise.peak(sse, self.df), self.v0)
        depth = (_DEPTH + 4) / (self.df / 2 + min(noise.tail, 1))
        below = np.minimum(np.sqrt(2 * depth), np.log(2 + 2 * depth))
        lower = np.log(np.clip(lowest, self.v0 * 1e-6, self.v0)) - below
        return lower, np.log(highest) + np.sqrt(2 * depth) + 0.7 * depth

    @cached_property
    def _grid(self) -> tuple[Array, Array, Array]:
        """Even nodes in log v, their weights, and the log evidence, by the trapezoid rule."""
        lower, upper = self._bracket()
        floor, ceiling = np.log(self.v0) - _REACH / 2, np.log(self.v0) + _REACH
        widest = ((np.minimum(upper, ceiling) - lower) * np.sqrt(self.factor.n / 2 + 1)).max()
        nodes = int(np.clip(2 * (0.7 * widest // 2) + 1, 33, _MOST_NODES))
        for _ in range(60):
            lower, upper = np.maximum(lower, floor), np.minimum(upper, ceiling)
            step = (upper - lower) / (nodes - 1)
            grid = lower[:, None] + step[:, None] * np.arange(nodes)
            with np.errstate(over="ignore"):
                log_joint = self._log_joint(np.s_[:, None], grid)
            top = log_joint.max(axis=1)
            weights = np.exp(log_joint - top[:, None])
            total = weights.sum(axis=1)
            inside = weights > np.exp(-_DEPTH)
            first, last = inside.argmax(axis=1), nodes - 1 - inside[:, ::-1].argmax(axis=1)
            short_below, short_above = (
                inside[:, 0] & (lower > floor),
                inside[:, -1] & (upper < ceiling),
            )
            unsettled = np.abs(2 * weights[:, ::2].sum(axis=1) / total - 1) > 1e-4
            loose = short_below | short_above | (unsettled & (last - first < nodes // 2))
            if loose.any():
                first = np.where(short_below, -nodes // 2, np.maximum(first - 1, 0))
                last = np.where(short_above, 3 * nodes // 2, np.minimum(last + 1, nodes - 1))
                lower, upper = lower + step * first, lower + step * last
            elif unsettled.any() and 2 * nodes - 1 <= _MOST_NODES:
                nodes = 2 * nodes - 1
            else:
                break
        beyond = weights[:, -1] * np.maximum(1 / self.tail - step / 2, 0)  # a power law's tail
        return grid, weights / total[:, None], top + np.log(total * step + beyond)

    @property
    def tail(self) -> Array:
        """v has the moments below this order."""
        return self.factor.n / 2 + self.prior.noise.tail

    @property
    def log_evidence(self) -> Array:
        return self._grid[2]

    def coefficient(self, j: int, weights: Array) -> Marginal:
        mass = weights[:, None] * self._grid[1]
        which, node = np.nonzero(mass > 1e-13 * mass.max())
        move, variance = self._given(which, np.exp(self._grid[0][which, node]))
        spread, mass = self.spread[which, j], mass[which, node]
        loc = self.mean0[which, j] + (spread * move).sum(axis=-1)
        scale = np.sqrt((spread**2 * variance).sum(axis=-1))
        return StudentT(mass / mass.sum(), np.full(len(mass), NORMAL_DF), loc, scale)

    def variance(self, weights: Array) -> Marginal:
        grid = self._grid[0]
        budget = np.clip(256 * len(weights), 2**14, 2**19) * weights**0.5 / (weights**0.5).sum()
        cells = np.maximum(budget * grid.shape[1] / 33, grid.shape[1]).astype(int)
        cells = np.minimum(cells, np.maximum(4 * budget, grid.shape[1]).astype(int))
        which = np.repeat(np.arange(len(cells)), cells)
        place = np.arange(len(which)) - (cells.cumsum() - cells)[which]
        step = ((grid[:, -1] - grid[:, 0]) / cells)[which]
        start = grid[which, 0]
        log_density = (
            self._log_joint(which, start + step * (place + 0.5)) - self.log_evidence[which]
        )
        mass = weights[which] * step * np.exp(log_density)
        edges = np.exp(start + step * place), np.exp(start + step * (place + 1))
        marginal = Steps(mass, *edges, smooth=True)

        mass, unit = weights[:, None] * self._grid[1], float(self.v0[weights.argmax()])
        v, tail = np.exp(grid) / unit, self.tail.min()
        mean = float((mass * v).sum()) if tail > 1 else np.inf
        variance = float((mass * (v - mean) ** 2).sum()) if tail > 2 else np.inf
        marginal.moments = mean * unit, variance * unit * unit
        return marginal

    def draw(self, which: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """log v by rejection under steps laid over the grid, and then β given v."""
        grid, weights, _ = self._grid
        step, cells = grid[:, 1] - grid[:, 0], grid.shape[1] - 1
        roof = 1.25 * np.maximum(weights[:, 1:], weights[:, :-1])
        ladder = (roof / roof.sum(axis=1, keepdims=True)).cumsum()
        log_v, todo = np.empty(len(which)), np.arange(len(which))
        while todo.size:
            at = which[todo]
            cell = np.searchsorted(ladder, at + rng.random(len(at))) - at * cells
            cell = np.clip(cell, 0, cells - 1)
            log_v[todo] = grid[at, cell] + step[at] * rng.random(len(at))
            height = np.exp(self._log_joint(at, log_v[todo]) - self.log_evidence[at]) * step[at]
            todo = todo[rng.random(len(at)) * roof[at, cell] > height]
        v = np.exp(log_v)
        move, variance = self._given(which, v)
        z = move + np.sqrt(variance) * rng.standard_normal(move.shape)
        return self.mean0[which] + apply_each(self.spread, which, z), v

    def log_density(self, beta: Array, v: Array) -> Array:
        """Of what `draw` draws, at one point for each regression."""
        which = np.arange(len(self.v0))
        move, variance = self._given(which, v)
        offset = beta - self.mean0 - np.matvec(self.spread, move)
        of_v = self._log_joint(which, np.log(v)) - self.log_evidence - np.log(v)
        return of_v + log_normal(self.spread, offset, variance)

    def joint_mode(self) -> tuple[Array, Array]:
        everyone, grid = np.arange(len(self.v0)), self._grid[0]
        for _ in range(9):
            which = np.repeat(everyone, grid.shape[1])
            log_v = grid.ravel()
            peak = -np.log(self._given(which, np.exp(log_v))[1]).sum(axis=-1) / 2  # β's, given v
            height = (self._log_joint(which, log_v) - log_v + peak).reshape(grid.shape)
            best = grid[everyone, height.argmax(axis=1)]
            grid = best[:, None] + (grid[:, 1:2] - grid[:, :1]) * np.linspace(-1, 1, 17)
        move, _ = self._given(everyone, np.exp(best))
        return self.mean0 + apply_each(self.spread, everyone, move), np.exp(best)

    def frame(self) -> Frame:
        grid, weights, _ = self._grid
        everyone, log_v = np.arange(len(grid)), (weights * grid).sum(axis=1)
        log_v_sd = np.sqrt((weights * (grid - log_v[:, None]) ** 2).sum(axis=1))
        move, variance = self._given(everyone, np.exp(log_v))
        from_data = (1 - self.share) * variance / np.exp(log_v)[:, None]
        return Frame(
            self.mean0 + apply_each(self.spread, everyone, move),
            self.spread * np.sqrt(variance)[:, None, :],
            log_v,
            log_v_sd,
            from_data.sum(axis=1) / max(self.factor.k, 1),
            self.log_volume + np.log(variance).sum(axis=1) / 2,
        )
