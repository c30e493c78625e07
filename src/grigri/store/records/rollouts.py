"""An application's earlier revisions, and its rolling refresh."""

from dataclasses import dataclass

from grigri.domain.bases import Base
from grigri.domain.charm import ConfigValue
from grigri.domain.rollouts.health import Gate
from grigri.domain.rollouts.policy import RolloutPolicy, RolloutState
from grigri.store.records import applications  # noqa: F401
from grigri.store.tables import table


@table(
    "past_revisions",
    key="application number",
    restrict={"charm": "charms.url"},
    cascade={"application": "applications.name"},
)
@dataclass(frozen=True)
class PastRevision:
    """What an application was before a refresh."""

    application: str
    number: int  # the later, the higher
    charm: str
    channel: str
    base: Base
    settings: dict[str, ConfigValue]  # with the changes that `config` has made since
    bindings: dict[str, str]
    rejected: bool = False  # It was left by a rollback, so no other rollback returns to it.


@table(
    "past_resources",
    key="application number name",
    restrict={"digest": "blobs.digest"},
    cascade={"application": "applications.name"},
)
@dataclass(frozen=True)
class PastResource:
    """A `Resource` of a past revision."""

    application: str
    number: int
    name: str
    digest: str
    since: float
    revision: int | None
    uploader: str


@table("rollouts", key="application", cascade={"application": "applications.name"})
@dataclass(frozen=True)
class Rollout:
    """An application's latest. It stays after its end, until the next refresh."""

    application: str
    id: int  # the model's revision at its start
    changed: int  # the model's revision at its last news
    user: str  # who started it
    policy: RolloutPolicy
    old_charm: str
    new_charm: str
    source: int  # the past revision of the units that wait for their turn
    state: RolloutState
    since: float  # in that state
    deadline: float  # of the batch, or of the wait for the next
    message: str
    total: int  # units to change, in the present direction
    done: int = 0
    batch: tuple[Gate, ...] = ()
    going_back: bool = False
    aborted: bool = False
    failure: str = ""  # why it stopped going forward, with the unit
    unhealthy: tuple[str, ...] = ()  # units that a rollback did not cure, each with its cause
    steps: tuple[str, ...] = ()  # the last few
    step_count: int = 0
