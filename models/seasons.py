"""The options `period` and `harmonics` of a model whose seasons are sums of waves."""

from typing import Any

import numpy as np

from tszoo.analytic.data.arguments import whole
from tszoo.analytic.data.lags import distinct, is_many
from tszoo.analytic.process.waves import as_numbers

MAX_HARMONIC = 100
WHOLE_SEASON, HARMONICS = 24, 6
"""By default a season of up to 24 steps has all its harmonics, and a longer one has 6."""


def frozen(value: Any) -> Any:
    return tuple(map(frozen, value)) if is_many(value) else np.asarray(value).item()


def checked_seasons(model: Any) -> dict[str, Any]:
    """Those options as numbers and tuples."""
    if model.period is not None:
        return {"period": as_numbers("period", model.period), "harmonics": frozen(model.harmonics)}
    if model.harmonics is not None:
        raise ValueError("harmonics needs a period")
    return {}


def seasons(model: Any) -> list[tuple[str, float, tuple[int, ...]]]:
    """Each one's name, period and harmonics, less any wave that a shorter season has."""
    periods = [] if model.period is None else np.atleast_1d(model.period).tolist()
    several = len(periods) > 1 and is_many(model.harmonics)
    wanted = model.harmonics if several else [model.harmonics] * len(periods)
    if len(wanted) != len(periods):
        raise ValueError(
            f"harmonics must have an entry for each of the {len(periods)} periods, got {wanted}"
        )
    found, frequencies = [], set()
    for period, chosen in sorted(zip(periods, wanted), key=lambda pair: pair[0]):
        if period < 2:
            raise ValueError(f"a period must be at least 2 steps, got {period:g}")
        most, name = int(period // 2), f"season {period:g}" if len(periods) > 1 else "season"
        chosen = (most if period <= WHOLE_SEASON else HARMONICS) if chosen is None else chosen
        highest = max(distinct("harmonics", chosen, 1), default=0) if is_many(chosen) else chosen
        highest = whole(
            f"harmonics, for a period of {period:g},", highest, 1, min(most, MAX_HARMONIC)
        )
        every = distinct("harmonics", chosen, 1) if is_many(chosen) else range(1, highest + 1)
        if not (new := tuple(h for h in every if round(h / period, 12) not in frequencies)):
            raise ValueError(f"the period {period:g} only repeats waves of the others; drop it")
        frequencies |= {round(h / period, 12) for h in new}
        found.append((name, period, new))
    return found
