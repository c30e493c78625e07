"""A unit's view of its relations. News reads only those that changed, and the members that did."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import sqlalchemy as sa

from grigri.domain.charm import Endpoint
from grigri.domain.names import application_of
from grigri.domain.status import Life, Status
from grigri.operations.relations.relations import group_of
from grigri.operations.scope import ModelScope
from grigri.store.filters import Above
from grigri.store.records.applications import Unit
from grigri.store.records.relations import Member, Relation, Side
from grigri.store.tables import columns, table_info
from grigri.wire.view import RelationView

_EVER = -1  # before any revision


class _SideRow(NamedTuple):
    """A side, with what one unit sees of its relation but for the other members."""

    relation: int
    endpoint: Endpoint
    remote: str
    version: int
    remote_version: int
    life: Life
    suspension: Status | None
    via: str
    entered: bool | None  # None, like the next, if the unit has never been a member
    own_version: int | None


def relation_views(
    model: ModelScope, unit: Unit, endpoints: Collection[str]
) -> dict[int, RelationView]:
    """All that it sees on these endpoints."""
    return _views(model, unit, endpoints, _changed_sides(model, unit, _EVER), _EVER)


def relation_news(
    model: ModelScope, unit: Unit, endpoints: Collection[str], since: int
) -> tuple[dict[int, RelationView], set[int]]:
    """Those of them that changed, and the ids of all that did, which it may see no longer."""
    sides = _changed_sides(model, unit, since)
    return _views(model, unit, endpoints, sides, since), {side.relation for side in sides}


def _changed_sides(model: ModelScope, unit: Unit, since: int) -> list[_SideRow]:
    principals = application_of(unit.principal) if unit.principal else ""
    # Mostly there is none. This names no unit, so a batch asks it once for all.
    # Not `exists`, for which PostgreSQL would scan the table in the hope of an early row.
    own = {"application": unit.application, "principals": sorted({"", principals})}
    if not model.pluck(Side, lambda s: s.relation, changed=Above(since), **own):
        return []
    values = {
        "model": model.record.uuid,
        "unit": unit.name,
        "application": unit.application,
        "principals": principals,
        "since": since,
    }
    sides = map(_SideRow._make, model.session.select(_SIDES, values))
    return sorted(sides, key=lambda side: side.relation)


def _views(
    model: ModelScope, unit: Unit, endpoints: Collection[str], sides: Iterable[_SideRow], since: int
) -> dict[int, RelationView]:
    views = (_view(model, unit, side, since) for side in sides if side.endpoint.name in endpoints)
    return {view.id: view for view in views if view}


def _view(model: ModelScope, unit: Unit, side: _SideRow, since: int) -> RelationView | None:
    life: Life = "dying" if side.suspension else side.life  # A unit leaves it either way.
    if not side.entered and "dying" in (life, unit.life):
        return None
    values = {
        "model": model.record.uuid,
        "relation": side.relation,
        "application": side.remote,
        "principal": group_of(unit, side.endpoint),
        "since": since,
    }
    others = [each for each in model.session.select(_MEMBERS, values) if each[0] != unit.name]
    return RelationView(
        id=side.relation,
        endpoint=side.endpoint,
        life=life,
        remote_application=side.remote,
        entered=bool(side.entered),
        members={name: version for name, version, departing in others if not departing},
        departed=tuple(name for name, _, departing in others if departing and since != _EVER),
        remote_application_version=side.remote_version,
        own_version=side.own_version or 0,
        own_application_version=side.version,
        via=side.via,
    )


def _sides_query() -> sa.Select[Any]:
    """For `_SideRow`."""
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
        side.changed > sa.bindparam("since"),
    )


def _members_query() -> sa.Select[Any]:
    member = columns(Member)
    group = ("model", "relation", "application", "principal")
    return sa.select(member.unit, member.version, member.departing).where(
        *(member[name] == sa.bindparam(name) for name in group),
        member.changed > sa.bindparam("since"),
    )


_SIDES, _MEMBERS = _sides_query(), _members_query()
