"""What every family has in common, and a model joined to its data."""

import html
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from tszoo.analytic.classical.estimates import Estimate
from tszoo.analytic.data.appending import Appended, append
from tszoo.analytic.data.arguments import (
    Array,
    NoExactPosterior,
    Parameters,
    Seed,
    finite,
    vector,
)
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.regressors import Coding, read_regressors
from tszoo.analytic.data.series import varying
from tszoo.analytic.data.uneven import JITTER
from tszoo.analytic.families.analysis import Analysis, OneRegression
from tszoo.analytic.gaussian.laws import ByVariable
from tszoo.analytic.gaussian.priors import REFERENCE
from tszoo.analytic.posterior.base import Posterior
from tszoo.analytic.process import transforms
from tszoo.analytic.process.base import Process
from tszoo.analytic.process.noise import NORMAL
from tszoo.analytic.process.transformed import Transformed, on_scale
from tszoo.analytic.process.transforms import BoxCox, Transform
from tszoo.models.backend import loading_pymc
from tszoo.models.simulation import length, one_path

if TYPE_CHECKING:
    import pymc as pm

type Sampler = Callable[[Any, int, int, np.random.Generator], tuple[Parameters, dict[str, Array]]]


@dataclass(frozen=True, repr=False)
class Model(ABC):
    """A small frozen value that holds no data. A family needs `declare` and `process`."""

    takes_x: ClassVar[bool] = False
    takes_measurements: ClassVar[bool] = False
    """Whether its series may have uneven times `t` and known errors `sd`. Where it has them, they
    are passed by name to `declare` and `process`."""
    samplers: ClassVar[Mapping[str, Sampler]] = {}
    """Methods of `tz.fit` besides NUTS and exact draws."""

    def __init_subclass__(cls) -> None:
        if ignored := {"_bind", "_declare", "reduce"} & vars(cls).keys():
            raise TypeError(
                f"{cls.__name__} defines {min(ignored)}, which tszoo never calls. A family "
                "defines declare and process: see CHANGELOG.md"
            )
        if "process" in vars(cls) and "simulate" not in vars(cls):
            cls.simulate = Model.simulate  # type: ignore[method-assign]  # not its parent's process

    @abstractmethod
    def declare(self, y: Array, x: pd.DataFrame | None) -> pm.Model:
        """The priors, and the likelihood as an observed variable "y". Gaps are NaN."""

    @abstractmethod
    def process(self) -> Process:
        """How the series evolves: the source of its forecasts, residuals and simulations."""

    def resolve(self, data: Data) -> Self:
        """The model with each default replaced by the numbers that it stands for.

        `declare`, `smooth` and `analyse` are called on the result.
        """
        return self

    def lengthened(self, data: Data) -> Self:
        """A resolved model, for data that go on further. Its prior must stay as it is."""
        return self

    @property
    def _transform(self) -> Any:
        """The option, in a family that declares its model on such a scale."""
        return None

    @property
    def _jitter(self) -> float | None:
        """The share of a step by which times may miss a calendar before they count as uneven."""
        return JITTER if self.takes_measurements else None

    def scaled_to(self, data: Data) -> Self:
        """With the numbers that its transformation takes from the data."""
        if (f := transforms.resolved(self._transform, data.series)) is None:
            return self
        transforms.require_domain(f, data.series)
        return replace(self, transform=f)  # type: ignore[call-arg]

    def on_scale(self, data: Data) -> Data:
        """The data that `resolve` and `analyse` see, and of which `process` is the process."""
        return data if self._transform is None else on_scale(data, self._transform)

    def smooth(self, declared: pm.Model, y: Array, x: pd.DataFrame | None) -> pm.Model:
        """The declared model, with any transforms that NUTS needs in order to sample it."""
        return declared

    def started(self, declared: pm.Model, analysis: Analysis[Any] | None) -> pm.Model:
        """The same, with any that must know where the posterior peaks."""
        return declared

    def analyse(self, data: Data) -> Analysis[Any] | None:
        """The family's own mathematics, if it has any."""
        return None

    @property
    def diffuse_columns(self) -> bool:
        """Whether some coefficients of x are states, of which nothing is assumed at the start."""
        return False

    def for_columns(self, names: Sequence[str]) -> Self:
        """Without any option that is about another column of x."""
        return self

    def portable(self, data: Data) -> Self:
        """The model in a form that a file can hold."""
        return self

    @property
    def equation(self) -> str:
        return (type(self).__doc__ or "").partition("\n")[0]

    @property
    def redeclared(self) -> bool:
        """Whether a subclass has changed the declaration, so that the analysis no longer holds."""
        defined = (vars(owner).keys() & {"declare", "analyse"} for owner in type(self).__mro__)
        return next(filter(None, defined)) == {"declare"}

    def _refuse_redeclared(self, what: str) -> None:
        if self.redeclared:
            raise NoExactPosterior(
                f"{type(self).__name__} has a declaration of its own, and no {what} is known for "
                "it. tz.fit samples it by NUTS"
            )

    def read(self, y: Any, x: Any = None, sd: Any = None) -> Data:
        """Check the data, and put them in time order."""
        if x is not None and not self.takes_x:
            raise ValueError(f"{type(self).__name__} takes no x; use tz.Regression for regressors")
        if sd is not None and not self.takes_measurements:
            raise ValueError(f"{type(self).__name__} takes no sd; only tz.Sinusoid does")
        if sd is not None and self._transform is not None:
            raise ValueError("sd is in y's own units, so transform both yourself, or give no sd")
        prior = getattr(self, "prior", None)
        proper = (prior.rest if isinstance(prior, ByVariable) else prior) not in (None, REFERENCE)
        coding = Coding(getattr(self, "intercept", True), proper)
        data = Data.read(y, x, coding, sd, self._jitter)
        if not proper or not data.series.observed.any():
            varying(data.series)
        return data

    def bind(self, y: Any, x: Any = None, sd: Any = None) -> Bound[Self]:
        return self.bound_to(self.read(y, x, sd))

    def bound_to(self, data: Data) -> Bound[Self]:
        scaled = self.scaled_to(data)
        return Bound(self, scaled.resolve(scaled.on_scale(data)), data)

    def build(self, y: Any, x: Any = None, literal: bool = False, *, sd: Any = None) -> pm.Model:
        """A plain PyMC model, with named priors and one observed term a time step.

        A threshold, a delay or a frequency has a transform under which `pm.sample` can find it.
        With `literal`, it has none, and the model is just as the book states it.
        """
        return self.bind(y, x, sd).build(literal)

    def exact(self, y: Any, x: Any = None, *, sd: Any = None) -> Posterior:
        """The analytic posterior. Raises `NoExactPosterior` where there is none."""
        analysis = self.bind(y, x, sd).require_analysis()
        posterior = analysis.posterior
        analysis.review()
        return posterior

    def mle(self, y: Any, x: Any = None, *, sd: Any = None) -> Estimate:
        """Maximum likelihood: `.params`, `.se`, `.loglik`, `.aic` and `.bic`."""
        # A proper prior would admit data that have no estimate.
        plain = replace(self, prior=None) if hasattr(self, "prior") else self  # type: ignore[call-arg]
        return plain.bind(y, x, sd).mle()

    def map(self, y: Any, x: Any = None, *, sd: Any = None) -> pd.DataFrame:
        """MAP estimates: the `joint` mode of all parameters, and each one's `marginal` mode.

        The marginal modes need an exact posterior, and are left out where there is none.
        """
        analysis = self.bind(y, x, sd).require_analysis()
        modes = analysis.modes()
        analysis.review()
        return modes

    def simulate(
        self, n: int, *, seed: Seed, initial: Any = 0.0, x: Any = None, **parameters: Any
    ) -> pd.Series:
        """n values of the process, after the values `initial`, oldest first."""
        n, process = length(n), self.process()
        table = None if x is None else read_regressors(x)[0].values
        history = vector("initial", initial, max(process.needs(table), default=0))
        if table is not None:
            if len(table) != n:
                raise ValueError(f"x must have n = {n} rows, got {len(table)}")
            table = np.pad(table, [(len(history), 0), (0, 0)], "edge")
        given = {name: finite(name, value) for name, value in parameters.items()}
        try:
            return one_path(process, given, n, seed, history, table)
        except KeyError as error:
            raise ValueError(f"simulate needs a value for the parameter {error}") from None

    def _set(self, **values: Any) -> None:
        for name, value in values.items():
            object.__setattr__(self, name, value)

    def __repr__(self) -> str:
        shown = []
        for field in fields(self):
            value = getattr(self, field.name)
            text = getattr(value, "__name__", None) or repr(value)
            if field.name == "order":
                shown.append(text)
            elif field.default is MISSING or value != field.default:
                shown.append(f"{field.name}={text}")
        return f"{type(self).__name__}({', '.join(shown)})"

    def _repr_html_(self) -> str:
        return (
            f"<p><b>{html.escape(repr(self))}</b><br><code>{html.escape(self.equation)}</code></p>"
        )


class Bound[M: Model]:
    """A model joined to its data. `resolved` is the model with numbers in place of defaults."""

    def __init__(
        self, model: M, resolved: M, data: Data, analysis: Analysis[Any] | None = None
    ) -> None:
        self.model, self.resolved, self.data = model, resolved, data
        self.transform: Transform | None = resolved._transform
        self.analysis = analysis or (None if model.redeclared else self._analyse())

    def _analyse(self) -> Analysis[Any] | None:
        if isinstance(self.transform, BoxCox):
            return self.resolved.analyse_powers(self.data, self.process)  # type: ignore[attr-defined]
        analysis = self.resolved.analyse(self.resolved.on_scale(self.data))
        if analysis is not None and self.transform is not None:
            analysis.log_jacobian = float(self.log_slopes(self.times).sum())
        return analysis

    def log_slopes(self, times: Array) -> Array:
        """Of a known transformation: what takes a log density on its scale to the data's."""
        return self.transform.log_slope(self.data.y[times]) if self.transform else 0.0 * times

    def mle(self) -> Estimate:
        analysis = self.require_analysis()
        estimate = analysis.mle()
        return replace(estimate, loglik=estimate.loglik + analysis.log_jacobian)

    def appended(self, y: Any, x: Any, sd: Any = None) -> Bound[M]:
        """With more rows, and the same numbers for its defaults."""
        data, analysis = append(self.data, y, x, sd), None
        if self.transform:
            transforms.require_domain(self.transform, data.new.series, "y_new")
        if isinstance(self.analysis, OneRegression):  # whose factor stands for all the past
            times = self.process.times(data.window)
            times = times[times >= data.window.length - data.new.length]
            if f := self.transform:
                scaled = Appended(self.analysis.data, on_scale(data.new, f))
                analysis = self.analysis.appended(scaled, times)
                analysis.log_jacobian += float(f.log_slope(data.window.y[times]).sum())
            else:
                analysis = self.analysis.appended(data, times)
        return Bound(self.model, self.resolved.lengthened(data), data, analysis)

    def __reduce__(self) -> tuple[type[Self], tuple[Model, Model, Data]]:
        return type(self), (self.model, self.resolved, self.data)

    def require_analysis(self) -> Analysis[Any]:
        self.model._refuse_redeclared("exact posterior or estimator")
        if self.analysis is None:
            raise NoExactPosterior(f"no exact posterior is known for {self.model!r}; use tz.fit")
        return self.analysis

    @property
    def posterior(self) -> Posterior | None:
        """The exact one, if there is one."""
        if self.analysis is None or self.analysis.why_no_posterior:
            return None
        return self.analysis.posterior

    @cached_property
    def process(self) -> Process:
        """Of y in the data's units."""
        return self.process_over(self.data)

    def process_over(self, data: Data) -> Process:
        """The same, at the times and with the errors of some data that may go on further."""
        process = self.resolved.process(**data.measurements)
        return process if self.transform is None else Transformed(process, self.transform)

    @property
    def gaussian(self) -> bool:
        """Whether the process of y is driven by normal noise, with no transformation."""
        return self.process.noise == NORMAL and self.transform is None

    def at_power(self, parameters: Parameters) -> tuple[Bound[M], Parameters]:
        """The fit as one to the transformed series. An unknown power is held at its median."""
        if not isinstance(self.process, Transformed):
            return self, parameters
        f, parameters = self.process.at_median(parameters, self.data.x)
        plain = replace(self.resolved, transform=None)  # type: ignore[call-arg]
        return Bound(self.model, plain, on_scale(self.data, f), self.analysis), parameters

    @cached_property
    def times(self) -> Array:
        """Those that the likelihood covers."""
        return self.process.times(self.data)

    @loading_pymc()
    def build(self, literal: bool) -> pm.Model:
        y, x = self.data.y, self.data.regressors
        table = None if x is None else pd.DataFrame(x.values, columns=list(x.names))
        built = self.resolved.declare(y, table, **self.data.measurements)
        observed = {rv.name for rv in getattr(built, "observed_RVs", ())}
        if "y_observed" in observed:  # PyMC's imputation has split it in two
            raise ValueError("y has gaps: declare must leave out the rows where it or a lag is NaN")
        if "y" not in observed:
            raise ValueError("declare must return a pm.Model with an observed variable named 'y'")
        if "int" in built["y"].dtype and (parts := self.times[y[self.times] % 1 > 0]).size:
            where = self.data.series.index[parts[0]]
            raise ValueError(
                f"the likelihood is of whole numbers, but y is {y[parts[0]]} at {where}"
            )
        if not literal:
            built = self.resolved.started(self.resolved.smooth(built, y, table), self.analysis)
        time = self.data.series.index[self.times]
        time = time if time.dtype.kind == "i" else time.astype(str)  # nutpie takes no other kind
        if "time" in built.coords:
            built.set_dim("time", len(time), time.tolist())
        built.add_coord("time", time.tolist())
        built.named_vars_to_dims["y"] = ("time",)
        return built
