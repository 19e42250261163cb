"""A small seeded run of the calibration; `make calibrate` is the full one."""

import pytest

from calibration.cases import CASES
from calibration.run import LEVEL, calibrate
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
    assert outcome.replications["90% at 10"].mean() > 0.7


def test_a_planted_error_fails():
    assert calibrate(CASES[0], "exact", 30, Conjugate(0, 0.09, 10, 30)).p_values.min() < LIMIT
