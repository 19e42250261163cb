"""Which rows each family has."""

from typing import Any

import numpy as np

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.extended.rows import ARMARows, LinearRows, Rows, SplitRows
from tszoo.analytic.extended.wave_rows import CycleRows, FrequencyRows
from tszoo.analytic.families.analysis import Analysis, OneRegression
from tszoo.analytic.families.regression import CorrelatedErrors, Differenced
from tszoo.analytic.families.sinusoid.analysis import Cycles
from tszoo.analytic.families.sinusoid.white import UnknownFrequency
from tszoo.analytic.families.stationary_ar import StationaryAR
from tszoo.analytic.families.tar.analysis import TARAnalysis


def rows_of(analysis: Analysis[Any], times: Array, anchor: float | None) -> Rows:
    """`times` are those that the likelihood covers."""
    y, block = analysis.data.y, analysis.prior.blocks[0]
    match analysis:
        case OneRegression():
            return LinearRows(np.column_stack([analysis.design(times), y[times]]), block)
        case Differenced():
            return LinearRows(analysis.whitener.table[times], block)
        case StationaryAR():
            table = np.column_stack([analysis.ar.design(y, times, None), y[times]])
            return LinearRows(table, block, analysis.p)
        case CorrelatedErrors():
            return ARMARows(analysis, times, anchor)
        case UnknownFrequency():
            return FrequencyRows(analysis)
        case Cycles():
            return CycleRows(analysis)
        case TARAnalysis():
            return SplitRows(analysis)
    raise NotImplementedError(type(analysis).__name__)
