"""A connection to one controller, aimed at one of its models or at none.

A controller on this host is reached by its owner-only socket, and is started if it is not
running. A request is sent again only when it is known that nothing was sent.
"""

from __future__ import annotations

import json
import os

from grigri.client.files import ClientFiles
from grigri.client.targets import choose_controller, choose_model
from grigri.domain.errors import Invalid, quoted
from grigri.wire import paths
from grigri.wire.connection import Connection, Unreachable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Self, TypeVar

    from grigri.wire.requests import Request

    Reply = TypeVar("Reply")


class Client:
    def __init__(self, files: ClientFiles, controller: str, model: str = "") -> None:
        self.files = files
        self.controller = controller
        self.model = model
        self._folder = files.hosted_folder(controller) if files.is_hosted(controller) else None
        self._connection = self._connect()

    @classmethod
    def for_model(cls, model: str | None = None, files: ClientFiles | None = None) -> Self:
        """`model` is `[controller:][owner/]model`. The default is the current model."""
        files = files or ClientFiles()
        return cls(files, *choose_model(files, model))

    @classmethod
    def for_controller(cls, name: str | None = None, files: ClientFiles | None = None) -> Self:
        files = files or ClientFiles()
        return cls(files, choose_controller(files, name))

    def call(self, request: Request[Reply]) -> Reply:
        from grigri.wire.requests import send

        return self._reaching(lambda: send(self._connection, request, self.model))

    def call_route(self, route: str, **fields: object) -> Any:
        """`call` for a model's request, without the cost of importing its class."""
        path, body = paths.model_path(self.model, route), json.dumps(fields).encode()
        return self._reaching(lambda: self._connection.post(path, body))

    def upload_charm(self, path: str | os.PathLike[str]) -> str:
        """Store a .charm file in the controller, and return its digest."""
        return self._upload(paths.CHARMS, path)

    def upload_resource(self, path: str | os.PathLike[str]) -> str:
        """Store any file in the controller, and return its digest."""
        return self._upload(paths.RESOURCES, path)

    def _upload(self, route: str, path: str | os.PathLike[str]) -> str:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            return str(self._reaching(lambda: self._connection.upload(route, file, size)))

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def _connect(self) -> Connection:
        if self._folder:
            return Connection([f"unix:{self._folder}/client.sock"])
        details = self.files.controller(self.controller)
        account = self.files.account(self.controller)
        if not details.get("ca-cert"):
            raise Invalid(
                f"controller {quoted(self.controller)} has no ca-cert",
                cure=f"put it in {self.files.folder}/controllers.yaml",
            )
        return Connection(
            details.get("api-endpoints") or [],
            ca_cert=details["ca-cert"],
            user=account.get("user"),
            password=account.get("password") or "",
        )

    def _reaching(self, exchange: Callable[[], Reply]) -> Reply:
        try:
            return exchange()
        except Unreachable:
            if self._folder is None:
                raise
        from grigri.client import hosted

        hosted.start(self._folder)
        return exchange()
