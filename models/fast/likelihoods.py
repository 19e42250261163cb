"""Each family's log-likelihood at its parameters, under either noise, and the data for it.

Every variable is a flat vector here. `nu` is missing if the noise is normal.
"""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.extended.analysis import Extended
from tszoo.analytic.extended.family_rows import rows_of
from tszoo.analytic.extended.rows import LinearRows, SplitRows
from tszoo.analytic.families.sinusoid.analysis import Cycles
from tszoo.analytic.families.sinusoid.design import Design
from tszoo.analytic.families.sinusoid.states import TIMESCALE_SD, States
from tszoo.analytic.families.sinusoid.white import UnknownFrequency
from tszoo.analytic.families.stationary import StationaryAnalysis
from tszoo.analytic.families.stationary_ar import StationaryAR
from tszoo.analytic.families.tar.analysis import TARAnalysis
from tszoo.analytic.gaussian.factor import triangular_factor
from tszoo.analytic.process.orders import Orders
from tszoo.models import red_noise
from tszoo.models.factors import Factor
from tszoo.models.fast.form import Tensors, times
from tszoo.models.fast.log_kernel import LogKernel, in_blocks
from tszoo.models.fast.whitened import whitened, whitened_data
from tszoo.models.innovations import shocks
from tszoo.models.kalman import log_stable


class Likelihood(NamedTuple):
    function: Callable[[Any, Tensors, Tensors], TensorVariable]
    shape: Hashable
    fixed: dict[str, Array]
    table: dict[str, Array]
    splits: Array | None = None


def _weights(at: Tensors) -> TensorVariable:
    """[X y] times these is the errors."""
    return pt.concatenate([-at["coefficients"], pt.ones(1)])


def _kernel(squares: TensorVariable, at: Tensors) -> TensorVariable:
    """Each row's log density but for its constant, from its squared error over v."""
    if "nu" not in at:
        return -squares / 2
    return -(at["nu"][0] + 1) / 2 * pt.log1p(squares / at["nu"][0])


def _constant(n: TensorVariable, at: Tensors) -> TensorVariable:
    if "nu" not in at:
        return 0 * n
    nu = at["nu"][0]
    return n * (pt.gammaln((nu + 1) / 2) - pt.gammaln(nu / 2) - pt.log(nu) / 2)


def _of_errors(errors: TensorVariable, data: Tensors, at: Tensors) -> TensorVariable:
    kernel = _kernel(errors**2 / at["v"][0], at).sum()
    return kernel + _constant(data["n"], at) - data["n"] * at["log_v"][0] / 2


def _linear(shape: None, data: Tensors, at: Tensors) -> TensorVariable:
    if "nu" not in at:
        return _of_errors(times(data["factor"], _weights(at)), data, at)
    nu, rows = at["nu"][0], data["rows"]
    scaled = _weights(at) / pt.sqrt(nu * at["v"][0])
    kernel = -(nu + 1) / 2 * LogKernel()(scaled, rows)[0]
    return kernel + _constant(data["n"], at) - data["n"] * at["log_v"][0] / 2


def _linear_data(rows: LinearRows, student: bool) -> Likelihood:
    n = len(rows.table)
    if not student:
        root = triangular_factor(list(rows.table.T), intercept=False)
        return Likelihood(_linear, None, {"n": np.array(n), "factor": root}, {})
    return Likelihood(_linear, None, {"n": np.array(n)}, {"rows": in_blocks(rows.table)})


def _factors(orders: Orders, at: Tensors, sign: int) -> list[Factor]:
    return [Factor(-sign * at[each.name], each.steps.tolist()) for each in orders.of_sign(sign)]


def _conditional(orders: Orders, data: Tensors, at: Tensors) -> TensorVariable:
    ar, ma = _factors(orders, at, 1), _factors(orders, at, -1)
    edges = [
        log_stable(Factor(-each.sign * at[each.name], each.subset))
        for each in orders.polynomials
        if each.subset
    ]
    errors = shocks(data["rows"] @ _weights(at), ar, ma, data["covered"])
    return _of_errors(errors, data, at) + sum(edges)


def _filtered(shape: tuple[Orders, bool], data: Tensors, at: Tensors) -> TensorVariable:
    """An `autoregression` has one column, whose coefficient is the mean."""
    (orders, autoregression), size = shape, data["factor"].type.shape[0]
    x = [
        each.sign * at[each.name] / each.bounds if each.subset else at[f"{each.name}_scale"]
        for each in orders.polynomials
    ]
    _, log_det, gram, _ = whitened(pt.concatenate(x), data, orders.size)
    if autoregression:
        at = at | {"coefficients": at["coefficients"][: size - 1] / (1 - at["phi"].sum())}
    errors = times(data["factor"], _weights(at))
    squares = times(errors, times(gram, errors))
    return -(data["n"] * at["log_v"][0] + log_det + squares / at["v"][0]) / 2


def _stationary_data(analysis: StationaryAnalysis, times: Array, student: bool) -> Likelihood:
    whitener, n = analysis.whitener, np.array(len(times))
    orders = Orders(analysis.orders.polynomials)
    if student:
        rows = np.nan_to_num(whitener.table)
        covered = np.isin(range(len(rows)), times)
        return Likelihood(_conditional, orders, {"n": n}, {"rows": rows, "covered": covered})
    fixed, table = whitened_data(analysis, analysis.peaks[0][1], np.eye(whitener.k + 1)[..., None])
    fixed |= {"n": n, "factor": whitener.basis.root}
    return Likelihood(_filtered, (orders, isinstance(analysis, StationaryAR)), fixed, table)


def _regimes(columns: tuple[tuple[int, ...], ...], data: Tensors, at: Tensors) -> TensorVariable:
    """Under each split. Every row starts in the top regime, and a run of them moves down."""
    each, start = [], 0
    for j, own in enumerate(columns):
        beta, start = at["coefficients"][start : start + len(own)], start + len(own)
        errors = data["y"] - sum(beta[i] * data["design"][:, c] for i, c in enumerate(own))
        log_v = at["log_v"][min(j, at["v"].type.shape[0] - 1)]
        each.append(_kernel(errors**2 * pt.exp(-log_v), at) - log_v / 2)
    total = data["log_prior"] + each[-1].sum() + _constant(data["n"], at)
    order, cuts = data["order"].T.ravel().astype("int64"), data["cuts"].astype("int64")
    for j in range(len(columns) - 1):
        gains = pt.concatenate([pt.zeros(1), (each[j] - each[j + 1])[order].cumsum()])
        total += gains[cuts[:, j + 1]] - gains[cuts[:, 0]]
    return total


def _regimes_data(rows: SplitRows) -> Likelihood:
    search, sample = rows.splits, rows.splits.sample
    log_prior = rows.log_prior(np.arange(len(rows.candidates))[:, None])
    splits = rows.candidates[log_prior > -np.inf]
    first = splits[:, :1].astype(int) * search.n  # each delay's rows follow the last's
    table = {
        "y": sample.y,
        "design": sample.design,
        "order": search.order.T,
        "cuts": np.hstack([first, first + splits[:, 1:]]),
        "log_prior": log_prior[log_prior > -np.inf],
    }
    columns = tuple(map(tuple, search.columns))
    return Likelihood(_regimes, columns, {"n": np.array(search.n)}, table, splits)


class _Waves(NamedTuple):
    harmonics: int
    sines: tuple[int, ...]
    order: int
    uneven: bool
    """Whether the noise's steps differ in length."""
    lognormal: bool
    """Whether a timescale has its default prior."""


def _waves(shape: _Waves, data: Tensors, at: Tensors) -> TensorVariable:
    """With the priors of a period and a timescale, and the order of the frequencies."""
    total, frequencies = pt.zeros(()), data.get("known")
    if frequencies is None:
        frequencies = (at["frequency"][:, None] * np.arange(1, shape.harmonics + 1)).ravel()
        total -= 2 * data["by_period"] * pt.log(at["frequency"]).sum()
        if len(shape.sines) > shape.harmonics:
            total += pt.switch((pt.diff(at["frequency"]) > 0).all(), 0, -np.inf)
    angle, errors = data["time"][:, None] * (2 * np.pi * frequencies), data["y"]
    errors -= (at["a"] * pt.cos(angle)).sum(axis=1) + at.get("intercept", [0])[0]
    if shape.sines:
        errors -= (at["b"] * pt.sin(angle if "known" not in data else angle[:, shape.sines])).sum(1)
    if "others" in data:
        errors -= times(data["others"], at["coefficients"][-data["others"].type.shape[1] :])
    timescale = at["timescale"][0] if "timescale" in at else None
    if shape.lognormal:
        total -= ((at["timescale_scale"][0] - data["log_timescale"]) / TIMESCALE_SD) ** 2 / 2
    v, phi, seen = at["v"][0], at.get("phi"), 1
    if "table" in data:
        errors, variances = red_noise.filtered(
            errors, data["table"], v, phi, shape.order, timescale
        )
        seen = data["table"][:, 0]
    elif shape.order:
        steps = pt.diff(data["time"]) if shape.uneven else None
        errors, variances = red_noise.first_order(errors, steps, v, phi, timescale)
    else:
        variances = v + data["sd"] ** 2 if "sd" in data else v
    squares, logs = errors**2 / variances, pt.log(variances)
    if shape.order and not shape.uneven and "table" not in data:  # only the first differs
        logs = pt.log(v) - pt.log1p(-(at["phi"][0] ** 2)) / data["n"]
    return total + (seen * (_kernel(squares, at) - logs / 2)).sum() + _constant(data["n"], at)


def _waves_data(design: Design, states: States | None) -> Likelihood:
    series, waves, t = design.data.series, design.waves, design.data.series.timeline.times
    order, timescale = (states.order, states.timescale) if states else (0, None)
    table, rows = {"y": np.nan_to_num(series.values, nan=design.y[0]), "time": t}, design.times
    if design.others:
        table["others"] = np.zeros((len(t), len(design.others)))
        table["others"][rows] = np.transpose(design.others)
    if order > (series.sd is None):
        table["table"] = red_noise.table_of(series.values, t if series.uneven else None, series.sd)
        rows = np.arange(len(t))
    elif series.sd is not None:
        table["sd"] = series.sd
    fixed = {"n": np.array(len(design.y)), "log_timescale": np.log(timescale or 1)}
    if waves.range:
        fixed["by_period"] = np.array(waves.range.by_period)
    else:
        fixed["known"] = np.array(waves.known)
    shape = _Waves(
        waves.harmonics,
        tuple(np.flatnonzero(design.sines).tolist()),
        order,
        bool(order) and (series.uneven or series.has_gaps),
        bool(states and timescale and "timescale" not in states.laws),
    )
    return Likelihood(_waves, shape, fixed, {name: each[rows] for name, each in table.items()})


def likelihood(analysis: Extended | Cycles) -> Likelihood:
    if isinstance(analysis, Cycles):
        return _waves_data(analysis.design, analysis.states)
    plain, student = analysis.plain, analysis.student is not None
    match plain:
        case Cycles():
            return likelihood(plain)
        case UnknownFrequency():
            return _waves_data(plain.design, None)
        case TARAnalysis():
            return _regimes_data(SplitRows(plain))
        case StationaryAnalysis() if not (isinstance(plain, StationaryAR) and plain.conditional):
            return _stationary_data(plain, analysis.times, student)
    rows = rows_of(plain, analysis.times, None)
    assert isinstance(rows, LinearRows)
    return _linear_data(rows, student)
