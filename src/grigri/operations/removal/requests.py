"""The requests that start a removal or carry it on. Each takes the one path of `removal`."""

from collections.abc import Iterator

from grigri.domain.errors import Conflict, Unsupported, failing_to
from grigri.domain.names import natural_order
from grigri.operations.controller.nodes import delete_node
from grigri.operations.dry_run.formatters import formatter, shown
from grigri.operations.machines.launches import keeps_instance
from grigri.operations.machines.manual_hosts import is_host
from grigri.operations.models.logs import write_log
from grigri.operations.offers.lifecycle import check_no_consumers
from grigri.operations.relations.relations import find_relation
from grigri.operations.removal.removal import (
    FORCE_GRACE_SECONDS,
    delete_unit,
    force_deadline,
    force_relations,
    mark_applications_dying,
    mark_machine_dying,
    mark_relation_dying,
    mark_units_dying,
)
from grigri.operations.route import route
from grigri.operations.scope import AgentScope, ModelScope
from grigri.operations.storage import lifecycle as storage
from grigri.store.records.applications import Unit
from grigri.store.records.machines import KeptInstance, Machine
from grigri.store.records.relations import Relation, Side
from grigri.store.records.storage import Storage
from grigri.store.transaction import Transaction
from grigri.wire.agent import FinishUnit
from grigri.wire.applications import RemoveApplications, RemoveRelation, RemoveUnits
from grigri.wire.machines import RemoveMachines
from grigri.wire.requests import Outcome


@route(access="write", writes=True, command_set="remove-object")
def remove_units(model: ModelScope, request: RemoveUnits) -> Outcome:
    force_at = force_deadline(model, request.force, request.no_wait)
    names = [model.unit(name).name for name in dict.fromkeys(request.units)]
    for name in names:
        if (unit := model.get(Unit, name)) and unit.principal:
            raise Conflict(
                f'cannot remove unit "{name}": it is a subordinate',
                cure=f"remove their relation, or its principal, {unit.principal}, whose machine "
                "may be destroyed with it",
            )
        model.note(f"will remove unit {name}")
        if request.destroy_storage:
            storage.mark_for_destruction(model, name)
        _note_storage(model, name)
    mark_units_dying(model, names, force_at)
    return model.outcome()


@route(access="write", writes=True, command_set="remove-object")
def remove_applications(model: ModelScope, request: RemoveApplications) -> Outcome:
    force_at = force_deadline(model, request.force, request.no_wait)
    applications = [model.application(name) for name in dict.fromkeys(request.applications)]
    for application in applications:
        check_no_consumers(model, application, force=request.force)
        model.note(f"will remove application {application.name}")
        holders = set(model.pluck(Storage, lambda s: s.unit))
        for unit in model.pluck(Unit, lambda u: u.name, application=application.name):
            if unit not in holders:
                continue
            if request.destroy_storage:
                storage.mark_for_destruction(model, unit)
            _note_storage(model, unit)
    names = [application.name for application in applications]
    mark_applications_dying(model, names, force_at)
    for name in names if request.force else ():
        # The units that stay get their time, even with --no-wait.
        force_relations(model, name, model.now + FORCE_GRACE_SECONDS)
    return model.outcome()


@route(access="write", writes=True, command_set="remove-object")
def remove_relation(model: ModelScope, request: RemoveRelation) -> Outcome:
    relation = find_relation(model, request.endpoints)
    if any(side.endpoint.role == "peer" for side in model.find(Side, relation=relation.id)):
        raise Conflict(f'cannot remove relation "{relation.key}": it is a peer relation')
    mark_relation_dying(model, relation.id, force=request.force)
    return model.outcome()


@route(access="write", writes=True, command_set="remove-object")
def remove_machines(model: ModelScope, request: RemoveMachines) -> Outcome:
    force_at = force_deadline(model, request.force, request.no_wait)
    names = [model.machine(name).id for name in dict.fromkeys(request.machines)]
    for name in names:
        with failing_to(f"remove machine {name}"):
            if (machine := model.one(Machine, name)).runs_controller:
                delete_node(model, machine, force=request.force)
            units = model.pluck(Unit, lambda u: u.name, machine=name)
            containers = model.pluck(Machine, lambda m: m.id, parent=name, life="alive")
            others = set(containers) - set(names)
            if (units or others) and not request.force:
                hosted = ", ".join(sorted([*units, *others]))
                cure = "remove them first, or add --force to destroy them with the data on it"
                raise Conflict(f"it hosts {hosted}", cure=cure)
            if request.keep_instance and not is_host(machine):  # A host stays in any case.
                _keep_instance(model, machine)
    for name in names:
        kept = " (but retaining cloud instance)" * request.keep_instance
        model.note(f"will remove machine {name}{kept}")
        containers = model.pluck(Machine, lambda m: m.id, parent=name)
        for container in sorted(set(containers) - set(names), key=natural_order):
            model.note(f"- will remove machine {container}")
        units = model.pluck(Unit, lambda u: u.name, machine=[name, *containers])
        for unit in sorted(units, key=natural_order):
            model.note(f"- will remove unit {unit}")
            _note_storage(model, unit)
        mark_machine_dying(model, name, force_at)
    return model.outcome()


def _keep_instance(model: ModelScope, machine: Machine) -> None:
    if machine.parent or machine.runs_controller:
        raise Unsupported(
            "the instance of a container or of a controller cannot be kept",
            cure="leave out --keep-instance",
        )
    if machine.life == "dying" and not keeps_instance(model, machine):
        raise Conflict("its instance is being released already, and cannot be kept")
    if volumes := [each.id for each in model.find(Storage, machine=machine.id) if each.is_volume]:
        raise Conflict(f"its instance would keep storage {volumes[0]}", cure="detach that first")
    if machine.token is None:
        return
    if machine.instance_id is None:
        raise Conflict("its instance is still being launched", cure="wait until it has an id")
    model.put(KeptInstance(machine.token, machine.instance_id))


@formatter(KeptInstance)
def format_kept_instance(
    _store: Transaction, old: KeptInstance | None, new: KeptInstance | None
) -> Iterator[str]:
    if new and not old:
        yield f"keep instance {shown(new.instance_id)}"


@route(access="agent", writes=True)
def finish_unit(model: AgentScope, request: FinishUnit) -> None:
    if model.exists(Unit, name=request.unit):
        unit = model.own_unit(request.unit)
        if unit.life != "dying":
            raise Conflict(f"the unit {unit.name} is not being removed")
        if model.exists(Unit, principal=unit.name):
            model.update(unit, finished=True)
        else:
            delete_unit(model, unit)


def force_unit(model: ModelScope, name: str) -> float | None:
    """A job: delete a unit whose forced removal has waited long enough."""
    unit = model.get(Unit, name)
    if unit and unit.force_at is not None:
        if unit.force_at > model.now:
            return unit.force_at
        write_log(model, "WARNING", "jobs", f"removing {name} by force, without its last hooks")
        delete_unit(model, unit)
    return None


def force_relation(model: ModelScope, subject: str) -> None:
    """A job, which is due when a relation's forced removal has waited long enough."""
    if model.exists(Relation, id=int(subject), life="dying"):
        mark_relation_dying(model, int(subject), force=True)


def _note_storage(model: ModelScope, unit: str) -> None:
    for each in model.find(Storage, unit=unit):
        outlives_unit = each.is_volume and each.fate == "keep"
        model.note(f"- will {'detach' if outlives_unit else 'remove'} storage {each.id}")
