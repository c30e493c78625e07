"""Requests about storage and its pools, and what a unit sees of its storage."""

from dataclasses import field
from typing import Literal

from grigri.domain.frozen import frozen
from grigri.wire.requests import Added, AgentRequest, Document, ModelRequest, Outcome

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

    unit: str  # empty for the machine's doomed storage
    storage: str
    event: Literal["wanted", "mounted", "failed", "unmounted", "erased"]
    detail: str = ""  # the location, or the failure's cause


@frozen
class ListStorage(ModelRequest[Document]):
    """The keys are storage, filesystems and volumes, as in status."""

    ids: tuple[str, ...] = ()  # all by default


@frozen
class AddStorage(ModelRequest[Added]):
    unit: str
    directives: dict[str, str]  # by the storage's name; an empty one adds one of the usual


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


@frozen
class RemoveStoragePool(ModelRequest[Outcome]):
    name: str
