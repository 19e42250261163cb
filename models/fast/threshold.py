"""Unknown thresholds and delays under NUTS.

The likelihood is a step function of a threshold, so no gradient can find it. Instead the
splits are summed out, and each draw's split is recovered from its conditional posterior.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from tszoo.analytic.data.arguments import within_memory
from tszoo.analytic.families.tar.analysis import TARProblem
from tszoo.analytic.families.tar.posterior import estimable
from tszoo.analytic.posterior.mixture import heaviest
from tszoo.models.fast.form import FastForm, pick, reduce_regression
from tszoo.models.priors import Declarer, Tensor

LOST = 1e-7
"""The most posterior mass in the splits that the reduced form leaves out."""


def declare_regime(problem: TARProblem, mu: Tensor, sigma: Tensor) -> Tensor:
    """Each row's regime, given each regime's means and standard deviation."""
    splits, log_prior = problem.splits.candidates
    if problem.blocks[0].prior.flat:
        good = estimable(problem, "the reference prior")
        splits, log_prior = splits[good], log_prior[good]
    rank, labels = np.argsort(problem.splits.order, axis=1), problem.layout.labels
    if len(splits) == 1 and not problem.splits.bounds:
        return (rank[0, :, None] >= splits[0, 1:]).sum(axis=1)

    # A split's log-likelihood comes from cumulative sums over the sorted rows.
    each_row = pm.logp(pm.Normal.dist(mu, sigma[:, None]), problem.y)
    gain = (each_row[:-1] - each_row[1:])[:, problem.splits.order]  # from moving down a regime
    sums = pt.concatenate([pt.zeros_like(gain[..., :1]), pt.cumsum(gain, axis=-1)], axis=-1)
    log_lik: Tensor = sum(sums[j, splits[:, 0], cuts] for j, cuts in enumerate(splits.T[1:]))

    # The chosen split's likelihood, which y adds, is traded for the sum over all the splits.
    chosen = pick(log_prior + log_lik, pm.Uniform("split_quantile"))
    pm.Potential("splits_summed_out", pt.logsumexp(log_prior + log_lik) - log_lik[chosen])
    split, name = pt.as_tensor(splits)[chosen], Declarer(problem.layout).name
    if problem.splits.bounds:
        lower, upper = (pt.as_tensor(ends)[chosen] for ends in problem.splits.gaps(splits))
        within = pm.Uniform("gap_quantile", shape=splits.shape[1] - 1)
        name("threshold", pt.sort(lower + (upper - lower) * within))
    if "delay" in labels:
        name("delay", pt.as_tensor(np.array(problem.regimes.delays))[split[0]])
    return (pt.as_tensor(rank)[split[0]][:, None] >= split[1:]).sum(axis=1)


def reduce_threshold(problem: TARProblem) -> FastForm:
    """The sum runs over the splits that carry all but `LOST` of the posterior."""
    exact, layout, blocks = problem.exact, problem.layout, problem.blocks
    splits = exact.states[heaviest(exact.weights, LOST)]
    if not layout.labels_of("threshold", "delay"):
        return reduce_regression(layout, blocks, exact.given(splits))
    size = len(splits) * len(layout.labels) ** 2
    within_memory("the sum over splits for NUTS", 20 * size, "use method='exact'")
    return reduce_regression(
        layout,
        blocks,
        exact.given(splits),
        problem.splits.log_prior(splits),
        lambda chosen, rng: problem.draw_within(splits[chosen], rng),
    )
