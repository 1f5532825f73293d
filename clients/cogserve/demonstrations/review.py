"""Which recorded steps helped, on a task where the aim is to keep going.

A novice's choices lag, so that imitating all of them copies the falls. But even poor play shows what each
action does. The review fits that, works out what it costs to be in each state, and passes the steps at which
the player chose the action that led to the cheapest one. It uses the recordings alone, never the task's code.

    model   z' = A z + b(action), by least squares, where z is the standardised observation
    cost    |z|^2 at every step, so that the aim is to stay among the states that the players stayed in
    value   z P z, the least cost over the next HORIZON steps (the Riccati recursion)
"""

from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import Bools, Floats, Ints

HORIZON = 500
EFFORT = 3.0
"""The cost of a full-strength action, beside 1 for a feature one standard deviation from its mean."""
TRIMMED = 0.05
"""The share of worst-fitting steps left out of the model: unmarked restarts, dropped frames and the like."""
LEAST_EXPLAINED = 0.5
"""A model that explains less than this judges nothing."""
STEPS_PER_COEFFICIENT = 5
MOST_FEATURES = 100


class Model(NamedTuple):
    drift: Floats  # A
    effects: Floats  # a row b for each action
    explained: float  # the share of the variance of the next state or of the change, whichever is less


def helpful(
    before: Floats, action: Ints, after: Floats, known: Bools, offered: int, nearly_linear: bool = False
) -> Bools | None:
    """Whether each step's action was the best of the first `offered`; None if the steps cannot tell.

    `known` marks the steps whose `after` was recorded. On a task known to be `nearly_linear` a poor fit only
    means badly recorded choices, which average out, so the model is used regardless.
    """
    centre, spread = before.mean(axis=0), before.std(axis=0)
    spread[spread == 0] = 1
    state = (before - centre) / spread
    tried = np.flatnonzero(np.bincount(action[known], minlength=offered)[:offered])
    model = _fit(state[known], action[known], ((after - before) / spread)[known])
    if model is None or len(tried) < 2 or not (nearly_linear or model.explained >= LEAST_EXPLAINED):
        return None
    drift, effects = model.drift, model.effects[tried]
    cost = _cost_to_go(drift, effects)
    if not np.isfinite(cost).all():
        return None
    coasting = np.column_stack([state @ drift.T, np.ones(len(state))])
    outcomes = (coasting + np.append(effect, 0) for effect in effects)
    costs = np.column_stack([((outcome @ cost) * outcome).sum(axis=1) for outcome in outcomes])
    best: Bools = action == tried[costs.argmin(axis=1)]
    return best


def _fit(state: Floats, action: Ints, change: Floats) -> Model | None:
    features = state.shape[1]
    design = np.column_stack([state, action[:, None] == np.arange(action.max(initial=0) + 1)])
    if len(design) < STEPS_PER_COEFFICIENT * design.shape[1]:
        return None
    kept = np.ones(len(design), np.bool_)
    for _ in range(3):
        coefficients = np.linalg.lstsq(design[kept], change[kept])[0].astype(np.float64)
        error = np.square(change - design @ coefficients).sum(axis=1)
        kept = error <= np.quantile(error, 1 - TRIMMED)
    variance = min(target[kept].var(axis=0).sum() for target in (change, state + change))
    explained = 1 - error[kept].mean() / variance if variance else 0
    return Model(np.eye(features) + coefficients[:features].T, coefficients[features:], explained)


def _cost_to_go(drift: Floats, effects: Floats) -> Floats:
    """P, for the state followed by a constant 1, where actions may be mixed in any proportion."""
    features, average = len(drift), effects.mean(axis=0)
    a = np.block([[drift, average[:, None]], [np.zeros(features), 1]])
    b = np.vstack([(effects - average).T, np.zeros(len(effects))])
    cost = step_cost = np.diag([1.0] * features + [0.0])
    with np.errstate(over="ignore", invalid="ignore"):  # a model that no action can steady
        for _ in range(HORIZON):
            gain = np.linalg.solve(EFFORT * np.eye(len(effects)) + b.T @ cost @ b, b.T @ cost @ a)
            cost = step_cost + a.T @ cost @ (a - b @ gain)
            cost = (cost + cost.T) / 2
    return cost
