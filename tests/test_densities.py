"""The declaration's log density differs from the analytic one by a constant."""

from dataclasses import replace

import numpy as np
import pytest
from pymc.model.transform.conditioning import remove_value_transforms

import tszoo as tz
from tests.common import ar_series, every_prior, noise
from tszoo.priors import Conjugate

Y = ar_series([0.5], 15, seed=2)
GAPPY = np.where(np.isin(np.arange(40), [0, 11, 12, 30]), np.nan, ar_series([0.5], 40))
X = noise(40, 1)
MODELS = {
    "ar": (tz.AR(2), Y),
    "sinusoid": (tz.Sinusoid([0.1, 0.5]), Y),
    "frequency": (tz.Sinusoid(harmonics=2), GAPPY + 2 * np.cos(np.arange(40))),
    "tar": (tz.TAR(1), Y),
    "tar, shared, delays, three": (
        tz.TAR((2, 1, 1), delay=[1, 2], regimes=3, variance="shared"),
        GAPPY,
    ),
    "tar, fixed": (tz.TAR(1, threshold=0.0), GAPPY, X),
    "stationary": (tz.AR(2, stationary=True), Y),
    "exact": (tz.AR(2, likelihood="exact"), GAPPY),
    "arma errors": (tz.Regression(ar=1, ma=1), GAPPY, X),
}
every_model = pytest.mark.parametrize("name", MODELS)
pytestmark = pytest.mark.filterwarnings("ignore::tszoo.ModelWarning")


def spread(model, data, declared=None):
    posterior = model.exact(*data)
    logp = remove_value_transforms((declared or model).build(*data, literal=True)).compile_logp(
        mode="FAST_COMPILE"
    )
    draws = posterior.sample(6, np.random.default_rng(0))
    found = [logp({name: values[i] for name, values in draws.items()}) for i in range(6)]
    return np.ptp(found - posterior.logpdf(posterior.layout.by_label(draws)))


@every_model
@every_prior
def test_the_declaration_equals_the_analytic_density(name, prior):
    model, *data = MODELS[name]
    assert spread(replace(model, prior=prior), data) < 1e-5


@every_model
def test_a_planted_error_in_a_prior_shows(name):
    model, *data = MODELS[name]
    right, wrong = (replace(model, prior=Conjugate(0.1, 2.0, n0, 4)) for n0 in (5, 6))
    assert spread(wrong, data, right) > 0.05
