"""Reaching a service. Generated stubs take a connection in place of a channel, wherever the service is."""

import os
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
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
LONG_CALL_SECONDS = {"Train": 900, "Score": 900, "Teach": 900}


class Connection:
    def __init__(self) -> None:
        self._stubs: dict[Any, Any] = {}

    def stub(self, stub_class: Callable[[Any], Stub]) -> Stub:
        if stub_class not in self._stubs:
            self._stubs[stub_class] = stub_class(self)
        stub: Stub = self._stubs[stub_class]
        return stub


class Embedded(Connection):
    """The same service code and the same messages, without a socket."""

    def __init__(self, service: str) -> None:
        from cogserve import hosting

        super().__init__()
        self.host = hosting.embedded(service)

    def unary_unary(self, path: str, **codecs: Any) -> Method:
        handle = self.host.method(path)

        def call(request: Any) -> Any:
            if handle is None:
                raise Unimplemented(f"the {self.host.name} service has no {path}")
            return handle(request, None)

        return call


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
        ]
        if authority:
            credentials = grpc.ssl_channel_credentials(Path(authority).read_bytes())
            self.channel = grpc.secure_channel(address, credentials, options)
        else:
            self.channel = grpc.insecure_channel(address, options)

    def greet(self) -> None:
        """Fail within seconds unless the service is there and well."""
        check = health_pb2_grpc.HealthStub(self.channel).Check
        try:
            status = check(health_pb2.HealthCheckRequest(), timeout=GREETING_SECONDS).status
        except grpc.RpcError as error:
            raise self._translate(error) from None
        if status != health_pb2.HealthCheckResponse.SERVING:
            raise Unavailable(f"{self.name} is not serving; its log says why")

    def unary_unary(self, path: str, **codecs: Any) -> Method:
        send = self.channel.unary_unary(path, **codecs)
        seconds = LONG_CALL_SECONDS.get(path.rpartition("/")[2], CALL_SECONDS)

        def call(request: Any) -> Any:
            try:
                return send(request, timeout=seconds, metadata=self._metadata)
            except grpc.RpcError as error:
                raise self._translate(error) from None

        return call

    def _translate(self, error: grpc.RpcError) -> ServiceError:
        status, details = error.code().name, error.details() or ""
        if status in ("UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED"):
            cause = details if "Redis" in details else details.rpartition(": ")[2]
            return Unavailable(f"cannot reach {self.name} ({cause})")
        return BY_STATUS.get(status, ServiceError)(f"{details} (from {self.name})")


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
