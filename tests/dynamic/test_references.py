"""The filter, the smoother and the estimates against published values, statsmodels and algebra."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import linalg, stats

import tszoo as tz
from tests.common import ar_series, close, lynx, noise, quick
from tests.dynamic.reference import dense, discounted, waves, with_lags
from tszoo.analytic.data.layout import subset
from tszoo.models.declared import Declaration
from tszoo.prediction import pointwise
from tszoo.trees import to_tree

NILE, AIRLINE = tz.datasets.load("nile"), np.log(tz.datasets.load("airline"))
T = 40
X = pd.DataFrame({"price": 3 + noise(T, 1), "law": np.arange(T) >= 25}).astype(float)
Y = np.cumsum(noise(T, 2)) + 2 * np.cos(np.pi * np.arange(T) / 2) + X["price"].to_numpy()
GAPS = {"none": [], "early": [1, 2, 5, 6], "late": [20, 21, 22, 23, 30, 39]}
LINEAR, (SEASON_F, SEASON_G) = np.array([[1.0, 1], [0, 1]]), waves(4, [1, 2])
OWN = np.array([[0.5, 0.3, 0], [-0.2, 0.9, 0.1], [0, 0.4, -0.7]])

# A model, its x, its parameters; and its F, G, W and number of stationary states, stated again.
SYSTEMS = {
    "level": (tz.DLM(), None, {"w": [0.6]}, [1], np.eye(1), [0.6], 0),
    "trend and season": (
        tz.DLM("linear", period=4), None, {"w": [0.6, 0.02, 0.1]},
        np.r_[1, 0, SEASON_F], linalg.block_diag(LINEAR, SEASON_G), [0.6, 0.02, 0.1, 0.1, 0.1], 0,
    ),
    "damped, smooth": (
        tz.DLM("damped", static="level"), None, {"w": [0.3], "damping": 0.8},
        [1, 0], LINEAR * [1, 0.8], [0, 0.3], 0,
    ),
    "two periods": (
        tz.DLM(period=[4, 7.5], harmonics=[1, [1, 3]]), None, {"w": [0.6, 0.1, 0.2]},
        [1, 1, 0, 1, 0, 1, 0], linalg.block_diag(1, waves(4, [1])[1], waves(7.5, [1, 3])[1]),
        [0.6, 0.1, 0.1, 0.2, 0.2, 0.2, 0.2], 0,
    ),
    "dynamic": (
        tz.DLM(dynamic=["price", "law"]), X, {"w": [0.6, 0.05, 0.2]},
        np.column_stack([np.ones(T), X]), np.eye(3), [0.6, 0.05, 0.2], 0,
    ),
    "ar": (
        tz.DLM(ar=3), None, {"w": [0.1, 0.9], "phi": [0.5, -0.6, 0.2]},
        [1, 1, 0, 0], linalg.block_diag(1, linalg.companion([1, -0.5, 0.6, -0.2])),
        [0.1, 0.9, 0, 0], 3,
    ),
    "own": (
        tz.DLM(None, F=[1, 0.5, -1], G=OWN, static="own 2"), None, {"w": [0.4, 0.7]},
        [1, 0.5, -1], OWN, [0.4, 0, 0.7], 0,
    ),
}  # fmt: skip
every_system = pytest.mark.parametrize("name", SYSTEMS)
every_gap = pytest.mark.parametrize("gaps", GAPS.values(), ids=list(GAPS))


def at(model, y, x=None, draws=16, **values):
    """A fit whose draws all have these values."""
    bound = model.bind(y, x)
    chains = {name: np.broadcast_to(v, (1, draws, *np.shape(v))) for name, v in values.items()}
    tree = to_tree(bound.analysis.prior.layout, chains, {}, "exact")
    return tz.fits.fit_class(bound)(bound, tree, "exact")


def log_likelihoods(fit):
    """By the process, the analysis and the declaration."""
    point, bound = subset(fit.parameters, np.s_[:1]), fit.bound
    return np.r_[
        pointwise(bound, point, bound.times).sum(),
        bound.analysis.log_likelihood(fit.layout.pack(point)),
        Declaration(bound.build(literal=True)).log_densities(point)[1],
    ]


def test_the_niles_estimates_are_durbin_and_koopmans():
    estimate = tz.DLM().mle(NILE)
    close(estimate.params, [15099, 1469.1], 0, 0.6)
    close(estimate.loglik - np.log(2 * np.pi) / 2, -633.46, 0, 0.01)  # they count the first 2π


@every_system
@every_gap
def test_likelihoods_and_smoothed_states_are_a_dense_normals(name, gaps):
    model, x, values, F, G, W, stationary = SYSTEMS[name]
    y = np.where(np.isin(np.arange(T), gaps), np.nan, Y)
    fit, expected = at(model, y, x, v=0.5, **values), dense(y, F, G, W, 0.5, stationary)
    given = y.copy()
    given[fit.bound.times] = np.nan
    close(
        log_likelihoods(fit),
        expected.loglik - dense(given, F, G, W, 0.5, stationary).loglik,
        0,
        1e-6,
    )

    sees = linalg.block_diag(*np.broadcast_to(F, (T, len(G))))
    found = fit.components().xs("noise", axis=1, level="component")
    close(found["mean"], y - sees @ expected.mean.ravel(), 0, 1e-6)
    close(found["sd"], 0 * y + np.diag(sees @ expected.covariance @ sees.T) ** 0.5, 1e-6)
    first = fit.states()["smoothed"].xs(
        fit.state_draws(1)["state"].values[0], axis=1, level="state"
    )
    law = stats.norm(expected.mean[:, 0], np.diag(expected.covariance)[:: len(G)] ** 0.5)
    close(
        law.cdf(first[["mean", "2.5%", "97.5%"]].T).T, np.tile([0.5, 0.025, 0.975], (T, 1)), 0, 1e-4
    )


@every_system
def test_backward_sampling_has_the_dense_normals_joint_distribution(name):
    model, x, values, F, G, W, stationary = SYSTEMS[name]
    y = np.where(np.isin(np.arange(T), GAPS["late"]), np.nan, Y)
    expected, n = dense(y, F, G, W, 0.5, stationary), 4000
    drawn = at(model, y, x, v=0.5, **values).state_draws(n, seed=1).values.reshape(n, -1)
    sizes, axes = np.linalg.eigh(expected.covariance)
    z = (drawn - expected.mean.ravel()) @ axes
    close(z[:, sizes < 1e-9], 0, 0, 1e-3)
    z = z[:, sizes > 1e-9] / sizes[sizes > 1e-9] ** 0.5
    close(z.mean(axis=0), 0, 0, 4.5 / n**0.5)
    close(z.T @ z / n, np.eye(z.shape[1]), 0, 6 / n**0.5)


@pytest.mark.parametrize("gaps", [[], [3, 4, 15, 60, 61, 62, 100, 143]])
def test_a_trend_a_season_and_a_regressor_are_statsmodels(gaps):
    y, x = AIRLINE.mask(np.isin(np.arange(144), gaps)), noise(156, 3)
    theirs = sm.tsa.UnobservedComponents(
        y.to_numpy(), "lltrend", freq_seasonal=[{"period": 12, "harmonics": 4}], exog=x[:144],
        use_exact_diffuse=True,
    )  # fmt: skip
    model, values = tz.DLM("linear", period=12, harmonics=4), [4e-4, 3e-4, 1e-6, 5e-6, 0.01]
    fit = at(model, y, x[:144], 8000, v=values[0], w=values[1:4], beta=values[4:])
    smoothed, states = theirs.smooth(values), fit.states()
    close(log_likelihoods(fit), smoothed.llf_obs[fit.bound.times].sum(), 0, 1e-5)
    for name, own in (
        ("level", smoothed.level),
        ("slope", smoothed.trend),
        ("season", smoothed.freq_seasonal[0]),
    ):
        close(states["smoothed", "mean", name], own["smoothed"], 0, 1e-6)
        close(states["filtered", "mean", name][20:], own["filtered"][20:], 0, 1e-6)
    close(states["smoothed", "sd", "level"][20:], smoothed.level["smoothed_cov"][20:] ** 0.5, 1e-5)
    close(states["filtered", "sd", "level"][20:], smoothed.level["filtered_cov"][20:] ** 0.5, 1e-5)
    assert states["filtered", "mean", "level"][:9].isna().all()

    ahead, ours = (
        smoothed.get_forecast(12, exog=x[144:]),
        fit.forecast(12, x[144:], seed=1).summary(),
    )
    close((ours["mean"] - ahead.predicted_mean) / ahead.se_mean, 0, 0, 4 / 8000**0.5)
    close(ours["sd"], ahead.se_mean, 4 / 16000**0.5)

    best, estimate = (
        theirs.fit(values, method="nm", maxiter=3000, disp=False),
        model.mle(y, x[:144]),
    )
    assert theirs.loglike(estimate.params.to_numpy()) > best.llf - 1e-5
    close(estimate.params, best.params, 0.05, 1e-7)


def test_a_long_series_has_statsmodels_likelihood_once_the_filter_settles():
    y = tz.DLM("linear").simulate(20_000, seed=1, w=[0.1, 1e-3]).to_numpy().copy()
    y[[5000, 5001, 12_000]] = np.nan
    theirs = sm.tsa.UnobservedComponents(y, "lltrend", use_exact_diffuse=True)
    theirs.ssm.tolerance = 0
    found = log_likelihoods(at(tz.DLM("linear"), y, v=1.0, w=[0.1, 1e-3]))
    close(found, theirs.loglikeobs([1, 0.1, 1e-3])[2:].sum(), 0, 1e-5)


@pytest.mark.parametrize("kept", [1.0, 0.9])
@pytest.mark.parametrize(
    ("discount", "blocks"),
    [
        (0.85, [(np.s_[:], 0.85)]),
        ({"season": 0.97, "trend": 0.8}, [(np.s_[:2], 0.8), (np.s_[2:], 0.97)]),
    ],
    ids=["whole", "by part"],
)
def test_discounts_follow_west_and_harrisons_recursions(discount, blocks, kept):
    model = tz.DLM("linear", period=4, discount=discount, variance_discount=kept)
    law = discounted(
        Y, np.r_[1, 0, SEASON_F], linalg.block_diag(LINEAR, SEASON_G), blocks, 0.7, kept
    )
    fit = at(model, Y, v=0.7)
    close(log_likelihoods(fit), law.logpdf(Y[5:]).sum(), 0, 1e-5)
    close(fit.fitted()[["mean", "sd"]].T, [law.mean(), law.std()], 1e-6, 1e-6)


def test_a_discount_does_not_compound_through_a_gap():
    """West and Harrison hold W as it was, so the level's variance rises in a straight line."""
    sd = at(tz.DLM(discount=0.8), NILE.mask(NILE.index.isin(range(1900, 1930))), v=1.0).states()
    variance = sd["filtered", "sd", "level"].loc[1899:1929].to_numpy() ** 2
    close(variance, variance[0] * (1 + 0.25 * np.arange(31)))


@pytest.mark.parametrize("kept", [1.0, 0.95])
def test_a_tvar_follows_those_recursions(kept):
    y = lynx().to_numpy()
    law = discounted(y, with_lags(3), np.eye(4), [(np.s_[:], 0.96)], 0.05, kept)
    fit = at(tz.TVAR(3), y, v=0.05, discount=0.96, variance_discount=min(kept, 1 - 1e-12))
    fit = fit if kept < 1 else at(tz.TVAR(3, variance_discount=1), y, v=0.05, discount=0.96)
    close(log_likelihoods(fit), law.logpdf(y[7:]).sum(), 0, 1e-5)


def test_a_tvars_start_is_diffuse_however_the_series_grows_later():
    y = np.exp(np.cumsum(0.3 + 0.1 * noise(70, 1)))
    fit = at(tz.TVAR(2, discount=1, variance_discount=0.8), y, v=0.05)
    assert fit.bound.times[0] == 5
    assert np.ptp(log_likelihoods(fit)) < 1e-4
    law = discounted(y[:15], with_lags(2), np.eye(3), [], 0.05, 0.8)
    close(fit.fitted()["mean"][:10], law.mean(), 1e-6)


def test_a_lower_order_among_the_candidates_is_that_orders_model_of_the_same_rows():
    y = lynx().to_numpy()
    model = tz.TVAR([2, 4], discount=1, variance_discount=1)
    law = discounted(y[2:], with_lags(2), np.eye(3), [], 0.05)
    close(log_likelihoods(at(model, y, v=0.05, order=2)), law.logpdf(y[7:])[2:].sum(), 0, 1e-5)


def test_a_drifting_variance_is_smoothed_as_its_draws_are():
    y = ar_series([0.5], 200) * np.repeat([1, 4], 100)
    fit = at(tz.TVAR(1, discount=0.98, variance_discount=0.95), y, v=1.0)
    drawn, found = fit.state_draws(4000, seed=1)[:, 3:], fit.states()["smoothed"][3:]
    # The bands are those of a log-normal whose inverse has the precision's mean and variance.
    mean, sd = found["mean", "variance"], found["sd", "variance"]
    precision = 1 / drawn.sel(state="variance")
    errors = (precision.mean("draw").values - (1 + (sd / mean) ** 2) / mean) / precision.std(
        "draw"
    ).values
    close(errors, 0, 0, 4 / 4000**0.5)
    close(precision.std("draw") / precision.mean("draw"), sd / mean, 0.15)
    close(drawn.std("draw")[:, :2], found["sd"].iloc[:, :2], 0.15)
    assert found["97.5%", "variance"].iloc[40] < 2 < 9 < found["2.5%", "variance"].iloc[160]


def same_marginals(posterior, closed, labels):
    for label in labels:
        levels = closed.marginal(label).cdf(posterior.marginal(label).ppf([0.05, 0.5, 0.95]))
        close(levels, [0.05, 0.5, 0.95], 0, 2 / posterior.effective(label).min() ** 0.5)


def same_states(found, closed):
    """At every time, to the error that 256 draws of the parameters leave."""
    for state, label in closed.items():
        close((found["mean", state] - label.mean()) / label.std(), 0, 0, 0.1)
        close(found["sd", state], label.std(), 0.05)


def test_discounts_of_one_give_the_static_regression():
    fit = quick(tz.DLM("linear", dynamic="price", discount=1), Y, X)
    closed = tz.Regression(trend="linear").exact(Y, X)
    same_marginals(fit.exact, closed, ["v", "beta[law]"])
    states = {"slope": closed.marginal("trend"), "beta[price]": closed.marginal("beta[price]")}
    same_states(fit.states()["smoothed"], states)


def test_discounts_of_one_give_the_static_ar():
    fit, static = (
        quick(tz.TVAR(2, discount=1, variance_discount=1), lynx()),
        quick(tz.AR(2), lynx()),
    )
    same_marginals(fit.exact, static.exact, ["v"])
    states = {label: static.exact.marginal(label) for label in ["intercept", "phi[1]", "phi[2]"]}
    same_states(fit.states()["smoothed"], states)
    close(fit.roots()["period"], static.roots()["period"].item(), 0.02)
    for y in lynx(), lynx().mask(lynx().index == 1933):
        ours, theirs = (
            quick(each.model, y).forecast(8).draws.values.reshape(-1, 8) for each in (fit, static)
        )
        assert stats.ks_2samp(ours, theirs).pvalue.min() > 1e-4


def test_a_tvars_cycle_is_the_static_ars_when_nothing_drifts():
    y = ar_series([2.1, -1.62, 0.405], 3000) + 5  # roots 0.5, and 0.9 at an angle
    fit = quick(tz.TVAR(3, discount=1, variance_discount=1), y)
    ours, theirs = fit.components()["mean"], quick(tz.AR(3), y).components()["mean"]
    close(ours.sum(axis=1)[2:], y[2:])
    close(ours["cycle 1"][2:], theirs["root 1"][-2998:], 0, 0.05 * y.std())


@pytest.mark.parametrize("model", [tz.DLM("linear", period=12), tz.TVAR(2)], ids=repr)
def test_units_and_a_high_level_change_nothing(model):
    plain, other = model.mle(AIRLINE), model.mle(1e-9 * AIRLINE + 1e-3)
    close(other.loglik + other.n * np.log(1e-9), plain.loglik, 0, 1e-3)
    close(other.params["v"], 1e-18 * plain.params["v"], 1e-2, 0)


def test_a_yearly_season_in_daily_data_survives_its_start():
    """Its waves can hardly be told apart in the first weeks, which defeats a plain filter."""
    t, model = np.arange(800), tz.DLM(period=365.25, static="season")
    y = np.cos(2 * np.pi * t / 365.25) + noise(800, 1)
    fit = at(replace(model, discount=1, static=()), y, v=1.0)
    angles = 2 * np.pi * np.outer(t, range(1, 7)) / 365.25
    design = np.column_stack([np.ones(800), np.cos(angles), np.sin(angles)])
    close(y - fit.components()["mean", "noise"], design @ np.linalg.lstsq(design, y)[0], 0, 1e-5)
    assert np.ptp(log_likelihoods(at(model, y, v=1.0, w=[0.01]))) < 1e-4


@pytest.mark.parametrize("kept", [None, 0.9, "unknown"])
@pytest.mark.parametrize("columns", [0, 2, 9])
@pytest.mark.parametrize("lags", [False, True])
def test_paths_from_one_shared_run_are_those_of_a_run_for_each_draw(lags, columns, kept):
    y = np.where(np.isin(np.arange(T), [9, 30] if lags else [9, 38, 39]), np.nan, Y)
    x = None if lags or not columns else noise((T + 3) * columns, 4).reshape(-1, columns)
    options = {"discount": 0.95, "variance_discount": kept}
    model = tz.TVAR(2, **options) if lags else tz.DLM("linear", **options)
    process = model.bind(y, None if x is None else x[:T]).process
    parameters = {"v": np.linspace(0.5, 2, 11), "variance_discount": np.linspace(0.8, 0.99, 11)}
    parameters |= {} if x is None else {"beta": noise(11 * columns, 5).reshape(11, -1)}
    shocks = noise(33, 6).reshape(11, 3)
    apart = process.paths(parameters, np.tile(y, (11, 1)), x, shocks)
    close(process.paths(parameters, y, x, shocks), apart, 1e-6)
