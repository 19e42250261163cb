"""Transformations: against fits to the transformed series, SciPy and quadrature."""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import tszoo as tz
from tests.common import ar_series, close, noise, nuts, quick, sound
from tszoo.analytic.process.transforms import BoxCox, Power
from tszoo.priors import Conjugate

LYNX, PASSENGERS = tz.datasets.load("lynx"), tz.datasets.load("airline")
FAMILIES = [
    tz.AR(2),
    tz.AR(1, likelihood="exact"),
    tz.TAR(2, delay=2),
    tz.Sinusoid(),
    tz.Regression(ar=1, trend="linear"),
    tz.ARIMA((0, 1, 1)),
]
KNOWN = {
    "log": (np.log, np.exp, lambda y: 1 / y),
    0.5: (np.sqrt, lambda z: z.clip(0) ** 2, lambda y: 0.5 / y**0.5),
}


@pytest.mark.parametrize("transform", KNOWN)
@pytest.mark.parametrize("model", FAMILIES, ids=repr)
def test_a_known_transform_is_the_fit_to_the_transformed_series(model, transform):
    forward, inverse, slope = KNOWN[transform]
    fit, plain = quick(replace(model, transform=transform), LYNX), quick(model, forward(LYNX))
    close(fit.summary(), plain.summary(), 1e-6)
    close(fit.forecast(5).draws, inverse(plain.forecast(5).draws), 1e-6)
    close(fit.fitted()["observed"], LYNX.iloc[fit.bound.times])
    jacobian = np.log(slope(LYNX.iloc[fit.bound.times])).sum()
    close(fit.exact.log_evidence, plain.exact.log_evidence + jacobian)
    close(fit.model.mle(LYNX).loglik, model.mle(forward(LYNX)).loglik + jacobian)
    close(fit.impulse_response(3).draws, plain.impulse_response(3).draws, 1e-6)


def test_fitted_values_and_the_likelihood_are_lognormal():
    fit = quick(tz.AR(1, transform="log"), LYNX)
    c, phi, v = (fit.draws[label][:, None] for label in fit.layout.labels)
    law = stats.lognorm(np.sqrt(v), scale=np.exp(c + phi * np.log(LYNX.to_numpy()[:-1])))
    mean = law.mean().mean(axis=0)
    close(fit.fitted()["mean"], mean, 1e-5)
    close(fit.fitted()["sd"], np.sqrt(law.var().mean(axis=0) + law.mean().var(axis=0)), 0.002)
    close(fit.add_groups()["log_likelihood"]["y"].values.reshape(4000, -1), law.logpdf(LYNX[1:]))
    at = {"intercept": c[0, 0], "phi": phi[0], "v": v[0, 0]}
    close(fit.model.loglik(LYNX, **at), law.logpdf(LYNX[1:])[0].sum())


def test_compare_ranks_logs_against_raw_values_and_levels_against_differences():
    season = {"seasonal": (0, 1, 1, 12)}
    fits = {
        "log": quick(tz.ARIMA((0, 1, 1), **season, transform="log"), PASSENGERS),
        "raw": quick(tz.ARIMA((0, 1, 1), **season), PASSENGERS),
        "log levels": quick(tz.AR(1, transform="log"), PASSENGERS),
    }
    table = tz.compare(fits)
    assert table.index.tolist() == list(fits)
    assert (table["rows"] == 65).all()
    for name in ("log", "log levels"):
        model, logs = replace(fits[name].model, transform=None), np.log(PASSENGERS)
        gain = model.exact(logs).log_evidence - model.exact(logs[:-65]).log_evidence
        close(table.loc[name, "elpd"], gain - logs[-65:].sum(), 1e-4)


def boxcox(y, power):
    centre = stats.gmean(y)
    return centre * (1 + special.boxcox(y / centre, power))


@pytest.mark.parametrize("law", [None, stats.norm(1, 0.1)], ids=["uniform", "a prior at odds"])
def test_an_unknown_power_against_quadrature(law):
    y, powers = np.exp(0.4 * ar_series([0.7], 60)), np.linspace(-0.995, 1.995, 300)
    heights, means = [], []
    for power in powers:
        z = boxcox(y, power)
        design = np.c_[np.ones(59), z[:-1]]
        beta, (sse,) = np.linalg.lstsq(design, z[1:])[:2]
        volume = np.linalg.slogdet(design.T @ design)[1] + 57 * np.log(np.pi * sse)
        slopes = (power - 1) * np.log(y[1:] / stats.gmean(y)).sum()
        heights.append(special.gammaln(28.5) - volume / 2 + slopes)
        means.append([*beta, sse / 55, power])
    prior = special.log_softmax(law.logpdf(powers) if law else 0 * powers)
    model = tz.AR(1, transform="boxcox", prior=law and {"lambda": pm.Normal.dist(1, 0.1)})
    posterior, weights = model.exact(y), special.softmax(heights + prior)
    table = posterior.summary()
    assert ((table["mean"] - weights @ means).abs() < 4 * table["sd"] / 3000**0.5).all()
    close(table.loc["lambda", "sd"], np.sqrt(np.cov(powers, aweights=weights, ddof=0)), 0.05)
    close(posterior.log_evidence, special.logsumexp(heights + prior), 0, 0.03)


def test_the_estimate_of_a_power_is_scipys():
    found = tz.AR(0, transform="boxcox").mle(LYNX)
    close(found.params["lambda"], stats.boxcox(LYNX.to_numpy())[1], 1e-4)
    z = special.boxcox(LYNX, power := found.params["lambda"])
    close(
        found.loglik,
        stats.norm.logpdf(z, z.mean(), z.std(ddof=0)).sum() + (power - 1) * np.log(LYNX).sum(),
    )


def test_an_unknown_power_ignores_units_and_forecasts_each_draw_on_its_own_scale():
    fit, other = (quick(tz.AR(1, transform="boxcox"), unit * LYNX) for unit in (1, 1e-6))
    close(fit.draws["lambda"], other.draws["lambda"], 1e-6)
    close(1e-6 * fit.forecast(3).draws, other.forecast(3).draws, 1e-5)
    c, phi, v, power = fit.draws.values()
    centre, ahead = stats.gmean(LYNX), fit.forecast(1).draws.values.ravel()
    now, then = (centre * (1 + special.boxcox(y / centre, power)) for y in (LYNX.iloc[-1], ahead))
    assert stats.kstest((then - c - phi * now) / v**0.5, "norm").pvalue > 0.001


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        tz.AR(2, transform="boxcox"),
        tz.AR(1, transform="boxcox", noise="t", nu=4),
        tz.TAR(1, delay=2, transform="boxcox"),
        tz.ARIMA((0, 1, 1), transform="boxcox"),
    ],
    ids=repr,
)
def test_nuts_on_the_declaration_agrees_with_the_mixture_over_powers(model):
    check = nuts(model, LYNX).check()
    assert check.passed, check


@pytest.mark.parametrize(("owner", "transform"), [(Power, "log"), (BoxCox, "boxcox")])
def test_a_missing_jacobian_fails_the_audit(monkeypatch, owner, transform):
    monkeypatch.setattr(owner, "log_slope", lambda self, y: 0 * y)
    assert "the process is not" in quick(tz.AR(2, transform=transform), LYNX).check().failures[0]


def test_a_root_takes_zeros():
    spots = tz.datasets.load("sunspots")
    assert spots.min() == 0
    fit = nuts(tz.AR(2, transform=0.5), spots)
    sound(fit)
    assert fit.forecast(20).draws.min() == 0
    assert tz.compare(fit, quick(tz.AR(2), spots)).index[0] == repr(fit.model)


@pytest.mark.parametrize(
    "model",
    [
        tz.ARIMA((0, 2, 0), transform="log"),
        tz.AR(1, transform="log", noise="t", nu=2),
        tz.AR(1, transform=-0.5),
        tz.ARIMA((0, 1, 0), transform="boxcox"),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore:.*extreme paths dominate", "ignore:.*pass every finite value")
def test_a_summary_shows_no_wild_mean(model):
    fit = quick(model, np.exp(0.3 * noise(20).cumsum()))
    table = fit.forecast(25).summary()
    assert np.isfinite(table[["2.5%", "median"]]).all().all()
    assert np.isfinite(table.iloc[0]).all()
    assert not (table[["mean", "sd"]].max(axis=1) > table["97.5%"]).any()
    assert not (fit.fitted()["mean"] > 10 * fit.y.max()).any()


def test_an_update_keeps_the_scale():
    model = tz.AR(2, transform="log", prior=Conjugate(0, 10, 2, 1))
    updated = quick(model, LYNX[:100]).update(LYNX[100:])
    close(updated.exact.summary(), model.exact(LYNX).summary())
    close(updated.exact.log_evidence, model.exact(LYNX).log_evidence)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tz.AR(1, transform="sqrt"), "transform must be None, 'log', 'boxcox' or a power"),
        (lambda: tz.AR(1, transform=np.log), "transform must be"),
        (lambda: tz.AR(1, transform="log").exact(LYNX - 39), "above 0, but y is 0 at 1889.*0.5"),
        (
            lambda: tz.TAR(1, transform=0.5).exact(LYNX - 46),
            r"0 or more, but y is -1 at 1842 \(and",
        ),
        (lambda: tz.Sinusoid(transform="boxcox").exact(-LYNX), "y is -269 at 1821"),
        (lambda: quick(tz.AR(1, transform="log"), LYNX).update(-3), "y_new is -3 at 1935"),
        (lambda: tz.AR(1, transform="boxcox").simulate(5, seed=1, phi=0.5), "known power"),
        (lambda: tz.TAR(1, transform="boxcox", partition=max), "known power"),
        (
            lambda: tz.AR(1, transform="boxcox", prior={"lambda": pm.Uniform.dist(3, 4)}).exact(
                LYNX
            ),
            "lambda must be between -1 and 2",
        ),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_paths_past_the_range_of_a_negative_power_count_as_infinite():
    model, y = tz.ARIMA((0, 1, 0), drift=True), -1 / (np.linspace(-1, -0.1, 40) + 0.01 * noise(40))
    plain, fit = quick(model, -1 / y).forecast(8), quick(replace(model, transform=-1), y)
    with pytest.warns(tz.ModelWarning, match="pass every finite value"):
        table = fit.forecast(8).summary()
    median = plain.summary()["median"]
    assert median.min() < 0 < median.max()
    close(table["median"], np.where(median < 0, -1 / median, np.inf), 1e-3)
    assert np.isnan(table["mean"].iloc[-1])
    assert np.isfinite(fit.fitted()).all().all()
