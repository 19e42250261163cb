"""The priors. One that the user gives is in the user's units and is used as given."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from tszoo.analytic.data.arguments import Array, finite, number
from tszoo.analytic.gaussian.factor import LOG_2PI, PERFECT_FIT, Factor, solve_upper
from tszoo.analytic.gaussian.variance_priors import (
    HalfCauchy,
    HalfNormal,
    InverseGamma,
    Jeffreys,
    Noise,
)


@dataclass(frozen=True, eq=False)
class RegressionPrior:
    """Any prior, sized for one regression: root·(β − mean) ~ N(0, I), or N(0, vI) if `scaled`."""

    mean: Array
    root: Array  # upper triangular, with a row of zeros for a flat coefficient, or no rows at all
    noise: Noise
    scaled: bool

    @property
    def flat(self) -> bool:
        """Whether it is the reference prior."""
        return isinstance(self.noise, Jeffreys) and not len(self.root)

    @property
    def held(self) -> Array:
        """Which coefficients are not flat."""
        return self.root.diagonal() != 0 if len(self.root) else np.zeros(len(self.mean), bool)

    @property
    def proper(self) -> bool:
        return not isinstance(self.noise, Jeffreys) and bool(self.held.all())

    @property
    def log_det(self) -> float:
        """Of the root. A row of zeros counts as √(2π), which makes its normal's density 1."""
        diagonal = np.abs(self.root.diagonal())
        return float(np.log(np.where(diagonal, diagonal, np.sqrt(2 * np.pi))).sum())

    @classmethod
    def from_rows(cls, rows: Array, noise: Noise) -> RegressionPrior:
        """The prior whose `pseudo_data` these are."""
        root = rows[:, :-1]
        mean = solve_upper(root + np.diag(root.diagonal() == 0), rows[:, -1])
        return cls(mean, root, noise, scaled=False)

    @property
    def pseudo_data(self) -> Array:
        """The prior as extra rows of [X y]."""
        target = self.root @ self.mean[..., None]
        root = np.broadcast_to(self.root, target.shape[:-1] + self.root.shape[-1:])
        return np.concatenate([root, target], axis=-1)

    @classmethod
    def unit_information(cls, factor: Factor) -> RegressionPrior:
        """The conjugate prior centred on least squares and worth one row of the data."""
        noise = InverseGamma(0.5, float(factor.sse / factor.n / 2))
        return cls(
            factor.coefficients, factor.root[:-1, :-1] / np.sqrt(factor.n), noise, scaled=True
        )

    @classmethod
    def side_by_side(cls, parts: Sequence[RegressionPrior]) -> RegressionPrior:
        mean = np.concatenate([part.mean for part in parts])
        return replace(parts[0], mean=mean, root=block_diag(*(part.root for part in parts)))

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
        if not self.proper:
            raise ValueError(
                "the reference prior is improper, so it has no draws; give the model a "
                "Conjugate or Independent prior"
            )
        v = self.noise.draw(size, rng)
        offset = solve_upper(self.root, rng.standard_normal((len(self.root), size))).T
        return self.mean + offset * (np.sqrt(v)[:, None] if self.scaled else 1), v

    def log_density(self, beta: Array, v: Array) -> Array:
        """log p(β, v)."""
        scale = v if self.scaled else np.ones_like(v)
        squares = (((beta - self.mean) @ self.root.T) ** 2).sum(axis=-1)
        normal = -(len(self.root) * (LOG_2PI + np.log(scale)) + squares / scale) / 2
        return normal + self.log_det + self.noise.log_density(np.log(v)) - np.log(v)


def freeze(prior: Any, name: str, most_axes: int) -> Array:
    """Store an array argument as nested tuples, so that priors compare, hash and print."""

    def tuples(value: Any) -> Any:
        return tuple(map(tuples, value)) if isinstance(value, list) else value

    array = finite(name, getattr(prior, name))
    if array.ndim > most_axes:
        raise ValueError(f"{name} may have at most {most_axes} axes, got shape {array.shape}")
    object.__setattr__(prior, name, tuples(array.tolist()))
    return array


def _sized(name: str, value: Any, labels: Sequence[str]) -> Array:
    array, k = np.asarray(value), len(labels)
    if any(length != k for length in array.shape):
        raise ValueError(
            f"the prior's {name} has shape {array.shape}, but there are {k} coefficients: "
            f"{', '.join(labels)}. Give one number, or one for each in that order"
        )
    return array if array.ndim else np.full(k, value)


@dataclass(frozen=True)
class Reference:
    """p(β, v) ∝ 1/v."""

    noise = Jeffreys()

    def sized(self, labels: Sequence[str]) -> RegressionPrior:
        return RegressionPrior(np.zeros(len(labels)), np.zeros((0, len(labels))), self.noise, True)


@dataclass(frozen=True)
class Conjugate:
    """β given v ~ N(m0, v·C0) and v ~ IG(n0/2, d0/2). C0 is a number, a diagonal or a matrix."""

    m0: Any
    C0: Any
    n0: float
    d0: float
    labels: tuple[str, ...] = field(default=(), repr=False)
    """Those of the posterior that it came from, if it did."""
    length: int = field(default=0, repr=False)
    """Of that posterior's series. Its waves count t from the first row."""

    def __post_init__(self) -> None:
        freeze(self, "m0", 1)
        object.__setattr__(self, "n0", number("n0", self.n0, 0))
        object.__setattr__(self, "d0", number("d0", self.d0, 0))
        scale = freeze(self, "C0", 2)
        self._upper_factor(scale if scale.ndim == 2 else np.diag(np.atleast_1d(scale)))

    @property
    def noise(self) -> InverseGamma:
        return InverseGamma(self.n0 / 2, self.d0 / 2)

    @staticmethod
    def _upper_factor(scale: Array) -> Array:
        """Upper-triangular W with WW' = C0."""
        size = np.sqrt(np.abs(scale.diagonal()))
        if len(scale) != len(scale.T) or (abs(scale - scale.T) > 1e-8 * np.outer(size, size)).any():
            raise ValueError(f"C0 must be a square, symmetric matrix, got {scale.tolist()}")
        try:
            return np.linalg.cholesky(scale[::-1, ::-1])[::-1, ::-1]
        except np.linalg.LinAlgError:
            raise ValueError(f"C0 must be positive definite, got {scale.tolist()}") from None

    def require_phase(self, frequencies: Sequence[float], y: Array) -> None:
        """A later batch starts again at t = 1, which shifts every wave unless it is in step."""
        cycles = self.length * np.array(frequencies)
        if not np.isnan(y[0]) and not np.allclose(cycles, np.rint(cycles), rtol=0, atol=1e-6):
            raise ValueError(
                f"this prior's waves count t from the first of {self.length} earlier rows, so a "
                "later batch would put them out of phase. Keep those rows at the start of y, as "
                "NaN. If y starts in the same phase as they did, use Conjugate(m0, C0, n0, d0)"
            )

    def require_same_start(self, y: Array) -> None:
        if self.length and not np.isnan(y[0]):
            raise ValueError(
                f"this prior's trend counts t from the first of {self.length} earlier rows. Keep "
                "those rows at the start of y, as NaN, or use fit.update. If y is another series "
                "that starts at t = 1, use Conjugate(m0, C0, n0, d0)"
            )

    def matched(self, labels: Sequence[str]) -> Conjugate:
        """In the order of a model's coefficients, if they have the names that it knows."""
        slopes = [label for label in {*labels} & {*self.labels} if label.startswith("beta[")]
        if not self.labels or not (slopes or "=" in "".join(labels)):
            return self
        if {*labels} != {*self.labels}:
            raise ValueError(
                f"the prior is for {', '.join(self.labels)}, but the coefficients are "
                f"{', '.join(labels)}. Give x the same columns, and categories the same levels"
            )
        order = [self.labels.index(label) for label in labels]
        mean, scale = np.array(self.m0)[order], np.array(self.C0)[np.ix_(order, order)]
        return replace(self, m0=mean, C0=scale, labels=tuple(labels))

    def sized(self, labels: Sequence[str]) -> RegressionPrior:
        scale = _sized("C0", self.C0, labels)
        factor = self._upper_factor(scale if scale.ndim == 2 else np.diag(scale))
        root = solve_upper(factor, np.eye(len(labels)))
        return RegressionPrior(_sized("m0", self.m0, labels), root, self.noise, scaled=True)


class FirstStates(Conjugate):
    """The default prior of exponential smoothing, once the data have set its numbers."""


@dataclass(frozen=True)
class Independent:
    """β ~ N(mean, sd²), independent of the noise, whose prior is `noise`."""

    mean: Any
    sd: Any
    noise: Noise

    def __post_init__(self) -> None:
        freeze(self, "mean", 1)
        if (freeze(self, "sd", 1) <= 0).any():
            raise ValueError(f"sd must be positive, got {self.sd}")
        if not isinstance(self.noise, InverseGamma | HalfNormal | HalfCauchy):
            raise ValueError(
                f"noise must be InverseGamma, HalfNormal or HalfCauchy, got {self.noise!r}"
            )

    def sized(self, labels: Sequence[str]) -> RegressionPrior:
        root = np.diag(1 / _sized("sd", self.sd, labels))
        return RegressionPrior(_sized("mean", self.mean, labels), root, self.noise, scaled=False)


@dataclass(frozen=True, repr=False)
class RegimePrior:
    """A TAR's default prior for one regime, once the data have set its numbers.

    φ ~ N(phi_mean, LL') for the lower-triangular `phi_factor` L, and v has the prior `noise`. The
    intercept is set through the regime's prediction when its lags are at `levels`, which is
    N(prediction, prediction_sd²). So shifting the series shifts the posterior, and nothing more.
    """

    phi_mean: Any
    phi_factor: Any
    levels: Any
    prediction: float
    prediction_sd: float
    noise: InverseGamma
    text: str

    def __post_init__(self) -> None:
        for name, axes in (("phi_mean", 1), ("phi_factor", 2), ("levels", 1)):
            freeze(self, name, axes)

    def __repr__(self) -> str:
        return self.text

    def sized(self, labels: Sequence[str]) -> RegressionPrior:
        mean, p = np.array(self.phi_mean), len(self.phi_mean)
        root = np.linalg.qr(np.linalg.inv(np.reshape(self.phi_factor, (p, p))), mode="r")
        if len(labels) > p:
            root = np.vstack([np.r_[1, self.levels] / self.prediction_sd, np.c_[np.zeros(p), root]])
            mean = np.r_[self.prediction - mean @ self.levels, mean]
        return RegressionPrior(mean, root, self.noise, scaled=False)


@dataclass(frozen=True, repr=False)
class WavePrior:
    """Each wave's a and b are N(0, amplitude²), unless that is None. All else is flat, but v."""

    amplitude: float | None
    noise: Noise

    def __repr__(self) -> str:
        waves = f"a, b ~ N(0, {self.amplitude:.4g}²); " if self.amplitude else ""
        noise = (
            isinstance(self.noise, HalfCauchy) and f"sqrt(v) ~ HalfCauchy({self.noise.scale:.4g})"
        )
        return f"{waves}{noise or 'p(v) = 1/v'}; {'other ' * bool(waves)}coefficients flat"

    def sized(self, labels: Sequence[str]) -> RegressionPrior:
        waves = np.array([label.startswith(("a[", "b[")) for label in labels])
        root = np.diag(waves / (self.amplitude or np.inf))
        return RegressionPrior(np.zeros(len(labels)), root, self.noise, scaled=False)


@dataclass(frozen=True)
class Uniform:
    """Uniform between two bounds, for a threshold, a frequency or a period."""

    lower: float
    upper: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "lower", number("lower", self.lower))
        object.__setattr__(self, "upper", number("upper", self.upper, self.lower))


@dataclass(frozen=True)
class Trimmed(Uniform):
    """A range that leaves each regime enough rows for least squares.

    With two thresholds, at least `middle` rows lie between them. Under the reference prior, a
    split is also ruled out if it leaves some regime without a least-squares estimate.
    """

    middle: int


@dataclass(frozen=True, eq=False)
class StandIn:
    """A prior of the book's kind that is close to one given by variable.

    It is the prior `rest`, but for the variables in `names`. Those of their `labels` that are in
    the regression are normal, with a `mean` and a `precision`. Any others are flat.
    """

    rest: Prior
    names: Sequence[str]
    noise: Noise
    labels: Sequence[str] = ()
    mean: Array = field(default_factory=lambda: np.zeros(0))
    precision: Array = field(default_factory=lambda: np.zeros((0, 0)))

    def covers(self, label: str) -> bool:
        return label.partition("[")[0] in self.names

    def sized(self, labels: Sequence[str]) -> RegressionPrior:
        rest, rows = self.rest.sized(labels), np.zeros((len(labels), len(labels) + 1))
        rows[: len(rest.root)] = rest.pseudo_data
        rows[list(map(self.covers, labels))] = 0
        if own := [j for j, label in enumerate(labels) if label in self.labels]:
            at = [self.labels.index(labels[j]) for j in own]
            root = np.linalg.cholesky(self.precision[np.ix_(at, at)], upper=True)
            rows[np.ix_(own, own)], rows[own, -1] = root, root @ self.mean[at]
        return RegressionPrior.from_rows(rows, self.noise)

    def require_posterior(self, factor: Factor, labels: Sequence[str], intercept: bool) -> None:
        """The data must determine whatever is left flat."""
        if flat := [j for j in range(factor.k) if not self.covers(labels[j])]:
            part = factor.select(flat).joined(np.eye(len(flat) + 1)[-1:] * self._slack(factor), 1)
            part.require_estimable([labels[j] for j in flat], intercept and flat[0] == 0)
        if not self.covers("v") and (factor.n <= factor.k or factor.lost(intercept)[-1]):
            raise ValueError(
                f"the {factor.k} coefficients can fit the {factor.n} usable rows perfectly, so "
                "there is no noise variance to estimate. Give 'v' a prior too"
            )

    @staticmethod
    def _slack(factor: Factor) -> float:
        """A residual to add, so that only the columns are put to the test."""
        return float(np.abs(factor.root[:, -1]).max()) or 1.0


REFERENCE = Reference()

type Prior = Reference | Conjugate | Independent | RegimePrior | WavePrior | StandIn


def require_prior(prior: Any, other: str = "") -> None:
    if not isinstance(prior, Reference | Conjugate | Independent | RegimePrior | WavePrior | None):
        raise ValueError(
            f"prior must be None or tz.priors.Reference(), Conjugate(...) or Independent(...)"
            f"{other}, got {prior!r}"
        )


def bounds_noise(prior: Prior) -> bool:
    """Whether it keeps v away from zero, so that the posterior is proper even for a perfect fit."""
    if isinstance(prior, StandIn):
        return prior.covers("v")
    return isinstance(prior, Conjugate | Independent) and type(prior.noise) is InverseGamma


def require_posterior(
    factor: Factor, labels: Sequence[str], intercept: bool, prior: Prior
) -> Factor:
    """The reference prior needs least squares to exist. Under a proper one, a row is enough."""
    if not isinstance(prior, Conjugate | Independent | StandIn):
        return factor.require_estimable(labels, intercept)
    if not factor.n:
        raise ValueError("too few points: no value of y has all the earlier ones that it needs")
    if isinstance(prior, StandIn):
        prior.require_posterior(factor, labels, intercept)
    elif (
        not bounds_noise(prior)
        and (lost := factor.lost(intercept))[-1]
        and factor.n > (~lost).sum()
    ):
        raise ValueError(PERFECT_FIT)
    return factor
