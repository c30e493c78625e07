"""Snapshots of models. They are the controller's records, as they outlive their model."""

from dataclasses import dataclass, field
from typing import Literal

from grigri.store.records import charms, controller  # noqa: F401
from grigri.store.tables import table

# `operations.snapshots.steps` has the steps between these.
SnapshotStep = Literal[
    "draining", "saving", "preparing", "restoring", "resuming", "ready", "removing", "failed"
]
FREEZING: tuple[SnapshotStep, ...] = ("draining", "saving", "preparing", "restoring", "resuming")


@dataclass(frozen=True)
class Contents:
    """What is known of a snapshot without opening its rows."""

    machines: tuple[str, ...] = ()
    units: int = 0
    tokens: tuple[str, ...] = ()  # of the instances that the cloud has saved
    volumes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Remains:
    """What never goes back in time, as a model had it when it was destroyed."""

    users: dict[str, str] = field(default_factory=dict)  # each one's level of access
    authorized_keys: str = ""
    counters: dict[str, int] = field(default_factory=dict)


@table(
    "snapshots",
    key="id",
    in_model=False,
    restrict={"site": "sites.name"},
    indexes=["model_uuid"],
    unique=["owner model_name name"],
)
@dataclass(frozen=True)
class Snapshot:
    id: str  # by which its cloud knows it
    name: str
    model_uuid: str
    owner: str  # of the model
    model_name: str
    site: str
    created: float
    creator: str
    step: SnapshotStep
    contents: Contents
    remains: Remains = field(default_factory=Remains)
    store_format: str = ""  # of its rows
    is_saved: bool = False  # whether its cloud has the disks
    size: int | None = None  # in bytes, once it has been measured
    failure: str = ""  # why its creation, or its last restore, was given up

    undrained: tuple[str, ...] = ()  # the machines whose agents may still run something
    restorer: str = ""  # who asked for its last restore
    revives: bool = False  # whether its model is only an empty record, made for that restore

    @property
    def model_full_name(self) -> str:
        return f"{self.owner}/{self.model_name}"


@table(
    "snapshot_pieces", key="snapshot number", in_model=False, cascade={"snapshot": "snapshots.id"}
)
@dataclass(frozen=True)
class SnapshotPiece:
    """Rows of one table as they were stored, so that what was sealed still is."""

    snapshot: str
    number: int
    source: str  # the table
    data: bytes = field(repr=False)


@table(
    "snapshot_blobs",
    key="snapshot digest",
    in_model=False,
    cascade={"snapshot": "snapshots.id"},
    restrict={"digest": "blobs.digest"},
    indexes=["digest"],
)
@dataclass(frozen=True)
class SnapshotBlob:
    """Keeps a charm or a resource from being pruned."""

    snapshot: str
    digest: str
