"""Data and timing."""

import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import tszoo as tz
from tszoo.analytic.data.arguments import Array


def ar_data(n: int, seed: int) -> Array:
    return tz.AR(2).simulate(n, seed=seed, phi=[0.5, 0.2], intercept=0.3).to_numpy()


def t_data(n: int, seed: int) -> Array:
    model = tz.AR(2, noise="t", nu=4)
    return model.simulate(n, seed=seed, phi=[0.5, 0.2], intercept=0.3).to_numpy()


def tar_data(n: int, seed: int) -> Array:
    return tz.TAR(1, threshold=1.5).simulate(n, seed=seed, phi=[-0.3, 0.9]).to_numpy()


def timed(job: Callable[[], Any], budget: float = 0.0) -> tuple[float, Any]:
    """The median time of as many runs as fit in the budget (at least one), and the last result."""
    times: list[float] = []
    while not times or sum(times) < budget:
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return float(np.median(times)), result


def in_new_process(code: str) -> tuple[float, str]:
    return timed(lambda: subprocess.check_output([sys.executable, "-c", code], text=True))


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def print_row(*cells: object, header: bool = False) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    if header:
        print("|" + "---|" * len(cells))
