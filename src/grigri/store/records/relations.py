"""Relations, with a side for each application and a member for each unit that has entered."""

from dataclasses import dataclass, field

from grigri.domain.charm import Endpoint
from grigri.domain.status import Life, Status
from grigri.store.records import applications  # noqa: F401
from grigri.store.tables import table


@table("relations", key="id", unique=["key"], indexes=["life"])
@dataclass(frozen=True)
class Relation:
    id: int
    key: str  # "requirer:endpoint provider:endpoint", or "application:endpoint" for peers
    since: float
    life: Life = "alive"
    mirrored: bool = False  # it has a half in another model, and stays until that has been told
    suspension: Status | None = None  # the offering model's half decides it
    via: str = ""  # its own egress-subnets, in place of the model's


@table(
    "relation_sides",
    key="relation application",
    cascade={"relation": "relations.id"},
    restrict={"application": "applications.name"},
    indexes=["application principals changed relation"],
)
@dataclass(frozen=True)
class Side:
    relation: int
    application: str
    endpoint: Endpoint  # with the relation's scope, whichever side asked for it
    remote: str  # the application on the other side; for peers, this one
    version: int = 0
    data: dict[str, str] = field(default_factory=dict)
    principals: str = ""  # the application whose subordinates alone take part; "" if all units do
    changed: int = 0  # the revision at which anything of the relation last changed


@table(
    "relation_members",
    key="relation unit",
    cascade={"relation": "relations.id"},
    indexes=["relation application principal changed", "relation present", "unit"],
)
@dataclass(frozen=True)
class Member:
    """It outlives its unit, whose data stays readable for as long as the relation lives."""

    relation: int
    unit: str
    application: str
    version: int  # the revision at which its data last changed
    changed: int  # the revision at which anything of it last changed
    data: dict[str, str]
    present: bool = True  # until it has run its last hook for the relation
    departing: bool = False  # others see it leave as soon as it starts to
    principal: str = ""  # in a container-scoped relation, whose group it is in
