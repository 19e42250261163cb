"""The posterior under t noise, evaluated for many Markov chains at once."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import Layout, count
from tszoo.analytic.extended.rows import Rows, Table
from tszoo.analytic.gaussian.conditional import Conditional, condition
from tszoo.analytic.gaussian.factor import Factor
from tszoo.analytic.gaussian.laws import Law
from tszoo.analytic.process.noise import log_t_constant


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
    frame: Array
    """Of the state, if it moves: see `StateMoves`."""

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


class Target:
    """`nu` is its prior, or its value."""

    def __init__(self, rows: Rows, layout: Layout, nu: Law | float, n: int) -> None:
        self.rows, self.layout, self.n = rows, layout, n
        self.law = nu if isinstance(nu, Law) else None
        self.typical_nu = nu.typical() if isinstance(nu, Law) else np.array([nu])
        stops = np.cumsum([len(block.coefficients) for block in rows.blocks])
        self.spans = [np.s_[a:b] for a, b in zip(np.r_[0, stops], stops)]
        self.k = int(stops[-1])

    def errors(self, table: Table, beta: Array) -> Array:
        return (np.column_stack([-beta, np.ones(len(beta))])[:, None] @ table.values.mT)[:, 0]

    def at(self, tables: list[Table], states: Array, point: Array, frame: Array) -> Chains:
        """A `point` is the coefficients, then each log v, and then log nu if it is unknown."""
        beta, log_v = point[:, : self.k], point[:, self.k : self.k + len(tables)]
        nu = np.exp(point[:, -1]) if self.law else np.full(len(point), self.typical_nu[0])
        squares = np.zeros((len(point), self.n))
        for table, own, precision in zip(tables, self.spans, np.exp(-log_v).T):
            squares += self.errors(table, beta[:, own]) ** 2 * precision[:, None]
        sizes = np.column_stack([np.resize(t.member.sum(axis=1), len(point)) for t in tables])
        return Chains(states, beta, log_v, nu, squares, sizes, frame)

    def point(self, beta: Array, log_v: Array, nu: Array) -> Array:
        return np.column_stack([beta, log_v, *[np.log(nu)] * bool(self.law)])

    def point_of(self, parameters: Parameters) -> Array:
        packed, blocks = self.layout.pack(parameters), self.rows.blocks
        beta = np.hstack([packed[:, block.coefficients] for block in blocks])
        log_v = np.log(packed[:, [block.variance for block in blocks]])
        return self.point(beta, log_v, parameters.get("nu", np.ones(count(parameters))))

    def parameters(self, states: Array, points: Array, rng: np.random.Generator) -> Parameters:
        packed = np.zeros((len(points), len(self.layout.labels)))
        for block, own, log_v in zip(self.rows.blocks, self.spans, points[:, self.k :].T):
            packed[:, block.coefficients], packed[:, block.variance] = points[:, own], np.exp(log_v)
        found = self.layout.unpack(packed) | self.rows.named(states, rng)
        return found | ({"nu": np.exp(points[:, -1])} if self.law else {})

    def height(self, chains: Chains) -> Array:
        """The log density of the state and the point, up to a constant."""
        total = chains.log_likelihood + self.rows.log_prior(chains.states)
        for block, own, log_v in zip(self.rows.blocks, self.spans, chains.log_v.T):
            total += block.prior.log_density(chains.beta[:, own], np.exp(log_v)) + log_v
        if self.law:
            total += self.law.log_density(chains.nu) + np.log(chains.nu)
        return np.where(self.rows.allows(chains.beta), total, -np.inf)

    def log_density(self, parameters: Parameters) -> Array:
        """Of the parameters themselves, up to a constant."""
        point, (states, jacobian) = self.point_of(parameters), self.rows.locate(parameters)
        chains = self.at(self.rows.tables(states), states, point, states)
        return self.height(chains) + jacobian - point[:, self.k :].sum(axis=1)

    def regressions(
        self, tables: list[Table], weights: Array, fixed: FixedRows | None = None
    ) -> list[Conditional]:
        """Each block's posterior, given the rows' weights."""
        factors = fixed(weights) if fixed else [_factor(table, weights) for table in tables]
        return [condition(factor, block.prior) for factor, block in zip(factors, self.rows.blocks)]

    def refuse_ties(self, chains: Chains) -> None:
        """If over nu/(nu + 1) of the rows can be fitted exactly, v = 0 has infinite likelihood."""
        nu = chains.nu.min()
        nu = max(0.8 * nu, float(self.law.support()[0])) if self.law else nu
        best = chains[chains.log_v.min(axis=1).argmin(keepdims=True)]
        for table, block in zip(self.rows.tables(best.states), self.rows.blocks):
            rows, k = np.flatnonzero(table.member[0]), len(block.coefficients)
            needed = max(int((len(rows) * nu + k) / (nu + 1)) + 1, k + 2)
            if getattr(block.prior.noise, "beta", 0) or needed >= len(rows):
                continue
            ordered = table.values[0, rows[np.argsort(best.squares[0, rows])]]
            beta = np.linalg.lstsq(ordered[:needed, :-1], ordered[:needed, -1])[0]
            rounding = 1e-14 * np.abs(ordered[:needed, -1]).max()
            exact = np.abs(ordered[:, -1] - ordered[:, :-1] @ beta) <= rounding
            if exact[:needed].all():
                raise ValueError(
                    f"the model fits at least {exact.sum()} of {len(rows)} rows exactly, as when y "
                    "often repeats a value. Under t noise that drives v to zero, and there is no "
                    "posterior. Use normal noise, or keep nu well away from 0, as in nu=10 or "
                    "prior={'nu': pm.Uniform.dist(10, 50)}"
                )
