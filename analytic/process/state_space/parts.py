"""The parts of a dynamic linear model, which add up to

    y[t] = F[t]·θ[t] + x[t]·β + N(0, v),    θ[t] = G·θ[t−1] + N(0, W[t])

An entry that is unknown holds its parameter's label in place of a number.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import Layout, Variable, vectors

type Entry = float | str


class State(NamedTuple):
    name: str
    G: Mapping[int, Entry]
    """Its row, by how far each state that it draws on lies from it."""
    w: str | None = None
    """The name of its variance, if it has one."""
    F: float = 0.0
    column: int | None = None
    """Of x, if that is its F."""
    lag: int = 0
    """Of y, if that is its F."""
    diffuse: bool = True
    """Or else it starts from its stationary distribution."""


class Part(NamedTuple):
    name: str
    states: Sequence[State]

    def without(self, variances: Sequence[str | None]) -> Part:
        return Part(self.name, [s._replace(w=None) if s.w in variances else s for s in self.states])


def trend(kind: str) -> Part:
    if kind == "level":
        return Part("trend", [State("level", {0: 1}, "level", 1)])
    damping: Entry = "damping" if kind == "damped" else 1
    level = State("level", {0: 1, 1: damping}, "level", 1)
    return Part("trend", [level, State("slope", {0: damping}, "slope")])


def season(name: str, period: float, harmonics: Sequence[int]) -> Part:
    """Each harmonic is a point that turns about the origin, and y sees its first coordinate."""
    states = []
    for h in harmonics:
        cos, sin = np.cos(angle := 2 * np.pi * h / period), np.sin(angle)
        if 2 * h == period:
            states += [State(f"{name}, cos {h}", {0: -1}, name, 1)]
        else:
            states += [State(f"{name}, cos {h}", {0: cos, 1: sin}, name, 1)]
            states += [State(f"{name}, sin {h}", {-1: -sin, 0: cos}, name)]
    return Part(name, states)


def coefficient(name: str, column: int) -> Part:
    return Part(name, [State(f"beta[{name}]", {0: 1}, name, column=column)])


def own(F: Sequence[float], G: Sequence[Sequence[float]]) -> Part:
    rows = [{j - i: value for j, value in enumerate(row) if value} for i, row in enumerate(G)]
    return Part("own", [State(f"own {i + 1}", rows[i], f"own {i + 1}", f) for i, f in enumerate(F)])


def autoregression(order: int) -> Part:
    now = State("ar", {j: f"phi[{j + 1}]" for j in range(order)}, "ar", 1, diffuse=False)
    past = [State(f"ar, lag {j}", {-1: 1}, diffuse=False) for j in range(1, order)]
    return Part("ar", [now, *past])


def lags(order: int, intercept: bool) -> Part:
    """The coefficients of y on its own past."""
    slopes = [State(f"phi[{j}]", {0: 1}, lag=j) for j in range(1, order + 1)]
    return Part("coefficients", [State("intercept", {0: 1}, F=1)] * intercept + slopes)


class Discount(NamedTuple):
    """W[t] is (1 − δ)/δ times what the covariance of some states would be without it."""

    states: range
    factor: Entry


@dataclass(frozen=True, eq=False)
class Structure:
    parts: Sequence[Part]
    discounts: Sequence[Discount] = ()
    variance_discount: Entry = 1.0
    orders: Sequence[int] = ()
    """If the number of lags is unknown, its candidates."""
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """For each discount that is unknown, by its label."""

    @cached_property
    def states(self) -> list[State]:
        return [state for part in self.parts for state in part.states]

    @property
    def lags(self) -> int:
        return max((state.lag for state in self.states), default=0)

    @property
    def level(self) -> int | None:
        """The state that takes up a constant added to y, if there is one."""
        return 0 if self.states and self.states[0].name in ("level", "intercept") else None

    def static(self, columns: int) -> list[int]:
        """The columns of x whose coefficients are parameters, and not states."""
        return sorted(set(range(columns)) - {state.column for state in self.states})

    def layout(self, regressors: Sequence[str] = ()) -> Layout:
        entries = [entry for state in self.states for entry in state.G.values()]
        variances = list(dict.fromkeys(state.w for state in self.states if state.w is not None))
        factors = [each.factor for each in self.discounts if isinstance(each.factor, str)]
        by_part = {"discounted": [label[9:-1] for label in factors]}
        return Layout(
            [
                Variable("v"),
                Variable("w", {"part": variances}),
                Variable("damping") if "damping" in entries else None,
                Variable("phi", {"lag": range(1, 1 + sum(not s.diffuse for s in self.states))}),
                Variable("discount", {} if factors == ["discount"] else by_part),
                Variable("variance_discount") if isinstance(self.variance_discount, str) else None,
                Variable("order", discrete=True) if self.orders else None,
                Variable(
                    "beta", {"regressor": [regressors[j] for j in self.static(len(regressors))]}
                ),
            ]
        )

    def pack(self, parameters: Parameters) -> Array:
        """A row for each draw, in the order of the layout."""
        return vectors(parameters, *self.layout().variables, "beta")

    def without_states(self) -> Structure:
        return replace(self, parts=(), discounts=())
