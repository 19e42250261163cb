"""The posterior of a pooled autoregression. Given what is shared, each series is conjugate."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special
from scipy.stats import halfcauchy, invgamma, norm

from tszoo.analytic.batches import in_batches
from tszoo.analytic.classical.climb import ascend, covariance_root
from tszoo.analytic.classical.estimates import Estimate
from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.lags import lagged
from tszoo.analytic.data.layout import count, subset
from tszoo.analytic.families.analysis import Analysis
from tszoo.analytic.families.pooled.process import Panel
from tszoo.analytic.families.pooled.regressions import log_evidence, with_prior
from tszoo.analytic.gaussian.factor import LOG_2PI, log_det
from tszoo.analytic.posterior.base import table
from tszoo.analytic.posterior.importance import ImportanceSampler
from tszoo.analytic.posterior.joint_prior import JointPrior
from tszoo.analytic.posterior.proposal import Proposal
from tszoo.analytic.posterior.simulated import Pool, Simulated


class PooledPrior(JointPrior):
    """The means are normal with sds `widths`, and the sds are half-Cauchy with scales `spreads`."""

    proper = True

    def __init__(self, panel: Panel, widths: Array, spreads: Array) -> None:
        self.panel, self.widths, self.spreads = panel, widths, spreads
        normal, cauchy = (", ".join(f"{each:.3g}" for each in own) for own in (widths, spreads))
        text = f"pooled_mean ~ N(0, sd [{normal}]), pooled_sd ~ HalfCauchy([{cauchy}])"
        super().__init__(panel.layout, [], f"{text}; each series is conjugate, on its own scale")

    def log_shared(self, mean: Array, sd: Array) -> Array:
        return (norm.logpdf(mean, 0, self.widths) + halfcauchy.logpdf(sd, 0, self.spreads)).sum(1)

    @property
    def log_units(self) -> float:
        """What a density of z's parameters loses in going to y's."""
        return float((2 + self.panel.intercept) * np.log(self.panel.scales).sum())

    def log_density(self, parameters: Parameters) -> Array:
        (beta, v), mean, sd = self.panel.standard(parameters), *_shared(parameters)
        each = norm.logpdf(beta, mean[:, None], sd[:, None] * np.sqrt(v)[..., None]).sum(axis=2)
        return (
            self.log_shared(mean, sd) + (each + invgamma.logpdf(v, 1)).sum(axis=1) - self.log_units
        )

    def draw(self, size: int, rng: np.random.Generator) -> Parameters:
        shape, v = (size, len(self.widths)), 1 / rng.gamma(1, size=(size, len(self.panel.names)))
        mean, sd = rng.normal(0, self.widths, shape), self.spreads * abs(rng.standard_cauchy(shape))
        beta = rng.normal(mean[:, None], sd[:, None] * np.sqrt(v)[..., None])
        return {"pooled_mean": mean, "pooled_sd": sd} | self.panel.in_units(beta, v)


def _shared(parameters: Parameters) -> tuple[Array, Array]:
    return parameters["pooled_mean"], parameters["pooled_sd"]


def as_u(parameters: Parameters) -> Array:
    return np.hstack([parameters["pooled_mean"], np.log(parameters["pooled_sd"])])


def _shelves(centre: Array, covariance: Array) -> Proposal:
    """A part for each sd's being near zero, where its log has a long, low tail."""
    axes = np.eye(len(centre))[len(centre) // 2 :]
    return Proposal.of(centre - 1.5 * axes, 1.5 * covariance + 2 * axes[:, None] * axes[..., None])


class Shared:
    """The `Source` of draws: u from a proposal, and every series' parameters given it."""

    name, method = "the importance-sampled posterior", "importance sampling of what is shared"
    runs: int | None = None
    wanted = 4000

    def __init__(self, analysis: PooledAnalysis) -> None:
        self.analysis, self.most = (
            analysis,
            max(40_000_000 // len(analysis.prior.layout.labels), 8000),
        )
        # An sd near zero makes a funnel, which the first proposal that will do fits only roughly.
        first, rng = (
            ImportanceSampler(analysis.log_joint, analysis.start, 100_000),
            np.random.default_rng(0),
        )
        points = first.points[first.weights.resample(8000, rng)]
        shelves = _shelves(points.mean(axis=0), np.cov(points.T))
        self.proposal = Proposal.through(points, rng).mixed(shelves, 0.15)

    def draw(self, size: int, rng: np.random.Generator) -> Parameters:
        u = self.proposal.transform(rng.random((size, self.proposal.dims + 2)))
        return self.analysis.complete(u.clip(*self.analysis.limits), rng)

    def log_weights(self, parameters: Parameters) -> Array:
        u = as_u(parameters)
        return self.analysis.log_joint(u) - self.proposal.log_density(u)

    def log_density(self, parameters: Parameters) -> Array:
        shared = self.proposal.log_density(as_u(parameters)) - np.log(parameters["pooled_sd"]).sum(
            1
        )
        return shared + self.analysis.log_completed(parameters)

    def log_evidence(self) -> tuple[float, float]:
        return 0.0, 0.0


class PooledAnalysis(Analysis[Simulated]):
    """u holds the shared means, and the logs of the shared sds."""

    prior: PooledPrior

    def __init__(self, data: Data, prior: PooledPrior) -> None:
        self.data, self.prior, panel = data, prior, prior.panel
        self.times, self.k = panel.times(data), len(prior.widths)
        owners, columns = panel.owners(self.times), lagged(data.y, self.times, [*panel.lags, 0])
        z = np.column_stack(columns) / panel.scales[owners, None] - panel.levels[owners, None]
        rows = np.bincount(owners, minlength=len(panel.names))
        each = np.split(np.c_[np.ones((len(z), int(panel.intercept))), z], rows.cumsum()[:-1])
        blank = np.zeros((self.k + 1,) * 2)
        self.roots = np.array([np.linalg.qr(np.vstack([own, blank]), mode="r") for own in each])
        self.shapes = 1 + rows / 2
        self._constant = special.gammaln(self.shapes).sum() - rows @ (
            LOG_2PI / 2 + np.log(panel.scales)
        )
        self.limits = np.repeat([[-np.inf, -100], [np.inf, 30]], self.k, axis=1)

    def log_joint(self, u: Array) -> Array:
        size, (mean, log_sd) = 1 + 200_000 // self.roots.size, np.hsplit(u, 2)
        evidence = in_batches(
            lambda some: log_evidence(self.roots, self.shapes, some.copy()), u, size
        )
        with np.errstate(all="ignore"):
            found = self._constant + evidence + self.prior.log_shared(mean, np.exp(log_sd))
        return np.where(np.isfinite(found), found + log_sd.sum(axis=1), -np.inf)

    @cached_property
    def start(self) -> Proposal:
        """About the peak, which is climbed to from the fit that all the series have in common."""
        rows = self.roots.reshape(-1, self.k + 1)
        mean = np.linalg.lstsq(rows[:, :-1], rows[:, -1])[0]
        starts = np.array([np.r_[mean, np.log(self.prior.spreads * size)] for size in (0.1, 1, 10)])
        at = ascend(self.log_joint, starts, len(self.roots), 1e-6)[0][1]
        root = covariance_root(self.log_joint, at, np.full(len(at), 1e-3))
        covariance = 1.5 * root @ root.T
        return Proposal.of(at[None], covariance[None]).mixed(_shelves(at, covariance), 0.3)

    def _pieces(self, size: int) -> list[slice]:
        step = 1 + 1_000_000 // self.roots.size
        return [np.s_[j : j + step] for j in range(0, size, step)]

    def complete(self, u: Array, rng: np.random.Generator) -> Parameters:
        """With a draw of each series' parameters."""
        (mean, log_sd), found = np.hsplit(u, 2), []
        for own in self._pieces(len(u)):
            R = with_prior(self.roots, u[own].copy())
            v = (1 + R[..., -1, -1] ** 2 / 2) / rng.gamma(self.shapes, size=R.shape[:2])
            delta = R[..., :-1, -1] + np.sqrt(v)[..., None] * rng.standard_normal(
                (*v.shape, self.k)
            )
            for j in reversed(range(self.k)):  # back substitution
                delta[..., j] /= R[..., j, j]
                delta[..., :j] -= R[..., :j, j] * delta[..., j, None]
            beta = mean[own, None] + np.exp(log_sd[own, None]) * delta
            found.append(self.prior.panel.in_units(beta, v))
        each = {name: np.concatenate([part[name] for part in found]) for name in found[0]}
        return {"pooled_mean": mean, "pooled_sd": np.exp(log_sd)} | each

    def log_completed(self, parameters: Parameters) -> Array:
        """The density of what `complete` draws."""
        found = []
        for some in (subset(parameters, own) for own in self._pieces(count(parameters))):
            (beta, v), (mean, sd) = self.prior.panel.standard(some), _shared(some)
            R = with_prior(self.roots, as_u(some))
            errors = (
                np.matvec(R[..., :-1, :-1], (beta - mean[:, None]) / sd[:, None]) - R[..., :-1, -1]
            )
            each = norm.logpdf(errors, 0, np.sqrt(v)[..., None]).sum(axis=2) + log_det(
                R[..., :-1, :-1]
            )
            each += invgamma.logpdf(v, self.shapes, scale=1 + R[..., -1, -1] ** 2 / 2)
            found.append((each - np.log(sd).sum(axis=1, keepdims=True)).sum(axis=1))
        return np.concatenate(found) - self.prior.log_units

    def _solve(self) -> Simulated:
        source, rng = Shared(self), np.random.default_rng(list(b"pooled"))
        pool = Pool.of(source, self.prior.layout, 4096, rng).grown(source, rng)
        return Simulated(self.prior, self.data, len(self.times), source, pool)

    @property
    def nuts_work(self) -> int:
        return 10 * self.k * (self.k + 1) * self.roots.size

    def mle(self) -> Estimate:
        raise ValueError("the likelihood alone pools nothing; use each series' own tz.AR(p).mle")

    def modes(self) -> pd.DataFrame:
        """Of what is shared. There is no joint mode, since the density grows as an sd shrinks."""
        labels = self.prior.layout.labels_of("pooled_mean", "pooled_sd")
        modes = [[self.posterior.marginal(label).mode()] for label in labels]
        return table(np.array(modes), labels, ["marginal"])

    def review(self) -> None:
        """Its priors are too weak to sit badly with the data."""
