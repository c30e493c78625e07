"""One unit, application or relation, or an entity's past, in more detail than status has."""

from grigri.domain.bases import Base
from grigri.domain.charm import Endpoint
from grigri.domain.constraints import Constraints
from grigri.domain.frozen import frozen
from grigri.domain.network import Exposure
from grigri.domain.ports import PortRange
from grigri.domain.status import Life
from grigri.wire.requests import ModelRequest


@frozen
class UnitData:
    in_scope: bool
    data: dict[str, str]


@frozen
class RelationData:
    """What a unit can read in one relation."""

    id: int
    endpoint: str
    related_endpoint: str
    cross_model: bool
    application_data: dict[str, str]  # the related application's
    local_unit: UnitData | None  # among peers
    related_units: dict[str, UnitData]
    related_application: str
    own_application_data: dict[str, str]
    own_data: dict[str, str] | None  # the unit's, once it has entered the relation


@frozen
class UnitDetails:
    life: Life
    charm: str  # its application's, by URL
    machine: str
    leader: bool
    public_address: str
    ports: tuple[PortRange, ...]
    workload_version: str
    relations: list[RelationData]


@frozen
class ShowUnit(ModelRequest[UnitDetails]):
    unit: str
    endpoint: str = ""
    related_unit: str = ""
    application_only: bool = False


@frozen
class SideData:
    application: str
    endpoint: Endpoint
    data: dict[str, str]
    units: dict[str, UnitData]


@frozen
class RelationDetails:
    id: int
    key: str
    life: Life
    cross_model: bool
    suspended: bool
    sides: list[SideData]  # the requirer's and the provider's, or the peers' one


@frozen
class ShowRelation(ModelRequest[RelationDetails]):
    words: tuple[str, ...]  # an id, or one or two of `application[:endpoint]`


@frozen
class FindLeader(ModelRequest[str]):
    application: str


@frozen
class ApplicationDetails:
    life: Life
    charm: str  # its name
    channel: str
    base: Base
    constraints: Constraints
    subordinate: bool
    remote: bool
    exposed: dict[str, Exposure]  # by endpoint; "" is all of them
    bindings: dict[str, str]


@frozen
class ShowApplication(ModelRequest[ApplicationDetails]):
    application: str


@frozen
class ListUnits(ModelRequest[dict[str, str | None]]):
    """An application's units, each with its machine's architecture if that is known."""

    application: str


@frozen
class ListNames(ModelRequest[dict[str, list[str]]]):
    """The names of each "application", "saas", "unit" and "machine", for a shell to complete."""


@frozen
class PastStatus:
    kind: str  # like workload or juju-machine
    state: str
    message: str
    since: float


@frozen
class ShowStatusLog(ModelRequest[list[PastStatus]]):
    """Oldest first."""

    entity: str
    kinds: tuple[str, ...]
    last: int | None = None
    after: float = 0  # a time
