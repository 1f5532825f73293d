"""The pattern cache as Redis holds it: a field for each member, in the cohort's own hash."""

import numpy as np

from cogserve_api.arrays import LARGEST_NUMBER, Ints
from cogserve_api.errors import FailedPrecondition
from cogserve_services.interfaces import Store
from cogserve_services.sarsa_cc.cache import Cache, with_room

_FIELDS = ("keys", "values", "patterns")


class Mirror:
    """Writes the cache through in bulk. Look-ups stay in memory, where they cost a thousandth as much.

    Fields carry a fingerprint of the cohort, so that another which is given its id inherits nothing.
    """

    def __init__(self, store: Store, fingerprint: int, inputs: int) -> None:
        self._store, self._prefix = store, f"patterns:{fingerprint:016x}:"
        self._entry = np.dtype([("keys", "<u8", 2), ("values", "<f8"), ("patterns", "<f4", inputs)])

    def write(self, cache: Cache, members: Ints) -> None:
        counts = cache.used[members]
        entries = np.empty((len(members), counts.max(initial=0)), self._entry)
        for name in _FIELDS:
            entries[name] = getattr(cache, name)[members, : entries.shape[1]]
        rows = zip(members.tolist(), entries, counts.tolist(), strict=True)
        self._store.write(
            {f"{self._prefix}{member}": own[:count].tobytes() or None for member, own, count in rows}
        )

    def read(self, cache: Cache) -> Cache:
        """An empty cache, filled with what an earlier server left."""
        stored = self._store.read()
        for member in range(len(cache.used)) if stored else ():
            data = stored.get(f"{self._prefix}{member}", b"")
            entries = np.frombuffer(data, self._entry, len(data) // self._entry.itemsize)
            sound = (np.abs(entries["values"]) <= LARGEST_NUMBER**2).all()
            if entries.nbytes != len(data) or not (sound and np.isfinite(entries["patterns"]).all()):
                raise FailedPrecondition(
                    "the pattern cache in Redis is damaged; Close the cohort to delete it"
                )
            cache = with_room(cache, len(entries) - int(cache.used.max()))
            cache.used[member] = len(entries)
            for name in _FIELDS:
                getattr(cache, name)[member, : len(entries)] = entries[name]
        return cache
