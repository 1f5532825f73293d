"""A server's open cohorts: their ids, sequence numbers, limits, expiry and durability."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar, cast

from google.protobuf.message import Message

from cogserve_api import errors
from cogserve_services.serving.hosted import Hosted
from cogserve_services.serving.limits import Limits
from cogserve_specs.base import ServedSpec

HostedT = TypeVar("HostedT", bound=Hosted)
Request = TypeVar("Request", bound=Message)
Reply = TypeVar("Reply", bound=Message)

_REFUSALS = (
    errors.InvalidArgument,
    errors.FailedPrecondition,
    errors.ResourceExhausted,
    errors.Unimplemented,
)
_WEIGH_EVERY = 32
_EXPIRIES_KEPT = 100_000


@dataclass
class Entry:
    origin: Message  # the request that created it
    build: Callable[[], Hosted]  # makes it anew, for a snapshot to be restored into
    hosted: Hosted
    durable: bool = False
    sequence: int = 0
    request: Message | None = None  # the latest change, and its answer
    reply: Message | None = None
    transfer: bytearray = field(default_factory=bytearray)  # a snapshot on its way in or out
    weight: int = 0  # in bytes
    used_at: float = field(default_factory=time.monotonic)
    lock: threading.Lock = field(default_factory=threading.Lock)


class Archive(Protocol):
    """Where cohorts keep what outlives the process."""

    def load(self, cohort: str) -> Entry | None: ...

    def commit(self, cohort: str, entry: Entry) -> None: ...

    def delete(self, cohort: str) -> None: ...

    def release(self, cohort: str) -> None:
        """Delete what an abandoned cohort stored, but never a durable agent."""


class Cohorts:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.archive: Archive | None = None
        self.weight = 0
        self._entries: dict[str, Entry] = {}
        self._expired: dict[str, None] = {}  # an ordered set
        self._lock = threading.RLock()  # taken after an entry's lock, never before

    def __len__(self) -> int:
        return len(self._entries)

    def ids(self, kind: type[Hosted]) -> list[str]:
        with self._lock:
            return [cohort for cohort, entry in self._entries.items() if isinstance(entry.hosted, kind)]

    def create(
        self,
        cohort: str,
        origin: Message,
        spec: ServedSpec,
        size: int,
        build: Callable[[], Hosted],
        start: Callable[[], Hosted] | None = None,
        durable: bool = False,
    ) -> None:
        """Open a cohort, made by `start` or else `build`. Nothing happens if this very request opened it."""
        errors.require(0 < len(cohort) <= 200, "cohort: an id or name has 1 to 200 characters")
        if not self.exists(cohort, origin):
            if size > self.limits.members:
                raise errors.ResourceExhausted(
                    f"keys: a cohort holds at most {self.limits.members:,} members"
                )
            self._admit(size * spec.member_bytes())
            entry = Entry(origin, build, (start or build)(), durable and self.archive is not None)
            with entry.lock:
                with self._lock:
                    if self.exists(cohort, origin):  # its twin won a race
                        return
                    self._hold(cohort, entry)
                self._commit(cohort, entry)

    def exists(self, cohort: str, origin: Message) -> bool:
        entry = self._find(cohort)
        if entry and (type(entry.origin) is not type(origin) or entry.origin != origin):
            raise errors.AlreadyExists(f"cohort: {cohort!r} exists already, with other settings")
        return entry is not None

    @contextmanager
    def entry(self, cohort: str) -> Iterator[Entry]:
        entry = self._acquire(cohort)
        try:
            yield entry
        finally:
            entry.used_at = time.monotonic()
            entry.lock.release()

    @contextmanager
    def reading(self, cohort: str, kind: type[HostedT]) -> Iterator[HostedT]:
        with self.entry(cohort) as entry:
            yield _as(kind, entry)

    def change(
        self, cohort: str, request: Request, kind: type[HostedT], apply: Callable[[HostedT, Request], Reply]
    ) -> Reply:
        """Apply a request exactly once. `apply` must refuse, if it does, before it changes anything."""
        return self.change_entry(cohort, request, lambda entry: apply(_as(kind, entry), request))

    def change_entry(self, cohort: str, request: Any, apply: Callable[[Entry], Reply]) -> Reply:
        with self.entry(cohort) as entry:
            if request.sequence != entry.sequence + 1:
                if type(request) is type(entry.request) and request == entry.request:
                    return cast(Reply, entry.reply)
                raise errors.FailedPrecondition(
                    f"sequence: the next is {entry.sequence + 1}, not {request.sequence}"
                )
            self.make_room(0)
            try:
                reply = apply(entry)
            except _REFUSALS:
                raise
            except BaseException:
                self._drop(cohort)  # it may be half changed, so nobody may use it again
                raise
            entry.sequence, entry.request, entry.reply = request.sequence, request, reply
            self._commit(cohort, entry)
            if entry.sequence % _WEIGH_EVERY == 0:
                self.weigh(entry)
            return reply

    def close(self, cohort: str) -> None:
        entry = self._entries.get(cohort)
        with entry.lock if entry else threading.Lock(), self._lock:
            if self.archive:
                self.archive.delete(cohort)
            self._drop(cohort)

    def reap(self) -> list[str]:
        """Free abandoned cohorts. A durable agent only leaves memory, and comes back when it is called."""
        reaped = []
        for cohort, entry in list(self._entries.items()):
            if time.monotonic() - entry.used_at > self.limits.idle_seconds and entry.lock.acquire(
                blocking=False
            ):
                with self._lock:
                    self._drop(cohort)
                    if not entry.durable:
                        self._expired[cohort] = None
                    if len(self._expired) > _EXPIRIES_KEPT:
                        del self._expired[next(iter(self._expired))]
                entry.lock.release()
                reaped.append(cohort)
        if self.archive:
            for cohort in reaped:
                self.archive.release(cohort)
        return reaped

    def make_room(self, wanted: int) -> None:
        if self.weight + wanted > self.limits.memory_mb << 20:
            raise errors.ResourceExhausted(
                f"this would take the service's cohorts past their limit of {self.limits.memory_mb:,} MB"
            )

    def weigh(self, entry: Entry) -> None:
        weight = len(entry.transfer) + entry.hosted.weight()
        with self._lock:
            self.weight += weight - entry.weight
            entry.weight = weight

    def _admit(self, weight: int) -> None:
        if len(self._entries) >= self.limits.cohorts:
            raise errors.ResourceExhausted(
                f"the service already holds its limit of {self.limits.cohorts:,} cohorts"
            )
        self.make_room(weight)

    def _hold(self, cohort: str, entry: Entry) -> None:
        self._entries[cohort] = entry
        self._expired.pop(cohort, None)
        self.weigh(entry)

    def _drop(self, cohort: str) -> None:
        with self._lock:
            if entry := self._entries.pop(cohort, None):
                self.weight -= entry.weight

    def _commit(self, cohort: str, entry: Entry) -> None:
        if entry.durable and self.archive:
            try:
                self.archive.commit(cohort, entry)
            except BaseException:
                self._drop(cohort)  # the next call reads back whichever state Redis has
                raise

    def _find(self, cohort: str) -> Entry | None:
        if (entry := self._entries.get(cohort)) or not self.archive:
            return entry
        with self._lock:
            if cohort not in self._entries and (stored := self.archive.load(cohort)):
                self._admit(0)
                self._hold(cohort, stored)
            return self._entries.get(cohort)

    def _acquire(self, cohort: str) -> Entry:
        while entry := self._find(cohort):
            entry.lock.acquire()
            if self._entries.get(cohort) is entry:
                return entry
            entry.lock.release()  # it was dropped while this call waited
        if cohort in self._expired:
            raise errors.NotFound(
                f"cohort: {cohort!r} expired after {self.limits.idle_seconds:g} s without a call"
            )
        raise errors.NotFound(
            f"cohort: there is no {cohort[:200]!r}; it was closed, or the service restarted"
        )


def _as(kind: type[HostedT], entry: Entry) -> HostedT:
    if not isinstance(entry.hosted, kind):
        raise errors.FailedPrecondition("cohort: this call is not for a cohort of that kind")
    return entry.hosted
