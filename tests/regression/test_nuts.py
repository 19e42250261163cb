"""Real NUTS draws for regression with ARMA errors."""

import pytest

import tszoo as tz
from tests.common import (
    REFERENCES,
    ar_series,
    every_prior,
    noise,
    nuts,
    regressors,
    series,
    sound,
)


@every_prior
@pytest.mark.slow
def test_regression_with_ar1_errors(prior):
    for n in (15, 200):
        sound(
            nuts(tz.Regression(ar=1, prior=prior), noise(n, 1) + ar_series([0.5], n), noise(n, 1))
        )


@pytest.mark.parametrize(
    "name",
    [
        "lake_huron_trend_ar2_ml",
        "cmort_ar2_ml",
        "gtemp_carbon_ar1_ml",
        "gtemp_carbon_ar4_ml",
        "gtemp_carbon_ma4_ml",
    ],
)
@pytest.mark.slow
def test_real_regressions(name):
    case = REFERENCES[name]
    model, data = (
        tz.Regression(ar=case["spec"]["p"], ma=case["spec"]["q"]),
        (series(case), regressors(case)),
    )
    table = sound(nuts(model, *data))
    assert table["ess_bulk"].min() > 800
    assert ((table["mean"] - model.mle(*data).params).abs() < 1.5 * table["sd"]).all()


def test_lake_huron_with_a_calendar_year_has_a_proper_posterior():
    y = tz.datasets.load("lake_huron")
    fit = nuts(tz.Regression(ar=1), y, y.index.to_numpy())
    assert sound(fit)["ess_bulk"].min() > 800
    assert fit.exact.marginal("phi[1]").sf(0.999) < 0.002
