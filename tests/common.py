"""Data, and slow but plainly right calculations, that several test files share."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, signal, special, stats

import tszoo as tz
from tszoo.priors import (
    Conjugate,
    HalfCauchy,
    HalfNormal,
    Independent,
    InverseGamma,
    Reference,
    Uniform,
)

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "tests" / "reference"
REFERENCES = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))

PRIORS = {
    "reference": Reference(),
    "conjugate": Conjugate(0.1, 2.0, 5, 4),
    "inverse-gamma": Independent(0.1, 1.5, InverseGamma(3, 2)),
    "half-normal": Independent(0.1, 1.5, HalfNormal(1.5)),
    "half-cauchy": Independent(0.1, 1.5, HalfCauchy(1.5)),
}
every_prior = pytest.mark.parametrize("prior", PRIORS.values(), ids=list(PRIORS))
overwhelming = pytest.mark.filterwarnings("ignore::tszoo.ModelWarning")

WEAK = Independent(0, 10, InverseGamma(1, 1e-5))
BOOK_TAR = tz.TAR(
    1,
    intercept=False,
    variance="shared",
    threshold=Uniform(-5, 5),
    prior=Independent(0, 10**0.5, InverseGamma(2, 2)),
)


def references(*kinds):
    chosen = {name: case for name, case in REFERENCES.items() if case["kind"] in kinds}
    assert chosen
    return pytest.mark.parametrize("case", chosen.values(), ids=list(chosen))


def blocks(page, language):
    """The code in a page of the manual."""
    text = page.read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def table(file):
    return pd.read_csv(FOLDER / file)


def series(case):
    return table(case["data"]["file"])[case["data"]["y"]]


def regressors(case):
    return table(case["data"]["file"])[case["spec"]["x"]]


def lynx():
    return np.log10(tz.datasets.load("lynx"))


def flu():
    return tz.datasets.load("flu").diff().dropna()


def close(found, expected, rtol=1e-8, atol=1e-13):
    np.testing.assert_allclose(np.asarray(found, float), np.asarray(expected, float), rtol, atol)


def same_draws(first, second):
    assert first.idata.posterior.equals(second.idata.posterior)


def noise(n, seed=0):
    return np.random.default_rng(seed).standard_normal(n)


def ar_series(phi, n, seed=0, intercept=0.0):
    """An AR series made without tszoo."""
    return signal.lfilter([1], np.r_[1, -np.array(phi)], noise(n + 500, seed) + intercept)[500:]


def quick(model, y, x=None, **options):
    return tz.fit(model, y, x, **{"method": "exact", "seed": 1, "progressbar": False} | options)


def nuts(model, y, x=None, **options):
    return quick(model, y, x, **{"method": "nuts"} | options)


def arma_covariance(phi, ma, n):
    """The dense covariance over v, from the process's moving-average weights."""
    psi = signal.lfilter(np.r_[1, ma], np.r_[1, -np.array(phi)], signal.unit_impulse(20_000))
    return linalg.toeplitz([psi[h:] @ psi[: len(psi) - h] for h in range(n)])


def noise_density(noise_prior, v):
    """log p(v), from SciPy."""
    if isinstance(noise_prior, InverseGamma):
        return stats.invgamma.logpdf(v, noise_prior.alpha, scale=noise_prior.beta)
    kind = stats.halfnorm if isinstance(noise_prior, HalfNormal) else stats.halfcauchy
    return kind.logpdf(np.sqrt(v), scale=noise_prior.scale) - np.log(2 * np.sqrt(v))


def dense_regression(design, y, prior):
    """The log evidence and the posterior means of (β, v), from n × n matrices and a fine grid."""
    n, k = design.shape
    log_v = np.linspace(-30, 30, 1001 if n < 100 else 2001)
    v = np.exp(log_v)[:, None]
    if isinstance(prior, Reference):
        beta = np.linalg.lstsq(design, y)[0]
        sse = ((y - design @ beta) ** 2).sum()
        volume = np.linalg.slogdet(design.T @ design)[1] + (n - k) * np.log(np.pi * sse)
        return special.gammaln((n - k) / 2) - volume / 2, np.r_[beta, sse / (n - k - 2)]
    conjugate = isinstance(prior, Conjugate)
    mean = np.broadcast_to(prior.m0 if conjugate else prior.mean, k)
    scale = np.asarray(prior.C0 if conjugate else np.square(prior.sd), float)
    scale = scale if scale.ndim == 2 else scale * np.eye(k)
    spread, axes = np.linalg.eigh(design @ scale @ design.T)
    spread, errors, factor = (
        np.maximum(spread, 0),
        axes.T @ (y - design @ mean),
        v if conjugate else 1,
    )
    total = factor * spread + v
    log_joint = stats.norm.logpdf(errors, 0, np.sqrt(total)).sum(axis=1)
    log_joint += noise_density(prior.noise, v[:, 0]) + log_v
    weights = special.softmax(log_joint)
    beta = mean + (factor * errors / total) @ axes.T @ design @ scale
    return special.logsumexp(log_joint) + np.log(log_v[1] - log_v[0]), weights @ np.hstack(
        [beta, v]
    )


def sound(fit):
    check = fit.check()
    assert fit.method == "nuts"
    assert check.passed, check
    assert check.divergences == 0
    assert check.table["r_hat"].max() < 1.01
    return check.table


def mixed(results, log_prior=0):
    """The evidence and means of equally spaced grid points' regressions."""
    scores = np.array([evidence for evidence, _ in results]) + log_prior
    weights = special.softmax(scores)
    return special.logsumexp(scores), weights, weights @ np.array([means for _, means in results])


def legendre(n):
    """Nodes and log weights for U(−1, 1), crowded at the ends."""
    nodes, weights = special.roots_legendre(n)
    return np.sin(nodes * np.pi / 2), np.log(weights * np.cos(nodes * np.pi / 2) * np.pi / 4)
