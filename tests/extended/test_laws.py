"""What `prior={...}` takes, what it refuses, and what is kept of it."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import preliz as pz
import pymc as pm
import pytest
from scipy import stats

import tszoo as tz
from tests.common import ar_series, close, lynx, noise, nuts, overwhelming, quick, sound
from tszoo.analytic.extended.sites import Sites
from tszoo.analytic.extended.sources import Reweighted
from tszoo.models.laws import as_law
from tszoo.priors import HalfCauchy, HalfNormal, Independent, InverseGamma, Uniform

Y, INF = ar_series([0.5, -0.2], 80), np.inf
POINTS = np.linspace(0, 1, 5)
LAWS = {
    "Laplace(0, 1)": (pm.Laplace.dist(0, 1), -INF, INF),
    "Gamma(2, 0.1)": (pm.Gamma.dist(2, 0.1), 0, INF),
    "Exponential(3)": (pm.Exponential.dist(3), 0, INF),
    "HalfNormal(2)": (pm.HalfNormal.dist(2), 0, INF),
    "Cauchy(0, 1)": (pm.Cauchy.dist(0, 1), -INF, INF),
    "StudentT(3, 0, 2)": (pm.StudentT.dist(3, mu=0, sigma=2), -INF, INF),
    "HalfStudentT(3, 1)": (pm.HalfStudentT.dist(3, 1), 0, INF),
    "Beta(0.5, 2)": (pm.Beta.dist(0.5, 2), 0, 1),
    "LogitNormal(0, 1)": (pm.LogitNormal.dist(0, 1), 0, 1),
    "Weibull(2, 3)": (pm.Weibull.dist(2, 3), 0, INF),
    "Pareto(3, 0.5)": (pm.Pareto.dist(3, 0.5), 0.5, INF),
    "Wald(1, 1, 0.5)": (pm.Wald.dist(1, 1, alpha=0.5), 0.5, INF),
    "TruncatedNormal(0, 1, -0.3, inf)": (pm.TruncatedNormal.dist(0, 1, lower=-0.3), -0.3, INF),
    "Truncated(Gamma(2, 1), -inf, 4)": (pm.Truncated.dist(pm.Gamma.dist(2, 1), upper=4), 0, 4),
    "Mixture([0.3, 0.7], Normal([0, 1], [1, 2]))": (
        pm.NormalMixture.dist([0.3, 0.7], [0, 1], [1, 2]),
        -INF,
        INF,
    ),
    "Mixture([0.5, 0.5], Normal(0, 1), Laplace(0, 1))": (
        pm.Mixture.dist([0.5, 0.5], [pm.Normal.dist(), pm.Laplace.dist(0, 1)]),
        -INF,
        INF,
    ),
    "Interpolated([0, 0.25, 0.5, 0.75, 1], [0, 0.5, 1, 1.5, 2], [0, 0.0625, 0.25, 0.5625, 1])": (
        pm.Interpolated.dist(POINTS, POINTS),
        0,
        1,
    ),
}


@pytest.mark.parametrize(("text", "case"), LAWS.items(), ids=[text[:20] for text in LAWS])
def test_a_law_is_the_distribution_that_was_given(text, case):
    given, *support = case
    law, values = as_law("phi", given), np.linspace(-1.05, 4.95, 13)
    assert repr(law) == text
    with np.errstate(all="ignore"):
        close(law.log_density(values), pm.logp(given, values).eval(mode="FAST_COMPILE"), 1e-6)
        theirs = pm.draw(given, 300, random_seed=1, mode="FAST_COMPILE")
    close(law.support(), support)
    assert stats.ks_2samp(law.typical((2,))[:, 1], theirs).pvalue > 1e-4


def test_the_square_of_a_scale_and_preliz():
    v = np.array([0.2, 3.0])
    for given in (pm.HalfNormal.dist(2) ** 2, HalfNormal(2)):
        close(as_law("v", given).log_density(v), stats.gamma.logpdf(v, 0.5, scale=8))
    assert as_law("v", pz.Gamma(2, 0.1)) == as_law("v", pm.Gamma.dist(2, 0.1))
    truncated = as_law("phi", pz.Truncated(pz.Laplace(0, 1), 0, 5))
    close(truncated.log_density(v), stats.truncexpon.logpdf(v, 5), 1e-6)


@pytest.mark.slow
@overwhelming
@pytest.mark.parametrize(
    "law",
    [
        *(
            case[0]
            for text, case in LAWS.items()
            if text.startswith(("Trunc", "Mix", "Inter", "Logit"))
        ),
        pm.MvStudentT.dist(4, mu=[0.2, 0], scale=[[0.1, -0.05], [-0.05, 0.1]]),
    ],
    ids=lambda law: repr(as_law("phi", law))[:20],
)
def test_nuts_takes_any_kind_of_law(law):
    fit = nuts(tz.AR(2, prior={"phi": law}), Y)
    assert fit.check().passed, fit.check()
    assert len(fit.check().audit.spreads) == 3


@pytest.mark.parametrize(
    ("family", "laws", "books"),
    [
        (lambda prior: tz.AR(2, prior=prior), {"v": HalfCauchy(0.3)}, HalfCauchy(0.3)),
        (
            lambda prior: tz.AR(2, stationary=True, prior=prior),
            {"v": InverseGamma(3, 2)},
            InverseGamma(3, 2),
        ),
        (
            lambda prior: tz.TAR(1, threshold=Uniform(-4, 4), prior=prior),
            {"v": InverseGamma(3, 2)},
            InverseGamma(3, 2),
        ),
    ],
    ids=["ar", "stationary", "tar"],
)
def test_laws_that_restate_one_of_the_books_priors_give_its_posterior(family, laws, books):
    normal = pm.Normal.dist(0.1, 0.3)
    fit = quick(family(laws | {"intercept": normal, "phi": normal}), Y, draws=500)
    want = family(Independent(0.1, 0.3, books)).exact(Y)
    assert tz.check(fit.idata, want).passed
    assert (
        abs(fit.exact.log_evidence - want.log_evidence) < 4 * fit.exact.log_evidence_error + 0.002
    )


def test_a_multivariate_normal_and_a_prior_for_each_regime():
    cov = np.array([[0.02, -0.015], [-0.015, 0.02]])
    prior = {"phi": pm.MvNormal.dist([0.2, 0.1], cov), "v": pm.Uniform.dist(0.999, 1.001)}
    found, past = tz.AR(2, intercept=False, prior=prior).exact(Y).summary(), np.c_[Y[1:-1], Y[:-2]]
    precision = np.linalg.inv(cov) + past.T @ past
    want = np.linalg.solve(precision, np.linalg.solve(cov, [0.2, 0.1]) + past.T @ Y[2:])
    close(found["mean"][:2], want, 0, 0.005)
    by_regime = {"phi": pm.Normal.dist([[0.4], [0.1]], 0.001)}
    table = tz.TAR(2, prior=by_regime).exact(Y).summary()
    close(table["mean"].filter(like="phi"), [0.4, 0.4, 0.1, 0.1], 0, 0.001)


def test_a_prior_can_pick_the_weaker_of_two_waves():
    fit = quick(
        tz.Sinusoid(prior={"frequency": pm.Uniform.dist(0.038, 0.05)}), tz.datasets.load("star")
    )
    close(fit.frequency_modes()["period"].iloc[0], 24, 0.005)
    assert fit.check().passed


def test_more_regressors_than_rows():
    x = noise(30 * 40).reshape(30, 40)
    y, beta = 3 * x[:, 0] + noise(30, 1) / 2, pm.Laplace.dist(0, 0.3)
    with pytest.raises(ValueError, match="Give 'v' a prior too"):
        tz.Regression(prior={"beta": beta}).exact(y, x)
    fit = quick(tz.Regression(prior={"beta": beta, "v": pm.InverseGamma.dist(10, 3)}), y, x)
    assert fit.summary()["mean"].filter(like="beta").idxmax() == "beta[x1]"
    assert fit.check().passed


@pytest.mark.parametrize(
    ("family", "prior", "message"),
    [
        (tz.AR, {"rho": pm.Normal.dist()}, "'rho'.*intercept, phi, v"),
        (tz.AR, {"sigma": pm.HalfNormal.dist()}, "'sigma'.*square it"),
        (tz.AR, {"phi[1]": pm.Normal.dist()}, "the whole variable"),
        (tz.AR, {"nu": pm.Gamma.dist(2, 1)}, "'nu'.*noise='t'"),
        (tz.AR, {"phi": pm.Normal.dist(shape=3)}, r"'phi' has shape \(3,\)"),
        (tz.AR, {"v": pm.HalfNormal.dist(shape=2)}, "'v' has shape"),
        (tz.AR, {"v": pm.Normal.dist()}, "'v'.*impossible support"),
        (tz.AR, {"phi": pm.Poisson.dist(1)}, "'phi'.*discrete"),
        (tz.AR, {"phi": pm.Flat.dist()}, "'phi'.*improper"),
        (tz.AR, {"phi": pm.Dirichlet.dist([1, 1])}, "'phi'.*sum to 1"),
        (tz.AR, {"phi": pm.Normal.dist(0, -1)}, "'phi'.*sigma > 0"),
        (tz.AR, {"phi": pm.Normal.dist(pm.Normal.dist())}, "'phi'.*must be numbers"),
        (tz.AR, {"phi": 2 * pm.Normal.dist()}, "'phi'.*subclass"),
        (tz.AR, {"phi": stats.norm()}, "'phi'.*such as pm.Normal.dist"),
        (tz.AR, {"phi": pm.Normal}, "'phi'.*such as pm.Normal.dist"),
        (tz.AR, pm.Normal.dist(), "or a dict"),
        (tz.TAR, pm.Normal.dist(), "or a dict"),
        (tz.TAR, {"threshold": pm.Uniform.dist(50, 60)}, "'threshold'.*impossible support"),
        (tz.TAR, {"delay": pm.Normal.dist()}, "'delay'.*candidates"),
        (
            lambda p, prior: tz.TAR(p, threshold=0, prior=prior),
            {"threshold": pm.Normal.dist()},
            "names 'threshold'",
        ),
        (
            lambda p, prior: tz.TAR(p, prior=prior),
            {"threshold": pm.Normal.dist(shape=3)},
            "'threshold' has shape",
        ),
        (
            lambda p, prior: tz.Regression(ar=p, prior=prior),
            {"phi": pm.Uniform.dist(2, 3)},
            "'phi'.*stationary",
        ),
        (lambda p, prior: tz.Regression(prior=prior), {"beta": pm.Normal.dist()}, "names 'beta'"),
        (
            lambda p, prior: tz.Sinusoid(prior=prior),
            {"frequency": pm.Beta.dist(2, 2)},
            "'frequency'.*impossible",
        ),
        (
            lambda p, prior: tz.Sinusoid(Uniform(0.3, 0.4), prior=prior),
            {"frequency": pm.Uniform.dist(0.1, 0.2)},
            "'frequency'.*between 0.3",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_a_prior_is_refused_by_name(family, prior, message):
    with pytest.raises(ValueError, match=message):
        tz.fit(family(2, prior=prior), Y)


def test_a_law_is_saved_as_text_and_pickles_as_a_value(tmp_path):
    prior = {"phi": LAWS["Truncated(Gamma(2, 1), -inf, 4)"][0], "v": pz.HalfNormal(2)}
    fit = quick(tz.AR(1, noise="t", prior=prior), Y, draws=50)
    fit.save(path := tmp_path / "fit.nc")
    assert b'"family": "Gamma"' in path.read_bytes()
    for again in (tz.load(path), pickle.loads(pickle.dumps(fit))):
        assert (again.model, hash(again.model), again.prior) == (
            fit.model,
            hash(fit.model),
            fit.prior,
        )
        pd.testing.assert_frame_equal(again.exact.summary(), fit.exact.summary())


def test_the_declaration_has_the_users_own_distribution():
    built = tz.AR(2, prior={"phi": pm.Laplace.dist(0, 0.5)}).build(Y)
    assert built["phi"].str_repr() == "phi ~ Laplace(0, 0.5)"
    assert not built.potentials


def test_prior_draws_follow_the_laws():
    prior = {"phi": pm.Laplace.dist(0, 0.3), "threshold": pm.Logistic.dist(3, 0.1)}
    fit = quick(tz.TAR(1, prior=prior), lynx())
    draws, default = fit.add_groups()["prior"], fit.bound.resolved.prior.rest[0]
    through = draws["intercept"] + draws["phi"][..., 0] * default.levels[0]
    for values, law in [
        (draws["phi"], stats.laplace(0, 0.3)),
        (draws["threshold"], stats.logistic(3, 0.1)),
        (through, stats.norm(default.prediction, default.prediction_sd)),
    ]:
        assert stats.kstest(values.values.ravel(), law.cdf).pvalue > 1e-4


def test_new_numbers_compile_nothing_and_change_the_draws(monkeypatch):
    first = nuts(tz.AR(2, prior={"phi": pm.Laplace.dist(0, 1)}), Y)
    monkeypatch.setattr("tszoo.sampling.compiler._compile", lambda form: 1 / 0)
    second = nuts(tz.AR(2, prior={"phi": pm.Laplace.dist(0.1, 0.1)}), Y)
    sound(second)
    assert not tz.check(first.idata, second.exact).passed


def test_poor_weights_are_reported_and_not_used(monkeypatch):
    monkeypatch.setattr(Sites, "tuned", lambda self, *_: self)
    with pytest.raises(tz.NoExactPosterior, match="too poor to use: 400,000 draws are worth"):
        tz.AR(2, prior={"phi": pm.Uniform.dist(-9, -0.3)}).exact(Y)


def test_a_wrong_stand_in_changes_nothing_and_a_wrong_weight_fails_the_audit(monkeypatch):
    model, stand_in = tz.AR(2, prior={"phi": pm.Laplace.dist(0, 0.2)}), Sites.stand_in
    right = quick(model, Y)

    def shifted(self, *given):
        return replace(found := stand_in(self, *given), mean=found.mean + 0.05)

    monkeypatch.setattr(Sites, "stand_in", shifted)
    assert tz.check(right.idata, model.exact(Y)).passed
    monkeypatch.setattr(Reweighted, "log_weights", lambda self, at: np.zeros(len(at["v"])))
    assert "the reweighted posterior is not" in quick(model, Y).check().failures[0]


def test_sensitivity_names_the_laws():
    table = tz.sensitivity(tz.AR(1), Y, [None, {"phi": pm.Laplace.dist(0, 0.1)}])
    means = table.loc["phi[1]", "mean"]
    assert 0 < means["{'phi': Laplace(0, 0.1)}"] < means["None"]
