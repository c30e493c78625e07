"""One relation, with every databag that `show-unit` would give for any of its units."""

from collections.abc import Sequence

from grigri.domain.names import natural_order
from grigri.domain.relations import End, parse_end
from grigri.operations.relations.relations import find_relation, only_relation, takes_part
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Unit
from grigri.store.records.relations import Member, Relation, Side
from grigri.wire.details import RelationDetails, ShowRelation, SideData, UnitData


@route(access="read", writes=False)
def show_relation(model: ModelScope, request: ShowRelation) -> RelationDetails:
    relation = _named(model, request.words)
    sides = model.find(Side, relation=relation.id)
    sides.sort(key=lambda side: side.endpoint.role != "requirer")
    return RelationDetails(
        id=relation.id,
        key=relation.key,
        life=relation.life,
        cross_model=relation.mirrored,
        suspended=relation.suspension is not None,
        sides=[_side_data(model, side) for side in sides],
    )


def _named(model: ModelScope, words: Sequence[str]) -> Relation:
    """Also by one of its ends, or for peers by their application twice."""
    if len(words) not in (1, 2) or words[0].isdigit():
        return find_relation(model, words)
    first, last = parse_end(words[0]), parse_end(words[-1])
    if first.application != last.application:
        return find_relation(model, words)
    name = model.application(first.application, or_remote=True).name
    numbers = [
        side.relation
        for side in model.find(Side, application=name)
        if all(each.matches(End(name, side.endpoint)) for each in (first, last))
        and (len(words) == 1 or side.remote == name)
    ]
    return only_relation(model.find(Relation, id=numbers), words)


def _side_data(model: ModelScope, side: Side) -> SideData:
    units = model.find(Unit, application=side.application)
    members = model.find(Member, relation=side.relation, application=side.application, present=True)
    data = {unit.name: UnitData(False, {}) for unit in units if takes_part(unit, side)}
    data |= {member.unit: UnitData(not member.departing, member.data) for member in members}
    in_order = {name: data[name] for name in sorted(data, key=natural_order)}
    return SideData(side.application, side.endpoint, side.data, in_order)
