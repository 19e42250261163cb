"""How often a TAR's default prior and range cover the truth.

That prior is set by the data, so there is nothing to draw a truth from. Each truth is fixed here.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import tszoo as tz
from calibration.cases import HORIZON
from tszoo.analytic.data.arguments import Array


class Truth(NamedTuple):
    """An order-1 TAR. Each pair is for the low regime and then the high one."""

    name: str
    n: int
    phi: tuple[float, float]
    threshold: float = np.nan
    intercept: tuple[float, float] = (0, 0)
    sd: tuple[float, float] = (1, 1)

    def simulate(self, n: int, rng: np.random.Generator) -> Array:
        y = [0.0]
        for shock in rng.standard_normal(n + 50):
            j = int(y[-1] > self.threshold)
            y.append(self.intercept[j] + self.phi[j] * y[-1] + self.sd[j] * shock)
        return np.array(y[-n:])


TRUTHS = [
    Truth("a rare high regime", 100, (0.6, -0.5), 1.5),
    Truth("a rare high regime", 200, (0.6, -0.5), 1.5),
    Truth("a rare low regime", 300, (-0.3, 0.7), -1.5),
    Truth("a kink", 200, (0.7, -0.2), 0),
    Truth("a jump in level", 200, (0.3, 0.3), 0, (1, -1)),
    Truth("a change of variance", 200, (0.5, 0.5), 0.5, sd=(1, 2)),
    Truth("a unit root below a cap", 200, (1, 0.4), 2, (0.2, 0)),
    Truth("a short series", 40, (0.7, -0.4), 0.5),
    Truth("linear", 100, (0.7, 0.7)),
    Truth("a random walk", 100, (1, 1)),
    Truth("explosive", 100, (1.03, 1.03)),
]


def covered(truth: Truth, seed: int) -> dict[str, float]:
    """Whether each central 95% interval holds the truth; NaN for a threshold that there is not."""

    def holds(draws: Array, value: float) -> float:
        return np.nan if np.isnan(value) else float(abs((draws < value).mean() - 0.5) < 0.475)

    rng = np.random.default_rng([seed, truth.n, *truth.name.encode()])
    y = truth.simulate(truth.n + HORIZON, rng)
    fit = tz.fit(tz.TAR(1), y[: truth.n], method="exact", seed=rng)
    draws, paths = fit.parameters, fit.forecast(HORIZON).draws.values
    found = {"threshold": holds(draws["threshold"], truth.threshold)}
    for j, regime in enumerate(["low", "high"]):
        found[f"phi[{regime}]"] = holds(draws["phi"][:, j], truth.phi[j])
        found[f"v[{regime}]"] = holds(draws["v"][:, j], truth.sd[j] ** 2)
    for step in (1, HORIZON):
        found[f"y at {step}"] = holds(paths[..., step - 1], y[truth.n + step - 1])
    return found


def coverage(truth: Truth, replications: int, mapper: Any = map) -> pd.Series:
    return pd.DataFrame(mapper(covered, [truth] * replications, range(replications))).mean()
