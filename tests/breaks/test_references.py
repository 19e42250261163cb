"""The recursions against enumeration with dense matrices, and against published results."""

from functools import lru_cache, partial
from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy import linalg, special, stats

import tszoo as tz
from tests.common import ar_series, close, noise, overwhelming
from tszoo.priors import Conjugate

NILE = tz.datasets.load("nile")
PRIOR = Conjugate([0.2, 0.1], [[2, 0.3], [0.3, 0.5]], 5, 3)
Y, X = noise(9, 1) * np.repeat([0.5, 2, 1], 3) + np.repeat([0, 3], [4, 5]), noise(9, 2)
DESIGN = np.column_stack([np.ones(9), X])


def segmentations(n, counts):
    return [(0, *cuts, n) for m in counts for cuts in combinations(range(1, n), m)]


def log_prior(edges):
    return special.betaln(len(edges) - 1, 3 + edges[-1] - len(edges) + 1) - special.betaln(1, 3)


def scale(start, stop, design=DESIGN):
    return np.eye(stop - start) + design[start:stop] @ PRIOR.C0 @ design[start:stop].T


def both(edges, y=Y, design=DESIGN):
    errors = y - design @ PRIOR.m0
    return sum(
        stats.multivariate_t.logpdf(errors[s:e], shape=0.6 * scale(s, e, design), df=5)
        for s, e in pairwise(edges)
    )


def coefficients(edges, y=Y):
    shape = linalg.block_diag(*(scale(s, e) for s, e in pairwise(edges)))
    return stats.multivariate_t.logpdf(y, DESIGN @ PRIOR.m0, 0.6 * shape, df=5)


GRID = np.dstack(np.meshgrid(np.linspace(-5, 6, 111), np.linspace(-3, 3, 61))).reshape(-1, 2)


@lru_cache(maxsize=64)
def on_grid(start, stop, y):
    errors = (y - GRID @ DESIGN.T)[:, start:stop]
    return stats.multivariate_t.logpdf(errors, shape=0.6 * np.eye(stop - start), df=5)


def variance(edges, y=Y):
    density = stats.multivariate_normal.logpdf(GRID, PRIOR.m0, 0.6 * np.array(PRIOR.C0))
    return special.logsumexp(
        density + sum(on_grid(*run, tuple(y)) for run in pairwise(edges))
    ) + np.log(0.01)


def enumerated(evidence, n, counts):
    """The log evidence, and the probabilities of each count and of a break at each row."""
    every = segmentations(n, counts)
    logs = np.array([log_prior(edges) + evidence(edges) for edges in every])
    chances, at = special.softmax(logs), np.zeros(n)
    for edges, chance in zip(every, chances):
        at[list(edges[1:-1])] += chance
    total = special.logsumexp(logs) - special.logsumexp(list(map(log_prior, every)))
    return total, np.bincount([len(edges) - 2 for edges in every], chances)[list(counts)], at


@overwhelming
@pytest.mark.parametrize("breaks", [None, 0, 1, 3, (0, 2, 3)])
@pytest.mark.parametrize("evidence", [both, coefficients, variance])
def test_the_sums_are_those_of_enumeration(evidence, breaks):
    model = tz.Breaks(breaks=breaks, changes=evidence.__name__, rate=(1, 3), prior=PRIOR)
    found = model.exact(Y, X)
    total, counts, at = enumerated(
        evidence, 9, range(9) if breaks is None else np.atleast_1d(breaks)
    )
    error = 1e-9 if evidence is both else 4 * 0.5 / found.pool.weights.size**0.5
    close(
        found.log_evidence,
        total,
        0,
        1e-4 * (evidence is variance) + 1e-9 + 4 * found.log_evidence_error,
    )
    close(found.count_probabilities(), counts, 0, error)
    close(found.break_probabilities(), at, 0, error)


@overwhelming
@pytest.mark.slow
@pytest.mark.parametrize("evidence", [both, coefficients, variance])
def test_an_unknown_power_agrees_with_enumeration_at_each_of_many(evidence):
    y, counts, powers = np.exp(Y / 2), (0, 1, 2), np.linspace(-0.95, 1.95, 30)
    y /= stats.gmean(y)  # so the slopes' product is 1
    each = [enumerated(partial(evidence, y=1 + stats.boxcox(y, p)), 9, counts) for p in powers]
    totals, numbers, at = map(np.array, zip(*each))
    shares, options = special.softmax(totals), {"changes": evidence.__name__, "rate": (1, 3)}
    found = tz.Breaks(breaks=counts, prior=PRIOR, transform="boxcox", **options).exact(y, X)
    error, power = 4 / found.pool.worth**0.5, found.marginal("lambda")
    close(found.log_evidence, special.logsumexp(totals, b=1 / 30), 0, 4 * found.log_evidence_error)
    close(power.mean(), shares @ powers, 0, error * power.std())
    close(found.count_probabilities(), shares @ numbers, 0, error / 2)
    close(found.break_probabilities(), shares @ at, 0, error / 2)


def test_the_best_power_is_that_of_a_search_over_powers_and_dates():
    y = np.exp(np.repeat([1, 2], [25, 15]) + noise(40, 4) / 5)

    def loglik(power, start):
        parts = np.split(stats.boxcox(y, power), [start])
        errors = np.concatenate([part - part.mean() for part in parts])
        return stats.norm.logpdf(errors, 0, errors.std()).sum() + (power - 1) * np.log(y).sum()

    top, power = max((loglik(p, s), p) for p in np.linspace(-1, 2, 301) for s in range(20, 30))
    found = tz.Breaks(breaks=1, changes="coefficients", transform="boxcox").mle(y)
    close([found.loglik, found.params["lambda"]], [top, power], 0, 0.005)
    bend = 2 * top - loglik(power - 0.01, 25) - loglik(power + 0.01, 25)
    close(found.se["lambda"], 0.01 / bend**0.5, 0.01)


@overwhelming
def test_an_ar_with_a_gap_breaks_only_at_the_rows_that_it_uses():
    y = np.insert(np.r_[Y, 1, -1], 5, np.nan)
    times = np.array([1, 2, 3, 4, 7, 8, 9, 10, 11])
    design = np.column_stack([np.ones(9), y[times - 1]])
    found = tz.Breaks(1, rate=(1, 3), prior=PRIOR).exact(y).break_probabilities()
    close(
        found[times],
        enumerated(lambda edges: both(edges, y[times], design), 9, range(9))[2],
        0,
        1e-6,
    )
    assert not found.drop(times).any()


@overwhelming
def test_too_few_breaks_for_the_data_are_still_summed_exactly():
    """Here a segmentation with one break is thousands of nats behind one with two, for a while."""
    y = np.repeat([0, 900, 0, 1000], 150) + noise(600, 3)
    prior, every = Conjugate(0, 1e6, 5, 3), segmentations(600, [2])

    def level(start, stop):
        n, first, second = stop - start, *(np.r_[0, (y**p).cumsum()] for p in (1, 2))
        sse = second[stop] - second[start] - (first[stop] - first[start]) ** 2 / (n + 1e-6)
        return special.gammaln((5 + n) / 2) - np.log1p(1e6 * n) / 2 - (5 + n) / 2 * np.log(3 + sse)

    edges = np.array(every)
    chances = special.softmax(level(edges[:, :-1], edges[:, 1:]).sum(axis=1))
    expected = np.bincount(edges[:, 1:3].ravel(), chances.repeat(2), 600)
    close(tz.Breaks(breaks=2, prior=prior).exact(y).break_probabilities(), expected, 0, 1e-6)


@overwhelming
def test_a_segments_parameters_are_the_mixture_over_segmentations():
    every = segmentations(9, [1])
    chances, means = special.softmax(list(map(both, every))), []
    for _, start, _ in every:
        errors = Y[start:] - DESIGN[start:] @ PRIOR.m0
        weights = np.linalg.solve(scale(start, 9), errors)
        means.append(
            [
                *PRIOR.m0 + PRIOR.C0 @ DESIGN[start:].T @ weights,
                (3 + errors @ weights) / (12 - start),
            ]
        )
    table = tz.Breaks(breaks=1, prior=PRIOR).exact(Y, X).summary()
    table = table.loc[["intercept[2]", "beta[2, x1]", "v[2]"]]
    assert (np.abs(table["mean"] - chances @ means) < 4 * table["sd"] / 128).all()


def test_the_nile_has_a_new_level_from_1899():
    """Cobb (1978) gives means of 1,097.75 and 849.97 on either side."""
    found = tz.Breaks().exact(NILE)
    assert (found.likeliest, found.break_probabilities().idxmax()) == (1, 1899)
    assert found.count_probabilities()[0] < 0.001
    close(found.segments()["intercept"], [1097.75, 849.97], 0.005)
    mle = tz.Breaks(changes="coefficients").mle(NILE)
    close(mle.params[["intercept[1]", "intercept[2]", "start[2]"]], [1097.75, 849.97, 28], 1e-5)
    close(100 * mle.params["v"], 1597457, 1e-6)  # strucchange's residual sum of squares


@pytest.mark.parametrize("changes", ["both", "coefficients", "variance"])
def test_mle_is_the_best_of_every_segmentation(changes):
    y = noise(30, 5) * np.repeat([1, 4, 0.5], 10) + np.repeat([0, 2, 1], 10)

    def loglik(edges):
        parts = np.split(y, edges[1:-1])
        if changes == "coefficients":
            errors = np.hstack([part - part.mean() for part in parts])
            return stats.norm.logpdf(errors, 0, errors.std()).sum()
        means = [
            part.mean(keepdims=True) if changes == "both" else np.linspace(0, 2, 2001)
            for part in parts
        ]
        sds = [np.sqrt(((part[:, None] - m) ** 2).mean(axis=0)) for part, m in zip(parts, means)]
        return sum(
            -len(p) * np.log(sd * np.sqrt(2 * np.pi * np.e)) for p, sd in zip(parts, sds)
        ).max()

    shortest = 3 if changes == "variance" else 5
    best = max((e for e in segmentations(30, [2]) if min(np.diff(e)) >= shortest), key=loglik)
    found = tz.Breaks(breaks=2, changes=changes).mle(y)
    close(found.params[["start[2]", "start[3]"]], best[1:-1])
    close(found.loglik, loglik(best), 1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(("phi", "n"), [([], 100), ([0.5], 50), ([0.9], 200), ([1.1, -0.6], 100)])
def test_stationary_series_have_no_break(phi, n):
    model = tz.Breaks(len(phi))
    assert (
        np.mean([not model.exact(ar_series(phi, n, seed)).likeliest for seed in range(100)]) >= 0.9
    )
