"""A TAR's default prior: each regime is the linear AR, give or take what a few rows could show.

A regime may hold only a row or two. Under a weak prior it would fit those exactly, be rewarded for
that, and then drive the forecast with coefficients drawn from nowhere.
"""

import numpy as np

from tszoo.analytic.families.tar.sample import Sample
from tszoo.analytic.gaussian.laws import Law
from tszoo.analytic.gaussian.priors import RegimePrior, Uniform
from tszoo.analytic.gaussian.variance_priors import InverseGamma

PHI_SD = 0.5
"""The most, in any direction."""


def default_priors(sample: Sample) -> tuple[RegimePrior, ...]:
    """φ has sd 0.5, or less along any direction in which one row of the data would say more.

    That matters for a persistent series. Its lags range over many noise sds, so a small change in
    φ is a large one in the prediction.
    """
    k, n, priors = int(sample.regimes.intercept), len(sample.y), []
    s2 = float(sample.factor.sse) / (n - sample.factor.k)
    sd = s2**0.5
    text = (
        f"each regime about the linear AR, with sd at most {PHI_SD} on phi"
        + f" and {sd:.3g} on its prediction from average lags" * k
        + f"; v ~ IG(2, {s2:.3g})"
    )
    for columns in sample.regimes.columns:
        linear = sample.factor.select(columns)
        _, information, axes = np.linalg.svd(linear.root[k:-1, k:-1] / (n**0.5 * sd))
        factor = np.linalg.qr(axes / np.maximum(information, 1 / PHI_SD)[:, None], mode="r").T
        *levels, prediction = linear.root[0, k:] / linear.root[0, 0] * k
        phi = linear.coefficients[k:]
        factor *= np.sign(factor.diagonal())
        priors.append(
            RegimePrior(phi, factor, levels, float(prediction), sd, InverseGamma(2, s2), text)
        )
    return tuple(priors)


def without_outliers(sample: Sample) -> Sample:
    """The rows, weighted as by a linear AR with t(4) noise. Its s² is then that noise's v."""
    table = np.column_stack([sample.design, sample.y])
    basis, root = sample.factor.whiten(table), np.ones((len(table), 1))
    for _ in range(30):
        beta = np.linalg.lstsq(basis[:, :-1] * root, basis[:, -1:] * root)[0]
        squares = (basis[:, -1:] - basis[:, :-1] @ beta) ** 2
        root = np.sqrt(5 / (4 + squares / np.mean(squares * root**2)))
    return sample.regressing(sample.y * root[:, 0], sample.design * root, sample.regimes)


def range_of(law: Law, sample: Sample) -> Uniform:
    """Its support. An end that has no bound reaches past the data, and past all but a far tail."""
    whole, typical, (lower, upper) = whole_range(sample), law.typical(), law.support()
    if typical.min() >= whole.upper or typical.max() <= whole.lower:
        raise ValueError(
            f"the prior for 'threshold', {law!r}, has an impossible support: {sample.variable} "
            f"lies between {whole.lower:.6g} and {whole.upper:.6g}, so one regime would hold it all"
        )
    return Uniform(
        lower.min() if np.isfinite(lower).all() else min(whole.lower, typical.min()),
        upper.max() if np.isfinite(upper).all() else max(whole.upper, typical.max()),
    )


def whole_range(sample: Sample) -> Uniform:
    """Of the threshold variable, so that no threshold is ruled out beforehand."""
    lower, upper = sample.drivers.min(axis=1).max(), sample.drivers.max(axis=1).min()
    if lower >= upper:
        raise ValueError(
            f"the threshold variable is constant at {lower:g}, so it cannot pick a regime"
        )
    return Uniform(lower, upper)
