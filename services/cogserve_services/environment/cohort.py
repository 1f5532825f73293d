"""A task in play: it checks choices, and starts each episode as the last one ends."""

import numpy as np

from cogserve_api.arrays import TRUNCATED, Ints, Keys, every
from cogserve_api.errors import FailedPrecondition, InvalidArgument, require
from cogserve_api.play import Answer, Feedback, View
from cogserve_api.play_messages import Packer
from cogserve_api.sealed import nest, take_nested
from cogserve_services.interfaces import State, Task, overwrite
from cogserve_services.numerics.compiled import lean_kernel, unsigned, unsigned_range
from cogserve_services.serving.hosted import Hosted, implementation_of, own_copy
from cogserve_specs.base import TaskSpec

_ALL_OPEN, _NOT_PLAYING, _NOT_OFFERED = range(3)


class EnvironmentCohort(Hosted):
    def __init__(self, spec: TaskSpec, keys: Keys) -> None:
        self.spec, self.size = spec, len(keys)
        self.task: Task[TaskSpec] = implementation_of(spec)(spec, keys.copy())
        self.options, info = self.task.options, self.task.info
        self.packer, self.features = Packer(info, self.options, self.size), len(info.observation)
        self.episodes_left = np.zeros(self.size, np.int64)
        self.shown_set = np.zeros(self.size, np.int64)

    def reset(self, members: Ints, episodes: int, cases: Ints | None) -> View:
        require(episodes >= 1, "episodes: must be at least 1")
        if cases is not None:
            count = self.task.info.cases
            require(0 <= cases.min() <= cases.max() < count, f"cases: this task has {count}, counted from 0")
        self.episodes_left[members] = episodes
        self.task.reset(members, cases)
        return self._view(members)

    def act(self, members: Ints, choices: Ints) -> Answer:
        feedback = self._step(members, self._chosen(members, choices))
        if not feedback.final:
            return feedback, self._view(members), None
        ended = feedback.final.members
        shape = len(ended), len(self.task.info.measures)
        measures = own_copy(self.task.measure(ended), np.float64, shape, "task's measures")
        left = self.episodes_left[ended] = self.episodes_left[ended] - 1
        if not every(left):
            ended, members = ended[left > 0], members[self.episodes_left[members] > 0]
        self.task.reset(ended, None)
        return feedback, self._view(members), measures

    def arrays(self) -> State:
        return {"episodes_left": self.episodes_left, **nest("task", self.task.state())}

    def adopt(self, saved: State) -> None:
        self.task.restore(take_nested(saved, "task"))
        overwrite({"episodes_left": self.episodes_left}, saved)
        self._view(np.flatnonzero(self.episodes_left))

    def _chosen(self, members: Ints, choices: Ints) -> Ints:
        """The rows of the option table."""
        rows, table = np.empty(len(members), np.int64), self.options
        verdict = _find_rows(
            table.first, table.count, self.shown_set, self.episodes_left, members, choices, rows
        )
        if verdict == _NOT_PLAYING:
            raise FailedPrecondition("members: some are not in an episode; Reset them first")
        if verdict == _NOT_OFFERED:
            raise InvalidArgument("choices: each must be a position in its member's option set")
        return rows

    def _step(self, members: Ints, option: Ints) -> Feedback:
        reward, ending, outcomes, bonus, forgone, withheld = self.task.step(members, option)
        rows, info, final = members.shape, self.task.info, None
        reward = own_copy(reward, np.float64, rows, "task's reward")
        ending = own_copy(ending, np.uint8, rows, "task's ending")
        if outcomes is not None:
            outcomes = own_copy(outcomes, np.float64, (*rows, len(info.outcomes)), "task's outcomes")
        if bonus is not None:
            bonus = own_copy(bonus, np.float64, rows, "task's bonus")
        if forgone is not None:
            forgone = own_copy(forgone, np.float64, (*rows, len(info.actions)), "task's forgone")
        if withheld is not None:
            withheld = own_copy(withheld, np.bool_, rows, "task's withheld")
        if len(ended := ending.nonzero()[0]):
            require(ending.max() <= TRUNCATED, "feedback.ending: each must be 0, 1 or 2")
            final = self._view(members[ended])
        return Feedback(members, reward, ending, final, outcomes, bonus, forgone, withheld)

    def _view(self, members: Ints) -> View:
        observation, option_set = self.task.observe(members)
        observation = own_copy(observation, np.float64, (len(members), self.features), "task's observation")
        option_set = self.shown_set[members] = own_copy(option_set, np.int64, members.shape, "task's sets")
        return View(members, observation, option_set)


@lean_kernel
def _find_rows(
    first: Ints, count: Ints, shown_set: Ints, episodes_left: Ints, members: Ints, choices: Ints, rows: Ints
) -> int:
    for row in unsigned_range(0, len(members)):
        member = unsigned(members[row])
        shown = unsigned(shown_set[member])
        if not episodes_left[member]:
            return _NOT_PLAYING
        if not (shown < len(count) and 0 <= choices[row] < count[shown]):
            return _NOT_OFFERED
        rows[row] = first[shown] + choices[row]
    return _ALL_OPEN
