"""pymc-extras' airline model, for a twice differenced series that it reads from stdin.

It runs in an environment of its own, since it needs an older PyMC. It is compiled once, and the
differences give it its smallest state. It prints its ESS/s and its means, as JSON.
"""

import json
import sys
import time

import arviz as az
import numpy as np
import nutpie
import pymc as pm
from pymc_extras.statespace import BayesianSARIMAX

differences = np.loadtxt(sys.stdin)
space = BayesianSARIMAX(order=(0, 0, 1), seasonal_order=(0, 0, 1, 12), verbose=False)
with pm.Model(coords=space.coords) as model:
    for name in ("ma_params", "seasonal_ma_params"):
        pm.Uniform(name, -1, 1, dims=space.param_dims[name])
    pm.Deterministic("sigma_state", pm.math.exp(pm.Flat("log_sigma")))
    space.build_statespace_graph(100 * differences[:, None])  # large, beside the filter's jitter

compiled = nutpie.compile_pymc_model(
    model, var_names=["ma_params", "seasonal_ma_params", "log_sigma"]
)
options = {"chains": 4, "cores": 2, "seed": 1, "progress_bar": False, "save_warmup": False}
start = time.perf_counter()
draws = nutpie.sample(compiled, draws=1000, tune=300, **options)
seconds = time.perf_counter() - start
table = az.summary(
    draws, var_names=["ma_params", "seasonal_ma_params", "log_sigma"], round_to="none"
)
print(json.dumps([float(table["ess_bulk"].min()) / seconds, table["mean"].tolist()[:2]]))
