"""Which mathematics serves a resolved sinusoid, and the evidence for its waves."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import logsumexp

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.families.analysis import Analysis
from tszoo.analytic.families.regression import CorrelatedErrors, white_errors
from tszoo.analytic.families.sinusoid.design import Design, Waves
from tszoo.analytic.families.sinusoid.evidence import WaveEvidence
from tszoo.analytic.families.sinusoid.ranges import Range, span_of
from tszoo.analytic.families.sinusoid.white import UnknownFrequency
from tszoo.analytic.gaussian.laws import ByVariable, Laws
from tszoo.analytic.process.cycles import ar_orders
from tszoo.analytic.process.waves import Trend
from tszoo.models.wave_options import WithWaves, ends, is_book, wave_prior

if TYPE_CHECKING:
    from tszoo.analytic.families.sinusoid.analysis import Cycles


def _design(model: WithWaves, data: Data) -> Design:
    waves = Waves(model.frequencies)
    if not model.frequencies:
        allowed = Range(*ends(model), model.period is not None, span_of(data.series))
        waves = Waves((), allowed, model.harmonics, model.room)
    return Design(data, Trend(model.intercept, (), model._slope), waves)


def _cycles(
    model: WithWaves, data: Data, counts: tuple[int, ...], prior: Any, laws: Laws
) -> Cycles:
    design, timescale = _design(model, data), model.timescale if model.order else None
    design.require_room(30 + 10 * (model.order + 1) * len(design.rest) + 20 * design.waves.size)
    from tszoo.analytic.families.sinusoid.analysis import Cycles  # which loads Numba
    from tszoo.analytic.families.sinusoid.states import States

    return Cycles(design, States(design.waves, counts, model.order, timescale, laws), prior)


def analyse(
    model: WithWaves, data: Data, counts: tuple[int, ...], general: bool = False
) -> Analysis[Any]:
    """A closed form or a grid where there is one, unless the `general` route is asked for."""

    def gaussian(prior: Any, laws: Laws) -> Analysis[Any]:
        if general:
            return _cycles(model, data, counts, prior, laws)
        if not model.frequencies and is_book(model, data):
            return UnknownFrequency(_design(model, data), prior, laws)
        if model.frequencies and not data.measurements:
            if not model.order:
                return white_errors(data, model._trend, prior)
            if model.noise == "normal":
                return CorrelatedErrors(data, model._trend, prior, ar_orders(model.order), laws)
        return _cycles(model, data, counts, prior, laws)

    return model._analysis(data, gaussian)


def _with_prior(model: WithWaves, rest: Any, *without: str) -> WithWaves:
    """And with normal noise."""
    laws = tuple((name, law) for name, law in model._laws.items() if name not in ("nu", *without))
    return replace(model, prior=ByVariable(laws, rest) if laws else rest, noise="normal", nu=None)  # type: ignore[call-arg]


def highest_peak(model: WithWaves, analysis: Analysis[Any]) -> tuple[float, float, Array, Array]:
    """The start and width of the frequencies' range, and their logits' place and spread there."""
    data = getattr(analysis, "plain", analysis).data
    laws = {name: law for name, law in model._laws.items() if name == "frequency"}
    search = _cycles(model, data, model.counts, wave_prior(model, data), laws).search
    peak, k, (lower, upper) = search.peaks(model.room)[0], model.room, ends(model)
    return lower, upper - lower, peak.centre[:k], np.linalg.norm(peak.root[:k], axis=1)


def evidence(model: WithWaves, data: Data, analysis: Analysis[Any] | None) -> WaveEvidence:
    """Both sides have every parameter of the model, so that improper priors' constants cancel."""
    rest = wave_prior(model, data) if model._flat_waves else model._rest
    proper, counts = _with_prior(model, rest), tuple(waves for waves in model.counts if waves)
    if analysis is None or proper != model or is_book(model, data):
        analysis = analyse(proper, data, model.counts, general=True)
    waves = analysis.posterior
    if 0 in model.counts and (each := getattr(waves, "log_evidences", None)):
        factor = logsumexp([each[k] for k in counts], b=1 / len(counts)) - each[0]
        error = 2**0.5 * waves.log_evidence_error
    else:
        if counts != model.counts:
            waves = analyse(proper, data, counts, general=True).posterior
        none = analyse(_with_prior(model, rest, "frequency"), data, (0,), general=True).posterior
        factor = waves.log_integral - none.log_integral
        error = np.hypot(waves.log_evidence_error, none.log_evidence_error)
    noise = "red" if data.series.uneven and model.order else f"AR({model.order})"
    noise = f"{'normal ' * (model.noise == 't')}{noise if model.order else 'white'} noise"
    odds = len(counts) if 0 in model.counts else 1
    return WaveEvidence(float(factor), float(error), noise, waves.prior, odds)
