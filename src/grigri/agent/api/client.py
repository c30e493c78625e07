"""The agent's API client, for any number of threads.

Every agent request is idempotent, so a call is retried through an outage. It raises only when the
controller refuses it. Requests share one channel. HTTP carries downloads, large requests, and
those that must pass between any two releases.
"""

import contextlib
import hashlib
import json
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import field
from pathlib import Path
from typing import BinaryIO, TypeVar

from grigri.agent.api.channel import Channel
from grigri.agent.layout import Layout
from grigri.domain.errors import Invalid, Unavailable, Unsupported, quoted
from grigri.domain.frozen import frozen
from grigri.durable import replacing, write_durably
from grigri.retry import delays
from grigri.wire import paths
from grigri.wire.agent import Enrol, ReportBoot, ReportRelease, Watch
from grigri.wire.codec import decode, encode
from grigri.wire.connection import Connection
from grigri.wire.frames import MAX_FRAMED_BYTES
from grigri.wire.nodes import GetControllerAddresses
from grigri.wire.requests import AgentRequest, send
from grigri.wire.view import View

T = TypeVar("T")

_BY_HTTP = (ReportBoot, Enrol, ReportRelease)
_FAILOVER_TIMEOUT = 4.0
_PING_TIMEOUT = 20.0
_NEVER = threading.Event()


@frozen
class Credential:
    """What the boot script leaves in agent.conf."""

    machine: str
    user: str
    password: str = field(repr=False)
    addresses: tuple[str, ...]
    ca_cert: str | None = None


class ApiClient:
    def __init__(self, credential: Credential) -> None:
        self.credential = credential
        self.addresses = list(credential.addresses)  # in the order in which they are tried
        self._channel: Channel | None = None
        self._opening = threading.Lock()
        self._idle: list[Connection] = []  # at most one
        # With one node, thousands of agents that probed it when it is busy would only swamp it.
        self._failover_timeout: float | None = None

    def learn(self, addresses: Sequence[str]) -> None:
        """Those of the boot credential stay, as they may lead through a relay."""
        kept = [each for each in self.addresses if each in (*addresses, *self.credential.addresses)]
        self.addresses[:] = dict.fromkeys([*kept, *addresses])
        self._failover_timeout = _FAILOVER_TIMEOUT

    def call(self, request: AgentRequest[T], give_up: threading.Event = _NEVER) -> T:
        body = encode(request)

        def exchange() -> T:
            if channel := self._channel_for(request, body):
                reply = channel.call(request.route(), body, self._patience)
                return decode(request.reply_type(), reply)
            return self._send_by_http(request)

        return _retry(exchange, give_up)

    def watch(self, request: Watch) -> View | None:
        """None if its `wait` has passed without news. For one thread."""
        if not request.wait:
            return self.call(request)
        body = encode(request)

        def exchange() -> View | None:
            if channel := self._channel_for(request, body):
                reply = channel.poll(request.route(), body, request.wait, self._patience)
                return None if reply is None else decode(View, reply)
            return self._send_by_http(request)

        return _retry(exchange, _NEVER)

    def download_blob(self, digest: str, target: Path) -> None:
        """Replace `target` with the charm or resource that has this SHA-256, once it is whole."""
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target, 0o644, draft=target.with_name(f"{target.name}.part")) as file:
            if self.download(paths.blob_path(digest), file) != digest:
                raise Invalid(f"the download of {quoted(target.name)} does not match its SHA-256")

    def download(self, path: str, file: BinaryIO) -> str:
        """Fetch into a file, and return its SHA-256."""

        def fetch() -> str:
            digest = hashlib.sha256()
            file.seek(0)
            file.truncate()

            def keep(chunk: bytes) -> None:
                digest.update(chunk)
                file.write(chunk)

            with self._connection() as connection, contextlib.closing(connection):
                connection.download(path, keep)
            return digest.hexdigest()

        return _retry(fetch, _NEVER)

    def connect(self, addresses: Sequence[str]) -> Connection:
        own = self.credential
        return Connection(addresses, ca_cert=own.ca_cert, user=own.user, password=own.password)

    @property
    def _patience(self) -> float:
        return (len(self.addresses) > 1 and self._failover_timeout) or _PING_TIMEOUT

    def _channel_for(self, request: AgentRequest[T], body: bytes) -> Channel | None:
        if isinstance(request, _BY_HTTP) or len(body) > MAX_FRAMED_BYTES:
            return None
        with self._opening:
            if self._channel is None or self._channel.lost_for:
                self._channel = None
                # A running hook must finish, though the controller is now of another release.
                with contextlib.suppress(Unsupported), self._connection() as connection:
                    self._channel = Channel(*connection.hand_over(paths.AGENT_CHANNEL))
            return self._channel

    def _send_by_http(self, request: AgentRequest[T]) -> T:
        with self._connection() as connection:
            return send(connection, request)

    @contextlib.contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self.connect(self.addresses)
        connection.failover_timeout = self._failover_timeout
        try:
            yield connection
        finally:
            if self._idle:
                connection.close()
            else:
                self._idle.append(connection)


def _retry(exchange: Callable[[], T], give_up: threading.Event) -> T:
    waits = delays(0.02, 2)
    while True:
        try:
            return exchange()
        except Unavailable:
            if give_up.wait(next(waits)):
                raise


def load_addresses(layout: Layout, api: ApiClient) -> None:
    with contextlib.suppress(OSError, ValueError):
        api.learn(json.loads(layout.controller_addresses.read_bytes()))


def learn_addresses(layout: Layout, api: ApiClient) -> None:
    addresses = api.call(GetControllerAddresses())
    api.learn(addresses)
    with contextlib.suppress(OSError):  # A full disk must not stop it from watching.
        write_durably(layout.controller_addresses, json.dumps(addresses).encode())
