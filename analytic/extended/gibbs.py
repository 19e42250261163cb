"""A Gibbs sampler for Student t noise, which is a normal whose precision has a random factor:

    e[t] given λ[t] ~ N(0, v / λ[t]),  λ[t] ~ Gamma(nu/2, nu/2)

Given the errors, each λ[t] is Gamma((nu + 1)/2, (nu + e[t]²/v)/2). Given every λ and the state,
the model is a weighted regression, whose posterior is the book's. The λ would hold nu and the
state almost still, so those take Metropolis steps with the λ integrated out.
"""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import Layout, count
from tszoo.analytic.extended.rows import Jumps, Rows, Table
from tszoo.analytic.gaussian.conditional import Conditional, condition
from tszoo.analytic.gaussian.factor import Factor
from tszoo.analytic.gaussian.laws import Law
from tszoo.analytic.posterior.proposal import Proposal
from tszoo.analytic.posterior.simulated import RUNS
from tszoo.analytic.process.noise import log_t_constant

WARM_UP = (8, 8, 10)
"""Sweeps. Before each batch of them, and after the last, the proposals are tuned."""


@dataclass(frozen=True)
class Chains:
    """A row for each chain. The blocks' coefficients lie side by side."""

    states: Array
    beta: Array
    log_v: Array
    nu: Array
    squares: Array
    """Of each row's error, over its v."""
    sizes: Array
    """The rows in each block."""

    def __getitem__(self, which: Array) -> Self:
        return type(self)(*(getattr(self, field.name)[which] for field in fields(self)))

    def unless(self, moves: Array, other: Self) -> Self:
        pairs = ((getattr(self, f.name), getattr(other, f.name)) for f in fields(self))
        return type(self)(*(a if a is b else np.where(moves, b.T, a.T).T for a, b in pairs))

    @property
    def log_likelihood(self) -> Array:
        kernel = np.log1p(self.squares / self.nu[:, None]).sum(axis=1) * (self.nu + 1)
        scales = np.vecdot(self.sizes, self.log_v)
        return self.squares.shape[1] * log_t_constant(self.nu) - (kernel + scales) / 2


def _factor(table: Table, weights: Array) -> Factor:
    rows = (table.values.mT * np.sqrt(weights)[:, None]).mT  # each column is contiguous
    if (short := rows.shape[2] - rows.shape[1]) > 0:
        rows = np.pad(rows, [(0, 0), (0, short), (0, 0)])
    return Factor(np.linalg.qr(rows, mode="r"), np.resize(table.member.sum(axis=1), len(rows)))


class FixedRows:
    """Rows that no state changes. Their weighted cross-products are then one matrix product.

    They are formed in a basis that is orthonormal under some `usual` weights.
    """

    def __init__(self, tables: list[Table], usual: Array) -> None:
        self.bases = [_factor(table, usual)[0].as_basis(False) for table in tables]
        whitened = (basis.whiten(table.values[0]) for basis, table in zip(self.bases, tables))
        self.products = [(a[:, :, None] * a[:, None]).reshape(len(a), -1) for a in whitened]

    def __call__(self, weights: Array) -> list[Factor]:
        return [
            basis.from_gram(
                (weights @ products).reshape(-1, *basis.root.shape), np.full(len(weights), basis.n)
            )
            for basis, products in zip(self.bases, self.products)
        ]


def _typical_rows(table: Table) -> Array:
    """Weights that all but drop a row with a wild value in any column."""
    away = np.abs(table.values - np.median(table.values, axis=1, keepdims=True))
    usual = 3 * np.quantile(away, 0.8, axis=1, keepdims=True)
    ratios = np.divide(away, usual, out=np.zeros_like(away), where=usual > 0)
    return np.maximum(ratios.max(axis=2), 1) ** -4.0


class Gibbs:
    """Many short chains, side by side. `nu` is its prior, or its value."""

    chains: Chains
    _height: Array | None
    """The chains' log target, if it has been worked out since they last moved."""
    _frame: list[Array]
    _jumps: Jumps

    def __init__(self, rows: Rows, layout: Layout, nu: Law | float, n: int) -> None:
        self.rows, self.layout, self.n = rows, layout, n
        self.law = nu if isinstance(nu, Law) else None
        self._typical_nu = nu.typical() if isinstance(nu, Law) else np.array([nu])
        stops = np.cumsum([len(block.coefficients) for block in rows.blocks])
        self._spans = [np.s_[a:b] for a, b in zip(np.r_[0, stops], stops)]
        self._leaps: Proposal | None = None
        self._fixed: FixedRows | None = None

    def _at(
        self, tables: list[Table], states: Array, beta: Array, log_v: Array, nu: Array
    ) -> Chains:
        squares = np.zeros((len(beta), self.n))
        for table, own, each in zip(tables, self._spans, log_v.T):
            weights = (
                np.column_stack([-beta[:, own], np.ones(len(beta))]) * np.exp(-each / 2)[:, None]
            )
            squares += (weights[:, None] @ table.values.mT)[:, 0] ** 2
        sizes = np.column_stack([np.resize(t.member.sum(axis=1), len(beta)) for t in tables])
        return Chains(states, beta, log_v, nu, squares, sizes)

    def _log_target(self, chains: Chains) -> Array:
        """Over the state, the coefficients, log v and log nu."""
        total = chains.log_likelihood + self.rows.log_prior(chains.states)
        for block, own, log_v in zip(self.rows.blocks, self._spans, chains.log_v.T):
            total += block.prior.log_density(chains.beta[:, own], np.exp(log_v)) + log_v
        if self.law:
            total += self.law.log_density(chains.nu) + np.log(chains.nu)
        return np.where(self.rows.allows(chains.beta), total, -np.inf)

    def _try(self, new: Chains, correction: Array, rng: np.random.Generator) -> Array:
        """A Metropolis step. `correction` is the log of the proposals' ratio and any Jacobian."""
        self._height = self._log_target(self.chains) if self._height is None else self._height
        height = self._log_target(new)
        moves = height - self._height + correction > -rng.exponential(size=len(height))
        self.chains, self._height = (
            self.chains.unless(moves, new),
            np.where(moves, height, self._height),
        )
        return moves

    def regressions(self, tables: list[Table], weights: Array) -> list[Conditional]:
        factors = self._fixed(weights) if self._fixed else [_factor(t, weights) for t in tables]
        return [condition(factor, block.prior) for factor, block in zip(factors, self.rows.blocks)]

    def _draw_regressions(
        self, weights: Array, states: Array, nu: Array, rng: np.random.Generator
    ) -> Chains:
        """The first of a few tries that the model allows, or else the last."""
        tables = self.rows.tables(states)
        parts, everyone = self.regressions(tables, weights), np.arange(len(weights))
        beta, v = (
            np.empty((len(weights), self._spans[-1].stop)),
            np.empty((len(weights), len(parts))),
        )
        todo = everyone
        for _ in range(30):
            for j, (part, own) in enumerate(zip(parts, self._spans)):
                beta[todo, own], v[todo, j] = part.draw(todo, rng)
            if not (todo := todo[~self.rows.allows(beta[todo])]).size:
                break
        return self._at(tables, states, beta, np.log(v), nu)

    def draw_weights(self, rng: np.random.Generator) -> Array:
        nu, squares = self.chains.nu[:, None], self.chains.squares
        weights = rng.standard_gamma((nu + 1) / 2, squares.shape)
        return np.divide(weights, (nu + squares) / 2, out=weights)

    def _with_nu(self, chains: Chains, nu: Array) -> Chains:
        """The data leave √v·(1 + 1/nu) nearly independent of nu, so that is held still."""
        growth = (((1 + 1 / chains.nu) / (1 + 1 / nu)) ** 2)[:, None]
        return replace(
            chains, nu=nu, log_v=chains.log_v + np.log(growth), squares=chains.squares / growth
        )

    def _frames(self, tables: list[Table]) -> list[Array]:
        """Roughly the centre and spread of the coefficients and log v under each chain's state."""
        size = len(self.chains.nu)
        width = self._spans[-1].stop + len(tables)
        centre, spread = np.zeros((size, width)), np.zeros((size, width, width))
        clean = [Table(t.values.copy(), t.member) for t in tables]
        for table in clean:
            table.values[..., -1] += self._shift * table.member
        for j, part in enumerate(self.regressions(clean, np.ones((size, self.n)))):
            frame, own, at = part.frame(), self._spans[j], j - len(tables)
            centre[:, own], spread[:, own, own] = frame.centre, frame.spread
            centre[:, at], spread[:, at, at] = frame.log_v, frame.log_v_sd
        return [centre, spread]

    def _move_state(self, states: Array, correction: Array, rng: np.random.Generator) -> None:
        """The other parameters keep their place in the state's frame, and so follow it."""
        old, k = self.chains, self._spans[-1].stop
        states = np.where((self.rows.log_prior(states) > -np.inf)[:, None], states, old.states)
        tables = self.rows.tables(states)
        (centre, spread), frame = self._frame, self._frames(tables)
        z = np.linalg.solve(spread, (np.hstack([old.beta, old.log_v]) - centre)[..., None])[..., 0]
        point = frame[0] + np.matvec(frame[1], z)
        jacobian = np.linalg.slogdet(frame[1])[1] - np.linalg.slogdet(spread)[1]
        new = self._at(tables, states, point[:, :k], point[:, k:], old.nu)
        moves = self._try(new, correction + jacobian, rng)
        self._frame = [np.where(moves, b.T, a.T).T for a, b in zip(self._frame, frame)]

    def _point(self, chains: Chains) -> Array:
        return np.column_stack([chains.beta, chains.log_v, *[np.log(chains.nu)] * bool(self.law)])

    def _leap(self, proposal: Proposal, rng: np.random.Generator) -> None:
        """All but the state at once, between modes that the other steps cannot cross."""
        old, k = self.chains, self._spans[-1].stop
        z = proposal.draw(len(old.nu), rng)
        point = self._origin + z @ self._unit.T
        nu = np.exp(point[:, -1]) if self.law else old.nu
        log_v = point[:, k : k + len(self._spans)]
        new = self._at(self.rows.tables(old.states), old.states, point[:, :k], log_v, nu)
        before = np.linalg.solve(self._unit, (self._point(old) - self._origin).T).T
        self._try(new, proposal.log_density(before) - proposal.log_density(z), rng)

    def _sweep(self, rng: np.random.Generator) -> None:
        self._height = None
        size, weights = len(self.chains.nu), self.draw_weights(rng)
        new = self._draw_regressions(weights, self.chains.states, self.chains.nu, rng)
        stay = ~self.rows.allows(new.beta)
        self.chains = new.unless(stay, self.chains) if stay.any() else new
        if self.rows.dims:
            states = self._jumps.draw(size, rng)
            odds = self._jumps.log_density(self.chains.states) - self._jumps.log_density(states)
            self._move_state(states, odds, rng)
            first, second = self._visited[rng.integers(len(self._visited), size=(2, size))]
            steps = (first - second) * 10 ** rng.uniform(-1, 0, (size, 1))
            self._move_state(self.rows.nudged(self.chains.states, steps, rng), np.zeros(size), rng)
        if self.law:
            centre, sd = self._nu_proposal
            z = np.array([(np.log(self.chains.nu) - centre) / sd, rng.standard_t(4, size)])
            costs = 2.5 * np.log1p(z**2 / 4)
            self._try(
                self._with_nu(self.chains, np.exp(centre + sd * z[1])), costs[1] - costs[0], rng
            )
        if self._leaps:
            self._leap(self._leaps, rng)

    def _tune(self, visited: Array | None, rng: np.random.Generator) -> None:
        """A chain that has strayed far below the best is moved to where another is."""
        height = np.nan_to_num(self._log_target(self.chains), nan=-np.inf, neginf=-np.inf)
        size, best = len(height), height.argmax()
        if visited is not None:
            good = height >= height[best] - 20 - len(self.layout.labels)
            places = np.where(good, np.arange(size), rng.choice(np.flatnonzero(good), size))
            self.chains, best = self.chains[places], places[best]
            visited = visited[good].reshape(good.sum() * visited.shape[1], self.rows.dims)
        if (
            visited is not None
            and not self.rows.dims
            and self.n * len(self.layout.labels) ** 2 < 2e7
        ):
            one = self.chains[np.array([best])]
            self._fixed = FixedRows(self.rows.tables(one.states), 1 / (1 + one.squares))
        if self.law:
            self._tune_nu(self.law, self.chains[np.array([best])])
        if self.rows.dims:
            tables, chains = self.rows.tables(self.chains.states), self.chains
            errors = sum(
                t.values[..., -1] - np.matvec(t.values[..., :-1], chains.beta[:, own])
                for t, own in zip(tables, self._spans)
            )
            # One Newton step of the t likelihood is least squares on errors shrunk like this.
            nu = chains.nu[:, None]
            self._shift = np.median(errors * ((nu + 3) / (nu + chains.squares) - 1), axis=0)
            self._jumps = self.rows.jumps(self._shift, visited, rng)
            self._visited = chains.states if visited is None else visited
            self._frame = self._frames(tables)

    def _tune_nu(self, law: Law, one: Chains) -> None:
        typical = law.typical()
        lower, upper = np.log([typical[typical > 0].min() / 2, 2 * typical.max()])
        for _ in range(3):
            grid = np.linspace(lower, upper, 24)
            heights = self._log_target(self._with_nu(one[np.zeros(24, int)], np.exp(grid)))
            weights = softmax(np.nan_to_num(heights, nan=-1e300, neginf=-1e300))
            centre, step = weights @ grid, grid[1] - grid[0]
            sd = np.sqrt(weights @ (grid - centre) ** 2 + step**2 / 12)
            if sd > step:
                break
            lower, upper = centre - 2 * step - 3 * sd, centre + 2 * step + 3 * sd
        self._nu_proposal = centre, 1.1 * sd

    def start(self, rng: np.random.Generator) -> None:
        """Half of the chains start from least squares, and half without the wildest rows."""
        size = RUNS >> int(np.clip(np.log2(self.n * len(self.layout.labels) / 1500), 0, 3))
        states = np.zeros((size, self.rows.dims))
        if self.rows.dims:
            states = self.rows.jumps(np.zeros(self.n), None, rng).draw(20 * size, rng)
            states = np.resize(
                states[self.rows.log_prior(states) > -np.inf], (size, self.rows.dims)
            )
        nu = np.full(size, self._typical_nu[np.abs(self._typical_nu - 5).argmin()])
        weights = np.ones((size, self.n))
        weights[::2] = np.min([_typical_rows(t) for t in self.rows.tables(states[::2])], axis=0)
        with np.errstate(all="ignore"):
            self.chains, visited = self._draw_regressions(weights, states, nu, rng), None
            for sweeps in WARM_UP[: 2 + (self.rows.dims > 0 or size < RUNS)]:
                self._tune(visited, rng)
                visited = self._run(sweeps, rng).states.reshape(size, sweeps, -1)[:, sweeps // 3 :]
            self._tune(visited, rng)

    def add_leaps(self, draws: Parameters, rng: np.random.Generator) -> None:
        """Between the places that some draws have visited."""
        points = self._point(self._from(draws))
        self._origin = points.mean(axis=0)
        self._unit = np.linalg.qr(points - self._origin, mode="r").T / len(points) ** 0.5
        self._leaps = Proposal.through(
            np.linalg.solve(self._unit, (points - self._origin).T).T, rng
        )

    def _run(self, sweeps: int, rng: np.random.Generator) -> Chains:
        """Every chain's path, end to end, without the rows' errors."""
        path = []
        for _ in range(sweeps):
            self._sweep(rng)
            path.append((self.chains.states, self.chains.beta, self.chains.log_v, self.chains.nu))
        states, beta, log_v, nu = (np.concatenate(np.stack(each, axis=1)) for each in zip(*path))
        return Chains(states, beta, log_v, nu, np.zeros(0), np.zeros(0))

    def draw(self, size: int, rng: np.random.Generator) -> Parameters:
        with np.errstate(all="ignore"):
            path = self._run(size // len(self.chains.nu), rng)
        packed = np.zeros((size, len(self.layout.labels)))
        for block, own, log_v in zip(self.rows.blocks, self._spans, path.log_v.T):
            packed[:, block.coefficients], packed[:, block.variance] = (
                path.beta[:, own],
                np.exp(log_v),
            )
        found = self.layout.unpack(packed) | self.rows.named(path.states, rng)
        return found | ({"nu": path.nu} if self.law else {})

    def _from(self, parameters: Parameters) -> Chains:
        packed, blocks = self.layout.pack(parameters), self.rows.blocks
        beta = np.hstack([packed[:, block.coefficients] for block in blocks])
        log_v = np.log(packed[:, [block.variance for block in blocks]])
        nu = parameters.get("nu", np.full(count(parameters), self._typical_nu[0]))
        return Chains(np.zeros(0), beta, log_v, nu, np.zeros(0), np.zeros(0))

    def log_density(self, parameters: Parameters) -> Array:
        """Of the parameters themselves, up to a constant."""
        at, (states, jacobian) = self._from(parameters), self.rows.locate(parameters)
        chains = self._at(self.rows.tables(states), states, at.beta, at.log_v, at.nu)
        return self._log_target(chains) + jacobian - self._point(at)[:, at.beta.shape[1] :].sum(1)

    def refuse_ties(self) -> None:
        """If over nu/(nu + 1) of the rows can be fitted exactly, v = 0 has infinite likelihood."""
        nu = self.chains.nu.min()
        nu = max(0.8 * nu, float(self.law.support()[0])) if self.law else nu
        best = self.chains[self.chains.log_v.min(axis=1).argmin(keepdims=True)]
        for table, block in zip(self.rows.tables(best.states), self.rows.blocks):
            rows = np.flatnonzero(table.member[0])
            needed = int((len(rows) * nu + len(block.coefficients)) / (nu + 1)) + 1
            if getattr(block.prior.noise, "beta", 0) or needed >= len(rows):
                continue
            closest = table.values[0, rows[np.argsort(best.squares[0, rows])[:needed]]]
            beta = np.linalg.lstsq(closest[:, :-1], closest[:, -1])[0]
            misfit = np.abs(closest[:, -1] - closest[:, :-1] @ beta).max()
            if needed > len(beta) + 1 and misfit <= 1e-14 * np.abs(closest[:, -1]).max():
                raise ValueError(
                    f"the model fits at least {needed} of {len(rows)} rows exactly, as when y "
                    "often repeats a value. Under t noise that drives v to zero, and there is no "
                    "posterior. Use normal noise, or fix nu at a larger value"
                )
