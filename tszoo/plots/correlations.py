"""Serial dependence: what the data have, what the model leaves, and the order that it needs."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import ndtri

from tszoo.adequacy import ljung_box
from tszoo.analytic.classical.describe import sample_acf, sample_pacf
from tszoo.analytic.data.arguments import Array, Seed, tails, whole
from tszoo.analytic.data.series import as_series
from tszoo.fits.base import Fit
from tszoo.plots.sources import require_fit
from tszoo.plots.style import (
    BLACK,
    BLUE,
    GREY,
    WIDTH,
    dots,
    legend,
    look,
    name,
    panels,
    percent,
    whole_ticks,
)
from tszoo.plots.timeaxis import line, on_timeline, time_axis

MAX_LAG = 1000


def acf(
    source: Any,
    max_lag: int | None = None,
    *,
    prob: float = 0.95,
    seed: Seed = None,
    axes: Any = None,
) -> Array:
    """The sample ACF and PACF of a series, or of a fit's data against the model's.

    The model's are those of series replicated from the posterior, so the band allows for
    sampling error as well as for the parameters, and every family has one.
    """
    ends = tails(prob)
    y = source.bound.data.series if isinstance(source, Fit) else as_series(source)
    if max_lag is not None:
        whole("max_lag", max_lag, 1, min(MAX_LAG, len(y) - 1))
    sample = _correlations(y, max_lag)
    lags, model = np.arange(1, sample.shape[1] + 1), None
    if isinstance(source, Fit):
        paths = source.replicate(int(np.clip(4_000_000 // len(y), 40, 200)), seed=seed).to_numpy().T
        paths = paths[(np.abs(paths[:, y.observed]) < 1e100).all(axis=1)]
        if not len(paths):
            raise ValueError("the model is explosive, so it has no autocorrelations to show")
        model = np.quantile(
            [_correlations(path, len(lags)) for path in paths], [0.5, *ends], axis=0
        )
    axes = panels(axes, 2, 2, (WIDTH, 3))
    for i, (ax, label) in enumerate(zip(axes, ["autocorrelation", "partial autocorrelation"])):
        _stems(ax, lags, sample[i])
        if model is None:
            _white_noise(ax, int(y.observed.sum()), prob)
        else:
            ax.plot(lags, model[0, i], "--", color=BLUE, label=f"model, {percent(prob)}")
            ax.fill_between(lags, *model[1:, i], color=BLUE, alpha=0.2, linewidth=0)
        name(ax, "lag", label)
    legend(axes[0], above=True)
    return axes


def _correlations(y: Any, max_lag: int | None) -> Array:
    """The ACF and the PACF, from lag 1."""
    rho = sample_acf(y, max_lag).to_numpy()
    return np.array([rho[1:], sample_pacf(y, len(rho) - 1)])


def _stems(ax: Axes, lags: Array, values: Array) -> None:
    ax.axhline(0, color=GREY, linewidth=0.6)
    ax.vlines(lags, 0, values, color=BLACK, linewidth=1)
    ax.plot(lags, values, "o", color=BLACK, markersize=3, label="sample", zorder=3)
    whole_ticks(ax)


def _white_noise(ax: Axes, n: int, prob: float) -> None:
    limit, label = ndtri(tails(prob)[1]) / np.sqrt(n), f"white noise, {percent(prob)}"
    ax.axhspan(-limit, limit, color=GREY, alpha=0.2, linewidth=0, label=label)


def residuals(fit: Fit, *, axes: Any = None) -> Array:
    """Standardised one-step errors: over time, by prediction, their ACF, and a normal Q-Q plot."""
    require_fit("residuals", fit)
    bound, fitted = fit.bound, fit.fitted()
    errors = fit.residuals()
    spaced_out, n = on_timeline(len(bound.data.series), bound.times, errors), len(errors)
    axes = over_time, by_mean, lagged, normal = panels(axes, 4, 2, (WIDTH, 5.2))

    line(over_time, time_axis(over_time, bound.data.series.index), spaced_out, color=BLUE)
    dots(by_mean, fitted["mean"].to_numpy(), errors.to_numpy(), BLUE)
    for ax in (over_time, by_mean):
        ax.axhline(0, color=GREY, linewidth=0.6)
        name(ax, y="standardised residual")
    name(by_mean, x=f"predicted {bound.data.series.name}")

    # Gaps can leave a lag with no pairs of residuals; it is left out.
    centred, seen = np.nan_to_num(spaced_out - errors.mean()), ~np.isnan(spaced_out)
    lags = np.arange(1, min(int(10 * np.log10(n)), n - 1) + 1)
    lags = lags[[(seen[h:] & seen[:-h]).any() for h in lags]]
    _stems(lagged, lags, np.array([centred[h:] @ centred[:-h] for h in lags]) / (centred @ centred))
    _white_noise(lagged, n, 0.95)
    lagged.set_ylim(np.abs(lagged.get_ylim()).max() * np.array([-1.1, 1.7]))  # room for the key
    legend(lagged)
    title = None
    if n >= bound.process.fitted_lags + 3:
        test = ljung_box(bound, bound.times, errors.to_numpy(), None)
        title = f"Ljung–Box p = {test['p_value']:.2g} at {test['lags']:.0f} lags"
    name(lagged, "lag", "autocorrelation", title)

    dots(normal, ndtri((np.arange(n) + 0.5) / n), np.sort(errors), BLUE)
    normal.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    name(normal, "normal quantile", "residual quantile")
    return axes


def orders(table: pd.DataFrame, *, axes: Any = None) -> Array:
    """The table from `tz.select_order`: each order's probability, and its AIC and BIC."""
    if not isinstance(table, pd.DataFrame) or not {"aic", "bic", "probability"} <= {*table}:
        raise ValueError(
            f"plots.orders needs the table from tz.select_order, got {type(table).__name__}"
        )
    axes = chances, criteria = panels(axes, 2, 2, (WIDTH, 3))
    chances.bar(table.index, table["probability"], color=BLUE)
    name(chances, "order", "posterior probability")
    for i, column in enumerate(["aic", "bic"]):
        label = f"{column.upper()}, least at {table[column].idxmin()}"
        excess = table[column] - table[column].min()
        criteria.plot(table.index, excess, markersize=4, label=label, **look(i)._asdict())
    # Low orders can lose by hundreds, while the contest is decided within ten.
    criteria.set_yscale("symlog", linthresh=10, linscale=1.5)
    criteria.set_yticks([0, 2, 5, *10 ** np.arange(1, np.log10(max(criteria.dataLim.y1, 11)))])
    criteria.yaxis.set_major_formatter("{x:g}")
    criteria.set_ylim(bottom=-0.5)
    name(criteria, "order", "excess over the least")
    legend(criteria)
    for ax in axes:
        whole_ticks(ax)
    return axes
