"""Fast forms: each family's posterior, from sufficient statistics and in whitened coordinates."""

from typing import Any

from tszoo.analytic.extended.analysis import Extended
from tszoo.analytic.extended.break_powers import BreakPowers
from tszoo.analytic.families.analysis import Analysis, OneRegression
from tszoo.analytic.families.breaks.analysis import BreaksAnalysis
from tszoo.analytic.families.dynamic.analysis import DynamicAnalysis
from tszoo.analytic.families.ets.analysis import SmoothingAnalysis
from tszoo.analytic.families.pooled.analysis import PooledAnalysis
from tszoo.analytic.families.regression import Differenced
from tszoo.analytic.families.sinusoid.analysis import Cycles
from tszoo.analytic.families.sinusoid.white import UnknownFrequency
from tszoo.analytic.families.stationary import StationaryAnalysis
from tszoo.analytic.families.tar.analysis import TARAnalysis
from tszoo.models.fast.breaks import fast_breaks
from tszoo.models.fast.dynamic import fast_dynamic
from tszoo.models.fast.ets import fast_smoothing
from tszoo.models.fast.extended import fast_extended
from tszoo.models.fast.form import FastForm
from tszoo.models.fast.frequency import fast_frequency
from tszoo.models.fast.pooled import fast_pooled
from tszoo.models.fast.regression import fast_regression
from tszoo.models.fast.stationary import fast_stationary
from tszoo.models.fast.threshold import fast_threshold


def fast_form(analysis: Analysis[Any] | None) -> FastForm | None:
    """A family that reuses one of these analyses gets its fast form too."""
    match analysis:
        case OneRegression() | Differenced():
            return fast_regression(analysis.posterior, analysis.posterior.states)
        case StationaryAnalysis() if not (analysis.orders.has_subset and analysis.why_no_posterior):
            return fast_stationary(analysis)
        case UnknownFrequency():
            return fast_frequency(analysis)
        case Extended() | Cycles() if not analysis.why_no_posterior:
            return fast_extended(analysis)
        case DynamicAnalysis():
            return fast_dynamic(analysis)
        case BreaksAnalysis() | BreakPowers() if not analysis.why_no_posterior:
            return fast_breaks(analysis)
        case SmoothingAnalysis() if not (analysis.why_no_posterior or analysis.constants.laws):
            return fast_smoothing(analysis)
        case PooledAnalysis() if not analysis.why_no_posterior:
            return fast_pooled(analysis)
        case TARAnalysis():
            return fast_threshold(analysis.posterior)
    return None
