"""Fits of the autoregression, the sinusoid and the regression."""

from abc import abstractmethod
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tszoo import responses
from tszoo.analytic.data.arguments import Array, Seed
from tszoo.analytic.data.layout import subset, vectors
from tszoo.analytic.families.ar import ARAnalysis, derived
from tszoo.analytic.families.frequency_peaks import Peaks
from tszoo.analytic.posterior.base import Ratio
from tszoo.analytic.process import dynamics
from tszoo.analytic.process.autoregression import Autoregression
from tszoo.analytic.process.theory import is_stationary
from tszoo.analytic.process.waves import Trend, amplitude_table
from tszoo.fits.base import Fit
from tszoo.models import AR, Regression, Sinusoid


class LinearFit[M: AR | Regression | Sinusoid](Fit[M]):
    """A fit whose response to a shock does not depend on the past, or on the shock's size."""

    def _arma(self) -> tuple[Array, Array]:
        return vectors(self.parameters, "phi"), vectors(self.parameters, "ma")

    def _respond(self, steps: int, shock: Any, seed: Seed) -> responses.Response:
        psi = dynamics.responses(*self._arma(), steps)
        return responses.linear(self.bound, psi, self._shape, shock)

    def half_life(
        self, prob: float = 0.95, *, shock: Any = None, seed: Seed = None
    ) -> pd.DataFrame:
        """The steps until the impulse response stays under half the shock: median and interval.

        `never` is the probability that it does not, which is that of a non-stationary root.
        """
        steps = dynamics.linear_half_lives(*self._arma())
        return responses.half_life_table(
            steps[:, None], pd.Index([self.bound.data.series.name]), prob
        )


class ARMAFit[M: AR | Regression](LinearFit[M]):
    """A fit with AR coefficients, of the series itself or of a regression's errors."""

    @abstractmethod
    def polynomial(self) -> Array:
        """Draws of φ at every lag from 1."""

    @abstractmethod
    def detrended(self) -> Array:
        """The series that those coefficients describe."""

    def _arma(self) -> tuple[Array, Array]:
        return self.polynomial(), vectors(self.parameters, "ma")

    def roots(self, prob: float = 0.95) -> pd.DataFrame:
        """Median modulus and period of each reciprocal root or pair, with intervals.

        The table describes the draws with the commonest number of complex pairs; `share` is
        their probability.
        """
        return dynamics.roots_table(self.polynomial(), prob)

    def spectrum(self, frequency: ArrayLike | None = None, prob: float = 0.95) -> pd.DataFrame:
        """The spectral density's median and band, on the scale of the periodogram."""
        ma, v = vectors(self.parameters, "ma"), self.parameters["v"]
        noise = self.bound.process.noise
        if not np.isfinite(v := v * noise.variance(noise.typical(self.parameters))).all():
            raise ValueError("t noise with nu of 2 or less has no variance, and so no spectrum")
        return dynamics.spectrum_table(self.polynomial(), ma, v, frequency, prob)


class ARFit(ARMAFit[AR]):
    """The fit of a `tz.AR`."""

    @property
    def _ar(self) -> Autoregression:
        return Autoregression(self.model.lags, self.model.intercept)

    def polynomial(self) -> Array:
        return self._ar.phi(self.parameters)

    def detrended(self) -> Array:
        return self.bound.data.y

    def process_mean(self) -> Array:
        """Draws of the level, intercept / (1 − Σφ); NaN for a draw that is not stationary."""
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
        level = float(np.nanmean(self.bound.data.y)) if self.model.intercept else 0.0
        return dynamics.components_table(self.polynomial(), self.bound.data.series, level, prob)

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
            return f"tz.AR({sorted({*self.model.lags, season, season + 1})})"
        return "the order from tz.select_order, or MA terms with tz.Regression(ar=, ma=)"


class RegressionFit(ARMAFit[Regression]):
    """The fit of a `tz.Regression`. Its roots and spectrum are those of the errors."""

    def polynomial(self) -> Array:
        return vectors(self.parameters, "phi")

    def detrended(self) -> Array:
        data, trend = self.bound.data, Trend(self.model.intercept, self.model.frequencies)
        centre = {name: values.mean(axis=0)[None] for name, values in self.parameters.items()}
        return data.y - trend(centre, np.arange(len(data.y)), data.x)[0]

    def waves(self, prob: float = 0.95) -> pd.DataFrame:
        """The amplitude and phase of each wave, amplitude·cos(2πft − phase)."""
        if not self.model.frequencies:
            raise ValueError("this model has no waves; give it a period")
        return amplitude_table(self.parameters, self.model.frequencies, prob)

    def _more_memory(self, season: int | None) -> str:
        if not season:
            return f"ar={self.model.ar + 1} or ma={self.model.ma + 1}"
        return "more harmonics" if self.model.period else f"period={season}, with harmonics"


class SinusoidFit(LinearFit[Sinusoid]):
    """The fit of a `tz.Sinusoid`."""

    def waves(self, prob: float = 0.95) -> pd.DataFrame:
        """The amplitude and phase of each wave, amplitude·cos(2πft − phase).

        For an unknown frequency they are taken within its heaviest mode.
        """
        parameters = self.parameters
        if self.model.frequencies:
            return amplitude_table(parameters, self.model.frequencies, prob)
        top, frequency = self.frequency_modes().iloc[0], parameters["frequency"]
        inside = (frequency >= top["from"]) & (frequency <= top["to"])
        near = subset(parameters, inside) if inside.any() else parameters
        return amplitude_table(
            near, top["frequency"] * np.arange(1, self.model.harmonics + 1), prob
        )

    def frequency_modes(self, min_mass: float = 0.001) -> pd.DataFrame:
        """Each peak of an unknown frequency's exact posterior, with its mass, heaviest first."""
        if not isinstance(self.exact, Peaks):
            raise ValueError(f"the frequency of {self.model!r} is known, so it has no modes")
        return self.exact.peaks(min_mass)

    def notes(self) -> list[str]:
        if self.model.frequencies:
            return []
        modes = self.frequency_modes(0.01).itertuples()
        shown = [f"{m.frequency:.6g} (period {m.period:.5g}, mass {m.mass:.2f})" for m in modes]
        more = f", and {len(shown) - 3} more" if len(shown) > 3 else ""
        return [f"Modes of the frequency: {', '.join(shown[:3])}{more}"]

    def _more_memory(self, season: int | None) -> str:
        period = 1 / (self.model.frequencies or self.frequency_modes()["frequency"].tolist())[0]
        waves = "more harmonics, or " * bool(season)
        return f"{waves}the wave in AR noise, tz.Regression(ar=2, period={period:.4g})"
