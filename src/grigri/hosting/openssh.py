"""Running a script on a host with the system's ssh, for clients and providers alike.

A script travels on standard input, so that what it holds shows in no command line, and the host
runs none of it until all of it has arrived.
"""

import shlex
import subprocess
from collections.abc import Mapping

from grigri.domain.errors import Denied, GrigriError, Unavailable, Unsupported
from grigri.domain.frozen import frozen

HOST_KEY_ALIAS = "grigri-machine"
_SSH_FAILED = 255
_AS_ROOT = '[ "$(id -u)" = 0 ] && exec sh -s; exec sudo -n -H sh -s'
_UNATTENDED = {
    "ClearAllForwardings": "yes",
    "ConnectTimeout": "10",
    "LogLevel": "ERROR",
    "RemoteCommand": "none",
    "ServerAliveInterval": "10",
}


class UntrustedHost(Denied):
    """The host's key is not the one on record, or none is on record."""


class ChangedHostKey(UntrustedHost):
    """The host's key is not the one on record."""


class LoginRefused(Denied):
    """The host accepted none of the keys."""


class ScriptFailed(GrigriError):
    """The login worked, and the script did not. The cause is the last that it said."""


@frozen
class Login:
    destination: str  # [user@]host
    options: tuple[str, ...] = ()

    def command(self, *words: str) -> list[str]:
        """The command line that runs `words` on the host, each as one word."""
        settings = as_options(_UNATTENDED)
        return ["ssh", *self.options, *settings, "-T", "--", self.destination, shlex.join(words)]

    def run(self, script: str, *, root: bool = False, timeout: float | None = 240) -> str:
        """Run POSIX sh, and return its output. Raises Unavailable if the host is out of reach."""
        command = self.command("sh", "-c", _AS_ROOT) if root else self.command("sh", "-s")
        try:
            done = run_openssh(command, f"{{\n{script}\n}} </dev/null\n", timeout)
        except subprocess.TimeoutExpired:
            raise Unavailable(f"{self.destination} did not finish within {timeout:g}s") from None
        if done.returncode:
            raise self._failure(done.returncode, done.stderr)
        return done.stdout

    def _failure(self, status: int, said: str) -> GrigriError:
        lines = [line.strip().rstrip(".") for line in said.splitlines() if line.strip()]
        cause = lines[-1] if lines else f"exit status {status}"
        if status != _SSH_FAILED:
            return ScriptFailed(cause)
        if "IDENTIFICATION HAS CHANGED" in said:
            return ChangedHostKey(f"the host key of {self.destination} has changed")
        if "Host key verification failed" in said:
            return UntrustedHost(f"the host key of {self.destination} is not known")
        if "Permission denied (" in said:
            return LoginRefused(cause)
        return Unavailable(cause)


def run_openssh(
    command: list[str], feed: str = "", timeout: float | None = None
) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            input=feed,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
        )
    except FileNotFoundError:
        raise not_installed(command[0]) from None


def not_installed(program: str) -> Unsupported:
    return Unsupported(f"{program} is not installed", cure="install openssh-client")


def as_options(settings: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(f"-o{name}={value}" for name, value in settings.items())


def path_setting(path: str) -> str:
    """A path as ssh_config takes it, whatever is in it."""
    return '"{}"'.format(path.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%"))


def known_hosts(host_keys: tuple[str, ...]) -> str:
    """The content of the file that `trusting_only` takes."""
    return "".join(f"{HOST_KEY_ALIAS} {key}\n" for key in host_keys)


def trusting_only(known_hosts_file: str) -> dict[str, str]:
    """Settings that accept the keys in this file, and no others."""
    return {
        "CheckHostIP": "no",
        "ControlPath": "none",
        "GlobalKnownHostsFile": "/dev/null",
        "HostKeyAlias": HOST_KEY_ALIAS,
        "StrictHostKeyChecking": "yes",
        "UpdateHostKeys": "no",
        "UserKnownHostsFile": path_setting(known_hosts_file),
    }


def read_facts(output: str) -> dict[str, list[str]]:
    """The `name=value` lines of a script's output. Whatever else a login prints is passed over."""
    facts: dict[str, list[str]] = {}
    for line in output.splitlines():
        name, equals, value = line.partition("=")
        if equals:
            facts.setdefault(name, []).append(value.strip())
    return facts
