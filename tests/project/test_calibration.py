"""A small seeded run of the calibration; `make calibrate` is the full one."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tszoo as tz
from calibration.cases import CASES
from calibration.real_series import real_series
from calibration.run import LEVEL, calibrate, sum_test
from calibration.sweep import MODELS, trial
from tszoo.priors import Conjugate

SMALL = [(case, "exact", 30) for case in CASES if "exact" in case.methods]
SMALL += [
    (case, "nuts", 40) for case in CASES if case.name in ("AR(2), conjugate", "exact AR(3), gaps")
]
LIMIT = LEVEL / (20 * len(SMALL))  # about 20 tests a case


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "method", "runs"), SMALL, ids=lambda each: getattr(each, "name", each)
)
def test_ranks_are_uniform(case, method, runs):
    outcome = calibrate(case, method, runs)
    assert outcome.p_values.min() > LIMIT
    assert outcome.replications["failed"].sum() <= 1
    covered = outcome.replications["90% at 10"]  # a slow case has fewer runs
    assert stats.binom.cdf(covered.sum(), len(covered), 0.9) > 0.003


def test_the_p_of_a_sum_is_the_binomial_one_for_a_table_of_two_values():
    p = sum_test(np.array([0.0, 0, 0, 1]), np.repeat([3, 0], [18, 12]))
    assert p == pytest.approx(2 * stats.binom.sf(17, 30, 0.25))


def test_a_planted_error_fails():
    assert calibrate(CASES[0], "exact", 30, Conjugate(0, 0.09, 10, 30)).p_values.min() < LIMIT


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_real_series_get_sane_forecasts(model):
    """Every tenth, by exact draws."""
    found = pd.DataFrame(trial(model, y, "exact") for y in list(real_series().values())[::10])
    poor = found["error"].astype(str).str.contains("too poor to use")
    assert poor.sum() <= (model.noise == "t")  # Argentina's hyperinflation
    found = found[~poor]
    assert found["error"].isna().all()
    assert found["sane"].all()
    assert found["check passed"].all()


def test_the_sweep_sees_an_absurd_forecast():
    wild = tz.AR(1, prior=tz.priors.Independent([0, 3], [1, 1e-3], tz.priors.InverseGamma(2, 2)))
    assert not trial(wild, real_series()["datasets lh"], "exact")["sane"]
