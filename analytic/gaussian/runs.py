"""The regression on any run of consecutive rows, from a difference of cumulative sums.

A threshold divides rows that are sorted by size, and a break divides rows that are in time order.
"""

from functools import cached_property

import numpy as np

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.gaussian.factor import Factor, running_gram


class Runs:
    """`table` is the rows of [X y], whitened by the `basis`. A run is rows start to stop − 1.

    The table may be several `series` of n rows, end to end.
    """

    def __init__(self, basis: Factor, table: Array, series: int = 1) -> None:
        self.basis, self.n, self.sums = basis, len(table) // series, running_gram(table)

    def gram(self, start: Array, stop: Array) -> Array:
        return self.sums.take(stop, axis=0) - self.sums.take(start, axis=0)

    def factor(self, start: Array, stop: Array) -> Factor:
        return self.basis.from_gram(self.gram(start, stop), stop - start)

    @cached_property
    def _rows_last(self) -> Array:
        return np.ascontiguousarray(self.sums.transpose(1, 2, 0))

    def pivots(self, stop: int, extra: Array) -> Array:
        """For each run that ends at `stop`, a column with the squared diagonal of its factor, in
        the basis. Some `extra` cross-products are added first.

        It is Gaussian elimination of all those runs at once, which is far quicker than LAPACK's
        factor of each.
        """
        whole = (self.sums[stop] + extra)[..., None]
        rows = [whole[i, i:] - self._rows_last[i, i:, :stop] for i in range(len(whole))]
        for i, row in enumerate(rows[:-1]):
            ratios = row[1:] / row[0]
            for j, later in enumerate(rows[i + 1 :]):
                later -= row[j + 1] * ratios[j:]
        return np.array([row[0] for row in rows])

    def squares(self, beta: Array) -> Array:
        """The cumulative sum of (y − Xβ)², from 0."""
        errors = self.basis.residuals(beta)
        return np.maximum.accumulate(self.sums @ errors @ errors)
