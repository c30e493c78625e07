"""LXD's REST API. Every call has a time limit, and every failure is permanent or transient."""

import contextlib
import re
from typing import Any, TypeVar

import httpx
import msgspec

from grigri.clouds.lxd.documents import Operation, Reply
from grigri.clouds.protocol import PassingFailure, PermanentFailure
from grigri.domain.errors import GrigriError, quoted

T = TypeVar("T")

CREATING, STARTING = "Creating instance", "Starting instance"
_CHANGES = (CREATING, STARTING, "Restarting instance", "Stopping instance", "Deleting instance")

_CONNECT_SECONDS = 10.0
_CALL_SECONDS = 60.0
_OPERATION_SECONDS = 1500.0  # It may have to fetch an image.

_TRANSIENT_CODES = (409, 429, 502, 503, 504)
# LXD gives most failures the code 500, and a failed operation only its text.
_TRANSIENT_WORDS = re.compile(
    r"is busy|already (exists|running|stopped)|database is locked|shutting down|dqlite|is offline"
    r"|time(d )?out|deadline exceeded|context canceled|temporar|try again|\bEOF\b"
    r"|connection (refused|reset)|unreachable|no route to host|no such host|server misbehaving"
    r"|bad gateway|service unavailable|too many requests",
    re.IGNORECASE,
)


class Missing(PermanentFailure):
    """LXD has no such thing."""


class NoProject(Missing):
    """The project does not exist, and so holds nothing."""


def failure(words: str, code: int = 0) -> GrigriError:
    if code == 404:
        return Missing(words)
    transient = code in _TRANSIENT_CODES or _TRANSIENT_WORDS.search(words)
    return PassingFailure(words) if transient else PermanentFailure(words)


class Api:
    def __init__(self, client: httpx.Client, project: str, *, place: str, cure: str) -> None:
        """`place` and `cure` are what a user is told when the server cannot be reached."""
        self._client = client
        self._project = project
        self._place = place
        self._cure = cure

    def get(self, path: str, kind: type[T], **query: str | int) -> T:
        return self._read(self._call("GET", path, query), kind)

    def change(self, method: str, path: str, body: object = None, **query: str | int) -> None:
        """Start an operation, and wait for it to succeed."""
        operation = self._read(self._call(method, path, query, body), Operation)
        try:
            ended = self._wait(operation, _OPERATION_SECONDS)
        except Missing:  # LXD forgets an operation seconds after its end.
            raise PassingFailure(
                f"LXD did not say how this ended: {operation.description}"
            ) from None
        if ended.status != "Success":
            raise failure(ended.err or f"{ended.description}: {ended.status}")

    def send(self, method: str, path: str, body: object = None, **query: str | int) -> None:
        """A change that LXD makes at once or, in some versions, as an operation."""
        if answer := self._call(method, path, query, body):
            ended = self._wait(self._read(answer, Operation), _OPERATION_SECONDS)
            if ended.status != "Success":
                raise failure(ended.err or f"{ended.description}: {ended.status}")

    def in_flight(self) -> list[Operation]:
        """The operations that are changing an instance's state now, whoever asked for them."""
        by_status = self._call("GET", "/operations", {"recursion": 1}) or {}
        operations = self._read(by_status, dict[str, list[Operation]])
        unfinished = operations.get("pending", []) + operations.get("running", [])
        return [each for each in unfinished if each.description in _CHANGES]

    def wait_for_other(self, operation: Operation, seconds: float = _OPERATION_SECONDS) -> None:
        """Wait for another caller's operation. What came of it shows in the instance."""
        with contextlib.suppress(PermanentFailure):
            self._wait(operation, seconds)

    def _wait(self, operation: Operation, seconds: float) -> Operation:
        path = f"/operations/{operation.id}/wait"
        return self._read(self._call("GET", path, {}, seconds=seconds), Operation)

    def _call(
        self,
        method: str,
        path: str,
        query: dict[str, str | int],
        body: object = None,
        seconds: float = _CALL_SECONDS,
    ) -> Any:
        try:
            response = self._client.request(
                method,
                f"/1.0{path}",
                params={"project": self._project, **query},
                json=body,
                timeout=httpx.Timeout(seconds, connect=_CONNECT_SECONDS),
            )
            reply = msgspec.json.decode(response.content, type=Reply)
        except httpx.RequestError as error:
            raise self._unreachable(error) from error
        except msgspec.DecodeError:
            words = f"{self._place} answered with HTTP {response.status_code}, and not as LXD does"
            raise failure(words, max(response.status_code, 500)) from None
        if "Project not found" in reply.error:
            raise NoProject(
                f"LXD has no project {quoted(self._project)}",
                cure="make it with 'lxc project create', or change the setting project",
            )
        if reply.type == "error":
            raise failure(reply.error, reply.error_code)
        return reply.metadata

    def _read(self, document: object, kind: type[T]) -> T:
        try:
            return msgspec.convert(document, kind)
        except msgspec.ValidationError as error:
            raise PermanentFailure(f"cannot read an answer of {self._place}: {error}") from None

    def _unreachable(self, error: httpx.RequestError) -> GrigriError:
        cause = re.sub(r"^\[Errno -?\d+\] ", "", str(error)) or type(error).__name__
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            return PermanentFailure(
                f"the certificate of {self._place} is not the credential's server-cert, or expired",
                cure="check the endpoint, or update the credential",
            )
        if "Permission denied" in cause:
            group = "incus-admin" if "incus" in self._place else "lxd"
            return PermanentFailure(
                f"this user may not open {self._place}",
                cure=f"join the group {group}, and log in again",
            )
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
            return PassingFailure(f"cannot reach LXD at {self._place}: {cause}", cure=self._cure)
        return PassingFailure(f"no answer from LXD at {self._place}: {cause}")
