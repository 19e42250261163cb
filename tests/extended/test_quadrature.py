"""Both routes against brute force, with SciPy's densities on a grid."""

import numpy as np
import pymc as pm
import pytest
from scipy import signal, special, stats

import tszoo as tz
from tests.common import ar_series, noise, nuts, overwhelming
from tszoo.analytic.posterior.simulated import Pool

HEAVY = signal.lfilter([1], [1, -0.6], np.random.default_rng(3).standard_t(3, 60))
LOG_V = np.linspace(-3, 2.5, 56)


def moments(log_density, **axes):
    """Each axis's mean, sd and kurtosis."""
    weights, found = special.softmax(log_density), {}
    for name, values in axes.items():
        mean = (weights * values).sum()
        second, fourth = ((weights * (values - mean) ** k).sum() for k in (2, 4))
        found[name] = mean, second**0.5, fourth / second**2
    return found


def agree(model, y, expected, x=None, sampled=True, **labels):
    """To four Monte Carlo errors in the mean and the sd."""
    posterior = model.exact(y, x)
    found = [(posterior.summary(), lambda label: posterior.effective(label)[:2].min())]
    if sampled:
        table = nuts(model, y, x).summary()
        found.append((table, lambda label: table.loc[label, ["ess_bulk", "ess_tail"]].min()))
    for summary, effective in found:
        for name, (mean, sd, kurtosis) in expected.items():
            label = labels.get(name, name)
            error = sd / effective(label) ** 0.5
            assert abs(summary.loc[label, "mean"] - mean) < 4 * error, label
            assert abs(summary.loc[label, "sd"] - sd) < 2 * error * (kurtosis - 1) ** 0.5, label
    return posterior


def test_ar1_with_t_noise():
    axes = np.linspace(-1, 1, 31), np.linspace(0.1, 1.1, 31), LOG_V[::2], np.linspace(-5, 5, 31)
    c, phi, log_v, log_excess = np.meshgrid(*axes, indexing="ij", sparse=True)
    nu, sd = 1 + np.exp(log_excess), np.exp(log_v / 2)
    rows = zip(HEAVY[1:], HEAVY)
    density = sum(stats.t.logpdf(now, nu, c + phi * before, sd) for now, before in rows)
    density += stats.gamma.logpdf(nu, 2, scale=10) + log_excess
    expected = moments(density, intercept=c, phi=phi, v=sd**2)
    posterior = agree(tz.AR(1, noise="t"), HEAVY, expected, phi="phi[1]")
    below = special.softmax(density).sum(axis=(0, 1, 2)).cumsum()
    edges = 1 + np.exp(axes[3] + 1 / 6)
    assert np.abs(posterior.marginal("nu").cdf(edges) - below).max() < 2 / 1000**0.5


@overwhelming
@pytest.mark.parametrize(
    ("law", "scipy_law", "span"),
    [
        (pm.Laplace.dist(0, 0.1), stats.laplace(0, 0.1), (-0.5, 1.1)),
        (pm.Uniform.dist(-0.2, 0.3), stats.uniform(-0.2, 0.5), (-0.2, 0.3)),
        (pm.Laplace.dist(-0.5, 0.02), stats.laplace(-0.5, 0.02), (-1, 0.5)),
    ],
    ids=["Laplace", "pressed on a bound", "at odds with the data"],
)
def test_ar1_with_a_prior_by_variable(law, scipy_law, span):
    y, edges, levels = ar_series([0.6], 40), np.linspace(*span, 301), np.linspace(-2, 2, 41)
    c, phi, log_v = np.meshgrid(levels, (edges[1:] + edges[:-1]) / 2, LOG_V, sparse=True)
    rows = zip(y[1:], y)
    density = sum(stats.norm.logpdf(now, c + phi * last, np.exp(log_v / 2)) for now, last in rows)
    density += scipy_law.logpdf(phi)
    expected = moments(density, intercept=c, phi=phi, v=np.exp(log_v))
    posterior = agree(tz.AR(1, prior={"phi": law}), y, expected, phi="phi[1]")
    evidence = special.logsumexp(density) + np.log(np.diff(edges)[0] * 0.1 * 0.1)
    assert abs(posterior.log_evidence - evidence) < 4 * posterior.log_evidence_error + 0.003


@overwhelming
def test_the_stated_error_holds_in_the_long_tail_of_a_prior_at_odds_with_the_data():
    y, phi = ar_series([0.6], 40), np.linspace(-1, 0.6, 8001)
    density = stats.laplace.logpdf(phi, -0.5, 0.02)
    density -= 19 * np.log((y[1:] - phi[:, None] * y[:-1]).var(axis=1))
    posterior = tz.AR(1, prior={"phi": pm.Laplace.dist(-0.5, 0.02)}).exact(y)
    squares = special.ndtri(special.softmax(density).cumsum().clip(1e-9, 1 - 1e-9)) ** 2
    errors = []
    for rng in np.random.default_rng(0).spawn(60):
        pool = Pool.of(posterior.source, posterior.layout, 10_000, rng)
        found = pool.weights.share @ np.interp(pool.draws["phi"][:, 0], phi, squares)
        errors.append((found - 1) * (pool.effective["phi[1]"][1] / 2) ** 0.5)
    assert np.mean(np.square(errors)) < stats.chi2.isf(1e-4, 60) / 60


def test_a_prior_that_is_restricted_to_the_stationary_region_has_its_evidence():
    y, phi = ar_series([0.7], 30), np.linspace(-1, 1, 801)[1::2, None]
    sd = np.exp(LOG_V / 2)
    density = stats.norm.logpdf(y[0], 0, sd / np.sqrt(1 - phi**2))
    density += sum(stats.norm.logpdf(now, phi * last, sd) for now, last in zip(y[1:], y))
    density += stats.truncnorm.logpdf(phi, -3, 1, 0.5, 0.5) + stats.norm.logpdf(LOG_V, 0, 1)
    prior, expected = (
        {"phi": pm.Normal.dist(0.5, 0.5), "v": pm.LogNormal.dist(0, 1)},
        moments(density, phi=phi, v=sd**2),
    )
    evidence = special.logsumexp(density) + np.log(0.005 * 0.1)
    for model in (
        tz.AR(1, likelihood="exact", intercept=False, prior=prior),
        tz.Regression(ar=1, intercept=False, prior=prior),
    ):
        posterior = agree(model, y, expected, sampled=False, phi="phi[1]")
        assert abs(posterior.log_evidence - evidence) < 4 * posterior.log_evidence_error


@pytest.mark.parametrize("nu", [None, 4], ids=["normal", "t"])
def test_a_threshold_with_its_own_prior(nu):
    x, edges = noise(30, 1), np.linspace(-4, 4, 1601)
    y = 1.2 * (x > 0.3) + HEAVY[:30] / 2
    axes = (edges[1:] + edges[:-1]) / 2, np.linspace(-3, 3, 41), np.linspace(-3, 4, 41), LOG_V[::2]
    threshold, low, high, log_v = np.meshgrid(*axes, indexing="ij", sparse=True)
    law = stats.t(nu) if nu else stats.norm
    density = stats.logistic.logpdf(threshold, -0.5, 0.4) + stats.norm.logpdf(log_v)
    density = density + stats.norm.logpdf(low) + stats.norm.logpdf(high) - 15 * log_v
    for level, member in ((low, x <= threshold[..., None]), (high, x > threshold[..., None])):
        rows = law.logpdf((y - level[..., None]) * np.exp(-log_v / 2)[..., None])
        density += np.einsum("...t,...t->...", rows, member * 1.0, optimize=True)
    prior = {
        "threshold": pm.Logistic.dist(-0.5, 0.4),
        "intercept": pm.Normal.dist(),
        "v": pm.LogNormal.dist(),
    }
    model = tz.TAR(0, delay=0, variance="shared", prior=prior, noise="t" if nu else "normal", nu=nu)
    expected = moments(density, threshold=threshold, low=low, high=high, v=np.exp(log_v))
    agree(model, y, expected, x, False, low="intercept[low]", high="intercept[high]")


@pytest.mark.parametrize("nu", [None, 4], ids=["normal", "t"])
def test_a_frequency_with_its_own_prior_and_several_modes(nu):
    t = np.arange(1, 31)
    y, edges = 0.6 * np.cos(0.4 * np.pi * t) + HEAVY[:30] / 2, np.linspace(0.05, 0.45, 201)
    size = np.linspace(-2, 2, 25)
    f, a, b, log_v = np.meshgrid((edges[1:] + edges[:-1]) / 2, size, size, LOG_V[::3], sparse=True)
    law, sd = stats.t(nu) if nu else stats.norm, np.exp(log_v / 2)
    waves = (a * np.cos(2 * np.pi * f * i) + b * np.sin(2 * np.pi * f * i) for i in t)
    density = sum(law.logpdf((value - wave) / sd) for value, wave in zip(y, waves)) - 15 * log_v
    density += stats.triang.logpdf(f, 0.75, 0.05, 0.4)
    model = tz.Sinusoid(
        ar=0,
        intercept=False,
        prior={"frequency": pm.Triangular.dist(0.05, 0.45, 0.35)},
        noise="t" if nu else "normal",
        nu=nu,
    )
    posterior = agree(
        model, y, moments(density, frequency=f, a=a, v=sd**2), sampled=False, a="a[1]"
    )
    assert len(posterior.peaks(0.02)) > 1


def test_ma_errors_with_t_noise_and_a_gap():
    y = np.where(np.arange(60) == 20, np.nan, HEAVY)
    c, ma, log_v = np.meshgrid(np.linspace(-2, 2, 61), np.linspace(-1, 1, 201)[1::2], LOG_V)
    density, shock = 0, 0
    for value in y:
        shock = 0 if np.isnan(value) else value - c - ma * shock
        density += 0 if np.isnan(value) else stats.t.logpdf(shock, 3, 0, np.exp(log_v / 2))
    expected = moments(density, intercept=c, ma=ma, v=np.exp(log_v))
    agree(tz.Regression(ma=1, noise="t", nu=3), y, expected, sampled=False, ma="ma[1]")


def test_the_two_modes_that_a_wild_lag_makes_get_their_weights():
    """Either φ is near 0 and explains the value after the wild one, or it explains the rest."""
    y = ar_series([0.55], 60)
    y[30] = 300
    edges = np.r_[
        np.linspace(-0.3, -0.03, 50), np.linspace(-0.029, 0.03, 200), np.linspace(0.035, 1.1, 200)
    ]
    phi, width = (edges[1:] + edges[:-1])[:, None] / 2, np.diff(edges)[:, None]
    rows = zip(y[1:], y)
    density = sum(stats.t.logpdf(now, 1, phi * last, np.exp(LOG_V / 2)) for now, last in rows)
    share = special.softmax(density + np.log(width))[phi[:, 0] < 0.05].sum()
    assert 0.05 < share < 0.95
    posterior = tz.AR(1, intercept=False, noise="t", nu=1).exact(y)
    assert (
        abs(posterior.marginal("phi[1]").cdf(0.05) - share)
        < 2 / posterior.effective("phi[1]")[0] ** 0.5
    )


def about_a_level(y, level, log_v):
    return (
        -(len(y) * log_v + (len(y) * (level - y.mean()) ** 2 + len(y) * y.var()) / np.exp(log_v))
        / 2
    )


@overwhelming
@pytest.mark.parametrize("unit", [1, 30, 3000])
@pytest.mark.parametrize(
    ("law", "log_density"),
    [
        (pm.HalfNormal.dist(1) ** 2, stats.chi2(1).logpdf),
        (pm.HalfNormal.dist(1), stats.halfnorm.logpdf),
        (pm.LogNormal.dist(-3, 0.2), stats.lognorm(0.2, scale=np.exp(-3)).logpdf),
        (pm.Uniform.dist(1e8, 1e9), stats.uniform(1e8, 9e8).logpdf),
    ],
    ids=["half-normal scale", "half-normal", "lognormal", "uniform"],
)
def test_a_prior_on_v_in_the_wrong_units(law, log_density, unit):
    y, ends = unit * noise(50), (-10, 25)
    for _ in range(4):
        log_v = np.linspace(*ends, 4001)
        density = about_a_level(y, y.mean(), log_v) + 1.5 * log_v + log_density(np.exp(log_v))
        ends = log_v[np.flatnonzero(density > density.max() - 40)[[0, -1]]] + np.diff(log_v[:2]) * [
            -1,
            1,
        ]
    agree(tz.AR(0, prior={"v": law}), y, moments(density, v=np.exp(log_v)), sampled=False)


@overwhelming
@pytest.mark.parametrize(
    ("n", "nu"), [(4, None), (7, None), (9, None), (60, None), (60, 1e6), (2, 1e6)]
)
def test_a_heavy_tailed_prior_at_odds_with_the_data_shares_the_mass_between_two_modes(n, nu):
    y, edges = 900 + 100 * noise(n), np.sinh(np.linspace(-10, 10, 8001))
    level = (edges[1:] + edges[:-1]) / 2
    density = -n / 2 * np.log((level - y.mean()) ** 2 + y.var()) + stats.t.logpdf(level, 3, 0, 2.5)
    want = special.softmax(density + np.log(np.diff(edges)))[level > 400].sum()
    model = tz.AR(
        0, prior={"intercept": pm.StudentT.dist(3, sigma=2.5)}, noise="t" if nu else "normal", nu=nu
    )
    found = model.exact(y).marginal("intercept").sf(400)
    assert abs(found - want) < 4 * (want * (1 - want) / 5000) ** 0.5 + 1e-3


@overwhelming
def test_a_prior_can_win_one_element_of_a_vector_and_lose_another():
    y = ar_series([0.5, 0.2], 100)
    law, rows = stats.t(4, [1, 2], 0.001), np.c_[y[2:], y[1:-1], y[:-2]]
    offsets = 0.001 * np.sinh(np.linspace(-9.5, 9.5, 601))
    phi = np.stack(np.meshgrid(1 + offsets, 2 + offsets, indexing="ij"), -1)
    errors = np.concatenate([np.ones((601, 601, 1)), -phi], -1)
    squares = np.vecdot(errors @ np.cov(rows.T), errors)
    widths = np.log(np.gradient(offsets))
    weights = special.softmax(
        law.logpdf(phi).sum(-1) - 48.5 * np.log(squares) + widths + widths[:, None]
    )
    model = tz.AR(2, prior={"phi": pm.StudentT.dist(4, mu=[1, 2], sigma=0.001)})
    held = weights[np.abs(offsets) < 0.01].sum()
    assert held > 0.5
    assert abs(np.diff(model.exact(y).marginal("phi[1]").cdf([0.99, 1.01])) - held) < 0.05
