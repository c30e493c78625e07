"""One kept-alive HTTP connection to a controller, for one thread at a time.

It fails over to another address when one fails or falls silent. A request is never sent twice from
here, as only the caller knows whether that is safe.
"""

from __future__ import annotations

import _socket  # `socket` adds enumerations, whose making would take a quarter of `status`.
import os
import time
from binascii import b2a_base64

from grigri import VERSION
from grigri.domain.errors import Interrupted, Unavailable, error_class
from grigri.wire import plain_json, releases
from grigri.wire.http_socket import CHUNK, HttpSocket, describe_os_error

TYPE_CHECKING = False
if TYPE_CHECKING:
    import socket
    import ssl
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any, BinaryIO

    from grigri.wire.tunnel import Tunnel

# The name in every controller's certificate. Its own CA is what tells controllers apart.
SERVER_NAME = "juju-apiserver"
# It tells a session's token from a password, which costs far more to check.
SESSION_PREFIX = "grigri-session-"
# The controller keeps an idle connection twice this long, so it never closes one in use.
IDLE_SECONDS = 120
LONGEST_SILENCE = 120.0
_CONNECT_SECONDS = 20.0
_TUNNEL_WAIT = 25.0  # the longest that the controller holds one end for the other

_contexts: dict[str | None, ssl.SSLContext] = {}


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
        unverified: bool = False,
    ) -> None:
        """Addresses are "host:port" or "unix:PATH". Only the owner's socket has no `ca_cert`.

        One that fails goes to the end. Connections that are given one list learn from each other.
        An `unverified` one takes any certificate, and so is not for a secret.
        """
        self.addresses = addresses if isinstance(addresses, list) else list(addresses)
        # How long an address may be silent before it is probed, if there is another to try.
        self.failover_timeout: float | None = 2.0
        self.longest_silence = LONGEST_SILENCE  # before a request that is not held fails
        self._ca_cert = ca_cert
        self._unverified = unverified
        self._headers = f"Host: {SERVER_NAME}\r\nUser-Agent: grigri/{VERSION}\r\n"
        if user is not None:
            basic = b2a_base64(f"{user}:{password}".encode(), newline=False).decode()
            self._headers += f"Authorization: Basic {basic}\r\n"
        self._http: HttpSocket | None = None
        self._address = ""
        self._last_used = 0.0

    def add_header(self, name: str, value: str) -> None:
        """For every later request."""
        self._headers += f"{name}: {value}\r\n"

    def post(self, path: str, body: bytes = b"{}", *, wait: float = 0, key: str = "") -> Any:
        """Send JSON and return the JSON reply. A refusal is raised as its own class.

        The controller may hold the request for `wait` seconds. It acts on a `key` only once.
        """
        reply: list[bytes] = []
        self._exchange("POST", path, [body], len(body), reply.append, wait, key)
        return plain_json.loads(b"".join(reply))

    def upload(self, path: str, file: BinaryIO, size: int) -> Any:
        reply: list[bytes] = []
        self._exchange("PUT", path, iter(lambda: file.read(CHUNK), b""), size, reply.append)
        return plain_json.loads(b"".join(reply))

    def download(self, path: str, sink: Callable[[bytes], object]) -> None:
        self._exchange("GET", path, [], 0, sink)

    def open_tunnel(self, path: str) -> Tunnel:
        """Returns once the other end is there too. The tunnel takes the socket."""
        from grigri.wire.tunnel import Tunnel

        http = self._exchange("PUT", path, [], None, lambda _: None, _TUNNEL_WAIT)
        self._http = None
        return Tunnel(*http.detach())

    def hand_over(self, path: str) -> tuple[socket.socket, bytes, Callable[[], None]]:
        """Ask to go on in another protocol.

        Returns the socket, what is unread of it, and a function to call if its address fails.
        """
        try:
            http = self._exchange("POST", path, [], 0, lambda _: None)
        except Unavailable:
            self._demote(self._address)  # Another node may have room.
            raise
        self._http, address = None, self._address
        return *http.detach(), lambda: self._demote(address)

    def close(self) -> None:
        if self._http:
            self._http.close()
            self._http = None

    def _exchange(
        self,
        method: str,
        path: str,
        body: Iterable[bytes],
        size: int | None,
        sink: Callable[[bytes], object],
        wait: float = 0,
        key: str = "",
    ) -> HttpSocket:
        """With no `size`, the body is a stream that the caller goes on with."""
        http = self._connected()
        headers = self._headers + (f"Idempotency-Key: {key}\r\n" if key else "")
        framing = "Transfer-Encoding: chunked" if size is None else f"Content-Length: {size}"
        head = f"{method} {path} HTTP/1.1\r\n{headers}{framing}\r\n\r\n"
        refused: list[bytes] = []
        try:
            longest = wait + 20 if wait else self.longest_silence
            if timeout := self._failover_timeout:
                http.set_timeouts(wait + timeout, longest, self._is_responsive)
            else:
                http.set_timeouts(longest, longest)
            http.send(head.encode(), body)
            status, length = http.read_head()
            http.read_body(length, sink if status == 200 else refused.append)
            if status != 200:
                raise refusal(path, status, b"".join(refused))
        except BaseException as error:
            self.close()
            if isinstance(error, Interrupted):
                self._demote(self._address)
            raise
        self._last_used = time.monotonic()
        return http

    def _connected(self) -> HttpSocket:
        if self._http:
            is_fresh = time.monotonic() - self._last_used < IDLE_SECONDS
            if is_fresh and self._address == self.addresses[0] and self._http.is_idle():
                return self._http
            self.close()
        causes = {}
        # Where there is a choice, none is waited for until each has had a brief chance.
        attempts = [(each, self._failover_timeout) for each in self.addresses]
        for address, timeout in attempts:
            try:
                self._http = self._dial(address, timeout or _CONNECT_SECONDS)
            except OSError as error:
                causes[address] = f"{address}: {describe_os_error(error)}"
                self._demote(address)
                if timeout and isinstance(error, TimeoutError):
                    attempts.append((address, None))
                continue
            self._address = address
            self.addresses[:] = sorted(self.addresses, key=lambda each: each != address)
            return self._http
        places = ", ".join(causes.values()) or "any address"
        raise Unreachable(f"cannot reach the controller at {places}")

    @property
    def _failover_timeout(self) -> float | None:
        return self.failover_timeout if len(self.addresses) > 1 else None

    def _demote(self, address: str) -> None:
        self.addresses[:] = sorted(self.addresses, key=lambda each: each == address)

    def _is_responsive(self) -> bool:
        """Whether the process at the other end is at work. A paused one still takes connections."""
        timeout = self._failover_timeout or _CONNECT_SECONDS
        try:
            http = self._dial(self._address, timeout)
        except OSError:
            return False
        try:
            http.set_timeouts(timeout, timeout)
            http.send(f"OPTIONS / HTTP/1.1\r\nHost: {SERVER_NAME}\r\n\r\n".encode(), [])
            http.read_head()
        except Unavailable:
            return False
        finally:
            http.close()
        return True

    def _dial(self, address: str, seconds: float) -> HttpSocket:
        sock = _open_socket(address, seconds)
        if self._ca_cert is None and not self._unverified:
            return HttpSocket(sock)
        sock.settimeout(seconds)
        return HttpSocket(
            _tls_context(self._ca_cert).wrap_socket(sock, server_hostname=SERVER_NAME.encode())
        )


def _open_socket(address: str, seconds: float) -> socket.socket:
    if address.startswith("unix:"):
        local = _socket.socket(_socket.AF_UNIX)
        try:
            at_socket_path(local.connect, address.removeprefix("unix:"))
        except OSError:
            local.close()
            raise
        return local  # type: ignore[return-value]  # It has all that is used of its subclass.
    import socket

    host, _, port = address.rpartition(":")
    # As bytes, a host that is already ASCII needs no import of the IDNA codec.
    name = host.strip("[]").encode("ascii" if host.isascii() else "idna")
    sock = socket.create_connection((name, int(port)), min(seconds, 5))  # type: ignore[arg-type]
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return sock


def _tls_context(ca_cert: str | None) -> ssl.SSLContext:
    if ca_cert not in _contexts:
        import ssl

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if ca_cert is None:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        else:
            context.load_verify_locations(cadata=ca_cert)
        _contexts[ca_cert] = context
    return _contexts[ca_cert]


def refusal(path: str, status: int, body: bytes) -> Exception:
    try:
        error = plain_json.loads(body)["error"]
        if error["code"] == "unsupported" and path.endswith(releases.SUFFIX):
            controller = error.get("release", releases.FIRST_RELEASE)
            releases.check_releases(client=VERSION, controller=controller)
        return error_class(error["code"])(error["cause"], cure=error["cure"])
    except (ValueError, KeyError, TypeError):
        return Unavailable(f"the controller answered with HTTP status {status}")
