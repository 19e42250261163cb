"""Threshold autoregression: each regime is an AR, and a lagged variable picks the regime."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import Array, Draws, warn, within_memory
from tszoo.analytic.data.lags import (
    Recursion,
    complete_rows,
    continue_series,
    lagged,
    rerun_series,
    spread_lags,
)
from tszoo.analytic.data.layout import Layout, count, stack
from tszoo.analytic.data.regressors import Regressors, future_regressors
from tszoo.analytic.data.series import Series
from tszoo.analytic.families.problem import Problem, query, refuse_x
from tszoo.analytic.families.tar.classical import ThresholdEstimate, threshold_mle
from tszoo.analytic.families.tar.metropolis import metropolis
from tszoo.analytic.families.tar.posterior import Evidence, TARPosterior, threshold_evidence
from tszoo.analytic.families.tar.regimes import Regimes
from tszoo.analytic.families.tar.splits import Splits
from tszoo.analytic.gaussian.factor import Factor, side_by_side
from tszoo.analytic.gaussian.priors import Prior, RegimePrior, RegressionPrior
from tszoo.analytic.gaussian.variance_priors import InverseGamma
from tszoo.analytic.posterior.mixture import Block
from tszoo.analytic.posterior.single import with_ones
from tszoo.analytic.process import dynamics

PHI_VARIANCE = 100.0  # 10 would pull a coefficient of the flu series by most of a standard error
LEVEL_SD = 10.0  # in standard deviations of y
NOISE_SCALE = 1e-3  # in units of the least-squares variance at the best split


class TARProblem(Problem):
    samplers: ClassVar[dict[str, Callable[..., Any]]] = {"metropolis": metropolis}
    exact: TARPosterior

    def __init__(
        self,
        series: Series,
        x: Regressors | None,
        regimes: Regimes,
        prior: Sequence[Prior] | None,
    ) -> None:
        self.series, self.x, self.regimes, self.given_priors = series, x, regimes, prior
        self.layout, self.labels = _layout(regimes)
        self.variances = self.layout.labels_of("v")
        regimes.check_outside(x)
        lags, intercept = regimes.all_lags, regimes.intercept
        each_row = 2 * (len(lags) + intercept + 1) ** 2 + 4 * len(regimes.delays)
        within_memory(
            "the cumulative sums", len(series) * each_row, "use fewer lags, delays or rows"
        )
        self.y, *past = lagged(series.values, self.rows, (0, *lags))
        names = ["intercept"] * intercept + [f"lag {lag}" for lag in lags]
        self.data = Factor.of(past, self.y, intercept).require_estimable(names, intercept)
        self.design, self.drivers = with_ones(past, intercept, len(self.y)), self._drivers()
        self.columns = [
            [0] * intercept + [intercept + lags.index(lag) for lag in own] for own in regimes.lags
        ]
        table = np.column_stack([self.design, self.y])
        self.splits = Splits(self.data, table, self.drivers, self.columns, regimes.cuts)
        if prior is not None:
            self.blocks  # noqa: B018  (a prior of the wrong size is refused now)

    @cached_property
    def rows(self) -> Array:
        """The rows that every regime and every delay can use."""
        rows = complete_rows(self.series, self.regimes.needed(outside=self.x is not None))
        if self.x is None:
            return rows
        rows = rows[rows >= max(self.regimes.delays)]
        return rows[~np.isnan(lagged(self.x.values[:, 0], rows, self.regimes.delays)).any(axis=0)]

    @property
    def windows(self) -> Array:
        """What a partition sees of each row: the last values, newest first."""
        lags = self.regimes.needed(outside=False)
        return np.column_stack(lagged(self.series.values, self.rows, lags))

    def _drivers(self) -> Array:
        """The threshold variable of each row, under each delay."""
        if self.regimes.partition:
            return self.regimes.classify(self.windows)[None] * 1.0
        values = self.series.values if self.x is None else self.x.values[:, 0]
        return np.array(lagged(values, self.rows, self.regimes.delays))

    @cached_property
    def priors(self) -> list[RegressionPrior]:
        given = self.given_priors or self.default_priors
        return [prior.sized(own) for prior, own in zip(given, self.labels)]

    @property
    def default_priors(self) -> tuple[RegimePrior, ...]:
        """The book's family, weak and scaled to the data."""
        noise = InverseGamma(1, NOISE_SCALE * self.best_sse / len(self.y))
        level, sd = float(self.y.mean()), LEVEL_SD * float(self.y.std())
        return tuple(
            RegimePrior((0.0,) * len(lags), PHI_VARIANCE**0.5, level, level, sd, noise)
            for lags in self.regimes.lags
        )

    @cached_property
    def best_sse(self) -> float:
        best = float(self.splits.least_squares[0].sum(axis=0).min())
        if best < 1e-12 * self.data.sse:
            raise ValueError(
                "the model is a perfect fit: within its regimes y is an exact function of its "
                "past, so there is no noise variance to estimate"
            )
        return best

    def as_blocks(self, priors: Sequence[RegressionPrior]) -> list[Block]:
        if self.regimes.shared:
            every = [label for own in self.labels for label in own]
            return [Block(every, "v", RegressionPrior.side_by_side(priors))]
        return list(map(Block, self.labels, self.variances, priors))

    @cached_property
    def blocks(self) -> list[Block]:  # type: ignore[override]
        return self.as_blocks(self.priors)

    def block_factors(self, splits: Array) -> list[Factor]:
        parts = [self.splits.regime(splits, j) for j in range(len(self.labels))]
        return [side_by_side(parts)] if self.regimes.shared else parts

    @property
    def prior_text(self) -> str:  # type: ignore[override]
        if self.given_priors is not None:
            text = " and ".join(dict.fromkeys(map(repr, self.given_priors)))
        else:
            text, noise = f"phi ~ N(0, {PHI_VARIANCE:g})", self.priors[0].noise
            if self.regimes.intercept:
                level, sd = self.y.mean(), LEVEL_SD * self.y.std()
                text += f"; intercept + {level:.6g}·sum(phi) ~ N({level:.6g}, {sd:.3g}²)"
            text += f"; v ~ IG(1, {noise.beta:.3g})"  # type: ignore[union-attr]
        if bounds := self.splits.bounds:
            text += f"; threshold ~ U({bounds.lower:.6g}, {bounds.upper:.6g})"
        return text + f"; delay equally likely in {self.regimes.delays}" * (
            "delay" in self.layout.labels
        )

    def _posterior(self) -> TARPosterior:
        return TARPosterior(self)

    def mle(self) -> ThresholdEstimate:
        return threshold_mle(self)

    def review(self) -> None:
        if self.given_priors is not None:
            super().review()
        elif self.splits.fixed:
            sizes = self.splits.sizes(self.splits.candidates[0]).max(axis=0)
            for name, size, own in zip(self.regimes.names, sizes, self.labels):
                if size <= len(own):
                    warn(
                        f"the {name} regime holds {size} rows, too few to estimate it, so its "
                        "posterior is mostly the default prior. Is the rule in the data's units?"
                    )

    def named(self, splits: Array, thresholds: Array) -> Draws:
        """The unknown thresholds and delay, by label."""
        values = dict(zip(self.layout.labels_of("threshold"), thresholds.T))
        if "delay" in self.layout.labels:
            values["delay"] = np.array(self.regimes.delays)[splits[:, 0]]
        return values

    def draw_within(self, splits: Array, rng: np.random.Generator) -> Draws:
        """Given its split, a threshold is uniform on its gap."""
        lower, upper = self.splits.gaps(splits)
        inside = np.minimum(rng.uniform(lower, upper), np.nextafter(upper, -np.inf))
        return self.named(splits, np.sort(inside, axis=1))

    def draw_prior(self, size: int, rng: np.random.Generator) -> Draws:
        splits, log_prior = self.splits.candidates
        chosen = rng.choice(len(splits), size, p=np.exp(log_prior) / np.exp(log_prior).sum())
        return super().draw_prior(size, rng) | self.draw_within(splits[chosen], rng)

    def _unpack(self, draws: Draws) -> tuple[Array, Array, Array, Array]:
        """Coefficients on all the columns, noise sds, thresholds and delays, for each draw."""
        size, regimes = count(draws), len(self.labels)
        beta = np.zeros((size, regimes, self.data.k))
        for j, (own, columns) in enumerate(zip(self.labels, self.columns)):
            beta[:, j, columns] = stack(draws, own)
        sd = np.broadcast_to(np.sqrt(stack(draws, self.variances)), (size, regimes))
        cuts = self.splits.fixed or stack(draws, self.layout.labels_of("threshold"))
        delay = np.broadcast_to(draws.get("delay", self.regimes.delays[0]), size).astype(int)
        return beta, sd, np.broadcast_to(cuts, (size, regimes - 1)), delay

    def one_step(self, draws: Draws, first: int = 0) -> tuple[Array, Array]:
        beta, sds, cuts, delay = self._unpack(draws)
        driver = self.drivers[np.searchsorted(self.regimes.delays, delay), first:]
        design = self.design[first:].T
        mean, sd = beta[:, 0] @ design, sds[:, :1]
        for j, cut in enumerate(cuts.T, start=1):
            above = driver > cut[:, None]
            mean, sd = np.where(above, beta[:, j] @ design, mean), np.where(above, sds[:, [j]], sd)
        return mean, sd

    def _recursion(
        self, draws: Draws, rng: np.random.Generator, outside: Array | None
    ) -> Recursion:
        """Each path picks its own regime at each step."""
        beta, sd, cuts, delay = self._unpack(draws)
        each, lags, k = (
            np.arange(len(beta)),
            np.array(self.regimes.all_lags, int),
            self.regimes.intercept,
        )
        constant, phi = beta[..., :k].sum(axis=-1), beta[..., k:]

        def run(last: Array, start: int, steps: int) -> Array:
            reach = len(last)
            paths = np.hstack([np.tile(last, (len(beta), 1)), np.empty((len(beta), steps))])
            for t, shock in enumerate(rng.standard_normal((steps, len(beta))), start=reach):
                if self.regimes.partition:
                    regime = self.regimes.classify(paths[:, t - reach : t][:, ::-1])
                else:
                    driver = (
                        paths[each, t - delay]
                        if outside is None
                        else outside[start + t - reach - delay]
                    )
                    regime = (driver[:, None] > cuts).sum(axis=1)
                mean = constant[each, regime] + (phi[each, regime] * paths[:, t - lags]).sum(axis=1)
                paths[:, t] = mean + sd[each, regime] * shock
            return paths[:, reach:]

        return run

    @property
    def nuts_work(self) -> int:
        return len(self.exact.states) * len(self.layout.labels) ** 2 * 4

    @property
    def lag_count(self) -> int:
        return len(self.regimes.all_lags)

    @property
    def _reach(self) -> int:
        return max(self.regimes.needed(outside=self.x is not None), default=0)

    def forecast(self, draws: Draws, steps: int, x: Any, rng: np.random.Generator) -> Array:
        outside, delays = None, self.regimes.delays
        if self.x is None:
            refuse_x(x, "a TAR fitted without an outside variable")
        else:
            outside, end = self.x.values[:, 0], np.flatnonzero(self.series.observed)[-1] + 1
            needed = np.arange(len(outside)) >= end - max(delays)
            self.x.require_complete(needed, self.series.index)
            if x is not None or steps > min(delays):
                future = future_regressors(x, self.x, self.series.timeline.future(steps))
                outside = np.r_[outside, future[:, 0]]
        return continue_series(
            self.series, self._reach, steps, self._recursion(draws, rng, outside)
        )

    def replicate(self, draws: Draws, rng: np.random.Generator) -> Array:
        outside = None if self.x is None else pd.Series(self.x.values[:, 0]).ffill().to_numpy()
        return rerun_series(
            self.series, self._reach, self.rows[0], self._recursion(draws, rng, outside)
        )

    def describe(self, split: Array, thresholds: Array) -> str:
        """A split's rule in words, with the rows in each regime."""
        variable = self.series.name if self.x is None else self.x.names[0]
        return self.regimes.describe(
            variable, split[0], thresholds, self.splits.sizes(split[None])[0]
        )

    @query
    def rule(self, draws: Draws) -> str:
        """The most probable split in words, with the rows in each regime."""
        best = int(self.exact.weights.argmax())
        split = self.exact.states[best]
        text = self.describe(split, np.mean(self.splits.gaps(split[None]), axis=0)[0])
        certain = len(self.splits.candidates[0]) == 1
        return (
            text
            if certain
            else f"{text}; this split has probability {self.exact.weights[best]:.2f}"
        )

    @query
    def regime_probabilities(self, draws: Draws) -> pd.DataFrame:
        """The exact probability that each time point lies in each regime."""
        splits, n = self.exact.states, len(self.rows)
        at_or_below = np.zeros((n, len(self.labels) - 1))
        for delay, order in enumerate(self.splits.order):
            mine = splits[:, 0] == delay
            for j, cuts in enumerate(splits[mine, 1:].T):
                mass = np.bincount(cuts, self.exact.weights[mine], n + 1)
                at_or_below[order, j] += mass[::-1].cumsum()[::-1][1:]
        chances = np.clip(np.diff(at_or_below, axis=1, prepend=0, append=1), 0, 1)
        return pd.DataFrame(chances, self.series.index[self.rows], list(self.regimes.names))

    @query
    def roots(self, draws: Draws, prob: float = 0.95) -> pd.DataFrame:
        """Each regime's reciprocal roots: median modulus and period, with intervals."""
        tables, k = {}, self.regimes.intercept
        for name, labels, lags in zip(self.regimes.names, self.labels, self.regimes.lags):
            if lags:
                tables[name] = dynamics.roots_table(
                    spread_lags(stack(draws, labels[k:]), lags), prob
                )
        if not tables:
            raise ValueError("a model with no lags has no roots")
        return pd.concat(tables, names=["regime"])

    @query
    def evidence(self, draws: Draws) -> Evidence:
        """The Bayes factor for these regimes against one linear AR, on the same rows."""
        return threshold_evidence(self)

    def notes(self, draws: Draws) -> list[str]:
        return [f"Rule: {self.rule(draws)}"]


def _layout(regimes: Regimes) -> tuple[Layout, list[list[str]]]:
    """The parameters, and the labels of each regime's coefficients."""
    labels = [
        [f"intercept[{name}]"] * regimes.intercept + [f"phi[{name}, {lag}]" for lag in lags]
        for name, lags in zip(regimes.names, regimes.lags)
    ]
    return regimes.layout, labels
