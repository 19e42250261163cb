"""The names and shapes of a model's parameters, and the labels that ArviZ gives them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from tszoo.analytic.data.arguments import Array, Draws


@dataclass(frozen=True)
class Variable:
    name: str
    coords: Mapping[str, Sequence[Any]] = field(default_factory=dict)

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

    def labels_of(self, *names: str) -> list[str]:
        found = (self.variables[name] for name in names if name in self.variables)
        return [label for variable in found for label in variable.labels]

    def flatten(self, posterior: Any) -> Draws:
        """(chain, draw) arrays by label, from an xarray posterior group."""
        draws: Draws = {}
        for name, variable in self.variables.items():
            if name not in posterior:
                raise ValueError(f"the draws lack {name!r}; they hold {list(posterior.data_vars)}")
            array = posterior[name].transpose("chain", "draw", ...)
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
            values = array.values.reshape(*array.shape[:2], -1)
            draws.update(zip(variable.labels, np.moveaxis(values, -1, 0)))
        return draws


def stack(draws: Draws, labels: Sequence[str]) -> Array:
    """The draws of some labels, side by side on a last axis."""
    shape = np.shape(next(iter(draws.values())))
    return np.stack([draws[label] for label in labels], -1) if labels else np.zeros((*shape, 0))


def subset(draws: Draws, which: Array | slice) -> Draws:
    return {label: values[which] for label, values in draws.items()}


def count(draws: Draws) -> int:
    return len(next(iter(draws.values())))


def spaced(draws: Draws, most: int) -> Draws:
    """At most `most` draws, evenly spaced."""
    return subset(draws, np.linspace(0, count(draws) - 1, min(most, count(draws))).astype(int))
