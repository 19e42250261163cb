"""Fits of the autoregression and the regression."""

from abc import abstractmethod
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tszoo import responses
from tszoo.analytic.data.arguments import Array, Seed, warn
from tszoo.analytic.data.lags import spread_lags
from tszoo.analytic.families.ar import ARAnalysis, derived
from tszoo.analytic.posterior.base import Ratio
from tszoo.analytic.process import dynamics
from tszoo.analytic.process.autoregression import Autoregression
from tszoo.analytic.process.differences import difference
from tszoo.analytic.process.orders import Orders, Polynomial
from tszoo.analytic.process.theory import is_stationary
from tszoo.analytic.process.waves import amplitude_table
from tszoo.fits.base import Fit
from tszoo.models import AR, ARIMA, Regression
from tszoo.models.arima import MAX_PERIOD
from tszoo.models.base import Bound
from tszoo.models.errors import WithErrors
from tszoo.models.terms import WithTerms


def _seasonal(season: int) -> str:
    return f"seasonal=(0, 1, 1, {season})" if season <= MAX_PERIOD else f"period={season}"


class LinearFit[M: WithTerms](Fit[M]):
    """A fit whose response to a shock does not depend on the past, or on the shock's size."""

    @property
    def _orders(self) -> Orders:
        return Orders()

    @property
    def _scaled(self) -> Bound[M]:
        return self.bound.at_power(self.parameters)[0]

    def _arma(self) -> tuple[Array, Array]:
        """With any differences."""
        return self._orders.product(self.parameters, 1, True), self._orders.product(
            self.parameters, -1
        )

    def _respond(self, steps: int, shock: Any, seed: Seed) -> responses.Response:
        psi = dynamics.responses(*self._arma(), steps)
        return responses.linear(self._scaled, psi, self._shape, shock)

    def half_life(
        self, prob: float = 0.95, *, shock: Any = None, seed: Seed = None
    ) -> pd.DataFrame:
        """The steps until the impulse response stays under half the shock: median and interval.

        `never` is the probability that it does not, which is that of a non-stationary root. With
        differences it is that of a lasting effect of over half.
        """
        steps = dynamics.linear_half_lives(*self._arma(), integrated=self._orders.d > 0)
        return responses.half_life_table(
            steps[:, None], pd.Index([self._scaled.data.series.name]), prob
        )

    def waves(self, prob: float = 0.95) -> pd.DataFrame:
        """The amplitude and phase of each wave, amplitude·cos(2πft − phase)."""
        if not self.model.frequencies:
            raise ValueError("this model has no waves; give it a period")
        return amplitude_table(self.parameters, self.model.frequencies, prob)


class ARMAFit[M: WithTerms](LinearFit[M]):
    """A fit with AR coefficients, of the series itself or of a regression's errors."""

    def polynomial(self) -> Array:
        """Draws of φ at every lag from 1."""
        return self._orders.product(self.parameters, 1)

    @abstractmethod
    def detrended(self) -> Array:
        """The series that those coefficients describe."""

    def roots(self, prob: float = 0.95) -> pd.DataFrame:
        """Median modulus and period of each reciprocal root or pair, with intervals.

        The table describes the draws with the commonest number of complex pairs; `share` is
        their probability.
        """
        return dynamics.roots_table(self.polynomial(), prob)

    def spectrum(self, frequency: ArrayLike | None = None, prob: float = 0.95) -> pd.DataFrame:
        """The spectral density's median and band, on the scale of the periodogram."""
        (phi, ma), noise = self._orders.products(self.parameters), self.bound.process.noise
        v = self.parameters["v"] * noise.variance(noise.typical(self.parameters))
        if not np.isfinite(v).all():
            raise ValueError("t noise with nu of 2 or less has no variance, and so no spectrum")
        return dynamics.spectrum_table(phi, ma, v, frequency, prob)


class ARFit(ARMAFit[AR]):
    """The fit of a `tz.AR`."""

    @property
    def _ar(self) -> Autoregression:
        return self.model._regression(self.bound.data)

    @property
    def _orders(self) -> Orders:
        return Orders((Polynomial("phi", self.model.lags),) * bool(self.model.lags))

    def detrended(self) -> Array:
        return self._scaled.data.y

    def spectrum(self, frequency: ArrayLike | None = None, prob: float = 0.95) -> pd.DataFrame:
        if (chance := self.prob_nonstationary()) > 0.5:
            warn(f"P(non-stationary) = {chance:.2f}, and only a stationary series has a spectrum")
        return super().spectrum(frequency, prob)

    def process_mean(self) -> Array:
        """Draws of the level, intercept / (1 − Σφ); NaN for a draw that is not stationary."""
        if self._ar.layout.variables.keys() - {"intercept", "phi", "v"}:
            raise ValueError("with a trend, waves or x, the series has no one level")
        return self._ar.mean(self.parameters)

    def prob_nonstationary(self) -> float:
        """The posterior probability of a root on or outside the unit circle; exact at order 1."""
        analysis = self.bound.analysis
        if isinstance(analysis, ARAnalysis):
            return analysis.prob_nonstationary(self.parameters)
        return (
            0.0 if self.model.stationary else 1 - float(np.mean(is_stationary(self.polynomial())))
        )

    def components(self, prob: float = 0.95) -> pd.DataFrame:
        """A latent series for each row of `roots()`. The columns of `["mean"]` sum to y."""
        series = self._scaled.data.series
        level = float(np.nanmean(series.values)) if self.model.intercept else 0.0
        return dynamics.components_table(self.polynomial(), series, level, prob)

    @property
    def ratios(self) -> dict[str, Ratio]:
        return derived(self._ar)

    def notes(self) -> list[str]:
        chance, level = self.prob_nonstationary(), self.derived().get("mean")
        shown = "0, by construction" if self.model.stationary else f"{chance:.4f}"
        notes = [f"P(non-stationary) = {shown}"]
        if level is not None and self._missing_moments("mean"):
            notes.append(
                "A root near 1 is possible, so the process's mean has no moments. Its median "
                f"over the stationary draws is {np.nanmedian(level):.4g}"
            )
        return notes

    def _more_memory(self, season: int | None) -> str:
        if season and season not in self.model.lags:
            lags = sorted({*self.model.lags, season, season + 1})
            return f"tz.AR({lags}), or tz.ARIMA with {_seasonal(season)}"
        return "the order from tz.select_order, or MA terms with tz.Regression(ar=, ma=)"


class ErrorsFit[M: WithErrors](ARMAFit[M]):
    """Its roots and spectrum are those of the errors, after any differences."""

    @property
    def _orders(self) -> Orders:
        return self.model._orders

    def detrended(self) -> Array:
        data = self._scaled.data
        centre = {name: values.mean(axis=0)[None] for name, values in self.parameters.items()}
        errors = data.y - self.model._trend(centre, np.arange(len(data.y)), data.x)[0]
        return difference(errors, self._orders.differences)


class RegressionFit(ErrorsFit[Regression]):
    """The fit of a `tz.Regression`. Its roots and spectrum are those of the errors."""

    def _more_memory(self, season: int | None) -> str:
        if not season:
            return f"ar={self._orders.p + 1} or ma={self._orders.q + 1}"
        waves = "more harmonics" if self.model.period else f"period={season}, with harmonics"
        return f"{waves}, or tz.ARIMA with {_seasonal(season)}"


class ARIMAFit(ErrorsFit[ARIMA]):
    """The fit of a `tz.ARIMA`. Its spectrum is that of the differenced errors."""

    def polynomials(self) -> dict[str, Array]:
        """Draws of each factor as 1 − Σ c[j]·Bʲ, where a seasonal one's B is a whole season."""
        each = self._orders.polynomials
        return {p.name: p.sign * spread_lags(self.parameters[p.name], p.lags) for p in each}

    def roots(self, prob: float = 0.95) -> pd.DataFrame:
        """The reciprocal roots of each AR and MA factor: median modulus and period, with intervals.

        A seasonal factor's count in seasons. A modulus near 1 calls for another difference if it
        is an AR factor's, and for one fewer if it is an MA factor's.
        """
        if not (polynomials := self.polynomials()):
            raise ValueError("a model with no AR or MA terms has no roots")
        tables = {name: dynamics.roots_table(phi, prob) for name, phi in polynomials.items()}
        return pd.concat(tables, names=["factor"])

    @property
    def _other_variance(self) -> str:
        return "a shorter series, or noise='t'"

    def _more_memory(self, season: int | None) -> str:
        known = self.model.seasonal[3] if self.model.seasonal else None
        if season and known and not season % known:
            return "a higher P or Q in seasonal="
        if season:
            return f"period={season}, with harmonics" if known else _seasonal(season)
        return "a higher p or q"
