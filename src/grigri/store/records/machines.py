"""Machines, their heartbeats and SSH keys, and the launch tokens that outlive them."""

from dataclasses import dataclass, field
from typing import Literal

from grigri.domain.bases import Base
from grigri.domain.cloud import ContainerOperation
from grigri.domain.constraints import Constraints
from grigri.domain.network import NetworkInterface
from grigri.domain.status import Life, Status
from grigri.store.records import controller  # noqa: F401
from grigri.store.tables import table

# `operations.machines.power` has the steps between these.
PowerState = Literal[
    "on", "draining", "stopping", "halting", "killing", "off", "starting", "booting"
]
SHUTTING_DOWN: tuple[PowerState, ...] = ("draining", "stopping", "halting", "killing")
HALTED: tuple[PowerState, ...] = (*SHUTTING_DOWN, "off")


@table(
    "machines",
    key="id",
    restrict={"parent": "machines.id", "site": "sites.name"},
    indexes=["parent", "up id", "failed id", "life id", "power id"],
    checks={"instance_has_token": "instance_id IS NULL OR token IS NOT NULL"},
)
@dataclass(frozen=True)
class Machine:
    id: str
    parent: str | None
    base: Base
    constraints: Constraints
    directive: str | None
    site: str  # its model's, unless it is a manual host or on one
    status: Status  # pending, started, stopped, down or error
    instance_status: Status
    life: Life = "alive"
    forced: bool = False  # whether its removal was asked for with force
    up: bool = False  # whether the status is `started`
    failed: bool = False  # whether it is `error`
    due: int = 0  # the last revision that concerns its agent, its units aside
    tunnel_call: int = 0  # the last revision at which a client waited for a tunnel to it

    token: str | None = None
    attempts: int = 0
    retry_at: float = 0
    instance_id: str | None = None
    boot_deadline: float | None = None  # set from its launch until its agent first reports
    zone: str = ""  # the one that its token is for
    full_zones: tuple[str, ...] = ()  # those that had no room for it
    boot_warning: str = ""
    troubles: dict[str, str] = field(default_factory=dict)  # warnings, by their subject
    hosted: bool = False  # whether it is a container that its host's agent makes
    errand: ContainerOperation = ""  # what its host's agent has been asked to do
    runs_controller: bool = False  # if so, only a client may release its instance
    hardware: dict[str, str] = field(default_factory=dict)
    provider_addresses: tuple[str, ...] = ()

    password_hash: str | None = field(default=None, repr=False)
    hostname: str = ""  # empty until its agent first reports
    boot: str = ""  # the id of the boot in which its agent last reported
    interfaces: dict[str, NetworkInterface] = field(default_factory=dict)
    agent_release: str = ""  # the version of grigri that its agent last stated
    agent_digest: str = ""  # the SHA-256 of that agent's zipapp
    # The number of the bundle machine that it stands for, by an application of that bundle.
    bundle_numbers: dict[str, str] = field(default_factory=dict)
    asked_base: Base | None = None  # by add-machine, if the host's system runs in its place

    stopped_by: str = ""  # the machine that a user has stopped: itself, or its host
    stopped_at: int = 0  # the revision at which its last stop began
    power: PowerState = "on"

    @property
    def is_halted(self) -> bool:
        """Whether it has been stopped, or is on its way there. Its agent begins nothing."""
        return self.power in HALTED

    @property
    def warning(self) -> str:
        """What its status says while it is started."""
        warnings = [f"cannot apply {what}: {cause}" for what, cause in self.troubles.items()]
        return "; ".join(filter(None, [self.boot_warning, *warnings]))

    @property
    def addresses(self) -> list[str]:
        """Those that the provider knows, then any others that the machine has."""
        own = [a.partition("/")[0] for nic in self.interfaces.values() for a in nic.addresses]
        return list(dict.fromkeys([*self.provider_addresses, *own]))

    @property
    def public_address(self) -> str:
        return next(iter(self.addresses), "")

    @property
    def private_address(self) -> str:
        """The address that its workloads bind, and that other machines reach."""
        own = [a.partition("/")[0] for nic in self.interfaces.values() for a in nic.addresses]
        return next(
            iter([a for a in self.provider_addresses if a in own] or own), self.public_address
        )


@table(
    "heartbeats", key="machine", cascade={"machine": "machines.id"}, indexes=["time"], quiet=True
)
@dataclass(frozen=True)
class Heartbeat:
    """An agent that is thought to be up. Its units' leases run from when this last changed."""

    machine: str
    time: float


@table(
    "retired_tokens",
    key="token",
    in_model=False,
    restrict={"site": "sites.name"},
    indexes=["model_uuid machine"],
)
@dataclass(frozen=True)
class RetiredToken:
    """A launch that no machine wants any more. Whatever lands under it is released."""

    token: str
    site: str
    model_uuid: str
    machine: str
    retired: float


@table("kept_instances", key="token", in_model=False)
@dataclass(frozen=True)
class KeptInstance:
    """One that a user has asked to outlast its machine. It is no stray, and is never released."""

    token: str
    instance_id: str


@table("machine_keys", key="machine", cascade={"machine": "machines.id"})
@dataclass(frozen=True)
class MachineKeys:
    machine: str
    host_keys: tuple[str, ...]
    admitted: tuple[str, ...]  # fingerprints of the model's keys
    failure: str
