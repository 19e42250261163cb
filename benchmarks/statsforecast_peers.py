"""Run one of statsforecast's models on series given as JSON. It needs its own environment."""

import json
import sys
import time
import warnings

import numpy as np
from statsforecast import models

LEVELS = [20, 40, 60, 80, 95]
KEYS = [*(f"lo-{level}" for level in LEVELS[::-1]), "mean", *(f"hi-{level}" for level in LEVELS)]


def quantiles(y: list[float], period: int, steps: int) -> list[list[float]]:
    found = getattr(models, sys.argv[1])(season_length=period).forecast(
        np.array(y), steps, level=LEVELS
    )
    return [np.asarray(found[key]).tolist() for key in KEYS]


warnings.simplefilter("ignore")
jobs = json.load(sys.stdin)
quantiles(*jobs[0])  # imports and compilation
start = time.process_time()
found = [quantiles(*job) for job in jobs]
print(json.dumps([found, time.process_time() - start]))
