"""The annotations of a model, a machine or a unit. An application's are in its own record."""

from dataclasses import dataclass

from grigri.store.records import applications, machines  # noqa: F401
from grigri.store.tables import table


@table(
    "annotations",
    key="entity",
    cascade={"machine": "machines.id", "unit": "units.name"},
    indexes=["machine", "unit"],
)
@dataclass(frozen=True)
class Annotations:
    entity: str  # the machine or the unit; empty for the model
    data: dict[str, str]
    machine: str | None = None
    unit: str | None = None
