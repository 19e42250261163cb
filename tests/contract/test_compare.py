"""Leave-future-out scores."""

import numpy as np
import pytest
from scipy import stats

import tszoo as tz
from tests.common import (
    ar_series,
    close,
    dense_regression,
    every_prior,
    quick,
)
from tszoo.comparison import _sampled_scores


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


def test_arviz_scores_agree_with_the_closed_form():
    y = ar_series([0.5], 100)
    y[80] = np.nan
    fit = quick(tz.AR(1), y)
    rows = fit.bound.times[-40:]
    close(
        _sampled_scores(fit, rows, np.random.default_rng(0)),
        fit.bound.analysis.future_scores(fit.bound.times, rows),
        0,
        0.06,
    )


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
