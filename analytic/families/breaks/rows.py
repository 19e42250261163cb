"""The rows in which breaks are sought."""

import numpy as np

from tszoo.analytic.data.dataset import Data
from tszoo.analytic.families.breaks.process import BreakProcess
from tszoo.analytic.families.breaks.terms import Terms
from tszoo.analytic.gaussian.factor import Factor
from tszoo.analytic.gaussian.runs import Runs

MOST_ROWS, MOST_WORK, MOST_LABELS = 20_000, 100_000_000_000, 2000


class Rows:
    """Those that the likelihood covers, as one regression and as runs."""

    def __init__(self, data: Data, terms: Terms, proper: bool) -> None:
        data.require_x()
        self.data, self.terms, self.times = data, terms, BreakProcess(terms).times(data)
        labels, n = terms.one_segment.labels, len(self.times)
        if n > (most := min(MOST_ROWS, int((MOST_WORK / (len(labels) + 1) ** 3) ** 0.5))):
            raise ValueError(
                f"a search for breaks in {n:,} rows is over the limit of {most:,} for "
                f"{len(labels)} coefficient(s); average the series over longer steps"
            )
        self.design = np.column_stack(terms.columns(data.y, data.x, self.times))
        self.y = data.y[self.times]
        self.pooled = Factor.of(list(self.design.T[terms.intercept :]), self.y, terms.intercept)
        if not proper or not n:
            self.pooled.require_estimable(labels, terms.intercept)
        basis = self.pooled.as_basis(terms.intercept)
        self.runs = Runs(basis, basis.whiten(np.column_stack([self.design, self.y])))

    @property
    def room(self) -> int:
        """The most breaks that a draw can hold."""
        terms = self.terms
        each = len(terms.one_segment.labels) * terms.varies("beta") + terms.varies("v") + 1
        return MOST_LABELS // each

    @property
    def _content(self) -> tuple[Terms, bytes, bytes, bytes]:
        return self.terms, self.times.tobytes(), self.design.tobytes(), self.y.tobytes()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rows) and self._content == other._content

    def __hash__(self) -> int:
        return hash(self._content)
