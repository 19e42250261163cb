"""Which models the automatic forecast averages, and how they are weighed."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.regressors import Coding
from tszoo.analytic.data.series import varying
from tszoo.analytic.process.waves import as_numbers
from tszoo.models.ets import ETS

SCALES = {"": (None, 0.4), "square roots": (0.5, 0.4), "logs": ("log", 0.2)}
"""Each one's transform, and its prior weight."""
TRUST = 0.3
"""The power of the evidence. At 1, one of several wrong models would take all the weight."""
CYCLES = 1.5
"""How many a series must span, for a season to be used."""
INTERMITTENT = 0.25
"""The share of zeros from which a series is taken to be."""


class Plan(NamedTuple):
    """A row of members for each trend, with one for each scale."""

    members: list[dict[str, ETS]]
    prior: list[float]
    trust: list[float]

    def weights(self, log_evidence: Array) -> Array:
        """The trends have equal shares, which the scales divide by their evidence."""
        behind = log_evidence - log_evidence.max(axis=1, keepdims=True)
        return softmax(behind * self.trust + np.log(self.prior), axis=1) / len(self.members)


@dataclass(frozen=True)
class Auto:
    """A weighted average of `ETS` models, with two kinds of trend on up to three scales.

    period: of a season, in steps, or a list of them. By default it is read from the calendar.
        1 means that there is none.
    """

    period: Any = None

    def __post_init__(self) -> None:
        if self.period is not None:
            object.__setattr__(self, "period", as_numbers("period", self.period))
            if self.period != 1:
                ETS(period=self.period)

    def __repr__(self) -> str:
        return "Auto()" if self.period is None else f"Auto(period={self.period!r})"

    def read(self, y: Any, x: Any = None, sd: Any = None) -> Data:
        """Check the data, and put them in time order."""
        if sd is not None:
            raise ValueError("Auto takes no sd; only tz.Sinusoid does")
        data = Data.read(y, x, Coding(intercept=True))
        if not is_constant(data):
            varying(data.series)
        return data

    def periods(self, data: Data) -> tuple[list[float], list[float]]:
        """Those that are used, and those for which the series is too short."""
        wanted = data.series.timeline.periods if self.period is None else np.ravel(self.period)
        every, seen = (
            sorted(float(p) for p in wanted if p > 1),
            np.flatnonzero(data.series.observed),
        )
        used = [period for period in every if np.ptp(seen) + 1 >= CYCLES * period]
        return used, every[len(used) :]

    def plan(self, data: Data) -> Plan:
        y, periods = data.y[data.series.observed], self.periods(data)[0]
        sparse = is_intermittent(data)
        bends = not sparse and len(y) >= 8 and y.min() >= 0 and y.max() > 1.01 * y.min()
        scales = list(SCALES.items())[: 1 + bends + (bends and _suits_logs(y, periods))]
        season: dict[str, Any] = (
            {"period": periods, "harmonics": _harmonics(periods)} if periods else {}
        )
        members = [
            {
                ", ".join(filter(None, [trend, name])): ETS(trend, **season, transform=transform)  # type: ignore[arg-type]
                for name, (transform, _) in scales
            }
            for trend in (["level"] if sparse or len(y) < 4 else ["damped", "drift"])
        ]
        # With few values and no season, the evidence says little of how a trend will go on.
        # Logs must always earn their weight, since on the wrong series they run away.
        trust = [TRUST * bool(periods or len(y) >= 50 or name == "logs") for name, _ in scales]
        return Plan(members, [weight for _, (_, weight) in scales], trust)


def _suits_logs(y: Array, periods: list[float]) -> bool:
    """Not if it often changes e-fold, as rain does: values near zero would set the spread."""
    lags = [1, *(round(period) for period in periods if round(period) < len(y))]
    return y.min() > 0 and any(np.log(y[lag:] / y[:-lag]).std() < 1 for lag in lags)


def _harmonics(periods: list[float]) -> Any:
    """A week of hours needs many, to tell its days' shapes apart."""
    found = [12, *(20 if period % periods[0] == 0 else 10 for period in periods[1:])]
    found = [min(most, int(period // 2)) for most, period in zip(found, periods)]
    return found if len(found) > 1 else found[0]


def ceiling(data: Data, steps: int) -> Array:
    """For paths on logs, which can pass any sane value: twice the record, growing twice as fast as
    that did in the later half of the series. Regressors could take a series anywhere.
    """
    y = data.y[data.series.observed]
    rate = np.log(y.max() / y[: len(y) // 2].max()) / (len(y) / 2)
    growth = np.minimum(2 * rate * np.arange(1, steps + 1), 300)
    return 2 * y.max() * np.exp(growth) + (0 if data.x is None else np.inf)


def is_constant(data: Data) -> bool:
    return bool(np.fmax.reduce(data.y) == np.fmin.reduce(data.y))


def is_intermittent(data: Data) -> bool:
    y = data.y[data.series.observed]
    return bool(y.min() == 0 and np.mean(y == 0) >= INTERMITTENT)
