"""The hosts of the controllers that this client installed elsewhere."""

from collections.abc import Callable
from contextlib import suppress

from grigri.client.config.accounts import secret_of
from grigri.client.config.files import ClientFiles
from grigri.domain.errors import Unauthenticated, Unsupported, quoted
from grigri.hosting.subcommands import Registration
from grigri.installer.node_hosts import known_hosts
from grigri.installer.over_ssh import SshRoot, await_api


def hosts_of(files: ClientFiles, name: str) -> dict[str, SshRoot]:
    """By node."""
    if hosts := known_hosts(files, name):
        return hosts
    raise Unsupported(
        f"this client has no way into the host of the controller {quoted(name)}",
        cure="use the client that bootstrapped it",
    )


def await_service(files: ClientFiles, name: str, progress: Callable[[str], None]) -> None:
    details, account = files.controller(name), files.account(name)
    known = details["uuid"], details["api-endpoints"], details["ca-cert"]
    with suppress(Unauthenticated):  # It serves, then; the next command says to log in.
        await_api(Registration(*known, account.get("user", ""), secret_of(account), {}), progress)
