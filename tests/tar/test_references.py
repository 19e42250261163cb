"""Threshold autoregressions against tsDyn, R's lm, quadrature and brute force."""

from dataclasses import replace
from itertools import combinations, combinations_with_replacement, pairwise

import numpy as np
import pytest
from scipy import linalg, special

import tszoo as tz
from tests.common import (
    BOOK_TAR,
    PRIORS,
    REFERENCES,
    WEAK,
    ar_series,
    close,
    dense_regression,
    flu,
    lynx,
    noise,
    overwhelming,
    quick,
    references,
    series,
)
from tszoo.analytic.gaussian.normal_given_variance import faint_prior_evidence
from tszoo.priors import Conjugate, Reference, Uniform


def model_of(case, **options):
    spec = case["spec"]
    fixed = {"intercept": spec.get("intercept", True), "threshold": spec.get("threshold")}
    return tz.TAR(spec["p"], delay=spec["d"], **fixed | options)


def trimmed(case):
    """The range that the reference search covered."""
    spec, y, fewest = case["spec"], series(case).to_numpy(), case["values"]["min_per_regime"]
    z = np.sort(y[spec["p"] - spec["d"] : -spec["d"]])
    return Uniform(z[fewest - 1], z[-fewest])


@references("tar_ls", "tar_fixed")
def test_regressions_match_lm(case):
    want, y = case["values"], series(case)
    search = {"threshold": trimmed(case)} if case["kind"] == "tar_ls" else {}
    mle = model_of(case, variance="shared", **search).mle(y)
    close(mle.params["v"] * mle.n, want["sse"])
    for name, fit in mle.separate.items():
        labels = fit.params.index[:-1]
        close(mle.params[labels], want[name]["coef"])
        close(mle.se[labels], want[name]["se_pooled"])
        close(fit.se[labels], want[name]["se"])
        close([fit.n, fit.loglik], [want[name]["n"], want[name]["loglik"]])
    if search:
        close(mle.params["threshold"], want["threshold"])
        profile = model_of(case, **search).mle(y)
        close(profile.params["threshold"], want["threshold_separate_variances"])
        close(model_of(case, variance="shared").mle(y).params["threshold"], want["threshold"])


def test_the_pooled_flu_regression():
    want, mle = REFERENCES["flu_pooled_ar6"]["values"], tz.TAR(6, threshold=0.05).mle(flu())
    coef, se = (dict(zip(want["terms"], want[name])) for name in ("coef", "se"))
    pooled = mle.pooled
    close(pooled.loglik, want["loglik"])
    close(pooled.params["intercept[high]"], coef["intercept"] + coef["high"])
    for lag in range(1, 7):
        close(pooled.params[f"phi[low, {lag}]"], coef[f"lag{lag}"])
        close(pooled.se[f"phi[low, {lag}]"], se[f"lag{lag}"])
        close(pooled.params[f"phi[high, {lag}]"], coef[f"lag{lag}"] + coef[f"high:lag{lag}"])


def test_the_pooled_flu_regression_whose_low_regime_has_no_intercept():
    y, want = flu().to_numpy(), REFERENCES["flu_pooled_ar4"]["values"]
    lags = np.column_stack([y[4 - lag : -lag] for lag in range(1, 5)])
    high = lags[:, :1] > 0.05
    mle = tz.Regression(intercept=False).mle(y[4:], np.hstack([high, lags, high * lags]))
    close(mle.params[:-1], want["coef"])
    close(mle.se[:-1], want["se"])


def test_f_test_and_standardised_residuals():
    mle = tz.TAR(4, threshold=0.05).mle(flu())
    want = REFERENCES["flu_variance_test"]["values"]["separate_regressions"]
    statistic, df, *p = mle.f_test
    assert (round(statistic, 3), df) == (2.480, (12, 105))
    close([statistic, *p], [want["F"], want["p_one_sided"], want["p_two_sided"]])
    close(mle.residuals.groupby(mle.regime, observed=True).std(), 1)
    assert round(tz.analytic.sample_acf(mle.residuals)[1], 3) == -0.133


@references("tar_posterior")
def test_the_books_posterior(case):
    want = case["values"]
    posterior = BOOK_TAR.exact(series(case) * case["spec"].get("multiply_y_by", 1))
    summary = posterior.summary().loc[["phi[high, 1]", "phi[low, 1]", "threshold", "v"]]
    close(summary["mean"], want["mean"], 1e-7)
    close(summary["sd"], want["sd"], 1e-6)
    close(
        posterior.marginal("threshold").ppf([0.025, 0.5, 0.975]),
        want["threshold_q025_q50_q975"],
        1e-7,
    )
    for column, values in want["top_gaps"].items():
        close(posterior.splits()[column][:5], values, 1e-6)


def by_sign(last):
    return int(last[0] > last[-1] * 0.5)


OPTIONS = {
    "orders": {"order": (2, 1)},
    "subset": {"order": ([1, 3], [2])},
    "delays": {"delay": [1, 3]},
    "fixed": {"threshold": 0.1, "regimes": 2},
    "two fixed": {"threshold": (-0.4, 0.4), "regimes": 3},
    "three": {"regimes": 3},
    "outside": {"x": True},
    "partition": {"partition": by_sign, "threshold": None, "delay": 1, "x": False},
    "shared": {"variance": "shared"},
    "no intercept": {"intercept": False},
    "gaps": {"gaps": True},
    "independent": {"prior": PRIORS["inverse-gamma"]},
    "half-cauchy": {"prior": PRIORS["half-cauchy"]},
}
PAIRS = [(name,) for name in OPTIONS] + [
    (a, b) for a, b in combinations(OPTIONS, 2) if not OPTIONS[a].keys() & OPTIONS[b].keys()
]


def brute_force(model, y, x):
    """Every delay and every gap, each with its own dense regression."""
    orders = model.order if isinstance(model.order, tuple) else [model.order] * model.regimes
    lags = [range(1, own + 1) if isinstance(own, int) else own for own in orders]
    delays, p = np.atleast_1d(model.delay), max(max(own) for own in lags)
    needed = {0, *(lag for own in lags for lag in own), *(delays if x is None else [])}
    needed |= set(range(p + 1)) if model.partition else set()
    rows = np.array(
        [
            t
            for t in range(max(p, *delays), len(y))
            if not np.isnan(y[[t - j for j in needed]]).any()
        ]
    )
    designs = [
        np.column_stack([np.ones(len(rows))] * model.intercept + [y[rows - j] for j in own])
        for own in lags
    ]
    found = []
    for delay in delays:
        z = (y if x is None else x)[rows - delay]
        if model.partition:
            cells, z = [([0.5], 1)], np.array([model.partition(y[t - p : t][::-1]) for t in rows])
        elif not isinstance(model.threshold, Uniform):
            cells = [(np.atleast_1d(model.threshold), 1)]
        else:
            low, high = model.threshold.lower, model.threshold.upper
            gaps, cells = list(pairwise(np.unique(np.clip([low, *z, high], low, high)))), []
            for chosen in combinations_with_replacement(gaps, model.regimes - 1):
                (a, b), same = np.array(chosen).T, len(set(chosen)) < len(chosen)
                cuts = a + (b - a) * (np.array([1, 2]) / 3 if same else 0.5)
                cells.append((cuts, np.prod((b - a) / (high - low)) * (1 if same else len(chosen))))
        for cuts, chance in cells:
            regime = (z[:, None] > cuts).sum(axis=1)
            parts = [
                (design[regime == j], y[rows][regime == j]) for j, design in enumerate(designs)
            ]
            if model.variance == "shared":
                parts = [
                    (linalg.block_diag(*(d for d, _ in parts)), np.hstack([r for _, r in parts]))
                ]
            fits = [dense_regression(*part, model.prior) for part in parts]
            score = sum(evidence for evidence, _ in fits) + np.log(chance / len(delays))
            found.append(
                (score, fits[0][1][0], fits[-1][1][-2], cuts[0], cuts[-1], delay, *(regime == 0))
            )
    table = np.array(found, dtype=float)
    return special.logsumexp(table[:, 0]), special.softmax(table[:, 0]) @ table[:, 1:]


@overwhelming
@pytest.mark.parametrize("names", PAIRS, ids=" + ".join)
def test_exact_posterior_equals_brute_force(names):
    options = {"order": 1, "threshold": Uniform(-2.5, 1.0), "prior": PRIORS["conjugate"]}
    for name in names:
        options |= OPTIONS[name]
    if options.get("regimes") == 3 and isinstance(options["order"], tuple):
        options["order"] += (1,)
    if options.get("regimes") == 3 and isinstance(options["threshold"], Uniform):
        options["threshold"] = Uniform(-0.6, 0.5)
    y, x = noise(20, 3), noise(20, 4) if options.pop("x", False) else None
    if options.pop("gaps", False):
        y[9] = np.nan
    model = tz.TAR(**options)
    evidence, means = brute_force(model, y, x)
    fit = quick(model, y, x, draws=1)
    own, posterior = fit.exact.search.regimes.labels, fit.exact
    close(posterior.log_evidence, evidence, 0, 1e-5)
    close([posterior.marginal(at).mean() for at in (own[0][0], own[-1][-1])], means[:2], 0, 1e-5)
    for label, mean in zip(
        ["threshold[1]", "threshold[2]", "delay", "threshold"], [*means[2:5], means[2]]
    ):
        if label in posterior.labels:
            close(posterior.marginal(label).mean(), mean, 0, 1e-5)
    close(fit.regime_probabilities()["low"], means[5:], 0, 1e-5)


@pytest.mark.parametrize("variance", ["separate", "shared"])
@pytest.mark.parametrize("name", ["reference", "conjugate", "half-normal", "inverse-gamma"])
def test_skipping_hopeless_splits_loses_nothing(name, variance):
    y = tz.datasets.load("simulated_tar").to_numpy()[:150]
    model = tz.TAR(1, threshold=Uniform(-0.2, 2), variance=variance, prior=PRIORS[name])
    evidence, means = brute_force(model, y, None)
    posterior = model.exact(y)
    close(
        [posterior.log_evidence, posterior.marginal("threshold").mean()],
        [evidence, means[2]],
        0,
        1e-6,
    )


def test_each_regime_can_have_its_own_prior():
    priors = Conjugate([0, 0.5], [[2, 0.5], [0.5, 1]], 4, 3), Conjugate(0.2, 3, 6, 2)
    y = noise(30)
    design, low = np.column_stack([np.ones(29), y[:-1]]), y[:-1] <= 0
    want = sum(
        dense_regression(design[at], y[1:][at], prior)[0] for at, prior in zip((low, ~low), priors)
    )
    close(tz.TAR(1, threshold=0, prior=priors).exact(y).log_evidence, want)


@pytest.mark.parametrize(
    ("y", "model"),
    [(lynx(), tz.TAR(2, delay=2, threshold=3.25)), (flu(), tz.TAR(4, threshold=0.05))],
)
def test_a_weak_prior_reproduces_least_squares(y, model):
    mle, means = model.mle(y), replace(model, prior=WEAK).exact(y).summary()["mean"]
    for name, fit in mle.separate.items():
        mle.params[f"v[{name}]"] *= fit.n / (fit.n - fit.n_params + 1)  # the unbiased variance
    assert ((means - mle.params).abs() < mle.se / 4).all()


@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e6), (40, -3e3)])
def test_units_change_no_regime_probability(scale, shift):
    model = tz.TAR(2, delay=[1, 2])
    before, after = (quick(model, y, draws=1) for y in (lynx(), lynx() * scale + shift))
    close(after.regime_probabilities(), before.regime_probabilities(), 0, 1e-6)
    close(after.evidence().log_bayes_factor, before.evidence().log_bayes_factor, 0, 1e-6)


@pytest.mark.parametrize("scale", [1, 3])
def test_metropolis_passes_the_check(scale):
    fit = quick(BOOK_TAR, scale * tz.datasets.load("simulated_tar"), method="metropolis")
    assert fit.method == "metropolis"
    assert fit.check().passed
    assert list(fit.acceptance.index) == ["low", "high", "threshold"]
    assert fit.acceptance.between(0.2, 0.5).all()


@pytest.mark.parametrize(
    "model",
    [
        tz.TAR((2, 1), delay=2, threshold=3.25),
        tz.TAR(2, delay=2, threshold=Uniform(3, 3.4), prior=Reference()),
        tz.TAR(
            2,
            delay=2,
            threshold=Uniform(3, 3.4),
            prior=Conjugate(0, 100, 2, 0.1),
            variance="shared",
        ),
    ],
    ids=repr,
)
def test_metropolis_under_other_priors(model):
    assert quick(model, lynx(), method="metropolis").check().passed


def test_each_regime_has_its_roots():
    fit = quick(tz.TAR(2, delay=2, threshold=3.25, prior=WEAK), lynx())
    root = np.roots([1, *-fit.model.mle(lynx()).params[["phi[high, 1]", "phi[high, 2]"]]])[0]
    high = fit.roots().loc["high", 1]
    close([high["modulus"], high["period"]], [abs(root), 2 * np.pi / abs(np.angle(root))], 0.05)


def test_simulation_follows_the_rule():
    options = {"phi": [[0.5, 0.1], [-0.4]], "intercept": [1, -1], "v": [1, 4], "threshold": 0.3}
    y = tz.TAR((2, 1), delay=2).simulate(20_000, seed=1, **options).to_numpy()
    low = y[:-2] <= 0.3
    errors = y[2:] - np.where(low, 1 + 0.5 * y[1:-1] + 0.1 * y[:-2], -1 - 0.4 * y[1:-1])
    standard = errors / np.where(low, 1, 2)
    close([standard.mean(), standard[low].std(), standard[~low].std()], [0, 1, 1], 0, 0.03)


@pytest.mark.parametrize("variance", ["separate", "shared"])
def test_the_series_for_a_faint_prior_equals_quadrature(variance):
    posterior = tz.TAR(2, variance=variance, prior=WEAK).exact(ar_series([0.5], 1500))
    part = posterior.given(posterior.states)[0]
    series = faint_prior_evidence(part.factor, part.prior, part.prior.noise)
    faint = np.isfinite(series)
    assert 0.8 < faint.mean() < 1
    close(series[faint], part.log_evidence[faint], 0, 1e-6)
