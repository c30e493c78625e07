"""Following entities to their root causes, and keeping each root once."""

from dataclasses import dataclass, field, replace
from typing import get_args

from grigri.domain.names import natural_order
from grigri.operations.scope import ModelScope
from grigri.operations.shown import agent_status, workload_status
from grigri.operations.why.charms import hook_cause, lack_cause, lacks_something
from grigri.operations.why.machines import machine_cause, machine_chain
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine
from grigri.store.records.storage import Storage
from grigri.wire.why import Cause, Link, Severity


@dataclass
class _Root:
    cause: Cause
    held: set[str] = field(default_factory=set)
    failed_units: list[str] = field(default_factory=list)

    def concluded(self) -> Cause:
        cures = self.cause.cures
        if self.failed_units:
            cures = (f"grigri resolved {' '.join(sorted(self.failed_units, key=natural_order))}",)
        held = sorted(self.held - {self.cause.chain[-1].entity}, key=natural_order)
        return replace(self.cause, holds_up=tuple(held), cures=cures)


class Inquiry:
    def __init__(self, model: ModelScope, machines: list[Machine]) -> None:
        """`machines` have been read already. Any other is read when a unit leads to it."""
        self._model = model
        self._machines = {machine.id: machine for machine in machines}
        self._roots: dict[str, _Root] = {}  # by summary
        self._lacks: dict[tuple[str, str, str], Cause] = {}

    def causes(self) -> list[Cause]:
        found = [root.concluded() for root in self._roots.values()]
        return sorted(found, key=lambda cause: get_args(Severity).index(cause.severity))

    def follow_machine(self, machine: Machine, *through: Link) -> None:
        if cause := machine_cause(machine_chain(self._model, machine)):
            self._keep(replace(cause, chain=(*through, *cause.chain)))

    def follow_unit(self, unit: Unit) -> None:
        if unit.machine not in self._machines:
            self._machines[unit.machine] = self._model.one(Machine, unit.machine)
        machine = self._machines[unit.machine]
        status = workload_status(unit, machine)
        link = Link(unit.name, "unit", status.state, status.message)
        if not machine.up:
            self.follow_machine(machine, replace(link, message=f"needs machine {machine.id}"))
        elif unit.failure:
            self._keep(hook_cause(self._model, unit, unit.failure)).failed_units.append(unit.name)
        elif unit.life == "dying":
            self._keep(Cause("waiting", f"units of {unit.application} are being removed", (link,)))
        elif unit.workload and lacks_something(unit.workload):
            self._keep(self._lack(unit.application, link))
        elif unit.settled < unit.due:
            agent = agent_status(unit, machine)
            link = Link(unit.name, "unit", agent.state, agent.message)
            self._keep(Cause("waiting", f"{unit.application} has hooks to run", (link,)))

    def follow_application(self, application: Application) -> None:
        name, status = application.name, application.status
        if application.life == "dying":
            link = Link(name, "application", "dying", "")
            self._keep(Cause("waiting", f"{name} is being removed", (link,)))
        elif status and lacks_something(status):
            self._keep(self._lack(name, Link(name, "application", status.state, status.message)))
        elif self._model.meta(application).subordinate and not self._model.exists(
            Unit, application=name
        ):
            link = Link(name, "application", "waiting", "a subordinate with no principal unit")
            self._keep(self._lack(name, link))

    def follow_storage(self, storage: Storage) -> None:
        state, message = storage.status.state, storage.status.message
        chain = (Link(storage.id, "storage", state, message),)
        if state == "error":
            advice = "Mend that and it is tried again, or remove it or its unit."
            advice = advice if storage.retry_at else ""
            cause = Cause("error", f"storage {storage.id} failed: {message}", chain, advice=advice)
        elif state not in ("attached", "detached"):
            cause = Cause("waiting", f"storage {storage.id} is {state}: {message}", chain)
        else:
            return
        self._keep(cause).held.update(filter(None, [storage.unit]))

    def _lack(self, application: str, link: Link) -> Cause:
        key = application, link.state, link.message
        if key not in self._lacks:
            self._lacks[key] = lack_cause(self._model, self._model.application(application), link)
        return replace(self._lacks[key], chain=(link,))

    def _keep(self, cause: Cause) -> _Root:
        root = self._roots.setdefault(cause.summary, _Root(cause))
        root.held.update(link.entity for link in cause.chain)
        return root
