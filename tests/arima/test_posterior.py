"""Both routes against quadrature, and what a fit says."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import signal, special, stats

import tszoo as tz
from tests.arima import dense
from tests.arima.test_references import AIRLINE, PASSENGERS
from tests.common import close, noise, nuts, quick, sound
from tszoo.analytic.process import orders, subsets
from tszoo.priors import Conjugate


def on_a_grid(model, y, names, points):
    """The log evidence at each point, under v ~ IG(2, 1)."""
    found = []
    for point in points:
        at = {name: point[own] for name, own in names.items()} | {"v": 1.0}
        times, free, root = dense.contrasts(model, at, ~np.isnan(y))
        law = stats.multivariate_t(shape=root[times] @ root[times].T / 2, df=4)
        found.append(law.logpdf(free[times] @ np.nan_to_num(y)))
    return np.array(found)


def square(half, n):
    axis = (np.arange(n) + 0.5) / n * 2 - 1
    return np.stack(np.meshgrid(half[0] * axis, half[1] * axis), -1).reshape(-1, 2)


def agree(model, y, points, heights, error):
    weights, posterior = special.softmax(heights), model.exact(y)
    mean = weights @ points
    close(posterior.summary()["mean"][:2], mean, 0, error)
    close(posterior.summary()["sd"][:2], np.sqrt(weights @ (points - mean) ** 2), 0, error)
    close(posterior.log_evidence, special.logsumexp(heights) - np.log(len(points)), 0, 5 * error)
    sound(nuts(model, y))


def test_a_seasonal_posterior_with_gaps():
    model = tz.ARIMA((0, 1, 1), seasonal=(0, 1, 1, 4), prior=Conjugate(0, 1, 4, 2))
    y = model.simulate(30, seed=1, ma=[-0.4], seasonal_ma=[-0.6]).to_numpy(copy=True)
    y[[1, 17]] = np.nan
    points = square([1, 1], 40)
    agree(model, y, points, on_a_grid(model, y, {"ma": [0], "seasonal_ma": [1]}, points), 0.003)


@pytest.mark.parametrize(("name", "sign"), [("ma", 1), ("phi", -1)])
@pytest.mark.slow
def test_a_subset_whose_posterior_meets_the_edge_of_its_region(name, sign):
    order = (0, 1, [1, 4]) if name == "ma" else ([1, 4], 1, 0)
    model = tz.ARIMA(order, prior=Conjugate(0, 1, 4, 2))
    y = model.simulate(25, seed=2, **{name: [-0.45 * sign, -0.5 * sign]}).to_numpy()
    points = square([1.4, 1.02], 61)
    points = points[[abs(np.roots(dense.factor(p, [1, 4], sign))).max() < 1 for p in points]]
    agree(model, y, points, on_a_grid(model, y, {name: [0, 1]}, points), 0.012)


def test_a_subsets_region_has_the_volume_and_the_draws_of_its_box():
    rng = np.random.default_rng(0)
    box = rng.uniform(-3, 3, (60_000, 3))
    phi = box[[abs(np.roots(dense.factor(p, [1, 2, 5], -1))).max() < 1 for p in box]]
    assert (np.abs(phi) < subsets.bounds((1, 2, 5))).all()
    close(np.exp(subsets.log_volume((1, 2, 5))[0]), 216 * len(phi) / len(box), 4 / len(phi) ** 0.5)
    for ours, theirs in zip(subsets.draw((1, 2, 5), 2000, rng).T, phi.T):
        assert stats.ks_2samp(ours, theirs).pvalue > 0.001


def test_the_declaration_has_the_gradient_of_its_density():
    model = tz.ARIMA((1, 1, 0), seasonal=(0, 1, 1, 4), transform="boxcox")
    built = model.build(PASSENGERS[:30].mask(np.isin(range(30), [2, 20])))
    point = {name: value + 0.3 for name, value in built.initial_point().items()}
    logp = built.compile_logp(mode="FAST_COMPILE")
    slopes = [
        (logp(point | {a: b + 1e-6}) - logp(point | {a: b - 1e-6})) / 2e-6 for a, b in point.items()
    ]
    close(built.compile_dlogp(mode="FAST_COMPILE")(point), slopes, 1e-5)


def test_a_seasonal_factor_at_the_wrong_lag_fails_the_audit(monkeypatch):
    wrong = property(lambda self: max(self.period - 1, 1) * np.array(self.lags))
    monkeypatch.setattr(orders.Polynomial, "steps", wrong)
    check = nuts(AIRLINE, np.log(PASSENGERS)).check()
    assert len(check.failures) == 3
    assert all("not the declared model's" in failure for failure in check.failures)


@pytest.mark.parametrize(
    "model",
    [
        tz.ARIMA((0, 1, 0), drift=True),
        tz.ARIMA((0, 1, 0), drift=True, noise="t"),
        tz.ARIMA((1, 0, 0), seasonal=(0, 1, 1, 12), drift=True, noise="t"),
        tz.ARIMA((0, 1, 1), seasonal=(0, 1, 1, 12), prior={"seasonal_ma": pm.Laplace.dist(0, 0.3)}),
        tz.ARIMA((0, 1, [1, 3]), seasonal=(0, 1, 0, 12), prior={"ma": pm.Normal.dist(0, 0.3)}),
        tz.ARIMA((0, 1, [1, 3]), seasonal=(0, 1, 0, 12), noise="t"),
    ],
    ids=repr,
)
@pytest.mark.slow
def test_nuts_agrees_under_other_priors_and_noise(model):
    sound(nuts(model, np.log(PASSENGERS).mask(np.isin(range(144), [3, 60]))))


@pytest.mark.parametrize(("period", "n"), [(52, 400), (168, 1000)])
def test_a_long_season_is_found_and_forecast(period, n):
    model, truth = tz.ARIMA((1, 0, 0), seasonal=(0, 1, 1, period)), [0.6, -0.5, 1]
    pattern = 10 * noise(period, 5)
    y = model.simulate(n + period, seed=1, phi=[0.6], seasonal_ma=[-0.5], initial=pattern)
    fit = quick(model, y[:n].mask(np.isin(range(n), [5, 300, 301])), draws=250)
    assert fit.check().passed
    assert ((fit.summary()["mean"] - truth).abs() < 3.5 * fit.summary()["sd"]).all()
    table = fit.forecast(period).summary()
    assert y[n:].between(table["2.5%"], table["97.5%"]).mean() > 0.85
    assert table["sd"].max() < 2


def test_a_simulation_has_the_differences_of_its_arma():
    y = AIRLINE.simulate(50_000, seed=1, ma=[-0.4], seasonal_ma=[0.6], v=4)
    shocks = signal.lfilter([1], [1, -0.4, *[0] * 10, 0.6, -0.24], y.diff().diff(12)[13:])[500:]
    close(shocks.var(), 4, 0.03)
    assert np.abs(tz.analytic.sample_acf(shocks, 30)[1:]).max() < 0.02
    walk = tz.ARIMA((0, 1, 0), drift=True, transform="log")
    close(walk.simulate(3, seed=1, drift=np.log(2), v=1e-20, initial=5), [10, 20, 40])


def test_roots_and_responses_follow_each_factor():
    fit = quick(AIRLINE, np.log(PASSENGERS))
    ma, seasonal = fit.draws["ma[1]"], fit.draws["seasonal_ma[1]"]
    close(fit.roots().loc[["ma", "seasonal_ma"], "real"], -np.median([ma, seasonal], axis=1))
    psi = fit.impulse_response(12).draws.values.reshape(-1, 13)
    close(psi[:, [1, 11, 12]].T, [1 + ma, 1 + ma, 2 + ma + seasonal])
    assert fit.half_life()["never"].item() == 1


WEEKDAYS = pd.Series(noise(70)).mask(np.arange(70) % 7 == 5).to_numpy()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tz.ARIMA(1), r"order must be \(p, d, q\)"),
        (lambda: tz.ARIMA((1, 1, -1)), "q must be a whole number"),
        (lambda: tz.ARIMA((1, 1, 1), seasonal=(0, 1, 1)), r"\(P, D, Q, period\)"),
        (lambda: tz.ARIMA((0, 1, 1), seasonal=(0, 1, 1, 365)), "use waves.*period=365.25"),
        (lambda: tz.ARIMA((0, 1, 1), seasonal=(0, 1, 1, 52.18)), "use waves"),
        (lambda: tz.ARIMA((0, 1, 1), seasonal=(0, 1, 3, 168)), "reach back 505.*waves"),
        (lambda: tz.ARIMA((0, 1, 1), seasonal=(0, 1, 1, 12), drift=True), "at most one difference"),
        (lambda: AIRLINE.exact(PASSENGERS[:15]), "too few points: 2 usable rows, after 13"),
        (lambda: AIRLINE.exact(PASSENGERS[:9]), "too few points: 0"),
        (lambda: AIRLINE.exact(PASSENGERS, np.arange(144)), r"remove the column for beta\[x1\]"),
        (
            lambda: tz.ARIMA((0, 0, 1), seasonal=(0, 1, 0, 12), period=12),
            "removes every wave",
        ),
        (lambda: tz.ARIMA((0, 2, 1)).exact(0.1 * np.arange(50)), "perfect fit"),
        (
            lambda: tz.ARIMA((0, 0, 1), seasonal=(0, 1, 0, 7)).exact(WEEKDAYS),
            "missing at 5.*season",
        ),
        (lambda: AIRLINE.simulate(9, seed=1, ma=[0.1]), "1 seasonal_ma"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_wave_that_the_seasonal_difference_removes_is_left_out():
    model = tz.ARIMA((0, 0, 0), seasonal=(0, 1, 0, 24), period=168, harmonics=8)
    close(168 * np.array(model.frequencies), [1, 2, 3, 4, 5, 6, 8])
