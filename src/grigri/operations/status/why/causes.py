"""The names of root causes. Each is a label of the metrics, so a cause must have one of these."""

from dataclasses import dataclass, field
from typing import Literal

from grigri.wire.why import Cause, Severity

CauseName = Literal[
    "agent-failed",
    "charm-blocked",
    "charm-waiting",
    "hook-failed",
    "hook-slow",
    "hooks-held",
    "hooks-pending",
    "job-failing",
    "job-waiting",
    "lock-held",
    "machine-down",
    "machine-failed",
    "machine-not-running",
    "machine-starting",
    "machine-stopping",
    "machine-warning",
    "no-principal",
    "node-down",
    "node-starting",
    "offer-refused",
    "offer-removed",
    "offer-unhealthy",
    "power-refused",
    "relation-suspended",
    "removal-pending",
    "rollout-failed",
    "rollout-paused",
    "rollout-running",
    "storage-failed",
    "storage-pending",
    "unknown-instances",
]


@dataclass(frozen=True)
class RootCause(Cause):
    """The only kind of cause that the search takes."""

    name: CauseName = field(kw_only=True)


@dataclass(frozen=True, order=True)
class Occurrence:
    """A cause at one entity. It has names alone, and no message or output."""

    cause: CauseName
    severity: Severity
    kind: str
    entity: str
    hook: str

    @classmethod
    def of(cls, cause: RootCause) -> "Occurrence":
        root = cause.chain[-1]
        return cls(cause.name, cause.severity, root.kind, root.entity, cause.hook)
