"""`fit.update` is a fit to the whole series."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import tszoo as tz
from tests.common import PRIORS, ar_series, close, lynx, noise, nuts, quick, sound
from tests.registry import EXACT, each

Y = ar_series([0.5, -0.3], 60)
CALENDARS = {
    "years": pd.RangeIndex(1901, 1961),
    "fractions": pd.Index(2000 + np.arange(60) / 12),
    "quarters": pd.period_range("2001", periods=60, freq="Q"),
    "month ends": pd.DatetimeIndex(pd.date_range("2001", periods=60, freq="ME").tolist()),
    "trading days": pd.DatetimeIndex(pd.bdate_range("2024-01-01", periods=60).tolist()),
    "hours across a clock change": pd.date_range("2024-03-29", periods=60, freq="h", tz="CET"),
    "text": pd.date_range("2001", periods=60).strftime("%Y-%m-%d"),
}


@each(EXACT)
def test_an_update_equals_a_fit_to_the_whole_under_the_same_prior(case):
    def rows(part):
        return case.y.iloc[part], None if case.x is None else case.x.iloc[part]

    early = quick(case.model, *rows(np.s_[:-7]), draws=100)
    before = early.summary()
    later = early.update(*rows(np.s_[-7:-1])).update(*rows(np.s_[-1:]), seed=1)
    whole = quick(early.bound.resolved, case.y, case.x, draws=100)
    assert (type(later), later.model, later.prior) == (type(whole), case.model, early.prior)
    pd.testing.assert_series_equal(later.y, whole.y)
    close(later.summary().iloc[:, :4], whole.summary().iloc[:, :4], 1e-6)
    close(*(fit.forecast(2, case.future(2), seed=1).draws for fit in (later, whole)), 1e-6)
    assert later.idata["observed_data"].equals(whole.idata["observed_data"])
    assert early.summary().equals(before)
    assert len(early.y) == len(case.y) - 7


@pytest.mark.parametrize("index", CALENDARS.values(), ids=list(CALENDARS))
def test_labels_place_the_rows_and_skipped_steps_are_gaps(index, tmp_path):
    y = pd.Series(Y, index).iloc[np.r_[:50, 52:55, 56:60]]
    whole, later = quick(tz.AR(2), y), quick(tz.AR(2), y.iloc[:50]).update(y.iloc[:49:-1])
    later.save(tmp_path / "fit.nc")
    for fit in (later, tz.load(tmp_path / "fit.nc"), pickle.loads(pickle.dumps(later))):
        close(fit.exact.summary(), whole.exact.summary())
        pd.testing.assert_index_equal(fit.y.index, whole.y.index)
        pd.testing.assert_index_equal(
            *(each.forecast(3).summary().index for each in (fit, whole)),
            check_exact=False,
            rtol=1e-14,
        )
        assert fit.check().passed


def test_values_without_labels_take_the_next_steps():
    fit = quick(tz.AR(2), y := pd.Series(Y, CALENDARS["quarters"]).iloc[:54])
    fit = fit.update(Y[54]).update(list(Y[55:57])).update(pd.Series(Y[57:]))
    close(fit.y, Y)
    assert fit.y.index.equals(CALENDARS["quarters"])
    close(quick(tz.AR(2), y.to_numpy()).update(pd.Series(Y)[54:]).y, Y)


def test_waves_keep_their_phase_and_categories_their_levels():
    x = pd.DataFrame({"price": noise(60, 1), "shop": [*"ABC"] * 20})
    model, y = tz.Regression(period=7.3, prior=PRIORS["conjugate"]), pd.Series(Y)
    fit = (
        quick(model, y[:57], x[:57]).update(y[57:59], x.iloc[57:59, ::-1]).update(Y[59], x.iloc[59])
    )
    close(fit.exact.summary(), model.exact(y, x).summary())
    with pytest.raises(ValueError, match="x_new has the new level 'D'"):
        fit.update([1.0], pd.DataFrame({"price": [0], "shop": ["D"]}))


def test_a_nuts_fit_is_updated_by_nuts():
    later = nuts(tz.AR(2), lynx().iloc[:100], draws=700).update(lynx().iloc[100:], seed=1)
    sound(later)
    assert later.idata.posterior.sizes["draw"] == 700
    assert tz.check(later.idata, tz.AR(2).exact(lynx())).passed


def test_the_memory_that_an_update_touches_does_not_grow_with_the_past():
    peaks = []
    for n in (2_000, 2_000, 1_000_000):
        y = pd.Series(ar_series([0.5], n), pd.date_range("2000", periods=n, freq="min"))
        fit = quick(tz.Regression(period=60), y, noise(n, 1))
        tracemalloc.start()
        fit.update(0.3, 1.0).update([0.1, 0.2], [1.0, 2.0]).summary()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 500_000  # a boolean for each row would be twice that


DATED = pd.Series(Y, pd.bdate_range("2024-01-01", periods=60))


@pytest.mark.parametrize(
    ("y", "new", "message"),
    [
        (DATED[:50], DATED[45:], "row for 2024-03-04.*not a later step"),
        (
            DATED[:50],
            pd.Series([1.0], [pd.Timestamp("2024-03-09")]),
            "2024-03-09.*not a later step",
        ),
        (DATED[:50], DATED.iloc[[50, 50]], "repeats 2024-03-11"),
        (Y[:50], Y, "whole of the fit's series"),
        (Y[:50], DATED[50:], "y_new has dates"),
        (Y[:50], [], "no values"),
        (Y[:50], [np.inf], "y_new"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_rows_that_do_not_continue_the_series_are_refused(y, new, message):
    with pytest.raises(ValueError, match=message):
        quick(tz.AR(1), y).update(new)


def test_x_is_needed_just_if_the_fit_had_it():
    with pytest.raises(ValueError, match="pass x_new"):
        quick(tz.Regression(), Y, noise(60, 1)).update(1.0)
    with pytest.raises(ValueError, match="takes no x_new"):
        quick(tz.Regression(), Y).update(1.0, 1.0)
