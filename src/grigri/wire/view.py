"""The view: what the controller tells an agent about its machine, to resolve the next hook."""

from collections.abc import Mapping
from dataclasses import field, replace
from typing import Any

from grigri.domain.bases import Base
from grigri.domain.charm import ConfigValue, Endpoint
from grigri.domain.cloud import ContainerKind, ContainerOperation, PowerSwitch
from grigri.domain.constraints import Constraints
from grigri.domain.faults import Fault
from grigri.domain.frozen import frozen
from grigri.domain.limits import AgentLimits
from grigri.domain.lxd_profile import LxdProfile
from grigri.domain.persistent import updated
from grigri.domain.ports import OpenPort
from grigri.domain.status import Life
from grigri.wire.secrets import SecretsView
from grigri.wire.storage import StorageView


@frozen
class RelationView:
    """A version is the revision at which a bag last changed; 0 if it never has."""

    id: int
    endpoint: Endpoint  # this unit's own
    life: Life
    remote_application: str  # for a peer relation, this unit's own
    entered: bool  # whether this unit is a member
    members: Mapping[str, int]  # the other side's units, or this unit's peers, with their versions
    remote_application_version: int
    own_version: int
    own_application_version: int
    departed: tuple[str, ...] = ()  # only in news: the members that have left
    via: str = ""  # its own egress-subnets, in place of the model's


@frozen
class CharmView:
    url: str  # like local:web-0
    digest: str  # SHA-256 of the archive
    bindings: tuple[str, ...]  # every endpoint and extra binding
    upgrades: int = 0  # the revision of the last refresh or new resource
    forced: bool = False  # whether a unit in error takes its files without being resolved


@frozen
class Resolution:
    """A user's `resolved`. It applies to a failure that came before it, and only once."""

    revision: int
    retry: bool


@frozen
class UnitView:
    name: str
    life: Life
    charm: CharmView
    config: dict[str, ConfigValue | None]  # every option; None where it has no value
    leader: bool
    leader_settings: dict[str, str] = field(default_factory=dict)
    relations: Mapping[int, RelationView] = field(default_factory=dict)
    ports: tuple[OpenPort, ...] = ()
    resolution: Resolution | None = None
    principal: str = ""
    trusted: bool = False
    addresses: dict[str, str] = field(default_factory=dict)  # by binding, if not the machine's
    storage: dict[str, StorageView] = field(default_factory=dict)
    secrets: SecretsView = field(default_factory=SecretsView)
    created: int = 0  # a revision, which tells it from a namesake in another history
    # Only in news: the ids that `relations` is about, with only the members that changed.
    changed_relations: tuple[int, ...] | None = None
    # Of `config` and `leader_settings`. News leaves both empty if the agent has this digest.
    settings_digest: str = ""
    # Only in news: the ids that `storage` is about. Any other storage is as it was.
    changed_storage: tuple[str, ...] | None = None
    handover: int = 0  # set while it leads and is asked to resign
    faults: dict[int, Fault] = field(default_factory=dict)  # those that are armed for it, by id


@frozen
class TaskView:
    id: int
    receiver: str  # a unit's name or the machine's id
    action: str
    parameters: dict[str, Any]
    parallel: bool = False
    execution_group: str = ""
    aborting: bool = False
    history: int = 0  # the one in which its id stands for it


@frozen
class ModelView:
    uuid: str
    name: str
    config: dict[str, Any]  # every setting, typed; durations are text
    limits: AgentLimits = field(default_factory=AgentLimits)
    config_digest: str = ""  # News leaves `config` empty if the agent has this digest.


@frozen
class ContainerView:
    """A container that this machine's agent hosts. It asks before it deletes any other."""

    id: str
    kind: ContainerKind
    token: str
    hostname: str
    base: Base
    constraints: Constraints
    errand: ContainerOperation  # what the controller waits for, until a `ReportContainer`
    attempt: int
    profile: LxdProfile = field(default_factory=LxdProfile)
    switch: PowerSwitch = ""  # what the controller waits for, until a `ReportPower` shows it


@frozen
class MachineView:
    id: str
    life: Life
    address: str = ""
    zone: str = ""
    containers: tuple[ContainerView, ...] = ()
    doomed_storage: tuple[StorageView, ...] = ()  # to be erased; its unit was removed by force
    tunnel_call: int = 0  # changes when a client waits for a tunnel
    stopping: bool = False  # whether a user has stopped it, so that nothing may begin
    stopped_at: int = 0  # the revision at which its last stop began
    power_off: bool = False  # whether its agent is to shut it down, as its cloud cannot


@frozen
class View:
    """The machine at one revision.

    As news since an earlier revision, it holds only the units and tasks that changed, and a unit
    only the settings, relations, members, storage and secrets that changed. It has the model's
    config only if that changed. `after` makes it whole again.
    """

    revision: int
    model: ModelView
    machine: MachineView
    # SHA-256 of the zipapp that this view is for. An agent of 0.1.0 learns of an upgrade only
    # here, and so must still be able to read one view.
    agent_digest: str
    unit_names: tuple[str, ...] = ()
    units: dict[str, UnitView] = field(default_factory=dict)
    tasks: tuple[TaskView, ...] = ()  # every unfinished one, oldest first
    unchanged_tasks: tuple[int, ...] = ()  # only in news, which leaves them out of `tasks`
    whole: bool = True
    roster: int = 0  # a fingerprint of the controller's addresses; 0 for a single node
    restored: int = 0  # the history's id: the revision at which the model was last restored
    snapshot_history: int | None = None  # if that was to a snapshot, the history that it was of

    def follows(self, revision: int) -> bool:
        """Whether an earlier view at that revision was of the same history."""
        return self.restored <= revision <= self.revision

    def after(self, earlier: "View | None") -> "View":
        """This news laid over the whole view that it was asked from."""
        if self.whole or earlier is None:
            return self
        units = {
            name: _unit_after(self.units[name], earlier.units.get(name))
            if name in self.units
            else earlier.units[name]
            for name in self.unit_names
        }
        known = {task.id: task for task in earlier.tasks}
        tasks = [*(known[number] for number in self.unchanged_tasks), *self.tasks]
        tasks.sort(key=lambda task: task.id)
        model = self.model
        if model.config_digest and model.config_digest == earlier.model.config_digest:
            model = replace(model, config=earlier.model.config)
        return replace(
            self, model=model, units=units, tasks=tuple(tasks), unchanged_tasks=(), whole=True
        )


def _unit_after(news: UnitView, earlier: UnitView | None) -> UnitView:
    if earlier and news.settings_digest and news.settings_digest == earlier.settings_digest:
        news = replace(news, config=earlier.config, leader_settings=earlier.leader_settings)
    if earlier and news.changed_storage is not None:
        changed = set(news.changed_storage)
        kept = {name: each for name, each in earlier.storage.items() if name not in changed}
        news = replace(news, storage=kept | news.storage, changed_storage=None)
    if earlier and news.changed_relations is not None:
        news = replace(news, relations=_relations_after(news, earlier), changed_relations=None)
    return replace(news, secrets=news.secrets.after(earlier.secrets if earlier else SecretsView()))


def _relations_after(news: UnitView, earlier: UnitView) -> Mapping[int, RelationView]:
    if not news.changed_relations:
        return earlier.relations
    changed = {}
    for number, relation in news.relations.items():
        known = earlier.relations.get(number)
        members = updated(known.members if known else {}, relation.members, relation.departed)
        changed[number] = replace(relation, members=members, departed=())
    gone = (number for number in news.changed_relations if number not in changed)
    return updated(earlier.relations, changed, gone)
