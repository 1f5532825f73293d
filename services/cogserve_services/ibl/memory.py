"""What each member of a cohort remembers.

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
from cogserve_services.compiled import lean_kernel, prefetch, unsigned

LATEST_TIME = 2**31 - 1
_ROWS_AHEAD = 6


class Memory(NamedTuple):
    """Every array has a row for each member, with spare room at its end."""

    instances: Ints  # how many are in use
    key: Keys
    features: Floats
    outcome: Floats
    start: NDArray[np.int32]  # instance i has the occurrences from start[i] up to start[i + 1]
    time: NDArray[np.int32]  # ascending within an instance
    source: NDArray[np.int32]  # +n: the outcome of the member's nth choice; -n: seen at it; 0: given


class Occurrences(NamedTuple):
    """One member's memory as a flat table, for edits too rare to need compiling."""

    key: Keys
    features: Floats
    outcome: Floats
    time: NDArray[np.int32]
    source: NDArray[np.int32]

    def where(self, kept: NDArray[np.bool_] | Ints) -> "Occurrences":
        return Occurrences._make(column[kept] for column in self)

    def plus(self, others: "Occurrences") -> "Occurrences":
        pairs: Any = zip(self, others, strict=True)
        return Occurrences._make(map(np.concatenate, pairs))


def empty_memory(members: int, features: int) -> Memory:
    rows = (members, 1)
    return Memory(
        instances=np.zeros(members, np.int64),
        key=np.zeros(rows, np.uint64),
        features=np.zeros((*rows, features)),
        outcome=np.zeros(rows),
        start=np.zeros((members, 2), np.int32),
        time=np.zeros(rows, np.int32),
        source=np.zeros(rows, np.int32),
    )


def with_room(memory: Memory, instances: int, occurrences: int) -> Memory:
    """The memory, enlarged if a member could not hold this many."""
    key = grown(memory.key, instances, axis=1)
    start = memory.start
    if key is not memory.key:
        start = np.pad(start, ((0, 0), (0, key.shape[1] + 1 - start.shape[1])))
    return Memory(
        memory.instances,
        key,
        grown(memory.features, instances, axis=1),
        grown(memory.outcome, instances, axis=1),
        start,
        grown(memory.time, occurrences, axis=1),
        grown(memory.source, occurrences, axis=1),
    )


def read(memory: Memory, member: int) -> Occurrences:
    start = memory.start[member, : memory.instances[member] + 1]
    instance = np.repeat(np.arange(len(start) - 1), np.diff(start))
    key, features, outcome = (
        column[member, instance] for column in (memory.key, memory.features, memory.outcome)
    )
    return Occurrences(
        key,
        features,
        outcome,
        memory.time[member, : start[-1]].copy(),
        memory.source[member, : start[-1]].copy(),
    )


def rewritten(memory: Memory, members: Ints | int, table: Occurrences) -> Memory:
    """The memory, with these members holding just the table."""
    order: list[AnyArray] = [table.key, *table.features.T, table.outcome, table.time]
    table = table.where(np.lexsort(order[::-1]))
    described = np.column_stack([table.features, table.outcome])
    is_first = np.ones(len(table.key), np.bool_)
    is_first[1:] = (table.key[1:] != table.key[:-1]) | (described[1:] != described[:-1]).any(axis=1)
    firsts, count = np.flatnonzero(is_first), len(table.key)
    memory = with_room(memory, len(firsts), count)
    memory.instances[members] = len(firsts)
    memory.key[members, : len(firsts)] = table.key[firsts]
    memory.features[members, : len(firsts)] = table.features[firsts]
    memory.outcome[members, : len(firsts)] = table.outcome[firsts]
    memory.start[members, : len(firsts) + 1] = np.append(firsts, count)
    memory.time[members, :count], memory.source[members, :count] = table.time, table.source
    return memory


def checked(saved: Memory, like: Memory, now: Ints) -> Memory:
    """A memory from a snapshot, refused unless compiled code can index it safely."""
    damaged = "snapshot: its IBL memory is damaged"
    require([(a.dtype, a.ndim) for a in saved] == [(a.dtype, a.ndim) for a in like], damaged)
    members, instances, occurrences = len(like.key), saved.key.shape[1], saved.time.shape[1]
    by_instance, by_occurrence = (members, instances), (members, occurrences)
    shapes = [(members,), by_instance, (*by_instance, like.features.shape[2]), by_instance]
    shapes += [(members, instances + 1), by_occurrence, by_occurrence]
    require([column.shape for column in saved] == shapes, damaged)
    require(((saved.instances >= 0) & (saved.instances <= instances)).all(), damaged)
    in_use = np.arange(instances) < saved.instances[:, None]
    require(
        (saved.start[:, 0] == 0).all() and (np.diff(saved.start.astype(np.int64))[in_use] > 0).all(), damaged
    )
    used = saved.start[np.arange(members), saved.instances]
    is_stored = np.arange(occurrences) < used[:, None]
    in_the_past = (saved.time >= 0) & (saved.time <= now[:, None])
    require((used <= occurrences).all() and in_the_past[is_stored].all(), damaged)
    return saved


@lean_kernel
def fullest(memory: Memory) -> tuple[int, int]:
    """The most instances, and the most occurrences, that any member holds."""
    instances = occurrences = 0
    for member in range(len(memory.instances)):
        instances = max(instances, memory.instances[member])
        occurrences = max(occurrences, memory.start[member, memory.instances[member]])
    return instances, occurrences


@lean_kernel
def warm(memory: Memory, column: NDArray[np.int32], members: Ints, row: int) -> None:
    """Fetch the occurrences of a member a few rows on. A large cohort's do not fit in the cache."""
    if row + _ROWS_AHEAD < len(members):
        member = members[row + _ROWS_AHEAD]
        for occurrence in range(0, min(memory.start[member, memory.instances[member]] + 16, 256), 16):
            prefetch(column[member], occurrence)


@lean_kernel
def matching(memory: Memory, member: int, key: np.uint64) -> tuple[int, int]:
    """The range of the member's instances that have this key."""
    keys = memory.key[member, : memory.instances[member]]
    if len(keys) > 16:
        return int(np.searchsorted(keys, key)), int(np.searchsorted(keys, key, side="right"))
    first = last = 0
    for other in keys:  # counting beats a search's mispredicted branches
        first += other < key
        last += other <= key
    return first, last


@lean_kernel
def remember(
    memory: Memory, member: int, key: np.uint64, features: Floats, outcome: float, time: int, source: int
) -> None:
    """Add one occurrence. The memory must have room for it."""
    place, last = matching(memory, member, key)
    beyond = last
    while place < beyond:
        middle = (place + beyond) // 2
        if _order(memory, member, middle, features, outcome) < 0:
            place = middle + 1
        else:
            beyond = middle
    start = memory.start[member]
    if place == last or _order(memory, member, place, features, outcome) != 0:
        _open_instance(memory, member, place)
        memory.key[member, place], memory.outcome[member, place] = key, outcome
        for feature in range(len(features)):
            memory.features[member, place, feature] = features[feature]

    times, sources, instances = memory.time[member], memory.source[member], memory.instances[member]
    slot = start[place + 1]
    while slot > start[place] and times[slot - 1] > time:
        slot -= 1
    _shift_up(times, slot, start[instances])
    _shift_up(sources, slot, start[instances])
    times[slot], sources[slot] = time, source
    for later in range(place + 1, instances + 1):
        start[later] += 1


@lean_kernel
def _order(memory: Memory, member: int, instance: int, features: Floats, outcome: float) -> float:
    """Negative if the instance sorts before these features and outcome, and 0 if it has them."""
    for feature in range(len(features)):
        if memory.features[member, instance, feature] != features[feature]:
            return float(memory.features[member, instance, feature] - features[feature])
    return float(memory.outcome[member, instance] - outcome)


@lean_kernel
def _open_instance(memory: Memory, member: int, place: int) -> None:
    count, width = memory.instances[member], memory.features.shape[2]
    _shift_up(memory.key[member], place, count)
    _shift_up(memory.outcome[member], place, count)
    _shift_up(memory.start[member], place, count + 1)
    for instance in range(count, place, -1):
        for feature in range(width):
            memory.features[member, instance, feature] = memory.features[member, instance - 1, feature]
    memory.instances[member] += 1


@lean_kernel
def _shift_up(values: NDArray[np.generic], first: int, end: int) -> None:
    for step in range(end - first):
        values[unsigned(end - step)] = values[unsigned(end - step - 1)]
