"""A gap near the end never stops a forecast, which conditions on what was seen since."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import tszoo as tz
from tests.common import ar_series, arma_covariance, close, lynx, noise, quick
from tests.registry import every_case, fit_of


def forecast_at(fit, point, steps, x=None):
    """4,000 paths from one set of parameters."""
    for name, value in point.items():
        fit.idata["posterior"][name].values[:] = value
    return fit.forecast(steps, x, seed=1).draws.values.reshape(-1, steps)


@pytest.mark.parametrize(
    ("lags", "phi", "gaps"),
    [
        (2, [1.4, -0.75], [-2]),
        (3, [0.9, -0.5, 0.3], [-2, -3, -5, -8]),
        (2, [1.6, -0.7], range(-40, -1)),
        ([1, 12], [0.4, 0.5], [-5, -11, -13, -22]),
    ],
)
def test_an_ar_has_the_conditional_normal(lags, phi, gaps):
    model, y = tz.AR(lags), 5 + ar_series([0.5], 150)
    y[list(gaps)] = np.nan
    paths = forecast_at(quick(model, y), {"phi": phi, "intercept": 5 * (1 - sum(phi)), "v": 2}, 3)
    full = np.bincount(model.lags, phi)[1:]
    covariance, seen = 2 * arma_covariance(full, [], 153), np.flatnonzero(~np.isnan(y))
    gain = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[seen, -3:]).T
    sd = np.sqrt(np.diag(covariance[-3:, -3:] - gain @ covariance[seen, -3:]))
    close((paths.mean(axis=0) - 5 - gain @ (y[seen] - 5)) / sd, 0, 0, 4 / 4000**0.5)
    close(paths.std(axis=0), sd, 0.045)


def test_a_tar_integrates_over_the_value_that_picks_its_regime():
    y = lynx().to_numpy(copy=True)
    y[-2] = np.nan
    point = {"intercept": [0.6, 2.2], "phi": [[1.25, -0.42], [1.5, -1.2]], "v": [0.04, 0.06]}
    paths = forecast_at(quick(tz.TAR(2, delay=2, threshold=3.3), y), point, 1)

    def law(last, before):
        j = (before > 3.3) * 1
        (c, phi, v) = (np.array(each)[j] for each in point.values())
        return stats.norm(c + phi[..., 0] * last + phi[..., 1] * before, v**0.5)

    grid = np.linspace(1, 6, 5001)
    weights = special.softmax(law(y[-3], y[-4]).logpdf(grid) + law(grid, y[-3]).logpdf(y[-1]))
    assert 0.1 < weights[grid > 3.3].sum() < 0.9
    ahead = law(y[-1], grid)
    assert stats.kstest(paths[:, 0], lambda q: ahead.cdf(q[:, None]) @ weights).pvalue > 1e-3


@every_case
def test_every_family_forecasts_past_a_gap(case):
    fit = fit_of(case)
    y = case.y.mask(np.arange(len(case.y)) == len(case.y) - 2)
    gappy = replace(fit, bound=case.model.bind(y, case.x))
    vars(gappy)["_audit"] = fit._audit
    whole, found = (each.forecast(2, case.future(2)).summary() for each in (fit, gappy))
    assert ((found["mean"] - whole["mean"]).abs() < 2 * found["sd"]).all()
    assert (found["sd"] > 0.9 * whole["sd"]).all()


def test_trading_days_that_end_just_after_a_holiday():
    days = pd.bdate_range(end="2024-07-05", periods=101).drop("2024-07-04")
    y, x = pd.Series(ar_series([0.5], 100), days), pd.Series(noise(100, 1), days)
    for fit in (quick(tz.AR(2), y), quick(tz.TAR(2, delay=2), y, x)):
        table = fit.forecast(2).summary()
        assert list(table.index.day) == [8, 9]
        close(table["sd"], 1.1, 0.35)
