"""A regression's data, compressed.

Any matrix with the cross-products of [X y] can stand for those rows. The smallest is the
triangular factor of their QR decomposition, and every posterior and estimate is read from it.
Leading axes hold many regressions at once: one for each threshold, frequency or grid point.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from tszoo.analytic.data.arguments import Array

LOG_2PI = float(np.log(2 * np.pi))
PERFECT_FIT = (
    "the model is a perfect fit: y is an exact function of its regressors or its own past, so "
    "there is no noise variance to estimate"
)


def solve_upper(upper: Array, right: Array) -> Array:
    """Back substitution over leading axes; LU finds nothing to pivot in a triangular matrix."""
    return np.linalg.solve(upper, right)


def log_det(triangle: Array) -> Array:
    return np.log(np.abs(np.diagonal(triangle, axis1=-2, axis2=-1))).sum(axis=-1)


def triangular_factor(columns: Sequence[Array], intercept: bool) -> Array:
    """R, with a positive diagonal, of the columns; ones come first if there is an intercept."""
    n, size = len(columns[0]), len(columns) + intercept
    height = max(min(n, max(8000 // size, 4 * size)), 1)  # a block that stays in the cache
    # Centring changes only R's first row, and saves the digits that a high level would cost.
    centres = [c[:height].sum() / height if intercept else 0.0 for c in columns]
    block = np.zeros((size + height, size), order="F")
    upper = np.triu(np.ones((size, size)))
    for start in range(0, n, height):
        stop = size + min(height, n - start)
        block[stop:] = 0.0
        block[size:stop, 0] = 1.0
        for j, (column, centre) in enumerate(zip(columns, centres), start=intercept):
            np.subtract(column[start : start + height], centre, out=block[size:stop, j])
        block = lapack.dgeqrf(block, 32 * size, overwrite_a=True)[0]
        block[:size] *= upper
    root = block[:size] * np.copysign(1, block[:size].diagonal())[:, None]
    if intercept:
        root[0, 1:] += root[0, 0] * np.array(centres)
    return root


def square_root(gram: Array) -> Array:
    """Upper-triangular U with U'U = gram, for cross-products of columns already orthonormal."""
    try:
        return np.linalg.cholesky(gram, upper=True)
    except np.linalg.LinAlgError:  # a regime with too few rows, or none
        scale = np.abs(gram).max(axis=(-2, -1), keepdims=True) + 1e-200
        lowest = np.minimum(np.linalg.eigvalsh(gram)[..., :1, None], 0)
        lift = (2e-15 * gram.shape[-1] * scale - 2 * lowest) * np.eye(gram.shape[-1])
        return np.linalg.cholesky(gram + lift, upper=True)


@dataclass(frozen=True, eq=False)
class Factor:
    root: Array  # (..., k + 1, k + 1), upper triangular; the last column is the response
    n: Array

    @classmethod
    def of(cls, columns: Sequence[Array], y: Array, intercept: bool) -> Factor:
        return cls(triangular_factor([*columns, y], intercept), np.asarray(len(y)))

    def __getitem__(self, which: Array | int | None) -> Factor:
        return Factor(self.root[which], self.n[which])

    @property
    def k(self) -> int:
        return self.root.shape[-1] - 1

    @property
    def sse(self) -> Array:
        return self.root[..., -1, -1] ** 2

    @property
    def coefficients(self) -> Array:
        """The least-squares estimate."""
        return solve_upper(self.root[..., :-1, :-1], self.root[..., :-1, -1:])[..., 0]

    @property
    def spread(self) -> Array:
        """W with WW' = (X'X)⁻¹, by back substitution."""
        return solve_upper(self.root[..., :-1, :-1], np.eye(self.k))

    @property
    def loglik(self) -> Array:
        """The log-likelihood at its maximum."""
        n = np.maximum(self.n, 1)
        return -self.n / 2 * (LOG_2PI + 1 + np.log(np.maximum(self.sse, 1e-300) / n))

    def residuals(self, beta: Array) -> Array:
        """A short vector whose squared length is ‖y − Xβ‖²."""
        return self.root[..., -1] - (self.root[..., :-1] @ beta[..., None])[..., 0]

    def joined(self, extra: Array, count: int = 0) -> Factor:
        """These rows and more, which add `count` to n."""
        if not extra.shape[-2]:
            return self
        extra = np.broadcast_to(extra, self.root.shape[:-2] + extra.shape[-2:])
        stacked = np.concatenate([self.root, extra], axis=-2)
        return Factor(np.linalg.qr(stacked, mode="r"), self.n + count)

    def select(self, columns: Sequence[int]) -> Factor:
        """The regression on some of the columns."""
        if len(columns) == self.k:
            return self
        return Factor(np.linalg.qr(self.root[..., [*columns, -1]], mode="r"), self.n)

    def whiten(self, table: Array) -> Array:
        """Rows of [X y] in the basis where the columns are orthonormal."""
        out = np.array(table, order="F")
        for j in range(self.k + 1):  # column by column, so that the level is removed first
            out[:, j] /= self.root[j, j]
            out[:, j + 1 :] -= out[:, j, None] * self.root[j, j + 1 :]
        return out

    def from_gram(self, gram: Array, n: Array) -> Factor:
        """Other rows, from their cross-products in this basis: never those of raw data."""
        return Factor(square_root(gram) @ self.root, n)

    def lost(self, intercept: bool) -> Array:
        """Which columns of [X y] the earlier ones give, to rounding error."""
        squares = self.root**2
        left, whole, varying = squares.diagonal(), squares.sum(0), squares[intercept:].sum(0)
        rounding = min(1e-15 * int(self.n), 1e-11)  # that of a formula in t grows with t
        return left <= np.maximum(rounding**2 * varying, 1e-28 * whole)

    def as_basis(self, intercept: bool) -> Factor:
        """One that can `whiten`, as any invertible one can: each lost column gets a row."""
        squares = self.root**2
        sizes = np.sqrt(np.maximum(squares[intercept:].sum(0), 1e-16 * squares.sum(0)) + 1e-120)
        return self.joined(np.diag(sizes)[self.lost(intercept)])

    def require_estimable(self, labels: Sequence[str], intercept: bool) -> Factor:
        """Refuse too few rows, a redundant column or a perfect fit."""
        if self.n <= self.k:
            raise ValueError(
                f"too few points: {self.n} usable rows for {self.k} coefficients and a variance. "
                f"Give at least {self.k + 1} rows, a smaller model or a proper prior"
            )
        if (lost := self.lost(intercept))[-1]:
            raise ValueError(PERFECT_FIT)
        if lost.any():
            j, whole = int(lost.argmax()), (self.root**2).sum(0)
            weights = solve_upper(self.root[:j, :j], self.root[:j, j])
            sizes = np.abs(weights) * np.sqrt(whole[:j])
            others = [label for label, size in zip(labels, sizes) if size > 1e-8 * whole[j] ** 0.5]
            cause = f"collinear with {', '.join(others)}" if others else "zero throughout"
            if labels[j].startswith("phi["):  # a column that the user cannot drop
                raise ValueError(
                    f"y varies too little to estimate {labels[j]}: its values at that lag are "
                    f"{'constant' if others == ['intercept'] else cause}. Give more data, a lower "
                    "order or a proper prior"
                )
            raise ValueError(f"the column for {labels[j]} is redundant: it is {cause}. Drop it")
        return self


def side_by_side(parts: Sequence[Factor]) -> Factor:
    """One regression in which each part has its own coefficients and all share a variance."""
    size = sum(part.k for part in parts) + 1
    root = np.zeros((*parts[0].root.shape[:-2], size, size))
    at = 0
    for part in parts:
        here = slice(at, at + part.k)
        root[..., here, here] = part.root[..., :-1, :-1]
        root[..., here, -1] = part.root[..., :-1, -1]
        at += part.k
    root[..., -1, -1] = np.sqrt(sum(part.sse for part in parts))
    return Factor(root, np.sum([part.n for part in parts], axis=0))


def running_gram(table: Array) -> Array:
    """Cross-products of the first 0, 1, ..., n rows."""
    out = np.zeros((len(table) + 1, table.shape[1], table.shape[1]))
    np.multiply(table[:, :, None], table[:, None, :], out=out[1:])
    return np.cumsum(out, axis=0, out=out)
