import numpy as np

from cogserve_api.arrays import TERMINATED, Floats, Ints, Keys
from cogserve_api.options import OptionTable
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_example.specs import ReversalSpec, RunningMeanSpec
from cogserve_services.interfaces import Cohort, Learner, Outcome, Situation, State, Task, Transitions
from cogserve_services.streams import below, best, open_streams, uniform, uniforms


class Reversal(Task[ReversalSpec]):
    def __init__(self, spec: ReversalSpec, keys: Keys) -> None:
        self.info = TaskInfo(actions=["left", "right"], max_steps=spec.trials, reward_low=0, reward_high=1)
        self.options = OptionTable(self.info)
        self.options.add(["left", "right"])
        self.streams = open_streams(keys, "payoffs")
        self.trial = np.zeros(len(keys), np.int64)

    def reset(self, members: Ints, cases: Ints | None) -> None:
        self.trial[members] = 0

    def observe(self, members: Ints) -> Situation:
        return Situation(np.empty((len(members), 0)), np.zeros(len(members), np.int64))

    def step(self, members: Ints, option: Ints) -> Outcome:
        better = self.trial[members] >= self.info.max_steps // 2
        paid = uniforms(self.streams, members, 1)[:, 0] < np.where(option == better, 0.8, 0.2)
        self.trial[members] += 1
        return Outcome(paid * 1.0, (self.trial[members] >= self.info.max_steps) * np.uint8(TERMINATED))

    def state(self) -> State:
        return {"streams": self.streams, "trial": self.trial}


class RunningMean(Learner[RunningMeanSpec]):
    fixed_actions = True

    def __init__(self, spec: RunningMeanSpec, cohort: Cohort) -> None:
        self.options, self.exploration = cohort.options, cohort.parameters["exploration"]
        self.streams = open_streams(cohort.keys, "choice")
        self.mean, self.count = np.zeros((2, cohort.size, len(cohort.task.actions)))

    def choose(self, members: Ints, situation: Situation) -> Ints:
        choices = []
        for member, values in zip(members, self._values(members, situation), strict=True):
            explores = uniform(self.streams, member) < self.exploration[member]
            choices.append(
                below(self.streams, member, len(values)) if explores else best(values, self.streams, member)
            )
        return np.array(choices)

    def evaluate(self, members: Ints, situation: Situation, streams: Keys) -> Ints:
        return np.array(
            [best(values, streams, row) for row, values in enumerate(self._values(members, situation))]
        )

    def learn(self, members: Ints, transitions: Transitions) -> None:
        chosen = members, self.options.action[transitions.option]
        self.count[chosen] += 1
        self.mean[chosen] += (transitions.reward - self.mean[chosen]) / self.count[chosen]

    def state(self) -> State:
        return {"streams": self.streams, "mean": self.mean, "count": self.count}

    def _values(self, members: Ints, situation: Situation) -> list[Floats]:
        open_actions = (self.options.action[self.options.rows(number)] for number in situation.option_set)
        return [self.mean[member, actions] for member, actions in zip(members, open_actions, strict=True)]
