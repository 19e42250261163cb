"""Checks on the numbers that users pass, the size limits, and the package's own complaints."""

import numbers
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Parameters = dict[str, Array]  # by variable, each with a leading axis for the draws
type Draws = dict[str, Array]  # by label, as users see them
type Seed = int | np.random.Generator | None

MAX_LENGTH = 10_000_000
MAX_LAG = 1_000
MAX_ARMA_ORDER = 40
MAX_COEFFICIENTS = 400
MAX_CHAINS = 256
MAX_DRAWS = 10_000_000
MAX_VALUES = 250_000_000  # in any one array: 2 GB


class NoExactPosterior(NotImplementedError, ValueError):
    """The model has no posterior in closed form or by quadrature."""


class ModelWarning(UserWarning):
    """The result is right for the model as given, but the model sits badly with the data."""


class SamplingWarning(UserWarning):
    """A sampler's draws failed their diagnostics or their comparison with the exact posterior."""


def warn(message: str, category: type[Warning] = ModelWarning) -> None:
    """Warn at the user's line, however deep the call."""
    root = Path(__file__).parents[2]
    installed = root.name == "tszoo" and (root / "__init__.py").exists()
    folders = [root] if installed else [root / name for name in ("analytic", "models", "tszoo")]
    warnings.warn(message, category, skip_file_prefixes=tuple(map(str, folders)), stacklevel=2)


def whole(name: str, value: Any, lowest: int, highest: int) -> int:
    """`value` as an int, if it is a whole number within the limits."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (is_number and lowest <= value <= highest and value == int(value)):
        raise ValueError(
            f"{name} must be a whole number from {lowest} to {highest:,}, got {value!r}"
        )
    return int(value)


def finite(name: str, value: Any) -> Array:
    """`value` as an array of finite floats."""
    try:
        array = np.asarray(value)
        if array.dtype.kind not in "iuf" or not np.isfinite(array).all():
            raise ValueError
    except ValueError:
        raise ValueError(f"{name} must hold finite numbers only, got {value!r}") from None
    return array.astype(float)


def number(name: str, value: Any, above: float = -np.inf, below: float = np.inf) -> float:
    """`value` as one float strictly between the limits."""
    array = finite(name, value)
    if array.size != 1 or not above < array.item() < below:
        raise ValueError(f"{name} must be one number in ({above:g}, {below:g}), got {value!r}")
    return float(array.item())


def vector(name: str, value: Any, size: int) -> Array:
    """`value` as `size` floats; a single number is repeated."""
    array = finite(name, value)
    if array.ndim and array.shape != (size,):
        raise ValueError(f"{name} must be one number or {size} of them, got shape {array.shape}")
    return np.broadcast_to(array, size).copy()


def one_of(name: str, value: Any, allowed: Sequence[Any]) -> None:
    if not isinstance(value, str | bool | np.bool_ | None) or value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, got {value!r}")


def within_memory(what: str, values: float, remedy: str) -> None:
    if values > MAX_VALUES:
        raise ValueError(
            f"{what} would hold {values:,.0f} values, over the limit of {MAX_VALUES:,}; {remedy}"
        )


def generator(seed: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except TypeError, ValueError:
        raise ValueError(
            f"seed must be a whole number of 0 or more, a NumPy Generator or None, got {seed!r}"
        ) from None


def tails(prob: float) -> Array:
    """The two tail probabilities that bound a central interval."""
    prob = number("prob", prob, 0, 1)
    return np.array([1 - prob, 1 + prob]) / 2


def percent_labels(probabilities: Array) -> list[str]:
    return [f"{100 * p:g}%" for p in probabilities]
