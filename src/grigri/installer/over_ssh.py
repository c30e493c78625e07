"""Bootstrapping a controller on a host that the user can log in to by SSH."""

import contextlib
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from grigri.client.config.files import SSH_HOST_KEY, ClientFiles
from grigri.client.ssh.login import Host, PinnedHost
from grigri.domain.errors import GrigriError, Unavailable
from grigri.hosting.subcommands import BootstrapParams, Registration
from grigri.installer import installation
from grigri.installer.bootstrap import check_bootstrap_params, register
from grigri.retry import polling
from grigri.wire.connection import Connection
from grigri.wire.models import ShowController
from grigri.wire.requests import send

_AS_ROOT = ("sh", "-c", '[ "$(id -u)" = 0 ] && exec "$@"; exec sudo -n "$@"', "sh")
_START_SECONDS = 60.0


@dataclass(frozen=True)
class SshRoot:
    host: Host | PinnedHost

    def run(self, script: str) -> str:
        return self.host.run(script, root=True)

    def feed(self, command: Sequence[str], chunks: Iterable[bytes]) -> None:
        line = self.host.login.command(*_AS_ROOT, *command)
        with tempfile.TemporaryFile("w+", errors="replace") as said:
            with (
                contextlib.suppress(BrokenPipeError),
                subprocess.Popen(line, stdin=subprocess.PIPE, stdout=said, stderr=said) as ssh,
            ):
                assert ssh.stdin
                ssh.stdin.writelines(chunks)
            if ssh.wait():
                said.seek(0)
                cause = said.read().strip().partition("\n")[0] or f"exit status {ssh.returncode}"
                raise GrigriError(f"the upload to {self.host.destination} failed: {cause}")


def bootstrap_over_ssh(
    files: ClientFiles, params: BootstrapParams, progress: Callable[[str], None]
) -> None:
    """Install a controller on the cloud's endpoint. The caller holds `bootstrap_lock`."""
    check_bootstrap_params(files, params)
    host = Host(params.cloud.endpoint)
    known_as, _ = host.address()

    def accept(made: Registration) -> None:
        # The host's loopback is not this one's.
        first, *others = made.api_endpoints
        made = replace(made, api_endpoints=[first, *(a for a in others if a[:4] != "127.")])
        await_api(made, progress)
        register(files, params, made, {SSH_HOST_KEY: host.destination})

    installation.install(SshRoot(host), replace(params, known_as=known_as), progress, accept)


def await_api(made: Registration, progress: Callable[[str], None]) -> None:
    progress(f"Waiting for the controller at {made.api_endpoints[0]}")
    connection = Connection(
        made.api_endpoints[:1], ca_cert=made.ca_cert, user=made.user, password=made.password
    )
    with contextlib.closing(connection):
        for _ in polling(_START_SECONDS, 0.2):
            try:
                send(connection, ShowController())
                return
            except Unavailable as error:
                cause = error.cause
    raise Unavailable(cause, cure="open that port in the host's firewall")
