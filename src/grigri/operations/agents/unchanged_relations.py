"""Which of a unit's relations its agent need not be sent again, found in one query."""

import sqlalchemy as sa

from grigri.operations.scope import ModelScope
from grigri.store.records.relations import Member, Relation, Side
from grigri.store.tables import columns, table_info


def unchanged_relations(model: ModelScope, unit: str, since: int) -> set[int]:
    """Those that are alive, that it is in, and in which no side or member has changed since."""
    values = {"model": model.record.uuid, "unit": unit, "since": since}
    return {number for (number,) in model.session.select(_QUERY, values)}


def _query() -> sa.Select[tuple[int]]:
    own = table_info(Member).table.alias("own").c
    relation, side, member = columns(Relation), columns(Side), columns(Member)
    since = sa.bindparam("since", type_=sa.BigInteger)
    is_alive = sa.exists().where(
        relation.model == own.model,
        relation.id == own.relation,
        relation.life == "alive",
        relation.suspension.is_(None),
    )
    has_changed_member = sa.exists().where(
        member.model == side.model,
        member.relation == side.relation,
        member.application == side.application,
        member.principal == own.principal,
        member.changed > since,
    )
    has_changed_side = sa.exists().where(
        side.model == own.model,
        side.relation == own.relation,
        (side.version > since) | has_changed_member.correlate_except(table_info(Member).table),
    )
    is_own = (own.model == sa.bindparam("model")) & (own.unit == sa.bindparam("unit"))
    return sa.select(own.relation).where(is_own, own.present, is_alive, ~has_changed_side)


_QUERY = _query()
