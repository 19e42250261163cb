"""The shape of a threshold model, before any data: its regimes, their lags and what picks them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.data.layout import Layout, Variable
from tszoo.analytic.data.regressors import Regressors
from tszoo.analytic.gaussian.priors import RegressionPrior, Uniform
from tszoo.analytic.posterior.joint_prior import Block

type Partition = Callable[[Array], Any]


@dataclass(frozen=True)
class Regimes:
    lags: tuple[tuple[int, ...], ...]
    delays: tuple[int, ...]
    threshold: Uniform | tuple[float, ...] | None
    partition: Partition | None
    intercept: bool
    shared: bool

    @property
    def names(self) -> tuple[str, ...]:
        middle = [f"middle{j}" for j in range(1, len(self.lags) - 1)]
        return ("low", *(["middle"] if len(middle) == 1 else middle), "high")

    @cached_property
    def all_lags(self) -> list[int]:
        return sorted(set().union(*self.lags))

    @property
    def cuts(self) -> Uniform | tuple[float, ...] | None:
        """The thresholds. A partition's regime number is a variable cut between whole numbers."""
        return (
            tuple(j + 0.5 for j in range(len(self.lags) - 1)) if self.partition else self.threshold
        )

    @property
    def phi(self) -> Variable:
        """A matrix, or with unequal orders one flat dimension, whose labels read the same."""
        if len(set(self.lags)) == 1:
            return Variable("phi", {"regime": self.names, "lag": self.lags[0]})
        terms = [f"{name}, {lag}" for name, lags in zip(self.names, self.lags) for lag in lags]
        return Variable("phi", {"regime_lag": terms})

    @cached_property
    def layout(self) -> Layout:
        by_regime = {"regime": self.names}
        variables = [Variable("intercept", by_regime) if self.intercept else None, self.phi]
        variables.append(Variable("v", {} if self.shared else by_regime))
        if isinstance(self.cuts, Uniform | None):
            variables.append(Variable("threshold", {} if len(self.lags) == 2 else {"cut": [1, 2]}))
        if len(self.delays) > 1:
            variables.append(Variable("delay", discrete=True))
        return Layout(variables)

    @property
    def coords(self) -> dict[str, Sequence[Any]]:
        return {"regime": self.names, **self.phi.coords, **self.layout.coords}

    def needed(self, outside: bool) -> list[int]:
        """The lags of y that a row must have."""
        if self.partition:
            return list(range(1, max(self.all_lags, default=1) + 1))
        return self.all_lags if outside else sorted({*self.all_lags, *self.delays})

    def check_outside(self, x: Regressors | None) -> None:
        if x is None and 0 in self.delays:
            raise ValueError("delay 0 needs an outside variable x: y cannot pick its own regime")
        if x is not None and self.partition:
            raise ValueError("a partition picks regimes from y's last values, so it takes no x")
        if x is not None and len(x.names) != 1:
            raise ValueError(f"a TAR's x is one threshold variable, got columns {list(x.names)}")

    def classify(self, windows: Array) -> Array:
        """The partition's regime for each row of last values, newest first."""
        assert self.partition is not None
        found = [self.partition(window) for window in np.array(windows)]
        for value in found:
            if np.ndim(value) or value not in range(len(self.lags)):
                raise ValueError(
                    f"the partition must return a regime number from 0 to {len(self.lags) - 1}, "
                    f"got {value!r}; set regimes= if there are more"
                )
        return np.array(found, dtype=int)

    def describe(self, variable: str, delay: int, thresholds: Array, sizes: Sequence[int]) -> str:
        if self.partition:
            tests = [f"the partition gives {j}" for j in range(len(self.lags))]
        else:
            lagged = (
                f"{variable}[t-{self.delays[delay]}]" if self.delays[delay] else f"{variable}[t]"
            )
            cuts = [f"{cut:.{6 if abs(cut) < 1e5 else 13}g}" for cut in thresholds]
            between = [f"{low} < {lagged} <= {high}" for low, high in pairwise(cuts)]
            tests = [f"{lagged} <= {cuts[0]}", *between, f"{lagged} > {cuts[-1]}"]
        parts = zip(self.names, tests, sizes)
        return ", ".join(f"{name} if {test} ({size:,} rows)" for name, test, size in parts)

    @cached_property
    def labels(self) -> list[list[str]]:
        """Of each regime's coefficients."""
        return [
            [f"intercept[{name}]"] * self.intercept + [f"phi[{name}, {lag}]" for lag in lags]
            for name, lags in zip(self.names, self.lags)
        ]

    @cached_property
    def columns(self) -> list[list[int]]:
        """Each regime's, among those of the regression on all the lags."""
        k = self.intercept
        return [[0] * k + [k + self.all_lags.index(lag) for lag in own] for own in self.lags]

    def blocks(self, priors: Sequence[RegressionPrior]) -> list[Block]:
        """A regression for each regime, or one for them all if they share their variance."""
        own = list(map(self.layout.places, self.labels))
        variances = self.layout.places(self.layout.labels_of("v")).tolist()
        if self.shared:
            return [Block(np.concatenate(own), variances[0], RegressionPrior.side_by_side(priors))]
        return list(map(Block, own, variances, priors))


@dataclass(frozen=True, repr=False)
class RecordedPartition:
    """What a user's function said of the rows that it saw: all that a file can hold of it."""

    windows: tuple[tuple[float, ...], ...]
    regimes: tuple[int, ...]

    @cached_property
    def _answers(self) -> dict[tuple[float, ...], int]:
        return dict(zip(self.windows, self.regimes))

    def __call__(self, window: Array) -> int:
        try:
            return self._answers[tuple(window.tolist())]
        except KeyError:
            raise ValueError(
                "a file cannot hold your partition function, and new values need it: open the "
                "fit with tz.load(path, partition=your_function)"
            ) from None

    def __repr__(self) -> str:
        return "recorded"
