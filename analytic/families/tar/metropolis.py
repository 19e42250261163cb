"""The book's sampler for a two-regime TAR: random-walk Metropolis, with a Gibbs step for v."""

import numpy as np

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.families.tar.analysis import TARAnalysis
from tszoo.analytic.families.tar.weights import estimable
from tszoo.analytic.gaussian.conditional import condition
from tszoo.analytic.gaussian.variance_priors import InverseGamma

WARM_UP = 1000
TARGET_ACCEPTANCE = 0.35
STEPS = ("low", "high", "threshold")


class _Chains:
    """All chains at once. Coefficients are padded to (chain, regime, every column)."""

    def __init__(self, analysis: TARAnalysis, chains: int, rng: np.random.Generator) -> None:
        self.rng, self.shared, splits = rng, analysis.splits.regimes.shared, analysis.splits
        self.sorted, self.sums, self.root = (
            splits.sorted[0],
            splits.runs(0).sums,
            splits.factor.root,
        )
        k, priors = splits.factor.k, analysis.regime_priors
        self.scaled = priors[0].scaled
        noises = [prior.noise for prior in priors if isinstance(prior.noise, InverseGamma)]
        self.alpha, self.beta0 = np.array([(noise.alpha, noise.beta) for noise in noises]).T
        self.pseudo_count = np.array([len(prior.root) * self.scaled for prior in priors])

        # Start near the least-squares split, and propose with the shape that it suggests.
        candidates = splits.candidates[0]
        good = np.ones(len(candidates), dtype=bool)
        if priors[0].flat:
            good = estimable(splits, "the reference prior")
        start = candidates[[np.where(good, splits.least_squares[0].sum(axis=0), np.inf).argmin()]]
        self.allowed = np.zeros(splits.n + 1, dtype=bool)
        self.allowed[candidates[good, 1]] = True
        self.prior_mean, centre, log_v = np.zeros((2, k)), np.zeros((2, k)), np.zeros(2)
        self.prior_root, self.shape = np.zeros((2, 2, k, k))
        for j, (prior, columns) in enumerate(zip(priors, splits.columns)):
            frame = condition(splits.regime(start, j), prior).frame()
            self.prior_mean[j, columns], centre[j, columns] = prior.mean, frame.centre[0]
            self.prior_root[j][: len(prior.root), columns] = prior.root
            self.shape[j][columns, : len(columns)], log_v[j] = frame.spread[0], frame.log_v[0]
        lower, upper = (end.item() for end in splits.gaps(start))
        self.range = (splits.bounds.lower, splits.bounds.upper) if splits.bounds else (lower, upper)
        self.threshold = rng.uniform(lower, upper, chains)
        self.beta = centre + 2 * self._jump(chains)
        self.v = np.tile(np.exp(log_v), (chains, 1))
        self.step = np.tile([1.0, 1.0, upper - lower], (chains, 1))
        self.cut = np.full(chains, start[0, 1])
        self.gram = self._gram(self.cut)
        self.w, self.penalty = self._weights(self.beta), self._penalty(self.beta)
        self.sse = self._sse(self.gram, self.w)

    def _jump(self, chains: int) -> Array:
        return np.matvec(self.shape, self.rng.standard_normal((chains, *self.prior_mean.shape)))

    def _gram(self, cut: Array) -> Array:
        gram = self.sums[cut[:, None].repeat(2, axis=1)]
        gram[:, 1] = self.sums[-1] - gram[:, 0]
        return gram

    def _weights(self, beta: Array) -> Array:
        return beta @ self.root[:, :-1].T - self.root[:, -1]

    def _sse(self, gram: Array, w: Array) -> Array:
        return np.vecdot(w, np.matvec(gram, w))

    def _penalty(self, beta: Array) -> Array:
        distance = np.matvec(self.prior_root, beta - self.prior_mean)
        return np.vecdot(distance, distance)

    def move_coefficients(self) -> Array:
        """Given the threshold and v the regimes are independent, so both move at once."""
        beta = self.beta + self.step[:, :2, None] * self._jump(len(self.beta))
        w, penalty = self._weights(beta), self._penalty(beta)
        sse = self._sse(self.gram, w)
        cost = (sse - self.sse) / self.v + (penalty - self.penalty) / (self.v if self.scaled else 1)
        accept = cost < self.rng.exponential(2, cost.shape)
        self.beta[accept], self.w[accept] = beta[accept], w[accept]
        self.sse[accept], self.penalty[accept] = sse[accept], penalty[accept]
        return accept

    def move_threshold(self) -> Array:
        """Cauchy steps: mostly within the gap, and now and then to another mode."""
        chains = len(self.cut)
        threshold = self.threshold + self.step[:, 2] * self.rng.standard_cauchy(chains)
        cut = self.sorted.searchsorted(threshold, side="right")
        gram = self._gram(cut)
        sse = self._sse(gram, self.w)
        cost = ((sse - self.sse) / self.v).sum(axis=1)
        cost += (cut - self.cut) * np.log(self.v[:, 0] / self.v[:, 1])
        inside = (threshold >= self.range[0]) & (threshold <= self.range[1]) & self.allowed[cut]
        accept = inside & (cost < self.rng.exponential(2, chains))
        self.threshold[accept], self.cut[accept] = threshold[accept], cut[accept]
        self.gram[accept], self.sse[accept] = gram[accept], sse[accept]
        return accept

    def draw_variance(self) -> None:
        n = self.pseudo_count + self.cut[:, None] * (1, -1) + (0, len(self.sorted))
        squares = np.maximum(self.sse, 0) + self.scaled * self.penalty
        if self.shared:
            n, squares = n.sum(axis=1, keepdims=True), squares.sum(axis=1, keepdims=True)
        kept = n.shape[1]
        gamma = np.maximum(self.rng.standard_gamma(self.alpha[:kept] + n / 2), 1e-200)
        self.v[:] = (self.beta0[:kept] + squares / 2) / gamma

    def sweep(self) -> Array:
        accepted = np.empty(self.step.shape)
        accepted[:, :2], accepted[:, 2] = self.move_coefficients(), self.move_threshold()
        self.draw_variance()
        return accepted


def metropolis(
    analysis: TARAnalysis, draws: int, chains: int, rng: np.random.Generator
) -> tuple[Parameters, dict[str, Array]]:
    """(chain, draw) arrays of the parameters, and of each step's acceptance rate.

    Step sizes are tuned in a warm-up that is discarded. A random walk needs more sweeps to
    cross more coefficients, so one draw is kept from every max(5, 2k).
    """
    if not isinstance(analysis, TARAnalysis):
        raise ValueError(
            "method='metropolis' is for normal noise and the book's priors; use 'nuts' or 'exact'"
        )
    splits, regimes = analysis.splits, analysis.splits.regimes
    if len(regimes.lags) != 2 or len(regimes.delays) != 1:
        raise ValueError(
            "method='metropolis' needs two regimes and one delay; use 'nuts' or 'exact'"
        )
    if not all(isinstance(prior.noise, InverseGamma) for prior in analysis.priors):
        raise ValueError(
            "method='metropolis' draws v by a Gibbs step, which needs an InverseGamma noise "
            "prior; use 'nuts' or 'exact'"
        )
    state = _Chains(analysis, chains, rng)
    for sweep in range(WARM_UP):
        state.step *= np.exp((state.sweep() - TARGET_ACCEPTANCE) * 2 / (sweep + 4) ** 0.6)
    thinning = max(5, 2 * max(map(len, splits.columns)))
    beta, v = np.empty((chains, draws, *state.beta.shape[1:])), np.empty((chains, draws, 2))
    threshold, rates = np.empty((chains, draws)), np.empty((chains, draws, len(STEPS)))
    for draw in range(draws):
        rates[:, draw] = sum(state.sweep() for _ in range(thinning)) / thinning
        beta[:, draw], v[:, draw], threshold[:, draw] = state.beta, state.v, state.threshold

    layout = regimes.layout
    packed = np.zeros((chains, draws, len(layout.labels)))
    for j, (labels, columns) in enumerate(zip(regimes.labels, splits.columns)):
        packed[..., layout.places(labels)] = beta[:, :, j, columns]
    found = layout.unpack(packed) | {"v": v[..., 0] if regimes.shared else v}
    found |= {"threshold": threshold} if splits.bounds else {}
    moved = STEPS if splits.bounds else STEPS[:2]
    return found, {f"acceptance_{name}": rates[..., i] for i, name in enumerate(moved)}
