"""What models are told about the task that each person played. None of it comes from another's rows."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cogserve.data.choice_data import ChoiceData
from cogserve.data.task_reader import TaskReader, reader_of
from cogserve_api.arrays import Floats
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_specs.agents.fittable import Range
from cogserve_specs.fit import Candidate, Fit


class Setting(NamedTuple):
    task: TaskInfo
    payoff_size: float  # scales the ranges of parameters that are in the payoffs' units


class Group(NamedTuple):
    """People whom a model meets on the same terms, so that one cohort can serve them."""

    model: Candidate  # with all that it takes from the task fixed
    payoff_size: float
    data: ChoiceData

    def ranges(self) -> dict[str, Range]:
        return self.model.ranges(self.payoff_size)


def setting_of(kind: str, labels: list[str], rewards: Floats, forgone: bool) -> Setting:
    setting = _shown_by(reader_of(kind), rewards)
    setting.task.MergeFrom(TaskInfo(actions=labels, forgone=forgone))
    return setting


def groups_of(model: Candidate, data: ChoiceData, spec: Fit) -> list[Group]:
    """People who share estimates, or a population, must read payoffs alike."""
    is_shared = spec.pooled or spec.hierarchical or spec.new_people
    return [together(model, data)] if is_shared else list(_apart(model, data))


def together(model: Candidate, data: ChoiceData, setting: Setting | None = None) -> Group:
    """Everybody as one group: on a task that is known, or else as all their payoffs show it."""
    setting = setting or shown_together(data)
    return Group(settled(model, setting), setting.payoff_size, data)


def shown_together(data: ChoiceData) -> Setting:
    return _shown_by(reader_of(data.task), data.trials.reward.to_numpy(), _units(data).max())


def _apart(model: Candidate, data: ChoiceData) -> Iterator[Group]:
    """Each person on the terms of their own rows."""
    scales, from_task, reader = model.ranges(10) != model.ranges(1), _from_task(model), reader_of(data.task)
    for own in data.by_design():
        terms = []
        each_persons = np.split(own.trials.reward.to_numpy(), own.person_starts()[1:-1])
        for rewards, unit in zip(each_persons, _units(own).tolist(), strict=True):
            setting = _shown_by(reader, rewards, unit)
            terms.append((setting.payoff_size if scales else 1, *from_task(setting).items()))
        group_of, distinct = pd.factorize(pd.Series(terms))
        group_of = group_of[own.person_numbers()]
        for number, (payoff_size, *settings) in enumerate(distinct):
            yield Group(_with_fixed(model, dict(settings)), payoff_size, own.rows(group_of == number))


def settled(model: Candidate, setting: Setting) -> Candidate:
    return _with_fixed(model, _from_task(model)(setting))


def settings_from_task(model: Candidate) -> list[str]:
    """The fields that say how the model reads payoffs. Estimates mean the same only with the same values."""
    return [name for name in model.agent().settings_from(0, 0, 0) if name not in model.ranges()]


def values_from_task(model: Candidate) -> dict[str, Any]:
    """What those fields came to."""
    return model.agent().model_dump(include=set(settings_from_task(model)))


def _shown_by(reader: type[TaskReader], rewards: Floats, unit: float = 0) -> Setting:
    known, unit = rewards[~np.isnan(rewards)], unit or reader.payoff_unit
    low, high = (known.min(), known.max()) if len(known) else (0, 0)
    paid = np.abs(known[known != 0])
    size = unit or (10 ** round(np.log10(np.median(paid))) if len(paid) else 1)
    low = min(low, -size) if reader.can_lose else low
    return Setting(TaskInfo(reward_low=low, reward_high=high, reward_unit=unit), size)


def _units(data: ChoiceData) -> Floats:
    """For each participant, a unit in place of the task's own, or 0."""
    return np.broadcast_to(data.trials.get("payoff_unit", 0), len(data.trials))[data.person_starts()[:-1]]


def _from_task(model: Candidate) -> Callable[[Setting], dict[str, float | bool]]:
    agent = model.agent()
    unset = [name for name in settings_from_task(model) if getattr(agent, name) is None]

    def settings(setting: Setting) -> dict[str, float | bool]:
        found = agent.settings_from(
            setting.task.reward_low, setting.task.reward_high, setting.task.reward_unit
        )
        return {name: found[name] for name in unset}

    return settings


def _with_fixed(model: Candidate, settings: dict[str, float | bool]) -> Candidate:
    return model.model_copy(update={"fixed": {**model.fixed, **settings}})
