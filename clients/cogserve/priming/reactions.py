"""How each player's choices follow what they saw: how late, how closely, and what the players agree on.

People press late, so a recorded choice answers an older state than the one beside it, and an agent that
copies it overshoots as they do. Everything here is fitted to the players' choices. Nothing models the task.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cogserve.priming import logistic
from cogserve.priming.steps import IDLE, RecordedSteps
from cogserve_api.arrays import Bools, Floats, Ints

LONGEST_LAG = 25
MOST_OF_THE_GAIN = 0.6
LEAST_EVIDENCE = 0.01
"""In nats a step. Even random presses show a trace, since the episodes in which they helped last longer."""
EXPERT_CONSISTENCY, CONSENSUS_SHRINKAGE = 0.9, 0.05
MOST_COEFFICIENTS = 200
_STEPS_JUDGED, _HARDLY_ANY_SHRINKAGE = 3000, 1e-3


class Reaction(NamedTuple):
    lag: int  # in steps
    evidence: float  # what the state adds to the last choice in predicting the next, in nats; 0 if by chance
    consistency: float  # the share of the player's choices that one rule accounts for

    @property
    def is_expert(self) -> bool:
        """Such a player has no slips to leave out, and a consensus would only blunt the rule."""
        return self.lag == 0 and self.consistency >= EXPERT_CONSISTENCY


def reaction_of(steps: RecordedSteps, action: Ints) -> Reaction:
    """For one player's steps in order, with the action taken at each."""
    rows = np.flatnonzero(action != IDLE)
    rows = rows[:: max(1, math.ceil(len(rows) / _STEPS_JUDGED))]
    chosen, start = action[rows], steps.stretch_starts()[rows]
    if len(np.unique(chosen)) < 2:
        return Reaction(0, 0.0, 1.0)
    seen = [steps.before[np.maximum(rows - lag, start)] for lag in range(LONGEST_LAG + 1)]
    held = 1.0 * (action[rows - 1, None] == np.arange(chosen.max() + 1)) * (rows > start)[:, None]
    alone = np.array([_fit(state, chosen) for state in seen])
    beside_held = np.array([_fit(np.hstack([state, held]), chosen) for state in seen[: alone.argmax() + 1]])
    lag = _lag(alone, beside_held)
    by_chance = chosen.max() * steps.before.shape[1] * math.log(len(rows)) / (2 * len(rows))  # as in the BIC
    evidence = float(beside_held[lag] - _fit(held, chosen) - by_chance)
    if evidence < LEAST_EVIDENCE:
        lag, evidence = 0, 0.0
    predicted = logistic.fit(seen[lag], chosen, _HARDLY_ANY_SHRINKAGE).argmax(axis=1)
    return Reaction(lag, evidence, float((predicted == chosen).mean()))


def _fit(seen: Floats, chosen: Ints) -> float:
    """The mean log-probability of the choices, under the rule that best predicts them."""
    return float(logistic.fit(seen, chosen, _HARDLY_ANY_SHRINKAGE)[np.arange(len(chosen)), chosen].mean())


def _lag(alone: Floats, beside_held: Floats) -> int:
    """From the fit at each shift: of the state alone, and of the state beside the key already held.

    A held key goes on answering one glance, so the best shift for the state alone is too long. The best
    beside the held key can be too short, so the lag must also make most of the gain of the state alone.
    """
    gain = alone - alone[0]
    return int(max(beside_held.argmax(), np.argmax(gain >= MOST_OF_THE_GAIN * gain.max())))


def without_lag(steps: RecordedSteps, lag: Ints) -> RecordedSteps:
    """Each state with the choice made `lag` steps later. Where none was recorded, the choice is IDLE."""
    answer, start = np.minimum(np.arange(len(steps)) + lag, len(steps) - 1), steps.stretch_starts()
    recorded = (answer - np.arange(len(steps)) == lag) & (start[answer] == start)
    same_options = steps.before_set[answer] == steps.before_set
    return replace(steps, choice=np.where(recorded & same_options, steps.choice[answer], IDLE))


def agreed(seen: Floats, action: Ints, weight: Floats) -> Bools:
    """Whether each choice is the one that the players, taken together, mostly make in such a state."""
    usual: Ints = logistic.fit(seen, action, CONSENSUS_SHRINKAGE, weight).argmax(axis=1)
    return np.asarray(usual == action)
