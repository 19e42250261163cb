"""The fast form under t noise or priors by variable, for every family, and for waves in red
noise.

A law's numbers are data, so only a change of its family compiles anything.
"""

from collections.abc import Callable, Hashable
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from tszoo.analytic.data.arguments import Parameters
from tszoo.analytic.data.layout import subset
from tszoo.analytic.extended.analysis import Extended
from tszoo.analytic.extended.rows import ARMARows
from tszoo.analytic.families.regression import CorrelatedErrors
from tszoo.analytic.families.sinusoid.analysis import Cycles
from tszoo.analytic.families.sinusoid.peaks import Peaks
from tszoo.analytic.families.tar.analysis import TARAnalysis
from tszoo.analytic.gaussian.laws import Gamma
from tszoo.models.fast import coordinates
from tszoo.models.fast.coordinates import Part
from tszoo.models.fast.form import FastForm, Tensors, Terms
from tszoo.models.fast.likelihoods import likelihood
from tszoo.models.fast.priors import log_prior, prior_numbers
from tszoo.models.fast.threshold import summed_over
from tszoo.models.fast.whitened import HIGHEST_ACCEPT, OWN_LENGTHS
from tszoo.models.laws import PyMCLaw

SUMMED = ("threshold", "delay")


class _Shape(NamedTuple):
    parts: tuple[Part, ...]
    coefficients: tuple[int, ...]
    """Where the blocks' lie among the parameters."""
    owners: tuple[int, ...]
    """The block of each of those."""
    laws: tuple[tuple[str, PyMCLaw | None], ...]
    """With the names of data for their numbers. None is the default for nu."""
    likelihood: Callable[[Any, Tensors, Tensors], TensorVariable]
    detail: Hashable


def _log_laws(shape: _Shape, data: Tensors, at: Tensors) -> TensorVariable:
    total, shapes = pt.zeros(()), {part.name: part.shape for part in shape.parts}
    for name, law in shape.laws:
        value = pt.specify_shape(at[name].reshape(shapes[name]), shapes[name])
        if law is None:
            total += (data["alpha"] - 1) * pt.log(at["nu"][0]) - data["rate"] * at["nu"][0]
        else:
            total += law.holding(data[f"{name} {j}"] for j in count()).kernel(value).sum()
        if name in coordinates.POSITIVE:
            total += at[f"{name}_scale"].sum()
    return total


def _density(shape: _Shape, data: Tensors, z: TensorVariable) -> Terms:
    at, scales, jacobian = coordinates.parameters(shape.parts, data, z)
    parameters = pt.concatenate(list(at.values()))
    places = np.array(shape.coefficients, int)
    coefficients = (
        parameters[places] if (places != range(len(places))).any() else parameters[: len(places)]
    )
    at |= {f"{name}_scale": value for name, value in scales.items()}
    at |= {"log_v": scales["v"], "coefficients": pt.specify_shape(coefficients, len(places))}
    if "fixed_nu" in data:
        at["nu"] = data["fixed_nu"]
    owners = np.array(shape.owners) if any(shape.owners) else np.s_[:]
    prior = _log_laws(shape, data, at)
    if "root" in data:
        prior += log_prior(data, at["coefficients"], at["log_v"], owners)
    return Terms(shape.likelihood(shape.detail, data, at) + prior + jacobian, parameters)


def _draws(analysis: Extended | Cycles) -> Parameters:
    """NUTS can explore only one mode of a frequency, so it is given the heaviest."""
    posterior = analysis.posterior
    draws = posterior.typical(2000)
    if not isinstance(posterior, Peaks) or not posterior.frequencies:
        return draws
    draws = posterior.typical(20_000)
    return subset(draws, posterior.in_heaviest(draws, 50))


def fast_extended(analysis: Extended | Cycles) -> FastForm:
    prior, layout, plain = analysis.prior, analysis.prior.layout, getattr(analysis, "plain", None)
    signs = {name: region.sign * (not region.lags) for name, region in prior.regions.items()}
    variables = [each for each in layout.variables.values() if each.name not in SUMMED]
    floors = {name: law.lowest for name, law in prior.laws.items() if isinstance(law, Gamma)}
    parts = [Part(v.name, v.shape, signs.get(v.name, 0), floors.get(v.name, 0)) for v in variables]
    places = layout.places(layout.labels_of(*(part.name for part in parts)))
    blocks, own = prior.blocks, likelihood(analysis)
    if (
        isinstance(analysis, Extended)
        and analysis.given.anchor
        and isinstance(plain, CorrelatedErrors)
    ):
        blocks = ARMARows(plain, analysis.times, analysis.given.anchor).blocks

    fixed = dict(own.fixed)
    if any(block.prior.held.any() or block.prior.noise.tail for block in blocks):  # else it is flat
        fixed |= prior_numbers([block.prior for block in blocks])
    given = {name for name, law in prior.laws.items() if isinstance(law, PyMCLaw)} - {*SUMMED}
    bent = any(signs.values()) or bool(layout.labels_of("frequency", "timescale")) or bool(given)
    fixed |= coordinates.learn(parts, prior, _draws(analysis), bent)
    if isinstance(analysis, Extended) and analysis.student and analysis.student.nu:
        fixed["fixed_nu"] = np.array([analysis.student.nu])
    laws: list[tuple[str, PyMCLaw | None]] = []
    for name, law in prior.laws.items():
        if isinstance(law, Gamma):
            fixed |= {"alpha": np.array(law.alpha), "rate": np.array(law.rate)}
            laws.append((name, None))
        elif isinstance(law, PyMCLaw) and name not in SUMMED:
            fixed |= {f"{name} {j}": numbers for j, numbers in enumerate(law.numbers)}
            laws.append((name, law.holding(count())))

    coefficients = [np.searchsorted(places, block.coefficients).tolist() for block in blocks]
    shape = _Shape(
        tuple(parts),
        tuple(j for each in coefficients for j in each),
        tuple(b for b, each in enumerate(coefficients) for _ in each),
        tuple(laws),
        own.function,
        own.shape,
    )
    accept = 0.9 if prior.regions or own.fixed["n"] < 200 else 0.8  # nu's tail is then long
    form = FastForm(
        _density,
        shape,
        layout,
        places,
        fixed,
        own.table,
        target_accept=accept,
        highest_accept=HIGHEST_ACCEPT if "steps" in fixed else 1,
        lengths=OWN_LENGTHS | dict.fromkeys(["cuts", "log_prior"], "splits"),
    )
    if isinstance(plain, TARAnalysis) and own.splits is not None:
        return summed_over(own.splits, plain.splits, form)
    return form
