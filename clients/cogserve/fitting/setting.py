"""What models are told about the task that people played."""

from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import Floats
from cogserve_api.v1.play_pb2 import TaskInfo

IOWA_UNIT = 100


class Setting(NamedTuple):
    task: TaskInfo
    payoff_size: float  # scales the ranges of parameters that are in the payoffs' units


def setting_of(kind: str, labels: list[str], rewards: Floats, forgone: bool) -> Setting:
    task = TaskInfo(actions=labels, reward_low=rewards.min(), reward_high=rewards.max(), forgone=forgone)
    if kind == "iowa":  # it can lose money, even if these people happened not to
        task.reward_unit, task.reward_low = IOWA_UNIT, min(task.reward_low, -IOWA_UNIT)
        return Setting(task, IOWA_UNIT)
    paid = np.abs(rewards[rewards != 0])
    return Setting(task, 10 ** round(np.log10(np.median(paid))) if len(paid) else 1)
