"""The fast form of a known number of breaks: NUTS moves the segments' parameters, with the times of
the breaks summed out.

That sum is not the second route's. With the parameters given, a row's segment is a Markov chain
that stays or moves on by one (Chib, 1998), so one pass over the rows is enough.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from numba import njit
from pytensor.tensor import TensorVariable
from scipy.special import logit

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import vectors
from tszoo.analytic.extended.break_powers import BreakPowers
from tszoo.analytic.families.breaks.analysis import BreaksAnalysis
from tszoo.analytic.gaussian.factor import triangular_factor
from tszoo.analytic.process.transforms import POWERS
from tszoo.models.fast.form import FastForm, Tensors, Terms, times
from tszoo.models.operations import OfFirst

compiled = njit(cache=True, error_model="numpy")


@compiled
def _forward(loglik: Array) -> tuple[float, Array]:
    """From each row's log-likelihood in each segment: their sum over the segmentations, and the
    chance that the row before one in each segment is in it too.
    """
    (n, segments), stay = loglik.shape, np.zeros(loglik.shape)
    so_far = np.full(segments, -np.inf)
    so_far[0] = loglik[0, 0]
    for t in range(1, n):
        for j in range(min(t, segments - 1), -1, -1):
            here, before = so_far[j], so_far[j - 1] if j else -np.inf
            lesser = math.exp(-abs(here - before))
            stay[t, j] = (1.0 if here > before else lesser) / (1 + lesser)
            so_far[j] = max(here, before) + math.log1p(lesser) + loglik[t, j]
    return so_far[-1], stay


@compiled
def _total(loglik: Array) -> Array:
    """The sum's derivatives, which are each row's chances of each segment; then a row with it."""
    total, stay = _forward(loglik.copy())
    found = np.zeros((len(stay) + 1, stay.shape[1]))
    found[-1, 0], found[-2, -1] = total, 1.0
    for t in range(len(stay) - 1, 0, -1):
        for j in range(stay.shape[1]):
            found[t - 1, j] += found[t, j] * stay[t, j]
            found[t - 1, j - 1] += found[t, j] * (1 - stay[t, j])
    return found


@compiled
def _draw_starts(loglik: Array, uniforms: Array) -> Array:
    """Backwards: each segment lasts until the chance of staying so long falls below a uniform."""
    stay, starts, t = _forward(loglik)[1], np.zeros(len(uniforms), np.int64), len(loglik) - 1
    for j in range(len(uniforms), 0, -1):
        chance = stay[t, j]
        while chance > uniforms[j - 1]:
            t -= 1
            chance *= stay[t, j]
        starts[j - 1], t = t, t - 1
    return starts


class OverSegmentations(OfFirst):
    body, ndim = _total, 2

    def slopes(self, inputs: Any, output: Any, cotangent: Any) -> Any:
        return cotangent[-1, 0] * output[:-1]


class _Shape(NamedTuple):
    """How many sets of coefficients there are, their size, and how many variances."""

    sets: int
    k: int
    variances: int
    scaled: bool
    """Whether the coefficients' prior is in units of v."""
    powered: bool
    """Whether there is an unknown power."""


def _loglik(rows: Any, beta: Any, v: Any, log: Any) -> Any:
    errors = rows[:, -1:] - (rows[:, None, :-1] * beta).sum(axis=-1)
    return -(log(v) + errors**2 / v) / 2


def _at_power(rows: Any, data: Any, power: Any) -> Any:
    """With the columns that are y or its lags transformed."""
    boxcox = data["centre of y"] * (1 + np.expm1(power * data["logs"]) / power)
    return rows + data["of y"] * (boxcox - rows)


def _density(shape: _Shape, data: Tensors, z: TensorVariable) -> Terms:
    """u is the coefficients, the log variances, and the logits of the rate and of any power."""
    u, size = data["centre"] + times(data["mixing"], z), shape.sets * shape.k
    beta, log_v, odds = (
        u[:size].reshape((shape.sets, shape.k)),
        u[size : size + shape.variances],
        u[size + shape.variances],
    )
    v, (alpha, scale, a, b) = pt.exp(log_v), (data["numbers"][j] for j in range(4))
    rows, total, found = data["rows"], 0, [u[:size], v, pt.sigmoid(odds)[None]]
    if shape.powered:
        found.append(power := POWERS[0] + np.ptp(POWERS) * pt.sigmoid(u[-1:]))
        rows = _at_power(rows, data, power[0])
        total = power[0] * data["logs"][:, -1].sum() - pt.softplus(u[-1]) - pt.softplus(-u[-1])
    total += OverSegmentations()(_loglik(rows, beta, v, pt.log))[-1, 0]
    squares = (((beta - data["mean"])[:, None] * data["root"]).sum(axis=-1) ** 2).sum(axis=-1)
    spread = v if shape.scaled else scale / alpha
    total -= ((shape.k * pt.log(spread) + squares / spread) / 2).sum()
    total -= (alpha * log_v + scale / v).sum() + a * pt.softplus(-odds) + b * pt.softplus(odds)
    return Terms(total, pt.concatenate(found))


def _for_powers(whole: BreakPowers) -> tuple[dict[str, Array], dict[str, Array]]:
    """What `_at_power` needs: the arrays of a fixed size, and those with a row for each time."""
    terms, centre = whole.plain.rows.terms, whole.centre
    logs, layout = np.log(whole.data.y / centre), terms.one_segment
    of_y = np.r_[np.isin(layout.labels, layout.labels_of("phi")), 1.0]
    table = np.column_stack([*terms.columns(logs, whole.data.x, whole.times), logs[whole.times]])
    return {"centre of y": np.array(centre), "of y": of_y}, {"logs": of_y * table}


def fast_breaks(whole: BreaksAnalysis | BreakPowers) -> FastForm:
    analysis = whole.plain if isinstance(whole, BreakPowers) else whole
    fixed, table = _for_powers(whole) if isinstance(whole, BreakPowers) else ({}, {})
    prior, terms, own = analysis.prior, analysis.rows.terms, analysis.changes.regression
    rows, (breaks,) = np.column_stack([analysis.rows.design, analysis.rows.y]), prior.counts
    typical = whole.posterior.typical(4000)
    _, beta, v = terms.split(typical)
    u = np.column_stack([beta.reshape(len(v), -1), np.log(v), logit(typical["rate"])])
    if table:
        u = np.c_[u, logit((typical["lambda"] - POWERS[0]) / np.ptp(POWERS))]
    centre = np.median(u, axis=0)
    mixing = triangular_factor(list((u - centre).T), False).T / len(u) ** 0.5
    noise = analysis.changes.noise
    numbers = np.array([noise.alpha, noise.beta, *prior.rate_given(np.array(breaks))])

    def logliks(parameters: Parameters) -> Any:
        for j, (beta, v) in enumerate(zip(*terms.split(parameters)[1:])):
            own = _at_power(rows, fixed | table, parameters["lambda"][j]) if table else rows
            yield np.ascontiguousarray(_loglik(own, beta, v, np.log))

    def complete(parameters: Parameters, rng: np.random.Generator) -> Parameters:
        found = [_draw_starts(each, rng.random(breaks)) for each in logliks(parameters)]
        return {"start": prior.times[np.array(found)]} if breaks else {}

    def log_completed(_: Array, parameters: Parameters) -> Array:
        t, found = np.arange(len(rows)), []
        for each, edges in zip(logliks(parameters), prior.edges(terms.split(parameters)[0])):
            found.append(each[t, np.searchsorted(edges, t, "right") - 1].sum() - _forward(each)[0])
        return np.array(found)

    layout = whole.prior.layout
    each = layout.unpack(np.arange(len(layout.labels))[None])
    places = np.hstack(
        [*map(np.ravel, terms.split(each)[1:]), vectors(each, "rate", "lambda")[0].astype(int)]
    )
    return FastForm(
        _density,
        _Shape(beta.shape[1], beta.shape[2], v.shape[1], terms.varies("beta"), bool(table)),
        layout,
        places,
        {
            "centre": centre,
            "mixing": mixing,
            "mean": own.mean,
            "root": own.root,
            "numbers": numbers,
            **fixed,
        },
        {"rows": rows, **table},
        log_recovered=log_completed,
        target_accept=0.9,
        complete=complete,
    )
