"""A live agent as a service holds it. With Redis, a change is stored before it is answered.

Other servers may hold the same agent. Each catches up with the records before a call, and its write counts
only if nobody has written since.
"""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self, cast

from cogserve_api.errors import NotFound, Unavailable, require
from cogserve_api.live import Change, Choose, Status
from cogserve_api.live_messages import read_change
from cogserve_api.sealed import parse
from cogserve_api.v1.live_pb2 import ChooseResponse
from cogserve_api.v1.stored_pb2 import LiveHeader, Receipt
from cogserve_services.interfaces import State
from cogserve_services.serving.entries import Entry, Reply
from cogserve_services.serving.live.agent import LiveAgent
from cogserve_services.serving.live.journal import Journal
from cogserve_services.serving.live.receipts import Receipts, receipt_for
from cogserve_services.serving.live.records import (
    Records,
    Version,
    pack_change,
    pack_whole,
    unpack_change,
    unpack_whole,
)

CHANGES_TO_WHOLE, FEWEST_CHANGE_BYTES, LONGEST_REPLAY_SECONDS = 4, 128 << 10, 5
"""An agent is written whole once its stored changes take this many times its own room, or are slow to replay.
So the bytes written for each change do not grow with the agent."""

_REQUESTS_BETWEEN_COPIES = 64
"""Beside a request a copy costs little, and a server has many journals to keep short."""

_RECEIPT_BYTES, _LONGEST_HANDLE = 600, 64


class Overtaken(Unavailable):
    """Another server changed the agent first. Nothing has happened here, so the request may be repeated."""


class LiveEntry(Entry):
    _has_just_caught_up = False

    def __init__(self, name: str, header: LiveHeader, agent: LiveAgent, records: Records | None) -> None:
        super().__init__()
        self.name, self.journal, self.records = name, Journal(agent), records
        self.incarnation, self.sequence = header.incarnation, header.sequence
        self.origin, self.receipts = header.origin, Receipts(header.receipts)
        self.expires = header.temporary
        self.leaves_memory = header.temporary or records is not None
        self._note_whole(0)

    @classmethod
    def new(cls, name: str, agent: LiveAgent, origin: str, temporary: bool, records: Records | None) -> Self:
        """If another server stores one of this name first, this one is gone as soon as it catches up."""
        header = LiveHeader(incarnation=secrets.token_hex(6), origin=origin, temporary=temporary)
        entry = cls(name, header, agent, records)
        if records:
            entry._write_whole(records, None, entry.version)
        return entry

    @classmethod
    def recalled(cls, name: str, whole: bytes, service: str, records: Records) -> Self:
        """As it was when it was last written whole."""
        entry = cls(name, *unpack_whole(whole, service), records)
        entry._note_whole(len(whole))
        return entry

    @property
    def hosted(self) -> LiveAgent:
        return self.journal.agent

    @property
    def version(self) -> Version:
        return Version(self.incarnation, self.sequence)

    def new_handle(self) -> str:
        return f"{self.incarnation}-{secrets.token_hex(8)}"

    def check_handle(self, handle: str) -> None:
        require(len(handle) <= _LONGEST_HANDLE, "handle: it is not one that Open gave")
        if handle and handle.partition("-")[0] != self.incarnation:
            raise NotFound(f"handle: its agent is gone, and another now has the name {self.name!r}")

    def apply(self, change: Change) -> Any:
        """For a caller in this process, which never repeats a request."""
        with self.lock:
            self._check_open()
            try:
                return self.journal.apply(change)
            except SystemError as error:  # as numba wraps a Ctrl-C that lands inside one of its calls
                raise _first_cause(error) from None

    def status(self) -> Status:
        with self.lock:
            self._check_open()
            return self.hosted.status()

    def change(self, request: Any, apply: Callable[[], Reply]) -> Reply:
        self.check_handle(request.handle)
        if (earlier := self.receipts.earlier_reply(request, self.sequence)) is not None:
            return cast(Reply, earlier)
        before, started = self.journal.mark(), time.thread_time()
        reply = apply()
        try:
            receipt = receipt_for(request, reply)
            if self.records:
                self._replay_seconds += time.thread_time() - started
                self._write(self.records, request, receipt)
        except BaseException:
            self.journal.return_to(before)  # if Redis did store it, catching up will bring it back
            raise
        self._count(receipt)
        return reply

    def restore(self, saved: State) -> None:
        agent = LiveAgent(self.hosted.spec)
        agent.restore(saved)
        self.journal.replace(agent)

    @contextmanager
    def up_to_date(self) -> Iterator[None]:
        """For a holder that passes it on to a handler, whose first catching up would only ask Redis again."""
        self._has_just_caught_up = True
        try:
            yield
        finally:
            self._has_just_caught_up = False

    def catch_up(self) -> None:
        if self._has_just_caught_up:
            self._has_just_caught_up = False
            return
        if not self.records or (stored := self.records.version(self.name)) == self.version:
            return
        if self._was_lost(stored):
            self.is_gone = not self._write_whole(self.records, stored, self.version)
        elif not stored or stored.incarnation != self.incarnation:
            self.is_gone = True
        elif changes := self.records.read_changes(self.name, self.version, stored.sequence):
            for change in changes:
                self._replay(change)
        else:
            self.is_gone = True  # from memory, so that it is recalled whole

    def size(self) -> int:
        """The journal's copy is as large as the agent."""
        return super().size() + self.hosted.weight() + _RECEIPT_BYTES * len(self.receipts)

    def state_name(self) -> str:
        return f"{self.incarnation}:{self.sequence}"

    def _was_lost(self, stored: Version | None) -> bool:
        """A power cut may take Redis's latest writes, and a temporary agent's Redis may evict it."""
        if stored is None:
            return self.expires
        return stored.incarnation == self.incarnation and stored.sequence < self.sequence

    def _check_open(self) -> None:
        if self.is_gone:
            raise NotFound(f"the agent {self.name!r} was closed")

    def _count(self, receipt: Receipt) -> None:
        self.receipts.add(receipt)
        self.sequence += 1
        if self.sequence % _REQUESTS_BETWEEN_COPIES == 0:
            self.journal.replace(self.hosted)

    def _replay(self, data: bytes) -> None:
        started, (request, receipt) = time.thread_time(), unpack_change(data)
        answer = self.journal.apply(change := read_change(request))
        told = parse(ChooseResponse, receipt.reply).position if isinstance(change, Choose) else None
        if told is not None and told != answer.position:
            # Another processor or release may round differently. What the caller was told stands.
            self.hosted.ledger.position = told
            self.journal.replace(self.hosted)
        self._count(receipt)
        self._change_bytes += len(data)
        self._replay_seconds += time.thread_time() - started

    def _write(self, records: Records, request: Any, receipt: Receipt) -> None:
        change, new = pack_change(request, receipt), Version(self.incarnation, self.sequence + 1)
        has_room = self._change_bytes < max(CHANGES_TO_WHOLE * self._whole_bytes, FEWEST_CHANGE_BYTES)
        if change and has_room and self._replay_seconds < LONGEST_REPLAY_SECONDS:
            written = records.write_change(self.name, self.version, new, change, self.expires)
            self._change_bytes += len(change)
        else:
            written = self._write_whole(records, self.version, new, receipt)
        if not written:
            raise Overtaken(f"another server is changing {self.name!r} at the same time")

    def _write_whole(
        self, records: Records, expected: Version | None, new: Version, *newest: Receipt
    ) -> bool:
        header = LiveHeader(
            **new._asdict(), origin=self.origin, temporary=self.expires, receipts=[*self.receipts, *newest]
        )
        whole = pack_whole(header, self.hosted)
        if written := records.write_whole(self.name, expected, new, whole, self.expires):
            self._note_whole(len(whole))
        return written

    def _note_whole(self, size: int) -> None:
        self._whole_bytes, self._change_bytes, self._replay_seconds = size, 0, 0.0


def _first_cause(error: BaseException) -> BaseException:
    return _first_cause(error.__cause__) if error.__cause__ else error
