import argparse
import multiprocessing
import os
import re
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from calibration.cases import CASES
from calibration.coverage import TRUTHS, coverage
from calibration.real_series import real_series
from calibration.run import LEVEL, calibrate
from calibration.sweep import MODELS, SANE, sweep
from tszoo.priors import Conjugate

PLANTED = Conjugate(0, 0.09, 10, 14)  # in place of d0 = 10


def row(*cells: Any, header: bool = False) -> None:
    shown = (
        ("-" if np.isnan(cell) else f"{cell:.1%}") if isinstance(cell, float) else str(cell)
        for cell in cells
    )
    print("\n" * header + f"| {' | '.join(shown)} |", flush=True)
    if header:
        print("|---" * len(cells) + "|")


def ranks(arguments: argparse.Namespace, mapper: Any) -> bool:
    rates = [
        "poor",
        "failed",
        "rerun",
        "diverged",
        "50% at 1",
        "90% at 1",
        "50% at 10",
        "90% at 10",
    ]
    row("case", "method", "runs", "smallest p", *rates, header=True)
    p_values, run = [], partial(calibrate, replications=arguments.replications, mapper=mapper)
    for case in (case for case in CASES if re.search(arguments.only, case.name)):
        for method in case.methods:
            outcome = run(case, method)
            p_values.append(outcome.p_values)
            row(
                case.name,
                method,
                len(outcome.replications),
                f"{p_values[-1].min():.2g}",
                *outcome.replications[rates].astype(float).mean(),
            )
    planted = run(CASES[0], "exact", fitted_prior=PLANTED).p_values.min()
    every = pd.concat(p_values)
    limit = LEVEL / len(every)
    print(f"\n{len(every)} tests: the smallest p is {every.min():.2g}, and the limit {limit:.2g}.")
    print(f"With an error planted in the prior it is {planted:.2g}.")
    return planted < limit < every.min()


def defaults(arguments: argparse.Namespace, mapper: Any) -> bool:
    truths = [truth for truth in TRUTHS if re.search(arguments.only, truth.name)]
    found = pd.DataFrame(coverage(truth, arguments.replications, mapper) for truth in truths)
    row("truth", "n", *found, header=True)
    for truth, shares in zip(truths, found.to_numpy()):
        row(truth.name, truth.n, *shares)
    return not (found["threshold"] < 0.9).any()


def real(arguments: argparse.Namespace, mapper: Any) -> bool:
    rates = ["sane", "check passed", "set aside", "adequate", "covered", "covered if adequate"]
    row("model", "series", "errors", *rates, header=True)
    faults, passed = [], True
    for model in (model for model in MODELS if re.search(arguments.only, repr(model))):
        found = sweep(model, real_series(), mapper)
        errors = found["error"].count()
        row(f"`{model!r}`", len(found), errors, *found[rates].astype(float).mean())
        wrong = found.loc[~found["sane"] | found["error"].notna(), "error"].fillna("not sane")
        faults += [f"{model!r} on {name}: {error}" for name, error in wrong.items()]
        passed &= not errors and found["sane"].mean() >= SANE
    print("", *faults, sep="\n")
    return passed


PARTS = {"ranks": ranks, "defaults": defaults, "real": real}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m calibration", description="Prints Markdown.")
    parser.add_argument("--part", choices=PARTS, help="run one table alone")
    parser.add_argument("--replications", type=int, default=500)
    parser.add_argument("--only", default="", help="run the part's rows that match this pattern")
    arguments = parser.parse_args()
    if arguments.only and not arguments.part:
        parser.error("--only needs --part")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the workers already fill the cores
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        mapper = partial(pool.map, chunksize=5)
        parts = [PARTS[arguments.part]] if arguments.part else PARTS.values()
        passed = [part(arguments, mapper) for part in parts]
    return int(not all(passed))


if __name__ == "__main__":
    raise SystemExit(main())
