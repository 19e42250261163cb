"""Breaks as they are used: refusals, units, forecasts, samplers, planted faults and plots."""

import tracemalloc

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats
from statsmodels.datasets import macrodata

import tszoo as tz
from tests.common import ar_series, close, noise, nuts, quick, sound
from tszoo.analytic.families.breaks import changes, recursion, search, terms

NILE = tz.datasets.load("nile")
Y = noise(60, 1)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tz.Breaks(changes="mean"), "changes must be one of"),
        (lambda: tz.Breaks(breaks=1899), "a number of them"),
        (lambda: tz.Breaks(rate=0.01), "two parameters"),
        (lambda: tz.Breaks(transform="boxcox").exact(np.exp(noise(5001, 1))), "5,000"),
        (lambda: tz.Breaks(prior={"v": pm.HalfNormal.dist(1)}), "closed form"),
        (lambda: tz.Breaks(intercept=False).exact(Y), "the number of coefficients"),
        (lambda: tz.Breaks(breaks=60).exact(Y), "too few points"),
        (lambda: tz.Breaks(trend="linear").exact(np.arange(30.0)), "perfect fit"),
        (lambda: tz.Breaks().exact(noise(20_001)), "over the limit of 20,000"),
        (lambda: tz.Breaks(breaks=12).mle(Y), "cannot place 12"),
        (lambda: nuts(tz.Breaks(), Y), "give one number"),
        (lambda: tz.Breaks().simulate(9, seed=1, start=[5, 3]), "increasing positions"),
        (lambda: tz.Breaks().simulate(9, seed=1, start=3, v=[1, 2, 3]), "v must have shape"),
        (lambda: tz.Breaks().simulate(9, seed=1, phi=0.5), "has no phi"),
        (lambda: tz.plots.breaks(quick(tz.AR(1), Y)), "a fit of tz.Breaks"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_built_model_warns_that_pm_sample_would_keep_its_number_of_breaks():
    with pytest.warns(tz.ModelWarning, match="cannot move between"):
        tz.Breaks().build(Y)


def test_a_prior_in_the_wrong_units_gets_a_warning():
    with pytest.warns(tz.ModelWarning, match="overwhelms"):
        tz.Breaks(prior=tz.priors.Conjugate(0, 0.01, 100, 100)).exact(NILE)


def test_the_check_shares_no_random_numbers_with_a_seed_of_zero():
    assert quick(tz.Breaks(), NILE, seed=0).check().passed


def test_a_simulation_follows_its_segments():
    given = {"start": 3, "intercept": [1, 10], "phi": [0.5, -1], "v": 1e-30, "initial": 4}
    close(tz.Breaks(1).simulate(5, seed=1, **given), [3, 2.5, 2.25, 7.75, 2.25])


@pytest.mark.parametrize("model", [tz.Breaks(), tz.Breaks(2, trend="linear")], ids=repr)
def test_units_and_a_high_level_change_nothing(model):
    found = model.exact(1e-3 * NILE + 1e6).break_probabilities()
    close(found, model.exact(NILE).break_probabilities(), 0, 1e-5)


def test_dates_label_the_breaks():
    months = pd.period_range("2001", periods=60, freq="M")
    fit = quick(tz.Breaks(), pd.Series(Y + 8 * (np.arange(60) >= 25), months)[::-1])
    assert fit.break_probabilities().index.equals(months)
    assert fit.segments()["start"].tolist() == [months[0], months[25]]
    assert "start at 2003-02 (2003-02 to 2003-02)" in str(fit)


def test_a_large_shift_does_not_make_an_ar_a_random_walk():
    y = ar_series([0.3], 400) + 100 * (np.arange(400) >= 300)
    first = tz.Breaks(1).exact(y).segments().loc[1]
    close(first["phi[1]"], tz.AR(1).mle(y[:300]).params["phi[1]"], 0, 0.02)


def test_forecasts_leave_the_last_level_at_the_rate_of_new_breaks():
    prior = tz.priors.Conjugate(0, 1e6, 100, 100)
    fit = quick(tz.Breaks(breaks=2, prior=prior), np.repeat([900, -800, 500], 20) + Y, draws=5000)
    left = (np.abs(fit.forecast(100).draws - 500) > 6).mean(["chain", "draw"])
    expected = stats.betabinom.sf(0, np.arange(1, 101), 0.5 + 2, 50 + 57)
    close(left, expected, 0, 4 * 0.5 / 20_000**0.5 + 0.005)  # a new level may be the old by chance


def test_a_forecast_has_a_mean_however_large_the_breaks_are():
    table = quick(tz.Breaks(), Y + np.repeat([0, 100, 50], 20)).forecast(10).summary()
    close(table["mean"], 50, 0, 3)


def test_a_wandering_series_cut_into_lines_is_forecast_near_where_it_ends():
    y = np.log(macrodata.load_pandas().data["realgdp"])
    fit = quick(tz.Breaks(trend="linear"), y)
    assert fit.bound.resolved.prior.worth < 1
    table = fit.forecast(20).summary()
    close(table["median"].iloc[:4], y.iloc[-1], 0, y.diff(4).abs().max())
    assert (table["97.5%"] - table["2.5%"]).max() < np.ptp(y) / 2


def test_an_update_makes_room_for_more_breaks():
    early = quick(tz.Breaks(), noise(300, 1))
    later = early.update(noise(400, 2) / 5 + np.tile([3, -3], 10).repeat(20))
    assert early.bound.resolved.most < 20 <= later.exact.likeliest
    assert later.prior == early.prior


@pytest.mark.parametrize("breaks", [None, 1])
def test_compare_prefers_breaks_just_if_there_is_one(breaks):
    for y, best in [(Y + 4 * (np.arange(60) >= 40), "breaks"), (ar_series([0.8], 60), "ar")]:
        fits = {
            "breaks": quick(tz.Breaks(breaks=breaks), y),
            "ar": quick(tz.AR(int(best == "ar")), y),
        }
        assert tz.compare(fits).index[0] == best


def test_the_scores_of_an_unknown_number_sum_to_a_ratio_of_evidences():
    model = tz.Breaks(prior=tz.priors.Conjugate(900, 4, 3, 50_000))
    found = tz.compare(quick(model, NILE), quick(tz.AR(0), NILE), holdout=20).loc[repr(model)]
    close(found["elpd"], model.exact(NILE).log_evidence - model.exact(NILE[:80]).log_evidence)


@pytest.mark.slow
def test_five_thousand_rows_need_little_memory():
    y = noise(5000, 1) + np.repeat([0, 2, 0, 5, 1], 1000)
    tracemalloc.start()
    fit = quick(tz.Breaks(), y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000**2 * 8 / 4  # so no table of every segment is held
    close(fit.segments()["start"], [0, 1000, 2000, 3000, 4000], 0, 5)


@pytest.mark.slow
@pytest.mark.parametrize("changes", ["both", "coefficients", "variance"])
def test_nuts_agrees_on_two_breaks(changes):
    size = np.repeat([1, 1, 1] if changes == "coefficients" else [0.3, 3, 0.7], 50)
    level = np.repeat([0, 4, -2], 50) * (changes != "variance")
    sound(nuts(tz.Breaks(breaks=2, changes=changes), noise(150, 4) * size + level))


def lags_are_late(patch):
    patch.setattr(terms, "lagged", lambda y, times, lags: [y[times - lag - 1] for lag in lags])


def sum_skips_a_start(patch):
    relative = recursion._relative

    def wrong(logs):
        top, weights = relative(logs)
        weights[..., -1] *= 1 + (len(logs) > 40 and logs.ndim == 1 and len(logs) % 2)
        return top, weights

    patch.setattr(recursion, "_relative", wrong)


def evidence_ignores_the_prior_volume(patch):
    patch.setattr(changes.Changes, "_log_root", 0.0)


@pytest.mark.parametrize(
    "plant", [lags_are_late, sum_skips_a_start, evidence_ignores_the_prior_volume]
)
def test_a_planted_fault_fails_the_audit(plant, monkeypatch):
    monkeypatch.setattr(search, "_sampler", search._sampler.__wrapped__)  # keep no faulty sums
    plant(monkeypatch)
    check = quick(tz.Breaks(1), NILE, draws=100).check()
    assert "the exact posterior is not the declared model's" in str(check)


def test_the_plot_shows_the_probabilities():
    fit = quick(tz.Breaks(), NILE, draws=100)
    tops = np.array(tz.plots.breaks(fit)[1].collections[0].get_segments())[:, 1]
    close(tops, np.column_stack([NILE.index, fit.break_probabilities()]))
    titles = [ax.get_title() for ax in tz.plots.posterior(fit)]
    assert titles == ["intercept[1]", "intercept[2]", "v[1]", "v[2]", "rate", "breaks"]
    plt.close("all")


def test_each_row_of_segments_is_one_regime_though_draws_break_at_other_times():
    """Two clear shifts, and before and after them a faint one that a draw may or may not have."""
    y = np.repeat([0, 1.2, 8, -6, -4.8], 25) + np.random.default_rng(3).standard_normal(125)
    table = tz.fit(tz.Breaks(breaks=3), y, method="exact", seed=1).segments()
    assert {50, 75} <= {*table["start"]}
    for stretch, level in zip(np.split(y, table["start"].iloc[1:]), table["intercept"]):
        assert abs(stretch.mean() - level) < 0.6
