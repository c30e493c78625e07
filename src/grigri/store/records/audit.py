"""Who asked for which change. An entry outlives its model."""

from dataclasses import dataclass
from typing import Any

from grigri.store.tables import table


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
