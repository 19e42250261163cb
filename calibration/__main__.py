import argparse
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import pandas as pd

from calibration.cases import CASES
from calibration.run import LEVEL, calibrate
from tszoo.priors import Conjugate

PLANTED = Conjugate(0, 0.09, 10, 14)  # in place of d0 = 10


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m calibration", description="Prints Markdown.")
    parser.add_argument("--replications", type=int, default=500)
    parser.add_argument("--only", default="", help="run the cases whose names hold this text")
    arguments = parser.parse_args()
    rates = ["failed", "rerun", "diverged", "50% at 1", "90% at 1", "50% at 10", "90% at 10"]
    print("| case | method | smallest p | " + " | ".join(rates) + " |\n" + "|---" * 10 + "|")
    p_values = []
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the workers already fill the cores
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        run = partial(
            calibrate, replications=arguments.replications, mapper=partial(pool.map, chunksize=5)
        )
        for case in (case for case in CASES if arguments.only in case.name):
            for method in case.methods:
                outcome = run(case, method)
                p_values.append(outcome.p_values)
                shares = " | ".join(f"{share:.1%}" for share in outcome.replications[rates].mean())
                print(
                    f"| {case.name} | {method} | {p_values[-1].min():.2g} | {shares} |", flush=True
                )
        planted = run(CASES[0], "exact", fitted_prior=PLANTED).p_values.min()
    every = pd.concat(p_values)
    limit = LEVEL / len(every)
    print(f"\n{len(every)} tests: the smallest p is {every.min():.2g}, and the limit {limit:.2g}.")
    print(f"With an error planted in the prior it is {planted:.2g}.")
    return int(every.min() < limit or planted > limit)


if __name__ == "__main__":
    raise SystemExit(main())
