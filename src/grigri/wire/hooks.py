"""What an agent asks on behalf of a unit that is running a hook."""

from dataclasses import field

from grigri.domain.frozen import frozen
from grigri.domain.ports import OpenPort
from grigri.domain.status import WorkloadState
from grigri.wire.requests import AgentRequest
from grigri.wire.secrets import SecretChange

# Changes to a bag of text values. None removes the key.
BagChanges = dict[str, str | None]


@frozen
class Bag:
    version: int
    data: dict[str, str]


@frozen
class Committed:
    """The unit's next hook must wait for a view at `due`, or it could miss its own write.

    It need not if there are `bags`: they are all that the commit has changed of the view.
    """

    due: int
    bags: dict[int, dict[str, Bag]] = field(default_factory=dict)  # by relation id, then by owner


@frozen
class HookWrites:
    """All that a hook changes when it succeeds. Writes to a relation that is gone are dropped."""

    unit_data: dict[int, BagChanges] = field(default_factory=dict)  # by relation id
    application_data: dict[int, BagChanges] = field(default_factory=dict)  # the leader's alone
    state: BagChanges = field(default_factory=dict)
    ports: tuple[OpenPort, ...] | None = None  # all that the unit now has open; None: no change
    secrets: tuple[SecretChange, ...] = ()
    added_storage: dict[str, int] = field(default_factory=dict)  # how many more, by name


@frozen
class CommitHook(AgentRequest[Committed]):
    """All or nothing. A sequence number no higher than the last one committed does nothing."""

    unit: str
    sequence: int
    writes: HookWrites
    history: int | None = None  # `View.restored`; any other is refused as Outdated


@frozen
class EnterRelation(AgentRequest[Committed]):
    """Become a member, with addresses in the bag. Does nothing if either is dying or gone."""

    unit: str
    relation: int
    history: int | None = None


@frozen
class LeaveRelation(AgentRequest[Committed]):
    """Stop being a member, after the last hook. A dying relation goes with its last member."""

    unit: str
    relation: int
    history: int | None = None


@frozen
class ReadBags(AgentRequest[dict[str, Bag]]):
    """The bags of units or applications in a relation. Unknown owners are left out."""

    unit: str
    relation: int
    owners: tuple[str, ...]
    ahead: tuple[str, ...] = ()  # units that may be wanted next; they come while the reply is small


@frozen
class ReadState(AgentRequest[dict[str, str]]):
    unit: str


@frozen
class HoldLeadership(AgentRequest[float]):
    """For how many seconds from the moment of sending the unit is sure to lead; 0 if it is not."""

    unit: str


@frozen
class SetLeaderSettings(AgentRequest[Committed]):
    unit: str
    changes: BagChanges


@frozen
class SetStatus(AgentRequest[None]):
    unit: str
    state: WorkloadState
    message: str = ""
    application: bool = False  # the leader's alone


@frozen
class StatusReading:
    state: str
    message: str


@frozen
class GetStatus(AgentRequest[dict[str, StatusReading]]):
    """The unit's status by its name; or, for the leader, its application's and all its units'."""

    unit: str
    application: bool = False


@frozen
class SetWorkloadVersion(AgentRequest[None]):
    unit: str
    version: str


@frozen
class Goal:
    status: str
    since: str  # as `goal-state` prints it


@frozen
class GoalState:
    units: dict[str, Goal]
    relations: dict[str, dict[str, Goal]]  # by endpoint, then by unit, application or offer


@frozen
class GetGoalState(AgentRequest[GoalState]):
    unit: str
