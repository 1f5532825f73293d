"""Phases that change the task. Agents are told of one task that covers them all."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from cogserve.playing.loop import Player
from cogserve.transport.cohorts import Agents
from cogserve_api.play import Feedback, Reply, View
from cogserve_api.v1.play_pb2 import Feature, TaskInfo
from cogserve_specs.base import InputError


def covering(tasks: Sequence[TaskInfo]) -> TaskInfo:
    first, *others = tasks
    if not others:
        return first
    for other in others:
        if _form(other) != _form(first):
            raise InputError(
                f"phases: agents keep one form throughout, but one phase's task has {_form(first)}, "
                f"and another's has {_form(other)}"
            )
    whole = TaskInfo()
    whole.CopyFrom(first)
    for name in ("actions", "outcomes", "measures"):
        getattr(whole, name)[:] = dict.fromkeys(chain(*(getattr(task, name) for task in tasks)))
    for name in ("cases", "max_steps", "reward_high", "bonus", "forgone", "withheld"):
        setattr(whole, name, max(getattr(task, name) for task in tasks))
    whole.reward_low = min(task.reward_low for task in tasks)
    if not all(task.HasField("reward_low") for task in tasks):
        whole.ClearField("reward_low")
        whole.ClearField("reward_high")
    for other in others:
        for feature, theirs in zip(_features(whole), _features(other), strict=True):
            feature.low, feature.high = min(feature.low, theirs.low), max(feature.high, theirs.high)
            feature.labels[:] = dict.fromkeys([*feature.labels, *theirs.labels])
    return whole


def player_on(task: TaskInfo, agents: Agents) -> Player:
    """Forgone payoffs come in the order of the task's own actions, which may not be the agents'."""
    if not task.forgone or task.actions == agents.task.actions:
        return agents.step
    columns = [agents.task.actions[:].index(label) for label in task.actions]

    def play(feedback: Feedback | None, view: View) -> Reply:
        if feedback:
            forgone = np.full((len(feedback.members), len(agents.task.actions)), np.nan)
            forgone[:, columns] = feedback.forgone
            feedback = feedback._replace(forgone=forgone)
        return agents.step(feedback, view)

    return play


def _features(task: TaskInfo) -> list[Feature]:
    return [*task.observation, *task.attributes]


def _form(task: TaskInfo) -> str:
    """In words, all that must be alike."""
    observed = ", ".join(each.name + (" as words" if each.text else "") for each in task.observation)
    described = ", ".join(each.name for each in task.attributes)
    options = (
        f"options described by {described}" if described else "listed options" if task.actions else "options"
    )
    steps = "steps that lead on" if task.sequential else "separate trials"
    return f"{steps}, {options} and {observed or 'nothing'} to observe"
