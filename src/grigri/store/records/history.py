"""What has happened in a model: its log and its past statuses. Both are trimmed as they grow."""

from dataclasses import dataclass
from typing import Literal

from grigri.store.tables import table

StatusKind = Literal["juju-machine", "machine", "juju-unit", "workload", "application", "birth"]


@table("log_entries", key="id", quiet=True)
@dataclass(frozen=True)
class LogEntry:
    id: int
    time: float
    entity: str
    level: int  # an index into the levels, least severe first
    module: str
    message: str
    position: int = 0  # how many bytes the model had logged before it


@table("status_events", key="id", indexes=["entity id"], quiet=True)
@dataclass(frozen=True)
class StatusEvent:
    id: int
    entity: str  # the name of a unit or an application, a machine's id, or a relation's key
    kind: StatusKind
    state: str
    message: str
    since: float
