"""The peers, as a competent user would write them. Each sampler returns an ArviZ DataTree."""

import json
import logging
import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

SAMPLE = {"draws": 1000, "chains": 4, "cores": 2, "random_seed": 1, "quiet": True}


class Absent(Exception):
    """An optional peer is not installed."""


def pymc_ar(y: Any) -> Any:
    import pymc as pm

    with pm.Model():
        rho, sigma = pm.Normal("rho", 0, 1, shape=3), pm.HalfNormal("sigma", 1)
        start = pm.Normal.dist(
            0, 100, shape=2
        )  # free of the parameters: the conditional likelihood
        pm.AR("y", rho, sigma=sigma, constant=True, init_dist=start, observed=y)
        idata = pm.sample(nuts_sampler="nutpie", **SAMPLE)
    draws = idata.posterior
    named = {"intercept": draws["rho"][..., 0], "v": draws["sigma"] ** 2}
    named["phi"] = draws["rho"][..., 1:].rename(rho_dim_0="lag")
    idata["posterior"] = draws.to_dataset()[[]].assign({k: v.variable for k, v in named.items()})
    return idata


def pymc_tar(y: Any) -> Any:
    import pymc as pm

    with pm.Model():
        phi, v = pm.Normal("phi", 0, 10**0.5, shape=2), pm.InverseGamma("v", 2, 2)
        threshold = pm.Uniform("threshold", -5, 5)
        slope = pm.math.switch(y[:-1] > threshold, phi[1], phi[0])
        pm.Normal("y", slope * y[:-1], v**0.5, observed=y[1:])
        return pm.sample(step=[pm.NUTS([phi, v]), pm.Metropolis([threshold])], **SAMPLE)


@cache
def _compiled_t() -> Any:
    import nutpie
    import pymc as pm

    with pm.Model() as model:
        now, before, earlier = (pm.Data(name, np.zeros(3)) for name in ("now", "before", "earlier"))
        intercept, phi = pm.Flat("intercept"), pm.Flat("phi", shape=2)
        v = pm.Deterministic("v", pm.math.exp(pm.Flat("log_v")))
        nu = pm.Truncated("nu", pm.Gamma.dist(2, 0.1), lower=1)
        mu = intercept + phi[0] * before + phi[1] * earlier
        pm.StudentT("y", nu=nu, mu=mu, sigma=v**0.5, observed=now)
    return nutpie.compile_pymc_model(model)


def pymc_t(y: Any) -> Any:
    """An AR(2) with t noise and tszoo's default prior, compiled once, with the same warm-up."""
    import nutpie

    compiled = _compiled_t().with_data(now=y[2:], before=y[1:-1], earlier=y[:-2])
    options = {"chains": 4, "cores": 2, "seed": 1, "progress_bar": False, "save_warmup": False}
    return nutpie.sample(compiled, draws=1000, tune=300, **options)


@cache
def _stan_model() -> Any:
    import cmdstanpy

    try:
        cmdstanpy.cmdstan_path()
    except ValueError:
        raise Absent("CmdStan is absent: install it and set CMDSTAN") from None
    cmdstanpy.utils.get_logger().setLevel(logging.ERROR)
    source = shutil.copy(Path(__file__).with_name("ar2.stan"), tempfile.mkdtemp())
    return cmdstanpy.CmdStanModel(stan_file=source, stanc_options={"O1": True})


def stan_ar(y: Any) -> Any:
    import arviz as az

    data, options = (
        {"T": len(y), "y": y},
        {"chains": 4, "parallel_chains": 2, "show_progress": False},
    )
    fit = _stan_model().sample(data, iter_sampling=1000, seed=1, **options)
    found = {name: fit.stan_variable(name) for name in ("intercept", "phi", "v")}
    return az.from_dict(
        {"posterior": {k: v.reshape(4, 1000, *v.shape[1:]) for k, v in found.items()}}
    )


def tsdyn_setar(y: Any) -> tuple[float, float]:
    """The seconds that `setar` took, by R's own clock, and its threshold."""
    script = (
        "suppressMessages(library(tsDyn));"
        'run <- function(y) setar(y, m = 1, thDelay = 0, include = "none", trim = 0.05);'
        "invisible(capture.output(run(y[1:300])));"
        "invisible(capture.output(took <- system.time(fit <- run(y))[['elapsed']]));"
        "cat(took, format(getTh(fit), digits = 17))"
    )
    seconds, threshold = _in_r(script, y)
    return seconds, threshold


def _run(command: list[str], values: Any) -> str:
    text = "\n".join(map(repr, np.asarray(values).tolist()))
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    if done.returncode:
        raise Absent(f"the peer did not run: {done.stderr.strip().splitlines()[-1]}")
    return done.stdout


def _in_r(script: str, y: Any) -> list[float]:
    if (rscript := os.environ.get("RSCRIPT") or shutil.which("Rscript")) is None:
        raise Absent("R is absent: install it with tsDyn, and put it on PATH or set RSCRIPT")
    script = f'y <- scan(file("stdin"), quiet = TRUE); {script}'
    return list(map(float, _run([rscript, "-e", script], y).split()))


def r_airline(y: Any) -> list[float]:
    """The seconds that `arima` took, by R's own clock, and its two coefficients."""
    script = (
        "run <- function() arima(y, c(0, 1, 1), list(order = c(0, 1, 1), period = 12));"
        "fit <- run(); cat(system.time(for (i in 1:50) run())[['elapsed']] / 50, coef(fit))"
    )
    return _in_r(script, y)


def extras(script: str, values: Any, *arguments: str) -> tuple[float, list[float]]:
    """What one of the `extras_` scripts prints: its ESS per second, and its estimates."""
    if (python := os.environ.get("EXTRAS_PYTHON")) is None:
        raise Absent("pymc-extras is absent: set EXTRAS_PYTHON to a Python that has it and nutpie")
    printed = _run([python, str(Path(__file__).with_name(script)), *arguments], values)
    return json.loads(printed.splitlines()[-1])
