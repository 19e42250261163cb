"""The priors of exponential smoothing, whose numbers were chosen on M3 competition series."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.special import betaincinv, betaln, expit, log_expit, logit, xlog1py, xlogy

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.layout import vectors
from tszoo.analytic.families.ets.regression import Regressions
from tszoo.analytic.gaussian.factor import log_det
from tszoo.analytic.gaussian.laws import Laws, log_laws
from tszoo.analytic.gaussian.priors import FirstStates
from tszoo.analytic.process.smoothing.parts import Parts
from tszoo.analytic.process.smoothing.process import Smoothing

BETAS = {"level": (1, 1), "slope": (1, 3), "season": (1, 4), "damping": (5, 1)}
WIDE = 1e8
SLOPES = {"drift": 0.1, "linear": 0.3, "damped": 0.3}
"""The least variance of the first slope, over v."""
_SEASONS = 10.0 ** np.r_[np.arange(-3, 3, 0.75), 4, 6, 8]


class Constants:
    """The prior of the smoothing constants and any damping, and their logits u in its range."""

    def __init__(self, parts: Parts, laws: Laws) -> None:
        self.laws, self._smoothed = laws, len(parts.smoothed)
        names = [*parts.smoothed, *["damping"] * (parts.trend == "damped")]
        self.shapes = np.array([BETAS[name.split()[0]] for name in names], float)
        self.lower, self.upper = np.zeros(len(names)), np.ones(len(names))
        self._default = np.ones(len(names), bool)
        for name, law in laws.items():
            own = np.s_[: self._smoothed] if name == "smoothing" else np.s_[-1:]
            self.lower[own], self.upper[own] = (np.clip(end, 0, 1) for end in law.support())
            self.shapes[own], self._default[own] = 1, False
        betas = [f"{name} ~ Beta({a:g}, {b:g})" for name, (a, b) in zip(names, self.shapes)]
        given = [f"{name} ~ {law!r}" for name, law in laws.items()]
        self.text = ", ".join([text for text, kept in zip(betas, self._default) if kept] + given)

    def named(self, values: Array) -> Parameters:
        damping = {"damping": values[:, -1]} if values.shape[1] > self._smoothed else {}
        return {"smoothing": values[:, : self._smoothed]} | damping

    def values(self, u: Array) -> Array:
        return self.lower + (self.upper - self.lower) * expit(u)

    def logits(self, parameters: Parameters) -> Array:
        values = vectors(parameters, "smoothing", "damping")
        return logit((values - self.lower) / (self.upper - self.lower))

    def log_slope(self, u: Array) -> Array:
        return (np.log(self.upper - self.lower) + log_expit(u) + log_expit(-u)).sum(axis=1)

    def log_default(self, parameters: Parameters) -> Array:
        """Of those that have no law."""
        (a, b), values = self.shapes.T, vectors(parameters, "smoothing", "damping")
        return (xlogy(a - 1, values) + xlog1py(b - 1, -values) - betaln(a, b))[
            :, self._default
        ].sum(1)

    def log_density(self, u: Array) -> Array:
        named = self.named(self.values(u))
        return self.log_default(named) + log_laws(self.laws, named) + self.log_slope(u)

    def draw(self, size: int, rng: np.random.Generator) -> Parameters:
        a, b = self.shapes.T
        return self.named(rng.beta(a, b, (size, len(a))))

    def spread(self, size: int) -> tuple[Array, Callable[[Array], Array]]:
        """Points u that cover the default prior evenly, or a law's range; and their log density."""
        a, b = self.shapes.T
        points = _quantiles(tuple(a), tuple(b), size)
        return points, lambda u: (a * log_expit(u) + b * log_expit(-u) - betaln(a, b)).sum(axis=1)


@lru_cache
def even_points(dims: int, size: int) -> Array:
    from scipy.stats.qmc import Sobol

    return Sobol(dims, rng=1).random(size)


@lru_cache
def _quantiles(a: tuple[float, ...], b: tuple[float, ...], size: int) -> Array:
    return logit(betaincinv(a, b, even_points(len(a), size)))


def default_prior(data: Data, process: Smoothing) -> FirstStates:
    """Of the first states, the coefficients of x, and v. It is sized by a few trial filters.

    The level and x have wide priors. A season's waves have variances in proportion to 1/harmonic,
    at the size that has the most evidence: so a season that is not there is shrunk away.
    """
    parts, seen = process.parts, data.series.observed
    y, first = data.y[seen], 1 + parts.sloped
    season, harmonic = np.reshape([wave[:2] for wave in parts.waves], (-1, 2)).T
    of_x = np.zeros(0) if data.x is None else WIDE / data.x[seen].var(axis=0)
    variances = np.r_[WIDE, [100] * parts.sloped, 1 / harmonic, of_x]
    mean, unit = np.r_[y[0], 0 * variances[1:]], np.eye(len(variances) + 1)[:-1]
    trials, shapes = Regressions(data, process, mean), Constants(parts, {}).shapes
    constants = np.tile(betaincinv(*shapes.T, 0.5), (3, 1))
    constants[:, 0] = 0.1, 0.4, 0.9
    for j in range(max(len(parts.seasons), 1)):
        tried = np.tile(variances, (len(constants) * (len(_SEASONS) if parts.seasons else 1), 1))
        if parts.seasons:
            tried[:, first + np.flatnonzero(season == j)] *= _SEASONS.repeat(len(constants))[
                :, None
            ]
        each = np.resize(constants, (len(tried), len(shapes)))
        factor, log_sds = trials.factors(each, unit.T / tried[:, None] @ unit)
        with np.errstate(all="ignore"):
            misfit = np.log(tried).sum(axis=1) / 2 + log_det(factor.root[:, :-1, :-1]) + log_sds
            best = np.nan_to_num(misfit + len(y) / 2 * np.log(factor.sse), nan=np.inf).argmin()
        variances, constants = tried[best], each[[best]]
    # A few values can be fitted all but exactly, which says nothing of the noise.
    v = np.fmax(factor.sse[best] / len(y), np.mean(np.diff(y) ** 2) * (2 / len(y)) ** 3)
    if parts.sloped:  # at most a few rows' worth of v is spent on a steep slope
        variances[1] = np.fmax(SLOPES[parts.trend], factor[best].coefficients[1] ** 2 / v / 8)
    return FirstStates(mean, variances, 1, v)
