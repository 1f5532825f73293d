"""Uniform choice among the open options."""

import numpy as np

from cogserve_api.arrays import Ints, Keys
from cogserve_services.interfaces import Cohort, Learner, Situation, State, Transitions
from cogserve_services.streams import open_streams, uniforms
from cogserve_specs.agents.random import RandomSpec


class RandomAgent(Learner[RandomSpec]):
    def __init__(self, spec: RandomSpec, cohort: Cohort) -> None:
        self.options = cohort.options
        self.streams = open_streams(cohort.keys, "choice")

    def choose(self, members: Ints, situation: Situation) -> Ints:
        return self._pick(situation, self.streams, members)

    def learn(self, members: Ints, transitions: Transitions) -> None:
        pass

    def evaluate(self, members: Ints, situation: Situation, streams: Keys) -> Ints:
        return self._pick(situation, streams, np.arange(len(members)))

    def state(self) -> State:
        return {"streams": self.streams}

    def _pick(self, situation: Situation, streams: Keys, rows: Ints) -> Ints:
        return (uniforms(streams, rows, 1)[:, 0] * self.options.count[situation.option_set]).astype(np.int64)
