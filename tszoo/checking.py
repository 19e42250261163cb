"""Compare draws with the exact posterior, in units of Monte Carlo error."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from tszoo.analytic.data.arguments import Array, Draws
from tszoo.analytic.display import Displayed, chances
from tszoo.analytic.marginals.base import Marginal
from tszoo.analytic.posterior import weighted
from tszoo.analytic.posterior.base import Posterior
from tszoo.analytic.posterior.weighted import TAIL
from tszoo.diagnostics import ess, mixing, r_hat
from tszoo.sampling.audit import Audit

FALSE_ALARM = 0.001
"""The chance, shared among all the comparisons, that correct draws fail one of them."""
FEWEST_DRAWS = 20
_COMPARISONS = {
    "z_mean": "its centre",
    "z_spread": "its spread",
    "z_lower": "its lower tail",
    "z_upper": "its upper tail",
    "z_reach": "the reach of its extremes",
}


@dataclass(frozen=True, eq=False, repr=False)
class Check(Displayed):
    """A verdict, `passed`, and the `table` behind it."""

    table: pd.DataFrame
    failures: tuple[str, ...]
    limit: float | None
    """The largest |z| allowed; None if there was no exact posterior to compare with."""
    divergences: int = 0
    notes: tuple[str, ...] = ()
    audit: Audit | None = None
    """The comparison with the PyMC declaration, which `fit.check()` makes."""
    discrete: Mapping[str, str] = field(default_factory=dict)
    """Each discrete parameter's probabilities in words, which are shown in place of its moments."""
    against: str = Posterior.route

    @property
    def passed(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.passed

    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        table, notes = self.table.copy(), [*self.failures[:8]]
        if len(self.failures) > 8:
            notes.append(f"and {len(self.failures) - 8} more")
        if self.limit is None:
            title = "the diagnostics are sound" if self.passed else "the diagnostics show trouble"
            notes.append(
                "There is no exact posterior to compare with: the draws rest on diagnostics."
            )
        else:
            title = f"the draws {'agree' if self.passed else 'disagree'} with {self.against}"
            worst = table[list(_COMPARISONS)].abs().max(axis=1)
            table = table.drop(columns=list(_COMPARISONS))
            table.iloc[table.index.isin(self.discrete), :4] = np.nan
            notes += self.discrete.values()
            table.insert(4, "worst_z", worst.map("{:.1f}".format))
            notes.append(
                "worst_z: the largest error in mean, spread or tails, in Monte Carlo errors "
                f"(limit {self.limit:.1f})."
            )
        table["r_hat"] = table["r_hat"].map("{:.3f}".format)
        table["ess_bulk"] = table["ess_bulk"].map("{:.0f}".format)
        notes += [f"Divergences: {self.divergences}.", *self.notes]
        if self.audit is not None:
            notes.append(str(self.audit))
            title = "the audit against the PyMC declaration" if self.audit.failures else title
        return f"{'PASSED' if self.passed else 'FAILED'}: {title}", table, notes


def normal_scores(values: Array, marginal: Marginal) -> Array:
    """Φ⁻¹(F(draw)), which is standard normal for correct draws however heavy the tails are."""
    if marginal.discrete:  # spread each atom over its share of (0, 1)
        levels, at = np.unique(values, return_inverse=True)
        # Under a seed that a user might give, these uniforms could be those that made the draws.
        within = np.random.default_rng(list(b"atoms")).random(values.shape)
        return _score(marginal.cdf(levels)[at] - within * marginal.pdf(levels)[at])
    # F can be costly, so it is evaluated at a few order statistics and interpolated by rank.
    order, size = np.argsort(values, axis=None), values.size
    by_rank = ndtri((np.arange(size) + 0.5) / size)
    knots = np.unique((ndtr(np.linspace(by_rank[0], by_rank[-1], 41)) * size).astype(int))
    scores = np.empty(size)
    scores[order] = np.interp(
        by_rank, by_rank[knots], _score(marginal.cdf(values.flat[order[knots]]))
    )
    return scores.reshape(values.shape)


def _score(probability: Array) -> Array:
    return ndtri(np.clip(probability, 1e-15, 1 - 1e-15))


def _errors(scores: Array, reference: Array) -> dict[str, Array]:
    """Each comparison's z, for scores of shape (label, chain, draw).

    `reference` is the second route's own effective size: the two errors' variances add.
    """
    # Beyond its last few draws, a simulated marginal knows only that little mass is left.
    unseen = 1 / reference[2:]
    scores = np.clip(
        scores, ndtri(unseen[0] / 2)[:, None, None], -ndtri(unseen[1] / 2)[:, None, None]
    )
    each = weighted.statistics(scores)
    effective = 1 / (1 / np.maximum(ess(each, "mean"), 1) + 1 / reference)
    found = each.mean(axis=(-2, -1))
    # The cube root of a chi-square and the arcsine of a proportion are close to normal.
    shrink = 2 / (9 * effective[1])
    tails = 2 * (np.arcsin(np.sqrt(found[2:])) - np.arcsin(np.sqrt(TAIL))) * np.sqrt(effective[2:])
    # Mass beyond the extreme draws is a missed mode; a draw beyond all the mass is impossible.
    beyond = ndtr(np.array([scores.min(axis=(1, 2)), -scores.max(axis=(1, 2))]))
    missed = (1 - np.maximum(beyond - 3 * unseen, 0)) ** (0.7 * effective[2:])
    chance = np.minimum(missed, 100 * beyond * scores[0].size)
    return {
        "z_mean": found[0] * np.sqrt(effective[0]),
        "z_spread": (np.cbrt(found[1]) - 1 + shrink) / np.sqrt(shrink),
        "z_lower": tails[0],
        "z_upper": tails[1],
        "z_reach": np.abs(ndtri(np.clip(chance.min(axis=0), 1e-300, 0.5))),
    }


def judge(draws: Draws, statistics: Any, exact: Posterior | None) -> Check:
    """Check (chain, draw) arrays by label. Without an exact posterior, diagnostics decide."""
    if exact is None:  # a deterministic of the user's own need not exist for every draw
        draws = {label: values for label, values in draws.items() if np.isfinite(values).all()}
    labels, values = list(draws), np.array(list(draws.values()), dtype=float)
    if values.shape[2] < FEWEST_DRAWS:
        raise ValueError(
            f"a check needs at least {FEWEST_DRAWS} draws a chain, got {values.shape[2]}"
        )
    if not (good := np.isfinite(values).all(axis=(1, 2))).all():
        raise ValueError(f"the draws of {labels[good.argmin()]} hold NaN or infinite values")
    failures, unmixed, limit, discrete = [], [], None, {}
    with np.errstate(over="ignore"):
        columns = {"mean": values.mean(axis=(1, 2)), "sd": values.std(axis=(1, 2), ddof=1)}
    if exact is not None:
        marginals = [exact.marginal(label) for label in labels]
        scores = np.array([normal_scores(*pair) for pair in zip(values, marginals)])
        errors = _errors(scores, np.transpose([exact.effective(label) for label in labels]))
        limit = float(-ndtri(FALSE_ALARM / (2 * len(errors) * len(labels))))
        mean, variance = np.array([marginal.moments for marginal in marginals]).T
        columns = {"mean": columns["mean"], "exact_mean": mean, "sd": columns["sd"]}
        columns |= {"exact_sd": np.sqrt(variance)} | errors
        for i, label in enumerate(labels):
            worst = max(errors, key=lambda name: abs(errors[name][i]))
            if not (size := abs(errors[worst][i])) <= limit:
                failures.append(
                    f"{label}: {_COMPARISONS[worst]} is off by {size:.1f} Monte Carlo errors"
                )
            if marginals[i].discrete:
                found = chances(label, *np.unique_counts(values[i]))
                discrete[label] = f"{found}; exactly, {marginals[i].describe(label)}"
                values[i] = scores[i]  # ties would upset the rank diagnostics
    columns |= {"ess_bulk": ess(values, "bulk"), "r_hat": r_hat(values)}
    for label, *measures in zip(labels, values, columns["ess_bulk"], columns["r_hat"]):
        if reason := mixing(*measures):
            unmixed.append(f"{label}: {reason}")
    failures[:0] = unmixed  # first, since they explain the others

    def total(*names: str) -> int:
        return sum(
            int(np.sum(np.asarray(statistics[name]))) for name in names if name in statistics
        )

    divergences, deep = total("diverging"), total("maxdepth_reached", "reached_max_treedepth")
    if divergences and exact is None:  # with an exact posterior, any harm shows in the comparison
        failures.append(
            f"{divergences} divergent transitions: the draws may miss part of the posterior"
        )
    notes: tuple[str, ...] = (f"{deep} draws reached the maximum tree depth.",) if deep else ()
    if exact is not None and exact.accuracy:
        notes += (f"{exact.accuracy}. The comparison allows for that.",)
    table, route = pd.DataFrame(columns, labels), (exact or Posterior).route
    return Check(table, tuple(failures), limit, divergences, notes, None, discrete, route)


def check(idata: Any, exact: Posterior) -> Check:
    """Compare anyone's draws, in an ArviZ DataTree, with an exact posterior.

    Each parameter's centre, spread and tails are compared on the scale of its normal scores,
    allowing for the number of comparisons. The chains must also have mixed.
    """
    if not isinstance(exact, Posterior):
        raise ValueError(f"exact must be the result of model.exact(y), got {type(exact).__name__}")
    if "posterior" not in getattr(idata, "children", ()):
        raise ValueError(
            "idata must be an ArviZ DataTree with a posterior group, such as fit.idata"
        )
    statistics = idata["sample_stats"] if "sample_stats" in idata.children else {}
    return judge(exact.layout.by_label(exact.layout.read(idata["posterior"])), statistics, exact)
