"""The option sets that one end of a conversation knows."""

import hashlib
from collections.abc import Sequence
from itertools import compress

import numpy as np

from cogserve_api.arrays import Bools, Floats, Ints, Keys, every, grown, unpack, unpack_numbers
from cogserve_api.errors import InvalidArgument, require
from cogserve_api.play import View
from cogserve_api.v1.play_pb2 import OptionSet, TaskInfo


def digest(data: bytes) -> int:
    """A 64-bit hash that is the same in every process."""
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), "little")


def as_number(value: float | str) -> float:
    """A value of a feature as it is held in arrays: text becomes a 53-bit code."""
    return float(digest(value.encode()) >> 11) if isinstance(value, str) else float(value)


class OptionTable:
    """Option sets laid end to end, so that compiled code can index them.

    Set `s` is the rows `first[s]` to `first[s] + count[s]`. The arrays have spare room at their ends and
    are replaced as they grow. Set and row numbers depend on the order of arrival, so they never belong in
    saved state: keep a set's id, or an option's action, label key or attributes.
    """

    def __init__(self, task: TaskInfo) -> None:
        self._action_of = {label: action for action, label in enumerate(task.actions)}
        self._set_of: dict[int, int] = {}
        self.ids: Keys = np.zeros(0, np.uint64)
        self.first: Ints = np.zeros(0, np.int64)
        self.count: Ints = np.zeros(0, np.int64)
        self.largest = 0  # the most options in any set
        self.has_empty_set = False
        self.labels: list[str] = []
        self.label_key: Keys = np.zeros(0, np.uint64)
        self.action: Ints = np.zeros(0, np.int64)  # the position in `task.actions`, or -1
        self.attributes: Floats = np.zeros((0, len(task.attributes)))

    def __len__(self) -> int:
        return len(self._set_of)

    def __contains__(self, set_id: int) -> bool:
        return set_id in self._set_of

    def add(self, labels: Sequence[str], attributes: Floats | None = None, set_id: int | None = None) -> int:
        """The number of the set with this content, which is added if it is new."""
        if attributes is None:
            attributes = np.zeros((len(labels), 0))
        if set_id is None:
            set_id = digest(OptionSet(labels=labels, attributes=attributes.tobytes()).SerializeToString())
        if set_id not in self._set_of:
            self._append(set_id, labels, attributes)
        return self._set_of[set_id]

    def add_subsets(self, labels: Sequence[str], offered: Bools, attributes: Floats) -> Ints:
        """The number of each row's set. `offered` is by row and label, and `attributes` has one axis more."""
        if every(offered) and not attributes.size:
            return np.full(len(offered), self.add(labels))
        described = np.ascontiguousarray(attributes * offered[:, :, None]).reshape(len(offered), -1)
        spelled = np.column_stack([np.packbits(offered, axis=1), described.view(np.uint8)])
        keys = np.ascontiguousarray(spelled).view(f"V{spelled.shape[1]}").ravel()
        _, firsts, same = np.unique(keys, return_index=True, return_inverse=True)
        sets = [
            self.add(list(compress(labels, offered[row])), attributes[row, offered[row]]) for row in firsts
        ]
        return np.array(sets, np.int64)[same]

    def receive(self, message: OptionSet) -> int:
        if message.id in self._set_of:
            return self._set_of[message.id]
        labels = list(message.labels)
        shape = (len(labels), self.attributes.shape[1])
        return self.add(labels, unpack_numbers(message.attributes, "attributes", *shape), message.id)

    def copy_from(self, other: "OptionTable", number: int) -> int:
        rows = other.rows(number)
        return self.add(other.labels[rows], other.attributes[rows], int(other.ids[number]))

    def message(self, number: int) -> OptionSet:
        rows = self.rows(number)
        attributes = self.attributes[rows].tobytes()
        return OptionSet(id=int(self.ids[number]), labels=self.labels[rows], attributes=attributes)

    def rows(self, number: int) -> slice:
        return slice(self.first[number], self.first[number] + self.count[number])

    def offered(self, view: View) -> slice:
        """The rows of the options that the first member is shown."""
        return self.rows(view.option_set[0])

    def sets_of(self, rows: Ints) -> Ints:
        return self.first[: len(self)].searchsorted(rows, "right") - 1

    def find(self, ids: Keys) -> Ints:
        """The number of the set with each id."""
        try:
            if len(ids) > 64 and every(ids == ids[0]):  # the usual case in a large cohort
                return np.full(len(ids), self._set_of[int(ids[0])])
            return np.fromiter(map(self._set_of.__getitem__, ids.tolist()), np.int64, len(ids))
        except KeyError as unknown:
            raise InvalidArgument(f"option_sets: the set {unknown} is not known to this cohort") from None

    def pack(self, sets: Ints) -> bytes:
        """As `Situation.option_sets`."""
        shared = len(self) == 1 or (len(sets) > 0 and every(sets == sets[0]))
        return self.ids[sets[:1] if shared else sets].tobytes()

    def unpack(self, packed: bytes, rows: int, field: str = "option_sets") -> Ints:
        """The number of each row's set, from `Situation.option_sets`, where one id may stand for all rows."""
        if len(packed) == 8 and rows:
            return self.find(np.frombuffer(packed, np.uint64)).repeat(rows)
        return self.find(unpack(packed, np.uint64, field, rows))

    def chosen(self, sets: Ints, choices: Ints) -> Ints:
        """The row of each choice, which is a position in its set."""
        in_range = (choices >= 0) & (choices < self.count[sets])
        require(every(in_range), "choices: each must be a position in its member's option set")
        return self.first[sets] + choices

    def _append(self, set_id: int, labels: Sequence[str], attributes: Floats) -> None:
        number, first, end = len(self), len(self.labels), len(self.labels) + len(labels)
        self.ids, self.first = grown(self.ids, number + 1), grown(self.first, number + 1)
        self.count = grown(self.count, number + 1)
        self.ids[number], self.first[number], self.count[number] = set_id, first, len(labels)
        self.label_key, self.action = grown(self.label_key, end), grown(self.action, end)
        self.attributes = grown(self.attributes, end)
        self.label_key[first:end] = [digest(label.encode()) for label in labels]
        self.action[first:end] = [self._action_of.get(label, -1) for label in labels]
        self.attributes[first:end] = attributes
        self.labels.extend(labels)
        self.largest = max(self.largest, len(labels))
        self.has_empty_set |= not labels
        self._set_of[set_id] = number
