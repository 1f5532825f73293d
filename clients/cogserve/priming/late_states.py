"""A common slip in logging: each row holds the state after its choice, and not the one before."""

from dataclasses import replace

import numpy as np

from cogserve.priming.steps import RecordedSteps
from cogserve_api.arrays import GOES_ON, Floats, Ints

_STEPS_PER_COEFFICIENT = 3


def are_late(steps: RecordedSteps, action: Ints, margin: float) -> bool:
    """Whether the next row's choice explains each change of state `margin` times as well as the row's own."""
    rows = _followed(steps)
    if len(rows) < _STEPS_PER_COEFFICIENT * (steps.before.shape[1] + len(np.unique(action))):
        return False
    change = steps.after[rows] - steps.before[rows]
    change /= np.where(change.std(axis=0), change.std(axis=0), 1)
    own, following = (_unexplained(change, steps.before[rows], action[at]) for at in (rows, rows + 1))
    return own > 1e-3 + margin * following


def put_right(steps: RecordedSteps) -> RecordedSteps:
    """Each state with the next row's choice and its result. An episode's first choice has no state."""
    rows = _followed(steps)
    state, played = steps[rows], steps[rows + 1]
    return replace(played, before=state.before, after=state.after, after_known=state.after_known)


def _followed(steps: RecordedSteps) -> Ints:
    return np.flatnonzero(steps.after_known & (steps.ending == GOES_ON))


def _unexplained(change: Floats, state: Floats, action: Ints) -> float:
    design = np.column_stack([state, action[:, None] == np.unique(action)])
    return float(np.square(change - design @ np.linalg.lstsq(design, change)[0]).mean())
