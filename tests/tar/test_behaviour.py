"""A TAR's thresholds, delays and forecasts."""

from dataclasses import replace

import numpy as np
import pytest

import tszoo as tz
from tests.common import (
    BOOK_TAR,
    WEAK,
    ar_series,
    close,
    flu,
    lynx,
    noise,
    quick,
    table,
)


@pytest.mark.parametrize("model", [BOOK_TAR, tz.TAR(1)], ids=["book", "default"])
def test_equal_slopes_give_a_diffuse_threshold(model):
    y = ar_series([0.5], 1000)
    assert np.ptp(model.exact(y).marginal("threshold").interval(0.95)) > y.std()


def test_the_default_ranges_hold_lopsided_thresholds():
    negative = tz.TAR(1, intercept=False).exact(table("seed_tar_negative_threshold.csv")["y"])
    close(negative.marginal("threshold").median(), -1.5, 0, 0.1)
    best = tz.TAR(4, variance="shared", prior=WEAK).exact(flu()).splits().iloc[0]
    assert best["lower"] < 0.05 < best["upper"]


def test_splits_fall_between_distinct_values():
    y = np.round(2 * ar_series([0.5], 300))
    splits = tz.TAR(1).exact(y).splits()
    close(splits["upper"] - splits["lower"], 1)
    close(splits["rows[low]"], [(y[:-1] <= lower).sum() for lower in splits["lower"]])


def test_each_path_picks_its_own_regime():
    fit = quick(BOOK_TAR, [*tz.datasets.load("simulated_tar"), 1.7])
    paths = fit.forecast(5).draws.values.reshape(-1, 5)
    assert np.isfinite(paths).all()
    before, after = paths[:, :-1].ravel(), paths[:, 1:].ravel()
    slopes = [
        np.linalg.lstsq(before[at, None], after[at])[0][0] for at in (before <= 1.5, before > 1.5)
    ]
    close(slopes, [-0.28, 0.87], 0, 0.05)


def test_an_outside_variable_follows_the_same_rule():
    y = lynx()
    for delay, x in ((2, None), (2, y), (0, y.shift(2))):
        text = str(quick(tz.TAR(2, delay=delay, threshold=3.25), y, x))
        assert "<= 3.25 (75 rows)" in text
        assert "> 3.25 (37 rows)" in text


def test_both_delays_get_their_weight():
    y = 2 * (np.sqrt(1 + tz.datasets.load("sunspots")) - 1)
    for delay, threshold, sse in ((2, 7.42, 907.4), (3, 10.41, 902.6)):
        mle = tz.TAR(11, delay=delay, variance="shared").mle(y)
        close([mle.params["threshold"], mle.params["v"] * mle.n], [threshold, sse], 1e-3)
    model = tz.TAR(11, delay=[2, 3], variance="shared", threshold=tz.priors.Uniform(4, 19))
    weights = model.exact(y).marginal("delay").pmf([2, 3])
    two, three = (replace(model, delay=delay).exact(y).log_evidence for delay in (2, 3))
    close(np.log(weights[0] / weights[1]), two - three, 0, 0.01)
    assert weights.min() > 0.01


def test_a_tar_asks_for_its_outside_variable_only_when_it_needs_it():
    x = np.r_[noise(198, 1), -1, 1]
    y = np.r_[0, 0, 10 * (x[:-2] > 0)] + noise(200)
    fit = quick(tz.TAR(0, delay=2), y, x)
    close(fit.forecast(2).summary()["mean"], [0, 10], 0, 0.4)
    close(fit.forecast(4, [1, -1, 5, 5]).summary()["mean"], [0, 10, 10, 0], 0, 0.4)
    with pytest.raises(ValueError, match="needs future values of x"):
        fit.forecast(3)
