"""Every state that play can reach, with its weighings and where they lead."""

import threading
from functools import lru_cache

import numpy as np

from cogserve_api.arrays import Floats, Ints
from cogserve_api.options import OptionTable
from cogserve_api.v1.play_pb2 import Feature, TaskInfo
from cogserve_services.environment.balls import rules

OBSERVATION = [Feature(name=label, high=1) for label in rules.LABELS]
ATTRIBUTES = [
    Feature(name=f"{container}_{label}", high=1)
    for container in ("bank", "left", "right")
    for label in rules.LABELS
]
ANSWERED = 0
"""The option set of an episode that is over."""


class Graph:
    """State 0 is the start. The weighings of state `s` are the rows `first[s]` to `first[s + 1]`.

    A state has none if it is solved, or if only the last weighing can lead to it.
    """

    def __init__(self, balls: int, weighings: int, redundant: bool) -> None:
        states, depths = [np.array([balls, 0, 0, 0, 0, 0], np.int8)], [0]
        numbers = {states[0].tobytes(): 0}
        loads, successors = [], []
        for state, depth in zip(states, depths, strict=True):  # both grow: a breadth-first search
            own = np.zeros((0, 2, len(state)), np.int8)
            if depth < weighings and rules.hypotheses(state) > 1:
                own = rules.weighings(state, redundant)
            after = rules.relabel(state, own).reshape(-1, len(state))
            distinct, which = np.unique(after.view(f"V{len(state)}"), return_inverse=True)
            for key in distinct.tolist():
                if key not in numbers and rules.hypotheses(np.frombuffer(key, np.int8)):
                    numbers[key] = len(states)
                    states.append(np.frombuffer(key, np.int8))
                    depths.append(depth + 1)
            loads.append(own)
            successors.append(np.array([numbers.get(key, -1) for key in distinct.tolist()], np.int32)[which])

        self.weighings = weighings
        self.states = np.array(states)
        self.observations = self.states / balls
        self.hypotheses = rules.hypotheses(self.states)
        self.first = np.cumsum([0, *map(len, loads)])
        self.loads = np.concatenate(loads)
        self.successors = np.concatenate(successors).reshape(-1, 3)  # by the scale's answer; -1 if impossible

        self.options = OptionTable(TaskInfo(attributes=ATTRIBUTES))
        self.options.add(["answer"], np.zeros((1, len(ATTRIBUTES))))
        self._sets = np.where(np.diff(self.first) > 0, -1, ANSWERED)
        self._listing = threading.Lock()

    def option_sets(self, states: Ints) -> Ints:
        """Sets are written out on first use, because naming every weighing of 39 balls takes 200 MB."""
        if np.count_nonzero(self._sets[states] < 0):
            with self._listing:
                for state in np.unique(states[self._sets[states] < 0]):
                    labels = [rules.describe(load) for load in self._loads_of(state).tolist()]
                    self._sets[state] = self.options.add(labels, self.attributes(state))
        return self._sets[states]

    def attributes(self, state: int) -> Floats:
        return rules.coding(self.states[state], self._loads_of(state))

    def _loads_of(self, state: int) -> rules.Counts:
        return self.loads[self.first[state] : self.first[state + 1]]


graph_of = lru_cache(maxsize=4)(Graph)
