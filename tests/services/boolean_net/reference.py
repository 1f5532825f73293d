"""The paper's Eq. 1 and 2 in plain numpy, which shares no code with the service."""

import numpy as np


def update(weights, thresholds, inputs, state):
    field = weights @ state / np.maximum(np.abs(weights).sum(axis=1), 1)
    following = np.where(field - thresholds > 0, 1, -1)
    following[:inputs] = state[:inputs]
    return following


def settle(weights, thresholds, inputs, state, max_steps):
    """The transient and the orbit's states, or None."""
    seen, states = {}, []
    for time in range(max_steps):
        seen[state.tobytes()] = time
        states.append(state)
        state = update(weights, thresholds, inputs, state)
        if (transient := seen.get(state.tobytes())) is not None:
            return transient, np.array(states[transient:])
    return None


def energy(weights, thresholds, patterns, targets, free_transient, transient_cost, cycle_cost, max_steps):
    """Patterns are -1 or 1. So are targets, or 0 where either will do."""
    inputs, outputs = patterns.shape[1], targets.shape[1]
    total, slowest = 0.0, 0
    for pattern, wanted in zip(patterns, targets, strict=True):
        start = np.concatenate([pattern, np.full(len(weights) - inputs, -1)])
        if not (found := settle(weights, thresholds, inputs, start, max_steps)):
            return 10.0 * outputs
        transient, orbit = found
        total += ((orbit[:, -outputs:] - wanted) ** 2 * (wanted != 0)).sum() / (4 * len(orbit))
        total += cycle_cost * (len(orbit) > 1)
        slowest = max(slowest, transient)
    return total / len(patterns) + transient_cost * max(0, slowest - free_transient)


def random_network(chance, size, max_threshold=1.0, density=1.0):
    weights = chance.integers(-1, 2, (size, size)) * (chance.random((size, size)) < density)
    np.fill_diagonal(weights, 0)
    return weights, chance.uniform(0, max_threshold, size)
