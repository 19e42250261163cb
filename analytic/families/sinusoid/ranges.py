"""Where an unknown frequency may lie."""

from dataclasses import dataclass

import numpy as np

from tszoo.analytic.data.arguments import Array, warn
from tszoo.analytic.data.calendars import ticks
from tszoo.analytic.data.series import Series
from tszoo.analytic.gaussian.laws import Law, require_support
from tszoo.analytic.gaussian.priors import Uniform


def span_of(series: Series) -> float:
    """The time that the values cover, with a step for the last."""
    if not series.uneven:
        return float(len(series) - series.observed.argmax() - series.observed[::-1].argmax())
    t = series.timeline.times[series.observed]
    return float(np.ptp(t) * len(t) / max(len(t) - 1, 1))


def nyquist(series: Series) -> float:
    """Half the rate of the coarsest grid that holds every time. Higher frequencies repeat lower."""
    if not series.uneven:
        return 0.5
    steps = np.diff(series.timeline.times)
    if series.index.dtype.kind != "f":
        whole = np.diff(ticks(series.index))
        return float(0.5 * whole[0] / (np.gcd.reduce(whole) * steps[0]))
    multiples = steps / steps.min()
    return (
        float(0.5 / steps.min()) if np.abs(multiples - multiples.round()).max() < 1e-4 else np.inf
    )


def default_range(series: Series, harmonics: int) -> Uniform:
    """Nearer to 0 or to Nyquist's frequency, the columns turn collinear: a flat prior rewards that.

    Uneven times can show a wave that is faster than their mean rate, the more so if they cluster.
    """
    span, highest = span_of(series), nyquist(series)
    if not series.uneven:  # a series shorter than this is refused by the analysis
        span = max(span, 2 * harmonics + 2)
        return Uniform(1 / span, (highest - 0.5 / span) / harmonics)
    t = series.timeline.times[series.observed]
    if len(t) < 2 * harmonics + 2:
        raise ValueError(f"too few points: {len(t)} for a wave, its frequency and a variance")
    fastest = np.clip(5 / np.median(np.diff(t)), 2.5 * len(t) / span, 25 * len(t) / span)
    return Uniform(1 / span, min(fastest, (highest - 0.5 / span) / harmonics))


def range_under(law: Law, bounds: Uniform, highest: float, default: bool) -> Uniform:
    """The part of a range that a law reaches. A law's own bounds overrule the `default` ones."""
    require_support("frequency", law, 0, highest)
    lower, upper = law.support()[0].min(), law.support()[1].max()
    lower = lower if default and lower > 0 else max(lower, bounds.lower)
    upper = upper if default and upper < highest else min(upper, bounds.upper)
    return Uniform(lower, upper) if lower < upper else bounds  # and the law is then refused


@dataclass(frozen=True)
class Range:
    """Of a frequency that is uniform, or whose period is, for data that cover some `span`."""

    lower: float
    upper: float
    by_period: bool
    span: float

    @property
    def width(self) -> float:
        return self.upper - self.lower

    def __str__(self) -> str:
        if self.by_period:
            return f"period ~ U({1 / self.upper:.6g}, {1 / self.lower:.6g})"
        return f"frequency ~ U({self.lower:.6g}, {self.upper:.6g})"

    def log_weight(self, frequency: Array) -> Array:
        """Its density over the uniform one."""
        if self.by_period:
            return np.log(self.lower * self.upper / frequency**2)
        return np.zeros(frequency.shape)

    def draw(self, shape: int | tuple[int, ...], rng: np.random.Generator) -> Array:
        if self.by_period:
            return 1 / rng.uniform(1 / self.upper, 1 / self.lower, shape)
        return rng.uniform(self.lower, self.upper, shape)

    def cells(self, step: float) -> tuple[Array, Array]:
        """Centres and widths that cover it, about a step apart. If they are many, all but the two
        at the ends are at multiples of the step, where Fourier sums are at hand.
        """
        first, last = int(self.lower / step + 0.6) + 1, int(self.upper / step - 0.6)
        if last - first < 2000:
            count = int(self.width * self.span * round(1 / (step * self.span))) + 64
            edges = np.linspace(self.lower, self.upper, count + 1)
        else:
            edges = np.r_[self.lower, (np.arange(first, last + 2) - 0.5) * step, self.upper]
        return (edges[1:] + edges[:-1]) / 2, np.diff(edges)

    def warn_if_at_a_bound(self, frequency: float) -> None:
        below, above = frequency - self.lower, self.upper - frequency
        if min(below, above) < 0.02 * min(1 / self.span, self.width):
            low = below < above
            cause = "a trend, or a slower cycle" if low else "a faster cycle, or one of period 2"
            warn(
                f"the frequency presses on its bound, {self.lower if low else self.upper:.6g}, so "
                f"no cycle inside the range has been found. The series may hold {cause}"
            )
