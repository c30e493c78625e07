"""How a client, which has no provider of its own, gets a machine for a new controller.

These are more of `grigri.hosting.subcommands`. They run on the client's host and read standard
input, and they may print `progress` lines before their answer.

    check     reads a `MachineOrder`, makes nothing, and answers with a `Prospect`
    launch    reads a `MachineOrder` with keys, and answers with a `Launched`
    release   reads an `Intent`, and removes all that the cloud has of that controller
"""

from dataclasses import field

from grigri.domain.cloud import CloudSpec
from grigri.domain.frozen import frozen
from grigri.hosting.subcommands import BootstrapParams, FirstMachine


@frozen
class Intent:
    """All that is needed to undo a launch."""

    cloud: CloudSpec
    controller_uuid: str
    model_uuid: str
    token: str


@frozen
class Wanted:
    base: str | None = None
    constraints: str = ""
    directive: str | None = None
    force: bool = False  # take the base whatever Python it is known to have


@frozen
class FirstKeys:
    login: str  # the public key that the client logs in with
    host_public: str
    host_private: str = field(repr=False)


@frozen
class MachineOrder:
    intent: Intent
    params: BootstrapParams
    wanted: Wanted
    keys: FirstKeys | None = None


@frozen
class Prospect:
    python: str | None
    arch: str
    boot_seconds: float
    warnings: list[str]


@frozen
class Launched:
    machine: FirstMachine
    cloud: CloudSpec  # as that machine reaches it
