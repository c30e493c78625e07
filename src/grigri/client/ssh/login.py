"""Logging in to a host as the user would: with their ssh config, agent and known hosts.

Whatever that config says, a host key that is unknown or has changed is never accepted in silence.
"""

import os
import sys
from dataclasses import dataclass

from grigri.domain.errors import GrigriError, Invalid, NotFound, quoted
from grigri.hosting.openssh import (
    ChangedHostKey,
    Login,
    LoginRefused,
    ScriptFailed,
    UntrustedHost,
    as_options,
    path_setting,
    run_openssh,
    trusting_only,
)


@dataclass(frozen=True)
class Host:
    destination: str  # [user@]host, where the host may be an alias in the user's ssh config
    private_key: str | None = None  # a file

    @property
    def login(self) -> Login:
        """On a terminal, ssh itself asks about an unknown key, and for any password."""
        attended = sys.stdin is not None and sys.stdin.isatty()
        settings = {
            "BatchMode": "no" if attended else "yes",
            "StrictHostKeyChecking": "ask" if attended else "yes",
        }
        if self.private_key:
            if not os.path.isfile(self.private_key):
                raise NotFound(f"the private key {quoted(self.private_key, 400)} is not a file")
            settings["IdentityFile"] = path_setting(os.path.abspath(self.private_key))
        return Login(self.destination.replace("[", "").replace("]", ""), as_options(settings))

    def run(self, script: str, *, root: bool = False) -> str:
        """Run POSIX sh on the host, and return its output. The script may hold secrets."""
        try:
            return self.login.run(script, root=root, timeout=None)
        except ChangedHostKey as error:
            error.cure = "if you know why, remove the old one with 'ssh-keygen -R'"
            raise
        except UntrustedHost as error:
            error.cure = f"run 'ssh {self.destination}' once, and check its fingerprint"
            raise
        except LoginRefused as error:
            error.cure = "add a key that it accepts to your ssh agent or config"
            raise
        except ScriptFailed as error:
            if root and "sudo" in error.cause:
                error.cure = "log in as root, or as a user who may use sudo without a password"
            raise

    def address(self) -> tuple[str, int]:
        """The host name and port that the user's ssh config makes of the destination."""
        done = run_openssh(["ssh", "-G", "--", self.login.destination])
        if done.returncode:
            raise Invalid(f"ssh cannot read its config: {' '.join(done.stderr.split())}")
        settings = dict(line.partition(" ")[::2] for line in done.stdout.splitlines())
        return settings["hostname"], int(settings["port"])


@dataclass(frozen=True)
class PinnedHost:
    """A machine that this client launched: it has the one key to it, and knows its host key."""

    destination: str
    private_key: str
    known_hosts: str  # a file

    @property
    def login(self) -> Login:
        settings = {
            "BatchMode": "yes",
            "HostKeyAlgorithms": "ssh-ed25519",
            "IdentitiesOnly": "yes",
            "IdentityFile": path_setting(self.private_key),
        }
        return Login(self.destination, as_options(settings | trusting_only(self.known_hosts)))

    def run(self, script: str, *, root: bool = False) -> str:
        return self.login.run(script, root=root, timeout=None)


def new_key_pair(path: str, comment: str) -> None:
    """Write a private key at `path`, and its public one beside it."""
    done = run_openssh(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", comment, "-f", path])
    if done.returncode:
        raise GrigriError(f"cannot make an SSH key: {' '.join(done.stderr.split())}")
