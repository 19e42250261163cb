"""A weighted average of any fits to one series."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tszoo.analytic.data.arguments import Seed, generator
from tszoo.analytic.data.dataset import Data
from tszoo.bundles import Packed
from tszoo.fits.auto import AutoFit
from tszoo.fits.base import Fit
from tszoo.fits.mixture import Checks, Mixture, apportion
from tszoo.prediction import Forecast


def data_of(fit: Fit | AutoFit) -> Data:
    return fit.data if isinstance(fit, AutoFit) else fit.bound.data


@dataclass(frozen=True, eq=False, repr=False)
class Average(Mixture):
    """The result of `tz.average`."""

    fits: dict[str, Fit | AutoFit]
    shares: tuple[float, ...]
    rule: str
    """How the weights were made, in words."""

    @property
    def data(self) -> Data:  # type: ignore[override]
        return data_of(next(iter(self.fits.values())))

    @property
    def weights(self) -> pd.Series:
        """Each fit's share of the paths, by its name."""
        return pd.Series(self.shares, pd.Index(self.fits, name="member"), name="weight")

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """The weights, as a table."""
        return self.weights.to_frame()

    def forecast(self, steps: int, x: Any = None, *, seed: Seed = None) -> Forecast:
        """As many joint paths as the first fit has draws. `x` goes to the fits that have one."""
        takes_x = [data_of(fit).regressors is not None for fit in self.fits.values()]
        rng = None if seed is None else generator(seed)
        each = [
            fit.forecast(steps, x if own or not any(takes_x) else None, seed=rng)
            for fit, own in zip(self.fits.values(), takes_x)
        ]
        rng, like = rng or np.random.default_rng(list(b"average")), each[0].draws
        sizes = apportion(np.array(self.shares), like.size // like.sizes["time"])
        chosen = [
            np.resize(rng.permutation(own.paths), (size, like.sizes["time"]))
            for own, size in zip(each, sizes)
        ]
        draws = like.copy(data=rng.permutation(np.vstack(chosen)).reshape(like.shape))
        set_aside = float(np.dot(self.shares, [own.set_aside for own in each]))
        return Forecast(draws, set_aside, any(own.heavy for own in each), jumps=True)

    def check(self) -> Checks:
        """Each fit's own."""
        return Checks({name: fit.check() for name, fit in self.fits.items()})

    def packed(self) -> Packed:
        fits = [(name, fit.packed()) for name, fit in self.fits.items()]
        return {"kind": "average", "fits": fits, "shares": self.shares, "rule": self.rule}

    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        title = f"Average of {len(self.fits)} fits to {self.data.series.name}"
        return title, self.summary(), [f"Weights: {self.rule}"]
