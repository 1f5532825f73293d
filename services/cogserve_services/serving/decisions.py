"""Each member's latest decision, kept until its feedback comes."""

from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import Ints, every
from cogserve_api.errors import FailedPrecondition
from cogserve_api.options import OptionTable
from cogserve_services.interfaces import Situation, State


class _Batch(NamedTuple):
    members: Ints
    situation: Situation
    choices: Ints


class Decisions:
    """The members who chose together are usually answered together, so they are filed only when not."""

    def __init__(self, size: int, features: int, options: OptionTable) -> None:
        self.options = options
        self._filed: State = {
            "observation": np.zeros((size, features)),
            "option_set_id": np.zeros(size, np.uint64),
            "choice": np.zeros(size, np.int64),
            "awaits_feedback": np.zeros(size, np.bool_),
        }
        self._batch: _Batch | None = None
        self._batch_awaits = False

    def note(self, members: Ints, situation: Situation, choices: Ints) -> None:
        if self._batch and members is not self._batch.members:
            self._file_batch()
        self._batch, self._batch_awaits = _Batch(members, situation, choices), True

    def awaiting(self, members: Ints) -> tuple[Situation, Ints]:
        """What the members saw, and the rows of the options that they chose."""
        if (batch := self._batch) and members is batch.members and self._batch_awaits:
            return batch.situation, self.options.first.take(batch.situation.option_set) + batch.choices
        filed = self.state()
        if not every(filed["awaits_feedback"][members]):
            raise FailedPrecondition("feedback.members: some have no decision that awaits feedback")
        seen = self.seen_by(members)
        return seen, self.options.chosen(seen.option_set, filed["choice"][members])

    def answer(self, members: Ints) -> None:
        if self._batch and members is self._batch.members:
            self._batch_awaits = False
        else:
            self.state()["awaits_feedback"][members] = False

    def seen_by(self, members: Ints) -> Situation:
        filed = self.state()
        if not every(ids := filed["option_set_id"][members]):
            raise FailedPrecondition("member: it has not chosen yet")
        return Situation(filed["observation"][members], self.options.find(ids))

    def state(self) -> State:
        self._file_batch()
        return self._filed

    def _file_batch(self) -> None:
        if self._batch:
            (members, situation, choices), self._batch = self._batch, None
            ids = self.options.ids[situation.option_set]
            latest = situation.observation, ids, choices, self._batch_awaits
            for column, values in zip(self._filed.values(), latest, strict=True):
                column[members] = values

    def weight(self) -> int:
        return sum(column.nbytes for column in self._filed.values())
