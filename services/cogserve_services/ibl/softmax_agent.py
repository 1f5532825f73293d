"""`ibl_softmax`: IBL's memory and blending without noise, under another choice rule."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import Bools, Floats, Ints, Keys
from cogserve_services.compiled import lean_kernel
from cogserve_services.ibl.agent import IblAgent
from cogserve_services.interfaces import Cohort, Situation, State, Transitions, overwrite, take
from cogserve_services.softmax import sample
from cogserve_specs.agents.ibl import IblSpec
from cogserve_specs.agents.ibl_softmax import IblSoftmaxSpec


class Softmax(NamedTuple):
    """A value for each member."""

    inverse_temperature: Floats
    perseveration: Floats


def read_rule(given: Mapping[str, Floats], reward_unit: float) -> Softmax:
    return Softmax(
        np.nan_to_num(given["inverse_temperature"], nan=2 / (reward_unit or 1)), given["perseveration"]
    )


def without_noise(given: Mapping[str, Floats]) -> dict[str, Floats]:
    """The parameters of the standard agent that has the same memory."""
    return dict.fromkeys(IblSpec.per_member, np.zeros_like(given["decay"])) | dict(given)


@lean_kernel
def prefer(rule: Softmax, member: int, value: float, chosen_last: bool) -> float:
    """An option's log-odds."""
    return float(rule.inverse_temperature[member] * value + rule.perseveration[member] * chosen_last)


class IblSoftmaxAgent(IblAgent):
    def __init__(self, spec: IblSoftmaxSpec, cohort: Cohort) -> None:
        super().__init__(IblSpec(), replace(cohort, parameters=without_noise(cohort.parameters)))
        self.rule = read_rule(cohort.parameters, cohort.task.reward_unit)
        self.last_label = np.zeros(cohort.size, np.uint64)

    def choose(self, members: Ints, situation: Situation) -> Ints:
        preferences = self._preferences(members, situation, self.values(members, situation))
        choices = np.empty(len(members), np.int64)
        _sample_each(
            preferences, self.options.count[situation.option_set], self.clocks.streams, members, choices
        )
        return choices

    def evaluate(self, members: Ints, situation: Situation, streams: Keys) -> Ints:
        preferences = self._preferences(members, situation, self.values(members, situation, streams))
        return self._best(preferences, situation, streams, np.arange(len(members)))

    def learn(self, members: Ints, transitions: Transitions) -> None:
        super().learn(members, transitions)
        self.last_label[members] = self.options.label_key[transitions.option]

    def forget(self, member: int, keep_priors: bool) -> None:
        super().forget(member, keep_priors)
        self.last_label[member] = 0

    def state(self) -> State:
        return super().state() | {"last_label": self.last_label}

    def restore(self, saved: State) -> None:
        overwrite({"last_label": self.last_label}, take(saved, "last_label"))
        super().restore(saved)

    def _preferences(self, members: Ints, situation: Situation, values: Floats) -> Floats:
        rows = self.options.first[situation.option_set, None] + np.arange(values.shape[1])
        chosen_last = self.options.label_key.take(rows, mode="clip") == self.last_label[members, None]
        _prefer_each(self.rule, members, values, chosen_last)
        return values


@lean_kernel
def _prefer_each(rule: Softmax, members: Ints, values: Floats, chosen_last: Bools) -> None:
    for row in range(len(members)):
        for position in range(values.shape[1]):
            values[row, position] = prefer(
                rule, members[row], values[row, position], chosen_last[row, position]
            )


@lean_kernel
def _sample_each(preferences: Floats, sizes: Ints, streams: Keys, members: Ints, choices: Ints) -> None:
    for row in range(len(members)):
        choices[row] = sample(preferences[row, : sizes[row]], streams, members[row])
