"""The likelihood, estimates and forecasts, against R, statsmodels and dense matrices."""

import numpy as np
import pytest
from statsmodels.tsa.statespace.sarimax import SARIMAX

import tszoo as tz
from tests.arima import dense
from tests.common import close, noise, quick
from tszoo.models.declared import Declaration

AIRLINE = tz.ARIMA((0, 1, 1), seasonal=(0, 1, 1, 12))
PASSENGERS = tz.datasets.load("airline")
BELTS = tz.datasets.load("seatbelts")

MODELS = {
    "airline": (AIRLINE, {"ma": [-0.4], "seasonal_ma": [-0.9]}),
    "a random walk": (tz.ARIMA((0, 1, 0)), {}),
    "twice differenced": (tz.ARIMA((2, 2, 0)), {"phi": [0.5, -0.3]}),
    "every factor": (
        tz.ARIMA((2, 1, 1), seasonal=(1, 1, 2, 4)),
        {"phi": [0.5, -0.3], "ma": [0.4], "seasonal_phi": [0.6], "seasonal_ma": [-0.5, 0.2]},
    ),
    "no differences": (
        tz.ARIMA((1, 0, 0), seasonal=(1, 0, 1, 7), intercept=False),
        {"phi": [0.9], "seasonal_phi": [0.8], "seasonal_ma": [0.5]},
    ),
    "seasonal AR": (
        tz.ARIMA((1, 0, 0), seasonal=(1, 1, 0, 12)),
        {"phi": [0.7], "seasonal_phi": [-0.4]},
    ),
    "subsets": (tz.ARIMA(([1, 4], 1, [2, 9])), {"phi": [0.4, -0.3], "ma": [0.3, -0.5]}),
    "weekly": (tz.ARIMA((0, 1, 1), seasonal=(0, 1, 1, 52)), {"ma": [0.3], "seasonal_ma": [-0.6]}),
}
GAPS = {
    "none": [],
    "one": [100],
    "runs": [70, 71, 72, 73, 120, 158, 159],
    "at the start": [0, 2, 3, 14, 15, 55],
    "many": np.flatnonzero(np.random.default_rng(0).random(160) < 0.2).tolist(),
}


def each(cases, name):
    return pytest.mark.parametrize(name, cases.values(), ids=list(cases))


def one(at):
    return {name: np.array([value], float) for name, value in at.items()}


def test_the_airline_model_is_rs():
    found = AIRLINE.mle(np.log(PASSENGERS))
    close(found.params, [-0.4018, -0.5569, 0.001348], 0, 5e-5)
    close(found.se[:2], [0.0896, 0.0731], 0, 5e-5)
    assert (round(found.loglik, 2), round(found.aic, 1), found.n) == (244.70, -483.4, 131)


def test_the_airline_forecast_is_rs():
    """`predict(arima(log(AirPassengers), ...), 12)`, which treats the estimates as known."""
    table = quick(AIRLINE, np.log(PASSENGERS)).forecast(12).summary()
    assert str(table.index[0]) == "1961-01"
    close(table["mean"].iloc[[0, 6, 11]], [6.110186, 6.507294, 6.168025], 0, 0.005)
    close(table["sd"].iloc[[0, 11]], [0.03671562, 0.08157083], 0.07)


@each(GAPS, "gaps")
@each(MODELS, "case")
def test_every_route_has_the_dense_likelihood_and_forecast(case, gaps):
    (model, at), x = case, noise(165, 1)
    at, y = at | {"v": 2.0, "beta": [1.5]}, 50 + noise(160).cumsum()
    y[gaps] = np.nan
    bound, u = model.bind(y, x[:160]), y - 1.5 * x[:160]
    times, expected = dense.log_likelihood(model, at, u)
    assert bound.times.tolist() == times.tolist()

    close(
        bound.process.one_step(one(at), y, x[:160, None], times).logpdf(y[times])[0], expected, 1e-6
    )
    close(Declaration(bound.build(True)).log_densities(one(at))[1], expected.sum())
    factor, log_det = bound.analysis.whitener.at(*model._orders.products(one(at)))
    squares = (factor.residuals(np.array([1.5])) ** 2).sum() / 2
    close(-(len(times) * np.log(4 * np.pi) + log_det + squares) / 2, expected.sum())

    shocks = np.vstack([np.zeros(5), np.eye(5)])
    copies = {name: values.repeat(6, axis=0) for name, values in one(at).items()}
    centre, *moved = bound.process.paths(copies, y, x[:, None], shocks)
    mean, covariance = dense.future(model, at, u, 5)
    close(centre, mean + 1.5 * x[160:], 1e-7)
    close((moved - centre).T @ (moved - centre), covariance, 1e-6)


@pytest.mark.parametrize("gaps", [[], [1, 700, 701, 1400]])
def test_a_long_series_is_shortened_with_no_loss(gaps):
    model, at = tz.ARIMA((1, 1, 1)), {"phi": [0.6], "ma": [-0.4], "v": 1.0}
    y = noise(1500).cumsum()
    y[gaps] = np.nan
    whitener, products = model.bind(y).analysis.whitener, model._orders.products(one(at))
    assert 0 < len(whitener.rows(whitener.reaches(products[1])[0]).filtered) < 500
    (factor, log_det), (times, expected) = (
        whitener.at(*products),
        dense.log_likelihood(model, at, y),
    )
    close(-(len(times) * np.log(2 * np.pi) + log_det + factor.sse) / 2, expected.sum())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("gaps", [[], [30, 31, 100, 170]])
@pytest.mark.parametrize(
    ("order", "seasonal"),
    [
        ((1, 0, 1), (0, 1, 1, 12)),
        ((2, 1, 0), (1, 0, 0, 12)),
        ((0, 1, [1, 4]), (1, 0, 0, 12)),
        ((0, 1, 0), (0, 1, 0, 12)),
    ],
)
def test_estimates_with_regressors_and_gaps_are_statsmodels(order, seasonal, gaps):
    y, x = np.log(BELTS["drivers"]), BELTS[["law"]].assign(petrol=np.log(BELTS["petrol"]))
    y.iloc[gaps] = np.nan
    found = tz.ARIMA(order, seasonal=seasonal).mle(y, x)
    peer = SARIMAX(y, x, order, seasonal, use_exact_diffuse=True)
    start = order[1] + 12 * seasonal[1]
    names = ["beta", "phi", "ma", "seasonal_phi", "seasonal_ma", "v"]
    ours = found.params[sorted(found.params.index, key=lambda a: names.index(a.split("[")[0]))]
    close(found.loglik, peer.loglikeobs(ours.to_numpy())[start:].sum(), 1e-7)
    theirs = peer.fit(disp=False, maxiter=500)
    assert found.loglik > theirs.llf_obs[start:].sum() - 1e-5
    close(ours, theirs.params, 0, 0.01)


def test_a_drift_is_the_mean_step():
    y = (0.3 + noise(80)).cumsum()
    close(tz.ARIMA((0, 1, 0), drift=True).mle(y).params, [np.diff(y).mean(), np.diff(y).var()])
    seasonal = tz.ARIMA((0, 0, 0), seasonal=(0, 1, 0, 4), drift=True).mle(y)
    close(seasonal.params["drift"], (y[4:] - y[:-4]).mean() / 4)


def test_without_differences_it_is_a_regression():
    y, x = BELTS["drivers"], BELTS[["law"]]
    first, second = tz.ARIMA((1, 0, 1)).exact(y, x), tz.Regression(ar=1, ma=1).exact(y, x)
    assert first.summary().equals(second.summary())
