"""Any `Model` replaying recorded choices."""

from collections.abc import Mapping

import numpy as np

from cogserve_api.arrays import MESSAGE_BYTES, Floats, Ints
from cogserve_api.errors import ResourceExhausted
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_services.engine.loops import Traces, Trials
from cogserve_services.engine.people import People
from cogserve_services.engine.running import engine_for
from cogserve_services.engine.tally import new_tally
from cogserve_services.scoring import Histories, Regressors, Scorer, Scores, by_option
from cogserve_specs.model_spec import ModelSpec

_NO_TRACES = Traces(0, *np.zeros((3, 0, 0)))


class ModelScorer(Scorer[ModelSpec]):
    def __init__(self, spec: ModelSpec, task: TaskInfo, histories: Histories, key: int, draws: int) -> None:
        self.spec, self.task, self.engine = spec, task, engine_for(type(spec))
        self.spans = np.column_stack([histories.start[:-1], histories.start[1:]])
        options, every_trial = len(task.actions), np.arange(len(histories.action))
        if histories.open.all():  # one list serves every trial
            first, count, actions = (
                np.zeros_like(every_trial),
                np.full_like(every_trial, options),
                np.arange(options),
            )
            self.positions = histories.action
        else:
            count, actions = histories.open.sum(axis=1), np.nonzero(histories.open)[1].copy()
            first = count.cumsum() - count
            self.positions = np.flatnonzero(actions == histories.action.repeat(count)) - first
        forgone = histories.forgone if task.forgone else np.full((1, options), np.nan)
        self.trials = Trials(first, first + count, actions, histories.action, histories.reward, forgone)

    def score(self, history: Ints, parameters: Mapping[str, Floats], scores: Scores) -> None:
        self._replay(self._people(history, parameters), history, scores, _NO_TRACES)

    def trace(
        self, history: Ints, parameters: Mapping[str, Floats], scores: Scores, wanted: range
    ) -> Regressors:
        people, layout = self._people(history, parameters), self.engine.layout
        if 8 * len(wanted) * people.tracked.size > 4 * MESSAGE_BYTES:
            raise ResourceExhausted("count: the trials are too many for one call")
        before, after = np.empty((2, len(wanted), people.tracked.size))
        log_odds = np.full((len(wanted), people.sizes.option), -np.inf)
        self._replay(people, history, scores, Traces(wanted.start, log_odds, before, after))
        odds = np.exp(log_odds)
        found = by_option("probability", odds / odds.sum(axis=1, keepdims=True), self.task.actions)
        for name, labels in layout.shown(self.task.actions).items():
            # What options are worth explains the choice. A single number, such as an error, follows from it.
            found += by_option(name, layout.views(before if labels else after, people.sizes)[name], *labels)
        return found

    def _people(self, history: Ints, parameters: Mapping[str, Floats]) -> People:
        return self.engine.layout.people(self.spec, self.task, parameters, len(history), rows=1)

    def _replay(self, people: People, history: Ints, scores: Scores, traces: Traces) -> None:
        tally = new_tally(people.sizes.option)
        self.engine.run(
            "replay",
            len(history),
            people,
            self.spans[history],
            self.trials,
            self.positions,
            scores,
            traces,
            tally,
        )
