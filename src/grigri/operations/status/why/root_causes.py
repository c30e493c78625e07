"""Root cause analysis: follows entities to their root causes, and keeps each root once.

Whatever waits for something else is not a root: it is a link of that thing's chain.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import get_args

from grigri.domain.names import natural_order
from grigri.operations.derived_status import agent_status, workload_status
from grigri.operations.scope import ModelScope
from grigri.operations.status.why.causes import Occurrence, RootCause
from grigri.operations.status.why.charms import (
    busy_cause,
    hook_cause,
    hook_cure,
    is_blocked_or_waiting,
    is_in_slow_hook,
    lack_cause,
    no_principal_cause,
)
from grigri.operations.status.why.machine_lock import lock_cause, may_hold_lock, waits_for_lock
from grigri.operations.status.why.machines import machine_cause, machine_chain, machine_link
from grigri.operations.status.why.offers import saas_cause, suspension_cause
from grigri.operations.status.why.removals import (
    removal_cause,
    slowest_member,
    stuck_members,
    stuck_units,
)
from grigri.operations.status.why.storage import storage_cause, storage_link
from grigri.operations.status_history import error_being_retried
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine
from grigri.store.records.offers import Saas
from grigri.store.records.relations import Relation, Side
from grigri.store.records.storage import Storage
from grigri.wire.why import Link, Severity


@dataclass
class _Root:
    cause: RootCause
    held: set[str] = field(default_factory=set)
    failed_units: dict[str, Unit] = field(default_factory=dict)

    def to_cause(self, model: ModelScope, partly_read: Collection[str]) -> RootCause:
        cause = self.cause
        if units := list(self.failed_units.values()):
            cure = hook_cure(model, units, are_all=units[0].application not in partly_read)
            cause = replace(cause, cures=(*cause.cures, cure))
        held = sorted(self.held - {cause.chain[-1].entity}, key=natural_order)
        return replace(cause, holds_up=tuple(held))


class RootCauseSearch:
    def __init__(
        self, model: ModelScope, machines: Iterable[Machine], storage: Iterable[Storage]
    ) -> None:
        """These have been read already. Any other machine is read when a unit leads to it."""
        self._model = model
        self._machines = {machine.id: machine for machine in machines}
        self._failed_storage: dict[str | None, list[Storage]] = defaultdict(list)  # by unit
        for each in storage:
            if each.status.state == "error":
                self._failed_storage[each.unit].append(each)
        self._roots: dict[str, _Root] = {}  # by summary
        self._lacks: dict[tuple[str, str, str], RootCause] = {}
        self._locks: dict[str, RootCause | None] = {}  # by machine
        self.occurrences: set[Occurrence] = set()  # Units that fail alike are one root.

    def add(self, *roots: RootCause) -> None:
        for cause in roots:
            self._keep(cause)

    def causes(self, partly_read: Collection[str]) -> list[RootCause]:
        """`partly_read` are the applications with more failed units than were followed."""
        found = [root.to_cause(self._model, partly_read) for root in self._roots.values()]
        return sorted(found, key=lambda cause: get_args(Severity).index(cause.severity))

    def follow_machine(self, machine: Machine, *through: Link) -> None:
        if machine.up and machine.life == "dying":
            stuck = stuck_units(self._model, machine=machine.id)
            if self._follow_units(stuck, *through, machine_link(machine)):
                return
        if cause := machine_cause(self._model, machine_chain(self._machine, machine)):
            self._keep(cause, through)

    def follow_unit(self, unit: Unit, *through: Link) -> None:
        machine = self._machine(unit.machine)
        status = workload_status(unit, machine)
        link = Link(unit.name, "unit", status.state, status.message)
        is_lacking = unit.workload is not None and is_blocked_or_waiting(unit.workload)
        if not machine.up:
            link = replace(link, message=f"needs machine {machine.id}")
            self.follow_machine(machine, *through, link)
        elif unit.failure:
            root = self._keep(hook_cause(self._model, unit, unit.failure), through)
            root.failed_units[unit.name] = unit
        elif waits_for_lock(unit) and (lock := self._lock(machine.id)):
            self._keep(lock, (*through, Link(unit.name, "unit", "waiting", unit.agent.message)))
            if unit.life == "alive" and is_lacking and not through:  # That holds up nothing else.
                self._keep(self._lack(unit.application, link))
        elif unit.life == "dying":
            link = Link(unit.name, "unit", "dying", agent_status(unit, machine).message)
            stuck = stuck_units(self._model, principal=unit.name) if unit.finished else []
            if not self._follow_units(stuck, *through, link):
                self._keep(removal_cause(link, unit.principal), through)
        elif unit.name in self._failed_storage and not unit.started:
            for storage in self._failed_storage[unit.name]:
                link = replace(link, message=f"needs storage {storage.id}")
                self._keep(storage_cause(storage, unit), (*through, link))
        elif is_lacking:
            self._keep(self._lack(unit.application, link), through)
            if is_in_slow_hook(self._model, unit) or error_being_retried(self._model, unit):
                self._keep(self._busy(unit, machine), through)
        elif unit.settled < unit.due:
            self._keep(self._busy(unit, machine), through)

    def follow_application(self, application: Application) -> None:
        name, status = application.name, application.status
        if application.life == "dying":
            self._follow_removal(application)
        elif application.remote:
            saas = self._model.get(Saas, name)
            if saas and (cause := saas_cause(self._model, saas)):
                self._keep(cause)
        elif status and is_blocked_or_waiting(status):
            self._keep(self._lack(name, Link(name, "application", status.state, status.message)))
        elif self._model.meta(application).subordinate and not self._model.exists(
            Unit, application=name
        ):
            self._keep(no_principal_cause(self._model, application))

    def follow_relation(self, relation: Relation, *through: Link) -> None:
        """One that is being removed, or is suspended."""
        if relation.life == "alive" and relation.suspension:
            self._keep(suspension_cause(self._model, relation), through)
            return
        link = Link(relation.key, "relation", "dying", "")
        if self._follow_units(stuck_members(self._model, relation), *through, link):
            return
        cause = removal_cause(link)
        if unit := slowest_member(self._model, relation):
            running = Link(unit.name, "unit", unit.agent.state, unit.agent.message)
            cause = replace(cause, chain=(link, running))
        self._keep(cause, through)

    def follow_storage(self, storage: Storage) -> None:
        if storage.status.state in ("attached", "detached"):
            return
        unit = self._model.get(Unit, storage.unit) if storage.unit else None
        if unit and not storage.failed and (unit.failure or not self._machine(unit.machine).up):
            self.follow_unit(unit, storage_link(storage))
        else:
            self._keep(storage_cause(storage, unit)).held.update(filter(None, [storage.unit]))

    def _follow_removal(self, application: Application) -> None:
        """Its relations can outlast its units, as they wait for the other side's too."""
        name = application.name
        link = Link(name, "application", "dying", "")
        if self._follow_units(stuck_units(self._model, application=name), link):
            return
        if self._model.exists(Unit, application=name):
            self._keep(removal_cause(link))
            return
        for number in self._model.pluck(Side, lambda s: s.relation, application=name):
            self.follow_relation(self._model.one(Relation, number), link)

    def _follow_units(self, units: list[Unit], *through: Link) -> bool:
        for unit in units:
            self.follow_unit(unit, *through)
        return bool(units)

    def _machine(self, name: str) -> Machine:
        if name not in self._machines:
            self._machines[name] = self._model.one(Machine, name)
        return self._machines[name]

    def _lock(self, machine: str) -> RootCause | None:
        if machine not in self._locks:
            self._locks[machine] = lock_cause(self._model, machine)
        return self._locks[machine]

    def _busy(self, unit: Unit, machine: Machine) -> RootCause:
        agent = agent_status(unit, machine)
        cause = busy_cause(self._model, unit, Link(unit.name, "unit", agent.state, agent.message))
        lock = self._lock(machine.id) if may_hold_lock(unit) else None
        is_holder = lock and lock.chain[0].entity == unit.name
        return lock if lock and is_holder and cause.severity == "waiting" else cause

    def _lack(self, application: str, link: Link) -> RootCause:
        key = application, link.state, link.message
        if key not in self._lacks:
            self._lacks[key] = lack_cause(self._model, self._model.application(application), link)
        return replace(self._lacks[key], chain=(link,))

    def _keep(self, cause: RootCause, through: tuple[Link, ...] = ()) -> _Root:
        cause = replace(cause, chain=(*through, *cause.chain))
        self.occurrences.add(Occurrence.of(cause))
        root = self._roots.setdefault(cause.summary, _Root(cause))
        root.held.update(link.entity for link in cause.chain if link.kind != "storage")
        return root
