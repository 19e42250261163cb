"""What every family has in common."""

import html
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from tszoo.analytic.classical.estimates import Estimate
from tszoo.analytic.data.arguments import MAX_LENGTH, Array, Seed, generator, number, whole
from tszoo.analytic.data.regressors import Regressors, as_regressors
from tszoo.analytic.data.series import Series, as_series, varying
from tszoo.analytic.families.problem import Problem
from tszoo.analytic.posterior.mixture import Posterior

if TYPE_CHECKING:
    import pymc as pm

    from tszoo.models.fast.form import FastForm


@dataclass(frozen=True, repr=False)
class Model(ABC):
    """A small frozen value that holds no data."""

    @abstractmethod
    def _bind(self, series: Series, x: Regressors | None) -> Problem:
        """The family's mathematics, for these data."""

    @abstractmethod
    def declare(self, y: Array, x: pd.DataFrame | None) -> "pm.Model":
        """The priors and the likelihood, from the raw series, with NaN in its gaps."""

    def resolve(self, problem: Any) -> Self:
        """The model with each default replaced by the numbers that it stands for."""
        return self

    def smooth(self, declared: "pm.Model", y: Array, x: pd.DataFrame | None) -> "pm.Model":
        """The declared model, with any transforms that NUTS needs in order to sample it."""
        return declared

    @abstractmethod
    def reduce(self, problem: Any) -> "FastForm":
        """The same posterior in the form that `tz.fit` samples."""

    @property
    @abstractmethod
    def equation(self) -> str: ...

    def bind(self, y: Any, x: Any = None) -> Problem:
        """Check the data and join them to the model."""
        series = varying(as_series(y))
        return self._bind(series, None if x is None else as_regressors(x, series))

    def build(self, y: Any, x: Any = None, literal: bool = False) -> "pm.Model":
        """A plain PyMC model, with named priors and one observed term a time step."""
        problem = self.bind(y, x)
        resolved, values = self.resolve(problem), problem.series.values
        table = problem.x and pd.DataFrame(problem.x.values, columns=problem.x.names)
        built = resolved.declare(values, table)
        built = built if literal else resolved.smooth(built, values, table)
        time = problem.series.index[problem.rows]
        time = time if time.dtype.kind == "i" else time.astype(str)  # nutpie takes no other kind
        built.add_coord("time", time.tolist())
        built.named_vars_to_dims["y"] = ("time",)
        return built

    def exact(self, y: Any, x: Any = None) -> Posterior:
        """The analytic posterior. Raises `NoExactPosterior` where there is none."""
        problem = self.bind(y, x)
        posterior = problem.exact
        problem.review()
        return posterior

    def mle(self, y: Any, x: Any = None) -> Estimate:
        """Maximum likelihood: `.params`, `.se`, `.loglik`, `.aic` and `.bic`."""
        return self.bind(y, x).mle()

    def map(self, y: Any, x: Any = None) -> pd.DataFrame:
        """MAP estimates: the `joint` mode of all parameters, and each one's `marginal` mode.

        The marginal modes need an exact posterior, and are left out where there is none.
        """
        problem = self.bind(y, x)
        modes = problem.modes()
        problem.review()
        return modes

    def portable(self, problem: Any) -> Self:
        """The model in a form that a file can hold."""
        return self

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
            elif value != field.default:
                shown.append(f"{field.name}={text}")
        return f"{type(self).__name__}({', '.join(shown)})"

    def _repr_html_(self) -> str:
        return (
            f"<p><b>{html.escape(repr(self))}</b><br><code>{html.escape(self.equation)}</code></p>"
        )


def start_simulation(n: int, seed: Seed, v: Any) -> tuple[int, np.random.Generator, float]:
    return whole("n", n, 1, MAX_LENGTH), generator(seed), number("v", v, 0)


def refuse_intercept(model: Any, intercept: Any) -> None:
    if not model.intercept and np.any(intercept):
        raise ValueError(f"{model!r} has no intercept, but intercept={intercept!r} was given")


def simulated(values: Array, index: pd.Index | None = None) -> pd.Series:
    if not np.isfinite(values).all():
        raise ValueError(
            f"the process is explosive, and overflows at step {np.isfinite(values).argmin() + 1}; "
            "simulate fewer steps"
        )
    return pd.Series(values, index, name="y")
