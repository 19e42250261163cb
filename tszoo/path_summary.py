"""Summaries of paths, whose tails may be too heavy for a mean."""

from typing import Any

import numpy as np

from tszoo.analytic.data.arguments import Array, percent_labels, tails


def quantiles(paths: Array, levels: Any) -> Array:
    """At each step, of paths that may be +inf."""
    found = np.quantile(np.minimum(paths, 1e300), levels, axis=0)
    return np.where(found > 1e200, np.inf, found)


def describe(
    paths: Array, prob: float, heavy: bool, jumps: bool = False
) -> tuple[dict[str, Array], Array, Array]:
    """The columns of a summary; the steps whose moments are clipped; and those that are wild.

    Where paths may make rare `jumps`, an sd that is wide beside their bulk is to be expected.
    """
    ends, clipped = tails(prob), np.zeros(paths.shape[1], bool)
    *shown, least, low, high, most = quantiles(
        paths, [ends[0], 0.5, ends[1], 0.005, 0.05, 0.95, 0.995]
    )
    with np.errstate(over="ignore", invalid="ignore"):
        moments = np.array([paths.mean(axis=0), paths.std(axis=0)])
        if heavy:
            tamed = paths.clip(least, most)
            clipped = ~(moments[1] <= 1.3 * (sd := tamed.std(axis=0))) & ~np.isnan(low)
            moments = np.where(clipped, [tamed.mean(axis=0), sd], moments)
        # A normal's sd is 0.3 of that range.
        wild = (moments[1] > high - low) & (len(paths) >= 100 and not jumps) | np.isinf(most)
    moments[:, wild & heavy] = np.nan
    lower, upper = percent_labels(ends)
    columns = dict(zip(["mean", "sd", lower, "median", upper], [*moments, *shown]))
    return columns, clipped & ~wild, wild
