"""Real NUTS draws for stationary AR and for regression with ARMA errors."""

import pytest

import tszoo as tz
from tests.common import CASES, ar_series, close, every_prior, noise, nuts, regressors, series
from tests.test_nuts import sound


@every_prior
def test_stationary_ar1(prior):
    for likelihood, n in (("exact", 15), ("conditional", 15), ("exact", 200)):
        sound(
            nuts(tz.AR(1, stationary=True, likelihood=likelihood, prior=prior), ar_series([0.5], n))
        )


@every_prior
def test_regression_with_ar1_errors(prior):
    for n in (15, 200):
        sound(
            nuts(tz.Regression(ar=1, prior=prior), noise(n, 1) + ar_series([0.5], n), noise(n, 1))
        )


def test_gaps_are_integrated_out():
    fit = nuts(tz.AR(2, likelihood="exact"), tz.datasets.load("presidents"))
    sound(fit)
    assert "114 rows used of 120 (6 missing)" in str(fit)


@pytest.mark.parametrize("seed", range(5))
def test_near_a_unit_root(seed):  # pitfall 11
    y = 5 + ar_series([0.98], 40, seed)
    sound(nuts(tz.AR(1, likelihood="exact"), y, seed=seed))


def test_a_stationary_phi_above_one_is_recovered():  # pitfall 14
    table = sound(nuts(tz.AR(2, likelihood="exact"), ar_series([1.6, -0.9], 500)))
    close(table.loc[["phi[1]", "phi[2]"], "mean"], [1.6, -0.9], 0, 0.06)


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
def test_real_regressions(name):
    case = CASES[name]
    model, data = (
        tz.Regression(ar=case["spec"]["p"], ma=case["spec"]["q"]),
        (series(case), regressors(case)),
    )
    table = sound(nuts(model, *data))
    assert table["ess_bulk"].min() > 800
    assert ((table["mean"] - model.mle(*data).params).abs() < 1.5 * table["sd"]).all()


def test_lake_huron_with_a_calendar_year_has_a_proper_posterior():  # pitfall 15
    y = tz.datasets.load("lake_huron")
    fit = nuts(tz.Regression(ar=1), y, y.index.to_numpy())
    assert sound(fit)["ess_bulk"].min() > 800
    assert fit.exact.marginal("phi[1]").sf(0.999) < 0.002
