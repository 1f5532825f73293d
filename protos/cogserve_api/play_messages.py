"""The values of `play` to and from their messages. Reading refuses a field of the wrong size."""

import numpy as np

from cogserve_api.arrays import Floats, Ints, every, pack, unpack, unpack_endings, unpack_indices
from cogserve_api.errors import InvalidArgument, require
from cogserve_api.options import OptionTable
from cogserve_api.play import Feedback, View
from cogserve_api.v1 import play_pb2


class Packer:
    """For one cohort, at one end of its connection."""

    def __init__(self, task: play_pb2.TaskInfo, options: OptionTable, size: int) -> None:
        self.options, self.size = options, size
        self.features, self.actions = len(task.observation), len(task.actions)
        # A run names the same members step after step, so the latest are kept in both forms.
        self._packed, self._members = b"", np.zeros(0, np.int64)

    def read_members(self, packed: bytes, field: str = "members") -> Ints:
        if packed != self._packed:
            members = unpack_indices(packed, field)
            if packed and not (
                members[0] >= 0 and members[-1] < self.size and every(members[1:] > members[:-1])
            ):
                raise InvalidArgument(f"{field}: must be ascending, from 0 to {self.size - 1}")
            self._packed, self._members = packed, members
        return self._members

    def pack_members(self, members: Ints) -> bytes:
        return self._packed if members is self._members else pack(members, np.int32)

    def read_view(self, message: play_pb2.Situation, field: str, members: Ints | None = None) -> View:
        """`members` stands in for a field that need not be ascending."""
        if members is None:
            members = self.read_members(message.members, f"{field}.members")
        rows = len(members)
        observation = unpack(message.observation, np.float64, f"{field}.observation", rows, self.features)
        sets = self.options.unpack(message.option_sets, rows, f"{field}.option_sets")
        return View(members, observation, sets)

    def write_view(self, view: View, message: play_pb2.Situation) -> None:
        message.members, message.observation = self.pack_members(view.members), view.observation.tobytes()
        message.option_sets = self.options.pack(view.option_set)

    def read_feedback(self, message: play_pb2.Feedback) -> Feedback | None:
        if not (rows := len(members := self.read_members(message.members, "feedback.members"))):
            return None

        def optional(name: str, *columns: int) -> Floats | None:
            data = getattr(message, name)
            return unpack(data, np.float64, f"feedback.{name}", rows, *columns) if data else None

        reward = unpack(message.reward, np.float64, "feedback.reward", rows)
        ending, final, withheld = unpack_endings(message.ending, "feedback.ending", rows), None, None
        if np.count_nonzero(ending) or message.final.members:
            ended = members[ending.nonzero()]
            named = message.final.members == pack(ended, np.int32)
            require(named, "feedback.final: must hold those who ended")
            final = self.read_view(message.final, "feedback.final", ended)
        if message.withheld:
            withheld = unpack(message.withheld, np.uint8, "feedback.withheld", rows) > 0
        numbers = optional("outcomes", -1), optional("bonus"), optional("forgone", self.actions)
        return Feedback(members, reward, ending, final, *numbers, withheld)

    def write_feedback(self, feedback: Feedback, message: play_pb2.Feedback) -> None:
        message.members = self.pack_members(feedback.members)
        for name in ("reward", "ending", "outcomes", "bonus", "forgone", "withheld"):
            if (values := getattr(feedback, name)) is not None:
                setattr(message, name, values.tobytes())
        if feedback.final:
            self.write_view(feedback.final, message.final)


def read_measures(data: bytes, feedback: Feedback | None, names: int) -> Floats | None:
    """A row for each episode that the feedback ended."""
    if not (feedback and feedback.final):
        return None
    return unpack(data, np.float64, "measures", len(feedback.final.members), names)


def pack_measures(measures: Floats | None) -> bytes:
    return b"" if measures is None else measures.tobytes()
