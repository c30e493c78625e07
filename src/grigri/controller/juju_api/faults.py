"""Refusals in Juju's form, whose codes clients act on."""

import logging
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from grigri.controller.api.bodies import unexpected
from grigri.domain.documents import Json
from grigri.domain.errors import Disabled, GrigriError, escaped

T = TypeVar("T")

_CODES = {
    "invalid": "not valid",
    "not-found": "not found",
    "unsupported": "not supported",
    "unauthenticated": "unauthorized access",
    "denied": "unauthorized access",
    "unavailable": "try again",
    "interrupted": "try again",
}

_log = logging.getLogger(__name__)


class Coded(GrigriError):
    """A refusal with a code of Juju's that no class of grigri's stands for."""

    def __init__(self, juju_code: str, cause: str, *, cure: str | None = None) -> None:
        super().__init__(cause, cure=cure)
        self.juju_code = juju_code


def fault(error: Exception) -> Json:
    if not isinstance(error, GrigriError):
        _log.error("a call to Juju's API failed", exc_info=error)
        error = unexpected(error)
    code = error.juju_code if isinstance(error, Coded) else _CODES.get(error.code, "")
    if isinstance(error, Disabled):
        code = "operation is blocked"
    elif error.code == "conflict" and "already exists" in error.cause:
        code = "already exists"
    return {"message": escaped(str(error).replace("\n", " ")), "code": code}


async def results(items: Iterable[T], act: Callable[[T], Awaitable[Json | None]]) -> Json:
    """The reply to a bulk call, in which each item succeeds or is refused by itself."""
    outcomes = []
    for item in items:
        try:
            outcomes.append(await act(item) or {})
        except GrigriError as error:
            outcomes.append({"error": fault(error)})
    return {"results": outcomes}
