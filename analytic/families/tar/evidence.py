"""Is there a threshold at all?

A Gaussian TAR with a variance for each regime also gains from an outlier, or from a change of
variance alone. So the dynamics are tested with one variance, on rows that are first made fit for
it: their largest errors and lags are pulled in, and a change of variance is weighted out.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.special import expit, gammaln, logsumexp

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.display import Displayed
from tszoo.analytic.families.tar.splits import Splits
from tszoo.analytic.families.tar.weights import weigh_splits
from tszoo.analytic.gaussian.conditional import log_evidence
from tszoo.analytic.gaussian.priors import RegressionPrior

PULLED_IN = 0.05
"""The share of the errors that are cut down to the size of the next largest."""
INCONCLUSIVE = 3
"""A Bayes factor within this ratio of 1 favours neither side."""


@dataclass(frozen=True, repr=False)
class Evidence(Displayed):
    """A threshold model against a linear AR on the same rows, under a prior made for testing."""

    log_bayes_factor: float
    """For a change in the dynamics. Positive favours the threshold."""
    log_bayes_factor_variance: float
    """For a change in the variance, whether or not the dynamics change."""
    rows: int
    prior: str

    @property
    def probability(self) -> float:
        """That the dynamics change, from even odds."""
        return float(expit(self.log_bayes_factor))

    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        title = _verdict(self.log_bayes_factor, "a threshold", "a linear AR")
        variance = _verdict(self.log_bayes_factor_variance, "a change", "one variance")
        notes = [
            f"P(the dynamics change) = {self.probability:.3f} from even odds; {self.rows:,} rows",
            f"On the variance, tested apart, it {variance}",
            f"Prior: {self.prior}",
        ]
        return f"The evidence {title}", None, notes


def _verdict(log_factor: float, positive: str, negative: str) -> str:
    says = f"favours {positive if log_factor > 0 else negative}"
    says = "is inconclusive" if abs(log_factor) < np.log(INCONCLUSIVE) else says
    return f"{says}: log Bayes factor {log_factor:+.2f}"


def _pulled_in(errors: Array) -> Array:
    sizes = np.abs(errors)
    limit = max(np.quantile(sizes, 1 - PULLED_IN), 1e-6 * sizes.max())  # y may be nearly all zeros
    return np.clip(errors, -limit, limit)


def _leverage_weights(lags: Array) -> Array:
    """Below 1 for a row with an outlier among its lags, which would otherwise set the slope."""
    reach = np.abs(lags - np.median(lags, axis=0)).max(axis=1, initial=0)
    limit = 2 * np.quantile(reach[reach > 0], 0.9) if reach.any() else 1
    return limit / np.maximum(reach, limit)


def _robust_fit(design: Array, y: Array) -> Array:
    """Huber's regression: the fitted values at which the pulled-in errors have no trend left."""
    basis = orth(design / np.maximum(np.linalg.norm(design, axis=0), 1e-300))
    fitted = basis @ (y @ basis)
    for _ in range(200):
        errors = _pulled_in(y - fitted)
        fitted += basis @ (step := errors @ basis)
        if step @ step < 1e-10 * np.mean(errors**2):
            break
    return fitted


def _dynamics(splits: Splits, design: Array, y: Array) -> tuple[float, Array]:
    """The log Bayes factor for a regression in each regime, and the likeliest split's regimes.

    Every regime, and the linear AR, gets the unit-information prior of the linear fit. The
    model's own prior is not used: the weaker it is, the more it would favour one regime.
    """
    fitted, shared = _robust_fit(design, y), replace(splits.regimes, shared=True)
    splits = Splits(splits.sample.regressing(fitted + _pulled_in(y - fitted), design, shared))
    linear = splits.factor
    priors = [RegressionPrior.unit_information(linear.select(own)) for own in splits.columns]
    kept, log_joint = weigh_splits(splits, shared.blocks(priors))
    null = log_evidence(linear[None], RegressionPrior.unit_information(linear))[0]
    return float(logsumexp(log_joint) - null), splits.assign(kept[log_joint.argmax()])


def _variances(splits: Splits, errors: Array) -> tuple[float, Array]:
    """The same for a variance in each regime, under v ~ IG(1/2, s²/2).

    For n errors whose squares sum to S·s², the evidence is proportional to
    Γ((n + 1)/2)·(1 + S)^−(n + 1)/2 / Γ(1/2).
    """

    def score(n: Array, squares: Array) -> Array:
        return gammaln((n + 1) / 2) - (n + 1) / 2 * np.log1p(squares) - gammaln(0.5)

    def by_regime(part: Array) -> Array:
        below = running[part[:, :1], part[:, 1:]]
        sums = np.diff(below, axis=1, prepend=0, append=running[part[:, :1], -1])
        return score(splits.sizes(part), sums).sum(axis=1)

    squares, (candidates, log_prior) = errors**2 / np.mean(errors**2), splits.candidates
    running = np.pad(squares[splits.order], [(0, 0), (1, 0)]).cumsum(axis=1)
    log_joint = log_prior + splits.map(by_regime, candidates, 1)
    null = score(np.array(splits.n), squares.sum())
    return float(logsumexp(log_joint) - null), splits.assign(candidates[log_joint.argmax()])


def threshold_evidence(splits: Splits) -> Evidence:
    splits.refuse_perfect_fit()
    design, y = splits.sample.design, splits.sample.y
    if splits.regimes.intercept:  # which a high level would otherwise cost digits
        design, y = np.c_[design[:, 0], design[:, 1:] - design[:, 1:].mean(axis=0)], y - y.mean()
    weights = _leverage_weights(design)
    design, y = design * weights[:, None], y * weights
    dynamics, regime = _dynamics(splits, design, y)

    each = [design[:, own] * (regime == j)[:, None] for j, own in enumerate(splits.columns)]
    errors = y - _robust_fit(np.hstack(each) if dynamics > 0 else design, y)
    variance, regime = _variances(splits, _pulled_in(errors))
    if variance > 0:
        sizes = np.abs(errors)  # each regime's mean, with one more row of the overall mean
        spread = ((np.bincount(regime, sizes) + sizes.mean()) / (np.bincount(regime) + 1))[regime]
        dynamics, _ = _dynamics(splits, design / spread[:, None], y / spread)

    prior = (
        "unit information, the same in every regime and in the linear AR, with the largest "
        f"{PULLED_IN:.0%} of the errors pulled in"
    )
    if bounds := splits.bounds:
        prior += f"; threshold ~ U({bounds.lower:.6g}, {bounds.upper:.6g})"
    return Evidence(dynamics, variance, splits.n, prior)
