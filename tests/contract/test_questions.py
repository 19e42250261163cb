"""Impulse responses, half-lives, events and backtests."""

from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

import tszoo as tz
from tests.common import ar_series, close, lynx, noise, quick
from tests.registry import CASES, every_case, fit_of
from tszoo.backtesting import crps


def fixed(fit, **values):
    """The fit, with every draw at some values."""
    idata = fit.idata.copy(deep=True)
    for name, value in values.items():
        idata["posterior"][name].values[:] = value
    return replace(fit, idata=idata)


@every_case
def test_every_family_responds_to_a_shock(case):
    response = fit_of(case).impulse_response(4)
    table = response.summary()
    assert response.draws.dims == ("chain", "draw", "step")
    assert list(table.index) == [0, 1, 2, 3, 4]
    close(table.loc[0], [1, 0, 1, 1, 1], atol=1e-12)
    # A last segment may be so short that its draws are the prior's, and some are explosive.
    assert np.isfinite(table.iloc[:, 2 * case.breaks :]).all(axis=None)
    close(tz.plots.impulse_response(response).lines[-1].get_ydata(), table["median"])
    plt.close("all")


@pytest.mark.parametrize(
    ("name", "ar", "ma"),
    [
        ("ar, some lags", lambda at: [at["phi[1]"], 0, at["phi[3]"]], lambda at: []),
        (
            "regression, arma(2, 1)",
            lambda at: [at["phi[1]"], at["phi[2]"]],
            lambda at: [at["ma[1]"]],
        ),
        ("sinusoid", lambda at: [], lambda at: []),
    ],
)
def test_a_linear_response_is_the_filters(name, ar, ma):
    fit = fit_of(CASES[name])
    at, found = (
        {label: each[7] for label, each in fit.draws.items()},
        fit.impulse_response(9, shock=[-2, 3]),
    )
    want = signal.lfilter([1, *ma(at)], [1, *-np.array(ar(at))], signal.unit_impulse(10))
    close(found.draws[0, 7], [-2 * want, 3 * want])


@pytest.mark.parametrize("phi", [0.3, 0.9, -0.8, 0.99999, 1.0, 1.02])
def test_the_half_life_of_an_ar1(phi):
    table = fixed(quick(tz.AR(1), noise(30), draws=5), phi=phi).half_life()
    want = np.log(0.5) / np.log(abs(phi)) if phi < 1 else np.inf
    close(table.iloc[0], [want, want, want, phi >= 1], 1e-6)


def test_a_half_life_waits_for_the_last_swing():
    fit = fixed(
        quick(tz.AR(2), noise(30), draws=5), phi=[0, -0.81]
    )  # 1, 0, −0.81, 0, 0.66, 0, −0.53
    assert 6 <= fit.half_life()["median"].item() < 7


def test_a_tar_whose_regimes_are_alike_responds_as_an_ar():
    fit = fixed(fit_of(CASES["tar"]), intercept=1, phi=[1.2, -0.6], v=0.05)
    want = signal.lfilter([1], [1, -1.2, 0.6], signal.unit_impulse(7))
    found = fit.impulse_response(6, shock=0.7, regime=["high", "low"]).summary()
    close(found["mean"], 0.7 * np.tile(want, 2), 1e-9)
    close(
        fit.half_life(regime="low")["median"],
        fixed(fit_of(CASES["ar"]), phi=[1.2, -0.6]).half_life()["median"],
    )


def test_a_generalised_response_by_regime_and_size_equals_its_integral():
    y, slopes = tz.datasets.load("simulated_tar").to_numpy()[:300], np.array([-0.5, 0.9])
    fit = quick(tz.TAR(1, threshold=0.0, intercept=False), y)
    response = fixed(fit, phi=slopes[:, None], v=1).impulse_response(
        1, shock=[-2, 2], regime=["low", "high"]
    )

    def expected_next(mean):  # of φ[regime]·Y, for Y ~ N(mean, 1)
        above = mean * stats.norm.cdf(mean) + stats.norm.pdf(mean)
        return slopes[0] * (mean - above) + slopes[1] * above

    for j, name in enumerate(["low", "high"]):
        means = slopes[j] * y[:-1][(y[:-1] > 0) == j]
        for size in (-2, 2):
            want = np.mean(expected_next(means + size) - expected_next(means))
            close(response.summary().loc[(name, size, 1), "mean"], want, 0, 0.02)
    assert len(tz.plots.impulse_response(response).get_legend().texts) == 4


def test_an_event_has_the_probability_that_the_parameters_give_it():
    fit = fixed(quick(tz.AR(1), np.r_[noise(30), 1], draws=5000), intercept=0, phi=0.8, v=1)
    forecast = fit.forecast(2, seed=1)
    want = stats.multivariate_normal([0.8, 0.64], [[1, 0.8], [0.8, 1.64]]).cdf([0, 0])
    close(forecast.prob(lambda path: (path < 0).all()), want, 0, 0.01)
    assert forecast.prob(lambda path: path.fill(0) is None) == 1
    assert forecast.draws.all()


def test_crps_of_a_normal():
    y = np.array([-3, 0, 0.5])
    want = y * (2 * stats.norm.cdf(y) - 1) + 2 * stats.norm.pdf(y) - np.pi**-0.5
    close(crps(noise(600_000).reshape(-1, 3), y), want, 0, 0.01)


def test_a_backtest_of_the_right_model_has_its_scores_and_coverage():
    y = ar_series([0.8], 3000)
    table = tz.backtest(tz.AR(1), y, 3, origins=400, prob=0.8)
    sd = np.sqrt(np.cumsum(0.64 ** np.arange(3)))
    assert list(table.index) == [1, 2, 3]
    assert (table["forecasts"] == 400).all()
    close(table["coverage"], 0.8, 0, 0.07)
    close(table[["crps", "mae"]], np.outer(sd, [np.pi**-0.5, (2 / np.pi) ** 0.5]), 0.13)
    close(table["width"], 2 * stats.norm.ppf(0.9) * sd, 0.05)


@pytest.mark.parametrize("name", ["tar", "regression, arma(1, 1)"])
def test_a_backtest_sees_nothing_after_its_origin(name):
    case, options = CASES[name], {"holdout": 10, "origins": 2, "pointwise": True}
    other = case.y + 50 * (np.arange(len(case.y)) >= len(case.y) - 10)
    first, second = (tz.backtest(case.model, y, 2, case.x, **options) for y in (case.y, other))
    origin = case.y.index[-11]
    close(first.loc[origin, "median"], second.loc[origin, "median"])
    close(first.loc[origin, "observed"], case.y.iloc[-10:-8])
    assert not second.loc[origin, "covered"].any()


def test_a_backtest_uses_the_future_x_and_skips_gaps():
    x = pd.Series(noise(100, 1), range(1, 101))
    y = (100 * x + noise(100)).mask(x.index == 100)
    table = tz.backtest(tz.Regression(), y, 2, x)
    assert (table["mae"] < 1.5).all()
    assert list(table["forecasts"]) == [49, 48]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.impulse_response(-1), "steps must be"),
        (lambda fit: fit.impulse_response(3, shock=0), "shock must be"),
        (lambda fit: fit.impulse_response(3, regime="middle"), "regime must be one of 'low'"),
        (lambda fit: fit.forecast(2).prob(lambda path: path < 0), r"\.any\(\) or \.all\(\)"),
        (lambda fit: fit.forecast(2).prob(0.5), "must be a function"),
        (lambda fit: tz.backtest(fit, lynx(), 2), "model must be"),
        (lambda fit: tz.backtest(fit.model, lynx(), 80), "steps must be"),
        (lambda fit: tz.backtest(fit.model, lynx(), 2, holdout=111), "smaller holdout"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call(fit_of(CASES["tar"]))
