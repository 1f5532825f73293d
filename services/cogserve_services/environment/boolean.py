"""A truth table, asked one answer at a time."""

import numpy as np

from cogserve_api.arrays import TERMINATED, Floats, Ints, Keys
from cogserve_api.errors import require
from cogserve_api.options import OptionTable
from cogserve_api.v1.play_pb2 import Feature, TaskInfo
from cogserve_services.interfaces import Outcome, Situation, State, Task
from cogserve_services.streams import open_streams, uniforms
from cogserve_specs.tasks.boolean import ASKED, BooleanSpec


class Boolean(Task[BooleanSpec]):
    def __init__(self, spec: BooleanSpec, keys: Keys) -> None:
        table = spec.truth_table()
        targets = np.array(table.targets)
        row, output = np.nonzero(targets >= 0)  # a case is one answer in the table
        self.answers, self.observations = targets[row, output], np.array(table.patterns, np.float64)[row]
        features = [Feature(name=name, high=1) for name in table.inputs]
        if len(table.outputs) > 1:
            features.append(Feature(name=ASKED, high=len(table.outputs) - 1))
            self.observations = np.column_stack([self.observations, output])
        self.info = TaskInfo(
            observation=features,
            actions=["0", "1"],
            measures=["accuracy"],
            cases=len(row),
            max_steps=1,
            reward_low=-1,
            reward_high=1,
        )
        self.options = OptionTable(self.info)
        self.options.add(self.info.actions)  # the only set, so a row is also an answer
        self.streams = open_streams(keys, "order")
        self.order = np.zeros((len(keys), len(row)), np.int16)
        self.dealt, self.case = np.zeros(len(keys), np.int64), np.zeros(len(keys), np.int64)
        self.correct = np.zeros(len(keys), np.bool_)

    def reset(self, members: Ints, cases: Ints | None) -> None:
        if cases is None:
            place = self.dealt[members] % self.info.cases
            new_epoch = members[place == 0]
            self.order[new_epoch] = np.argsort(uniforms(self.streams, new_epoch, self.info.cases))
            self.dealt[members] = place + 1
            cases = self.order[members, place].astype(np.int64)
        self.case[members] = cases

    def observe(self, members: Ints) -> Situation:
        return Situation(self.observations[self.case[members]], np.zeros(len(members), np.int64))

    def step(self, members: Ints, option: Ints) -> Outcome:
        self.correct[members] = option == self.answers[self.case[members]]
        return Outcome(2.0 * self.correct[members] - 1, np.full(len(members), TERMINATED, np.uint8))

    def measure(self, members: Ints) -> Floats:
        return self.correct[members, None].astype(np.float64)

    def state(self) -> State:
        return {name: getattr(self, name) for name in ("streams", "order", "dealt", "case", "correct")}

    def restore(self, saved: State) -> None:
        super().restore(saved)
        for cases in (self.order, self.case):
            require(0 <= cases.min() <= cases.max() < self.info.cases, "snapshot: it names unknown cases")
