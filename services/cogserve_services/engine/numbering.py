"""A task's options and stimuli as the numbers from 0 that a model indexes by."""

import numpy as np

from cogserve_api.arrays import Floats, Ints, every
from cogserve_api.errors import require
from cogserve_api.features import SET_SIZE, STIMULUS, Words, column_of
from cogserve_api.options import OptionTable
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_services.engine.loops import Offers, Trials
from cogserve_services.engine.people import Sizes
from cogserve_services.interfaces import Situation, Transitions
from cogserve_specs.model import Model

MOST_STIMULI = 1_000_000


class Numbering:
    """In the order of the model's own labels if it has any, and otherwise in the task's."""

    def __init__(self, model: type[Model], task: TaskInfo, table: OptionTable) -> None:
        require(task.actions, f"task.actions: {model.kind} needs one fixed list of options")
        self.table, self.sequential = table, task.sequential
        self.options = list(model.options or task.actions)
        require(
            set(self.options) == set(task.actions),
            f"task.actions: {model.kind} is a model of choices between {' and '.join(self.options)}",
        )
        self._renumbered = None
        if self.options != task.actions:
            self._renumbered = np.array([self.options.index(label) for label in task.actions])
        self._not_shown = np.full((1, len(self.options)), np.nan)
        self._stimulus, self._set_size = column_of(task, STIMULUS), column_of(task, SET_SIZE)
        others = [n for n in range(len(task.observation)) if n not in (self._stimulus, self._set_size)]
        self._others = np.array(others, np.int64)
        self.stimuli, self.stimuli_are_listed = self._listed_stimuli(model, task)

    @property
    def sizes(self) -> Sizes:
        return Sizes(stimulus=max(len(self.stimuli.codes), 1), option=len(self.options))

    def unmet(self, situation: Situation) -> Floats:
        """The codes of the stimuli in it that have no number yet."""
        codes = situation.observation[:, self._stimulus]
        return np.array(list(dict.fromkeys(codes[self.stimuli.places(codes) < 0].tolist())))

    def offers(self, situation: Situation) -> Offers:
        table, (observation, option_set) = self.table, situation
        first = table.first[option_set]
        set_size = np.empty_like(first)
        if self._set_size is None:
            set_size.fill(len(self.stimuli.codes) or 1)
        else:
            set_size[:] = observation[:, self._set_size].clip(1, MOST_STIMULI)
        return Offers(
            first,
            first + table.count[option_set],
            table.action if self._renumbered is None else self._renumbered[table.action],
            table.attributes,
            self._stimuli_in(observation),
            set_size,
            observation.take(self._others, axis=1),
        )

    def trials(self, transitions: Transitions) -> Trials:
        before, chosen, reward, ending, after, forgone = transitions
        if forgone is None or not forgone.size:
            forgone = self._not_shown
        elif self._renumbered is not None:
            forgone = forgone[:, self._renumbered.argsort()]
        following = np.full(len(chosen), -1)
        if self.sequential:
            following[ending == 0] = self._stimuli_in(after.observation[ending == 0])
        # Copies, since a read-only or strided array would have the loops compiled again.
        return Trials(self.offers(before), chosen.copy(), reward.copy(), forgone.copy(), following)

    def _stimuli_in(self, observation: Floats) -> Ints:
        if self._stimulus is None:
            return np.zeros(len(observation), np.int64)
        numbers = self.stimuli.places(observation[:, self._stimulus])
        require(every(numbers >= 0), "observation.stimulus: it is not one of this task's stimuli")
        return numbers

    def _listed_stimuli(self, model: type[Model], task: TaskInfo) -> tuple[Words, bool]:
        feature = None if self._stimulus is None else task.observation[self._stimulus]
        if model.stimuli:
            require(
                feature and feature.text and set(feature.labels) <= set(model.stimuli),
                f"task: {model.kind} is a model of a task whose stimuli are {', '.join(model.stimuli)}",
            )
            return Words.of(model.stimuli), True
        if feature is None or feature.labels:
            return Words.of(feature.labels if feature else []), True
        if feature.text or feature.low == feature.high:
            return Words.of([]), False
        require(
            not feature.continuous and feature.high - feature.low < MOST_STIMULI,
            f"task: a stimulus is a word, or one of up to {MOST_STIMULI:,} whole numbers",
        )
        return Words(np.arange(feature.low, feature.high + 1)), True
