"""A family of the user's own, and a subclass that changes a declaration."""

import subprocess
import sys
from dataclasses import dataclass, replace

import matplotlib.pyplot as plt
import numpy as np
import nutpie
import pymc as pm
import pytest
from scipy import special, stats

import tszoo as tz
from tests.common import close, lynx, nuts, quick, sound
from tests.registry import CASES, FAMILY_SOURCE, fit_of, manual

CASE = CASES["the manual's family"]


def test_the_manuals_family_has_its_posterior():
    """Against a plain grid, made with SciPy."""
    assert len(FAMILY_SOURCE.splitlines()) < 60
    y = CASE.y.to_numpy()
    axes = np.linspace(0.2, 1.1, 40), np.linspace(0.15, 0.65, 40), np.linspace(0.3, 0.8, 40)
    growth, crowding, sigma = grid = np.meshgrid(*axes)
    errors = np.diff(y)[1:, None, None, None] - growth + crowding * np.exp(y[:-2, None, None, None])
    weights = special.softmax(
        stats.t.logpdf(errors, 10, 0, sigma).sum(axis=0) - np.sum(np.square(grid), 0) / 8
    )
    table = sound(fit_of(CASE))
    means = [(weights * each).sum() for each in grid]
    close((table["mean"] - means) / table["sd"] * table["ess_bulk"] ** 0.5, 0, 0, 4)


def test_the_manuals_family_forecasts_compares_plots_and_saves(tmp_path):
    fit = fit_of(CASE)
    forecast = fit.forecast(3)
    assert list(forecast.summary().index) == [1935, 1936, 1937]

    table = tz.compare({"ricker": fit, "noise": quick(tz.AR(0), CASE.y)}, holdout=15)
    assert table.index[0] == "ricker"
    assert table.loc["noise", "mcse"] == 0 < table.loc["ricker", "mcse"] < 0.3
    in_sample = replace(fit, idata=fit.idata.copy()).add_groups()["log_likelihood"]["y"][..., -15:]
    close(
        table.loc["ricker", "elpd"], np.log(np.exp(in_sample).mean(["chain", "draw"])).sum(), 0, 1.5
    )

    lines = {line.get_label()[:8]: line for line in tz.plots.series(fit, forecast).lines}
    close(lines["forecast"].get_ydata(), forecast.summary()["median"])
    plt.close("all")

    fit.save(path := tmp_path / "fit.nc")
    loaded = tz.load(path)
    assert (loaded.model, str(loaded)) == (manual.Ricker(), str(fit))
    assert loaded.forecast(3).draws.identical(forecast.draws)
    code = "import sys, tszoo as tz; tz.load(sys.argv[1])"
    elsewhere = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True)
    assert "a fit of manual.Ricker: define or import that class" in elsewhere.stderr


def test_a_family_simulates_through_its_process():
    y = manual.Ricker().simulate(3000, seed=1, growth=0.5, crowding=0.4, sigma=0.2).to_numpy()
    errors = np.diff(y)[1:] - 0.5 + 0.4 * np.exp(y[:-2])
    assert stats.kstest(errors, stats.t(10, 0, 0.2).cdf).pvalue > 0.001
    with pytest.raises(ValueError, match="needs a value for the parameter 'sigma'"):
        manual.Ricker().simulate(5, seed=1, growth=0.5, crowding=0.4)


class Counts(tz.Model):
    def declare(self, y, x):
        with pm.Model() as model:
            base, share = pm.Exponential("base", 0.2), pm.Uniform("share")
            pm.Poisson("y", base + share * y[:-1], observed=y[1:])
        return model

    def process(self):
        return tz.Markov(
            [1], lambda p, past, x: stats.poisson(p["base"] + p["share"] * past[..., 0])
        )


def test_a_family_of_counts():
    y = Counts().simulate(200, seed=1, base=0.5, share=0.6)
    fit = nuts(Counts(), y)
    assert fit.check().passed
    assert fit.adequacy().passed
    assert not quick(tz.AR(1), y).adequacy().passed
    assert (fit.forecast(3).draws % 1 == 0).all()
    with pytest.raises(ValueError, match=r"whole numbers, but y is 2\.5 at 7"):
        tz.fit(Counts(), y.mask(y.index == 7, 2.5))
    with pytest.raises(ValueError, match="not finite at 7"):
        tz.fit(Counts(), y.mask(y.index == 7, -1))


def test_noise_with_no_variance_has_normal_scores_for_residuals():
    class Wild(tz.Model):
        def declare(self, y, x):
            with pm.Model() as model:
                pm.Cauchy("y", pm.Normal("centre"), 1, observed=y)
            return model

        def process(self):
            return tz.Markov([], lambda p, past, x: stats.cauchy(p["centre"]))

    y = np.random.default_rng(0).standard_cauchy(300)
    close(nuts(Wild(), y).residuals(), special.ndtri(stats.cauchy.cdf(y)), 0, 0.2)
    with pytest.warns(pm.exceptions.ImputationWarning), pytest.raises(ValueError, match="has gaps"):
        tz.fit(Wild(), np.r_[1, np.nan, y])


class Shrunk(tz.AR):
    """A N(0, 0.1²) prior on φ[2]."""

    def declare(self, y, x):
        with super().declare(y, x) as model:
            pm.Potential("shrinkage", pm.logp(pm.Normal.dist(0, 0.1), model["phi"][1]))
        return model


def test_a_changed_declaration_is_the_one_that_is_sampled():
    fit = nuts(Shrunk(2), lynx())
    assert (fit.route, type(fit)) == ("the declaration", tz.Fit)
    same = tz.priors.Independent(0, [1e4, 1e4, 0.1], tz.priors.InverseGamma(1e-6, 1e-6))
    assert tz.check(fit.idata, tz.AR(2, prior=same).exact(lynx())).passed
    assert not tz.check(fit.idata, tz.AR(2).exact(lynx())).passed
    assert np.isfinite(fit.forecast(2).draws).all()


def test_a_changed_declaration_has_none_of_its_parents_mathematics():
    class Changed(tz.TAR):
        def declare(self, y, x):
            return super().declare(y, x)

    shrunk = Shrunk(2)
    for call in (
        shrunk.exact,
        shrunk.mle,
        shrunk.map,
        shrunk.loglik,
        Changed(1).mle,
        Changed(1).evidence,
    ):
        with pytest.raises(tz.NoExactPosterior, match="a declaration of its own"):
            call(lynx())
    with pytest.raises(tz.NoExactPosterior):
        quick(shrunk, lynx())


def test_a_subclass_that_keeps_the_declaration_keeps_the_rest():
    class Named(tz.AR):
        pass

    assert nuts(Named(2), lynx()).route == "the fast form"


def test_a_process_that_contradicts_the_declaration_cannot_predict():
    class HeavyTailed(tz.AR):
        def declare(self, y, x):
            with pm.Model(coords={"lag": [1]}) as model:
                phi, v = pm.Normal("phi", dims="lag"), pm.Exponential("v", 1)
                pm.StudentT("y", nu=3, mu=phi[0] * y[:-1], sigma=v**0.5, observed=y[1:])
            return model

    fit = nuts(HeavyTailed(1, intercept=False), lynx() - 3)
    assert "the process is not the declared model's" in fit.check().failures[0]
    for call in (lambda: fit.forecast(1), fit.fitted, fit.replicate, lambda: tz.compare(fit, fit)):
        with pytest.raises(ValueError, match="cannot predict"):
            call()


def test_an_untested_nutpie_takes_the_plain_route(monkeypatch, caplog):
    monkeypatch.setattr(nutpie, "__version__", nutpie.__version__ + "1")
    fit = nuts(tz.AR(2), lynx())
    assert fit.route == "the declaration"
    assert "not tested with nutpie" in caplog.text
    assert "exact_mean" in sound(fit)


def test_mistakes_in_a_family_are_named(tmp_path):
    with pytest.raises(TypeError, match=r"defines _bind.*declare and process"):
        type("Old", (tz.AR,), {"_bind": lambda self, series, x: None})

    class Counted(manual.Ricker):
        def declare(self, y, x):
            with super().declare(y, x) as model:
                pm.Poisson("count", 3)
            return model

    class Unnamed(manual.Ricker):
        def declare(self, y, x):
            return pm.Model()

    class Impossible(manual.Ricker):
        def declare(self, y, x):
            with super().declare(y, x) as model:
                pm.Potential("wall", pm.math.log(-model["sigma"]))
            return model

    for model, x, message in [
        (Impossible(), None, "wall.* is not finite where NUTS starts"),
        (Counted(), None, "discrete variable 'count'"),
        (Unnamed(), None, "observed variable named 'y'"),
        (manual.Ricker(), CASE.y, "takes no x"),
    ]:
        with pytest.raises(ValueError, match=message):
            tz.fit(model, CASE.y, x)

    @dataclass(frozen=True)
    class Linked(manual.Ricker):
        link: object = np.exp

    fit = fit_of(CASE)
    with pytest.raises(ValueError, match="cannot save Linked"):
        replace(fit, bound=Linked().bind(CASE.y)).save(tmp_path / "fit.nc")
    assert not list(tmp_path.iterdir())
