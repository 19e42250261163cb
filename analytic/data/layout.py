"""The names and shapes of a model's parameters, and the labels that ArviZ gives them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tszoo.analytic.data.arguments import Array, Draws, Parameters

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True)
class Variable:
    name: str
    coords: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    discrete: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.coords.values()))

    @cached_property
    def labels(self) -> list[str]:
        if not self.coords:
            return [self.name]
        return [f"{self.name}[{', '.join(map(str, at))}]" for at in product(*self.coords.values())]


class Layout:
    def __init__(self, variables: Iterable[Variable | None]) -> None:
        self.variables = {v.name: v for v in variables if v is not None and v.labels}
        self.labels = [label for v in self.variables.values() for label in v.labels]

    @property
    def coords(self) -> dict[str, list[Any]]:
        return {dim: list(at) for v in self.variables.values() for dim, at in v.coords.items()}

    @property
    def discrete(self) -> list[str]:
        return self.labels_of(*(name for name, v in self.variables.items() if v.discrete))

    def labels_of(self, *names: str) -> list[str]:
        found = (self.variables[name] for name in names if name in self.variables)
        return [label for variable in found for label in variable.labels]

    def places(self, labels: Sequence[str]) -> Array:
        """Where some labels lie on the last axis of packed parameters."""
        return np.array([self.labels.index(label) for label in labels], dtype=int)

    def pack(self, parameters: Parameters) -> Array:
        """Every parameter, side by side on a last axis."""
        parts = [(np.asarray(parameters[name]), len(v.shape)) for name, v in self.variables.items()]
        return np.concatenate([a.reshape(*a.shape[: a.ndim - axes], -1) for a, axes in parts], -1)

    def unpack(self, packed: Array) -> Parameters:
        parameters, start = {}, 0
        for name, v in self.variables.items():
            values = packed[..., start : (start := start + len(v.labels))]
            values = values.reshape(packed.shape[:-1] + v.shape)
            parameters[name] = values.astype(int) if v.discrete else values
        return parameters

    def by_label(self, parameters: Parameters) -> Draws:
        draws: Draws = {}
        for name, v in self.variables.items():
            values = parameters[name]
            flat = values.reshape(*values.shape[: values.ndim - len(v.shape)], -1)
            draws.update(zip(v.labels, np.moveaxis(flat, -1, 0)))
        return draws

    @classmethod
    def of(cls, posterior: xr.Dataset) -> Self:
        """The layout of some draws."""
        return cls(
            Variable(str(name), {str(dim): draws[dim].values.tolist() for dim in draws.dims[2:]})
            for name, draws in posterior.data_vars.items()
        )

    def read(self, posterior: Any) -> Parameters:
        """Arrays of shape (chain, draw, ...), from anyone's posterior group."""
        parameters = {}
        for name, variable in self.variables.items():
            if name not in posterior:
                raise ValueError(f"the draws lack {name!r}; they hold {list(posterior.data_vars)}")
            array: Any = posterior[name]
            array = array.transpose("chain", "draw", ...)
            if set(array.dims[2:]) == set(variable.coords):
                array = array.transpose("chain", "draw", *variable.coords)
            if np.prod(array.shape[2:]) != len(variable.labels):
                raise ValueError(
                    f"the draws of {name!r} have shape {array.shape[2:]}, not {variable.shape}"
                )
            for dim, wanted in zip(array.dims[2:], map(list, variable.coords.values())):
                found = array.indexes[dim].tolist() if dim in array.indexes else wanted
                if found != wanted and set(found) == set(wanted):
                    array = array.sel({dim: wanted})
            parameters[name] = array.values.reshape(*array.shape[:2], *variable.shape)
        return parameters


def own_first(labels: Sequence[str]) -> list[str]:
    """In the order of a summary. The coefficients of x lead any that the model has added."""
    own = [label for label in labels if label.startswith("beta[")]
    if not own or list(labels[:2]) == ["intercept", own[0]]:
        return list(labels)
    return own + [label for label in labels if not label.startswith("beta[")]


def stack(draws: Draws, labels: Sequence[str]) -> Array:
    """The draws of some labels, side by side on a last axis."""
    return np.stack([draws[label] for label in labels], -1)


def subset(draws: Parameters, which: Array | slice) -> Parameters:
    return {name: values[which] for name, values in draws.items()}


def count(draws: Parameters) -> int:
    return len(next(iter(draws.values())))


def spaced(draws: Parameters, most: int) -> Parameters:
    """At most `most` draws, evenly spaced."""
    return subset(draws, np.linspace(0, count(draws) - 1, min(most, count(draws))).astype(int))


def vectors(parameters: Parameters, *names: str) -> Array:
    """Some variables side by side, a row for each draw. One that the model lacks has no columns."""
    size = count(parameters)
    found = [parameters[name].reshape(size, -1) for name in names if name in parameters]
    return np.hstack([np.zeros((size, 0)), *found])


def spanning(packed: Array, most: int) -> Array:
    """At most `most` rows that stand for them all, far better than as many at random would.

    The rows are halved again and again where their ranks are widest, and each cell gives one.
    """
    ranks, cells = packed.argsort(axis=0).argsort(axis=0), [np.arange(len(packed))]
    while 2 * len(cells) <= min(most, len(packed)):
        ordered = (own[ranks[own, ranks[own].std(axis=0).argmax()].argsort()] for own in cells)
        cells = [half for own in ordered for half in np.array_split(own, 2)]
    return packed[[np.sort(own)[len(own) // 2] for own in cells]]
