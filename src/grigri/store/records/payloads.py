"""Records of payloads."""

from dataclasses import dataclass

from grigri.store.records import applications  # noqa: F401
from grigri.store.tables import table


@table("payloads", key="unit name", goes_with={"unit": "units.name"})
@dataclass(frozen=True)
class Payload:
    unit: str
    name: str  # of its class
    type: str
    id: str
    status: str
    tags: tuple[str, ...]
