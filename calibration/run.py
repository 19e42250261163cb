"""Draw from the prior, simulate, fit, and rank the truth among the draws."""

import logging
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import tszoo as tz
from calibration.cases import HORIZON, Case, draw_truth, simulate
from tszoo.analytic.data.layout import spaced
from tszoo.prediction import pointwise

KEPT = 49
"""Draws to rank among, spaced widely enough to be nearly independent."""
BINS = 10
LEVEL = 0.01
"""The chance, over all the tests of a run, of a false alarm."""


class _Reruns(logging.Handler):
    seen = False

    def emit(self, record: logging.LogRecord) -> None:
        self.seen = True


def replicate(case: Case, method: str, seed: Any, fitted_prior: Any = None) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    while True:  # dropping explosive series depends on the data alone, so it biases no rank
        truth = draw_truth(case, rng)
        y, x = simulate(case, truth, rng)
        if np.nanmax(np.abs(y[: case.n])) < 1e6:
            break
    past_x, future_x = (None, None) if x is None else (x[: case.n], x[case.n :])
    past = y[: case.n] if case.uneven is None else pd.Series(y, case.uneven).iloc[: case.n]
    model = replace(case.model, prior=fitted_prior or case.model.prior)
    logger, reruns = logging.getLogger("tszoo"), _Reruns()
    logger.setLevel(logging.INFO)
    logger.addHandler(reruns)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tz.ModelWarning)
        warnings.simplefilter("ignore", tz.SamplingWarning)
        try:
            fit = tz.fit(
                model, past, past_x, sd=case.sd, method=method, seed=rng, progressbar=False
            )
        except tz.NoExactPosterior:  # which also depends on the data alone
            return {"poor": True}
        finally:
            logger.removeHandler(reruns)
            logger.setLevel(logging.NOTSET)

    # The truth goes first. Its log-likelihood is ranked too, which tests the joint posterior.
    parameters = spaced(fit.parameters, KEPT)
    for name, draws in parameters.items():
        parameters[name] = np.concatenate([np.reshape(truth[name], draws[:1].shape), draws])
    values = fit.layout.by_label(parameters)
    values["loglik"] = pointwise(fit.bound, parameters, fit.bound.times).sum(axis=1)
    found = {
        f"rank {label}": (each < each[0]).sum() + rng.integers((each == each[0]).sum())
        for label, each in values.items()
    }
    check, paths = fit.check(), fit.forecast(HORIZON, future_x, seed=rng, keep_explosive=True).draws
    found |= {"failed": not check.passed, "diverged": check.divergences > 0, "rerun": reruns.seen}
    found["poor"] = check.limit is None
    for step in (1, HORIZON):
        below = float((paths[..., step - 1] < y[case.n + step - 1]).mean())
        found |= {f"{level}% at {step}": abs(below - 0.5) < level / 200 for level in (50, 90)}
    return found


def sum_test(table: np.ndarray, ranks: np.ndarray) -> float:
    """The two-sided p of the sum of table[ranks], to two decimals, if the ranks are uniform.

    The sum's distribution is found by convolution, since over few runs it is skewed.
    """
    points = np.rint(100 * (table - table.min())).astype(int)
    size, total = len(ranks) * points.max() + 1, points[ranks].sum()
    chances = np.fft.irfft(np.fft.rfft(np.bincount(points) / len(points), size) ** len(ranks), size)
    return float(np.clip(2 * min(chances[: total + 1].sum(), chances[total:].sum()), 1e-13, 1))


@dataclass(frozen=True)
class Outcome:
    replications: pd.DataFrame

    @property
    def p_values(self) -> pd.Series:
        """Three tests that each quantity's ranks are uniform: bins, centre and spread."""
        ranks, found = self.replications.filter(like="rank").dropna().astype(int), {}
        scores = stats.norm.ppf((np.arange(KEPT + 1) + 0.5) / (KEPT + 1))
        for name, rank in ranks.items():
            found[name, "bins"] = stats.chisquare(
                np.bincount(rank * BINS // (KEPT + 1), minlength=BINS)
            ).pvalue
            for test, table in (("centre", scores), ("spread", np.abs(scores))):
                found[name, test] = sum_test(table, rank.to_numpy())
        return pd.Series(found)


def calibrate(
    case: Case, method: str, replications: int, fitted_prior: Any = None, mapper: Any = map
) -> Outcome:
    """`fitted_prior` plants an error: the fit uses it, but the truth does not come from it."""
    replications = round(replications * case.share)
    seeds = [[seed, *f"{case.name} {method}".encode()] for seed in range(replications)]
    repeated = ([each] * replications for each in (case, method))
    return Outcome(pd.DataFrame(mapper(replicate, *repeated, seeds, [fitted_prior] * replications)))
