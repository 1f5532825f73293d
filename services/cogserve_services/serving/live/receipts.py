"""Telling a repeat from a new request, for any number of clients of one agent."""

import time
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf import symbol_database
from google.protobuf.message import Message

from cogserve_api.errors import FailedPrecondition
from cogserve_api.options import digest
from cogserve_api.sealed import parse
from cogserve_api.v1.stored_pb2 import Receipt

KEPT_SECONDS, FEWEST_KEPT = 600, 16
"""A receipt is kept for far longer than any client repeats a request, and those of a few handles for good."""


class Receipts:
    """Each handle's latest. Clients without a handle count as one."""

    def __init__(self, oldest_first: Iterable[Receipt] = ()) -> None:
        self._latest: OrderedDict[str, Receipt] = OrderedDict()
        for receipt in oldest_first:
            self.add(receipt)

    def __iter__(self) -> Iterator[Receipt]:
        return iter(self._latest.values())

    def __len__(self) -> int:
        return len(self._latest)

    def earlier_reply(self, request: Any, changes: int) -> Message | None:
        """The reply to a repeat, or None for a new request to an agent that has had so many `changes`."""
        latest = self._latest.get(request.handle)
        if latest and latest.sequence == request.sequence and latest.request_digest == _digest(request):
            reply_type = request.DESCRIPTOR.full_name.removesuffix("Request") + "Response"
            return parse(symbol_database.Default().GetSymbol(reply_type), latest.reply)
        if not request.handle and request.sequence != changes + 1:
            raise FailedPrecondition(f"sequence: the next is {changes + 1}, not {request.sequence}")
        if request.handle and request.sequence <= (used := self._used_by(request.handle)):
            raise FailedPrecondition(f"sequence: this handle's next must be above {used}")
        return None

    def call_off(self, handle: str, sequence: int) -> None:
        """Refuse the handle's requests up to this one, should any arrive after their caller gave up."""
        if handle and sequence > self._used_by(handle):
            self.add(Receipt(handle=handle, sequence=sequence, time=int(time.time())))

    def add(self, receipt: Receipt) -> None:
        self._latest[receipt.handle] = receipt
        self._latest.move_to_end(receipt.handle)
        while len(self) > FEWEST_KEPT and next(iter(self)).time + KEPT_SECONDS < receipt.time:
            self._latest.popitem(last=False)

    def _used_by(self, handle: str) -> int:
        return self._latest[handle].sequence if handle in self._latest else 0


def receipt_for(request: Any, reply: Message) -> Receipt:
    return Receipt(
        handle=request.handle,
        sequence=request.sequence,
        request_digest=_digest(request),
        reply=reply.SerializeToString(),
        time=int(time.time()),
    )


def _digest(request: Message) -> int:
    return digest(request.DESCRIPTOR.name.encode() + request.SerializeToString(deterministic=True))
