"""A panel of autoregressions: where each series lies, its scale, and its one-step predictions."""

from dataclasses import dataclass, field

import numpy as np

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.lags import lagged
from tszoo.analytic.data.layout import Layout, Variable, vectors
from tszoo.analytic.process.base import Distribution, Process

PLAINLY = 12
"""Twice a gain in log-likelihood, which chance gives less than once in a thousand times."""


@dataclass(eq=False)
class Panel(Process):
    """The coefficients that are pooled are those of z = y / scale − level."""

    lags: tuple[int, ...] = field()  # with no default, unlike its parent's
    intercept: bool
    names: tuple[str, ...]
    starts: Array
    scales: Array
    levels: Array

    @property
    def layout(self) -> Layout:
        shared = {"coefficient": ["intercept"] * self.intercept + [f"phi {j}" for j in self.lags]}
        return Layout(
            [
                Variable("pooled_mean", shared),
                Variable("pooled_sd", shared),
                Variable("intercept", {"series": self.names}) if self.intercept else None,
                Variable("phi", {"series": self.names, "lag": self.lags}),
                Variable("v", {"series": self.names}),
            ]
        )

    def owners(self, times: Array) -> Array:
        return np.searchsorted(self.starts, times, "right") - 1

    def phi(self, parameters: Parameters) -> Array:
        return vectors(parameters, "phi").reshape(*parameters["v"].shape, len(self.lags))

    def in_units(self, coefficients: Array, v: Array) -> Parameters:
        """From z's. The axes are draw, series and coefficient."""
        phi, found = coefficients[..., int(self.intercept) :], {"v": v * self.scales**2}
        if self.intercept:
            constant = coefficients[..., 0] + self.levels * (1 - phi.sum(axis=-1))
            found["intercept"] = self.scales * constant
        return found | ({"phi": phi} if self.lags else {})

    def standard(self, parameters: Parameters) -> tuple[Array, Array]:
        """The inverse of `in_units`."""
        found = phi = self.phi(parameters)
        if self.intercept:
            constant = parameters["intercept"] / self.scales - self.levels * (1 - phi.sum(axis=-1))
            found = np.dstack([constant, phi])
        return found, parameters["v"] / self.scales**2

    def one_step(
        self, parameters: Parameters, y: Array, x: Array | None, times: Array
    ) -> Distribution:
        own, phi = self.owners(times), self.phi(parameters)
        mean = parameters.get("intercept", 0 * parameters["v"])[:, own]
        for j, past in enumerate(lagged(y, times, self.lags)):
            mean += phi[:, own, j] * past
        return self.noise.about(parameters, mean, np.sqrt(parameters["v"])[:, own])

    def paths(
        self, parameters: Parameters, history: Array, x: Array | None, shocks: Array
    ) -> Array:
        raise ValueError("this is for one series at a time: take one with fit.one(name)")


def own_scale(y: Array, design: Array, response: Array) -> float:
    """A series' residual sd. Its own spread, or that of its steps, counts as one more residual."""
    seen = y[~np.isnan(y)]
    errors = response - design @ np.linalg.lstsq(design, response)[0]
    spread = min(seen.var(ddof=1), np.mean(np.diff(seen) ** 2))
    return float((errors @ errors + spread) / (max(len(errors) - design.shape[1], 0) + 1)) ** 0.5


def expected_levels(means: Array, scales: Array) -> Array:
    """What the panel leads one to expect of each mean over its scale: their average.

    If the series plainly have units in common, as growth rates do, a noisy one's mean is no larger
    for its noise. So the expectation is then a line in 1/scale.
    """
    levels, design = means / scales, np.column_stack([scales**0, scales.min() / scales])
    line = design @ np.linalg.lstsq(design, levels)[0]
    n = len(levels)
    plain = n >= 10 and levels.var() > np.exp(PLAINLY / (n - 3)) * np.var(levels - line)
    return line if plain else np.full(len(levels), levels.mean())
