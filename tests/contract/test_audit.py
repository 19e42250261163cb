"""Every route has the declaration's density, and the audit catches one that has not."""

from dataclasses import replace

import numpy as np
import pytest

import tszoo as tz
from tests.common import PRIORS, ar_series, every_prior, lynx, nuts, overwhelming, quick, sound
from tests.registry import BUILT_IN, CASES, GAPPY, NUTS, each, fit_of
from tszoo.analytic.families.tar.splits import Splits
from tszoo.analytic.gaussian.factor import Factor
from tszoo.analytic.posterior import mixture
from tszoo.analytic.posterior.grid import GridPosterior
from tszoo.analytic.process import arma_errors, autoregression, differences, theory, whitening
from tszoo.analytic.process.autoregression import Autoregression
from tszoo.models.fast import fast_form, stationary
from tszoo.priors import Conjugate, HalfCauchy, Independent, Reference, Uniform
from tszoo.sampling.audit import audit
from tszoo.sampling.fast import FastNUTS

pytestmark = overwhelming
CORRELATED = Conjugate([1, 0.2, 0], np.eye(3) + 0.5, 3, 2)


@each(NUTS)
def test_nuts_passes_its_check(case):
    fit = case.fit(method="nuts")
    sound(fit)
    routes = {"the process", *([fit.exact.route] if case.exact else [])}
    if case.exact and (case.breaks or case.model.transform != "boxcox"):
        routes.add("the fast form")
    assert set(fit.check().audit.spreads) == routes
    assert all(route in str(fit.check()) for route in routes)


@each({name: case for name, case in BUILT_IN.items() if not case.slow})
@every_prior
def test_every_form_has_the_declared_density_under_every_prior(case, prior):
    bound = case.under(prior).model.bind(case.y, case.x)
    points = (
        bound.posterior.sample(8, np.random.default_rng(0))
        if case.exact
        else fit_of(case).parameters
    )
    probes = FastNUTS(fast_form(bound.analysis)).probe()
    result = audit(bound, bound.analysis.prior.layout, points, probes)
    assert not result.failures
    assert len(result.spreads) == 2 + case.exact
    assert max(result.spreads.values()) < 1e-5


@pytest.mark.parametrize(
    "model",
    [
        tz.AR(2, prior=CORRELATED),
        tz.AR(2, likelihood="exact", prior=CORRELATED),
        tz.AR(1, intercept=False, likelihood="exact"),
        tz.AR(0, intercept=False),
        tz.TAR(2, prior=CORRELATED),
        tz.TAR((2, 0), prior=(CORRELATED, Conjugate(0, 1, 4, 1))),
        tz.TAR(0, delay=[1, 3], threshold=3),
        tz.TAR(1, threshold=Uniform(-9, 9), regimes=3, prior=PRIORS["inverse-gamma"]),
        tz.TAR(1, prior=(Independent(0, 1, HalfCauchy(1)), Independent(1, 2, HalfCauchy(3)))),
        tz.Sinusoid(harmonics=2, intercept=False),
    ],
    ids=lambda model: repr(model)[:60],
)
def test_correlated_priors_and_bare_models_pass(model):
    assert quick(model, GAPPY + 3).check().passed


def test_the_states_that_a_flat_prior_rules_out_are_the_same_in_both_routes():
    counts = np.random.default_rng(0).poisson(1, 150)
    assert quick(tz.TAR(1, prior=Reference()), counts).check().passed
    alternate = lynx().mask(np.arange(114) % 4 > 0)
    assert quick(tz.Sinusoid(), alternate).check().passed


@pytest.mark.parametrize("name", ["ar", "tar", "ar, exact likelihood"])
def test_a_very_high_level_is_no_fault(name):
    assert nuts(CASES[name].model, CASES[name].y + 1e9).check().passed


def swapped_lags(patch):
    lagged = autoregression.lagged
    patch.setattr(autoregression, "lagged", lambda y, t, lags: lagged(y, t, [-j % 3 for j in lags]))


def doubled_residual(patch):
    of = Factor.of

    def wrong(*arguments):
        factor = of(*arguments)
        factor.root[-1, -1] *= 2
        return factor

    patch.setattr(Factor, "of", wrong)


def gap_widths_ignored(patch):
    candidates = Splits.candidates.func

    def wrong(self):
        splits, log_prior = candidates(self)
        return splits, np.full_like(log_prior, -np.log(len(splits)))

    patch.setattr(Splits, "candidates", property(wrong))


def mass_pruned(patch):
    patch.setattr(mixture, "PRUNED", 0.7)


def declaration_raises(patch):
    patch.setattr(tz.AR, "declare", lambda *_: 1 / 0)


def prior_widened(patch):
    sized = Conjugate.sized
    patch.setattr(
        Conjugate, "sized", lambda self, labels: sized(replace(self, n0=self.n0 + 1), labels)
    )


def cell_widths_ignored(patch):
    def wrong(self, centres, widths, log_density):
        self.widths = widths[self._weigh(centres, log_density)]

    patch.setattr(GridPosterior, "_lay", wrong)


def region_not_uniform(patch):
    patch.setattr(theory, "uniform_shapes", lambda order: (np.ones(order), np.ones(order)))


def filter_started_wrongly(patch):
    plan = whitening.plan

    def with_a_gap_first(seen, lags):
        (steps := plan(seen, lags)).kinds[0] = differences.MISSING
        return steps

    for module in arma_errors, whitening:
        patch.setattr(module, "plan", with_a_gap_first)


@pytest.mark.parametrize("method", [None, "exact"])
@pytest.mark.parametrize(
    ("plant", "case", "message"),
    [
        (swapped_lags, CASES["ar"], "the exact posterior is not"),
        (doubled_residual, CASES["ar"], "the exact posterior is not"),
        (gap_widths_ignored, CASES["tar"], "the exact posterior is not"),
        (mass_pruned, CASES["tar"], "leaves out a threshold"),
        (declaration_raises, CASES["ar"], "cannot be evaluated: ZeroDivisionError"),
        (prior_widened, CASES["ar"].under(PRIORS["conjugate"]), "the exact posterior is not"),
        (mass_pruned, CASES["sinusoid, unknown frequency"], "leaves out a frequency"),
        (cell_widths_ignored, CASES["sinusoid, unknown frequency"], "the exact posterior is not"),
        (region_not_uniform, CASES["ar, exact likelihood"], "the exact posterior is not"),
        (filter_started_wrongly, CASES["ar, exact likelihood"], "the process is not"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_planted_fault_fails_the_check(plant, case, message, method, monkeypatch):
    plant(monkeypatch)
    fit = case.fit(method=method)
    assert not fit.check().passed
    assert str(fit.check()).startswith("FAILED: the audit")
    assert message in str(fit.check())
    assert "FAILED" in str(fit)


def test_pruning_shows_beside_a_sharp_peak(monkeypatch):
    mass_pruned(monkeypatch)
    assert not quick(tz.TAR(1), tz.datasets.load("simulated_tar")).check().passed


@pytest.mark.slow
def test_a_wrong_jacobian_too_slight_for_the_draws_fails_the_audit(monkeypatch):
    density = stationary._density

    def tilted(shape, data, z):
        terms = density(shape, data, z)
        return terms._replace(log_density=terms.log_density + z[0] / 100)

    monkeypatch.setattr(stationary, "_density", tilted)
    (failure,) = CASES["ar(3), exact likelihood"].fit(method="nuts").check().failures
    assert failure.startswith("the fast form is not the declared model's")


def test_the_audit_runs_once_and_only_when_a_check_is_asked_for(monkeypatch):
    calls, declare = [], tz.AR.declare
    monkeypatch.setattr(tz.AR, "declare", lambda *given: calls.append(1) or declare(*given))
    fit = nuts(tz.AR(2), lynx())
    fit.summary(), fit.forecast(2)
    assert not calls
    fit.check(), fit.check(), str(fit)
    assert len(calls) == 1


def test_a_very_long_series_is_audited_on_its_first_rows(monkeypatch):
    y = ar_series([0.5, -0.3], 300_000)
    assert "on the first 200,000 rows" in str(check := quick(tz.AR(2), y).check())
    assert check.passed
    factor = Autoregression.factor
    monkeypatch.setattr(
        Autoregression, "factor", lambda _, *given: factor(Autoregression([2, 1], True), *given)
    )
    assert not quick(tz.AR(2), y).check().passed


def test_a_long_series_whose_first_rows_cannot_be_fitted_is_audited_whole():
    step = np.arange(210_000) > 205_000
    audit = quick(tz.Regression(), ar_series([0.0], 210_000), step).check().audit
    assert (audit.rows, set(audit.spreads)) == (None, {"the process", "the exact posterior"})
