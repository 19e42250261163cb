"""Prediction, ArviZ, comparison and display."""

import subprocess
import sys

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.diagnostic import acorr_ljungbox

import tszoo as tz
from tests.common import (
    BOOK_TAR,
    CASES,
    PRIORS,
    ar_series,
    close,
    dense_regression,
    every_prior,
    lynx,
    noise,
    quick,
)
from tszoo.comparison import _sampled_scores

PROPER = tz.priors.Independent(0, 0.3, tz.priors.InverseGamma(4, 3))
FAMILIES = [
    tz.AR(2, prior=PROPER),
    tz.AR(2, likelihood="exact", prior=PROPER),
    tz.Sinusoid(0.1, prior=PROPER),
    tz.Sinusoid(prior=PROPER),
    tz.TAR((2, 1), delay=[1, 2], prior=PROPER),
    tz.Regression(ar=1, ma=1, prior=PROPER),
]
every_family = pytest.mark.parametrize("model", FAMILIES, ids=lambda model: repr(model)[:24])
Y = pd.Series(ar_series([0.4], 80), pd.period_range("2001", periods=80, freq="M"))


def test_a_conjugate_one_step_forecast_is_student_t():
    y, prior = ar_series([0.5], 12), PRIORS["conjugate"]
    design, last = np.column_stack([np.ones(11), y[:-1]]), np.array([1, y[-1]])
    scale = np.linalg.inv(design.T @ design + np.eye(2) / 2)
    mean = scale @ (design.T @ y[1:] + 0.1 / 2)
    d = 4 + ((y[1:] - design @ mean) ** 2).sum() + ((mean - 0.1) ** 2).sum() / 2
    law = stats.t(16, last @ mean, (d / 16 * (1 + last @ scale @ last)) ** 0.5)
    paths = quick(tz.AR(1, prior=prior), y, draws=20_000).forecast(1).draws
    assert paths.dims == ("chain", "draw", "time")
    assert stats.kstest(paths.values.ravel(), law.cdf).pvalue > 0.001


def test_forecasts_with_gaps_are_close_to_rs():
    want = CASES["presidents_ar1_ml"]["values"]["forecast"]
    forecast = (
        quick(tz.AR(1, likelihood="exact"), tz.datasets.load("presidents")).forecast(8).summary()
    )
    close(forecast["mean"], want["mean"], 0.03)
    assert (
        1 < (forecast["sd"] / want["se"]).mean() < 1.1
    )  # R leaves out the parameters' uncertainty


def test_forecast_paths_are_joint():
    paths = quick(tz.AR(1), ar_series([0.9], 3000)).forecast(2).draws.values.reshape(-1, 2)
    close(np.corrcoef(paths.T)[0, 1], 0.9 / 1.81**0.5, 0.04)


def test_a_tar_asks_for_its_outside_variable_only_when_it_needs_it():
    x = np.r_[noise(198, 1), -1, 1]
    y = np.r_[0, 0, 10 * (x[:-2] > 0)] + noise(200)
    fit = quick(tz.TAR(0, delay=2), y, x)
    close(fit.forecast(2).summary()["mean"], [0, 10], 0, 0.4)
    close(fit.forecast(4, [1, -1, 5, 5]).summary()["mean"], [0, 10, 10, 0], 0, 0.4)
    with pytest.raises(ValueError, match="needs future values of x"):
        fit.forecast(3)


def test_residuals_and_ljung_box():
    y = ar_series([0.5, 0.3], 400)
    right, wrong = quick(tz.AR(2), y), quick(tz.AR(1), y)
    design = np.column_stack([np.ones(398), y[1:-1], y[:-2]])
    close(right.fitted()["mean"], design @ np.linalg.lstsq(design, y[2:])[0], 0, 0.02)
    close(right.residuals().std(), 1, 0.02)
    want = acorr_ljungbox(right.residuals(), [12], model_df=2).iloc[0]
    close(right.ljung_box()[["statistic", "p_value"]], want)
    assert wrong.ljung_box()["p_value"] < 0.01


@every_family
def test_simulated_series(model):
    fit = quick(model, Y.mask(Y.index == "2003-01"))
    for series in (fit.replicate(50), fit.prior_predictive(50)):
        assert series.shape == (80, 50)
        assert (series.isna().any(axis=1) == (Y.index == "2003-01")).all()
    close(fit.replicate(200).std().median(), Y.std(), 0.15)


def test_the_prior_predictive_has_the_priors_variance():
    series = quick(tz.AR(0, prior=PROPER), Y).prior_predictive(4000)
    close(series.stack().var(), 0.3**2 + 1, 0.05)
    with pytest.raises(ValueError, match="improper"):
        quick(tz.AR(1), Y).prior_predictive()


@every_family
@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_arviz_statistics(model):
    fit = quick(model, Y, draws=250)
    ours = fit.summary().drop("mean", errors="ignore")
    close(
        az.summary(fit.idata).loc[ours.index, ["mean", "ess_bulk", "r_hat"]],
        ours[["mean", "ess_bulk", "r_hat"]],
    )
    idata = fit.add_groups()
    close(az.loo(idata).elpd, stats.norm.logpdf(*fit.fitted().to_numpy().T).sum(), 0.1)
    assert az.psense_summary(idata)["prior"].max() > 0


@pytest.mark.parametrize("plot", ["plot_trace_dist", "plot_rank", "plot_pair", "plot_ppc_dist"])
def test_arviz_plots(plot):
    fit = quick(tz.TAR(1, variance="shared", intercept=False), Y, draws=100)
    getattr(az, plot)(fit.add_groups() if "ppc" in plot else fit.idata, backend="matplotlib")
    assert any(axes.has_data() for axes in plt.gcf().axes)
    plt.close("all")


@every_prior
def test_closed_form_scores_are_ratios_of_evidences(prior):
    y = ar_series([0.5], 40)
    table = tz.compare(
        {"one": quick(tz.AR(1, prior=prior), y), "three": quick(tz.AR(3), y)}, holdout=10
    )
    design = np.column_stack([np.ones(39), y[:-1]])
    evidence = [dense_regression(design[:n], y[1 : n + 1], prior)[0] for n in range(29, 40)]
    close(
        table.loc["one", ["elpd", "se"]],
        [evidence[-1] - evidence[0], stats.sem(np.diff(evidence)) * 10],
        1e-5,
    )


def test_arviz_scores_agree_with_the_closed_form():
    y = ar_series([0.5], 100)
    y[80] = np.nan
    fit = quick(tz.AR(1), y)
    rows = fit.bound.times[-40:]
    close(
        _sampled_scores(fit, rows, np.random.default_rng(0)),
        fit.bound.analysis.future_scores(fit.bound.times, rows),
        0,
        0.06,
    )


def test_compare_ranks_families_on_shared_rows_whatever_the_units():
    y = tz.datasets.load("simulated_tar")[:200]
    models = [tz.AR(3), tz.TAR(1), tz.Sinusoid(0.1), tz.Regression(ma=1)]
    table, scaled = (tz.compare([quick(model, each) for model in models]) for each in (y, 1000 * y))
    assert table.index[0] == "TAR(1)"
    assert table.index[-1] == "Sinusoid(frequency=0.1)"
    assert (table["rows"] == 98).all()
    close(scaled["elpd_diff"], table["elpd_diff"], 0, 0.01)
    with pytest.raises(ValueError, match="different data"):
        tz.compare(quick(tz.AR(1), y), quick(tz.AR(1), y + 1))


def test_a_users_text_stays_text():
    name = "<script>$x$</script>"
    y, x = pd.Series(noise(50), name=name), pd.DataFrame({name: noise(50, 1)})
    fit = quick(tz.Regression(), y, x)
    for shown in (
        fit,
        fit.check(),
        fit.exact,
        fit.model.mle(y, x),
        fit.forecast(1, [1]),
        tz.TAR(1).mle(y),
    ):
        assert name in str(shown)
        assert "<script>" not in shown._repr_html_()
        assert "&lt;script&gt;$x$" in shown._repr_html_()


def test_models_are_frozen_values_that_print_as_they_are_written():
    names = vars(tz.priors) | {
        name: getattr(tz, name) for name in ("AR", "TAR", "Sinusoid", "Regression")
    }
    for model in [*FAMILIES, BOOK_TAR]:
        again = eval(repr(model), names)
        assert (again, hash(again)) == (model, hash(model))
        assert "y[t]" in model._repr_html_()
        with pytest.raises(AttributeError):
            model.intercept = False


def test_a_fit_lists_its_familys_methods():
    fit = quick(tz.AR(2), lynx())
    assert "roots" in dir(fit)
    with pytest.raises(AttributeError, match="ARFit"):
        fit.regime_probabilities()


def test_everything_exact_runs_without_pymc():
    code = (
        "import sys, tszoo as tz; y = tz.datasets.load('lake_huron')\n"
        "for model in tz.AR(2), tz.TAR(1), tz.Sinusoid(), tz.Regression(ma=1):\n"
        "    model.mle(y), tz.fit(model, y, method='exact').forecast(2)\n"
        "assert not {'pymc', 'pytensor'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", tz.datasets.names())
def test_each_data_set_has_a_source_and_fits(name):
    data = tz.datasets.load(name)
    assert data.attrs["source"]
    y = data if data.ndim == 1 else data.iloc[:, 0]
    assert quick(tz.AR(1), y, draws=1).y.index.equals(data.index)
