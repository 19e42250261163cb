"""What the averages of several fits to one series have in common."""

import os
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tszoo import bundles
from tszoo.analytic.data.arguments import Array, Seed
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.display import Displayed
from tszoo.bundles import Packed
from tszoo.prediction import Forecast


def apportion(weights: Array, total: int) -> Array:
    """Whole numbers in those proportions."""
    return np.diff(np.rint(total * np.cumsum(weights)), prepend=0).astype(int)


@dataclass(frozen=True, eq=False, repr=False)
class Checks(Displayed):
    """A check for each member, by its name. It has `passed` if they all have."""

    each: Mapping[str, Any]

    @property
    def passed(self) -> bool:
        return all(self.each.values())

    def __bool__(self) -> bool:
        return self.passed

    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        lines = [f"{name}: {'passed' if own else 'FAILED'}" for name, own in self.each.items()]
        title = f"Check of each member: {'passed' if self else 'FAILED'}"
        return title, None, [*lines, "The details are in .each, by name."]


class Mixture(Displayed):
    """Each path of its forecast comes from one member, and the members have `weights`."""

    data: Data

    @property
    def y(self) -> pd.Series:
        """The series in time order, with NaN in its gaps."""
        return self.data.series.to_pandas()

    @property
    @abstractmethod
    def weights(self) -> pd.Series:
        """Each member's share of the paths, by its name."""

    @abstractmethod
    def summary(self, prob: float = 0.95) -> pd.DataFrame: ...

    @abstractmethod
    def forecast(self, steps: int, x: Any = None, *, seed: Seed = None) -> Forecast: ...

    @abstractmethod
    def packed(self) -> Packed: ...

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, for `tz.load`. A failure spares an old file."""
        bundles.write(path, self.packed())
