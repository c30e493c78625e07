"""Requests about storage and its pools, and what a unit sees of its storage."""

from dataclasses import field
from typing import Literal

from grigri.domain.frozen import frozen
from grigri.domain.status import Life, Status
from grigri.domain.storage import Directive
from grigri.wire.requests import Added, AgentRequest, ModelRequest, Outcome

# unasked: its cloud has not been asked for it. waiting: for its cloud, or for another try.
# ready: to be mounted. leaving: to be unmounted. ending: to be unmounted and erased.
Phase = Literal["unasked", "waiting", "ready", "mounted", "leaving", "ending"]


@frozen
class StorageView:
    id: str  # like data/0
    phase: Phase
    kind: Literal["filesystem", "block"]
    provider: str
    size_mib: int
    mount_point: str = ""
    read_only: bool = False
    device: str = ""  # that its cloud has attached, unless the cloud mounts it too
    location: str = ""  # where the agent has put it


@frozen
class ReportStorage(AgentRequest[int]):
    """The reply is the revision at which the unit's view shows it."""

    unit: str  # empty for storage that the machine is to erase
    storage: str
    event: Literal["wanted", "mounted", "failed", "unmounted", "erased"]
    detail: str = ""  # the location, or the failure's cause


@frozen
class Attachment:
    unit: str
    machine: str
    life: Life


@frozen
class StorageInfo:
    id: str  # like data/0
    kind: Literal["filesystem", "block"]
    life: Life
    status: Status
    pool: str
    size_mib: int
    persistent: bool  # it is a volume of its cloud, which can outlive its machine
    provider_id: str  # of such a volume
    attachment: Attachment | None
    machine: str | None  # that has it, with a unit or without
    location: str  # where it is mounted, or its device's path
    read_only: bool
    on_device: bool  # it is a block device, or a filesystem on one of its own
    device: str  # that its cloud has attached

    @property
    def message(self) -> str:
        """Juju has none for storage that is at rest."""
        return "" if self.status.state in ("attached", "detached") else self.status.message

    @property
    def backing_id(self) -> str:
        """Of its filesystem or volume. It starts with the machine's if it cannot leave that."""
        number = self.id.partition("/")[2]
        return f"{self.machine}/{number}" if self.machine and not self.persistent else number

    @property
    def id_at_provider(self) -> str:
        """What a machine makes for itself has no other name than its id."""
        return self.provider_id or (self.backing_id if self.machine else "")

    @property
    def device_name(self) -> str:
        return (self.location if self.kind == "block" else self.device).rpartition("/")[2]


@frozen
class ListStorage(ModelRequest[list[StorageInfo]]):
    ids: tuple[str, ...] = ()  # all by default


@frozen
class AddStorage(ModelRequest[Added]):
    unit: str
    directives: dict[str, str]  # by the storage's name; an empty one adds one of the usual


@frozen
class GetStorageDirectives(ModelRequest[dict[str, Directive]]):
    """What each new unit of an application gets, by the storage's name."""

    application: str


@frozen
class SetStorageDirectives(ModelRequest[Outcome]):
    """For new units. What a directive leaves out stays as it is."""

    application: str
    directives: dict[str, str]


@frozen
class AttachStorage(ModelRequest[Outcome]):
    unit: str
    ids: tuple[str, ...]


@frozen
class DetachStorage(ModelRequest[Outcome]):
    ids: tuple[str, ...]


@frozen
class RemoveStorage(ModelRequest[Outcome]):
    ids: tuple[str, ...]
    force: bool = False  # detach it first
    destroy: bool = True  # or else leave it in the cloud


@frozen
class PoolInfo:
    provider: str
    attrs: dict[str, str]


@frozen
class ListStoragePools(ModelRequest[dict[str, PoolInfo]]):
    names: tuple[str, ...] = ()
    providers: tuple[str, ...] = ()


@frozen
class CreateStoragePool(ModelRequest[Outcome]):
    name: str
    provider: str
    attributes: dict[str, str] = field(default_factory=dict)


@frozen
class UpdateStoragePool(ModelRequest[Outcome]):
    """These attributes replace all the old ones, for storage that is added from now on."""

    name: str
    attributes: dict[str, str]
    provider: str = ""  # by default, the one that it has


@frozen
class RemoveStoragePool(ModelRequest[Outcome]):
    name: str
