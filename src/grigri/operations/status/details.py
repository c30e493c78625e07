"""One unit or one application in detail, and the names of all."""

from grigri.domain.names import natural_order
from grigri.operations.machines.machines import machine_architecture
from grigri.operations.networking.spaces import bindings_of
from grigri.operations.relations.relations import group_of, takes_part
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine
from grigri.store.records.relations import Member, Relation, Side
from grigri.wire.details import (
    ApplicationDetails,
    ListNames,
    ListUnits,
    RelationData,
    ShowApplication,
    ShowUnit,
    UnitData,
    UnitDetails,
)


@route(access="read", writes=False)
def show_unit(model: ModelScope, request: ShowUnit) -> UnitDetails:
    unit = model.unit(request.unit)
    application = model.application(unit.application)
    sides = model.find(Side, application=unit.application)
    sides = sorted(sides, key=lambda side: (side.endpoint.name, side.relation))  # as in Juju
    return UnitDetails(
        life=unit.life,
        charm=application.charm,
        machine=unit.machine,
        leader=application.leader == unit.name,
        public_address=model.one(Machine, unit.machine).public_address,
        ports=tuple(dict.fromkeys(each.ports for each in unit.ports)),
        workload_version=unit.workload_version,
        relations=[
            _relation_data(model, unit, side, request)
            for side in sides
            if request.endpoint in ("", side.endpoint.name) and takes_part(unit, side)
        ],
    )


def _relation_data(model: ModelScope, unit: Unit, side: Side, request: ShowUnit) -> RelationData:
    remote = model.one(Side, side.relation, side.remote)
    units = {} if request.application_only else _unit_data(model, unit, side)
    own = units.pop(unit.name, None)
    member = model.get(Member, side.relation, unit.name)
    return RelationData(
        id=side.relation,
        endpoint=side.endpoint.name,
        related_endpoint=remote.endpoint.name,
        cross_model=model.one(Relation, side.relation).mirrored,
        application_data=remote.data,
        local_unit=own,
        related_units={n: data for n, data in units.items() if request.related_unit in ("", n)},
        related_application=side.remote,
        own_application_data=side.data,
        own_data=member.data if member else None,
    )


def _unit_data(model: ModelScope, unit: Unit, side: Side) -> dict[str, UnitData]:
    """As in Juju, a unit that has yet to join the relation is listed, with no data."""
    group = group_of(unit, side.endpoint)
    members = model.find(
        Member, relation=side.relation, application=side.remote, principal=group, present=True
    )
    others = model.pluck(Unit, lambda u: (u.name, u.principal), application=side.remote)
    data = {name: UnitData(False, {}) for name, host in others if group in ("", host or name)}
    data |= {member.unit: UnitData(not member.departing, member.data) for member in members}
    return {name: data[name] for name in sorted(data, key=natural_order)}


@route(access="read", writes=False)
def show_application(model: ModelScope, request: ShowApplication) -> ApplicationDetails:
    application = model.application(request.application, or_remote=True)
    meta = model.meta(application)
    return ApplicationDetails(
        life=application.life,
        charm=meta.name,
        channel=application.channel,
        base=application.base,
        constraints=application.constraints,
        subordinate=meta.subordinate,
        remote=application.remote,
        exposed=application.exposed,
        bindings=bindings_of(model, application),
    )


@route(access="read", writes=False)
def list_units(model: ModelScope, request: ListUnits) -> dict[str, str | None]:
    units = model.find(Unit, application=model.application(request.application).name)
    machines = model.find(Machine, id={unit.machine for unit in units})
    architectures = {machine.id: machine_architecture(machine) for machine in machines}
    in_order = sorted(units, key=lambda unit: natural_order(unit.name))
    return {unit.name: architectures[unit.machine] for unit in in_order}


@route(access="read", writes=False)
def list_names(model: ModelScope, _request: ListNames) -> dict[str, list[str]]:
    return {
        "application": model.pluck(Application, lambda a: a.name, remote=False),
        "saas": model.pluck(Application, lambda a: a.name, remote=True),
        "unit": model.pluck(Unit, lambda u: u.name),
        "machine": model.pluck(Machine, lambda m: m.id),
    }
