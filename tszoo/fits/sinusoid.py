"""The fit of a sinusoid."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tszoo import anytime
from tszoo.analytic.data.arguments import Array, Draws, Seed, percent_labels, tails
from tszoo.analytic.data.layout import subset, vectors
from tszoo.analytic.data.uneven import Uneven
from tszoo.analytic.display import chances
from tszoo.analytic.families.sinusoid.evidence import WaveEvidence
from tszoo.analytic.families.sinusoid.peaks import Peaks
from tszoo.analytic.process.cycles import ar_orders
from tszoo.analytic.process.orders import Orders
from tszoo.analytic.process.waves import amplitude_table
from tszoo.fits.linear import LinearFit
from tszoo.models import Sinusoid
from tszoo.models.wave_options import ends
from tszoo.prediction import Forecast


def _period(frequency: Array) -> str:
    """With enough digits to tell the interval's ends apart, which a table's four may not be."""
    low, median, high = np.nanquantile(1 / frequency, [0.025, 0.5, 0.975])
    digits = int(np.clip(np.log10(high / (high - low + 1e-300)) + 3, 3, 15))
    return f"{median:.{digits}g} ({low:.{digits}g} to {high:.{digits}g})"


class SinusoidFit(LinearFit[Sinusoid]):
    """The fit of a `tz.Sinusoid`.

    If the number of waves is unknown, each wave is described given the most probable number.
    """

    def evidence(self) -> WaveEvidence:
        """The `.probability` of a wave, against the same noise with none, from even odds.

        A flat prior on a and b cannot weigh that, so the default proper one stands in for it. Under
        t noise, the two sides are given normal noise.
        """
        return self._evidence

    @cached_property
    def _evidence(self) -> WaveEvidence:
        bound, known_power = self._scaled, "lambda" not in self.layout.variables
        return bound.resolved.weigh_waves(bound.data, bound.analysis if known_power else None)

    def count_probabilities(self) -> pd.Series:
        """The probability of each number of waves."""
        counts = pd.Index(self.model.counts, name="waves")
        found = self.exact.marginal("waves").pdf(counts) if len(counts) > 1 else 1.0
        return pd.Series(found, counts, name="probability")

    def waves(self, prob: float = 0.95) -> pd.DataFrame:
        """The period, amplitude and phase of each wave, amplitude·cos(2πft − phase).

        For an unknown frequency they are taken within its heaviest mode.
        """
        if self.model.frequencies:
            return super().waves(prob)
        near, harmonics = self.near_modes(), np.arange(1, self.model.harmonics + 1)
        own = vectors(near, "frequency")[:, : self._likeliest, None] * harmonics
        own = own.reshape(len(own), -1)
        centres = np.median(own, axis=0)
        if self._peaks:
            centres = np.outer(self._peaks.heaviest()["frequency"], harmonics).ravel()
        table = amplitude_table(
            {name: near[name][:, : len(centres)] for name in "ab"}, centres, prob
        )
        for j, (label, end) in enumerate(zip(percent_labels(tails(prob)), tails(prob))):
            table.insert(2 + j, f"period {label}", np.quantile(1 / own, end, axis=0))
        return table

    def near_modes(self) -> Draws:
        """The `parameters` of the draws in each frequency's heaviest mode."""
        if not self._peaks:
            return self.parameters
        inside = self._peaks.in_heaviest(self.parameters, 1)
        return subset(self.parameters, inside) if inside.any() else self.parameters

    @property
    def _peaks(self) -> Peaks | None:
        posterior = self.bound.posterior
        return posterior if isinstance(posterior, Peaks) and posterior.frequencies else None

    @cached_property
    def _likeliest(self) -> int:
        return len(self._peaks.frequencies) if self._peaks else self.model.room

    def frequency_modes(self, min_mass: float = 0.001) -> pd.DataFrame:
        """Each peak of an unknown frequency's exact posterior, with its mass, heaviest first.

        Aliases are such peaks. With several waves, each has its own.
        """
        if self.model.frequencies or not isinstance(self.exact, Peaks):
            raise ValueError(f"the frequency of {self.model!r} is known, so it has no modes")
        return self.exact.peaks(min_mass)

    def predict(
        self, times: Any, x: Any = None, *, noise: bool = True, seed: Seed = None
    ) -> Forecast:
        """Joint draws of the series at any times: between the data, before them or after.

        `times` are labels like the series' own, and `x` has a row for each. The draws include the
        noise, given the values nearby, but no measurement error. Without `noise` they are the waves
        and the other terms alone.
        """
        bound, rng = self.require_process(), self._rng(seed)
        return anytime.predict(bound, self.parameters, self._shape, times, x, bool(noise), rng)

    def _by_wave(self, label: str) -> int:
        """Which unknown frequency a label belongs to, from 1, if their number is unknown; or 0."""
        name, _, index = label.removesuffix("]").partition("[")
        if "waves" not in self.layout.variables or name not in ("a", "b", "frequency"):
            return 0
        return -(-int(index) // (self.model.harmonics if name in "ab" else 1))

    def _summarised(self) -> Draws:
        draws = super()._summarised()
        own = draws.get("waves", self._likeliest) == self._likeliest
        return {
            label: np.where(own, values, np.nan) if wave else values
            for label, values in draws.items()
            if (wave := self._by_wave(label)) <= self._likeliest * np.any(own)
        }

    @property
    def main_labels(self) -> list[str]:
        return [label for label in self.layout.labels if self._by_wave(label) <= self._likeliest]

    def _discrete_notes(self) -> list[str]:
        if len(found := self.count_probabilities()) == 1:
            return []
        shown = chances("waves", found.index.to_numpy(), found.to_numpy())
        return [f"{shown}. The table's waves are given that there are {self._likeliest}"]

    def notes(self) -> list[str]:
        if not self._peaks:
            return []
        notes, modes = [], self.frequency_modes(0.01)
        for j, label in enumerate(self._peaks.frequencies, start=1):
            own = (modes if label == "frequency" else modes.loc[j]).itertuples()
            shown = [f"{m.frequency:.6g} (period {m.period:.5g}, mass {m.mass:.2f})" for m in own]
            more = f", and {len(shown) - 3} more" if len(shown) > 3 else ""
            name = "the frequency" if label == "frequency" else label
            notes.append(f"Modes of {name}: {', '.join(shown[:3])}{more}")
        draws = self.draws | self._summarised()
        periods = ", ".join(_period(draws[label]) for label in self._peaks.frequencies)
        return [f"Period, in {self._unit}, with its 95% interval: {periods}", *notes]

    @property
    def _unit(self) -> str:
        """Of a period."""
        timeline = self.bound.data.series.timeline
        if isinstance(timeline, Uneven):
            return "days" if timeline.unit == "day" else "the index's units"
        numbered = timeline.index.dtype.kind in "if" and timeline.step != 1
        return f"steps of {timeline.step:.6g}" if numbered else "steps"

    def _lead(self) -> list[str]:
        if self.model.frequencies:
            return []
        lower, upper = ends(self.bound.resolved)
        longest = f"{1 / lower:.4g}" if lower else "infinity"
        searched = f"Periods from {1 / upper:.4g} to {longest} were searched, in {self._unit}"
        try:
            return [self.evidence().line, searched]
        except ValueError as error:
            return [f"P(a wave) is not known: {error}"]

    @property
    def _orders(self) -> Orders:
        return ar_orders(self.model.order)

    def _arma(self) -> tuple[Array, Array]:
        """At uneven times a step is the median one."""
        if "timescale" not in self.layout.variables:
            return super()._arma()
        phi = np.exp(-self.bound.data.series.timeline.typical / self.parameters["timescale"])  # type: ignore[attr-defined]
        return phi[:, None], phi[:, None][:, :0]

    @property
    def _heavier_tails(self) -> str:
        known = self.bound.data.series.sd is not None
        return "NaN or a larger sd for wrong values" if known else super()._heavier_tails

    def _more_memory(self, season: int | None) -> str:
        model = self.model
        more = "more periods" if model.frequencies else f"waves={model.room + 1}"
        if self.bound.data.series.uneven and model.order:
            return f"{more}, or more harmonics"
        return f"{'more harmonics, ' * bool(season)}ar={model.order + 1}, or {more}"
