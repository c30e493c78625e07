"""Records of resources."""

from dataclasses import dataclass

from grigri.store.records import applications, charms  # noqa: F401
from grigri.store.tables import table


@table(
    "resources",
    key="application name",
    needs={"digest": "blobs.digest"},
    goes_with={"application": "applications.name"},
)
@dataclass(frozen=True)
class Resource:
    application: str
    name: str
    digest: str
    since: float
    revision: int | None = None  # in the store; None for a user's own file
