"""The pooled autoregression, against dense quadrature and NUTS, and as users hold their tables."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import tszoo as tz
from benchmarks.pooling import errors, growth, simulated
from tests.common import ROOT, ar_series, close, nuts, quick, sound
from tszoo.analytic.families.pooled import analysis

MODEL = tz.Pooled(tz.AR(2))
SERIES = {
    f"${j}$": pd.Series(10**j * ar_series([0.2 * j - 0.2, -0.2], n, j, 1), range(1990, 1990 + n))
    for j, n in enumerate([3, 12, 40, 25, 60])
}
SERIES["$2$"].iloc[[9, -2]] = np.nan


@pytest.fixture(scope="module")
def fit():
    return quick(MODEL, SERIES)


def test_the_posterior_is_that_of_quadrature():
    table = {name: own.to_numpy()[:8] for name, own in SERIES.items()}
    bound = tz.Pooled(tz.AR(1, intercept=False)).bind(table)
    means, log_sds = np.linspace(-2, 2, 81), np.linspace(-9, 4, 66)
    logs = (
        stats.norm.logpdf(means)[:, None]
        + stats.halfcauchy.logpdf(np.exp(log_sds), 0, 0.25)
        + log_sds
    )
    for y, scale in zip(table.values(), bound.resolved.scales):
        for j, sd in enumerate(np.exp(log_sds)):
            shape = scale**2 * np.eye(len(y) - 1) + sd**2 * np.outer(y[:-1], y[:-1])
            logs[:, j] += stats.multivariate_t.logpdf(
                y[1:] - means[:, None] * y[:-1], shape=shape, df=2
            )
    found, shares = bound.posterior, special.softmax(logs)
    close(
        found.log_evidence, special.logsumexp(logs, b=0.05 * 0.2), 0, 4 * found.log_evidence_error
    )
    mean = found.marginal("pooled_mean[phi 1]")
    close(mean.mean(), shares.sum(axis=1) @ means, 0, 4 * mean.std() / found.pool.worth**0.5)


@pytest.mark.parametrize(
    "each", [tz.AR(2), tz.AR(0), tz.AR([2], intercept=False, transform="log")], ids=repr
)
def test_the_audit_passes(each):
    check = quick(tz.Pooled(each), {name: own.abs() for name, own in SERIES.items()}).check()
    assert check.passed and len(check.audit.spreads) == 2, check


def test_a_planted_fault_fails_the_audit(monkeypatch):
    monkeypatch.setattr(
        analysis, "lagged", lambda y, t, lags: [y[t - lag] for lag in np.sort(lags)[::-1]]
    )
    assert "is not the declared model's" in str(quick(MODEL, SERIES, draws=100).check())


@pytest.mark.slow
def test_nuts_agrees():
    fit = nuts(MODEL, simulated(12, 30, 0.5))
    sound(fit)
    assert "the fast form" in fit.check().audit.spreads


@pytest.mark.slow
@pytest.mark.parametrize(
    "table", [growth, lambda: simulated(60, 30, 0, 2), lambda: simulated(60, 40, 1, 2)]
)
def test_it_forecasts_as_well_as_the_better_of_separate_and_common_fits(table):
    *others, pooled = errors(table(), 5)
    assert pooled < 1.02 * min(others)


def test_each_series_has_its_own_units(fit):
    other = quick(MODEL, SERIES | {"$1$": 1e6 * SERIES["$1$"]})
    for label, unit in ("phi[$1$, 1]", 1), ("intercept[$1$]", 1e6), ("pooled_sd[phi 2]", 1):
        expected = fit.exact.marginal(label)
        close(other.exact.marginal(label).mean() / unit, expected.mean(), 0, 0.1 * expected.std())


def test_a_forecast_continues_each_series_by_its_own_draws(fit):
    table, draws, y = fit.forecast(2).summary(), fit.draws, SERIES["$3$"]
    assert table.loc["$1$"].index.tolist() == [2002, 2003]
    mean = draws["intercept[$3$]"] + draws["phi[$3$, 1]"] * y[2014] + draws["phi[$3$, 2]"] * y[2013]
    first = table.loc["$3$", 2015]
    close(first["mean"], mean.mean(), 0, 4 * first["sd"] / 4000**0.5)
    close(fit.fitted().loc["$3$", "observed"], y.iloc[2:])
    alone = fit.one("$3$").forecast(1).summary().iloc[0]
    close(alone["mean"], first["mean"], 0, 0.1 * first["sd"])


def test_a_long_table_is_the_same(fit):
    table = pd.concat(SERIES, names=["who", "year"]).rename("sales").reset_index()
    found = quick(tz.Pooled(tz.AR(2), id="who", time="year", value="sales"), table)
    assert found.summary().equals(fit.summary())


def test_the_forest_shows_each_interval(fit):
    ax = tz.plots.forest(fit, "phi[2]", prob=0.8)
    names = [label.get_text() for label in ax.get_yticklabels()]
    expected = [np.quantile(fit.draws[f"phi[{name}, 2]"], [0.1, 0.9]) for name in names]
    close(np.array(ax.collections[0].get_segments())[..., 0], expected)
    assert sorted(names) == list(SERIES)
    plt.close("all")


def test_it_is_saved(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    loaded = tz.load(tmp_path / "fit.nc")
    assert str(loaded) == str(fit)
    assert loaded.forecast(2).summary().equals(fit.forecast(2).summary())
    old = tz.load(ROOT / "tests" / "saved" / "format2_pooled.nc")
    assert old.y.index.unique("series").tolist() == ["lynx", "nile"] and old.check().passed


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: tz.Pooled(tz.TAR(1)), "takes a tz.AR"),
        (lambda fit: tz.Pooled(tz.AR(1, noise="t")), "takes a tz.AR"),
        (lambda fit: quick(MODEL, SERIES | {"flat": [1, 1, 1]}), "'flat' cannot be pooled"),
        (lambda fit: fit.replicate(), "fit.one"),
        (lambda fit: fit.impulse_response(3), "fit.one"),
        (lambda fit: tz.plots.series(fit), "fit.one"),
        (lambda fit: fit.update(1.0), "longer table"),
        (lambda fit: tz.backtest(MODEL, SERIES, 1), "one series"),
    ],
)
def test_refusals(fit, call, message):
    with pytest.raises(ValueError, match=message):
        call(fit)
