"""Each member's parameters, with those that the spec leaves open worked out from the task."""

from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import Floats
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_services.interfaces import Cohort
from cogserve_specs.agents.sarsa_cc import SarsaCcSpec

LONGEST_HORIZON = 20
"""The default discount looks about so many steps ahead, or as far as an episode lasts."""

TEMPERATURE_SHARE = 0.05
"""The default temperature, as a share of the range of one step's reward."""


class Parameters(NamedTuple):
    learning_rate: Floats
    discount: Floats
    working_memory: Floats
    temperature: Floats
    middle: Floats  # the value that an output of 0 stands for
    span: Floats


def states_rewards(task: TaskInfo) -> bool:
    return (
        task.HasField("reward_low") and task.HasField("reward_high") and task.reward_low <= task.reward_high
    )


def default_batch_episodes(task: TaskInfo) -> int | None:
    """An epoch, or one session of independent trials. Other tasks' batches end by their steps alone."""
    return task.cases or (1 if task.max_steps > 1 and not task.sequential else None)


def parameters_of(spec: SarsaCcSpec, cohort: Cohort, largest_reward: Floats) -> Parameters:
    """Where the task does not state its rewards, they are taken to be within twice the largest so far."""
    task, given = cohort.task, cohort.parameters
    high = np.where(largest_reward > 0, 2 * largest_reward, 1.0)
    low = -high
    if states_rewards(task):
        margin = task.reward_low == task.reward_high and (abs(task.reward_low) or 1)
        low, high = np.full_like(low, task.reward_low - margin), np.full_like(high, task.reward_high + margin)
    temperature = np.where(
        np.isnan(given["temperature"]), TEMPERATURE_SHARE * (high - low), given["temperature"]
    )

    steps = task.max_steps or 1000
    discount = np.nan_to_num(given["discount"], nan=1 - 1 / min(steps, LONGEST_HORIZON))
    if task.sequential:
        # A task with cases sets problems, and pays for the answer alone.
        horizon = 1 if task.cases else 1 / np.maximum(1 - discount, 1 / steps)
        low, high = np.minimum(low, 0) * horizon, np.maximum(high, 0) * horizon
    if spec.value_range:
        low, high = np.full_like(low, spec.value_range[0]), np.full_like(high, spec.value_range[1])
    return Parameters(
        given["learning_rate"], discount, given["working_memory"], temperature, (low + high) / 2, high - low
    )
