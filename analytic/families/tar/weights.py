"""The weight of each split, found without computing those that cannot matter."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.special import gammaln

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.families.tar.splits import Splits
from tszoo.analytic.gaussian.conditional import log_evidence
from tszoo.analytic.gaussian.factor import LOG_2PI
from tszoo.analytic.gaussian.priors import Trimmed
from tszoo.analytic.gaussian.variance_priors import InverseGamma
from tszoo.analytic.posterior.joint_prior import Block
from tszoo.analytic.posterior.mixture import PRUNED


def by_block(splits: Splits) -> tuple[Array, Array, Array, Array]:
    """For each block and candidate: rows, SSE, log √det X'X, and whether least squares exists."""
    sse, volume, full = splits.least_squares
    n = splits.sizes(splits.candidates[0]).T
    k = np.array([[len(own)] for own in splits.columns])
    if splits.regimes.shared:
        n, sse, volume, k = (np.sum(part, axis=0, keepdims=True) for part in (n, sse, volume, k))
        full = full.all(axis=0, keepdims=True)
    return n, sse, volume, full & (n > k) & (sse > 1e-12 * splits.factor.sse)


def estimable(splits: Splits, needs: str) -> Array:
    """Which candidates least squares can fit. A range or threshold that the user gave must."""
    splits.refuse_perfect_fit()
    good = by_block(splits)[3].all(axis=0)
    if good.all() or (
        good.any() and (isinstance(splits.bounds, Trimmed) or needs == "least squares")
    ):
        return good
    split = splits.candidates[0][good.argmin()]
    rule = splits.describe(split, splits.gaps(split[None])[0][0])
    raise ValueError(
        f"{needs} needs each regime to hold more rows than coefficients, with no constant lag "
        f"and some noise, and this split does not: {rule}. Choose another threshold or range, or "
        "use the posterior under a proper prior, such as the default"
    )


def _log_evidence(splits: Splits, blocks: Sequence[Block], some: Array) -> Array:
    if splits.regimes.shared:
        return splits.map(
            lambda part: log_evidence(splits.block_factors(part)[0], blocks[0].prior),
            some,
            len(blocks[0].coefficients),
        )
    scores = (partial(log_evidence, prior=block.prior) for block in blocks)
    return np.sum([splits.each(score, some, j) for j, score in enumerate(scores)], axis=0)


def _ceiling(splits: Splits, blocks: Sequence[Block]) -> Array:
    """An upper bound on each candidate's log evidence, from least squares alone.

    The evidence is at most the maximised likelihood. It is also at most what it would be if
    the coefficients' prior were flat at its own peak height, which is tight when that is weak.
    """
    total = np.zeros(len(splits.candidates[0]))
    for block, n, sse, volume, good in zip(blocks, *by_block(splits)):
        prior, noise, sse = block.prior, block.prior.noise, np.where(good, sse, 1)
        bound = np.where(good, -n / 2 * (LOG_2PI + 1 + np.log(sse / np.maximum(n, 1))), np.inf)
        if isinstance(noise, InverseGamma):
            used = 0 if prior.scaled and not prior.flat else len(block.coefficients)
            shape = noise.alpha + np.maximum(n - used, 1) / 2
            flat = noise.log_constant + gammaln(shape) - shape * np.log(noise.beta + sse / 2)
            flat += prior.log_det - volume - (n - prior.flat * used) / 2 * LOG_2PI
            bound = np.where(good, flat if prior.flat else np.minimum(bound, flat), bound)
        total += bound
    return total


def weigh_splits(splits: Splits, blocks: Sequence[Block]) -> tuple[Array, Array]:
    """The splits that can matter, and log p(y, split) for each."""
    candidates, log_prior = splits.candidates
    ceiling = _ceiling(splits, blocks) + log_prior
    if blocks[0].prior.flat:
        ceiling[~estimable(splits, "the reference prior")] = -np.inf
    trial = [int(np.where(ceiling < np.inf, ceiling, -np.inf).argmax())]
    reached = (_log_evidence(splits, blocks, candidates[trial]) + log_prior[trial])[0]
    kept = np.flatnonzero(
        ceiling >= min(reached, ceiling[trial[0]]) + np.log(PRUNED / len(candidates))
    )
    return candidates[kept], _log_evidence(splits, blocks, candidates[kept]) + log_prior[kept]
