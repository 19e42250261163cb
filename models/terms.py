"""The terms that a family may add to its mean: an intercept, waves, a line, and regressors."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import Array, number, one_of, vector
from tszoo.analytic.gaussian.priors import Uniform
from tszoo.analytic.process.waves import Trend, as_harmonics, as_numbers, with_harmonics
from tszoo.models.columns import number_waves
from tszoo.models.options import WithOptions
from tszoo.models.simulation import constant, regressors, waves

if TYPE_CHECKING:
    from pytensor.tensor import TensorVariable

    from tszoo.models.priors import Priors


@dataclass
class Terms:
    """As a declaration states them, for t = 1..T unless the times are uneven."""

    length: int
    frequencies: tuple[float, ...]
    slope: str | None
    x: pd.DataFrame | None
    t: Array | None = None

    def __post_init__(self) -> None:
        self.times = np.arange(1.0, self.length + 1) if self.t is None else self.t
        self.coords, self.sine = number_waves([f * (self.t is None) for f in self.frequencies])
        self.coords["regressor"] = [] if self.x is None else list(self.x.columns)
        self.dims = {"a": "wave", "b": self.sine, self.slope or "trend": "", "beta": "regressor"}

    @property
    def sizes(self) -> dict[str, int]:
        each = self.dims.items()
        return {name: len(self.coords[dim]) if dim else int(bool(self.slope)) for name, dim in each}

    @property
    def others(self) -> Array:
        """The columns that follow the waves."""
        t = self.times[:, None]
        return np.hstack([t[:, : bool(self.slope)], t[:, :0] if self.x is None else self.x])

    @property
    def columns(self) -> Array:
        angle = 2 * np.pi * np.outer(self.times, self.frequencies)
        sines = np.sin(angle[:, np.array(self.coords[self.sine], int) - 1])
        return np.hstack([np.cos(angle), sines, self.others])

    def declare(self, prior: Priors) -> TensorVariable:
        """Their coefficients, in the order of the columns. The reference prior is flat."""
        import pymc as pm

        each = [prior(name, pm.Flat, dims=dim or ()).ravel() for name, dim in self.dims.items()]
        return pm.math.concatenate([own[:size] for own, size in zip(each, self.sizes.values())])


class WithTerms(WithOptions):
    """A family that has these among its fields."""

    intercept: bool
    period: Any
    harmonics: Any
    takes_x: ClassVar[bool] = True

    def _check_terms(self) -> None:
        one_of("intercept", self.intercept, [True, False])
        one_of("trend", getattr(self, "trend", None), [None, "linear"])
        self._check_options()
        self._set(intercept=bool(self.intercept), harmonics=as_harmonics(self.harmonics))
        if not isinstance(self.period, Uniform | None):
            self._set(period=as_numbers("period", self.period))
        if not self.frequencies and self.harmonics != 1 and not hasattr(self, "frequency"):
            raise ValueError(f"harmonics={self.harmonics!r} needs a period")

    @property
    def frequencies(self) -> tuple[float, ...]:
        """Every wave's, harmonics included."""
        if self.period is None:
            return ()
        return with_harmonics(np.divide(1, as_numbers("period", self.period)), self.harmonics)

    @property
    def _slope(self) -> str | None:
        return "trend" if getattr(self, "trend", None) else None

    @property
    def _trend(self) -> Trend:
        return Trend(self.intercept, self.frequencies, self._slope)

    def _term_values(
        self, n: int, x: Any, intercept: float, a: Any, b: Any, slope: float, beta: Any
    ) -> tuple[dict[str, Any], Array | None, pd.Index | None]:
        """For `simulate`: their parameters, x as numbers, and its labels."""
        parameters = (
            constant(self, intercept) if self._trend.intercept or not self.intercept else {}
        )
        if self.frequencies:
            parameters |= waves(self.frequencies, a, b)
        if self._slope:
            parameters[self._slope] = number(self._slope, slope)
        elif np.any(slope):
            raise ValueError(f"{self!r} has no trend or drift, but one of {slope!r} was given")
        table, index = regressors(x, n, self.intercept)
        if table is None:
            if np.size(beta):
                raise ValueError("beta needs regressors: pass x")
            return parameters, None, None
        return parameters | {"beta": vector("beta", beta, len(table.names))}, table.values, index

    @property
    def _term_names(self) -> list[str]:
        line = [f"{self._slope}·t"] * bool(self._slope)
        return ["intercept"] * self._trend.intercept + ["waves"] * bool(self.period) + line
