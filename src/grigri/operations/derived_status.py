"""Derived status: the statuses that users see, worked out from those that are stored."""

from collections.abc import Iterable
from dataclasses import replace

from grigri.domain.frozen import frozen
from grigri.domain.status import CharmStatus, Status, StatusInfo, is_held, worst
from grigri.operations.machines.stopped import stopped_reason
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine
from grigri.store.records.relations import Member, Relation, Side


@frozen
class _Stopped(Status):
    """The workload of a unit on a stopped machine. Juju's clients know no such state."""


def workload_status(unit: Unit, machine: Machine) -> StatusInfo:
    if machine.is_halted and not machine.up:
        return _Stopped("unknown", stopped_reason(machine), machine.status.since)
    if machine.power != "on" and not machine.up:
        return Status("unknown", f"machine {machine.id} is starting", machine.status.since)
    if machine.hostname and not machine.up:
        reason = f"agent lost, as machine {machine.id} is {machine.status.state}"
        return Status("unknown", f"{reason}: {machine.status.message}", machine.status.since)
    if unit.failure:
        return Status("error", unit.failure.message, unit.agent.since)
    if unit.workload:
        return unit.workload
    if not machine.up:
        return Status("waiting", waiting_for(machine), machine.status.since)
    if unit.started:
        return CharmStatus("unknown", "", unit.agent.since)
    return Status("maintenance", "installing charm software", unit.agent.since)


def waiting_for(machine: Machine) -> str:
    failed = ", which failed" if machine.status.state == "error" else ""
    return f"waiting for machine {machine.id}{failed}: {machine.status.message}"


def agent_status(unit: Unit, machine: Machine) -> Status:
    if machine.power != "on" and not machine.up:
        state = "stopped" if machine.is_halted else "rebooting"
        return Status(state, machine.status.message, machine.status.since)
    if machine.hostname and not machine.up:
        return Status("lost", machine.status.message, machine.status.since)
    if unit.agent.state not in ("idle", "error"):
        return unit.agent
    if unit.settled < unit.due and not unit.failure:
        doing = "" if is_held(unit.agent.message) else unit.agent.message
        reason = doing or "catching up with a change"
        return Status("executing", reason, unit.agent.since)
    if is_held(unit.agent.message):
        return unit.agent
    # As in Juju, a hook's failure shows as the workload's.
    return Status("idle", "", unit.agent.since)


def application_status(application: Application, workloads: Iterable[StatusInfo]) -> StatusInfo:
    workloads = list(workloads)
    of_units = worst(workloads)
    if of_units and all(isinstance(each, _Stopped) for each in workloads):
        return Status("unknown", "all its units are stopped", of_units.since)
    if of_units and of_units.state == "error":
        return of_units
    return application.status or of_units or CharmStatus("unknown", "", application.since)


def relation_status(model: ModelScope, relation: Relation) -> Status:
    if relation.life == "dying":
        return Status("broken", "being removed", relation.since)
    if relation.suspension is None:
        return Status("joined", "", relation.since)
    applications = model.pluck(Side, lambda s: s.application, relation=relation.id)
    own = model.pluck(Application, lambda a: a.name, name=applications, remote=False)
    if model.exists(Member, relation=relation.id, application=own, present=True):
        return replace(relation.suspension, state="suspending")
    return relation.suspension
