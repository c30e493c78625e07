"""A snapshot of a model: everything that status shows, as one transaction saw it.

`operations.status.snapshot` alone builds it. The command line, the dashboard and Juju's API each
render it. Entities are flat and refer to each other by name. Times are seconds since the epoch.
"""

from typing import Literal

from grigri.domain.bases import Base
from grigri.domain.charm import Endpoint, Scope
from grigri.domain.constraints import Constraints
from grigri.domain.frozen import frozen
from grigri.domain.network import Exposure
from grigri.domain.ports import PortRange
from grigri.domain.relations import End
from grigri.domain.status import Life, StatusInfo
from grigri.wire.requests import ModelRequest
from grigri.wire.rollouts import RolloutStatus
from grigri.wire.storage import StorageInfo

Vote = Literal["", "adding-vote", "has-vote"]


@frozen
class ModelStatus:
    name: str
    uuid: str
    owner: str
    life: Life
    status: StatusInfo
    controller: str
    controller_uuid: str
    cloud: str
    region: str
    version: str
    constraints: Constraints
    is_controller: bool = False


@frozen
class InterfaceStatus:
    mac_address: str
    addresses: tuple[str, ...]
    space: str
    is_up: bool
    gateway: str = ""


@frozen
class MachineStatus:
    id: str
    life: Life
    agent: StatusInfo
    agent_version: str  # empty until its agent has reported
    instance: StatusInfo
    instance_id: str  # empty until it is launched
    addresses: tuple[str, ...]
    interfaces: dict[str, InterfaceStatus]
    hardware: dict[str, str]
    constraints: Constraints
    agent_release: str = ""  # of grigri; `agent_version` is that of Juju, for Juju's clients
    hostname: str = ""
    base: Base | None = None  # None for a controller's node that is only a process
    host: str = ""  # of a container
    containers: tuple[str, ...] = ()
    vote: Vote = ""  # of a controller's node
    ha_status: str = ""  # of a node that is one of several
    asked_base: Base | None = None  # by add-machine, if the host's system runs in its place

    @property
    def public_address(self) -> str:
        return self.addresses[0] if self.addresses else ""

    @property
    def container_type(self) -> str:
        return self.id.split("/")[-2] if self.host else ""

    @property
    def supported_containers(self) -> list[str]:
        """Those that may be placed on it. As in Juju, none are known before its agent reports."""
        return ["lxd", "kvm"] if self.hostname and not self.host else []

    @property
    def hardware_text(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.hardware.items())


@frozen
class UnitStatus:
    name: str
    application: str
    life: Life
    workload: StatusInfo
    agent: StatusInfo
    machine: str
    public_address: str = ""
    private_address: str = ""
    ports: tuple[PortRange, ...] = ()
    leader: bool = False
    charm: str = ""  # the URL of the charm whose files it has
    workload_version: str = ""
    principal: str = ""
    subordinates: tuple[str, ...] = ()
    failed_for: str = ""  # the other end, like db:sql, of the relation whose hook has failed

    @property
    def message(self) -> str:
        """The workload's, as people are shown it."""
        suffix = f" for {self.failed_for}" if self.failed_for else ""
        return self.workload.message + suffix


@frozen
class CharmSummary:
    url: str
    name: str
    revision: int
    version: str = ""

    @property
    def is_local(self) -> bool:
        return self.url.startswith("local:")

    @property
    def label(self) -> str:
        """What status calls it."""
        return self.url if self.is_local else self.name


@frozen
class RelatedApplication:
    name: str
    interface: str
    scope: Scope


@frozen
class ApplicationStatus:
    name: str
    life: Life
    status: StatusInfo
    charm: CharmSummary
    base: Base
    constraints: Constraints
    exposed: dict[str, Exposure]  # by endpoint; "" is all of them
    bindings: dict[str, str]
    relations: dict[str, list[RelatedApplication]]  # by endpoint
    units: tuple[str, ...] = ()  # principals; a subordinate is listed by its principal
    channel: str = ""
    workload_version: str = ""
    subordinate: bool = False
    subordinate_to: tuple[str, ...] = ()
    asked_base: Base | None = None  # or its charm's own, if the host's system runs in its place
    rollout: RolloutStatus | None = None  # its latest, until the next refresh


@frozen
class RemoteApplicationStatus:
    """An offer that this model consumes."""

    name: str
    life: Life
    status: StatusInfo
    url: str
    endpoints: dict[str, Endpoint]
    relations: dict[str, list[RelatedApplication]]


@frozen
class OfferStatus:
    name: str
    application: str
    charm: CharmSummary
    endpoints: dict[str, Endpoint]
    connections: int
    active_connections: int


@frozen
class RelationStatus:
    id: int
    key: str
    life: Life
    status: StatusInfo
    ends: tuple[End, ...]  # the requirer's and the provider's, or the peers' one

    @property
    def requirer(self) -> End:
        return self.ends[0]

    @property
    def provider(self) -> End:
        return self.ends[-1]

    @property
    def interface(self) -> str:
        return self.provider.endpoint.interface

    @property
    def type(self) -> Literal["peer", "subordinate", "regular"]:
        if len(self.ends) == 1:
            return "peer"
        return "subordinate" if self.provider.endpoint.scope == "container" else "regular"


@frozen
class ModelSnapshot:
    """Names are in natural order: db/9 before db/10, and a machine before its containers."""

    revision: int
    time: float
    model: ModelStatus
    machines: dict[str, MachineStatus]
    applications: dict[str, ApplicationStatus]
    units: dict[str, UnitStatus]
    relations: list[RelationStatus]  # by provider, then by requirer
    remote_applications: dict[str, RemoteApplicationStatus]
    offers: dict[str, OfferStatus]
    storage: list[StorageInfo]

    @property
    def hosts(self) -> list[MachineStatus]:
        return [machine for machine in self.machines.values() if not machine.host]

    @property
    def nested_units(self) -> list[UnitStatus]:
        """Each principal, followed by its subordinates."""
        principals = (unit for unit in self.units.values() if not unit.principal)
        return [self.units[name] for u in principals for name in (u.name, *u.subordinates)]


@frozen
class ReadSnapshot(ModelRequest[ModelSnapshot]):
    """Of the whole model, or of the part that the selectors of `grigri status` pick out."""

    selectors: tuple[str, ...] = ()
    asked_bases: bool = False  # of applications; it may ask the cloud, so status leaves them out
