"""The fast form of exponential smoothing: NUTS moves the constants, with all else integrated out.

Its gradient is by differences, which the filter's lanes give at almost no cost.
"""

import math

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.families.ets.analysis import SmoothingAnalysis
from tszoo.analytic.process.smoothing import filtering
from tszoo.analytic.process.smoothing.filtering import compiled, regressions
from tszoo.analytic.process.smoothing.parts import Steps
from tszoo.analytic.process.state_space import lanes
from tszoo.models.fast.form import FastForm, Tensors, Terms, times
from tszoo.models.operations import WithSlopes

STEP = 1e-5
_INPUTS = ("F", "seen", "sources", "columns", "start", "extra", "numbers")


@compiled
def _evaluate(
    u: Array,
    F: Array,
    seen: Array,
    sources: Array,
    columns: Array,
    start: Array,
    extra: Array,
    numbers: Array,
) -> Array:
    """The log evidence, but for a constant, and then its slopes by the constants' logits u."""
    constants, (slope, shape, scale) = np.empty((len(u) + 1, len(u))), numbers
    for i in range(len(u) + 1):
        for j in range(len(u)):
            constants[i, j] = 1 / (1 + math.exp(-u[j] - STEP * (i == j + 1)))
    steps = Steps(F.copy(), seen.copy(), sources.copy(), int(slope))
    roots, found = regressions(steps, columns.copy(), start.copy(), constants, extra.copy())
    for i in range(len(found)):
        found[i] = -found[i] - shape * math.log(scale + roots[i, -1, -1] ** 2 / 2)
        for j in range(roots.shape[1] - 1):
            found[i] -= math.log(roots[i, j, j])
        found[i] = (found[i] - found[0]) / STEP if i else found[i]
    return found


class Evidence(WithSlopes):
    body, uses = _evaluate, (filtering, lanes)


def _density(shape: None, data: Tensors, z: TensorVariable) -> Terms:
    u, shapes = data["centre"] + times(data["mixing"], z), data["shapes"]
    prior = -(shapes[:, 0] * pt.softplus(-u) + shapes[:, 1] * pt.softplus(u)).sum()
    return Terms(Evidence()(u, *(data[name] for name in _INPUTS))[0] + prior, pt.sigmoid(u))


def fast_smoothing(analysis: SmoothingAnalysis) -> FastForm:
    posterior, given, layout = analysis.posterior, analysis.conditionals, analysis.prior.layout
    (steps, columns, start), noise = given.given, given.prior.noise
    numbers = np.array([steps.slope, noise.alpha + given.n / 2, noise.beta])  # type: ignore[union-attr]
    covariance = np.cov(posterior.states.T, aweights=posterior.weights)
    fixed = {
        "centre": posterior.weights @ posterior.states,
        "mixing": np.linalg.cholesky(np.atleast_2d(covariance)),
        "shapes": analysis.constants.shapes,
    }
    table = dict(zip(_INPUTS, [*steps[:3], columns, start, given.extra.reshape(1, -1), numbers]))
    return FastForm(
        _density,
        None,
        layout,
        layout.places(layout.labels_of("smoothing", "damping")),
        fixed,
        table,
        log_recovered=lambda _, at: posterior.log_conditional_density(at),
        target_accept=0.9,
        lengths={name: name for name in table},
        complete=lambda found, rng: posterior.complete(
            {name: found[name] for name in posterior.state_variables}, rng
        ),
    )


# For Numba's cache, a checksum of the files that it calls: 1662506942
