"""Relation scope: a unit enters and leaves a relation, and reads and writes its data."""

import ipaddress

from grigri.domain.bags import MAX_BAG_BYTES, bag_size, changed_bag
from grigri.domain.errors import Denied, NotFound
from grigri.operations.agents.leadership import require_leader
from grigri.operations.applications.units import add_subordinate
from grigri.operations.networking.spaces import bound_addresses
from grigri.operations.relations.changes import wake_related_units, wake_relation
from grigri.operations.relations.relations import group_of, takes_part
from grigri.operations.removal.removal import leave
from grigri.operations.route import route
from grigri.operations.scope import AgentScope, ModelScope
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine
from grigri.store.records.relations import Member, Relation, Side
from grigri.wire.hooks import Bag, BagChanges, Committed, EnterRelation, LeaveRelation, ReadBags

_READ_AHEAD_BYTES = 128 * 1024


@route(access="agent", writes=True)
def enter_relation(model: AgentScope, request: EnterRelation) -> Committed:
    model.check_history(request.history)
    unit = model.own_unit(request.unit)
    side = model.get(Side, request.relation, unit.application)
    is_open = model.exists(Relation, id=request.relation, life="alive", suspension=None)
    known = model.exists(Member, relation=request.relation, unit=unit.name, present=True)
    if side and is_open and unit.life == "alive" and not known and takes_part(unit, side):
        data = _address_data(model, model.caller, side)
        now, group = model.revision, group_of(unit, side.endpoint)
        member = Member(side.relation, unit.name, unit.application, now, now, data, principal=group)
        wake_related_units(model, model.put(member))  # It may be back from a suspension.
        model.wake_unit(unit.name)
        if group:
            add_subordinate(model, unit, side)
    return Committed(model.due_of(unit))


@route(access="agent", writes=True)
def leave_relation(model: AgentScope, request: LeaveRelation) -> Committed:
    model.check_history(request.history)
    unit = model.own_unit(request.unit)
    for member in model.find(Member, relation=request.relation, unit=unit.name, present=True):
        leave(model, member)
    return Committed(model.due_of(unit))


@route(access="agent", writes=False)
def read_bags(model: AgentScope, request: ReadBags) -> dict[str, Bag]:
    unit = model.own_unit(request.unit)
    own = model.get(Side, request.relation, unit.application)
    if own is None:
        raise NotFound("relation not found")
    bags = {}
    for owner in request.owners:
        if not _may_read(model, unit, own, owner):
            raise Denied("permission denied")
        found = model.get(Member, own.relation, owner) or model.get(Side, own.relation, owner)
        if found:
            bags[owner] = Bag(found.version, found.data)
    room = _READ_AHEAD_BYTES - sum(bag_size(bag.data) for bag in bags.values())
    for owner in request.ahead:
        if room > 0 and (member := model.get(Member, own.relation, owner)):
            bags[owner] = Bag(member.version, member.data)
            room -= bag_size(member.data)
    return bags


def _may_read(model: ModelScope, unit: Unit, own: Side, owner: str) -> bool:
    """Outside a peer relation, only the leader may read its own application's bag."""
    if owner != unit.application or own.endpoint.role == "peer":
        return True
    return model.one(Application, owner).leader == unit.name


def write_unit_data(
    model: ModelScope, unit: Unit, relation: int, changes: BagChanges, limit: int = MAX_BAG_BYTES
) -> None:
    for member in model.find(Member, relation=relation, unit=unit.name, present=True):
        if (data := changed_bag(member.data, changes, limit)) != member.data:
            model.update(member, data=data, version=model.revision, changed=model.revision)
            model.wake_unit(unit.name)
            wake_related_units(model, member)


def write_application_data(
    model: ModelScope, unit: Unit, relation: int, changes: BagChanges, limit: int
) -> None:
    side = model.get(Side, relation, unit.application)
    if side and (data := changed_bag(side.data, changes, limit)) != side.data:
        require_leader(model, unit)
        model.update(side, data=data, version=model.revision)
        wake_relation(model, relation)


def readdress(model: ModelScope, unit: Unit, old: Machine, new: Machine) -> None:
    """Follow a change of address in each relation, except where the charm set its own."""
    for member in model.find(Member, unit=unit.name, present=True):
        side = model.one(Side, member.relation, unit.application)
        before, after = (_address_data(model, machine, side) for machine in (old, new))
        untouched = [key for key in after if member.data.get(key) == before.get(key)]
        write_unit_data(model, unit, member.relation, {key: after[key] for key in untouched})


def given_egress(model: ModelScope, relation: int) -> str:
    """The egress subnets that a user has set, for the relation or else for the model."""
    return model.one(Relation, relation).via or str(model.config["egress-subnets"])


def _address_data(model: ModelScope, machine: Machine, side: Side) -> dict[str, str]:
    bound = bound_addresses(model, model.one(Application, side.application), machine)
    address = bound.get(side.endpoint.name, machine.private_address)
    try:
        own_subnet = str(ipaddress.ip_network(address))
    except ValueError:
        own_subnet = ""
    data = {
        "egress-subnets": given_egress(model, side.relation) or own_subnet,
        "ingress-address": address,
        "private-address": address,
    }
    return {key: value for key, value in data.items() if value}
