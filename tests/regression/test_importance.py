"""More than two ARMA coefficients: the importance-sampled posterior."""

import numpy as np
import pytest
from scipy import linalg, special, stats

import tszoo as tz
from tests.common import (
    PRIORS,
    ar_series,
    arma_covariance,
    close,
    dense_regression,
    legendre,
    lynx,
    mixed,
    noise,
    nuts,
    quick,
    sound,
)
from tszoo.analytic.posterior.proposal import Proposal
from tszoo.priors import Conjugate


@pytest.mark.slow
def test_three_coefficients_equal_dense_quadrature():
    """The triangle of φ is (r₁(1 − r₂), r₂) for r in the square, and its area is 4."""
    y, (nodes, log_weights), results, log_prior, states = (
        ar_series([0.6], 20),
        legendre(12),
        [],
        [],
        [],
    )
    for at in np.ndindex(12, 12, 12):
        r1, r2, ma = nodes[list(at)]
        lower = linalg.cholesky(arma_covariance([r1 * (1 - r2), r2], [ma], 20), lower=True)
        rows = linalg.solve_triangular(lower, np.c_[np.ones(20), y], lower=True)
        results.append(dense_regression(rows[:, :1], rows[:, 1], PRIORS["conjugate"]))
        volume = np.log(lower.diagonal()).sum()
        log_prior.append(log_weights[list(at)].sum() + np.log(1 - r2) - volume)
        states.append([r1 * (1 - r2), r2, ma])
    evidence, weights, means = mixed(results, np.array(log_prior))
    found = tz.Regression(ar=2, ma=1, prior=PRIORS["conjugate"]).exact(y)
    table = found.summary()
    assert 0 < found.log_evidence_error < 0.015
    assert abs(found.log_evidence - evidence) < 4 * found.log_evidence_error
    errors = (table["mean"] - np.r_[means[0], weights @ states, means[1]]) / table["sd"]
    assert errors.abs().max() < 4 / np.sqrt(found.effective("v")[0])


@pytest.mark.parametrize("order", [3, 8])
def test_a_stationary_ar_has_the_evidence_of_the_free_one_and_its_share(order):
    """p(y | stationary) = p(y)·P(stationary | y) / P(stationary)."""
    y, prior, rng = ar_series([0.5, 0.3], 40), Conjugate(0, 0.1, 6, 6), np.random.default_rng(0)
    free, held = (tz.AR(order, prior=prior, stationary=s).exact(y) for s in (False, True))

    def inside(phi):
        companion = np.tile(np.eye(order, k=-1), (len(phi), 1, 1))
        companion[:, 0] = phi
        return np.abs(np.linalg.eigvals(companion)).max(axis=1) < 1

    before = inside(stats.multivariate_t(np.zeros(order), 0.1, df=6).rvs(40_000, rng))
    after = inside(phi := free.coefficients().rvs(40_000, rng)[:, 1:])
    expected = free.log_evidence + np.log(after.mean() / before.mean())
    assert abs(held.log_evidence - expected) < 4 * np.hypot(held.log_evidence_error, 0.01)
    table = held.summary().iloc[1:-1]
    assert (np.abs(table["mean"] - phi[after].mean(axis=0)) < 0.06 * table["sd"]).all()


@pytest.mark.slow
@pytest.mark.parametrize("model", [tz.Regression(ar=8), tz.Regression(ar=2, ma=2)], ids=repr)
def test_nuts_agrees(model):
    fit = nuts(model, tz.datasets.load("sunspots"))
    sound(fit)
    assert "agree with the importance-sampled posterior" in str(fit.check())


def test_the_error_is_stated():
    text = str(tz.Regression(ar=3).exact(lynx()))
    assert "importance sampling in 3 dimensions" in text
    assert "Log evidence" in text


def test_more_draws_than_points_are_new():
    draws = tz.Regression(ar=3).exact(lynx()).draw(40_000, seed=0)["phi[1]"]
    assert len(np.unique(draws)) > 35_000


@pytest.mark.slow
def test_poor_weights_are_not_used():
    """Every AR root can cancel an MA one, anywhere."""
    model, y = tz.Regression(ar=7, ma=7), noise(60)
    with pytest.raises(tz.NoExactPosterior, match=r"weights are poor.*Pareto k"):
        quick(model, y)


def test_a_proposal_draws_from_its_own_density():
    scales = np.array([[[1, 0.8], [0.8, 1]], [[0.2, 0], [0, 3]]])
    proposal = Proposal.of(np.array([[0, 0], [2, 1.0]]), scales, np.array([1, 3.0]))
    points = proposal.transform(np.random.default_rng(0).random((50_000, 4)))
    parts = zip([0.25, 0.75], proposal.centres, scales)
    each = [np.log(w) + stats.multivariate_t(m, s, proposal.df).logpdf(points) for w, m, s in parts]
    close(proposal.log_density(points), special.logsumexp(each, axis=0))
    normal = stats.multivariate_normal([1, 0]).logpdf(points)
    close(np.exp(normal - proposal.log_density(points)).mean(), 1, 0.03)


def test_a_fault_in_the_weights_fails_the_check(monkeypatch):
    """The audit sees the target and not the weights, so here NUTS is the witness."""
    right = Proposal.log_density
    monkeypatch.setattr(Proposal, "log_density", lambda self, z: right(self, z) + 4 * z[:, 0])
    with pytest.warns(tz.SamplingWarning, match="Monte Carlo errors"):
        nuts(tz.AR(3, likelihood="exact"), lynx())
