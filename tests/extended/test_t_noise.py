"""What t noise is for, and each call under it."""

import subprocess
import sys

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import differentiate, optimize, signal, stats

import tszoo as tz
from tests.common import ar_series, close, lynx, noise, nuts, quick, sound
from tests.registry import CASES, fit_of
from tszoo.analytic.extended import gibbs
from tszoo.analytic.process import conditional_errors

MODEL = tz.AR(1, noise="t")
WILD = np.arange(5, 300, 33)  # 3%


def contaminated(seed):
    shocks = noise(300, seed)
    shocks[WILD] *= 10
    return signal.lfilter([1], [1, -0.6], shocks)


def test_with_wild_shocks_the_interval_is_narrower_and_covers_and_compare_prefers_it():
    covered = 0
    for seed in range(20):
        y = contaminated(seed)
        heavy, normal = (m.exact(y).marginal("phi[1]").interval() for m in (MODEL, tz.AR(1)))
        assert np.ptp(heavy) < np.ptp(normal)
        covered += heavy[0] < 0.6 < heavy[1]
    assert covered >= 17  # which 95% intervals fail to reach 1.6% of the time
    sound(fit := nuts(MODEL, y))
    table = tz.compare({"t": fit, "normal": quick(tz.AR(1), y)})
    assert table.index[0] == "t"
    assert 0 < table.loc["t", "mcse"] < 0.5


def test_the_outliers_are_the_wild_shocks():
    y = pd.Series(contaminated(0), pd.date_range("2020", periods=300))
    weights, shocks = (fit := quick(MODEL, y)).outliers(), (y - 0.6 * y.shift()).abs()[1:]
    assert weights.index.equals(y.index[1:])
    assert (weights[shocks > 4] < 1 / 3).all()
    assert (weights[shocks < 2] > 1 / 3).all()
    at = fit.draws
    squares = (y.iloc[5] - at["intercept"] - at["phi[1]"] * y.iloc[4]) ** 2 / at["v"]
    close(
        weights.iloc[4],
        stats.gamma((at["nu"] + 1) / 2, scale=2 / (at["nu"] + squares)).mean().mean(),
    )
    (rings,) = (line for line in tz.plots.series(fit).lines if line.get_label() == "outlier")
    close(rings.get_ydata(), y[1:][weights < 1 / 3])
    with pytest.raises(ValueError, match="noise='t'"):
        quick(tz.AR(1), y).outliers()


def test_forecasts_residuals_and_loo_use_the_t():
    y = contaminated(1)
    fit, normal = quick(tz.AR(1, noise="t", nu=3), y, draws=2000), quick(tz.AR(1), y)
    at, first = fit.draws, fit.forecast(1, seed=1).draws.values.ravel()
    shocks = (first - at["intercept"] - at["phi[1]"] * y[-1]) / np.sqrt(at["v"])
    assert stats.kstest(shocks, stats.t(3).cdf).pvalue > 1e-3 > stats.kstest(shocks, "norm").pvalue
    assert stats.kurtosis(fit.residuals()) < 2 < 10 < stats.kurtosis(normal.residuals())
    assert az.loo(fit.add_groups()).pareto_k.max() < 0.7
    assert "noise='t'" in normal.adequacy().table.loc["heavy tails", "advice"]


def test_mle_and_loglik_agree_with_scipy():
    y = contaminated(2)

    def loglik(at):
        return stats.t.logpdf(y[1:], at[3], at[0] + at[1] * y[:-1], np.sqrt(at[2])).sum()

    options = {"xatol": 1e-8, "fatol": 1e-10}
    want = optimize.minimize(
        lambda at: -loglik(at), [0, 0.5, 1, 3], method="Nelder-Mead", options=options
    )
    found = MODEL.mle(y)
    close([*found.params, found.loglik], [*want.x, -want.fun], 1e-4, 1e-5)
    curvature = differentiate.hessian(
        lambda at: -np.apply_along_axis(loglik, 0, at), want.x, initial_step=0.1
    )
    close(found.se, np.sqrt(np.linalg.inv(curvature.ddf).diagonal()), 1e-3)
    close(MODEL.loglik(y, intercept=0.1, phi=0.5, v=2, nu=4), loglik([0.1, 0.5, 2, 4]))


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "t noise" in name])
def test_estimates_are_near_the_posterior(name):
    case = CASES[name]
    table = fit_of(case).exact.summary().drop(["nu", "threshold"], errors="ignore")
    for point in (case.model.mle(case.y, case.x).params, case.model.map(case.y, case.x)["joint"]):
        assert (abs(point[table.index] - table["mean"]) < 2 * table["sd"]).all()


def test_with_normal_data_the_estimate_of_nu_is_large():
    y = np.random.default_rng(0).uniform(size=200)
    found = MODEL.mle(y)
    assert found.params["nu"] > 1000
    close(found.params[:3], tz.AR(1).mle(y).params[:3], 1e-3, 1e-4)


@pytest.mark.parametrize(
    ("model", "parameters"),
    [
        (tz.AR(1, noise="t"), {"phi": 0.0, "nu": 3}),
        (tz.Sinusoid(0.1, noise="t", nu=3), {}),
        (tz.Regression(ar=1, noise="t"), {"phi": [0.0], "nu": 3}),
        (tz.TAR(1, threshold=0, noise="t"), {"phi": [0.0, 0.0], "nu": 3}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_simulated_shocks_are_t(model, parameters):
    y = model.simulate(5000, seed=1, v=4, **parameters)
    assert stats.kstest(y, stats.t(3, 0, 2).cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    "model", [tz.AR(2, noise="t"), tz.TAR(1, noise="t"), tz.Regression(ar=1, noise="t")], ids=repr
)
def test_units_do_not_matter(model):
    y = lynx()
    first, second = (model.exact(each) for each in (y, 1e6 * y + 1e9))
    for label in first.layout.labels_of("phi", "nu"):
        a, b = first.marginal(label), second.marginal(label)
        assert abs(a.median() - b.median()) < 0.25 * a.std(), label


def test_one_absurd_value_does_not_move_a_regression():
    x = noise(100, 1)
    y = 2 * x + noise(100)
    y[40] = 999_999_999
    fit = quick(tz.Regression(noise="t"), y, x)
    close(fit.summary().loc[["intercept", "beta[x1]"], "mean"], [0, 2], 0, 0.35)
    assert fit.outliers().idxmin() == 40
    assert fit.check().passed


def test_a_forecast_across_a_gap_follows_what_was_seen():
    y = ar_series([1.1, -0.6], 200)
    y[-2] = np.nan
    for family in (lambda **given: tz.AR(2, **given), lambda **given: tz.Regression(ar=2, **given)):
        heavy, normal = (
            quick(m, y).forecast(2).summary() for m in (family(noise="t", nu=200), family())
        )
        close(heavy[["mean", "sd"]], normal[["mean", "sd"]], 0, 0.15)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tz.AR(1, noise="student"), "noise must be one of 'normal', 't'"),
        (lambda: tz.AR(1, nu=4), "needs noise='t'"),
        (lambda: tz.AR(1, noise="t", nu=0), "nu.*must be one number"),
        (lambda: tz.AR(1, noise="t", likelihood="exact"), "needs normal noise"),
        (lambda: MODEL.simulate(9, seed=1, phi=0.5), "needs a value for nu"),
        (lambda: tz.AR(1).simulate(9, seed=1, phi=0.5, nu=3), "takes no nu"),
        (
            lambda: MODEL.exact(np.repeat(noise(20), 5)),
            "of 99 rows exactly",
        ),
        (lambda: MODEL.exact(noise(50)).log_evidence, "gives no evidence"),
        (lambda: tz.fit(tz.TAR(1, noise="t"), lynx(), method="metropolis"), "normal noise"),
        (lambda: MODEL.exact(noise(1_300_000)), "over the limit"),
        (
            lambda: tz.AR(1, noise="t", nu=4, prior={"nu": pm.Gamma.dist(2, 1)}).exact(lynx()),
            "not fixed",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_wrong_conditional_fails_the_comparison_though_the_target_is_right(monkeypatch):
    def wrong(self, rng):
        nu = self.chains.nu[:, None]
        return rng.gamma(nu / 2, 2 / (nu + self.chains.squares))

    monkeypatch.setattr(gibbs.Gibbs, "draw_weights", wrong)
    with pytest.warns(tz.SamplingWarning, match="Monte Carlo errors"):
        assert not nuts(MODEL, contaminated(0)).check().audit.failures


def test_a_wrong_recursion_fails_the_audit(monkeypatch):
    right = conditional_errors.innovations
    for module in ("process.conditional_errors", "extended.rows"):
        monkeypatch.setattr(
            f"tszoo.analytic.{module}.innovations",
            lambda orders, at, u: right(orders, at | {"ma": -at["ma"]}, u),
        )
    failures = CASES["regression, arma(1, 1), t noise"].fit(draws=50).check().failures
    assert [failure.partition(" is not")[0] for failure in failures[:2]] == [
        "the process",
        "the Gibbs sampler",
    ]


def test_correct_draws_rarely_fail_against_a_gibbs_sampler():
    """With nu all but infinite the posterior is the Gaussian one, whose draws are exact."""
    failures = 0
    for seed in range(100):
        y = ar_series([0.5], 30, seed)
        posterior = tz.AR(1, noise="t", nu=1e8).exact(y)
        failures += not tz.check(quick(tz.AR(1), y, seed=seed).idata, posterior).passed
    assert failures <= 1


def test_an_exact_fit_imports_no_pymc():
    code = "import sys, tszoo as tz; y = tz.datasets.load('lynx');"
    code += "print(tz.fit(tz.AR(1, noise='t'), y, method='exact'), 'pymc' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], encoding="latin-1").endswith(
        "False\n"
    )


@pytest.mark.slow
def test_the_default_finds_a_cauchys_tails_and_its_forecast_has_them():
    fit = quick(MODEL, np.random.default_rng(0).standard_cauchy(1000), draws=5000)
    assert fit.exact.marginal("nu").median() < 1.1
    forecast = fit.forecast(20)
    table = forecast.summary()
    close(table["97.5%"].median(), stats.cauchy.ppf(0.975), 0.3)
    assert table["mean"].abs().max() < 1
    assert table["sd"].max() < table["97.5%"].min()
    assert "at 20 of the 20 steps" in str(forecast)
    assert np.isfinite(fit.fitted()["mean"]).all()
    assert np.isinf(fit.fitted()["sd"]).all()
    normal = tz.plots.residuals(fit).flat[0].lines[0].get_ydata()
    close(np.nanstd(normal), 1, 0.1)


def test_a_few_draws_with_no_variance_leave_the_sd_and_the_spectrum_finite():
    fit = quick(MODEL, np.random.default_rng(0).standard_t(3, 150), draws=2000)
    assert 0 < (fit.draws["nu"] <= 2).mean() < 0.5
    close(fit.fitted()["sd"].median(), 3**0.5, 0.3)
    assert np.isfinite(fit.spectrum()).all().all()


def test_a_law_that_reaches_below_zero_gives_no_negative_variance():
    prior = {"phi": pm.Uniform.dist(-1, 1), "v": pm.Normal.dist(1, 0.3)}
    fit = quick(tz.AR(1, intercept=False, prior=prior), noise(10))
    assert np.isfinite(fit.prior_predictive(20_000, seed=1)).all().all()


@pytest.mark.parametrize("n", [40, 300])
@pytest.mark.parametrize("step", [0.25, 3, 4])
def test_rounded_data_are_fitted_or_refused_and_v_never_collapses(n, step):
    y = np.round(np.random.default_rng(1).standard_t(5, n) / step)
    if step < 1:
        assert quick(MODEL, y).draws["v"].min() > 1
    else:
        with pytest.raises(ValueError, match="rows exactly"):
            quick(MODEL, y)
