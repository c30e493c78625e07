"""Logs: a model's log and status log, and the controller's audit log."""

from dataclasses import dataclass
from typing import Any, Literal

from grigri.domain.status import HookRun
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
    hook: HookRun | None = None


@table("status_events", key="id", indexes=["entity id"], quiet=True)
@dataclass(frozen=True)
class StatusEvent:
    id: int
    entity: str  # the name of a unit or an application, a machine's id, or a relation's key
    kind: StatusKind
    state: str
    message: str
    since: float


@table("audit_entries", key="id", in_model=False, indexes=["user refusal id"], quiet=True)
@dataclass(frozen=True)
class AuditEntry:
    id: str  # sorts by time
    time: float
    user: str
    model: str  # as owner/name, or empty
    request: str
    arguments: dict[str, Any]
    refusal: str | None = None
