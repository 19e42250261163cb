"""What each plot draws, against values worked out apart from it."""

from dataclasses import replace
from io import StringIO

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path
from scipy import signal, stats
from statsmodels.tsa import stattools

import tszoo as tz
from tszoo import plots

LYNX = np.log10(tz.datasets.load("lynx"))
Y = LYNX.to_numpy()
DESIGN = np.column_stack([np.ones(112), Y[1:-1], Y[:-2]])
BETA, (SSE,) = np.linalg.lstsq(DESIGN, Y[2:])[:2]
SCALE = np.linalg.inv(DESIGN.T @ DESIGN) * SSE / 109


def exact_fit(model, y=LYNX, x=None):
    return tz.fit(model, y, x, method="exact", seed=1)


@pytest.fixture(scope="module")
def ar():
    return exact_fit(tz.AR(2))


@pytest.fixture(scope="module")
def tar():
    return exact_fit(tz.TAR(2, delay=2))


@pytest.fixture(autouse=True)
def leave_no_trace():
    plt.close(plt.figure())  # the first figure resolves the backend, which is itself a setting
    before = dict(mpl.rcParams)
    yield
    plt.close("all")
    assert dict(mpl.rcParams) == before


def drawn(ax, label):
    (found,) = [line for line in ax.lines if line.get_label().startswith(label)]
    return found.get_xydata().T


def key(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def loops(x, y):
    parts = np.split(np.column_stack([x, y]), np.flatnonzero(np.isnan(x)) + 1)
    return [Path(part[:-1]) for part in parts[:-1]]


def band_at(collection, x):
    vertices = np.vstack([path.vertices for path in collection.get_paths()])
    heights = vertices[vertices[:, 0] == x, 1]
    return heights.min(), heights.max()


def test_posterior_draws_the_student_t_and_inverse_gamma_over_the_draws(ar):
    axes = plots.posterior(ar)
    assert [ax.get_title() for ax in axes] == ["intercept", "phi[1]", "phi[2]", "v"]
    truths = [stats.t(109, BETA[j], SCALE[j, j] ** 0.5) for j in range(3)]
    for ax, truth in zip(axes, [*truths, stats.invgamma(109 / 2, scale=SSE / 2)]):
        x, y = drawn(ax, "exact posterior")
        np.testing.assert_allclose(y, truth.pdf(x), rtol=1e-7)
        assert truth.cdf(x[-1]) - truth.cdf(x[0]) > 0.995
        heights, edges, _ = ax.patches[0].get_data()
        assert np.abs((heights * np.diff(edges)).cumsum() - truth.cdf(edges[1:])).max() < 0.035


def test_posterior_keeps_wrong_draws_and_the_truth_both_in_view(ar):
    idata = ar.idata.copy(deep=True)
    idata["posterior"]["intercept"] = idata["posterior"]["intercept"] + 3
    (ax,) = plots.posterior(replace(ar, idata=idata), "intercept")
    (heights, edges, _), (x, y) = ax.patches[0].get_data(), drawn(ax, "exact posterior")
    assert edges[heights.argmax()] == pytest.approx(BETA[0] + 3, abs=0.2)
    assert x[y.argmax()] == pytest.approx(BETA[0], abs=0.02)


def test_posterior_of_a_threshold_steps_at_the_data_and_a_delay_is_discrete():
    fit = exact_fit(tz.TAR(2, delay=[1, 2]))
    threshold, delay = plots.posterior(fit, ["threshold", "delay"])
    x, y = drawn(threshold, "exact posterior")
    assert np.trapezoid(y, x) == pytest.approx(1, abs=0.02)
    jumps = x[1:][np.abs(np.diff(y)) > 0.05 * y.max()]
    assert len(jumps) > 5 and np.isin(jumps, Y).all()
    share = np.mean(fit.draws["delay"] == 2)
    assert [bar.get_height() for bar in delay.patches] == pytest.approx([1 - share, share])
    np.testing.assert_allclose(drawn(delay, "exact"), [[1, 2], [1 - share, share]], atol=0.03)


def test_posterior_cuts_cauchy_tails_and_puts_a_wild_variance_on_a_log_scale():
    y = np.array([1.0, 3, 2, 5])
    _, phi, v = plots.posterior(exact_fit(tz.AR(1), y))
    heights = phi.patches[0].get_data().values
    assert 5 < np.sum(heights > 0.02 * heights.max()) < 30
    assert "off scale" in phi.texts[0].get_text()
    x, density = drawn(v, "exact")
    truth = stats.invgamma(0.5, scale=np.polyfit(y[:-1], y[1:], 1, full=True)[1][0] / 2)
    assert v.get_xscale() == "log"
    np.testing.assert_allclose(density, truth.pdf(x) * x * np.log(10), rtol=1e-7)


def test_posterior_gives_each_of_many_parameters_a_panel():
    axes = plots.posterior(exact_fit(tz.AR(25)))
    assert len(axes) == len(axes[0].figure.axes) == 27
    assert axes[25].get_title() == "phi[25]"


def test_without_an_exact_posterior_the_draws_are_shown_alone():
    class Redeclared(tz.AR):
        def declare(self, y, x):
            return super().declare(y, x)

    fit = tz.Fit(Redeclared(3).bind(LYNX), exact_fit(tz.AR(3)).idata, "nuts")
    axes = plots.posterior(fit)
    assert all(ax.patches and not ax.lines for ax in axes)
    assert "no exact posterior" in axes[0].figure.legends[0].get_texts()[0].get_text()
    x, y = plots.density(fit).lines[0].get_xydata().T
    assert np.trapezoid(x * y, x) == pytest.approx(fit.draws["v"].mean(), rel=0.02)
    ax = plots.joint(fit, probs=[0.5])
    points = np.column_stack([fit.draws["phi[1]"], fit.draws["phi[2]"]])
    (loop,) = loops(*drawn(ax, "50%"))
    assert loop.contains_points(points).mean() == pytest.approx(0.5, abs=0.02)
    assert "stationary inside" not in key(ax)  # at order 3 the triangle is not the region


def test_joint_contours_are_the_f_ellipses_inside_the_triangle(ar):
    ax = plots.joint(ar)
    for loop, prob in zip(loops(*drawn(ax, "50% and 95%")), [0.5, 0.95], strict=True):
        offset = loop.vertices - BETA[1:]
        squares = np.sum(offset @ np.linalg.inv(SCALE[1:, 1:]) * offset, axis=1)
        np.testing.assert_allclose(squares / 2, stats.f(2, 109).ppf(prob), rtol=1e-7)
    assert set(zip(*drawn(ax, "stationary"))) == {(-2, -1), (0, 1), (2, -1)}
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("phi[1]", "phi[2]")
    assert np.ptp(plots.joint(ar, zoom=True).get_xlim()) < 1 < 4 < np.ptp(ax.get_xlim())


def test_joint_contours_of_a_mixture_hold_their_share_of_fresh_draws(tar):
    pair = "intercept[high]", "phi[high, 2]"
    ax = plots.joint(tar.exact, *pair, probs=[0.8])
    points = np.column_stack([tar.draws[label] for label in pair])
    inside = sum(loop.contains_points(points) for loop in loops(*drawn(ax, "80%"))) % 2
    assert inside.mean() == pytest.approx(0.8, abs=0.025)


def test_several_priors_are_told_apart_without_colour():
    priors = {"_flat": None, "firm": tz.priors.Conjugate(0, 10, 40, 4)}
    found = {text: tz.Sinusoid(0.1, prior=prior).exact(LYNX) for text, prior in priors.items()}
    contours, curves = plots.joint(found), plots.density(found)
    assert (contours.get_xlabel(), contours.get_ylabel()) == ("a[1]", "b[1]")
    assert key(curves) == ["_flat", "firm"]
    for ax in (contours, curves):
        assert len({line.get_linestyle() for line in ax.lines}) == 2
    x, y = drawn(curves, "firm")
    posterior = found["firm"].as_prior()
    np.testing.assert_allclose(y, stats.invgamma(77, scale=posterior.d0 / 2).pdf(x), rtol=1e-7)
    assert key(plots.density(list(found.values()))) == ["Reference()", repr(priors["firm"])]


def test_series_shows_predictions_and_the_forecast_at_their_times(ar):
    forecast = ar.forecast(5)
    ax = plots.series(ar, forecast, last=30)
    np.testing.assert_array_equal(drawn(ax, "observed"), [np.arange(1905, 1935), Y[-30:]])
    np.testing.assert_allclose(drawn(ax, "one step")[1], DESIGN[-30:] @ BETA, atol=0.01)
    paths = forecast.draws.values.reshape(-1, 5)
    np.testing.assert_allclose(drawn(ax, "forecast"), [np.arange(1935, 1940), np.median(paths, 0)])
    outer = band_at(ax.collections[-1], 1939)
    np.testing.assert_allclose(outer, np.quantile(paths[:, -1], [0.025, 0.975]))
    assert np.ptp(band_at(ax.collections[0], 1920)) == pytest.approx(3.92 * 0.233, rel=0.03)
    with pytest.raises(ValueError, match="does not start where"):
        plots.series(exact_fit(tz.AR(2), LYNX[:50]), forecast)


def days(*stamps):
    return mpl.dates.date2num(np.array(stamps, dtype="datetime64[s]"))


@pytest.mark.parametrize(
    ("index", "label", "ends"),
    [
        (pd.Index(np.arange(60) * 5, name="t"), "t", [0, 300]),
        (pd.date_range("2020-01-01", periods=60), "time", days("2020-01-01", "2020-03-01")),
        (
            pd.date_range("2020-01-01", periods=60, freq="h", tz="Asia/Tokyo"),
            "time (Asia/Tokyo)",
            days("2019-12-31T15", "2020-01-03T03"),
        ),
        (pd.period_range("1600Q1", periods=60, freq="Q"), "time", days("1600-01", "1615-01")),
        (pd.timedelta_range(0, periods=60, freq="15min"), "time (hours)", [0, 15]),
    ],
    ids=["integer", "datetime", "zoned", "period", "timedelta"],
)
def test_time_axes_place_every_kind_of_index_and_leave_gaps_open(index, label, ends):
    y = pd.Series(Y[:60], index).drop(index[[20, 22]])
    fit = exact_fit(tz.AR(1), y)
    ax = plots.series(fit, 1)
    x, values = drawn(ax, "observed")
    np.testing.assert_allclose([x[0], *drawn(ax, "forecast")[0]], ends, rtol=1e-12)
    assert np.flatnonzero(np.isnan(values)).tolist() == [20, 22]
    assert np.flatnonzero(ax.lines[0].get_markevery()).tolist() == [21]
    assert np.flatnonzero(np.isnan(drawn(ax, "one step")[1])).tolist() == [0, 20, 21, 22, 23]
    ax.figure.canvas.draw()
    others = plots.residuals(fit)[0], plots.components(fit)[-1]
    for other in (*others, plots.regimes(exact_fit(tz.TAR(1, threshold=3), y))):
        assert other.get_xlabel() == ax.get_xlabel() == label
        np.testing.assert_allclose(other.lines[0].get_xydata()[:, 0], x, rtol=1e-12)


def test_zoned_ticks_read_local_time():
    index = pd.date_range("2020-01-01 09:00", periods=30, freq="5min", tz="Asia/Tokyo")
    ax = plots.series(exact_fit(tz.AR(1), pd.Series(Y[:30], index)))
    assert "10:00" in [text.get_text() for text in ax.get_xticklabels()]


def test_a_long_band_is_thinned_without_losing_its_extremes():
    y = tz.AR(1).simulate(20_000, phi=0.9, seed=1)
    fit = exact_fit(tz.AR(1), y)
    (path,) = plots.series(fit).collections[0].get_paths()
    fitted = fit.fitted()
    assert len(path) < 5000
    assert path.vertices[:, 1].max() == pytest.approx((fitted["mean"] + 1.959964 * fitted.sd).max())


def test_residuals_match_least_squares(ar):
    over_time, by_mean, lagged, normal = plots.residuals(ar)
    errors = (Y[2:] - DESIGN @ BETA) / np.sqrt(SSE / 109)
    np.testing.assert_allclose(over_time.lines[0].get_ydata()[2:], errors, rtol=0.06, atol=0.02)
    np.testing.assert_allclose(by_mean.lines[0].get_xdata(), DESIGN @ BETA, atol=0.01)
    np.testing.assert_allclose(normal.lines[0].get_ydata(), np.sort(errors), rtol=0.06, atol=0.02)
    np.testing.assert_allclose(drawn(lagged, "sample")[1], stattools.acf(errors)[1:21], atol=0.01)
    assert f"p = {ar.ljung_box()['p_value']:.2g}" in lagged.get_title()


def test_acf_sets_the_sample_against_the_model_or_white_noise():
    y = tz.AR(1).simulate(2000, phi=-0.7, seed=1)
    plain, partial = plots.acf(exact_fit(tz.AR(1), y), 6)
    np.testing.assert_allclose(drawn(plain, "sample")[1], stattools.acf(y, nlags=6)[1:])
    np.testing.assert_allclose(drawn(partial, "sample")[1], stattools.pacf(y, 6, "ywm")[1:])
    phi = stattools.acf(y)[1]
    np.testing.assert_allclose(drawn(plain, "model")[1], phi ** np.arange(1, 7), atol=0.02)
    np.testing.assert_allclose(drawn(partial, "model")[1], [phi, 0, 0, 0, 0, 0], atol=0.02)
    assert plots.acf(y)[0].patches[0].get_height() == pytest.approx(3.92 / 2000**0.5, rel=1e-3)


def test_roots_solve_each_regimes_polynomial_with_lags_left_out():
    fit = exact_fit(tz.TAR(([1, 3], 1), delay=2, threshold=3.25))
    ax, first = plots.roots(fit), {label: values[0] for label, values in fit.draws.items()}
    x, y = drawn(ax, "low")[:, :3]
    truth = np.roots([1, -first["phi[low, 1]"], 0, -first["phi[low, 3]"]])
    np.testing.assert_allclose(np.sort_complex(x + 1j * y), np.sort_complex(truth))
    np.testing.assert_allclose(drawn(ax, "high")[:, 0], [first["phi[high, 1]"], 0])


def test_spectrum_is_on_the_periodograms_scale(ar):
    ax = plots.spectrum(ar)
    f, median = drawn(ax, "model")
    response = signal.freqz(1, [1, *-BETA[1:]], f, fs=1)[1]
    np.testing.assert_allclose(median, SSE / 109 * np.abs(response) ** 2, rtol=0.1)
    truth = signal.periodogram(Y, return_onesided=False)[1][1:58]
    np.testing.assert_allclose(drawn(ax, "periodogram")[1], truth)


def test_a_regressions_periodogram_is_of_its_errors():
    t = np.arange(114.0)
    fit = exact_fit(tz.Regression(ar=1), Y + 5 * t, t)
    truth = signal.periodogram(Y, return_onesided=False, detrend="linear")[1][1:58]
    raw = drawn(plots.spectrum(fit), "periodogram")[1]
    assert raw.sum() == pytest.approx(truth.sum(), rel=0.05)


def test_components_sum_to_the_series_and_name_their_period():
    data, *parts = plots.components(exact_fit(tz.AR(4)))
    total = sum(ax.lines[0].get_ydata() for ax in parts) + Y.mean()
    np.testing.assert_allclose(total[3:], Y[3:])
    np.testing.assert_array_equal(data.lines[0].get_ydata(), Y)
    root = max(np.roots([1, *-tz.AR(4).mle(Y).params.iloc[1:5]]), key=abs)
    period = float(parts[0].get_title().split()[1].rstrip(","))
    assert period == pytest.approx(2 * np.pi / abs(np.angle(root)), abs=0.15)


def test_orders_shows_probabilities_and_criteria():
    table = tz.select_order(LYNX, 8)
    chances, criteria = plots.orders(table)
    assert [bar.get_height() for bar in chances.patches] == table["probability"].tolist()
    np.testing.assert_allclose(drawn(criteria, "BIC")[1], table.bic - table.bic.min())
    assert key(criteria) == [f"AIC, least at {np.argmin(table.aic)}", "BIC, least at 2"]


def test_frequency_shows_both_modes_and_resolves_the_heavier():
    t = np.arange(1, 201)
    y = np.cos(0.2 * np.pi * t) + np.cos(0.6 * np.pi * t) + 0.001 * np.cos(t**2)
    overall, close = plots.frequency(tz.Sinusoid(ar=0).exact(y))
    f, mass = drawn(overall, "mode")
    np.testing.assert_allclose([np.sort(f)], [[0.1, 0.3]], atol=2e-4)
    np.testing.assert_allclose(mass, 0.5, atol=0.05)
    x, density = close.lines[0].get_xydata().T
    assert np.trapezoid(density, x) == pytest.approx(mass[0], abs=0.005)


def test_regimes_are_marked_by_the_lagged_value_not_the_current_one(tar):
    ax = plots.regimes(exact_fit(tz.TAR(2, delay=2, threshold=3.25)))
    high = LYNX[LYNX.shift(2) > 3.25]
    np.testing.assert_array_equal(drawn(ax, "high"), [high.index, high])
    assert drawn(ax, "low").shape == (2, 75)
    assert drawn(ax, "threshold")[1, 0] == 3.25
    chance = (Y[:-2, None] > tar.draws["threshold"]).mean(axis=1)
    years = drawn(plots.regimes(tar), "high")[0].astype(int)
    assert chance[years - 1823].min() > 0.88 and len(years) >= np.sum(chance > 0.92)


def test_lag_scatter_draws_each_regimes_regression():
    y = tz.datasets.load("simulated_tar").to_numpy()
    ax = plots.lag_scatter(exact_fit(tz.TAR(1, threshold=1.5, prior=tz.priors.Reference()), y))
    lines = [line for line in ax.lines if len(line.get_xdata()) == 30]
    for line, mine in zip(lines, [y[:-1] <= 1.5, y[:-1] > 1.5], strict=True):
        x, found = line.get_xydata().T
        truth = np.polyval(np.polyfit(y[:-1][mine], y[1:][mine], 1), x)
        np.testing.assert_allclose(found, truth, atol=0.02)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("y[t-1]", "y[t]")


def test_threshold_gives_each_delay_its_probability_as_area():
    sunspots = 2 * (np.sqrt(1 + tz.datasets.load("sunspots")) - 1)
    fit = exact_fit(tz.TAR(11, delay=[2, 3]), sunspots)
    curves, bars = plots.threshold(fit)
    for delay, bar in zip([2, 3], bars.patches, strict=True):
        x, y = drawn(curves, f"delay {delay}")
        mine = fit.draws["delay"] == delay
        assert np.trapezoid(y, x) == pytest.approx(bar.get_height(), abs=0.005)
        assert bar.get_height() == pytest.approx(mine.mean(), abs=0.03)
        centre = np.trapezoid(x * y, x) / np.trapezoid(y, x)
        assert centre == pytest.approx(fit.draws["threshold"][mine].mean(), abs=0.1)
    (two,) = plots.threshold(tz.TAR(1, regimes=3).exact(LYNX))
    assert key(two) == ["threshold[1]", "threshold[2]"]


def test_users_text_is_shown_literally():
    text = r"$\nope{ <b>& $"
    y, x = LYNX.rename(text), pd.DataFrame({text: np.cos(Y)}, LYNX.index)
    y.index = y.index.rename(text)
    regression, tar = exact_fit(tz.Regression(), y, x), exact_fit(tz.TAR(1), y)
    for ax in [
        plots.posterior(regression)[1],
        plots.series(regression),
        plots.density({text: regression, "other": regression}),
        plots.joint(regression),
        plots.lag_scatter(tar),
        plots.threshold(tar)[0],
    ]:
        with mpl.rc_context({"svg.fonttype": "none"}):
            ax.figure.savefig(svg := StringIO(), format="svg")
        assert r"$\nope{ &lt;b&gt;&amp; $" in svg.getvalue()


def test_given_axes_are_used_and_no_figure_is_made(ar, tar):
    wave = tz.Sinusoid().exact(LYNX)
    figure, before = plt.figure(), plt.get_fignums()
    for plot, source in [
        *[(plot, ar) for plot in (plots.joint, plots.density, plots.series, plots.spectrum)],
        *[(plot, tar) for plot in (plots.roots, plots.regimes, plots.lag_scatter)],
    ]:
        ax = figure.add_subplot()
        assert plot(source, ax=ax) is ax and ax.has_data()
    for plot, source in [
        *[(plot, ar) for plot in (plots.posterior, plots.residuals, plots.acf, plots.components)],
        (plots.orders, tz.select_order(LYNX, 3)),
        (plots.frequency, wave),
        (plots.threshold, tar),
    ]:
        axes = figure.subplots(2, 2)
        assert plot(source, axes=axes)[0] is axes[0, 0] and axes[0, 0].has_data()
    assert plt.get_fignums() == before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ar, tar: plots.regimes(ar), r"is for a TAR, got AR\(2\)"),
        (lambda ar, tar: plots.lag_scatter(ar), "is for a TAR"),
        (lambda ar, tar: plots.threshold(ar.exact), "is for a TAR"),
        (lambda ar, tar: plots.threshold(exact_fit(tz.TAR(1, threshold=3))), "is unknown"),
        (lambda ar, tar: plots.spectrum(tar), "is for an AR"),
        (lambda ar, tar: plots.components(tar), "is for an AR"),
        (lambda ar, tar: plots.frequency(ar), "unknown frequency"),
        (lambda ar, tar: plots.roots(exact_fit(tz.Sinusoid(0.1))), "autoregressive terms"),
        (lambda ar, tar: plots.posterior(ar.idata), "needs the result of tz.fit, got DataTree"),
        (lambda ar, tar: plots.posterior(ar, "sigma"), "no parameter 'sigma'"),
        (lambda ar, tar: plots.posterior(ar, axes=[None]), "needs 4 matplotlib axes"),
        (lambda ar, tar: plots.density([]), "needs the result of tz.fit or model.exact"),
        (lambda ar, tar: plots.density(tar), r"no parameter 'v'.*v\[low\]"),
        (lambda ar, tar: plots.joint(ar, "v", "v"), "two different"),
        (lambda ar, tar: plots.orders(ar), "tz.select_order"),
        (lambda ar, tar: plots.lag_scatter(tar, 3), r"\[1, 2\], got 3"),
    ],
)
def test_the_wrong_input_is_refused_before_a_figure_opens(ar, tar, call, message):
    with pytest.raises(ValueError, match=message):
        call(ar, tar)
    assert not plt.get_fignums()
