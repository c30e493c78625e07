"""The hook context: what one hook or command can read, and the writes that it has buffered.

It reads the model as it was when it began, with its own writes on top. They are committed only if
it succeeds. Hook tools take `lock`, so concurrent calls run one at a time.
"""

import os
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from grigri.agent.api.client import ApiClient
from grigri.agent.execution.context_relations import ContextRelations
from grigri.agent.execution.databags import BagCache
from grigri.agent.layout import Layout
from grigri.agent.logs import HookLog
from grigri.agent.unit.hook import Hook
from grigri.agent.unit.local_state import LocalState
from grigri.agent.unit.secret_hooks import implied_changes
from grigri.domain.bags import BagDraft
from grigri.domain.clocks import steady_time
from grigri.domain.errors import Invalid, NotFound, quoted
from grigri.domain.frozen import frozen
from grigri.domain.names import application_of
from grigri.domain.ports import PortSet
from grigri.wire.hooks import BagChanges, HoldLeadership, HookWrites, ReadState
from grigri.wire.requests import AgentRequest
from grigri.wire.secrets import SecretChange
from grigri.wire.view import TaskView, View

T = TypeVar("T")

# ops trusts a true `is-leader` for this many seconds.
LEADERSHIP_GUARANTEE = 30.0


def new_context_id(owner: str) -> str:
    return f"{owner}-{os.urandom(12).hex()}"


@frozen
class RelationChoice:
    """The relation and the remote unit that a command asks for, in place of a hook's."""

    id: int
    remote_unit: str = ""
    remote_application: str = ""
    forced: bool = False  # the remote unit need not be a member


@dataclass
class PendingWrites:
    unit_data: dict[int, BagChanges] = field(default_factory=dict)
    application_data: dict[int, BagChanges] = field(default_factory=dict)
    state: BagChanges = field(default_factory=dict)
    ports: PortSet | None = None
    secrets: dict[str, list[SecretChange]] = field(default_factory=dict)  # by id
    added_storage: dict[str, int] = field(default_factory=dict)

    def to_commit(self) -> HookWrites:
        return HookWrites(
            unit_data=self.unit_data,
            application_data=self.application_data,
            state=self.state,
            ports=None if self.ports is None else tuple(self.ports),
            secrets=tuple(change for changes in self.secrets.values() for change in changes),
            added_storage=self.added_storage,
        )


@dataclass
class Lease:
    """For how long a unit is sure to lead. It outlasts a hook."""

    seconds: float = 0.0
    since: tuple[float, float] = (0.0, 0.0)

    def renew(self, ask: Callable[[], float]) -> None:
        since = steady_time(), time.time()
        self.seconds, self.since = ask(), since

    @property
    def left(self) -> float:
        # Only the wall clock may show that a virtual machine was paused.
        return self.seconds - max(steady_time() - self.since[0], time.time() - self.since[1])


@dataclass
class RunningAction:
    task: TaskView
    results: dict[str, Any] = field(default_factory=dict)
    failure: str = ""
    logged: int = 0


class HookContext:
    def __init__(
        self,
        unit: str,
        view: View,
        local: LocalState,
        hook: Hook | None,
        api: ApiClient,
        bags: BagCache,
        log: HookLog,
        layout: Layout,
        lease: Lease | None = None,
    ) -> None:
        self.id = new_context_id(f"{unit}-{hook.name if hook else 'exec'}")
        self.view = view
        self.unit = view.units[unit]
        self.application = application_of(unit)
        self.hook = hook
        self.action: RunningAction | None = None
        self.reboot: Literal["now", "after"] | None = None
        self.calls_until_kill = 0  # of hook tools, if an injected fault is to kill it at one
        self.is_killed = False  # by that fault
        self.log = log
        self.lock = threading.Lock()
        self.relations = ContextRelations(self.unit, local, hook)
        # The defaults of the relation tools.
        self.relation = (
            self.relations[hook.relation] if hook and hook.relation is not None else None
        )
        self.remote_unit = hook.remote_unit if hook else ""
        self.leader_settings = self.unit.leader_settings
        self.pending = PendingWrites(secrets={each.id: [each] for each in implied_changes(hook)})
        self.secret_labels: dict[str, str] = {}  # the id to which it last gave each label
        self.due = 0  # the revision that its immediate writes have made
        self.api = api
        self.layout = layout
        self._bags = bags
        self._read: dict[tuple[int, str], dict[str, str] | None] = {}
        self._drafts: dict[tuple[int, str], BagDraft] = {}
        self._state: dict[str, str] | None = None
        self._state_draft: BagDraft | None = None
        self._ports: dict[str, PortSet] = {}
        self._lease = lease if lease and self.unit.leader else Lease()
        self._closed = threading.Event()

    def choose(self, choice: RelationChoice) -> None:
        if (relation := self.relations.get(choice.id)) is None:
            raise NotFound(f"unknown relation id: {choice.id}")
        if choice.remote_application not in ("", relation.remote_application):
            cure = f"relation {choice.id} is with {relation.remote_application}"
            raise NotFound(f"unknown remote app {quoted(choice.remote_application)}", cure=cure)
        self.relation, self.remote_unit = relation, _remote_unit(choice, relation.members)

    def call(self, request: AgentRequest[T]) -> T:
        """Waits for a controller that is away, for as long as the hook runs."""
        return self.api.call(request, give_up=self._closed)

    def count_call(self) -> None:
        with self.lock:
            self.calls_until_kill -= 1
            self.is_killed |= self.calls_until_kill == 0

    def is_leader(self) -> bool:
        while self._lease.left < LEADERSHIP_GUARANTEE:  # An outage may eat into a new lease.
            self._lease.renew(lambda: self.call(HoldLeadership(self.unit.name)))
            if self._lease.seconds <= LEADERSHIP_GUARANTEE:
                return False
        return True

    def stored_bag(self, relation: int, owner: str) -> dict[str, str] | None:
        if (relation, owner) not in self._read:
            self._read[relation, owner] = self._bags.read(self.unit, relation, owner, self.call)
        return self._read[relation, owner]

    def stored_state(self) -> dict[str, str]:
        if self._state is None:
            self._state = self.call(ReadState(self.unit.name))
        return self._state

    def change_bag(self, relation: int, owner: str, changes: BagChanges) -> None:
        """The owner is the unit or its application."""
        pending = self.pending
        written = pending.unit_data if owner == self.unit.name else pending.application_data
        earlier = written.get(relation, {})
        try:
            if (relation, owner) not in self._drafts:
                stored = self.stored_bag(relation, owner) or {}
                limit = self.view.model.limits.relation_data_bytes
                self._drafts[relation, owner] = BagDraft(stored, limit)
            self._drafts[relation, owner].add(earlier, changes)
        except NotFound:  # What is written to a relation that has gone is dropped, and has no size.
            earlier.update(changes)
        written[relation] = earlier

    def change_state(self, changes: Mapping[str, str | None]) -> None:
        if self._state_draft is None:
            limit = self.view.model.limits.charm_state_bytes
            self._state_draft = BagDraft(self.stored_state(), limit)
        self._state_draft.add(self.pending.state, changes)

    def stored_ports(self) -> dict[str, PortSet]:
        """Those of each unit on the machine."""
        if not self._ports:
            self._ports = {name: PortSet.of(unit.ports) for name, unit in self.view.units.items()}
        return self._ports

    @property
    def closed(self) -> bool:
        return self._closed.is_set()

    def close(self) -> HookWrites:
        """End the calls that are still waiting, and give all that was written."""
        self._closed.set()
        with self.lock:
            self._bags.prune(self.unit)
            return self.pending.to_commit()


def _remote_unit(choice: RelationChoice, members: list[str]) -> str:
    named, possibilities = choice.remote_unit, f"possibilities are [{' '.join(members)}]"
    if choice.forced or named in members:
        return named
    if named:
        raise NotFound(f"unknown remote unit {named}; {possibilities}")
    if not members:
        cure = "add --force-remote-unit to run without one"
        raise NotFound(f"cannot infer remote unit in empty relation {choice.id}", cure=cure)
    if len(members) > 1:
        raise Invalid(f"ambiguous remote unit; {possibilities}", cure="add --remote-unit")
    return members[0]
