"""What a model with breaks is made of, and the shapes of its parameters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.lags import lagged
from tszoo.analytic.data.layout import Layout, Variable, count

CHANGES = ("both", "coefficients", "variance")


@dataclass(frozen=True)
class Terms:
    """The regression of every segment, and which of its parameters `changes`.

    A draw has room for the most segments that the model allows. Those that it does not use hold
    draws from the prior, and have a `start` of 0. Any other start is a position in the series.
    """

    intercept: bool
    trend: bool
    lags: tuple[int, ...]
    regressors: tuple[str, ...]
    changes: str

    @property
    def one_segment(self) -> Layout:
        """Its coefficients, in the order of the design's columns."""
        return Layout(
            [
                Variable("intercept") if self.intercept else None,
                Variable("trend") if self.trend else None,
                Variable("phi", {"lag": self.lags}),
                Variable("beta", {"regressor": self.regressors}),
            ]
        )

    def varies(self, name: str) -> bool:
        return self.changes in ("both", "variance" if name == "v" else "coefficients")

    def layout(self, counts: Sequence[int]) -> Layout:
        """For some candidate numbers of breaks."""
        segments = range(1, max(counts) + 2)
        own = [
            Variable(
                name, {"segment": segments, **each.coords} if self.varies(name) else each.coords
            )
            for name, each in (self.one_segment.variables | {"v": Variable("v")}).items()
        ]
        breaks = Variable("breaks", discrete=True) if len(counts) > 1 else None
        start = Variable("start", {"later_segment": segments[1:]}, discrete=True)
        return Layout([*own, Variable("rate"), breaks, start])

    def columns(self, y: Array, x: Array | None, times: Array) -> list[Array]:
        """Of the design. If y has a row for each draw, so have its lags."""
        line = [np.ones(len(times))] * self.intercept + [times + 1.0] * self.trend
        return line + lagged(y, times, self.lags) + ([] if x is None else list(x[times].T))

    def split(self, parameters: Parameters) -> tuple[Array, Array, Array]:
        """The starts, and with an axis for the segments, the coefficients and the variances. That
        axis has length 1 for whatever does not change.
        """
        start = parameters.get("start", np.zeros((count(parameters), 0), int))
        beta = self.one_segment.pack(parameters)
        return (
            start,
            beta.reshape(len(start), -1, beta.shape[-1]),
            parameters["v"].reshape(len(start), -1),
        )

    def joined(self, start: Array, beta: Array, v: Array) -> Parameters:
        """The inverse of `split`."""
        found = self.one_segment.unpack(beta) | {"v": v}
        found = {name: each if self.varies(name) else each[:, 0] for name, each in found.items()}
        return found | ({"start": start} if start.shape[1] else {})
