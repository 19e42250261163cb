"""The breaks of highest likelihood, by dynamic programming (Bai and Perron, 2003).

It is the posterior's recursion with a maximum in place of the sum.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from tszoo.analytic.classical.estimates import Estimate
from tszoo.analytic.data.arguments import Array
from tszoo.analytic.families.breaks.rows import Rows
from tszoo.analytic.families.breaks.terms import Terms
from tszoo.analytic.gaussian.factor import LOG_2PI
from tszoo.analytic.gaussian.runs import Runs

TRIM = 0.05
"""The least share of the rows in a segment. A very short one could be fitted all but exactly."""
TINY = 1e-12


def _best(score: Callable[[int], Array], n: int, most: int, shortest: int) -> dict[int, Array]:
    """For each number of breaks that is possible, the edges with the highest total score."""
    best, starts = np.full((most + 1, n + 1), -np.inf), np.zeros((most + 1, n + 1), int)
    for stop in range(shortest, n + 1):
        last = score(stop)[: stop - shortest + 1]
        totals = best[:-1, : len(last)] + last
        best[:, stop], starts[1:, stop] = np.r_[last[0], totals.max(axis=1)], totals.argmax(axis=1)
    found = {}
    for breaks in np.flatnonzero(best[:, n] > -np.inf).tolist():
        edges = [n]
        for m in range(breaks, -1, -1):
            edges.insert(0, starts[m, edges[0]])
        found[breaks] = np.array(edges)
    return found


def _own_variance(sse: Array) -> Array:
    """The log-likelihoods of ever shorter runs, but for a constant. An exact fit is ruled out."""
    lengths = np.arange(len(sse), 0, -1)
    return np.where(sse > TINY, -lengths / 2 * np.log(np.maximum(sse, TINY) / lengths), -np.inf)


def _own_coefficients(runs: Runs, own_variance: bool, stop: int) -> Array:
    pivots = runs.pivots(stop, TINY / 100 * np.diag([1] * runs.basis.k + [0]))
    score = _own_variance(pivots[-1]) if own_variance else -pivots[-1]
    return np.where(pivots[:-1].min(axis=0) > TINY, score, -np.inf)


def _shared_coefficients(runs: Runs, beta: Array) -> Callable[[int], Array]:
    squares = runs.squares(beta) / runs.basis.sse
    return lambda stop: _own_variance(squares[stop] - squares[:stop])


def _fit(runs: Runs, terms: Terms, edges: Array) -> tuple[Array, Array, Array]:
    """Given the edges: the coefficients, their standard errors and the variances."""
    lengths = np.diff(edges)
    if terms.varies("beta"):
        each = runs.factor(edges[:-1], edges[1:])
        v = each.sse / lengths if terms.varies("v") else each.sse.sum(keepdims=True) / runs.n
        return each.coefficients, np.sqrt((each.spread**2).sum(axis=-1) * v[:, None]), v
    rows, grams = runs.basis, runs.gram(edges[:-1], edges[1:])
    for _ in range(50):  # weighted least squares, and the variances that it leaves, in turn
        v = np.diff(runs.squares(rows.coefficients)[edges]) / lengths
        last, rows = rows, runs.basis.from_gram(np.tensordot(1 / v, grams, 1), np.array(runs.n))
        if np.linalg.norm(rows.residuals(last.coefficients)[:-1]) < 1e-7:  # in standard errors
            break
    return rows.coefficients[None], np.linalg.norm(rows.spread, axis=1)[None], v


def _estimate(runs: Runs, terms: Terms, times: Array, edges: Array) -> Estimate:
    beta, se, v = _fit(runs, terms, edges)
    layout, start = terms.layout([len(edges) - 2]), times[None, edges[1:-1]]
    lengths, blank = np.diff(edges) if terms.varies("v") else runs.n, {"rate": np.zeros(1)}
    values, errors = (
        pd.Series(layout.pack(terms.joined(*each) | blank)[0], layout.labels).drop("rate")
        for each in [
            (start, beta[None], v[None]),
            (start * np.nan, se[None], (v * np.sqrt(2 / lengths))[None]),
        ]
    )
    loglik = -float(np.sum(lengths * (LOG_2PI + 1 + np.log(v)))) / 2
    # A search over the dates gains more than one parameter would, so each counts as two.
    size, method = len(values) + start.size, f"Maximum likelihood, with {start.size} break(s)"
    return Estimate(values, errors, loglik, runs.n, size, method)


def at_dates(rows: Rows, other: Estimate) -> Estimate:
    """With the breaks where another estimate has them."""
    start = np.searchsorted(rows.times, other.params.filter(regex=r"^start\["))
    return _estimate(rows.runs, rows.terms, rows.times, np.r_[0, start, rows.runs.n])


def best_breaks(runs: Runs, terms: Terms, times: Array, counts: Sequence[int] | None) -> Estimate:
    """Among some numbers of breaks, or any, the estimate with the lowest BIC."""
    n, size = runs.n, runs.basis.k * terms.varies("beta")
    shortest = min(max(2 * size + 3, int(TRIM * n)), n)
    most = min(n // shortest - 1, max(counts or [n]))
    search = partial(_best, n=n, shortest=shortest)
    if terms.varies("beta"):
        found = search(partial(_own_coefficients, runs, terms.varies("v")), most=most)
    else:
        found = search(_shared_coefficients(runs, runs.basis.coefficients), most=most)
    fits = [_estimate(runs, terms, times, found[m]) for m in counts or found if m in found]
    if not fits:
        raise ValueError(
            f"least squares cannot place {min(counts or [0])} break(s): each segment needs "
            f"{shortest} of the {n} rows, some noise, and no constant regressor. Use tz.fit"
        )
    best = min(fits, key=lambda each: each.bic)
    while not terms.varies("beta"):  # the edges were for the first guess of the coefficients
        m, beta = int(best.se.isna().sum()), best.params[terms.one_segment.labels].to_numpy()
        other = _estimate(runs, terms, times, search(_shared_coefficients(runs, beta), most=m)[m])
        if other.loglik <= best.loglik + 1e-9:
            break
        best = other
    return best
