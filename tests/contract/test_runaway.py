"""A forecast is conditional on the series not running away, unless the data do."""

import numpy as np
import pytest
from scipy import signal

import tszoo as tz
from tests.common import ar_series, close, noise, quick
from tszoo.analytic.process.theory import growth
from tszoo.prediction import runs_away

both = pytest.mark.parametrize("model", [tz.AR(1), tz.TAR(1)], ids=repr)


def test_growth_is_the_largest_root():
    phi = np.random.default_rng(0).normal(0, 0.6, (200, 4))
    close(growth(phi), [max(np.abs(np.roots([1, *-row])).max(), 1) for row in phi], 1e-4)


@both
def test_a_short_series_sets_its_explosive_draws_aside_and_says_so(model):
    y = ar_series([0.9], 12, 3)
    fit = quick(model, y)
    forecast, whole = fit.forecast(50), fit.forecast(50, keep_explosive=True)
    assert whole.set_aside == 0 < forecast.set_aside < 0.5
    assert f"{forecast.set_aside:.2%} of the draws" in str(forecast)
    assert forecast.draws.shape == whole.draws.shape
    assert forecast.summary()["sd"].max() < 3 * np.ptp(y)
    with pytest.warns(tz.ModelWarning, match="extreme paths dominate"):
        assert whole.summary()["sd"].max() > 1000 * np.ptp(y)


def test_the_share_set_aside_is_that_which_would_double():
    fit = quick(tz.AR(1), ar_series([0.9], 12, 3))
    for steps in (1, 10, 100):
        want = np.mean(np.abs(fit.draws["phi[1]"]) ** steps > 2)
        close(fit.forecast(steps).set_aside, want, 0, 1e-3)


def test_a_tar_is_judged_whole_and_not_by_regime():
    bound = tz.TAR(1, threshold=0.0).bind(noise(50))
    draws = {
        "a steep regime that throws the series into a calm one": (-3, 0.5, 0, False),
        "a product of slopes under 1": (-3, -0.2, 0, False),
        "a product of slopes over 1": (-3, -0.6, 0, True),
        "an explosive high regime": (0.5, 1.3, 0, True),
        "a unit root that drifts inwards": (0.5, 1, -1, False),
        "a unit root that drifts outwards": (0.5, 1, 1, True),
    }
    table = np.array([*draws.values(), *[(0.5, 0.5, 0, False)] * 20], dtype=float)
    parameters = {
        "phi": table[:, :2, None],
        "intercept": table[:, [2]] * [0, 1],
        "v": table[:, :2] ** 0,
    }
    close(runs_away(bound, parameters, 20), table[:, 3])


@both
@pytest.mark.parametrize(
    ("phi", "n", "least"), [(1.03, 150, 0.9), (1, 200, 0.85), (0.95, 100, 0.85)]
)
def test_explosive_and_persistent_data_are_followed(model, phi, n, least):
    covered = []
    for seed in range(100):
        y = signal.lfilter([1], [1, -phi], noise(n + 10, seed))
        last = quick(model, y[:n], draws=250).forecast(10).summary().iloc[-1]
        covered.append(last["2.5%"] < y[-1] < last["97.5%"])
    assert np.mean(covered) >= least
