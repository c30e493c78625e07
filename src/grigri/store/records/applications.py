"""Applications, and their units, resources and payloads."""

from dataclasses import dataclass, field
from typing import Literal

from grigri.domain.bases import Base
from grigri.domain.charm import ConfigValue
from grigri.domain.constraints import Constraints
from grigri.domain.faults import Fault
from grigri.domain.names import application_of
from grigri.domain.network import Exposure
from grigri.domain.ports import OpenPort
from grigri.domain.status import CharmStatus, HookFailure, Life, Status, WorkloadState
from grigri.store.records import charms, machines  # noqa: F401
from grigri.store.tables import table


@dataclass(frozen=True)
class Trigger:
    hook: str
    context: str  # the JUJU_CONTEXT_ID of that run


@dataclass(frozen=True)
class ArmedFault:
    id: int
    target: str  # the application, or one of its units
    fault: Fault
    seconds: float
    expires: float
    triggered: dict[str, Trigger] = field(default_factory=dict)  # the last time, by unit

    def applies_to(self, unit: str) -> bool:
        is_spent = unit in self.triggered and not self.fault.every
        return self.target in (unit, application_of(unit)) and not is_spent


@table("applications", key="name", restrict={"charm": "charms.url"}, indexes=["life"])
@dataclass(frozen=True)
class Application:
    name: str
    charm: str
    base: Base
    constraints: Constraints
    settings: dict[str, ConfigValue]  # only what a user has set
    since: float
    life: Life = "alive"
    leader: str | None = None
    leader_settings: dict[str, str] = field(default_factory=dict)
    status: CharmStatus | None = None  # as its leader gave it
    workload_version: str = ""
    channel: str = ""
    upgrades: int = 0  # the revision of its last refresh or new resource
    force_upgrade: bool = False
    trust: bool = False
    bindings: dict[str, str] = field(default_factory=dict)
    exposed: dict[str, Exposure] = field(default_factory=dict)  # by endpoint; "" is all of them
    annotations: dict[str, str] = field(default_factory=dict)
    remote: bool = False  # it stands for an application of another model, and has no units
    asked_base: Base | None = None  # by a user; the host's system may run in its place
    successor: str | None = None  # the unit that `set-leader` has chosen, until the election
    handover: int = 0  # the revision at which its leader was asked to resign; 0 if it is not
    faults: tuple[ArmedFault, ...] = ()


@table(
    "units",
    key="name",
    restrict={
        "application": "applications.name",
        "machine": "machines.id",
        "principal": "units.name",
    },
    indexes=["application", "machine", "principal application"],
    partial_indexes={
        "unsettled": ("name", "settled < due"),
        "failed": ("name", "failure IS NOT NULL"),
        "dying": ("name", "life = 'dying'"),
    },
)
@dataclass(frozen=True)
class Unit:
    name: str
    application: str
    machine: str
    agent: Status  # allocating, executing, idle or error
    created: int  # a revision
    due: int  # the last revision that concerns it
    settled: int = 0  # the revision at which it had nothing more to do; 0 while it is busy
    principal: str | None = None
    charm: str = ""  # the URL of the charm whose files it has
    life: Life = "alive"
    finished: bool = False  # it has run its last hook, and waits only for its subordinates
    force_at: float | None = None  # when its removal stops waiting for its hooks
    started: bool = False
    workload: CharmStatus | None = None  # as its charm gave it
    workload_version: str = ""
    failure: HookFailure | None = None
    resolved: int = 0  # the revision of the last `resolved`
    resolved_with_retry: bool = True
    sequence: int = 0  # of the last hook committed
    ports: tuple[OpenPort, ...] = ()
    bundle_position: int | None = None  # which of a bundle's units it stands for, from 0
    held_at: int | None = None  # the past revision that it runs, until its turn in a rollout
    upgrades: int = 0  # the revision of its last such turn
    status_before: WorkloadState | None = None  # that turn


@table("unit_states", key="unit", cascade={"unit": "units.name"})
@dataclass(frozen=True)
class UnitState:
    """What a charm keeps with `state-set`."""

    unit: str
    data: dict[str, str]


@table(
    "resources",
    key="application name",
    restrict={"digest": "blobs.digest"},
    cascade={"application": "applications.name"},
)
@dataclass(frozen=True)
class Resource:
    application: str
    name: str
    digest: str
    since: float
    revision: int | None = None  # in the store; None for a user's own file
    uploader: str = ""  # of such a file


@table("payloads", key="unit name", cascade={"unit": "units.name"})
@dataclass(frozen=True)
class Payload:
    unit: str
    name: str  # of its class
    type: str
    id: str
    status: str
    tags: tuple[str, ...]


MarkKind = Literal["relation", "secret", "storage", "everything"]


@table(
    "marks",
    key="unit kind subject",
    cascade={"unit": "units.name"},
    indexes=["unit changed"],
    quiet=True,
)
@dataclass(frozen=True)
class Mark:
    """When a part of a unit's view last changed, so that its agent is sent only such parts."""

    unit: str
    kind: MarkKind
    subject: str  # an id or a `notice_subject`; what it names may have been removed since
    changed: int  # the model's revision
