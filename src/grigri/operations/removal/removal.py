"""Removal, by one path: an entity is marked as dying, and deleted once nothing holds it.

Between `mark_*_dying` and `delete_*`, agents run hooks and the provisioner releases instances. A
deletion goes on to whatever it was holding up, in the same transaction. Force waits for a
unit's hooks only while they can run and until a deadline, `force_at`, and gives up a manual host
that cannot be cleaned; nothing else differs. A request that would wait for a stopped machine's
hooks is refused, unless it is forced or destroys the model.
"""

from typing import Any

from grigri.domain.errors import Conflict, Invalid
from grigri.domain.tasks import UNFINISHED
from grigri.operations.agents.leadership import revoke_leadership
from grigri.operations.applications.charms import delete_charm_if_unused
from grigri.operations.applications.revisions import forget_revision, meta_of_unit, past_revisions
from grigri.operations.applications.units import add_subordinate
from grigri.operations.machines.profiles import profiles_changed
from grigri.operations.machines.stopped import is_off, start_command, stopped_reason
from grigri.operations.marks import wake_for_everything
from grigri.operations.models.logs import write_log
from grigri.operations.networking.firewalls import ports_changed
from grigri.operations.relations.changes import (
    note_change,
    subordinates_in,
    wake_for_deletion,
    wake_related_units,
    wake_relation,
)
from grigri.operations.rollouts.turns import delete_rollout
from grigri.operations.scope import ModelScope
from grigri.operations.secrets import lifecycle as secrets
from grigri.operations.snapshots.remains import leave_remains
from grigri.operations.status_history import set_machine_status
from grigri.operations.storage import lifecycle as storage
from grigri.store.records.applications import Application, Unit
from grigri.store.records.jobs import Job
from grigri.store.records.machines import HALTED, Machine
from grigri.store.records.relations import Member, Relation, Side
from grigri.store.records.tasks import Task
from grigri.store.tables import columns

# How long a forced removal lets hooks that are still working run.
FORCE_GRACE_SECONDS = 60.0


def force_deadline(model: ModelScope, force: bool, no_wait: bool) -> float | None:
    """When a removal stops waiting for hooks. None: never."""
    if no_wait and not force:
        raise Invalid("--no-wait works only with --force")
    return model.now + (0 if no_wait else FORCE_GRACE_SECONDS) if force else None


def mark_model_dying(
    model: ModelScope, force_at: float | None, *, destroy_storage: bool, release_storage: bool
) -> None:
    storage.mark_storage_dying(model, destroy=destroy_storage, release=release_storage)
    if model.record.life == "alive":
        model.change_model(life="dying", since=model.now)
    for stopped in model.find(Machine, power=HALTED):
        if model.exists(Unit, machine=stopped.id):
            model.warn(f"{stopped_reason(stopped)}, so its units go without their last hooks")
    for application in sorted(model.pluck(Application, lambda a: a.name)):
        mark_application_dying(model, application, force_at)
    for machine in model.pluck(Machine, lambda m: m.id, parent=None):
        mark_machine_dying(model, machine, force_at)
    delete_model_if_done(model)


def mark_applications_dying(model: ModelScope, names: list[str], force_at: float | None) -> None:
    """Together, as in `mark_units_dying`."""
    _check_hooks_can_run(model, force_at, "remove-application", application=names)
    model.update_where(Unit, {"life": "dying"}, application=names)
    for name in names:
        mark_application_dying(model, name, force_at)


def mark_application_dying(model: ModelScope, name: str, force_at: float | None) -> None:
    model.update_where(Application, {"life": "dying"}, name=name)
    delete_rollout(model, name)
    for relation in model.pluck(Side, lambda s: s.relation, application=name):
        mark_relation_dying(model, relation, force=False)
    # The leader goes last, or each unit in turn might be elected in its place.
    leaders = model.pluck(Application, lambda a: a.leader, name=name)
    units = model.pluck(Unit, lambda u: u.name, application=name)
    for unit in sorted(units, key=lambda u: u in leaders):
        _mark_unit_dying(model, unit, force_at)
    delete_application_if_done(model, name)


def mark_relation_dying(model: ModelScope, number: int, *, force: bool) -> None:
    model.update_where(Relation, {"life": "dying"}, id=number)
    wake_relation(model, number)
    for side in model.find(Side, relation=number):
        if side.principals:
            _mark_orphaned_subordinates_dying(model, side, force=force)
    if force:
        model.update_where(Member, {"present": False}, relation=number)
    unit = columns(Unit)
    is_away = model.exists_for(Unit, unit.name == columns(Member).unit, is_off(model, unit.machine))
    for member in model.find(Member, is_away, relation=number, present=True):
        leave(model, member)
    delete_relation_if_done(model, number)


def leave_dying_relations(model: ModelScope, stopped: Machine) -> None:
    """Its units run their departed and broken hooks when it starts, as after a forced removal."""
    units = model.pluck(Unit, lambda u: u.name, machine=stopped.id)
    dying = model.pluck(Relation, lambda r: r.id, life="dying")
    for member in model.find(Member, unit=units, relation=dying, present=True):
        leave(model, member)


def force_relations(model: ModelScope, application: str, force_at: float) -> None:
    """Let a dying application's relations wait for hooks only while those can run."""
    for number in model.pluck(Side, lambda s: s.relation, application=application):
        if force_at <= model.now:
            mark_relation_dying(model, number, force=True)
            continue
        model.schedule("force-relation", str(number), at=force_at)
        for member in model.find(Member, relation=number, present=True):
            unit = model.get(Unit, member.unit)  # None for one of another model
            if unit and _is_stuck(unit, model.one(Machine, unit.machine)):
                leave(model, member)


def leave_forced_relations(model: ModelScope, unit: str) -> None:
    """A hook of the unit has failed."""
    if forced := model.pluck(Job, lambda j: j.subject, kind="force-relation"):
        for member in model.find(Member, unit=unit, relation=list(map(int, forced)), present=True):
            leave(model, member)


def _is_stuck(unit: Unit, machine: Machine) -> bool:
    return unit.failure is not None or not machine.up or machine.is_halted


def _mark_orphaned_subordinates_dying(model: ModelScope, side: Side, *, force: bool) -> None:
    """Those of this side's units that no living relation joins to their principal any more."""
    alike = {"application": side.application, "principals": side.principals}
    for number in model.pluck(Side, lambda s: s.relation, **alike):
        if model.exists(Relation, id=number, life="alive"):
            return
    for name in subordinates_in(model, side):
        _mark_unit_dying(model, name, model.now + FORCE_GRACE_SECONDS if force else None)


def mark_units_dying(model: ModelScope, names: list[str], force_at: float | None) -> None:
    """All are dying before any is deleted, so that their order does not decide if a host stays."""
    _check_hooks_can_run(model, force_at, "remove-unit", name=names)
    model.update_where(Unit, {"life": "dying"}, name=names)
    for name in names:
        _mark_unit_dying(model, name, force_at)


def _check_hooks_can_run(
    model: ModelScope, force_at: float | None, command: str, **units: Any
) -> None:
    if force_at is not None:
        return
    for machine in model.find(Machine, power=HALTED):
        for name in model.pluck(Unit, lambda u: u.name, machine=machine.id, **units):
            raise Conflict(
                f"cannot remove {name}: {stopped_reason(machine)}, so its last hooks cannot run",
                cure=f"run '{start_command(machine)}' first, or do without them with "
                f"'{command} --force'",
            )


def _mark_unit_dying(model: ModelScope, name: str, force_at: float | None) -> None:
    unit = model.get(Unit, name)
    if unit is None:
        return
    machine = model.one(Machine, unit.machine)
    given_up = force_at is not None and (force_at <= model.now or _is_stuck(unit, machine))
    given_up |= machine.is_halted and model.record.life == "dying"
    if given_up or not machine.hostname:
        delete_unit(model, unit)
        return
    if force_at is not None:
        unit = model.update(unit, force_at=min(force_at, unit.force_at or force_at))
        model.schedule("force-unit", name, at=force_at)
    model.update(unit, life="dying")
    wake_for_everything(model, name)  # All its storage is now to be detached.
    for member in model.find(Member, unit=name, departing=False):
        _depart(model, member, present=member.present)
    for subordinate in model.pluck(Unit, lambda u: u.name, principal=name):
        _mark_unit_dying(model, subordinate, force_at)


def mark_machine_dying(model: ModelScope, name: str, force_at: float | None) -> None:
    """Its instance is released once its units and containers have gone."""
    machine = model.one(Machine, name)
    if machine.runs_controller and model.record.life == "alive":
        return
    if machine.life == "alive":
        machine = model.update(machine, life="dying", attempts=0, retry_at=0)
        if machine.hosted and machine.parent:
            model.wake_machine(machine.parent)
        if not machine.up:
            set_machine_status(model, machine, "pending", "waiting to be removed")
    if force_at is not None:
        model.update_where(Machine, {"forced": True, "retry_at": 0}, id=name)
    model.wake_machine(name)
    model.schedule("provision", name)
    for container in model.pluck(Machine, lambda m: m.id, parent=name):
        mark_machine_dying(model, container, force_at)
    for unit in model.pluck(Unit, lambda u: u.name, machine=name):
        _mark_unit_dying(model, unit, force_at)


def leave(model: ModelScope, member: Member) -> None:
    """A unit has run its last hook for a relation."""
    _depart(model, member, present=False)
    model.wake_unit(member.unit)
    delete_relation_if_done(model, member.relation)


def _depart(model: ModelScope, member: Member, *, present: bool) -> None:
    model.update(member, present=present, departing=True, changed=model.revision)
    if member.departing:
        note_change(model, member.relation)
    else:
        wake_related_units(model, member)


def delete_unit(model: ModelScope, unit: Unit) -> None:
    model.update(unit, life="dying", finished=False)
    for subordinate in model.find(Unit, principal=unit.name):
        delete_unit(model, subordinate)
    storage.detach_from_unit(model, unit)
    secrets.forget_owner(model, unit.name)
    model.delete(unit)
    model.wake_machine(unit.machine)
    if unit.ports:
        ports_changed(model, unit)
    if meta_of_unit(model, unit).lxd_profile:
        profiles_changed(model, unit.machine)
    _end_tasks(model, f"the unit {unit.name} was removed", receiver=unit.name, machine=unit.machine)
    revoke_leadership(model, unit)
    for member in model.find(Member, unit=unit.name, present=True):
        leave(model, member)
    # As in Juju, a machine goes with the last thing on it.
    machine = model.one(Machine, unit.machine)
    empty = not model.exists(Unit, machine=machine.id)
    if empty and (machine.life == "dying" or not _keeps_a_container(model, machine)):
        mark_machine_dying(model, machine.id, None)
    delete_application_if_done(model, unit.application)
    if unit.principal:
        _after_subordinate(model, model.one(Unit, unit.principal))


def _keeps_a_container(model: ModelScope, host: Machine) -> bool:
    """One that is going, or will go with its units, does not count: either may be the slower."""
    for container in model.pluck(Machine, lambda m: m.id, parent=host.id, life="alive"):
        if set(model.pluck(Unit, lambda u: u.life, machine=container, principal=None)) != {"dying"}:
            return True
    return False


def _after_subordinate(model: ModelScope, principal: Unit) -> None:
    if principal.finished and not model.exists(Unit, principal=principal.name):
        delete_unit(model, principal)
    elif principal.life == "alive":
        # A relation that was made again while the old subordinate was leaving needs a new one.
        rows = model.pluck(Member, lambda m: m.relation, unit=principal.name, departing=False)
        for number in rows:
            side = model.one(Side, number, principal.application)
            if side.endpoint.scope == "container" and model.exists(
                Relation, id=number, life="alive"
            ):
                add_subordinate(model, principal, side)


def delete_relation_if_done(model: ModelScope, number: int) -> None:
    if not model.exists(Relation, id=number, life="dying", mirrored=False):
        return
    if model.exists(Member, relation=number, present=True):
        return
    applications = model.pluck(Side, lambda s: s.application, relation=number)
    secrets.forget_relation(model, number)
    wake_for_deletion(model, number)
    model.delete_where(Relation, id=number)
    for application in applications:
        delete_application_if_done(model, application)


def delete_application_if_done(model: ModelScope, name: str) -> None:
    application = model.get(Application, name)
    if application is None or application.life == "alive":
        return
    if model.exists(Unit, application=name) or model.exists(Side, application=name):
        return
    secrets.forget_owner(model, name)
    for past in past_revisions(model, name):
        forget_revision(model, past)
    model.delete(application)
    delete_charm_if_unused(model, application.charm)
    delete_model_if_done(model)


def delete_machine(model: ModelScope, machine: Machine) -> None:
    """Only for the provisioner, once the machine's instance is released."""
    storage.detach_from_machine(model, machine)
    model.delete(machine)
    write_log(model, "INFO", "provisioner", f"machine {machine.id} is removed")
    model.wake_machine(machine.id)
    _end_tasks(model, f"machine {machine.id} was removed", machine=machine.id)
    if machine.parent:
        model.schedule("provision", machine.parent)
    delete_model_if_done(model)


def delete_model_if_done(model: ModelScope) -> None:
    if model.record.life == "alive" or storage.holds_model(model):
        return
    if not model.exists(Machine) and not model.exists(Application):
        leave_remains(model)
        model.delete_model()


def _end_tasks(model: ModelScope, reason: str, **receivers: str) -> None:
    ended = {"status": "cancelled", "message": reason, "completed": model.now}
    model.update_where(Task, ended, status=UNFINISHED, **receivers)
