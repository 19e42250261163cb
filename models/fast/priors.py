"""Every regression prior as one formula, so that a change of prior compiles nothing.

Over s = log v, each prior for a variance has the log density

    −power·s − below·e⁻ˢ − above·eˢ − heavy·log(1 + e^(s − knee))

and the coefficients add −|root·(β − mean)|² / 2, divided by v if the prior is `scaled`.
"""

from collections.abc import Sequence

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable
from scipy.linalg import block_diag

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.gaussian.priors import RegressionPrior
from tszoo.analytic.gaussian.variance_priors import HalfNormal, InverseGamma
from tszoo.models.fast.form import Tensors, times

_NOISE = ("power", "below", "above", "heavy", "knee")


def _noise(prior: RegressionPrior) -> tuple[float, ...]:
    power = prior.scaled * len(prior.root) / 2
    match prior.noise:
        case InverseGamma(alpha, beta):
            return power + alpha, beta, 0, 0, 0
        case HalfNormal(scale):
            return power - 0.5, 0, 0.5 / scale**2, 0, 0
        case cauchy:
            return power - 0.5, 0, 0, 1, 2 * np.log(cauchy.scale)


def prior_numbers(priors: Sequence[RegressionPrior]) -> dict[str, Array]:
    """For regressions whose coefficients follow one another, each with a variance of its own."""
    roots = [np.zeros((len(p.mean),) * 2) if not len(p.root) else p.root for p in priors]
    return dict(zip(_NOISE, np.transpose(list(map(_noise, priors))))) | {
        "mean": np.concatenate([prior.mean for prior in priors]),
        "root": block_diag(*roots),
        "scaled": np.array(priors[0].scaled),
    }


def log_prior(
    data: Tensors, beta: TensorVariable, log_v: TensorVariable, owner: Array | slice = np.s_[:]
) -> TensorVariable:
    """Of β and log v, up to a constant. `owner` says which variance goes with each coefficient."""
    power, below, above, heavy, knee = (data[name] for name in _NOISE)
    cost = power * log_v + below * pt.exp(-log_v) + above * pt.exp(log_v)
    cost = (cost + heavy * pt.softplus(log_v - knee)).sum(axis=-1)
    if not data["mean"].type.shape[0]:
        return -cost
    precision = pt.exp(-data["scaled"] * log_v)[..., owner]
    return -cost - (times(data["root"], beta - data["mean"]) ** 2 * precision).sum(axis=-1) / 2
