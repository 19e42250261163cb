"""The form in which `tz.fit` samples a model where it can.

It has the posterior of the declaration, but its data are sufficient statistics and its one
variable, `z`, is roughly standard normal. It takes what it likes from the analytic route,
because the audit compares both with the declaration.
"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import Layout
from tszoo.models.smoothing import pick

type Tensors = dict[str, TensorVariable]


class Terms(NamedTuple):
    """At one z. Where splits are summed out, the density has an axis for them, and the rest may."""

    log_density: TensorVariable  # of z, up to a constant
    parameters: TensorVariable


@dataclass(frozen=True, eq=False)
class FastForm:
    density: Callable[[Any, Tensors, TensorVariable], Terms]
    shape: Hashable
    layout: Layout
    places: Array
    """Where the parameters that `density` returns lie in the layout."""
    fixed: dict[str, Array]
    table: dict[str, Array] = field(default_factory=dict)
    """Arrays whose length may change without compiling again."""
    recover: Callable[[Array, np.random.Generator], Parameters] | None = None
    """For a sum over splits: the rest of the parameters, given the split of each draw."""
    splits: int = 1
    log_recovered: Callable[[Array, Parameters], Array] = lambda chosen, parameters: np.zeros(1)
    """The density of what `recover` or `complete` draws."""
    target_accept: float = 0.8
    highest_accept: float = 1.0
    lengths: Mapping[str, str] = field(default_factory=dict)
    """For those of the table whose length is not that of the others, a name for it."""
    complete: Callable[[Parameters, np.random.Generator], Parameters] = lambda found, rng: {}
    """Any parameters that `density` sums out by itself, drawn given the others."""

    @property
    def size(self) -> int:
        """The length of z: a coordinate for each parameter, and one to pick a split."""
        return len(self.places) + (self.recover is not None)

    @property
    def key(self) -> Hashable:
        """Equal for models that can share compiled code."""
        shapes = tuple((name, np.shape(value)) for name, value in self.fixed.items())
        rows = tuple((name, value.shape[1:]) for name, value in self.table.items())
        return self.density, self.shape, self.size, shapes, rows

    @property
    def data(self) -> Array:
        """Everything in one vector: nutpie's compile time grows steeply with each data variable."""
        lengths = list(map(len, self.table.values()))
        parts: list[Any] = [*self.fixed.values(), lengths, *self.table.values()]
        return np.concatenate([np.ravel(part) for part in parts], dtype=float)

    def _unpacked(self, data: TensorVariable) -> Tensors:
        unpacked, at = {}, 0
        for name, value in self.fixed.items():
            piece = data[at : at + np.size(value)] if np.ndim(value) else data[at]
            unpacked[name] = pt.specify_shape(piece.reshape(np.shape(value)), np.shape(value))
            at += np.size(value)
        start: Any = at + len(self.table)
        lengths: dict[str | None, TensorVariable] = {}
        for j, (name, value) in enumerate(self.table.items()):
            # Arrays of one length share it, which lets their operations be fused.
            length = lengths.setdefault(self.lengths.get(name), data[at + j].astype("int64"))
            stop = start + length * int(np.prod(value.shape[1:]))
            piece = data[start:stop].reshape((length, *value.shape[1:]))
            unpacked[name], start = pt.specify_shape(piece, (None, *value.shape[1:])), stop
        return unpacked

    def terms(self, z: TensorVariable, data: TensorVariable, split: TensorVariable) -> Terms:
        """For a vector laid out like `self.data`.

        The parameters are followed by their split, if any, and by its own term of the density.
        """
        total, parameters = self.density(self.shape, self._unpacked(data), z[: len(self.places)])
        if self.recover is None:
            return Terms(total, pt.concatenate([parameters, total[None]]))
        # One more coordinate, an independent standard normal, picks the split unless it is given.
        picked, _ = pick(total, (1 + pt.erf(z[-1] / np.sqrt(2))) / 2)
        split = pt.switch(split < 0, picked, split.astype("int64"))
        parameters = parameters[split] if parameters.ndim > 1 else parameters
        stored = pt.concatenate([parameters, pt.stack([split.astype("float64"), total[split]])])
        return Terms(pt.logsumexp(total) - z[-1] ** 2 / 2, stored)

    def parameters(self, stored: Array, rng: np.random.Generator) -> Parameters:
        """From what `terms` gives, a row for each draw."""
        packed = np.zeros((len(stored), len(self.layout.labels)))
        packed[:, self.places] = stored[:, : len(self.places)]
        rest = (
            {} if self.recover is None else self.recover(stored[:, self.size - 1].astype(int), rng)
        )
        found = self.layout.unpack(packed) | rest
        return found | self.complete(found, rng)


def times(matrix: TensorVariable, vector: TensorVariable) -> TensorVariable:
    """matrix @ vector. BLAS pays only for a stack of them: one compiles faster without it."""
    if vector.ndim > 1:
        return vector @ matrix.T
    if matrix.ndim < 3:
        return (matrix * vector).sum(axis=-1)
    _, rows, columns = matrix.type.shape
    return pt.specify_shape(
        (matrix.reshape((-1, columns)) @ vector).reshape((-1, rows)), (None, rows)
    )
