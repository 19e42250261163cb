"""The threshold autoregression."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import (
    MAX_COEFFICIENTS,
    MAX_LAG,
    Array,
    Seed,
    finite,
    one_of,
    vector,
    whole,
)
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.lags import as_order, distinct, is_many, lags_of
from tszoo.analytic.data.regressors import Regressors, read_regressors
from tszoo.analytic.families.analysis import Analysis
from tszoo.analytic.families.tar.analysis import TARAnalysis
from tszoo.analytic.families.tar.classical import threshold_mle
from tszoo.analytic.families.tar.default_prior import (
    default_priors,
    range_of,
    whole_range,
    without_outliers,
)
from tszoo.analytic.families.tar.evidence import Evidence, threshold_evidence
from tszoo.analytic.families.tar.metropolis import metropolis
from tszoo.analytic.families.tar.process import ThresholdProcess
from tszoo.analytic.families.tar.regimes import Partition, RecordedPartition, Regimes
from tszoo.analytic.families.tar.sample import Sample
from tszoo.analytic.families.tar.splits import Splits
from tszoo.analytic.gaussian.laws import Laws
from tszoo.analytic.gaussian.priors import (
    REFERENCE,
    Reference,
    RegimePrior,
    Trimmed,
    Uniform,
)
from tszoo.analytic.process.transforms import BoxCox, Power
from tszoo.models.base import Sampler
from tszoo.models.columns import complete, shifted
from tszoo.models.options import WithOptions
from tszoo.models.simulation import BURN_IN, constant, length

if TYPE_CHECKING:
    import pymc as pm


MAX_REGIMES = 50


@dataclass(frozen=True, repr=False)
class TAR(WithOptions):
    """y[t] = intercept[j] + Σ φ[j, i]·y[t−i] + e[t], with e[t] ~ N(0, v[j]), in regime j.

    The regime is `low` where y[t − delay] ≤ threshold, and `high` above it. Given `x`, that
    outside variable takes the place of y in the rule, as x[t − delay].

    order: p for every regime, or an entry for each from low to high. An entry is an order or
        the lags to keep: (2, 1), or ([1, 12], [1]).
    delay: a number, or the candidates, which are equally likely beforehand.
    threshold: fixed (a number, or several), a `tz.priors.Uniform` range, or None for the
        whole range of the data, trimmed if you give a prior. At most two can be unknown.
    partition: in place of a threshold, a function from the last p values, newest first, to a
        regime number from 0.
    prior: one for every regime, or one each. None centres each regime on the linear AR.

    `prior` may be a dict of PyMC distributions, by variable. With `noise="t"`, e[t] is Student's t
    with squared scale v, and `nu` degrees of freedom: unknown, unless you give them. With a
    `transform` ("log", a power or "boxcox") the model is for the transformed y, and so is its
    threshold. Under "boxcox", where that scale is unknown, the threshold is in the data's units.
    """

    order: Any
    _: KW_ONLY
    delay: Any = 1
    threshold: Any = None
    regimes: int = 2
    variance: Literal["separate", "shared"] = "separate"
    intercept: bool = True
    prior: Any = None
    partition: Partition | None = None
    noise: Literal["normal", "t"] = "normal"
    nu: float | None = None
    transform: Any = None
    takes_x: ClassVar[bool] = True
    samplers: ClassVar[Mapping[str, Sampler]] = {"metropolis": metropolis}

    def declare(self, y: Array, x: pd.DataFrame | None) -> pm.Model:
        import pymc as pm

        from tszoo.models.distributions import Jeffreys, OrderedUniform
        from tszoo.models.priors import Given, Priors
        from tszoo.models.regimes import keep_estimable, keep_middle_regime, normal_phi, padded

        shape, priors, bounds = self._regimes, self._priors, self._regimes.cuts
        (t, past, z), given = self._columns(y, x), Given(self._laws)
        with pm.Model(coords=shape.coords) as model:
            v_dims, phi_dims = ("regime",) * (not shape.shared), tuple(shape.phi.coords)
            if isinstance(default := priors[0], RegimePrior):  # centred on the linear AR
                v = given(
                    "v", pm.InverseGamma, default.noise.alpha, default.noise.beta, dims=v_dims
                )
                phi = padded(given("phi", normal_phi, priors, dims=phi_dims), shape.lags)
                intercept = pm.math.zeros(self.regimes)
                if self.intercept:  # through the regime's prediction from average lags
                    levels = padded(np.hstack([prior.levels for prior in priors]), shape.lags)
                    centre = [prior.prediction for prior in priors] - (phi * levels).sum(axis=1)
                    intercept = given(
                        "intercept", pm.Normal, centre, default.prediction_sd, dims=("regime",)
                    )
            else:
                prior = Priors(
                    {}, *priors, intercept=self.intercept, phi=list(map(len, shape.lags))
                )
                v = prior("v", Jeffreys, dims=v_dims)
                intercept = prior("intercept", pm.Flat, dims="regime")
                phi = padded(prior("phi", pm.Flat, dims=phi_dims), shape.lags)

            if not isinstance(bounds, Uniform):
                threshold = np.array(bounds)
            elif self.regimes == 2:
                threshold = given.weigh(pm.Uniform("threshold", bounds.lower, bounds.upper))
            else:
                pair = OrderedUniform("threshold", bounds.lower, bounds.upper, dims="cut")
                threshold = given.weigh(pair)
            delay = pm.math.constant(shape.delays[0])
            if len(shape.delays) > 1:
                delay = pm.Categorical("delay", np.bincount(shape.delays) / len(shape.delays))

            # The regime is the number of thresholds that z[t − delay] exceeds.
            lagged = pm.math.constant(z)[t - delay]
            regime = pm.math.switch(lagged[:, None] <= threshold, 0, 1).sum(axis=1)
            f = self._scale()
            mu = intercept[regime] + (phi[regime] * f(past)).sum(axis=1)
            self._observe(y[t], f, mu, v[regime] if v.ndim else v)

            if isinstance(bounds, Trimmed) and self.regimes == 3:
                keep_middle_regime(regime, bounds, {d: z[t - d] for d in shape.delays}, delay)
            if isinstance(bounds, Trimmed) and isinstance(default, Reference):
                designs = [
                    np.c_[np.ones((len(t), int(self.intercept))), shifted(y, own)[t]]
                    for own in shape.lags
                ]
                keep_estimable(regime, designs, y[t], shape.shared)
        return model

    def _columns(self, y: Array, x: pd.DataFrame | None) -> tuple[Array, Array, Array]:
        """The times with all that they need, their lags, and the series that picks the regime."""
        shape, past = self._regimes, shifted(y, self._regimes.all_lags)
        y = self._scale()(y) if isinstance(self.transform, Power) else y
        z = y if x is None else x.to_numpy()[:, 0]
        if self.partition is None:
            t = complete(y, past, shifted(z, shape.delays))
            return t, past[t], z
        windows = shifted(y, range(1, max(shape.all_lags, default=1) + 1))
        t, z = complete(y, windows), np.zeros(len(y))
        z[t - 1] = [self.partition(window) for window in windows[t]]
        return t, past[t], z

    def smooth(self, declared: pm.Model, y: Array, x: pd.DataFrame | None) -> pm.Model:
        from tszoo.models.smoothing import sum_out_splits

        t, _, z = self._columns(y, x)
        middle = self.threshold.middle if "middle_rows" in declared else 0
        return sum_out_splits(
            declared,
            {d: z[t - d] for d in self._regimes.delays},
            middle,
            self._laws.get("threshold"),
        )

    def process(self) -> ThresholdProcess:
        return ThresholdProcess(self._regimes, self._noise)

    def on_scale(self, data: Data) -> Data:
        """Under an unknown power, y itself picks the regime, as an outside variable would."""
        scaled = super().on_scale(data)
        if not isinstance(self.transform, BoxCox) or data.regressors is not None:
            return scaled
        self._regimes.check_outside(None)
        return Data(scaled.series, Regressors(data.y[:, None], (data.series.name,)))

    def resolve(self, data: Data) -> Self:
        rest, threshold = self._rest, self.threshold
        if rest is None or self._regimes.cuts is None:
            sample = Sample(data, self._regimes, self._priors[0] or REFERENCE)
        if self._regimes.cuts is None and "threshold" in self._laws:
            threshold = range_of(self._laws["threshold"], sample)
        elif self._regimes.cuts is None:
            threshold = sample.trimmed_range() if rest else whole_range(sample)
        if rest is None:
            rest = default_priors(without_outliers(sample) if self.noise == "t" else sample)
        return replace(self, threshold=threshold, prior=self._resolved_prior(rest))

    def analyse(self, data: Data) -> Analysis[Any]:
        sample = Sample(data, self._regimes, self._priors[0])

        def gaussian(prior: Any, laws: Laws) -> TARAnalysis:
            priors = prior if isinstance(prior, tuple) else (prior,) * self.regimes
            return TARAnalysis(Splits(sample, laws.get("threshold")), priors)

        return self._analysis(data, gaussian)

    def _splits(self, data: Data) -> Splits:
        return Splits(Sample(self.scaled_to(data).on_scale(data), self._regimes))

    @property
    def _priors(self) -> tuple[Any, ...]:
        return self._rest if isinstance(self._rest, tuple) else (self._rest,) * self.regimes

    def __post_init__(self) -> None:
        one_of("intercept", self.intercept, [True, False])
        one_of("variance", self.variance, ["separate", "shared"])
        order = tuple(map(as_order, self.order)) if is_many(self.order) else as_order(self.order)
        delay = (
            distinct("delay", self.delay, 0)
            if is_many(self.delay)
            else whole("delay", self.delay, 0, MAX_LAG)
        )
        regimes = whole("regimes", self.regimes, 2, MAX_REGIMES)
        if not isinstance(self.threshold, Uniform | None):
            cuts = np.atleast_1d(finite("threshold", self.threshold))
            if cuts.ndim > 1 or not 0 < len(cuts) < MAX_REGIMES or (np.diff(cuts) <= 0).any():
                raise ValueError(
                    f"threshold must be a number or increasing numbers, got {self.threshold!r}"
                )
            if regimes not in (2, len(cuts) + 1):
                raise ValueError(
                    f"{regimes} regimes need {regimes - 1} thresholds, got {len(cuts)}"
                )
            regimes = len(cuts) + 1
            self._set(threshold=cuts.item() if regimes == 2 else tuple(cuts.tolist()))
        elif regimes > 3 and self.partition is None:
            raise ValueError(
                f"at most two thresholds can be unknown; fix them for regimes={regimes}"
            )
        if is_many(self.order) and len(order) != regimes:  # type: ignore[arg-type]
            raise ValueError(
                f"order has an entry for each regime, but there are {regimes} regimes and order "
                f"is {order}. For the same subset of lags in each, repeat it: [lags] * {regimes}"
            )
        self._set(order=order, delay=delay, regimes=regimes, intercept=bool(self.intercept))
        sizes = [len(lags) + self.intercept for lags in self._regimes.lags]
        whole("the number of coefficients in each regime", min(sizes), 1, MAX_COEFFICIENTS)
        whole("the number of coefficients", sum(sizes), 1, MAX_COEFFICIENTS)
        self._check_partition()
        self._check_prior()

    def _check_partition(self) -> None:
        if self.partition is not None and not callable(self.partition):
            raise ValueError(f"partition must be a function, got {self.partition!r}")
        if self.partition is not None and (self.threshold is not None or self.delay != 1):
            raise ValueError("a partition takes the place of threshold and delay; give neither")
        if self.partition is not None and self.transform == "boxcox":
            raise ValueError("a partition sees the transformed values, so it needs a known power")

    def _check_prior(self) -> None:
        if (
            is_many(self.prior)
            and not isinstance(self.prior, Mapping)
            and not hasattr(self.prior, "owner")
        ):
            self._set(prior=tuple(self.prior))
        self._check_options()
        if not isinstance(self.prior, tuple):
            return
        kinds = {(type(prior), type(prior and prior.noise)) for prior in self.prior}
        if len(self.prior) != self.regimes or len(kinds) > 1 or None in self.prior:
            raise ValueError(f"give one prior, or {self.regimes} of one kind, got {self.prior}")
        if self.variance == "shared" and len({prior.noise for prior in self.prior}) > 1:
            raise ValueError("with variance='shared' the regimes' priors must agree on the noise")

    @property
    def _regimes(self) -> Regimes:
        orders = self.order if isinstance(self.order, tuple) else [self.order] * self.regimes
        return Regimes(
            tuple(map(lags_of, orders)),
            self.delay if isinstance(self.delay, tuple) else (self.delay,),
            (self.threshold,) if isinstance(self.threshold, float) else self.threshold,
            self.partition,
            self.intercept,
            self.variance == "shared",
        )

    def mle(self, y: Any, x: Any = None, *, sd: Any = None) -> Any:
        """The best split, with each regime's regression, their residuals and an F test.

        With t noise or an unknown power there are only the estimates.
        """
        self._refuse_redeclared("estimator")
        if self.noise == "t" or self.transform is not None or sd is not None:
            return replace(self, prior=REFERENCE).bind(y, x, sd).mle()
        return threshold_mle(self._splits(self.read(y, x)))

    def evidence(self, y: Any, x: Any = None) -> Evidence:
        """The Bayes factors for a change in the dynamics and in the variance, against one AR."""
        self._refuse_redeclared("Bayes factor")
        return threshold_evidence(self._splits(self.read(y, x)))

    def portable(self, data: Data) -> Self:
        if self.partition is None:
            return self
        data = self.scaled_to(data).on_scale(data)
        windows = self.process().windows(data.y, self.process().times(data))
        regimes = tuple(self._regimes.classify(windows).tolist())
        return replace(
            self, partition=RecordedPartition(tuple(map(tuple, windows.tolist())), regimes)
        )

    def simulate(  # type: ignore[override]
        self,
        n: int,
        *,
        seed: Seed,
        phi: Any = None,
        v: Any = 1.0,
        intercept: Any = 0.0,
        threshold: Any = None,
        delay: int | None = None,
        nu: float | None = None,
        x: Any = None,
        initial: Any = None,
    ) -> pd.Series:
        """n values. `phi`, `v` and `intercept` have an entry for each regime, from low to high.

        Give `threshold` and `delay` if the model leaves them unknown. The series follows the
        values `initial`, oldest first, or else a discarded run of 500 steps from zero.
        """
        n, shape = length(n), self._regimes
        parameters = constant(self, intercept, self.regimes) | self._noise_parameters(nu)
        phi = [()] * self.regimes if phi is None else phi
        if not is_many(phi) or [np.size(own) for own in phi] != list(map(len, shape.lags)):
            raise ValueError(
                f"phi must have an entry for each regime, for the lags {shape.lags}; got {phi!r}"
            )
        parameters["phi"] = np.concatenate([vector("phi", own, np.size(own)) for own in phi])
        if (v := vector("v", v, self.regimes)).min() <= 0 or (shape.shared and np.ptp(v)):
            raise ValueError(
                f"v must be positive, and one number if it is shared; got {v.tolist()}"
            )
        known = replace(
            self,
            threshold=self.threshold if threshold is None else threshold,
            delay=self.delay if delay is None else delay,
        )._regimes
        if (
            not isinstance(known.cuts, tuple)
            or len(known.cuts) + 1 != self.regimes
            or len(known.delays) > 1
        ):
            raise ValueError(f"to simulate, give {self.regimes - 1} threshold(s) and one delay")
        known.check_outside(table := None if x is None else read_regressors(x)[0])
        reach = max(known.needed(outside=x is not None), default=0)
        history = self._initial(initial, reach)
        burn, outside = BURN_IN * (initial is None), None
        if table is not None:
            if len(table.values) != n or np.isnan(table.values).any():
                raise ValueError(f"x must have n = {n} values, with none missing")
            history = np.pad(history, (known.delays[0], 0))  # room for x's own past
            outside = np.r_[np.resize(table.values, (burn, 1)), table.values]
            outside = np.pad(outside, [(len(history), 0), (0, 0)], "edge")
        process = ThresholdProcess(known, self._noise)
        y = self._one_path(process, parameters | {"v": v}, n, seed, history, outside, burn)
        return y.set_axis(x.index) if isinstance(x, pd.Series | pd.DataFrame) else y

    @property
    def equation(self) -> str:
        rule = "partition(last values)" if self.partition else "low if y[t-delay] <= threshold"
        level, v = (
            "intercept[j] + " * self.intercept,
            "v" if self.variance == "shared" else "v[j]",
        )
        past = self._response.replace("[t]", "[t-i]")
        mean = f"{level}sum of phi[j, i]·{past}"
        return f"{self._response} = {mean} + e[t],  e[t] ~ {self._shock(v)},  j = {rule}"
