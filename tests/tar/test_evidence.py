"""The Bayes factors for a change in the dynamics, and in the variance."""

import numpy as np
import pytest
from scipy import optimize, signal, special, stats

import tszoo as tz
from tests.common import ar_series, close, dense_regression, flu, lynx, noise, quick
from tszoo.priors import Conjugate, Uniform

STRONG = np.log(20)
ONE = signal.unit_impulse(300, 150)


def linear(shocks):
    return signal.lfilter([1], [1, -0.6], shocks)


def switching(shocks, phi, sd=(1, 1)):
    y = [0.0]
    for shock in shocks:
        y.append(phi[int(y[-1] > 0)] * y[-1] + sd[int(y[-1] > 0)] * shock)
    return np.array(y)


def strong(make, runs=60):
    """How often each factor is over 20."""
    found = [tz.TAR(1).evidence(make(np.random.default_rng(seed))) for seed in range(runs)]
    factors = [(each.log_bayes_factor, each.log_bayes_factor_variance) for each in found]
    return (np.array(factors) > STRONG).mean(axis=0)


LINEAR = {
    "normal": lambda rng: linear(rng.standard_normal(300)),
    "t(3)": lambda rng: linear(rng.standard_t(3, 300)),
    "one shock": lambda rng: linear(rng.standard_normal(300) + 8 * ONE),
    "a misprint": lambda rng: linear(rng.standard_normal(300)) + 50 * ONE,
    "skewed": lambda rng: linear(rng.exponential(size=300)),
    "counts": lambda rng: rng.poisson(1, 150),
}


@pytest.mark.parametrize("make", LINEAR.values(), ids=list(LINEAR))
def test_odd_noise_is_no_evidence_of_a_threshold(make):
    assert (strong(make) <= 0.05).all()


def test_each_factor_answers_its_own_question():
    close(strong(lambda rng: switching(rng.standard_t(3, 300), (0.7, -0.4))), [1, 0], 0, 0.1)
    close(strong(lambda rng: switching(rng.normal(size=300), (0.5, 0.5), (1, 3))), [0, 1], 0, 0.05)


def test_real_thresholds_are_found_by_a_model_and_by_its_fit():
    for model, y in ((tz.TAR(2, delay=2), lynx()), (tz.TAR(4), flu())):
        assert model.evidence(y).log_bayes_factor > STRONG
        assert quick(model, y).evidence() == model.evidence(y)


def test_a_factor_near_one_is_called_inconclusive():
    found = [tz.TAR(1).evidence(ar_series([0.5], 60, seed)) for seed in range(30)]
    near = [abs(each.log_bayes_factor) < np.log(3) for each in found]
    assert 0 < sum(near) < len(near)
    assert [str(each).startswith("The evidence is inconclusive") for each in found] == near


def test_both_factors_equal_brute_force():
    y = noise(41, 2)
    design, z = np.c_[np.ones(40), y[:-1]], y[:-1]

    def pulled_in(beta):
        errors = y[1:] - design @ beta
        return np.clip(errors, *np.quantile(np.abs(errors), 0.95) * np.r_[-1, 1])

    beta = optimize.fsolve(lambda beta: pulled_in(beta) @ design, [0, 0], xtol=1e-13)
    errors, edges = pulled_in(beta), np.unique(np.clip([-0.5, *z, 0.5], -0.5, 0.5))
    response, scale = design @ beta + errors, 40 * np.linalg.inv(design.T @ design)
    one = Conjugate(beta, scale, 1, np.mean(errors**2))
    two = Conjugate(np.tile(beta, 2), np.kron(np.eye(2), scale), 1, one.d0)

    def spread(errors):
        return stats.multivariate_t.logpdf(errors, shape=one.d0 * np.eye(len(errors)), df=1)

    each = [
        (
            dense_regression(np.c_[design * low[:, None], design * ~low[:, None]], response, two)[
                0
            ],
            spread(errors[low]) + spread(errors[~low]),
        )
        for low in z <= edges[:-1, None]
    ]
    want = special.logsumexp(each, 0, np.diff(edges)[:, None])
    want -= [dense_regression(design, response, one)[0], spread(errors)]
    assert (want < 0).all()  # so nothing is reweighted
    found = tz.TAR(1, threshold=Uniform(-0.5, 0.5)).evidence(y)
    close([found.log_bayes_factor, found.log_bayes_factor_variance], want, 0, 1e-4)
