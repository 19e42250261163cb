"""What the dynamic linear model and the time-varying autoregression share."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from tszoo.analytic.data.arguments import number, vector
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.families.analysis import Analysis
from tszoo.analytic.gaussian.laws import ByVariable
from tszoo.analytic.gaussian.priors import Reference, Uniform
from tszoo.analytic.process.state_space.parts import Entry, Structure
from tszoo.analytic.process.state_space.process import StateSpace
from tszoo.models.backend import loading_pymc
from tszoo.models.options import WithOptions

if TYPE_CHECKING:
    from tszoo.models.priors import Given

ANY_DISCOUNT = Uniform(0, 1)
ANY_VARIANCE_DISCOUNT = Uniform(0.8, 1)
"""Below that, a prediction has under 4 degrees of freedom."""


def as_discount(name: str, value: Any) -> float | str | Uniform:
    """A number, "unknown", or the range of an unknown one."""
    if isinstance(value, str) and value == "unknown":
        return value
    try:
        if isinstance(value, Uniform) and value.lower >= 0 and value.upper <= 1:
            return value
        return number(name, value, 0, np.nextafter(1, 2))
    except ValueError:
        raise ValueError(
            f"{name} must be a number above 0 and at most 1, 'unknown', or a range within those, "
            f"such as tz.priors.Uniform(0.9, 1); got {value!r}"
        ) from None


def unknown_range(value: Any, default: Uniform) -> tuple[float, float] | None:
    value = default if value is None or value == "unknown" else value
    return (value.lower, value.upper) if isinstance(value, Uniform) else None


class Dynamic(WithOptions):
    """A family whose states are integrated out, which needs normal noise."""

    noise: ClassVar[str] = "normal"  # type: ignore[misc]
    nu: ClassVar[None] = None  # type: ignore[misc]
    variance_discount: Any
    scales: tuple[float, ...] | None

    def _check_dynamic(self) -> None:
        if isinstance(self.prior, Reference):
            raise ValueError(
                f"{type(self).__name__} starts from diffuse states already; leave prior= out"
            )
        if not isinstance(self.prior, Mapping | None):
            raise ValueError(
                f"{type(self).__name__} takes its priors by variable, as in prior={{'v': "
                f"pm.InverseGamma.dist(2, 1)}}, since its states start diffuse; got {self.prior!r}"
            )
        self._check_options()
        if self.variance_discount is not None:
            self._set(variance_discount=as_discount("variance_discount", self.variance_discount))
        structure = self.structure  # which refuses parts that do not go together
        if self.scales is not None:
            size = len(structure.layout().labels_of("v", "w"))
            scales = vector("scales, for v and each w,", self.scales, size)
            self._set(scales=tuple(number("each of the scales", each, 0) for each in scales))

    @property
    @abstractmethod
    def structure(self) -> Structure:
        """Of a resolved model."""

    @property
    @abstractmethod
    def _variance_range(self) -> tuple[float, float] | None:
        """Of the variance discount, if it is unknown."""

    def _with_variance_discount(self, structure: Structure) -> Structure:
        if (bounds := self._variance_range) is None:
            return replace(structure, variance_discount=self.variance_discount or 1.0)
        label: Entry = "variance_discount"
        ranges = {**structure.ranges, "variance_discount": bounds}
        return replace(structure, variance_discount=label, ranges=ranges)

    def _declare_variance_discount(self, given: Given) -> Any:
        import pymc as pm

        if bounds := self._variance_range:
            return given("variance_discount", pm.Uniform, *bounds)
        return self.variance_discount or 1

    def _typical_change(self, data: Data) -> float:
        """The root mean square of the steps between successive values."""
        return float(np.sqrt(np.mean(np.diff(data.y[data.series.observed]) ** 2)))

    def resolve(self, data: Data) -> Self:
        return self._sized_to(data)._above_zero(data)

    def _sized_to(self, data: Data) -> Self:
        return replace(self, scales=self.scales or (self._typical_change(data),))  # type: ignore[call-arg]

    def _above_zero(self, data: Data) -> Self:
        """Opening ties would start a drifting variance at zero. So v then gets the prior that the
        first error after them would have left, had it come first.
        """
        if "v" in self._laws or self.structure.variance_discount == 1:
            return self
        from tszoo.analytic.families.dynamic.limits import opening_ties, within_limits

        if not (ties := opening_ties(within_limits(self.structure, data), self._laws)):
            return self
        with loading_pymc():
            import pymc as pm

            from tszoo.models.laws import as_law

        law = as_law("v", pm.InverseGamma.dist(1 / 2, ties.error**2 / 2))
        return replace(self, prior=ByVariable((*self._laws.items(), ("v", law))))  # type: ignore[call-arg]

    def process(self) -> StateSpace:
        return StateSpace(self.structure)

    def _analyse(self, data: Data) -> Analysis[Any]:
        from tszoo.analytic.families.dynamic.analysis import DynamicAnalysis  # which loads Numba

        assert self.scales is not None
        return DynamicAnalysis(data, self.structure, self.scales, self._laws)
