"""Snapshots of a local model. They belong to the controller, and so outlive their model.

Each request that changes one commits its intent, and a job does the rest.
"""

from typing import Literal

from grigri.domain.frozen import frozen
from grigri.wire.requests import ControllerRequest, ModelRequest, Outcome
from grigri.wire.status import Progress

# The cure of a refusal that only time can mend.
AWAIT_SETTLED = "try again once 'grigri wait' has returned"

SnapshotState = Literal["creating", "ready", "restoring", "removing", "failed"]


@frozen
class SnapshotInfo:
    name: str
    model: str  # as owner/name
    model_uuid: str
    model_exists: bool
    created: float
    creator: str
    state: SnapshotState
    message: str  # why it has failed, or what its job waits for
    size_bytes: int
    machine_count: int
    unit_count: int


@frozen
class SnapshotChange(Outcome):
    """`AwaitSnapshot` follows it."""

    id: str = ""
    model: str = ""  # as owner/name
    model_uuid: str = ""


@frozen
class CreateSnapshot(ModelRequest[SnapshotChange]):
    """Refused unless the model has settled."""

    name: str


@frozen
class ListSnapshots(ControllerRequest[list[SnapshotInfo]]):
    model: str = ""  # [owner/]name or a UUID; empty for all that the caller may see


@frozen
class RestoreSnapshot(ControllerRequest[SnapshotChange]):
    name: str
    model: str = ""  # only a snapshot of this model
    preferred_model: str = ""  # this model's, or else only a destroyed model's


@frozen
class RemoveSnapshot(ControllerRequest[SnapshotChange]):
    name: str
    model: str = ""
    preferred_model: str = ""


@frozen
class AwaitSnapshot(ControllerRequest[Progress]):
    """A long poll, held until the snapshot is ready, has failed or is gone."""

    id: str
    wait: float = 0
