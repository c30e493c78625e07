"""A socket that one thread reads while another writes, which TLS does not allow by itself."""

import contextlib
import select
import socket
import ssl
import threading
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

PIECE = 1 << 16


class SharedSocket:
    """Its methods raise TimeoutError after `seconds` without progress."""

    def __init__(self, sock: socket.socket) -> None:
        sock.setblocking(False)
        self._socket = sock
        self._lock = threading.Lock()

    def read(self, seconds: float | None) -> bytes:
        return self._when_ready(select.POLLIN, self._socket.recv, PIECE, seconds)

    def write(self, data: bytes, seconds: float | None) -> None:
        left = memoryview(data)
        while left:
            left = left[self._when_ready(select.POLLOUT, self._socket.send, left, seconds) :]

    def shut_down(self) -> None:
        """That wakes any thread that waits for it, as closing it would not."""
        with self._lock, contextlib.suppress(OSError):
            # An SSLSocket's own method also ends TLS, and later reads would give unchecked bytes.
            socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def close(self) -> None:
        self._socket.close()

    def _when_ready(
        self, event: int, action: Callable[[Any], T], argument: object, seconds: float | None
    ) -> T:
        while True:
            try:
                with self._lock:
                    return action(argument)
            except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
                poller = select.poll()
                poller.register(self._socket, event)
                if not poller.poll(None if seconds is None else 1000 * seconds):
                    raise TimeoutError("the other end does not answer") from None
