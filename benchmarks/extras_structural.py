"""pymc-extras' local level, or its trend and monthly season, for a series that it reads from stdin.

It runs in an environment of its own, is compiled once, and has tszoo's priors. Each of its filters
is tried on a short run, and the quickest is timed. It prints its ESS/s and its medians, as JSON.
"""

import json
import sys
import time

import arviz as az
import numpy as np
import nutpie
import pymc as pm
from pymc_extras.statespace import structural

y, seasonal = np.loadtxt(sys.stdin), sys.argv[1] == "monthly"
unit = np.sqrt(np.mean(np.diff(y) ** 2))
names = ["sigma_noise", "sigma_trend", *["sigma_season"] * seasonal]


def compiled(filter_type):
    parts = structural.LevelTrend(order=1 + seasonal, name="trend")
    if seasonal:
        parts += structural.FrequencySeasonality(12, name="season")
    parts += structural.MeasurementError(name="noise")
    space = parts.build(filter_type=filter_type, verbose=False)
    with pm.Model(coords=space.coords) as model:
        pm.Data("P0", 1e6 * np.eye(space.k_states))  # it has no diffuse start
        pm.Data("initial_trend", np.zeros(1 + seasonal))
        pm.HalfCauchy("sigma_noise", 1)
        pm.HalfCauchy("sigma_trend", [1, 0.1][: 1 + seasonal])
        if seasonal:
            pm.Data("params_season", np.zeros(11))
            pm.HalfCauchy("sigma_season", 0.1)
        space.build_statespace_graph((y[:, None] - y[0]) / unit)
    return nutpie.compile_pymc_model(model, var_names=names)


def sample(model, draws, tune):
    options = {"chains": 4, "cores": 2, "seed": 1, "progress_bar": False, "save_warmup": False}
    start = time.perf_counter()
    found = nutpie.sample(model, draws=draws, tune=tune, **options)
    return time.perf_counter() - start, found


models = [compiled(name) for name in ("standard", "univariate", "convergent")]
seconds, draws = sample(min(models, key=lambda model: sample(model, 10, 20)[0]), 1000, 300)
ess = az.summary(draws, var_names=names, round_to="none")["ess_bulk"].min()
medians = np.hstack([draws["posterior"][name].median(["chain", "draw"]) for name in names])
print(json.dumps([float(ess) / seconds, ((unit * medians) ** 2).tolist()]))
