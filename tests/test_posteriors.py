"""Exact posteriors against dense matrices and plain grids."""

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
    lynx,
    noise,
    noise_density,
    overwhelming,
    quick,
)
from tszoo.priors import Conjugate, Independent, InverseGamma, Reference, Uniform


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


def mixed(results, log_prior=0):
    """The evidence and means of equally spaced grid points' regressions."""
    scores = np.array([evidence for evidence, _ in results]) + log_prior
    weights = special.softmax(scores)
    return special.logsumexp(scores), weights, weights @ np.array([means for _, means in results])


@every_prior
@pytest.mark.parametrize("gaps", [False, True])
def test_unknown_frequency(prior, gaps):
    t, bounds = np.arange(1, 31), Uniform(0.04, 0.22)
    y = 0.7 * np.cos(2 * np.pi * 0.11 * t) + noise(30)
    y[[4, 5, 17]] = np.nan if gaps else y[[4, 5, 17]]
    t, grid = t[~np.isnan(y)], 0.04 + 0.18 * (np.arange(300) + 0.5) / 300
    angles = 2 * np.pi * grid[:, None, None] * np.outer(t, [1, 2])
    designs = np.dstack([np.ones((300, len(t), 1)), np.cos(angles), np.sin(angles)])
    evidence, weights, means = mixed([dense_regression(d, y[t - 1], prior) for d in designs])
    posterior = tz.Sinusoid(bounds, harmonics=2, prior=prior).exact(y)
    close(posterior.log_evidence, evidence - np.log(300), 0, 1e-4)
    close(posterior.summary()["mean"].drop("frequency"), means, 0, 1e-4)
    close(posterior.marginal("frequency").cdf(0.13), weights[:150].sum(), 0, 1e-4)


def whitened(covariance, design, y, prior):
    root = linalg.cholesky(covariance, lower=True)
    parts = (linalg.solve_triangular(root, part, lower=True) for part in (design, y))
    evidence, means = dense_regression(*parts, prior)
    return evidence - np.log(root.diagonal()).sum(), means


def legendre(n):
    """Nodes and log weights for U(−1, 1), crowded at the ends."""
    nodes, weights = special.roots_legendre(n)
    return np.sin(nodes * np.pi / 2), np.log(weights * np.cos(nodes * np.pi / 2) * np.pi / 4)


def arma11(phi, ma, n):
    first = (1 + phi * ma) * (phi + ma) / (1 - phi**2)
    return linalg.toeplitz(
        np.r_[(1 + 2 * phi * ma + ma**2) / (1 - phi**2), first * phi ** np.arange(n - 1)]
    )


@every_prior
@pytest.mark.parametrize("kind", ["ar", "ma"])
def test_regression_with_one_error_coefficient(prior, kind):
    x = noise(25, 1)
    y, (grid, log_weights) = x + ar_series([0.5], 25), legendre(80)
    y[7] = np.nan
    seen, design = ~np.isnan(y), np.column_stack([np.ones(25), x])
    covariances = (
        arma11(*((c, 0) if kind == "ar" else (0, c)), 25)[np.ix_(seen, seen)] for c in grid
    )
    evidence, weights, means = mixed(
        [whitened(c, design[seen], y[seen], prior) for c in covariances], log_weights
    )
    posterior = tz.Regression(**{kind: 1}, prior=prior).exact(y, x)
    close(posterior.log_evidence, evidence, 0, 2e-5)
    close(posterior.summary()["mean"], np.insert(means, 2, weights @ grid), 0, 2e-5)


@pytest.mark.parametrize("orders", [(2, 0), (1, 1), (0, 2)])
def test_regression_with_two_error_coefficients(orders):
    y, (grid, log_weights) = ar_series([0.5], 25), legendre(50)
    a, b = (each.ravel() for each in np.meshgrid(grid, grid))
    log_weights = np.add.outer(log_weights, log_weights).ravel()
    if orders == (1, 1):
        first, second, covariances = a, b, (arma11(*pair, 25) for pair in zip(a, b))
    else:  # rows of the triangle, each as wide as 1 − b
        first, second, log_weights = a * (1 - b), b, log_weights + np.log(1 - b)
        rho = np.ones((len(a), 25))
        if orders == (2, 0):
            rho[:, 1] = a
            for h in range(2, 25):
                rho[:, h] = first * rho[:, h - 1] + second * rho[:, h - 2]
            rho /= ((1 - a**2) * (1 - b**2))[:, None]
        else:
            first, second = -first, -second
            rho[:, :3], rho[:, 3:] = (
                np.column_stack([1 + first**2 + second**2, first * (1 + second), second]),
                0,
            )
        covariances = (linalg.toeplitz(row + 1e-13 * row[0] * (np.arange(25) == 0)) for row in rho)
    evidence, weights, means = mixed(
        [whitened(c, np.ones((25, 1)), y, Reference()) for c in covariances], log_weights
    )
    posterior = tz.Regression(ar=orders[0], ma=orders[1]).exact(y)
    close(posterior.log_evidence, evidence, 0, 2e-3)
    close(
        posterior.summary()["mean"],
        [means[0], weights @ first, weights @ second, means[1]],
        0,
        2e-3,
    )
    close(
        posterior.summary()["sd"].iloc[1], (weights @ (first - weights @ first) ** 2) ** 0.5, 5e-3
    )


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


def test_there_is_no_exact_posterior_beyond_two_coefficients():
    for model in (tz.Regression(ar=2, ma=1), tz.AR(3, stationary=True)):
        with pytest.raises(tz.NoExactPosterior, match="no exact posterior"):
            model.exact(lynx())


def test_the_stationary_region_at_order_two_is_the_triangle():
    phi = np.random.default_rng(0).uniform(-2.2, 2.2, (5000, 2))
    a, b = phi.T
    assert (tz.analytic.is_stationary(phi) == ((b > -1) & (a + b < 1) & (b - a < 1))).all()


def test_simulation_starts_from_the_stationary_law():
    first = [tz.AR(1).simulate(1, seed=s, phi=0.9, intercept=1, v=2)[0] for s in range(1500)]
    assert stats.kstest(first, stats.norm(10, (2 / 0.19) ** 0.5).cdf).pvalue > 0.001


def test_a_random_walk_with_drift():
    steps = np.diff(tz.AR(1).simulate(3000, seed=1, phi=1, intercept=0.3), prepend=0)
    assert stats.kstest(steps, stats.norm(0.3).cdf).pvalue > 0.001


def test_a_subset_of_lags():
    y = ar_series([0.4, 0, 0, 0.3], 100)
    design = np.column_stack([np.ones(96), y[3:-1], y[:-4]])
    summary = tz.AR([1, 4]).exact(y).summary()
    assert list(summary.index) == ["intercept", "phi[1]", "phi[4]", "v"]
    close(summary["mean"], dense_regression(design, y[4:], Reference())[1])


@pytest.mark.parametrize("prior", [None, PRIORS["conjugate"], PRIORS["half-normal"]])
def test_order_selection(prior):
    y = ar_series([0.5, -0.4], 80)
    table = tz.select_order(y, 4, prior=prior)
    for p in range(5):
        design = np.column_stack([np.ones(76)] + [y[4 - j : -j] for j in range(1, p + 1)])
        beta, (sse,) = np.linalg.lstsq(design, y[4:])[:2]
        loglik = stats.norm.logpdf(y[4:], design @ beta, (sse / 76) ** 0.5).sum()
        used = prior or Conjugate(beta, 76 * np.linalg.inv(design.T @ design), 1, sse / 76)
        want = (
            2 * (p + 2) - 2 * loglik,
            np.log(76) * (p + 2) - 2 * loglik,
            dense_regression(design, y[4:], used)[0],
        )
        close(table.loc[p, ["aic", "bic", "log_evidence"]], want)
    close(table["probability"], special.softmax(table["log_evidence"]))


def test_components_are_those_of_the_companion_matrix_and_sum_to_the_series():
    y = ar_series([0.9, -0.5, 0.45], 20_000, intercept=1)
    fit = quick(tz.AR(3), y)
    means, phi = fit.components()["mean"], fit.exact.summary()["mean"].to_numpy()[1:4]
    close(means.sum(axis=1), y[2:])
    roots, vectors = np.linalg.eig(np.vstack([phi, np.eye(2, 3)]))
    parts = vectors[0, :, None] * np.linalg.solve(
        vectors, np.array([y[2:], y[1:-1], y[:-2]]) - y.mean()
    )
    close(means["root 1"], parts[np.abs(roots).argmax()].real, 0, 0.01)
    close(fit.roots()["modulus"], np.unique(np.abs(roots).round(9))[::-1], 0.002)
    assert list(fit.roots()["kind"]) == ["real", "complex"]


def test_the_spectral_band_holds_the_true_spectrum():
    band = quick(tz.AR(1), ar_series([0.6], 2000)).spectrum(prob=0.999)
    true = 1 / (1.36 - 1.2 * np.cos(2 * np.pi * band.index))
    assert ((band.iloc[:, 1] < true) & (true < band.iloc[:, 2])).all()
    assert (band.iloc[:, 2] / band.iloc[:, 1]).max() < 2.2


def test_sensitivity_tabulates_each_priors_posterior():
    y = ar_series([0.5, 0.2], 40)
    table = tz.sensitivity(tz.AR(2), y, PRIORS)
    for name, prior in PRIORS.items():
        close(
            table.xs(name, level="prior")["mean"],
            dense_regression(ar2_design(y), y[2:], prior)[1],
            1e-6,
        )


def test_the_default_range_makes_no_false_mode_at_its_ends():
    ends = []
    for seed in range(30):
        frequency = tz.Sinusoid().exact(noise(100, seed)).marginal("frequency")
        ends.append(frequency.cdf(0.02) + frequency.sf(0.49))
    assert np.mean(ends) < 3 * 0.015 / 0.485


def test_a_nearly_noiseless_tone_keeps_its_accuracy():
    t = np.arange(1, 301)
    frequency = (
        tz.Sinusoid().exact(np.cos(2 * np.pi * 0.123 * t) + 1e-7 * noise(300)).marginal("frequency")
    )
    bound = 1e-7 * 24**0.5 / (2 * np.pi * 300**1.5)  # Cramér–Rao
    close(frequency.std(), bound, 0.15)
    close(frequency.mean(), 0.123, 0, 4 * bound)


def test_a_trend_is_not_reported_as_a_cycle():
    y = np.arange(200) / 10 + noise(200)
    with pytest.warns(tz.ModelWarning, match="presses on its bound"):
        tz.Sinusoid().exact(y)
    with pytest.warns(tz.ModelWarning, match="presses on its bound"):
        mle = tz.Sinusoid().mle(y)
    close(mle.se["v"], mle.params["v"] * 0.1)


def test_the_pacf_of_a_persistent_series_with_gaps():
    y = ar_series([0.98], 2000)
    y[np.random.default_rng(0).choice(2000, 60)] = np.nan
    close(tz.analytic.sample_pacf(y, 10), np.r_[0.98, np.zeros(9)], 0, 0.09)


def test_the_joint_mode_needs_no_exact_posterior():
    y = ar_series([0.5, -0.3, 0.2], 80)
    mle, modes = tz.AR(3, likelihood="exact").mle(y), tz.AR(3, likelihood="exact").map(y)
    mle.params["v"] *= 80 / 82  # the prior is flat, but for its 1/v
    close(modes["joint"], mle.params[:-1], 0, 0.002)
    assert list(modes) == ["joint"]
    close(tz.AR(2, stationary=True).map(y)["joint"], tz.AR(2).map(y)["joint"], 0, 1e-6)


def test_a_level_beside_a_unit_root_has_no_moments():
    assert (
        tz.AR(1).exact(tz.datasets.load("simulated_random_walk")).marginal("mean").std() == np.inf
    )


def test_models_that_sit_badly_with_the_data_say_so():
    with pytest.warns(tz.ModelWarning, match="press on the stationarity"):
        tz.Regression(ar=1).exact(1.03 ** np.arange(150) + noise(150))
    with pytest.warns(tz.ModelWarning, match="low regime holds 0 rows"):
        tz.TAR(1, threshold=0).exact(lynx())
    with pytest.warns(tz.ModelWarning, match="explosive paths dominate"):
        quick(tz.AR(1), noise(15).cumsum()).forecast(100).summary()
