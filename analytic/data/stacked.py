"""Many series end to end, as the data of one model."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import MAX_LENGTH, Array, whole
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.series import Series
from tszoo.analytic.data.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Stacked(Data):
    """Each of the `parts` follows a gap that no lag can cross."""

    parts: dict[Hashable, Series] = field(default_factory=dict)
    gap: int = 0

    @classmethod
    def of(cls, parts: dict[Hashable, Series], gap: int) -> Self:
        whole(
            "the series' total length", sum(len(own) + gap for own in parts.values()), 1, MAX_LENGTH
        )
        values = np.concatenate([np.r_[np.full(gap, np.nan), own.values] for own in parts.values()])
        return cls(Series(values, Timeline(pd.RangeIndex(len(values)))), None, parts, gap)

    @cached_property
    def starts(self) -> Array:
        """Of each series."""
        lengths = np.array([len(own) for own in self.parts.values()])
        return (lengths + self.gap).cumsum() - lengths

    def labels(self, rows: Array) -> pd.MultiIndex:
        """The series and time of some rows."""
        own = np.searchsorted(self.starts, rows, "right") - 1
        first, *others = (each.index for each in self.parts.values())
        times = first.append(others)[rows - self.gap * (own + 1)]
        names = pd.Index(list(self.parts), tupleize_cols=False)[own]
        return pd.MultiIndex.from_arrays([names, times], names=["series", "time"])

    def describe(self, used: int) -> str:
        rows = sum(map(len, self.parts.values()))
        return f"{len(self.parts):,} series, {used:,} rows used of {rows:,}"
