"""The models to calibrate, and their priors drawn without any of tszoo's own code."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pymc as pm
from scipy import special, stats

import tszoo as tz
from calibration import breaks, cycles, dynamic, smoothing
from tszoo.analytic.data.arguments import Array
from tszoo.analytic.process.transforms import BoxCox
from tszoo.priors import Conjugate, HalfCauchy, HalfNormal, Independent, InverseGamma, Uniform

HORIZON = 10
CENTRE = 10.0
"""Of an unknown power. By default the data set it, and then there would be no ranks to test."""
CONJUGATE = Conjugate(0, 0.09, 10, 10)
NARROW = Independent(0, 0.4, InverseGamma(4, 3))
WIDE = Independent(0, 1, InverseGamma(4, 3))
PYMC = {
    "intercept": pm.Uniform.dist(-1, 1),
    "phi": pm.Laplace.dist(0, 0.25),
    "v": pm.LogNormal.dist(0, 0.5),
}
SCIPY = {"intercept": stats.uniform(-1, 2), "phi": stats.laplace(0, 0.25), "v": stats.lognorm(0.5)}
UP_TO_FOUR: dict[str, Any] = {
    "breaks": range(5),
    "rate": (2, 60),
    "prior": Conjugate(0, [4, 0.05], 5, 5),
}
BAND, WAVES = Uniform(0.05, 0.45), Conjugate(0, 1, 10, 10)
DISCOUNTS = {
    "v": SCIPY["v"],
    "discount": stats.uniform(0.95, 0.05),
    "variance_discount": stats.uniform(0.8, 0.2),
}


@dataclass(frozen=True)
class Case:
    name: str
    model: Any
    methods: tuple[str, ...] = ("nuts", "exact")
    n: int = 60
    regressor: bool = False
    gaps: tuple[int, ...] = ()
    laws: dict[str, Any] = field(default_factory=dict)
    """The model's priors by variable, stated again in SciPy."""
    share: float = 1.0
    """Of the replications, for a case that is slow."""
    known_errors: bool = False

    @property
    def sd(self) -> Array | None:
        return cycles.known_sd(self.n) if self.known_errors else None

    @property
    def uneven(self) -> Array | None:
        """Its times, with those of the forecasts."""
        return cycles.uneven_times(self.n, HORIZON) if getattr(self.model, "timescale", 0) else None


CASES = [
    Case("AR(2), conjugate", tz.AR(2, prior=CONJUGATE)),
    Case("AR(2), half-normal", tz.AR(2, prior=Independent(0, 0.3, HalfNormal(1))), n=20),
    Case("sinusoid, half-Cauchy", tz.Sinusoid(0.1, prior=Independent(0, 1, HalfCauchy(1)))),
    Case(
        "unknown frequency", tz.Sinusoid(Uniform(0.05, 0.45), ar=0, prior=Conjugate(0, 2, 10, 10))
    ),
    Case(
        "the book's TAR",
        tz.TAR(1, intercept=False, variance="shared", threshold=Uniform(-1, 1), prior=NARROW),
        ("nuts", "exact", "metropolis"),
    ),
    Case(
        "TAR, unknown delay", tz.TAR(1, delay=[1, 2], threshold=Uniform(-1, 1), prior=NARROW), n=40
    ),
    Case(
        "TAR, three regimes",
        tz.TAR(1, regimes=3, threshold=Uniform(-1, 1), prior=CONJUGATE),
        ("exact",),
        40,
    ),
    Case("stationary AR(3)", tz.AR(3, stationary=True, prior=NARROW)),
    Case("exact AR(1), gaps", tz.AR(1, likelihood="exact", prior=WIDE), gaps=(5, 6, 30, 58)),
    Case("exact AR(3), gaps", tz.AR(3, likelihood="exact", prior=NARROW), gaps=(20, 58), share=0.3),
    Case("AR(1) errors", tz.Regression(ar=1, prior=WIDE), regressor=True),
    Case("AR(4) errors", tz.Regression(ar=4, prior=WIDE), regressor=True, share=0.3),
    Case("MA(1) errors", tz.Regression(ma=1, prior=WIDE), n=40, regressor=True),
    Case(
        "ARMA(1, 2) errors", tz.Regression(ar=1, ma=2, prior=WIDE), n=40, regressor=True, share=0.3
    ),
    Case("AR(2), t noise", tz.AR(2, noise="t", prior=CONJUGATE)),
    Case("AR(2), Laplace", tz.AR(2, prior=PYMC), n=30, laws=SCIPY),
    Case(
        "TAR, t noise, PyMC priors",
        tz.TAR(1, noise="t", nu=4, prior=PYMC | {"threshold": pm.Normal.dist(0, 0.5)}),
        laws=SCIPY | {"threshold": stats.norm(0, 0.5)},
        share=0.2,
    ),
    Case(
        "ARMA(1, 1) errors, t noise",
        tz.Regression(ar=1, ma=1, noise="t", prior=WIDE),
        regressor=True,
        share=0.3,
    ),
    Case(
        "unknown frequency, t noise",
        tz.Sinusoid(Uniform(0.05, 0.45), ar=0, noise="t", nu=3, prior=Conjugate(0, 2, 10, 10)),
        ("exact",),
        share=0.3,
    ),
    Case(
        "airline model, gaps",
        tz.ARIMA((0, 1, 1), seasonal=(0, 1, 1, 4), prior=WIDE),
        n=40,
        regressor=True,
        gaps=(2, 20, 21, 38),
        share=0.4,
    ),
    Case(
        "seasonal AR, drift",
        tz.ARIMA((1, 1, 0), seasonal=(1, 0, 0, 4), drift=True, prior=WIDE),
        n=40,
        share=0.4,
    ),
    Case(
        "MA at lags 1 and 3", tz.Regression(ma=[1, 3], prior=WIDE), n=40, regressor=True, share=0.2
    ),
    Case(
        "AR(1), x, logs",
        tz.AR(1, transform="log", prior=Conjugate(0, 0.04, 10, 1)),
        regressor=True,
        share=0.3,
    ),
    Case(
        "AR(1), unknown power",
        tz.AR(1, transform=BoxCox(CENTRE, 0.5), prior=Conjugate([7, 0.3], [0.04, 0.001], 40, 40)),
        ("exact",),
        share=0.3,
    ),
    Case("local level, gaps", tz.DLM(scales=(1, 0.3)), gaps=(5, 6, 30), share=0.4),
    Case(
        "damped trend, season, x",
        tz.DLM("damped", period=4, scales=(1, 0.3, 0.1, 0.1), prior={"beta": pm.Normal.dist(0, 1)}),
        regressor=True,
        laws={"beta": stats.norm(), "damping": stats.beta(9, 1)},
        share=0.2,
    ),
    Case(
        "trend, unknown discounts",
        tz.DLM(
            "linear", discount=Uniform(0.7, 1), variance_discount="unknown", prior={"v": PYMC["v"]}
        ),
        laws=DISCOUNTS | {"discount": stats.uniform(0.7, 0.3)},
        share=0.3,
    ),
    Case(
        "TVAR, unknown order",
        tz.TVAR([1, 2], discount=Uniform(0.95, 1), prior={"v": pm.LogNormal.dist(-3, 0.5)}),
        laws=DISCOUNTS | {"v": stats.lognorm(0.5, scale=np.exp(-3))},
        share=0.2,
    ),
    Case("a level, one break", tz.Breaks(breaks=1, prior=Conjugate(0, 25, 10, 10)), share=0.2),
    Case("AR(1), up to 4 breaks", tz.Breaks(1, **UP_TO_FOUR), ("exact",), share=0.6),
    *(
        Case(
            f"AR(1), breaks in {name}",
            tz.Breaks(1, changes=name, **UP_TO_FOUR),
            ("exact",),
            share=0.3,
        )
        for name in ("coefficients", "variance")
    ),
    Case(
        "levels, up to 4 breaks, unknown power",
        tz.Breaks(transform=BoxCox(CENTRE, 0.5), **UP_TO_FOUR | {"prior": Conjugate(10, 9, 40, 4)}),
        ("exact",),
        share=0.2,
    ),
    Case(
        "damped smoothing, a season, gaps", tz.ETS(period=2, prior=WAVES), gaps=(9, 10), share=0.2
    ),
    Case(
        "a wave in AR(1) noise",
        tz.Sinusoid(BAND, prior=WAVES),
        ("exact",),
        gaps=(5, 6, 30),
        share=0.5,
    ),
    Case(
        "0 to 2 waves in AR(2) noise",
        tz.Sinusoid(BAND, waves=[0, 1, 2], ar=2, prior=WAVES),
        ("exact",),
        share=0.3,
    ),
    Case(
        "a period, uneven times, known errors",
        tz.Sinusoid(period=Uniform(0.7, 12), timescale=1, prior=WAVES),
        ("exact",),
        share=0.4,
        known_errors=True,
    ),
    Case(
        "a wave in AR(1) t noise",
        tz.Sinusoid(BAND, noise="t", nu=3, prior=WAVES),
        ("exact",),
        n=40,
        share=0.1,
    ),
]


def _variance(prior: Any, rng: np.random.Generator, size: Any = None) -> Any:
    noise = prior.noise
    if isinstance(noise, InverseGamma):
        return noise.beta / rng.gamma(noise.alpha, size=size)
    draw = rng.standard_normal if isinstance(noise, HalfNormal) else rng.standard_cauchy
    return (noise.scale * draw(size)) ** 2


def _coefficients(prior: Any, v: Any, rng: np.random.Generator, size: Any) -> Any:
    if isinstance(prior, Conjugate):
        return rng.normal(prior.m0, np.sqrt(prior.C0 * v), size)
    return rng.normal(prior.mean, prior.sd, size)


def _stationary(order: int, propose: Any) -> Array:
    while order:
        phi = propose()
        if np.abs(np.roots(np.r_[1, -phi])).max() < 1:
            return phi
    return np.zeros(0)


def draw_truth(case: Case, rng: np.random.Generator) -> dict[str, Any]:
    """Parameters from the model's prior, named as `simulate` takes them."""
    model = case.model
    if isinstance(model, tz.DLM | tz.TVAR):
        return dynamic.draw_truth(model, case.laws, rng)
    if isinstance(model, tz.ETS):
        return smoothing.draw_truth(model.prior, rng)
    if isinstance(model, tz.Breaks):
        truth = breaks.draw_truth(model, case.n, rng)
        return truth | ({"lambda": rng.uniform(-1, 2)} if model.transform else {})
    if isinstance(model, tz.Sinusoid) and model.order:
        return cycles.draw_truth(model, rng)
    nu = (
        {"nu": (tried := rng.gamma(2, 10, 20))[tried > 1][0]}
        if model.noise == "t" and model.nu is None
        else {}
    )
    if not case.laws:
        truth = _from_the_books_prior(model, rng) | nu
        if case.regressor and "beta" not in truth:
            truth["beta"] = _coefficients(model.prior, truth["v"], rng, 1)
        return truth
    sizes = dict.fromkeys(["intercept", "phi", "v"], 2) if isinstance(model, tz.TAR) else {}
    sizes = sizes or {"phi": model.order}
    return {
        name: law.rvs(size=sizes.get(name), random_state=rng) for name, law in case.laws.items()
    } | nu


def _from_the_books_prior(model: Any, rng: np.random.Generator) -> dict[str, Any]:
    prior = model.prior
    if isinstance(model, tz.TAR):
        v = _variance(prior, rng, model.regimes if model.variance == "separate" else None)
        bounds = model.threshold.lower, model.threshold.upper
        truth = {"v": v, "threshold": np.sort(rng.uniform(*bounds, model.regimes - 1))}
        truth |= {
            name: _coefficients(prior, v, rng, model.regimes)
            for name in ["phi"] + ["intercept"] * model.intercept
        }
        return truth | {"delay": int(rng.choice(np.atleast_1d(model.delay)))}
    v = _variance(prior, rng)
    if isinstance(model.transform, BoxCox):
        intercept, *phi = rng.normal(prior.m0, np.sqrt(np.multiply(prior.C0, v)))
        return {"v": v, "intercept": intercept, "phi": phi, "lambda": rng.uniform(-1, 2)}
    truth = {"v": v, "intercept": _coefficients(prior, v, rng, None)}
    if isinstance(model, tz.AR):

        def propose() -> Array:
            return _coefficients(prior, v, rng, model.order)

        return truth | {"phi": _stationary(model.order, propose) if model.stationary else propose()}
    if isinstance(model, tz.Sinusoid):
        truth |= {name: _coefficients(prior, v, rng, 1) for name in "ab"}
        if isinstance(bounds := model.frequency, Uniform):
            truth["frequency"] = rng.uniform(bounds.lower, bounds.upper)
        return truth

    def uniform(order: int) -> Array:  # the region lies in the box of binomial coefficients
        box = np.poly(-np.ones(order))[1:] if order else 0
        return _stationary(order, lambda: rng.uniform(-box, box))

    if isinstance(model, tz.ARIMA):  # with at most one lag in each factor
        names = ["phi", "ma", "seasonal_phi", "seasonal_ma"]
        orders = zip(names, (*model.order[::2], *model.seasonal[:3:2]))
        drift = {"drift": truth["intercept"]} if model.drift else {}
        return {"v": v} | drift | {name: uniform(order) for name, order in orders}
    if model.ma == (1, 3):
        ma = -_stationary(3, lambda: rng.uniform(-1, 1, 3) * [3, 0, 1])[::2]
        return truth | {"ma": ma}
    return truth | {
        "beta": _coefficients(prior, v, rng, 1),
        "phi": uniform(model.ar),
        "ma": -uniform(model.ma),
    }


def _conditional_arma(truth: dict[str, Any], x: Array, rng: np.random.Generator) -> Array:
    """ARMA(1, 1) errors with t shocks, after a first value that has no shock."""
    mean, y = truth["intercept"] + truth["beta"] * x, rng.standard_normal(len(x))
    e = np.r_[0, truth["v"] ** 0.5 * rng.standard_t(truth["nu"], len(x) - 1)]
    for t in range(1, len(x)):
        y[t] = (
            mean[t] + truth["phi"][0] * (y[t - 1] - mean[t - 1]) + e[t] + truth["ma"][0] * e[t - 1]
        )
    return y


def simulate(case: Case, truth: dict[str, Any], rng: np.random.Generator) -> tuple[Array, Any]:
    """The series, with `HORIZON` more values for the forecasts, and its regressor."""
    model, n, extra, start = case.model, case.n + HORIZON, {}, np.zeros(0)
    if case.regressor:
        extra["x"] = rng.standard_normal(n)
    # A conditional likelihood takes the first values as given: they must not depend on the truth.
    if isinstance(model, tz.TAR) or getattr(model, "likelihood", None) == "conditional":
        reach = max(model.order, *np.atleast_1d(getattr(model, "delay", 0)))
        start = rng.standard_normal(reach)
        extra["initial"] = start[-max(model.order, truth.get("delay", 0)) :]
    if isinstance(model, tz.DLM | tz.TVAR):
        y = dynamic.simulate(model, truth, n, extra.get("x"), rng)
    elif isinstance(model, tz.ETS):
        y = smoothing.simulate(truth, n, rng)
    elif isinstance(model, tz.Breaks):
        y = breaks.simulate(model, truth, case.n, HORIZON, rng)
    elif isinstance(model, tz.Sinusoid) and model.order:
        t = np.arange(1.0, n + 1) if case.uneven is None else case.uneven
        sd = np.zeros(n) if case.sd is None else np.pad(case.sd, (0, HORIZON))
        y = cycles.simulate(model, truth, t, sd, rng)
    elif model.transform == "log":
        start, extra = np.exp(start), {"initial": np.exp(start), "x": extra["x"]}
        y = np.r_[start, model.simulate(n - 1, seed=rng, **truth, **extra | {"x": extra["x"][1:]})]
    elif isinstance(model.transform, BoxCox):
        rest = {name: truth[name] for name in ("intercept", "phi", "v")}
        y = np.r_[CENTRE, tz.AR(1).simulate(n - 1, seed=rng, **rest, initial=CENTRE)]
    elif isinstance(model, tz.Regression) and model.noise == "t":
        y = _conditional_arma(truth, extra["x"], rng)
    else:
        y = np.r_[start, model.simulate(n - len(start), seed=rng, **truth, **extra)]
    if isinstance(model.transform, BoxCox):
        y = np.nan_to_num(CENTRE * special.inv_boxcox(y / CENTRE - 1, truth["lambda"]), nan=np.inf)
    y[list(case.gaps)] = np.nan
    return y, extra.get("x")
