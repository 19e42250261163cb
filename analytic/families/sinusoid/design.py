"""The waves that a model has, and its other columns, laid out for any choice of frequencies."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tszoo.analytic.data.arguments import Array, within_memory
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.lags import with_ones
from tszoo.analytic.data.layout import Layout
from tszoo.analytic.families.sinusoid.fourier import Lattice
from tszoo.analytic.families.sinusoid.ranges import Range
from tszoo.analytic.gaussian.factor import Factor
from tszoo.analytic.gaussian.priors import Prior, require_posterior
from tszoo.analytic.process.waves import Trend, has_sine, wave_angles


@dataclass(frozen=True)
class Waves:
    """Frequencies that are `known`, or `room` for some unknown ones in a `range`. Each of those has
    `harmonics` multiples.
    """

    known: tuple[float, ...] = ()
    range: Range | None = None
    harmonics: int = 1
    room: int = 1

    @property
    def unknown(self) -> Range:
        assert self.range is not None
        return self.range

    @property
    def size(self) -> int:
        return len(self.known) or self.room * self.harmonics

    @property
    def highest(self) -> float:
        return self.range.upper * self.harmonics if self.range else max(self.known)

    def every(self, frequencies: Array) -> Array:
        """For each row of unknown frequencies, those of all the waves."""
        multiples = frequencies[..., None] * np.arange(1, self.harmonics + 1)
        return multiples.reshape(len(frequencies), -1)


class Design:
    """The rows in which y was seen. The `fixed` columns are all but the waves, and then y, made
    orthonormal: cross-products of the raw ones would lose digits to a high level.
    """

    def __init__(self, data: Data, trend: Trend, waves: Waves) -> None:
        data.require_x()
        self.data, self.trend, self.waves, self.intercept = data, trend, waves, trend.intercept
        self.times, self.even = np.flatnonzero(data.series.observed), not data.series.uneven
        self.t, self.y = data.series.timeline.times[self.times], data.y[self.times]
        frequencies = waves.known if waves.known and self.even else (0.0,) * waves.size
        self.sines = has_sine(frequencies)
        self.variables = replace(trend, frequencies=frequencies).variables(data.regressors)
        self.labels = Layout(self.variables).labels
        self.others = [self.t] * bool(trend.slope) + [
            *(data.x[self.times].T if data.x is not None else [])
        ]

        # Where each of [cosines, sines, fixed] belongs among the coefficients, and then y.
        first, size = int(self.intercept), len(self.labels) + 1
        self.cosines = first + np.arange(waves.size)
        self._sines = first + waves.size + self.sines.cumsum() - 1
        self.rest = np.r_[:first, first + waves.size + self.sines.sum() : size]

    @cached_property
    def plain(self) -> Factor:
        """The regression with no waves."""
        return Factor.of(self.others, self.y, self.intercept)

    @cached_property
    def basis(self) -> Factor:
        return self.plain.as_basis(self.intercept)

    @cached_property
    def fixed(self) -> Array:
        columns = with_ones([*self.others, self.y], self.intercept, len(self.y))
        return np.ascontiguousarray(self.basis.whiten(columns))

    @cached_property
    def units(self) -> Array:
        """What takes a factor of those columns back to the data's units."""
        found = np.eye(len(self.labels) + 1)
        found[self.rest[:, None], self.rest] = self.basis.root
        return found

    @cached_property
    def lattice(self) -> Lattice:
        return Lattice.of(self.t, self.even)

    def shifted(self, shift: Array) -> Design:
        """With something added to each value of y."""
        values = self.data.y.copy()
        values[self.times] += shift
        series = replace(self.data.series, values=values)
        return Design(Data(series, self.data.regressors), self.trend, self.waves)

    def require_room(self, each: int) -> None:
        """For so many values at each row, or at each half cycle of the fastest wave."""
        span = self.waves.range.span if self.waves.range else 0
        size = each * max(len(self.data.y), 2 * self.waves.highest * span)
        remedy = "use a shorter series" + " or a lower range" * (not self.even)
        within_memory("the frequency grid", size, remedy)

    def require_estimable(self, prior: Prior) -> None:
        """All but the waves."""
        labels = [self.labels[j] for j in self.rest[:-1]]
        require_posterior(self.plain, labels, self.intercept, prior)

    def places(self, k: int) -> tuple[Array, Array]:
        """With the first k waves: which of [cosines, sines, fixed] the model has, and where."""
        own = np.r_[np.ones(k, bool), self.sines[:k], np.ones(len(self.rest), bool)]
        return np.flatnonzero(own), np.r_[self.cosines[:k], self._sines[:k], self.rest][own]

    def arranged(self, grams: Array) -> Array:
        """Cross-products in the order of the coefficients. A wave that is left out has zeros."""
        own, places = self.places((grams.shape[1] - len(self.rest)) // 2)
        found = np.zeros((len(grams), *self.units.shape))
        found[:, places[:, None], places] = grams[:, own[:, None], own]
        return found

    def columns(self, frequencies: Array) -> list[Array]:
        """All but the constant, in the data's units."""
        angles = wave_angles(frequencies, self.t)
        return [*np.cos(angles), *np.sin(angles[self.sines]), *self.others]

    def direct(self, frequencies: Array) -> Factor:
        """The regression in white noise."""
        return Factor.of(self.columns(frequencies), self.y, self.intercept)
