"""Requests about a model's SSH keys, and about logging in to its machines."""

import os

from grigri.domain.frozen import frozen
from grigri.wire.requests import AgentRequest, ModelRequest, Outcome


@frozen
class ListSshKeys(ModelRequest[list[str]]):
    """Each key's whole line."""


@frozen
class AddSshKeys(ModelRequest[Outcome]):
    """A key that the model has already is passed over, with a warning."""

    keys: tuple[str, ...]


@frozen
class RemoveSshKeys(ModelRequest[Outcome]):
    names: tuple[str, ...]  # fingerprints or comments


@frozen
class ReportKeys(AgentRequest[None]):
    """Sent at each start, and when these change."""

    host_keys: tuple[str, ...]
    admitted: tuple[str, ...]  # the SHA-256 fingerprints of the model's keys that can log in
    failure: str = ""  # why the model's keys could not be written


@frozen
class Shell:
    """How to get a shell on a machine: by `enter` if there is one, or else by SSH."""

    machine: str
    addresses: tuple[str, ...]
    port: int
    host_keys: tuple[str, ...]
    enter: tuple[str, ...] = ()  # runs the words after it in the machine, as root
    private_address: str = ""


@frozen
class FindShell(ModelRequest[Shell]):
    target: str  # a machine, a unit or application/leader
    standpoint: str = ""  # the caller's `standpoint()`


@frozen
class PrepareSsh(ModelRequest[Shell]):
    """For a client that has only SSH. A local machine starts an sshd if it runs none."""

    target: str
    remote: bool = False  # whether the client is on another host than the controller


@frozen
class AwaitSshKey(ModelRequest[bool]):
    """Whether the machine lets this key in. Held while its agent may yet see to that."""

    machine: str
    fingerprint: str  # SHA-256
    wait: float = 0


def host_identity() -> str:
    """Equal for two processes that see the same files and processes, as the same user."""
    try:
        with open("/proc/sys/kernel/random/boot_id") as file:
            boot = file.read().strip()
        spaces = [os.readlink(f"/proc/self/ns/{kind}") for kind in ("pid", "user")]
    except OSError:
        return ""
    return " ".join([boot, *spaces, str(os.geteuid())])
