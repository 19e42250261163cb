"""An AR's exact posterior against dense matrices and plain grids."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import linalg, optimize, special, stats

import tszoo as tz
from tests.common import (
    PRIORS,
    ar_series,
    close,
    dense_regression,
    every_prior,
    legendre,
    lynx,
    noise,
    noise_density,
    overwhelming,
    quick,
)
from tszoo.priors import Conjugate, Independent, InverseGamma, Reference


def ar2_design(y):
    return np.column_stack([np.ones(len(y) - 2), y[1:-1], y[:-2]])


@every_prior
@pytest.mark.parametrize("n", [8, 15, 200])
def test_one_regression(prior, n):
    y = ar_series([0.5, 0.2], n + 1)
    evidence, means = dense_regression(ar2_design(y), y[2:], prior)
    posterior = tz.AR(2, prior=prior).exact(y)
    close(posterior.log_evidence, evidence)
    close(posterior.summary()["mean"], means, 1e-6)


@overwhelming
def test_a_prior_at_odds_with_the_data_gives_the_variance_two_modes():
    y, prior = 10 + 0.1 * noise(12), Independent(0, 0.91, InverseGamma(1, 0.01))
    evidence, means = dense_regression(np.ones((12, 1)), y, prior)
    posterior = tz.AR(0, prior=prior).exact(y)
    assert 0.05 < posterior.marginal("v").cdf(1) < 0.95
    close(posterior.log_evidence, evidence)
    close(posterior.summary()["mean"], means, 1e-6)
    assert quick(tz.AR(0, prior=prior), y).check().passed


def test_updating_twice_equals_updating_once():
    y, prior = ar_series([0.5, 0.2], 100), Conjugate([1, 0.2, 0], np.eye(3) + 0.5, 3, 2)
    whole, first = (tz.AR(2, prior=prior).exact(part) for part in (y, y[:50]))
    second = tz.AR(2, prior=first.as_prior()).exact(y[48:])
    close(second.summary(), whole.summary())
    close(first.log_evidence + second.log_evidence, whole.log_evidence)
    design = ar2_design(y)
    shape = (np.eye(98) + design @ prior.C0 @ design.T) * prior.d0 / prior.n0
    close(
        whole.log_evidence, stats.multivariate_t(design @ prior.m0, shape, prior.n0).logpdf(y[2:])
    )


def test_joint_density():
    posterior = tz.AR(2).exact(lynx())
    post, point = posterior.as_prior(), [1.0, 1.4, -0.7, 0.06]
    want = stats.multivariate_normal(post.m0, np.multiply(0.06, post.C0)).logpdf(point[:3])
    want += stats.invgamma(post.n0 / 2, scale=post.d0 / 2).logpdf(0.06)
    close(posterior.logpdf(dict(zip(posterior.labels, point))), want)


@pytest.mark.parametrize("name", ["inverse-gamma", "half-normal", "half-cauchy"])
def test_joint_mode_under_independent_priors(name):
    y, prior = ar_series([0.5, 0.2], 20), PRIORS[name]

    def cost(point):
        beta, v = point[:3], np.exp(point[3])
        fit = stats.norm.logpdf(y[2:], ar2_design(y) @ beta, v**0.5).sum()
        return (
            -fit
            - stats.norm.logpdf(beta, prior.mean, prior.sd).sum()
            - noise_density(prior.noise, v)
        )

    want = optimize.minimize(cost, np.zeros(4), tol=1e-9).x
    modes = tz.AR(2, prior=prior).map(y)
    close(modes["joint"], [*want[:3], np.exp(want[3])], 0, 1e-5)
    assert modes.loc["v", "marginal"] > 1.1 * modes.loc["v", "joint"]


@every_prior
@pytest.mark.parametrize("likelihood", ["conditional", "exact"])
def test_stationary_ar1_on_a_grid_over_all_three_parameters(prior, likelihood):
    y, (phi, log_weights) = ar_series([0.8], 15, intercept=0.2), legendre(70)
    c, log_v = np.linspace(-5, 5, 401)[:, None, None], np.linspace(-4, 5, 120)[:, None]
    v = np.exp(log_v)
    grid = log_weights + sum(stats.norm.logpdf(b, c + phi * a, v**0.5) for a, b in pairwise(y))
    if likelihood == "exact":
        grid += stats.norm.logpdf(y[0], c / (1 - phi), (v / (1 - phi**2)) ** 0.5)
    log_prior = np.zeros(grid.shape)
    if not isinstance(prior, Reference):
        sd = (prior.C0 * v) ** 0.5 if isinstance(prior, Conjugate) else prior.sd
        log_prior += stats.norm.logpdf(c, 0.1, sd) + stats.norm.logpdf(phi, 0.1, sd)
        log_prior += noise_density(prior.noise, v) + log_v
    weights = special.softmax(grid + log_prior)
    posterior = tz.AR(1, stationary=True, likelihood=likelihood, prior=prior).exact(y)
    close(posterior.summary()["mean"], [(weights * each).sum() for each in (c, phi, v)], 0, 1e-4)
    if isinstance(prior, Independent):
        mass = np.diff(stats.norm.cdf([-1, 1], 0.1, prior.sd))[0] / 2
    else:
        mass = (
            1
            if isinstance(prior, Reference)
            else np.diff(stats.t.cdf([-1, 1], 5, 0.1, 1.6**0.5))[0] / 2
        )
    want = special.logsumexp(grid + log_prior) + np.log(0.025 * 9 / 119 / mass)
    close(posterior.log_evidence, want, 0, 1e-3)


def test_a_subset_of_lags():
    y = ar_series([0.4, 0, 0, 0.3], 100)
    design = np.column_stack([np.ones(96), y[3:-1], y[:-4]])
    summary = tz.AR([1, 4]).exact(y).summary()
    assert list(summary.index) == ["intercept", "phi[1]", "phi[4]", "v"]
    close(summary["mean"], dense_regression(design, y[4:], Reference())[1])


@pytest.mark.parametrize("prior", [None, PRIORS["conjugate"], PRIORS["half-normal"]])
def test_order_selection(prior):
    y = ar_series([0.5, -0.4], 80)
    table, evidence = tz.select_order(y, 4, prior=prior), 0
    for p in range(5):
        design = np.column_stack([np.ones(76)] + [y[4 - j : -j] for j in range(1, p + 1)])
        beta, (sse,) = np.linalg.lstsq(design, y[4:])[:2]
        loglik = stats.norm.logpdf(y[4:], design @ beta, (sse / 76) ** 0.5).sum()
        if prior or not p:
            used = prior or Conjugate(beta, 1, 1, sse / 76)
            evidence = dense_regression(design, y[4:], used)[0]
        else:  # flat priors on the earlier coefficients project their columns out
            rest = linalg.null_space(design[:, :-1].T).T
            new, left = rest @ design[:, -1:], rest @ y[4:]
            with_lag, without = (Conjugate(0, g / (new**2).sum(), 1e-9, 1e-9) for g in (76, 1e-12))
            evidence += dense_regression(new, left, with_lag)[0]
            evidence -= dense_regression(new, left, without)[0]
        want = (
            2 * (p + 2) - 2 * loglik,
            np.log(76) * (p + 2) - 2 * loglik,
            evidence,
        )
        close(table.loc[p, ["aic", "bic", "log_evidence"]], want)
    close(table["probability"], special.softmax(table["log_evidence"]))


def test_sensitivity_tabulates_each_priors_posterior():
    y = ar_series([0.5, 0.2], 40)
    table = tz.sensitivity(tz.AR(2), y, PRIORS)
    for name, prior in PRIORS.items():
        close(
            table.xs(name, level="prior")["mean"],
            dense_regression(ar2_design(y), y[2:], prior)[1],
            1e-6,
        )


def test_the_joint_mode_of_a_stationary_ar():
    y = ar_series([0.5, -0.3, 0.2], 80)
    mle, modes = tz.AR(3, likelihood="exact").mle(y), tz.AR(3, likelihood="exact").map(y)
    mle.params["v"] *= 80 / 82  # the prior is flat, but for its 1/v
    close(modes["joint"], mle.params[:-1], 0, 0.002)
    close(tz.AR(2, stationary=True).map(y)["joint"], tz.AR(2).map(y)["joint"], 0, 1e-6)
