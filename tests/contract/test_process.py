"""Each family's predictions and paths, and the PyMC and ArviZ functions that take its fits."""

from dataclasses import replace

import arviz as az
import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import tszoo as tz
from tests.common import PRIORS, close, overwhelming
from tests.registry import BUILT_IN, CASES, EXACT, each, every_case, fit_of

IN_NUMPY = {"progressbar": False, "compile_kwargs": {"mode": "FAST_COMPILE"}}
BOTH_ROUTES = {name: case for name, case in EXACT.items() if case.nuts}
NARROW = tz.priors.Independent(0, 0.3, tz.priors.InverseGamma(4, 3))


def thinned(fit, step):
    return replace(fit, idata=fit.idata.isel(draw=slice(None, None, step)).copy(deep=True))


def declared_log_likelihood(fit, case, built=None):
    built = built or case.model.build(case.y, case.x)
    return pm.compute_log_likelihood(fit.idata.copy(), model=built, **IN_NUMPY)["log_likelihood"][
        "y"
    ]


@every_case
def test_pointwise_likelihoods_are_the_declarations(case):
    fit = thinned(fit_of(case), 100)
    close(declared_log_likelihood(fit, case), fit.add_groups()["log_likelihood"]["y"], 1e-7)


@every_case
@pytest.mark.filterwarnings("ignore:The effect of Potentials")
def test_pymc_predicts_from_a_fit_as_the_fit_does(case):
    if case in BUILT_IN.values():  # whose σ was once drawn afresh from its prior
        case = case.under(PRIORS["half-normal"])
    fit, built = thinned(fit_of(case), 4), case.model.build(case.y, case.x)
    paths = pm.sample_posterior_predictive(fit.idata, model=built, random_seed=1, **IN_NUMPY)
    fitted, paths = fit.fitted(), paths["posterior_predictive"]["y"].values.reshape(500, -1)
    close((paths.mean(axis=0) - fitted["mean"]) / fitted["sd"], 0, 0, 4.5 / 500**0.5)
    close((paths.std(axis=0) / fitted["sd"]).mean(), 1, 0.02)


@every_case
def test_an_intervention_on_any_parameter_changes_the_likelihood(case):
    fit, built = thinned(fit_of(case), 100), case.model.build(case.y, case.x)
    assert {rv.name for rv in built.free_RVs} == set(fit.parameters)
    for name, values in fit.parameters.items():
        if name in ("rate", "breaks"):
            continue  # which reach the likelihood only through the starts
        moved = {"delay": 3 - values[0], "start": values[0] // 2}.get(name, 0.5 * values[0])
        other = thinned(fit, 1)
        other.idata["posterior"][name].values[:] = moved
        found = declared_log_likelihood(
            fit, case, pm.do(built, {name: moved.astype(built[name].dtype)})
        )
        close(found, other.add_groups()["log_likelihood"]["y"], 1e-7)
        assert not np.allclose(found, thinned(fit, 1).add_groups()["log_likelihood"]["y"])


def shock_scores(fit, series):
    """Each value's normal score under its one-step distribution, at the fit's first draw."""
    bound, point = fit.bound, {name: values[:1] for name, values in fit.parameters.items()}
    levels, scores = np.linspace(0, 1, 402)[1:-1, None], []
    for y in series:
        quantiles = bound.process.one_step(point, y, bound.data.x, bound.times).ppf(levels)
        scores.append(special.ndtri(((quantiles < y[bound.times]).sum(axis=0) + 0.5) / 401))
    return np.array(scores)


def are_white(scores):
    lagged = np.mean(scores[:, 1:] * scores[:, :-1])
    return bool(
        (np.abs([scores.mean(), lagged, (scores.var() - 1) / 2**0.5]) < 4 / scores.size**0.5).all()
    )


# A TVAR's replicates follow the coefficients' posterior paths, and have a test of their own.
@each({name: case for name, case in CASES.items() if not isinstance(case.model, tz.TVAR)})
def test_replicates_follow_the_model_and_white_noise_does_not(case):
    fit = fit_of(case)
    fit = replace(fit, idata=fit.idata.isel(chain=[0], draw=[0]))
    if fit.bound.analysis is None:
        fit._audit = fit_of(case)._audit
    series = fit.replicate(100, seed=1)
    assert series.index.equals(fit.y.index)
    assert (series.isna().any(axis=1) == fit.y.isna()).all()
    assert are_white(shock_scores(fit, series.to_numpy().T))
    noise = np.random.default_rng(0).normal(fit.y.mean(), fit.y.std(), series.T.shape)
    noise = np.abs(noise) if fit.bound.transform else noise
    assert not are_white(shock_scores(fit, noise + 0 * fit.y.to_numpy()))


@every_case
def test_a_forecast_starts_with_the_one_step_distribution(case):
    fit = fit_of(case)
    data, steps = fit.bound.data, len(fit.y)
    x = None if case.x is None else np.vstack([data.x, [[1.0]]])
    law = fit.bound.process.one_step(fit.parameters, np.r_[data.y, 1], x, np.array([steps]))
    first = fit.forecast(2, case.future(2), seed=1).draws.values[..., 0].reshape(-1, 1)
    levels = (law.ppf(np.linspace(0, 1, 1002)[1:-1]) < first).mean(axis=1)
    assert stats.kstest(levels, "uniform").pvalue > 1e-4


@each(BUILT_IN)
@overwhelming
def test_prior_draws_have_the_declared_prior(case):
    fit = case.under(NARROW).fit(draws=250)
    ours, built = fit.add_groups()["prior"], fit.model.build(case.y, case.x, literal=True)
    assert fit.prior_predictive(5).shape == (len(fit.y), 5)
    weighted = {potential.name for potential in built.potentials}
    for name in fit.parameters:
        shapers = {f"{name}_prior", f"{name}_stable", *["middle_rows"] * (name == "threshold")}
        if shapers & weighted:
            continue  # PyMC's forward sampling ignores the potential that shapes this one
        theirs = pm.draw(built[name], 1000, random_seed=1, mode="FAST_COMPILE").reshape(1000, -1)
        assert stats.ks_2samp(ours[name].values.reshape(1000, -1), theirs).pvalue.min() > 1e-5


@each(BOTH_ROUTES)
@overwhelming
@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_arviz_statistics(case):
    fit = case.under(NARROW).fit(draws=250)
    ours = fit.summary().drop("mean", errors="ignore")[["mean", "ess_bulk"]]
    close(az.summary(fit.idata).loc[ours.index, list(ours)], ours)
    idata = fit.add_groups()
    assert 0 < az.loo(idata).p < 3 * len(ours)
    assert az.psense_summary(idata)["prior"].max() > 0


def test_the_literal_tar_is_the_books():
    built = tz.TAR(2, delay=2, threshold=tz.priors.Uniform(2, 3.5)).build(
        CASES["tar"].y, literal=True
    )
    assert built["threshold"].str_repr() == "threshold ~ Uniform(2, 3.5)"
    assert not built.potentials
    assert not built.deterministics


# pm.sample moves a break's date by Metropolis steps, which do not mix beside an unknown power.
@pytest.mark.slow
@each({name: case for name, case in BOTH_ROUTES.items() if name != "breaks, unknown power"})
def test_pm_sample_on_the_built_model_agrees_with_the_exact_posterior(case):
    case = case if isinstance(case.model, tz.TAR) else case.under(PRIORS["half-normal"])
    built = case.model.build(case.y, case.x)
    idata = pm.sample(model=built, chains=4, random_seed=1, quiet=True, target_accept=0.9)
    check = tz.check(idata, fit_of(case).exact)
    assert check.passed, check
