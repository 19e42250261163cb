"""Both routes against quadrature, their densities against the declaration, and planted faults."""

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import tszoo as tz
from calibration import cases
from tests.common import ar_series, close, lynx, noise, nuts, quick, sound
from tests.dynamic.reference import discounted, with_lags
from tests.extended.test_quadrature import agree, moments
from tests.registry import CASES
from tszoo.analytic.families.dynamic import coordinates
from tszoo.analytic.process.state_space import parts, problem
from tszoo.analytic.process.state_space.filtering import AGE

NILE = tz.datasets.load("nile")


def local_level(y, v, w):
    """The log-likelihood, from the differences: an MA(1), whose eigenvectors are sines."""
    d, k = np.diff(y), np.arange(1, len(y))
    z = np.sqrt(2 / len(y)) * np.sin(np.pi * np.outer(k, k) / len(y)) @ d
    sizes = w[..., None] + 2 * v[..., None] * (1 - np.cos(np.pi * k / len(y)))
    return stats.norm.logpdf(z, 0, sizes**0.5).sum(axis=-1)


@pytest.mark.parametrize(
    "y",
    [NILE.to_numpy(), noise(60, 1), noise(60, 2).cumsum()],
    ids=["the Nile", "w near zero", "v near zero"],
)
def test_a_local_level_against_quadrature(y):
    scale = np.sqrt(np.mean(np.diff(y) ** 2))
    logs = np.log(scale) + np.linspace(-14, 2, 321)
    noise_sd, level_sd = np.exp(np.meshgrid(logs, logs, indexing="ij"))
    density = local_level(y, noise_sd**2, level_sd**2)
    for sd in noise_sd, level_sd:
        density += stats.halfcauchy.logpdf(sd, 0, scale) + np.log(sd * 0.05)
    posterior = agree(tz.DLM(), y, moments(density, v=noise_sd**2, w=level_sd**2), w="w[level]")
    assert (
        abs(posterior.log_evidence - special.logsumexp(density)) < 4 * posterior.log_evidence_error
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("law", "scipy_law"),
    [
        (pm.InverseGamma.dist(3, 2000), stats.invgamma(3, scale=2000)),
        (pm.Uniform.dist(3000, 6000), stats.uniform(3000, 3000)),
        (pm.LogNormal.dist(0, 1), stats.lognorm(1)),
    ],
    ids=["inverse-gamma", "bounded", "at odds with the data"],
)
def test_a_prior_by_variable_against_quadrature(law, scipy_law):
    edges = np.linspace(*np.log([scipy_law.ppf(1e-9), scipy_law.isf(1e-25)]), 401)
    v, w = np.exp(np.meshgrid(np.linspace(7, 12, 201), (edges[1:] + edges[:-1]) / 2))
    density = local_level(NILE.to_numpy(), v, w) + scipy_law.logpdf(w) + np.log(w * v)
    density += (
        stats.halfcauchy.logpdf(v**0.5, 0, np.sqrt(np.mean(np.diff(NILE) ** 2))) - np.log(v) / 2
    )
    agree(tz.DLM(prior={"w": law}), NILE, moments(density, v=v, w=w), w="w[level]")


@pytest.mark.slow
def test_a_shelf_where_the_slope_takes_over_from_the_level_has_its_mass():
    """A proposal on this series' peak alone all but misses it."""
    (case,) = (each for each in cases.CASES if each.name == "damped trend, season, x")
    rng = np.random.default_rng([1, *f"{case.name} nuts".encode()])
    y, x = cases.simulate(case, cases.draw_truth(case, rng), rng)
    fit = nuts(case.model, y[:60], x[:60])
    assert fit.check().passed
    assert (
        0.4 < fit.exact.marginal("w[level]").cdf(0.1) / np.mean(fit.draws["w[level]"] < 0.1) < 2.5
    )


@pytest.mark.slow
def test_the_order_and_the_discount_against_quadrature():
    y, orders = lynx().to_numpy(), [1, 2, 4]
    deltas, v = np.linspace(0.8, 1, 201)[1::2], np.exp(np.linspace(-4.5, -1.5, 61))
    density = np.zeros((3, 100, 61))
    for i, p in enumerate(orders):
        for j, delta in enumerate(deltas):
            # Every order predicts the same rows, and is discounted from the same one.
            law = discounted(
                y[4 - p :], with_lags(p), np.eye(p + 1), [(np.s_[:], delta)], 1, wait=4 - p
            )
            density[i, j] = stats.norm.logpdf(
                y[9:], law.mean()[4 - p :], law.std()[4 - p :] * v[:, None] ** 0.5
            ).sum(axis=1)
    model = tz.TVAR(orders, discount=tz.priors.Uniform(0.8, 1), variance_discount=1)
    posterior = agree(model, y, moments(density, discount=deltas[:, None], v=v))
    close(
        posterior.marginal("order").pmf(orders), special.softmax(density).sum(axis=(1, 2)), 0, 0.01
    )


LAUNCH = np.r_[np.zeros(12), 2, np.random.default_rng(0).poisson(np.linspace(1, 20, 60))]


def test_opening_ties_get_the_prior_of_the_first_error_after_them():
    """With a discount of 1 the level is the running mean, so the likelihood is plain to write."""
    n, v = np.arange(1, len(LAUNCH)), np.exp(np.linspace(-5, 14, 400))
    errors = (LAUNCH[1:] - LAUNCH.cumsum()[:-1] / n) / np.sqrt(1 + 1 / n)
    density, S = stats.invgamma.logpdf(v, 0.5, scale=errors[11] ** 2 / 2) + np.log(v), v
    for error in errors:
        density += stats.t.logpdf(error, 4, scale=S**0.5)
        S = 0.8 * S + 0.2 * error**2
    found = tz.DLM(discount=1, variance_discount=0.8).exact(LAUNCH).marginal("v")
    mass = special.softmax(density)
    close(found.cdf(v), mass.cumsum() - mass / 2, 0, 0.015)


@pytest.mark.slow
@pytest.mark.parametrize("model", [tz.TVAR(2), tz.DLM(variance_discount="unknown")], ids=repr)
def test_counts_that_open_with_zeros_are_fitted_in_any_units_and_saved(model, tmp_path):
    sound(fit := nuts(model, LAUNCH))
    scaled = model.exact(1000 * LAUNCH).marginal("v").ppf(0.5)
    close(scaled, 1e6 * fit.exact.marginal("v").ppf(0.5), 0.05)
    fit.save(tmp_path / "fit.nc")
    assert tz.load(tmp_path / "fit.nc").bound.resolved == fit.bound.resolved


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        tz.DLM(dynamic="x1", discount="unknown", variance_discount="unknown"),
        tz.DLM(ar=2, prior={"phi": pm.Normal.dist(0, 0.5), "beta": pm.HalfNormal.dist(1)}),
        tz.DLM("linear", discount=0.9),
    ],
    ids=["discounts", "laws", "a known discount"],
)
def test_nuts_passes_with_regressors(model):
    x = np.column_stack([noise(120, 1), np.arange(120) > 80])
    sound(nuts(model, ar_series([1.1, -0.6], 120) + x @ [1, 2], x))


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        tz.DLM(transform="boxcox"),
        tz.TVAR(2, discount=0.99, variance_discount=1, transform="boxcox"),
    ],
    ids=repr,
)
def test_an_unknown_power_has_the_declared_density_and_gradient(model):
    y = 10 ** lynx()
    fit = quick(model, y)
    assert fit.check().passed
    assert abs(fit.summary().loc["lambda", "mean"]) < 0.4
    built = model.build(y)
    logp, slopes = (f(mode="FAST_COMPILE") for f in (built.compile_logp, built.compile_dlogp))
    point = {name: value + 0.3 for name, value in built.initial_point().items()}
    point["v_log__"] = np.log(fit.draws["v"].mean())
    moved = [[logp(point | {name: point[name] + h}) for h in (1e-4, -1e-4)] for name in point]
    close(slopes(point), np.subtract(*np.transpose(moved)) / 2e-4, 1e-3)


def season_turns_too_far(patch):
    season = parts.season
    patch.setattr(parts, "season", lambda name, period, h: season(name, period * 1.01, h))


def season_is_frozen(patch):
    season = parts.season
    patch.setattr(parts, "season", lambda name, *given: season(name, *given).without([name]))


def discount_compounds(patch):
    find = problem.Problem._find_diffuse

    def wrong(self, length):
        find(self, length)
        self.system.rows[:, AGE] = self.system.rows[:, AGE] > 0

    patch.setattr(problem.Problem, "_find_diffuse", wrong)


def prior_is_tilted(patch):
    made = coordinates.Coordinates.__init__

    def wrong(self, *given):
        made(self, *given)
        self.table[1, 4] = 0.6

    patch.setattr(coordinates.Coordinates, "__init__", wrong)


@pytest.mark.parametrize("method", [pytest.param(None, marks=pytest.mark.slow), "exact"])
@pytest.mark.parametrize(
    ("plant", "name", "message"),
    [
        (season_turns_too_far, "dlm", "the process is not"),
        (discount_compounds, "dlm, discounts", "the process is not"),
        (prior_is_tilted, "dlm", "the importance-sampled posterior is not"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_planted_fault_fails_the_check(plant, name, message, method, monkeypatch):
    plant(monkeypatch)
    check = CASES[name].fit(method=method).check()
    assert not check.passed
    assert message in str(check)


def test_a_variance_that_the_analysis_loses_cannot_pass_unseen(monkeypatch):
    season_is_frozen(monkeypatch)
    with pytest.raises(ValueError, match="for v and each w"):
        CASES["dlm"].fit()


def chirp(n, seed):
    period = np.linspace(20, 6, n)
    phi = np.column_stack([2 * 0.97 * np.cos(2 * np.pi / period), np.full(n, -(0.97**2))])
    return tz.TVAR(2).simulate(n, seed=seed, phi=phi, v=np.geomspace(1, 9, n)), period


def test_a_tvar_follows_a_chirp_and_its_bands_cover_the_period():
    covered, errors, variances = [], [], []
    for seed in range(5):
        y, period = chirp(1000, seed)
        fit = quick(tz.TVAR(2), y)
        found = fit.roots().loc[1]
        truth = period[found.index]
        covered += [np.mean((found["period 2.5%"] < truth) & (truth < found["period 97.5%"]))]
        errors += [np.median(np.abs(found["period"] / truth - 1))]
        variances += [fit.states()["smoothed", "mean", "variance"] / np.geomspace(1, 9, 1000)]
    assert np.mean(covered) > 0.9
    assert max(errors) < 0.08
    close(np.mean(variances, axis=0)[20:], 1, 0.3)
    peaks = fit.spectrum()["median"].idxmax(axis=1)
    assert np.median(np.abs(peaks * period[peaks.index] - 1)) < 0.08


def test_a_tvars_replicates_have_the_chirps_period_early_and_late():
    y, period = chirp(600, 0)
    series = quick(tz.TVAR(2, discount=0.98), y).replicate(50).to_numpy()
    for span in np.s_[50:150], np.s_[450:550]:
        crossings = np.mean(np.diff(np.sign(series[span]), axis=0) != 0)
        close(2 / crossings, period[span].mean(), 0.25)
