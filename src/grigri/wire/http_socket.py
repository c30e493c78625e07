"""A minimal HTTP client on one open socket to a controller.

The controller always sends Content-Length. Importing http.client would add 43 ms of CPU to `status`
(the median of seven, with Python 3.11 on a busy two-core host).
"""

from __future__ import annotations

import select

from grigri.domain.errors import Interrupted, Unavailable

TYPE_CHECKING = False
if TYPE_CHECKING:
    import socket
    from collections.abc import Callable, Iterable
    from typing import TypeVar

    T = TypeVar("T")

CHUNK = 1 << 18
CLOSED, SILENT = "it closed before it answered", "it has fallen silent"
_LONGEST_HEAD = 16384
_CURE = "check whether the change was made, then try again"


class HttpSocket:
    def __init__(self, sock: socket.socket) -> None:
        self._socket = sock
        self._unread = b""
        self._retries = 0
        self._is_alive: Callable[[], bool] | None = None

    def set_timeouts(
        self, silence: float, longest: float, is_alive: Callable[[], bool] | None = None
    ) -> None:
        """After each `silence` ask whether the other end is alive, and give up at `longest`."""
        self._socket.settimeout(silence)
        self._retries, self._is_alive = int(longest / silence) - 1, is_alive

    def is_idle(self) -> bool:
        """Between requests, anything to read means that the other end has closed it."""
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        return not poller.poll(0)

    def close(self) -> None:
        self._socket.close()

    def detach(self) -> tuple[socket.socket, bytes]:
        """For another to go on with: the socket, and what has been received and not read."""
        return self._socket, self._unread

    def send(self, head: bytes, body: Iterable[bytes]) -> None:
        chunks = iter(body)
        pending = memoryview(head + next(chunks, b""))
        while pending:
            try:
                sent = self._with_timeout(self._socket.send, pending)
            except Interrupted as error:
                if isinstance(error.__cause__, BrokenPipeError | ConnectionResetError):
                    return  # The controller may have refused early; its reply says why.
                raise
            pending = pending[sent:] or memoryview(next(chunks, b""))

    def read_head(self) -> tuple[int, int]:
        """The reply's status, and the length of its body."""
        while b"\r\n\r\n" not in self._unread and len(self._unread) < _LONGEST_HEAD:
            self._unread += self._receive()
        head, _, self._unread = self._unread.partition(b"\r\n\r\n")
        try:
            length = head.lower().partition(b"\r\ncontent-length:")[2].partition(b"\r")[0]
            return int(head.split()[1]), int(length or 0)
        except (ValueError, IndexError):
            raise Unavailable("the controller's reply is not HTTP") from None

    def read_body(self, length: int, sink: Callable[[bytes], object]) -> None:
        while length > 0:
            chunk, self._unread = self._unread or self._receive(), b""
            length -= len(chunk)
            sink(chunk)

    def _receive(self) -> bytes:
        if data := self._with_timeout(self._socket.recv, CHUNK):
            return data
        raise lost(CLOSED)

    def _with_timeout(self, action: Callable[..., T], argument: object) -> T:
        retries = self._retries
        while True:
            try:
                return action(argument)
            except TimeoutError:
                if self._is_alive and not self._is_alive():
                    raise lost(SILENT) from None
                if (retries := retries - 1) < 0:
                    raise too_late() from None
            except OSError as error:
                raise lost(describe_os_error(error)) from error


def describe_os_error(error: OSError) -> str:
    # Charms read "not found" and "permission denied" from a hook tool as facts about the model.
    text = str(error.strerror or error).lower()
    return text.replace("permission denied", "access refused").replace("not found", "unknown")


def too_late() -> Unavailable:
    return Unavailable("the controller did not answer in time", cure=_CURE)


def lost(cause: str) -> Interrupted:
    return Interrupted(f"lost the connection to the controller: {cause}", cure=_CURE)
