"""Learning from demonstrations: before play, the network is fitted to value what it was shown.

On a sequential task, the choice shown most often in a situation is worth the top of the network's range, an
option that was passed over the bottom, and any other lies between by how often it was shown. Under look-ahead
the same goes for the states that those options lead to. On independent trials a shown option is worth its
mean reward, and the others a little less than the worst of those.
"""

from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import Bools, Floats, Ints, Keys
from cogserve_api.errors import ResourceExhausted, require
from cogserve_services.interfaces import State, grown_length, take
from cogserve_services.numerics.compiled import kernel
from cogserve_services.sarsa_cc.cascade import Phase
from cogserve_services.sarsa_cc.look_ahead import LookAhead
from cogserve_services.sarsa_cc.network import Singles
from cogserve_services.sarsa_cc.parameters import Parameters
from cogserve_services.sarsa_cc.sarsa import Step
from cogserve_services.sarsa_cc.values import Menu, join

MOST_NUMBERS = 50_000_000
"""Patterns x inputs, in all the lessons that await training."""

CANDIDATES = Phase(epsilon=100.0, decay=0.0, iterations=200, patience=20, change_threshold=0.03)
"""To pick one option out of hundreds takes sharper hidden units than play does."""

PER_STEP, STEPS_BACK = 0.95, 10
"""A shown state is worth a little less than the next, or marking time would look as good as moving on."""


class Lesson(NamedTuple):
    """A row for each pattern."""

    patterns: Singles
    share: Floats  # how often it was shown, beside its situation's commonest choice
    reward: Floats  # its mean, where it was shown

    def values(self, parameters: Parameters, member: int, sequential: bool) -> Floats:
        if sequential:
            return np.asarray(parameters.middle[member] + parameters.span[member] * (self.share - 0.5))
        shown = self.share > 0
        return np.where(shown, self.reward, self.reward[shown].min() - parameters.temperature[member])

    def balanced(self) -> "Lesson":
        """With the shown patterns repeated until they weigh as much as the hundreds that were passed over."""
        shown = self.share > 0
        repeats = np.where(shown, max(1, (~shown).sum() // shown.sum()), 1)
        return Lesson._make(np.repeat(column, repeats, axis=0) for column in self)


def of_options(shown: Step, menu: Menu, set_ids: Keys, inputs: int) -> Lesson:
    """Every option of each distinct situation."""
    seen = shown.before
    distinct = np.column_stack([seen.key, set_ids[seen.option_set]])
    _, example, situation = np.unique(distinct, axis=0, return_index=True, return_inverse=True)
    first, size = menu.first[seen.option_set[example]], menu.size[seen.option_set[example]]
    _check_size(size.sum() * inputs)
    start = size.cumsum() - size
    row = start[situation] + shown.option - menu.first[seen.option_set]
    count, paid = (np.bincount(row, weights, size.sum()) for weights in (None, shown.reward))
    option = np.repeat(first - start, size) + np.arange(size.sum())
    patterns = _joined(np.repeat(seen.observation[example], size, axis=0), menu.inputs[option], inputs)
    return Lesson(patterns, count / np.repeat(np.maximum.reduceat(count, start), size), paid / count.clip(1))


def of_leaves(shown: Step, menu: Menu, search: LookAhead) -> Lesson:
    """Every state that needs a decision. Those that a shown option can lead to count as shown."""
    model, (states, places) = search.model, search.locate(shown.before)
    states, sets, option = (each[states >= 0] for each in (states, shown.before.option_set, shown.option))
    first_place, position = menu.size[sets].cumsum() - menu.size[sets], option - menu.first[sets]
    moves = model.first[states] + places[first_place + position]
    successor, probability = model.successor[moves], model.probability[moves]
    share = np.zeros(len(model.reward))
    share[successor[probability > 0]] = 1
    for _ in range(STEPS_BACK):
        share[states] = PER_STEP * (probability * share[successor]).sum(axis=1)
    deciding = np.diff(model.first) > 0
    return Lesson(search.leaves.inputs[deciding], share[deciding], np.zeros(deciding.sum()))


class Lessons:
    """What members have been shown and have not yet trained on."""

    def __init__(self, members: int, inputs: int) -> None:
        self.rows = Lesson(np.zeros((0, inputs), np.float32), np.zeros(0), np.zeros(0))
        self.lesson_of_row: Ints = np.zeros(0, np.int64)
        self.pupils: Bools = np.zeros((0, members), np.bool_)  # [lesson, member]

    def add(self, members: Ints, lesson: Lesson) -> None:
        _check_size(self.rows.patterns.size + lesson.patterns.size)
        if lesson.share.any():
            self.rows = Lesson._make(np.concatenate([*pair]) for pair in zip(self.rows, lesson, strict=True))
            self.lesson_of_row = np.append(self.lesson_of_row, np.full(len(lesson.share), len(self.pupils)))
            self.pupils = np.vstack([self.pupils, np.isin(np.arange(self.pupils.shape[1]), members)])

    def __bool__(self) -> bool:
        return bool(self.pupils.any())

    def take_next(self) -> tuple[int, Lesson]:
        """The first member that has lessons, and all of them as one."""
        member = int(self.pupils.any(axis=0).argmax())
        lesson = Lesson._make(column[self.pupils[self.lesson_of_row, member]] for column in self.rows)
        self.pupils[:, member] = False
        if not self:
            self.rows = Lesson._make(column[:0].copy() for column in self.rows)
            self.lesson_of_row, self.pupils = self.lesson_of_row[:0].copy(), self.pupils[:0].copy()
        return member, lesson

    def state(self) -> State:
        return self._arrays() if self else {}

    def restore(self, saved: State) -> None:
        if not saved:
            return
        damaged, own = "snapshot: its demonstrations are damaged", self._arrays()
        pupils = take(saved, "pupils")
        lessons = grown_length(take(own, "pupils"), pupils, damaged, axis=0)
        grown_length(own, saved, damaged, axis=0)
        self.pupils, self.lesson_of_row = pupils["pupils"], saved.pop("lesson_of_row")
        self.rows = Lesson(**saved)
        taught = np.unique(self.lesson_of_row[self.rows.share > 0])
        require(np.array_equal(taught, np.arange(lessons)), damaged)
        require(np.isin(self.lesson_of_row, taught).all(), damaged)
        require(all(np.isfinite(column).all() for column in self.rows), damaged)

    def _arrays(self) -> State:
        return self.rows._asdict() | {"lesson_of_row": self.lesson_of_row, "pupils": self.pupils}


def _check_size(numbers: int) -> None:
    if numbers > MOST_NUMBERS:
        raise ResourceExhausted(
            f"demonstration: steps x options x inputs may be at most {MOST_NUMBERS:,}; lower priming.steps"
        )


@kernel
def _joined(observations: Singles, options: Singles, inputs: int) -> Singles:
    patterns = np.empty((len(options), inputs), np.float32)
    for row in range(len(options)):
        join(observations[row], options[row], patterns[row])
    return patterns
