"""Reaching a service. Generated stubs take a connection in place of a channel, wherever the service is."""

import os
import random
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, Self, TypeVar

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from cogserve_api.addresses import is_loopback
from cogserve_api.arrays import MESSAGE_BYTES
from cogserve_api.errors import BY_STATUS, ServiceError, Unavailable, Unimplemented
from cogserve_specs.base import InputError
from cogserve_specs.kinds import check_service

Stub = TypeVar("Stub")
Result = TypeVar("Result")
Method = Callable[[Any], Any]

GREETING_SECONDS = 3
CALL_SECONDS = 180  # a step of a large cohort, or the first, which may have to compile
LONG_CALL_SECONDS = dict.fromkeys(("Train", "TrainOnPeople", "Score", "Trace", "Teach"), 900)
PATIENCE_SECONDS = 30
"""How long a call is repeated while its server is too busy or, for a live agent, away."""

# A server whose machine or network has died closes no connection, so only a ping finds it out.
_KEEPALIVE = [
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 5_000),
    ("grpc.http2.ping_timeout_ms", 5_000),
    ("grpc.http2.max_pings_without_data", 0),
]


class Connection:
    def __init__(self) -> None:
        self._stubs: dict[Any, Any] = {}

    def stub(self, stub_class: Callable[[Any], Stub]) -> Stub:
        if stub_class not in self._stubs:
            self._stubs[stub_class] = stub_class(self)
        stub: Stub = self._stubs[stub_class]
        return stub

    def patient(self) -> "Connection":
        """The same connection, whose calls are repeated while the service is away."""
        return self

    def impatient(self) -> "Connection":
        return self

    def hosted(self, cohort: str) -> Any:
        """The cohort itself, if it is in this process."""
        return None


class Embedded(Connection):
    """The same service code, without a socket."""

    def __init__(self, service: str) -> None:
        from cogserve.transport import hosting

        super().__init__()
        self.host = hosting.embedded(service)

    def unary_unary(self, path: str, **codecs: Any) -> Method:
        handle = self.host.method(path)

        def call(request: Any) -> Any:
            if handle is None:
                raise Unimplemented(f"the {self.host.name} service has no {path}")
            return handle(request, None)

        return call

    def hosted(self, cohort: str) -> Any:
        with self.host.cohorts.entry(cohort) as entry:
            return entry.hosted


class Remote(Connection):
    """Adds a deadline and the token to each call, and turns statuses into `ServiceError`s."""

    def __init__(
        self, service: str, address: str, token: str | None = None, authority: str | None = None
    ) -> None:
        """`authority` is the path of the certificate that the server's must be signed by, for TLS."""
        super().__init__()
        host, _, port = address.rpartition(":")
        if not (host and port.isdecimal() and 0 < int(port) < 65536):
            raise InputError(f"the address of the {service} service should be HOST:PORT, not {address!r}")
        self.name = f"the {service} service at {address}"
        self._metadata = (("authorization", f"Bearer {token}"),) if token else None
        options = [
            ("grpc.max_receive_message_length", MESSAGE_BYTES),
            ("grpc.enable_http_proxy", not is_loopback(host)),
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 1000),
            ("grpc.use_local_subchannel_pool", 1),
            # Somebody else's server may hang up on a client that pings it.
            *([] if service.startswith("external_") else _KEEPALIVE),
        ]
        self._patient = _Patient(self)
        if authority:
            credentials = grpc.ssl_channel_credentials(Path(authority).read_bytes())
            self.channel = grpc.secure_channel(address, credentials, options)
        else:
            self.channel = grpc.insecure_channel(address, options)

    def greet(self) -> None:
        """Fail within seconds unless the service is there and well."""
        check = health_pb2_grpc.HealthStub(self.channel).Check
        status = self._call(check, GREETING_SECONDS, health_pb2.HealthCheckRequest()).status
        if status != health_pb2.HealthCheckResponse.SERVING:
            raise Unavailable(f"{self.name} is not serving; its log says why")

    def unary_unary(self, path: str, **codecs: Any) -> Method:
        send = self.channel.unary_unary(path, **codecs)
        seconds = LONG_CALL_SECONDS.get(path.rpartition("/")[2], CALL_SECONDS)
        return partial(self._call, send, seconds)

    def patient(self) -> Connection:
        return self._patient

    def _call(self, send: Callable[..., Any], seconds: float, request: Any) -> Any:
        """A server that is too busy refuses a call before reading it, so any call can be sent again."""
        give_up, pause = time.monotonic() + PATIENCE_SECONDS, 0.02
        while True:
            try:
                return send(request, timeout=seconds, metadata=self._metadata)
            except grpc.RpcError as error:
                if not _is_overload(error) or time.monotonic() > give_up:
                    raise self._translate(error) from None
            time.sleep(random.SystemRandom().uniform(0, pause))
            pause = min(2 * pause, 1)

    def _translate(self, error: grpc.RpcError) -> ServiceError:
        status, details = error.code().name, error.details() or ""
        if status in ("UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED"):
            cause = details if "Redis" in details else details.rpartition(": ")[2]
            return Unavailable(f"cannot reach {self.name} ({cause})")
        return BY_STATUS.get(status, ServiceError)(f"{details} (from {self.name})")


class _Patient(Connection):
    def __init__(self, remote: Remote) -> None:
        super().__init__()
        self._remote = remote

    def unary_unary(self, path: str, **codecs: Any) -> Method:
        send = self._remote.unary_unary(path, **codecs)
        return lambda request: patiently(partial(send, request), PATIENCE_SECONDS)

    def impatient(self) -> Connection:
        return self._remote


def _is_overload(error: grpc.RpcError) -> bool:
    """As opposed to a limit on the agents' size or number, which waiting would not mend."""
    return error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED and "Concurrent RPC" in (error.details() or "")


@dataclass(frozen=True)
class Services:
    """Where each service is. One without an address is embedded. It can be sent to a worker."""

    addresses: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def only(cls, service: str, address: str | None) -> Self:
        return cls({service: address} if address else {})

    def check_names(self, used: Iterable[str]) -> None:
        """Refuse an address for a service that does not exist, which would otherwise go unnoticed."""
        for service in self.addresses.keys() - set(used):
            check_service(service)

    def __getitem__(self, service: str) -> Connection:
        if service not in self.addresses:
            if service.startswith("external_"):
                raise InputError(f"say where the external server is, with --connect {service}=HOST:PORT")
            return _embedded(service)
        token, authority = os.environ.get("COGSERVE_TOKEN"), os.environ.get("COGSERVE_TLS_CA")
        return _remote(service, self.addresses[service], token, authority)


def patiently(
    attempt: Callable[[], Result], seconds: float, pause: Callable[[], None] = lambda: time.sleep(0.1)
) -> Result:
    """Try again for so long, while a service is away."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return attempt()
        except Unavailable:
            if time.monotonic() > deadline:
                raise
        pause()


@cache
def _embedded(service: str) -> Embedded:
    return Embedded(service)


@cache
def _remote(service: str, address: str, token: str | None, authority: str | None) -> Remote:
    connection = Remote(service, address, token, authority)
    connection.greet()
    return connection
