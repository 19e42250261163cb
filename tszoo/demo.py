"""The `tszoo` command: fit four models by NUTS, and check each against its exact posterior."""

import argparse
import os
import sys
import time
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import tszoo as tz
from tszoo.models import Model

if TYPE_CHECKING:
    from tszoo.fits.base import Fit


def examples() -> list[tuple[str, Model, pd.Series]]:
    load = tz.datasets.load
    return [
        ("the level of Lake Huron", tz.AR(1), load("lake_huron")),
        ("fish recruitment", tz.AR(2), load("rec_soi")["rec"]),
        ("the Southern Oscillation Index", tz.Sinusoid(period=12), load("rec_soi")["soi"]),
        ("log10 lynx trappings", tz.TAR(2, delay=2), np.log10(load("lynx"))),
    ]


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0 if every check passes, and 1 if any fails."""
    options = _options(argv)
    print("Fitting four models by NUTS, and checking each against its exact posterior.")
    print("The first run compiles each model, which can take a minute; later runs reuse that.")
    fits, failed = {}, []
    for subject, model, y in examples():
        title, start = f"{model!r} on {subject}", time.perf_counter()
        print(f"\n== {title}\n{model.equation}", flush=True)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", tz.SamplingWarning)  # the check below says it in full
            fit = tz.fit(model, y, method="nuts", seed=options.seed, progressbar=False)
        fits[title], verdict = fit, fit.check()
        print(verdict, *fit.notes(), sep="\n")
        print(f"Took {time.perf_counter() - start:.1f} s.", flush=True)
        if not verdict.passed:
            failed.append(repr(model))
    _save_figure(fits, options.figure)
    print(f"\nSaved the draws over their exact densities to {options.figure}")
    if failed:
        print(f"FAILED: {len(failed)} of {len(fits)} fits failed their check: {', '.join(failed)}")
    else:
        print(f"PASSED: all {len(fits)} fits agree with their exact posteriors.")
    return int(bool(failed))


def _options(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tszoo",
        description="Fit AR(1), AR(2), a sinusoid and a TAR to real series by NUTS, and check "
        "each against its exact posterior. The exit status is 1 if a check fails.",
    )
    parser.add_argument(
        "--figure",
        type=Path,
        default=Path("tszoo-demo.png"),
        metavar="PATH",
        help="where to save the figure, as .png, .pdf or .svg (default: %(default)s)",
    )
    parser.add_argument("--seed", type=int, default=1, help="the sampler's (default: %(default)s)")
    options = parser.parse_args(argv)
    # Refuse these now, not after a minute of sampling.
    figure = options.figure
    if figure.suffix.lower() not in (".png", ".pdf", ".svg"):
        parser.error(f"--figure must end in .png, .pdf or .svg, got {figure}")
    if figure.is_dir() or not os.access(figure if figure.exists() else figure.parent, os.W_OK):
        parser.error(f"cannot write {figure}; give --figure a file in a folder that you can write")
    if options.seed < 0:
        parser.error(f"--seed must be 0 or more, got {options.seed}")
    return options


def _save_figure(fits: dict[str, Fit], path: Path) -> None:
    from matplotlib.figure import Figure  # not pyplot, which would look for a screen

    columns = 5
    rows = [-(-len(fit.layout.labels) // columns) for fit in fits.values()]
    figure = Figure(figsize=(12, 1.9 * sum(rows)), layout="constrained")
    parts = figure.subfigures(len(fits), squeeze=False, height_ratios=rows).ravel()
    for part, height, (title, fit) in zip(parts, rows, fits.items()):
        part.suptitle(title, x=0.005, ha="left", weight="bold")
        axes = part.subplots(height, columns).ravel()
        used = tz.plots.posterior(fit, axes=axes)
        for ax in axes:
            ax.spines[["top", "right"]].set_visible(False)
            ax.set_visible(ax in list(used))
    figure.legend(*used[0].get_legend_handles_labels(), loc="upper right", frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    sys.exit(main())
