"""The fast form of a pooled autoregression: NUTS moves only what the series share."""

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.families.pooled import regressions
from tszoo.analytic.families.pooled.analysis import PooledAnalysis, as_u
from tszoo.analytic.families.pooled.regressions import compiled, log_evidence
from tszoo.models.fast.form import FastForm, Tensors, Terms, times
from tszoo.models.operations import WithSlopes

STEP = 1e-6


@compiled
def _evaluate(u: Array, roots: Array, shapes: Array) -> Array:
    """The log evidence, and then its slopes, by differences."""
    points = np.empty((len(u) + 1, len(u)))
    for i in range(len(points)):
        for j in range(len(u)):
            points[i, j] = u[j] + STEP * (i == j + 1)
    found = log_evidence(roots.copy(), shapes.copy(), points)
    for i in range(1, len(found)):
        found[i] = (found[i] - found[0]) / STEP
    return found


class PanelEvidence(WithSlopes):
    body, uses = _evaluate, (regressions,)


def _density(k: int, data: Tensors, z: TensorVariable) -> Terms:
    u = data["centre"] + times(data["mixing"], z)
    mean, sd = u[:k], pt.exp(u[k:])
    prior = u[k:] - (mean / data["widths"]) ** 2 / 2 - pt.log1p((sd / data["spreads"]) ** 2)
    evidence = PanelEvidence()(u, data["roots"], data["shapes"])[0]
    return Terms(evidence + prior.sum(), pt.concatenate([mean, sd]))


def fast_pooled(analysis: PooledAnalysis) -> FastForm:
    prior, pool = analysis.prior, analysis.posterior.pool
    u, share = as_u(pool.draws), pool.weights.share
    mixing = np.linalg.cholesky(np.cov(u.T, aweights=share))

    def complete(found: Parameters, rng: np.random.Generator) -> Parameters:
        return analysis.complete(as_u(found), rng)

    return FastForm(
        _density,
        analysis.k,
        prior.layout,
        np.arange(2 * analysis.k),
        {"centre": share @ u, "mixing": mixing, "widths": prior.widths, "spreads": prior.spreads},
        {"roots": analysis.roots, "shapes": analysis.shapes},
        log_recovered=lambda _, at: analysis.log_completed(at),
        target_accept=0.9,
        complete=complete,
    )


# For Numba's cache, a checksum of the files that it calls: 2152264687
