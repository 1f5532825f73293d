"""The calls that HTTP offers, from JSON to JSON, and what the holder of a key may do with them."""

import json
from collections.abc import Callable
from typing import Any

from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message

from cogserve_api.errors import InvalidArgument, NotFound, PermissionDenied, ResourceExhausted, require
from cogserve_api.v1.live_pb2 import ChooseRequest, OpenRequest
from cogserve_services.serving.host import Host
from cogserve_services.serving.live.entry import LiveEntry
from cogserve_services.serving.live.keys import Grant
from cogserve_services.serving.telemetry import Telemetry

KEY_MAY_CALL = ("Open", "Choose", "Respond", "Explain", "ExplainModel")

# A single participant must not be able to fill the server. Some models grow with the square of their options.
KEY_BODY_BYTES, KEY_OPTIONS, KEY_SHARES_OF_MEMORY = 64 << 10, 1000, 64

_OF_PACKED_ARRAYS = ("cogserve_api.v1.AgentService", "cogserve_api.v1.ScoringService")
_FINDING_FIELDS = {"name", "handle", "sequence"}


class Method:
    def __init__(self, descriptor: MethodDescriptor, handle: Callable[[Any, None], Any], host: Host) -> None:
        self.descriptor, self.name = descriptor, descriptor.name
        self._handle, self._cohorts = handle, host.cohorts
        self._request_class = message_factory.GetMessageClass(descriptor.input_type)
        self._agent_field = "cohort" if "cohort" in descriptor.input_type.fields_by_name else "name"

    def read(self, body: bytes) -> Any:
        require(body.lstrip()[:1] in (b"{", b""), "the body must be a JSON object")
        try:
            return json_format.Parse(body.strip() or b"{}", self._request_class())
        except (json_format.ParseError, UnicodeDecodeError) as error:
            raise InvalidArgument(" ".join(str(error).split())) from None

    def answer(self, request: Message, grant: Grant | None) -> str:
        reply = self._call_with_key(request, grant) if grant else self._handle(request, None)
        return json.dumps(json_format.MessageToDict(reply, always_print_fields_with_no_presence=True))

    def _call_with_key(self, request: Message, grant: Grant) -> Any:
        self._check_allowed(request, grant)
        with self._cohorts.entry(grant.name) as entry:
            if not (isinstance(entry, LiveEntry) and entry.incarnation == grant.incarnation):
                raise NotFound(f"the key's agent is gone, and another now has the name {grant.name!r}")
            if isinstance(request, OpenRequest):  # which can add a receipt, and is not a change
                self._cohorts.weigh(entry)
            if entry.weight > (share := (self._cohorts.limits.memory_mb << 20) // KEY_SHARES_OF_MEMORY):
                raise ResourceExhausted(
                    f"a key plays an agent of at most {share / 2**20:.3g} MB; see --max-memory-mb"
                )
            with entry.up_to_date():
                return self._handle(request, None)

    def _check_allowed(self, request: Message, grant: Grant) -> None:
        if self.name not in KEY_MAY_CALL:
            raise PermissionDenied(f"a key may call only {', '.join(KEY_MAY_CALL)}")
        if getattr(request, self._agent_field) != grant.name:
            raise PermissionDenied(f"{self._agent_field}: this key is for {grant.name!r} alone")
        match request:
            case OpenRequest() if {field.name for field, _ in request.ListFields()} - _FINDING_FIELDS:
                raise PermissionDenied("a key finds its agent by name, and makes none")
            case ChooseRequest() if max(len(request.options), len(request.attributes)) > KEY_OPTIONS:
                raise ResourceExhausted(f"options: a key may offer at most {KEY_OPTIONS:,}")


def methods_of(host: Host, telemetry: Telemetry) -> dict[str, Method]:
    """By path."""
    return {
        f"/{service}/{name}": Method(
            descriptor_pool.Default().FindMethodByName(f"{service}.{name}"),
            telemetry.timed(name, handler.unary_unary),
            host,
        )
        for service, handlers in host.handlers.items()
        if service not in _OF_PACKED_ARRAYS
        for name, handler in handlers.items()
    }
