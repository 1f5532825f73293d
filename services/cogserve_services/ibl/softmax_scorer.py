"""The exact likelihood of `ibl_softmax`."""

import math
from collections.abc import Mapping

import numpy as np

from cogserve_api.arrays import Floats, Ints, Keys
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_services.compiled import lean_kernel
from cogserve_services.ibl.equations import Parameters, Retrievals, Similarities, blend, retrieve
from cogserve_services.ibl.memory import Memory, matching
from cogserve_services.ibl.replay import cohorts, store_defaults, store_trial
from cogserve_services.ibl.softmax_agent import Softmax, prefer, read_rule, without_noise
from cogserve_services.scoring import Histories, Scorer, Scores
from cogserve_services.softmax import log_probability
from cogserve_specs.agents.ibl import IblSpec
from cogserve_specs.agents.ibl_softmax import IblSoftmaxSpec

_EXACT_MATCHING = Similarities(np.zeros(0, np.int64), *np.zeros((3, 0)))


class SoftmaxScorer(Scorer[IblSoftmaxSpec]):
    def __init__(
        self, spec: IblSoftmaxSpec, task: TaskInfo, histories: Histories, key: int, draws: int
    ) -> None:
        self.task, self.histories = task, histories

    def score(self, history: Ints, parameters: Mapping[str, Floats], scores: Scores) -> None:
        rule, actions = read_rule(parameters, self.task.reward_unit), len(self.task.actions)
        for rows, memory, model in cohorts(IblSpec(), self.histories, history, without_noise(parameters), 0):
            _replay(
                (memory, model, _EXACT_MATCHING, Softmax._make(each[rows] for each in rule)),
                self.histories,
                history[rows],
                scores._replace(first=scores.first[rows]),
                Retrievals(*np.empty((len(Retrievals._fields), memory.key.shape[1]))),
                (
                    np.zeros(actions + 1, np.int64),
                    np.empty(actions),
                    np.empty(actions),
                    np.zeros(1, np.uint64),
                ),
            )


@lean_kernel
def _replay(
    model: tuple[Memory, Parameters, Similarities, Softmax],
    trials: Histories,
    history: Ints,
    scores: Scores,
    retrieved: Retrievals,
    workspace: tuple[Ints, Floats, Floats, Keys],
) -> None:
    (memory, parameters, exact, rule), (edges, temperature, values, stream) = model, workspace
    for member in range(len(history)):
        store_defaults(memory, parameters, member, len(values))
        temperature[:] = parameters.temperature[member]
        start, chosen = trials.start[history[member]], -1
        for trial in range(start, trials.start[history[member] + 1]):
            now = trial - start + 1
            for action in range(len(values)):
                found, place = matching(memory, member, np.uint64(action)), edges[action]
                edges[action + 1] = retrieve(
                    memory,
                    parameters,
                    exact,
                    member,
                    found,
                    values[:0],
                    now,
                    0.0,
                    stream,
                    0,
                    retrieved,
                    place,
                )
            blend(retrieved, edges, temperature, values)
            for action in range(len(values)):
                preference = prefer(rule, member, values[action], action == chosen)
                values[action] = preference if trials.open[trial, action] else -math.inf
            chosen = trials.action[trial]
            scores.values[scores.first[member] + scores.step * (now - 1)] += log_probability(values, chosen)
            store_trial(memory, member, trials, trial, now)
