"""Does a model describe its data? Tests of the one-step residuals.

The residuals are normal scores, Φ⁻¹ of the predictive cdf at each value. Under the right model
they are independent and standard normal, whatever its noise.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import fft
from scipy.special import chdtrc, kolmogorov, ndtr

from tszoo.analytic.data.arguments import Array, Parameters, whole
from tszoo.analytic.display import Displayed
from tszoo.analytic.process.transforms import Power
from tszoo.models.base import Bound
from tszoo.prediction import normal_scores

LEVEL = 0.01
"""Of each test. Their p-values are approximate, and this keeps the false alarms under 5% in all."""
FEWEST_ROWS = 20
MOST_ROWS = 100_000
"""Of a longer series only the last are tested, so that printing a fit stays quick."""
LONGEST_SEASON = 400


class Remedies(NamedTuple):
    """What a family has to offer."""

    memory: Callable[[int | None], str]
    """For autocorrelation, given the season that it shows, if any."""
    variance: str
    tails: str


class Finding(NamedTuple):
    p_value: float
    detail: str
    advice: str


@dataclass(frozen=True, eq=False, repr=False)
class Adequacy(Displayed):
    """A verdict, `passed`, and a `table` with a row for each test. A short series has none."""

    table: pd.DataFrame

    @property
    def passed(self) -> bool:
        return bool(self.table["passed"].all())

    def __bool__(self) -> bool:
        return self.passed

    @property
    def line(self) -> str:
        """The verdict, with the advice of the first test that failed: it may explain the rest."""
        if self.table.empty:
            return f"Adequacy: not tested, on fewer than {FEWEST_ROWS} rows"
        if (failed := self.table[~self.table["passed"]]).empty:
            return "Adequacy: no sign of autocorrelation, changing variance or heavy tails"
        faults = ", ".join(f"{name} (p = {p:.1g})" for name, p in failed["p_value"].items())
        return f"Adequacy: the residuals show {faults}. Try {failed['advice'].iloc[0]}"

    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        if self.table.empty:
            return self.line, None, []
        title = "PASSED: the residuals fit" if self.passed else "FAILED: the residuals do not fit"
        failed = self.table.loc[~self.table["passed"], "advice"]
        notes = [f"For the {name}, try {advice}." for name, advice in failed.items()]
        limit = f"A test fails at p < {LEVEL}."
        return f"{title} the model", self.table.drop(columns="advice"), [*notes, limit]


def _correlations(values: Array, times: Array, lags: int) -> tuple[Array, Array]:
    """Autocorrelations at lags 1, 2, ..., each over its standard error, and the pairs behind each.

    Without gaps a lag h has n − h pairs, and the squares sum to Ljung and Box's statistic. Given a
    row for each draw, they are averaged, which undoes the negative bias of fitted residuals.
    """
    n, rows, times = len(times), np.atleast_2d(values), times - times[0]
    within = np.zeros((len(rows) + 1, times[-1] + 1))
    within[0, times], within[1:, times] = 1, rows - rows.mean(axis=1, keepdims=True)
    size = fft.next_fast_len(times[-1] + 1 + lags, real=True)
    power = np.abs(fft.rfft(within, size)) ** 2
    pairs, products = fft.irfft([power[0], power[1:].sum(axis=0)], size)[:, : lags + 1]
    pairs = np.rint(pairs[1:])
    return products[1:] / products[0] * np.sqrt(n * (n + 2) / np.maximum(pairs, 1)), pairs


def ljung_box(bound: Bound, times: Array, residuals: Array, lags: int | None) -> pd.Series:
    n, used = len(times), bound.process.fitted_lags
    if n < used + 3:
        raise ValueError(f"too few rows for a Ljung–Box test: {n}, after fitting {used} lags")
    lags = whole("lags", min(used + 10, n - 1) if lags is None else lags, used + 1, n - 1)
    z, pairs = _correlations(residuals, times, lags)
    df = max(np.count_nonzero(pairs) - used, 1)
    return pd.Series({"statistic": z @ z, "lags": lags, "df": df, "p_value": chdtrc(df, z @ z)})


def _autocorrelation(
    bound: Bound, times: Array, scores: Array, advise: Callable[[int | None], str]
) -> Finding:
    """Ljung–Box at the first lags, and the largest single lag, which finds a season beyond them."""
    n, used = len(times), bound.process.fitted_lags
    scores = np.clip(scores, -3, 3)  # or two outliers would pass for a season
    first = ljung_box(bound, times, scores, min(used + min(10, n // 5), n - 1))["p_value"]
    z, _ = _correlations(scores, times, min(n // 3, LONGEST_SEASON))
    lag = int(np.abs(z).argmax()) + 1
    single = 2 * len(z) * ndtr(-abs(z[lag - 1]))
    # A season shows at its multiples too, and by chance one of those can be the largest.
    nearly = [h for h in range(4, lag + 1) if lag % h == 0 and z[h - 1] > 0.8 * abs(z[lag - 1])]
    season = nearly[0] if nearly and single < LEVEL else None
    lag = season or lag
    return Finding(2 * min(first, single), f"z = {z[lag - 1]:+.1f} at lag {lag}", advise(season))


def _heavy_tails(bound: Bound, times: Array, scores: Array, advice: str) -> Finding:
    """Anscombe and Glynn's test of the kurtosis."""
    from scipy import stats  # slow to import, and a fit that is never printed need not wait

    worst = bound.data.series.index[times[np.abs(scores).argmax()]]
    return Finding(
        stats.kurtosistest(scores, alternative="greater").pvalue,
        f"kurtosis {stats.kurtosis(scores, fisher=False):.1f}, against 3",
        f"{advice}, after a look at the value at {worst}",
    )


def _changing_variance(
    bound: Bound, times: Array, scores: Array, predicted: Array, by_regime: str
) -> Finding:
    """Three ways for it to change. Ranks of the residuals' sizes keep heavy tails out of it."""
    from scipy import stats

    n, sizes = len(scores), stats.zscore(stats.rankdata(np.abs(scores - np.median(scores))))
    level = stats.rankdata(predicted) - (n + 1) / 2
    with_level = sizes @ level / max(np.linalg.norm(level), 1)
    drift = np.abs(sizes.cumsum()) / n**0.5
    clusters = _correlations(sizes, times, 5)[0].sum() / 5**0.5
    logs = "transform='log', or " * bool(with_level > 2 and np.nanmin(bound.data.y) > 0)
    if bound.transform:
        logs = "transform='boxcox', or " * bool(
            abs(with_level) > 2 and isinstance(bound.transform, Power)
        )
    when = bound.data.series.index[times[drift.argmax()]]
    best = min(
        Finding(2 * ndtr(-abs(with_level)), "most with the level", logs + by_regime),
        Finding(kolmogorov(drift.max()), "most over time", f"{logs}the values after {when} alone"),
        Finding(ndtr(-clusters), "most in spells", logs + by_regime),
    )
    return best._replace(p_value=3 * best.p_value)


def assess(bound: Bound, parameters: Parameters, remedies: Remedies) -> Adequacy:
    findings, times = {}, bound.times[-MOST_ROWS:]
    if len(times) >= max(FEWEST_ROWS, bound.process.fitted_lags + 3):
        scores, predicted = normal_scores(bound, parameters, times)
        findings = {
            "autocorrelation": _autocorrelation(bound, times, scores, remedies.memory),
            "changing variance": _changing_variance(
                bound, times, scores.mean(axis=0), predicted, remedies.variance
            ),
            "heavy tails": _heavy_tails(bound, times, scores.mean(axis=0), remedies.tails),
        }
    table = pd.DataFrame(list(findings.values()), list(findings), list(Finding._fields))
    table["p_value"] = table["p_value"].astype(float).clip(upper=1)
    table.insert(0, "passed", passed := table["p_value"] >= LEVEL)
    table["advice"] = table["advice"].mask(passed, "")
    return Adequacy(table)
