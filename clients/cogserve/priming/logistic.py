"""Choices as a softmax of a linear function of what was seen, fitted by Newton's method."""

import numpy as np
from scipy.special import log_softmax

from cogserve_api.arrays import Floats, Ints

_MOST_STEPS, _CLOSE_ENOUGH = 25, 1e-4


def fit(seen: Floats, action: Ints, shrinkage: float, weight: Floats | None = None) -> Floats:
    """Each row's log-probability of each action, under the rule that best predicts the actions taken.

    It minimises their mean negative log-probability plus `shrinkage` x half the squared coefficients, which
    are those of standardised columns.
    """
    spread = seen.std(axis=0)
    design = np.column_stack([(seen - seen.mean(axis=0)) / np.where(spread, spread, 1), np.ones(len(seen))])
    share = np.full((len(seen), 1), 1 / len(seen)) if weight is None else weight[:, None] / weight.sum()
    taken = action[:, None] == np.arange(action.max() + 1)
    coefficients = np.zeros((taken.shape[1], design.shape[1]))
    for _ in range(_MOST_STEPS):
        chance = np.exp(log_softmax(design @ coefficients.T, axis=1))
        gradient = (share * (chance - taken)).T @ design + shrinkage * coefficients
        curvature = _curvature(design, chance, share) + shrinkage * np.eye(coefficients.size)
        step = np.linalg.solve(curvature, gradient.ravel()).reshape(coefficients.shape)
        coefficients -= step
        if np.abs(step).max() < _CLOSE_ENOUGH:
            break
    return np.asarray(log_softmax(design @ coefficients.T, axis=1))


def _curvature(design: Floats, chance: Floats, share: Floats) -> Floats:
    """The mean over rows of (diag(p) - p p') x (z z'), with a block for each pair of actions."""
    by_action = (chance[:, :, None] * design[:, None, :]).reshape(len(design), -1)
    own = np.kron(np.eye(chance.shape[1]), np.ones((design.shape[1],) * 2))
    weighted = (share * by_action).T
    return np.asarray(own * np.tile(weighted @ design, chance.shape[1]) - weighted @ by_action)
