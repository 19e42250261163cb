"""Do one job for each of many series, on joblib, so that a bad one stops nothing."""

import logging
import warnings
from collections.abc import Callable, Hashable, Iterable
from itertools import batched
from typing import Any, NamedTuple

from joblib import Parallel, delayed
from tqdm import tqdm

type Task = tuple[Hashable, *tuple[Any, ...]]
"""A series' name, and the arguments of its job."""


class Outcomes(NamedTuple):
    """By each series' name."""

    results: dict[Hashable, Any]
    failures: dict[Hashable, str]
    warnings: dict[Hashable, str]


def _attempt(job: Callable[..., Any], tasks: tuple[Task, ...]) -> Outcomes:
    found, logger = Outcomes({}, {}, {}), logging.getLogger("tszoo")
    level = logger.level
    logger.setLevel(logging.ERROR)  # what a fit logs, it also keeps
    try:
        for name, *arguments in tasks:
            with warnings.catch_warnings(
                record=True, action="always", category=UserWarning
            ) as heard:
                try:
                    found.results[name] = job(*arguments)
                except Exception as error:
                    kind = "" if isinstance(error, ValueError) else f"{type(error).__name__}: "
                    found.failures[name] = f"{kind}{error}"
            if heard:
                found.warnings[name] = "; ".join(dict.fromkeys(str(w.message) for w in heard))
    finally:
        logger.setLevel(level)
    return found


def for_each(
    job: Callable[..., Any], tasks: Iterable[Task], total: int, n_jobs: int, bar: str | None
) -> Outcomes:
    """`bar` is the title of a progress bar, which shows only if the wait is felt."""
    found, size = Outcomes({}, {}, {}), min(total // 16 + 1, 25)
    batches = (delayed(_attempt)(job, some) for some in batched(tasks, size, strict=False))
    with tqdm(total=total, desc=bar, unit=" series", disable=not bar, delay=0.5) as progress:
        for some in Parallel(n_jobs, return_as="generator", max_nbytes=None)(batches):
            for whole, part in zip(found, some):
                whole.update(part)
            progress.update(len(some.results) + len(some.failures))
    return found
