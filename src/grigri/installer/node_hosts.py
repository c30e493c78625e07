"""Root logins to each node's host, kept in the client's files for when no node is serving.

A host is recorded before anything is installed on it, so destroying the controller finds them all.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from shlex import quote

from grigri.client.api import Client
from grigri.client.config.files import MACHINE_KEY, NODES_KEY, SSH_HOST_KEY, ClientFiles, secret_of
from grigri.client.ssh.access import find_ssh_target
from grigri.client.ssh.login import Host
from grigri.domain.errors import Unauthenticated, Unsupported, quoted
from grigri.hosting.openssh import Login
from grigri.hosting.subcommands import Registration
from grigri.installer.launch_folder import LaunchFolder
from grigri.installer.over_ssh import SshRoot, await_api
from grigri.wire.nodes import FIRST_NODE, NodeMachine
from grigri.wire.ssh import FindShell

# The agent keeps to the lines that bear its mark, so no change of the model's keys removes this.
_ADMIT = (
    "grep -qxF -- {key} ~/.ssh/authorized_keys || printf '%s\\n' {key} >> ~/.ssh/authorized_keys"
)


def known_hosts(files: ClientFiles, name: str) -> dict[str, SshRoot]:
    """By node. It is empty unless this client installed the controller on another host."""
    folder = LaunchFolder(files, name)
    return {
        node: SshRoot(
            folder.host(entry[MACHINE_KEY], node)
            if MACHINE_KEY in entry
            else Host(entry[SSH_HOST_KEY])
        )
        for node, entry in _entries(files, name).items()
    }


def root_login_to(client: Client, machine: NodeMachine) -> tuple[SshRoot, str]:
    """Get a lasting way into a machine of the client's model. Returns that, and its address."""
    files, name = client.files, client.controller
    if machine.ssh_host:
        address, _ = Host(machine.ssh_host).address()
        entry = {SSH_HOST_KEY: machine.ssh_host}
    else:
        address = _admit_launch_key(client, machine.id)
        entry = {MACHINE_KEY: address}
    files.update_controller(name, {NODES_KEY: _entries(files, name) | {machine.id: entry}})
    return known_hosts(files, name)[machine.id], address


def forget_hosts(files: ClientFiles, name: str, *, but: Collection[str] = ()) -> list[str]:
    """Returns the addresses of those that are forgotten."""
    entries = _entries(files, name)
    gone = [entries.pop(node) for node in list(entries) if node not in but]
    if gone:
        files.update_controller(name, {NODES_KEY: entries})
    return [each.rpartition("@")[2] for entry in gone for each in entry.values()]


def _entries(files: ClientFiles, name: str) -> dict[str, dict[str, str]]:
    details = files.controllers().get(name, {})
    if NODES_KEY in details:
        return {str(node): entry for node, entry in details[NODES_KEY].items()}
    first = {key: str(details[key]) for key in (MACHINE_KEY, SSH_HOST_KEY) if details.get(key)}
    return {FIRST_NODE: first} if first else {}


def _admit_launch_key(client: Client, machine: str) -> str:
    """It goes in as `grigri ssh` does, which works only while the controller has the machine."""
    folder = LaunchFolder(client.files, client.controller)
    target = find_ssh_target(client, machine, check_host_key=True)
    folder.trust(*client.call(FindShell(machine)).host_keys, node=machine)
    login = Login(folder.host(target.address).destination, ("-oBatchMode=yes", *target.settings))
    login.run(_ADMIT.format(key=quote(folder.public_key())))
    return target.address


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
