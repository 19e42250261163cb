"""The effect of a regressor, and scores when it starts late."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tszoo as tz
from tests.common import close, noise, quick

BELTS = tz.datasets.load("seatbelts")
Y, X = BELTS["drivers"], BELTS[["law"]].assign(petrol=np.log(BELTS["petrol"]))
SEASONAL = tz.ARIMA((1, 0, 0), seasonal=(0, 1, 1, 12), transform="log")
MODELS = [
    tz.AR([1, 12], transform="log"),
    tz.Regression(ar=1, period=12, harmonics=5, transform="log"),
    SEASONAL,
    tz.AR([1, 12], noise="t"),
]


def flat(draws):
    return draws.values.reshape(-1, draws.sizes["time"])


def test_the_law_cut_casualties_by_about_a_fifth():
    """Harvey and Durbin (1986) put the fall at 23%."""
    fit = quick(SEASONAL, Y, X)
    effect, beta = fit.effect(X.assign(law=0)), fit.draws["beta[law]"][:, None]
    assert 0.17 < 1 - np.exp(beta.mean()) < 0.25
    expected = Y.to_numpy() * (1 - np.exp(-beta * X["law"].to_numpy()))
    close(flat(effect.draws), expected, 1e-8, 1e-9)
    table = effect.summary(0.9)
    close(table["total 5%"], np.quantile(expected.cumsum(axis=1), 0.05, axis=0), 1e-8, 1e-6)
    assert (table.loc[:"1983-01"] == 0).all().all()
    assert "1983-02" in str(effect)


def test_an_effect_builds_up_through_an_ars_lags():
    fit = quick(tz.AR(1), Y, X)
    phi, beta = fit.draws["phi[1]"][:, None], fit.draws["beta[law]"][:, None]
    close(
        flat(fit.effect({"law": 0}).draws)[:, 169:],
        beta * (1 - phi ** np.arange(1, 24)) / (1 - phi),
    )


def test_a_tar_is_run_again_with_its_own_shocks():
    x, model = noise(60, 1), tz.TAR(1, threshold=0.0, delay=0, intercept=False)
    y = model.simulate(60, seed=1, phi=[0.2, 0.8], v=[1, 4], x=x).to_numpy()
    fit, other = quick(model, y, x), np.r_[x[:50], np.ones(10)]
    phi, sd, expected = fit.parameters["phi"][..., 0], fit.parameters["v"] ** 0.5, [y[49]]
    for t in range(50, 60):
        shock = (y[t] - phi[:, int(x[t] > 0)] * y[t - 1]) / sd[:, int(x[t] > 0)]
        expected.append(phi[:, 1] * expected[-1] + sd[:, 1] * shock)
    close(flat(fit.effect(other).draws)[:, 50:], y[50:] - np.transpose(expected[1:]), 1e-8, 1e-12)


def test_the_other_x_may_come_in_any_form_and_y_may_have_gaps(tmp_path):
    kept = ~np.isin(range(192), [50, 180])
    x = X.assign(law=X["law"].map({0: "before", 1: "in force"}))[kept]
    fit = quick(tz.Regression(ar=1), Y[kept], x)
    expected = fit.effect({"law": "before"}).summary()
    assert np.isnan(expected["mean"].iloc[180])
    close(expected["total mean"].iloc[-1], 22 * fit.draws["beta[law=in force]"].mean())
    fit.save(tmp_path / "fit.nc")
    other = x.assign(law="before")
    for each in other, other[::-1], other[["law"]], other.reset_index(drop=True):
        for source in fit, tz.load(tmp_path / "fit.nc"):
            pd.testing.assert_frame_equal(source.effect(each).summary(), expected)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_compare_and_backtest_take_a_step_that_starts_late(model):
    fits = {"law": quick(model, Y, X), "none": quick(model, Y, X[["petrol"]])}
    table = tz.compare(fits)
    assert np.isfinite(table["elpd"]).all()
    assert table.index[0] == "law" or isinstance(model, tz.AR)  # whose lags soon learn the level
    assert table["rows"].iloc[0] >= 90
    assert np.isfinite(tz.backtest(model, Y, 2, X, origins=5)).all().all()


def test_each_score_of_a_late_step_uses_only_the_past():
    x = np.arange(40) >= 30
    y, expected = noise(40) + 2 * x, 0
    for t in range(20, 40):
        groups = [own for own in (y[: min(t, 30)], y[30:t]) if len(own)]
        df, last = t - len(groups), groups[-1]
        s = np.sqrt(sum(len(own) * own.var() for own in groups) / df * (1 + 1 / len(last)))
        jumps = y[:30].std() * stats.norm.ppf(np.arange(0.0005, 1, 0.001)) * (t == 30)
        expected += np.log(stats.t.pdf(y[t], df, last.mean() + jumps, s).mean())
    table = tz.compare({"step": quick(tz.Regression(), y, x), "none": quick(tz.Regression(), y)})
    close(table.loc["step", "elpd"], expected, 0, 4 * table.loc["step", "mcse"])
    assert table.loc["step", "mcse"] < 0.05


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: quick(tz.AR(1), Y).effect(X), "fitted without x"),
        (lambda: quick(tz.AR(1), Y, X).effect({"belt": 0}), "has the column 'belt'"),
        (lambda: quick(tz.AR(1), Y, X).effect(X[:100]), "has no row for 1977-05"),
        (lambda: tz.plots.effect(quick(tz.AR(1), Y, X)), "needs the result of fit.effect"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
