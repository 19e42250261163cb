"""What the zoo's own families share: a choice of prior, of noise, and of transformation."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import Array, number, one_of, vector
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.series import as_series
from tszoo.analytic.extended.analysis import Extended, Gaussian
from tszoo.analytic.extended.powers import UnknownPower
from tszoo.analytic.families.analysis import Analysis
from tszoo.analytic.gaussian.laws import DEFAULT_NU, ByVariable, Laws
from tszoo.analytic.gaussian.priors import require_prior
from tszoo.analytic.process.base import Process
from tszoo.analytic.process.noise import NORMAL, ProcessNoise, StudentNoise
from tszoo.analytic.process.transformed import Transformed
from tszoo.analytic.process.transforms import POWERS, BoxCox, Power, as_option, require_domain
from tszoo.models.backend import loading_pymc
from tszoo.models.base import Model
from tszoo.models.simulation import one_path

if TYPE_CHECKING:
    from pytensor.tensor import TensorVariable

    from tszoo.models.scales import Scale

DICT = ', or a dict such as {"phi": pm.Laplace.dist(0, 1)}'


class WithOptions(Model):
    """A family that has these among its fields."""

    prior: Any
    noise: str
    nu: float | None
    transform: Any
    _powers: ClassVar[type[UnknownPower]] = UnknownPower

    def _check_options(self) -> None:
        one_of("noise", self.noise, ["normal", "t"])
        self._set(transform=as_option(self.transform))
        if self.nu is not None:
            if self.noise != "t":
                raise ValueError(f"nu={self.nu!r} needs noise='t'")
            if hasattr(self.nu, "owner") or hasattr(self.nu, "to_pymc"):
                raise ValueError("nu= fixes it at a number; give its prior as prior={'nu': ...}")
            self._set(nu=number("nu, or None to estimate it,", self.nu, 0))
        if isinstance(self.prior, Mapping) and not isinstance(self.prior, ByVariable):
            with loading_pymc():
                from tszoo.models.laws import as_law
            laws = tuple((str(name), as_law(name, law)) for name, law in self.prior.items())
            self._set(prior=ByVariable(laws) if laws else None)
        for prior in self._rest if isinstance(self._rest, tuple) else [self._rest]:
            require_prior(prior, DICT)

    @property
    def _transform(self) -> Any:
        return self.transform

    def analyse_powers(self, data: Data, process: Transformed) -> UnknownPower:
        """For a resolved model whose power is unknown: the mixture of its analyses at each."""
        prior = self.prior
        if "lambda" in self._laws:
            prior = replace(prior, laws=tuple(pair for pair in prior.laws if pair[0] != "lambda"))
            prior = prior if prior.laws or self.noise == "t" else prior.rest

        def at(power: float) -> Analysis[Any]:
            model = replace(self, prior=prior, transform=replace(self.transform, power=power))  # type: ignore[call-arg]
            return model.analyse(model.on_scale(data))  # type: ignore[return-value]

        return self._powers(data, process, at, self._laws.get("lambda"))

    @property
    def _laws(self) -> Laws:
        return self.prior if isinstance(self.prior, ByVariable) else {}

    @property
    def _rest(self) -> Any:
        """The prior of the variables that have no law; None if it is left to the default."""
        return self.prior.rest if isinstance(self.prior, ByVariable) else self.prior

    @property
    def _noise(self) -> ProcessNoise:
        return StudentNoise(self.nu) if self.noise == "t" else NORMAL

    def _resolved_prior(self, rest: Any) -> Any:
        if self.noise == "normal" and not self._laws.keys():
            return rest
        prior = self.prior if isinstance(self.prior, ByVariable) else ByVariable(())
        default = (("nu", DEFAULT_NU),) * (self._noise == StudentNoise() and "nu" not in prior)
        return replace(prior, laws=prior.laws + default, rest=rest)

    def _analysis(self, data: Data, gaussian: Gaussian) -> Analysis[Any]:
        if isinstance(self.prior, ByVariable):
            return Extended(data, self.prior, self.process(**data.measurements), gaussian)
        return gaussian(self.prior, {})

    def _scale(self) -> Scale:
        """f, where the model is for f(y). An unknown power is uniform on its range."""
        import pymc as pm

        from tszoo.models import scales
        from tszoo.models.priors import Given

        match self.transform:
            case Power(power, least):
                return scales.Power(power, least)
            case BoxCox(centre):
                return scales.BoxCox(Given(self._laws).weigh(pm.Uniform("lambda", *POWERS)), centre)
        return scales.Scale()

    def _observe(self, y: Array, f: Scale, mu: TensorVariable, v: TensorVariable) -> None:
        """The likelihood: f(y) is its mean, plus noise whose squared scale is v."""
        import pymc as pm

        from tszoo.models.priors import Given

        if self.noise == "normal":
            f.observe(y, pm.Normal, mu=mu, sigma=v**0.5)
        else:
            nu = self.nu or Given({"nu": DEFAULT_NU, **self._laws})("nu", pm.HalfFlat)
            f.observe(y, pm.StudentT, nu=nu, mu=mu, sigma=v**0.5)

    @property
    def _known_power(self) -> Power | None:
        """For a call that is given the parameters' values, and no data."""
        if self.transform == "boxcox":
            raise ValueError("this needs a known power: give transform= as a number, or as 'log'")
        return (
            None
            if self.transform is None
            else Power(0 if self.transform == "log" else self.transform)
        )

    def _initial(self, initial: Any, size: int) -> Array:
        """On the scale of the model."""
        values = vector("initial", 0 if initial is None else initial, size)
        if initial is None or not (power := self._known_power) or not size:
            return values
        require_domain(power, as_series(values), "initial")
        return power.forward(values)

    def _one_path(
        self, process: Process, *given: Any, index: pd.Index | None = None, **options: Any
    ) -> pd.Series:
        """`one_path`, in the data's units."""
        return self._in_units(one_path(process, *given, **options), index)

    def _in_units(self, y: pd.Series, index: pd.Index | None = None) -> pd.Series:
        power = self._known_power
        y = y if power is None else pd.Series(power.inverse(y.to_numpy()), name=y.name)
        if not np.isfinite(y).all():
            raise ValueError(
                f"the series passes the range of {self._response} at step "
                f"{np.isfinite(y).argmin() + 1}: the parameters are on that scale"
            )
        return y if index is None else y.set_axis(index)

    @property
    def _response(self) -> str:
        """The left side of the equation."""
        if self.transform is None:
            return "y[t]"
        return "boxcox(y[t])" if self.transform == "boxcox" else self._known_power.name("y[t]")  # type: ignore[union-attr]

    def _noise_parameters(self, nu: float | None) -> dict[str, Any]:
        """For a call that is given the parameters' values."""
        if (nu is None) == (self._noise == StudentNoise()):
            raise ValueError(f"{self!r} {'needs a value for' if nu is None else 'takes no'} nu")
        return {} if nu is None else {"nu": number("nu", nu, 0)}

    def _shock(self, v: str = "v") -> str:
        """Its distribution, for the equation."""
        return f"N(0, {v})" if self.noise == "normal" else f"t({self.nu or 'nu'}, 0, {v})"
