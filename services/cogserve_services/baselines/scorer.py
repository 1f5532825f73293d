"""The baseline models replaying recorded choices."""

from collections.abc import Mapping

import numpy as np

from cogserve_api.arrays import AnyArray, Floats, Ints
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_services.baselines.equations import TRACKED, prefer, records, update
from cogserve_services.compiled import lean_kernel
from cogserve_services.scoring import Histories, Scorer, Scores
from cogserve_services.softmax import log_probability
from cogserve_specs.agents.baselines import BaselineSpec


class BaselineScorer(Scorer[BaselineSpec]):
    def __init__(
        self, spec: BaselineSpec, task: TaskInfo, histories: Histories, key: int, draws: int
    ) -> None:
        self.spec, self.task, self.histories = spec, task, histories

    def score(self, history: Ints, parameters: Mapping[str, Floats], scores: Scores) -> None:
        mind = np.empty((len(TRACKED), len(self.task.actions)))
        table = records(self.spec, self.task, parameters, len(history))
        _replay(self.histories, history, table, scores, mind, np.empty(len(self.task.actions)))


@lean_kernel
def _replay(
    trials: Histories, history: Ints, parameters: AnyArray, scores: Scores, mind: Floats, preferences: Floats
) -> None:
    for row in range(len(history)):
        p, start = parameters[row], trials.start[history[row]]
        mind[:] = 0
        for trial in range(start, trials.start[history[row] + 1]):
            for action in range(len(preferences)):
                preferences[action] = prefer(mind, p, action) if trials.open[trial, action] else -np.inf
            place = scores.first[row] + scores.step * (trial - start)
            scores.values[place] += log_probability(preferences, trials.action[trial])
            update(mind, p, trials.action[trial], trials.reward[trial])
