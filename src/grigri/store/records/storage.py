"""Storage, the pools that it comes from, and what applications ask of them."""

from dataclasses import dataclass, field
from typing import Literal

from grigri.domain.status import Status
from grigri.domain.storage import MACHINE_PROVIDERS, Directive
from grigri.store.records import applications  # noqa: F401
from grigri.store.tables import table

Disposition = Literal["keep", "destroy", "release"]


@table("storage_pools", key="name")
@dataclass(frozen=True)
class StoragePool:
    name: str
    provider: str
    attributes: dict[str, str] = field(default_factory=dict)


@table("storage_directives", key="application name", cascade={"application": "applications.name"})
@dataclass(frozen=True)
class StorageDirective:
    application: str
    name: str
    given: str  # as a user wrote it; empty if nobody did
    resolved: Directive  # with nothing left out


@table("storage", key="id", indexes=["unit", "machine unit", "at_rest id", "failed"])
@dataclass(frozen=True)
class Storage:
    id: str
    kind: Literal["filesystem", "block"]
    pool: StoragePool  # as it was when this was added
    size_mib: int
    status: Status
    at_rest: bool = False  # whether it was attached or detached, before any failure
    fate: Disposition = "keep"  # once no unit has it

    unit: str | None = None  # whose agent manages it; only a volume can be without one
    wanted: bool = False  # whether it is to be attached to that unit
    parked: bool = False  # it is detached, and waits on its machine
    mount_point: str = ""
    read_only: bool = False
    location: str = ""  # set while the agent has it mounted

    machine: str | None = None  # that has it; for a volume, stored before the cloud is asked
    plug: Literal["out", "going-in", "in", "going-out"] = "out"  # its attachment state
    device: str = ""
    unanswered: int = 0  # calls that could make the volume, and whose outcome is not known

    failed: bool = False  # nothing is tried before `retry_at`, or at all if that is 0
    attempts: int = 0
    retry_at: float = 0

    @property
    def is_volume(self) -> bool:
        return self.pool.provider not in MACHINE_PROVIDERS

    @property
    def number(self) -> str:
        return self.id.partition("/")[2]


@table("retired_volumes", key="name", in_model=False, cascade={"site": "sites.name"})
@dataclass(frozen=True)
class RetiredVolume:
    """One that was destroyed while a call that makes it might yet land."""

    name: str
    site: str
    retired: float
