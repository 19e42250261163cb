"""Coordinates u that range over all the reals, one for each continuous parameter.

    value = lower + width·g(u),  where g is u itself, exp(u) or 1/(1 + exp(−u))

AR coefficients come from partial autocorrelations of that form. In u every default prior has the
density expit(u)^a·expit(−u)^b: a half-Cauchy sd has a = b = ½, a beta its own a and b, and the
reference prior a = b = 0. For a prior of the user's, the same form gives the Jacobian.
"""

import math

import numpy as np
from scipy.special import betaln, expit, logit

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.families.dynamic.prior import Beta, SquaredHalfCauchy
from tszoo.analytic.families.mixed_prior import MixedPrior
from tszoo.analytic.process.levinson import from_pacf, to_pacf
from tszoo.analytic.process.state_space.filtering import compiled
from tszoo.analytic.process.theory import log_uniform, uniform_shapes

REAL, POSITIVE, BOUNDED = range(3)
JACOBIANS = {REAL: (0, 0), POSITIVE: (1, -1), BOUNDED: (1, 1)}


@compiled
def locate(table: Array, u: Array, order: float, size: int) -> tuple[Array, Array]:
    """At each row of u: the packed parameters, and the log density of u up to a constant."""
    found, density, before = np.empty((len(u), size)), np.zeros(len(u)), np.empty(size)
    for i in range(len(u)):
        for j in range(size):
            found[i, j] = order
        for j in range(len(table)):
            place, kind, lower, width, a, b, lag = table[j]
            at, g, small = int(place), u[i, j], math.exp(-abs(u[i, j]))
            density[i] += a * min(g, 0.0) - b * max(g, 0.0) - (a + b) * math.log1p(small)
            if kind != REAL:
                g = math.exp(g) if kind == POSITIVE else (1.0 if g > 0 else small) / (1 + small)
            found[i, at] = lower + width * g
            for k in range(1, int(lag)):
                before[k] = found[i, at - k]
            for k in range(1, int(lag)):
                found[i, at - k] -= found[i, at] * before[int(lag) - k]
    return found, density


class Coordinates:
    """`centres` and `widths` are rough, for each label: they only set where u is 0 and its unit."""

    def __init__(self, prior: MixedPrior, centres: Array, widths: Array) -> None:
        self.layout, rows, self.log_constant = prior.layout, [], 0.0
        self.given = {
            name: law
            for name, law in prior.laws.items()
            if not isinstance(law, Beta | SquaredHalfCauchy)
        }
        for name, variable in self.layout.variables.items():
            law, places = prior.laws.get(name), self.layout.places(variable.labels)
            low, high = np.broadcast_arrays(*law.support() if law else (-np.inf, np.inf), places)[
                :2
            ]
            for j, at in enumerate(places[: len(places) * (not variable.discrete)]):
                lower, upper, lag = low[j], high[j], (j + 1) * (name == "phi")
                if name != "beta":
                    lower, upper = max(lower, 0), upper if name in "vw" else min(upper, 1)
                if name == "phi":
                    kind, lower, width = BOUNDED, -1, 2
                elif np.isfinite(upper - lower):
                    kind, width = BOUNDED, upper - lower
                elif np.isfinite(lower):
                    kind, width = POSITIVE, widths[at]
                elif np.isfinite(upper):
                    kind, lower, width = POSITIVE, upper, -widths[at]
                else:
                    kind, lower, width = REAL, centres[at], widths[at]

                if name == "phi":
                    a, b = (shapes[j] for shapes in uniform_shapes(len(places)))
                elif isinstance(law, SquaredHalfCauchy):
                    a, b, width = 0.5, 0.5, np.atleast_1d(law.scale)[j] ** 2
                elif isinstance(law, Beta):
                    a, b = law.a, law.b
                else:
                    a, b = JACOBIANS[kind] if law else (0, 0)
                if name == "phi" or (law and name not in self.given):
                    self.log_constant -= betaln(a, b)
                elif law or name == "beta":
                    self.log_constant += np.log(abs(width))
                rows.append([at, kind, lower, width, a, b, lag])
        self.table = np.array(rows, float)
        self.places, self.lags = self.table[:, 0].astype(int), self.table[:, -1] > 0
        self.bounded = np.flatnonzero(self.table[:, 1] == BOUNDED)

    def locate(self, u: Array, order: float) -> tuple[Array, Array]:
        found, density = locate(
            self.table, np.ascontiguousarray(u), float(order), len(self.layout.labels)
        )
        return found, density + self.log_constant

    def _shares(self, packed: Array) -> Array:
        values = packed[:, self.places]
        values[:, self.lags] = to_pacf(values[:, self.lags])
        return (values - self.table[:, 2]) / self.table[:, 3]

    def of(self, packed: Array) -> Array:
        """Or the nearest that there is."""
        g, kind = self._shares(packed), self.table[:, 1]
        others = np.log(g.clip(1e-300)), logit(g.clip(1e-300, 1 - 1e-16))
        return np.choose(kind.astype(int), [g, *others])

    def log_jacobian(self, u: Array) -> Array:
        """Of the parameters by u."""
        bounded = -np.logaddexp(0, u) - np.logaddexp(0, -u)
        each = np.choose(self.table[:, 1].astype(int), [0 * u, u, bounded])
        pacf = 2 * expit(u[:, self.lags]) - 1  # the Jacobian of φ is its uniform density's ratio
        volume = log_uniform(pacf) - log_uniform(0 * pacf)
        return (each + np.log(np.abs(self.table[:, 3]))).sum(axis=1) + volume

    def with_edges(self, x: Array, order: float) -> Array:
        """Parameters from other coordinates, x² and sin²x, in which an edge is a smooth peak."""
        _, kind, lower, width, *_ = self.table.T
        g = np.where(kind == POSITIVE, x * x + 1e-20, x)
        if self.bounded.size:
            g[:, self.bounded] = np.sin(x[:, self.bounded]) ** 2 * (1 - 2e-9) + 1e-9
        packed = np.full((len(x), len(self.layout.labels)), float(order))
        packed[:, self.places] = lower + width * g
        if (phi := self.places[self.lags]).size:
            packed[:, phi] = from_pacf(packed[:, phi])
        return packed

    def to_edges(self, packed: Array) -> Array:
        root = np.sqrt(np.abs(g := self._shares(packed)))
        return np.choose(self.table[:, 1].astype(int), [g, root, np.arcsin(root.clip(0, 1))])
