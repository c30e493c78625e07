"""What a removal waits for: a unit that is in error, has no agent, or waits for a lock."""

import sqlalchemy as sa

from grigri.domain.names import application_of
from grigri.operations.scope import ModelScope
from grigri.operations.status.why.causes import RootCause
from grigri.operations.status.why.machine_lock import WAITS_FOR_LOCK
from grigri.store.filters import Condition
from grigri.store.records.applications import Unit
from grigri.store.records.machines import Machine
from grigri.store.records.relations import Member, Relation
from grigri.store.tables import columns
from grigri.wire.why import Link

MAX_SUSPECTS = 200  # of each kind of problem
LOSES_MACHINE = "A machine that is left with no unit is destroyed, with the data on its own disks."

_UNIT, _MACHINE, _MEMBER = columns(Unit), columns(Machine), columns(Member)


def stuck_units(model: ModelScope, *among: Condition, **filters: str) -> list[Unit]:
    """Those that cannot go on, and those that wait only for their subordinates."""
    lost = model.exists_for(Machine, _MACHINE.id == _UNIT.machine, _MACHINE.up == sa.false())
    stuck = _UNIT.failure.is_not(None) | lost | WAITS_FOR_LOCK | _UNIT.finished
    return model.find(Unit, stuck, *among, order=[_UNIT.name], limit=MAX_SUSPECTS, **filters)


def stuck_members(model: ModelScope, relation: Relation) -> list[Unit]:
    return stuck_units(model, _is_in(model, relation))


def slowest_member(model: ModelScope, relation: Relation) -> Unit | None:
    """Of those that have yet to leave, the one that has been at its hook or task the longest."""
    busy = model.find(Unit, _is_in(model, relation), _UNIT.settled < _UNIT.due, limit=MAX_SUSPECTS)
    executing = (unit for unit in busy if unit.agent.state == "executing")
    return min(executing, key=lambda unit: unit.agent.since, default=None)


def _is_in(model: ModelScope, relation: Relation) -> Condition:
    present = (_MEMBER.relation == relation.id) & _MEMBER.present & (_MEMBER.unit == _UNIT.name)
    return model.exists_for(Member, present)


def removal_cause(link: Link, principal: str | None = None) -> RootCause:
    """For a unit, an application or a relation that nothing is known to hold up."""
    name = link.entity
    if link.kind == "relation":
        summary, force = f"relation {name} is being removed", f"remove-relation --force {name}"
    elif link.kind == "application":
        summary, force = f"{name} is being removed", f"remove-application --force {name}"
    else:
        summary = f"units of {application_of(name)} are being removed"
        force = f"remove-unit --force {name}"
    can_force = not principal and (link.kind != "relation" or " " in name)
    advice = f"If its hooks do not end, 'grigri {force}' stops waiting for them."
    if link.kind != "relation":
        advice += f" {LOSES_MACHINE}"
    return RootCause(
        "waiting", summary, (link,), name="removal-pending", advice=advice if can_force else ""
    )
