"""Coordinates in which NUTS can sample a threshold, a delay or a frequency.

Each is a PyMC transform with its Jacobian, so the model stays just the one that was declared.
A poor choice here could slow the sampler, but could not change the posterior.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import Transform
from pymc.model.fgraph import fgraph_from_model, model_free_rv, model_from_fgraph
from pytensor.graph.basic import clone_get_equiv
from pytensor.tensor import TensorVariable
from scipy.special import expit, logit

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.gaussian.laws import Law
from tszoo.models.regimes import gaps


def pick(log_weights: TensorVariable, u: TensorVariable) -> tuple[TensorVariable, TensorVariable]:
    """The component that a uniform u selects by inverting the cdf, and how far into it u lies."""
    weights = pt.exp(log_weights - log_weights.max())
    ladder = pt.cumsum(weights)
    chosen = (ladder[:-1] <= u * ladder[-1]).sum()
    return chosen, 1 - (ladder[chosen] - u * ladder[-1]) / weights[chosen]


@dataclass(eq=False)
class ConditionalQuantile(Transform):
    """A variable whose likelihood is constant in cells, as its quantile given all the others.

    The variable's input is each cell's log weight, prior × likelihood. The Jacobian is then
    volume / P(cell | the rest), which trades the cell's own likelihood for the sum over all the
    cells. So the steps are summed out, NUTS sees a smooth density, and each draw has a cell.
    """

    lower: Array  # (cells,), or (cells, 2) for a pair of thresholds
    upper: Array
    log_volume: Array
    name = "quantile"

    def forward(self, value: TensorVariable, *_: Any) -> TensorVariable:
        return pt.zeros_like(value)  # only ever asked for a start, and the median is a good one

    def backward(self, z: TensorVariable, size: Any, log_weights: Any, *_: Any) -> TensorVariable:
        u = pt.sigmoid(z).ravel()
        cell, within = pick(log_weights, u[0])
        lower, upper = (pt.as_tensor(ends)[cell] for ends in (self.lower, self.upper))
        # Rounding stops the gradient. nutpie would rewrite a `disconnected_grad` away.
        place = pt.sort(lower + (upper - lower) * pt.floor(u[0].set(within) * 2**40) / 2**40)
        return place if z.ndim else place[0]

    def log_jac_det(
        self, z: TensorVariable, size: Any, log_weights: Any, *_: Any
    ) -> TensorVariable:
        cell, _ = pick(log_weights, pt.sigmoid(z).ravel()[0])
        log_chance = log_weights[cell] - pt.logsumexp(log_weights)
        logistic = -(pt.softplus(z) + pt.softplus(-z)).sum()
        return pt.as_tensor(self.log_volume)[cell] - log_chance + logistic


@dataclass(eq=False)
class AroundPeak(Transform):
    """frequency = lower + width·sigmoid(centre + scale·z)."""

    lower: Any
    width: Any
    centre: Any
    scale: Any
    name = "peak"
    ndim_supp = 0

    def backward(self, z: TensorVariable, *_: Any) -> TensorVariable:
        return self.lower + self.width * pt.sigmoid(self.centre + self.scale * z)

    def forward(self, frequency: TensorVariable, *_: Any) -> TensorVariable:
        return (pm.math.logit((frequency - self.lower) / self.width) - self.centre) / self.scale

    def log_jac_det(self, z: TensorVariable, *_: Any) -> TensorVariable:
        x = self.centre + self.scale * z
        return pt.log(self.width * self.scale) - pt.softplus(x) - pt.softplus(-x)


class AroundPeaks(AroundPeak):
    ndim_supp = 1

    def log_jac_det(self, z: TensorVariable, *_: Any) -> TensorVariable:
        return super().log_jac_det(z).sum()


def _parameters(variable: TensorVariable, kinds: tuple[str, ...]) -> list[Array] | None:
    """A prior's numbers, unless a subclass has declared it as something else."""
    op = variable.owner.op
    if type(op).__name__ not in kinds:
        return None
    return [each.eval(mode="FAST_COMPILE") for each in op.dist_params(variable.owner)]


def _substitute(model: pm.Model, expression: TensorVariable, swap: Any) -> TensorVariable:
    """A copy of the expression, with some of the model's variables swapped for others."""
    keep = {"copy_inputs": False, "copy_orphans": False}
    return clone_get_equiv(model.free_RVs, [expression], memo=dict(swap), **keep)[expression]


def _transformed(
    model: pm.Model, name: str, transform: Transform, given: TensorVariable, start: Any
) -> pm.Model:
    """A copy in which `name` keeps its prior, and has a transform that can read `given`."""
    prior = model[name].owner.clone().outputs[model[name].index]
    graph, copies = fgraph_from_model(model)
    given = _substitute(model, given, copies)
    variable = pm.CustomDist.dist(
        given,
        dist=lambda given, size: prior.astype("float64"),
        logp=lambda value, given: pm.logp(prior, value.astype(prior.dtype)),
        support_point=lambda *_: pt.as_tensor(np.float64(start)),
        signature=f"(cells)->({'n' * prior.ndim})",
        class_name=type(prior.owner.op).__name__.removesuffix("RV"),
    )
    value = variable.type(f"{name}_{transform.name}__")
    new = model_free_rv(variable, value, transform, name, *copies[model[name]].owner.op.dims)
    for node, place in list(graph.clients[copies[model[name]]]):
        is_output = not node.outputs  # the model's own entry; the likelihood wants the old type
        replacement = new if is_output else new.astype(prior.dtype)
        graph.change_node_input(node, place, replacement, import_missing=True, check=False)
    return model_from_fgraph(graph, mutate_fgraph=True)


def start_at_peak(model: pm.Model, y: Array, harmonics: int, law: Law | None) -> pm.Model:
    """The likelihood has one narrow peak among about T small ones, and a gradient leads only to
    the nearest. So centre the frequency on the periodogram's peak, and scale it to that width.
    """
    if "frequency" not in model or not (bounds := _parameters(model["frequency"], ("UniformRV",))):
        return model
    (lower, upper), size = map(float, bounds), 2 ** (8 * len(y) * harmonics).bit_length()
    centred = np.nan_to_num(y - np.nanmean(y))
    power = np.abs(np.fft.rfft(centred, size)) ** 2 * 2 / np.isfinite(y).sum()
    grid = np.linspace(lower, upper, int(size * harmonics * (upper - lower)) + 5)[1:-1]
    explained = power[np.rint(np.outer(range(1, harmonics + 1), grid) * size).astype(int)].sum(0)
    height = -len(y) / 2 * np.log(np.maximum(1.01 - explained / (centred @ centred), 0.01))
    best = np.argmax(explained if law is None else height + law.log_density(grid))
    peak, left = grid[best], centred @ centred / explained[best] - 1
    sd = (3 * max(left, 0.01) / len(y) ** 3) ** 0.5 / np.pi  # the Cramér–Rao bound
    share = (peak - lower) / (upper - lower)
    scale = min(sd / ((upper - lower) * share * (1 - share)), 1)
    transform = AroundPeak(lower, upper - lower, logit(share), scale)
    return _transformed(model, "frequency", transform, pt.zeros(1), peak)


def start_at_peaks(
    model: pm.Model, lower: float, width: float, centre: Array, scale: Array
) -> pm.Model:
    """The same, for any number of frequencies whose logits' peak is known."""
    shape, kind = ((-1,), AroundPeaks) if model["frequency"].ndim else ((), AroundPeak)
    transform = kind(lower, width, centre := centre.reshape(shape), scale.reshape(shape))
    return _transformed(model, "frequency", transform, pt.zeros(1), lower + width * expit(centre))


def sum_out_splits(model: pm.Model, z: dict[int, Array], middle: int, law: Law | None) -> pm.Model:
    """The likelihood is a step function of a threshold, so no gradient can find it.

    `z` is the threshold variable under each delay. Two thresholds leave `middle` rows between.
    """
    bounds = (
        _parameters(model["threshold"], ("UniformRV", "OrderedUniform"))
        if "threshold" in model
        else None
    )
    chances = _parameters(model["delay"], ("CategoricalRV",)) if "delay" in model else None
    if ("threshold" in model and not bounds) or not (bounds or chances):
        return model
    if chances and np.flatnonzero(chances[0]).tolist() != list(z):
        return model

    def log_likelihood(model: pm.Model, delay: int, threshold: Any = None) -> TensorVariable:
        """Of each row, at a given delay and threshold."""
        fixed = {"delay": np.int64(delay), "threshold": threshold}
        swap = {
            model[k]: pt.as_tensor(v).astype(model[k].dtype) for k, v in fixed.items() if k in model
        }
        y = _substitute(model, model["y"], swap)
        return pm.logp(y, model.rvs_to_values[model["y"]], warn_rvs=False)

    def by_delay(model: pm.Model, delay: int) -> TensorVariable:
        """log p(y, cell | delay, the rest), from cumulative sums over the sorted rows."""
        if not bounds:
            return log_likelihood(model, delay).sum()[None]
        cuts, lower, upper, volume = cells[delay]
        shape, count = model["threshold"].type.shape, cuts.shape[1]
        everyone_in = np.where(np.tri(count + 1, count, -1), -np.inf, np.inf)  # each regime
        each = [log_likelihood(model, delay, ends.reshape(shape)) for ends in everyone_in]
        total = np.log(volume / volume.sum()) + each[-1].sum()
        if law is not None:
            total += np.maximum(law.log_density((lower + upper) / 2).sum(axis=1), -1e4)
        for j, own in enumerate(cuts.T):
            gain = (each[j] - each[j + 1])[np.argsort(z[delay])]  # from moving down a regime
            total += pt.concatenate([pt.zeros(1), gain.cumsum()])[own]
        return total

    if bounds:
        count = model["threshold"].ndim + 1
        knots = np.zeros(0)
        if law is not None:  # the cells must be so narrow that its density hardly changes in one
            spans = np.array([np.quantile(law.typical(), [0.001, 0.999]), bounds])
            knots = np.linspace(spans[:, 0], spans[:, 1], 500 if count == 1 else 50).ravel()
        cells = {d: _cells(gaps(z[d], *map(float, bounds)), knots, count, middle) for d in z}
    if chances:
        delays = np.array(list(z), dtype=float)[:, None]
        log_weights = pt.stack([pt.logsumexp(by_delay(model, delay)) for delay in z])
        transform = ConditionalQuantile(delays, delays, np.zeros(len(z)))
        model = _transformed(model, "delay", transform, log_weights, delays[0, 0])
    if bounds:
        log_weights = pt.concatenate([by_delay(model, delay) for delay in z])
        if chances:
            owner = np.repeat(list(z), [len(cells[delay][0]) for delay in z])
            log_weights = pt.switch(pt.eq(owner, model["delay"]), log_weights, -np.inf)
        _, lower, upper, volume = map(np.concatenate, zip(*cells.values()))
        transform = ConditionalQuantile(lower, upper, np.log(volume))
        model = _transformed(model, "threshold", transform, log_weights, lower[0].squeeze())
    return model


def _cells(
    edges: Array, knots: Array, count: int, middle: int
) -> tuple[Array, Array, Array, Array]:
    """Each way to put one or two thresholds in the gaps: the rows below them, the gaps' ends,
    and the volume. Knots divide the gaps further. Two thresholds in one gap fill half
    of its square.
    """
    knots = np.unique(np.r_[edges, knots].clip(edges[0], edges[-1]))
    below, pieces = (
        np.searchsorted(edges, knots[:-1], "right") - 1,
        np.arange(len(knots) - 1)[:, None],
    )
    if count == 2:
        pieces = np.argwhere((pieces <= pieces.T) & (below - below[:, None] >= middle))
    lower, upper = knots[pieces], knots[pieces + 1]
    return (
        below[pieces],
        lower,
        upper,
        (upper - lower).prod(axis=1) / (1 + (np.diff(pieces) == 0).sum(axis=1)),
    )
