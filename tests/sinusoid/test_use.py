"""Uneven times and known errors as users hold them, and predictions at any times."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import tszoo as tz
from tests.common import ar_series, close, noise, quick, same_draws
from tests.sinusoid.reference import SD, UNEVEN, T, correlation, design
from tszoo.analytic.process.between import draw_between
from tszoo.priors import Reference, Uniform

Y = UNEVEN + 3 * np.cos(2 * np.pi * 0.31 * T)
DATES = pd.Timestamp("2020-03-01", tz="Europe/Paris") + pd.to_timedelta(T, "D")
MONTHLY = pd.Series(
    3 * np.cos(2 * np.pi * np.arange(60) / 12) + ar_series([0.6], 60),
    pd.period_range("2001", periods=60, freq="M"),
)
ORDER = np.random.default_rng(0).permutation(36)


@pytest.fixture(scope="module")
def fit():
    return quick(tz.Sinusoid(), Y, sd=SD)


@pytest.mark.parametrize(
    ("y", "sd"),
    [
        (Y.set_axis(DATES), SD),
        (Y.set_axis(T + 2_450_000), list(SD)),
        (Y.set_axis(pd.to_timedelta(T, "D")), SD),
        (Y.iloc[ORDER], SD[ORDER]),
        (Y.iloc[ORDER], pd.Series(SD, T)),
        (
            pd.DataFrame({"date": DATES, "flux": Y.to_numpy()}).iloc[ORDER],
            pd.Series(SD).iloc[ORDER],
        ),
        (pd.DataFrame({"time": T, "flux": Y.to_numpy()}), pd.Series(SD)),
    ],
)
def test_any_way_of_holding_the_times_gives_one_posterior(fit, y, sd):
    found, expected = tz.Sinusoid().exact(y, sd=sd), fit.exact
    close(found.log_evidence, expected.log_evidence, 0, 1e-3)
    close(found.summary(), expected.summary(), 0.01, 1e-3)


def test_units_of_time_and_of_y_change_nothing(fit):
    other = quick(tz.Sinusoid(), 1e6 + 1000 * Y.set_axis(24 * T), sd=1000 * SD)
    close(other.evidence().log_bayes_factor, fit.evidence().log_bayes_factor, 0, 0.03)
    for label, factor in (("frequency", 1 / 24), ("timescale", 24), ("v", 1e6)):
        median = other.exact.marginal(label).median() / factor
        close(fit.exact.marginal(label).cdf(median), 0.5, 0, 0.03)


@pytest.mark.parametrize(
    ("index", "uneven"),
    [
        (np.round(2001 + np.arange(60) / 52, 2), False),
        (np.round(2001 + np.arange(60) / 12, 2), False),
        (np.delete(np.arange(64), [3, 9, 10, 40]), False),
        (
            pd.date_range("2001", periods=60, freq="MS") + pd.to_timedelta(np.arange(60) % 7, "D"),
            False,
        ),
        (np.arange(60) + 0.2 * np.sin(np.arange(60)), True),
        (pd.date_range("2001", periods=60) + pd.to_timedelta(4 * np.sin(np.arange(60)), "h"), True),
        (np.arange(60) ** 2, True),
    ],
)
def test_a_calendar_is_kept_where_there_is_one(index, uneven):
    assert tz.Sinusoid().read(MONTHLY.set_axis(index)).series.uneven == uneven


def test_nightly_times_show_a_period_of_hours_when_one_is_sought():
    rng = np.random.default_rng(1)
    t = np.sort(rng.choice(150, 100, replace=False)) + 0.01 * rng.standard_normal(100)
    y = pd.Series(np.sin(2 * np.pi * t / 0.567) + 0.05 * noise(100), t + 2_459_000.3)
    assert not tz.Sinusoid().read(y).series.uneven
    close(quick(tz.Sinusoid(period=Uniform(0.2, 1)), y).waves()["period"], 0.567, 1e-3)


def test_a_printed_fit_names_the_unit_of_its_periods():
    y = MONTHLY.set_axis(10.0 * np.arange(60))
    assert "Periods from 2.034 to 60 were searched, in steps of 10" in str(quick(tz.Sinusoid(), y))
    assert "Period, in days, with" in str(quick(tz.Sinusoid(), Y.set_axis(DATES)))


def test_whole_days_stop_at_the_nyquist_frequency():
    days = np.sort(np.random.default_rng(0).choice(300, 80, replace=False))
    y = pd.Series(
        2 * np.cos(2 * np.pi * 0.4 * days) + noise(80),
        pd.Timestamp("2020") + pd.to_timedelta(days, "D"),
    )
    assert quick(tz.Sinusoid(), y).frequency_modes().iloc[0]["mass"] > 0.99


STRAY = MONTHLY.to_timestamp().rename({pd.Timestamp("2002-03-01"): pd.Timestamp("2002-03-16")})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tz.AR(1).exact(Y), "no common step"),
        (lambda: tz.Sinusoid(period=12).exact(STRAY), "no common step"),
        (lambda: tz.AR(1).exact(MONTHLY, sd=1), "takes no sd"),
        (lambda: tz.TAR(1).mle(MONTHLY, sd=1), "takes no sd"),
        (lambda: tz.Sinusoid().exact(Y, sd=SD[1:]), "sd has 35, y has 36"),
        (lambda: tz.Sinusoid().exact(Y, sd=-SD), "sd must be 0 or more"),
        (lambda: tz.Sinusoid().exact(Y, sd=np.r_[np.nan, SD[1:]]), "but is nan at 0"),
        (lambda: tz.Sinusoid(prior=Reference()).exact(Y, sd=SD), "v may be zero"),
        (lambda: tz.Sinusoid(noise="t").exact(Y, sd=SD), "not both"),
        (lambda: tz.Sinusoid(transform="log").exact(Y + 9, sd=SD), "own units"),
        (lambda: tz.Sinusoid(ar=2).exact(Y), "ar must be 0 or 1"),
        (lambda: tz.Sinusoid(timescale=2).exact(MONTHLY), "for uneven times"),
        (lambda: tz.Sinusoid(period=Uniform(1, 20)).exact(MONTHLY), "period of at least 2"),
        (lambda: tz.Sinusoid(period=Uniform(0, 20)), "must be positive"),
        (lambda: tz.Sinusoid(waves=0), "from 1 to 8"),
        (lambda: tz.Sinusoid(period=12, waves=2), "counts unknown frequencies"),
        (lambda: tz.Sinusoid(waves=2, prior=Reference()).exact(MONTHLY), "two waves can meet"),
        (lambda: tz.Sinusoid(waves=[1, 2]).mle(MONTHLY), "one number of waves"),
        (lambda: tz.Sinusoid(waves=[1, 2], noise="t"), "no evidence"),
        (lambda: quick(tz.Sinusoid(waves=[1, 2]), MONTHLY, method="nuts"), "cannot move"),
        (lambda: tz.Sinusoid(Uniform(1, 1e7)).exact(Y), "limit of"),
        (lambda: tz.Sinusoid(waves=3).exact(Y.iloc[:8]), "too few points"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("memory", [{"timescale": 2.0}, {"phi": [0.5, -0.4, 0.2]}, {}])
@pytest.mark.parametrize("sd", [0, 0.5])
def test_noise_between_the_data_is_a_dense_normals(memory, sd):
    t = T[:12] if "timescale" in memory else np.arange(12.0)
    seen, new, u, size = np.array([2, 3, 6, 7, 10]), [0, 1, 4, 5, 8, 11], noise(5), 40_000
    parameters = {name: np.array([own] * size) for name, own in (memory | {"v": 0.7}).items()}
    rng = np.random.default_rng(0)
    found = draw_between(parameters, t, seen, np.tile(u, (size, 1)), np.full(5, sd), rng)[:, new]
    K = 0.7 * correlation(t, **memory)
    gain = K[np.ix_(new, seen)] @ np.linalg.inv(K[np.ix_(seen, seen)] + sd**2 * np.eye(5))
    close(found.mean(axis=0), gain @ u, 0, 4.5 / size**0.5)
    close(np.cov(found.T), K[np.ix_(new, new)] - gain @ K[np.ix_(seen, new)], 0, 6 / size**0.5)


def test_predictions_at_any_times(fit):
    times = np.array([55.5, -3.0, T[4], 20.0])
    draws, curve = fit.draws, fit.predict(times, noise=False).draws.values.reshape(-1, 4)
    first = [draws[label][0] for label in ("intercept", "a[1]", "b[1]")]
    close(curve[0], design(times, draws["frequency"][0]) @ first)
    assert fit.predict(times).summary().index.tolist() == times.tolist()
    exact = quick(tz.Sinusoid(), Y.set_axis(DATES))
    close(exact.predict(DATES[:3].tz_convert("UTC")).summary()["median"], Y.iloc[:3], 1e-5)
    with pytest.raises(ValueError, match="labelled as the series is"):
        exact.predict([1.5])


@pytest.mark.parametrize("y", [Y, MONTHLY])
def test_predictions_after_the_data_are_the_forecast(y):
    fit = quick(tz.Sinusoid(), y)
    forecast = fit.forecast(4).summary()
    predicted = fit.predict(forecast.index).summary()
    close(predicted["mean"], forecast["mean"], 0, 0.1 * forecast["sd"].max())
    close(predicted["sd"], forecast["sd"], 0.07)


def test_between_two_steps_the_noise_is_that_of_a_bridge():
    y = pd.Series(ar_series([0.6], 400), pd.date_range("2020", periods=400))
    fit = quick(tz.Sinusoid(period=7, ar=1), y)
    table = fit.predict(y.index[50] + pd.to_timedelta([0, 12, 24], "h")).summary()
    phi, v = fit.draws["phi[1]"].mean(), fit.draws["v"].mean()
    close(table["sd"], [0, v**0.5 / (1 + phi), 0], 0.05, 1e-5)


def test_a_wave_too_fast_for_the_default_range_is_not_taken_for_its_alias():
    t = np.arange(120) + 0.02 * noise(120, 3)  # nightly, to within half an hour
    wave = 2 * np.cos(2 * np.pi * 13.27 * t)
    found = quick(tz.Sinusoid(), pd.Series(wave + noise(120, 4), t)).waves()
    close(found["frequency"], 13.27, 0, 0.01)
    for y in noise(120, 4), np.cos(2 * np.pi * 0.27 * t) + noise(120, 5):
        assert tz.Sinusoid().bind(pd.Series(y, t)).resolved.frequency.upper < 5.1


def test_an_update_that_changes_the_median_step_forecasts_at_its_own_labels():
    t = np.r_[T, T[-1] + (3 + noise(60, 6) ** 2).cumsum()]
    y = pd.Series(9 * np.cos(2 * np.pi * t / 7) + noise(len(t), 7), t)
    later = quick(tz.Sinusoid(period=7), y.iloc[: len(T)]).update(y.iloc[len(T) :], seed=1)
    table = later.forecast(5).summary()
    close(table["mean"], 9 * np.cos(2 * np.pi * table.index / 7), 0, 1)


def test_an_uneven_fit_is_updated_and_saved_with_its_errors(fit, tmp_path):
    model = fit.bound.resolved
    later = quick(model, Y.iloc[:30], sd=SD[:30]).update(Y.iloc[:29:-1], sd=SD[:29:-1], seed=1)
    same_draws(later, quick(model, Y, sd=SD))
    later.save(tmp_path / "fit.nc")
    loaded = tz.load(tmp_path / "fit.nc")
    assert str(loaded) == str(later)
    assert loaded.forecast(2).draws.equals(later.forecast(2).draws)
    for y_new, sd, message in [
        ([1.0], 1, "needs its times"),
        (Y.iloc[-1:], 1, "ends at"),
        (Y.set_axis(T + 99), None, "give sd="),
    ]:
        with pytest.raises(ValueError, match=message):
            fit.update(y_new, sd=sd)


def test_a_backtest_forecasts_the_times_that_came():
    y = pd.Series(5 * np.cos(2 * np.pi * 0.31 * T) + 0.1 * noise(36), T)
    assert tz.backtest(tz.Sinusoid(0.31), y, 3, origins=4)["mae"].max() < 0.25


def test_a_printed_fit_leads_with_the_evidence(fit):
    assert str(fit).splitlines()[1] == "P(a wave) = 1.000, against red noise alone"
    assert "no cycle is established" in str(quick(tz.Sinusoid(), ar_series([0.8], 200)))
    assert quick(tz.Sinusoid(period=12), MONTHLY).evidence().probability > 0.999
    assert quick(tz.Sinusoid(period=5, ar=1), MONTHLY).evidence().probability < 0.2


def test_the_folded_data_lie_along_their_wave():
    star = quick(tz.Sinusoid(waves=2), tz.datasets.load("star"))
    for wave in (1, 2):
        points, curve = tz.plots.folded(star, wave).lines
        left = points.get_ydata() - np.interp(points.get_xdata(), *curve.get_data())
        close(left.std(), 0.3, 0.05)
    assert len(tz.plots.frequency(star)) == 3
    plt.close("all")
