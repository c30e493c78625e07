"""HTTP bodies: those of requests, read within a limit, and those of replies."""

from collections.abc import AsyncIterator

import msgspec
from starlette.requests import Request as HttpRequest
from starlette.responses import Response

from grigri.domain.errors import Invalid


async def limited(http: HttpRequest, limit: int) -> AsyncIterator[bytes]:
    """The request's body, refused as soon as it is known to be past the limit."""
    too_large = Invalid(f"the request is past the limit of {limit >> 20} MiB")
    if int(http.headers.get("content-length", 0)) > limit:
        raise too_large
    async for chunk in http.stream():
        if (limit := limit - len(chunk)) < 0:
            raise too_large
        yield chunk


def json_response(reply: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(reply), status, media_type="application/json")
