"""The fast form of a dynamic linear model: the analytic filter, in coordinates that make each
parameter's posterior about standard normal.

Its gradient is by differences, which the filter's lanes give at almost no cost. As in `whitened`,
a force that is slightly off leaves NUTS exact.
"""

from itertools import count
from typing import Any, NamedTuple

import numpy as np
from pytensor.tensor import TensorVariable

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.families.dynamic import bending, coordinates
from tszoo.analytic.families.dynamic.analysis import DynamicAnalysis
from tszoo.analytic.families.dynamic.bending import bend, fit_bend
from tszoo.analytic.families.dynamic.coordinates import locate
from tszoo.analytic.posterior.weighted import Weights
from tszoo.analytic.process import filtering as arma_filtering
from tszoo.analytic.process.state_space import filtering, lanes, roots
from tszoo.analytic.process.state_space.filtering import System, compiled, log_likelihood
from tszoo.models.fast.form import FastForm, Tensors, Terms
from tszoo.models.fast.whitened import HIGHEST_ACCEPT
from tszoo.models.laws import PyMCLaw
from tszoo.models.operations import OfFirst

STEP = 1e-4


@compiled
def _evaluate(
    z: Array,
    mixing: Array,
    quantiles: Array,
    table: Array,
    orders: Array,
    constants: Array,
    places: Array,
    states: Array,
    entries: Array,
    rows: Array,
) -> Array:
    """Axes: the order; the log density and then each parameter; its value and then its slopes."""
    d, found = len(z), np.empty((len(orders), len(z) + 1, len(z) + 1))
    system = System(constants.copy(), places.copy(), states.copy(), entries.copy(), rows.copy())
    x = np.zeros((d + 1, d))  # mixing·z, at z and a step from it along each axis
    for i in range(d + 1):
        for j in range(d):
            for k in range(d):
                x[i, j] += mixing[j, k] * (z[k] + STEP * (i == k + 1))
    u, volume = bend(x, quantiles.copy())
    for o in range(len(orders)):
        packed, prior = locate(table.copy(), u, orders[o], d + (orders[o] > 0))
        likelihood = log_likelihood(system, packed)
        for j in range(d + 1):
            for i in range(d + 1):
                value = (
                    packed[i, int(table[j - 1, 0])] if j else likelihood[i] + prior[i] + volume[i]
                )
                found[o, j, i] = (value - found[o, j, 0]) / STEP if i else value
    return found


class Density(OfFirst):
    body, ndim = _evaluate, 3
    uses = (bending, coordinates, filtering, arma_filtering, lanes, roots)

    def slopes(self, inputs: Any, output: Any, cotangent: Any) -> Any:
        return (cotangent[:, :, 0, None] * output[:, :, 1:]).sum(axis=(0, 1))


class _Shape(NamedTuple):
    laws: tuple[tuple[str, PyMCLaw, int, tuple[int, ...]], ...]
    """The user's, each with its variable's first place and its shape."""
    orders: bool


def _density(shape: _Shape, data: Tensors, z: TensorVariable) -> Terms:
    names = ["mixing", "quantiles", "table", "orders", *System._fields]
    found = Density()(z, *(data[name] for name in names))[:, :, 0]
    total, values = found[:, 0] if shape.orders else found[0, 0], found[0, 1:]
    for name, law, start, size in shape.laws:
        value = values[start : start + int(np.prod(size))].reshape(size)
        total += law.holding(data[f"{name} {j}"] for j in count()).kernel(value).sum()
    return Terms(total, values)


def _coordinates(analysis: DynamicAnalysis) -> dict[str, Array]:
    if analysis.why_no_posterior:
        _, start = max(analysis.peaks.values(), key=lambda peak: peak[0])
        points, weights = start.draw(4000, np.random.default_rng(0)), Weights(np.zeros(4000))
    else:
        points, weights = analysis.posterior.points, analysis.posterior.weights
    quantiles, x = fit_bend(points, weights)
    return {"mixing": np.linalg.cholesky(np.atleast_2d(np.cov(x.T))), "quantiles": quantiles}


def fast_dynamic(analysis: DynamicAnalysis) -> FastForm:
    own, layout = analysis.coordinates, analysis.layout
    orders = np.array(list(analysis.peaks) if analysis.structure.orders else [0])
    fixed, laws = _coordinates(analysis) | {"table": own.table}, []
    for name, law in own.given.items():
        assert isinstance(law, PyMCLaw)
        fixed |= {f"{name} {j}": numbers for j, numbers in enumerate(law.numbers)}
        variable = layout.variables[name]
        start = own.places.tolist().index(layout.labels.index(variable.labels[0]))
        laws.append((name, law.holding(count()), start, variable.shape))
    tables = {"orders": orders, **analysis.problem.system._asdict()}
    return FastForm(
        _density,
        _Shape(tuple(laws), bool(analysis.structure.orders)),
        layout,
        own.places,
        fixed,
        tables,
        (lambda chosen, rng: {"order": orders[chosen]}) if analysis.structure.orders else None,
        len(orders),
        # Shelves meet at sharp corners, and a prior at odds with the data can make another.
        target_accept=0.9 if len(own.places) > 3 or own.given else 0.8,
        highest_accept=HIGHEST_ACCEPT,
        lengths={name: name for name in tables},
    )


# For Numba's cache, a checksum of the files that it calls: 3444049701
