"""The controller's data directory: its database, key, sockets and settings.json."""

import errno
import fcntl
import json
import os
import random
import socket
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from grigri.clouds.factory import make_cloud
from grigri.clouds.protocol import Cloud, CloudContext
from grigri.controller.host_addresses import LOOPBACK, host_addresses
from grigri.domain.cloud import CloudSpec
from grigri.domain.controller_config import EVERY_ADDRESS
from grigri.domain.errors import Conflict, NotFound
from grigri.domain.loopback import is_loopback
from grigri.durable import delete_drafts, write_durably
from grigri.hosting.subcommands import (
    API_PORT,
    CLIENT_SOCKET,
    NODES_FOLDER,
    PID_FILE,
    UNFINISHED_FILE,
    BootstrapParams,
    Listening,
)
from grigri.store.database import Database, sqlite_url
from grigri.store.sealing import KEY_CURE
from grigri.wire.connection import at_socket_path
from grigri.wire.nodes import FIRST_NODE, JoinParams

# Below the ports that the kernel hands to outgoing connections, so a restart finds it free.
_SPARE_PORTS = range(17071, 32000)
_LISTEN_CURES = {
    errno.EADDRINUSE: "stop whatever else uses it, or set another api-port",
    errno.EACCES: "set an api-port above 1023",
    errno.EADDRNOTAVAIL: "set api-address to an address of the controller's host",
}
_BESIDE = "../../settings.json"


@dataclass(frozen=True)
class Settings:
    uuid: str
    host: str  # the address to listen on; empty for all
    port: int
    known_as: str = ""  # its host's name or address from outside, which may be behind a NAT
    own_token: str = ""  # the launch of its host, if that is an instance of its cloud
    database: str = field(default="", repr=False)  # PostgreSQL's URL; empty for SQLite
    node: str = FIRST_NODE
    # What a user has set, the controller never changes.
    host_is_fixed: bool = False
    port_is_fixed: bool = False

    def listening(self, wanted: Listening) -> "Settings":
        """An address or a port that is unset stays as it is, but is free to change."""
        changed = self
        if wanted.address is not None:
            host = "" if wanted.address == EVERY_ADDRESS else wanted.address or self.host
            changed = replace(changed, host=host, host_is_fixed=bool(wanted.address))
        if wanted.port is not None:
            port = wanted.port or self.port
            changed = replace(changed, port=port, port_is_fixed=bool(wanted.port))
        return changed

    @property
    def only_host(self) -> str:
        """The one address that a user has confined it to, if they have."""
        return self.host if self.host_is_fixed else ""


class DataDirectory:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # A further node on the same host shares the first's key, local machines and sockets.
        self.is_colocated = folder.parent.name == NODES_FOLDER and (folder / _BESIDE).exists()
        self.shared = folder.parents[1] if self.is_colocated else folder
        name = f"agent-{folder.name}.sock" if self.is_colocated else "agent.sock"
        self.agent_socket = self.shared / "agents" / name
        self.store_file = folder / "controller.db"
        self.draft_store_file = folder / "restoring.db"
        self.backups = folder / "backups"  # made with the first of them
        self.key_file = self.shared / "secrets.key"
        self._settings_file = folder / "settings.json"

    def claim(self) -> None:
        """Become the one process that works here, until it ends."""
        try:
            descriptor = os.open(self.folder / PID_FILE, os.O_RDWR | os.O_CREAT, 0o600)
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except FileNotFoundError:
            raise NotFound(f"the controller's folder {self.folder} is gone") from None
        except (BlockingIOError, PermissionError):
            raise Conflict("the controller is running already") from None
        os.ftruncate(descriptor, 0)
        os.write(descriptor, f"{os.getpid()}\n".encode())

    def delete_unfinished(self) -> None:
        """What a restore or a migration left as it was killed. Each starts again from scratch."""
        delete_drafts(self.backups)
        for file in self.folder.glob(f"{self.draft_store_file.name}*"):
            file.unlink()

    def mark_used(self) -> None:
        """From now on no client takes it for what a bootstrap left, to be discarded."""
        (self.folder / UNFINISHED_FILE).unlink(missing_ok=True)

    def is_bootstrapped(self) -> bool:
        return self._settings_file.exists()

    def initialize(self, params: BootstrapParams) -> None:
        if not self.key_file.exists():
            write_durably(self.key_file, os.urandom(32))
        if own := params.machine:
            settings = Settings(own.controller_uuid, "", API_PORT, params.known_as, own.token)
        elif needs_network(params.cloud):
            settings = Settings(str(uuid.uuid4()), "", API_PORT, params.known_as)
        else:
            settings = Settings(str(uuid.uuid4()), LOOPBACK, random.choice(_SPARE_PORTS))
        settings = settings.listening(params.listening)
        listen_at(settings.host, params.listening.port or 0).close()  # before a store is made
        self.save(replace(settings, database=params.database))

    def join(self, params: JoinParams) -> None:
        write_durably(self.folder / "secrets.key", bytes.fromhex(params.secret_key))
        port = params.port or API_PORT
        settings = Settings(params.uuid, "", port, params.known_as, params.own_token)
        self.save(replace(settings, database=params.database, node=params.node))

    def copy_first_settings(self) -> None:
        """Take the first node's settings as they are now, but for a port of its own."""
        first = DataDirectory(self.shared).settings
        port = self.settings.port if self.is_bootstrapped() else random.choice(_SPARE_PORTS)
        self.save(replace(first, port=port, port_is_fixed=False, node=self.folder.name))

    @property
    def settings(self) -> Settings:
        return Settings(**json.loads(self._settings_file.read_text()))

    def database(self) -> Database:
        settings = self.settings
        url = settings.database or sqlite_url(self.store_file)
        return Database(url, node=settings.node, key=self.secret_key())

    def secret_key(self) -> bytes:
        """What the store's secrets are sealed under. The database alone does not hold it."""
        try:
            return self.key_file.read_bytes()
        except FileNotFoundError:  # A new one would seal an older store apart from its secrets.
            raise Conflict(f"{self.key_file} is missing", cure=KEY_CURE) from None

    def cloud(self, spec: CloudSpec) -> Cloud:
        context = CloudContext(self.settings.uuid, self.shared / "cloud", self.agent_socket)
        return make_cloud(spec, context)

    @property
    def has_local_cloud(self) -> bool:
        return (self.shared / "cloud" / "network").exists()

    @property
    def is_public(self) -> bool:
        return not is_loopback(self.settings.host)

    def addresses(self) -> list[str]:
        """Where a machine could reach the API, once it listens beyond loopback."""
        settings = self.settings
        if settings.only_host:
            return [f"{settings.only_host}:{settings.port}"]
        hosts = dict.fromkeys(filter(None, (settings.known_as, *host_addresses())))
        return [f"{host}:{settings.port}" for host in hosts]

    def endpoints(self) -> list[str]:
        """Where a client can reach the API now."""
        return self.addresses() if self.is_public else self.addresses()[-1:]

    def listen_on_network(self, *, may_move: bool = False, public: bool = False) -> socket.socket:
        """Once it is public it stays so, and on one port, as machines have been told of that."""
        settings = self.settings
        host = "" if public else settings.host
        may_move = (may_move or not self.is_public) and not settings.port_is_fixed
        for port in (settings.port, *random.sample(_SPARE_PORTS, 20)):
            try:
                listener = listen_at(host, port)
            except _PortInUse:
                if may_move:
                    continue
                raise
            if (host, port) != (settings.host, settings.port):
                self.save(replace(settings, host=host, port=port))
            return listener
        raise Conflict("cannot find a free port to listen on")

    def listen_for_owner(self) -> socket.socket:
        return _listen_in_folder(self.folder / CLIENT_SOCKET)

    def listen_for_agents(self) -> socket.socket:
        self.agent_socket.parent.mkdir(0o700, exist_ok=True)
        return _listen_in_folder(self.agent_socket)

    def save(self, settings: Settings) -> None:
        write_durably(self._settings_file, json.dumps(asdict(settings)).encode())


def needs_network(cloud: CloudSpec) -> bool:
    """Local machines come in by a Unix socket, so nothing need listen beyond this host for them."""
    return cloud.type != "local"


class Addresses(Sequence[str]):
    """`DataDirectory.addresses`, as they are whenever they are read."""

    def __init__(self, data_dir: DataDirectory) -> None:
        self._data_dir = data_dir

    def __iter__(self) -> Iterator[str]:
        return iter(self._data_dir.addresses())

    def __len__(self) -> int:
        return len(self._data_dir.addresses())

    def __getitem__(self, index: Any) -> Any:
        return self._data_dir.addresses()[index]


class _PortInUse(Conflict):
    pass


def listen_at(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), backlog=4096)
    except OSError as error:
        number = error.errno or 0
        place = host if number == errno.EADDRNOTAVAIL else f"port {port}"
        raise (_PortInUse if number == errno.EADDRINUSE else Conflict)(
            f"cannot listen on {place}: {os.strerror(number)}", cure=_LISTEN_CURES.get(number)
        ) from None
    # Accepted sockets inherit this; asyncio sets it only on those that it made itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # A tunnel has no time limit, so only this ends one whose client has vanished.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    return listener


def _listen_in_folder(path: Path) -> socket.socket:
    path.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    at_socket_path(listener.bind, str(path))
    path.chmod(0o600)
    listener.listen(4096)
    return listener
