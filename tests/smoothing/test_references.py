"""Exponential smoothing against statsmodels, dense matrices and quadrature."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import special, stats
from statsmodels.tsa.exponential_smoothing.ets import ETSModel

import tszoo as tz
from tests.common import close, noise, nuts, overwhelming, quick, sound
from tszoo.analytic.process.smoothing import parts
from tszoo.priors import Conjugate

NILE, AIR = tz.datasets.load("nile"), np.log(tz.datasets.load("airline"))


def one_step(model, y, **values):
    point = {name: np.array([value], float) for name, value in values.items()}
    return model.process().one_step(point, y, None, np.flatnonzero(~np.isnan(y)))


def test_predictions_are_holt_winters():
    """Its seasons do not sum to zero, so a twelfth of their gain is here the level's."""
    y, alpha, beta, gamma, phi = AIR.to_numpy(), 0.4, 0.05, 0.3, 0.95
    waves = noise(11, 1) / 20
    angles = 2 * np.pi * np.outer(np.arange(12), np.arange(1, 7).repeat(2)[:11]) / 12
    season = np.where(np.arange(11) % 2, np.sin(angles), np.cos(angles)) @ waves
    theirs = ETSModel(pd.Series(y), "add", "add", True, "add", 12)
    expected = theirs.smooth([alpha, beta, gamma, phi, 4.7, 0.02, *season[::-1]]).fittedvalues
    level = alpha + gamma / 12
    found = one_step(
        tz.ETS(period=12),
        y,
        initial=[4.7 + phi * 0.02, phi * 0.02, *waves],
        smoothing=[level, beta / level, gamma / (1 - level)],
        damping=phi,
        v=1,
    )
    close(found.mean()[0], expected)


def test_the_maximum_is_on_the_likelihood_of_statsmodels_and_no_lower_than_its_own():
    theirs, ours = ETSModel(pd.Series(NILE.to_numpy(float))), tz.ETS("level").mle(NILE)
    at = ours.params[["smoothing[level]", "initial[level]"]].to_numpy()
    close(ours.loglik, theirs.loglike(at))
    assert ours.loglik >= theirs.fit(disp=False).llf
    assert all(
        theirs.loglike(at * move) < ours.loglik for move in 1 + np.r_[np.eye(2), -np.eye(2)] / 100
    )


def dense(n, alpha, slope):
    """Of a linear trend: the design of its first states, and the covariance of the rest over v."""
    lags = np.subtract.outer(np.arange(n), np.arange(n))
    psi = np.where(lags > 0, alpha * (1 + slope * lags), lags == 0)
    return np.vander(np.arange(n), 2, increasing=True), psi @ psi.T


def test_gaps_are_integrated_out():
    y = noise(30, 2).cumsum()
    y[[0, 7, 8, 9, 20]], (design, covariance) = np.nan, dense(30, 0.6, 0.2)
    seen = ~np.isnan(y)
    law = stats.multivariate_normal((design @ [1, 0.5])[seen], 2 * covariance[np.ix_(seen, seen)])
    found = one_step(tz.ETS("linear"), y, initial=[1, 0.5], smoothing=[0.6, 0.2], v=2)
    close(found.logpdf(y[seen]).sum(), law.logpdf(y[seen]))


@overwhelming
@pytest.mark.parametrize("gaps", [[], [3, 11, 12]])
def test_the_posterior_is_that_of_quadrature(gaps):
    y, prior = noise(25, 3).cumsum() + noise(25, 4), Conjugate([1, 0], [4, 0.2], 4, 5)
    y[gaps], grid = np.nan, (np.arange(50) + 0.5) / 50
    seen, logs = ~np.isnan(y), np.empty((50, 50))
    for i, j in np.ndindex(logs.shape):
        design, covariance = dense(25, grid[i], grid[j])
        shape = (covariance + design * prior.C0 @ design.T)[np.ix_(seen, seen)] * 5 / 4
        logs[i, j] = stats.multivariate_t.logpdf(y[seen], (design @ prior.m0)[seen], shape, 4)
    logs += stats.beta.logpdf(grid, 1, 3)
    found, shares = tz.ETS("linear", prior=prior).exact(y), special.softmax(logs)
    close(
        found.log_evidence, special.logsumexp(logs) - np.log(2500), 0, 4 * found.log_evidence_error
    )
    for label, own in ("smoothing[level]", shares.sum(1)), ("smoothing[slope]", shares.sum(0)):
        marginal = found.marginal(label)
        close(marginal.mean(), own @ grid, 0, 4 * marginal.std() / found.effective(label)[0] ** 0.5)


def test_the_sketch_is_near_the_posterior():
    analysis = tz.ETS("drift", period=12).bind(AIR).analysis
    draws, exact = analysis.sketched(2000, np.random.default_rng(1)), analysis.posterior
    error = 4 / analysis.sketch.weights.size**0.5
    close(analysis.sketch.weights.log_mean, exact.log_evidence, 0, error)
    for label, values in exact.layout.by_label(draws).items():
        close(values.mean(), exact.marginal(label).mean(), 0, error * exact.marginal(label).std())


def test_a_steep_line_keeps_its_small_noise():
    table = tz.ETS("drift").exact(100 * np.arange(200) + noise(200, 5)).summary()
    close(table.loc[["v", "initial[slope]"], "mean"], [1, 100], 0, 0.3)


def test_the_components_and_the_response():
    fit = quick(tz.ETS("level", period=12), AIR, draws=250)
    close(fit.components().sum(axis=1), AIR)
    assert fit.components()["season"].groupby(AIR.index.month).mean().idxmax() == 7
    level = quick(tz.ETS("level"), NILE, draws=250)
    close(
        level.impulse_response(3).summary()["mean"],
        [1, *[level.draws["smoothing[level]"].mean()] * 3],
    )


def test_a_planted_fault_fails_the_audit(monkeypatch):
    angles = parts.wave_angles
    monkeypatch.setattr(parts, "wave_angles", lambda frequencies, t: angles(frequencies, 1.001 * t))
    check = quick(tz.ETS("level", period=5), AIR[:50], draws=100).check()
    assert "is not the declared model's" in str(check)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["damping", "v"])
def test_nuts_under_a_prior_by_variable(name):
    law = {"damping": pm.Uniform.dist(0.8, 0.98), "v": pm.LogNormal.dist(10, 1)}[name]
    fit = nuts(tz.ETS("damped" if name == "damping" else "level", prior={name: law}), NILE[:40])
    sound(fit)
    assert (fit.bound.posterior is None) == (name == "v")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tz.ETS("quadratic"), "trend must be"),
        (lambda: tz.ETS(period=4, harmonics=3), "harmonics"),
        (lambda: tz.ETS(prior=tz.priors.Reference()), "prior must be"),
        (lambda: tz.ETS(prior={"damping": pm.Normal.dist()}), "impossible support"),
        (
            lambda: tz.ETS("level", prior={"damping": pm.Beta.dist(2, 2)}).exact(NILE),
            "variables are",
        ),
        (lambda: tz.ETS().exact(NILE, np.ones(100)), "constant"),
        (lambda: tz.ETS().exact(noise(200_001)), "limit of"),
        (lambda: tz.ETS().simulate(5, seed=1, smoothing=2), "from 0 to 1"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
