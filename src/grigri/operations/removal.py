"""The one removal path.

`retire_*` marks something as dying. `drop_*` deletes it once nothing holds it, and goes on to
whatever it held up, in the same transaction. Between the two, agents run hooks and the
provisioner releases instances. Force drops a unit without waiting for its hooks, and a manual host
that cannot be cleaned; nothing else differs.
"""

from grigri.domain.errors import Conflict, Invalid, failing_to
from grigri.domain.tasks import UNFINISHED
from grigri.operations.history import set_machine_status
from grigri.operations.leadership import depose
from grigri.operations.relations import find_relation
from grigri.operations.scope import AgentScope, ModelScope
from grigri.store.records.applications import Application, Unit
from grigri.store.records.charms import Charm
from grigri.store.records.machines import Machine
from grigri.store.records.relations import Member, Relation, Side
from grigri.store.records.tasks import Task
from grigri.wire.agent import FinishUnit
from grigri.wire.applications import RemoveApplications, RemoveRelation, RemoveUnits
from grigri.wire.machines import RemoveMachines
from grigri.wire.requests import Outcome

# How long a forced removal lets hooks that are still working run.
FORCE_GRACE_SECONDS = 60.0


def remove_units(model: ModelScope, request: RemoveUnits) -> Outcome:
    force_at = _force_at(model, request.force, request.no_wait)
    for name in [model.unit(name).name for name in dict.fromkeys(request.units)]:
        model.note(f"will remove unit {name}")
        retire_unit(model, name, force_at)
    return model.outcome()


def remove_applications(model: ModelScope, request: RemoveApplications) -> Outcome:
    force_at = _force_at(model, request.force, request.no_wait)
    for name in [model.application(name).name for name in dict.fromkeys(request.applications)]:
        model.note(f"will remove application {name}")
        retire_application(model, name, force_at)
    return model.outcome()


def remove_relation(model: ModelScope, request: RemoveRelation) -> Outcome:
    relation = find_relation(model, request.endpoints)
    if any(side.endpoint.role == "peer" for side in model.find(Side, relation=relation.id)):
        raise Conflict(f'cannot remove relation "{relation.key}": it is a peer relation')
    retire_relation(model, relation.id, force=request.force)
    return model.outcome()


def remove_machines(model: ModelScope, request: RemoveMachines) -> Outcome:
    names = [model.machine(name).id for name in dict.fromkeys(request.machines)]
    for name in names:
        with failing_to(f"remove machine {name}"):
            units = model.pluck(Unit, "name", machine=name)
            others = set(model.pluck(Machine, "id", parent=name, life="alive")) - set(names)
            if (units or others) and not request.force:
                hosted = ", ".join(sorted([*units, *others]))
                raise Conflict(f"it hosts {hosted}", cure="remove them first, or add --force")
    for name in names:
        model.note(f"will remove machine {name}")
        retire_machine(model, name, force=request.force)
    return model.outcome()


def finish_unit(model: AgentScope, request: FinishUnit) -> None:
    if model.exists(Unit, name=request.unit):
        unit = model.own_unit(request.unit)
        if unit.life != "dying":
            raise Conflict(f"the unit {unit.name} is not being removed")
        drop_unit(model, unit)


def force_unit(model: ModelScope, name: str) -> float | None:
    """A job: drop a unit whose forced removal has waited long enough."""
    unit = model.get(Unit, name)
    if unit and unit.force_at is not None:
        if unit.force_at > model.now:
            return unit.force_at
        drop_unit(model, unit)
    return None


def _force_at(model: ModelScope, force: bool, no_wait: bool) -> float | None:
    if no_wait and not force:
        raise Invalid("--no-wait works only with --force")
    return model.now + (0 if no_wait else FORCE_GRACE_SECONDS) if force else None


def retire_model(model: ModelScope, *, force: bool) -> None:
    if model.record.life == "alive":
        model.change_model(life="dying", since=model.now)
    # No machine outlives the model, so force has no reason to wait for hooks.
    for application in model.pluck(Application, "name"):
        retire_application(model, application, model.now if force else None)
    for machine in model.pluck(Machine, "id", parent=None):
        retire_machine(model, machine, force=force)
    drop_model_if_done(model)


def retire_application(model: ModelScope, name: str, force_at: float | None) -> None:
    model.update_where(Application, {"life": "dying"}, name=name)
    for relation in model.pluck(Side, "relation", application=name):
        retire_relation(model, relation, force=False)
    for unit in model.pluck(Unit, "name", application=name):
        retire_unit(model, unit, force_at)
    drop_application_if_done(model, name)


def retire_relation(model: ModelScope, number: int, *, force: bool) -> None:
    model.update_where(Relation, {"life": "dying"}, id=number)
    for application in model.pluck(Side, "application", relation=number):
        model.wake_application(application)
    if force:
        model.update_where(Member, {"present": False}, relation=number)
    drop_relation_if_done(model, number)


def retire_unit(model: ModelScope, name: str, force_at: float | None) -> None:
    unit = model.get(Unit, name)
    if unit is None:
        return
    machine = model.one(Machine, unit.machine)
    stuck = unit.failure is not None or not machine.up
    if not machine.hostname or (force_at is not None and (stuck or force_at <= model.now)):
        drop_unit(model, unit)
        return
    if force_at is not None:
        unit = model.update(unit, force_at=min(force_at, unit.force_at or force_at))
        model.schedule("force-unit", name, at=force_at)
    model.update(unit, life="dying")
    model.wake_unit(name)
    for member in model.find(Member, unit=name, departing=False):
        _depart(model, member, present=member.present)


def retire_machine(model: ModelScope, name: str, *, force: bool) -> None:
    """Its instance is released once its units and containers have gone."""
    machine = model.one(Machine, name)
    if machine.life == "alive":
        machine = model.update(machine, life="dying", attempts=0, retry_at=0)
        if machine.hosted and machine.parent:
            model.wake_machine(machine.parent)
        if not machine.up:
            set_machine_status(model, machine, "pending", "waiting to be removed")
    if force:
        model.update_where(Machine, {"forced": True, "retry_at": 0}, id=name)
    model.wake_machine(name)
    model.schedule("provision", name)
    for container in model.pluck(Machine, "id", parent=name):
        retire_machine(model, container, force=force)
    for unit in model.pluck(Unit, "name", machine=name):
        retire_unit(model, unit, model.now if force else None)


def leave(model: ModelScope, member: Member) -> None:
    """A unit has run its last hook for a relation."""
    _depart(model, member, present=False)
    model.wake_unit(member.unit)
    drop_relation_if_done(model, member.relation)


def _depart(model: ModelScope, member: Member, *, present: bool) -> None:
    model.update(member, present=present, departing=True, changed=model.revision)
    if not member.departing:
        model.wake_application(model.one(Side, member.relation, member.application).remote)


def drop_unit(model: ModelScope, unit: Unit) -> None:
    model.delete(unit)
    model.wake_machine(unit.machine)
    _end_tasks(model, f"the unit {unit.name} was removed", receiver=unit.name, machine=unit.machine)
    depose(model, unit)
    for member in model.find(Member, unit=unit.name, present=True):
        leave(model, member)
    # As in Juju, a machine goes with the last thing on it.
    machine = model.one(Machine, unit.machine)
    empty = not model.exists(Unit, machine=machine.id)
    if empty and (machine.life == "dying" or not model.exists(Machine, parent=machine.id)):
        retire_machine(model, machine.id, force=False)
    drop_application_if_done(model, unit.application)


def drop_relation_if_done(model: ModelScope, number: int) -> None:
    if not model.exists(Relation, id=number, life="dying"):
        return
    if model.exists(Member, relation=number, present=True):
        return
    applications = model.pluck(Side, "application", relation=number)
    model.delete_where(Relation, id=number)
    for application in applications:
        model.wake_application(application)
        drop_application_if_done(model, application)


def drop_application_if_done(model: ModelScope, name: str) -> None:
    application = model.get(Application, name)
    if application is None or application.life == "alive":
        return
    if model.exists(Unit, application=name) or model.exists(Side, application=name):
        return
    model.delete(application)
    if not model.exists(Application, charm=application.charm):
        model.delete_where(Charm, url=application.charm)
    drop_model_if_done(model)


def drop_machine(model: ModelScope, machine: Machine) -> None:
    """Only for the provisioner, once the machine's instance is released."""
    model.delete(machine)
    model.wake_machine(machine.id)
    _end_tasks(model, f"machine {machine.id} was removed", machine=machine.id)
    if machine.parent:
        model.schedule("provision", machine.parent)
    drop_model_if_done(model)


def drop_model_if_done(model: ModelScope) -> None:
    if model.record.life == "dying" and not model.exists(Machine) and not model.exists(Application):
        model.delete_model()


def _end_tasks(model: ModelScope, reason: str, **receivers: str) -> None:
    ended = {"status": "cancelled", "message": reason, "completed": model.now}
    model.update_where(Task, ended, status=UNFINISHED, **receivers)
