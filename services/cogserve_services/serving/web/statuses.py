"""Each way of refusing a call, as an HTTP status."""

from cogserve_api import errors


class TooLarge(errors.ResourceExhausted):
    """The request's body is over its limit."""


class Busy(errors.ResourceExhausted):
    """The call was not begun, and may be sent again."""


class WrongVerb(errors.Unimplemented):
    """A call is a POST."""


_BY_STATUS = {
    "INVALID_ARGUMENT": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "ALREADY_EXISTS": 409,
    "FAILED_PRECONDITION": 409,
    "RESOURCE_EXHAUSTED": 429,
    "INTERNAL": 500,
    "UNIMPLEMENTED": 501,
    "UNAVAILABLE": 503,
}

MEANINGS = {
    400: "Bad input. The message names the field.",
    401: "The token or key is missing or wrong.",
    403: "The page's origin is not listed, or its key does not allow this.",
    404: "There is no such agent.",
    409: "A wrong sequence number, a call out of turn, or a name that another agent has.",
    413: "The body is too large.",
    429: "A limit was reached. With Retry-After, send the same request again.",
    500: "A fault of the server, whose log has more.",
    501: "This server or this kind of agent has no such call.",
    503: "Redis is away. Send the same request again.",
}


def as_http(status: str, error: Exception) -> tuple[int, dict[str, str]]:
    """Its number, and the headers that go with it."""
    match error:
        case TooLarge():
            return 413, {}
        case WrongVerb():
            return 405, {"Allow": "POST"}
        case errors.Unauthenticated():
            return 401, {"WWW-Authenticate": "Bearer"}
        case Busy() | errors.Unavailable():
            return _BY_STATUS[status], {"Retry-After": "1"}
        case _:
            return _BY_STATUS[status], {}
