"""SSH access to a machine: finds its SSH target, and has this client's key authorized there.

The key pair, and the host keys that agents have reported, are in the folder `ssh` of the client's
data. The user's known_hosts is neither read nor written.
"""

import contextlib
import hashlib
import os
import socket
from pathlib import Path

from grigri.client.api import Client
from grigri.client.ssh.login import new_key_pair
from grigri.client.ssh.targets import SshTarget
from grigri.domain.errors import Conflict
from grigri.domain.ssh_keys import CLIENT_COMMENT, PublicKey, parse_key
from grigri.durable import replacing
from grigri.file_locks import locked
from grigri.hosting import openssh
from grigri.wire.requests import MAX_WAIT
from grigri.wire.ssh import AddSshKeys, AwaitSshKey, FindShell, Shell, host_identity

_PROBE_SECONDS = 3


def ssh_folder(client: Client) -> Path:
    folder = Path(client.files.folder, "ssh")
    folder.mkdir(0o700, exist_ok=True)
    return folder


def find_ssh_target(client: Client, target: str, *, check_host_key: bool) -> SshTarget:
    shell = client.call(FindShell(target, host_identity()))
    if shell.enter:
        return SshTarget(enter=shell.enter)
    folder = ssh_folder(client)
    identity = folder / "id_ed25519"
    _authorize_key(client, shell.machine, _own_key(identity))
    if check_host_key and not shell.host_keys:
        shell = client.call(FindShell(shell.machine))  # Its first report may have come since.
    settings = {
        "IdentityFile": openssh.path_setting(str(identity)),
        "LogLevel": "ERROR",
        "PasswordAuthentication": "no",
        "Port": str(shell.port),
        "ServerAliveInterval": "30",
    }
    settings |= _checking(folder, shell) if check_host_key else _unchecked()
    return SshTarget(address=_reachable_address(shell), settings=openssh.as_options(settings))


def _own_key(identity: Path) -> PublicKey:
    public = identity.with_suffix(".pub")
    with locked(identity.with_name("lock"), create=True):
        if not (identity.exists() and public.exists()):
            identity.unlink(missing_ok=True)
            new_key_pair(str(identity), CLIENT_COMMENT)
        return parse_key(public.read_text())


def _authorize_key(client: Client, machine: str, key: PublicKey) -> None:
    """Where the agent cannot see to it, ssh is still tried, as another key may be let in."""
    if not client.call(AwaitSshKey(machine, key.sha256)):
        client.call(AddSshKeys((str(key),)))
        client.call(AwaitSshKey(machine, key.sha256, wait=MAX_WAIT))


def _checking(folder: Path, shell: Shell) -> dict[str, str]:
    if not shell.host_keys:
        raise Conflict(
            f"machine {shell.machine} has reported no SSH host key",
            cure="wait until it has started and has an sshd, or add --no-host-key-checks",
        )
    # A file is named for its content, so no other command can change it under this one.
    content = openssh.known_hosts(shell.host_keys).encode()
    file = folder / f"known-{hashlib.sha256(content).hexdigest()[:16]}"
    with replacing(file) as draft:
        draft.write(content)
    return openssh.trusting_only(str(file))


def _unchecked() -> dict[str, str]:
    return openssh.trusting_only(os.devnull) | {"StrictHostKeyChecking": "no"}


def _reachable_address(shell: Shell) -> str:
    """With none in reach it is the first, as the user's options may name a jump host."""
    if not shell.addresses:
        raise Conflict(f"machine {shell.machine} has no address yet", cure="run 'grigri wait'")
    for address in shell.addresses if len(shell.addresses) > 1 else ():
        with (
            contextlib.suppress(OSError),
            socket.create_connection((address, shell.port), _PROBE_SECONDS),
        ):
            return address
    return shell.addresses[0]
