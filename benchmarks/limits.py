"""Run input just inside each size limit under a cap on memory. Just past it must be refused.

The cap is Linux's. It is 2 GB more than the process holds once it has its libraries and its data.
"""

import re
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import tszoo as tz

CAP = 2**31


def noise(*shape: int) -> Any:
    return np.random.default_rng(shape).standard_normal(shape)


def wandering(n: int) -> Any:
    return noise(n) + noise(n + 1)[1:].cumsum()


def steady(order: int) -> tz.Model:
    return tz.TVAR(order, discount=0.9999, variance_discount=0.99)


def fit(model: tz.Model, *data: Any, draws: int = 1000) -> tz.Fit:
    return tz.fit(model, *data, method="exact", draws=draws, seed=0)


def used(model: tz.Model, *data: Any, draws: int = 1000) -> Callable[[], Any]:
    """A fit that is then printed, forecast and checked."""

    def call() -> Any:
        found = fit(model, *data, draws=draws)
        return str(found), found.forecast(2, *(x[:2] for x in data[1:])), found.check()

    return call


def then(found: tz.Fit, call: Callable[[Any], Any]) -> Callable[[], Any]:
    return lambda: call(found)


class Case(NamedTuple):
    n: int
    """Within 3% of the limit."""
    prepare: Callable[[int], Callable[[], Any]]


CASES = {
    "AR(2), rows": Case(10_000_000, lambda n: used(tz.AR(2), noise(n))),
    "AR(25), rows": Case(10_000_000, lambda n: used(tz.AR(25), noise(n))),
    "AR(400), rows": Case(620_000, lambda n: used(tz.AR(400), noise(n))),
    "TAR(1), rows": Case(4_600_000, lambda n: used(tz.TAR(1), noise(n))),
    "TAR(9), rows": Case(1_120_000, lambda n: used(tz.TAR(9), noise(n))),
    "three regimes, rows": Case(4000, lambda n: used(tz.TAR(2, regimes=3), noise(n))),
    "unknown frequency, rows": Case(4_000_000, lambda n: used(tz.Sinusoid(ar=0), noise(n))),
    "unknown frequency in AR(1) noise, rows": Case(
        2_750_000, lambda n: used(tz.Sinusoid(), noise(n))
    ),
    "200 waves, rows": Case(205_000, lambda n: used(tz.Sinusoid(0.001, harmonics=200), noise(n))),
    "400 regressors, rows": Case(155_000, lambda n: used(tz.Regression(), noise(n), noise(n, 400))),
    "AR(1) errors, rows": Case(10_000_000, lambda n: used(tz.Regression(ar=1), noise(n))),
    "MA(1) errors, rows": Case(6_200_000, lambda n: used(tz.Regression(ma=1), noise(n))),
    "AR(2) errors, regressors": Case(
        199, lambda n: used(tz.Regression(ar=2), noise(2000), noise(2000, n))
    ),
    "AR(2) with t noise, rows": Case(
        990_000, lambda n: used(tz.AR(2, noise="t"), noise(n), draws=100)
    ),
    "local level, rows": Case(1_000_000, lambda n: used(tz.DLM(), wandering(n), draws=100)),
    "discounted DLM of 24 states, rows": Case(
        314_000, lambda n: used(tz.DLM(period=24, discount=0.999), wandering(n))
    ),
    "TVAR(40), rows": Case(395_000, lambda n: used(steady(40), noise(n))),
    "a local level's states, rows": Case(
        860_000, lambda n: then(fit(tz.DLM(), wandering(n)), lambda f: f.states())
    ),
    "a TVAR(12)'s states, rows": Case(
        198_000, lambda n: then(fit(steady(12), noise(n)), lambda f: f.states())
    ),
    "breaks, rows": Case(20_000, lambda n: used(tz.Breaks(), noise(n))),
    "draws a chain": Case(1_550_000, lambda n: used(tz.AR(2), noise(100), draws=n)),
    "forecast, steps": Case(
        15_500, lambda n: then(fit(tz.TAR(2), noise(99)), lambda f: f.forecast(n).summary())
    ),
    "add_groups, rows": Case(31_000, lambda n: fit(tz.AR(2), noise(n)).add_groups),
    "replicates": Case(62, lambda n: then(fit(tz.AR(2), noise(10**6)), lambda f: f.replicate(n))),
}


def _held(measure: str) -> int:
    status = Path("/proc/self/status").read_text(encoding="utf-8")
    return 1024 * int(re.findall(rf"{measure}:\s*(\d+)", status)[0])


def run(name: str) -> None:
    import resource

    warnings.simplefilter("ignore", tz.ModelWarning)
    used(tz.AR(1), noise(50))()  # loads the libraries
    n, prepare = CASES[name]
    try:
        prepare(int(1.03 * n))()
    except ValueError as error:
        assert "limit of" in str(error), error
    else:
        raise AssertionError(f"{name}: {n:,} is not near the limit")
    call, start = prepare(n), time.perf_counter()
    Path("/proc/self/clear_refs").write_text("5", encoding="utf-8")  # forget the earlier peak
    before = _held("VmRSS")
    resource.setrlimit(resource.RLIMIT_DATA, (_held("VmData") + CAP,) * 2)
    call()
    peak, took = (_held("VmHWM") - before) / 2**30, time.perf_counter() - start
    print(f"| {name} | {n:,} | {peak:.1f} GB | {took:.0f} s |")


def main() -> int:
    if sys.argv[1:]:
        run(sys.argv[1])
        return 0
    print("| case | size | memory | time |\n|---|---|---|---|", flush=True)
    runs = [subprocess.run([sys.executable, "-m", __spec__.name, name]) for name in CASES]
    return int(any(each.returncode for each in runs))


if __name__ == "__main__":
    raise SystemExit(main())
