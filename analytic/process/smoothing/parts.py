"""What a smoothing model is made of: its states, its constants, and the rows of its design."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.data.layout import Layout, Variable
from tszoo.analytic.process.waves import has_sine, wave_angles

TRENDS = ("level", "drift", "linear", "damped")


class Steps(NamedTuple):
    """All that the filter needs to know of a model and its times."""

    F: Array
    seen: Array
    """1 where y was seen, and 0 in a gap."""
    sources: Array
    """For each state's gain, and then the damping: its constant's place, or −1, and a factor."""
    slope: int
    """The slope's place among the states, which is 1; or 0 if there is none."""


@dataclass(frozen=True)
class Parts:
    trend: str
    seasons: tuple[tuple[str, float, tuple[int, ...]], ...]
    """Each one's name, period and harmonics."""

    @property
    def sloped(self) -> bool:
        return self.trend != "level"

    @cached_property
    def smoothed(self) -> list[str]:
        """The parts that have a smoothing constant. Any damping follows those."""
        slope = ["slope"] * (self.trend in ("linear", "damped"))
        return ["level", *slope, *(name for name, *_ in self.seasons)]

    @cached_property
    def waves(self) -> list[tuple[int, int, str]]:
        """For each of the seasons' states: which season's it is, its harmonic, and its kind."""
        return [
            (j, harmonic, kind)
            for j, (_, period, harmonics) in enumerate(self.seasons)
            for harmonic in harmonics
            for kind in ("cos", "sin")[: 1 + int(has_sine([harmonic / period])[0])]
        ]

    @cached_property
    def states(self) -> list[str]:
        waves = [f"{self.seasons[j][0]} {kind} {harmonic}" for j, harmonic, kind in self.waves]
        return ["level", *["slope"] * self.sloped, *waves]

    def layout(self, regressors: Sequence[str]) -> Layout:
        return Layout(
            [
                Variable("initial", {"state": self.states}),
                Variable("beta", {"regressor": regressors}),
                Variable("smoothing", {"part": self.smoothed}),
                Variable("damping") if self.trend == "damped" else None,
                Variable("v"),
            ]
        )

    @cached_property
    def _frequencies(self) -> Array:
        return np.array([harmonic / self.seasons[j][1] for j, harmonic, _ in self.waves])

    @cached_property
    def _sources(self) -> Array:
        """A gain of 2/period on every wave would move one step's seasonal effect by the error."""
        found = [(0, 1.0)] + [(1, 1.0) if "slope" in self.smoothed else (-1, 0.0)] * self.sloped
        for (j, *_), paired in zip(self.waves, has_sine(self._frequencies)):
            name, period, _ = self.seasons[j]
            found.append((self.smoothed.index(name), (1 + paired) / period / len(self.seasons)))
        return np.array([*found, (len(self.smoothed) if self.trend == "damped" else -1, 1.0)])

    def steps(self, seen: Array) -> Steps:
        F = np.zeros((len(seen), len(self.states)))
        late = np.array([kind == "sin" for *_, kind in self.waves]) * np.pi / 2
        F[:, 0] = 1
        F[:, 1 + self.sloped :] = np.cos(wave_angles(self._frequencies, np.arange(len(F))).T - late)
        return Steps(F, seen.astype(float), self._sources, int(self.sloped))
