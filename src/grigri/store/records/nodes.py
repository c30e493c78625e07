"""The processes that serve one controller, and what lets any of them take another's place."""

from dataclasses import dataclass, field

from grigri.store.records import models  # noqa: F401
from grigri.store.tables import table


@table("nodes", key="id", in_model=False)
@dataclass(frozen=True)
class Node:
    id: str  # it is also a machine's number in the controller's model
    since: float
    on_machine: bool = False  # whether that machine exists; if not, it runs beside the first node
    fence: int = 0  # that of its latest run; 0 if it has never run
    addresses: tuple[str, ...] = ()
    pid: int = 0


@table("presences", key="fence", in_model=False, cascade={"node": "nodes.id"}, unique=["node"])
@dataclass(frozen=True)
class Presence:
    """One run of a node. Its key is a fencing number: without this row, it can commit nothing."""

    fence: int
    node: str
    beats: int = 0


@table(
    "leases",
    key="model_uuid",
    in_model=False,
    cascade={"model_uuid": "models.uuid", "fence": "presences.fence"},
)
@dataclass(frozen=True)
class Lease:
    """The one run of a node that does a model's jobs."""

    model_uuid: str
    fence: int


@table("answers", key="key_hash", in_model=False, indexes=["time"])
@dataclass(frozen=True)
class IdempotencyRecord:
    """The reply to a user's change, for a client that asks again as it did not get it."""

    key_hash: str
    time: float
    sealed: bytes = field(repr=False)
