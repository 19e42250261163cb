"""A dynamic linear model run forward, from known states and variances."""

import numpy as np
from scipy.linalg import solve_discrete_lyapunov

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.process.state_space.parts import Structure


def simulate(
    structure: Structure, given: Parameters, start: Array, x: Array, rng: np.random.Generator
) -> Array:
    """`start` is the states that are not stationary, at the first time."""
    layout, states, n = structure.layout(), structure.states, len(structure.states)
    values = dict(zip(layout.labels, np.concatenate([given[name] for name in layout.variables])))
    G, W = np.zeros((n, n)), np.array([values.get(f"w[{state.w}]", 0.0) for state in states])
    for i, state in enumerate(states):
        for step, entry in state.G.items():
            G[i, i + step] = values[entry] if isinstance(entry, str) else entry
    theta, rest = W**0.5 * rng.standard_normal((len(x), n)), np.s_[len(start) :]
    theta[0, : len(start)] = start
    if len(start) < n:
        covariance = solve_discrete_lyapunov(G[rest, rest], np.diag(W[rest]))
        theta[0, rest] = rng.multivariate_normal(0 * W[rest], covariance)
    with np.errstate(over="ignore", invalid="ignore"):
        for t in range(1, len(x)):
            theta[t] += G @ theta[t - 1]
        signal = sum(
            own * (s.F if s.column is None else x[:, s.column]) for s, own in zip(states, theta.T)
        )
    mean = signal + x[:, structure.static(x.shape[1])] @ given["beta"]
    return mean + given["v"] ** 0.5 * rng.standard_normal(len(x))
