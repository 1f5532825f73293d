"""The baseline models as agents that play."""

import numpy as np

from cogserve_api.arrays import AnyArray, Floats, Ints, Keys
from cogserve_api.errors import require
from cogserve_services.baselines.equations import NO, NOT_YET, TRACKED, prefer, records, update
from cogserve_services.compiled import kernel
from cogserve_services.interfaces import Cohort, Learner, Situation, State, Transitions
from cogserve_services.softmax import sample
from cogserve_services.streams import best, open_streams
from cogserve_specs.agents.baselines import BaselineSpec


class Baseline(Learner[BaselineSpec]):
    fixed_actions = True

    def __init__(self, spec: BaselineSpec, cohort: Cohort) -> None:
        require(cohort.task.actions, f"task.actions: {spec.kind} needs one fixed list of options")
        self.options = cohort.options
        self.parameters = records(spec, cohort.task, cohort.parameters, cohort.size)
        unsure = (self.parameters["can_lose"] == NOT_YET).any()
        self.found_out = {"can_lose": self.parameters["can_lose"]} if unsure else {}
        self.minds = np.zeros((cohort.size, len(TRACKED), len(cohort.task.actions)))
        self.streams = open_streams(cohort.keys, "choice")

    def choose(self, members: Ints, situation: Situation) -> Ints:
        return _choose(self.minds, self.parameters, members, self._open(situation), self.streams, False)

    def evaluate(self, members: Ints, situation: Situation, streams: Keys) -> Ints:
        return _choose(self.minds, self.parameters, members, self._open(situation), streams, True)

    def learn(self, members: Ints, transitions: Transitions) -> None:
        actions = self.options.action[transitions.option]
        _learn(self.minds, self.parameters, members, actions, transitions.reward)

    def watch(self, members: Ints, demonstration: Transitions) -> None:
        actions = self.options.action[demonstration.option]
        for member in members:
            _learn(self.minds, self.parameters, np.full(len(actions), member), actions, demonstration.reward)

    def state(self) -> State:
        return {"minds": self.minds, "streams": self.streams, **self.found_out}

    def restore(self, saved: State) -> None:
        as_in_first_release = {name: np.full_like(values, NO) for name, values in self.found_out.items()}
        super().restore(as_in_first_release | saved)
        require(np.isfinite(self.minds).all(), "snapshot: the array minds must be finite")

    def _open(self, situation: Situation) -> tuple[Ints, Ints, Ints]:
        sets = situation.option_set
        return self.options.first[sets], self.options.count[sets], self.options.action


@kernel
def _choose(
    minds: Floats,
    parameters: AnyArray,
    members: Ints,
    sets: tuple[Ints, Ints, Ints],
    streams: Keys,
    greedy: bool,
) -> Ints:
    first, count, action = sets
    choices = np.empty(len(members), np.int64)
    room = np.empty(count.max() if len(count) else 0)
    for row, member in enumerate(members):
        preferences = room[: count[row]]
        for position in range(count[row]):
            preferences[position] = prefer(minds[member], parameters[member], action[first[row] + position])
        choices[row] = best(preferences, streams, row) if greedy else sample(preferences, streams, member)
    return choices


@kernel
def _learn(minds: Floats, parameters: AnyArray, members: Ints, actions: Ints, rewards: Floats) -> None:
    for row, member in enumerate(members):
        update(minds[member], parameters[member], actions[row], rewards[row])
