"""A trend, waves and regressors in each family."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special
from statsmodels.tsa.ar_model import AutoReg

import tszoo as tz
from tests.common import ar_series, close, dense_regression, noise, nuts, quick, sound
from tszoo.priors import Reference, Uniform

T = np.arange(1, 121)
X = pd.DataFrame({"price": noise(126, 1)})
Y = ar_series([0.6], 120) + 0.05 * T + 2 * X["price"][:120] + 2 * np.cos(0.2 * np.pi * T)


def test_an_ar_with_a_trend_and_x_is_statsmodels():
    model, peer = tz.AR(2, trend="linear"), AutoReg(Y, 2, trend="ct", exog=X[:120]).fit()
    labels = ["intercept", "trend", "phi[1]", "phi[2]", "beta[price]"]
    close(model.mle(Y, X[:120]).params[labels], peer.params)
    close(model.mle(Y, X[:120]).loglik, peer.llf)
    at = dict(zip(["intercept", "trend"], peer.params), phi=peer.params[2:4], v=peer.sigma2)
    close(model.loglik(Y, x=X[:120], beta=peer.params.iloc[4], **at), peer.llf)
    table = quick(model, Y, X[:120], draws=5000).forecast(6, X[120:]).summary()
    close(table["mean"], peer.forecast(6, exog=X[120:]), 0, 0.06)


@pytest.mark.parametrize("intercept", [True, False])
def test_an_unknown_frequency_with_a_trend_and_x_against_dense_regressions(intercept):
    y, grid = Y.mask(T % 17 == 0).to_numpy(), np.linspace(0.09, 0.11, 201)
    seen, found = ~np.isnan(y), []
    for f in grid:
        design = np.c_[T**0, np.cos(2 * np.pi * f * T), np.sin(2 * np.pi * f * T), T, X[:120]]
        found.append(dense_regression(design[seen, 1 - intercept :], y[seen], Reference()))
    weights = special.softmax([evidence for evidence, _ in found])
    model = tz.Sinusoid(Uniform(0.05, 0.2), ar=0, trend="linear", intercept=intercept)
    posterior = model.exact(y, X[:120])
    means = posterior.summary()["mean"][posterior.labels]
    close(means.drop("frequency"), weights @ np.array([own for _, own in found]), 1e-4)
    close(means["frequency"], weights @ grid, 1e-6)
    sound(nuts(model, y, X[:120]))


def test_a_seasonal_x_makes_no_false_cycle():
    y = noise(120) + 3 * (T % 4 == 0) + np.cos(2 * np.pi * T / 17)
    fit = quick(tz.Sinusoid(), y, pd.Categorical(T % 4))
    close(fit.frequency_modes()["period"].iloc[0], 17, 0.03)
    assert fit.check().passed


@pytest.mark.parametrize(
    "model",
    [
        tz.AR(1, trend="linear", period=[7, 30.5], harmonics=[2, 1]),
        tz.Sinusoid(period=[7, 30.5], harmonics=[2, 1], trend="linear"),
        tz.Regression(ar=1, period=[7, 30.5], harmonics=[2, 1], trend="linear"),
        tz.ARIMA((0, 1, 1), drift=True, period=[7, 30.5], harmonics=[2, 1]),
    ],
    ids=repr,
)
def test_the_future_of_a_trend_and_of_waves_is_made_for_the_user(model):
    t = np.arange(1, 221)
    truth = 0.1 * t + np.cos(2 * np.pi * t / 30.5) + np.sin(4 * np.pi * t / 7)
    fit = quick(model, truth[:200] + 0.01 * noise(200))
    close(fit.forecast(20).summary()["mean"], truth[200:], 0, 0.02)
    close(fit.waves()["period"], [7, 3.5, 30.5])


def test_harmonics_for_each_period_skip_the_repeats():
    model = tz.Regression(period=[24, 168], harmonics=[2, 8])
    close(168 * np.array(model.frequencies), [7, 14, 1, 2, 3, 4, 5, 6, 8])


@pytest.mark.parametrize(
    "model",
    [tz.AR(1), tz.Sinusoid(), tz.Regression(period=10), tz.ARIMA((0, 1, 1), drift=True)],
    ids=repr,
)
def test_the_users_coefficients_come_first(model):
    fit = quick(model, Y, X[:120])
    for table in fit.summary(), fit.exact.summary(), model.mle(Y, X[:120]).summary():
        assert table.index[0] == "beta[price]"
        assert abs(table.iloc[0, 0] - 2) < 0.5


def test_simulated_terms_follow_their_equation():
    model = tz.AR(1, trend="linear", period=4)
    y = model.simulate(3, seed=1, v=1e-20, phi=0.5, trend=1, b=10, x=[1, 0, 0], beta=100, initial=2)
    close(y, [112, 58, 22])


def test_a_posterior_with_a_trend_is_a_prior_only_for_rows_that_keep_their_times():
    model = tz.AR(1, trend="linear")
    later = replace(model, prior=model.exact(Y[:60]).as_prior())
    close(later.exact(Y.mask(T < 60)).summary(), model.exact(Y).summary())
    with pytest.raises(ValueError, match="trend counts t from the first of 60"):
        later.exact(Y[59:])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tz.AR(1, trend="quadratic"), "trend must be one of None, 'linear'"),
        (lambda: tz.AR(1, trend="linear", stationary=True), r"tz.Regression\(ar=1\) takes a trend"),
        (lambda: tz.AR(1, likelihood="exact").exact(Y, X[:120]), r"tz.Regression\(ar=1\) takes x"),
        (lambda: tz.Regression(period=[7, 30], harmonics=[1, 2, 3]), "one for each of the 2"),
        (lambda: tz.Regression(period=[24, 168], harmonics=7), r"harmonics=\[7, 7\] to skip"),
        (lambda: tz.Sinusoid(trend="linear").exact(Y, T), "collinear with trend"),
        (lambda: quick(tz.AR(1, trend="linear"), Y).process_mean(), "no one level"),
        (lambda: quick(tz.AR(1), Y, X[:120]).forecast(2), "needs future values of x"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
