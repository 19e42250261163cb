"""The PyMC densities, plain and reduced, differ from the analytic one by a constant."""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from pymc.model.transform.conditioning import remove_value_transforms
from scipy import stats

import tszoo as tz
from tests.common import PRIORS, ar_series, every_prior, noise
from tszoo.analytic.data.layout import stack
from tszoo.analytic.families.stationary import StationaryProblem
from tszoo.analytic.gaussian.normal_inverse_gamma import NormalInverseGamma
from tszoo.analytic.posterior.mixture import condition, heaviest, log_evidence
from tszoo.models.fast.threshold import LEFT_OUT
from tszoo.priors import Conjugate, Uniform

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
    "exact": (tz.AR(3, likelihood="exact"), GAPPY),
    "arma errors": (tz.Regression(ar=1, ma=2), GAPPY, X),
}
every_model = pytest.mark.parametrize("name", MODELS)
pytestmark = pytest.mark.filterwarnings("ignore::tszoo.ModelWarning")


def conditional_density(part, beta, v):
    """log p(β, v | y, state) from the posterior's own parameters, not from prior × likelihood."""
    if isinstance(part, NormalInverseGamma):
        mean, variance = part.mean, np.full(part.mean.shape, v)
        of_v = stats.invgamma.logpdf(v, part.shape, scale=part.scale)
    else:
        each, vs = np.arange(len(part.v0)), np.full(len(part.v0), v)
        move, variance = part._given(each, vs)
        mean = part.mean0 + np.matvec(part.spread, move)
        of_v = part._log_joint(each, np.log(vs)) - part.log_evidence - np.log(v)
    z = np.linalg.solve(part.spread, (beta - mean)[..., None])[..., 0]
    return (
        of_v
        + stats.norm.logpdf(z, 0, variance**0.5).sum(axis=1)
        - np.linalg.slogdet(part.spread)[1]
    )


def pacf_of(problem, point):
    def down(phi):
        return (
            [*down((phi[:-1] + phi[-1] * phi[-2::-1]) / (1 - phi[-1] ** 2)), phi[-1]]
            if len(phi) > 1
            else list(phi)
        )

    phi, ma = problem.arma_draws(point)
    return np.array([down(phi) + down(-ma)])


def analytic_density(problem, point):
    """The analytic log posterior at a point: one value, or one for each split."""
    if isinstance(problem, StationaryProblem):
        pacf = pacf_of(problem, point)
        weight = problem.log_joint(pacf) - problem.log_uniform(pacf)
        parts = [condition(*problem.regression(pacf)[:2])]
    elif "frequency" in point:
        states = np.array([[point["frequency"]]])
        parts = problem.exact.given(states)
        weight = log_evidence(parts[0].rows, parts[0].prior)
    else:
        parts, weight = problem.exact.given(problem.exact.states), np.log(problem.exact.weights)
    blocks = zip(parts, problem.blocks)
    return weight + sum(
        conditional_density(part, stack(point, b.labels), point[b.variance]) for part, b in blocks
    )


def plain_density(model, data):
    """The declaration's log density, as a function of the parameters by label."""
    problem, built = model.bind(*data), remove_value_transforms(model.build(*data, literal=True))
    logp = built.compile_logp(mode="FAST_COMPILE")
    variables = problem.layout.variables.items()
    return lambda point: logp(
        {name: stack(point, v.labels).reshape(v.shape) for name, v in variables}
    )


def reduced_points(model, data, count=6):
    """Random points of the reduced form: the parameters, their log density there, and the split."""
    problem = model.bind(*data)
    reduced, z = model.reduce(problem), pt.dvector("z")
    size, rng = len(reduced.labels), np.random.default_rng(0)
    terms = reduced.density(
        reduced.form, reduced._unpacked(pt.as_tensor(reduced.data)), pt.specify_shape(z, size)
    )
    evaluate = pytensor.function([z], list(terms), mode="FAST_COMPILE")
    splits = heaviest(problem.exact.weights, LEFT_OUT) if reduced.recover else [0]
    for _ in range(count):
        at, j = rng.standard_normal(size), rng.integers(len(splits))
        total, values = evaluate(at)
        steps = [
            (evaluate(at + h)[1] - evaluate(at - h)[1]).reshape(-1, size)[j]
            for h in 1e-5 * np.eye(size)
        ]
        point = dict(zip(reduced.labels, values.reshape(-1, size)[j]))
        yield point, total.ravel()[j] - np.linalg.slogdet(steps)[1], splits[j]


def spreads(model, data, analytic_model=None):
    """How far from constant the plain and the reduced log densities are, less the analytic one."""
    problem, plain, gaps = (analytic_model or model).bind(*data), plain_density(model, data), []
    for point, density, split in reduced_points(model, data):
        analytic = analytic_density(problem, point)
        within = 0
        if isinstance(model, tz.TAR):
            state = problem.exact.states[[split]]
            point |= {
                k: v[0] for k, v in problem.draw_within(state, np.random.default_rng(0)).items()
            }
            within = problem.exact._state_log_density([split]) - np.log(
                problem.exact.weights[split]
            )
        gaps.append(np.hstack([plain(point) - within, density]) - analytic[split])
    return np.ptp(gaps, axis=0)


@every_model
@every_prior
def test_both_forms_equal_the_analytic_density(name, prior):
    model, *data = MODELS[name]
    assert spreads(replace(model, prior=prior), data).max() < 1e-5


@pytest.mark.parametrize(
    "model",
    [
        tz.TAR(2),
        tz.TAR(1, threshold=Uniform(-6, 6), prior=PRIORS["inverse-gamma"]),
        tz.AR(2, prior=Conjugate([1, 0.2, 0], np.eye(3) + 0.5, 3, 2)),
        tz.AR(2, likelihood="exact", prior=Conjugate([1, 0.2, 0], np.eye(3) + 0.5, 3, 2)),
        tz.TAR(2, prior=Conjugate([1, 0.2, 0], np.eye(3) + 0.5, 3, 2)),
        tz.AR(1, intercept=False, likelihood="exact"),
        tz.Sinusoid(intercept=False),
    ],
    ids=repr,
)
def test_default_correlated_and_bare_models(model):
    assert spreads(model, [GAPPY + 3]).max() < 1e-5


@every_model
def test_a_planted_error_in_a_prior_shows(name):
    model, *data = MODELS[name]
    right, wrong = (replace(model, prior=Conjugate(0.1, 2.0, n0, 4)) for n0 in (5, 6))
    assert spreads(right, data, analytic_model=wrong).min() > 0.05


@every_model
def test_the_built_model_has_named_priors_and_a_term_for_each_row(name):
    model, *data = MODELS[name]
    built, problem = model.build(*data), model.bind(*data)
    assert isinstance(built, pm.Model)
    assert set(problem.layout.variables) <= set(built.named_vars)
    assert built.rvs_to_values[built["y"]].type.shape == (len(problem.rows),)
