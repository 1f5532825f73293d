"""How a live agent is stored: whole now and then, and in between as the requests that changed it."""

from typing import Any, NamedTuple, Protocol

from google.protobuf import symbol_database

from cogserve_api.errors import require
from cogserve_api.live_messages import ChangeRequest
from cogserve_api.sealed import blob, nest, parse, seal, take_blob, take_nested, unseal
from cogserve_api.v1.live_pb2 import OpenRequest
from cogserve_api.v1.stored_pb2 import LiveChange, LiveHeader, Receipt
from cogserve_services.interfaces import State
from cogserve_services.serving.hosted import read_spec
from cogserve_services.serving.live import origins
from cogserve_services.serving.live.agent import LiveAgent
from cogserve_services.serving.live.receipts import receipt_for

_FIELD_OF = {
    field.message_type: field.name for field in LiveChange.DESCRIPTOR.oneofs_by_name["request"].fields
}


class Version(NamedTuple):
    incarnation: str
    sequence: int


class Records(Protocol):
    """Where agents are stored. A write happens only if the stored version is the expected one."""

    def names(self) -> list[str]: ...

    def check_durable(self) -> None:
        """Refuse, if what is stored could be lost."""

    def version(self, name: str) -> Version | None: ...

    def read_changes(self, name: str, after: Version, last: int) -> list[bytes] | None:
        """None if they are no longer there, as once the agent has been written whole."""

    def write_whole(
        self, name: str, expected: Version | None, new: Version, data: bytes, expires: bool
    ) -> bool: ...

    def write_change(
        self, name: str, expected: Version, new: Version, data: bytes, expires: bool
    ) -> bool: ...

    def renew(self, name: str) -> None:
        """Put off the expiry of a temporary agent."""


def pack_whole(header: LiveHeader, agent: LiveAgent) -> bytes:
    return seal({"header": blob(header), **nest("agent", agent.state())})


def unpack_whole(data: bytes, service: str) -> tuple[LiveHeader, LiveAgent]:
    record = unseal(data)
    state = take_nested(record, "agent")
    agent = LiveAgent.restored(read_spec(take_blob(state, "spec"), "agent", service), state)
    header = (
        parse(LiveHeader, take_blob(record, "header")) if "header" in record else _format_1_header(record)
    )
    return header, agent


def pack_change(request: Any, receipt: Receipt) -> bytes | None:
    """None for a request that cannot be made again from its own content, such as a piece of a snapshot."""
    if not (field := _FIELD_OF.get(request.DESCRIPTOR)):
        return None
    change = LiveChange(receipt=receipt, **{field: request})
    for known in ("name" if hasattr(request, "name") else "cohort", "handle", "sequence"):
        getattr(change, field).ClearField(known)
    return change.SerializeToString()


def unpack_change(data: bytes) -> tuple[ChangeRequest, Receipt]:
    change = parse(LiveChange, data)
    field = change.WhichOneof("request")
    require(field, "snapshot: it holds a change that this release does not know")
    return getattr(change, str(field)), change.receipt


def _format_1_header(record: State) -> LiveHeader:
    """Format 1 kept the request that opened the agent, and its latest request and reply."""

    def typed(name: str) -> Any:
        message_type = symbol_database.Default().GetSymbol(take_blob(record, f"{name}_type").decode())
        return parse(message_type, take_blob(record, name))

    origin = origins.of_format_1(parse(OpenRequest, take_blob(record, "origin")))
    sequence = int(take_blob(record, "sequence"))
    receipts = [receipt_for(typed("request"), typed("reply"))] if sequence else []
    return LiveHeader(incarnation="first", sequence=sequence, origin=origin, receipts=receipts)
