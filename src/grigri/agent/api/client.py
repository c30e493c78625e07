"""The agent's API client, for any number of threads.

Every agent request is idempotent, so a call is retried through an outage. It raises only when the
controller refuses it.
"""

import contextlib
import hashlib
import json
import threading
from collections.abc import Callable, Sequence
from dataclasses import field
from pathlib import Path
from typing import BinaryIO, TypeVar

from grigri.agent.layout import Layout
from grigri.domain.errors import Invalid, Unavailable, quoted
from grigri.domain.frozen import frozen
from grigri.durable import replacing, write_durably
from grigri.retry import delays
from grigri.wire import paths
from grigri.wire.connection import Connection
from grigri.wire.nodes import GetControllerAddresses
from grigri.wire.requests import AgentRequest, send

T = TypeVar("T")

_MAX_IDLE_CONNECTIONS = 4
_FAILOVER_TIMEOUT = 4.0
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
        self._idle: list[Connection] = []
        # With one node, thousands of agents that probed it when it is busy would only swamp it.
        self._failover_timeout: float | None = None

    def learn(self, addresses: Sequence[str]) -> None:
        """Those of the boot credential stay, as they may lead through a relay."""
        kept = [each for each in self.addresses if each in (*addresses, *self.credential.addresses)]
        self.addresses[:] = dict.fromkeys([*kept, *addresses])
        self._failover_timeout = _FAILOVER_TIMEOUT

    def call(self, request: AgentRequest[T], give_up: threading.Event = _NEVER) -> T:
        return self._retry(lambda connection: send(connection, request), give_up)

    def download_blob(self, digest: str, target: Path) -> None:
        """Replace `target` with the charm or resource that has this SHA-256, once it is whole."""
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target, 0o644, draft=target.with_name(f"{target.name}.part")) as file:
            if self.download(paths.blob_path(digest), file) != digest:
                raise Invalid(f"the download of {quoted(target.name)} does not match its SHA-256")

    def download(self, path: str, file: BinaryIO) -> str:
        """Fetch into a file, and return its SHA-256."""

        def fetch(connection: Connection) -> str:
            digest = hashlib.sha256()
            file.seek(0)
            file.truncate()

            def keep(chunk: bytes) -> None:
                digest.update(chunk)
                file.write(chunk)

            connection.download(path, keep)
            return digest.hexdigest()

        return self._retry(fetch, _NEVER)

    def connect(self, addresses: Sequence[str]) -> Connection:
        own = self.credential
        return Connection(addresses, ca_cert=own.ca_cert, user=own.user, password=own.password)

    def _retry(self, exchange: Callable[[Connection], T], give_up: threading.Event) -> T:
        waits = delays(0.02, 2)
        connection = self._borrow()
        connection.failover_timeout = self._failover_timeout
        try:
            while True:
                try:
                    return exchange(connection)
                except Unavailable:
                    if give_up.wait(next(waits)):
                        raise
        finally:
            if len(self._idle) < _MAX_IDLE_CONNECTIONS:
                self._idle.append(connection)
            else:
                connection.close()

    def _borrow(self) -> Connection:
        try:
            return self._idle.pop()
        except IndexError:
            return self.connect(self.addresses)


def load_addresses(layout: Layout, api: ApiClient) -> None:
    with contextlib.suppress(OSError, ValueError):
        api.learn(json.loads(layout.controller_addresses.read_bytes()))


def learn_addresses(layout: Layout, api: ApiClient) -> None:
    addresses = api.call(GetControllerAddresses())
    api.learn(addresses)
    with contextlib.suppress(OSError):  # A full disk must not stop it from watching.
        write_durably(layout.controller_addresses, json.dumps(addresses).encode())
