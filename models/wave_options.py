"""A sinusoid's options: checked, and with their defaults set by the data."""

from typing import Any

import numpy as np

from tszoo.analytic.data.arguments import number, whole
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.lags import distinct, is_many
from tszoo.analytic.data.uneven import Uneven
from tszoo.analytic.families.sinusoid.design import Design, Waves
from tszoo.analytic.families.sinusoid.faster import reach
from tszoo.analytic.families.sinusoid.ranges import default_range, nyquist, range_under, span_of
from tszoo.analytic.gaussian.priors import (
    Conjugate,
    Independent,
    Prior,
    Reference,
    Uniform,
    WavePrior,
)
from tszoo.analytic.gaussian.variance_priors import HalfCauchy, Jeffreys
from tszoo.analytic.process.waves import Trend, as_numbers, with_harmonics
from tszoo.models.terms import WithTerms

MAX_UNKNOWN_HARMONICS, MAX_WAVES, MAX_ORDER = 20, 8, 12


class WithWaves(WithTerms):
    """A family that has these among its fields."""

    frequency: Any
    waves: Any
    ar: Any
    timescale: float | None

    def __post_init__(self) -> None:
        self._set(**_checked(self))
        self._check_terms()

    @property
    def frequencies(self) -> tuple[float, ...]:
        """Every wave's, harmonics included; none if the frequency is unknown."""
        if self.period is None and not isinstance(self.frequency, Uniform | None):
            return with_harmonics(self.frequency, self.harmonics, np.inf)
        if isinstance(self.period, Uniform | None):
            return ()
        return with_harmonics(np.divide(1, self.period), self.harmonics, np.inf)

    @property
    def counts(self) -> tuple[int, ...]:
        """The numbers of waves that there may be."""
        return self.waves if isinstance(self.waves, tuple) else (self.waves,)

    @property
    def room(self) -> int:
        return max(self.counts)

    @property
    def order(self) -> int:
        """Of the noise."""
        return int(not self.frequencies) if self.ar is None else self.ar

    @property
    def _jitter(self) -> float | None:
        """A wave that is too fast for a calendar can be seen only by the times as they stand."""
        given = self.frequency or self.period
        fastest = max(self.frequencies or [ends(self)[1] * self.harmonics if given else 0])
        return 1e-6 if fastest > 0.5 + 1e-12 else super()._jitter

    @property
    def _flat_waves(self) -> bool:
        given = isinstance(self._rest, Conjugate | Independent) or self._laws.keys() >= {"a", "b"}
        return not given and not getattr(self._rest, "amplitude", None)


def _checked(model: WithWaves) -> dict[str, Any]:
    if model.period is not None and model.frequency is not None:
        raise ValueError("give frequency or period, not both")
    name = "frequency" if model.period is None else "period"
    given, found = getattr(model, name), dict[str, Any]()
    counts = distinct("number of wave", model.waves, 0) if is_many(model.waves) else [model.waves]
    most = whole("waves", max(counts), 1, MAX_WAVES)
    found["waves"] = counts if len(counts) > 1 else most
    if model.ar is not None:
        found["ar"] = whole("ar", model.ar, 0, MAX_ORDER)
    if model.timescale is not None:
        found["timescale"] = number("timescale", model.timescale, 0)
    if len(counts) > 1 and model.noise == "t":
        raise ValueError("t noise has no evidence by which to count waves; give waves= one number")
    if not isinstance(given, Uniform | None):
        if found["waves"] != 1:
            raise ValueError(f"waves= counts unknown frequencies; list known ones in {name}=")
        return found | {name: as_numbers(name, given)}
    if given and (given.lower < 0 or (name == "period" and given.lower == 0)):
        raise ValueError(f"the range of the {name} must be positive, got {given}")
    harmonics = whole("harmonics", model.harmonics, 1, MAX_UNKNOWN_HARMONICS)
    return found | {"harmonics": harmonics}


def ends(model: WithWaves) -> tuple[float, float]:
    """Of the range of frequencies, for a model that has one."""
    if isinstance(model.period, Uniform):
        return 1 / model.period.upper, 1 / model.period.lower
    return model.frequency.lower, model.frequency.upper


def require_below_nyquist(model: WithWaves) -> None:
    """At even times, a faster wave has the same values as some slower one."""
    if model.frequencies:
        known = model.frequency if model.period is None else np.divide(1, model.period)
        with_harmonics(known, model.harmonics)
    elif (model.frequency or model.period) and ends(model)[1] > (top := 0.5 / model.harmonics):
        raise ValueError(
            f"at even times the frequency's range must lie within 0 to {top:g} cycles per step, "
            f"which is a period of at least {1 / top:g} steps, whatever the index's units; got "
            f"{model.frequency or model.period}"
        )


def _without_waves(model: WithWaves, data: Data) -> Design:
    """Whose one wave only holds a place."""
    return Design(data, Trend(model.intercept, (), model._slope), Waves((1.0,)))


def defaults(model: WithWaves, data: Data) -> dict[str, Any]:
    """All but the prior."""
    series, timeline, found = data.series, data.series.timeline, dict[str, Any](ar=model.order)
    if series.sd is not None and model.noise == "t":
        raise ValueError("known errors are added to normal noise; give sd or noise='t', not both")
    if not isinstance(timeline, Uneven):
        require_below_nyquist(model)
        if model.timescale:
            raise ValueError("timescale= is for uneven times; at even ones the noise has a phi")
    elif model.order > 1:
        raise ValueError(f"at uneven times there are no lags, so ar must be 0 or 1, got {model.ar}")
    elif model.order:
        found["timescale"] = model.timescale or timeline.typical
    if model.frequencies:
        return found
    law = model._laws.get("frequency")
    if law and (model.period or (law.shape and len(model.counts) > 1)):
        raise ValueError(
            "a prior on 'frequency' cannot go with period=, nor differ by wave if their number is "
            "unknown"
        )
    if model.period is None:
        bounds = model.frequency or default_range(series, model.harmonics)
        highest = nyquist(series) / model.harmonics
        if series.uneven and not model.frequency:
            top = highest - 0.5 / span_of(series)
            upper = reach(_without_waves(model, data), bounds.upper, top, model.room + 1)
            bounds = Uniform(bounds.lower, upper)
        found["frequency"] = (
            range_under(law, bounds, highest, not model.frequency) if law else bounds
        )
    return found


def is_book(model: WithWaves, data: Data) -> bool:
    """One wave of unknown frequency, or any of known ones, in white noise with no known errors."""
    return not model.order and model.counts == (1,) and data.series.sd is None


def wave_prior(model: WithWaves, data: Data, flat: bool = False) -> WavePrior:
    """A wave is expected to vary as much as all that the trend and x leave of y.

    With known errors v may be zero, which the prior 1/v would make certain.
    """
    plain = _without_waves(model, data).basis
    spread = float(np.sqrt(plain.sse / plain.n))
    noise = Jeffreys() if data.series.sd is None else HalfCauchy(spread)
    return WavePrior(None if flat else spread, noise)


def default_prior(model: WithWaves, data: Data) -> Prior:
    if data.series.sd is None and (model.frequencies or is_book(model, data)):
        return Reference()
    return wave_prior(model, data, flat=bool(model.frequencies))
