"""What the zoo's own families share: a choice of prior, and of noise."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tszoo.analytic.data.arguments import Array, number, one_of
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.extended.analysis import Extended, Gaussian
from tszoo.analytic.families.analysis import Analysis
from tszoo.analytic.gaussian.laws import DEFAULT_NU, ByVariable, Laws
from tszoo.analytic.gaussian.priors import require_prior
from tszoo.analytic.process.noise import NORMAL, ProcessNoise, StudentNoise
from tszoo.models.backend import loading_pymc
from tszoo.models.base import Model

if TYPE_CHECKING:
    from pytensor.tensor import TensorVariable

DICT = ', or a dict such as {"phi": pm.Laplace.dist(0, 1)}'


class WithOptions(Model):
    """A family that has these three among its fields."""

    prior: Any
    noise: str
    nu: float | None

    def _check_options(self) -> None:
        one_of("noise", self.noise, ["normal", "t"])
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
            return Extended(data, self.prior, self.process(), gaussian)
        return gaussian(self.prior, {})

    def _observe(self, y: Array, mu: "TensorVariable", v: "TensorVariable") -> None:
        """The likelihood: y is its mean, plus noise whose squared scale is v."""
        import pymc as pm

        from tszoo.models.priors import Given

        if self.noise == "normal":
            pm.Normal("y", mu, v**0.5, observed=y)
        else:
            nu = self.nu or Given({"nu": DEFAULT_NU, **self._laws})("nu", pm.HalfFlat)
            pm.StudentT("y", nu=nu, mu=mu, sigma=v**0.5, observed=y)

    def _noise_parameters(self, nu: float | None) -> dict[str, Any]:
        """For a call that is given the parameters' values."""
        if (nu is None) == (self._noise == StudentNoise()):
            raise ValueError(f"{self!r} {'needs a value for' if nu is None else 'takes no'} nu")
        return {} if nu is None else {"nu": number("nu", nu, 0)}

    def _shock(self, v: str = "v") -> str:
        """Its distribution, for the equation."""
        return f"N(0, {v})" if self.noise == "normal" else f"t({self.nu or 'nu'}, 0, {v})"
