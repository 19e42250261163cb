"""`pm.sample` on the plain model agrees with the exact posterior."""

import numpy as np
import pymc as pm
import pytest

import tszoo as tz
from tests.common import BOOK_TAR, PRIORS, ar_series, lynx
from tszoo.analytic import is_stationary


@pytest.mark.filterwarnings("ignore:Numba will use object mode")
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (tz.AR(2), lynx()),
        (tz.Sinusoid(period=12, prior=PRIORS["conjugate"]), tz.datasets.load("rec_soi")["soi"]),
        (BOOK_TAR, tz.datasets.load("simulated_tar")[:300]),
        (tz.Regression(ma=1, prior=PRIORS["half-normal"]), ar_series([0.4], 60)),
    ],
    ids=["ar", "sinusoid", "tar", "regression"],
)
def test_pm_sample(model, y):
    idata = pm.sample(model=model.build(y), chains=4, random_seed=1, quiet=True)
    check = tz.check(idata, model.exact(y))
    assert check.passed, check


def test_every_prior_draw_is_stationary_at_order_five():  # pitfall 14
    y = ar_series([0.5], 50)
    phi = pm.draw(
        tz.AR(5, stationary=True).build(y)["phi"], 300, random_seed=1, mode="FAST_COMPILE"
    )
    fit = tz.AR(5, stationary=True, prior=PRIORS["half-normal"]).bind(y).analysis
    for each in (phi, fit.prior.draw(300, np.random.default_rng(0))["phi"]):
        assert all(np.abs(np.roots([1, *-row])).max() < 1 for row in each)
        assert is_stationary(each).all()
        assert each[:, 0].max() > 1
