"""Where a command about clouds or credentials acts: on this client, on a controller, or both."""

from functools import partial
from typing import TypeVar

from grigri.cli.command import Arguments
from grigri.cli.terminal import terminal
from grigri.client import Client, ClientFiles
from grigri.client.config.cloud_formats import Keyring
from grigri.client.config.clouds import ClientClouds
from grigri.client.config.targets import choose_controller, controller_from_environment
from grigri.domain.cloud_definitions import CloudDefinition
from grigri.domain.errors import Misuse, NotFound, Unavailable, quoted
from grigri.domain.flags import Flag, switch
from grigri.domain.frozen import frozen
from grigri.wire.clouds import ListClouds, PutCredentials
from grigri.wire.requests import Request

Reply = TypeVar("Reply")
Item = TypeVar("Item")

STORES = (
    switch("client", "Act on this client"),
    Flag("controller c", "Act on this controller", completes="controller"),
)


@frozen
class CloudTargets:
    known: ClientClouds
    client: bool
    controller: str
    were_named: bool = True

    @classmethod
    def to_read(cls, args: Arguments) -> "CloudTargets":
        """With neither flag: the client, and the current controller if there is one."""
        files = ClientFiles()
        if args.client or args.controller:
            name = choose_controller(files, args.controller) if args.controller else ""
            return cls(ClientClouds(files), args.client, name)
        current = controller_from_environment() or files.current_controller()
        name = choose_controller(files) if current and files.controllers() else ""
        return cls(ClientClouds(files), True, name, were_named=False)

    @classmethod
    def to_change(cls, args: Arguments) -> "CloudTargets":
        """With neither flag: the client, but only while it knows of no controller."""
        if not (args.client or args.controller) and ClientFiles().controllers():
            raise Misuse(
                "this can be done on this client, on a controller, or on both",
                cure="say which with --client, --controller NAME, or both",
            )
        return cls.to_read(args)

    def call(self, request: Request[Reply]) -> Reply:
        with Client.for_controller(self.controller) as client:
            return client.call(request)

    def listed(self, request: Request[list[Item]]) -> list[Item]:
        """The controller's answer. One that was not asked for by name may be out of reach."""
        try:
            return self.call(request) if self.controller else []
        except Unavailable as error:
            if self.were_named:
                raise
            terminal.warn(f"controller {quoted(self.controller)} is left out: {error}")
            return []

    def copies(self, name: str) -> tuple[CloudDefinition | None, CloudDefinition | None]:
        """The client's copy of a cloud and the controller's. At least one of them exists."""
        known = self.known.find(name)
        held = {cloud.name: cloud for cloud in self.listed(ListClouds())}
        copies = known if self.client else None, held.get(name) or (known and held.get(known.name))
        if not any(copies):
            raise NotFound(
                f"cloud {quoted(name)} not found on {self}",
                cure="run 'grigri clouds --all' to list them",
            )
        return copies

    def put_credentials(self, given: dict[str, Keyring], *, replace: bool) -> None:
        def merged(new: Keyring, keyring: Keyring) -> Keyring:
            return Keyring(
                keyring.credentials | new.credentials,
                new.default_credential or keyring.default_credential,
                new.default_region or keyring.default_region,
            )

        if self.controller:
            by_cloud = {cloud: tuple(given[cloud].credentials.values()) for cloud in given}
            self.call(PutCredentials(by_cloud, replace))
        for cloud in given if self.client else ():
            self.known.change_keyring(cloud, partial(merged, given[cloud]))

    def __str__(self) -> str:
        places = ["this client"] if self.client else []
        places += [f"controller {quoted(self.controller)}"] if self.controller else []
        return " and ".join(places)
