"""HTTP bodies: those of requests, read within a limit, and those of replies."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar

import msgspec
from starlette.requests import ClientDisconnect
from starlette.requests import Request as HttpRequest
from starlette.responses import Response

from grigri import VERSION
from grigri.domain.bounds import check_bounds
from grigri.domain.errors import GrigriError, Invalid, Unsupported, escaped, quoted

T = TypeVar("T")
Endpoint = Callable[[HttpRequest], Awaitable[Response]]

MAX_ANONYMOUS_BYTES = 1024 * 1024

_log = logging.getLogger(__name__)
_STATUS = {
    "invalid": 400,
    "unauthenticated": 401,
    "denied": 403,
    "not-found": 404,
    "conflict": 409,
    "outdated": 409,
    "unsupported": 422,
    "unavailable": 503,
    "interrupted": 503,
}


async def stream_body(http: HttpRequest, limit: int) -> AsyncIterator[bytes]:
    """The request's body, refused as soon as it is known to be past the limit."""
    too_large = Invalid(f"the request is past the limit of {limit >> 20} MiB")
    if int(http.headers.get("content-length", 0)) > limit:
        raise too_large
    async for chunk in http.stream():
        if (limit := limit - len(chunk)) < 0:
            raise too_large
        yield chunk


async def read_body(http: HttpRequest, limit: int) -> bytes:
    return b"".join([chunk async for chunk in stream_body(http, limit)])


def parse_body(body: bytes, kind: type[T], what: str) -> T:
    """A JSON body of the right shape, and within bounds. `what` names it in the refusal."""
    try:
        value = msgspec.json.decode(body or b"{}", type=kind)
        check_bounds(value)
    except (msgspec.DecodeError, UnicodeError, RecursionError, Invalid) as error:
        raise Invalid(f"malformed {what}: {error}") from None
    return value


async def response_of(handler: Endpoint, http: HttpRequest) -> Response:
    """A refusal becomes its status and an `error` object. A fault is logged, and becomes 500."""
    try:
        return await handler(http)
    except GrigriError as error:
        return refusal_response(error)
    except ClientDisconnect:
        return Response(status_code=400)
    except Exception as error:
        _log.exception("%s %r failed", http.method, http.scope["path"])
        return refusal_response(unexpected(error))


def json_response(reply: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(reply), status, media_type="application/json")


def refusal_response(error: GrigriError) -> Response:
    """One printable line, whatever text of the caller's is in it."""
    cause, cure = (text and escaped(text.replace("\n", " ")) for text in (error.cause, error.cure))
    body = {"error": {"code": error.code, "cause": cause, "cure": cure, "release": VERSION}}
    return json_response(body, status_of(error))


def status_of(error: GrigriError) -> int:
    return _STATUS.get(error.code, 500)


def unknown_request(name: str) -> Unsupported:
    return Unsupported(
        f"the controller does not know the request {quoted(name)}",
        cure="use a client of the controller's version",
    )


def unexpected(error: Exception) -> GrigriError:
    """What a caller is told of a fault. Its text may hold a secret, so only the log has that."""
    cause = f"the controller met an unexpected {type(error).__name__}"
    return GrigriError(cause, cure="nothing was changed; its log has more")
