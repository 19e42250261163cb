"""Choosing an autoregression's order."""

from typing import Any

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import MAX_COEFFICIENTS, one_of, whole
from tszoo.analytic.data.series import as_series, varying
from tszoo.analytic.gaussian.conditional import log_evidence
from tszoo.analytic.gaussian.factor import LOG_2PI
from tszoo.analytic.gaussian.priors import Prior, Reference, RegressionPrior, require_prior
from tszoo.analytic.posterior.base import table
from tszoo.analytic.process.autoregression import Autoregression


def select_order(
    y: Any, max_order: int, *, intercept: bool = True, prior: Prior | None = None
) -> pd.DataFrame:
    """AIC, BIC, evidence and posterior probability of orders 0 to `max_order`, on the same rows.

    One QR factor holds every order's residuals. The orders are equally likely beforehand.
    By default each is weighed against the one below it, under a prior on the new coefficient
    that is centred on zero and worth one row. A prior that you give needs scalar hyperparameters.
    """
    max_order = whole("max_order", max_order, 0, MAX_COEFFICIENTS)
    one_of("intercept", intercept, [True, False])
    require_prior(prior)
    if isinstance(prior, Reference):
        raise ValueError("the reference prior is improper and cannot weigh orders; use prior=None")
    largest = Autoregression(range(1, max_order + 1), intercept)
    factor, labels = largest.factor(varying(as_series(y))), largest.layout.labels
    n = int(factor.n)
    k = np.arange(max_order + 1) + intercept
    sse = (factor.root[::-1, -1] ** 2).cumsum()[::-1][k]
    loglik = -n / 2 * (LOG_2PI + 1 + np.log(sse / n))
    if prior is None:
        # Zellner's Bayes factor with g = n, where the smaller model leaves m degrees of freedom.
        # It is bounded, so a lag that uses up the last of them earns little by a perfect fit.
        m = n - k[:-1]
        steps = (m - 1) / 2 * np.log1p(n) - m / 2 * np.log1p(n * sse[1:] / sse[:-1])
        noise = factor.select(range(k[0]))
        first = log_evidence(noise[None], RegressionPrior.unit_information(noise))
        evidence = np.r_[first, steps].cumsum()
    else:
        models = ((factor.select(range(j))[None], prior.sized(labels[:j])) for j in k)
        evidence = np.array([log_evidence(*model)[0] for model in models])
    odds = np.exp(evidence - evidence.max())
    aic, bic = 2 * (k + 1) - 2 * loglik, np.log(n) * (k + 1) - 2 * loglik
    values = np.column_stack([loglik, aic, bic, evidence, odds / odds.sum()])
    result = table(values, range(len(k)), ["loglik", "aic", "bic", "log_evidence", "probability"])
    result["rows"] = n
    result.index = pd.RangeIndex(len(k), name="order")
    return result
