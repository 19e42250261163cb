"""Posteriors of what AR coefficients imply: roots, spectrum, responses and latent components."""

from typing import Any

import numpy as np
import pandas as pd

from tszoo.analytic.batches import in_batches
from tszoo.analytic.data.arguments import Array, percent_labels, tails, within_memory
from tszoo.analytic.data.lags import complete_times, lagged
from tszoo.analytic.data.series import Series
from tszoo.analytic.process import arma, theory


def _matched_roots(phi: Array) -> tuple[Array, Array, Array]:
    """The draws with the commonest number of complex pairs, all their roots, and which to report.

    Roots are matched from draw to draw: pairs by period, and real roots by value.
    """
    if not phi.shape[1]:
        raise ValueError("a model with no lags has no roots or latent components")
    roots = in_batches(theory.reciprocal_roots, phi, min(1000, 1_000_000 // phi.shape[1] ** 2))
    pairs = (roots.imag > 0).sum(axis=1)
    usual = np.bincount(pairs).argmax()
    roots = roots[pairs == usual]
    kind = np.select([roots.imag > 0, roots.imag == 0], [0, 1], 2)
    order = np.lexsort([np.where(kind == 1, -roots.real, np.angle(roots)), kind])
    roots = np.take_along_axis(roots, order, axis=1)
    moduli = np.median(np.abs(roots[:, : phi.shape[1] - usual]), axis=0)
    return pairs == usual, roots, np.argsort(-moduli, kind="stable")


def roots_table(phi: Array, prob: float) -> pd.DataFrame:
    ends = tails(prob)
    usual, roots, shown = _matched_roots(phi[:: 1 + phi.shape[1] ** 2 // 2000])  # which are costly
    roots = roots[:, shown]
    kind = np.where(roots[0].imag > 0, "complex", "real")
    columns: dict[str, Any] = {"kind": kind, "real": np.median(roots.real, axis=0)}
    for name, values in (("modulus", np.abs(roots)), ("period", theory.period(roots))):
        names = [name, *(f"{name} {end}" for end in percent_labels(ends))]
        columns.update(zip(names, np.quantile(values, [0.5, *ends], axis=0)))
    columns["share"] = usual.mean()
    return pd.DataFrame(columns, pd.RangeIndex(1, len(shown) + 1, name="root"))


def spectrum_table(phi: Array, ma: Array, v: Array, frequency: Any, prob: float) -> pd.DataFrame:
    ends = tails(prob)
    frequency = np.linspace(0, 0.5, 251) if frequency is None else np.ravel(frequency)
    within_memory("the spectrum", 4 * len(v) * len(frequency), "ask for fewer frequencies")
    bands = np.quantile(theory.spectrum(phi, frequency, v=v, ma=ma), [0.5, *ends], axis=0)
    index = pd.Index(frequency, name="frequency")
    return pd.DataFrame(bands.T, index, ["median", *percent_labels(ends)])


def responses(phi: Array, ma: Array, steps: int) -> Array:
    """The ψ weights of each draw: its path at steps 0 to `steps`, after one unit shock."""
    within_memory("the responses", 6 * len(phi) * (steps + 1), "ask for fewer steps")
    inputs = np.hstack([np.ones((len(phi), 1)), ma, np.zeros((len(phi), steps))])[:, : steps + 1]
    with np.errstate(over="ignore", invalid="ignore"):
        return arma.autoregress(phi, np.zeros(phi.shape[1]), inputs)


def half_lives(psi: Array) -> Array:
    """When each response on the last axis falls under ½ in size for good; inf if it has not by
    the last fifth of its steps. Between steps it decays geometrically, as an AR(1)'s does.
    """
    size = np.abs(psi)
    last = psi.shape[-1] - 1 - (~(size < 0.5))[..., ::-1].argmax(axis=-1)
    pair = np.take_along_axis(size, np.minimum(last[..., None] + [0, 1], psi.shape[-1] - 1), -1)
    with np.errstate(all="ignore"):
        steps = last + np.log(2 * pair[..., 0]) / np.log(pair[..., 0] / pair[..., 1])
    return np.where(
        np.isnan(size[..., 0]), np.nan, np.where(last < 0.8 * psi.shape[-1], steps, np.inf)
    )


def linear_half_lives(phi: Array, ma: Array, integrated: bool = False) -> Array:
    """One that is too long to follow is extrapolated, at the rate of the largest root."""

    def of(draws: Array) -> Array:
        psi = responses(phi[draws], ma[draws], steps)
        if integrated:
            return half_lives(psi)
        stationary = theory.is_stationary(phi[draws])
        found = np.where(stationary, half_lives(psi), np.inf)
        if (slow := np.isinf(found) & stationary).any():
            start, roots = int(0.8 * steps), theory.reciprocal_roots(phi[draws][slow])
            late, rate = np.abs(psi[slow, start:]), -np.log(np.abs(roots).max(axis=1))
            found[slow] = start + late.argmax(axis=1) + np.log(2 * late.max(axis=1)) / rate
        return found

    steps = 500 + 10 * phi.shape[1]
    return in_batches(of, np.arange(len(phi)), 2_000_000 // steps)


def components_table(phi: Array, series: Series, level: float, prob: float) -> pd.DataFrame:
    """Split y − level into one series for each real root or conjugate pair.

    With reciprocal roots α, the component for α[j] is w[j]·Π(1 − α[i]B) y over i ≠ j, where
    w[j] = Π α[j] / (α[j] − α[i]). These are the partial fractions of 1/φ(B), so they sum to y.
    """
    ends, p = tails(prob), phi.shape[1]
    usual, roots, shown = _matched_roots(phi)
    own = roots[:, shown]
    filters = np.ones((*own.shape, p), dtype=complex)  # φ(B) / (1 − αB), by synthetic division
    for lag in range(1, p):
        filters[..., lag] = own * filters[..., lag - 1] - phi[usual, lag - 1, None]
    gaps = own[..., None] - roots[:, None]
    weights = own ** (p - 1) / np.where(gaps == 0, 1, gaps).prod(axis=-1)
    filters = (filters * (weights * np.where(own.imag > 0, 2, 1))[..., None]).real

    times = complete_times(series, range(1, p))
    within_memory("the components", len(times) * p * 4, "use a shorter series or a lower order")
    past = np.array(lagged(series.values - level, times, range(p)))
    some = filters[:: max(1, len(filters) * len(times) * len(shown) // 20_000_000)]
    some = some if len(some) >= 100 else filters[:: max(1, len(filters) // 100)]
    parts = {
        ("level", name): np.full(len(times), level) for name in ["mean", *percent_labels(ends)]
    }
    for j in range(len(shown)):

        def band(times: Array, j: int = j) -> Array:
            ranks = np.rint(ends * (len(some) - 1)).astype(int)
            return np.sort(past[:, times].T @ some[:, j].T, axis=1)[:, ranks]

        name = f"root {j + 1}"
        parts[name, "mean"] = filters[:, j].mean(axis=0) @ past
        bands = in_batches(band, np.arange(len(times)), 1_000_000 // len(some))
        parts.update(zip([(name, end) for end in percent_labels(ends)], bands.T))
    table = pd.DataFrame(parts, series.index[times]).rename_axis(columns=["component", None])
    return table.swaplevel(axis=1)
