"""The token check, which stands before everything but health."""

import hmac
from collections.abc import Callable
from typing import Any

import grpc


class TokenGuard(grpc.ServerInterceptor):
    def __init__(self, token: str) -> None:
        self._expected = f"Bearer {token}".encode()

    def intercept_service(self, continuation: Callable[[grpc.HandlerCallDetails], Any], details: Any) -> Any:
        offered = dict(details.invocation_metadata).get("authorization", "")
        if details.method.startswith("/grpc.health.v1.Health/") or hmac.compare_digest(
            offered.encode(), self._expected
        ):
            return continuation(details)
        return _REFUSAL


def _refuse(requests: object, context: grpc.ServicerContext) -> Any:
    context.abort(grpc.StatusCode.UNAUTHENTICATED, "the token is missing or wrong (see COGSERVE_TOKEN)")


# A streaming handler answers any kind of call, and without reading the request.
_REFUSAL: Any = grpc.stream_stream_rpc_method_handler(_refuse)
