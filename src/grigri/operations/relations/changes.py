"""Telling units that a relation has changed, at a cost that other relations do not add to.

Whatever changes a unit's view of a relation must go through here. Its sides keep the revision of
the last change, so that news covers no other relation. One that is deleted leaves marks instead.
"""

import sqlalchemy as sa

from grigri.operations.marks import wake_for
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Unit
from grigri.store.records.relations import Member, Side
from grigri.store.tables import columns, table_info


def note_change(model: ModelScope, relation: int) -> None:
    """Each unit hears of it with its next news. This wakes none."""
    model.update_where(Side, {"changed": model.revision}, relation=relation)


def wake_relation(model: ModelScope, relation: int) -> None:
    """Wake every unit that takes part in it."""
    note_change(model, relation)
    for side in model.find(Side, relation=relation):
        if not side.principals:
            model.wake_application(side.application)
        for name in subordinates_in(model, side):
            model.wake_unit(name)


def wake_related_units(model: ModelScope, member: Member) -> None:
    """Wake the units that see this member."""
    note_change(model, member.relation)
    (remote,) = model.pluck(
        Side, lambda s: s.remote, relation=member.relation, application=member.application
    )
    if not member.principal:
        model.wake_application(remote)
        return
    model.wake_unit(member.principal)
    for name in model.pluck(Unit, lambda u: u.name, principal=member.principal, application=remote):
        model.wake_unit(name)


def wake_for_deletion(model: ModelScope, relation: int) -> None:
    """Just before its sides are deleted."""
    for side in model.find(Side, relation=relation):
        if side.principals:
            units = subordinates_in(model, side)
        else:
            units = model.pluck(Unit, lambda u: u.name, application=side.application)
            model.wake_application(side.application)  # It may stand for one of another model.
        wake_for(model, "relation", [str(relation)], units)


def subordinates_in(model: ModelScope, side: Side) -> list[str]:
    """The side's units whose principals are on its other side."""
    if not side.principals:
        return []
    values = {"model": model.record.uuid, "own": side.application, "principals": side.principals}
    return [name for (name,) in model.session.select(_SUBORDINATES, values)]


def _subordinates_query() -> sa.Select[tuple[str]]:
    unit, principal = columns(Unit), table_info(Unit).table.alias("principal").c
    principals = sa.select(principal.name).where(
        principal.model == sa.bindparam("model"),
        principal.application == sa.bindparam("principals"),
    )
    return sa.select(unit.name).where(
        unit.model == sa.bindparam("model"),
        unit.principal.in_(principals),
        unit.application == sa.bindparam("own"),
    )


_SUBORDINATES = _subordinates_query()
