"""Leave-future-out scores."""

import numpy as np
import pytest
from scipy import stats

import tszoo as tz
from tests.common import (
    PRIORS,
    ar_series,
    close,
    dense_regression,
    every_prior,
    noise,
    quick,
)
from tszoo.scoring import History


@every_prior
def test_closed_form_scores_are_ratios_of_evidences(prior):
    y = ar_series([0.5], 40)
    table = tz.compare(
        {"one": quick(tz.AR(1, prior=prior), y), "three": quick(tz.AR(3), y)}, holdout=10
    )
    design = np.column_stack([np.ones(39), y[:-1]])
    evidence = [dense_regression(design[:n], y[1 : n + 1], prior)[0] for n in range(29, 40)]
    close(
        table.loc["one", ["elpd", "se"]],
        [evidence[-1] - evidence[0], stats.sem(np.diff(evidence)) * 10],
        1e-5,
    )


def test_sampled_scores_agree_with_the_closed_form_within_their_stated_error():
    y = ar_series([0.5], 100)
    y[80], y[90] = np.nan, 5
    bound = tz.AR(1).bind(y)
    rows = bound.times[-40:]
    want, errors = bound.analysis.future_scores(bound.times, rows), []
    for seed in range(12):
        history = History(bound, rows[0], np.random.default_rng(seed))
        found = history.sampled_scores()
        close(np.median(np.abs(found - want)), 0, 0, 0.01)
        errors.append((found - want).sum() / history.error(np.ones(40, dtype=bool)))
    assert 0.4 < np.sqrt(np.mean(np.square(errors))) < 2.5


def test_a_score_is_a_difference_of_evidence_whatever_the_seed():
    y = noise(120) * np.repeat([1, 4], [90, 30])
    model = tz.TAR(1, threshold=tz.priors.Uniform(-1, 1), prior=PRIORS["inverse-gamma"])
    fits = {"given": quick(model, y), "default": quick(tz.TAR(1), y)}
    first, second = (tz.compare(fits, holdout=50, seed=seed) for seed in (1, 2))
    close(first["elpd"], second["elpd"], 1e-10)
    want = model.exact(y).log_evidence - model.exact(y[:70]).log_evidence
    close(first.loc["given", ["elpd", "mcse"]], [want, 0])


def test_rows_that_another_fit_lacks_are_left_out_of_the_evidence():
    y = ar_series([0.5], 60)
    y[50] = np.nan
    model = tz.Regression(ma=1)
    table = tz.compare({"ma": quick(model, y), "ar": quick(tz.AR(2), y)}, holdout=17)
    at = {n: model.exact(y[:n]).log_evidence for n in (40, 50, 53, 60)}
    close(table.loc["ma", "elpd"], at[60] - at[53] + at[50] - at[40])


def test_no_default_prior_sees_the_rows_that_it_scores():
    y = ar_series([0.5], 80)
    other = np.r_[y[:-1], 30]
    first, second = (History(tz.TAR(1).bind(each), 40, None) for each in (y, other))
    assert first.evidence(39) == second.evidence(39)


def test_compare_ranks_families_on_shared_rows_whatever_the_units():
    y = tz.datasets.load("simulated_tar")[:200]
    models = [tz.AR(3), tz.TAR(1), tz.Sinusoid(0.1), tz.Regression(ma=1)]
    table, scaled = (tz.compare([quick(model, each) for model in models]) for each in (y, 1000 * y))
    assert table.index[0] == "TAR(1)"
    assert table.index[-1] == "Sinusoid(frequency=0.1)"
    assert (table["rows"] == 98).all()
    close(scaled["elpd_diff"], table["elpd_diff"], 0, 0.01)
    with pytest.raises(ValueError, match="different data"):
        tz.compare(quick(tz.AR(1), y), quick(tz.AR(1), y + 1))
