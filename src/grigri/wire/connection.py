"""One kept-alive HTTP connection to a controller, for one thread at a time.

The controller always sends Content-Length, so this speaks only that much HTTP: http.client
takes longer to import than a whole `status` call takes to answer. A request is never sent
twice from here, as only the caller knows whether that is safe.
"""

from __future__ import annotations

import json
import os
import select
import socket
import time
from binascii import b2a_base64

from grigri.domain.errors import Unavailable, error_class

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from io import BufferedReader
    from typing import Any, BinaryIO

# The name in every controller's certificate. Its own CA is what tells controllers apart.
SERVER_NAME = "juju-apiserver"
DEFAULT_TIMEOUT = 120.0
# The controller keeps an idle connection twice this long, so it never closes one in use.
IDLE_SECONDS = 120
_CONNECT_TIMEOUT = 5.0
_CHUNK = 1 << 18


class Unreachable(Unavailable):
    """No address took the connection, so nothing was sent."""


def at_socket_path(action: Callable[[str], None], path: str) -> None:
    """Bind or connect to a Unix socket, though its path is past the kernel's 107 bytes."""
    folder = os.open(os.path.dirname(path), os.O_PATH | os.O_DIRECTORY)
    try:
        action(f"/proc/self/fd/{folder}/{os.path.basename(path)}")
    finally:
        os.close(folder)


class Connection:
    def __init__(
        self,
        addresses: Sequence[str],
        *,
        ca_cert: str | None = None,
        user: str | None = None,
        password: str = "",
    ) -> None:
        """Addresses are "host:port" or "unix:PATH". Only the owner's socket has no `ca_cert`."""
        self._addresses = list(addresses)
        self._ca_cert = ca_cert
        self._headers = f"Host: {SERVER_NAME}\r\n"
        if user is not None:
            basic = b2a_base64(f"{user}:{password}".encode(), newline=False).decode()
            self._headers += f"Authorization: Basic {basic}\r\n"
        self._open: tuple[socket.socket, BufferedReader] | None = None
        self._last_used = 0.0

    def post(self, path: str, body: bytes = b"{}", timeout: float = DEFAULT_TIMEOUT) -> Any:
        """Send JSON and return the JSON reply. A refusal is raised as its own class."""
        reply: list[bytes] = []
        self._exchange("POST", path, [body], len(body), reply.append, timeout)
        return json.loads(b"".join(reply))

    def upload(self, path: str, file: BinaryIO, size: int) -> Any:
        reply: list[bytes] = []
        chunks = iter(lambda: file.read(_CHUNK), b"")
        self._exchange("PUT", path, chunks, size, reply.append, DEFAULT_TIMEOUT)
        return json.loads(b"".join(reply))

    def download(self, path: str, sink: Callable[[bytes], object]) -> None:
        self._exchange("GET", path, [], 0, sink, DEFAULT_TIMEOUT)

    def close(self) -> None:
        if self._open:
            for part in self._open:
                part.close()
            self._open = None

    def _exchange(
        self,
        method: str,
        path: str,
        body: Iterable[bytes],
        size: int,
        sink: Callable[[bytes], object],
        timeout: float,
    ) -> None:
        link, reader = self._connected()
        head = f"{method} {path} HTTP/1.1\r\n{self._headers}Content-Length: {size}\r\n\r\n"
        refusal: list[bytes] = []
        try:
            link.settimeout(timeout)
            _send(link, head.encode(), body)
            status, length = _read_head(reader)
            while length:
                chunk = _read(reader.read, min(length, _CHUNK))
                length -= len(chunk)
                (sink if status == 200 else refusal.append)(chunk)
        except BaseException:
            self.close()
            raise
        self._last_used = time.monotonic()
        if status != 200:
            self.close()
            raise _refusal(status, b"".join(refusal))

    def _connected(self) -> tuple[socket.socket, BufferedReader]:
        if self._open:
            poller = select.poll()
            poller.register(self._open[0], select.POLLIN)
            if not poller.poll(0) and time.monotonic() - self._last_used < IDLE_SECONDS:
                return self._open
            self.close()
        causes = []
        for address in list(self._addresses):
            try:
                link = self._dial(address)
            except OSError as error:
                causes.append(f"{address}: {_words(error)}")
                self._addresses.append(self._addresses.pop(0))
                continue
            self._open = (link, link.makefile("rb"))
            return self._open
        raise Unreachable(f"cannot reach the controller at {', '.join(causes) or 'any address'}")

    def _dial(self, address: str) -> socket.socket:
        if address.startswith("unix:"):
            link = socket.socket(socket.AF_UNIX)
            try:
                at_socket_path(link.connect, address.removeprefix("unix:"))
            except OSError:
                link.close()
                raise
        else:
            host, _, port = address.rpartition(":")
            link = socket.create_connection((host.strip("[]"), int(port)), _CONNECT_TIMEOUT)
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self._ca_cert is None:
            return link
        import ssl

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(cadata=self._ca_cert)
        link.settimeout(DEFAULT_TIMEOUT if link.family == socket.AF_UNIX else 4 * _CONNECT_TIMEOUT)
        return context.wrap_socket(link, server_hostname=SERVER_NAME)


def _words(error: OSError) -> str:
    # Charms read "not found" and "permission denied" from a hook tool as facts about the model.
    text = str(error.strerror or error).lower()
    return text.replace("permission denied", "access refused").replace("not found", "unknown")


def _lost(cause: str) -> Unavailable:
    return Unavailable(
        f"lost the connection to the controller: {cause}",
        cure="check whether the change was made, then try again",
    )


def _send(link: socket.socket, head: bytes, body: Iterable[bytes]) -> None:
    chunks = iter(body)
    pending = head + next(chunks, b"")
    while pending:
        try:
            link.sendall(pending)
        except (BrokenPipeError, ConnectionResetError):
            return  # The controller may have refused early; its reply says why.
        except OSError as error:
            raise _lost(_words(error)) from None
        pending = next(chunks, b"")


def _read(read: Callable[[int], bytes], size: int) -> bytes:
    try:
        data = read(size)
    except OSError as error:
        raise _lost(_words(error)) from None
    if not data:
        raise _lost("it closed before it answered")
    return data


def _read_head(reader: BufferedReader) -> tuple[int, int]:
    try:
        status, length = int(_read(reader.readline, 4096).split()[1]), 0
        while line := _read(reader.readline, 4096).strip():
            name, _, value = line.partition(b":")
            if name.lower() == b"content-length":
                length = int(value)
    except (ValueError, IndexError):
        raise _lost("the reply is not HTTP") from None
    return status, length


def _refusal(status: int, body: bytes) -> Exception:
    try:
        error = json.loads(body)["error"]
        return error_class(error["code"])(error["cause"], cure=error["cure"])
    except (ValueError, KeyError, TypeError):
        return Unavailable(f"the controller answered with HTTP status {status}")
