"""Any `Model` replaying recorded choices."""

from collections.abc import Mapping

import numpy as np

from cogserve_api.arrays import MESSAGE_BYTES, Floats, Ints
from cogserve_api.errors import ResourceExhausted, require
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_services.engine.loops import Traces
from cogserve_services.engine.numbering import Numbering
from cogserve_services.engine.running import engine_for
from cogserve_services.engine.tally import new_tally
from cogserve_services.scoring import Histories, Regressors, Scorer, Scores, by_option
from cogserve_specs.model_spec import ModelSpec

_MOST_TOGETHER, _NUMBERS_TOGETHER = 32, 1 << 15
"""Of the members that replay one history side by side, and of what they track."""

_NO_TRACES = Traces(0, np.zeros((0, 0), np.int64), *np.zeros((3, 0, 0)))


class ModelScorer(Scorer[ModelSpec]):
    def __init__(self, spec: ModelSpec, task: TaskInfo, histories: Histories, key: int, draws: int) -> None:
        self.spec, self.task, self.engine = spec, task, engine_for(type(spec))
        self.numbering = Numbering(spec.model, task, histories.options)
        require(self.numbering.stimuli_are_listed, "task: the stimulus needs its labels, or its range")
        self.spans = np.column_stack([histories.start[:-1], histories.start[1:]])
        self.trials = self.numbering.trials(histories.trials)
        width = self.engine.layout.width(self.numbering.sizes)
        self._rows = min(_MOST_TOGETHER, 1 + _NUMBERS_TOGETHER // (1 + width))

    def score(self, history: Ints, parameters: Mapping[str, Floats], scores: Scores) -> None:
        self._replay(history, parameters, scores, _NO_TRACES)

    def trace(
        self, history: Ints, parameters: Mapping[str, Floats], scores: Scores, wanted: range
    ) -> Regressors:
        sizes, options = self.numbering.sizes, self.numbering.options
        shown = self.engine.layout.shown(sizes, options)
        columns = [each.places.reshape(sizes.stimulus, -1) for each in shown]
        places = np.hstack([np.zeros((sizes.stimulus, 0), np.int64), *columns]).copy()
        if 8 * len(wanted) * places.shape[1] > 4 * MESSAGE_BYTES:
            raise ResourceExhausted("count: the trials are too many for one call")
        before, after = np.empty((2, len(wanted), places.shape[1]))
        log_odds = np.full((len(wanted), sizes.option), -np.inf)
        self._replay(history, parameters, scores, Traces(wanted.start, places, log_odds, before, after))
        odds, first = np.exp(log_odds), 0
        found = by_option("probability", odds / odds.sum(axis=1, keepdims=True), options)
        for each, own in zip(shown, columns, strict=True):
            # What things are worth explains the choice. A single number, such as an error, follows from it.
            values = (before if each.is_array else after)[:, first : first + own.shape[1]]
            found, first = found + by_option(each.name, values, *each.labels), first + own.shape[1]
        return found

    def _replay(
        self, history: Ints, parameters: Mapping[str, Floats], scores: Scores, traces: Traces
    ) -> None:
        sizes, size = self.numbering.sizes, len(history)
        people = self.engine.layout.people(self.spec, self.task, sizes, parameters, size, self._rows)
        order, tally = history.argsort(kind="stable"), new_tally(sizes.option)
        people, scores = (
            people._replace(given=people.given[order]),
            scores._replace(first=scores.first[order]),
        )
        self.engine.run(
            "replay", size, people, self.spans[history[order]], self.trials, scores, traces, tally
        )
