"""The pattern cache: the values that SARSA has changed since the network last trained."""

from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import Floats, Ints, Keys, grown
from cogserve_services.numerics.compiled import lean_kernel
from cogserve_services.sarsa_cc.network import Singles, copy


class Cache(NamedTuple):
    """Each member's entries, in the order of their first update. Spare entries are zero."""

    used: Ints  # [member]
    keys: Keys  # [member, entry, 2]: the hashes of the observation and of the option
    values: Floats  # [member, entry]
    patterns: Singles  # [member, entry, input]


def new_cache(size: int, inputs: int, room: int = 8) -> Cache:
    return Cache(
        np.zeros(size, np.int64),
        np.zeros((size, room, 2), np.uint64),
        np.zeros((size, room)),
        np.zeros((size, room, inputs), np.float32),
    )


def with_room(cache: Cache, entries: int) -> Cache:
    """The same cache, in arrays that let each member add so many entries."""
    needed = int(cache.used.max()) + entries
    if needed <= cache.values.shape[1]:
        return cache
    return Cache(
        cache.used,
        grown(cache.keys, needed, 1),
        grown(cache.values, needed, 1),
        grown(cache.patterns, needed, 1),
    )


@lean_kernel
def find(cache: Cache, member: int, seen: np.uint64, option: np.uint64) -> int:
    """The entry for this observation and option, or -1."""
    for entry in range(cache.used[member]):
        if cache.keys[member, entry, 0] == seen and cache.keys[member, entry, 1] == option:
            return entry
    return -1


@lean_kernel
def put(
    cache: Cache, member: int, seen: np.uint64, option: np.uint64, pattern: Singles, value: float
) -> None:
    """Update the entry in place, or add it."""
    entry = find(cache, member, seen, option)
    if entry < 0:
        entry = cache.used[member]
        cache.used[member] += 1
        cache.keys[member, entry, 0], cache.keys[member, entry, 1] = seen, option
        copy(pattern, cache.patterns[member, entry])
    cache.values[member, entry] = value


@lean_kernel
def empty(cache: Cache, member: int) -> None:
    used, cache.used[member] = cache.used[member], 0
    cache.keys[member, :used].fill(0)
    cache.values[member, :used].fill(0)
    cache.patterns[member, :used].fill(0)
