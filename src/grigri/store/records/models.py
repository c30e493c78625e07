"""Models, their counters and their network spaces."""

from dataclasses import dataclass, field
from typing import Any

from grigri.domain.constraints import Constraints
from grigri.domain.status import Life
from grigri.store.records import controller  # noqa: F401
from grigri.store.tables import table


@table(
    "models",
    key="uuid",
    in_model=False,
    restrict={"site": "sites.name", "owner": "users.name"},
    unique=["owner name"],
)
@dataclass(frozen=True)
class Model:
    uuid: str
    name: str
    owner: str
    site: str
    since: float  # when its life last changed
    config: dict[str, Any]  # only what differs from grigri's defaults
    constraints: Constraints = field(default_factory=Constraints)
    life: Life = "alive"
    revision: int = 0
    restored: int = 0  # its history's id: the revision at which it was last restored
    snapshot_history: int | None = None  # if that was to a snapshot, the history that it was of
    frozen: str = ""  # what is being done with a snapshot, during which nothing else changes it
    users: dict[str, str] = field(default_factory=dict)  # each one's level of access
    disabled: dict[str, str] = field(default_factory=dict)  # command sets, each with its message
    # The SSH keys that clients added by themselves, each with the user whose access it shares.
    client_keys: dict[str, str] = field(default_factory=dict)


@table("counters", key="name", quiet=True)
@dataclass(frozen=True)
class Counter:
    name: str
    next: int


@table("spaces", key="name")
@dataclass(frozen=True)
class Space:
    name: str
    id: int
    subnets: tuple[str, ...] = ()
