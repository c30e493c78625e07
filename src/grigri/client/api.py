"""The API client: a connection to one controller, and optionally to one of its models.

A controller on this host is started if it is not running, and `admin` reaches it by its owner-only
socket. A request that is interrupted is sent again, to any node, under an idempotency key.
"""

from __future__ import annotations

import os
import time

from grigri.client.config.files import ClientFiles, is_owner, not_logged_in, secret_of
from grigri.client.config.targets import choose_controller, choose_model
from grigri.client.node_folders import owner_sockets, prefer_socket
from grigri.domain.errors import Interrupted, Invalid, Unavailable, quoted
from grigri.domain.variables import defaults_from_environment
from grigri.wire import paths, plain_json, releases
from grigri.wire.connection import Connection, Unreachable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, BinaryIO, Self, TypeVar

    from grigri.client.config.files import Entry
    from grigri.wire.plans import Plan
    from grigri.wire.requests import Request
    from grigri.wire.tunnel import Tunnel

    Reply = TypeVar("Reply")

# Long enough for another node to take over, or for the database to restart.
_OUTAGE_SECONDS = 30.0
_PAUSE = 0.2


class Client:
    def __init__(
        self,
        files: ClientFiles,
        controller: str,
        model: str = "",
        *,
        account: Entry | None = None,
        connection: Connection | None = None,
        retries: bool = True,
    ) -> None:
        """An `account` is presented in place of the one in accounts.yaml, and always over TLS.

        With a `connection` of the caller's own, the files are neither read nor written.
        Without `retries`, a request is tried once, and starts no controller.
        """
        self.files = files
        self.controller = controller
        self.model = model
        self.uses_files = connection is None
        self._retries = retries
        is_hosted = self.uses_files and files.is_hosted(controller)
        self._folder = files.hosted_folder(controller) if is_hosted else None
        self._connection = connection or self._connect(account)
        self._connection.add_header(paths.REPLACED_DEFAULTS, " ".join(defaults_from_environment()))

    @classmethod
    def for_model(cls, model: str | None = None, files: ClientFiles | None = None) -> Self:
        """`model` is `[controller:][owner/]model`. The default is the current model."""
        files = files or ClientFiles()
        return cls(files, *choose_model(files, model))

    @classmethod
    def for_controller(cls, name: str | None = None, files: ClientFiles | None = None) -> Self:
        files = files or ClientFiles()
        return cls(files, choose_controller(files, name))

    @classmethod
    def for_address(
        cls, *addresses: str, ca_cert: str, user: str, password: str, model: str = ""
    ) -> Self:
        """Each address is a node's `host:port`, and `model` is `[owner/]model` or a UUID."""
        from grigri.client.addresses import connection_to

        connection = connection_to(addresses, ca_cert, user, password)
        return cls(ClientFiles(), addresses[0], model, connection=connection)

    def call(self, request: Request[Reply]) -> Reply:
        from grigri.wire.requests import send

        key = _new_key()
        return self._with_retry(lambda: send(self._connection, request, self.model, key))

    def plan(self, request: Request[Any]) -> Plan:
        """What `call` would change, or the same refusal. Nothing is changed."""
        from grigri.wire.plans import ask_for_plan

        return self._with_retry(lambda: ask_for_plan(self._connection, request, self.model))

    def call_route(self, route: str, *, any_release: bool = False, **fields: Any) -> Any:
        """`call` for a model's request, without the cost of importing its class."""
        path = paths.model_path(self.model, route) + ("" if any_release else releases.SUFFIX)
        body, wait, key = plain_json.dumps(fields).encode(), fields.get("wait", 0), _new_key()
        return self._with_retry(lambda: self._connection.post(path, body, wait=wait, key=key))

    def upload_charm(self, path: str | os.PathLike[str]) -> str:
        """Store a .charm file in the controller, and return its digest."""
        return self._upload(paths.CHARMS, path)

    def upload_resource(self, path: str | os.PathLike[str]) -> str:
        """Store any file in the controller, and return its digest."""
        return self._upload(paths.RESOURCES, path)

    def _upload(self, route: str, path: str | os.PathLike[str]) -> str:
        def send_file() -> str:
            with open(path, "rb") as file:
                return str(self._connection.upload(route, file, os.fstat(file.fileno()).st_size))

        return self._with_retry(send_file)

    def download(self, route: str, file: BinaryIO) -> None:
        def fetch() -> None:
            file.seek(0)
            file.truncate()
            self._connection.download(route, file.write)

        self._with_retry(fetch)

    def open_tunnel(self, target: str) -> Tunnel:
        """To the agent of a unit or a machine, for one TCP connection."""
        from urllib.parse import urlencode

        query = urlencode({"model": self.model.replace("/", ":"), "target": target})
        path = f"{paths.CLIENT_TUNNEL}?{query}"
        return self._with_retry(lambda: self._connection.open_tunnel(path))

    @property
    def is_on_this_host(self) -> bool:
        """Whether the controller is this user's own, and so shares their images."""
        return self._folder is not None

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def _connect(self, given: Entry | None) -> Connection:
        account = given or self.files.account(self.controller)
        if self._folder and is_owner(account) and not given:
            return Connection(owner_sockets(self._folder))
        details = self.files.controller(self.controller)
        if not details.get("ca-cert"):
            raise Invalid(
                f"controller {quoted(self.controller)} has no ca-cert",
                cure=f"put it in {self.files.folder}/controllers.yaml",
            )
        if not account.get("user"):
            raise not_logged_in(self.controller)
        return Connection(
            list(details.get("api-endpoints") or ()),
            ca_cert=details["ca-cert"],
            user=account.get("user"),
            password=secret_of(account),
        )

    def _with_retry(self, exchange: Callable[[], Reply]) -> Reply:
        first, deadline = self._connection.addresses[:1], 0.0
        while True:
            try:
                reply = exchange()
            except (Interrupted, Unreachable) as error:
                if not self._retries:
                    raise
                deadline = self._recover(error, deadline)
                continue
            if self.uses_files and self._connection.addresses[:1] != first:
                self._remember_order()
            return reply

    def _recover(self, error: Unavailable, deadline: float) -> float:
        """Raise the error unless another try may work. Returns when to stop trying."""
        is_stopped = isinstance(error, Unreachable) and self._folder is not None
        if deadline:
            if time.monotonic() > deadline:
                raise error
            time.sleep(_PAUSE)
        elif isinstance(error, Unreachable) and not is_stopped:
            raise error
        if is_stopped and self._folder:
            from grigri.client import hosted

            hosted.start(self._folder)
        return deadline or time.monotonic() + _OUTAGE_SECONDS

    def _remember_order(self) -> None:
        """So that the next command does not wait for the same silent node."""
        addresses = self._connection.addresses
        try:
            if self._folder and addresses[0].startswith("unix:"):
                prefer_socket(self._folder, addresses[0])
            else:
                self.files.update_controller(self.controller, {"api-endpoints": addresses})
        except OSError:
            return


def _new_key() -> str:
    return os.urandom(16).hex()
