"""One small case of each kind of model. The suite in `contract/` runs them all.

Each series has strong dynamics, so that a wrong recursion cannot pass for the right one.
"""

import sys
from dataclasses import dataclass, replace
from functools import cache
from types import ModuleType

import numpy as np
import pandas as pd
import pymc as pm
import pytest

import tszoo as tz
from tests.common import ROOT, ar_series, blocks, lynx, noise, quick

FAMILY_SOURCE = blocks(ROOT / "docs" / "families.md", "python")[0]
manual = sys.modules["manual"] = ModuleType("manual")
exec(FAMILY_SOURCE, vars(manual))


@dataclass(frozen=True, eq=False)
class Case:
    model: tz.Model
    y: pd.Series
    x: pd.DataFrame | None = None
    exact: bool = True
    """Whether it has an exact posterior."""
    slow: bool = False

    def future(self, steps):
        return None if self.x is None else np.ones(steps)

    @property
    def dynamic(self):
        return isinstance(self.model, tz.DLM | tz.TVAR)

    @property
    def any_prior(self):
        return hasattr(self.model, "prior") and not self.dynamic and not self.own_prior

    @property
    def own_prior(self):
        return isinstance(self.model, tz.Breaks | tz.ETS)

    @property
    def breaks(self):
        return isinstance(self.model, tz.Breaks)

    @property
    def nuts(self):
        return self.estimable and (not self.breaks or self.model.breaks is not None)

    @property
    def estimable(self):
        """Whether it has an `mle`, which a list of numbers of waves has not."""
        return len(getattr(self.model, "counts", [1])) == 1

    def under(self, prior):
        """A dynamic model takes none of the book's priors, and gets a proper one by variable.
        Breaks and smoothing keep their defaults, which are proper.
        """
        if self.own_prior:
            return self
        if self.dynamic:
            prior = {"v": LAWS["v"]} | ({} if self.x is None else {"beta": pm.Normal.dist(0, 0.3)})
        return replace(self, model=replace(self.model, prior=prior))

    def fit(self, **options):
        """A new fit: of exact draws, unless there are none."""
        options = {"method": "exact" if self.exact else "nuts"} | options
        return quick(self.model, self.y, self.x, **options)


def rising(last):
    return last[0] > last[1]


MONTHS = pd.period_range("2001", periods=80, freq="M")
CYCLE = pd.Series(ar_series([1.1, -0.6], 80), MONTHS)
GAPPY = CYCLE.mask(np.isin(np.arange(80), [0, 11, 12, 30]))
WAVE = GAPPY / 3 + 2 * np.cos(0.2 * np.pi * np.arange(80))
X = pd.DataFrame({"a/b <i>$": noise(80, 1)}, MONTHS)
SEASON = np.tile([9, -3, 0, -6], 20) + 2 * noise(80, 6)
SHIFT = np.arange(80) >= 45
LAWS = {"phi": pm.Laplace.dist(0, 1), "v": pm.HalfNormal.dist(2) ** 2}

CASES = {
    "ar": Case(tz.AR(2), lynx()),
    "ar, some lags": Case(tz.AR([1, 3]), GAPPY),
    "ar, stationary": Case(tz.AR(2, stationary=True), GAPPY),
    "ar, exact likelihood": Case(tz.AR(2, likelihood="exact"), GAPPY),
    "ar(3), exact likelihood": Case(tz.AR(3, likelihood="exact"), GAPPY),
    "sinusoid": Case(tz.Sinusoid([0.1, 0.5], intercept=False), WAVE),
    "sinusoid, unknown frequency": Case(tz.Sinusoid(ar=0), WAVE),
    "sinusoid, red noise": Case(tz.Sinusoid(), WAVE),
    "sinusoid, two waves": Case(
        tz.Sinusoid(waves=2, ar=2), WAVE + 2 * np.sin(2 * np.arange(80)), slow=True
    ),
    "sinusoid, any number": Case(
        tz.Sinusoid(period=tz.priors.Uniform(3, 30), waves=[1, 2]), WAVE, slow=True
    ),
    "tar": Case(tz.TAR(2, delay=2), lynx()),
    "tar, three regimes": Case(
        tz.TAR((2, 1, 1), delay=[1, 2], regimes=3, variance="shared"), GAPPY[:50]
    ),
    "tar, outside variable": Case(tz.TAR(2, threshold=0.0), GAPPY, X),
    "tar, partition": Case(tz.TAR(2, partition=rising), GAPPY),
    "regression": Case(tz.Regression(period=10, intercept=False), WAVE, X),
    "regression, arma(1, 1)": Case(tz.Regression(ar=1, ma=1), GAPPY, X),
    "regression, arma(2, 1)": Case(tz.Regression(ar=2, ma=1), GAPPY, X),
    "ar, t noise": Case(tz.AR(2, noise="t"), GAPPY),
    "ar, priors by variable": Case(tz.AR(2, prior=LAWS), lynx()),
    "ar, exact likelihood, priors by variable": Case(
        tz.AR(2, likelihood="exact", prior=LAWS), GAPPY, slow=True
    ),
    "sinusoid, t noise, a prior on the frequency": Case(
        tz.Sinusoid(ar=0, noise="t", nu=5, prior={"frequency": pm.LogNormal.dist(-2.3, 0.1)}),
        WAVE,
        slow=True,
    ),
    "tar, t noise, a prior on the threshold": Case(
        tz.TAR(2, delay=2, noise="t", prior={"threshold": pm.Normal.dist(3.2, 0.2)}),
        lynx(),
        slow=True,
    ),
    "regression, arma(1, 1), t noise": Case(
        tz.Regression(ar=1, ma=1, noise="t"), GAPPY, X, slow=True
    ),
    "arima": Case(tz.ARIMA((1, 1, 0), seasonal=(0, 1, 1, 4)), GAPPY.cumsum(), X),
    "arima, a random walk": Case(tz.ARIMA((0, 1, 0), drift=True), GAPPY.cumsum()),
    "regression, some lags": Case(tz.Regression(ar=[1, 3]), GAPPY, slow=True),
    "ar, terms, logs": Case(tz.AR(2, trend="linear", transform="log"), np.exp(GAPPY / 4), X),
    "sinusoid, terms": Case(tz.Sinusoid(trend="linear"), WAVE, X, slow=True),
    "ar, unknown power": Case(tz.AR(2, transform="boxcox"), 10 ** lynx() / 1000, slow=True),
    "dlm": Case(tz.DLM(period=10, harmonics=1), WAVE + GAPPY.cumsum() / 2, X),
    "dlm, damped, ar, logs": Case(
        tz.DLM("damped", ar=2, static="level", transform="log"), np.exp(GAPPY / 4), slow=True
    ),
    "dlm, discounts": Case(
        tz.DLM(
            period=10,
            harmonics=1,
            discount={"trend": "unknown", "season": 0.98},
            variance_discount=0.95,
        ),
        WAVE + GAPPY.cumsum() / 2,
        slow=True,
    ),
    "tvar": Case(tz.TVAR(2), lynx(), slow=True),
    "breaks": Case(tz.Breaks(2, breaks=1), GAPPY * (1 + 3 * SHIFT) + 5 * SHIFT, X),
    "breaks, any number": Case(tz.Breaks(2), GAPPY + 3 * SHIFT),
    "breaks, of variance, logs": Case(
        tz.Breaks(2, breaks=1, changes="variance", transform="log"),
        np.exp(GAPPY * (1 + 4 * SHIFT) / 20),
        slow=True,
    ),
    "breaks, unknown power": Case(
        tz.Breaks(2, breaks=1, transform="boxcox"), np.exp(GAPPY / 9 + SHIFT / 2), slow=True
    ),
    "breaks, of a trend": Case(
        tz.Breaks(breaks=1, changes="coefficients", trend="linear"),
        GAPPY / 3 + np.abs(np.arange(80) - 45) / 2,
        slow=True,
    ),
    "smoothing": Case(tz.ETS("level"), GAPPY.cumsum() / 4 + noise(80, 5), X),
    "smoothing, damped, a season, logs": Case(
        tz.ETS(period=4, transform="log"), np.exp((CYCLE.cumsum() + SEASON) / 50), slow=True
    ),
    "the manual's family": Case(
        manual.Ricker(), np.log(tz.datasets.load("lynx") / 1000), exact=False
    ),
}
BUILT_IN = {name: case for name, case in CASES.items() if case.any_prior}
EXACT = {name: case for name, case in CASES.items() if case.exact}


NUTS = {name: case for name, case in CASES.items() if case.nuts}


def each(cases):
    def marks(case):
        stuck = pytest.mark.filterwarnings("ignore:pm.sample cannot move")
        return [pytest.mark.slow] * case.slow + [stuck] * (not case.nuts)

    return pytest.mark.parametrize(
        "case",
        [pytest.param(c, id=name, marks=marks(c)) for name, c in cases.items()],
    )


every_case = each(CASES)


@cache
def fit_of(case):
    """One fit of a case, shared by the tests that do not change it."""
    return case.fit(draws=500)
