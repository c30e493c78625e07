"""The hosts of the controllers that this client installed elsewhere."""

from grigri.client.bootstrap import MACHINE_KEY, SSH_HOST_KEY
from grigri.client.files import ClientFiles
from grigri.client.launch_folder import LaunchFolder
from grigri.client.over_ssh import SshRoot
from grigri.client.ssh import Host
from grigri.domain.errors import Unsupported, quoted


def is_installed(files: ClientFiles, name: str) -> bool:
    details = files.controllers().get(name, {})
    return bool(details.get(MACHINE_KEY) or details.get(SSH_HOST_KEY))


def host_of(files: ClientFiles, name: str) -> SshRoot:
    details = files.controller(name)
    if address := details.get(MACHINE_KEY):
        return SshRoot(LaunchFolder(files, name).host(address))
    if destination := details.get(SSH_HOST_KEY):
        return SshRoot(Host(str(destination)))
    raise Unsupported(
        f"this client has no way into the host of the controller {quoted(name)}",
        cure="use the client that bootstrapped it",
    )
