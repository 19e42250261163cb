"""Transformations of y. Each is increasing, and has a `forward`, an `inverse` and a log slope."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import boxcox, inv_boxcox

from tszoo.analytic.data.arguments import Array, number
from tszoo.analytic.data.series import Series

POWERS = (-1.0, 2.0)
"""The range of an unknown one."""


@dataclass(frozen=True)
class Power:
    """y^power: negated if the power is negative, and log y if it is 0.

    The slope at zero is not finite, so there it is the average slope up to `least`.
    """

    power: float
    least: float = 1.0

    def name(self, of: str) -> str:
        return f"{'-' * (self.power < 0)}{of}^{self.power:g}" if self.power else f"log({of})"

    def forward(self, y: Array) -> Array:
        return np.sign(self.power) * y**self.power if self.power else np.log(y)

    def inverse(self, z: Array) -> Array:
        """Beyond the range of `forward` it is 0, or for a negative power inf."""
        with np.errstate(over="ignore", divide="ignore"):
            if not self.power:
                return np.exp(z)
            return (np.maximum(np.sign(self.power) * z, 0) + 0.0) ** (1 / self.power)

    def log_slope(self, y: Array) -> Array:
        power = (self.power - 1) * np.log(np.where(y == 0, self.least, y))
        return power + np.log(abs(self.power) or 1) * (y != 0)


@dataclass(frozen=True)
class BoxCox:
    """centre·(1 + ((y/centre)^power − 1)/power), for the data's geometric mean as the centre.

    It is close to y near the centre. So the other parameters keep the data's units, and mean much
    the same at any power (Box and Cox, 1964). `power` may be a column, with a row for each draw.
    """

    centre: float
    power: Any
    """In a resolved model, a rough estimate."""

    def name(self, of: str) -> str:
        return f"boxcox({of})"

    def forward(self, y: Array) -> Array:
        return self.centre * (1 + boxcox(y / self.centre, self.power))

    def inverse(self, z: Array) -> Array:
        y = self.centre * inv_boxcox(z / self.centre - 1, self.power)
        return np.where(np.isnan(y) & ~np.isnan(z), np.where(self.power > 0, 0, np.inf), y)

    def log_slope(self, y: Array) -> Array:
        return (self.power - 1) * np.log(y / self.centre)


type Transform = Power | BoxCox


def as_option(transform: Any) -> Any:
    if transform is None or isinstance(transform, Power | BoxCox):
        return transform
    if isinstance(transform, str) and transform in ("log", "boxcox"):
        return transform
    try:
        return number("transform", transform, -10, 10)
    except ValueError:
        raise ValueError(
            "transform must be None, 'log', 'boxcox' or a power between -10 and 10, such as 0.5 "
            f"for the square root, got {transform!r}"
        ) from None


def require_domain(transform: Transform, series: Series, name: str = "y") -> None:
    zero = isinstance(transform, Power) and transform.power > 0
    if (outside := np.flatnonzero(series.values < 0 if zero else series.values <= 0)).size:
        value, more = series.values[outside[0]], len(outside) - 1
        cure = (
            "transform=0.5, which takes zeros" if np.nanmin(series.values) == 0 else "no transform"
        )
        raise ValueError(
            f"{transform.name('y')} needs y {'of 0 or more' if zero else 'above 0'}, but {name} is "
            f"{value:g} at {series.index[outside[0]]}{f' (and at {more} more)' * bool(more)}. "
            f"Use {cure}, or set any such value to NaN"
        )


def _rough_power(y: Array) -> float:
    """That under which an AR(1) fits best. y is over its geometric mean, so the slopes cancel."""
    powers, y = np.linspace(*POWERS, 31), y[-20_000:]
    now, before = (boxcox(each, powers[:, None]) for each in (y[1:], y[:-1]))
    now, before = (each - each.mean(axis=1, keepdims=True) for each in (now, before))
    explained = np.vecdot(now, before) ** 2 / (np.vecdot(before, before) + 1e-300)
    return float(powers[(np.vecdot(now, now) - explained).argmin()])


def resolved(option: Any, series: Series) -> Transform | None:
    """With the numbers that it takes from the data."""
    if option is None or isinstance(option, Power | BoxCox):
        return option
    positive = series.values[series.values > 0]
    positive = positive if positive.size else np.ones(1)
    if option == "boxcox":
        centre = float(np.exp(np.log(positive).mean()))
        return BoxCox(centre, _rough_power(positive / centre) if len(positive) > 9 else 0.5)
    return Power(0.0 if option == "log" else option, float(positive.min()) / 2)
