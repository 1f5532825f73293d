"""The option sets that stored steps refer to. A cohort's own table is not saved, so replay keeps a copy."""

import numpy as np

from cogserve_api.arrays import Ints, grown
from cogserve_api.errors import require
from cogserve_api.options import OptionTable
from cogserve_services.interfaces import State, grown_length, take

_BY_SET, _BY_OPTION = ("ids", "first", "count"), ("label_key", "action", "attributes")


class Catalogue:
    """Its arrays mean what those of an `OptionTable` do."""

    def __init__(self, source: OptionTable) -> None:
        self.source = source
        self.ids, self.first, self.count = source.ids[:0], source.first[:0], source.count[:0]
        self.label_key, self.action = source.label_key[:0], source.action[:0]
        self.attributes = source.attributes[:0]
        self._number_of: dict[int, int] = {}

    def admit(self, sets: Ints) -> Ints:
        """The catalogue's number for each of the source's sets."""
        ids = self.source.ids[sets].tolist()
        for set_id, number in zip(ids, sets.tolist(), strict=True):
            if set_id not in self._number_of:
                self._append(set_id, number)
        return np.array([self._number_of[set_id] for set_id in ids], np.int64)

    def __len__(self) -> int:
        return len(self._number_of)

    def state(self) -> State:
        lengths = dict.fromkeys(_BY_SET, len(self)) | dict.fromkeys(_BY_OPTION, self._options())
        return {name: getattr(self, name)[:length] for name, length in lengths.items()}

    def restore(self, saved: State, actions: int | None) -> None:
        """`actions` is their number, where every option must be one."""
        damaged, own = "snapshot: its option sets are damaged", self.state()
        require(saved.keys() == own.keys(), damaged)
        for names in (_BY_SET, _BY_OPTION):
            grown_length(take(own, *names), {name: saved[name] for name in names}, damaged, axis=0)
        for name, values in saved.items():
            setattr(self, name, values)
        self._number_of = {set_id: number for number, set_id in enumerate(self.ids.tolist())}
        counted = ((self.count >= 0) & (self.count <= len(self.action))).all()
        end_to_end = (self.first == self.count.cumsum() - self.count).all()
        require(len(self) == len(self.ids) and counted and end_to_end, damaged)
        require(self._options() == len(self.action), damaged)
        require(actions is None or ((self.action >= 0) & (self.action < actions)).all(), damaged)

    def _options(self) -> int:
        return int(self.first[len(self) - 1] + self.count[len(self) - 1]) if len(self) else 0

    def _append(self, set_id: int, number: int) -> None:
        first, count = self._options(), self.source.count[number]
        for name, value in zip(_BY_SET, (set_id, first, count), strict=True):
            setattr(self, name, grown(getattr(self, name), len(self) + 1))
            getattr(self, name)[len(self)] = value
        for name in _BY_OPTION:
            setattr(self, name, grown(getattr(self, name), first + count))
            getattr(self, name)[first : first + count] = getattr(self.source, name)[self.source.rows(number)]
        self._number_of[set_id] = len(self)
