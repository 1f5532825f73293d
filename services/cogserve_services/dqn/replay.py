"""Each member's stored transitions, and batches drawn from them."""

from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import GOES_ON, TERMINATED, Endings, Floats, Ints, Keys, grown
from cogserve_api.errors import require
from cogserve_services.dqn.catalogue import Catalogue
from cogserve_services.interfaces import State, Transitions, grown_length, overwrite, take
from cogserve_services.numerics.compiled import lean_kernel, prefetch
from cogserve_services.streams import below


class StoredSteps(NamedTuple):
    """Arrays laid out as [member, row]. Option sets are numbered as in the catalogue."""

    before: Floats
    before_set: Ints
    position: Ints
    reward: Floats
    ending: Endings
    after: Floats
    after_set: Ints

    @classmethod
    def blank(cls, members: int, rows: int, features: int) -> "StoredSteps":
        shape = (members, rows)
        return cls(
            before=np.zeros((*shape, features)),
            before_set=np.zeros(shape, np.int64),
            position=np.zeros(shape, np.int64),
            reward=np.zeros(shape),
            ending=np.zeros(shape, np.uint8),
            after=np.zeros((*shape, features)),
            after_set=np.zeros(shape, np.int64),
        )


class Batch(NamedTuple):
    """Drawn steps, each stretched over the look-ahead: its target is `reward + carry * V(after)`."""

    steps: StoredSteps
    carry: Floats


class Replay:
    """A ring of at most `limit` steps for each member. It takes memory only as it fills."""

    def __init__(self, members: int, features: int, limit: int, catalogue: Catalogue) -> None:
        self.limit, self.catalogue = limit, catalogue
        self.steps = StoredSteps.blank(members, 0, features)
        self.added = np.zeros(members, np.int64)

    def add(self, members: Ints, transitions: Transitions) -> None:
        """A transition for each member."""
        self._write(members, self.added[members] % self.limit, transitions)
        self.added[members] += 1

    def extend(self, members: Ints, transitions: Transitions) -> None:
        """All the transitions for every member."""
        rows = self.added[members, None] + np.arange(len(transitions.reward))
        self._write(members[:, None], rows % self.limit, transitions)
        self.added[members] += len(transitions.reward)

    def draw(
        self,
        members: Ints,
        streams: Keys,
        wanted: tuple[Ints, Ints],
        discount: Floats,
        lookahead: int,
        batch: Batch,
    ) -> None:
        """Fill each member's rows of the batch from `wanted[0]` up to `wanted[1]`."""
        _draw(self.steps, self.added, self.limit, members, streams, wanted, discount, lookahead, batch)

    def state(self) -> State:
        return self.steps._asdict() | {"added": self.added}

    def restore(self, saved: State) -> None:
        """Refuses contents that would index outside the arrays, or outside the restored catalogue."""
        damaged = "snapshot: its stored steps are damaged"
        overwrite({"added": self.added}, take(saved, "added"))
        length = grown_length(self.steps._asdict(), saved, damaged)
        self.steps = steps = StoredSteps(**saved)
        held = np.minimum(self.added, self.limit)
        require(((held >= 0) & (held <= length) & (self.added < 1 << 62)).all(), damaged)
        used = np.arange(length) < held[:, None]
        sets, position = np.array([steps.before_set[used], steps.after_set[used]]), steps.position[used]
        require(((sets >= 0) & (sets < len(self.catalogue))).all(), damaged)
        require(((position >= 0) & (position < self.catalogue.count[sets[0]])).all(), damaged)

    def _write(self, members: Ints, rows: Ints, transitions: Transitions) -> None:
        needed = int(rows.max(initial=-1)) + 1
        if needed > self.steps.reward.shape[1]:
            self.steps = StoredSteps._make(grown(values, needed, axis=1) for values in self.steps)
        before, option, reward, ending, after, _ = transitions
        position = option - self.catalogue.source.first[before.option_set]
        before_set = self.catalogue.admit(before.option_set)
        after_set = self.catalogue.admit(after.option_set)
        new = StoredSteps(
            before.observation, before_set, position, reward, ending, after.observation, after_set
        )
        for name, values in self.steps._asdict().items():
            values[members, rows] = getattr(new, name)


@lean_kernel
def _draw(
    stored: StoredSteps,
    added: Ints,
    limit: int,
    members: Ints,
    streams: Keys,
    wanted: tuple[Ints, Ints],
    discount: Floats,
    lookahead: int,
    batch: Batch,
) -> None:
    drawn = batch.steps
    for slot, member in enumerate(members):
        newest = (added[member] - 1) % limit
        rows = range(wanted[0][slot], wanted[1][slot])
        for row in rows:  # all are drawn first, so that their trips to memory overlap
            first = drawn.position[slot, row] = below(streams, member, min(added[member], limit))
            _fetch_early(stored, member, first)
        for row in rows:
            first = last = drawn.position[slot, row]
            total, carry = stored.reward[member, first], discount[member]
            for _ in range(1, lookahead):
                if stored.ending[member, last] != GOES_ON or last == newest:
                    break
                last = (last + 1) % limit
                total += carry * stored.reward[member, last]
                carry *= discount[member]
            batch.carry[slot, row] = 0 if stored.ending[member, last] == TERMINATED else carry
            drawn.reward[slot, row] = total
            drawn.position[slot, row] = stored.position[member, first]
            drawn.before_set[slot, row] = stored.before_set[member, first]
            drawn.after_set[slot, row] = stored.after_set[member, last]
            for feature in range(stored.before.shape[2]):
                drawn.before[slot, row, feature] = stored.before[member, first, feature]
                drawn.after[slot, row, feature] = stored.after[member, last, feature]


@lean_kernel
def _fetch_early(stored: StoredSteps, member: int, step: int) -> None:
    place = member * stored.reward.shape[1] + step
    for numbers in (stored.before, stored.after):
        prefetch(numbers, place * numbers.shape[2])
    for counts in (stored.before_set, stored.position, stored.after_set):
        prefetch(counts, place)
    prefetch(stored.reward, place)
    prefetch(stored.ending, place)
