"""A series with its regressors: all the data of one fit."""

from dataclasses import dataclass, replace
from typing import Any, Self

from tszoo.analytic.data.arguments import MAX_LAG, Array
from tszoo.analytic.data.measurement import with_sd
from tszoo.analytic.data.regressors import Coding, Regressors, as_regressors, x_table
from tszoo.analytic.data.series import Series, as_series


@dataclass(frozen=True, eq=False)
class Data:
    series: Series
    regressors: Regressors | None = None

    @classmethod
    def read(
        cls, y: Any, x: Any, coding: Coding, sd: Any = None, jitter: float | None = None
    ) -> Self:
        """From what a user gave."""
        table = None if x is None or isinstance(x, Regressors) else x_table(x)
        series = as_series(y, table, jitter)
        x = x if table is None else as_regressors(table, series, coding)
        return cls(series if sd is None else with_sd(series, sd), x)

    @property
    def y(self) -> Array:
        return self.series.values

    @property
    def x(self) -> Array | None:
        return None if self.regressors is None else self.regressors.values

    @property
    def measurements(self) -> dict[str, Array]:
        """Nearly always none, which can be seen without joining any pieces."""
        return self.series.measurements if self.pieces[0].series.measurements else {}

    def head(self, length: int) -> Data:
        return Data(self.series.head(length), self.regressors and self.regressors.head(length))

    @property
    def length(self) -> int:
        return len(self.series)

    @property
    def pieces(self) -> tuple[Data, ...]:
        return (self,)

    @property
    def recent(self) -> Data:
        """As many of the last rows as any lag can reach."""
        x = self.regressors
        return Data(self.series.tail(MAX_LAG), x and replace(x, values=x.values[-MAX_LAG:]))

    def require_x(self) -> None:
        """Refuse regressors that are missing where y was seen."""
        if self.regressors is not None:
            self.regressors.require_complete(self.series.observed, self.series.index)

    def describe(self, used: int) -> str:
        """The series' name, and how much of it a likelihood covers."""
        gaps = len(self.series) - int(self.series.observed.sum())
        text = f"{self.series.name}, {used:,} rows used of {len(self.series):,}"
        return f"{text} ({gaps:,} missing)" if gaps else text
