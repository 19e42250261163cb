"""Evaluate a vectorised function in pieces that fit the cache, on every core."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from tszoo.analytic.data.arguments import Array


def in_batches(function: Callable[[Array], Array], items: Array, size: int) -> Array:
    """`function(items)`, `size` items at a time. NumPy releases the GIL, so threads pay."""
    size = max(size, 1)
    if len(items) <= size:
        return function(items)
    pieces = (items[start : start + size] for start in range(0, len(items), size))
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        return np.concatenate(list(pool.map(function, pieces)))
