"""A summary shows no figure that lacks support, and no moment that does not exist."""

import numpy as np
import pytest

import tszoo as tz
from tests.common import ar_series, close, lynx, noise, overwhelming, quick


def test_a_level_that_few_draws_have_is_left_out():
    fit = quick(tz.AR(2), 1.02 ** np.arange(100) + noise(100) / 8)
    assert 0 < np.isfinite(fit.process_mean()).sum() < 400
    assert "mean" not in fit.summary().index


@pytest.mark.parametrize(
    ("y", "exists"), [(lynx(), True), (tz.datasets.load("simulated_random_walk"), False)]
)
def test_the_level_has_moments_only_away_from_a_unit_root(y, exists):
    fit = quick(tz.AR(2), y)
    row, share = fit.summary().loc["mean"], np.isfinite(fit.process_mean()).mean()
    assert np.isfinite([row["mean"], row["sd"]]).tolist() == [exists] * 2
    assert np.isfinite(fit.exact.marginal("mean").moments).tolist() == [exists] * 2
    assert ("has no moments" in str(fit)) != exists
    assert row["ess_bulk"] < 1.2 * 4000 * share


@overwhelming
@pytest.mark.parametrize("rows", [3, 4, 5, 6, 7])
def test_moments_exist_as_the_degrees_of_freedom_say(rows):
    fit, df = quick(tz.AR(1), noise(rows + 1)), rows - 2
    for summary in (fit.summary(), fit.exact.summary()):
        found = np.isfinite(summary.loc[["phi[1]", "v"], ["mean", "sd"]])
        close(found, [[df > 1, df > 2], [df > 2, df > 4]])


def test_an_intercept_beside_a_unit_root_has_no_variance():
    fit = quick(tz.Regression(ar=1), ar_series([0.95], 40))
    assert fit.summary().loc["intercept", "sd"] == fit.exact.marginal("intercept").std() == np.inf


def test_a_delay_is_shown_by_its_probabilities():
    fit = quick(tz.TAR(2, delay=[1, 2]), lynx())
    drawn, exact = np.mean(fit.draws["delay"] == 2), fit.exact.marginal("delay").pmf(2)
    for shown, chance in ((fit, drawn), (fit.exact, exact), (fit.check(), drawn)):
        assert f"P(delay = 2) = {chance:.3f}" in str(shown)
        assert f"{1 + chance:.4g}" not in str(shown).partition("\ndelay")[2].partition("\n")[0]
    assert "\ndelay" not in str(fit) + str(fit.exact)
