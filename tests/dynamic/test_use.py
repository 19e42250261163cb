"""Options, refusals, simulation, memory and plots."""

import tracemalloc

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pymc as pm
import pytest

import tszoo as tz
from tests.common import ar_series, close, lynx, noise, quick
from tests.registry import CASES, fit_of
from tszoo.models import dlm_parts

Y = noise(60, 1).cumsum()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tz.DLM("quadratic"), "trend must be one of"),
        (lambda: tz.DLM(None), "has no states"),
        (lambda: tz.DLM(harmonics=2), "harmonics needs a period"),
        (lambda: tz.DLM(period=12, harmonics=7), "from 1 to 6"),
        (lambda: tz.DLM(period=[7, 30], harmonics=[1]), "an entry for each"),
        (lambda: tz.DLM(period=365, harmonics=60), "the number of states"),
        (lambda: tz.DLM(F=[1, 0]), "together"),
        (lambda: tz.DLM(F=[1, 0], G=np.eye(3)), "square matrix of its length"),
        (lambda: tz.DLM(static="slope"), "may be zero are level"),
        (lambda: tz.DLM(discount=1.1), "above 0 and at most 1"),
        (lambda: tz.DLM(discount={"season": 0.9}), "the parts are trend"),
        (lambda: tz.DLM(None, ar=1, discount=0.9), "nothing to discount"),
        (lambda: tz.DLM(dynamic="level"), "name of another part"),
        (lambda: tz.DLM(prior=tz.priors.Conjugate(0, 1, 1, 1)), "priors by variable"),
        (lambda: tz.TVAR(2, scales=-1), "each of the scales"),
        (lambda: tz.TVAR(0), "order must be"),
        (lambda: tz.TVAR(2, variance_discount=0), "above 0 and at most 1"),
        (lambda: tz.DLM(dynamic="price").exact(Y), "no x was given"),
        (lambda: tz.DLM(dynamic="price").exact(Y, Y**2), "columns are x1"),
        (lambda: tz.DLM(prior={"sigma": pm.HalfNormal.dist(1)}).exact(Y), "variables are v, w"),
        (lambda: tz.DLM(prior={"w": pm.Normal.dist(0, 1)}).exact(Y), "must be positive"),
        (lambda: tz.DLM("linear", period=12).exact(Y[:16]), "too few points"),
        (lambda: tz.DLM("linear").exact(np.arange(30.0)), "perfect fit"),
        (lambda: tz.DLM("linear").exact(Y, np.arange(60)), r"beta\[x1\] is redundant"),
        (lambda: tz.DLM(F=1, G=1).exact(Y), "cannot tell these states apart"),
        (lambda: tz.DLM(period=4).exact(np.where(np.arange(60) % 4, Y, np.nan)), "is never seen"),
        (lambda: tz.DLM(dynamic="x1", discount=0.9).exact(Y, np.arange(60) < 50), "cannot start"),
        (lambda: tz.TVAR(2).exact(np.where(np.arange(60) % 2, Y, np.nan)), "no run of 3 values"),
        (lambda: tz.DLM(period=24).exact(noise(400_000, 1)), "too many to filter"),
        (lambda: tz.TVAR(2).mle(np.repeat([5, 6, 8, 5, 4], 20)), "starts with tied values"),
        (lambda: tz.DLM(discount=0.9).simulate(9, seed=1), "fit.replicate"),
        (lambda: tz.DLM().simulate(9, seed=1, w={"slope": 1}), "the keys"),
        (lambda: tz.TVAR(2).simulate(9, seed=1, phi=np.zeros((8, 2))), "phi must have shape"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_labels():
    x = pd.DataFrame({"price": noise(60, 2), "kind": list("abc") * 20, "tax": noise(60, 3)})
    model = tz.DLM("linear", period=[4, 10], harmonics=1, ar=1, dynamic=["price", "kind"])
    variances = "level", "slope", "season 4", "season 10", "price", "kind=b", "kind=c", "ar"
    labels = ["v", *(f"w[{name}]" for name in variances), "phi[1]", "beta[tax]"]
    assert model.bind(Y, x).analysis.layout.labels == labels


@pytest.mark.parametrize(
    ("options", "waves"),
    [
        ({"period": 7}, {7: (1, 2, 3)}),
        ({"period": 365.25}, {365.25: (1, 2, 3, 4, 5, 6)}),
        ({"period": 12, "harmonics": [1, 4]}, {12: (1, 4)}),
        ({"period": [12, 4], "harmonics": [4, 2]}, {4: (1, 2), 12: (1, 2, 4)}),
    ],
)
def test_seasons_have_the_manuals_waves(options, waves):
    """Both routes read the options in the same way, so the audit cannot check this or the next."""
    assert {period: own for _, period, own in dlm_parts.seasons(tz.DLM(**options))} == waves


@pytest.mark.parametrize(
    ("discount", "groups"),
    [
        (0.9, [(["trend", "season", "price"], 0.9)]),
        ({"price": 0.8, "trend": 0.9}, [(["trend"], 0.9), (["price"], 0.8)]),
    ],
)
def test_discounts_cover_the_manuals_parts(discount, groups):
    model = tz.DLM("linear", period=4, dynamic="price", ar=1, discount=discount)
    assert [group[:2] for group in dlm_parts.discounted(model)] == groups


def test_a_simulation_has_its_variances():
    y = tz.DLM("linear").simulate(100_000, seed=1, v=2, w={"slope": 0.5, "level": 1})
    d = np.diff(y, 2)
    close([d @ d, d[1:] @ d[:-1], d[2:] @ d[:-2]] / np.array(len(d)), [14.5, -9, 2], 0, 0.3)
    still = tz.DLM("linear", period=2).simulate(4, seed=1, v=0, w=0, initial=[5, 1, 0.5])
    close(still, [5.5, 5.5, 7.5, 7.5])


def test_components_sum_to_the_series_and_are_estimated_in_its_gaps():
    fit = fit_of(CASES["dlm"])
    table = fit.components()
    assert list(table["mean"]) == ["trend", "season", "a/b <i>$", "noise"]
    close(table["mean"].sum(axis=1, skipna=False), fit.y)
    assert table["sd", "trend"].iloc[11] > table["sd", "trend"].iloc[8]


def test_a_dynamic_coefficient_follows_the_truth_and_has_its_effect():
    x, beta = noise(300, 2), np.sin(np.arange(300) / 40)
    fit = quick(tz.DLM(dynamic="x1"), 5 + beta * x + 0.3 * noise(300, 3), x)
    found = fit.states()["smoothed"].xs("beta[x1]", axis=1, level="state")
    assert np.mean((found["2.5%"] < beta) & (beta < found["97.5%"])) > 0.9
    close(fit.effect(0 * x).summary()["mean"] / x, found["mean"], 0, 0.02)


def test_a_local_levels_response_is_its_smoothing_constant():
    fit = quick(tz.DLM(), tz.datasets.load("nile"))
    q = fit.draws["w[level]"] / fit.draws["v"]
    found = fit.impulse_response(3).draws.values.reshape(-1, 4)
    close(np.median(found, axis=0), [1, *[np.median((np.sqrt(q * q + 4 * q) - q) / 2)] * 3], 1e-5)


@pytest.mark.slow
def test_the_states_need_far_less_memory_than_draws_by_times_by_states():
    model = tz.DLM("linear", period=12, discount=0.99)
    fit = quick(model, tz.DLM(period=12).simulate(20_000, seed=1, w=0.01))
    tracemalloc.start()
    fit.states()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 4000 * 20_000 * 13 / 40


def test_the_plots_show_the_tables():
    dlm, tvar = fit_of(CASES["dlm"]), quick(tz.TVAR(2), lynx())
    level = tz.plots.states(dlm, "level")[0].lines[0].get_ydata()
    close(level, dlm.states()["smoothed", "mean", "level"])
    axes = tz.plots.components(dlm)
    assert [ax.get_ylabel() for ax in axes[1:]] == list(dlm.components()["mean"])
    close(tz.plots.periods(tvar)[0].lines[0].get_ydata(), tvar.roots()["period"])
    close(tz.plots.spectrogram(tvar).collections[0].get_array(), tvar.spectrum()["median"].T)
    assert len(tz.plots.components(tvar)) == 3
    with pytest.raises(ValueError, match="is for a TVAR"):
        tz.plots.spectrogram(dlm)
    plt.close("all")


def test_the_lags_beyond_a_draws_order_are_zero_and_make_no_cycle():
    fit = quick(tz.TVAR([1, 3], discount=0.95), ar_series([0.5], 1500))
    assert (fit.draws["order"] == 1).all()
    assert not fit.state_draws(8)[:, 3:, 2:4].any()
    assert np.isfinite(fit.states()["smoothed"][6:]).all(axis=None)
    assert not fit.roots()["share"].any()


def test_a_dynamic_regressor_that_starts_late_is_left_out_until_then():
    x = pd.DataFrame({"law": np.arange(60) >= 45})
    model, y = tz.DLM(dynamic="law"), Y + 3 * x["law"]
    ours = tz.backtest(model, y, 2, x, origins=2, pointwise=True)
    close(ours.iloc[:2], tz.backtest(tz.DLM(), y, 2, origins=2, pointwise=True).iloc[:2])
    assert tz.compare(quick(model, y, x), quick(tz.DLM(), y), holdout=20)["elpd"].notna().all()


def test_a_tvars_paths_that_run_away_are_set_aside_and_a_random_walks_are_not():
    fit = quick(tz.TVAR(2), 100 + noise(16, 1).cumsum())
    kept, every = fit.forecast(12), fit.forecast(12, keep_explosive=True)
    assert kept.set_aside > 0.01
    assert abs(kept.draws - 100).max() < 20 * np.ptp(fit.y) < abs(every.draws - 100).max()
    walk = quick(tz.TVAR(1, discount=1, variance_discount=1), noise(2000, 1).cumsum())
    assert walk.forecast(200).set_aside < 0.005
