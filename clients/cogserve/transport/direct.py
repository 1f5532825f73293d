"""A task in this process, stepped without messages."""

from typing import Any

import numpy as np

from cogserve_api.arrays import Ints, every, grown
from cogserve_api.options import OptionTable
from cogserve_api.play import Answer, View


class DirectTask:
    """Its option sets are numbered as in `options`, which gains each when it is first shown."""

    def __init__(self, hosted: Any, options: OptionTable) -> None:
        self._hosted, self._ours, self._theirs = hosted, options, hosted.options
        self._numbers = np.zeros(0, np.int64)  # for each of its sets, our number plus 1; 0 until it is shown
        self._shares_set_0 = False  # which, in a task with no other set, leaves nothing to renumber

    def reset(self, members: Ints, episodes: int, cases: Ints | None) -> View:
        return self._renumbered(self._hosted.reset(members, episodes, cases))

    def act(self, members: Ints, choices: Ints) -> Answer:
        answer: Answer = self._hosted.act(members, choices)
        if self._shares_set_0 and len(self._theirs) == 1:
            return answer
        feedback, view, measures = answer
        if feedback.final:
            feedback = feedback._replace(final=self._renumbered(feedback.final))
        return feedback, self._renumbered(view), measures

    def _renumbered(self, view: View) -> View:
        self._numbers = grown(self._numbers, len(self._theirs))
        if not every(numbers := self._numbers[view.option_set]):
            for new in dict.fromkeys(view.option_set[numbers == 0].tolist()):
                self._numbers[new] = self._ours.copy_from(self._theirs, new) + 1
            numbers, self._shares_set_0 = self._numbers[view.option_set], self._numbers[0] == 1
        return View(view.members, view.observation, numbers - 1)
