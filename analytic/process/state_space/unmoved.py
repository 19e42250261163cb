"""When no parameter moves the states, as under fixed discounts, one run serves every draw.

The filter is linear in y − xβ, and v only scales it. So [x y] is filtered once, with v = 1.
"""

import numpy as np

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.process.state_space import filtering
from tszoo.analytic.process.state_space.lanes import LANES
from tszoo.analytic.process.state_space.problem import NO_PREDICTIONS, NO_TRACE, OWN_Y, Now, Problem


def is_unmoved(problem: Problem) -> bool:
    unknown = problem.structure.layout().variables.keys()
    return problem.y.ndim == 1 and unknown <= {"v", "variance_discount"}


def of_errors(problem: Problem) -> Problem:
    """The regression of y's whitened errors on those of x, which has the same parameters."""
    errors = problem.whitened_at_rest[0]
    return Problem(problem.structure.without_states(), errors[:, -1], errors[:, :-1])


def near_the_end(problem: Problem) -> Problem:
    """The same problem, whose filter starts after the last prediction."""
    stop, columns = int(problem.times[-1]) + 1 - problem.first, problem.columns
    values, means = filtering.values_of(problem.system, problem.at_rest, 0), []
    for first in range(0, len(columns), LANES):
        mean, root, _ = now = filtering.begin(problem.system, values)
        series = problem.series(columns, first)
        filtering.run(problem.system, values, now, series, 0, stop, NO_PREDICTIONS, NO_TRACE)
        means.append(mean)
    by_column, errors = np.hstack(means)[:, : len(columns)], of_errors(problem).system

    def begin(parameters: Array, first: int) -> Now:
        own, drawn = (
            filtering.values_of(errors, parameters, first),
            problem.series(parameters, first),
        )
        now, beta = filtering.begin(errors, own), drawn[len(drawn) - len(problem.static) :]
        if problem.structure.variance_discount != 1:
            filtering.run(errors, own, now, OWN_Y, 0, len(errors.rows), NO_PREDICTIONS, NO_TRACE)
        return by_column[:, -1:] - by_column[:, :-1] @ beta, root * np.sqrt(drawn[0]), now[2]

    return problem.resumed(stop, begin)
