"""Tunnels: one TCP connection, carried between a client and an agent by the controller.

Each end makes an HTTP request whose body and reply are both streams, and the controller copies the
body of each into the reply of the other. Inside, the two ends send each other messages, in the same
chunked coding. The client names a port, the agent says whether it has connected, and the rest is
data. An empty message is a half-close, so a tunnel that ends without one was cut off.
"""

import contextlib
import socket
import struct
import threading
from collections.abc import Callable

from grigri.wire.shared_socket import PIECE, SharedSocket

CONNECTED = b"connected"  # Any other answer to the port says why it is not.
MAX_TUNNELS = 256  # to one machine. Each takes two of the 1,024 files that its agent may open.

_LONGEST_SIZE_LINE = 16
_GREETING_SECONDS = 60
_KEEPALIVE_SECONDS = 30


class Tunnel:
    """One end. Its methods raise OSError once the other end is gone."""

    def __init__(self, sock: socket.socket, unread: bytes) -> None:
        """`sock` has had the head of its reply read, and `unread` is what came after that."""
        if sock.family != socket.AF_UNIX:
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            if hasattr(socket, "TCP_KEEPIDLE"):  # or a NAT forgets a connection that is idle
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, _KEEPALIVE_SECONDS)
        self._socket = SharedSocket(sock)
        self._timeout: float | None = _GREETING_SECONDS
        self._reply = _Chunks(lambda: self._socket.read(self._timeout), unread)
        self._messages = _Chunks(self._reply.read)

    def send(self, message: bytes) -> None:
        self._write(_chunk(_chunk(message)))

    def receive(self) -> bytes:
        return self._messages.read()

    def hang_up(self) -> None:
        """The controller drops what it has not passed on at a close, so wait until it has."""
        self._write(_chunk(b""))
        self._await_end()

    def carry(self, local: socket.socket) -> None:
        """Copy both ways until both have ended. If either is cut off, `local` closes by a reset."""
        self._timeout = None
        local.settimeout(None)
        local.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        reset_on_close(local)
        delivered = threading.Event()
        sending = threading.Thread(target=self._send_from, args=(local, delivered), daemon=True)
        sending.start()
        with contextlib.suppress(OSError):
            while data := self.receive():
                local.sendall(data)
            reset_on_close(local, False)
            local.shutdown(socket.SHUT_WR)
        delivered.set()
        self._await_end()
        # These wake the sender, wherever it waits.
        self._socket.shut_down()
        with contextlib.suppress(OSError):
            local.shutdown(socket.SHUT_RD)
        sending.join()

    def __enter__(self) -> "Tunnel":
        return self

    def __exit__(self, *_error: object) -> None:
        self._socket.close()

    def _send_from(self, local: socket.socket, delivered: threading.Event) -> None:
        with contextlib.suppress(OSError):
            while data := local.recv(PIECE):
                self.send(data)
            self.send(b"")
            delivered.wait()
        with contextlib.suppress(OSError):
            self._write(_chunk(b""))

    def _await_end(self) -> None:
        with contextlib.suppress(OSError):
            while self._reply.read():
                pass

    def _write(self, data: bytes) -> None:
        self._socket.write(data, self._timeout)


def reset_on_close(sock: socket.socket, resets: bool = True) -> None:
    """So that its peer cannot take a part for the whole, even if this process is killed."""
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", resets, 0))


class _Chunks:
    """Decodes HTTP's chunked coding. The last chunk is empty, and so is every read after it."""

    def __init__(self, source: Callable[[], bytes], unread: bytes = b"") -> None:
        self._source = source
        self._unread = bytearray(unread)
        self._has_ended = False

    def read(self) -> bytes:
        if self._has_ended:
            return b""
        while (line := self._unread.find(b"\r\n")) < 0 and len(self._unread) < _LONGEST_SIZE_LINE:
            self._fill()
        start, size = line + 2, _size(bytes(self._unread[: max(line, 0)]))
        while len(self._unread) < start + size + 2:
            self._fill()
        chunk = bytes(self._unread[start : start + size])
        del self._unread[: start + size + 2]
        self._has_ended = not chunk
        return chunk

    def _fill(self) -> None:
        if not (data := self._source()):
            raise ConnectionResetError("the tunnel was cut off")
        self._unread += data


def _chunk(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data)


def _size(line: bytes) -> int:
    if not 0 < len(line) <= 6 or line.strip(b"0123456789abcdef"):
        raise ConnectionResetError("the other end does not speak as a tunnel does")
    return int(line, 16)
