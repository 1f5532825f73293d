"""The arrays that hold each member's instances, where options match by attribute.

An *occurrence* is an option, an outcome and a time. Occurrences of one option with one outcome form an
*instance*. An option is held as a key, the hash of what must match exactly, and the features that may
match partially. Instances stay sorted, so those that match a key lie together, in an order that does not
depend on when they were stored.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cogserve_api.arrays import AnyArray, Floats, Ints, Keys, grown
from cogserve_api.errors import require
from cogserve_services.numerics.compiled import (
    ONE,
    kernel,
    lean_kernel,
    prefetch,
    shift_down,
    shift_up,
    unsigned,
    unsigned_range,
)

LATEST_TIME = 2**31 - 1
_MEMBERS_AHEAD = 6
_WORTH_SEARCHING = 16  # with fewer instances, counting beats a search's mispredicted branches


class Storage(NamedTuple):
    """Every array has a row for each member, with spare room at its end."""

    instances: Ints  # how many are in use
    key: Keys
    features: Floats
    outcome: Floats
    defaulted: NDArray[np.int32]  # the number of the choice that stored it as a default utility, or 0
    start: NDArray[np.int32]  # instance i has the occurrences from start[i] up to start[i + 1]
    time: NDArray[np.int32]  # ascending within an instance
    choice: NDArray[np.int32]  # the number of the choice whose outcome this is, or 0
    """Only a lone agent's outcomes can be revised, so in a larger cohort this has no rows."""


class Occurrences(NamedTuple):
    """One member's memory as a flat table, for edits too rare to need compiling."""

    key: Keys
    features: Floats
    outcome: Floats
    defaulted: NDArray[np.int32]
    time: NDArray[np.int32]
    choice: NDArray[np.int32]

    def where(self, kept: NDArray[np.bool_] | Ints) -> "Occurrences":
        return Occurrences._make(column[kept] for column in self)

    def plus(self, others: "Occurrences") -> "Occurrences":
        pairs: Any = zip(self, others, strict=True)
        return Occurrences._make(map(np.concatenate, pairs))

    def by_instance(self) -> "tuple[Occurrences, Ints]":
        """The table in the order of storage, and the row at which each instance starts."""
        order: list[AnyArray] = [self.key, *self.features.T, self.outcome, self.time]
        table = self.where(np.lexsort(order[::-1]))
        described = np.column_stack([table.features, table.outcome])
        is_first = np.ones(len(table.key), np.bool_)
        is_first[1:] = (table.key[1:] != table.key[:-1]) | (described[1:] != described[:-1]).any(axis=1)
        return table, np.flatnonzero(is_first)


def empty_storage(members: int, features: int, instances: int = 1, occurrences: int = 1) -> Storage:
    """With room for this many instances and occurrences."""
    rows = (members, instances)
    return Storage(
        instances=np.zeros(members, np.int64),
        key=np.zeros(rows, np.uint64),
        features=np.zeros((*rows, features)),
        outcome=np.zeros(rows),
        defaulted=np.zeros(rows, np.int32),
        start=np.zeros((members, instances + 1), np.int32),
        time=np.zeros((members, occurrences), np.int32),
        choice=np.zeros((int(members == 1), occurrences), np.int32),
    )


def with_room(memory: Storage, instances: int, occurrences: int) -> Storage:
    """The memory, enlarged if a member could not hold this many."""
    key, start = grown(memory.key, instances, axis=1), memory.start
    if key is not memory.key:
        start = np.pad(start, ((0, 0), (0, key.shape[1] + 1 - start.shape[1])))
    return Storage(
        memory.instances,
        key,
        grown(memory.features, instances, axis=1),
        grown(memory.outcome, instances, axis=1),
        grown(memory.defaulted, instances, axis=1),
        start,
        grown(memory.time, occurrences, axis=1),
        grown(memory.choice, occurrences, axis=1),
    )


def read(memory: Storage, member: int) -> Occurrences:
    start = memory.start[member, : memory.instances[member] + 1]
    instance = np.repeat(np.arange(len(start) - 1), np.diff(start))
    time = memory.time[member, : start[-1]].copy()
    return Occurrences(
        memory.key[member, instance],
        memory.features[member, instance],
        memory.outcome[member, instance],
        memory.defaulted[member, instance],
        time,
        memory.choice[0, : len(time)].copy() if len(memory.choice) else np.zeros_like(time),
    )


def rewritten(memory: Storage, members: Ints | int, table: Occurrences) -> Storage:
    """The memory, with these members holding just the table."""
    (table, firsts), count = table.by_instance(), len(table.key)
    memory = with_room(memory, len(firsts), count)
    memory.instances[members] = len(firsts)
    for name in ("key", "features", "outcome", "defaulted"):
        getattr(memory, name)[members, : len(firsts)] = getattr(table, name)[firsts]
    memory.start[members, : len(firsts) + 1] = np.append(firsts, count)
    memory.time[members, :count], memory.choice[:, :count] = table.time, table.choice
    return memory


def checked(saved: Storage, like: Storage, now: Ints) -> Storage:
    """A memory from a snapshot, refused unless compiled code can index it safely."""
    damaged = "snapshot: its IBL memory is damaged"
    require([(a.dtype, a.ndim) for a in saved] == [(a.dtype, a.ndim) for a in like], damaged)
    members, instances, occurrences = len(like.key), saved.key.shape[1], saved.time.shape[1]
    by_instance = (members, instances)
    shapes = [(members,), by_instance, (*by_instance, like.features.shape[2]), by_instance, by_instance]
    shapes += [(members, instances + 1), (members, occurrences), (len(like.choice), occurrences)]
    require([column.shape for column in saved] == shapes, damaged)
    require(((saved.instances >= 0) & (saved.instances <= instances)).all(), damaged)
    in_use = np.arange(instances) < saved.instances[:, None]
    counts = np.diff(saved.start.astype(np.int64))
    require((saved.start[:, 0] == 0).all() and (counts[in_use] > 0).all(), damaged)
    used = saved.start[np.arange(members), saved.instances]
    is_stored = np.arange(occurrences) < used[:, None]
    in_the_past = (saved.time >= 0) & (saved.time <= now[:, None])
    require((used <= occurrences).all() and in_the_past[is_stored].all(), damaged)
    return saved


@lean_kernel
def most_occurrences(memory: Storage) -> int:
    most = 0
    for member in range(len(memory.instances)):
        most = max(most, memory.start[member, memory.instances[member]])
    return most


@lean_kernel
def warm(memory: Storage, member: int) -> None:
    """Fetch the times of a member a few rows on. A large cohort's do not fit in the cache."""
    ahead = member + unsigned(_MEMBERS_AHEAD)
    if ahead < unsigned(len(memory.time)):
        used = memory.start[member, unsigned(memory.instances[member])]
        for line in unsigned_range(0, min(used // 16 + 1, 16)):
            prefetch(memory.time[ahead], line * unsigned(16))


@lean_kernel
def matching(memory: Storage, member: int, key: np.uint64) -> tuple[int, int]:
    """The range of the member's instances that have this key."""
    held = memory.instances[member]
    if held > _WORTH_SEARCHING:
        keys = memory.key[member, :held]
        return int(np.searchsorted(keys, key)), int(np.searchsorted(keys, key, side="right"))
    first = end = 0
    for instance in unsigned_range(0, held):
        first += memory.key[member, instance] < key
        end += memory.key[member, instance] <= key
    return first, end


@lean_kernel
def remember(
    memory: Storage, member: int, key: np.uint64, features: Floats, outcome: float, time: int, choice: int
) -> None:
    """Add one occurrence. The memory must have room for it.

    `choice` is +n for the outcome of the member's nth choice, -n for a default stored at it, and otherwise 0.
    """
    place, held = _place(memory, member, key, features, outcome), unsigned(memory.instances[member])
    if place == held or _order(memory, member, place, key, features, outcome):
        _open_instance(memory, member, place)
        memory.key[member, place], memory.outcome[member, place] = key, outcome
        memory.defaulted[member, place] = max(-choice, 0)
        for feature in range(len(features)):
            memory.features[member, place, feature] = features[feature]

    start, held = memory.start[member], unsigned(memory.instances[member])
    slot, used = unsigned(start[place + ONE]), unsigned(start[held])
    while slot > unsigned(start[place]) and memory.time[member, slot - ONE] > time:
        slot -= ONE
    shift_up(memory.time[member], slot, used)
    memory.time[member, slot] = time
    if len(memory.choice):
        shift_up(memory.choice[0], slot, used)
        memory.choice[0, slot] = max(choice, 0)
    for later in unsigned_range(place + ONE, held + ONE):
        start[later] += 1


@kernel
def revise(memory: Storage, choice: int, outcome: float) -> bool:
    """Give a lone agent's nth choice another outcome, if it is held. There must be room for an instance."""
    start = memory.start[0, : memory.instances[0] + 1]
    for slot in range(start[-1] if len(memory.choice) else 0):
        if memory.choice[0, slot] == choice:
            instance = int(np.searchsorted(start, slot, side="right")) - 1
            key, features = memory.key[0, instance], memory.features[0, instance].copy()
            time = memory.time[0, slot]
            _withdraw(memory, instance, slot)
            remember(memory, unsigned(0), key, features, outcome, time, choice)
            return True
    return False


@lean_kernel
def _withdraw(memory: Storage, instance: int, slot: int) -> None:
    """Take out one of a lone agent's occurrences, and its instance if that has no other."""
    start, held = memory.start[0], memory.instances[0]
    shift_down(memory.time[0], slot, start[held])
    shift_down(memory.choice[0], slot, start[held])
    for later in range(instance + 1, held + 1):
        start[later] -= 1
    if start[instance] == start[instance + 1]:
        shift_down(memory.key[0], instance, held)
        shift_down(memory.features[0], instance, held)
        shift_down(memory.outcome[0], instance, held)
        shift_down(memory.defaulted[0], instance, held)
        shift_down(start, instance, held + 1)
        memory.instances[0] -= 1


@lean_kernel
def _place(memory: Storage, member: int, key: np.uint64, features: Floats, outcome: float) -> int:
    """How many of the member's instances sort before this one."""
    low, high = 0, memory.instances[member]
    while high - low > (0 if len(features) else _WORTH_SEARCHING):
        middle = (low + high) // 2
        if _order(memory, member, unsigned(middle), key, features, outcome) < 0:
            low = middle + 1
        else:
            high = middle
    place = low
    for instance in unsigned_range(low, high):
        other = memory.key[member, instance]
        place += (other < key) | ((other == key) & (memory.outcome[member, instance] < outcome))
    return unsigned(place)


@lean_kernel
def _order(
    memory: Storage, member: int, instance: int, key: np.uint64, features: Floats, outcome: float
) -> float:
    """Negative if the instance sorts before this key, features and outcome, and 0 if it has them."""
    if memory.key[member, instance] != key:
        return -1.0 if memory.key[member, instance] < key else 1.0
    for feature in range(len(features)):
        if memory.features[member, instance, feature] != features[feature]:
            return float(memory.features[member, instance, feature] - features[feature])
    return float(memory.outcome[member, instance] - outcome)


@lean_kernel
def _open_instance(memory: Storage, member: int, place: int) -> None:
    held = unsigned(memory.instances[member])
    shift_up(memory.key[member], place, held)
    shift_up(memory.features[member], place, held)
    shift_up(memory.outcome[member], place, held)
    shift_up(memory.defaulted[member], place, held)
    shift_up(memory.start[member], place, held + ONE)
    memory.instances[member] += 1
