"""The subcommands by which a client, which has no provider, gets a bootstrap machine.

These are more of `grigri.hosting.subcommands`. They run on the client's host and read standard
input, and they may print `progress` lines before their answer.

    check     reads a `LaunchRequest`, makes nothing, and answers with a `Preflight`
    launch    reads a `LaunchRequest` with keys, and answers with a `Launched`
    release   reads a `LaunchIntent`, and removes all that the cloud has of that controller
"""

from dataclasses import field

from grigri.domain.cloud import CloudSpec
from grigri.domain.frozen import frozen
from grigri.hosting.subcommands import BootstrapMachine, BootstrapParams


@frozen
class LaunchIntent:
    """All that is needed to undo a launch."""

    cloud: CloudSpec
    controller_uuid: str
    model_uuid: str
    token: str


@frozen
class MachineOptions:
    base: str | None = None
    constraints: str = ""
    directive: str | None = None
    force: bool = False  # take the base whatever Python it is known to have


@frozen
class BootstrapKeys:
    login: str  # the public key that the client logs in with
    host_public: str
    host_private: str = field(repr=False)


@frozen
class LaunchRequest:
    intent: LaunchIntent
    params: BootstrapParams
    wanted: MachineOptions
    keys: BootstrapKeys | None = None


@frozen
class Preflight:
    python: str | None
    arch: str
    boot_seconds: float
    warnings: list[str]


@frozen
class Launched:
    machine: BootstrapMachine
    cloud: CloudSpec  # as that machine reaches it
