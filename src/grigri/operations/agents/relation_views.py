"""A unit's view of its relations. News reads only those that changed, and the members that did."""

from collections.abc import Collection, Iterable
from typing import Any

import sqlalchemy as sa

from grigri.domain.names import application_of
from grigri.domain.status import Life
from grigri.operations.relations.relations import group_on
from grigri.operations.scope import ModelScope
from grigri.store.filters import Above
from grigri.store.records.applications import Unit
from grigri.store.records.relations import Member, Relation, Side
from grigri.store.tables import columns, table_info
from grigri.wire.view import RelationView


def relation_views(
    model: ModelScope, unit: Unit, endpoints: Collection[str]
) -> dict[int, RelationView]:
    """All that it sees on these endpoints."""
    return _views(model, unit, endpoints, _changed_sides(model, unit, 0), 0)


def relation_news(
    model: ModelScope, unit: Unit, endpoints: Collection[str], since: int
) -> tuple[dict[int, RelationView], set[int]]:
    """Those of them that changed, and the ids of all that did, which it may see no longer."""
    sides = _changed_sides(model, unit, since + 1)
    return _views(model, unit, endpoints, sides, since + 1), {number for number, *_ in sides}


def _changed_sides(model: ModelScope, unit: Unit, first: int) -> list[Any]:
    principals = application_of(unit.principal) if unit.principal else ""
    # Mostly there is none. This names no unit, so a batch asks it once for all.
    own = {"application": unit.application, "principals": sorted({"", principals})}
    if not model.exists(Side, changed=Above(first - 1), **own):
        return []
    values = {
        "model": model.record.uuid,
        "unit": unit.name,
        "application": unit.application,
        "principals": principals,
        "first": first,
    }
    return sorted(model.session.select(_SIDES, values), key=lambda row: row[0])


def _views(
    model: ModelScope, unit: Unit, endpoints: Collection[str], sides: Iterable[Any], first: int
) -> dict[int, RelationView]:
    views = (_view(model, unit, row, first) for row in sides if row[1].name in endpoints)
    return {view.id: view for view in views if view}


def _view(model: ModelScope, unit: Unit, row: Any, first: int) -> RelationView | None:
    number, endpoint, remote, version, remote_version, stored, suspension, via, entered, own = row
    life: Life = "dying" if suspension else stored  # A unit leaves it either way.
    if not entered and "dying" in (life, unit.life):
        return None
    values = {
        "model": model.record.uuid,
        "relation": number,
        "application": remote,
        "principal": group_on(unit, endpoint),
        "first": first,
    }
    others = [each for each in model.session.select(_MEMBERS, values) if each[0] != unit.name]
    return RelationView(
        id=number,
        endpoint=endpoint,
        life=life,
        remote_application=remote,
        entered=bool(entered),
        members={name: version for name, version, departing in others if not departing},
        departed=tuple(name for name, _, departing in others if departing and first),
        remote_application_version=remote_version,
        own_version=own or 0,
        own_application_version=version,
        via=via,
    )


def _sides_query() -> sa.Select[Any]:
    side, relation, member = columns(Side), columns(Relation), columns(Member)
    far = table_info(Side).table.alias("far").c

    def of(column: sa.ColumnElement[Any], *conditions: sa.ColumnElement[bool]) -> sa.Label[Any]:
        # Not joins, which SQLite might begin from the wrong table.
        return sa.select(column).where(*conditions).scalar_subquery().label(None)

    is_far = far.model == side.model, far.relation == side.relation, far.application == side.remote
    is_relation = relation.model == side.model, relation.id == side.relation
    is_own = (
        member.model == side.model,
        member.relation == side.relation,
        member.unit == sa.bindparam("unit"),
    )
    return sa.select(
        *(side.relation, side.endpoint, side.remote, side.version),
        of(far.version, *is_far),
        *(of(each, *is_relation) for each in (relation.life, relation.suspension, relation.via)),
        *(of(each, *is_own) for each in (member.present, member.version)),
    ).where(
        side.model == sa.bindparam("model"),
        side.application == sa.bindparam("application"),
        side.principals.in_([sa.literal_column("''"), sa.bindparam("principals")]),
        side.changed >= sa.bindparam("first"),
    )


def _members_query() -> sa.Select[Any]:
    member = columns(Member)
    group = ("model", "relation", "application", "principal")
    return sa.select(member.unit, member.version, member.departing).where(
        *(member[name] == sa.bindparam(name) for name in group),
        member.changed >= sa.bindparam("first"),
    )


_SIDES, _MEMBERS = _sides_query(), _members_query()
