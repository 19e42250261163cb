"""The automatic forecast, and averages of a user's own fits."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import special

import tszoo as tz
from tests.common import ROOT, close, noise, quick

AIR = tz.datasets.load("airline")


def table(y, steps=6, period=None):
    return quick(tz.Auto(period), y).forecast(steps).summary()


@pytest.fixture(scope="module")
def fit():
    return quick(tz.Auto(), AIR)


@pytest.mark.parametrize(
    ("index", "periods"),
    [
        (pd.period_range("2001", periods=30, freq="M"), [12]),
        (pd.date_range("2001", periods=30, freq="QE"), [4]),
        (pd.date_range("2001", periods=30, freq="YS"), []),
        (pd.date_range("2001", periods=90, freq="W"), [365.25 / 7]),
        (pd.date_range("2001", periods=90), [7]),
        (pd.period_range("2001", periods=600, freq="D"), [7, 365.25]),
        (pd.bdate_range("2001", periods=90), [5]),
        (pd.date_range("2001", periods=300, freq="h", tz="Europe/Paris"), [24, 168]),
        (pd.period_range("2001", periods=300, freq="30min"), [48]),
        (pd.Index(1990 + np.arange(40) / 4), [4]),
        (pd.RangeIndex(40), []),
    ],
)
def test_periods_come_from_the_calendar(index, periods):
    y = pd.Series(noise(len(index)), index)
    close(tz.Auto().periods(tz.Auto().read(y))[0], periods)


def test_the_weights_are_as_the_manual_says(fit):
    evidence = [[model.exact(AIR).log_evidence for model in fit.members.values()]]
    expected = special.softmax(0.3 * np.reshape(evidence, (2, 3)) + np.log([0.4, 0.4, 0.2]), 1) / 2
    close(fit.weights, expected.ravel(), 0, 0.02)
    assert all(name in str(fit) for name in fit.weights.index)


def test_it_beats_last_year_on_held_out_years():
    found = table(AIR[:-24], 24)
    errors = found["median"].to_numpy() - AIR[-24:].to_numpy()
    assert found.index.equals(AIR.index[-24:])
    assert np.abs(errors).mean() < np.abs(np.tile(AIR[-36:-24], 2) - AIR[-24:]).mean()


def test_units_change_nothing(fit):
    close(table(AIR * 1e-6) * 1e6, fit.forecast(6).summary(), 1e-6)


@pytest.mark.parametrize("y", [[7.0], [7, 7, np.nan, 7], np.full(40, 7)])
def test_a_constant_goes_on(y):
    assert (table(y)[["2.5%", "97.5%"]] == 7).all(axis=None)


@pytest.mark.parametrize("n", [2, 3, 4, 5, 8, 13])
def test_a_short_series_gets_a_sane_interval(n):
    y = 20 + noise(n, n)
    found = table(y, 3, period=12)
    assert (found["2.5%"] < y.mean()).all() and (y.mean() < found["97.5%"]).all()
    assert (found["97.5%"] - found["2.5%"] < 15 * np.ptp(y)).all()


def test_intermittent_sales_stay_whole_and_mostly_zero():
    rng = np.random.default_rng(3)
    y = (1 + rng.poisson(3, 300)) * (rng.random(300) < 0.2)
    paths = quick(tz.Auto(), y).forecast(6).paths
    assert paths.min() == 0 and not (paths % 1).any()
    close([paths.mean(), (paths == 0).mean()], [0.8, 0.8], 0, 0.3)


def test_a_negative_series_is_followed_below_zero():
    close(table(10 - np.arange(40) + noise(40, 1) / 3)["median"], -30 - np.arange(6), 0, 2)


@pytest.mark.parametrize(
    "y",
    [
        np.r_[0.01, 100 * np.arange(1, 19) * (1 + noise(18, 2) / 10)],
        noise(100, 3) ** 4,
        tz.datasets.load("lynx"),
    ],
)
def test_logs_do_not_blow_a_forecast_up(y):
    assert table(y)["97.5%"].max() < 3 * y.max()


def test_gaps_cost_little(fit):
    gappy = AIR.mask(np.random.default_rng(4).random(144) < 0.3)
    close(table(gappy)["median"], fit.forecast(6).summary()["median"], 0.05)


def test_hours_have_a_day_and_a_week():
    hours = pd.date_range("2024", periods=24 * 35, freq="h")
    mean = pd.Series(20 + 3 * np.sin(2 * np.pi * hours.hour / 24), hours)
    mean += 4 * np.cos(2 * np.pi * np.arange(len(hours)) / 168)
    close(table((mean + noise(len(hours)) / 2)[:-168], 168)["median"], mean[-168:], 0, 0.8)


def test_regressors():
    x = pd.DataFrame({"price": noise(80, 5)})
    fit = quick(tz.Auto(), 4 * x["price"] + noise(80, 6) / 5, x)
    close(fit.forecast(2, pd.DataFrame({"price": [1, -2]})).summary()["median"], [4, -8], 0, 0.3)
    with pytest.raises(ValueError, match="x"):
        fit.forecast(2)
    assert tz.backtest(tz.Auto(), fit.y, 2, x, origins=3)["mae"].max() < 0.6


def test_an_update_is_a_fit_to_the_whole(fit):
    assert (
        quick(tz.Auto(), AIR[:100])
        .update(AIR[100:], seed=1)
        .forecast(3)
        .draws.equals(fit.forecast(3).draws)
    )


def test_the_plot_has_the_data_and_the_fan(fit):
    observed, median = tz.plots.series(fit, 5, last=20).lines[:2]
    close(observed.get_ydata(), AIR[-20:])
    close(median.get_ydata(), fit.forecast(5).summary()["median"])
    plt.close("all")
    with pytest.raises(ValueError, match="one of its"):
        tz.plots.posterior(fit)


@pytest.mark.slow
def test_its_members_pass_their_checks_by_nuts():
    check = quick(tz.Auto(), tz.datasets.load("nile") - 900).check()
    assert check.passed and list(check.each) == ["damped", "drift"]
    assert all("NUTS" in str(each) for each in check.each.values())


@pytest.fixture(scope="module")
def fits():
    return {"good": quick(tz.AR([1, 12, 13], transform="log"), AIR), "poor": quick(tz.AR(0), AIR)}


def test_an_average_is_a_mixture_of_the_paths(fits):
    mixed = tz.average(fits, weights={"poor": 1, "good": 3}).forecast(2).paths[:, 0]
    close(np.isin(mixed, fits["good"].forecast(2).paths).mean(), 0.75)
    close(np.isin(mixed, fits["poor"].forecast(2).paths).mean(), 0.25)


def test_an_average_weighs_by_the_scores(fits):
    fits = fits | {"near": quick(tz.AR([1, 12, 13]), AIR)}
    scores, weights = tz.compare(fits)["elpd"], tz.average(fits).weights
    close(np.log(weights["good"] / weights["near"]), 0.3 * (scores["good"] - scores["near"]))
    assert weights["poor"] < 1e-6


def test_what_cannot_be_averaged(fits):
    with pytest.raises(ValueError, match="different series"):
        tz.average(fits["good"], quick(tz.AR(1), AIR[1:]))
    for weights in "best", [1], [1, -1], {"good": 1}:
        with pytest.raises(ValueError, match="weights must be"):
            tz.average(fits, weights=weights)


def test_they_are_saved(fit, fits, tmp_path):
    for each in fit, tz.average(fits | {"auto": fit}, weights="equal"), quick(tz.Auto(), [1, 1]):
        each.save(tmp_path / "fit.nc")
        loaded = tz.load(tmp_path / "fit.nc")
        assert str(loaded) == str(each)
        assert loaded.forecast(3).draws.equals(each.forecast(3).draws)


def test_a_file_of_format_2_opens():
    loaded = tz.load(ROOT / "tests" / "saved" / "format2_average.nc")
    assert loaded.weights.to_dict() == {"auto": 0.5, "ets": 0.5}
    assert loaded.y.equals(AIR[:48].astype(float))
    close(loaded.forecast(12).summary()["median"], AIR[48:60], 0.2)
