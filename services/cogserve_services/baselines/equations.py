"""The six baseline models. Simulation and scoring both run on `update` and `prefer`.

An agent's `mind` has a row for each thing that it tracks and a column for each action. `p` is its record
of parameters.
"""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from cogserve_api.arrays import AnyArray, Floats
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_services.compiled import kernel, lean_kernel
from cogserve_specs.agents import baselines as specs

Record: TypeAlias = Any

_SPECS = (
    specs.WslsSpec,
    specs.QLearningSpec,
    specs.PvlDeltaSpec,
    specs.PvlDecaySpec,
    specs.VppSpec,
    specs.OrlSpec,
)
WSLS, Q_LEARNING, PVL_DELTA, PVL_DECAY, VPP, ORL = range(len(_SPECS))
VALUE, FREQUENCY, PERSEVERATION = TRACKED = range(3)

NO, YES, NOT_YET = range(3)
"""Whether an agent can lose. Where nobody knows the task's range, it can once it has."""

_NUMBERS = sorted({name for spec in _SPECS for name in spec.per_member} | {"unit", "aspiration", "can_lose"})
_RECORD = np.dtype([("model", np.int64), *((name, np.float64) for name in _NUMBERS)])
_NEVER = 1e-300  # a chance whose logarithm is finite, so that a lone open option can still be chosen


def records(
    spec: specs.BaselineSpec, task: TaskInfo, parameters: Mapping[str, Floats], size: int
) -> AnyArray:
    table = np.zeros(size, _RECORD)
    table["model"] = _SPECS.index(type(spec))
    usual = spec.settings_from(task.reward_low, task.reward_high, task.reward_unit)
    table["unit"] = spec.payoff_unit or usual["payoff_unit"]
    table["aspiration"] = spec.aspiration
    table["can_lose"] = usual["can_lose"] if spec.can_lose is None else spec.can_lose
    if spec.can_lose is None and not usual["can_lose"] and not task.HasField("reward_low"):
        table["can_lose"] = NOT_YET
    for name in spec.per_member:
        table[name] = parameters[name]
    _derive(table)
    return table


@kernel
def _derive(table: AnyArray) -> None:
    for p in table:
        if p.model in (PVL_DELTA, PVL_DECAY, VPP):
            p.inverse_temperature = 3**p.consistency - 1
        elif p.model == ORL:
            p.perseveration_retention = 3**-p.perseveration_decay


@lean_kernel
def update(mind: Floats, p: Record, action: int, reward: float) -> None:
    x = (reward - p.aspiration) / p.unit
    if x < 0 and p.can_lose == NOT_YET:
        p.can_lose = YES
    gain = x > 0 or (x == 0 and p.can_lose == YES)
    if p.model == WSLS:
        _stay_or_shift(mind, action, p.win_stay if gain else 1 - p.lose_shift)
    elif p.model == Q_LEARNING:
        _move(mind, VALUE, action, x, p.learning_rate)
    elif p.model == PVL_DELTA:
        _move(mind, VALUE, action, _utility(p, x), p.learning_rate)
    elif p.model == PVL_DECAY:
        _fade(mind, VALUE, p.retention)
        mind[VALUE, action] += _utility(p, x)
    elif p.model == VPP:
        _move(mind, VALUE, action, _utility(p, x), p.learning_rate)
        _fade(mind, PERSEVERATION, p.perseveration_retention)
        mind[PERSEVERATION, action] += p.gain_impact if gain else p.loss_impact
    else:
        rate, opposite_rate = (p.gain_rate, p.loss_rate) if gain else (p.loss_rate, p.gain_rate)
        _move(mind, VALUE, action, x, rate)
        _count_frequency(mind, action, np.sign(x), rate, opposite_rate)
        mind[PERSEVERATION, action] = 1
        _fade(mind, PERSEVERATION, p.perseveration_retention)


@lean_kernel
def prefer(mind: Floats, p: Record, action: int) -> float:
    """The action's log-odds: choice is a softmax over these."""
    value = mind[VALUE, action]
    frequency = mind[FREQUENCY, action]
    perseveration = mind[PERSEVERATION, action]
    if p.model == WSLS:
        return float(value)
    if p.model == VPP:
        return float(p.inverse_temperature * (p.value_weight * value + (1 - p.value_weight) * perseveration))
    if p.model == ORL:
        return float(value + p.frequency_weight * frequency + p.perseveration_weight * perseveration)
    return float(p.inverse_temperature * value)


@lean_kernel
def _utility(p: Record, x: float) -> float:
    if x == 0:
        return 0.0
    size: float = abs(x) ** p.outcome_sensitivity
    return size if x > 0 else -p.loss_aversion * size


@lean_kernel
def _move(mind: Floats, row: int, action: int, target: float, rate: float) -> None:
    """The delta rule."""
    mind[row, action] += rate * (target - mind[row, action])


@lean_kernel
def _fade(mind: Floats, row: int, retention: float) -> None:
    for action in range(mind.shape[1]):
        mind[row, action] *= retention


@lean_kernel
def _stay_or_shift(mind: Floats, chosen: int, stay: float) -> None:
    shift = math.log(max((1 - stay) / max(mind.shape[1] - 1, 1), _NEVER))
    for action in range(mind.shape[1]):
        mind[VALUE, action] = shift
    mind[VALUE, chosen] = math.log(max(stay, _NEVER))


@lean_kernel
def _count_frequency(mind: Floats, chosen: int, sign: float, rate: float, opposite_rate: float) -> None:
    """The unchosen options share the opposite of what happened, and learn it at the opposite rate."""
    for action in range(mind.shape[1]):
        if action == chosen:
            _move(mind, FREQUENCY, action, sign, rate)
        else:
            _move(mind, FREQUENCY, action, -sign / (mind.shape[1] - 1), opposite_rate)
