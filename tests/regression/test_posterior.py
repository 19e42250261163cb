"""A regression's exact posterior against dense matrices and plain grids."""

import numpy as np
import pandas as pd
import pytest
from scipy import linalg

import tszoo as tz
from tests.common import (
    ar_series,
    close,
    dense_regression,
    every_prior,
    legendre,
    mixed,
    noise,
    quick,
)
from tszoo.priors import Reference


def arma11(phi, ma, n):
    first = (1 + phi * ma) * (phi + ma) / (1 - phi**2)
    return linalg.toeplitz(
        np.r_[(1 + 2 * phi * ma + ma**2) / (1 - phi**2), first * phi ** np.arange(n - 1)]
    )


def whitened(covariance, design, y, prior):
    root = linalg.cholesky(covariance, lower=True)
    parts = (linalg.solve_triangular(root, part, lower=True) for part in (design, y))
    evidence, means = dense_regression(*parts, prior)
    return evidence - np.log(root.diagonal()).sum(), means


def test_regression_errors_are_not_lagged_responses():
    x = np.arange(3000) >= 1500
    y = 2 * x + ar_series([0.9], 3000)
    y[-1] = 6
    fit = quick(tz.Regression(ar=1), y, x)
    close(fit.summary().loc[["beta[x1]", "v"], "mean"], [2, 1], 0.25)
    phi, beta, level = fit.summary().loc[["phi[1]", "beta[x1]", "intercept"], "mean"]
    close(fit.fitted()["mean"][1500] - level - phi * (y[1499] - level), beta, 0, 0.02)
    forecast = fit.forecast(60, np.ones(60)).summary()
    close(forecast["mean"].iloc[0], 2 + 0.9 * 4, 0, 0.15)
    close(forecast["sd"].iloc[[0, -1]], [1, 2.29], 0.08)


@pytest.mark.parametrize("ar", [0, 1])
def test_a_redundant_column_is_named(ar):
    x, model = pd.DataFrame({"rain": noise(50, 1)}), tz.Regression(ar=ar)
    with pytest.raises(ValueError, match=r"beta\[mm\] is redundant.*beta\[rain\]"):
        model.exact(noise(50), x.assign(mm=25.4 * x["rain"]))
    with pytest.raises(ValueError, match=r"beta\[one\] is redundant.*intercept"):
        model.exact(noise(50), x.assign(one=0.1))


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
