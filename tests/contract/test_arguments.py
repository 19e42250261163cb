"""Bad arguments get an error that names them, and input past the limits a quick one."""

import subprocess
import sys

import numpy as np
import pytest

import tszoo as tz
from tests.common import ROOT, ar_series, noise, quick
from tests.registry import manual
from tszoo.priors import Conjugate, HalfNormal, Independent, InverseGamma, Reference, Uniform

Y = ar_series([0.5], 60)
FIT = quick(tz.AR(1), Y, draws=50)
COUNTS = {
    "order": [tz.AR, tz.TAR, lambda n: tz.select_order(Y, n)],
    "lag": [
        lambda n: tz.AR([1, n]),
        lambda n: tz.analytic.sample_acf(Y, n),
        lambda n: tz.analytic.acf(0.5, n),
        FIT.ljung_box,
    ],
    "delay": [lambda n: tz.TAR(1, delay=n), lambda n: tz.TAR(1, delay=[1, n])],
    "regimes": [lambda n: tz.TAR(1, regimes=n)],
    "harmonics": [lambda n: tz.Sinusoid(harmonics=n), lambda n: tz.Sinusoid(0.01, harmonics=n)],
    "ar": [lambda n: tz.Regression(ar=n), lambda n: tz.analytic.cochrane_orcutt(Y, ar=n)],
    "ma": [lambda n: tz.Regression(ma=n)],
    "n": [lambda n: tz.AR(0).simulate(n, seed=1), FIT.replicate, FIT.prior_predictive],
    "steps": [FIT.forecast],
    "draws": [lambda n: tz.fit(tz.AR(1), Y, draws=n)],
    "chains": [lambda n: tz.fit(tz.AR(1), Y, chains=n)],
    "size": [FIT.exact.draw],
    "holdout": [lambda n: tz.compare(FIT, FIT, holdout=n)],
}


@pytest.mark.parametrize("name", COUNTS)
@pytest.mark.parametrize("value", [-1, 2.5, 10**12, np.nan, np.inf, "2", True])
def test_counts(name, value):
    for call in COUNTS[name]:
        with pytest.raises(ValueError, match=f"{name} must be a whole number from|{name}s must"):
            call(value)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Conjugate(0, [[1, 2], [2, 1]], 1, 1), "positive definite"),
        (lambda: Conjugate(0, [[1, 0.5], [0, 1]], 1, 1), "symmetric"),
        (lambda: Conjugate(0, np.ones((2, 3)), 1, 1), "square"),
        (lambda: Conjugate(0, -1, 1, 1), "positive definite"),
        (lambda: Conjugate(0, 1, 0, 1), "n0"),
        (lambda: Conjugate(np.nan, 1, 1, 1), "m0"),
        (lambda: Independent(0, 0, HalfNormal(1)), "sd must be positive"),
        (lambda: Independent(0, 1, 1.0), "noise must be"),
        (lambda: InverseGamma(1, -1), "beta"),
        (lambda: Uniform(1, 1), "upper"),
        (
            lambda: tz.fit(tz.AR(2, prior=Conjugate([0, 0], 1, 1, 1)), Y),
            r"3 coefficients: intercept, phi\[1\]",
        ),
        (lambda: tz.fit(tz.TAR(2, prior=Independent(0, [1, 1], HalfNormal(1))), Y), "sd has shape"),
        (lambda: tz.AR(1, prior=Reference), "prior must be"),
        (lambda: tz.AR(1, likelihood="full"), "likelihood must be one of"),
        (lambda: tz.AR([1, 12], stationary=True), "every lag"),
        (lambda: tz.Sinusoid(12).exact(Y), "period="),
        (lambda: tz.Sinusoid(0), "positive"),
        (lambda: tz.Sinusoid(0.1, period=10), "not both"),
        (lambda: tz.Sinusoid(Uniform(0, 0.5), ar=0).exact(Y), "improper"),
        (lambda: tz.TAR(1, regimes=4), "at most two"),
        (lambda: tz.TAR(1, threshold=(1, 0)), "increasing"),
        (lambda: tz.TAR(1, delay=0).exact(Y), "outside variable"),
        (lambda: tz.TAR(1, threshold=Uniform(-9, 9), prior=Reference()).exact(Y), "proper prior"),
        (lambda: tz.TAR(1, partition=lambda last: 2).exact(Y), "regime number from 0 to 1"),
        (lambda: tz.TAR(1).mle(np.r_[np.zeros(50), 1, 2, 0, 3, 0]), "too many ties"),
        (lambda: tz.TAR(1, delay=[1, 9]).mle(np.arange(22) + Y[:22] / 9), "under every delay"),
        (lambda: tz.fit(manual.Ricker(), Y, Y), "takes no x"),
        (lambda: tz.fit(tz.AR(1), Y, method="metropolis"), "method, for AR, must be one of"),
        (lambda: tz.fit(tz.TAR(1, delay=[1, 2]), Y, method="metropolis"), "one delay"),
        (lambda: tz.fit(Y, tz.AR(1)), "model must be"),
        (lambda: tz.fit(tz.AR(1), Y, seed=-1), "seed"),
        (lambda: FIT.summary(95), "prob"),
        (lambda: tz.AR(1).simulate(5000, seed=1, phi=2), "explosive"),
        (lambda: tz.AR(2).simulate(5, seed=1, phi=0.5), "each of the lags"),
        (lambda: quick(tz.AR(1), 1.5 ** np.arange(20) + noise(20)).forecast(5000), "explosive"),
        (lambda: tz.datasets.load("amazon"), "'lynx'"),
    ],
)
def test_errors_name_their_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_moments_that_do_not_exist():
    two, one = tz.AR(1).exact(Y[:5]), tz.AR(1).exact(Y[:4])  # degrees of freedom
    assert np.isfinite(two.marginal("phi[1]").mean())
    assert two.marginal("phi[1]").std() == two.marginal("v").mean() == np.inf
    with pytest.warns(tz.ModelWarning, match="too heavy for it to have a mean"):
        assert np.isnan(one.summary().loc["phi[1]", "mean"])
    assert quick(tz.AR(1), Y[:4]).check().passed
    assert tz.Regression(ar=1).exact(noise(60).cumsum()).marginal("intercept").std() == np.inf


TOO_LARGE = """
import resource, time, numpy as np, tszoo as tz
y = np.random.default_rng(0).standard_normal(1_000_000)
fit = tz.fit(tz.AR(1), y[:50], method="exact")
long = tz.fit(tz.AR(1), y, method="exact")
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))
for call in (
    lambda: tz.fit(tz.AR(1), np.broadcast_to(1.0, 10**10)),
    lambda: tz.fit(tz.AR(1), range(10**10)),
    lambda: tz.fit(tz.AR(1), y[:50], draws=10**7, chains=100),
    lambda: tz.fit(tz.AR(400), y),
    lambda: tz.fit(tz.TAR(50), y),
    lambda: tz.fit(tz.TAR(2, regimes=3), y[:10_000]),
    lambda: tz.fit(tz.Sinusoid(harmonics=20), y),
    lambda: tz.fit(tz.Sinusoid(0.001, harmonics=200), y),
    lambda: tz.fit(tz.Regression(), y, np.broadcast_to(1.0, (10**6, 300))),
    lambda: tz.AR(1).simulate(10**9, seed=1, phi=0.5),
    lambda: fit.forecast(10**6),
    lambda: long.add_groups(),
    lambda: long.replicate(1000),
):
    start = time.process_time()
    try:
        call()
    except ValueError as error:
        print(time.process_time() - start, error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_input_past_the_limits_is_refused_quickly_in_2_gb():
    lines = subprocess.check_output([sys.executable, "-c", TOO_LARGE], text=True).splitlines()
    assert len(lines) == TOO_LARGE.count("lambda")
    for line in lines:
        assert float(line.split()[0]) < 1, line  # processor time, which other work cannot stretch
        assert "limit of" in line or "whole number from" in line


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
@pytest.mark.parametrize("name", ["AR(2), rows", "AR(1) errors, rows", "forecast, steps"])
def test_input_just_inside_a_limit_runs_in_2_gb(name):
    """`make limits` runs the rest."""
    subprocess.run([sys.executable, "-m", "benchmarks.limits", name], check=True, cwd=ROOT)
