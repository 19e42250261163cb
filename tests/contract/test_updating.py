"""Under a proper prior, one row is enough."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special

import tszoo as tz
from tests.common import (
    PRIORS,
    close,
    dense_regression,
    lynx,
    noise,
    nuts,
    overwhelming,
    quick,
    sound,
)

pytestmark = overwhelming
BATCHES = {"one row": [2.0], "two rows": [2.0, 0.5], "flat": [2.0] * 8, "zeros": [0.0] * 8}
every_batch = pytest.mark.parametrize("new", BATCHES.values(), ids=list(BATCHES))


@every_batch
def test_updating_gives_the_posterior_of_all_the_data(new):
    y = np.r_[lynx(), new[0], new[0]]
    updated = tz.AR(2, prior=tz.AR(2).exact(y).as_prior()).exact(np.r_[y[-2:], new])
    close(updated.summary(), tz.AR(2).exact(np.r_[y, new]).summary())


@every_batch
@pytest.mark.parametrize("name", ["conjugate", "inverse-gamma"])
@pytest.mark.parametrize(
    ("model", "before"),
    [
        (tz.AR(2), 2),
        (tz.AR(1, stationary=True), 1),
        (tz.AR(2, likelihood="exact"), 0),
        (tz.Sinusoid(0.1), 0),
        (tz.Sinusoid(tz.priors.Uniform(0.1, 0.4)), 0),
        (tz.TAR(1, threshold=tz.priors.Uniform(-1, 3)), 1),
        (tz.Regression(ar=1), 0),
        (tz.Regression(ma=1), 0),
    ],
    ids=repr,
)
def test_every_family_has_its_declared_posterior(model, before, name, new):
    fit = quick(replace(model, prior=PRIORS[name]), new[:1] * before + new)
    assert fit.check().passed, fit.check()
    assert np.isfinite(fit.forecast(2).draws).all()
    assert "Adequacy" in str(fit)


def test_an_unknown_frequency_on_one_value_equals_quadrature():
    prior, frequency = PRIORS["conjugate"], np.linspace(0.1, 0.4, 301)[1::2]
    rows = np.c_[frequency**0, np.cos(2 * np.pi * frequency), np.sin(2 * np.pi * frequency)]
    each = [dense_regression(row[None], np.array([2.0]), prior)[0] for row in rows]
    found = tz.Sinusoid(tz.priors.Uniform(0.1, 0.4), ar=0, prior=prior).exact([2.0]).log_evidence
    close(found, special.logsumexp(each) - np.log(150), 1e-6)


@pytest.mark.parametrize("model", [tz.AR(2), tz.Regression(ar=1)], ids=repr)
@pytest.mark.slow
def test_nuts_on_a_flat_batch(model):
    sound(nuts(replace(model, prior=PRIORS["inverse-gamma"]), [2.0] * 3))


def test_what_has_no_answer_is_still_refused():
    model = tz.AR(1, prior=PRIORS["conjugate"])
    for call, message in [
        (lambda: model.mle([1.0, 2]), "too few points"),
        (lambda: model.exact([1.0]), "too few points"),
        (lambda: tz.AR(1, prior=PRIORS["half-normal"]).exact([2.0] * 8), "perfect fit"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert quick(tz.AR(1, prior=PRIORS["half-normal"]), [2.0, 2]).check().passed


def test_a_posterior_as_a_prior_knows_its_columns_and_levels():
    x = pd.DataFrame({"a": noise(60, 1), "b": noise(60, 2), "q": pd.Categorical([*"ABC"] * 20)})
    y = 2 * x["a"] - 3 * x["b"] + noise(60)
    model = tz.Regression(prior=tz.Regression().exact(y[:59], x[:59]).as_prior())
    fit, want = quick(model, y[59:], x.iloc[59:, ::-1]), tz.Regression().exact(y, x).summary()
    close(fit.exact.summary().loc[want.index], want)
    assert fit.check().passed
    with pytest.raises(ValueError, match="the same levels"):
        model.exact(y[57:], x[57:].assign(q=[*"ABD"]))


def test_waves_are_updated_on_a_series_that_keeps_its_start():
    y = np.cos(np.arange(80) / 2) + noise(80)
    model = tz.Sinusoid(period=12, prior=tz.Sinusoid(period=12).exact(y[:66]).as_prior())
    found = model.exact(np.where(np.arange(80) < 66, np.nan, y))
    close(found.summary(), tz.Sinusoid(period=12).exact(y).summary())


@pytest.mark.parametrize("family", [tz.Sinusoid, tz.Regression])
def test_a_batch_that_would_shift_the_waves_is_refused(family):
    y = np.cos(np.arange(80) / 2) + noise(80)
    whole, part = (family(period=12).exact(y[:n]).as_prior() for n in (60, 66))
    close(
        family(period=12, prior=whole).exact(y[60:]).summary(), family(period=12).exact(y).summary()
    )
    with pytest.raises(ValueError, match="out of phase"):
        family(period=12, prior=part).exact(y[66:])
